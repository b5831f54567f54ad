//! Fits a smooth surface to the background of one band, by penalised least squares with sigma
//! clipping.
//!
//! The surface is a Chebyshev polynomial in the column and the row. It starts low and stiff, and is
//! allowed to bend a little more in each round. So it follows the light, and does not climb into
//! large or crowded objects.

use std::array;

use nalgebra::{DMatrix, DVector};

use crate::parallel;
use crate::raster::{Colors, Map, median};

/// Degree of the polynomial. With 6, a spotlight leaves a residue that passes for objects.
const DEGREE: usize = 8;
/// Number of the polynomial's terms.
const TERMS: usize = (DEGREE + 1) * (DEGREE + 2) / 2;
/// Roughly the number of pixels that the surface is fitted to: about 90 for each term.
const PROBES: usize = 4000;
/// Weight of the surface's bending against its squared errors, in the last round of the fit. A
/// larger value follows uneven light less closely.
const STIFFNESS: f64 = 0.01;
/// Number of rounds of the fit. Together with [`STIFFENING`], it makes the first surface nearly a
/// plane.
const ROUNDS: usize = 24;
/// Factor by which the surface is stiffer in each round of the fit than in the next.
const STIFFENING: f64 = 1.5;
/// The fit starts from a level surface with this fraction of the pixels below it. So objects may
/// cover most of the image.
const START_QUANTILE: f64 = 0.2;
/// A pixel is left out of the fit if it is more than this many standard deviations from the
/// surface. With 3, faint objects lift the surface.
const CLIP_DEVIATIONS: f32 = 2.5;
/// A pixel stays in the fit if it is within this fraction of the surface's own range. That lets the
/// surface grow into a bright patch of light in an image without noise.
const CLIP_SHARE: f32 = 0.1;
/// Standard deviation of a normal distribution, over the median distance of its values from 0.
const DEVIATIONS_PER_MEDIAN: f32 = 1.4826;

/// Returns about [`PROBES`] pixels with data, on a regular grid.
pub(super) fn probes(colors: &Colors) -> Vec<[usize; 2]> {
    let step = (colors.valid_count() / PROBES).isqrt().max(1);
    let along = |len: usize| (step.min(len) / 2..len).step_by(step);
    along(colors.height())
        .flat_map(|y| along(colors.width()).map(move |x| [x, y]))
        .filter(|[x, y]| colors.is_valid(y * colors.width() + x))
        .collect()
}

/// Estimates the standard deviation of the background from the negative `residuals` alone, which
/// bright objects do not affect.
pub(super) fn deviation(residuals: impl Iterator<Item = f32>) -> f32 {
    let mut below = residuals.filter(|&residual| residual <= 0.0).peekable();
    match below.peek() {
        Some(_) => -DEVIATIONS_PER_MEDIAN * median(below),
        None => 0.0,
    }
}

/// Returns the degrees in x and in y of each of the polynomial's terms, the constant first.
fn degrees() -> impl Iterator<Item = [usize; 2]> {
    (0..=DEGREE).flat_map(|in_x| (0..=DEGREE - in_x).map(move |in_y| [in_x, in_y]))
}

/// Returns the Chebyshev polynomials of each degree at one pixel of an axis of `len` pixels.
fn chebyshev(pixel: usize, len: usize) -> [f64; DEGREE + 1] {
    let position = (2 * pixel + 1) as f64 / len as f64 - 1.0;
    let mut values = [position; DEGREE + 1];
    values[0] = 1.0;
    for degree in 2..=DEGREE {
        values[degree] = 2.0 * position * values[degree - 1] - values[degree - 2];
    }
    values
}

/// A pixel that the surface is fitted to.
struct Probe {
    value: f64,
    /// The polynomial's terms at this pixel.
    terms: DVector<f64>,
    /// Whether the pixel is in the normal equations.
    is_included: bool,
}

/// A smooth surface that is fitted to some pixels of a map.
pub(super) struct Background {
    probes: Vec<Probe>,
    /// The matrix of the normal equations, of which only the lower triangle is filled.
    squares: DMatrix<f64>,
    /// The right-hand side of the normal equations.
    products: DVector<f64>,
    coefficients: DVector<f64>,
}

