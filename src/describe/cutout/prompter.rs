//! Selects objects with the Segment Anything model, SAM.
//!
//! SAM segments one object at a time, and can refine its last mask with one more click. So a click
//! refines the nearest object where that works. A box always starts a new object, and so does a
//! click on something separate. Positions given to SAM are fractions of the image's width and
//! height, and a "cell" is an element of its low-resolution mask.

use std::sync::{Arc, Mutex, PoisonError};

use super::{Alpha, KEPT};
use crate::options::{Point, Prompt};
use crate::raster::{Grid, Rect};
use crate::regions::Labels;
use crate::sam::{Answer, Encoded, Hint, MASK_SIDE, Mask};

/// Magnitude that some logit of an island or a hole in SAM's mask must reach, or else it is noise.
/// A larger value removes more islands and holes. Set by hand.
const SURE_LOGIT: f32 = 3.0;
/// SAM's predicted intersection over union, above which two masks that do not touch are separate
/// objects. A larger value tries more often to grow one object instead. Set by hand.
const WHOLE_OBJECT_SCORE: f32 = 0.85;
/// Fraction of an object's mask that must remain after a click refines it, or else the refinement
/// is rejected. A larger value rejects more. Set by hand.
const MIN_SHARE_KEPT: f32 = 0.8;
/// Least quality, as SAM predicts it, of an object's mask grown to a distant click, as a fraction
/// of the quality of a separate mask at that click. A larger value starts separate objects more
/// often. Set by hand.
const MIN_RELATIVE_SCORE: f32 = 0.5;
/// Distance, in elements of SAM's 256×256 mask, within which a click extends an object's edge, and
/// never selects its neighbour. Set by hand.
const TOUCH_UP_REACH: usize = 6;
/// Fraction of the image from which a mask by SAM is taken to include the background. Set by hand.
const MAX_AREA: f32 = 0.9;
/// SAM's predicted intersection over union, below which it counts as unsure of a mask. It is the
/// greatest that did not lower the score of a first click, on some photos of BSDS500.
const SURE_SCORE: f32 = 0.7;
/// A mask's area at logits over 1 divided by its area at logits over -1, above which its outline is
/// crisp. Chosen on clicks on the faces of animals.
const MIN_STABILITY: f32 = 0.8;

/// One object, with the clicks and boxes that selected it and the mask that SAM gave.
#[derive(Clone)]
struct SelectedObject {
    hints: Vec<Hint>,
    mask: Arc<Mask>,
}

/// Each click or box in order, with the selected objects as they were after it.
type PromptHistory = Vec<(Hint, Vec<SelectedObject>)>;

/// Turns clicks and boxes into masks, with SAM's encoding of one image.
pub(crate) struct Prompter {
    sam: Arc<Encoded>,
    /// The clicks and boxes of the last selection, each with its result. The next one usually adds
    /// or undoes one click, and reuses the rest.
    latest: Mutex<PromptHistory>,
}

/// Returns the index of the element of SAM's low-resolution mask at `position`, given in fractions
/// of the image's size.
fn cell_of(position: [f32; 2]) -> usize {
    let [x, y] = position.map(|share| ((share * MASK_SIDE as f32) as usize).min(MASK_SIDE - 1));
    y * MASK_SIDE + x
}

/// Returns the indices of the elements of SAM's low-resolution mask up to `reach` columns and rows
/// from `position`.
fn cells_around(position: [f32; 2], reach: usize) -> impl Iterator<Item = usize> {
    let cell = cell_of(position);
    let around =
        Rect::of_pixel([cell % MASK_SIDE, cell / MASK_SIDE]).widened(reach, [MASK_SIDE; 2]);
    around.each_pixel().map(|[x, y]| y * MASK_SIDE + x)
}

/// Counts the elements whose logits are positive in both masks.
fn shared(a: &[f32], b: &[f32]) -> usize {
    a.iter()
        .zip(b)
        .filter(|&(&a, &b)| a > 0.0 && b > 0.0)
        .count()
}

