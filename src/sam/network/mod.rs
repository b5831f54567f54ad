//! The SAM 2 network for still images, built on rten's matrix and vector kernels. Tensors have the
//! names that transformers' `Sam2Model` gives them.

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
use encoder::{Encoder, Features, HieraConfig};
use prompts::Prompts;
use weights::Tensors;

/// Side, in pixels, of the square to which the input image is stretched.
const IMAGE_SIDE: usize = 1024;
/// Number of tokens along each side of the image embedding that the decoder sees.
const TOKEN_SIDE: usize = 64;
/// Number of channels in each token of the decoder.
const CHANNELS: usize = 256;

/// The three parts of SAM 2 with their weights: the image encoder, the prompt encoder and the mask
/// decoder.
pub(super) struct Network {
    encoder: Encoder,
    prompts: Prompts,
    decoder: Decoder,
}

/// An image that has been through the encoder, so that prompts about it can be answered quickly.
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
        let config = HieraConfig::from_json(&config).map_err(|cause| refusal(CONFIG, cause))?;
        weights::of_file(&tensors)
            .and_then(|find| Self::new(&config, &Tensors::new(&find)))
            .map_err(|cause| refusal(WEIGHTS, cause))
    }

    /// Builds the network of the architecture `config` from its `weights`.
    fn new(config: &HieraConfig, weights: &Tensors) -> Result<Self> {
        Ok(Self {
            encoder: Encoder::new(config, weights)?,
            prompts: Prompts::new(weights)?,
            decoder: Decoder::new(&weights.part("mask_decoder"))?,
        })
    }

    /// Runs the image encoder on `image`. This is the slow step, and `progress` can cancel it.
    pub fn encode(self: Arc<Self>, image: &RgbaImage, progress: &Progress) -> Result<Encoded> {
        let side = IMAGE_SIDE as u32;
        let square = resize(image, side, side, FilterType::Triangle);
        Ok(Encoded {
            features: self.encoder.apply(&square, progress)?,
            network: self,
        })
    }
}

impl Encoded {
    /// Predicts the masks for a `prompt`. `last` may be the mask that was predicted before the
    /// prompt's latest hint was added, which the model then refines.
    pub fn ask(&self, prompt: &[Hint], last: Option<&Mask>) -> Answer {
        let Network {
            prompts, decoder, ..
        } = &*self.network;
        let image = prompts.with_mask(&self.features.tokens, last);
        let hints = prompts.of_hints(prompt);
        decoder.apply(&hints, image, &prompts.places, &self.features)
    }
}

/// Converts an index in nested order to an index in row-major order, on a grid that has `2^depth`
/// cells along each side of a token.
///
/// Nested order goes token by token, and within a token follows a Z-order curve. In that order, a
/// 2×2 convolution of stride 2 is a plain matrix product.
fn unnested(nth: usize, depth: usize) -> usize {
    let token = nth >> (2 * depth);
    let [mut x, mut y] = [token % TOKEN_SIDE, token / TOKEN_SIDE];
    for level in (0..depth).rev() {
        let quarter = nth >> (2 * level) & 3;
        [x, y] = [2 * x + quarter % 2, 2 * y + quarter / 2];
    }
    y * (TOKEN_SIDE << depth) + x
}
