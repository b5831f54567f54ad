//! The points that a tile's climbs have passed through.
//!
//! A step depends on the point alone. So a climb that lands where another has been need not go on:
//! it will end where the other does. On photos that spares about a third of all steps, exactly.

use fearless_simd::prelude::*;

use super::lanes::{self, Ints, LaneMask};
use super::points::{CLIMB, PointTable, TileTable, X, field_len};

/// Number of a hash table entry's low bits that hold a point's index. Part of its hash lies above
/// them.
const INDEX_BITS: u32 = 15;
/// Largest number of points on the paths of mean shift climbs that are remembered at a time.
const CAPACITY: usize = 1 << INDEX_BITS;
/// Number of entries in the hash table of points that climbs have passed through. More find few
/// more matches, and fall out of the cache.
const ENTRIES: usize = 1 << 13;
/// Multiplier of the hash: an odd number near 2³² over the golden ratio, which spreads close values
/// well.
const SPREAD: i32 = 0x9E37_79B1_u32 as i32;

/// The points that climbs have passed through, with a hash table to find them again.
pub(super) struct Trails {
    points: PointTable<{ field_len(CAPACITY) }>,
    /// Number of steps that each point's climb took to get there.
    steps: Vec<u32>,
    /// A hash table of the visited points, in which a new point replaces any older one in its
    /// bucket. Entry 0 is a dummy that takes the points whose climbs have stopped.
    entries: Box<[i32; ENTRIES]>,
}

/// A recorded point on the path of one mean shift climb, on which another has landed.
pub(super) struct Meeting {
    /// The number of the climb that passed through the point first. `steps` is how many it took to
    /// get there.
    pub climb: u32,
    pub steps: u32,
}

impl Trails {
    pub fn new(fields: usize) -> Self {
        Self {
            points: PointTable::new(fields),
            steps: vec![0; field_len(CAPACITY)],
            entries: Box::new([0; ENTRIES]),
        }
    }

    pub fn has_room_for(&self, points: usize) -> bool {
        self.points.len() + points <= CAPACITY
    }

    pub fn clear(&mut self) {
        self.points.set_len(0);
        self.entries.fill(0);
    }

    /// Records the first `len` points of `batch`, which their climbs reached after `steps` steps.
    /// Returns which of the lanes in `goes_on` have the hash of a point recorded earlier, and so
    /// seem to have joined another climb's path, and the index of that point for each.
    #[inline(always)]
    pub fn visit<S: Simd>(
        &mut self,
        batch: &[Ints<S>],
        len: usize,
        goes_on: LaneMask<S>,
        steps: u32,
    ) -> (LaneMask<S>, Ints<S>) {
        let simd = goes_on.token();
        let first = self.points.len();
        self.points.store::<S>(first, batch);
        self.points.set_len(first + len);
        self.steps[first..][..Ints::<S>::LEN].fill(steps);

        let zero = Ints::<S>::splat(simd, 0);
        let mut hashes = zero;
        let mut factor = SPREAD;
        for &coordinates in &batch[X..] {
            hashes += coordinates * factor;
            factor = factor.wrapping_mul(SPREAD);
        }
        let places = goes_on.select(
            ((hashes >> (i32::BITS - ENTRIES.ilog2())) & (ENTRIES as i32 - 1)).max(1),
            zero,
        );
        // A tag is never 0, so it never matches an empty entry.
        let tags = (hashes >> 2 | 1) << INDEX_BITS;
        let mut entries = tags | (lanes::numbers(simd) + first as i32);
        // Hidden from the compiler, which would take each lane out of its register by a slow
        // shuffle.
        let places = std::hint::black_box(places.as_slice());
        for (entry, &place) in std::hint::black_box(entries.as_mut_slice())
            .iter_mut()
            .zip(places)
            .take(Ints::<S>::LEN)
        {
            std::mem::swap(entry, &mut self.entries[place as usize % ENTRIES]);
        }
        let indices = entries ^ tags;
        (goes_on & (indices >> INDEX_BITS).simd_eq(0), indices)
    }

    /// Checks matches of points by hash for collisions. Makes `differences[i]` non-zero unless the
    /// recorded point at `indices[i]` equals the point `first + i` of `others`. Indices wrap
    /// around, so none is out of bounds.
    pub fn compare(
        &self,
        indices: &[i32],
        others: &TileTable,
        first: usize,
        differences: &mut [i32],
    ) {
        for (known, others) in self.points.fields().iter().zip(others.fields()).skip(X) {
            for ((differences, other), &index) in
                differences.iter_mut().zip(&others[first..]).zip(indices)
            {
                *differences |= other ^ known[index as usize % CAPACITY];
            }
        }
    }

    /// Returns the climb and the step count of the remembered point at `index`. The index wraps
    /// around, so none is out of bounds.
    #[inline]
    pub fn meeting(&self, index: i32) -> Meeting {
        let index = index as usize % CAPACITY;
        Meeting {
            climb: self.points.fields()[CLIMB][index] as u32,
            steps: self.steps[index],
        }
    }
}
