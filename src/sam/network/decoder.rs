//! The masks' decoder: the prompt and the picture attend to each other, and some of the prompt's
//! tokens then become filters that pick the masks out of the enlarged picture.

use super::encoder::Features;
use super::layers::{
    Channels, FeedForward, Linear, Norm, TOKENS_PER_TASK, add, attend, gelu, relu, sum,
};
use super::weights::Weights;
use super::{CHANNELS, unnested};
use crate::error::Result;
use crate::parallel;
use crate::sam::{Answer, MASK_SIDE, Mask};

const HEADS: usize = 8;
const EPSILON: f32 = 1e-5;
/// Before the hints come a token that only video needs, one for the trust, and one for each mask.
const TRUST_TOKEN: usize = 1;
const FIRST_MASK_TOKEN: usize = 2;
const MASKS: usize = 4;

/// Attention, added to the tokens that attend and then normalised.
struct Attention {
    /// To the queries, the keys and the values.
    inward: [Linear; 3],
    outward: Linear,
    norm: Norm,
}

/// Tokens, and what marks their places.
type Placed<'a> = (&'a [f32], &'a [f32]);

impl Attention {
    fn new(weights: &Weights, name: &str, norm: &str, inner: usize) -> Result<Self> {
        let own = weights.part(name);
        let inward = |name| own.linear(name, CHANNELS, inner);
        Ok(Self {
            inward: [inward("q_proj")?, inward("k_proj")?, inward("v_proj")?],
            outward: own.linear("o_proj", inner, CHANNELS)?,
            norm: weights.norm(norm, CHANNELS, EPSILON)?,
        })
    }

    fn keys_and_values(&self, (tokens, places): Placed) -> [Vec<f32>; 2] {
        let [_, to_keys, to_values] = &self.inward;
        let inner = to_keys.outputs();
        let mut keys = vec![0.0; tokens.len() / CHANNELS * inner];
        parallel::for_chunks(&mut keys, TOKENS_PER_TASK * inner, |task, keys| {
            let start = task * TOKENS_PER_TASK * CHANNELS;
            let own = &tokens[start..][..keys.len() / inner * CHANNELS];
            to_keys.add_to(keys, &sum(own, &places[start..]));
        });
        [keys, to_values.apply(tokens)]
    }

    /// What the tokens find in those `keys_and_values`, yet to go through `outward`.
    fn attended(&self, (tokens, places): Placed, [keys, values]: &[Vec<f32>; 2]) -> Vec<f32> {
        let queries = self.inward[0].apply(&sum(tokens, places));
        let inner = self.inward[0].outputs();
        let all = [&queries, keys, values].map(|own| Channels::all(own, inner));
        attend(all, HEADS)
    }

    /// Lets `tokens`, which lie at `places`, attend to `others`.
    fn apply(&self, tokens: &mut [f32], places: &[f32], others: Placed) {
        let others = self.keys_and_values(others);
        parallel::for_chunks(tokens, TOKENS_PER_TASK * CHANNELS, |task, tokens| {
            let places = &places[task * TOKENS_PER_TASK * CHANNELS..];
            let attended = self.attended((tokens, places), &others);
            self.outward.add_to(tokens, &attended);
            self.norm.apply(tokens);
        });
    }
}

/// One layer of the two-way transformer.
struct Exchange {
    within_prompt: Attention,
    prompt_to_picture: Attention,
    feed_forward: (FeedForward, Norm),
    picture_to_prompt: Attention,
}

impl Exchange {
    fn new(own: &Weights) -> Result<Self> {
        let across = |name, norm| Attention::new(own, name, norm, CHANNELS / 2);
        Ok(Self {
            within_prompt: Attention::new(own, "self_attn", "layer_norm1", CHANNELS)?,
            prompt_to_picture: across("cross_attn_token_to_image", "layer_norm2")?,
            feed_forward: (
                own.feed_forward("mlp", &[CHANNELS, 8 * CHANNELS, CHANNELS], relu)?,
                own.norm("layer_norm3", CHANNELS, EPSILON)?,
            ),
            picture_to_prompt: across("cross_attn_image_to_token", "layer_norm4")?,
        })
    }
}

pub(super) struct Decoder {
    first_tokens: Vec<f32>,
    exchanges: [Exchange; 2],
    last_look: Attention,
    doublers: [Linear; 2],
    doubled_norm: Norm,
    to_filters: Vec<FeedForward>,
    to_trust: FeedForward,
}

