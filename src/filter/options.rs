//! What the caller may choose, checked as it is set.

use super::device::Device;
use super::settings::Settings;
use crate::error::{Result, ensure};
use crate::names::names;
use crate::progress::Progress;
use crate::raster::Space;
use crate::shift::profile::{Epanechnikov, Flat, Profile, TruncatedGaussian};

/// How a sample's weight falls with its squared distance `r`, in radii. It is 0 beyond `r = 1`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Kernel {
    /// `1`. The fastest.
    #[default]
    Flat,
    /// `1 − r`.
    Epanechnikov,
    /// `exp(−2r)`.
    Gaussian,
}

names!(Kernel, "kernel", Flat => "flat", Epanechnikov => "epanechnikov", Gaussian => "gaussian");

impl Kernel {
    pub(super) fn profile(self) -> &'static dyn Profile {
        match self {
            Self::Flat => &Flat,
            Self::Epanechnikov => &Epanechnikov,
            Self::Gaussian => &TruncatedGaussian,
        }
    }
}

/// How the samples in reach are found. Both ways give the same bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Search {
    /// Scan the pixel grid with vector instructions.
    #[default]
    Window,
    /// Ask a k-d tree. Far slower on images.
    KdTree,
}

names!(Search, "search", Window => "window", KdTree => "kdtree");

