//! Range checks for values that both [`Options`](super::Options) and the single stages accept. Each
//! returns the value if it is allowed, and otherwise an error that names the option.

use std::ops::RangeInclusive;

use super::palette::MOST_COLORS;
use crate::error::{Result, ensure};

pub(super) fn within(name: &str, value: f64, bounds: RangeInclusive<f64>) -> Result<f64> {
    let (least, most) = (bounds.start(), bounds.end());
    ensure!(
        bounds.contains(&value),
        InvalidOption,
        "`{name}` must be from {least} to {most}, not {value}"
    );
    Ok(value)
}

pub fn not_negative(name: &str, value: f64) -> Result<f64> {
    ensure!(
        value >= 0.0 && value.is_finite(),
        InvalidOption,
        "`{name}` must be 0 or more, not {value}"
    );
    Ok(value)
}

pub fn count(name: &str, value: usize) -> Result<usize> {
    ensure!(value > 0, InvalidOption, "`{name}` must be at least 1");
    Ok(value)
}

pub fn merge(strength: f64) -> Result<f64> {
    within("merge", strength, 0.0..=1.0)
}

pub fn compactness(value: f64) -> Result<f64> {
    within("compactness", value, 1e-3..=1e3)
}

pub fn colors(count: usize) -> Result<usize> {
    within("colors", count as f64, 1.0..=MOST_COLORS as f64).map(|_| count)
}

/// Returns the column and row of a point, if it lies inside an image of this width and height.
pub fn pixel([x, y]: [i64; 2], [width, height]: [usize; 2]) -> Result<[usize; 2]> {
    ensure!(
        (0..width as i64).contains(&x) && (0..height as i64).contains(&y),
        InvalidOption,
        "the point {x},{y} is outside the picture, which is {width}×{height}; \
         points count from 0,0 at the top left"
    );
    Ok([x as usize, y as usize])
}
