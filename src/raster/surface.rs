//! Estimates the smooth colour of a background or a sheet of paper under uneven light: by a robust
//! polynomial fit with Geman–McClure weights, or by interpolation between known pixels.

use nalgebra::{Matrix6, Matrix6x3, Vector3, Vector4, Vector6};

use super::Grid;

/// Scale of the robust fit of a smooth background: the colour distance from the fitted surface, in
/// 8-bit values, at which a pixel's weight falls to a quarter. It was set by hand; a larger value
/// lets shadows and foreground pull the fit more.
const SPREAD: f32 = 6.0;

/// Returns the median of `values`, or the upper of the middle two. Panics if there are none.
pub(crate) fn median(values: impl Iterator<Item = f32>) -> f32 {
    let mut values = Vec::from_iter(values);
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f32::total_cmp).1
}

/// Returns `colors` slightly smoothed where they are known, and interpolated elsewhere by the
/// pull-push method. If none is known, the result is NaN.
pub(crate) fn filled_gaps(
    colors: &Grid<Vector3<f32>>,
    is_known: &Grid<bool>,
) -> Grid<Vector3<f32>> {
    /// Weight of the estimate from the next coarser level of the pyramid, counted in known pixels. A
    /// larger value gives a smoother result. Chosen on drawn pages with shadows and stains.
    const COARSE_WEIGHT: f32 = 8.0;
    /// Interpolates a level of the pyramid, in which each element is a sum of colours and their number.
    fn filled(sums: &Grid<Vector4<f32>>) -> Grid<Vector3<f32>> {
        if sums.values.len() == 1 {
            return sums.map(|sum| sum.xyz() / sum.w);
        }
        let coarse = filled(&sums.halved(|block| block.iter().sum()));
        sums.each(|cell| {
            let sum = sums[cell] + COARSE_WEIGHT * coarse.interpolate(cell, 2).push(1.0);
            sum.xyz() / sum.w
        })
    }
    filled(&colors.each(|at| colors[at].push(1.0) * f32::from(is_known[at])))
}

/// A colour that varies over an image as a quadratic polynomial in the column and the row.
pub(crate) struct Surface {
    /// Width and height of the image.
    size: [usize; 2],
    /// The coefficients of the polynomial's terms 1, x, y, x², xy and y², in each of the three
    /// colour channels.
    factors: Matrix6x3<f32>,
}

impl Surface {
    /// Returns the terms 1, x, y, x², xy and y² of a quadratic polynomial at `pixel`, with the
    /// image scaled to span -1 to 1.
    fn terms(&self, pixel: [usize; 2]) -> Vector6<f32> {
        let [x, y] = [0, 1].map(|axis| 2.0 * pixel[axis] as f32 / self.size[axis] as f32 - 1.0);
        Vector6::new(1.0, x, y, x * x, x * y, y * y)
    }

    /// Returns the surface's colour at the given column and row.
    pub fn at(&self, pixel: [usize; 2]) -> Vector3<f32> {
        self.factors.tr_mul(&self.terms(pixel))
    }

    /// Fits a quadratic polynomial in the column and row to the `color` of the given `pixels`, in
    /// an image of this `size`, and ignores outliers. Returns `None` if the equations cannot be
    /// solved.
    ///
    /// The fit starts from the median colour. Pixels far from the last fit get little weight: the
    /// distance that counts as far starts at `leeway` times [`SPREAD`], and shrinks towards
    /// `SPREAD`.
    pub fn through(
        size: [usize; 2],
        pixels: &[[usize; 2]],
        leeway: f32,
        color: impl Fn([usize; 2]) -> Vector3<f32>,
    ) -> Option<Self> {
        /// Number of rounds of iteratively reweighted least squares. It was set by hand; more
        /// rounds take longer and converge further.
        const ROUNDS: usize = 10;
        /// Roughly the number of pixels that are fitted, when there are more. It was set by hand;
        /// more pixels take longer and give a less noisy fit.
        const SAMPLES: usize = 4000;
        /// Factor by which the colour distance that marks a pixel as an outlier shrinks in each
        /// round of the robust fit. It was set by hand; a value nearer 1 rejects outliers more
        /// slowly.
        const SHRINKAGE: f32 = 0.75;
        /// Added to the diagonal of the normal equations, so that they can be solved even when the
        /// pixels lie on a line. It was set by hand; a larger value damps each step more.
        const RIDGE: f32 = 1e-3;
        let pixels = pixels.iter().step_by((pixels.len() / SAMPLES) | 1);
        let factors = Matrix6x3::from_fn(|term, channel| match term {
            0 => median(pixels.clone().map(|&pixel| color(pixel)[channel])),
            _ => 0.0,
        });
        let mut surface = Self { size, factors };
        let mut spread = leeway * SPREAD;
        for _ in 0..ROUNDS {
            let (mut squares, mut products) = (Matrix6::identity() * RIDGE, Matrix6x3::zeros());
            for &pixel in pixels.clone() {
                let (terms, rest) = (surface.terms(pixel), color(pixel) - surface.at(pixel));
                let weighted = terms / (1.0 + (rest.norm() / spread).powi(2)).powi(2);
                squares += weighted * terms.transpose();
                products += weighted * rest.transpose();
            }
            surface.factors += squares.cholesky()?.solve(&products);
            spread = (SHRINKAGE * spread).max(SPREAD);
        }
        Some(surface)
    }
}
