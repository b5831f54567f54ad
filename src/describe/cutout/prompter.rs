//! Choosing things with SAM.
//!
//! SAM finds one thing at a time, and corrects its last mask by one more click. So a click
//! corrects the nearest thing if it can. A box starts a thing, and so does a click on another whole.

use std::sync::{Arc, Mutex, PoisonError};

use super::{Alpha, KEPT};
use crate::options::{Point, Prompt};
use crate::raster::{Grid, Rect};
use crate::regions::Labels;
use crate::sam::{Answer, Encoded, Hint, MASK_SIDE, Mask};

/// An island or a hole whose log odds all stay under this is noise.
const SURE_LOGIT: f32 = 3.0;
/// Two masks that are apart and have this trust are two things.
const WHOLE_TRUST: f32 = 0.85;
/// A click starts another thing if it would leave the nearest less than this share of its mask.
const LEAST_SHARE_KEPT: f32 = 0.8;
/// In cells. A click so near to a thing touches up its edge, and never means the neighbour.
const TOUCH_UP_REACH: usize = 6;

#[derive(Clone)]
struct Thing {
    hints: Vec<Hint>,
    mask: Arc<Mask>,
}

/// The hints so far, each with the things that there were after it.
type Steps = Vec<(Hint, Vec<Thing>)>;

pub(crate) struct Prompter {
    sam: Arc<Encoded>,
    /// Of the latest choice. The next one mostly adds a click to it, or takes one back.
    latest: Mutex<Steps>,
}

fn cell_of(place: [f32; 2]) -> usize {
    let [x, y] = place.map(|share| ((share * MASK_SIDE as f32) as usize).min(MASK_SIDE - 1));
    y * MASK_SIDE + x
}

/// The cells up to `reach` across and down from a place.
fn cells_around(place: [f32; 2], reach: usize) -> impl Iterator<Item = usize> {
    let cell = cell_of(place);
    let around =
        Rect::of_pixel([cell % MASK_SIDE, cell / MASK_SIDE]).widened(reach, [MASK_SIDE; 2]);
    around.each_pixel().map(|[x, y]| y * MASK_SIDE + x)
}

/// The cells that two masks both hold.
fn shared(a: &[f32], b: &[f32]) -> usize {
    a.iter()
        .zip(b)
        .filter(|&(&a, &b)| a > 0.0 && b > 0.0)
        .count()
}

impl Thing {
    fn holds(&self, place: [f32; 2]) -> bool {
        self.mask.logits[cell_of(place)] > 0.0
    }

    fn is_near(&self, place: [f32; 2]) -> bool {
        cells_around(place, TOUCH_UP_REACH).any(|cell| self.mask.logits[cell] > 0.0)
    }

    /// With all of `old` too, and with a dab at `place`, whatever SAM says of those.
    fn touched_up(self, old: &Self, place: [f32; 2]) -> Self {
        let both = self.mask.logits.iter().zip(&old.mask.logits);
        let mut logits = Vec::from_iter(both.map(|(own, old)| own.max(*old)));
        for cell in cells_around(place, 1) {
            logits[cell] = logits[cell].max(SURE_LOGIT);
        }
        let mask = Arc::new(Mask {
            logits,
            trust: old.mask.trust,
        });
        Self { mask, ..self }
    }

    /// Whether it holds the `place`, and most of `old`.
    fn has_grown_from(&self, old: &Self, place: [f32; 2]) -> bool {
        let old = &old.mask.logits;
        self.holds(place)
            && shared(&self.mask.logits, old) as f32 >= LEAST_SHARE_KEPT * shared(old, old) as f32
    }

    /// How many cells it shares with `other`, if that is moved by a cell or two.
    fn contact(&self, other: &Self) -> usize {
        let (own, other) = (&self.mask.logits, &other.mask.logits);
        let both_ways = |step: usize| shared(own, &other[step..]) + shared(&own[step..], other);
        both_ways(2) + both_ways(2 * MASK_SIDE)
    }
}

impl Prompter {
    pub fn new(sam: Arc<Encoded>) -> Self {
        let latest = Mutex::default();
        Self { sam, latest }
    }

