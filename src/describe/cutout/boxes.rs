//! What a box selects: the objects on a plain background inside it, or the one object that a box to
//! drop takes out of a mask.

use super::background::{pixels_where, share};
use super::{Alpha, Chooser, Cutout, KEPT};
use crate::options::Prompt;
use crate::regions::flood;

/// Fraction of a box's outline that may run through objects on a plain background. A box with more
/// is drawn around a part of an object. Set by hand, to let a box cut a portrait at the chest.
const MAX_CUT_SHARE: f32 = 0.35;
/// Width, in elements of SAM's mask, of the rim that is dropped along with the object in a box. Two
/// of SAM's masks of one object differ by about this much, which would leave slivers.
const DROPPED_RIM: usize = 1;

impl Cutout {
    /// Returns the matte of what lies on a plain background within `boxes`. Returns `None` if they
    /// hold no such object, or if they mostly cut through objects and so mean parts of them.
    pub(super) fn keyed_within(&self, boxes: &[Prompt]) -> Option<Alpha> {
        let all = (!boxes.is_empty()).then(|| self.keyed())??;
        let is_within = |pixel, margin| boxes.iter().any(|area| area.encloses(pixel, margin));
        let around = pixels_where(all, |pixel| is_within(pixel, 1) && !is_within(pixel, 0));
        let boxed = all.each(|pixel| all[pixel] * u8::from(is_within(pixel, 0)));
        let holds_object = boxed.values.iter().any(|&alpha| alpha > KEPT / 2);
        let is_whole = share(&around, |pixel| all[pixel] > KEPT / 2) < MAX_CUT_SHARE;
        (holds_object && is_whole).then_some(boxed)
    }

    /// Returns the matte of what the boxes among `prompts` keep on a plain background, and takes
    /// those boxes out. Returns `None` if they keep no whole object there, or if SAM is to find the
    /// objects. A box inside one that drops is left to correct that.
    pub(super) fn keyed_in_boxes(&self, prompts: &mut Vec<Prompt>) -> Option<Alpha> {
        let is_taken = |prompt: &Prompt| {
            matches!(prompt, Prompt::Box { keeps: true, .. })
                && matches!(self.chooser, Some(Chooser::Regions(_)))
                && !prompts.iter().any(|other| other.drops_area_of(prompt))
        };
        let (boxes, others): (Vec<_>, Vec<_>) = prompts.iter().copied().partition(is_taken);
        self.keyed_within(&boxes).inspect(|_| *prompts = others)
    }

    /// Clears in `mask` the object in the box `area`, and all that then lies wholly inside the box.
    /// What the `later` prompts inside the box keep is spared.
    pub(super) fn drop_boxed(&self, mask: &mut Alpha, area: Prompt, later: &[Prompt]) {
        let object = self.ask_chooser(&[area.keeping()], DROPPED_RIM);
        let mut inside = mask.zip(&object, u8::saturating_sub);
        let mut rest = mask.each(|pixel| match area.encloses(pixel, 0) {
            true => 0,
            false => std::mem::take(&mut inside[pixel]),
        });
        let around = pixels_where(&rest, |pixel| area.encloses(pixel, 1) && rest[pixel] > 0);
        let attach =
            |pixel, ()| (std::mem::take(&mut inside[pixel]) > 0).then(|| rest[pixel] = KEPT);
        let seeds = around.into_iter().map(|pixel| (pixel, ()));
        flood(seeds, |pixel| object.near(pixel, 1), attach);

        let mut corrections = later.to_vec();
        corrections.retain(|prompt| area.drops_area_of(prompt));
        if corrections.iter().any(Prompt::keeps) {
            rest = rest.zip(&self.chosen_by(&corrections), u8::max);
        }
        *mask = mask.zip(&rest, u8::min);
    }
}
