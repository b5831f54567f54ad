//! An image as the algorithms see it: the bands in use, converted to one colour space as they are
//! read, and the pixels that have data.

use std::sync::Arc;

use super::color::{LINEAR, LINEAR_8, Precision};
use super::{Frame, Overshoot, Raster, SampleType, Space, Stored, check_shape, with_type};
use crate::error::{Result, ensure};
use crate::simd;

/// Number of a photo's pixels that are converted at a time. It was set by hand, as a multiple of
/// every vector width that keeps the batch in the cache. It does not affect results.
const BATCH: usize = 128;
/// A batch of pixels in three planes, which is converted in place from linear RGB to Lab or Luv.
type LightBatch = [[f32; BATCH]; 3];

/// A view of an image that yields the bands in use, in the colour space in which they are compared.
#[derive(Debug, Clone)]
pub(crate) struct Colors<'a> {
    pub frame: Frame<'a>,
    pub space: Space,
    /// Indices, from 0, of the image's bands that the filter and the segmentation use.
    pub bands: Vec<usize>,
    /// A flag for each pixel that is true if it has data, or `None` if all pixels do.
    pub valid: Option<Arc<Vec<bool>>>,
    /// The sample value of white.
    pub white: f64,
    /// Whether the image has three bands that are red, green and blue.
    is_rgb: bool,
}

/// Returns the indices of the bands in use: the `chosen` ones, or else all. Fails if the frame's
/// shape is invalid, or it lacks a chosen band.
fn counted_bands(frame: &Frame, chosen: Option<&[usize]>) -> Result<Vec<usize>> {
    let count = frame.bands();
    check_shape(frame.shape.width, frame.shape.height, count)?;
    let bands = chosen.map_or_else(|| (0..count).collect(), <[usize]>::to_vec);
    let last = bands.iter().max().unwrap_or(&0);
    ensure!(
        *last < count,
        InvalidOption,
        "`bands` names band {}, and the image has {count}",
        last + 1
    );
    Ok(bands)
}

impl<'a> Colors<'a> {
    /// Views the `chosen` bands of a raster, or all of them, in the given `space`. With no space,
    /// it picks Lab for a photo and the raw samples for anything else. `chosen` counts the file's
    /// bands from 0.
    pub fn new(raster: &'a Raster, space: Option<Space>, chosen: Option<&[usize]>) -> Result<Self> {
        // If only some of the file's bands were read, their indices differ from the file's.
        let held = |&band: &usize| {
            raster
                .band_index(band + 1)
                .unwrap_or(band.max(raster.bands()))
        };
        let held: Option<Vec<usize>> = chosen.map(|bands| bands.iter().map(held).collect());
        let bands = counted_bands(&Frame::of_raster(raster), held.as_deref())?;
        let valid = raster.validity(&bands).map(Arc::new);
        Self::settled(raster, Space::Raw, bands, valid).in_space(space, chosen.is_some())
    }

    /// Views a raster with a `space`, `bands` and `valid` pixels that were determined earlier, and
    /// checks nothing.
    pub fn settled(
        raster: &'a Raster,
        space: Space,
        bands: Vec<usize>,
        valid: Option<Arc<Vec<bool>>>,
    ) -> Self {
        Self {
            frame: Frame::of_raster(raster),
            space,
            bands,
            valid,
            white: raster.white(),
            is_rgb: raster.is_rgb(),
        }
    }

    /// Views the `chosen` bands of a frame, or all of them, as raw samples. `chosen` counts from 0
    /// with red first, even in a BGR frame.
    pub fn of_frame(frame: Frame<'a>, chosen: Option<&[usize]>) -> Result<Self> {
        let mut bands = counted_bands(&frame, chosen)?;
        for band in bands.iter_mut().filter(|band| frame.is_bgr && **band < 3) {
            *band = 2 - *band;
        }
        Ok(Self {
            space: Space::Raw,
            valid: frame.validity(&bands).map(Arc::new),
            bands,
            white: frame.white.unwrap_or(frame.shape.sample_type.white()),
            is_rgb: frame.bands() == 3,
            frame,
        })
    }

    /// Switches to the given `space`, and fails if the image cannot be converted to it. With no
    /// space, it picks Lab for a photo. An image whose bands the user chose stays raw, unless its
    /// white was stated.
    pub fn in_space(self, space: Option<Space>, has_chosen_bands: bool) -> Result<Self> {
        let space = match space {
            Some(Space::Raw) => Space::Raw,
            Some(space) => {
                ensure!(
                    self.could_be_srgb(),
                    InvalidOption,
                    "`space={space}` needs 1 or 3 bands of unsigned 8-bit or 16-bit samples, or of \
                     floats from 0 to 1; give `white`, choose `bands`, or use `space=raw`"
                );
                space
            }
            None if (!has_chosen_bands || self.frame.white.is_some()) && self.is_photo() => {
                Space::Lab
            }
            None => Space::Raw,
        };
        Ok(self.taken_as(space))
    }

