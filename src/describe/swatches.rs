//! The palette that a picture shows.

use rustc_hash::FxHashMap;

use super::Regions;
use super::inks::{lab, squared_distance};
use crate::error::Result;
use crate::filter::filter;
use crate::options::palette::MOST_COLORS;
use crate::options::{Options, Palette};
use crate::raster::{Raster, SampleType, Samples};

/// A picture of no more pixels than this is a strip of swatches, however small each is.
const MOST_STRIP_PIXELS: usize = 4 * MOST_COLORS;
/// In a larger one, a colour counts if it is flat over this share of the pixels. Rarer ones are soft
/// edges or lettering. The second share is tried for a sheet of very many swatches.
const LEAST_SWATCH_SHARES: [f64; 2] = [1.0 / 1024.0, 1.0 / 8192.0];
/// A picture is one of swatches if their colours cover this share of it.
const SWATCHES_COVER: f64 = 0.9;
/// Any other picture gives at most this many colours.
const COLORS_OF_PHOTO: usize = 16;
/// Of those, two that are closer than this many ΔE are one, with the noise of compression.
const LEAST_DELTA_E: f64 = 4.0;

impl Palette {
    /// The colours of a picture of swatches, exactly and in order of first pixel. A photo gives its
    /// 16 main colours.
    ///
    /// # Errors
    ///
    /// If the picture has no pixel with data.
    pub fn of_picture(picture: impl Into<Raster>) -> Result<Self> {
        let picture = picture.into();
        let colors = match uses_of_colors(&picture).and_then(swatches) {
            Some(colors) => colors,
            None => main_colors(&picture)?,
        };
        Self::new(colors.into_iter().map(|color| (color, "")))
    }
}

/// How a picture uses one colour.
struct Use {
    color: [u8; 3],
    pixels: usize,
    /// Those whose neighbours to the left and above have it too, as far as there are any.
    flat_pixels: usize,
}

/// In order of first pixel. `None` unless the picture is grey or RGB.
fn uses_of_colors(picture: &Raster) -> Option<Vec<Use>> {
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
    let mut places = FxHashMap::default();
    let mut uses = Vec::new();
    for pixel in (0..picture.pixels()).filter(|&at| valid.as_ref().is_none_or(|valid| valid[at])) {
        let color = color_at(pixel);
        let place = *places.entry(color).or_insert(uses.len());
        if place == uses.len() {
            uses.push(Use {
                color,
                pixels: 0,
                flat_pixels: 0,
            });
        }
        let left = pixel - usize::from(pixel % width > 0);
        let above = pixel.checked_sub(width).unwrap_or(pixel);
        uses[place].pixels += 1;
        uses[place].flat_pixels += usize::from([left, above].map(color_at) == [color; 2]);
    }
    Some(uses)
}

fn swatches(uses: Vec<Use>) -> Option<Vec<[u8; 3]>> {
    let pixels: usize = uses.iter().map(|own| own.pixels).sum();
    let with_least = |least: f64| {
        let counts = |own: &&Use| own.flat_pixels as f64 >= least * pixels as f64;
        let counted: Vec<&Use> = uses.iter().filter(counts).collect();
        let covered: usize = counted.iter().map(|own| own.pixels).sum();
        let flat: usize = counted.iter().map(|own| own.flat_pixels).sum();
        // A grey photo has few colours too, and hardly a flat place.
        let are_swatches = covered as f64 >= SWATCHES_COVER * pixels as f64
            && (least == 0.0 || 2 * flat >= covered);
        (are_swatches && counted.len() <= MOST_COLORS)
            .then(|| counted.iter().map(|own| own.color).collect())
    };
    let of_strip = (pixels <= MOST_STRIP_PIXELS).then_some(0.0);
    let mut shares = of_strip.into_iter().chain(LEAST_SWATCH_SHARES);
    shares.find_map(with_least)
}

fn main_colors(picture: &Raster) -> Result<Vec<[u8; 3]>> {
    let labels = filter(picture, &Options::new().fast(true))?.labels()?;
    let regions = Regions::new(picture, &labels)?.with_colors(COLORS_OF_PHOTO)?;
    let mut colors: Vec<[u8; 3]> = Vec::new();
    for color in regions.display_colors() {
        let differs =
            |other: &[u8; 3]| squared_distance(&lab(color), &lab(*other)) >= LEAST_DELTA_E.powi(2);
        if colors.iter().all(differs) {
            colors.push(color);
        }
    }
    Ok(colors)
}
