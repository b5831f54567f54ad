//! The mean shift filter, which finds the mode of each pixel.
//!
//! The image is cut into blocks, and the [`engine`] lets every pixel of each block climb the
//! density to its mode. In the [`fast`] mode only a coarse grid of pixels climbs.

mod device;
mod engine;
mod fast;
mod field;
mod lattice;
mod modes;
mod shifts;
mod smooth;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use rayon::prelude::*;

pub use device::{Adapter, DeviceUse};
pub(crate) use field::{Coordinate, ModeField, ModeRows};
pub use modes::Modes;

use crate::error::Result;
use crate::options::{Climbing, Options, Search, Settings};
use crate::raster::{Colors, Raster, Rect};
use crate::simd;
use engine::{Backend, Effort, Engine, Offload, Spec, TILE_SIDE};
use fast::Sparse;
use fast::rule::FastRule;
use field::Found;
use lattice::Lattice;
use shifts::{ModeBlock, ShiftPlanes, Shifts};

/// Side of a block (a square of the image that is filtered at once), as a multiple of the kernel's
/// spatial radius. Each block converts the colours of its margin again, so it must be much wider
/// than that margin. Set by hand: a larger value repeats less work, and gives fewer blocks to run
/// in parallel.
const RADII_PER_BLOCK: f64 = 32.0;
/// Smallest and largest side of a block (a square of the image that is filtered at once), in
/// pixels. A smaller block has too little work to share among the threads, and a larger one takes
/// too much memory.
const BLOCK_SIDES: [usize; 2] = [256, 1024];
/// Approximate limit on the pixels times the channels of a block (a square of the image that is
/// filtered at once). It bounds the memory of images with many bands, which get smaller blocks.
const MOST_BLOCK_VALUES: usize = 1 << 23;

/// Lets every pixel climb to its mode in the joint space of position and colour.
///
/// This is the first stage of [`smooth`](crate::smooth) and [`segment`](crate::segment), and by far
/// the longest. It runs in the caller's rayon pool.
///
/// ```
/// let image = modeseek::Raster::new(4, 1, 1, [10u8, 12, 200, 202])?;
/// let modes = modeseek::filter(image, &modeseek::Options::new())?;
/// assert_eq!(modes.smoothed().samples::<u8>().unwrap(), [11, 11, 201, 201]);
/// assert_eq!(modes.labels()?.as_slice(), [1, 1, 2, 2]);
/// # Ok::<(), modeseek::Error>(())
/// ```
///
/// # Errors
///
/// If the image is empty, the options do not suit it or each other, a GPU that was asked for
/// fails, or the call is cancelled.
pub fn filter(image: impl Into<Raster>, options: &Options) -> Result<Modes> {
    let image = image.into();
    filter_settled(&image, &options.settle(&image)?)
}

/// Lets every pixel of `image` climb to its mode, under settings that have already been chosen.
pub(crate) fn filter_settled(image: &Raster, settings: &Settings) -> Result<Modes> {
    let whole = Rect::of_size([image.width(), image.height()]);
    Filtering::new(settings.climbing.clone(), [0, 0])?.filter(image.clone(), &whole, settings)
}

/// Returns the modes of the pixels in `area` alone; the other pixels of `image` only serve as their
/// neighbours. `image` is a crop of a larger one, and starts at its column and row `origin`.
/// `climbing` holds the mean shift parameters that were chosen for that larger image.
pub(crate) fn filter_area(
    image: Raster,
    (area, origin): (&Rect, [usize; 2]),
    climbing: Climbing,
    options: &Options,
) -> Result<Modes> {
    let settings = options.clone().spatial(climbing.spatial)?.settle(&image)?;
    Filtering::new(climbing, origin)?.filter(image, area, &settings)
}

/// Filters a borrowed frame, and calls `read` with its modes.
pub(crate) fn with_modes<T>(
    colors: Colors,
    settings: &Settings,
    read: impl FnOnce(&ModeField) -> T,
) -> Result<T> {
    let whole = Rect::of_size([colors.width(), colors.height()]);
    let lattice = Lattice::new(colors, settings);
    let (found, _) = Filtering::new(settings.climbing.clone(), [0, 0])?.climb(&lattice, &whole)?;
    Ok(read(&ModeField {
        lattice,
        settings,
        found: &found,
    }))
}

/// Returns the greatest distance, in pixels, from which a sample can affect a pixel's mode.
pub(crate) fn margin(climbing: &Climbing) -> usize {
    match climbing.is_sparse() {
        true => FastRule::new(climbing).margin(),
        false => ((climbing.max_steps as f64 + 1.0) * climbing.spatial).ceil() as usize,
    }
}

/// Returns the width, in pixels, of a border around an area that holds all pixels which nearly
/// every mean shift climb from the area reads. It is at most the worst case, [`margin`].
/// [`Modes::was_cramped`] tells afterwards whether any climb needed more.
pub(crate) fn near_margin(climbing: &Climbing) -> usize {
    // The engine rounds its margins up.
    let radii = engine::NEAR_MARGINS * climbing.means.first_margin;
    match climbing.is_sparse() {
        true => margin(climbing),
        false => margin(climbing).min((radii * climbing.spatial) as usize + 2),
    }
}

