//! Applies an EXIF orientation, so that an image is upright.

use std::sync::Arc;

use super::{Raster, Samples};
use crate::parallel;

/// One of the rotations and reflections that map a stored image to the upright one.
#[derive(Clone, Copy)]
struct Turn {
    /// Whether the upright image's rows are stored as columns.
    transposed: bool,
    /// Whether the stored columns are in reverse order.
    mirrored_x: bool,
    /// Whether the stored rows are in reverse order.
    mirrored_y: bool,
}

impl Turn {
    /// Returns the rotation or reflection that an EXIF orientation calls for, or `None` if the
    /// orientation is 1 (upright) or invalid.
    fn of(orientation: u16) -> Option<Self> {
        (2..=8).contains(&orientation).then_some(Self {
            transposed: orientation > 4,
            mirrored_x: matches!(orientation, 2 | 3 | 7 | 8),
            mirrored_y: matches!(orientation, 3 | 4 | 6 | 7),
        })
    }

    /// Swaps x and y if this EXIF orientation stores rows as columns, which converts between stored
    /// and upright axes.
    #[inline]
    fn swap_axes(self, [x, y]: [usize; 2]) -> [usize; 2] {
        if self.transposed { [y, x] } else { [x, y] }
    }

    /// Fills `turned` with the upright version of `values`, a stored image of the given `size` with
    /// any number of values for each pixel.
    fn apply<T: Copy + Send + Sync>(self, values: &[T], size: [usize; 2], turned: &mut [T]) {
        let [width, height] = size;
        let per_pixel = values.len() / (width * height);
        let [upright_width, _] = self.swap_axes(size);
        parallel::for_chunks(turned, per_pixel * upright_width, |row, out| {
            for (column, pixel) in out.chunks_exact_mut(per_pixel).enumerate() {
                let [x, y] = self.swap_axes([column, row]);
                let x = if self.mirrored_x { width - 1 - x } else { x };
                let y = if self.mirrored_y { height - 1 - y } else { y };
                pixel.copy_from_slice(&values[(y * width + x) * per_pixel..][..per_pixel]);
            }
        });
    }
}

impl Raster {
    /// Rotates and mirrors the image as an EXIF or TIFF orientation says. Values other than 2 to 8
    /// change nothing.
    pub(crate) fn upright(self, orientation: u16) -> Self {
        let Some(turn) = Turn::of(orientation) else {
            return self;
        };
        let size = [self.width, self.height];
        let turned = |samples: &Samples| {
            let mut turned = Samples::zeros(samples.sample_type(), samples.len());
            turn.apply(samples.bytes(), size, turned.bytes_mut());
            Arc::new(turned)
        };
        let [width, height] = turn.swap_axes(size);
        let mask = self.mask().map(|mask| {
            let mut turned = vec![false; mask.len()];
            turn.apply(mask, size, &mut turned);
            Arc::new(turned)
        });
        let mut metadata = self.metadata.clone();
        if turn.transposed
            && let Some(resolution) = &mut metadata.resolution
        {
            resolution.pixels_per_unit.reverse();
        }
        Self {
            width,
            height,
            samples: turned(&self.samples),
            alpha: self.alpha.as_deref().map(turned),
            mask,
            metadata,
            ..self
        }
    }
}
