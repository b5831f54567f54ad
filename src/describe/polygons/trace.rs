//! Walking around each region, and storing each shared border once.

use rustc_hash::FxHashMap;

use super::{Arcs, Corner};
use crate::regions::Labels;

/// The label of everything beyond the image. It differs from no data, so that the frame stays straight.
const OUTSIDE: u32 = u32::MAX;
/// East, south, west and north: each is a right turn from the one before.
const STEPS: [Corner; 4] = [[1, 0], [0, 1], [-1, 0], [0, -1]];
/// For each heading, the pixel ahead and to the right of a corner.
const AHEAD_RIGHT: [Corner; 4] = [[0, 0], [-1, 0], [-1, -1], [0, -1]];

pub(super) struct Ring {
    pub label: u32,
    /// Each arc, and whether it is walked backwards.
    pub arcs: Vec<(usize, bool)>,
}

struct Walker<'a> {
    labels: &'a Labels,
    /// Whether each pixel's top edge has been walked as part of its own region's rings.
    walked: Vec<bool>,
    arcs: Arcs,
    /// Arcs walked from one side only, by the corner and heading with which the other side starts them.
    awaited: FxHashMap<(Corner, usize), usize>,
}

/// A region's exterior comes before its holes.
pub(super) fn trace(labels: &Labels) -> (Arcs, Vec<Ring>) {
    let mut walker = Walker {
        labels,
        walked: vec![false; labels.as_slice().len()],
        arcs: Arcs::default(),
        awaited: FxHashMap::default(),
    };
    let mut rings = Vec::new();
    for y in 0..labels.height() {
        let above = labels.row(y.saturating_sub(1));
        for (x, (&label, &above)) in labels.row(y).iter().zip(above).enumerate() {
            if (label != above || y == 0) && label != 0 && !walker.walked[y * labels.width() + x] {
                rings.push(walker.ring(label, [x as i32, y as i32]));
            }
        }
    }
    (walker.arcs, rings)
}

impl Walker<'_> {
    /// The pixel ahead and to the right of `corner`.
    #[inline(always)]
    fn label(&self, corner: Corner, heading: usize) -> u32 {
        let [x, y] = [0, 1].map(|axis| (corner[axis] + AHEAD_RIGHT[heading % 4][axis]) as usize);
        if x < self.labels.width() && y < self.labels.height() {
            self.labels.as_slice()[y * self.labels.width() + x]
        } else {
            OUTSIDE
        }
    }

    /// Walks with the region on the right, starting east from `start`.
    fn ring(&mut self, label: u32, start: Corner) -> Ring {
        // Each turn and junction: the corner, the heading that leaves it, and whether it is a junction.
        let mut marks: Vec<(Corner, usize, bool)> = Vec::new();
        let (mut corner, mut heading) = (start, 0);
        loop {
            if heading == 0 {
                self.walked[corner[1] as usize * self.labels.width() + corner[0] as usize] = true;
            }
            corner = [corner[0] + STEPS[heading][0], corner[1] + STEPS[heading][1]];
            let [right, behind_left, left] =
                [0, 2, 3].map(|turn| self.label(corner, heading + turn));
            // Where a region touches itself at a corner, turning left keeps each ring from touching itself.
            let next = (heading
                + if left == label {
                    3
                } else {
                    usize::from(right != label)
                })
                % 4;
            let borders = 1
                + u8::from(right != label)
                + u8::from(right != left)
                + u8::from(left != behind_left);
            let is_junction = borders > 2 || (right == OUTSIDE && left == OUTSIDE);
            if next != heading || is_junction {
                marks.push((corner, next, is_junction));
            }
            heading = next;
            if (corner, heading) == (start, 0) {
                break;
            }
        }
        // Both sides of a border with no junction must start it at the same corner.
        let order = |index: &usize| (!marks[*index].2, marks[*index].0[1], marks[*index].0[0]);
        let first = (0..marks.len()).min_by_key(order).unwrap_or(0);
        marks.rotate_left(first);
        marks[0].2 = true;
        marks.push(marks[0]);

        let (mut arcs, mut from) = (Vec::new(), 0);
        for to in (1..marks.len()).filter(|&to| marks[to].2) {
            arcs.push(match self.awaited.remove(&(marks[from].0, marks[from].1)) {
                Some(arc) => (arc, true),
                None => {
                    let arc = self.arcs.ends.len();
                    self.awaited
                        .insert((marks[to].0, (marks[to - 1].1 + 2) % 4), arc);
                    self.arcs
                        .corners
                        .extend(marks[from..=to].iter().map(|mark| mark.0));
                    self.arcs.close();
                    (arc, false)
                }
            });
            from = to;
        }
        Ring { label, arcs }
    }
}
