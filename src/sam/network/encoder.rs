//! SAM 2's image encoder. It is Hiera, a vision transformer in four stages of decreasing
//! resolution, followed by a feature pyramid.

use image::RgbaImage;
use serde::Deserialize;

use super::layers::{Channels, FeedForward, LayerNorm, Linear, TOKENS_PER_TASK, add, attend, gelu};
use super::weights::Tensors;
use super::{CHANNELS, IMAGE_SIDE, TOKEN_SIDE, unnested};
use crate::error::{Error, Result, ensure};
use crate::parallel;
use crate::progress::Progress;
use crate::raster::Rect;

/// Distance, in pixels, between neighbouring tokens in the first stage of SAM's image encoder.
const STRIDE: usize = 4;
/// Side, in pixels, of the patch from which each token in the first stage of SAM's image encoder is
/// computed.
const PATCH: usize = 7;
/// Number of tokens along each side of the feature map in the first stage of SAM's image encoder.
const FIRST_SIDE: usize = IMAGE_SIDE / STRIDE;
/// The means of red, green and blue in ImageNet, with which the input is standardised.
const MEANS: [f32; 3] = [0.485, 0.456, 0.406];
/// The standard deviations of red, green and blue in ImageNet, with which the input is
/// standardised.
const DEVIATIONS: [f32; 3] = [0.229, 0.224, 0.225];
/// The value that the encoder's layer normalisations add to the variance.
const EPSILON: f32 = 1e-6;

/// The architecture of the Hiera backbone, which is all that differs between the sizes of SAM 2.
/// The fields have their names from `config.json`.
#[derive(Deserialize)]
pub(super) struct HieraConfig {
    blocks_per_stage: [usize; 4],
    embed_dim_per_stage: [usize; 4],
    num_attention_heads_per_stage: [usize; 4],
    window_size_per_stage: [usize; 4],
    global_attention_blocks: Vec<usize>,
    window_positional_embedding_background_size: [usize; 2],
}

impl HieraConfig {
    /// Reads the architecture from the contents of transformers' `config.json`, and checks that it
    /// can be built.
    pub fn from_json(json: &[u8]) -> Result<Self> {
        let root: serde_json::Value = serde_json::from_slice(json).map_err(Error::input)?;
        let backbone = root.pointer("/vision_config/backbone_config");
        let backbone =
            backbone.ok_or_else(|| Error::input("it lacks vision_config.backbone_config"))?;
        let config = Self::deserialize(backbone).map_err(Error::input)?;
        let is_sound = |stage: usize| {
            let window = config.window_size_per_stage[stage];
            let channels = config.embed_dim_per_stage[stage];
            config.blocks_per_stage[stage] > 0
                && channels > 0
                && channels.is_multiple_of(config.num_attention_heads_per_stage[stage])
                && (1..=TOKEN_SIDE).contains(&window)
                && (stage == 3 || window.is_multiple_of(2))
        };
        let background = config.window_positional_embedding_background_size;
        ensure!(
            (0..4).all(is_sound) && !background.contains(&0),
            InvalidInput,
            "its stages cannot be built"
        );
        Ok(config)
    }
}

/// The encoder's output for one image, which the decoder needs for every prompt.
pub(super) struct Features {
    /// The image embedding, as a square of tokens in row-major order.
    pub tokens: Vec<f32>,
    /// Two feature maps with fewer channels, at twice and four times the resolution of the image
    /// embedding `tokens`. Both are in [nested order](unnested): token by token, and in Z-order
    /// within a token.
    pub details: [Vec<f32>; 2],
}

/// A square feature map, whose tokens are stored row by row.
struct FeatureMap {
    side: usize,
    channels: usize,
    values: Vec<f32>,
}

impl FeatureMap {
    fn new(side: usize, channels: usize) -> Self {
        Self {
            side,
            channels,
            values: vec![0.0; side * side * channels],
        }
    }

    fn token(&self, index: usize) -> &[f32] {
        &self.values[index * self.channels..][..self.channels]
    }
}

