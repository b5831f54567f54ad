//! The cells of one rectangle of the image.

use super::line::Line;
use super::specks::{self, Clump};
use super::{Rule, SAME_BIN, WALL};
use crate::filter::ModeField;
use crate::raster::Rect;
use crate::regions::adjacency::{Border, scan_borders};
use crate::regions::forest::Forest;
use crate::regions::labels::runs;
use crate::simd;

/// Where the filtered pixels lie in the whole image. Both are columns, then rows.
#[derive(Debug, Clone)]
pub(crate) struct Place {
    pub origin: [usize; 2],
    pub whole: [usize; 2],
}

/// Pixels of one block that are certain to end up in one cell.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Part {
    /// The first pixel's index in the whole image.
    pub first: u64,
    pub area: u32,
    /// The area that the undecided edges see. What the part absorbed later comes after them all.
    pub early_area: u32,
}

/// One channel of a part's modes, in lattice units. The sum is of small whole numbers, so it is
/// exact in any order of addition, however large the colours are.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct ColorSum {
    /// The first pixel's mode.
    pub first: f64,
    /// The sum of each pixel's mode less the first's.
    pub offsets: i64,
}

/// A pixel edge between two parts.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Edge {
    pub strength: u16,
    /// Twice the index in the whole image of the pixel below or to the right, plus the axis.
    pub position: u64,
    pub parts: [u32; 2],
}

/// The outermost pixels on one side of a block. It is empty where the whole image ends.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Rim {
    pub parts: Vec<u32>,
    pub modes: Line,
}

/// All that the rest of the stage needs to know of a rectangle of pixels.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct BlockCells {
    pub(super) rule: Rule,
    /// In the whole image.
    pub(super) area: Rect,
    /// The whole image's width and height.
    pub(super) whole: [usize; 2],
    /// Part 0 stands for the pixels with no data.
    pub(super) parts: Vec<Part>,
    /// For each part, each channel.
    pub(super) colors: Vec<ColorSum>,
    pub(super) borders: Vec<Border>,
    pub(super) undecided: Vec<Edge>,
    /// The left rim and the top one.
    pub(super) starts: [Rim; 2],
    /// The right rim and the bottom one.
    pub(super) ends: [Rim; 2],
}

impl BlockCells {
    pub fn min_size(&self) -> u64 {
        self.rule.min_size
    }

    /// Writes the part of each pixel of `area` to `labels`.
    pub fn new(modes: &ModeField, area: &Rect, place: &Place, labels: &mut [u32]) -> Self {
        let rule = Rule::new(modes, place.whole);
        let width = area.columns.len();
        let in_whole = area.moved_by(place.origin);
        let index_in_whole = |pixel: usize| {
            let [x, y] = in_whole.pixel(pixel);
            (y * place.whole[0] + x) as u64
        };
        let rims = rim_pixels(&in_whole, place.whole);

        let strengths = edge_strengths(modes, area, &rule);
        let has_data = |pixel: usize| {
            let [x, y] = area.pixel(pixel);
            modes.colors().is_valid(y * modes.size()[0] + x)
        };
        let mut cells = label_cells(&strengths, width, has_data, labels);
        for &pixel in rims.iter().flatten().flatten() {
            cells[labels[pixel] as usize].is_open = true;
        }

        let speck_size = rule.speck_size;
        let is_speck: Vec<bool> = cells
            .iter()
            .map(|cell| u64::from(cell.area) < speck_size)
            .collect();
        let edges = specks::sorted_edges(&strengths, labels, width, &is_speck);
        let absorbed = specks::absorb(&edges, cells, speck_size);

        let (part_of_cell, count) = absorbed.certain.into_numbers();
        let mut parts = Vec::with_capacity(count);
        for (&part, early_area) in part_of_cell.iter().zip(absorbed.early_areas) {
            // A part's first cell is its root.
            if part as usize == parts.len() {
                parts.push(Part {
                    first: 0,
                    area: 0,
                    early_area,
                });
            }
        }
        for label in labels.iter_mut() {
            *label = part_of_cell[*label as usize];
        }
        let colors = add_up(modes, area, labels, &mut parts, index_in_whole);

        let undecided = absorbed.undecided.iter().map(|edge| Edge {
            strength: strengths[edge.axis()][edge.pixel()],
            position: 2 * index_in_whole(edge.pixel()) + edge.axis() as u64,
            parts: edge.cells.map(|cell| part_of_cell[cell as usize]),
        });
        let undecided = undecided.collect();
        let rim = |pixels: Vec<usize>| {
            let places: Vec<[usize; 2]> = pixels.iter().map(|&pixel| area.pixel(pixel)).collect();
            let parts = pixels.iter().map(|&pixel| labels[pixel]).collect();
            Rim {
                parts,
                modes: Line::of_pixels(modes, &places),
            }
        };
        let [starts, ends] = rims.map(|pair| pair.map(rim));
        let borders = scan_borders(labels, width, count, |_, _, _| {});
        Self {
            rule,
            area: in_whole,
            whole: place.whole,
            parts,
            colors,
            borders,
            undecided,
            starts,
            ends,
        }
    }
}

