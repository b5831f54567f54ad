//! From pixels to pieces that are much smaller than a superpixel.
//!
//! In each round, every piece under a size joins its cheapest neighbour, and the size then grows.
//! That is far quicker than keeping all pairs in order, and so early it does little harm.

use rayon::prelude::*;

use super::points::{Groups, PixelPoints};
use crate::error::Result;
use crate::progress::Progress;
use crate::raster::Rect;
use crate::regions::Labels;
use crate::regions::forest::Forest;

/// Side of the tiles that are processed independently and in parallel, in pixels. One of this size
/// stays in the cache.
const TILE_SIDE: usize = 128;
/// Ratio of an average superpixel's area to the minimum area of the fragments, the small groups of
/// pixels from which superpixels are merged. More are no better on BSDS500, and take longer.
const FRAGMENTS_PER_SUPERPIXEL: f64 = 12.0;
/// Factor by which the area under which a group of pixels must join a neighbour grows from one
/// round to the next. Set by hand: a larger value takes fewer rounds, which choose their joins less
/// carefully.
const GROWTH: u32 = 3;
/// Upper limit, in pixels, on the minimum area of the fragments from which superpixels are merged.
/// They are found tile by tile, and a tile must hold many of them, or its edges would show.
const MOST_LEAST_AREA: f64 = 128.0;
/// Lower limit, in pixels, on the minimum area of the fragments from which superpixels are merged.
/// A third of an average superpixel is used if that is less. Set by hand: a larger value is faster
/// where superpixels are tiny, and coarser.
const SMALL_AREA: f64 = 4.0;
const NO_NEIGHBOUR: u64 = u64::MAX;

/// Returns the minimum area, in pixels, of the fragments from which superpixels with this
/// `mean_area` are merged.
pub(super) fn least_area(mean_area: f64) -> u32 {
    let usual = (mean_area / FRAGMENTS_PER_SUPERPIXEL).min(MOST_LEAST_AREA);
    usual.max(SMALL_AREA.min(mean_area / 3.0)) as u32
}

/// Groups the pixels into fragments, the small pieces from which superpixels are merged, aiming for
/// `least_area` pixels or more in each. They are numbered tile by tile.
pub(super) fn find(points: &PixelPoints, least_area: u32, progress: &Progress) -> Result<Labels> {
    let width = points.width;
    let height = points.height();
    let whole = Rect::of_size([width, height]);
    let areas = whole.squares(TILE_SIDE);
    let of_area = |area: &Rect| {
        progress.check()?;
        // Constant counts unroll the inner loops.
        let tile = match points.axes() {
            3 => FragmentTile::grown(points, area, 3, least_area),
            5 => FragmentTile::grown(points, area, 5, least_area),
            axes => FragmentTile::grown(points, area, axes, least_area),
        };
        Ok((tile.pieces.areas.len() - 1, tile.piece_of_pixel))
    };
    let tiles: Vec<_> = areas.par_iter().map(of_area).collect::<Result<_>>()?;

    let mut labels = vec![0; whole.pixels()];
    let mut count = 0;
    for (area, (pieces, piece_of_pixel)) in areas.iter().zip(tiles) {
        for (y, row) in area
            .rows
            .clone()
            .zip(piece_of_pixel.chunks_exact(area.columns.len()))
        {
            for (label, &piece) in labels[y * width + area.columns.start..].iter_mut().zip(row) {
                *label = if piece == 0 { 0 } else { count as u32 + piece };
            }
        }
        count += pieces;
    }
    Ok(Labels::from_parts(width, height, count, labels))
}

/// One tile of the image, while its pixels are joined into the small pieces from which superpixels
/// are merged.
struct FragmentTile {
    /// The area and the mean colour and position of each group of pixels. Group 0 stands for the
    /// pixels with no data.
    pieces: Groups,
    piece_of_pixel: Vec<u32>,
    /// The pairs of adjacent groups of pixels, one for each pixel edge between them, so a pair may
    /// come more than once.
    pairs: Vec<[u32; 2]>,
}

