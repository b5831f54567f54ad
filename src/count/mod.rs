//! Finds the separate objects on a plain or unevenly lit background, for counting them.
//!
//! 1. [`contrast`] measures how far each pixel stands out from the [`background`], and how much of
//!    that could be noise.
//! 2. [`foreground`] thresholds each object at a fraction of its own contrast, and fills its holes.
//! 3. [`watershed`] splits objects that touch, where the foreground narrows.
//!
//! No step needs the objects' size or brightness, since both are measured on the way. The tuned
//! constants were chosen on the nuclei of `docs/quality.md`, and on drawn pictures like those of
//! `tests/library/counting.rs`.

mod background;
mod contrast;
mod foreground;
mod watershed;

use crate::error::Result;
use crate::progress::Progress;
use crate::raster::Colors;
use crate::regions::Labels;
use contrast::Contrast;

/// Labels the objects of at least `min_size` pixels. The background, and pixels with no data, get
/// the label 0.
pub(crate) fn objects(colors: &Colors, min_size: usize, progress: &Progress) -> Result<Labels> {
    let Some(contrast) = Contrast::of_image(colors, progress)? else {
        let (width, height) = (colors.width(), colors.height());
        let background = vec![0; width * height];
        return Ok(Labels::from_parts(width, height, 0, background));
    };
    let mut inside = foreground::mask(contrast);
    for (pixel, is_inside) in inside.values.iter_mut().enumerate() {
        *is_inside &= colors.is_valid(pixel);
    }
    progress.check()?;
    let objects = watershed::split(&inside, watershed::MIN_SADDLE);
    Ok(without_small(&objects, min_size))
}

/// Gives the label 0 to the regions of fewer than `min_size` pixels, and numbers the others in order
/// of first pixel.
fn without_small(labels: &Labels, min_size: usize) -> Labels {
    let mut table = vec![0];
    for (label, area) in (1..).zip(labels.areas()) {
        table.push(if area < min_size as f64 { 0 } else { label });
    }
    labels.relabelled(&table, labels.count()).pieces()
}
