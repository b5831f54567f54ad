//! SAM's prompt encoder. Points and boxes become tokens of their own, and a mask is added to the
//! image's tokens.

use super::layers::{LayerNorm, Linear, add, gelu, sum};
use super::weights::Tensors;
use super::{CHANNELS, TOKEN_SIDE, unnested};
use crate::error::Result;
use crate::sam::{Hint, Mask};

// The row of `Prompts::kinds` for each kind of point.
const OUTSIDE: usize = 0;
const INSIDE: usize = 1;
const TOP_LEFT: usize = 2;
const BOTTOM_RIGHT: usize = 3;

/// The weights of the prompt encoder.
pub(super) struct Prompts {
    /// The positional encoding of each of the image's tokens.
    pub places: Vec<f32>,
    /// The random matrix of the Fourier features that encode a position.
    frequencies: Vec<f32>,
    /// The learned embedding of each kind of point: background, foreground, and a box's two
    /// corners.
    kinds: Vec<f32>,
    /// The token that ends every prompt.
    end: Vec<f32>,
    /// The embedding that is added to the image's tokens when the prompt has no mask.
    no_mask: Vec<f32>,
    /// Two convolutions with their layer norms, each of which halves a mask's resolution.
    halvers: [(Linear, LayerNorm); 2],
    /// The 1×1 convolution from the reduced mask to the tokens' channels.
    mask_widener: Linear,
}

/// Returns the positional encoding of a point whose coordinates run from 0 to 1: the sines, and
/// then the cosines, of its projections onto the random `frequencies`.
fn fourier_features(frequencies: &[f32], place: [f32; 2]) -> Vec<f32> {
    let [x, y] = place.map(|share| 2.0 * share - 1.0);
    let (along_x, along_y) = frequencies.split_at(CHANNELS / 2);
    let angle = |(a, b): (&f32, &f32)| std::f32::consts::TAU * (a * x + b * y);
    let angles = along_x.iter().zip(along_y).map(angle);
    let sines = angles.clone().map(libm::sinf);
    sines.chain(angles.map(libm::cosf)).collect()
}

impl Prompts {
    pub fn new(weights: &Tensors) -> Result<Self> {
        let encoder = weights.part("prompt_encoder");
        let shape = [2, CHANNELS / 2];
        // transformers ties the prompt encoder's copy of this tensor to it, and may save only this one.
        let frequencies = weights.tensor("shared_image_embedding.positional_embedding", &shape)?;
        let place = |index: usize| {
            let cell = [index % TOKEN_SIDE, index / TOKEN_SIDE];
            fourier_features(
                &frequencies,
                cell.map(|at| (at as f32 + 0.5) / TOKEN_SIDE as f32),
            )
        };
        let masks = encoder.part("mask_embed");
        let halver = |nth: usize, widths: [usize; 2]| -> Result<_> {
            Ok((
                masks.convolution(&format!("conv{nth}"), widths, 2)?,
                masks.norm(&format!("layer_norm{nth}"), widths[1], 1e-6)?,
            ))
        };
        Ok(Self {
            places: (0..TOKEN_SIDE * TOKEN_SIDE).flat_map(place).collect(),
            frequencies,
            kinds: encoder.tensor("point_embed.weight", &[4, CHANNELS])?,
            end: encoder.tensor("not_a_point_embed.weight", &[1, CHANNELS])?,
            no_mask: encoder.tensor("no_mask_embed.weight", &[1, CHANNELS])?,
            halvers: [halver(1, [1, 4])?, halver(2, [4, 16])?],
            mask_widener: masks.convolution("conv3", [16, CHANNELS], 1)?,
        })
    }

    /// Returns one token for each point and two for each box, followed by the token that ends a
    /// prompt.
    pub fn of_hints(&self, hints: &[Hint]) -> Vec<f32> {
        let token = |place, kind: usize| {
            let waves = fourier_features(&self.frequencies, place);
            sum(&waves, &self.kinds[kind * CHANNELS..])
        };
        let tokens = hints.iter().flat_map(|&hint| match hint {
            Hint::Inside(place) => token(place, INSIDE),
            Hint::Outside(place) => token(place, OUTSIDE),
            Hint::Around([from, to]) => [token(from, TOP_LEFT), token(to, BOTTOM_RIGHT)].concat(),
        });
        tokens.chain(self.end.iter().copied()).collect()
    }

    /// Returns the image's tokens with the embedding of `mask` added, or with the embedding for no
    /// mask.
    pub fn with_mask(&self, picture: &[f32], mask: Option<&Mask>) -> Vec<f32> {
        let mut tokens = picture.to_vec();
        let Some(Mask { logits, .. }) = mask else {
            (tokens.chunks_exact_mut(CHANNELS)).for_each(|token| add(token, &self.no_mask));
            return tokens;
        };
        let mut values = Vec::from_iter((0..logits.len()).map(|nth| logits[unnested(nth, 2)]));
        for (halver, norm) in &self.halvers {
            values = halver.apply(&values);
            norm.apply(&mut values);
            gelu(&mut values);
        }
        self.mask_widener.add_to(&mut tokens, &values);
        tokens
    }
}
