//! Tested sets of options, which look alike at any resolution.

use crate::describe::curves::tolerance_for;
use crate::error::Result;
use crate::filter::auto::{self, Survey, two_digits};
use crate::filter::{Kernel, Options, Search, Settings};
use crate::names::names;
use crate::raster::{Colors, Raster, Space};

/// These were chosen by eye, on camera photos and on a portrait. A range is so many automatic ones,
/// and at most so many ΔE.
const PAINT_RANGE: (f64, f64) = (2.2, 11.0);
const POSTER_RANGE: (f64, f64) = (1.3, 7.0);
const SIDE_PER_PAINT_RADIUS: f64 = 38.0;
const PIXELS_PER_POSTER_SHAPE: usize = 12_000;
const POSTER_COLORS: usize = 24;
/// With one step of Epanechnikov's kernel, these gave the best PSNR for noise of 5 to 25 levels.
const DENOISE_RADIUS: f64 = 4.0;
const DENOISE_DEVIATIONS: f64 = 4.0;

/// A look for a photo.
///
/// ```
/// use modeseek::{Options, Preset, Raster};
///
/// let photo = Raster::from(image::open("samples/chelsea.png")?);
/// let options = Options::new().settings(&Preset::Poster.settings(&photo, &Options::new())?);
/// let regions = modeseek::segment(&photo, &options)?.regions().clone();
/// let poster = regions
///     .with_colors(Preset::Poster.colors().unwrap())?
///     .with_curves(Preset::Poster.curves(&photo).unwrap())?
///     .painted();
/// assert_eq!(poster.width(), photo.width());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preset {
    /// Broad strokes with sharp edges. Its picture is the smoothed one.
    Paint,
    /// Flat shapes in a few colours, with smooth borders. Its picture is the painted one.
    Poster,
    /// Takes out the noise that it measures, and no more. Its picture is the smoothed one.
    Denoise,
}

names!(Preset, "preset", Paint => "paint", Poster => "poster", Denoise => "denoise");

impl Preset {
    /// Its settings for `image`, which [`Options::settings`] applies. Of `options`, the space, the
    /// bands and the search count.
    ///
    /// # Errors
    ///
    /// If the image is empty, or those options do not suit it.
    pub fn settings(self, image: &Raster, options: &Options) -> Result<Settings> {
        let own_space = (self == Self::Denoise).then_some(Space::Raw);
        let colors = Colors::new(image, options.space.or(own_space), options.bands.as_deref())?;
        let survey = Survey::new(&colors, 1.0);
        let widened = |(times, most): (f64, f64)| {
            let most = if colors.space == Space::Raw {
                f64::MAX
            } else {
                most
            };
            let ranges = survey.range().into_iter();
            ranges
                .map(|range| two_digits((times * range).min(most)))
                .collect()
        };
        let pixels = colors.valid_count();
        let plain = Settings {
            fast: options.search == Search::Window,
            ..Settings::of(
                &Options::new(),
                colors.space,
                Vec::new(),
                auto::min_size(pixels),
            )
        };
        Ok(match self {
            Self::Paint => Settings {
                spatial: ((image.pixels() as f64).sqrt() / SIDE_PER_PAINT_RADIUS)
                    .round()
                    .clamp(3.0, 256.0),
                range: widened(PAINT_RANGE),
                ..plain
            },
            Self::Poster => Settings {
                spatial: Options::spatial_for(image.width(), image.height()),
                range: widened(POSTER_RANGE),
                min_size: plain.min_size.max(pixels / PIXELS_PER_POSTER_SHAPE),
                ..plain
            },
            Self::Denoise => Settings {
                spatial: DENOISE_RADIUS,
                range: survey.range_for_noise(DENOISE_DEVIATIONS),
                kernel: Kernel::Epanechnikov,
                max_steps: 1,
                fast: false,
                ..plain
            },
        })
    }

    /// Its value for [`Regions::with_colors`](crate::Regions::with_colors), if it has one.
    pub fn colors(self) -> Option<usize> {
        (self == Self::Poster).then_some(POSTER_COLORS)
    }

    /// Its value for [`Regions::with_curves`](crate::Regions::with_curves), if it has one.
    pub fn curves(self, image: &Raster) -> Option<f64> {
        (self == Self::Poster).then(|| tolerance_for(image.pixels()))
    }
}
