//! The parts of a frame that are computed again, and how fresh images are blended in there.

use std::ops::Range;

use crate::parallel;
use crate::raster::{Grid, Map, Raster, Rect, Samples, Stored, blend, each_type};
use crate::regions::Labels;

/// Side, in pixels, of the squares in which frames are compared and changes are recorded.
pub(super) const SQUARE: usize = 8;
/// Margin, in squares of 8×8 pixels, that is added around a changed part of a frame when it is
/// cropped out, so that the filter sees its surroundings. A larger value is slower, and gives
/// results closer to those of the whole frame. Set by hand.
const CONTEXT: usize = 3;

/// The part of a video frame whose results are replaced, as a set of squares of 8×8 pixels, and the
/// crops of the frame in which the replacements are computed.
#[derive(Clone)]
pub(super) struct Zone {
    /// Whether the results are replaced in each of the frame's squares of 8×8 pixels.
    pub squares: Grid<bool>,
    /// The rectangles in which fresh results are computed, in pixels. They do not overlap, and each
    /// includes a margin of context.
    pub areas: Vec<Rect>,
}

/// Returns the mask `is_set` dilated by `reach` cells along both axes.
pub(super) fn dilated(is_set: &Grid<bool>, reach: usize) -> Grid<bool> {
    let mut wider = is_set.clone();
    for square in is_set.whole().each_pixel().filter(|&square| is_set[square]) {
        let around = Rect::of_pixel(square).widened(reach, is_set.size());
        for y in around.rows {
            wider.values[y * is_set.width..][around.columns.clone()].fill(true);
        }
    }
    wider
}

/// Returns bounding boxes that cover all set cells of the mask and do not overlap each other.
fn boxes_around(is_set: &Grid<bool>) -> Vec<Rect> {
    let [columns, rows] = is_set.size();
    let mut filled = is_set.map(u32::from);
    loop {
        let pieces = Labels::from_parts(columns, rows, 1, filled.values.clone()).pieces();
        let mut boxes: Vec<Option<Rect>> = vec![None; pieces.count() + 1];
        for (square, &piece) in filled.whole().each_pixel().zip(pieces.as_slice()) {
            let bounds = &mut boxes[piece as usize];
            let cell = Rect::of_pixel(square);
            *bounds = Some(bounds.take().into_iter().fold(cell, Rect::union));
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
    /// Creates the zone whose results are to be replaced from a mask with one entry for each square
    /// of 8×8 pixels, and finds the crops that cover it. `size` is the frame's width and height in
    /// pixels.
    pub fn new(squares: Grid<bool>, size: [usize; 2]) -> Self {
        let in_pixels = |squares: Range<usize>, len: usize| {
            squares.start * SQUARE..len.min(squares.end * SQUARE)
        };
        let area = |bounds: Rect| Rect {
            columns: in_pixels(bounds.columns, size[0]),
            rows: in_pixels(bounds.rows, size[1]),
        };
        let areas = boxes_around(&dilated(&squares, CONTEXT))
            .into_iter()
            .map(area)
            .collect();
        Self { squares, areas }
    }

    /// Blends freshly computed `images`, one for each of the zone's crops, into the `samples` of a
    /// frame that is `width` pixels wide. They fully replace whatever lies at least 16 pixels
    /// inside the zone, and fade out towards its edge.
    pub fn blend(&self, samples: &mut Samples, width: usize, images: &[Raster]) {
        let coverage = self.squares.map(f32::from).blur(1.0);
        // The fresh share rises from 0 to 1 as the blurred zone rises from 0.4 to 0.8.
        let shares = coverage.map(|coverage| (2.5 * coverage - 1.0).clamp(0.0, 1.0));
        for (area, image) in self.areas.iter().zip(images) {
            each_type!(&mut *samples, values => blend_area(values, width, area, image, &shares));
        }
    }
}

/// Blends the image `fresh` into one `area` of a frame's interleaved `values`. `shares` holds the
/// weight of the fresh values, from 0 to 1, for each square of 8×8 pixels, and is interpolated
/// bilinearly.
fn blend_area<T: Stored>(
    values: &mut [T],
    width: usize,
    area: &Rect,
    fresh: &Raster,
    shares: &Map,
) {
    let (bands, fresh) = (fresh.bands(), T::unwrap(&fresh.samples).unwrap_or_default());
    let [columns, rows] = [&area.columns, &area.rows].map(|pixels| {
        Vec::from_iter(
            pixels
                .clone()
                .map(|pixel| (pixel as f32 + 0.5) / SQUARE as f32),
        )
    });
    let shares = shares.at_crossings(&columns, &rows);
    let rows = &mut values[area.rows.start * width * bands..area.rows.end * width * bands];
    parallel::for_chunks(rows, width * bands, |index, row| {
        let fresh = &fresh[index * area.columns.len() * bands..];
        blend(
            &mut row[area.columns.start * bands..],
            fresh,
            shares.row(index),
            bands,
        );
    });
}
