//! Images that borrow the caller's memory, so that video frames need no copy.

use std::fmt;
use std::sync::Arc;

use super::{Raster, Sample, SampleType, Samples, Stored, check_shape, each_type, with_type};
use crate::error::{Result, ensure};
use crate::parallel;

/// The size and sample type of a frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct FrameShape {
    pub width: usize,
    pub height: usize,
    /// Number of samples in a pixel, including alpha.
    pub channels: usize,
    pub sample_type: SampleType,
}

impl FrameShape {
    /// Returns the shape of a frame whose samples have the type `T`.
    pub(super) fn of<T: Stored>(width: usize, height: usize, channels: usize) -> Self {
        Self {
            width,
            height,
            channels,
            sample_type: T::TYPE,
        }
    }

    /// Returns the number of samples in a row, without any padding.
    pub(super) fn row_len(&self) -> usize {
        self.width * self.channels
    }

    /// Fails unless the shape is valid, and a buffer of `samples` values holds it with rows that
    /// start `stride` samples apart.
    fn check(&self, stride: usize, samples: usize) -> Result<()> {
        check_shape(self.width, self.height, self.channels)?;
        let row_len = self.row_len();
        ensure!(
            stride >= row_len,
            InvalidInput,
            "the stride is {stride} samples, and a row has {row_len}; count it in samples, not pixels"
        );
        let needed = stride
            .saturating_mul(self.height - 1)
            .saturating_add(row_len);
        ensure!(
            samples >= needed,
            InvalidInput,
            "{self} with a stride of {stride} need {needed} samples, not {samples}"
        );
        Ok(())
    }
}

impl fmt::Display for FrameShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            width,
            height,
            channels,
            sample_type,
        } = self;
        write!(
            f,
            "{width}×{height} pixels of {channels} {sample_type:?} samples"
        )
    }
}

/// An image that borrows its pixels: the input of a [`FrameFilter`](crate::FrameFilter).
///
/// It is made from a slice, an `image::ImageBuffer`, or with the `ndarray` feature an array view. A
/// pixel has no data if its alpha is 0, or a band in use is not finite. Functions that take a
/// [`Raster`] also take a frame, and copy it once.
///
/// ```
/// // The left 2×2 pixels of a grey image that is 3 wide.
/// let frame = modeseek::Frame::with_stride(2, 2, 1, 3, &[1u8, 2, 3, 4, 5, 6])?;
/// assert_eq!(modeseek::Raster::from(frame).samples::<u8>().unwrap(), [1, 2, 4, 5]);
/// # Ok::<(), modeseek::Error>(())
/// ```
#[derive(Clone)]
pub struct Frame<'a> {
    pub(crate) shape: FrameShape,
    pub(super) rows: Rows<'a>,
    /// Whether the last channel is alpha.
    pub(super) has_alpha: bool,
    /// Whether the first three channels are blue, green and red, in that order.
    pub(super) is_bgr: bool,
    /// The sample value of white, if the caller stated one.
    pub(super) white: Option<f64>,
}

