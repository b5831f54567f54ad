//! Which regions touch, and for how long.

use rustc_hash::FxHashMap;

use super::Labels;

/// The border between two neighbouring regions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Border {
    labels: [u32; 2],
    length: u64,
}

impl Border {
    /// The two regions, the lower label first.
    pub fn labels(&self) -> [u32; 2] {
        self.labels
    }

    /// The number of pixel edges that they share.
    pub fn length(&self) -> u64 {
        self.length
    }
}

impl Labels {
    /// The adjacency graph: every pair of regions that share a pixel edge, in order of their labels.
    pub fn adjacency(&self) -> Vec<Border> {
        let mut borders = self.scan_borders(|_, _, _| {});
        borders.sort_unstable_by_key(|border| border.labels);
        borders
    }

    /// Returns the borders in the order met. For each pixel edge on one, calls `visit` with the border's
    /// index, the pixel below or to the right, and the axis along which the other pixel lies.
    #[inline(always)]
    pub(super) fn scan_borders(&self, mut visit: impl FnMut(usize, [usize; 2], usize)) -> Vec<Border> {
        const BLOCK: usize = 16;
        let (mut borders, mut indices) = (Vec::<Border>::new(), FxHashMap::default());
        // Each region's latest border, which spares most lookups.
        let mut latest = vec![(0, 0); self.count() + 1];
        for y in 0..self.height() {
            let row = self.row(y);
            for (axis, start, before) in
                [(0, 1, &row[..row.len() - 1]), (1, 0, self.row(y.saturating_sub(1)))]
            {
                let blocks = row[start..].chunks(BLOCK).zip(before.chunks(BLOCK)).enumerate();
                for (block, (here, before)) in blocks.filter(|(_, (here, before))| here != before) {
                    for (index, (&a, &b)) in here.iter().zip(before).enumerate() {
                        if a == b || a == 0 || b == 0 {
                            continue;
                        }
                        let (labels, latest) = ([a.min(b), a.max(b)], &mut latest[a.max(b) as usize]);
                        if latest.0 != labels[0] {
                            *latest = (labels[0], *indices.entry(labels).or_insert(borders.len()));
                            borders
                                .extend((latest.1 == borders.len()).then_some(Border { labels, length: 0 }));
                        }
                        borders[latest.1].length += 1;
                        visit(latest.1, [start + block * BLOCK + index, y], axis);
                    }
                }
            }
        }
        borders
    }
}
