//! One flat colour of a drawing.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::scan::{LumaChroma, color_of};

/// A flat colour of a drawing, with the number of pixels that show it.
#[derive(Clone)]
pub(super) struct Ink {
    /// The colour in 8-bit sRGB, with straight alpha.
    pub rgba: [u8; 4],
    /// The colour as premultiplied luma, chroma and alpha, in which inks are mixed and compared.
    pub color: LumaChroma,
    /// Number of pixels that show this ink unmixed.
    pub support: f32,
    /// Number of pixels that show this ink deep inside an area, away from any edge.
    pub deep_support: f32,
}

impl Ink {
    /// Creates an ink with no pixels counted.
    pub fn new(rgba: [u8; 4]) -> Self {
        Self {
            rgba,
            color: color_of(rgba),
            support: 0.0,
            deep_support: 0.0,
        }
    }

    /// Turns a histogram into inks, the commonest first. It has two counts for each colour: its
    /// pixels, and those of them that lie away from any edge.
    pub fn commonest_first(counts: FxHashMap<[u8; 4], [u32; 2]>) -> impl Iterator<Item = Self> {
        let mut counts = Vec::from_iter(counts);
        counts.sort_unstable_by_key(|&(rgba, [support, _])| (Reverse(support), rgba));
        counts.into_iter().map(|(rgba, [support, deep])| Self {
            support: support as f32,
            deep_support: deep as f32,
            ..Self::new(rgba)
        })
    }

    pub fn rgb(&self) -> [u8; 3] {
        [self.rgba[0], self.rgba[1], self.rgba[2]]
    }

    /// Returns whether the ink is fully transparent.
    pub fn is_clear(&self) -> bool {
        self.rgba[3] == 0
    }

    /// Returns the Euclidean distance between the colours of two inks, in 8-bit levels.
    pub fn distance(&self, other: &Self) -> f32 {
        (self.color - other.color).norm()
    }

    /// Returns the distance in 8-bit levels to the nearest of `inks` that has another colour, or
    /// 255 if that is less.
    pub fn distinctness(&self, inks: &[Self]) -> f32 {
        let others = inks.iter().filter(|other| other.rgba != self.rgba);
        let distances = others.map(|other| self.distance(other));
        distances.fold(255.0, f32::min)
    }
}

/// Returns a fully opaque ink with the red, green and blue of an RGBA colour.
pub(super) fn opaque([red, green, blue, _]: [u8; 4]) -> Ink {
    Ink::new([red, green, blue, u8::MAX])
}

/// Returns the index of the ink nearest to the RGBA colour `pixel`, ignoring alpha in both.
pub(super) fn nearest_opaque(inks: &[Ink], pixel: [u8; 4]) -> usize {
    let distance = |&index: &usize| opaque(inks[index].rgba).distance(&opaque(pixel)).to_bits();
    (0..inks.len()).min_by_key(distance).unwrap_or(0)
}
