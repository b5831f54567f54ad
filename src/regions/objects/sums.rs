//! The cues added up over each region and along each border. They add again when regions merge.

use std::ops::{AddAssign, Mul, Range};

use super::cues::{BINS, Cues, area, edge, histogram};
use super::thumbnail::Thumbnail;
use crate::regions::{Border, Labels};

/// The sums of colour, texture and position over one region, from which the merging model's inputs
/// follow. Lengths and areas are in thumbnail pixels, and positions run from 0 to 1.
#[derive(Clone, Default)]
pub(super) struct RegionSums {
    pub area: f64,
    pub place: Moments,
    pub cues: [f64; area::COUNT],
    pub histograms: [[f32; BINS]; histogram::COUNT],
    /// The length and the summed edge strengths of all the region's borders with other regions.
    pub outline: BorderSums,
    /// The length over which the region touches the picture's top edge, its bottom edge, and its
    /// two sides, in thumbnail pixels.
    pub frame: [f64; 3],
}

/// The sums of edge strengths and of position along the border between two regions. Lengths are in
/// thumbnail pixels.
#[derive(Clone, Default)]
pub(super) struct BorderSums {
    pub length: f64,
    /// The total length of the border's horizontal pixel edges, in thumbnail pixels.
    pub level: f64,
    pub place: Moments,
    pub cues: [f64; edge::COUNT],
    /// The sums along the border of the square roots of the lightness and chroma gradients.
    /// Compared with the plain sums, they are low where a border has weak stretches.
    pub roots: [f64; 2],
}

/// Weighted sums of x and y, and of their squares.
#[derive(Clone, Default)]
pub(super) struct Moments {
    first: [f64; 2],
    second: [f64; 2],
}

fn add<T: Copy + AddAssign + Mul<Output = T>>(sums: &mut [T], other: &[T], factor: T) {
    for (sum, &value) in sums.iter_mut().zip(other) {
        *sum += factor * value;
    }
}

impl Moments {
    fn of([x, y]: [f64; 2]) -> Self {
        Self {
            first: [x, y],
            second: [x * x, y * y],
        }
    }

    fn add(&mut self, other: &Self, factor: f64) {
        add(&mut self.first, &other.first, factor);
        add(&mut self.second, &other.second, factor);
    }

    /// Returns the mean of x and of y, given the total weight.
    pub fn mean(&self, weight: f64) -> [f64; 2] {
        self.first.map(|sum| sum / weight)
    }

    /// Returns the standard deviation of x and of y, given the total weight.
    pub fn spread(&self, weight: f64) -> [f64; 2] {
        let mean = self.mean(weight);
        [0, 1].map(|axis| {
            let variance = self.second[axis] / weight - mean[axis].powi(2);
            variance.max(0.0).sqrt()
        })
    }
}

impl BorderSums {
    pub fn add(&mut self, other: &Self, factor: f64) {
        self.length += factor * other.length;
        self.level += factor * other.level;
        self.place.add(&other.place, factor);
        add(&mut self.cues, &other.cues, factor);
        add(&mut self.roots, &other.roots, factor);
    }
}

impl RegionSums {
    pub fn add(&mut self, other: &Self) {
        self.area += other.area;
        self.place.add(&other.place, 1.0);
        add(&mut self.cues, &other.cues, 1.0);
        add(
            self.histograms.as_flattened_mut(),
            other.histograms.as_flattened(),
            1.0,
        );
        self.outline.add(&other.outline, 1.0);
        add(&mut self.frame, &other.frame, 1.0);
    }
}

/// Sums the measurements in `cues` over each region of `labels` and along each border. Returns the
/// sums by label, the sums by border, and the borders in the same order.
pub(super) fn sum(
    thumbnail: &Thumbnail,
    cues: &Cues,
    labels: &Labels,
) -> (Vec<RegionSums>, Vec<BorderSums>, Vec<Border>) {
    let (mut regions, (sums, borders)) = rayon::join(
        || over_regions(thumbnail, cues, labels),
        || along_borders(thumbnail, cues, labels),
    );
    for (sums, border) in sums.iter().zip(&borders) {
        for label in border.labels() {
            regions[label as usize].outline.add(sums, 1.0);
        }
    }
    (regions, sums, borders)
}