impl Decoder {
    pub fn new(own: &Weights) -> Result<Self> {
        let transformer = own.part("transformer");
        let exchange = |nth| Exchange::new(&transformer.part(format_args!("layers.{nth}")));
        let head = |name: &str, outputs| {
            own.feed_forward(name, &[CHANNELS, CHANNELS, CHANNELS, outputs], relu)
        };
        let to_filter = |nth| head(&format!("output_hypernetworks_mlps.{nth}"), CHANNELS / 8);
        let first_tokens = [
            own.tensor("obj_score_token.weight", &[1, CHANNELS])?,
            own.tensor("iou_token.weight", &[1, CHANNELS])?,
            own.tensor("mask_tokens.weight", &[MASKS, CHANNELS])?,
        ];
        let (last_look, last_norm) = ("final_attn_token_to_image", "layer_norm_final_attn");
        Ok(Self {
            first_tokens: first_tokens.concat(),
            exchanges: [exchange(0)?, exchange(1)?],
            last_look: Attention::new(&transformer, last_look, last_norm, CHANNELS / 2)?,
            doublers: [
                own.doubling("upscale_conv1", [CHANNELS, CHANNELS / 4])?,
                own.doubling("upscale_conv2", [CHANNELS / 4, CHANNELS / 8])?,
            ],
            doubled_norm: own.norm("upscale_layer_norm", CHANNELS / 4, 1e-6)?,
            to_filters: (0..MASKS).map(to_filter).collect::<Result<_>>()?,
            to_trust: head("iou_prediction_head", MASKS)?,
        })
    }

    /// `places` are those of the `picture`'s tokens.
    pub fn apply(
        &self,
        hints: &[f32],
        mut picture: Vec<f32>,
        places: &[f32],
        features: &Features,
    ) -> Answer {
        let prompt = self.transform(hints, &mut picture, places);
        let token = |nth: usize| &prompt[nth * CHANNELS..][..CHANNELS];
        let filter = |nth: usize| self.to_filters[nth].apply(token(FIRST_MASK_TOKEN + nth));
        let filters = Vec::from_iter((0..MASKS).flat_map(filter));
        let nested = self.logits(&picture, features, &Linear::new(&filters, vec![0.0; MASKS]));

        let trusts = self.to_trust.apply(token(TRUST_TOKEN));
        let mut masks: [Mask; MASKS] = std::array::from_fn(|nth| Mask {
            logits: vec![0.0; MASK_SIDE * MASK_SIDE],
            trust: 1.0 / (1.0 + libm::expf(-trusts[nth])),
        });
        for (nth, logits) in nested.chunks_exact(MASKS).enumerate() {
            let cell = unnested(nth, 2);
            (masks.iter_mut().zip(logits)).for_each(|(mask, &logit)| mask.logits[cell] = logit);
        }
        let [single, readings @ ..] = masks;
        Answer { single, readings }
    }

    /// Changes the picture's tokens, and gives the prompt's.
    fn transform(&self, hints: &[f32], picture: &mut [f32], places: &[f32]) -> Vec<f32> {
        // The prompt as it was given marks its own places.
        let given = [&self.first_tokens, hints].concat();
        let mut prompt = given.clone();
        for (nth, exchange) in self.exchanges.iter().enumerate() {
            let (within, before) = (&exchange.within_prompt, prompt.clone());
            if nth == 0 {
                // The first result takes the tokens' place.
                let unplaced = (&before[..], &vec![0.0; before.len()][..]);
                let attended = within.attended(unplaced, &within.keys_and_values(unplaced));
                prompt = within.outward.apply(&attended);
                within.norm.apply(&mut prompt);
            } else {
                within.apply(&mut prompt, &given, (&before, &given));
            }
            (exchange.prompt_to_picture).apply(&mut prompt, &given, (picture, places));
            let (feed_forward, norm) = &exchange.feed_forward;
            let change = feed_forward.apply(&prompt);
            add(&mut prompt, &change);
            norm.apply(&mut prompt);
            (exchange.picture_to_prompt).apply(picture, places, (&prompt, &given));
        }
        self.last_look.apply(&mut prompt, &given, (picture, places));
        prompt
    }

    /// Those of all masks for each cell, in nested order.
    fn logits(&self, picture: &[f32], features: &Features, filters: &Linear) -> Vec<f32> {
        const PER_TOKEN: usize = 16 * MASKS;
        let mut logits = vec![0.0; MASK_SIDE * MASK_SIDE * MASKS];
        parallel::for_chunks(&mut logits, TOKENS_PER_TASK * PER_TOKEN, |task, out| {
            let (first, count) = (task * TOKENS_PER_TASK, out.len() / PER_TOKEN);
            let own = |all: &[f32], each: usize| all[first * each..][..count * each].to_vec();
            let mut doubled = own(&features.details[0], CHANNELS);
            self.doublers[0].add_to(&mut doubled, &own(picture, CHANNELS));
            self.doubled_norm.apply(&mut doubled);
            gelu(&mut doubled);
            let mut finest = own(&features.details[1], 2 * CHANNELS);
            self.doublers[1].add_to(&mut finest, &doubled);
            gelu(&mut finest);
            filters.add_to(out, &finest);
        });
        logits
    }
}
