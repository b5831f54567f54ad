//! A few colours for many regions: k-means in Lab, weighted by area.

use rayon::prelude::*;

use super::Regions;
use crate::raster::Space;

pub(super) const MOST_COLORS: usize = 1024;
/// The palette is fitted to at most this many regions, picked by area.
const MOST_FITTED: usize = 8192;
const ROUNDS: usize = 20;

#[derive(Clone)]
pub(super) struct Palette {
    /// Each region's entry, from label 1 on. Entries count from 1, in order of first use.
    pub entries: Vec<i64>,
    /// For each label, 0 included, its entry's mean in each band.
    pub paints: Vec<f64>,
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

fn nearest(centres: &[f64], point: &[f64]) -> usize {
    let distances = centres
        .chunks_exact(point.len())
        .map(|centre| distance(centre, point).to_bits());
    distances
        .enumerate()
        .min_by_key(|entry| entry.1)
        .map_or(0, |entry| entry.0)
}

/// The weighted mean of the points in each group. Coordinates that are not finite are left out.
fn group_means<'a>(
    groups: usize,
    axes: usize,
    members: impl Iterator<Item = (usize, &'a [f64], f64)>,
) -> Vec<f64> {
    let mut means = vec![(f64::NAN, 0.0); groups * axes];
    for (group, point, weight) in members {
        for ((mean, total), value) in means[group * axes..]
            .iter_mut()
            .zip(point)
            .filter(|entry| entry.1.is_finite())
        {
            *total += weight;
            // In halves, since the whole difference of two samples may overflow.
            let half = (value / 2.0 - *mean / 2.0) * (weight / *total);
            *mean = if mean.is_nan() {
                *value
            } else {
                (*mean + half + half).clamp(f64::MIN, f64::MAX)
            };
        }
    }
    means.into_iter().map(|mean| mean.0).collect()
}

impl Palette {
    pub fn new(regions: &Regions, colors: usize) -> Self {
        let (bands, labels) = (regions.image.bands(), &regions.labels);
        let mut areas = vec![0.0; labels.count() + 1];
        (0..labels.height())
            .flat_map(|y| labels.runs(y))
            .for_each(|(label, run)| areas[label] += run.len() as f64);
        let (areas, means) = (&areas[1..], &regions.means()[bands..]);
        let mut points = regions.brightness(means);
        if regions.image.is_rgb() {
            points
                .as_chunks_mut::<3>()
                .0
                .iter_mut()
                .for_each(|color| *color = Space::lab_of_srgb(*color));
        } else if bands == 1
            && (regions.image.white() == 255.0 || regions.image.metadata.white.is_some())
        {
            points
                .iter_mut()
                .for_each(|grey| *grey = Space::lab_of_srgb([*grey; 3])[0]);
        }
        let centres = fit(&pick(&points, areas), colors);
        let (mut numbers, mut used) = (vec![0; colors], 0);
        let mut number = |centre: usize| {
            if numbers[centre] == 0 {
                used += 1;
                numbers[centre] = used;
            }
            numbers[centre]
        };
        let nearest: Vec<usize> = points
            .par_chunks_exact(bands)
            .map(|point| nearest(&centres, point))
            .collect();
        let entries: Vec<usize> = nearest.into_iter().map(&mut number).collect();
        let members = entries
            .iter()
            .zip(means.chunks_exact(bands))
            .zip(areas)
            .map(|((&entry, mean), &area)| (entry, mean, area));
        let table = group_means(used + 1, bands, members);
        let paints = [&0]
            .into_iter()
            .chain(&entries)
            .flat_map(|entry| &table[entry * bands..][..bands])
            .copied()
            .collect();
        Self {
            entries: entries.into_iter().map(|entry| entry as i64).collect(),
            paints,
        }
    }
}

/// The points to fit, with their weights: all of them, or those met at even steps through the total area.
fn pick<'a>(points: &'a [f64], areas: &[f64]) -> Vec<(&'a [f64], f64)> {
    let step = if areas.len() > MOST_FITTED {
        areas.iter().sum::<f64>() / MOST_FITTED as f64
    } else {
        1.0
    };
    let mut passed = 0.0;
    let steps_within = |area: &f64| {
        passed += area;
        (passed / step).floor() - ((passed - area) / step).floor()
    };
    points
        .chunks_exact((points.len() / areas.len().max(1)).max(1))
        .zip(areas.iter().map(steps_within))
        .filter(|point| point.1 > 0.0)
        .collect()
}

/// Starts each new centre at the point that is worst served, weight counted, so nothing is random.
fn fit(points: &[(&[f64], f64)], colors: usize) -> Vec<f64> {
    let (mut centres, mut distances) = (Vec::new(), vec![1e9; points.len()]);
    for _ in 0..colors {
        let errors = points
            .iter()
            .zip(&distances)
            .map(|((point, weight), distance)| (point, weight * distance));
        let Some((&worst, _)) = errors
            .filter(|entry| entry.1 > 0.0)
            .max_by(|a, b| a.1.total_cmp(&b.1))
        else {
            break;
        };
        centres.extend_from_slice(worst);
        distances
            .iter_mut()
            .zip(points)
            .for_each(|(least, point)| *least = distance(point.0, worst).min(*least));
    }
    let axes = points.first().map_or(1, |point| point.0.len());
    for _ in 0..ROUNDS {
        let members: Vec<_> = points
            .par_iter()
            .map(|&(point, weight)| (nearest(&centres, point), point, weight))
            .collect();
        let moved = group_means(centres.len() / axes, axes, members.into_iter());
        centres
            .iter_mut()
            .zip(moved)
            .for_each(|(centre, moved)| *centre = if moved.is_nan() { *centre } else { moved });
    }
    centres
}
