//! The filter's public result: the mode of each pixel, together with the image.

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;

use super::device::DeviceUse;
use super::field::{Found, ModeField};
use super::lattice::{Bounds, Lattice};
use crate::options::Settings;
use crate::progress::Progress;
use crate::raster::{Colors, FrameMut, Raster, Samples, each_type};

/// The mode of every pixel: the result of [`filter`](crate::filter()). Clones share the modes.
#[derive(Clone)]
pub struct Modes {
    pub(super) image: Raster,
    /// Indices, from 0, of the bands that the filter compared.
    pub(super) bands: Vec<usize>,
    /// Which pixels have data, or `None` if all do.
    pub(super) valid: Option<Arc<Vec<bool>>>,
    pub(super) settings: Settings,
    pub(super) found: Arc<Found>,
    pub(super) steps: u64,
    /// Whether a pixel's mean shift path went so far that pixels beyond the input's edge, if there
    /// were any, might have changed its mode. If the input is a chunk of a larger image, it must
    /// then be filtered again with a wider margin.
    pub(crate) was_cramped: bool,
    pub(super) device_use: DeviceUse,
}

impl Modes {
    /// Returns the settings that were used, with every automatic value filled in.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Returns the total number of mean shift steps of all pixels. The fast mode counts only the
    /// steps of its coarse grid of pixels.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Returns how the work was shared between a GPU and the processor.
    pub fn device_use(&self) -> &DeviceUse {
        &self.device_use
    }

    /// Returns the number of pixels that have data.
    pub fn valid_pixels(&self) -> usize {
        self.colors().valid_count()
    }

    /// Returns whether the picture has several colours and all lie within one range of each other.
    /// That usually means that the range was given in the wrong unit.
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

    /// Returns the picture with each pixel given the colour of its mode. It has the input's sample
    /// type and bands.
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

    /// Returns the column and row of each pixel's mode, row by row, or `None` unless the options
    /// said to [keep them](crate::Options::keep_positions). A pixel with no data has NaN.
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

    /// Returns the options' progress handle, for later calls that are not given one.
    pub(crate) fn progress(&self) -> &Progress {
        &self.settings.climbing.means.progress
    }

    /// Returns the same modes with other `settings` for the later stages. Those must [give the same
    /// modes](Settings::filters_like).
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
