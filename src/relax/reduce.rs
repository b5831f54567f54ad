//! The reduced copy of a large photo, on which its regions are found.
//!
//! A plain mean would dilute a line that is thinner than a pixel of the copy, and the merger would
//! absorb it. So pixels that stand out from their surround count for more, as in N. Weber and others,
//! "Rapid, Detail-Preserving Image Downscaling", 2016.

use std::ops::Range;

use super::patch::{PlaneReader, planes};
use super::{LIGHTNESS_OF_WHITE, bounded_range};
use crate::raster::{Colors, Map, Raster, Rect, Samples, Space};
use crate::{parallel, simd};

/// The colour difference from its surround at which a pixel counts double in downscaling, in
/// multiples of the filter's range. The weight grows with the fourth power of that difference. At
/// 8, a dark cable of two pixels is lost against the sky in a photo of 12 megapixels. Camera photos
/// score alike at any value.
const OUTSTANDING: f32 = 2.5;
/// Sigma of the Gaussian blur that gives the surround with which a pixel is compared in
/// downscaling. Its unit is two pixels of the downscaled copy. Set by hand.
const SURROUND_BLUR: f32 = 0.8;

/// The finest range, in ΔE, for which the downscaled copy has 8 bits. One level is then at most a
/// fifth of the range. Such a copy is converted to Lab twice as fast as one of 16 bits.
const FINEST_8_BIT_RANGE: f64 = 2.0;

/// Limit on a pixel's squared contrast with its surround, which keeps the weights finite for any
/// samples.
const MAX_CONTRAST: f32 = 1e12;
/// Number of pixels in a row of the downscaled copy that are computed at once. The sums of their
/// columns then stay in the processor's first cache. It must be even.
const SPAN: usize = 128;

/// Returns a copy of a photo, with only the bands that the filter uses, downscaled by the factor
/// `zoom`. Pixels that stand out from their surround count for more in each mean, so that thin
/// lines survive. `range` is the filter's radius in colour, in ΔE, and sets how far they must stand
/// out.
///
/// The copy has 8 bits, or 16 if the range is too fine for those. So one photo gives the same copy in
/// any sample type. A pixel of it has data if any pixel of its square does.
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

    let reduce_row = |y: usize, white: f32, row: &mut [u16]| {
        let mut sums = ColumnSums::new(SPAN * zoom);
        for (span, out) in row.chunks_mut(SPAN * channels).enumerate() {
            let columns = span * SPAN * zoom..colors.width().min((span + 1) * SPAN * zoom);
            let rows = zoom * y..colors.height().min(zoom * (y + 1));
            simd::widened(
                simd::level(),
                #[inline(always)]
                || {
                    sums.start([0, 1, 2].map(|band| &surround[band].row(y / 2)[span * SPAN / 2..]));
                    for row in rows {
                        sums.add_row(&reader, &columns, row, to_contrast);
                    }
                    sums.write_means(out, channels, white);
                },
            );
        }
    };
    let row_len = width * channels;
    let samples = if range < FINEST_8_BIT_RANGE {
        let mut samples = vec![0; height * row_len];
        parallel::for_chunks(&mut samples, row_len, |y, row| {
            reduce_row(y, u16::MAX.into(), row)
        });
        Samples::U16(samples)
    } else {
        let mut samples = vec![0; height * row_len];
        parallel::for_chunks(&mut samples, row_len, |y, row| {
            let mut levels = vec![0; row_len];
            reduce_row(y, u8::MAX.into(), &mut levels);
            for (sample, level) in row.iter_mut().zip(levels) {
                *sample = level as u8;
            }
        });
        Samples::U8(samples)
    };
    let mut copy = Raster::unchecked(width, height, channels, samples);
    let has_data = |cell: usize| {
        let [x, y] = [cell % width * zoom, cell / width * zoom];
        let square = Rect {
            columns: x..colors.width().min(x + zoom),
            rows: y..colors.height().min(y + zoom),
        };
        (square.each_pixel()).any(|[x, y]| colors.is_valid(y * colors.width() + x))
    };
    copy.mask =
        (colors.valid.as_ref()).map(|_| parallel::tabulate(width * height, has_data).into());
    copy
}

/// Returns each band's local mean as a fraction of white, downscaled by twice `zoom`. It is a blur
/// of a subsample, which reads one pixel of the photo for each value. Near pixels with no data it
/// is NaN.
fn surround(colors: &Colors, zoom: usize) -> Vec<Map> {
    let (step, raw) = (2 * zoom, colors.clone().taken_as(Space::Raw));
    let size = [colors.width(), colors.height()].map(|len| len.div_ceil(step));
    let channels = colors.channels();
    let mut rows = vec![0.0; size[0] * size[1] * channels];
    parallel::for_chunks(&mut rows, size[0] * channels, |y, row| {
        let mut samples = vec![0.0; row.len()];
        raw.read_every(step, [0, step * y], &mut samples);
        let planes = row
            .chunks_exact_mut(size[0])
            .zip(samples.chunks_exact(size[0]));
        for (plane, samples) in planes {
            for (x, (out, sample)) in plane.iter_mut().zip(samples).enumerate() {
                // Eight bits are enough here, and are the same in any sample type.
                let level = (255.0 * sample / colors.white + 0.5) as u8;
                let has_data = colors.is_valid(step * (y * colors.width() + x));
                *out = if has_data {
                    f32::from(level) / 255.0
                } else {
                    f32::NAN
                };
            }
        }
    });
    let blurred = |band: usize| {
        let plane = rows
            .chunks_exact(size[0])
            .skip(band % channels)
            .step_by(channels);
        Map::new(size[0], Vec::from_iter(plane).concat()).blur(SURROUND_BLUR)
    };
    parallel::map(3, &blurred)
}

