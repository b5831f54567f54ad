//! The fitted model: a few small dense nets, whose outputs add up to a logit.

use std::str::FromStr;

use crate::error::Error;

/// Every layer has this many units, so that their sums stay in registers.
pub const UNITS: usize = 32;

/// One row of weights per input, then the biases.
pub type Layer = Vec<[f32; UNITS]>;

/// The weights, as `weights.txt` holds them: one row per line, and a blank line after each layer.
#[derive(Debug, Clone)]
pub struct Model {
    /// For each net, its layers with a rectifier after each, then a last one of two rows: the weights of
    /// its output, and its bias, padded with zeros.
    pub nets: Vec<[Layer; 3]>,
}

#[inline(always)]
fn apply(layer: &Layer, inputs: &[f32]) -> [f32; UNITS] {
    let mut sums = layer[layer.len() - 1];
    for (row, input) in layer.iter().zip(inputs) {
        for unit in 0..UNITS {
            sums[unit] += input * row[unit];
        }
    }
    for sum in &mut sums {
        *sum = if *sum > 0.0 { *sum } else { 0.0 };
    }
    sums
}

impl Model {
    /// The chance that the border that `features` describe is one that a person would draw.
    #[inline(always)]
    pub fn chance(&self, features: &[f32]) -> f32 {
        let mut logit = 0.0;
        for [first, second, last] in &self.nets {
            let hidden = apply(second, &apply(first, features));
            logit += hidden.iter().zip(last[0]).map(|(value, weight)| value * weight).sum::<f32>();
            logit += last[1][0];
        }
        1.0 / (1.0 + (-logit).exp())
    }
}

impl FromStr for Model {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let row = |line: &str| {
            line.split(' ').map(|word| word.parse().ok()).collect::<Option<Vec<f32>>>()?.try_into().ok()
        };
        let mut lines = text.lines();
        let mut layer = || {
            lines
                .by_ref()
                .take_while(|line| !line.is_empty())
                .map(row)
                .collect::<Option<Layer>>()
                .filter(|rows| rows.len() > 1)
        };
        let nets: Vec<_> = std::iter::from_fn(|| Some([layer()?, layer()?, layer()?])).collect();
        if nets.is_empty() { Err(Error::input("the weights are malformed")) } else { Ok(Self { nets }) }
    }
}