    /// Switches to `space` without checking that the image can be converted to it.
    pub fn taken_as(self, space: Space) -> Self {
        Self { space, ..self }
    }

    /// Returns whether the bands in use look like a grey or colour photo, and not like
    /// measurements.
    pub fn is_photo(&self) -> bool {
        if self.frame.white.is_some() {
            return self.could_be_srgb();
        }
        let is_colour = self.is_rgb && matches!(self.channels(), 1 | 3);
        match self.sample_type() {
            SampleType::U8 => is_colour || self.frame.bands() == 1,
            SampleType::U16 => is_colour,
            sample_type => sample_type.is_float() && is_colour && self.overshoot().is_slight(),
        }
    }

    /// Returns whether the bands in use can be read as sRGB: there are one or three, and their
    /// white is known.
    fn could_be_srgb(&self) -> bool {
        let sample_type = self.sample_type();
        let has_white =
            self.frame.white.is_some() || matches!(sample_type, SampleType::U8 | SampleType::U16);
        matches!(self.channels(), 1 | 3)
            && (has_white || sample_type.is_float() && self.overshoot().is_near())
    }

    /// Measures how far the valid samples of the bands in use lie outside 0 to 1.
    pub fn overshoot(&self) -> Overshoot {
        Overshoot::of_image(
            &self.frame,
            &self.bands,
            self.valid.as_ref().map(|valid| valid.as_slice()),
        )
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.frame.shape.width
    }

    pub fn height(&self) -> usize {
        self.frame.shape.height
    }

    #[inline(always)]
    pub fn sample_type(&self) -> SampleType {
        self.frame.shape.sample_type
    }

    /// Returns the number of coordinates in a colour, which is the number of bands in use.
    pub fn channels(&self) -> usize {
        self.bands.len()
    }

    /// Returns whether the pixel with this index has data.
    #[inline]
    pub fn is_valid(&self, pixel: usize) -> bool {
        self.valid.as_ref().is_none_or(|valid| valid[pixel])
    }

    /// Returns the number of pixels that have data.
    pub fn valid_count(&self) -> usize {
        self.valid
            .as_ref()
            .map_or(self.width() * self.height(), |valid| {
                valid.iter().filter(|&&valid| valid).count()
            })
    }

    /// Returns whether any two pixels with data differ in a band that is in use.
    pub fn has_several_colors(&self) -> bool {
        let width = self.width();
        let color = |pixel: usize| {
            let position = [pixel % width, pixel / width];
            self.bands
                .iter()
                .map(move |&band| self.frame.sample(position, band))
        };
        let mut valid = (0..width * self.height()).filter(|&pixel| self.is_valid(pixel));
        valid
            .next()
            .is_some_and(|first| valid.any(|pixel| color(pixel).ne(color(first))))
    }

    /// Fills `out` with the colours of consecutive pixels in row `y`, from column `x` on. `out`
    /// gets all values of the first channel, then all of the second, and so on. The values for a
    /// pixel with no data are meaningless.
    pub fn read(&self, x: usize, y: usize, out: &mut [f64]) {
        self.read_every(1, [x, y], out);
    }

