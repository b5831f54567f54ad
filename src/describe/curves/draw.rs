//! Rasterises curved regions with anti-aliasing.
//!
//! A pixel on a border gets the mean colour of the regions that cover it, weighted by the area that
//! each covers. Unlike drawing one shape over another, this leaves no seams, and works for any number
//! of bands.
//!
//! It is a scanline rasteriser with exact areas, as for fonts, but for all regions at once. Along a
//! row, each border moves coverage from the region on its left to the one on its right.

use std::ops::Range;

use kurbo::{ParamCurve, ParamCurveExtrema, PathSeg, Point};

use super::clashes::flattened;
use super::{Curves, ordered};
use crate::parallel;
use crate::raster::Stored;
use crate::regions::Labels;

/// Number of rows in the strips that are rasterised in parallel. A curve is flattened again for each
/// strip that it crosses. Set by hand.
const STRIP_ROWS: usize = 64;
/// The coverage of a whole pixel. Heights and areas are integers in this unit, so that what one
/// border gives a region, the next takes away exactly.
const FULL: i32 = 1 << 12;

/// A change of coverage along a row: from `column` on, an `amount` of each pixel passes from the first
/// of two `labels` to the second.
#[derive(Clone, Copy)]
struct Transfer {
    column: u32,
    labels: [u32; 2],
    amount: i32,
}

impl Curves {
    /// Anti-aliases the borders in `samples`, in which each pixel must already have the colour of
    /// its label. `paints` holds the bands of each label's colour, starting with label 0. Pixels
    /// with label 0 are left alone.
    pub(in crate::describe) fn blend<T: Stored>(
        &self,
        labels: &Labels,
        paints: &[T],
        samples: &mut [T],
    ) {
        let bands = paints.len() / (labels.count() + 1);
        let row_len = labels.width() * bands;
        let strips = self.segments_by_strip(labels.height());
        parallel::for_chunks(samples, STRIP_ROWS * row_len, |index, strip| {
            let top = index * STRIP_ROWS;
            let rows = top..top + strip.len() / row_len;
            let transfers = transfers(&strips[index], &rows, labels.width());
            for ((y, row), transfers) in rows.zip(strip.chunks_mut(row_len)).zip(transfers) {
                sweep(transfers, labels, y, &mut |columns, shares| {
                    let pixels = &mut row[columns.start * bands..columns.end * bands];
                    let (first, others) = pixels.split_at_mut(bands);
                    mix(shares, paints, first);
                    (others.chunks_exact_mut(bands)).for_each(|other| other.copy_from_slice(first));
                });
            }
        });
    }

    /// Returns the segments that cross each strip of an image of this `height`, each with the labels
    /// to its right and to its left.
    fn segments_by_strip(&self, height: usize) -> Vec<Vec<(&PathSeg, [u32; 2])>> {
        let mut strips = vec![Vec::new(); height.div_ceil(STRIP_ROWS)];
        let strip_at = |y: f64| (y as usize).min(height - 1) / STRIP_ROWS;
        for (segments, beside) in self.arcs.iter().zip(&self.beside) {
            let labels = beside.map(|piece| self.pieces[piece as usize].label);
            for segment in segments {
                let bounds = ParamCurveExtrema::bounding_box(segment);
                for strip in &mut strips[strip_at(bounds.y0)..=strip_at(bounds.y1)] {
                    strip.push((segment, labels));
                }
            }
        }
        strips
    }
}

/// Returns, for each of the `rows` of an image of this `width`, the changes of coverage that
/// `segments` cause. Each segment comes with the labels to its right and to its left.
fn transfers(
    segments: &[(&PathSeg, [u32; 2])],
    rows: &Range<usize>,
    width: usize,
) -> Vec<Vec<Transfer>> {
    let full = i64::from(FULL);
    // A point becomes its column, and its depth below the strip's top in units of coverage.
    let placed = |point: Point| {
        let depth = (point.y * f64::from(FULL) + 0.5) as i64 - rows.start as i64 * full;
        (point.x.clamp(0.0, width as f64), depth)
    };
    let mut transfers = vec![Vec::new(); rows.len()];
    for &(segment, [right, left]) in segments {
        let mut start = placed(segment.start());
        for end in flattened(segment).map(placed) {
            // For a line that runs down the image, the right-hand side has the smaller x.
            let ((upper_x, top), (lower_x, bottom), labels) = match start.1 < end.1 {
                true => (start, end, [right, left]),
                false => (end, start, [left, right]),
            };
            let slope = (lower_x - upper_x) / (bottom - top) as f64;
            let mut depth = top.max(0);
            while depth < bottom.min(rows.len() as i64 * full) {
                let row = depth / full;
                let next = bottom.min((row + 1) * full);
                let span = [depth, next].map(|depth| upper_x + slope * (depth - top) as f64);
                let height = (next - depth) as i32;
                add_line(ordered(span), height, labels, &mut transfers[row as usize]);
                depth = next;
            }
            start = end;
        }
    }
    transfers
}

/// Appends to `transfers` the changes of coverage from a line within one row of pixels. It reaches
/// from x = `left` to `right`, is `height` units of coverage high, and has the two `labels` on its
/// left and on its right.
#[inline]
fn add_line([left, right]: [f64; 2], height: i32, labels: [u32; 2], transfers: &mut Vec<Transfer>) {
    let (first, last) = (left as u32, right as u32);
    let mut passed = 0;
    for column in first..last + 2 {
        // The fraction of this column, at the line's heights, that lies to the right of the line.
        let (edge, far_edge) = (f64::from(column), f64::from(column + 1));
        let fraction = if column > last {
            1.0
        } else if first == last {
            far_edge - (left + right) / 2.0
        } else {
            let ([_, from], [to, _]) = (ordered([left, edge]), ordered([right, far_edge]));
            (from - left + (to - from) * (far_edge - (from + to) / 2.0)) / (right - left)
        };
        let covered = (fraction * f64::from(height) + 0.5) as i32;
        transfers.push(Transfer {
            column,
            labels,
            amount: covered - std::mem::replace(&mut passed, covered),
        });
    }
}