/// The image encoder, which turns a square image into [`Features`].
pub(super) struct Encoder {
    /// The patch embedding, which turns the pixels of one patch into a token.
    patches: Linear,
    /// The coarse positional embedding, which is stretched over the whole image: its rows and
    /// columns, and its values.
    background: ([usize; 2], Vec<f32>),
    /// The fine positional embedding, which is repeated across the image: its side, and its values.
    tile: (usize, Vec<f32>),
    stages: Vec<Vec<HieraBlock>>,
    /// The projection from each stage's channels to those of the feature pyramid.
    laterals: Vec<Linear>,
    /// The projections from the feature pyramid's channels to the fewer channels of the two
    /// high-resolution feature maps that the decoder uses in upscaling.
    narrowers: [Linear; 2],
    /// The embedding that tells the decoder that there are no earlier video frames.
    no_memory: Vec<f32>,
}

impl Encoder {
    pub fn new(config: &HieraConfig, weights: &Tensors) -> Result<Self> {
        let backbone = weights.part("vision_encoder.backbone");
        let widths = config.embed_dim_per_stage;
        let mut stages = Vec::new();
        let mut number = 0;
        for (stage, &count) in config.blocks_per_stage.iter().enumerate() {
            let block = |nth| HieraBlock::new(config, &backbone, [stage, nth], number + nth);
            stages.push((0..count).map(block).collect::<Result<_>>()?);
            number += count;
        }
        let channels_last = |name, [rows, columns]: [usize; 2]| {
            backbone.permuted(name, [1, widths[0], rows, columns], [0, 2, 3, 1])
        };
        let lateral = |stage: usize| {
            let name = format!("vision_encoder.neck.convs.{}", 3 - stage);
            weights.convolution(&name, [widths[stage], CHANNELS], 1)
        };
        let background = config.window_positional_embedding_background_size;
        let tile = config.window_size_per_stage[0];
        Ok(Self {
            patches: backbone.convolution("patch_embed.projection", [3, widths[0]], PATCH)?,
            background: (background, channels_last("pos_embed", background)?),
            tile: (tile, channels_last("pos_embed_window", [tile; 2])?),
            stages,
            laterals: (0..4).map(lateral).collect::<Result<_>>()?,
            narrowers: [
                weights.convolution("mask_decoder.conv_s1", [CHANNELS, CHANNELS / 4], 1)?,
                weights.convolution("mask_decoder.conv_s0", [CHANNELS, CHANNELS / 8], 1)?,
            ],
            no_memory: weights.tensor("no_memory_embedding", &[1, 1, CHANNELS])?,
        })
    }

    /// Encodes an image that has already been resized to the network's input `square`.
    pub fn apply(&self, square: &RgbaImage, progress: &Progress) -> Result<Features> {
        let through = |stage: usize, mut level: FeatureMap| {
            for block in &self.stages[stage] {
                progress.check()?;
                level = block.apply(&level);
            }
            Ok::<_, Error>(level)
        };
        let level = through(0, self.first_tokens(square))?;
        let finest = self.details(&level, 2);
        let level = through(1, level)?;
        let finer = self.details(&level, 1);
        let level = through(2, level)?;
        let mut tokens = self.laterals[2].apply(&level.values);
        let coarse = self.laterals[3].apply(&through(3, level)?.values);
        for (index, token) in tokens.chunks_exact_mut(CHANNELS).enumerate() {
            let above = index / TOKEN_SIDE / 2 * (TOKEN_SIDE / 2) + index % TOKEN_SIDE / 2;
            add(token, &coarse[above * CHANNELS..]);
            add(token, &self.no_memory);
        }
        let details = [finer, finest];
        Ok(Features { tokens, details })
    }

    /// Returns the input of the first stage: the embedded patches of the image, plus their
    /// positional embeddings.
    fn first_tokens(&self, square: &RgbaImage) -> FeatureMap {
        let channels = self.patches.outputs();
        let mut level = FeatureMap::new(FIRST_SIDE, channels);
        parallel::for_chunks(&mut level.values, FIRST_SIDE * channels, |y, row| {
            self.add_positions(y, row);
            let mut patches = Vec::with_capacity(FIRST_SIDE * PATCH * PATCH * 3);
            for (x, nth) in (0..FIRST_SIDE).flat_map(|x| (0..PATCH * PATCH).map(move |n| (x, n))) {
                let at =
                    |token: usize, offset: usize| (STRIDE * token + offset).wrapping_sub(PATCH / 2);
                let pixel =
                    square.get_pixel_checked(at(x, nth % PATCH) as u32, at(y, nth / PATCH) as u32);
                patches.extend(pixel.map_or([0.0; 3], |pixel| standardised(pixel.0)));
            }
            self.patches.add_to(row, &patches);
        });
        level
    }

