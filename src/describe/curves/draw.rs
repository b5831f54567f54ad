//! Drawing the curves, anti-aliased.
//!
//! A pixel on a border gets the mean of the regions that cover it, each weighted by its share.
//! Unlike drawing one shape over another, that leaves no seam, and works for any bands.

use kurbo::{BezPath, ParamCurveExtrema, PathEl, Point};
use tiny_skia::{FillRule, Mask, PathBuilder, Transform};

use super::{Curves, Piece};
use crate::parallel;
use crate::raster::{Grid, Rect, Stored};
use crate::regions::Labels;

/// Each tile draws only the regions near it.
const TILE_SIDE: usize = 256;

/// How much of a pixel a region covers, unless it is the pixel's own and covers it all.
struct Share {
    pixel: u32,
    label: u32,
    coverage: u8,
}

impl Curves {
    /// `samples` hold each pixel's own entry of `paints`, and those along the borders are blended.
    /// A pixel with label 0 is left alone.
    pub(in crate::describe) fn blend<T: Stored>(
        &self,
        labels: &Labels,
        paints: &[T],
        samples: &mut [T],
    ) {
        let width = labels.width();
        let bands = paints.len() / (labels.count() + 1);
        let bounds = |piece: usize| {
            self.pieces[piece]
                .rings
                .iter()
                .map(BezPath::control_box)
                .collect()
        };
        let bounds: Vec<Vec<kurbo::Rect>> = parallel::map(self.pieces.len(), &bounds);
        let near = self.pieces_near_tiles([width, labels.height()]);
        parallel::for_chunks(samples, TILE_SIDE * width * bands, |index, strip| {
            let top = index * TILE_SIDE;
            let area = Rect {
                columns: 0..width,
                rows: top..labels.height().min(top + TILE_SIDE),
            };
            for (tile, near) in area.squares(TILE_SIDE).iter().zip(near.row(index)) {
                let shares = self.shares(labels, &bounds, tile, near);
                for shares in shares.chunk_by(|a, b| a.pixel == b.pixel) {
                    let pixel = shares[0].pixel as usize - top * width;
                    mix(shares, paints, &mut strip[pixel * bands..][..bands]);
                }
            }
        });
    }

    /// In order of their pixels.
    fn shares(
        &self,
        labels: &Labels,
        bounds: &[Vec<kurbo::Rect>],
        tile: &Rect,
        near: &[u32],
    ) -> Vec<Share> {
        let mut shares = Vec::new();
        for &piece in near {
            let Piece { label, rings } = &self.pieces[piece as usize];
            let rings = rings.iter().zip(&bounds[piece as usize]);
            let in_tile = |(ring, bounds)| Some((ring, overlap(bounds, tile)?));
            let (rings, areas): (Vec<&BezPath>, Vec<Rect>) = rings.filter_map(in_tile).unzip();
            let Some(area) = areas.into_iter().reduce(Rect::union) else {
                continue;
            };
            let Some(mask) = coverage(&rings, &area) else {
                continue;
            };
            for (y, row) in area
                .rows
                .clone()
                .zip(mask.data().chunks_exact(area.columns.len()))
            {
                let first = y * labels.width() + area.columns.start;
                add_shares(*label, row, first, &labels.as_slice()[first..], &mut shares);
            }
        }
        shares.sort_by_key(|share| share.pixel);
        shares
    }

