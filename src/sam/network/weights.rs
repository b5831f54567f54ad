//! Finding tensors by name, and making layers of them.

use std::fmt::Display;

use half::{bf16, f16};
use rten_tensor::NdTensorView;
use rten_tensor::prelude::*;
use safetensors::{Dtype, SafeTensors};

use super::layers::{Activation, FeedForward, Linear, Norm};
use crate::error::{Error, Result, ensure};

/// Gives the values of the tensor with this name, which must have this shape.
type Find<'a> = dyn Fn(&str, &[usize]) -> Result<Vec<f32>> + 'a;

pub(super) fn of_file(bytes: &[u8]) -> Result<impl Fn(&str, &[usize]) -> Result<Vec<f32>>> {
    fn decoded<const N: usize>(bytes: &[u8], value: impl Fn([u8; N]) -> f32) -> Vec<f32> {
        bytes.as_chunks().0.iter().copied().map(value).collect()
    }
    let tensors = SafeTensors::deserialize(bytes).map_err(Error::input)?;
    Ok(move |name: &str, shape: &[usize]| {
        let tensor = tensors.tensor(name);
        let tensor = tensor.map_err(|_| Error::input(format!("it lacks {name}")))?;
        let own = tensor.shape();
        ensure!(
            own == shape,
            InvalidInput,
            "{name} has the shape {own:?}, not {shape:?}"
        );
        let values = match tensor.dtype() {
            Dtype::F32 => decoded(tensor.data(), f32::from_le_bytes),
            Dtype::F16 => decoded(tensor.data(), |own| f16::from_le_bytes(own).into()),
            Dtype::BF16 => decoded(tensor.data(), |own| bf16::from_le_bytes(own).into()),
            other => return Err(Error::input(format!("{name} is of type {other}"))),
        };
        let is_finite = values.iter().all(|value| value.is_finite());
        ensure!(is_finite, InvalidInput, "{name} is not finite");
        Ok(values)
    })
}

/// The tensors of one part of the network.
pub(super) struct Weights<'a> {
    find: &'a Find<'a>,
    prefix: String,
}

impl<'a> Weights<'a> {
    pub fn new(find: &'a Find<'a>) -> Self {
        let prefix = String::new();
        Self { find, prefix }
    }

    pub fn part(&self, name: impl Display) -> Self {
        Self {
            find: self.find,
            prefix: format!("{}{name}.", self.prefix),
        }
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        (self.find)(&format!("{}{name}", self.prefix), shape)
    }

    /// The same, with its axes in this order.
    pub fn permuted(&self, name: &str, shape: [usize; 4], order: [usize; 4]) -> Result<Vec<f32>> {
        let values = self.tensor(name, &shape)?;
        let tensor = NdTensorView::from_data(shape, &values[..]);
        Ok(tensor.permuted(order).to_vec())
    }

    pub fn linear(&self, name: &str, inputs: usize, outputs: usize) -> Result<Linear> {
        let own = self.part(name);
        let weights = own.tensor("weight", &[outputs, inputs])?;
        Ok(Linear::new(&weights, own.tensor("bias", &[outputs])?))
    }

    /// A convolution, which takes the pixels under its kernel one after another.
    pub fn convolution(&self, name: &str, [from, to]: [usize; 2], side: usize) -> Result<Linear> {
        let own = self.part(name);
        let weights = own.permuted("weight", [to, from, side, side], [0, 2, 3, 1])?;
        Ok(Linear::new(&weights, own.tensor("bias", &[to])?))
    }

    /// A transposed convolution, which gives a pixel's four quarters one after another.
    pub fn doubling(&self, name: &str, [from, to]: [usize; 2]) -> Result<Linear> {
        let own = self.part(name);
        let weights = own.permuted("weight", [from, to, 2, 2], [2, 3, 1, 0])?;
        Ok(Linear::new(&weights, own.tensor("bias", &[to])?.repeat(4)))
    }

    pub fn norm(&self, name: &str, channels: usize, epsilon: f32) -> Result<Norm> {
        let own = self.part(name);
        Ok(Norm {
            scales: own.tensor("weight", &[channels])?,
            offsets: own.tensor("bias", &[channels])?,
            epsilon,
        })
    }

    /// `widths` are those of the input and of each layer.
    pub fn feed_forward(
        &self,
        name: &str,
        widths: &[usize],
        activation: Activation,
    ) -> Result<FeedForward> {
        let own = self.part(name);
        let layer = |(index, pair): (usize, &[usize])| {
            let name = match index {
                0 => "proj_in".into(),
                _ if index + 2 == widths.len() => "proj_out".into(),
                _ => format!("layers.{}", index - 1),
            };
            own.linear(&name, pair[0], pair[1])
        };
        let layers: Result<_> = widths.windows(2).enumerate().map(layer).collect();
        Ok(FeedForward {
            layers: layers?,
            activation,
        })
    }
}