    /// Adds the positional embeddings to `row`, which holds the tokens of row `y` of the first
    /// stage.
    fn add_positions(&self, y: usize, row: &mut [f32]) {
        let channels = self.patches.outputs();
        let ([rows, columns], background) = &self.background;
        let (side, tile) = &self.tile;
        let enlarge = |out: &mut [f32], values: &[f32], taps: [(usize, f32); 4]| {
            for (index, weight) in taps {
                let values = &values[index * out.len()..];
                (out.iter_mut().zip(values)).for_each(|(sum, value)| *sum += weight * value);
            }
        };
        let mut coarse_row = vec![0.0; columns * channels];
        enlarge(&mut coarse_row, background, cubic_taps(y, *rows));
        for (x, token) in row.chunks_exact_mut(channels).enumerate() {
            enlarge(token, &coarse_row, cubic_taps(x, *columns));
            add(token, &tile[(y % side * side + x % side) * channels..]);
        }
    }

    /// Returns a high-resolution feature map for the decoder, from the output `level` of the
    /// encoder stage that has `2^depth` times the decoder's resolution. It is stored by decoder
    /// token, and in Z-order within each.
    fn details(&self, level: &FeatureMap, depth: usize) -> Vec<f32> {
        let (lateral, narrower) = (&self.laterals[2 - depth], &self.narrowers[depth - 1]);
        let channels = narrower.outputs();
        let mut details = vec![0.0; level.side * level.side * channels];
        parallel::for_chunks(&mut details, TOKENS_PER_TASK * channels, |task, out| {
            let indices = (task * TOKENS_PER_TASK..).take(out.len() / channels);
            let tokens = Vec::from_iter(indices.map(|nth| level.token(unnested(nth, depth))));
            narrower.add_to(out, &lateral.apply(&tokens.concat()));
        });
        details
    }
}

/// Standardises an RGBA pixel with ImageNet's statistics. A transparent pixel is blended with the
/// mean colour.
fn standardised(pixel: [u8; 4]) -> [f32; 3] {
    let fraction = |band: usize| f32::from(pixel[band]) / 255.0;
    std::array::from_fn(|band| fraction(3) * (fraction(band) - MEANS[band]) / DEVIATIONS[band])
}

/// Returns the indices and weights of the four taps that give the value at `index`, when `count`
/// values are stretched to [`FIRST_SIDE`] by PyTorch's bicubic interpolation.
fn cubic_taps(index: usize, count: usize) -> [(usize, f32); 4] {
    const A: f32 = -0.75;
    let position = (index as f32 + 0.5) * count as f32 / FIRST_SIDE as f32 - 0.5;
    [-1.0, 0.0, 1.0, 2.0].map(|offset| {
        let tap = position.floor() + offset;
        let d = (tap - position).abs();
        let weight = match d <= 1.0 {
            true => ((A + 2.0) * d - (A + 3.0)) * d * d + 1.0,
            false => A * (((d - 5.0) * d + 8.0) * d - 4.0),
        };
        ((tap as usize).min(count - 1), weight)
    })
}

/// One block of Hiera: self-attention within windows, followed by a multilayer perceptron on each
/// token.
struct HieraBlock {
    /// Side of the attention windows in tokens, or `None` for attention over the whole feature map.
    window: Option<usize>,
    heads: usize,
    norms: [LayerNorm; 2],
    /// The projection that gives the queries, the keys and the values, concatenated.
    qkv: Linear,
    /// The projection that is applied to the attention's result.
    attended: Linear,
    feed_forward: FeedForward,
    /// The projection to more channels on the residual path. Only the first block of stages 2 to 4
    /// has one, and that block also halves the resolution by max pooling.
    widener: Option<Linear>,
}

impl HieraBlock {
    /// Loads one transformer block of the Hiera backbone: the `nth` of its `stage`, with the index
    /// `number` in the whole backbone. All three count from 0.
    fn new(
        config: &HieraConfig,
        backbone: &Tensors,
        [stage, nth]: [usize; 2],
        number: usize,
    ) -> Result<Self> {
        let weights = backbone.part(format_args!("blocks.{number}"));
        let widens = stage > 0 && nth == 0;
        let before = stage - usize::from(widens);
        let [from, to] = [before, stage].map(|stage| config.embed_dim_per_stage[stage]);
        let is_global = config.global_attention_blocks.contains(&number);
        Ok(Self {
            window: (!is_global).then_some(config.window_size_per_stage[before]),
            heads: config.num_attention_heads_per_stage[stage],
            norms: [
                weights.norm("layer_norm1", from, EPSILON)?,
                weights.norm("layer_norm2", to, EPSILON)?,
            ],
            qkv: weights.linear("attn.qkv", from, 3 * to)?,
            attended: weights.linear("attn.proj", to, to)?,
            feed_forward: weights.feed_forward("mlp", &[to, 4 * to, to], gelu)?,
            widener: widens
                .then(|| weights.linear("proj", from, to))
                .transpose()?,
        })
    }

