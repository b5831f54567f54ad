//! Rasterises curved regions with anti-aliasing.
//!
//! A pixel on a border gets the mean colour of the regions that cover it, weighted by their
//! coverage. Unlike drawing one shape over another, this leaves no seams, and works for any number
//! of bands.

use kurbo::{BezPath, ParamCurveExtrema, PathEl, Point};
use tiny_skia::{FillRule, Mask, PathBuilder, Transform};

use super::{CurvedPiece, Curves};
use crate::parallel;
use crate::raster::{Grid, Rect, Stored};
use crate::regions::Labels;

/// Side in pixels of the tiles that are rasterised separately, each with only the regions near it.
/// Set by hand.
const TILE_SIDE: usize = 256;

/// The part of one pixel that one region covers, from 0 to 255. Pixels that are wholly covered by
/// their own region get no such record.
struct PixelCoverage {
    pixel: u32,
    label: u32,
    coverage: u8,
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

    /// Rasterises the connected areas `near` a tile, and returns their coverage of its border
    /// pixels, sorted by pixel. `bounds` has the bounding box of each closed path of each area.
    fn shares(
        &self,
        labels: &Labels,
        bounds: &[Vec<kurbo::Rect>],
        tile: &Rect,
        near: &[u32],
    ) -> Vec<PixelCoverage> {
        let (mut shares, in_tile) = (Vec::new(), labels.crop(tile));
        for &piece in near {
            let CurvedPiece { label, rings } = &self.pieces[piece as usize];
            let rings = rings.iter().zip(&bounds[piece as usize]);
            let with_area = |(ring, bounds)| Some((ring, overlap(bounds, tile)?));
            let (rings, areas): (Vec<&BezPath>, Vec<Rect>) = rings.filter_map(with_area).unzip();
            let Some(area) = areas.into_iter().reduce(Rect::union) else {
                continue;
            };
            let Some(mask) = coverage(&rings, &area) else {
                continue;
            };
            let rows = mask.data().chunks_exact(area.columns.len());
            for (y, row) in area.rows.clone().zip(rows) {
                let first = y * labels.width() + area.columns.start;
                let owners =
                    &in_tile.row(y - tile.rows.start)[area.columns.start - tile.columns.start..];
                add_shares(*label, row, first, owners, &mut shares);
            }
        }
        shares.sort_by_key(|share| share.pixel);
        shares
    }

    /// Returns, for each tile of an image of this `size`, the connected areas whose borders pass
    /// through it or close by.
    fn pieces_near_tiles(&self, size: [usize; 2]) -> Grid<Vec<u32>> {
        // The margin allows for corners, which stray furthest from the pixels' borders.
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

/// Appends to `shares` the coverage by `label` of the pixels that need blending. `row` is its
/// coverage of consecutive pixels from the index `first` on, and `owners` has their labels.
fn add_shares(
    label: u32,
    row: &[u8],
    first: usize,
    owners: &[u32],
    shares: &mut Vec<PixelCoverage>,
) {
    /// Number of pixels that are tested at once, to skip quickly over those far from a border.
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
            shares.extend(counted.map(|(pixel, (&coverage, _))| PixelCoverage {
                pixel,
                label,
                coverage,
            }));
        }
    }
}

/// Sets the bands of `pixel` to the mean of the covering regions' `paints`, weighted by coverage.
///
/// What `shares` leave uncovered keeps the pixel's colour. A region that covers all of its own
/// pixel has no record, though its neighbour, which is rasterised separately, may have a slight
/// one.
fn mix<T: Stored>(shares: &[PixelCoverage], paints: &[T], pixel: &mut [T]) {
    let bands = pixel.len();
    let covered: f64 = shares.iter().map(|share| f64::from(share.coverage)).sum();
    let total = covered.max(u8::MAX.into());
    for (band, sample) in pixel.iter_mut().enumerate() {
        let paint = |share: &PixelCoverage| paints[share.label as usize * bands + band].to_f64();
        let part = |share: &PixelCoverage| paint(share) * (f64::from(share.coverage) / total);
        let mean = shares.iter().map(part).sum::<f64>() + sample.to_f64() * (1.0 - covered / total);
        // A region may have no data in one band.
        if mean.is_finite() {
            *sample = T::nearest(mean);
        }
    }
}

/// Returns the pixels of `tile` that `bounds` touches, or `None` if there are none.
fn overlap(bounds: &kurbo::Rect, tile: &Rect) -> Option<Rect> {
    let outer = bounds.expand();
    let area = Rect {
        columns: tile.columns.start.max(outer.x0 as usize)..tile.columns.end.min(outer.x1 as usize),
        rows: tile.rows.start.max(outer.y0 as usize)..tile.rows.end.min(outer.y1 as usize),
    };
    (area.pixels() > 0).then_some(area)
}

/// Rasterises `rings` by the even-odd rule, and returns their coverage of each pixel of `area`.
/// Returns `None` if they are empty.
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
