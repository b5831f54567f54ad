//! SAM's mask decoder. In a two-way transformer, the prompt's tokens and the image's tokens attend
//! to each other. Some prompt tokens then become linear filters, which pick the masks out of the
//! upscaled image tokens.

use super::encoder::Features;
use super::layers::{
    Channels, FeedForward, LayerNorm, Linear, TOKENS_PER_TASK, add, attend, gelu, relu, sum,
};
use super::weights::Tensors;
use super::{CHANNELS, unnested};
use crate::error::Result;
use crate::parallel;
use crate::sam::{Answer, MASK_SIDE, Mask};

/// Number of attention heads in SAM 2's decoder.
const HEADS: usize = 8;
/// The value that the transformer's layer normalisations add to the variance.
const EPSILON: f32 = 1e-5;
/// Index of the output token that predicts the masks' quality. Token 0 is the object score, which
/// only video needs.
const IOU_TOKEN: usize = 1;
/// Index of the first of the decoder's output tokens that predict a mask. The tokens of the
/// prompt's clicks and boxes follow the last of these.
const FIRST_MASK_TOKEN: usize = 2;
/// Number of masks that are predicted: one for an unambiguous prompt, and three alternatives.
const MASKS: usize = 4;

/// An attention layer with a residual connection, followed by layer normalisation.
struct Attention {
    /// The projections that give the queries, the keys and the values, in that order.
    projections: [Linear; 3],
    /// The projection from the attention's result back to the tokens' channels.
    output: Linear,
    norm: LayerNorm,
}

/// A sequence of tokens, and their positional encodings.
type Positioned<'a> = (&'a [f32], &'a [f32]);

impl Attention {
    /// Loads the attention layer `name` and the layer normalisation `norm`. Queries, keys and
    /// values have `inner` channels.
    fn new(weights: &Tensors, name: &str, norm: &str, inner: usize) -> Result<Self> {
        let part = weights.part(name);
        let project = |name| part.linear(name, CHANNELS, inner);
        Ok(Self {
            projections: [project("q_proj")?, project("k_proj")?, project("v_proj")?],
            output: part.linear("o_proj", inner, CHANNELS)?,
            norm: weights.norm(norm, CHANNELS, EPSILON)?,
        })
    }

    /// Projects `tokens` to keys and to values. The positional encodings are added for the keys
    /// only.
    fn keys_and_values(&self, (tokens, positions): Positioned) -> [Vec<f32>; 2] {
        let [_, to_keys, to_values] = &self.projections;
        let inner = to_keys.outputs();
        let mut keys = vec![0.0; tokens.len() / CHANNELS * inner];
        parallel::for_chunks(&mut keys, TOKENS_PER_TASK * inner, |task, keys| {
            let start = task * TOKENS_PER_TASK * CHANNELS;
            let batch = &tokens[start..][..keys.len() / inner * CHANNELS];
            to_keys.add_to(keys, &sum(batch, &positions[start..]));
        });
        [keys, to_values.apply(tokens)]
    }

    /// Returns the result of letting `tokens` attend to the given `keys` and `values`, before the
    /// output projection.
    fn attended(
        &self,
        (tokens, positions): Positioned,
        [keys, values]: &[Vec<f32>; 2],
    ) -> Vec<f32> {
        let queries = self.projections[0].apply(&sum(tokens, positions));
        let inner = self.projections[0].outputs();
        let all = [&queries, keys, values].map(|tokens| Channels::all(tokens, inner));
        attend(all, HEADS)
    }

    /// Updates `tokens`, whose positional encodings are `positions`, by letting them attend to
    /// `others`.
    fn apply(&self, tokens: &mut [f32], positions: &[f32], others: Positioned) {
        let others = self.keys_and_values(others);
        parallel::for_chunks(tokens, TOKENS_PER_TASK * CHANNELS, |task, tokens| {
            let positions = &positions[task * TOKENS_PER_TASK * CHANNELS..];
            let attended = self.attended((tokens, positions), &others);
            self.output.add_to(tokens, &attended);
            self.norm.apply(tokens);
        });
    }
}

/// One layer of the two-way transformer, in which the prompt attends to itself and to the image,
/// and the image then attends to the prompt.
struct TwoWayLayer {
    within_prompt: Attention,
    prompt_to_image: Attention,
    feed_forward: (FeedForward, LayerNorm),
    image_to_prompt: Attention,
}

impl TwoWayLayer {
    fn new(weights: &Tensors) -> Result<Self> {
        let across = |name, norm| Attention::new(weights, name, norm, CHANNELS / 2);
        Ok(Self {
            within_prompt: Attention::new(weights, "self_attn", "layer_norm1", CHANNELS)?,
            prompt_to_image: across("cross_attn_token_to_image", "layer_norm2")?,
            feed_forward: (
                weights.feed_forward("mlp", &[CHANNELS, 8 * CHANNELS, CHANNELS], relu)?,
                weights.norm("layer_norm3", CHANNELS, EPSILON)?,
            ),
            image_to_prompt: across("cross_attn_image_to_token", "layer_norm4")?,
        })
    }
}

/// The mask decoder, which turns an image's features and an encoded prompt into masks.
pub(super) struct Decoder {
    /// The learned output tokens, which are put before the prompt's own tokens.
    output_tokens: Vec<f32>,
    layers: [TwoWayLayer; 2],
    /// The final attention from the prompt to the image.
    final_attention: Attention,
    /// Transposed convolutions, each of which doubles the resolution of the image tokens.
    upscalers: [Linear; 2],
    upscale_norm: LayerNorm,
    /// The hypernetworks, one for each mask, that turn a mask token into a linear filter.
    to_filters: Vec<FeedForward>,
    /// The head that predicts each mask's intersection over union with the true object.
    iou_head: FeedForward,
}