    fn apply(&self, level: &FeatureMap) -> FeatureMap {
        let side = self.window.unwrap_or(level.side);
        let whole = Rect::of_size([level.side, level.side]);
        let windows = whole.squares(side);
        let tasks = Vec::from_iter(windows.chunks((TOKENS_PER_TASK / (side * side)).max(1)));
        let results = parallel::map(tasks.len(), &|task| {
            self.in_windows(level, tasks[task], side)
        });

        let pooling = if self.widener.is_some() { 2 } else { 1 };
        let mut out = FeatureMap::new(level.side / pooling, self.attended.outputs());
        let mut tokens = results
            .iter()
            .flat_map(|result| result.chunks(out.channels));
        for Rect { columns, rows } in &windows {
            for y in rows.start / pooling..rows.end / pooling {
                let row =
                    &mut out.values[(y * out.side + columns.start / pooling) * out.channels..];
                let slots = row.chunks_mut(out.channels).take(columns.len() / pooling);
                (slots.zip(&mut tokens)).for_each(|(slot, token)| slot.copy_from_slice(token));
            }
        }
        out
    }

    /// Applies this transformer block within each of the attention `windows` of the feature map
    /// `level`, and returns the new tokens window after window. `side` is the side of a full
    /// window, in tokens.
    fn in_windows(&self, level: &FeatureMap, windows: &[Rect], side: usize) -> Vec<f32> {
        let channels = self.attended.outputs();
        // A window at the edge is padded with zeros, and its tokens attend to those too.
        let (mut inputs, mut normed) = (Vec::new(), Vec::new());
        for (nth, window) in (1..).zip(windows) {
            let inside = window.cut(&level.values, [level.side; 2]);
            let start = normed.len();
            normed.extend_from_slice(&inside);
            self.norms[0].apply(&mut normed[start..]);
            normed.resize(nth * side * side * level.channels, 0.0);
            inputs.extend(inside);
        }
        let qkv = self.qkv.apply(&normed);
        let widened = self.widener.as_ref().map(|layer| layer.apply(&normed));

        let mut tokens = widened.as_ref().map_or(inputs, |_| Vec::new());
        let mut attended = Vec::new();
        for (nth, window) in windows.iter().enumerate() {
            let range = nth * side * side..(nth + 1) * side * side;
            let all = Channels::all(&qkv, 3 * channels).of_tokens(range.clone());
            let [queries, keys, values] = [0, 1, 2].map(|part| all.part(part, 3));
            let pooled_queries;
            let queries = match &widened {
                None => queries.of_tokens(0..window.pixels()),
                Some(widened) => {
                    let widened = Channels::all(widened, channels).of_tokens(range);
                    tokens.extend(pooled(widened, window));
                    pooled_queries = pooled(queries, window);
                    Channels::all(&pooled_queries, channels)
                }
            };
            attended.extend(attend([queries, keys, values], self.heads));
        }

        let per_task = (TOKENS_PER_TASK + TOKENS_PER_TASK / 2) * channels;
        parallel::for_chunks(&mut tokens, per_task, |task, tokens| {
            let attended = &attended[task * per_task..][..tokens.len()];
            self.attended.add_to(tokens, attended);
            let mut normed = tokens.to_vec();
            self.norms[1].apply(&mut normed);
            add(tokens, &self.feed_forward.apply(&normed));
        });
        tokens
    }
}

/// Returns the result of 2×2 max pooling on the `tokens` of one `window`.
fn pooled(tokens: Channels, window: &Rect) -> Vec<f32> {
    let width = window.columns.len();
    let mut out = Vec::new();
    for y in (0..window.rows.len()).step_by(2) {
        for first in (y * width..(y + 1) * width).step_by(2) {
            let [a, b, c, d] = [0, 1, width, width + 1].map(|step| tokens.of_token(first + step));
            out.extend((0..a.len()).map(|at| a[at].max(b[at]).max(c[at].max(d[at]))));
        }
    }
    out
}