fn over_regions(thumbnail: &Thumbnail, cues: &Cues, labels: &Labels) -> Vec<RegionSums> {
    let [left, top] = thumbnail.origin();
    let [_, height] = thumbnail.size();
    let mut regions = vec![RegionSums::default(); labels.count() + 1];
    for y in 0..height {
        for (label, run) in labels.runs(top + y).filter(|&(label, _)| label != 0) {
            let run = run.start - left..run.end - left;
            add_frame(&mut regions[label], thumbnail, &run, y);
            add_run(&mut regions[label], thumbnail, cues, &run, y);
        }
    }
    for region in &mut regions {
        for counts in &mut region.histograms[..histogram::ORDERED] {
            *counts = smoothed(counts);
        }
    }
    regions
}

/// Adds to `region` the length over which a run of its pixels in row `y` touches the picture's top,
/// bottom and sides.
fn add_frame(region: &mut RegionSums, thumbnail: &Thumbnail, run: &Range<usize>, y: usize) {
    let [width, height] = thumbnail.size();
    let pixel = thumbnail.pixel_side();
    let [top, bottom, sides] = &mut region.frame;
    *top += f64::from(y == 0) * run.len() as f64 * pixel;
    *bottom += f64::from(y + 1 == height) * run.len() as f64 * pixel;
    *sides += (f64::from(run.start == 0) + f64::from(run.end == width)) * pixel;
}

/// Adds a run of full-size pixels in row `y` to the sums of `region`. Each thumbnail pixel that the
/// run crosses adds its colour and texture from `cues`, weighted by the area covered.
fn add_run(
    region: &mut RegionSums,
    thumbnail: &Thumbnail,
    cues: &Cues,
    run: &Range<usize>,
    y: usize,
) {
    let factor = thumbnail.factor;
    let pixel = thumbnail.pixel_side();
    let first_cell = thumbnail.cell([0, y]);
    for column in run.start / factor..run.end.div_ceil(factor) {
        let cell = first_cell + column;
        let start = run.start.max(column * factor);
        let end = run.end.min((column + 1) * factor);
        let weight = (end - start) as f64 * pixel * pixel;
        let middle = thumbnail.place([(start + end) as f64 / 2.0, y as f64 + 0.5]);

        region.area += weight;
        region.place.add(&Moments::of(middle), weight);
        for (sum, plane) in region.cues.iter_mut().zip(&cues.area) {
            *sum += weight * f64::from(plane.values[cell]);
        }
        for (counts, bins) in region.histograms.iter_mut().zip(&cues.bins) {
            // The remainder changes nothing, and spares a bounds check.
            counts[usize::from(bins[cell]) % BINS] += weight as f32;
        }
    }
}

fn smoothed(counts: &[f32; BINS]) -> [f32; BINS] {
    std::array::from_fn(|bin| {
        let below = counts[bin.saturating_sub(1)];
        let above = counts[(bin + 1).min(BINS - 1)];
        (below + 2.0 * counts[bin] + above) / 4.0
    })
}

fn along_borders(
    thumbnail: &Thumbnail,
    cues: &Cues,
    labels: &Labels,
) -> (Vec<BorderSums>, Vec<Border>) {
    let [left, top] = thumbnail.origin();
    let pixel = thumbnail.pixel_side();
    let mut sums = Vec::new();
    let borders = labels.scan_borders(|border, [x, y], axis| {
        if border >= sums.len() {
            sums.resize_with(border + 1, BorderSums::default);
        }
        let unit = at_pixel_edge(thumbnail, cues, [x - left, y - top], axis);
        sums[border].add(&unit, pixel);
    });
    (sums, borders)
}

/// Returns what a unit length of border between `pixel` and the one before it along `axis` adds to
/// a border's sums: its position, its direction, and each edge strength averaged over both sides.
#[inline]
fn at_pixel_edge(thumbnail: &Thumbnail, cues: &Cues, pixel: [usize; 2], axis: usize) -> BorderSums {
    let [before, after] = thumbnail.cells_across(pixel, axis);
    let means: [f64; edge::COUNT] = std::array::from_fn(|cue| {
        let values = &cues.edge[cue].values;
        f64::from(values[before] + values[after]) / 2.0
    });
    BorderSums {
        length: 1.0,
        level: axis as f64,
        place: Moments::of(thumbnail.place(pixel.map(|index| index as f64))),
        cues: means,
        roots: [means[edge::LIGHTNESS].sqrt(), means[edge::CHROMA].sqrt()],
    }
}
