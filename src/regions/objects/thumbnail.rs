//! The picture in Lab at about the size that the model was fitted on, so that it works at any resolution.

use rayon::prelude::*;

use super::plane::Plane;
use crate::filter::Modes;
use crate::raster::{Colors, Rect, Space};
use crate::regions::Labels;
use crate::simd;

/// The most cells: twice the pixels of the photos that the model was fitted on.
const MOST_CELLS: usize = 310_000;
/// Bands that are no photo are scaled so that their range counts as this many ΔE.
const DELTA_E_PER_RANGE: f64 = 6.0;

pub(super) struct Thumbnail {
    /// The box around the pixels with data.
    pub area: Rect,
    /// Pixels per cell, along each axis.
    pub factor: usize,
    pub lab: [Plane; 3],
}

impl Thumbnail {
    pub fn new(modes: &Modes, labels: &Labels) -> Self {
        let area = bounding_box(labels);
        let size = |factor: usize| {
            [
                area.columns.len().div_ceil(factor),
                area.rows.len().div_ceil(factor),
            ]
        };
        let cells = |factor: usize| size(factor)[0] * size(factor)[1];
        let nearest = ((2 * cells(1)) as f64 / MOST_CELLS as f64)
            .sqrt()
            .round()
            .max(1.0) as usize;
        let factor = (nearest..)
            .find(|&factor| cells(factor) <= 2 * MOST_CELLS)
            .unwrap_or(nearest);
        let [width, height] = size(factor);

        let own = modes.colors();
        let is_photo = own.space != Space::Raw || own.is_photo();
        let photo = is_photo.then(|| Colors {
            space: Space::Lab,
            ..own.clone()
        });
        let limits = if is_photo {
            Vec::new()
        } else {
            modes.tame_limits()
        };
        let (colors, channels, len) = (
            photo.as_ref().unwrap_or(own),
            own.channels(),
            area.columns.len(),
        );
        let row_of_cells = |row: usize| {
            let (mut sums, mut values) =
                (vec![0.0; width * (channels + 1)], vec![0.0; len * channels]);
            for y in area.rows.clone().skip(row * factor).take(factor) {
                simd::widened(
                    simd::level(),
                    #[inline(always)]
                    || colors.read(y * labels.width() + area.columns.start, &mut values),
                );
                for (plane, &[low, high]) in values.chunks_exact_mut(len).zip(&limits) {
                    plane
                        .iter_mut()
                        .for_each(|value| *value = value.clamp(low, high));
                }
                let cells = sums
                    .chunks_exact_mut(channels + 1)
                    .zip(labels.row(y)[area.columns.clone()].chunks(factor));
                for (cell, (sums, labels)) in cells.enumerate() {
                    for (index, _) in labels.iter().enumerate().filter(|(_, label)| **label != 0) {
                        (0..channels).for_each(|channel| {
                            sums[channel] += values[channel * len + cell * factor + index]
                        });
                        sums[channels] += 1.0;
                    }
                }
            }
            let to_lab = |sums: &[f64]| {
                let mean = |channel: usize| sums[channel] / sums[channels];
                if photo.is_some() {
                    return [0, 1, 2].map(|channel| {
                        if channel < channels {
                            mean(channel)
                        } else {
                            0.0
                        }
                    });
                }
                let scaled = |channel: usize| {
                    (DELTA_E_PER_RANGE * mean(channel) / modes.settings().range_of(channel))
                        .clamp(-1e12, 1e12)
                };
                let [first, middle, last] = [0, channels / 2, channels - 1].map(scaled);
                [
                    (0..channels).map(scaled).sum::<f64>() / (channels as f64).sqrt(),
                    (first - middle) / 2.0,
                    (middle - last) / 2.0,
                ]
            };
            sums.chunks_exact(channels + 1)
                .map(|sums| (sums[channels] > 0.0).then(|| to_lab(sums)))
                .collect::<Vec<_>>()
        };
        let mut cells: Vec<Option<[f64; 3]>> = (0..height)
            .into_par_iter()
            .flat_map_iter(row_of_cells)
            .collect();
        fill_gaps(&mut cells, width);
        let lab = [0, 1, 2].map(|channel| {
            let values = || cells.iter().map(|cell| cell.unwrap_or_default()[channel]);
            let offset = if photo.is_some() {
                0.0
            } else {
                [50.0, 0.0, 0.0][channel] - values().sum::<f64>() / cells.len() as f64
            };
            Plane {
                width,
                values: values()
                    .map(|value| (value + offset).clamp(-300.0, 300.0) as f32)
                    .collect(),
            }
        });
        Self { area, factor, lab }
    }
}

fn bounding_box(labels: &Labels) -> Rect {
    let mut area = Rect {
        columns: labels.width()..0,
        rows: labels.height()..0,
    };
    for y in 0..labels.height() {
        let (mut row, has_data) = (labels.row(y).iter(), |label: &u32| *label != 0);
        if let (Some(first), Some(last)) = (row.clone().position(has_data), row.rposition(has_data))
        {
            area.columns = area.columns.start.min(first)..area.columns.end.max(last + 1);
            area.rows = area.rows.start.min(y)..y + 1;
        }
    }
    area
}

/// Gives each cell with no data the colour of a nearest one with data, so that holes make no edges.
fn fill_gaps(cells: &mut [Option<[f64; 3]>], width: usize) {
    if cells.iter().all(Option::is_some) {
        return;
    }
    let mut queue: std::collections::VecDeque<usize> = (0..cells.len())
        .filter(|&cell| cells[cell].is_some())
        .collect();
    while let Some(cell) = queue.pop_front() {
        let beside = [
            (cell % width > 0).then(|| cell - 1),
            (cell % width + 1 < width).then_some(cell + 1),
        ];
        for other in beside
            .into_iter()
            .chain([cell.checked_sub(width), Some(cell + width)])
            .flatten()
        {
            if cells.get(other) == Some(&None) {
                cells[other] = cells[cell];
                queue.push_back(other);
            }
        }
    }
}