    pub(in crate::describe) fn choose(&self, prompts: &[Prompt], size: [usize; 2]) -> Alpha {
        // With nothing to keep, the things are what is dropped.
        let keeps_things = prompts.iter().any(Prompt::keeps);
        let share = |point: Point, offset: f32| {
            [0, 1].map(|axis| ((point[axis] as f32 + offset) / size[axis] as f32).clamp(0.0, 1.0))
        };
        let hint = |prompt: &Prompt| match *prompt {
            Prompt::Click { point, keeps } if keeps == keeps_things => {
                Hint::Inside(share(point, 0.5))
            }
            Prompt::Click { point, .. } => Hint::Outside(share(point, 0.5)),
            Prompt::Box(corners) => Hint::Around(corners.map(|corner| share(corner, 0.0))),
        };
        let hints = Vec::from_iter(prompts.iter().map(hint));
        let mut logits = Grid::filled([MASK_SIDE; 2], -10.0 * SURE_LOGIT);
        for thing in self.things(&hints) {
            let own = without_noise(&thing.mask.logits, &hints);
            logits = logits.zip(&own, f32::max);
        }
        let scale = size.map(|pixels| MASK_SIDE as f32 / pixels as f32);
        logits.enlarged(size, scale, |logit| {
            KEPT * u8::from((logit > 0.0) == keeps_things)
        })
    }

    fn things(&self, hints: &[Hint]) -> Vec<Thing> {
        // It is not held while SAM works in the pool.
        let latest = || self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let mut steps = latest().clone();
        let shared = steps
            .iter()
            .zip(hints)
            .take_while(|(a, b)| a.0 == **b)
            .count();
        steps.truncate(shared);
        let mut things = steps
            .last()
            .map_or_else(Vec::new, |(_, things)| things.clone());
        for (count, &hint) in (1..).zip(hints).skip(shared) {
            self.add(hint, &mut things);
            self.heed_all_outside(&hints[..count], &mut things);
            steps.push((hint, things.clone()));
        }
        *latest() = steps;
        things
    }

    fn add(&self, hint: Hint, things: &mut Vec<Thing>) {
        let alone = |pick: fn(_) -> Mask| Thing {
            hints: vec![hint],
            mask: Arc::new(pick(self.sam.ask(&[hint], None))),
        };
        match hint {
            Hint::Around(_) => things.push(alone(Answer::settled)),
            Hint::Inside(place) => {
                if let Some(old) = things.iter_mut().find(|old| old.is_near(place)) {
                    let grown = self.corrected(old, hint);
                    *old = match grown.has_grown_from(old, place) {
                        true => grown,
                        false => grown.touched_up(old, place),
                    };
                    return;
                }
                let new = alone(Answer::likeliest);
                let nearest = things.iter_mut().max_by_key(|old| old.contact(&new));
                let Some(old) = nearest else {
                    return things.push(new);
                };
                // SAM is sure of a whole thing, and less so of a part.
                let is_apart = old.contact(&new) == 0;
                if is_apart && old.mask.trust.min(new.mask.trust) > WHOLE_TRUST {
                    return things.push(new);
                }
                let grown = self.corrected(old, hint);
                let is_guess = is_apart && grown.mask.trust < new.mask.trust / 2.0;
                match !is_guess && grown.has_grown_from(old, place) {
                    true => *old = grown,
                    false => things.push(new),
                }
            }
            Hint::Outside(_) => {}
        }
    }

    /// Corrects each thing by the clicks that drop a part of it.
    fn heed_all_outside(&self, hints: &[Hint], things: &mut [Thing]) {
        for thing in things {
            for &hint in hints {
                if matches!(hint, Hint::Outside(place) if thing.holds(place))
                    && !thing.hints.contains(&hint)
                {
                    *thing = self.corrected(thing, hint);
                }
            }
        }
    }

    fn corrected(&self, thing: &Thing, hint: Hint) -> Thing {
        let hints = [&thing.hints[..], &[hint]].concat();
        let mask = Arc::new(self.sam.ask(&hints, Some(&thing.mask)).settled());
        Thing { hints, mask }
    }
}

/// Turns over the faint islands and holes that hold no click.
fn without_noise(logits: &[f32], hints: &[Hint]) -> Grid<f32> {
    let sides = logits.iter().map(|&logit| 1 + u32::from(logit > 0.0));
    let pieces = Labels::from_parts(MASK_SIDE, MASK_SIDE, 2, sides.collect()).pieces();
    let cells = pieces
        .as_slice()
        .iter()
        .map(|&piece| piece as usize)
        .zip(logits);
    let mut is_sure = vec![false; pieces.count() + 1];
    // Of a faint mask, the surest piece stays.
    let sure_inside = logits.iter().copied().fold(0.0, f32::max).min(SURE_LOGIT);
    for (piece, &logit) in cells.clone() {
        is_sure[piece] |= logit >= sure_inside || logit <= -SURE_LOGIT;
    }
    for &hint in hints {
        if let Hint::Inside(place) | Hint::Outside(place) = hint {
            is_sure[pieces.as_slice()[cell_of(place)] as usize] = true;
        }
    }
    let cleaned = cells.map(|(piece, &logit)| if is_sure[piece] { logit } else { -logit });
    Grid::new(MASK_SIDE, cleaned.collect())
}
