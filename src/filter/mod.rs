//! Pixels to modes.

mod auto;
mod climb;
mod kdtree;
mod lattice;
mod modes;
mod options;
mod settings;
#[cfg(test)]
mod tests;
mod vector;
mod weights;

use rayon::prelude::*;

pub use modes::Modes;
pub use options::{Kernel, Options, Search};
pub use settings::Settings;

use crate::error::Result;
use crate::raster::{Colors, Raster, Rect};
use crate::simd::{self, Level};
use climb::{Climbs, TILE};
use lattice::Lattice;
use weights::Weights;

/// Lets every pixel climb to its mode in the joint space of position and colour.
///
/// This is the first stage of [`smooth`](crate::smooth) and [`segment`](crate::segment), and by far the
/// longest. It runs in the caller's rayon pool.
pub fn filter(image: impl Into<Raster>, options: &Options) -> Result<Modes> {
    let image = image.into();
    let whole = Rect { columns: 0..image.width(), rows: 0..image.height() };
    filter_area(image, &whole, options, simd::level())
}

/// Only the pixels of `area` climb. The others are samples, and stay where they are.
fn filter_area(image: Raster, area: &Rect, options: &Options, level: Level) -> Result<Modes> {
    let colors = Colors::new(image, options.space, options.bands.as_deref())?;
    let settings = Settings::new(&colors, options)?;
    options.progress.check()?;
    let lattice = Lattice::new(&colors, &settings, options, level);
    let valid = colors.valid.as_ref().map(|valid| valid.as_slice());
    let (shifts, steps) = climb_area(&lattice, valid, area, options, level)?;
    Ok(Modes { colors, settings, lattice, shifts, steps, progress: options.progress.clone() })
}

/// Returns how far each pixel of the lattice moved along each axis, and the number of steps taken.
fn climb_area(
    lattice: &Lattice,
    valid: Option<&[bool]>,
    area: &Rect,
    options: &Options,
    level: Level,
) -> Result<(Vec<i16>, u64)> {
    let (width, axes, ball) = (lattice.width, 2 + lattice.channels, &lattice.ball);
    let weights = Weights::new(options.kernel.profile(), ball.radius * ball.radius);
    let tree = (options.search == Search::KdTree).then(|| kdtree::Tree::new(lattice, valid)).transpose()?;
    let least_step = ((options.tolerance * ball.radius).powi(2).ceil() as i32).max(1);
    let mut shifts = vec![0; width * lattice.height * axes];
    options.progress.start(area.columns.len() * area.rows.len());
    let rows = &mut shifts[area.rows.start * width * axes..area.rows.end * width * axes];
    let steps =
        rows.par_chunks_mut(TILE[1] * width * axes).with_max_len(1).enumerate().map(|(index, shifts)| {
            let top = area.rows.start + index * TILE[1];
            let area = Rect { columns: area.columns.clone(), rows: top..area.rows.end.min(top + TILE[1]) };
            let (max_steps, progress) = (options.max_steps, &options.progress);
            let climbs = Climbs { area, width, axes, valid, least_step, max_steps, progress, shifts };
            match &tree {
                Some(tree) => climbs.run(tree.search(lattice, &weights)),
                None => vector::climb(level, lattice, &weights, climbs),
            }
        });
    let steps = steps.sum::<Result<u64>>()?;
    Ok((shifts, steps))
}
