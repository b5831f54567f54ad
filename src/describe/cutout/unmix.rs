//! Foreground colour estimation: removes the background's tint from partly transparent pixels.
//!
//! A pyramid of sums spreads the colours of the pure foreground and background across the edge, as
//! in push-pull interpolation. What their mixture leaves unexplained in a pixel is then divided
//! between the two by least squares.

use super::KEPT;
use crate::parallel;
use crate::raster::{Grid, Raster, Samples, Stored, each_type};

/// Side in pixels of the smallest squares in which the colours of foreground and background are
/// averaged, at the base of a pyramid. A larger value gives smoother, less local colours. Set by
/// hand.
const CELL: usize = 4;
/// Greatest distance of a pixel's alpha from 0 or from 255 for it to count as pure background or
/// foreground. A larger value lets more mixed colours in. Set by hand.
const PURITY: u8 = 4;
/// Weight of a pixel on one level of the pyramid of mean colours, relative to the next finer level.
/// A larger value lets distant colours count for more. Set by hand.
const FADING: f32 = 1.0 / 32.0;
/// Amount of both foreground and background that must be found near a pixel for the coarser levels
/// of the pyramid of mean colours to be skipped. It counts squares of [`CELL`] pixels a side. A
/// larger value uses more distant colours. Set by hand.
const ENOUGH_CELLS: f32 = 4.0;

/// Sums over the background's pixels and over the foreground's: three bands, scaled so that white
/// is 1, and the pixel count.
type SideSums = [[f32; 4]; 2];

fn add(sums: &mut SideSums, other: &SideSums, weight: f32) {
    for (sum, other) in sums.as_flattened_mut().iter_mut().zip(other.as_flattened()) {
        *sum += weight * other;
    }
}

/// Replaces the colour of each partly transparent pixel by an estimate of its foreground colour.
/// `samples` must be a copy of those of `image`, which is grey or RGB.
pub(super) fn remove_background_color(image: &Raster, alpha: &[u8], samples: &mut Samples) {
    let (width, bands, white) = (image.width(), image.bands(), image.white());
    let pyramid = pyramid(image, alpha);
    let unmixed = parallel::map(image.height(), &|y| {
        let row = alpha[y * width..][..width].iter().enumerate();
        let mixed = row.filter(|&(_, &alpha)| alpha != 0 && alpha != KEPT);
        Vec::from_iter(mixed.filter_map(|(x, &alpha)| {
            let share = f32::from(alpha) / f32::from(KEPT);
            let gain = share / (share * share + (1.0 - share) * (1.0 - share));
            let [background, foreground] = sides_at(&pyramid, [x, y])?;
            let first = (y * width + x) * bands;
            let color = [0, 1, 2].map(|band| {
                let mixed = (image.samples.get(first + band.min(bands - 1)) / white) as f32;
                let rest = mixed - share * foreground[band] - (1.0 - share) * background[band];
                (foreground[band] + gain * rest).clamp(mixed.min(0.0), mixed.max(1.0))
            });
            Some((first, color))
        }))
    });
    each_type!(samples, values => for (first, color) in unmixed.into_iter().flatten() {
        for (value, level) in values[first..][..bands].iter_mut().zip(color) {
            *value = Stored::nearest(white * f64::from(level));
        }
    });
}

/// Sums the pure background and foreground pixels in small squares, and returns ever coarser levels
/// of those sums, down to one square for the whole image.
fn pyramid(image: &Raster, alpha: &[u8]) -> Vec<Grid<SideSums>> {
    let (width, bands, scale) = (image.width(), image.bands(), 1.0 / image.white());
    let valid = image.validity(&image.every_band());
    let size = [width, image.height()].map(|len| len.div_ceil(CELL));
    let mut finest = Grid::filled(size, SideSums::default());
    parallel::for_chunks(&mut finest.values, finest.width, |row, cells| {
        let mut line = vec![0.0; width * bands];
        for y in (CELL * row..image.height()).take(CELL) {
            image.samples.read(y * line.len(), &mut line);
            let pixels = line.chunks_exact(bands).zip(&alpha[y * width..]);
            for (x, (pixel, &alpha)) in pixels.enumerate() {
                let has_data = valid.as_ref().is_none_or(|valid| valid[y * width + x]);
                if has_data && alpha.min(KEPT - alpha) <= PURITY {
                    let sums = &mut cells[x / CELL][usize::from(alpha > PURITY)];
                    (sums.iter_mut().zip(pixel))
                        .for_each(|(sum, value)| *sum += (scale * value) as f32);
                    sums[3] += 1.0;
                }
            }
        }
    });
    let sum = |four: [SideSums; 4]| {
        let mut sums = SideSums::default();
        four.iter().for_each(|cell| add(&mut sums, cell, 1.0));
        sums
    };
    let coarser = |level: &Grid<SideSums>| (level.values.len() > 1).then(|| level.halved(sum));
    std::iter::successors(Some(finest), coarser).collect()
}

/// Estimates the colours of the background and the foreground near `pixel`, in this order. Returns
/// `None` if the image has no pure pixel of one of them.
fn sides_at(pyramid: &[Grid<SideSums>], pixel: [usize; 2]) -> Option<[[f32; 3]; 2]> {
    let mut position = pixel.map(|at| (at as f32 + 0.5) / CELL as f32);
    let (mut sums, mut fading) = (SideSums::default(), 1.0);
    for level in pyramid {
        for (cell, weight) in level.around(position) {
            add(&mut sums, cell, fading * weight);
        }
        // Once both sides have this much weight, a coarser level would change little.
        let enough = ENOUGH_CELLS * fading * (CELL * CELL) as f32;
        if sums.iter().all(|side| side[3] > enough) {
            break;
        }
        position = position.map(|at| at / 2.0);
        fading *= FADING;
    }
    let mean = |side: [f32; 4]| [0, 1, 2].map(|band| side[band] / side[3]);
    sums.iter()
        .all(|side| side[3] > 0.0)
        .then(|| sums.map(mean))
}