/// The pixels of `area` that touch another block: on the left and the top, then on the right and
/// the bottom.
fn rim_pixels(area: &Rect, whole: [usize; 2]) -> [[Vec<usize>; 2]; 2] {
    let width = area.columns.len();
    let height = area.rows.len();
    let column = |x: usize| (0..height).map(|y| y * width + x).collect();
    let row = |y: usize| (y * width..(y + 1) * width).collect();
    let left = (area.columns.start > 0).then(|| column(0));
    let top = (area.rows.start > 0).then(|| row(0));
    let right = (area.columns.end < whole[0]).then(|| column(width - 1));
    let bottom = (area.rows.end < whole[1]).then(|| row(height - 1));
    [[left, top], [right, bottom]].map(|pair| pair.map(Option::unwrap_or_default))
}

/// For each pixel, the strength of the edge on its left, and of the one above it.
fn edge_strengths(modes: &ModeField, area: &Rect, rule: &Rule) -> [Vec<u16>; 2] {
    let width = area.columns.len();
    let mut left = vec![WALL; width * area.rows.len()];
    let mut above = left.clone();
    let mut line = Line::default();
    let mut previous = Line::default();
    simd::widened(
        simd::level(),
        #[inline(always)]
        || {
            let rows = left
                .chunks_exact_mut(width)
                .zip(above.chunks_exact_mut(width));
            for (y, (left, above)) in area.rows.clone().zip(rows) {
                line.read_row(modes, y, &area.columns);
                line.strengths(&line, 1, rule, &mut left[1..]);
                if y > area.rows.start {
                    previous.strengths(&line, 0, rule, above);
                }
                std::mem::swap(&mut line, &mut previous);
            }
        },
    );
    [left, above]
}

/// Labels the cells from 1 in order of first pixel, and returns them. Cell 0 is the pixels with no
/// data.
fn label_cells(
    [left, above]: &[Vec<u16>; 2],
    width: usize,
    has_data: impl Fn(usize) -> bool,
    labels: &mut [u32],
) -> Vec<Clump> {
    let mut forest = Forest::new(1);
    let mut areas = vec![0];
    let mut start = 0;
    // Each turn labels one run: a stretch of a row within one bin. A row's first edge is a wall.
    while start < labels.len() {
        let end = start
            + 1
            + left[start + 1..]
                .iter()
                .take_while(|&&edge| edge == SAME_BIN)
                .count();
        let mut label = 0;
        let mut latest_above = 0;
        for pixel in (start..end).filter(|&pixel| above[pixel] == SAME_BIN) {
            let label_above = labels[pixel - width];
            if label_above != latest_above {
                label = if label == 0 {
                    label_above
                } else {
                    forest.join(label, label_above)
                };
                latest_above = label_above;
            }
        }
        if label == 0 && (left[start] != WALL || has_data(start)) {
            label = forest.push();
            areas.push(0);
        }
        labels[start..end].fill(label);
        areas[label as usize] += (end - start) as u32;
        start = end;
    }

    let (numbers, count) = forest.into_numbers();
    let mut cells = vec![Clump::default(); count];
    for (&number, area) in numbers.iter().zip(areas) {
        cells[number as usize].area += area;
    }
    for label in labels {
        *label = numbers[*label as usize];
    }
    cells
}

/// Gives each part its first pixel and its area, and returns the sums of their colours.
fn add_up(
    modes: &ModeField,
    area: &Rect,
    labels: &[u32],
    parts: &mut [Part],
    index_in_whole: impl Fn(usize) -> u64,
) -> Vec<ColorSum> {
    let width = area.columns.len();
    let channels = modes.channels();
    let mut sums = vec![ColorSum::default(); parts.len() * channels];
    let mut line = Line::default();
    for (row, labels) in labels.chunks_exact(width).enumerate() {
        simd::widened(
            simd::level(),
            #[inline(always)]
            || line.read_row(modes, area.rows.start + row, &area.columns),
        );
        for (label, run) in runs(labels).filter(|(label, _)| *label != 0) {
            let part = &mut parts[label];
            let is_new = part.area == 0;
            if is_new {
                part.first = index_in_whole(row * width + run.start);
            }
            part.area += run.len() as u32;
            for (channel, sum) in sums[label * channels..][..channels].iter_mut().enumerate() {
                let colors = &line.channel(channel)[run.clone()];
                if is_new {
                    sum.first = colors[0];
                }
                sum.offsets += colors.iter().map(|color| color - sum.first).sum::<f64>() as i64;
            }
        }
    }
    sums
}