/// Returns the mask for a single click: SAM's likeliest, unless SAM is unsure of that and its
/// largest mask is crisp. That is so for a click on an animal's face.
fn whole_object(answer: Answer) -> Mask {
    let area = |mask: &&Mask| shared(&mask.logits, &mask.logits);
    let is_object = |mask: &&Mask| (area(mask) as f32) < MAX_AREA * mask.logits.len() as f32;
    let objects = answer.readings.iter().filter(is_object);
    let (largest, likeliest) = (objects.max_by_key(area).cloned(), answer.likeliest());
    let is_better =
        |mask: &Mask| likeliest.trust < SURE_SCORE && mask.stability(1.0) > MIN_STABILITY;
    largest.filter(is_better).unwrap_or(likeliest)
}

impl SelectedObject {
    fn holds(&self, position: [f32; 2]) -> bool {
        self.mask.logits[cell_of(position)] > 0.0
    }

    fn is_near(&self, position: [f32; 2]) -> bool {
        cells_around(position, TOUCH_UP_REACH).any(|cell| self.mask.logits[cell] > 0.0)
    }

    /// Returns the union of this object with `old` and with a small dot at `position`. It serves
    /// when SAM's refinement ignores a click or loses part of the object.
    fn touched_up(self, old: &Self, position: [f32; 2]) -> Self {
        let both = self.mask.logits.iter().zip(&old.mask.logits);
        let mut logits = Vec::from_iter(both.map(|(new, old)| new.max(*old)));
        for cell in cells_around(position, 1) {
            logits[cell] = logits[cell].max(SURE_LOGIT);
        }
        let mask = Arc::new(Mask {
            logits,
            trust: old.mask.trust,
        });
        Self { mask, ..self }
    }

    /// Returns whether this object covers `position` and most of `old`.
    fn has_grown_from(&self, old: &Self, position: [f32; 2]) -> bool {
        let old = &old.mask.logits;
        self.holds(position)
            && shared(&self.mask.logits, old) as f32 >= MIN_SHARE_KEPT * shared(old, old) as f32
    }

    /// Measures how much two objects touch, as the sum of their overlaps when `other` is shifted by
    /// two mask elements in each of four directions.
    fn contact(&self, other: &Self) -> usize {
        let (logits, other) = (&self.mask.logits, &other.mask.logits);
        let both_ways =
            |step: usize| shared(logits, &other[step..]) + shared(&logits[step..], other);
        both_ways(2) + both_ways(2 * MASK_SIDE)
    }
}

impl Prompter {
    pub fn new(sam: Arc<Encoded>) -> Self {
        let latest = Mutex::default();
        Self { sam, latest }
    }

    /// Returns the binary mask that `prompts` select, in an image of this width and height. No box
    /// among them may drop. Each object is widened by `rim` elements of SAM's mask.
    pub(crate) fn choose(&self, prompts: &[Prompt], size: [usize; 2], rim: usize) -> Alpha {
        // If no prompt keeps anything, SAM segments what is to be dropped.
        let keeps_objects = prompts.iter().any(Prompt::keeps);
        let share = |point: Point, offset: f32| {
            [0, 1].map(|axis| ((point[axis] as f32 + offset) / size[axis] as f32).clamp(0.0, 1.0))
        };
        let hint = |prompt: &Prompt| match *prompt {
            Prompt::Click { point, keeps } if keeps == keeps_objects => {
                Hint::Inside(share(point, 0.5))
            }
            Prompt::Click { point, .. } => Hint::Outside(share(point, 0.5)),
            Prompt::Box { corners, .. } => Hint::Around(corners.map(|corner| share(corner, 0.0))),
        };
        let hints = Vec::from_iter(prompts.iter().map(hint));
        let mut logits = Grid::filled([MASK_SIDE; 2], -10.0 * SURE_LOGIT);
        for object in self.objects(&hints) {
            let cleaned = without_noise(&object.mask.logits, &hints);
            logits = logits.zip(&cleaned, f32::max);
        }
        let scale = size.map(|pixels| MASK_SIDE as f32 / pixels as f32);
        let widest = |cell| {
            logits
                .near(cell, rim)
                .map(|near| logits[near])
                .fold(f32::MIN, f32::max)
        };
        logits.each(widest).enlarged(size, scale, |logit| {
            KEPT * u8::from((logit > 0.0) == keeps_objects)
        })
    }

