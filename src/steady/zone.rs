//! The parts of a frame that are to be mended.

use std::ops::Range;

use crate::parallel;
use crate::raster::{Grid, Map, Raster, Rect, Samples, Stored, each_type};
use crate::regions::Labels;

/// A zone is made of squares of this many pixels.
pub(super) const SQUARE: usize = 8;
/// So many squares show what lies around a zone.
const CONTEXT: usize = 3;

#[derive(Clone)]
pub(super) struct Zone {
    pub squares: Grid<bool>,
    /// They hold what is to be looked at, with its surroundings, and do not overlap.
    pub areas: Vec<Rect>,
}

pub(super) fn widened(is_set: &Grid<bool>, reach: usize) -> Grid<bool> {
    let mut wider = is_set.clone();
    for square in is_set.whole().each_pixel().filter(|&square| is_set[square]) {
        let around = Rect::of_pixel(square).widened(reach, is_set.size());
        for y in around.rows {
            wider.values[y * is_set.width..][around.columns.clone()].fill(true);
        }
    }
    wider
}

/// Rectangles that hold all the squares that are set, and do not overlap.
fn boxes_around(is_set: &Grid<bool>) -> Vec<Rect> {
    let [columns, rows] = is_set.size();
    let mut filled = is_set.map(u32::from);
    loop {
        let pieces = Labels::from_parts(columns, rows, 1, filled.values.clone()).pieces();
        let mut boxes: Vec<Option<Rect>> = vec![None; pieces.count() + 1];
        for (square, &piece) in filled.whole().each_pixel().zip(pieces.as_slice()) {
            let bounds = &mut boxes[piece as usize];
            *bounds = Some(
                bounds
                    .take()
                    .into_iter()
                    .fold(Rect::of_pixel(square), Rect::union),
            );
        }
        let boxes = Vec::from_iter(boxes.into_iter().skip(1).flatten());
        // A box may reach into another piece, which joins the two in the next round.
        let mut were_full = true;
        for square in boxes.iter().flat_map(Rect::each_pixel) {
            were_full &= std::mem::replace(&mut filled[square], 1) == 1;
        }
        if were_full {
            return boxes;
        }
    }
}

impl Zone {
    /// In a frame of this `size`.
    pub fn new(squares: Grid<bool>, size: [usize; 2]) -> Self {
        let in_pixels = |squares: Range<usize>, len: usize| {
            squares.start * SQUARE..len.min(squares.end * SQUARE)
        };
        let area = |own: Rect| Rect {
            columns: in_pixels(own.columns, size[0]),
            rows: in_pixels(own.rows, size[1]),
        };
        let areas = boxes_around(&widened(&squares, CONTEXT))
            .into_iter()
            .map(area)
            .collect();
        Self { squares, areas }
    }

    /// Blends a picture of each area into the `samples` of a frame that is `width` wide. They replace all
    /// that lies two squares within the zone, and fade out towards its edge.
    pub fn blend(&self, samples: &mut Samples, width: usize, pictures: &[Raster]) {
        let lacks = self
            .squares
            .map(f32::from)
            .blur(1.0)
            .map(|own| (2.0 - 2.5 * own).clamp(0.0, 1.0));
        for (area, picture) in self.areas.iter().zip(pictures) {
            each_type!(&mut *samples, values => blend(values, width, area, picture, &lacks));
        }
    }
}

/// `lacks` has the share of the old `values` for each square.
fn blend<T: Stored>(values: &mut [T], width: usize, area: &Rect, fresh: &Raster, lacks: &Map) {
    let (bands, fresh) = (fresh.bands(), T::unwrap(&fresh.samples).unwrap_or_default());
    let rows = &mut values[area.rows.start * width * bands..area.rows.end * width * bands];
    parallel::for_chunks(rows, width * bands, |index, row| {
        let fresh = fresh[index * area.columns.len() * bands..].chunks_exact(bands);
        for (x, fresh) in area.columns.clone().zip(fresh) {
            let around = lacks
                .around([x, area.rows.start + index].map(|at| (at as f32 + 0.5) / SQUARE as f32));
            let lack = f64::from(
                around
                    .iter()
                    .map(|&(lack, weight)| lack * weight)
                    .sum::<f32>(),
            );
            for (old, new) in row[x * bands..]
                .iter_mut()
                .zip(fresh)
                .filter(|_| lack < 1.0)
            {
                let mixed = new.to_f64() + lack * (old.to_f64() - new.to_f64());
                *old = if lack > 0.0 && mixed.is_finite() {
                    T::nearest(mixed)
                } else {
                    *new
                };
            }
        }
    });
}