impl Decoder {
    pub fn new(weights: &Tensors) -> Result<Self> {
        let transformer = weights.part("transformer");
        let layer = |nth| TwoWayLayer::new(&transformer.part(format_args!("layers.{nth}")));
        let head = |name: &str, outputs| {
            weights.feed_forward(name, &[CHANNELS, CHANNELS, CHANNELS, outputs], relu)
        };
        let to_filter = |nth| head(&format!("output_hypernetworks_mlps.{nth}"), CHANNELS / 8);
        let output_tokens = [
            weights.tensor("obj_score_token.weight", &[1, CHANNELS])?,
            weights.tensor("iou_token.weight", &[1, CHANNELS])?,
            weights.tensor("mask_tokens.weight", &[MASKS, CHANNELS])?,
        ];
        let (final_attention, final_norm) = ("final_attn_token_to_image", "layer_norm_final_attn");
        Ok(Self {
            output_tokens: output_tokens.concat(),
            layers: [layer(0)?, layer(1)?],
            final_attention: Attention::new(
                &transformer,
                final_attention,
                final_norm,
                CHANNELS / 2,
            )?,
            upscalers: [
                weights.doubling("upscale_conv1", [CHANNELS, CHANNELS / 4])?,
                weights.doubling("upscale_conv2", [CHANNELS / 4, CHANNELS / 8])?,
            ],
            upscale_norm: weights.norm("upscale_layer_norm", CHANNELS / 4, 1e-6)?,
            to_filters: (0..MASKS).map(to_filter).collect::<Result<_>>()?,
            iou_head: head("iou_prediction_head", MASKS)?,
        })
    }

    /// Predicts the masks for the prompt tokens `hints`. `image` holds the image's tokens,
    /// `positions` their positional encodings, and `features` the high-resolution detail.
    pub fn apply(
        &self,
        hints: &[f32],
        mut image: Vec<f32>,
        positions: &[f32],
        features: &Features,
    ) -> Answer {
        let prompt = self.transform(hints, &mut image, positions);
        let token = |nth: usize| &prompt[nth * CHANNELS..][..CHANNELS];
        let filter = |nth: usize| self.to_filters[nth].apply(token(FIRST_MASK_TOKEN + nth));
        let filters = Vec::from_iter((0..MASKS).flat_map(filter));
        let nested = self.logits(&image, features, &Linear::new(&filters, vec![0.0; MASKS]));

        let trusts = self.iou_head.apply(token(IOU_TOKEN));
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

    /// Runs the decoder's two-way transformer. `hints` are the tokens of the prompt's clicks and
    /// boxes. It updates the `image` tokens in place, and returns the learned output tokens
    /// followed by those of the prompt.
    fn transform(&self, hints: &[f32], image: &mut [f32], positions: &[f32]) -> Vec<f32> {
        // The original prompt tokens serve as their own positional encodings.
        let given = [&self.output_tokens, hints].concat();
        let mut prompt = given.clone();
        for (nth, layer) in self.layers.iter().enumerate() {
            let (within, before) = (&layer.within_prompt, prompt.clone());
            if nth == 0 {
                // The first layer has no positional encodings and no residual connection.
                let unpositioned = (&before[..], &vec![0.0; before.len()][..]);
                let attended = within.attended(unpositioned, &within.keys_and_values(unpositioned));
                prompt = within.output.apply(&attended);
                within.norm.apply(&mut prompt);
            } else {
                within.apply(&mut prompt, &given, (&before, &given));
            }
            (layer.prompt_to_image).apply(&mut prompt, &given, (image, positions));
            let (feed_forward, norm) = &layer.feed_forward;
            let change = feed_forward.apply(&prompt);
            add(&mut prompt, &change);
            norm.apply(&mut prompt);
            (layer.image_to_prompt).apply(image, positions, (&prompt, &given));
        }
        self.final_attention
            .apply(&mut prompt, &given, (image, positions));
        prompt
    }

    /// Upscales the `image` tokens and applies the linear `filters`, one for each mask. Returns the
    /// logits of all masks for one mask pixel after another, in [nested order](unnested): token by
    /// token, and in Z-order within a token.
    fn logits(&self, image: &[f32], features: &Features, filters: &Linear) -> Vec<f32> {
        const PER_TOKEN: usize = 16 * MASKS;
        let mut logits = vec![0.0; MASK_SIDE * MASK_SIDE * MASKS];
        parallel::for_chunks(&mut logits, TOKENS_PER_TASK * PER_TOKEN, |task, out| {
            let (first, count) = (task * TOKENS_PER_TASK, out.len() / PER_TOKEN);
            let batch = |all: &[f32], each: usize| all[first * each..][..count * each].to_vec();
            let mut doubled = batch(&features.details[0], CHANNELS);
            self.upscalers[0].add_to(&mut doubled, &batch(image, CHANNELS));
            self.upscale_norm.apply(&mut doubled);
            gelu(&mut doubled);
            let mut finest = batch(&features.details[1], 2 * CHANNELS);
            self.upscalers[1].add_to(&mut finest, &doubled);
            gelu(&mut finest);
            filters.add_to(out, &finest);
        });
        logits
    }
}
