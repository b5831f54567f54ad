//! Pixels to modes.

pub(crate) mod auto;
mod climb;
mod fast;
mod kdtree;
mod lattice;
mod modes;
mod options;
mod settings;
#[cfg(test)]
mod tests;
mod trails;
mod vector;
mod weights;

use rayon::prelude::*;

pub(crate) use fast::margin;
pub use modes::Modes;
pub use options::{Kernel, Options, Search};
pub use settings::Settings;

use crate::error::{Result, ensure};
use crate::raster::{Colors, Raster, Rect};
use crate::simd::{self, Level};
use climb::Climbs;
use lattice::Lattice;
use weights::Weights;

const LEAST_STEPS_FOR_TRAILS: usize = 6;

/// Lets every pixel climb to its mode in the joint space of position and colour.
///
/// This is the first stage of [`smooth`](crate::smooth) and [`segment`](crate::segment), and by far the
/// longest. It runs in the caller's rayon pool.
pub fn filter(image: impl Into<Raster>, options: &Options) -> Result<Modes> {
    let image = image.into();
    let whole = Rect {
        columns: 0..image.width(),
        rows: 0..image.height(),
    };
    filter_area(image, &whole, [0, 0], options, simd::level())
}

/// Only the pixels of `area` need their modes; the others are there as samples. `origin` is the column
/// and row of `image` in a larger one.
pub(crate) fn filter_area(
    image: Raster,
    area: &Rect,
    origin: [usize; 2],
    options: &Options,
    level: Level,
) -> Result<Modes> {
    ensure!(
        !options.fast || options.search == Search::Window,
        InvalidOption,
        "fast needs the window search; leave out one of the two"
    );
    let colors = Colors::new(image, options.space, options.bands.as_deref())?;
    let settings = Settings::new(&colors, options)?;
    options.progress.check()?;
    let lattice = Lattice::new(&colors, &settings, options, level);
    let valid = colors.valid.as_ref().map(|valid| valid.as_slice());
    let mut shifts = vec![0; lattice.width * lattice.height * (2 + lattice.channels)];
    let run = Run {
        pixels: &lattice,
        valid,
        options,
        level,
    };
    options.progress.start(area.columns.len() * area.rows.len());
    let steps = match fast::grids(options, origin) {
        Some(grids) => run.approximate(grids, area, &mut shifts)?,
        None => run.climb(&lattice, area, valid, &mut shifts)?,
    };
    Ok(Modes {
        colors,
        settings,
        lattice,
        shifts,
        steps,
        progress: options.progress.clone(),
    })
}

/// What all the climbs in one image share.
struct Run<'a> {
    pixels: &'a Lattice,
    valid: Option<&'a [bool]>,
    options: &'a Options,
    level: Level,
}

impl Run<'_> {
    /// Lets the `chosen` pixels of `area` climb on `samples`, and records how far each moved along each
    /// axis. Returns the number of steps taken.
    fn climb(
        &self,
        samples: &Lattice,
        area: &Rect,
        chosen: Option<&[bool]>,
        shifts: &mut [i16],
    ) -> Result<u64> {
        let Self {
            pixels, options, ..
        } = *self;
        let (row, radius) = (pixels.width * (2 + pixels.channels), pixels.ball.radius);
        let weights = Weights::new(options.kernel.profile(), radius * radius);
        let tree = (options.search == Search::KdTree)
            .then(|| kdtree::Tree::new(pixels, self.valid))
            .transpose()?;
        let (stretch, tolerance) = fast::pace(options);
        let least_step = ((tolerance * radius).powi(2).ceil() as i32).max(1);
        let height = samples.tile()[1] * samples.grid.step;
        let bands = shifts[area.rows.start * row..area.rows.end * row]
            .par_chunks_mut(height * row)
            .with_max_len(1);
        let steps = bands.enumerate().map(|(index, shifts)| {
            let top = area.rows.start + index * height;
            let area = Rect {
                columns: area.columns.clone(),
                rows: top..area.rows.end.min(top + height),
            };
            let (max_steps, progress) = (options.max_steps, &options.progress);
            // Few climbs meet when they are sparse or short. The tree stays plain, as a check on the window.
            let shares_trails =
                tree.is_none() && !options.fast && max_steps >= LEAST_STEPS_FOR_TRAILS;
            let climbs = Climbs {
                pixels,
                samples,
                area,
                chosen,
                stretch,
                least_step,
                max_steps,
                shares_trails,
                progress,
                shifts,
            };
            match &tree {
                Some(tree) => climbs.run(
                    fearless_simd::Fallback::new(),
                    tree.search(pixels, &weights),
                ),
                None => vector::climb(self.level, &weights, climbs),
            }
        });
        steps.sum()
    }
}
