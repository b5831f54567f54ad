//! Reads a palette from an image: the exact colours of a sheet of swatches, or the main colours of
//! a photo.

use rustc_hash::FxHashMap;

use super::Regions;
use super::inks::lab;
use crate::error::Result;
use crate::filter::filter;
use crate::kmeans::squared_distance;
use crate::options::palette::MOST_COLORS;
use crate::options::{Options, Palette};
use crate::raster::{Raster, SampleType, Samples};

/// When a palette is read from an image of at most this many pixels, the image is taken for a strip
/// of swatches, and the colour of even a single pixel counts. Set by hand.
const MAX_STRIP_PIXELS: usize = 4 * MOST_COLORS;
/// Least fraction of an image that flat areas of one colour must cover for it to count as a swatch
/// of a palette. Rarer colours are anti-aliasing or lettering. The second fraction is tried if the
/// first fails, for sheets of very many swatches. Set by hand.
const MIN_SWATCH_SHARES: [f64; 2] = [1.0 / 1024.0, 1.0 / 8192.0];
/// Fraction of an image that the swatches' colours must cover, or else it is taken for a photo. Set
/// by hand.
const SWATCHES_COVER: f64 = 0.9;
/// Greatest number of colours in a palette that is read from a photo, and not from a sheet of
/// swatches.
const COLORS_OF_PHOTO: usize = 16;
/// Difference in ΔE below which two main colours of a photo count as one, split by compression
/// noise. A larger value gives fewer colours. Set by hand.
const MIN_DELTA_E: f64 = 4.0;

impl Palette {
    /// Reads a palette from an image. A sheet of swatches gives its exact colours, in order of
    /// first pixel. A photo gives up to 16 main colours.
    ///
    /// # Errors
    ///
    /// If the image has no pixel with data.
    pub fn of_picture(picture: impl Into<Raster>) -> Result<Self> {
        let picture = picture.into();
        let colors = match uses_of_colors(&picture).and_then(swatches) {
            Some(colors) => colors,
            None => main_colors(&picture)?,
        };
        Self::new(colors.into_iter().map(|color| (color, "")))
    }
}

/// Pixel counts for one colour of an image.
struct ColorUse {
    color: [u8; 3],
    pixels: usize,
    /// Number of pixels of this colour whose left and upper neighbours, where they exist, have it
    /// too.
    flat_pixels: usize,
}

/// Counts the pixels of each sRGB colour, in order of first pixel. Returns `None` unless the image
/// is grey or RGB.
fn uses_of_colors(picture: &Raster) -> Option<Vec<ColorUse>> {
    let bands = Some(picture.bands()).filter(|bands| matches!(bands, 1 | 3))?;
    let valid = picture.validity(&picture.every_band());
    let mut shown = picture.clone();
    shown.convert_to_srgb();
    let scale = SampleType::U8.white() / shown.white();
    let levels = (0..shown.samples.len()).map(|index| scale * shown.samples.get(index));
    let Samples::U8(levels) = Samples::from_values(SampleType::U8, levels) else {
        return None;
    };
    let color_at = |pixel: usize| [0, 1, 2].map(|band| levels[pixel * bands + band % bands]);
    let width = picture.width();
    let mut indices = FxHashMap::default();
    let mut uses = Vec::new();
    for pixel in (0..picture.pixels()).filter(|&at| valid.as_ref().is_none_or(|valid| valid[at])) {
        let color = color_at(pixel);
        let index = *indices.entry(color).or_insert(uses.len());
        if index == uses.len() {
            uses.push(ColorUse {
                color,
                pixels: 0,
                flat_pixels: 0,
            });
        }
        let left = pixel - usize::from(pixel % width > 0);
        let above = pixel.checked_sub(width).unwrap_or(pixel);
        uses[index].pixels += 1;
        uses[index].flat_pixels += usize::from([left, above].map(color_at) == [color; 2]);
    }
    Some(uses)
}

/// Returns the colours of the swatches, or `None` if the counts do not look like those of a sheet
/// of swatches.
fn swatches(uses: Vec<ColorUse>) -> Option<Vec<[u8; 3]>> {
    let pixels: usize = uses.iter().map(|usage| usage.pixels).sum();
    let with_least = |least: f64| {
        let counts = |usage: &&ColorUse| usage.flat_pixels as f64 >= least * pixels as f64;
        let counted: Vec<&ColorUse> = uses.iter().filter(counts).collect();
        let covered: usize = counted.iter().map(|usage| usage.pixels).sum();
        let flat: usize = counted.iter().map(|usage| usage.flat_pixels).sum();
        // A grey photo has few colours too, but hardly any flat areas.
        let are_swatches = covered as f64 >= SWATCHES_COVER * pixels as f64
            && (least == 0.0 || 2 * flat >= covered);
        (are_swatches && counted.len() <= MOST_COLORS)
            .then(|| counted.iter().map(|usage| usage.color).collect())
    };
    let of_strip = (pixels <= MAX_STRIP_PIXELS).then_some(0.0);
    let mut shares = of_strip.into_iter().chain(MIN_SWATCH_SHARES);
    shares.find_map(with_least)
}

/// Segments a photo, and returns the distinct colours of a palette fitted to its regions.
fn main_colors(picture: &Raster) -> Result<Vec<[u8; 3]>> {
    let labels = filter(picture, &Options::new().fast(true))?.labels()?;
    let regions = Regions::new(picture, &labels)?.with_colors(COLORS_OF_PHOTO)?;
    let mut colors: Vec<[u8; 3]> = Vec::new();
    for color in regions.display_colors() {
        let differs =
            |other: &[u8; 3]| squared_distance(&lab(color), &lab(*other)) >= MIN_DELTA_E.powi(2);
        if colors.iter().all(differs) {
            colors.push(color);
        }
    }
    Ok(colors)
}