impl Background {
    /// Returns a surface of height 0 that is yet to be fitted to these `pixels` of `map`.
    fn unfitted(map: &Map, pixels: &[[usize; 2]]) -> Self {
        let probe = |&pixel: &[usize; 2]| {
            let [across, down] = array::from_fn(|axis| chebyshev(pixel[axis], map.size()[axis]));
            let terms = degrees().map(|[in_x, in_y]| across[in_x] * down[in_y]);
            Probe {
                value: map[pixel].into(),
                terms: DVector::from_iterator(TERMS, terms),
                is_included: false,
            }
        };
        Self {
            probes: pixels.iter().map(probe).collect(),
            squares: DMatrix::zeros(TERMS, TERMS),
            products: DVector::zeros(TERMS),
            coefficients: DVector::zeros(TERMS),
        }
    }

    /// Fits the surface to all of these `pixels` of `map`, whether they are background or not.
    pub fn through_all(map: &Map, pixels: &[[usize; 2]]) -> Self {
        let mut surface = Self::unfitted(map, pixels);
        surface.refit(pixels.iter().map(|_| true), STIFFNESS);
        surface
    }

    /// Fits the surface to those of the `pixels` of `map` that are not in bright objects. There must
    /// be at least one pixel.
    pub fn under_objects(map: &Map, pixels: &[[usize; 2]]) -> Self {
        let mut surface = Self::unfitted(map, pixels);
        let mut values = Vec::from_iter(pixels.iter().map(|&pixel| map[pixel]));
        values.sort_unstable_by(f32::total_cmp);
        surface.coefficients[0] = values[(START_QUANTILE * values.len() as f64) as usize].into();

        let mut stiffness = (0..ROUNDS).fold(STIFFNESS, |stiffness, _| stiffness * STIFFENING);
        for _ in 0..ROUNDS {
            stiffness /= STIFFENING;
            let residual = |probe: &Probe| (probe.value - surface.at(probe)) as f32;
            let residuals = Vec::from_iter(surface.probes.iter().map(residual));
            let noise = deviation(residuals.iter().copied());
            let limit = (CLIP_DEVIATIONS * noise).max(CLIP_SHARE * surface.range());
            let is_near = residuals.iter().map(|residual| residual.abs() <= limit);
            surface.refit(is_near, stiffness);
        }
        surface
    }

    /// Fits the surface again, to the probes that are `included`. It stays as it is if there are
    /// none.
    fn refit(&mut self, included: impl Iterator<Item = bool>, stiffness: f64) {
        for (probe, is_included) in self.probes.iter_mut().zip(included) {
            if probe.is_included != is_included {
                probe.is_included = is_included;
                let sign = if is_included { 1.0 } else { -1.0 };
                self.squares.syger(sign, &probe.terms, &probe.terms, 1.0);
                self.products.axpy(sign * probe.value, &probe.terms, 1.0);
            }
        }
        let mut penalised = self.squares.clone();
        for (term, [in_x, in_y]) in degrees().enumerate() {
            penalised[(term, term)] += stiffness * (in_x * in_x + in_y * in_y).pow(2) as f64;
        }
        if let Some(factors) = penalised.cholesky() {
            self.coefficients = factors.solve(&self.products);
        }
    }

    fn at(&self, probe: &Probe) -> f64 {
        self.coefficients.dot(&probe.terms)
    }

    /// Returns the difference between the surface's highest and lowest point.
    pub fn range(&self) -> f32 {
        let heights = self.probes.iter().map(|probe| self.at(probe));
        let (low, high) = heights.fold((f64::MAX, f64::MIN), |(low, high), height| {
            (low.min(height), high.max(height))
        });
        (high - low) as f32
    }

    /// Returns `map` less the surface, with 0 at the pixels that have no data in `colors`.
    pub fn subtracted_from(&self, mut map: Map, colors: &Colors) -> Map {
        let [width, height] = map.size();
        let columns = Vec::from_iter((0..width).map(|x| chebyshev(x, width)));
        parallel::for_chunks(&mut map.values, width, |y, row| {
            let down = chebyshev(y, height);
            let mut along_row = [0.0; DEGREE + 1];
            for ([in_x, in_y], coefficient) in degrees().zip(&self.coefficients) {
                along_row[in_x] += coefficient * down[in_y];
            }
            for (x, (value, across)) in row.iter_mut().zip(&columns).enumerate() {
                let surface: f64 = along_row.iter().zip(across).map(|(a, b)| a * b).sum();
                *value = match colors.is_valid(y * width + x) {
                    true => *value - surface as f32,
                    false => 0.0,
                };
            }
        });
        map
    }
}