/// The weighted sums, down each column of the photo, that make up [`SPAN`] pixels in one row of the
/// downscaled copy.
struct ColumnSums {
    /// Number of the photo's columns, which is the length of each plane below.
    len: usize,
    /// The row of the photo that is being added, as three planes.
    pixels: Vec<f32>,
    /// The local mean colour at each column, as three planes.
    surround: Vec<f32>,
    /// The weighted sums of three bands, and then the sums of the weights.
    sums: [Vec<f32>; 4],
}

impl ColumnSums {
    fn new(len: usize) -> Self {
        Self {
            len,
            pixels: vec![0.0; 3 * len],
            surround: vec![0.0; 3 * len],
            sums: [0; 4].map(|_| vec![0.0; len]),
        }
    }

    /// Clears the sums, and takes the local mean of each band from `surround`, which has one value
    /// for every two pixels of the downscaled copy.
    #[inline(always)]
    fn start(&mut self, surround: [&[f32]; 3]) {
        for sums in &mut self.sums {
            sums.fill(0.0);
        }
        for (plane, means) in self.surround.chunks_exact_mut(self.len).zip(surround) {
            simd::with_constant(
                self.len / SPAN,
                #[inline(always)]
                |zoom| {
                    for (columns, &mean) in plane.chunks_exact_mut(2 * zoom).zip(means) {
                        columns.fill(mean);
                    }
                },
            );
        }
    }

    /// Adds `columns` of the photo's row `y`. A pixel's weight is 1 + c², where c is its squared
    /// difference from the local mean, times `to_contrast`.
    #[inline(always)]
    fn add_row(
        &mut self,
        reader: &PlaneReader,
        columns: &Range<usize>,
        y: usize,
        to_contrast: f32,
    ) {
        reader.read(columns, y, &mut self.pixels, self.len);
        let len = columns.len();
        let pixels = planes(&self.pixels, self.len, len);
        let around = planes(&self.surround, self.len, len);
        let [first, second, third, weights] = &mut self.sums;
        let (first, second) = (&mut first[..len], &mut second[..len]);
        let (third, weights) = (&mut third[..len], &mut weights[..len]);
        // NaN, as in a pixel with no data or an unknown surround, counts as 0.
        let within = |value: f32, most: f32| {
            let value = if value > 0.0 { value } else { 0.0 };
            if value < most { value } else { most }
        };
        for x in 0..len {
            let color = [pixels[0][x], pixels[1][x], pixels[2][x]];
            let step = [
                color[0] - around[0][x],
                color[1] - around[1][x],
                color[2] - around[2][x],
            ];
            let squared = step[0] * step[0] + step[1] * step[1] + step[2] * step[2];
            let contrast = within(squared * to_contrast, MAX_CONTRAST);
            let weight = if color[0].is_nan() {
                0.0
            } else {
                1.0 + contrast * contrast
            };
            first[x] += weight * within(color[0], 1.0);
            second[x] += weight * within(color[1], 1.0);
            third[x] += weight * within(color[2], 1.0);
            weights[x] += weight;
        }
    }

    /// Writes the weighted mean of each square of the photo to `out`, as pixels of `channels`
    /// samples from 0 to `white`.
    #[inline(always)]
    fn write_means(&self, out: &mut [u16], channels: usize, white: f32) {
        let mut squares = [[0.0; SPAN]; 4];
        for (squares, sums) in squares.iter_mut().zip(&self.sums) {
            simd::with_constant(
                self.len / SPAN,
                #[inline(always)]
                |zoom| {
                    for (square, columns) in squares.iter_mut().zip(sums.chunks_exact(zoom)) {
                        for sum in columns {
                            *square += sum;
                        }
                    }
                },
            );
        }
        let [bands @ .., weights] = &squares;
        for (band, sums) in bands.iter().enumerate().take(channels) {
            // Adding 2²³ rounds a float to a whole number, which is then its low bits.
            let mut levels = [0; SPAN];
            for x in 0..SPAN {
                let mean = white * (sums[x] / weights[x].max(1.0));
                levels[x] = (mean + 8_388_608.0).to_bits() as u16;
            }
            for (pixel, &level) in out.chunks_exact_mut(channels).zip(&levels) {
                pixel[band] = level;
            }
        }
    }
}