    /// For each tile, the pieces whose borders pass through it or close by.
    fn pieces_near_tiles(&self, size: [usize; 2]) -> Grid<Vec<u32>> {
        // A corner strays furthest.
        let margin = 3.0 * self.tolerance + 2.0;
        let [columns, rows] = size.map(|len| len.div_ceil(TILE_SIDE));
        let mut near = Grid::new(columns, vec![Vec::new(); columns * rows]);
        for (segments, beside) in self.arcs.iter().zip(&self.beside) {
            for segment in segments {
                let bounds = segment.bounding_box().inflate(margin, margin);
                let tiles = overlap(
                    &bounds.scale_from_origin(1.0 / TILE_SIDE as f64),
                    &near.whole(),
                );
                for tile in tiles.iter().flat_map(Rect::each_pixel) {
                    if !near[tile].ends_with(beside) {
                        near[tile].extend(beside);
                    }
                }
            }
        }
        for pieces in &mut near.values {
            pieces.sort_unstable();
            pieces.dedup();
        }
        near
    }
}

/// `row` is the coverage of the pixels from `first` on, and `owners` has their labels.
fn add_shares(label: u32, row: &[u8], first: usize, owners: &[u32], shares: &mut Vec<Share>) {
    /// Pixels tested at once, to pass quickly over those far from a border.
    const STRETCH: usize = 16;
    let counts = |(&coverage, &owner): (&u8, &u32)| {
        (coverage != 0) & (owner != 0) & ((coverage != u8::MAX) | (owner != label))
    };
    let stretches = row.chunks(STRETCH).zip(owners.chunks(STRETCH));
    for (start, (row, owners)) in (first..).step_by(STRETCH).zip(stretches) {
        let pixels = row.iter().zip(owners);
        if pixels.clone().fold(false, |any, pixel| any | counts(pixel)) {
            let counted = (start as u32..)
                .zip(pixels)
                .filter(|&(_, pixel)| counts(pixel));
            shares.extend(counted.map(|(pixel, (&coverage, _))| Share {
                pixel,
                label,
                coverage,
            }));
        }
    }
}

fn mix<T: Stored>(shares: &[Share], paints: &[T], pixel: &mut [T]) {
    let bands = pixel.len();
    let total: f64 = shares.iter().map(|share| f64::from(share.coverage)).sum();
    for (band, sample) in pixel.iter_mut().enumerate() {
        let paint = |share: &Share| paints[share.label as usize * bands + band].to_f64();
        let part = |share: &Share| paint(share) * (f64::from(share.coverage) / total);
        let mean: f64 = shares.iter().map(part).sum();
        // A region may have no data in one band.
        if mean.is_finite() {
            *sample = T::nearest(mean);
        }
    }
}

/// The pixels of `tile` that `bounds` touch, if any.
fn overlap(bounds: &kurbo::Rect, tile: &Rect) -> Option<Rect> {
    let outer = bounds.expand();
    let area = Rect {
        columns: tile.columns.start.max(outer.x0 as usize)..tile.columns.end.min(outer.x1 as usize),
        rows: tile.rows.start.max(outer.y0 as usize)..tile.rows.end.min(outer.y1 as usize),
    };
    (area.pixels() > 0).then_some(area)
}

/// How much of each pixel of `area` lies within the rings. `None` if they are empty.
fn coverage(rings: &[&BezPath], area: &Rect) -> Option<Mask> {
    let corner = Point::new(area.columns.start as f64, area.rows.start as f64);
    let local = |point: Point| [point.x - corner.x, point.y - corner.y].map(|value| value as f32);
    let mut path = PathBuilder::new();
    for element in rings.iter().flat_map(|ring| ring.iter()) {
        let [x, y] = element.end_point().map(local).unwrap_or_default();
        match element {
            PathEl::MoveTo(_) => path.move_to(x, y),
            PathEl::CurveTo(first, second, _) => {
                let [[x1, y1], [x2, y2]] = [first, second].map(local);
                path.cubic_to(x1, y1, x2, y2, x, y);
            }
            PathEl::ClosePath => path.close(),
            _ => path.line_to(x, y),
        }
    }
    let mut mask = Mask::new(area.columns.len() as u32, area.rows.len() as u32)?;
    mask.fill_path(
        &path.finish()?,
        FillRule::EvenOdd,
        true,
        Transform::identity(),
    );
    Some(mask)
}
