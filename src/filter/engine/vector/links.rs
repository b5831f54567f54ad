//! Which climb ends where, once climbs that met a trail have been linked to those that left it.

use super::points::{CLIMB, TileTable};
use super::trails::Trails;

/// The value of a link's `lag` (its difference in steps) that marks the link as false: the climb
/// seemed to land on another's path, but that was a hash collision. Sums of lags saturate at this
/// value.
pub(super) const LOST: u32 = u32::MAX / 2;

/// A record that a mean shift climb landed on the path of another, its `leader`, and so ends at the
/// same mode, after `lag` more steps in total. A climb that met no path is its own leader.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub leader: u32,
    pub lag: u32,
}

/// A record, for each mean shift climb that has stopped, of the climb whose path it joined and
/// whose mode it therefore shares. They are in the order in which the climbs stopped.
#[derive(Default)]
pub(super) struct Links {
    links: Vec<Link>,
    /// The index in `links` of each climb's record, by the climb's number.
    places: Vec<u32>,
    differences: Vec<i32>,
}

impl Links {
    pub fn clear(&mut self) {
        self.links.clear();
    }

    /// Records, for each climb that is new in `stopped`, the number of the climb whose path in
    /// `trails` it joined, or its own if it joined none. `steps` holds how many steps each took.
    pub fn add(&mut self, stopped: &TileTable, steps: &[usize], trails: &Trails) {
        let new = self.links.len()..stopped.len();
        let fields = stopped.fields();
        let reasons = &fields[fields.len() - 1][new.clone()];
        // Only the hashes have matched so far, so each meeting is checked against the coordinates.
        self.differences.clear();
        self.differences.resize(new.len(), 0);
        trails.compare(reasons, stopped, new.start, &mut self.differences);

        let climbs = fields[CLIMB][new.clone()].iter().zip(&steps[new]);
        let links = climbs.zip(reasons).zip(&self.differences).map(
            |(((&climb, &steps), &reason), &differences)| {
                let meeting = trails.meeting(reason);
                let is_sound = differences == 0 && steps < LOST as usize;
                let lag = (steps as u32).wrapping_sub(meeting.steps);
                let follows = Link {
                    leader: meeting.climb,
                    lag: std::hint::select_unpredictable(is_sound, lag, LOST),
                };
                // About half have met a trail, so a branch on that would often be mispredicted.
                std::hint::select_unpredictable(
                    reason >= 0,
                    follows,
                    Link {
                        leader: climb as u32,
                        lag: 0,
                    },
                )
            },
        );
        self.links.extend(links);
    }

    /// Follows the chains of climbs that joined each other's paths, and returns for each climb a
    /// link straight to the one at the chain's end, by that one's index in `stopped`.
    pub fn resolve(&mut self, stopped: &TileTable) -> &[Link] {
        self.places.resize(stopped.len(), 0);
        for (place, &climb) in stopped.fields()[CLIMB][..stopped.len()].iter().enumerate() {
            self.places[climb as usize] = place as u32;
        }
        for link in &mut self.links {
            link.leader = self.places[link.leader as usize];
        }
        // Each round halves every chain at least, so what is unsettled after the last goes round in
        // a circle. A leader may have stopped before or after its follower, so the rounds go both
        // ways.
        let len = self.links.len();
        for _ in 0..=len.ilog2() {
            self.shorten(0..len);
            self.shorten((0..len).rev());
            if self
                .links
                .iter()
                .all(|link| self.links[link.leader as usize].leader == link.leader)
            {
                break;
            }
        }
        &self.links
    }

    /// Returns links that tie each of `len` climbs to itself, for use when paths are not recorded
    /// and so no climb joins another.
    pub fn without_trails(&mut self, len: usize) -> &[Link] {
        self.links
            .extend((0..len as u32).map(|leader| Link { leader, lag: 0 }));
        &self.links
    }

    /// Does one round of pointer jumping on the links at the indices `places`. A link leads from a
    /// mean shift climb to the one whose path it met. It is pointed to that one's target, and the
    /// two links' lags, by which the climbs differ in their numbers of steps, are added.
    fn shorten(&mut self, places: impl Iterator<Item = usize>) {
        let links = &mut self.links[..];
        for place in places {
            let link = links[place];
            let next = links[link.leader as usize];
            links[place] = Link {
                leader: next.leader,
                lag: (link.lag + next.lag).min(LOST),
            };
        }
    }
}
