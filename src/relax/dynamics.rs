//! One round of threshold dynamics: every pixel takes the label that costs it least.

use fearless_simd::{dispatch, f32x8, prelude::*, u32x8};

use super::patch::TileColors;
use super::shares::{RING_SIDE, RunWindow, Shares, Tent, WindowRun, span_of};
use super::{TILE_SIDE, VECTOR, vectors};
use crate::raster::{Colors, Map, Rect};
use crate::regions::RunRows;
use crate::{parallel, simd};

/// How much of a pixel's weighted neighbourhood a region must cover before the pixel may join it,
/// as a fraction of what a line one pixel wide covers. With less, labels jump far, and halos of
/// in-between colour grow along edges. With more, line ends and small features erode. Chosen on
/// camera photos and faces.
pub(super) const MIN_SHARE_OF_LINE: f32 = 0.3;
/// Penalty factor for giving a pixel to a region that covers too little of its neighbourhood. It
/// outweighs any difference in colour, so such a region wins only if all the others cover too
/// little as well. The one that covers most then wins.
const OUT_OF_REACH: f32 = 1e20;

/// The inputs to one iteration of border smoothing: the present labels, and all that decides which
/// label each pixel takes next.
pub(super) struct Round<'a> {
    pub labels: &'a RunRows,
    /// The square tiles, [`TILE_SIDE`] pixels wide, that cover the label image, row by row.
    pub tiles: &'a [Rect],
    /// The colour of each label, 0 included.
    pub colors: &'a [[f64; 3]],
    /// A bonus for each label that keeps smoothing from shrinking its region. It is added to the
    /// fraction of each pixel's neighbourhood that the label covers. See [`rebates`].
    pub rebates: &'a [f32],
    pub tent: &'a Tent,
    /// The weight of a border's length against the squared error in colour.
    pub stiffness: f32,
    /// The weight of each pixel's error in colour, as one map for each tile with a margin of one
    /// pixel, or `None` if all pixels count the same.
    pub importance: Option<&'a [Map]>,
}

/// The image whose pixels get new labels in one iteration of border smoothing. It may have a higher
/// resolution than the present labels.
pub(super) struct RoundTarget<'a> {
    size: [usize; 2],
    /// Ratio of this image's resolution to that of the present labels, along each axis.
    pub zoom: usize,
    /// Whether some pixels have no data.
    has_gaps: bool,
    /// A function that passes a tile's prepared colours to a callback, given the tile's index and
    /// its rectangle.
    with_patch: &'a WithPatch<'a>,
}

impl<'a> RoundTarget<'a> {
    /// Describes `colors` as the image to be labelled. Its resolution is `zoom` times that of the
    /// present labels, and `with_patch` supplies the colours of each of its tiles.
    pub fn new(colors: &Colors, zoom: usize, with_patch: &'a WithPatch<'a>) -> Self {
        Self {
            size: [colors.width(), colors.height()],
            zoom,
            has_gaps: colors.valid.is_some(),
            with_patch,
        }
    }
}

/// A function that takes a tile's index and rectangle, and calls its last argument with that tile's
/// prepared [`TileColors`].
type WithPatch<'a> = dyn Fn(usize, &Rect, &mut dyn FnMut(&TileColors)) + Sync + 'a;

/// The best label so far for each pixel of a tile, and its cost.
struct BestLabels {
    side: usize,
    labels: Vec<u32>,
    costs: Vec<f32>,
}

