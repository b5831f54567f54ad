//! The fitted model: a few small dense nets, whose outputs add up to a logit.

use crate::error::{Error, Result, ensure};
use crate::simd;

/// Number of neurons in each hidden layer of the merging model's nets. It is small enough for their
/// sums to stay in registers.
pub const UNITS: usize = 32;

/// The weights of a dense layer: one row for each input, and then a row of biases.
pub type DenseLayer = Vec<[f32; UNITS]>;

/// The weights of the small neural nets that predict whether a border separates two objects.
/// `weights.txt` holds them with one row per line, and a blank line after each layer.
#[derive(Debug, Clone)]
pub struct Nets {
    /// The layers of each net. The first two are rectified. The last has two rows, padded with
    /// zeros: the weights of the output, and its bias.
    pub nets: Vec<[DenseLayer; 3]>,
}

/// Returns the rectified outputs of `layer` for `inputs`.
#[inline(always)]
fn apply(layer: &DenseLayer, inputs: &[f32]) -> [f32; UNITS] {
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

impl Nets {
    /// Returns the probability that a person would draw the border that `features` describe.
    pub fn chance(&self, features: &[f32]) -> f32 {
        let logit = simd::widened(
            simd::level(),
            #[inline(always)]
            || self.logit(features),
        );
        1.0 / (1.0 + libm::expf(-logit))
    }

    #[inline(always)]
    fn logit(&self, features: &[f32]) -> f32 {
        let mut logit = 0.0;
        for [first, second, last] in &self.nets {
            let hidden = apply(second, &apply(first, features));
            logit += hidden
                .iter()
                .zip(last[0])
                .map(|(value, weight)| value * weight)
                .sum::<f32>();
            logit += last[1][0];
        }
        logit
    }

    /// Parses the text of a weights file. Fails unless the weights are for this number of
    /// `features`, since they would otherwise be misread without notice.
    pub(super) fn parse(text: &str, features: usize) -> Result<Self> {
        // Git may have given the file either kind of line end.
        let lines: Vec<&str> = text.lines().collect();
        let layers = lines
            .split(|line| line.is_empty())
            .map(parse_layer)
            .collect::<Option<Vec<DenseLayer>>>();
        let layers =
            layers.ok_or_else(|| Error::input(format!("each row must hold {UNITS} weights")))?;
        let (nets, rest) = layers.as_chunks::<3>();
        ensure!(
            rest.is_empty(),
            InvalidInput,
            "each net must have three layers"
        );
        for net in nets {
            let inputs = net.each_ref().map(|layer| layer.len().saturating_sub(1));
            ensure!(
                inputs == [features, UNITS, 1],
                InvalidInput,
                "the weights are for {inputs:?} inputs, and there are {features} features; fit them again"
            );
        }
        Ok(Self {
            nets: nets.to_vec(),
        })
    }
}

fn parse_layer(lines: &[&str]) -> Option<DenseLayer> {
    let row = |line: &&str| {
        let weights: Option<Vec<f32>> = line.split(' ').map(|word| word.parse().ok()).collect();
        weights?.try_into().ok()
    };
    lines.iter().map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_that_do_not_fit_the_features_are_refused() {
        let text = include_str!("weights.txt");
        let parse = |text: &str| Nets::parse(text, super::super::features::FEATURES);
        assert!(parse(text).is_ok());
        let (first_row, one_fewer) = text.split_once('\n').unwrap();
        for text in [one_fewer, &format!("{first_row}\n{text}")] {
            assert!(
                parse(text)
                    .unwrap_err()
                    .to_string()
                    .contains("fit them again")
            );
        }
        assert!(parse("").is_err() && parse("1 2 3").is_err());
    }
}
