//! The picture's encoder: Hiera, a transformer in four stages of falling resolution, and a feature
//! pyramid on top.

use image::RgbaImage;
use serde::Deserialize;

use super::layers::{Channels, FeedForward, Linear, Norm, TOKENS_PER_TASK, add, attend, gelu};
use super::weights::Weights;
use super::{CHANNELS, PICTURE_SIDE, TOKEN_SIDE, unnested};
use crate::error::{Error, Result, ensure};
use crate::parallel;
use crate::progress::Progress;
use crate::raster::Rect;

/// The first stage has a token every fourth pixel, which sees seven.
const STRIDE: usize = 4;
const PATCH: usize = 7;
const FIRST_SIDE: usize = PICTURE_SIDE / STRIDE;
/// Those of ImageNet's red, green and blue.
const MEANS: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATIONS: [f32; 3] = [0.229, 0.224, 0.225];
const EPSILON: f32 = 1e-6;

/// All that differs between the sizes of SAM 2.
#[derive(Deserialize)]
pub(super) struct Shape {
    blocks_per_stage: [usize; 4],
    embed_dim_per_stage: [usize; 4],
    num_attention_heads_per_stage: [usize; 4],
    window_size_per_stage: [usize; 4],
    global_attention_blocks: Vec<usize>,
    window_positional_embedding_background_size: [usize; 2],
}

impl Shape {
    pub fn of_config(json: &[u8]) -> Result<Self> {
        let config: serde_json::Value = serde_json::from_slice(json).map_err(Error::input)?;
        let own = config.pointer("/vision_config/backbone_config");
        let own = own.ok_or_else(|| Error::input("it lacks vision_config.backbone_config"))?;
        let shape = Self::deserialize(own).map_err(Error::input)?;
        let is_sound = |stage: usize| {
            let window = shape.window_size_per_stage[stage];
            let channels = shape.embed_dim_per_stage[stage];
            shape.blocks_per_stage[stage] > 0
                && channels > 0
                && channels.is_multiple_of(shape.num_attention_heads_per_stage[stage])
                && (1..=TOKEN_SIDE).contains(&window)
                && (stage == 3 || window.is_multiple_of(2))
        };
        let background = shape.window_positional_embedding_background_size;
        ensure!(
            (0..4).all(is_sound) && !background.contains(&0),
            InvalidInput,
            "its stages cannot be built"
        );
        Ok(shape)
    }
}

/// What the decoder needs of a picture.
pub(super) struct Features {
    /// Row by row.
    pub tokens: Vec<f32>,
    /// Fewer channels, at twice and four times their resolution, in nested order.
    pub details: [Vec<f32>; 2],
}

/// A square of tokens, row by row.
struct Level {
    side: usize,
    channels: usize,
    values: Vec<f32>,
}

