//! The reduced copy of a large photo, on which its regions are found.
//!
//! A plain mean would dilute a line that is thinner than a pixel of the copy, and the merger would
//! absorb it. So pixels that stand out from their surround count for more, as in N. Weber and others,
//! "Rapid, Detail-Preserving Image Downscaling", 2016.

use super::patch::PlaneReader;
use super::{LIGHTNESS_OF_WHITE, bounded_range};
use crate::raster::{Colors, Map, Raster, Samples, Space};
use crate::{parallel, simd};

/// The colour difference from its surround at which a pixel counts double in downscaling, in
/// multiples of the filter's range. The weight grows with the fourth power of that difference. At
/// 8, a dark cable of two pixels is lost against the sky in a photo of 12 megapixels. Camera photos
/// score alike at any value.
const OUTSTANDING: f32 = 2.5;
/// Sigma of the Gaussian blur that gives the surround with which a pixel is compared in
/// downscaling. Its unit is two pixels of the downscaled copy. Set by hand.
const SURROUND_BLUR: f32 = 0.8;

/// Returns a copy of a photo, with only the bands that the filter uses, downscaled by the factor
/// `zoom`. Pixels that stand out from their surround count for more in each mean, so that thin
/// lines survive. `range` is the filter's radius in colour, in ΔE, and sets how far they must stand
/// out.
///
/// The copy always has 16 bits, so that one photo gives the same copy in any sample type. A pixel
/// of it has data if any pixel of its square does.
pub(crate) fn reduced(colors: &Colors, zoom: usize, range: f64) -> Raster {
    let reader = PlaneReader {
        colors: &colors.clone().taken_as(Space::Raw),
        scales: [1.0; 3],
    };
    let [width, height] = [colors.width(), colors.height()].map(|len| len.div_ceil(zoom));
    let channels = colors.channels();
    let surround = surround(colors, zoom);
    let outstanding = OUTSTANDING * bounded_range(range) / LIGHTNESS_OF_WHITE;
    let to_contrast = (3.0 * outstanding * outstanding).recip();

    let reduce_row = |y: usize| {
        let sums = column_sums(&reader, y, zoom, &surround, to_contrast);
        let [first, second, third, weights] = sums.map(|sums| sums_of_squares(sums, zoom));
        let mut samples = vec![0; width * channels];
        for (band, sums) in [first, second, third].iter().enumerate().take(channels) {
            for (sample, (sum, weight)) in samples[band..]
                .iter_mut()
                .step_by(channels)
                .zip(sums.iter().zip(&weights))
            {
                *sample = (f32::from(u16::MAX) * sum / weight + 0.5) as u16;
            }
        }
        (
            samples,
            Vec::from_iter(weights.iter().map(|&weight| weight > 0.0)),
        )
    };
    let (samples, valid): (Vec<_>, Vec<_>) = parallel::map(height, &reduce_row).into_iter().unzip();
    let mut copy = Raster::unchecked(width, height, channels, Samples::U16(samples.concat()));
    copy.mask = colors.valid.as_ref().map(|_| valid.concat().into());
    copy
}

/// Returns the sum of each group of `zoom` consecutive values in `column_sums`. The last group may
/// be shorter.
fn sums_of_squares(mut column_sums: Vec<f32>, zoom: usize) -> Vec<f32> {
    column_sums.resize(column_sums.len().next_multiple_of(zoom), 0.0);
    let mut sums = vec![0.0; column_sums.len() / zoom];
    // A loop over the few columns of each square would be too short to run at speed.
    for column in 0..zoom {
        for (sum, square) in sums.iter_mut().zip(column_sums.chunks_exact(zoom)) {
            *sum += square[column];
        }
    }
    sums
}

/// Returns each band's local mean as a fraction of white, downscaled by twice `zoom`. It is a blur
/// of a subsample, which reads one pixel of the photo for each value. Near pixels with no data it
/// is NaN.
fn surround(colors: &Colors, zoom: usize) -> [Map; 3] {
    let (step, raw) = (2 * zoom, colors.clone().taken_as(Space::Raw));
    let size = [colors.width(), colors.height()].map(|len| len.div_ceil(step));
    let mut planes = [0; 3].map(|_| Map::filled(size, 0.0));
    let mut row = vec![0.0; size[0] * colors.channels()];
    for y in 0..size[1] {
        raw.read_every(step, [0, step * y], &mut row);
        for (plane, values) in planes.iter_mut().zip(row.chunks_exact(size[0]).cycle()) {
            for (x, value) in values.iter().enumerate() {
                // Eight bits are enough here, and are the same in any sample type.
                let level = (255.0 * value / colors.white + 0.5) as u8;
                let has_data = colors.is_valid(step * (y * colors.width() + x));
                plane[[x, y]] = if has_data {
                    f32::from(level) / 255.0
                } else {
                    f32::NAN
                };
            }
        }
    }
    planes.map(|plane| plane.blur(SURROUND_BLUR))
}

/// Sums each column of the photo over the `zoom` rows that make up row `y` of the downscaled copy.
/// Returns the weighted sums of three bands, and then the sums of the weights. A pixel's weight is
/// 1 + c², where c is its squared difference from the local mean `surround`, times `to_contrast`.
fn column_sums(
    reader: &PlaneReader,
    y: usize,
    zoom: usize,
    surround: &[Map; 3],
    to_contrast: f32,
) -> [Vec<f32>; 4] {
    let width = reader.colors.width();
    let around = surround.each_ref().map(|plane| {
        let mut row = vec![0.0; width];
        row.chunks_mut(2 * zoom)
            .zip(plane.row(y / 2))
            .for_each(|(pixels, &mean)| pixels.fill(mean));
        row
    });
    let (mut sums, mut planes) = (
        [0; 4].map(|_| vec![0.0; width]),
        [0; 3].map(|_| vec![0.0; width]),
    );
    simd::widened(
        simd::level(),
        #[inline(always)]
        || {
            let (mut scratch, mut weights) = (Vec::new(), vec![0.0; width]);
            for row in zoom * y..reader.colors.height().min(zoom * (y + 1)) {
                reader.read(
                    &(0..width),
                    row,
                    planes.each_mut().map(|plane| &mut plane[..]),
                    &mut scratch,
                );
                weights.fill(0.0);
                for (plane, around) in planes.iter().zip(&around) {
                    for ((squared, value), mean) in weights.iter_mut().zip(plane).zip(around) {
                        *squared += (value - mean) * (value - mean);
                    }
                }
                for ((weight, value), total) in weights.iter_mut().zip(&planes[0]).zip(&mut sums[3])
                {
                    // `max` turns the NaN of an unknown surround into no contrast.
                    let contrast = (*weight * to_contrast).max(0.0);
                    *weight = if value.is_nan() {
                        0.0
                    } else {
                        1.0 + contrast * contrast
                    };
                    *total += *weight;
                }
                for (plane, sums) in planes.iter().zip(&mut sums) {
                    for ((sum, value), weight) in sums.iter_mut().zip(plane).zip(&weights) {
                        *sum += if *weight > 0.0 {
                            weight * value.clamp(0.0, 1.0)
                        } else {
                            0.0
                        };
                    }
                }
            }
        },
    );
    sums
}