/// The options of [`smooth`](crate::smooth) and [`segment`](crate::segment). What is not set is
/// chosen from the picture.
///
/// ```
/// let options = modeseek::Options::new().spatial(12.0)?.range(6.5)?.min_size(40)?;
/// assert!(options.spatial(-1.0).is_err());
/// # Ok::<(), modeseek::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Options {
    pub(crate) spatial: f64,
    pub(crate) range: Option<Vec<f64>>,
    pub(crate) min_size: Option<usize>,
    pub(crate) space: Option<Space>,
    pub(crate) bands: Option<Vec<usize>>,
    pub(crate) kernel: Kernel,
    pub(crate) search: Search,
    pub(crate) tolerance: f64,
    pub(crate) max_steps: usize,
    pub(crate) fast: bool,
    pub(crate) keeps_positions: bool,
    pub(crate) device: Device,
    pub(crate) progress: Progress,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            spatial: 8.0,
            range: None,
            min_size: None,
            space: None,
            bands: None,
            kernel: Kernel::default(),
            search: Search::default(),
            tolerance: 0.02,
            max_steps: 100,
            fast: false,
            keeps_positions: false,
            device: Device::default(),
            progress: Progress::new(),
        }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The reach in pixels, from 1 to 256; 8 by default. Larger smooths more widely and takes
    /// longer.
    ///
    /// # Errors
    ///
    /// If it is out of that range.
    pub fn spatial(self, pixels: f64) -> Result<Self> {
        ensure!(
            (1.0..=256.0).contains(&pixels),
            InvalidOption,
            "spatial must be from 1 to 256 pixels, not {pixels}"
        );
        Ok(Self {
            spatial: pixels,
            ..self
        })
    }

    /// A [`spatial`](Self::spatial) reach in proportion to a picture of this size: the root of its
    /// pixels over 64, from 8 to 256.
    pub fn spatial_for(width: usize, height: usize) -> f64 {
        let side = (width as f64 * height as f64).sqrt();
        ((10.0 * side / 64.0).round() / 10.0).clamp(8.0, 256.0)
    }

    /// The reach in colour: ΔE in Lab and Luv, the samples' own units in raw. Larger joins colours
    /// that differ more. By default it follows the picture's contrast and noise.
    ///
    /// # Errors
    ///
    /// If it is not positive and finite.
    pub fn range(self, range: f64) -> Result<Self> {
        self.range_per_band(&[range])
    }

    /// A [`range`](Self::range) for each band that counts, in [`Space::Raw`].
    ///
    /// # Errors
    ///
    /// If there is none, or one is not positive and finite.
    pub fn range_per_band(self, ranges: &[f64]) -> Result<Self> {
        ensure!(
            !ranges.is_empty(),
            InvalidOption,
            "range needs at least one value"
        );
        for range in ranges {
            ensure!(
                *range > 0.0 && range.is_finite(),
                InvalidOption,
                "range must be positive and finite, not {range}"
            );
        }
        Ok(Self {
            range: Some(ranges.to_vec()),
            ..self
        })
    }

    /// The smallest region, in pixels. Larger absorbs more detail. By default it follows the
    /// picture's size.
    ///
    /// # Errors
    ///
    /// If it is 0.
    pub fn min_size(self, pixels: usize) -> Result<Self> {
        ensure!(
            pixels > 0,
            InvalidOption,
            "min_size must be at least 1 pixel"
        );
        Ok(Self {
            min_size: Some(pixels),
            ..self
        })
    }

    /// The colour space. By default Lab for 8-bit grey, 8-bit or 16-bit RGB and float RGB from
    /// about 0 to 1, and raw for all else or when [`bands`](Self::bands) is set. With a stated
    /// [white](crate::Raster::with_white) it is Lab for any one or three bands.
    pub fn space(self, space: Space) -> Self {
        Self {
            space: Some(space),
            ..self
        }
    }

    /// The bands that count, numbered from 1. The others are not smoothed, but are painted and
    /// measured.
    ///
    /// # Errors
    ///
    /// If there are none, or one is 0 or comes twice.
    pub fn bands(self, bands: &[usize]) -> Result<Self> {
        let distinct: std::collections::HashSet<_> = bands.iter().collect();
        ensure!(
            !bands.is_empty() && !bands.contains(&0) && distinct.len() == bands.len(),
            InvalidOption,
            "bands must be distinct band numbers that count from 1, not {bands:?}"
        );
        Ok(Self {
            bands: Some(bands.iter().map(|band| band - 1).collect()),
            ..self
        })
    }

    /// The kernel; flat by default.
    pub fn kernel(self, kernel: Kernel) -> Self {
        Self { kernel, ..self }
    }

    /// The search; the window by default.
    pub fn search(self, search: Search) -> Self {
        Self { search, ..self }
    }

    /// A climb stops after a step shorter than this many radii; 0.02 by default. Larger stops
    /// sooner.
    ///
    /// # Errors
    ///
    /// If it is negative or not finite.
    pub fn tolerance(self, radii: f64) -> Result<Self> {
        ensure!(
            radii >= 0.0 && radii.is_finite(),
            InvalidOption,
            "tolerance must be 0 or more radii, not {radii}"
        );
        Ok(Self {
            tolerance: radii,
            ..self
        })
    }

    /// A climb stops after this many steps; 100 by default. 0 leaves the picture as it is.
    pub fn max_steps(self, steps: usize) -> Self {
        Self {
            max_steps: steps,
            ..self
        }
    }

    /// Trades exact modes for speed: only a coarse grid of pixels climbs, and the others follow the
    /// one nearby that is closest in colour. A wide radius then costs little more than a narrow
    /// one. It needs [`Search::Window`].
    pub fn fast(self, fast: bool) -> Self {
        Self { fast, ..self }
    }

    /// Keeps where each mode lies, for [`Modes::positions`](crate::Modes::positions). That takes
    /// four more bytes for each pixel.
    pub fn keep_positions(self, keep: bool) -> Self {
        Self {
            keeps_positions: keep,
            ..self
        }
    }

    /// Sets every option that `settings` hold to its value there.
    ///
    /// ```
    /// use modeseek::{Options, Raster, filter};
    ///
    /// let first = filter(Raster::new(3, 1, 1, [0u16, 500, 900])?, &Options::new())?;
    /// let alike = Options::new().settings(first.settings());
    /// let second = filter(Raster::new(2, 1, 1, [7u16, 8])?, &alike)?;
    /// assert_eq!(second.settings(), first.settings());
    /// # Ok::<(), modeseek::Error>(())
    /// ```
    pub fn settings(self, settings: &Settings) -> Self {
        Self {
            space: Some(settings.space),
            range: Some(settings.range.clone()),
            min_size: Some(settings.min_size),
            spatial: settings.spatial,
            kernel: settings.kernel,
            max_steps: settings.max_steps,
            fast: settings.fast,
            ..self
        }
    }

    /// Where the climbs run; the processor by default. A GPU needs [`Search::Window`].
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// A handle through which another thread can watch or cancel the call. Later calls on its
    /// result heed it too, unless they are given a handle of their own.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }
}
