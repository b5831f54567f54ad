//! SAM 2, a neural network that predicts an object's mask from an image and a prompt of clicks or a
//! box.
//!
//! See N. Ravi and others, "SAM 2: Segment Anything in Images and Videos", 2024. An image is
//! encoded once, which takes seconds. Each prompt then takes hundredths of a second.

#[cfg(feature = "sam-download")]
mod hub;
mod model;
#[cfg_attr(not(feature = "sam"), path = "absent.rs")]
mod network;

pub use model::Model;
pub(crate) use network::Encoded;

/// Name of the file that describes a model's architecture, as transformers saves it.
#[cfg(feature = "sam")]
const CONFIG: &str = "config.json";
/// Name of the file that holds a model's weights, as transformers saves it.
#[cfg(feature = "sam")]
const WEIGHTS: &str = "model.safetensors";

/// Number of cells along each side of a predicted mask. The mask is square, whatever the image's
/// shape.
pub(crate) const MASK_SIDE: usize = 256;

/// One click or box of a prompt. Positions are `[x, y]`, as fractions of the image's width and
/// height.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Hint {
    /// A point that belongs to the object.
    Inside([f32; 2]),
    /// A point that does not belong to the object.
    Outside([f32; 2]),
    /// The top left and bottom right corners of a box around the object.
    Around([[f32; 2]; 2]),
}

/// The model's prediction of the area that an object covers.
#[derive(Debug, Clone)]
pub(crate) struct Mask {
    /// The log odds that each cell belongs to the object, row by row, in a square of side
    /// [`MASK_SIDE`].
    pub logits: Vec<f32>,
    /// The model's own estimate of the mask's intersection over union with the true object, from 0
    /// to 1.
    pub trust: f32,
}

impl Mask {
    /// Returns SAM's stability score: the mask's area when the logits are thresholded at `margin`,
    /// divided by its area at `-margin`. It is near 1 for a mask with a crisp outline.
    pub fn stability(&self, margin: f32) -> f32 {
        self.fraction_above(margin) / self.fraction_above(-margin).max(f32::EPSILON)
    }

    /// Returns the fraction of the cells whose logit exceeds `threshold`.
    fn fraction_above(&self, threshold: f32) -> f32 {
        let above = self.logits.iter().filter(|&&logit| logit > threshold);
        above.count() as f32 / self.logits.len() as f32
    }
}

/// The masks that the model predicts for one prompt.
pub(crate) struct Answer {
    /// The mask that the model predicts if the prompt is taken to be unambiguous.
    pub single: Mask,
    /// Three alternative masks for an ambiguous prompt. One click may mean a button, a coat or a
    /// person.
    pub readings: [Mask; 3],
}

impl Answer {
    /// Returns the alternative mask with the best predicted quality, with a preference for larger
    /// masks: whoever clicks on a dog's nose means the dog.
    pub fn likeliest(self) -> Mask {
        /// When SAM's alternative masks are ranked, larger ones are preferred, up to this fraction
        /// of the image. It is a heuristic.
        const WHOLE: f32 = 0.05;
        /// Fraction of the image from which a mask is taken to include the background, and is
        /// ranked last. It is a heuristic.
        const ALL: f32 = 0.9;
        let score = |mask: &Mask| match mask.fraction_above(0.0) {
            ALL.. => 0.0,
            fraction => mask.trust * fraction.min(WHOLE).sqrt().sqrt(),
        };
        let [first, others @ ..] = self.readings;
        let better = |best: Mask, next: Mask| match score(&next) > score(&best) {
            true => next,
            false => best,
        };
        others.into_iter().fold(first, better)
    }

    /// Returns the mask for an unambiguous prompt if it is stable, which means that its area hardly
    /// depends on the threshold. Otherwise returns the [likeliest](Self::likeliest) of the three
    /// alternative masks.
    pub fn settled(self) -> Mask {
        /// How far the threshold on a mask's logits is moved up and down from 0 to test whether its
        /// area is stable. It is SAM 2's own value.
        const MARGIN: f32 = 0.05;
        /// The least stability score (a mask's area at a raised threshold, divided by that at a
        /// lowered one) at which SAM 2 keeps its first mask and ignores the three alternatives.
        const MIN_STABILITY: f32 = 0.98;
        match self.single.stability(MARGIN) >= MIN_STABILITY {
            true => self.single,
            false => self.likeliest(),
        }
    }
}
