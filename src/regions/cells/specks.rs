//! Absorbing the specks of one block, as far as that is certain without the other blocks.
//!
//! The pixel edges are taken from the weakest up, ties by position. An edge joins its two sides if
//! either is still a speck.

use std::hint::select_unpredictable;

use super::WALL;
use super::line::STRENGTHS;
use super::scan::Contact;
use crate::regions::forest::Forest;

/// The size of a connected group of pixels, as it grows by absorbing tiny neighbours.
#[derive(Clone, Copy, Default)]
pub(super) struct Clump {
    pub area: u32,
    /// Whether the group touches a neighbouring rectangle of the image, and so may be larger than
    /// `area`.
    pub is_open: bool,
}

/// The index of a stretch of border, and the numbers of the two groups of pixels that may join
/// across it.
type Crossing = (u32, [u32; 2]);

/// The outcome of joining the specks (tiny groups of pixels) in one rectangle of the image to their
/// neighbours.
pub(super) struct Absorbed {
    /// The joins between groups of pixels that hold whatever the rest of the image contains.
    pub certain: Forest,
    /// The area in pixels of each set in `certain`, stored at its root. It leaves out the specks
    /// (tiny groups of pixels) that joined once the set was too large to be a speck itself.
    pub early_areas: Vec<u32>,
    /// The indices of the stretches of border across which a join depends on the neighbouring
    /// rectangles of the image, from the least colour difference up.
    pub undecided: Vec<u32>,
}

/// Returns the stretches of border across which a speck (a tiny group of pixels) may be absorbed,
/// from the least colour difference up. Ties are in raster order.
#[inline(never)]
pub(super) fn sorted_edges(contacts: &[Contact], is_speck: &[bool]) -> Vec<Crossing> {
    let mut found = vec![(0, 0); contacts.len()];
    let mut count = 0;
    for (contact, index) in contacts.iter().zip(0u32..) {
        let [a, b] = contact.sides;
        found[count] = (contact.strength, index);
        let has_speck = is_speck[a as usize] | is_speck[b as usize];
        count += usize::from(has_speck & (contact.strength != WALL));
    }
    found.truncate(count);
    // A stable sort by counting.
    let mut starts = vec![0; STRENGTHS + 1];
    for &(strength, _) in &found {
        starts[usize::from(strength) + 1] += 1;
    }
    for strength in 1..starts.len() {
        starts[strength] += starts[strength - 1];
    }
    let mut sorted = vec![(0, [0; 2]); count];
    for &(strength, index) in &found {
        let next = &mut starts[usize::from(strength)];
        sorted[*next] = (index, contacts[index as usize].sides);
        *next += 1;
    }
    sorted
}

/// Joins groups of pixels across `edges`, in order, wherever either side is a speck: a group of
/// fewer than `speck_size` pixels. It treats one rectangle as if it were the whole image, and notes
/// which joins are only assumed, because a speck may continue outside it.
///
/// After an assumed join, its two sides are in truth either joined or both too large to be specks.
/// So a group that looks large is large, and an edge that is skipped here is skipped in the whole
/// image.
#[inline(never)]
pub(super) fn absorb(edges: &[Crossing], mut groups: Vec<Clump>, speck_size: u64) -> Absorbed {
    let is_speck = |group: Clump| u64::from(group.area) < speck_size;
    let is_uncertain = |group: Clump| group.is_open & is_speck(group);
    let mut assumed = Forest::new(groups.len());
    let mut certain = Forest::new(groups.len());
    let mut early_areas: Vec<u32> = groups.iter().map(|group| group.area).collect();
    let mut undecided = Vec::new();
    for &(contact, cells) in edges {
        let roots = assumed.roots(cells);
        let [a, b] = [groups[roots[0] as usize], groups[roots[1] as usize]];
        if (roots[0] == roots[1]) | !(is_speck(a) | is_speck(b)) {
            continue;
        }
        if is_uncertain(a) | is_uncertain(b) {
            undecided.push(contact);
        } else {
            let parts = certain.roots(cells);
            let of_larger = early_areas[parts[usize::from(is_speck(a))] as usize];
            let early_area =
                select_unpredictable(is_speck(a) & is_speck(b), a.area + b.area, of_larger);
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
