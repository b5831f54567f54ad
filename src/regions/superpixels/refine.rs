//! Moving single pixels across the borders of superpixels. None vanishes or comes apart.

use std::ops::Range;

use super::points::{Groups, PixelPoints, squared_distance};
use super::ward::MOST_AREA;
use crate::error::Result;
use crate::progress::Progress;
use crate::regions::Labels;

/// Smoothness penalty for each of a pixel's eight neighbours that lies in another superpixel, in
/// squared multiples of the filter's range. Set by hand: a larger value gives smoother borders,
/// which follow edges less closely.
const BORDER_PRICE: f32 = 1.0;
/// Number of pixels that are tested at once, to pass quickly over the inside of a region.
const STRETCH: usize = 8;
/// The offsets of a pixel's eight neighbours, clockwise from the top. Those at even indices share
/// an edge with it.
const AROUND: [[isize; 2]; 8] = [
    [0, -1],
    [1, -1],
    [1, 0],
    [1, 1],
    [0, 1],
    [-1, 1],
    [-1, 0],
    [-1, -1],
];

/// Moves border pixels to the superpixel that suits them best, and renumbers the labels in order of
/// first pixel.
pub(super) fn refine(
    points: &PixelPoints,
    labels: Labels,
    mean_area: f64,
    progress: &Progress,
) -> Result<Labels> {
    let height = labels.height();
    let count = labels.count();
    let mut sweeper = Sweeper {
        points,
        groups: Groups::of(points, &labels),
        most_area: (MOST_AREA * mean_area) as u32,
        labels: labels.into_vec(),
    };
    for is_backwards in [false, true] {
        progress.check()?;
        sweeper.sweep(is_backwards);
    }
    Ok(Labels::from_parts(points.width, height, count, sweeper.labels).pieces())
}

struct Sweeper<'a> {
    points: &'a PixelPoints,
    /// The superpixels' areas, which follow each move, and their means, which stay as they were.
    groups: Groups,
    most_area: u32,
    labels: Vec<u32>,
}

impl Sweeper<'_> {
    /// Visits every border pixel once, in raster order or its reverse, and moves it to the
    /// superpixel that suits it best. A border can move far only in the direction of a sweep, so
    /// sweeps go both ways.
    fn sweep(&mut self, is_backwards: bool) {
        let width = self.points.width;
        let height = self.points.height();
        let along = |step: usize, len: usize| if is_backwards { len - 1 - step } else { step };
        for y in (0..height).map(|step| along(step, height)) {
            for first in (0..width.div_ceil(STRETCH))
                .map(|step| along(step, width.div_ceil(STRETCH)) * STRETCH)
            {
                let columns = first..width.min(first + STRETCH);
                if self.is_one_region(&columns, y, height) {
                    continue;
                }
                for x in (0..columns.len()).map(|step| first + along(step, columns.len())) {
                    self.reconsider([x, y], height);
                }
            }
        }
    }

    /// Returns whether `columns` of row `y`, and all pixels that share an edge with them, have one
    /// label.
    #[inline(always)]
    fn is_one_region(&self, columns: &Range<usize>, y: usize, height: usize) -> bool {
        let width = self.points.width;
        let row = |y: usize| &self.labels[y * width..][..width];
        let first = row(y)[columns.start];
        let differences =
            |labels: &[u32]| labels.iter().fold(0, |bits, label| bits | label ^ first);
        let wider = columns.start.saturating_sub(1)..width.min(columns.end + 1);
        let above = differences(&row(y.saturating_sub(1))[columns.clone()]);
        let below = differences(&row((y + 1).min(height - 1))[columns.clone()]);
        above | below | differences(&row(y)[wider]) == 0
    }

    /// Moves a pixel to the adjacent superpixel where it costs least, if its own stays connected.
    #[inline(always)]
    fn reconsider(&mut self, [x, y]: [usize; 2], height: usize) {
        let width = self.points.width;
        let current = self.labels[y * width + x];
        let mut around = [0; AROUND.len()];
        for (label, [right, down]) in around.iter_mut().zip(AROUND) {
            let [x, y] = [x.wrapping_add_signed(right), y.wrapping_add_signed(down)];
            if x < width && y < height {
                *label = self.labels[y * width + x];
            }
        }
        if current == 0 || !can_leave(current, &around) {
            return;
        }
        let color = self.points.color(y * width + x);
        let position = self.points.position([x, y]);
        let energy = |label: u32| {
            let (mean_color, mean_position) = self.groups.mean(label).split_at(color.len());
            let alike = around.iter().filter(|&&other| other == label).count();
            squared_distance(color, mean_color) + squared_distance(&position, mean_position)
                - BORDER_PRICE * alike as f32
        };
        let mut best = current;
        let mut least = energy(current);
        let mut latest = current;
        for &other in around.iter().step_by(2) {
            if other != current
                && other != latest
                && other != 0
                && self.groups.areas[other as usize] < self.most_area
            {
                latest = other;
                let energy = energy(other);
                if energy < least {
                    best = other;
                    least = energy;
                }
            }
        }
        self.groups.areas[current as usize] -= 1;
        self.groups.areas[best as usize] += 1;
        self.labels[y * width + x] = best;
    }
}

/// Returns whether a pixel can leave `region`, given the labels `around` it. The region must touch
/// it along an edge, and stay connected around it.
#[inline(always)]
fn can_leave(region: u32, around: &[u32; 8]) -> bool {
    let is_in = |index: usize| around[index % 8] == region;
    // Each stretch of the region around the pixel is counted at its last side.
    let ends_stretch = |&side: &usize| is_in(side) & !(is_in(side + 1) & is_in(side + 2));
    [0, 2, 4, 6].into_iter().filter(ends_stretch).count() == 1
}