    /// Fills `out` with the colours of every `step`-th pixel of row `y`, from column `x` on. As in
    /// [`Self::read`], it gets all values of the first channel, then all of the second, and so on.
    ///
    /// It is never inlined, because it holds a loop for each sample type and stride.
    #[inline(never)]
    pub fn read_every(&self, step: usize, [x, y]: [usize; 2], out: &mut [f64]) {
        let len = out.len() / self.channels();
        let stride = self.frame.shape.channels;
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                if self.space != Space::Raw {
                    return self.read_photo(
                        [x, y],
                        (step, len),
                        (out, len),
                        Precision::Full,
                        f64::from,
                    );
                }
                for (plane, band) in out.chunks_exact_mut(len).zip(&self.bands) {
                    with_type!(self.sample_type(), T => {
                        let values = &self.frame.row::<T>(y)[x * stride + band..];
                        gather(values, step * stride, plane, Stored::to_f64)
                    });
                }
            },
        );
    }

    /// Reads `len` pixels of row `y` in Lab or Luv, taking every `step`-th from column `x` on. Each
    /// value passes through `convert` into `out`, where the channels' planes start `stride` values
    /// apart.
    #[inline(always)]
    pub fn read_photo<T>(
        &self,
        [x, y]: [usize; 2],
        (step, len): (usize, usize),
        (out, stride): (&mut [T], usize),
        precision: Precision,
        convert: impl Fn(f32) -> T,
    ) {
        let mut batch = [[0.0; BATCH]; 3];
        for first in (0..len).step_by(BATCH) {
            let count = BATCH.min(len - first);
            self.read_light([x + first * step, y], (step, count), &mut batch);
            self.convert_light(&mut batch, count, precision);
            for (channel, values) in batch.iter().enumerate().take(self.channels()) {
                for (out, &value) in out[channel * stride + first..][..count]
                    .iter_mut()
                    .zip(values)
                {
                    *out = convert(value);
                }
            }
        }
    }

    /// Converts the first `count` pixels of `batch` from linear RGB to this view's colour space.
    #[inline(never)]
    fn convert_light(&self, batch: &mut LightBatch, count: usize, precision: Precision) {
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                // Whole vectors, so that no loop has a scalar end.
                let len = count.next_multiple_of(16).min(BATCH);
                let planes = batch.each_mut().map(|plane| &mut plane[..len]);
                self.space
                    .planes_of_light(planes, self.channels(), precision);
            },
        );
    }

    /// Reads `count` pixels of row `y` into `batch` as linear RGB, taking every `step`-th from
    /// column `x` on. It is not vectorised, because plain loads look the values up faster than a
    /// vector gather.
    #[inline(never)]
    fn read_light(
        &self,
        [x, y]: [usize; 2],
        (step, count): (usize, usize),
        batch: &mut LightBatch,
    ) {
        let channels = self.frame.shape.channels;
        let is_plain = self.sample_type() == SampleType::U8 && self.white == f64::from(u8::MAX);
        if is_plain && self.bands == [0, 1, 2] {
            let (table, row) = (&*LINEAR_8, &self.frame.row::<u8>(y)[x * channels..]);
            let [red, green, blue] = batch;
            let mut look_up = |index: usize, pixel: &[u8]| {
                red[index] = table[usize::from(pixel[0])];
                green[index] = table[usize::from(pixel[1])];
                blue[index] = table[usize::from(pixel[2])];
            };
            // The last pixel may be the row's last, with no whole step after it.
            let (stride, last) = ((step * channels).max(3), count.min(BATCH) - 1);
            for (index, pixel) in (0..last).zip(row.chunks_exact(stride)) {
                look_up(index, pixel);
            }
            look_up(last, &row[last * stride..]);
            return;
        }
        for (plane, band) in batch.iter_mut().zip(&self.bands) {
            let (start, plane) = (x * channels + band, &mut plane[..count]);
            if is_plain {
                let (table, row) = (&*LINEAR_8, &self.frame.row::<u8>(y)[start..]);
                gather_every(row, step * channels, plane, |value| {
                    table[usize::from(value)]
                });
                continue;
            }
            let (table, scale) = (&*LINEAR, f64::from(u16::MAX) / self.white);
            if self.sample_type() == SampleType::U16 && scale == 1.0 {
                let row = &self.frame.row::<u16>(y)[start..];
                gather_every(row, step * channels, plane, |value| {
                    table[usize::from(value)]
                });
                continue;
            }
            let light = |value: f64| table[usize::from(u16::nearest(value * scale))];
            with_type!(self.sample_type(), T => {
                let row = &self.frame.row::<T>(y)[start..];
                gather_every(row, step * channels, plane, |value| light(value.to_f64()))
            });
        }
    }
}

/// Fills `out` with every `stride`-th of `values`, converted. The common strides get loops of their
/// own.
#[inline(always)]
fn gather<T: Copy>(values: &[T], stride: usize, out: &mut [f64], convert: impl Fn(T) -> f64) {
    // Constant strides let the loop vectorise.
    match stride {
        1 => gather_every(values, 1, out, convert),
        3 => gather_every(values, 3, out, convert),
        4 => gather_every(values, 4, out, convert),
        _ => gather_every(values, stride, out, convert),
    }
}

/// Fills `out` with every `stride`-th of `values`, converted. This is the loop behind [`gather`].
#[inline(always)]
fn gather_every<T: Copy, U>(values: &[T], stride: usize, out: &mut [U], convert: impl Fn(T) -> U) {
    // The last value may be the image's last, with no whole pixel after it.
    let Some((last, out)) = out.split_last_mut() else {
        return;
    };
    *last = convert(values[out.len() * stride]);
    for (out, pixel) in out.iter_mut().zip(values.chunks_exact(stride)) {
        *out = convert(pixel[0]);
    }
}
