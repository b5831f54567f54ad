//! Where each pixel's climb ended, together with the image.

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;

use super::device::DeviceUse;
use super::field::{Found, ModeField};
use super::lattice::{Bounds, Lattice};
use crate::options::{Settings, auto};
use crate::progress::Progress;
use crate::raster::{Colors, FrameMut, Raster, Samples, Space, each_type};

/// The mode of every pixel: the result of [`filter`](crate::filter()). Clones share the modes.
#[derive(Clone)]
pub struct Modes {
    pub(super) image: Raster,
    /// The bands that count, from 0.
    pub(super) bands: Vec<usize>,
    /// `None` when every pixel has data.
    pub(super) valid: Option<Arc<Vec<bool>>>,
    pub(super) settings: Settings,
    pub(super) found: Arc<Found>,
    pub(super) steps: u64,
    pub(super) was_cramped: bool,
    pub(super) device_use: DeviceUse,
}

impl Modes {
    /// The settings that were used, automatic ones included.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The number of steps that all pixels took together. In the fast mode, those of its leaders.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Where the climbs ran.
    pub fn device_use(&self) -> &DeviceUse {
        &self.device_use
    }

    /// The number of pixels that have data.
    pub fn valid_pixels(&self) -> usize {
        self.colors().valid_count()
    }

    /// Whether the picture has several colours and the range reaches across them all, which usually
    /// means that it was given in the wrong unit.
    pub fn range_covers_all_colors(&self) -> bool {
        let field = self.field();
        let [width, height] = field.size();
        let mut bounds = vec![Bounds::EMPTY; field.channels()];
        let mut row = vec![0.0; width * bounds.len()];
        for y in 0..height {
            field.lattice.widen_to_row(y, &mut bounds, &mut row);
            let diagonal = bounds
                .iter()
                .map(|bounds| bounds.span())
                .fold(0.0, libm::hypot);
            if diagonal >= field.units_per_range() {
                return false;
            }
        }
        self.colors().has_several_colors()
    }

    /// In [`Space::Raw`], a value that fills part of every band and lies far from all their other
    /// values. It probably marks pixels with no data: see [`Raster::with_nodata`].
    pub fn undeclared_fill(&self) -> Option<f64> {
        (self.colors().space == Space::Raw)
            .then(|| auto::fill_value(&self.colors()))
            .flatten()
    }

    /// The picture with each pixel given the colour of its mode, in the input's type and bands.
    pub fn smoothed(&self) -> Raster {
        let field = self.field();
        let shape = field.colors().frame.shape;
        let stride = shape.width * shape.channels;
        let mut samples = Samples::zeros(shape.sample_type, stride * shape.height);
        field.smooth_into(
            each_type!(&mut samples, values => FrameMut::strided(shape, stride, values)),
        );
        self.image
            .result(shape.channels, samples, self.valid.clone())
    }

    /// The column and row of each pixel's mode, row by row, if the options said to
    /// [keep them](crate::Options::keep_positions). A pixel with no data has NaN.
    ///
    /// ```
    /// use modeseek::{Options, Raster, filter};
    ///
    /// let stripes = Raster::new(6, 1, 1, [0u8, 0, 0, 255, 255, 255])?;
    /// let modes = filter(stripes, &Options::new().keep_positions(true))?;
    /// assert_eq!(modes.positions().unwrap(), [[[1.0, 0.0]; 3], [[4.0, 0.0]; 3]].concat());
    /// # Ok::<(), modeseek::Error>(())
    /// ```
    pub fn positions(&self) -> Option<Vec<[f32; 2]>> {
        let field = self.field();
        let width = self.image.width();
        self.settings.climbing.means.keeps_positions.then(|| {
            let mut positions = vec![[0.0; 2]; self.image.pixels()];
            let rows = positions.par_chunks_mut(width).enumerate();
            rows.for_each_init(
                || field.rows(0..width),
                |rows, (y, out)| rows.positions(y, out),
            );
            positions
        })
    }

    /// Whether a climb went so far that more pixels around the image might have changed it.
    pub(crate) fn was_cramped(&self) -> bool {
        self.was_cramped
    }

    pub(crate) fn image(&self) -> &Raster {
        &self.image
    }

    pub(crate) fn colors(&self) -> Colors<'_> {
        Colors::settled(
            &self.image,
            self.settings.space,
            self.bands.clone(),
            self.valid.clone(),
        )
    }

    pub(crate) fn field(&self) -> ModeField<'_> {
        ModeField {
            lattice: Lattice::new(self.colors(), &self.settings),
            settings: &self.settings,
            found: &self.found,
        }
    }

    /// That of the options, for the later calls that take none of their own.
    pub(crate) fn progress(&self) -> &Progress {
        &self.settings.climbing.means.progress
    }

    /// The same modes for the later stages of other settings, which
    /// [filter alike](Settings::filters_like).
    pub(crate) fn under(&self, settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            ..self.clone()
        }
    }
}

impl fmt::Debug for Modes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Modes")
            .field("image", &self.image)
            .field("settings", &self.settings)
            .finish()
    }
}
