//! A few colours for many regions: k-means in Lab, weighted by area.

use rayon::prelude::*;

use super::Regions;
use crate::kmeans::{self, Mean, Point, RunningMean};
use crate::raster::{SampleType, Space};
use crate::regions::Labels;

pub(super) const MOST_COLORS: usize = 1024;
/// The palette is fitted to at most this many regions, picked by area.
const MOST_FITTED: usize = 8192;
const ROUNDS: usize = 20;

/// A point's squared distance from the seeds while there are none: more than any real one.
const UNSERVED: f64 = 1e9;

#[derive(Clone)]
pub(super) struct Palette {
    entries: Vec<usize>,
    paints: Vec<f64>,
}

impl Palette {
    pub fn new(regions: &Regions, colors: usize) -> Self {
        let bands = regions.image.bands();
        let areas = areas(&regions.labels);
        let means = &regions.means()[bands..];
        let positions = perceived_colors(regions, means);

        let centres = fit(&pick(&positions, bands, &areas), colors);
        let clusters: Vec<usize> = positions
            .par_chunks_exact(bands)
            .map(|position| nearest(&centres, position))
            .collect();
        let entries = number_by_first_use(&clusters, colors);

        // The paints are means of the samples themselves, so nothing is converted back from Lab.
        let points = means
            .chunks_exact(bands)
            .zip(areas)
            .map(|(position, weight)| Point { position, weight });
        let table: Vec<RunningMean> =
            kmeans::means(colors + 1, bands, entries.iter().copied().zip(points));
        let mut paints = vec![f64::NAN; bands];
        for entry in &entries {
            let paint = &table[entry * bands..][..bands];
            paints.extend(paint.iter().map(|mean| mean.get().unwrap_or(f64::NAN)));
        }
        Self { entries, paints }
    }

    /// Each region's entry, from label 1 on. Entries count from 1, in order of first use.
    pub fn entries(&self) -> &[usize] {
        &self.entries
    }

    /// For each label, 0 included, its entry's mean in each band.
    pub fn paints(&self) -> &[f64] {
        &self.paints
    }
}

/// Each region's pixels, from label 1 on.
fn areas(labels: &Labels) -> Vec<f64> {
    let mut areas = vec![0.0; labels.count() + 1];
    for y in 0..labels.height() {
        for (label, run) in labels.runs(y) {
            areas[label] += run.len() as f64;
        }
    }
    areas.split_off(1)
}

/// `means` in Lab if the image is a photo, and else as brightness on a screen.
fn perceived_colors(regions: &Regions, means: &[f64]) -> Vec<f64> {
    let image = &regions.image;
    let mut colors = regions.brightness(means);
    if image.is_rgb() {
        for color in colors.as_chunks_mut::<3>().0 {
            *color = Space::lab_of_srgb(*color);
        }
    } else if image.bands() == 1
        && (image.sample_type() == SampleType::U8 || image.metadata.white.is_some())
    {
        for grey in &mut colors {
            *grey = Space::lab_of_srgb([*grey; 3])[0];
        }
    }
    colors
}

/// Renumbers `clusters`, which are all under `limit`, from 1.
fn number_by_first_use(clusters: &[usize], limit: usize) -> Vec<usize> {
    let mut numbers = vec![0; limit];
    let mut used = 0;
    for &cluster in clusters {
        if numbers[cluster] == 0 {
            used += 1;
            numbers[cluster] = used;
        }
    }
    clusters.iter().map(|&cluster| numbers[cluster]).collect()
}

/// The points to fit: all of them, or those met at even steps through the total area.
fn pick<'a>(positions: &'a [f64], axes: usize, areas: &[f64]) -> Vec<Point<'a, f64>> {
    let step = if areas.len() > MOST_FITTED {
        areas.iter().sum::<f64>() / MOST_FITTED as f64
    } else {
        1.0
    };
    let mut passed = 0.0;
    let mut points = Vec::new();
    for (position, area) in positions.chunks_exact(axes).zip(areas) {
        passed += area;
        let weight = (passed / step).floor() - ((passed - area) / step).floor();
        if weight > 0.0 {
            points.push(Point { position, weight });
        }
    }
    points
}

/// At most `colors` centres, one after another.
fn fit(points: &[Point<f64>], colors: usize) -> Vec<f64> {
    let mut centres = seeds(points, colors);
    kmeans::refine::<_, RunningMean>(&mut centres, points, ROUNDS, |centres| {
        points
            .par_iter()
            .map(|point| nearest(centres, point.position))
            .collect()
    });
    centres
}

/// Starts each new centre at the point that is worst served, weight counted, so nothing is random.
fn seeds(points: &[Point<f64>], colors: usize) -> Vec<f64> {
    let mut centres = Vec::new();
    let mut distances = vec![UNSERVED; points.len()];
    for _ in 0..colors {
        let worst = points
            .iter()
            .zip(&distances)
            .map(|(point, distance)| (point.position, point.weight * distance))
            .filter(|&(_, error)| error > 0.0)
            .max_by(|(_, a), (_, b)| a.total_cmp(b));
        let Some((seed, _)) = worst else {
            break;
        };
        centres.extend_from_slice(seed);
        for (least, point) in distances.iter_mut().zip(points) {
            *least = squared_distance(point.position, seed).min(*least);
        }
    }
    centres
}

fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

fn nearest(centres: &[f64], position: &[f64]) -> usize {
    // The bits of floats that are not negative order like the floats.
    centres
        .chunks_exact(position.len())
        .map(|centre| squared_distance(centre, position).to_bits())
        .enumerate()
        .min_by_key(|&(_, distance)| distance)
        .map_or(0, |(number, _)| number)
}
