//! One channel of the small picture that the cues are taken from.

use crate::simd;

#[derive(Clone)]
pub(super) struct Map {
    pub width: usize,
    pub values: Vec<f32>,
}

impl Map {
    #[inline(always)]
    pub fn map(&self, f: impl Fn(f32) -> f32) -> Self {
        Self {
            width: self.width,
            values: self.values.iter().map(|&value| f(value)).collect(),
        }
    }

    #[inline(always)]
    pub fn zip(&self, other: &Self, f: impl Fn(f32, f32) -> f32) -> Self {
        Self {
            width: self.width,
            values: self
                .values
                .iter()
                .zip(&other.values)
                .map(|(&a, &b)| f(a, b))
                .collect(),
        }
    }

    /// Correlates along one axis, repeating the edge. Whole rows are scaled and added, which is
    /// many times as fast as imageproc's filters and rounds alike at every vector width.
    fn filter(&self, axis: usize, taps: &[f32]) -> Self {
        let width = self.width;
        let height = self.values.len() / width;
        let reach = taps.len() / 2;
        let mut values = vec![0.0; self.values.len()];
        let mut padded = Vec::new();
        let row = |y: usize| &self.values[y * width..][..width];
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                for (y, out) in values.chunks_exact_mut(width).enumerate() {
                    if axis == 0 {
                        padded.clear();
                        padded.resize(reach, row(y)[0]);
                        padded.extend_from_slice(row(y));
                        padded.resize(width + 2 * reach, row(y)[width - 1]);
                    }
                    for (index, tap) in taps.iter().enumerate() {
                        let source = if axis == 0 {
                            &padded[index..]
                        } else {
                            row((y + index).saturating_sub(reach).min(height - 1))
                        };
                        for (out, value) in out.iter_mut().zip(source) {
                            *out += tap * value;
                        }
                    }
                }
            },
        );
        Self { width, values }
    }

    /// A Gaussian blur, whose standard deviation is `sigma` cells.
    pub fn blur(&self, sigma: f32) -> Self {
        let reach = (2.5 * sigma).ceil() as i32;
        let taps: Vec<f32> = (-reach..=reach)
            .map(|offset| libm::expf(-0.5 * (offset as f32 / sigma).powi(2)))
            .collect();
        let total: f32 = taps.iter().sum();
        let taps: Vec<f32> = taps.iter().map(|tap| tap / total).collect();
        self.filter(0, &taps).filter(1, &taps)
    }

    /// The slopes along x and y.
    pub fn slopes(&self) -> [Self; 2] {
        [0, 1].map(|axis| self.filter(axis, &[-0.5, 0.0, 0.5]))
    }

    /// The squared length of the gradient.
    pub fn steepness(&self) -> Self {
        let [x, y] = self.slopes();
        x.zip(&y, |x, y| x * x + y * y)
    }
}