    /// Returns the objects that `hints` select, reusing the work for any prefix shared with the
    /// last call.
    fn objects(&self, hints: &[Hint]) -> Vec<SelectedObject> {
        // The lock must not be held while SAM runs in the thread pool.
        let latest = || self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let mut steps = latest().clone();
        let shared = steps
            .iter()
            .zip(hints)
            .take_while(|(a, b)| a.0 == **b)
            .count();
        steps.truncate(shared);
        let mut objects = steps
            .last()
            .map_or_else(Vec::new, |(_, objects)| objects.clone());
        for (count, &hint) in (1..).zip(hints).skip(shared) {
            self.add(hint, &mut objects);
            self.apply_negative_clicks(&hints[..count], &mut objects);
            steps.push((hint, objects.clone()));
        }
        *latest() = steps;
        objects
    }

    /// Applies a box or a positive click, by refining one of the `objects` or by adding a new one.
    fn add(&self, hint: Hint, objects: &mut Vec<SelectedObject>) {
        let alone = |pick: fn(_) -> Mask| SelectedObject {
            hints: vec![hint],
            mask: Arc::new(pick(self.sam.ask(&[hint], None))),
        };
        match hint {
            Hint::Around(_) => objects.push(alone(Answer::settled)),
            Hint::Inside(position) => {
                if let Some(old) = objects.iter_mut().find(|old| old.is_near(position)) {
                    let grown = self.corrected(old, hint);
                    *old = match grown.has_grown_from(old, position) {
                        true => grown,
                        false => grown.touched_up(old, position),
                    };
                    return;
                }
                let new = alone(whole_object);
                let nearest = objects.iter_mut().max_by_key(|old| old.contact(&new));
                let Some(old) = nearest else {
                    return objects.push(new);
                };
                // SAM scores a whole object higher than a part of one.
                let is_apart = old.contact(&new) == 0;
                if is_apart && old.mask.trust.min(new.mask.trust) > WHOLE_OBJECT_SCORE {
                    return objects.push(new);
                }
                let grown = self.corrected(old, hint);
                let is_guess = is_apart && grown.mask.trust < MIN_RELATIVE_SCORE * new.mask.trust;
                match !is_guess && grown.has_grown_from(old, position) {
                    true => *old = grown,
                    false => objects.push(new),
                }
            }
            Hint::Outside(_) => {}
        }
    }

    /// Refines each object with those negative clicks among `hints` that fall inside it and that it
    /// has not had yet.
    fn apply_negative_clicks(&self, hints: &[Hint], objects: &mut [SelectedObject]) {
        for object in objects {
            for &hint in hints {
                if matches!(hint, Hint::Outside(position) if object.holds(position))
                    && !object.hints.contains(&hint)
                {
                    *object = self.corrected(object, hint);
                }
            }
        }
    }

    /// Asks SAM to refine the mask of `object` with one more click.
    fn corrected(&self, object: &SelectedObject, hint: Hint) -> SelectedObject {
        let hints = [&object.hints[..], &[hint]].concat();
        let mask = Arc::new(self.sam.ask(&hints, Some(&object.mask)).settled());
        SelectedObject { hints, mask }
    }
}

/// Negates the logits of the faint islands and holes of a mask, unless they contain a click.
fn without_noise(logits: &[f32], hints: &[Hint]) -> Grid<f32> {
    let sides = logits.iter().map(|&logit| 1 + u32::from(logit > 0.0));
    let pieces = Labels::from_parts(MASK_SIDE, MASK_SIDE, 2, sides.collect()).pieces();
    let piece_of_cell = pieces.as_slice().iter().map(|&piece| piece as usize);
    let cells = piece_of_cell.zip(logits);
    let mut is_sure = vec![false; pieces.count() + 1];
    // Even in a faint mask, the most confident piece must stay.
    let sure_inside = logits.iter().copied().fold(0.0, f32::max).min(SURE_LOGIT);
    for (piece, &logit) in cells.clone() {
        is_sure[piece] |= logit >= sure_inside || logit <= -SURE_LOGIT;
    }
    for &hint in hints {
        if let Hint::Inside(position) | Hint::Outside(position) = hint {
            is_sure[pieces.as_slice()[cell_of(position)] as usize] = true;
        }
    }
    let cleaned = cells.map(|(piece, &logit)| if is_sure[piece] { logit } else { -logit });
    Grid::new(MASK_SIDE, cleaned.collect())
}
