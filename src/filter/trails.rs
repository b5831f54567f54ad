//! The points that a tile's climbs have passed through.
//!
//! A step depends on the point alone. So a climb that lands where another has been need not go on: it
//! can follow the other's trail. On photos that spares about a third of all steps, exactly.

use super::climb::Start;
use super::lattice::Lattice;

const END: u32 = u32::MAX;
/// With more bands than this record holds, climbs hardly ever meet.
const MOST_RECORD: usize = 12;

#[derive(Default)]
pub(super) struct Trails {
    /// One record per node, in the tile's own coordinates. The first nodes are the starts.
    nodes: Vec<i32>,
    /// Where the step from each node leads.
    next: Vec<u32>,
    /// The node that each climb is at.
    at: Vec<u32>,
    /// Recent nodes, each after its hash. A newcomer takes the place of an older one.
    table: Vec<[u32; 2]>,
    /// The climbs that met a trail, and the steps that each had left.
    followers: Vec<(u32, usize)>,
}

impl Trails {
    /// Begins a tile. Returns false if it has too many bands, or colours too far apart for 32 bits.
    #[inline(always)]
    pub fn begin(&mut self, pixels: &Lattice, starts: &[Start], record: usize) -> bool {
        if record > MOST_RECORD {
            return false;
        }
        let [left, top] = starts[0].pixel;
        self.nodes.clear();
        self.nodes.resize(starts.len() * record, 0);
        for (node, Start { pixel: [x, y], .. }) in self.nodes.chunks_exact_mut(record).zip(starts) {
            node[1] = x.wrapping_sub(left) as i32 * pixels.ball.pitch;
            node[2] = y.wrapping_sub(top) as i32 * pixels.ball.pitch;
        }
        let mut fits = true;
        for channel in 0..pixels.channels {
            let base = pixels.color(left as usize, top as usize, channel);
            for (node, Start { pixel: [x, y], .. }) in
                self.nodes.chunks_exact_mut(record).zip(starts)
            {
                let color = pixels.color(*x as usize, *y as usize, channel) - base;
                fits &= color.abs() < 1e9;
                node[3 + channel] = color as i32;
            }
        }
        self.next.clear();
        self.next.resize(starts.len(), END);
        self.at.clear();
        self.at.extend(0..starts.len() as u32);
        self.table.clear();
        self.table
            .resize((2 * starts.len()).next_power_of_two(), [0; 2]);
        self.followers.clear();
        fits
    }

    /// Records a step of `climb`, which has now moved by `shift` in all. Returns whether it must go on
    /// itself: it `goes_on`, and has met no trail.
    #[inline(always)]
    pub fn arrive(
        &mut self,
        climb: usize,
        shift: &[i32],
        goes_on: bool,
        steps_left: usize,
    ) -> bool {
        let (record, new) = (shift.len(), self.next.len());
        let (mut hash, from) = (0u32, self.at[climb] as usize);
        let mut node = [0; MOST_RECORD];
        for slot in 1..record {
            node[slot] = self.nodes[climb * record + slot] + shift[slot];
            hash = hash.wrapping_add(
                (node[slot] as u32).wrapping_mul(0x9E37_79B1u32.wrapping_pow(slot as u32)),
            );
        }
        let mask = self.table.len() - 1;
        let entry = &mut self.table[(hash >> 15) as usize & mask];
        if (entry[0] == hash) & goes_on
            && (1..record).all(|slot| self.nodes[entry[1] as usize * record + slot] == node[slot])
        {
            (self.next[from], self.at[climb]) = (entry[1], entry[1]);
            self.followers.push((climb as u32, steps_left));
            return false;
        }
        // A point where a climb ended for its short step is no end for a climb that arrives from afar.
        *entry = std::hint::select_unpredictable(goes_on, [hash, new as u32], *entry);
        (self.next[from], self.at[climb]) = (new as u32, new as u32);
        self.nodes.extend_from_slice(&node[..record]);
        self.next.push(END);
        goes_on
    }

    /// Moves the followers along their trails, and returns the steps that they took there. A follower
    /// arrived no sooner than the climb it follows, so the trail is always long enough.
    #[inline(always)]
    pub fn finish(&self, shifts: &mut [i32], record: usize) -> u64 {
        let mut steps = 0;
        for &(climb, steps_left) in &self.followers {
            let (climb, mut taken) = (climb as usize, 0);
            let mut node = self.at[climb] as usize;
            while taken < steps_left && self.next[node] != END {
                (node, taken) = (self.next[node] as usize, taken + 1);
            }
            let (end, start) = (
                &self.nodes[node * record..][..record],
                &self.nodes[climb * record..][..record],
            );
            for (slot, shift) in shifts[climb * record..][..record].iter_mut().enumerate() {
                *shift = end[slot] - start[slot];
            }
            steps += taken as u64;
        }
        steps
    }
}
