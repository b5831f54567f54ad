//! The smooth colour of a backdrop or a sheet of paper under uneven light.

use nalgebra::{Matrix6, Matrix6x3, Vector3, Vector6};

type Color = Vector3<f32>;
type Pixel = [usize; 2];

/// In levels: a pixel this far from the surface counts a quarter.
const SPREAD: f32 = 6.0;

/// There must be some values.
pub(crate) fn median(values: impl Iterator<Item = f32>) -> f32 {
    let mut values = Vec::from_iter(values);
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f32::total_cmp).1
}

/// A colour that is quadratic in the column and the row.
pub(crate) struct Surface {
    size: [usize; 2],
    factors: Matrix6x3<f32>,
}

impl Surface {
    fn terms(&self, pixel: Pixel) -> Vector6<f32> {
        let [x, y] = [0, 1].map(|axis| 2.0 * pixel[axis] as f32 / self.size[axis] as f32 - 1.0);
        Vector6::new(1.0, x, y, x * x, x * y, y * y)
    }

    pub fn at(&self, pixel: Pixel) -> Color {
        self.factors.tr_mul(&self.terms(pixel))
    }

    /// Through some pixels of a picture of this `size`, by least squares from their median on. Those
    /// far from the last fit count little, where far is `leeway` times as far at first.
    pub fn through(
        size: [usize; 2],
        pixels: &[Pixel],
        leeway: f32,
        color: impl Fn(Pixel) -> Color,
    ) -> Option<Self> {
        const ROUNDS: usize = 10;
        const SAMPLES: usize = 4000;
        let pixels = pixels.iter().step_by((pixels.len() / SAMPLES) | 1);
        let factors = Matrix6x3::from_fn(|term, channel| match term {
            0 => median(pixels.clone().map(|&pixel| color(pixel)[channel])),
            _ => 0.0,
        });
        let mut surface = Self { size, factors };
        let mut spread = leeway * SPREAD;
        for _ in 0..ROUNDS {
            let (mut squares, mut products) = (Matrix6::identity() * 1e-3, Matrix6x3::zeros());
            for &pixel in pixels.clone() {
                let (terms, rest) = (surface.terms(pixel), color(pixel) - surface.at(pixel));
                let weighted = terms / (1.0 + (rest.norm() / spread).powi(2)).powi(2);
                squares += weighted * terms.transpose();
                products += weighted * rest.transpose();
            }
            surface.factors += squares.cholesky()?.solve(&products);
            spread = (0.75 * spread).max(SPREAD);
        }
        Some(surface)
    }
}
