//! The user's own colours.

mod parse;

use rustc_hash::FxHashMap;

use super::Regions;
use super::inks::{lab, squared_distance};
use crate::error::{Result, ensure};
use crate::filter::{Options, filter};
use crate::raster::{Raster, SampleType, Samples};

pub(super) const MOST_COLORS: usize = 1024;
/// In a picture of swatches, a colour counts if it has this share of the pixels. Rarer ones are
/// soft edges or lettering.
const LEAST_SWATCH_SHARE: f64 = 1.0 / 1024.0;
/// A picture is one of swatches if those cover this share of it.
const SWATCHES_COVER: f64 = 0.9;
const MOST_SWATCHES: usize = 256;
/// Any other picture gives at most this many colours.
const COLORS_OF_PHOTO: usize = 16;
/// Of those, two that are closer than this many ΔE are one, with the noise of compression.
const LEAST_DELTA_E: f64 = 4.0;

/// Colours in sRGB, in order, each with a name that may be empty.
///
/// It is parsed from a list such as `#102030,#fff`, from text with one colour a line and its name
/// after it, or from a GIMP palette.
///
/// ```
/// let palette: modeseek::Palette = "#FF0000 red\r\n\r\n00f".parse()?;
/// assert_eq!(palette.colors(), [[255, 0, 0], [0, 0, 255]]);
/// assert_eq!(palette.names(), ["red", ""]);
/// # Ok::<(), modeseek::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Palette {
    colors: Vec<[u8; 3]>,
    names: Vec<String>,
}

impl Palette {
    /// From each colour and its name.
    ///
    /// # Errors
    ///
    /// Unless there are 1 to 1024.
    pub fn new(entries: impl IntoIterator<Item = ([u8; 3], impl AsRef<str>)>) -> Result<Self> {
        // SVG cannot hold control characters.
        let entry = |(color, name): (_, _)| {
            (
                color,
                AsRef::<str>::as_ref(&name).replace(char::is_control, " "),
            )
        };
        let (colors, names): (Vec<_>, Vec<_>) = entries.into_iter().map(entry).unzip();
        ensure!(
            (1..=MOST_COLORS).contains(&colors.len()),
            InvalidOption,
            "a palette must have 1 to {MOST_COLORS} colours, not {}",
            colors.len()
        );
        Ok(Self { colors, names })
    }

    /// The colours of a picture of swatches, exactly and in order of first pixel. A photo gives its
    /// 16 main colours.
    ///
    /// # Errors
    ///
    /// If the picture has no pixel with data.
    pub fn of_picture(picture: impl Into<Raster>) -> Result<Self> {
        let picture = picture.into();
        let colors = match swatches(&picture) {
            Some(colors) => colors,
            None => main_colors(&picture)?,
        };
        Self::new(colors.into_iter().map(|color| (color, "")))
    }

    /// The colours.
    pub fn colors(&self) -> &[[u8; 3]] {
        &self.colors
    }

    /// Their names.
    pub fn names(&self) -> &[String] {
        &self.names
    }
}

fn swatches(picture: &Raster) -> Option<Vec<[u8; 3]>> {
    let bands = picture.bands();
    if !matches!(bands, 1 | 3) {
        return None;
    }
    let valid = picture.validity(&picture.every_band());
    let mut shown = picture.clone();
    shown.convert_to_srgb();
    let scale = SampleType::U8.white() / shown.white();
    let levels = (0..shown.samples.len()).map(|index| scale * shown.samples.get(index));
    let Samples::U8(levels) = Samples::from_values(SampleType::U8, levels) else {
        return None;
    };
    // Each colour's first pixel, and how many it has.
    let mut found: FxHashMap<[u8; 3], (usize, usize)> = FxHashMap::default();
    for (pixel, levels) in levels.chunks_exact(bands).enumerate() {
        if valid.as_ref().is_none_or(|valid| valid[pixel]) {
            let color = [0, 1, 2].map(|band| levels[band % bands]);
            found.entry(color).or_insert((pixel, 0)).1 += 1;
        }
    }
    let pixels = found.values().map(|(_, count)| count).sum::<usize>() as f64;
    found.retain(|_, (_, count)| *count as f64 >= LEAST_SWATCH_SHARE * pixels);
    let covered = found.values().map(|(_, count)| count).sum::<usize>() as f64;
    let mut colors: Vec<[u8; 3]> = found.keys().copied().collect();
    colors.sort_by_key(|color| found[color]);
    (covered >= SWATCHES_COVER * pixels && colors.len() <= MOST_SWATCHES).then_some(colors)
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
