//! Borrows the buffers of the image and ndarray crates as frames.

use std::ops::{Deref, DerefMut};

use image::{ImageBuffer, Pixel};

use super::frame::FrameShape;
use super::{Frame, FrameMut, Sample};

/// Returns the shape of an `ImageBuffer` with pixels of type `P` and the given dimensions.
fn shape_of<P: Pixel<Subpixel: Sample>>((width, height): (u32, u32)) -> FrameShape {
    FrameShape::of::<P::Subpixel>(width as usize, height as usize, P::CHANNEL_COUNT.into())
}

impl<'a, P, C> From<&'a ImageBuffer<P, C>> for Frame<'a>
where
    P: Pixel<Subpixel: Sample>,
    C: Deref<Target = [P::Subpixel]>,
{
    fn from(buffer: &'a ImageBuffer<P, C>) -> Self {
        let shape = shape_of::<P>(buffer.dimensions());
        Self {
            has_alpha: P::HAS_ALPHA,
            ..Self::strided(shape, shape.row_len(), buffer)
        }
    }
}

impl<'a, P, C> From<&'a mut ImageBuffer<P, C>> for FrameMut<'a>
where
    P: Pixel<Subpixel: Sample>,
    C: DerefMut<Target = [P::Subpixel]>,
{
    fn from(buffer: &'a mut ImageBuffer<P, C>) -> Self {
        let shape = shape_of::<P>(buffer.dimensions());
        Self::strided(shape, shape.row_len(), buffer)
    }
}

#[cfg(feature = "ndarray")]
mod arrays {
    use ndarray::{ArrayView2, ArrayView3, ArrayViewMut2, ArrayViewMut3, Axis};

    use super::*;
    use crate::error::{Error, Result};
    use crate::raster::check_shape;
    use crate::raster::frame::Rows;

    /// The axis of a three-dimensional array that runs over the bands.
    const BANDS: Axis = Axis(2);

    /// Returns the frame shape for an array's dimensions, and fails if no image can have them.
    fn checked_shape<T: Sample>(
        (height, width, bands): (usize, usize, usize),
    ) -> Result<FrameShape> {
        check_shape(width, height, bands)?;
        Ok(FrameShape::of::<T>(width, height, bands))
    }

    /// Returns the error for an array whose rows are not contiguous in memory.
    fn scattered() -> Error {
        Error::input("each row of the array must lie together in memory; use as_standard_layout")
    }

    /// Borrows an array whose axes are rows, columns and bands. Fails unless each row is contiguous
    /// in memory.
    impl<'a, T: Sample> TryFrom<ArrayView3<'a, T>> for Frame<'a> {
        type Error = Error;

        fn try_from(array: ArrayView3<'a, T>) -> Result<Self> {
            let shape = checked_shape::<T>(array.dim())?;
            let rows = array
                .into_outer_iter()
                .map(|row| row.to_slice().map(bytemuck::cast_slice));
            let rows = Rows::Listed(rows.collect::<Option<_>>().ok_or_else(scattered)?);
            Ok(Self {
                shape,
                rows,
                has_alpha: false,
                is_bgr: false,
                white: None,
            })
        }
    }

    impl<'a, T: Sample> TryFrom<ArrayViewMut3<'a, T>> for FrameMut<'a> {
        type Error = Error;

        fn try_from(array: ArrayViewMut3<'a, T>) -> Result<Self> {
            let shape = checked_shape::<T>(array.dim())?;
            let rows = array
                .into_outer_iter_mut()
                .map(|row| row.into_slice().map(bytemuck::cast_slice_mut));
            let rows = rows.collect::<Option<_>>().ok_or_else(scattered)?;
            Ok(Self { shape, rows })
        }
    }

    impl<'a, T: Sample> TryFrom<ArrayView2<'a, T>> for Frame<'a> {
        type Error = Error;

        fn try_from(array: ArrayView2<'a, T>) -> Result<Self> {
            array.insert_axis(BANDS).try_into()
        }
    }

    impl<'a, T: Sample> TryFrom<ArrayViewMut2<'a, T>> for FrameMut<'a> {
        type Error = Error;

        fn try_from(array: ArrayViewMut2<'a, T>) -> Result<Self> {
            array.insert_axis(BANDS).try_into()
        }
    }
}
