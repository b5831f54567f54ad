//! The network, on rten's kernels. Its parts have the names of transformers' `Sam2Model`.

mod decoder;
mod encoder;
mod layers;
mod prompts;
#[cfg(test)]
mod tests;
mod weights;

use std::sync::Arc;

use image::RgbaImage;
use image::imageops::{FilterType, resize};

use super::{Answer, CONFIG, Hint, Mask, Model, WEIGHTS};
use crate::error::{Error, ErrorKind, Result};
use crate::progress::Progress;
use decoder::Decoder;
use encoder::{Encoder, Features, Shape};
use prompts::Prompts;
use weights::Weights;

/// The picture is stretched to a square of this side.
const PICTURE_SIDE: usize = 1024;
/// The decoder sees it as a square of this many tokens a side, and each has this many channels.
const TOKEN_SIDE: usize = 64;
const CHANNELS: usize = 256;

pub(super) struct Network {
    encoder: Encoder,
    prompts: Prompts,
    decoder: Decoder,
}

/// A picture that is ready for prompts.
pub(crate) struct Encoded {
    network: Arc<Network>,
    features: Features,
}

impl Network {
    /// Builds the network from the model's files, which are downloaded if need be.
    pub fn load(model: &Model, progress: &Progress) -> Result<Self> {
        let folder = model.fetch_with(true, progress)?;
        let read = |name: &str| {
            let path = folder.join(name);
            std::fs::read(&path).map_err(|error| {
                let message = format!(
                    "{error}; `model` takes sam, or a folder with the {CONFIG} and {WEIGHTS} of a SAM 2"
                );
                let error = Error::new(ErrorKind::Io, message).caused_by(error);
                error.about(path.display())
            })
        };
        let [config, tensors] = match model {
            #[cfg(feature = "sam-download")]
            Model::Sam => super::hub::Hub::from_environment()?.read(progress)?,
            _ => [read(CONFIG)?, read(WEIGHTS)?],
        };
        let refusal = |name: &str, cause: Error| {
            let message = format!(
                "it is not of a SAM 2, or is damaged: {cause}; give `model` a folder as \
                 transformers saves one, such as facebook/sam2.1-hiera-tiny"
            );
            Error::input(message).about(folder.join(name).display())
        };
        let shape = Shape::of_config(&config).map_err(|cause| refusal(CONFIG, cause))?;
        weights::of_file(&tensors)
            .and_then(|find| Self::new(&shape, &Weights::new(&find)))
            .map_err(|cause| refusal(WEIGHTS, cause))
    }

    fn new(shape: &Shape, weights: &Weights) -> Result<Self> {
        Ok(Self {
            encoder: Encoder::new(shape, weights)?,
            prompts: Prompts::new(weights)?,
            decoder: Decoder::new(&weights.part("mask_decoder"))?,
        })
    }

    pub fn encode(self: Arc<Self>, picture: &RgbaImage, progress: &Progress) -> Result<Encoded> {
        let side = PICTURE_SIDE as u32;
        let square = resize(picture, side, side, FilterType::Triangle);
        Ok(Encoded {
            features: self.encoder.apply(&square, progress)?,
            network: self,
        })
    }
}

impl Encoded {
    /// `last` is the mask of the prompt before its latest hint, which the model then corrects.
    pub fn ask(&self, prompt: &[Hint], last: Option<&Mask>) -> Answer {
        let Network {
            prompts, decoder, ..
        } = &*self.network;
        let picture = prompts.with_mask(&self.features.tokens, last);
        let hints = prompts.of_hints(prompt);
        decoder.apply(&hints, picture, &prompts.places, &self.features)
    }
}

/// The index, row by row, of the value that is `nth` in nested order: token by token, with each
/// halved `depth` times into four quarters. Convolutions of stride 2 are plain products in that
/// order.
fn unnested(nth: usize, depth: usize) -> usize {
    let token = nth >> (2 * depth);
    let [mut x, mut y] = [token % TOKEN_SIDE, token / TOKEN_SIDE];
    for level in (0..depth).rev() {
        let quarter = nth >> (2 * level) & 3;
        [x, y] = [2 * x + quarter % 2, 2 * y + quarter / 2];
    }
    y * (TOKEN_SIDE << depth) + x
}