impl FragmentTile {
    #[inline(always)]
    fn grown(points: &PixelPoints, area: &Rect, axes: usize, least_area: u32) -> Self {
        let mut tile = Self::new(points, area, axes);
        let mut size = 1;
        while size < least_area {
            size = least_area.min(GROWTH * size);
            tile.join_smaller_than(axes, size);
        }
        tile
    }

    /// Creates a tile in which each pixel with data is a piece of its own.
    #[inline(always)]
    fn new(points: &PixelPoints, area: &Rect, axes: usize) -> Self {
        let width = area.columns.len();
        let channels = axes - 2;
        let mut means = vec![0.0; (area.pixels() + 1) * axes];
        let mut piece_of_pixel = vec![0; area.pixels()];
        let mut pairs = Vec::with_capacity(2 * area.pixels());
        let mut piece = 0;
        for (row, y) in area.rows.clone().enumerate() {
            for (column, x) in area.columns.clone().enumerate() {
                let color = points.color(y * points.width + x);
                if color[0].is_nan() {
                    continue;
                }
                piece += 1;
                let mean = &mut means[piece as usize * axes..][..axes];
                mean[..channels].copy_from_slice(&color[..channels]);
                mean[channels..].copy_from_slice(&points.position([column, row]));
                let pixel = row * width + column;
                piece_of_pixel[pixel] = piece;
                if column > 0 && piece_of_pixel[pixel - 1] != 0 {
                    pairs.push([piece - 1, piece]);
                }
                if row > 0 && piece_of_pixel[pixel - width] != 0 {
                    pairs.push([piece_of_pixel[pixel - width], piece]);
                }
            }
        }
        let areas = vec![1; piece as usize + 1];
        Self {
            pieces: Groups { areas, means, axes },
            piece_of_pixel,
            pairs,
        }
    }

    /// Joins each piece of fewer than `size` pixels to its cheapest neighbour.
    #[inline(always)]
    fn join_smaller_than(&mut self, axes: usize, size: u32) {
        // For each piece, the cost of its cheapest neighbour in the high half, and that neighbour
        // in the low half.
        let mut cheapest = vec![NO_NEIGHBOUR; self.pieces.areas.len()];
        for &[a, b] in &self.pairs {
            // Costs are not negative, so they order as their bits do.
            let cost = u64::from(self.pieces.cost_along(axes, [a, b]).to_bits()) << u32::BITS;
            cheapest[a as usize] = cheapest[a as usize].min(cost | u64::from(b));
            cheapest[b as usize] = cheapest[b as usize].min(cost | u64::from(a));
        }

        let mut forest = Forest::new(cheapest.len());
        for (piece, &best) in (0..)
            .zip(&cheapest)
            .filter(|(_, best)| **best != NO_NEIGHBOUR)
        {
            let root = forest.root(piece);
            // An earlier join of this round may have made it large enough.
            if self.pieces.areas[root as usize] < size {
                let other = forest.root(best as u32);
                if other != root {
                    self.pieces
                        .join(axes, forest.join(root, other), root.max(other));
                }
            }
        }
        self.renumber(axes, forest);
    }

    /// Replaces each set of pixel groups that `forest` has joined by one group, and numbers those
    /// consecutively. Each set's root must already hold its area and mean, which has `axes`
    /// coordinates.
    #[inline(always)]
    fn renumber(&mut self, axes: usize, forest: Forest) {
        let (numbers, count) = forest.into_numbers();
        let Groups { areas, means, .. } = &mut self.pieces;
        let mut kept = 0;
        // A set's first member is its root.
        for (piece, &number) in numbers.iter().enumerate() {
            // Pieces that are not roots are copied too, and then overwritten. That spares a branch.
            areas[kept] = areas[piece];
            means.copy_within(piece * axes..(piece + 1) * axes, kept * axes);
            kept += usize::from(number as usize == kept);
        }
        areas.truncate(count);
        means.truncate(count * axes);

        for piece in &mut self.piece_of_pixel {
            *piece = numbers[*piece as usize];
        }
        let mut kept = 0;
        for index in 0..self.pairs.len() {
            let [a, b] = self.pairs[index];
            let [a, b] = [numbers[a as usize], numbers[b as usize]];
            self.pairs[kept] = [a, b];
            kept += usize::from(a != b);
        }
        self.pairs.truncate(kept);
    }
}