impl Round<'_> {
    /// Runs one iteration of border smoothing, and returns the new labels of the image `target`.
    /// Each pixel takes the nearby region that best balances its error in colour against border
    /// length.
    pub fn next(&self, target: &RoundTarget) -> RunRows {
        let per_row = self.labels.size()[0].div_ceil(TILE_SIDE);
        let (zoom, side) = (target.zoom, target.zoom * TILE_SIDE);
        let of_band = |band: usize| {
            let mut rows = vec![Vec::new(); side.min(target.size[1] - band * side)];
            let mut choices = BestLabels {
                side,
                labels: vec![0; side * side],
                costs: vec![0.0; side * side],
            };
            for index in band * per_row..(band + 1) * per_row {
                let tile = &self.tiles[index];
                let pixels = Rect {
                    columns: zoom * tile.columns.start..target.size[0].min(zoom * tile.columns.end),
                    rows: band * side..band * side + rows.len(),
                };
                let window = RunWindow::new(self.labels, tile, self.tent.radius);
                if let Some(label) = window.only_label().filter(|_| !target.has_gaps) {
                    rows.iter_mut()
                        .for_each(|row| RunRows::extend(row, pixels.columns.end as u32, label));
                    continue;
                }
                (target.with_patch)(index, &pixels, &mut |patch| {
                    self.choose(index, &window, patch, zoom, &mut choices)
                });
                for (row, labels) in rows.iter_mut().zip(choices.labels.chunks_exact(side)) {
                    RunRows::append(row, pixels.columns.start, &labels[..pixels.columns.len()]);
                }
            }
            rows
        };
        let bands = parallel::map(self.tiles.len() / per_row, &of_band);
        RunRows(bands.into_iter().flatten().collect())
    }

    /// Gives each pixel of the tile `index` the nearby label with the least cost, which is the
    /// squared error in colour less a reward for smooth borders. Of equal costs, the lowest label
    /// wins. A pixel with no data keeps the label 0.
    fn choose(
        &self,
        index: usize,
        window: &RunWindow,
        patch: &TileColors,
        zoom: usize,
        choices: &mut BestLabels,
    ) {
        choices.labels.fill(0);
        choices.costs.fill(f32::INFINITY);
        let mut pulls = [0; 2].map(|_| vec![0.0; choices.side]);
        for runs in window.regions() {
            dispatch!(simd::level(), simd => self.offer_region(simd, index, runs, (patch, zoom), &mut pulls, choices));
        }
    }

    /// Offers the region with these `runs` to each pixel of the tile `index` that is near it.
    /// `pulls` is room for two rows of its smoothness rewards, enlarged by `zoom`.
    #[inline(always)]
    fn offer_region(
        &self,
        simd: impl Simd,
        index: usize,
        runs: &[WindowRun],
        (patch, zoom): (&TileColors, usize),
        pulls: &mut [Vec<f32>; 2],
        choices: &mut BestLabels,
    ) {
        let label = runs[0].label;
        let color = self.colors[label as usize].map(|value| value as f32);
        let shares = self.tent.shares(runs);
        // Each pixel of the region itself has at least the weight of the tent's centre.
        let near = self.least_share().min(self.tent.centre_weight()) as u16;
        let mut enlarged = None;
        for row in 0..=TILE_SIDE {
            // The rows of pixels whose centres lie between this row of shares and the next.
            let rows = (zoom * row + zoom / 2).saturating_sub(zoom)
                ..choices.side.min(zoom * row + zoom / 2);
            let below = row + usize::from(zoom > 1);
            let span = span_of([&shares[row], &shares[below]], near);
            if span.is_empty() || rows.is_empty() {
                continue;
            }
            let columns = (zoom * span.start).saturating_sub(zoom + zoom / 2) / VECTOR * VECTOR
                ..(zoom * span.end - zoom.div_ceil(2))
                    .next_multiple_of(VECTOR)
                    .min(choices.side);
            for row in row..=below {
                if enlarged < Some(row) {
                    magnify(
                        &self.pulls(index, label, &shares, row),
                        zoom,
                        &mut pulls[row % 2],
                    );
                    enlarged = Some(row);
                }
            }
            let pulls = [
                &pulls[row % 2][columns.clone()],
                &pulls[below % 2][columns.clone()],
            ];
            for y in rows {
                let weight = (2 * y + 1 + zoom - 2 * zoom * row) as f32 / (2 * zoom) as f32;
                let start = y * choices.side + columns.start;
                choices.offer(
                    simd,
                    start,
                    patch.row(y, &columns),
                    (label, color),
                    (pulls, weight),
                );
            }
        }
    }

    /// Returns the value of a region's blurred mask under which a pixel may not join it.
    #[inline(always)]
    fn least_share(&self) -> f32 {
        MIN_SHARE_OF_LINE * self.tent.total() / (self.tent.radius + 1) as f32
    }

    /// Returns the smoothness reward for joining the region `label`, in one `row` of the tile
    /// `index` and its margin. It grows with how much of a pixel's neighbourhood the region covers,
    /// which `shares` says, and is divided by the pixel's importance.
    #[inline(always)]
    fn pulls(&self, index: usize, label: u32, shares: &Shares, row: usize) -> [f32; RING_SIDE] {
        let (total, least) = (self.tent.total(), self.least_share());
        let per_share = self.stiffness / total;
        let offset = self.stiffness * self.rebates[label as usize];
        let mut pulls = [0.0; RING_SIDE];
        for x in 0..RING_SIDE {
            let share = f32::from(shares[row][x]);
            pulls[x] = if share < least {
                (share - total) * OUT_OF_REACH
            } else {
                per_share * share + offset
            };
        }
        // A pixel chooses alike whether its errors are multiplied or its pulls divided.
        if let Some(importance) = self.importance {
            for (pull, importance) in pulls
                .iter_mut()
                .zip(&importance[index].row(row)[..RING_SIDE])
            {
                *pull /= importance;
            }
        }
        pulls
    }
}

