//! The points that a tile's climbs have passed through.
//!
//! A step depends on the point alone. So a climb that lands where another has been need not go on:
//! it will end where the other does. On photos that spares about a third of all steps, exactly.

use fearless_simd::prelude::*;

use super::lanes::{self, Ints, Mask};
use super::points::{CLIMB, Table, TileTable, X, field_len};

/// An entry holds a point's index in these bits, and part of its hash above them.
const INDEX_BITS: u32 = 15;
/// The most points that are remembered.
const CAPACITY: usize = 1 << INDEX_BITS;
/// More entries find few more trails, and fall out of the cache.
const ENTRIES: usize = 1 << 13;
/// An odd number near 2³² over the golden ratio, which spreads close values well.
const SPREAD: i32 = 0x9E37_79B1_u32 as i32;

pub(super) struct Trails {
    points: Table<{ field_len(CAPACITY) }>,
    /// For each point, the steps that its climb took to get there.
    steps: Vec<u32>,
    /// A hash table of the points, where a newcomer takes the place of an older one. Entry 0 is for
    /// the points that climbs do not go on from.
    entries: Box<[i32; ENTRIES]>,
}

/// Where a climb met a trail.
pub(super) struct Meeting {
    /// The climb that left the trail, and its steps up to there.
    pub climb: u32,
    pub steps: u32,
}

impl Trails {
    pub fn new(fields: usize) -> Self {
        Self {
            points: Table::new(fields),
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

    /// Remembers the first `len` points of `batch`, which took `steps` to get there. Returns which
    /// of those that go on seem to have met a trail, and the index of the point that each met.
    #[inline(always)]
    pub fn visit<S: Simd>(
        &mut self,
        batch: &[Ints<S>],
        len: usize,
        goes_on: Mask<S>,
        steps: u32,
    ) -> (Mask<S>, Ints<S>) {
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

    /// For each of `indices`, sets a bit in `differences` unless that point is the one at the same
    /// place in `others`, counted from `first`. Any number will do as an index.
    pub fn compare(
        &self,
        indices: &[i32],
        others: &TileTable,
        first: usize,
        differences: &mut [i32],
    ) {
        for (own, others) in self.points.fields().iter().zip(others.fields()).skip(X) {
            for ((differences, other), &index) in
                differences.iter_mut().zip(&others[first..]).zip(indices)
            {
                *differences |= other ^ own[index as usize % CAPACITY];
            }
        }
    }

    /// Any number will do as an index.
    #[inline]
    pub fn meeting(&self, index: i32) -> Meeting {
        let index = index as usize % CAPACITY;
        Meeting {
            climb: self.points.fields()[CLIMB][index] as u32,
            steps: self.steps[index],
        }
    }
}