/// A callback for columns of a row that have one label and the same coverage. It gets each label
/// that covers them, with how much of a pixel it covers.
type PaintStretch<'a> = dyn FnMut(Range<usize>, &[(u32, i32)]) + 'a;

/// Applies the `transfers` of row `y` from left to right, and calls `paint` wherever the pixels are
/// not wholly covered by their label in `labels`. Pixels with label 0 are passed over.
fn sweep(mut transfers: Vec<Transfer>, labels: &Labels, y: usize, paint: &mut PaintStretch) {
    transfers.sort_unstable_by_key(|transfer| transfer.column);
    let mut transfers = transfers.into_iter().peekable();
    let mut shares = vec![(0, FULL)];
    for (label, mut run) in labels.runs(y) {
        while !run.is_empty() {
            while let Some(transfer) = transfers.next_if(|next| next.column as usize <= run.start) {
                add_share(&mut shares, transfer.labels[1], transfer.amount);
                add_share(&mut shares, transfer.labels[0], -transfer.amount);
            }
            shares.retain(|&(_, share)| share != 0);
            let next = transfers.peek().map(|next| next.column as usize);
            let end = next.unwrap_or(run.end).min(run.end);
            if label != 0 && shares != [(label as u32, FULL)] {
                paint(run.start..end, &shares);
            }
            run.start = end;
        }
    }
}

/// Adds `amount` to the coverage of `label` in `shares`.
#[inline]
fn add_share(shares: &mut Vec<(u32, i32)>, label: u32, amount: i32) {
    match shares.iter_mut().find(|(other, _)| *other == label) {
        Some((_, share)) => *share += amount,
        None => shares.push((label, amount)),
    }
}

/// Sets the bands of `pixel` to the mean of the `paints` of the labels in `shares`, weighted by their
/// coverage. What label 0 covers keeps the pixel's colour.
#[inline]
fn mix<T: Stored>(shares: &[(u32, i32)], paints: &[T], pixel: &mut [T]) {
    let bands = pixel.len();
    for (band, sample) in pixel.iter_mut().enumerate() {
        let part = |&(label, share): &(u32, i32)| {
            let paint = match label {
                0 => *sample,
                _ => paints[label as usize * bands + band],
            };
            paint.to_f64() * (f64::from(share) / f64::from(FULL))
        };
        let mean: f64 = shares.iter().map(part).sum();
        // A region may have no data in one band.
        if mean.is_finite() {
            *sample = T::nearest(mean);
        }
    }
}

#[cfg(test)]
mod tests {
    use kurbo::Shape;
    use rand::prelude::*;

    use super::*;

    #[test]
    fn each_pixel_has_the_mean_paint_of_a_fine_grid_of_points_in_it() {
        const SIZE: [usize; 2] = [21, STRIP_ROWS + 9];
        const POINTS: usize = 16;
        let rng = &mut StdRng::seed_from_u64(1);
        let centres = [0; 9].map(|_| SIZE.map(|len| rng.random_range(0.0..len as f64)));
        let label_at = |pixel: usize| {
            let point = Point::new((pixel % SIZE[0]) as f64, (pixel / SIZE[0]) as f64);
            let distance = |index: usize| {
                let [x, y] = centres[index];
                ((1.0 + index as f64 / 4.0) * point.distance(Point::new(x, y))).to_bits()
            };
            (0..9).min_by_key(|&index| distance(index)).unwrap() as u32 % 4 + 1
        };
        let values = Vec::from_iter((0..SIZE[0] * SIZE[1]).map(label_at));
        let labels = Labels::from_parts(SIZE[0], SIZE[1], 4, values).scattered();
        let (curves, paints) = (Curves::new(&labels, 1.5), [0.0, 0.0, 1.0, 0.3, 0.7f32]);
        let mut drawn = Vec::from_iter(labels.as_slice().iter().map(|&at| paints[at as usize]));
        curves.blend(&labels, &paints, &mut drawn);

        let paint_at = |point: Point| {
            let mut pieces = curves.pieces.iter();
            let holds = |piece: &&super::super::CurvedPiece| {
                piece
                    .rings
                    .iter()
                    .filter(|ring| ring.contains(point))
                    .count()
                    % 2
                    == 1
            };
            paints[pieces.find(holds).unwrap().label as usize]
        };
        let mixed = (0..drawn.len()).filter(|&pixel| !paints.contains(&drawn[pixel]));
        assert!(mixed.clone().count() > 100);
        for pixel in mixed.step_by(3).chain((0..drawn.len()).step_by(41)) {
            let at =
                |pixel: usize, step: usize| pixel as f64 + (step as f64 + 0.51) / POINTS as f64;
            let point = |index: usize| {
                let x = at(pixel % SIZE[0], index % POINTS);
                Point::new(x, at(pixel / SIZE[0], index / POINTS))
            };
            let sum: f32 = (0..POINTS * POINTS).map(point).map(paint_at).sum();
            let expected = sum / (POINTS * POINTS) as f32;
            assert!((drawn[pixel] - expected).abs() < 0.05, "pixel {pixel}");
        }
    }
}
