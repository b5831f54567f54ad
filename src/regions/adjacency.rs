//! The region adjacency graph: which regions touch, and the length of their borders.

use rustc_hash::FxHashMap;

use super::{Labels, RunRows};
use crate::parallel;

/// The border between two neighbouring regions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Border {
    labels: [u32; 2],
    length: u64,
}

impl Border {
    #[inline]
    pub(crate) fn new([a, b]: [u32; 2], length: u64) -> Self {
        Self {
            labels: [a.min(b), a.max(b)],
            length,
        }
    }

    /// Adds the length of `other`, which is another stretch of the same border.
    #[inline]
    pub(super) fn lengthen(&mut self, other: &Self) {
        self.length += other.length;
    }

    /// Returns the region across the border from `label`.
    pub(super) fn other_than(&self, label: u32) -> u32 {
        if label == self.labels[0] {
            self.labels[1]
        } else {
            self.labels[0]
        }
    }

    /// Returns the labels of the two regions, the lower one first.
    pub fn labels(&self) -> [u32; 2] {
        self.labels
    }

    /// Returns the number of pixel edges that the two regions share.
    pub fn length(&self) -> u64 {
        self.length
    }
}

/// Finds the neighbour that each region can join at the least cost. The result has `len` entries,
/// indexed by label, each with that cost and that neighbour.
///
/// `cost` gets a region, its neighbour and their border, and returns `None` if the region must not
/// join that neighbour. Of equal costs, the one whose border comes first wins.
#[inline]
pub(crate) fn cheapest_neighbours<C: PartialOrd + Copy>(
    len: usize,
    borders: &[Border],
    cost: impl Fn([u32; 2], &Border) -> Option<C>,
) -> Vec<Option<(C, u32)>> {
    let mut cheapest = vec![None; len];
    for border in borders {
        let [a, b] = border.labels;
        for [label, neighbour] in [[a, b], [b, a]] {
            if let Some(cost) = cost([label, neighbour], border)
                && cheapest[label as usize].is_none_or(|(least, _)| cost < least)
            {
                cheapest[label as usize] = Some((cost, neighbour));
            }
        }
    }
    cheapest
}

impl Labels {
    /// Returns the adjacency graph: every pair of regions that share a pixel edge, in order of
    /// their labels.
    pub fn adjacency(&self) -> Vec<Border> {
        match self.stored_runs() {
            Some(runs) => runs.borders(self.count() + 1),
            None => in_order(self.scan_borders(|_, _, _| {})),
        }
    }

    /// Returns the borders in the order in which a raster scan meets them, and calls `visit` for
    /// each pixel edge on one. It gets the border's index, the pixel below or to the right, and the
    /// axis along which the other pixel lies.
    #[inline(always)]
    pub(crate) fn scan_borders(
        &self,
        mut visit: impl FnMut(usize, [usize; 2], usize),
    ) -> Vec<Border> {
        /// Number of pixels that are compared at once, to pass quickly over the inside of a region.
        const STRETCH: usize = 16;
        let (labels, width) = (self.as_slice(), self.width());
        let mut tally = BorderCounter::new(self.count() + 1);
        for (y, row) in labels.chunks_exact(width).enumerate() {
            // The top row stands in for the one above it, and so has no borders with it.
            let row_above = &labels[y.saturating_sub(1) * width..][..width];
            for (axis, start, before) in [(0, 1, &row[..width - 1]), (1, 0, row_above)] {
                let stretches = row[start..].chunks(STRETCH).zip(before.chunks(STRETCH));
                for (stretch, (here, before)) in stretches.enumerate() {
                    if here == before {
                        continue;
                    }
                    for (offset, (&a, &b)) in here.iter().zip(before).enumerate() {
                        if a != b && a != 0 && b != 0 {
                            let x = start + stretch * STRETCH + offset;
                            visit(tally.count_edges([a, b], 1), [x, y], axis);
                        }
                    }
                }
            }
        }
        tally.borders
    }
}

impl RunRows {
    /// Returns every pair of regions that share a pixel edge, in order of their labels. All labels
    /// must be under `limit`.
    pub fn borders(&self, limit: usize) -> Vec<Border> {
        let (height, rows) = (self.0.len(), self.strip_rows());
        let of_strip = |strip: usize| {
            let mut tally = BorderCounter::new(limit);
            let rows = strip * rows..height.min((strip + 1) * rows);
            self.each_contact(rows, |labels, length| {
                if !labels.contains(&0) {
                    tally.count_edges(labels, length.into());
                }
            });
            tally.borders
        };
        in_order(parallel::map(height.div_ceil(rows), &of_strip).concat())
    }
}

/// Sorts `borders` by their labels, and adds up those between the same two regions.
fn in_order(mut borders: Vec<Border>) -> Vec<Border> {
    borders.sort_unstable_by_key(|border| border.labels);
    borders.dedup_by(|later, first| {
        let is_same = later.labels == first.labels;
        if is_same {
            first.lengthen(later);
        }
        is_same
    });
    borders
}

/// An accumulator of the borders between regions and their lengths, during a scan of a label image.
struct BorderCounter {
    borders: Vec<Border>,
    indices: FxHashMap<[u32; 2], usize>,
    /// A cache that spares most hash lookups. For each label, it holds the lower-numbered neighbour
    /// that was last met, and the index of the border between the two.
    latest: Vec<(u32, usize)>,
}

impl BorderCounter {
    fn new(limit: usize) -> Self {
        Self {
            borders: Vec::new(),
            indices: FxHashMap::default(),
            latest: vec![(0, 0); limit],
        }
    }

    /// Adds `length` pixel edges to the border between two regions, and returns that border's index.
    #[inline(always)]
    fn count_edges(&mut self, labels: [u32; 2], length: u64) -> usize {
        let new = Border::new(labels, 0);
        let [lower, higher] = new.labels;
        let (latest_lower, index) = &mut self.latest[higher as usize];
        if *latest_lower != lower {
            *latest_lower = lower;
            *index = *self.indices.entry(new.labels).or_insert_with(|| {
                self.borders.push(new);
                self.borders.len() - 1
            });
        }
        self.borders[*index].length += length;
        *index
    }
}