/// Returns the side, in pixels, of the square blocks that the image is cut into.
fn block_side(engine: &Engine, climbing: &Climbing) -> usize {
    let [least, most] = BLOCK_SIDES;
    let for_channels = (MOST_BLOCK_VALUES / engine.lattice.channels()).isqrt();
    let Some(most_values) = engine.offload.most_values() else {
        let side = ((RADII_PER_BLOCK * climbing.spatial) as usize).clamp(least, most);
        return side.min(for_channels).next_multiple_of(TILE_SIDE);
    };
    // A GPU needs many climbs at a time, so it gets the largest block that fits. If none does, all
    // are left to the processor.
    let mut sides = (TILE_SIDE..=most.min(for_channels))
        .rev()
        .filter(|side| side.is_multiple_of(TILE_SIDE));
    sides
        .find(|&side| engine.block_values(side) <= most_values)
        .unwrap_or(least)
}

/// The configuration of one run of the filter. The back end and the block size affect only its
/// speed, and never its result.
struct Filtering {
    climbing: Climbing,
    /// Column and row of the image within a larger one, of which it may be a chunk.
    origin: [usize; 2],
    backend: Backend,
    offload: Offload,
    /// Side of a block (a square of the image that is filtered at once) in pixels, or `None` to let
    /// [`block_side`] choose it.
    block_side: Option<usize>,
}

impl Filtering {
    fn new(climbing: Climbing, origin: [usize; 2]) -> Result<Self> {
        let (backend, offload) = match climbing.means.search.unwrap_or_default() {
            Search::Window => (
                Backend::Vector(simd::level()),
                Offload::open(climbing.means.device)?,
            ),
            Search::KdTree => (Backend::KdTree, Offload::default()),
        };
        Ok(Self {
            climbing,
            origin,
            backend,
            offload,
            block_side: None,
        })
    }

    /// Returns the modes of the pixels in `area`, with all pixels of `image` as samples.
    fn filter(&self, image: Raster, area: &Rect, settings: &Settings) -> Result<Modes> {
        let image = settings.applied_to(image);
        let lattice = Lattice::new(settings.colors_of(&image)?, settings);
        let (found, efforts) = self.climb(&lattice, area)?;

        let colors = lattice.colors();
        let cut = |valid: &Arc<Vec<bool>>| {
            let is_whole = area.pixels() == valid.len();
            if is_whole {
                valid.clone()
            } else {
                Arc::new(area.cut(valid, lattice.size()))
            }
        };
        Ok(Modes {
            image: image.crop(area),
            bands: colors.bands.clone(),
            valid: colors.valid.as_ref().map(cut),
            settings: settings.clone(),
            found: Arc::new(found),
            steps: efforts.iter().map(|effort| effort.steps).sum(),
            was_cramped: efforts.iter().any(|effort| effort.was_cramped),
            device_use: self.device_use(&efforts),
        })
    }

    /// Runs mean shift from each pixel of `area`. Returns their modes, and the work that each block
    /// (a square of the image that is filtered at once) took.
    fn climb(&self, lattice: &Lattice, area: &Rect) -> Result<(Found, Vec<Effort>)> {
        let climbing = &self.climbing;
        let progress = &climbing.means.progress;
        if climbing.is_sparse() {
            let how = (FastRule::new(climbing), self.backend.level());
            let sparse = Sparse::new(lattice, (area, self.origin), how, progress)?;
            let effort = Effort {
                steps: sparse.steps,
                ..Effort::default()
            };
            return Ok((Found::Fast(sparse.into()), vec![effort]));
        }
        let engine = Engine {
            lattice,
            spec: Spec::new(lattice, climbing),
            first_margin: climbing.means.first_margin,
            backend: self.backend,
            offload: &self.offload,
            progress,
        };
        progress.start(area.pixels());
        let side = self
            .block_side
            .unwrap_or_else(|| block_side(&engine, climbing));
        let planes = ShiftPlanes {
            channels: lattice.channels(),
            has_positions: climbing.means.keeps_positions,
        };
        let mut shifts = Shifts::new(area, planes, side);
        let blocks = shifts.blocks(area).into_par_iter().with_max_len(1);
        let efforts: Result<_> = blocks.map(|modes| climb_all(&engine, modes)).collect();
        Ok((Found::Exact(shifts), efforts?))
    }

    /// Counts the blocks (squares of the image that are filtered at once) that ran on the GPU and
    /// on the processor. A block in which no mean shift step was taken is not counted.
    fn device_use(&self, efforts: &[Effort]) -> DeviceUse {
        let climbed = efforts.iter().filter(|effort| effort.steps > 0);
        let gpu_blocks = climbed.clone().filter(|effort| effort.used_gpu).count();
        DeviceUse {
            adapter: self.offload.adapter().cloned(),
            gpu_blocks,
            cpu_blocks: climbed.count() - gpu_blocks,
            fault: self.offload.fault().cloned(),
        }
    }
}

/// Runs mean shift from every pixel in the rectangle that `modes` covers, and stores there each
/// pixel's displacement to its mode. Returns the work that this took.
fn climb_all(engine: &Engine, mut modes: ModeBlock) -> Result<Effort> {
    let area = &modes.area();
    let block = engine.block(area)?;
    let pixels = engine.pixels_by_tiles(area);
    let ends = engine.climb(&block, &pixels)?;
    engine.progress.advance(area.pixels() - pixels.len());
    modes.record(&pixels, &ends.shifts);
    Ok(ends.effort)
}
