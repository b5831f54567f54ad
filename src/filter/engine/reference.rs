//! The climb as [`Spec`] defines it, one point and one sample at a time. Other back ends are tested
//! against this one.

use super::axes::Axes;
use super::block::PixelXy;
use super::climbs::{ClimbTally, Climbs, shift_between};
use super::planes::Planes;
use super::spec::Spec;
use crate::error::Result;

/// A way to find the samples near a point.
pub(super) trait SampleFinder: Sync {
    /// Calls `visit` with the column and row of every pixel within the kernel's radius of `point`,
    /// in position and colour together, and perhaps of others.
    fn visit(&self, point: &[i32], visit: impl FnMut(usize, usize));
}

/// Runs mean shift from each of `pixels` in turn, in scalar code, and writes each one's
/// displacement to its mode to `shifts`.
pub(super) fn climb(
    climbs: Climbs,
    neighbours: &impl SampleFinder,
    pixels: &[PixelXy],
    shifts: &mut [i16],
) -> Result<ClimbTally> {
    let axes = climbs.block.axes().count();
    let climb_tile = |start: &mut Vec<i32>, pixels: &[PixelXy], shifts: &mut [i16]| {
        let mut tally = ClimbTally::default();
        for (index, (&pixel, shift)) in pixels.iter().zip(shifts.chunks_exact_mut(axes)).enumerate()
        {
            climbs.progress.check()?;
            for axis in 0..axes {
                climbs.block.starts(&[pixel], axis, &mut start[axis..=axis]);
            }
            let mut point = start.clone();
            match climb_from(climbs, neighbours, &mut point) {
                Some(steps) => tally.steps += steps as u64,
                None => tally.strays.push(index),
            }
            for axis in 0..axes {
                shift[axis] = shift_between(start[axis], point[axis]);
            }
        }
        Ok(tally)
    };
    climbs.by_tiles(pixels, shifts, || vec![0; axes], climb_tile)
}

/// Moves `point` to its mode by mean shift. Returns the number of steps, or `None` if it left the
/// rectangle of the image that is loaded.
fn climb_from(climbs: Climbs, neighbours: &impl SampleFinder, point: &mut [i32]) -> Option<usize> {
    let Climbs { block, spec, .. } = climbs;
    for taken in 0..spec.max_steps() {
        if !Axes::SPATIAL
            .iter()
            .all(|&axis| block.covered()[axis].contains(&point[axis]))
        {
            return None;
        }
        if step(block.samples(), spec, neighbours, point) < spec.least_step() {
            return Some(taken + 1);
        }
    }
    Some(spec.max_steps())
}

/// Moves `point` to the weighted mean of the samples in reach, and returns the move's squared
/// length.
fn step(samples: &Planes, spec: &Spec, neighbours: &impl SampleFinder, point: &mut [i32]) -> i32 {
    let mut total_weight = 0;
    let mut sums = vec![0; point.len()];
    let mut sample = vec![0; point.len()];
    neighbours.visit(point, |column, row| {
        read_sample(samples, column, row, &mut sample);
        let differences = sample
            .iter()
            .zip(&*point)
            .map(|(sample, point)| sample - point);
        let squares = differences
            .clone()
            .map(|difference| difference.saturating_mul(difference));
        let distance = squares.fold(0, i32::saturating_add);
        if distance <= spec.limit() {
            let weight = spec.weight(distance);
            total_weight += weight;
            for (sum, difference) in sums.iter_mut().zip(differences) {
                *sum += weight * difference;
            }
        }
    });
    let mut length = 0;
    for (coordinate, sum) in point.iter_mut().zip(sums) {
        let units = spec.step(sum, total_weight);
        *coordinate += units;
        length += units * units;
    }
    length
}

/// Writes a sample's coordinates to `point`, as many as it holds.
pub(super) fn read_sample(samples: &Planes, column: usize, row: usize, point: &mut [i32]) {
    point[Axes::X] = samples.shape().position(column);
    point[Axes::Y] = samples.shape().position(row);
    for (channel, color) in point[Axes::color(0)..].iter_mut().enumerate() {
        *color = samples.channel(channel).at(column, row);
    }
}

/// A brute-force search, which proposes every sample in the square around a point.
#[cfg(test)]
pub(super) struct Square<'a>(pub Climbs<'a>);

#[cfg(test)]
impl SampleFinder for Square<'_> {
    fn visit(&self, point: &[i32], mut visit: impl FnMut(usize, usize)) {
        let samples = self.0.block.samples();
        let shape = samples.shape();
        let reach = self.0.spec.reach();
        let near = |axis: usize| {
            let is_near =
                move |index: &usize| (shape.position(*index) - point[axis]).abs() <= reach;
            (0..shape.size[axis]).filter(is_near).collect::<Vec<_>>()
        };
        let columns = near(Axes::X);
        for row in near(Axes::Y) {
            for &column in columns
                .iter()
                .filter(|&&column| samples.has_data(column, row))
            {
                visit(column, row);
            }
        }
    }
}