/// Where the rows of a frame lie in memory.
#[derive(Clone)]
pub(super) enum Rows<'a> {
    /// The rows lie in one buffer, and start `stride` bytes apart.
    Strided { bytes: &'a [u8], stride: usize },
    /// Each row is borrowed separately, because the memory between them may belong to someone else.
    #[cfg_attr(not(feature = "ndarray"), expect(dead_code))]
    Listed(Arc<[&'a [u8]]>),
}

impl<'a> Frame<'a> {
    /// Borrows samples that are laid out row by row, with each pixel's bands together.
    ///
    /// # Errors
    ///
    /// If the shape is one that [`Raster::new`] refuses, or there are too few samples for it.
    pub fn new<T: Sample>(
        width: usize,
        height: usize,
        bands: usize,
        samples: &'a [T],
    ) -> Result<Self> {
        Self::with_stride(width, height, bands, width.saturating_mul(bands), samples)
    }

    /// Borrows samples whose rows may be padded: each row starts `stride` samples after the one
    /// before.
    ///
    /// # Errors
    ///
    /// If the stride is shorter than a row, or for the reasons that [`new`](Self::new) fails: an
    /// invalid shape, or too few samples.
    pub fn with_stride<T: Sample>(
        width: usize,
        height: usize,
        bands: usize,
        stride: usize,
        samples: &'a [T],
    ) -> Result<Self> {
        let shape = FrameShape::of::<T>(width, height, bands);
        shape.check(stride, samples.len())?;
        Ok(Self::strided(shape, stride, samples))
    }

    /// Borrows `samples` without checking their length. `stride` counts samples of the shape's
    /// type, so `samples` may also be their bytes.
    pub(super) fn strided<T: Stored>(shape: FrameShape, stride: usize, samples: &'a [T]) -> Self {
        let rows = Rows::Strided {
            bytes: bytemuck::cast_slice(samples),
            stride: stride.saturating_mul(shape.sample_type.size()),
        };
        Self {
            shape,
            rows,
            has_alpha: false,
            is_bgr: false,
            white: None,
        }
    }

    /// Borrows a raster's samples, without its alpha.
    pub(crate) fn of_raster(raster: &'a Raster) -> Self {
        let shape = FrameShape {
            width: raster.width,
            height: raster.height,
            channels: raster.bands,
            sample_type: raster.sample_type(),
        };
        let frame = Self::strided(shape, shape.row_len(), raster.samples.bytes());
        Self {
            white: raster.metadata.white,
            ..frame
        }
    }

    /// Turns the last band into alpha, as in RGBA.
    ///
    /// # Errors
    ///
    /// If there is only one band, or alpha already.
    pub fn with_last_band_as_alpha(self) -> Result<Self> {
        super::check_can_gain_alpha(self.shape.channels, self.has_alpha)?;
        Ok(Self {
            has_alpha: true,
            ..self
        })
    }

    /// Declares that blue comes first and red third, as in OpenCV. A
    /// [`FrameFilter`](crate::FrameFilter) then writes its output in that order too. Band numbers
    /// in options, and a [`Raster`] made from the frame, still have red first.
    ///
    /// # Errors
    ///
    /// Unless there are three bands, or four.
    pub fn with_bgr_order(self) -> Result<Self> {
        ensure!(
            matches!(self.bands(), 3 | 4),
            InvalidInput,
            "`order=bgr` needs three bands and any alpha, and there are {}",
            self.bands()
        );
        Ok(Self {
            is_bgr: true,
            ..self
        })
    }

    /// Sets the sample value of white, such as 4095 for 12-bit data. As with
    /// [`Raster::with_white`], a frame of one or three bands is then treated as a photo.
    ///
    /// # Errors
    ///
    /// If the value is not positive and finite.
    pub fn with_white(self, value: f64) -> Result<Self> {
        super::check_white(value)?;
        Ok(Self {
            white: Some(value),
            ..self
        })
    }

    /// Returns the number of bands, not counting alpha.
    pub(crate) fn bands(&self) -> usize {
        self.shape.channels - usize::from(self.has_alpha)
    }

    /// Returns the samples of row `y`, including alpha. `T` must be the frame's sample type.
    #[inline(always)]
    pub(crate) fn row<T: Stored>(&self, y: usize) -> &'a [T] {
        bytemuck::cast_slice(match &self.rows {
            Rows::Strided { bytes, stride } => {
                &bytes[y * stride..][..self.shape.row_len() * size_of::<T>()]
            }
            Rows::Listed(rows) => rows[y],
        })
    }

    /// Swaps red and blue in each pixel of `samples`, if this frame is in BGR order.
    fn swap_if_bgr<T>(&self, samples: &mut [T]) {
        if self.is_bgr {
            samples
                .chunks_exact_mut(self.shape.channels)
                .for_each(|pixel| pixel.swap(0, 2));
        }
    }

    /// Returns one sample of the pixel at this column and row. `band` is its index in memory order.
    pub(crate) fn sample(&self, [x, y]: [usize; 2], band: usize) -> f64 {
        with_type!(self.shape.sample_type, T => self.row::<T>(y)[x * self.shape.channels + band].to_f64())
    }

    /// Returns a flag for each pixel that is true if it has data, or `None` if all pixels do.
    /// `bands` holds the indices of the bands in use.
    pub(super) fn validity(&self, bands: &[usize]) -> Option<Vec<bool>> {
        fn of<T: Stored>(frame: &Frame, bands: &[usize]) -> Option<Vec<bool>> {
            let has_data = |pixel: &[T]| {
                let is_clear = frame.has_alpha && pixel[frame.bands()].to_f64() <= 0.0;
                let is_finite = |&band: &usize| pixel[band].to_f64().is_finite();
                !is_clear && (!T::TYPE.is_float() || bands.iter().all(is_finite))
            };
            let of_row = |y: usize| {
                frame
                    .row(y)
                    .chunks_exact(frame.shape.channels)
                    .map(has_data)
            };
            let FrameShape { width, height, .. } = frame.shape;
            let may_have_gaps = frame.has_alpha || T::TYPE.is_float();
            let has_gap = |y: usize| of_row(y).any(|valid| !valid);
            (may_have_gaps && parallel::map(height, &has_gap).contains(&true)).then(|| {
                let mut valid = vec![false; width * height];
                parallel::for_chunks(&mut valid, width, |y, row| {
                    row.iter_mut()
                        .zip(of_row(y))
                        .for_each(|(out, is_valid)| *out = is_valid);
                });
                valid
            })
        }
        with_type!(self.shape.sample_type, T => of::<T>(self, bands))
    }
}

impl From<Frame<'_>> for Raster {
    fn from(frame: Frame) -> Self {
        fn copy<T: Stored>(frame: &Frame) -> Samples {
            let rows: Vec<&[T]> = (0..frame.shape.height).map(|y| frame.row(y)).collect();
            let mut samples = rows.concat();
            frame.swap_if_bgr(&mut samples);
            T::wrap(samples)
        }
        let FrameShape {
            width,
            height,
            channels,
            sample_type,
        } = frame.shape;
        let samples = with_type!(sample_type, T => copy::<T>(&frame));
        let mut raster = Self::unchecked(width, height, channels, samples);
        raster.metadata.white = frame.white;
        if frame.has_alpha {
            raster.split_alpha(frame.bands())
        } else {
            raster
        }
    }
}