impl Level {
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

pub(super) struct Encoder {
    patches: Linear,
    /// What marks the first tokens' places: a coarse picture to enlarge, and a tile to repeat.
    background: ([usize; 2], Vec<f32>),
    tile: (usize, Vec<f32>),
    stages: Vec<Vec<Block>>,
    /// From each stage to the pyramid.
    laterals: Vec<Linear>,
    /// From the pyramid to the details.
    narrowers: [Linear; 2],
    no_memory: Vec<f32>,
}

impl Encoder {
    pub fn new(shape: &Shape, weights: &Weights) -> Result<Self> {
        let backbone = weights.part("vision_encoder.backbone");
        let widths = shape.embed_dim_per_stage;
        let mut stages = Vec::new();
        let mut number = 0;
        for (stage, &count) in shape.blocks_per_stage.iter().enumerate() {
            let block = |nth| Block::new(shape, &backbone, [stage, nth], number + nth);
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
        let background = shape.window_positional_embedding_background_size;
        let tile = shape.window_size_per_stage[0];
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

    pub fn apply(&self, square: &RgbaImage, progress: &Progress) -> Result<Features> {
        let through = |stage: usize, mut level: Level| {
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

    fn first_tokens(&self, square: &RgbaImage) -> Level {
        let channels = self.patches.outputs();
        let mut level = Level::new(FIRST_SIDE, channels);
        parallel::for_chunks(&mut level.values, FIRST_SIDE * channels, |y, row| {
            self.mark_places(y, row);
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

    fn mark_places(&self, y: usize, row: &mut [f32]) {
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

    /// Of the stage whose tokens are the decoder's, halved `depth` times.
    fn details(&self, level: &Level, depth: usize) -> Vec<f32> {
        let (lateral, narrower) = (&self.laterals[2 - depth], &self.narrowers[depth - 1]);
        let channels = narrower.outputs();
        let mut details = vec![0.0; level.side * level.side * channels];
        parallel::for_chunks(&mut details, TOKENS_PER_TASK * channels, |task, out| {
            let own = (task * TOKENS_PER_TASK..).take(out.len() / channels);
            let tokens = Vec::from_iter(own.map(|nth| level.token(unnested(nth, depth))));
            narrower.add_to(out, &lateral.apply(&tokens.concat()));
        });
        details
    }
}

/// What is transparent lies on the mean colour.
fn standardised(pixel: [u8; 4]) -> [f32; 3] {
    let share = |band: usize| f32::from(pixel[band]) / 255.0;
    std::array::from_fn(|band| share(3) * (share(band) - MEANS[band]) / DEVIATIONS[band])
}

/// Which of `count` values give one of the first stage's, and their weights, in PyTorch's bicubic
/// enlargement.
fn cubic_taps(index: usize, count: usize) -> [(usize, f32); 4] {
    const A: f32 = -0.75;
    let place = (index as f32 + 0.5) * count as f32 / FIRST_SIDE as f32 - 0.5;
    [-1.0, 0.0, 1.0, 2.0].map(|offset| {
        let tap = place.floor() + offset;
        let d = (tap - place).abs();
        let weight = match d <= 1.0 {
            true => ((A + 2.0) * d - (A + 3.0)) * d * d + 1.0,
            false => A * (((d - 5.0) * d + 8.0) * d - 4.0),
        };
        ((tap as usize).min(count - 1), weight)
    })
}

/// Attention within windows, and then a feed-forward net on each token.
struct Block {
    /// `None` if the one window holds all tokens.
    window: Option<usize>,
    heads: usize,
    norms: [Norm; 2],
    /// To the queries, the keys and the values.
    qkv: Linear,
    attended: Linear,
    feed_forward: FeedForward,
    /// The first block of a later stage widens the tokens with this, and pools them two by two.
    widener: Option<Linear>,
}

impl Block {
    /// The `nth` of its stage, which has this `number` among all.
    fn new(shape: &Shape, all: &Weights, [stage, nth]: [usize; 2], number: usize) -> Result<Self> {
        let own = all.part(format_args!("blocks.{number}"));
        let widens = stage > 0 && nth == 0;
        let before = stage - usize::from(widens);
        let [from, to] = [before, stage].map(|stage| shape.embed_dim_per_stage[stage]);
        let is_global = shape.global_attention_blocks.contains(&number);
        Ok(Self {
            window: (!is_global).then_some(shape.window_size_per_stage[before]),
            heads: shape.num_attention_heads_per_stage[stage],
            norms: [
                own.norm("layer_norm1", from, EPSILON)?,
                own.norm("layer_norm2", to, EPSILON)?,
            ],
            qkv: own.linear("attn.qkv", from, 3 * to)?,
            attended: own.linear("attn.proj", to, to)?,
            feed_forward: own.feed_forward("mlp", &[to, 4 * to, to], gelu)?,
            widener: widens.then(|| own.linear("proj", from, to)).transpose()?,
        })
    }

    fn apply(&self, level: &Level) -> Level {
        let side = self.window.unwrap_or(level.side);
        let whole = Rect {
            columns: 0..level.side,
            rows: 0..level.side,
        };
        let windows = whole.squares(side);
        let tasks = Vec::from_iter(windows.chunks((TOKENS_PER_TASK / (side * side)).max(1)));
        let results = parallel::map(tasks.len(), &|task| {
            self.in_windows(level, tasks[task], side)
        });

        let pooling = if self.widener.is_some() { 2 } else { 1 };
        let mut out = Level::new(level.side / pooling, self.attended.outputs());
        let mut tokens = results.iter().flat_map(|own| own.chunks(out.channels));
        for Rect { columns, rows } in &windows {
            for y in rows.start / pooling..rows.end / pooling {
                let row =
                    &mut out.values[(y * out.side + columns.start / pooling) * out.channels..];
                let places = row.chunks_mut(out.channels).take(columns.len() / pooling);
                (places.zip(&mut tokens)).for_each(|(place, token)| place.copy_from_slice(token));
            }
        }
        out
    }

    /// The new tokens of one window after another.
    fn in_windows(&self, level: &Level, windows: &[Rect], side: usize) -> Vec<f32> {
        let channels = self.attended.outputs();
        // A window at the edge is filled up with zeros, which the others attend to.
        let (mut inputs, mut normed) = (Vec::new(), Vec::new());
        for (nth, window) in (1..).zip(windows) {
            let own = window.cut(&level.values, [level.side; 2]);
            let start = normed.len();
            normed.extend_from_slice(&own);
            self.norms[0].apply(&mut normed[start..]);
            normed.resize(nth * side * side * level.channels, 0.0);
            inputs.extend(own);
        }
        let qkv = self.qkv.apply(&normed);
        let widened = self.widener.as_ref().map(|own| own.apply(&normed));

        let mut tokens = widened.as_ref().map_or(inputs, |_| Vec::new());
        let mut attended = Vec::new();
        for (nth, window) in windows.iter().enumerate() {
            let own = nth * side * side..(nth + 1) * side * side;
            let all = Channels::all(&qkv, 3 * channels).of_tokens(own.clone());
            let [queries, keys, values] = [0, 1, 2].map(|part| all.part(part, 3));
            let pooled_queries;
            let queries = match &widened {
                None => queries.of_tokens(0..window.pixels()),
                Some(widened) => {
                    let widened = Channels::all(widened, channels).of_tokens(own);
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

/// The largest value of each channel in each two by two of a window's tokens.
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
