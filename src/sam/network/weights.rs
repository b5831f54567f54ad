//! Reads tensors by name from a safetensors file, and builds layers from them.

use std::fmt::Display;

use half::{bf16, f16};
use rten_tensor::NdTensorView;
use rten_tensor::prelude::*;
use safetensors::{Dtype, SafeTensors};

use super::layers::{Activation, FeedForward, LayerNorm, Linear};
use crate::error::{Error, Result, ensure};

/// A function that returns the values of the tensor with a given name, and fails unless the tensor
/// has the given shape.
type FindTensor<'a> = dyn Fn(&str, &[usize]) -> Result<Vec<f32>> + 'a;

/// Parses the `bytes` of a safetensors file, and returns a function that looks up its tensors by
/// name and shape. Half-precision values are converted to `f32`.
pub(super) fn of_file(bytes: &[u8]) -> Result<impl Fn(&str, &[usize]) -> Result<Vec<f32>>> {
    fn decoded<const N: usize>(bytes: &[u8], value: impl Fn([u8; N]) -> f32) -> Vec<f32> {
        bytes.as_chunks().0.iter().copied().map(value).collect()
    }
    let tensors = SafeTensors::deserialize(bytes).map_err(Error::input)?;
    Ok(move |name: &str, shape: &[usize]| {
        let tensor = tensors.tensor(name);
        let tensor = tensor.map_err(|_| Error::input(format!("it lacks {name}")))?;
        let found = tensor.shape();
        ensure!(
            found == shape,
            InvalidInput,
            "{name} has the shape {found:?}, not {shape:?}"
        );
        let values = match tensor.dtype() {
            Dtype::F32 => decoded(tensor.data(), f32::from_le_bytes),
            Dtype::F16 => decoded(tensor.data(), |pair| f16::from_le_bytes(pair).into()),
            Dtype::BF16 => decoded(tensor.data(), |pair| bf16::from_le_bytes(pair).into()),
            other => return Err(Error::input(format!("{name} is of type {other}"))),
        };
        let is_finite = values.iter().all(|value| value.is_finite());
        ensure!(is_finite, InvalidInput, "{name} is not finite");
        Ok(values)
    })
}

/// The tensors of one part of the network, whose names share a prefix.
pub(super) struct Tensors<'a> {
    find: &'a FindTensor<'a>,
    prefix: String,
}

impl<'a> Tensors<'a> {
    /// Returns the tensors of the whole network, which are looked up through `find`.
    pub fn new(find: &'a FindTensor<'a>) -> Self {
        let prefix = String::new();
        Self { find, prefix }
    }

    /// Returns the tensors of the part `name` within this part.
    pub fn part(&self, name: impl Display) -> Self {
        Self {
            find: self.find,
            prefix: format!("{}{name}.", self.prefix),
        }
    }

    /// Returns the values of this part's tensor `name`, which must have the given `shape`.
    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        (self.find)(&format!("{}{name}", self.prefix), shape)
    }

    /// Returns the values of the tensor `name`, which is stored with the given `shape`, with its
    /// axes permuted to `order`.
    pub fn permuted(&self, name: &str, shape: [usize; 4], order: [usize; 4]) -> Result<Vec<f32>> {
        let values = self.tensor(name, &shape)?;
        let tensor = NdTensorView::from_data(shape, &values[..]);
        Ok(tensor.permuted(order).to_vec())
    }

    /// Loads the linear layer `name`, which has these numbers of input and output channels.
    pub fn linear(&self, name: &str, inputs: usize, outputs: usize) -> Result<Linear> {
        let part = self.part(name);
        let weights = part.tensor("weight", &[outputs, inputs])?;
        Ok(Linear::new(&weights, part.tensor("bias", &[outputs])?))
    }

    /// Loads the convolution `name`, whose kernel is `side` pixels wide and maps `from` channels to
    /// `to`. It becomes a linear layer whose input is the pixels under the kernel, row by row.
    pub fn convolution(&self, name: &str, [from, to]: [usize; 2], side: usize) -> Result<Linear> {
        let part = self.part(name);
        let weights = part.permuted("weight", [to, from, side, side], [0, 2, 3, 1])?;
        Ok(Linear::new(&weights, part.tensor("bias", &[to])?))
    }

    /// Loads the 2×2 transposed convolution `name`, which maps `from` channels to `to`. It becomes
    /// a linear layer whose output is the four quarters of the input pixel, row by row.
    pub fn doubling(&self, name: &str, [from, to]: [usize; 2]) -> Result<Linear> {
        let part = self.part(name);
        let weights = part.permuted("weight", [from, to, 2, 2], [2, 3, 1, 0])?;
        Ok(Linear::new(&weights, part.tensor("bias", &[to])?.repeat(4)))
    }

    /// Loads the layer normalisation `name`. `epsilon` is added to the variance.
    pub fn norm(&self, name: &str, channels: usize, epsilon: f32) -> Result<LayerNorm> {
        let part = self.part(name);
        Ok(LayerNorm {
            scales: part.tensor("weight", &[channels])?,
            offsets: part.tensor("bias", &[channels])?,
            epsilon,
        })
    }

    /// Loads the multilayer perceptron `name`. `widths` holds the number of channels of its input,
    /// and then of each layer's output.
    pub fn feed_forward(
        &self,
        name: &str,
        widths: &[usize],
        activation: Activation,
    ) -> Result<FeedForward> {
        let part = self.part(name);
        let layer = |(index, pair): (usize, &[usize])| {
            let name = match index {
                0 => "proj_in".into(),
                _ if index + 2 == widths.len() => "proj_out".into(),
                _ => format!("layers.{}", index - 1),
            };
            part.linear(&name, pair[0], pair[1])
        };
        let layers: Result<_> = widths.windows(2).enumerate().map(layer).collect();
        Ok(FeedForward {
            layers: layers?,
            activation,
        })
    }
}
