//! SAM 2: a picture and prompts in, masks out.
//!
//! N. Ravi and others, "SAM 2: Segment Anything in Images and Videos", 2024. A picture is encoded
//! once, which takes seconds. Each prompt then takes hundredths of one.

#[cfg(feature = "sam-download")]
mod hub;
mod model;
#[cfg_attr(not(feature = "sam"), path = "absent.rs")]
mod network;

pub use model::Model;
pub(crate) use network::Encoded;

/// The names of a model's two files, as transformers saves them.
#[cfg(feature = "sam")]
const CONFIG: &str = "config.json";
#[cfg(feature = "sam")]
const WEIGHTS: &str = "model.safetensors";

/// A mask has this many cells a side, whatever the picture's shape.
pub(crate) const MASK_SIDE: usize = 256;

/// One part of a prompt. Places are shares of the picture's width and height.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Hint {
    Inside([f32; 2]),
    Outside([f32; 2]),
    /// The top left and the bottom right corner of a box around the thing.
    Around([[f32; 2]; 2]),
}

/// A thing, as the model sees it.
#[derive(Debug, Clone)]
pub(crate) struct Mask {
    /// For each cell, row by row, the log odds that it belongs to the thing.
    pub logits: Vec<f32>,
    /// The model's guess of its own overlap with the thing, from 0 to 1.
    pub trust: f32,
}

impl Mask {
    /// Its area with the threshold raised by `margin`, over that with it lowered.
    pub fn stability(&self, margin: f32) -> f32 {
        self.share_above(margin) / self.share_above(-margin).max(f32::EPSILON)
    }

    fn share_above(&self, logit: f32) -> f32 {
        self.logits.iter().filter(|&&own| own > logit).count() as f32 / self.logits.len() as f32
    }
}

/// What the model makes of a prompt.
pub(crate) struct Answer {
    /// For a prompt that leaves no doubt.
    pub single: Mask,
    /// For one that does: a point may mean a button, a coat or a person.
    pub readings: [Mask; 3],
}

impl Answer {
    /// The most trusted reading, with a leaning to the larger ones: whoever clicks on a dog's nose
    /// means the dog.
    pub fn likeliest(self) -> Mask {
        /// A mask with this share of the picture is large enough to be whole.
        const WHOLE: f32 = 0.05;
        /// One with this share has taken the ground too.
        const ALL: f32 = 0.9;
        let score = |mask: &Mask| match mask.share_above(0.0) {
            ALL.. => 0.0,
            share => mask.trust * share.min(WHOLE).sqrt().sqrt(),
        };
        let [first, others @ ..] = self.readings;
        let better = |best: Mask, own: Mask| {
            if score(&own) > score(&best) {
                own
            } else {
                best
            }
        };
        others.into_iter().fold(first, better)
    }

    /// The single mask, unless its area hangs on the threshold. The figures are the paper's.
    pub fn settled(self) -> Mask {
        match self.single.stability(0.05) >= 0.98 {
            true => self.single,
            false => self.likeliest(),
        }
    }
}
