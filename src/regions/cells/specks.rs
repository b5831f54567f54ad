//! Absorbing the specks of one block, as far as that is certain without the other blocks.
//!
//! The pixel edges are taken from the weakest up, ties by position. An edge joins its two sides if
//! either is still a speck.

use super::{SAME_BIN, WALL};
use crate::regions::forest::Forest;

/// A cell, or the group of cells that it leads.
#[derive(Clone, Copy, Default)]
pub(super) struct Clump {
    pub area: u32,
    /// It touches another block, so it may be larger than it looks.
    pub is_open: bool,
}

/// The edge on the left of a pixel of the block (axis 0), or above it (axis 1).
#[derive(Clone, Copy, Default)]
pub(super) struct PixelEdge {
    /// Twice the pixel's index, plus the axis.
    position: u32,
    pub cells: [u32; 2],
}

impl PixelEdge {
    pub fn pixel(&self) -> usize {
        self.position as usize / 2
    }

    pub fn axis(&self) -> usize {
        self.position as usize % 2
    }
}

pub(super) struct Absorbed {
    /// The joins that hold whatever the other blocks hold. Its sets are the block's parts.
    pub certain: Forest,
    /// At each root of `certain`, the area without the specks that joined once it was no speck
    /// itself.
    pub early_areas: Vec<u32>,
    /// The edges whose outcome depends on other blocks, in order.
    pub undecided: Vec<PixelEdge>,
}

/// The edges that a speck may cross, in the order in which they are taken.
pub(super) fn sorted_edges(
    strengths: &[Vec<u16>; 2],
    cells: &[u32],
    width: usize,
    is_speck: &[bool],
) -> Vec<PixelEdge> {
    let mut found = Vec::new();
    let [left, above] = strengths;
    let is_crossable = |strength: u16| strength != SAME_BIN && strength != WALL;
    // The latest edge along each axis. A stronger one between the same cells is never taken.
    let mut latest = [(SAME_BIN, [0, 0]); 2];
    for (pixel, (&left, &above)) in left.iter().zip(above).enumerate() {
        if left | above == SAME_BIN {
            continue;
        }
        for (axis, (strength, back)) in [(left, 1), (above, width)].into_iter().enumerate() {
            if !is_crossable(strength) {
                continue;
            }
            let pair = [cells[pixel - back], cells[pixel]];
            let (latest_strength, latest_pair) = latest[axis];
            let repeats = latest_pair == pair && latest_strength <= strength;
            if (is_speck[pair[0] as usize] | is_speck[pair[1] as usize]) & !repeats {
                let position = (2 * pixel + axis) as u32;
                found.push((
                    strength,
                    PixelEdge {
                        position,
                        cells: pair,
                    },
                ));
                latest[axis] = (strength, pair);
            }
        }
    }
    sort_by_counting(&found)
}

/// A stable sort by strength.
fn sort_by_counting(edges: &[(u16, PixelEdge)]) -> Vec<PixelEdge> {
    let strongest = edges
        .iter()
        .map(|&(strength, _)| strength)
        .max()
        .unwrap_or(0);
    let mut starts = vec![0; usize::from(strongest) + 2];
    for &(strength, _) in edges {
        starts[usize::from(strength) + 1] += 1;
    }
    for strength in 1..starts.len() {
        starts[strength] += starts[strength - 1];
    }
    let mut sorted = vec![PixelEdge::default(); edges.len()];
    for &(strength, edge) in edges {
        let next = &mut starts[usize::from(strength)];
        sorted[*next] = edge;
        *next += 1;
    }
    sorted
}

/// Absorbs as if the block were the whole image, and notes which joins are only assumed.
///
/// After an assumed join, its two sides are in truth either joined or both no specks. So a group
/// that looks large is large, and an edge passed over here is passed over in the whole image.
pub(super) fn absorb(edges: &[PixelEdge], mut groups: Vec<Clump>, speck_size: u64) -> Absorbed {
    let is_speck = |group: Clump| u64::from(group.area) < speck_size;
    let is_doubtful = |group: Clump| group.is_open && is_speck(group);
    let mut assumed = Forest::new(groups.len());
    let mut certain = Forest::new(groups.len());
    let mut early_areas: Vec<u32> = groups.iter().map(|group| group.area).collect();
    let mut undecided = Vec::new();
    for edge in edges {
        let roots = edge.cells.map(|cell| assumed.root(cell));
        let [a, b] = roots.map(|root| groups[root as usize]);
        if roots[0] == roots[1] || !(is_speck(a) || is_speck(b)) {
            continue;
        }
        if is_doubtful(a) || is_doubtful(b) {
            undecided.push(*edge);
        } else {
            let parts = edge.cells.map(|cell| certain.root(cell));
            let early_area = match (is_speck(a), is_speck(b)) {
                (true, true) => a.area + b.area,
                (true, false) => early_areas[parts[1] as usize],
                (false, _) => early_areas[parts[0] as usize],
            };
            early_areas[certain.join(parts[0], parts[1]) as usize] = early_area;
        }
        let joined = Clump {
            area: a.area + b.area,
            is_open: a.is_open || b.is_open,
        };
        groups[assumed.join(roots[0], roots[1]) as usize] = joined;
    }
    Absorbed {
        certain,
        early_areas,
        undecided,
    }
}
