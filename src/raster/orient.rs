//! Turning a picture upright.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Raster, Stored, each_type};

impl Raster {
    /// Applies an orientation as EXIF and TIFF number them. Values other than 2 to 8 change nothing.
    pub(crate) fn upright(self, orientation: u16) -> Self {
        fn turn<T: Copy + Send + Sync>(
            values: &[T],
            [width, height]: [usize; 2],
            orientation: u16,
        ) -> Vec<T> {
            let (bands, mut turned) = (values.len() / (width * height), values.to_vec());
            turned
                .par_chunks_mut(bands * if orientation > 4 { height } else { width })
                .enumerate()
                .for_each(|(row, out)| {
                    for (column, pixel) in out.chunks_exact_mut(bands).enumerate() {
                        let (x, y) = if orientation > 4 {
                            (row, column)
                        } else {
                            (column, row)
                        };
                        let x = if matches!(orientation, 2 | 3 | 7 | 8) {
                            width - 1 - x
                        } else {
                            x
                        };
                        let y = if matches!(orientation, 3 | 4 | 6 | 7) {
                            height - 1 - y
                        } else {
                            y
                        };
                        pixel.copy_from_slice(&values[(y * width + x) * bands..][..bands]);
                    }
                });
            turned
        }
        if !(2..=8).contains(&orientation) {
            return self;
        }
        let size = [self.width, self.height];
        let samples = |samples: &super::Samples| {
            Arc::new(each_type!(samples, values => Stored::wrap(turn(values, size, orientation))))
        };
        let [width, height] = if orientation > 4 {
            [self.height, self.width]
        } else {
            size
        };
        let mask = self
            .mask()
            .map(|mask| Arc::new(turn(mask, size, orientation)));
        Self {
            width,
            height,
            samples: samples(&self.samples),
            alpha: self.alpha.as_deref().map(samples),
            mask,
            ..self
        }
    }
}