impl BestLabels {
    /// Gives `label` to each of one row's `pixels` for which it costs less than the best label so
    /// far. `start` is the first pixel's index in the tile. The cost is the squared distance to
    /// `color`, less a smoothness reward that is interpolated between the two rows `pulls`, with
    /// `weight` on the second.
    #[inline(always)]
    fn offer(
        &mut self,
        simd: impl Simd,
        start: usize,
        pixels: [&[f32]; 3],
        (label, color): (u32, [f32; 3]),
        (pulls, weight): ([&[f32]; 2], f32),
    ) {
        let len = pixels[0].len() / VECTOR;
        let labels = &mut self.labels[start..].as_chunks_mut::<VECTOR>().0[..len];
        let costs = &mut self.costs[start..].as_chunks_mut::<VECTOR>().0[..len];
        let [first, second, third] = pixels;
        let [first, second, third] = [
            vectors(first, len),
            vectors(second, len),
            vectors(third, len),
        ];
        let [above, below] = [vectors(pulls[0], len), vectors(pulls[1], len)];
        for at in 0..len {
            let error = [
                f32x8::from_slice(simd, &first[at]) - color[0],
                f32x8::from_slice(simd, &second[at]) - color[1],
                f32x8::from_slice(simd, &third[at]) - color[2],
            ];
            let pull = f32x8::from_slice(simd, &above[at]) * (1.0 - weight)
                + f32x8::from_slice(simd, &below[at]) * weight;
            let cost = error[0] * error[0] + error[1] * error[1] + error[2] * error[2] - pull;
            let least = f32x8::from_slice(simd, &costs[at]);
            let is_better = cost.simd_lt(least);
            let best = is_better.select(
                u32x8::splat(simd, label),
                u32x8::from_slice(simd, &labels[at]),
            );
            best.store_slice(&mut labels[at]);
            is_better.select(cost, least).store_slice(&mut costs[at]);
        }
    }
}

/// Enlarges one row of a tile's values by `zoom` into `out`, with linear interpolation. `pulls`
/// includes a margin of one value at each end.
#[inline(always)]
fn magnify(pulls: &[f32; RING_SIDE], zoom: usize, out: &mut [f32]) {
    if zoom == 1 {
        return out[..TILE_SIDE].copy_from_slice(&pulls[1..=TILE_SIDE]);
    }
    simd::with_constant(
        zoom,
        #[inline(always)]
        |zoom| {
            let out = &mut out[..zoom * TILE_SIDE];
            for cell in 0..TILE_SIDE {
                for phase in 0..zoom {
                    // The pixel's offset from the centre of its cell, in cells.
                    let offset = (2 * phase + 1) as f32 / (2 * zoom) as f32 - 0.5;
                    let beside = if offset < 0.0 {
                        pulls[cell]
                    } else {
                        pulls[cell + 2]
                    };
                    out[zoom * cell + phase] =
                        (1.0 - offset.abs()) * pulls[cell + 1] + offset.abs() * beside;
                }
            }
        },
    );
}

/// Returns a bonus for each of `count` labels, after an entry for 0, that keeps border smoothing
/// from shrinking its region. It is added to the fraction of a pixel's neighbourhood that the
/// region covers.
///
/// Along the rim of a convex region, less than half of each neighbourhood belongs to the region, so
/// the length term alone would shrink a faint one until it is gone. The rebate makes up the mean
/// shortfall along the rim. Bumps are still flattened, but the area stays.
pub(super) fn rebates(labels: &RunRows, count: usize, tiles: &[Rect], tent: &Tent) -> Vec<f32> {
    let point = Tent::new(0);
    let of_tile = |index: usize| {
        let window = RunWindow::new(labels, &tiles[index], tent.radius);
        let rim = |runs: &[WindowRun]| {
            simd::widened(
                simd::level(),
                #[inline(always)]
                || {
                    (
                        runs[0].label,
                        rim_shares(&point.shares(runs), &tent.shares(runs), &tiles[index]),
                    )
                },
            )
        };
        Vec::from_iter(
            window
                .regions()
                .filter(|_| window.only_label().is_none())
                .map(rim),
        )
    };
    let mut rims = vec![[0u64; 2]; count + 1];
    for (label, [sum, count]) in parallel::map(tiles.len(), &of_tile).into_iter().flatten() {
        rims[label as usize][0] += u64::from(sum);
        rims[label as usize][1] += u64::from(count);
    }
    let rebate = |[sum, count]: [u64; 2]| match count {
        0 => 0.0,
        _ => (1.0 - 2.0 * sum as f32 / count as f32 / tent.total()).max(0.0),
    };
    rims.into_iter().map(rebate).collect()
}

/// Returns the sum and the count of the values of `shares`, a region's blurred mask, at the pixels
/// on both sides of its border in one tile. `indicator` is the mask without blur. Only the right
/// and the lower edge of each pixel count, so that no edge is in two tiles.
#[inline(always)]
fn rim_shares(indicator: &Shares, shares: &Shares, tile: &Rect) -> [u32; 2] {
    let [mut sum, mut count] = [0, 0];
    for y in 1..=tile.rows.len().min(TILE_SIDE) {
        for x in 1..1 + tile.columns.len().min(TILE_SIDE) {
            for [next_x, next_y] in [[x + 1, y], [x, y + 1]] {
                let is_edge = u32::from(indicator[y][x] ^ indicator[next_y][next_x]);
                sum += is_edge * (u32::from(shares[y][x]) + u32::from(shares[next_y][next_x]));
                count += 2 * is_edge;
            }
        }
    }
    [sum, count]
}