/// A borrowed buffer that receives a result. It is laid out like a [`Frame`], and is made from a
/// mutable slice, `ImageBuffer` or array view.
pub struct FrameMut<'a> {
    pub(crate) shape: FrameShape,
    /// The bytes of each row.
    pub(crate) rows: Vec<&'a mut [u8]>,
}

impl<'a> FrameMut<'a> {
    /// Borrows an output buffer that is laid out row by row. `bands` includes any alpha.
    ///
    /// # Errors
    ///
    /// If the shape is one that [`Raster::new`] refuses, or there are too few samples for it.
    pub fn new<T: Sample>(
        width: usize,
        height: usize,
        bands: usize,
        samples: &'a mut [T],
    ) -> Result<Self> {
        Self::with_stride(width, height, bands, width.saturating_mul(bands), samples)
    }

    /// Borrows an output buffer whose rows start `stride` samples apart. The padding between rows
    /// is never written.
    ///
    /// # Errors
    ///
    /// If the shape is invalid, the stride is shorter than a row, or there are too few samples.
    pub fn with_stride<T: Sample>(
        width: usize,
        height: usize,
        bands: usize,
        stride: usize,
        samples: &'a mut [T],
    ) -> Result<Self> {
        let shape = FrameShape::of::<T>(width, height, bands);
        shape.check(stride, samples.len())?;
        Ok(Self::strided(shape, stride, samples))
    }

    /// Borrows `samples` as rows that start `stride` samples apart, without checking their length.
    pub(crate) fn strided<T: Stored>(
        shape: FrameShape,
        stride: usize,
        samples: &'a mut [T],
    ) -> Self {
        let rows = samples.chunks_mut(stride.max(1)).take(shape.height);
        let rows = rows.map(|row| bytemuck::cast_slice_mut(&mut row[..shape.row_len()]));
        Self {
            shape,
            rows: rows.collect(),
        }
    }

    /// Fails unless this buffer has the size, channels and sample type of the input `frame`.
    pub(crate) fn check_fits(&self, frame: &Frame) -> Result<()> {
        ensure!(
            self.shape == frame.shape,
            InvalidInput,
            "the frame has {} and its output {}; they must match",
            frame.shape,
            self.shape
        );
        Ok(())
    }

    /// Copies `image`, a result computed from `frame`, into this buffer in the frame's band order.
    /// Fails if the image has other bands or another sample type than the frame.
    pub(crate) fn fill_like(self, frame: &Frame, image: Raster) -> Result<()> {
        fn copy<T: Stored>(values: &[T], frame: &Frame, rows: Vec<&mut [u8]>) {
            for (out, row) in rows
                .into_iter()
                .zip(values.chunks_exact(frame.shape.row_len()))
            {
                let out = bytemuck::cast_slice_mut(out);
                out.copy_from_slice(row);
                frame.swap_if_bgr(out);
            }
        }
        ensure!(
            (image.bands(), image.sample_type()) == (frame.bands(), self.shape.sample_type),
            InvalidInput,
            "the palette is in 8-bit RGB, but the frame has {}; convert the frame to 8-bit RGB",
            self.shape
        );
        each_type!(&*image.interleaved(), values => copy(values, frame, self.rows));
        Ok(())
    }
}

impl fmt::Debug for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Frame({})", self.shape)
    }
}

impl fmt::Debug for FrameMut<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FrameMut({})", self.shape)
    }
}
