//! The cues added up over each region and along each border. They add again when regions merge.

use super::cues::{AREA_CUES, BINS, Cues, EDGE_CUES, HISTOGRAMS, SCALES};
use super::thumbnail::Thumbnail;
use crate::regions::{Border, Labels};

/// Lengths and areas are in cells of the thumbnail, and places run from 0 to 1.
#[derive(Clone, Default)]
pub(super) struct RegionSums {
    pub area: f64,
    /// x, y, x² and y².
    pub place: [f64; 4],
    pub cues: [f64; AREA_CUES],
    pub histograms: [[f32; BINS]; HISTOGRAMS],
    /// All its borders together.
    pub outline: BorderSums,
    /// The length along the top, the bottom, and the sides of the picture.
    pub frame: [f64; 3],
}

#[derive(Clone, Default)]
pub(super) struct BorderSums {
    pub length: f64,
    /// The length that runs level.
    pub level: f64,
    pub place: [f64; 4],
    pub cues: [f64; EDGE_CUES],
    /// The square roots of the first two cues, whose mean falls where a border has weak stretches.
    pub roots: [f64; 2],
}

fn add<T: Copy + std::ops::AddAssign + std::ops::Mul<Output = T>>(
    sums: &mut [T],
    other: &[T],
    factor: T,
) {
    sums.iter_mut()
        .zip(other)
        .for_each(|(sum, &value)| *sum += factor * value);
}

impl BorderSums {
    pub fn add(&mut self, other: &Self, factor: f64) {
        self.length += factor * other.length;
        self.level += factor * other.level;
        add(&mut self.place, &other.place, factor);
        add(&mut self.cues, &other.cues, factor);
        add(&mut self.roots, &other.roots, factor);
    }
}

impl RegionSums {
    pub fn add(&mut self, other: &Self) {
        self.area += other.area;
        add(&mut self.place, &other.place, 1.0);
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
        border
            .labels()
            .iter()
            .for_each(|&label| regions[label as usize].outline.add(sums, 1.0));
    }
    (regions, sums, borders)
}

fn place(thumbnail: &Thumbnail, x: f64, y: f64) -> [f64; 4] {
    let (x, y) = (
        x / thumbnail.area.columns.len() as f64,
        y / thumbnail.area.rows.len() as f64,
    );
    [x, y, x * x, y * y]
}

fn over_regions(thumbnail: &Thumbnail, cues: &Cues, labels: &Labels) -> Vec<RegionSums> {
    let Thumbnail { area, factor, lab } = thumbnail;
    let (mut regions, pixel) = (
        vec![RegionSums::default(); labels.count() + 1],
        1.0 / *factor as f64,
    );
    for (y, row) in area.rows.clone().enumerate() {
        for (label, run) in labels.runs(row).filter(|run| run.0 != 0) {
            let (region, mut x, end) = (
                &mut regions[label],
                run.start - area.columns.start,
                run.end - area.columns.start,
            );
            region.frame[0] += f64::from(y == 0) * run.len() as f64 * pixel;
            region.frame[1] += f64::from(row + 1 == area.rows.end) * run.len() as f64 * pixel;
            region.frame[2] += (f64::from(x == 0) + f64::from(end == area.columns.len())) * pixel;
            for column in x / factor..end.div_ceil(*factor) {
                let (cell, next) = (
                    y / factor * lab[0].width + column,
                    end.min((column + 1) * factor),
                );
                let weight = (next - x) as f64 * pixel * pixel;
                region.area += weight;
                add(
                    &mut region.place,
                    &place(thumbnail, (x + next) as f64 / 2.0, y as f64 + 0.5),
                    weight,
                );
                region
                    .cues
                    .iter_mut()
                    .zip(&cues.area)
                    .for_each(|(sum, plane)| *sum += weight * f64::from(plane.values[cell]));
                for (histogram, bins) in region.histograms.iter_mut().zip(&cues.bins) {
                    histogram[usize::from(bins[cell]) % BINS] += weight as f32;
                }
                x = next;
            }
        }
    }
    for histogram in regions
        .iter_mut()
        .flat_map(|region| &mut region.histograms[..SCALES])
    {
        let old = *histogram;
        *histogram = std::array::from_fn(|bin| {
            (old[bin.saturating_sub(1)] + 2.0 * old[bin] + old[(bin + 1).min(BINS - 1)]) / 4.0
        });
    }
    regions
}

fn along_borders(
    thumbnail: &Thumbnail,
    cues: &Cues,
    labels: &Labels,
) -> (Vec<BorderSums>, Vec<Border>) {
    let Thumbnail { area, factor, lab } = thumbnail;
    let (mut sums, size) = (
        Vec::<BorderSums>::new(),
        [area.columns.len(), area.rows.len()],
    );
    let borders = labels.scan_borders(|border, [x, y], axis| {
        let here = [x - area.columns.start, y - area.rows.start];
        let [mut before, mut after] = [here; 2];
        before[axis] = here[axis].saturating_sub(factor.div_ceil(2));
        after[axis] = (here[axis] + factor / 2).min(size[axis] - 1);
        let [before, after] = [before, after].map(|[x, y]| y / factor * lab[0].width + x / factor);
        let cues: [f64; EDGE_CUES] = std::array::from_fn(|cue| {
            f64::from(cues.edge[cue].values[before] + cues.edge[cue].values[after]) / 2.0
        });
        let (place, roots) = (
            place(thumbnail, here[0] as f64, here[1] as f64),
            [cues[0].sqrt(), cues[1].sqrt()],
        );
        sums.resize_with(sums.len().max(border + 1), BorderSums::default);
        sums[border].add(
            &BorderSums {
                length: 1.0,
                level: axis as f64,
                place,
                cues,
                roots,
            },
            1.0 / *factor as f64,
        );
    });
    (sums, borders)
}
