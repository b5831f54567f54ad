//! Turning a picture upright.

use std::sync::Arc;

use super::{Raster, Samples, Stored, each_type};
use crate::parallel;

/// Where the pixels of the upright picture lie in the stored one.
#[derive(Clone, Copy)]
struct Turn {
    /// Rows are stored as columns.
    transposed: bool,
    /// The stored columns run backwards.
    mirrored_x: bool,
    /// The stored rows run backwards.
    mirrored_y: bool,
}

impl Turn {
    /// `None` if there is nothing to turn.
    fn of(orientation: u16) -> Option<Self> {
        (2..=8).contains(&orientation).then_some(Self {
            transposed: orientation > 4,
            mirrored_x: matches!(orientation, 2 | 3 | 7 | 8),
            mirrored_y: matches!(orientation, 3 | 4 | 6 | 7),
        })
    }

    /// The two in the order of the other picture's axes.
    #[inline]
    fn swap_axes(self, [x, y]: [usize; 2]) -> [usize; 2] {
        if self.transposed { [y, x] } else { [x, y] }
    }

    /// The upright values, from those of a stored picture of that size.
    fn apply<T: Copy + Send + Sync>(self, values: &[T], [width, height]: [usize; 2]) -> Vec<T> {
        let bands = values.len() / (width * height);
        let [upright_width, _] = self.swap_axes([width, height]);
        let mut turned = values.to_vec();
        parallel::for_chunks(&mut turned, bands * upright_width, |row, out| {
            for (column, pixel) in out.chunks_exact_mut(bands).enumerate() {
                let [x, y] = self.swap_axes([column, row]);
                let x = if self.mirrored_x { width - 1 - x } else { x };
                let y = if self.mirrored_y { height - 1 - y } else { y };
                pixel.copy_from_slice(&values[(y * width + x) * bands..][..bands]);
            }
        });
        turned
    }
}

impl Raster {
    /// Applies an orientation as EXIF and TIFF number them. Values other than 2 to 8 change
    /// nothing.
    pub(crate) fn upright(self, orientation: u16) -> Self {
        let Some(turn) = Turn::of(orientation) else {
            return self;
        };
        let size = [self.width, self.height];
        let turned = |samples: &Samples| {
            Arc::new(each_type!(samples, values => Stored::wrap(turn.apply(values, size))))
        };
        let [width, height] = turn.swap_axes(size);
        let mask = self.mask().map(|mask| Arc::new(turn.apply(mask, size)));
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
