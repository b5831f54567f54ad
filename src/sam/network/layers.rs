//! The layers from which the network is built. A sequence of tokens is a flat slice that holds one
//! token's channels after another's.

use std::ops::Range;

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

use crate::parallel;

/// Number of tokens that pass through several layers together, so that they stay in the processor's
/// cache. A larger value makes the matrix products more efficient, until the tokens no longer fit.
/// Set by hand.
pub(super) const TOKENS_PER_TASK: usize = 192;
/// Number of attention scores that one task holds at a time, so that they stay in the processor's
/// cache. A larger value handles more queries at once. Set by hand.
const SCORES_PER_TASK: usize = 96 * 4096;

/// Adds `values` to `sums`, element by element, as far as the shorter slice reaches.
pub(super) fn add(sums: &mut [f32], values: &[f32]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += value;
    }
}

/// Returns the element-wise sum of `a` and `b`, as far as the shorter slice reaches.
pub(super) fn sum(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

/// Rearranges `matrix` into the layout in which it is fastest as the right factor of a product.
fn packed(matrix: Matrix) -> PackedBMatrix<f32> {
    GemmExecutor::<f32>::new().prepack_b(matrix)
}

/// Writes the matrix product of `a` and `b` to `out`. `how` can scale it, add a bias, or add it to
/// the old contents.
fn multiply(out: &mut [f32], a: Matrix, b: &PackedBMatrix<f32>, how: GemmOptions<f32, f32, f32>) {
    GemmExecutor::<f32>::new()
        .gemm(out, GemmInputA::Unpacked(a), GemmInputB::Packed(b), how)
        .expect("the shapes were checked as the weights were read");
}

/// A fully connected layer, which multiplies each token by a matrix and adds a bias.
pub(super) struct Linear {
    weights: PackedBMatrix<f32>,
    biases: Vec<f32>,
    inputs: usize,
}

impl Linear {
    /// Creates a layer with one output for each of the `biases`. `weights` holds one row for each
    /// output.
    pub fn new(weights: &[f32], biases: Vec<f32>) -> Self {
        let inputs = weights.len() / biases.len();
        Self {
            weights: packed(Matrix::from_data([biases.len(), inputs], weights).transposed()),
            biases,
            inputs,
        }
    }

    /// Returns the number of output channels.
    pub fn outputs(&self) -> usize {
        self.biases.len()
    }

    /// Returns the layer's output for each of the `tokens`.
    pub fn apply(&self, tokens: &[f32]) -> Vec<f32> {
        let mut out = vec![0.0; tokens.len() / self.inputs * self.outputs()];
        self.add_to(&mut out, tokens);
        out
    }

    /// Adds the layer's output for each of the `tokens` to `sums`.
    pub fn add_to(&self, sums: &mut [f32], tokens: &[f32]) {
        let how = GemmOptions {
            beta: 1.0,
            bias: Some(BiasVector::Row(&self.biases[..])),
            ..Default::default()
        };
        let tokens = Matrix::from_data([tokens.len() / self.inputs, self.inputs], tokens);
        multiply(sums, tokens, &self.weights, how);
    }
}

/// Layer normalisation: standardises each token over its channels, and then scales and offsets each
/// channel.
pub(super) struct LayerNorm {
    pub scales: Vec<f32>,
    pub offsets: Vec<f32>,
    pub epsilon: f32,
}

impl LayerNorm {
    pub fn apply(&self, tokens: &mut [f32]) {
        let channels = self.scales.len();
        for token in tokens.chunks_exact_mut(channels) {
            let mean = Sum::new(token).dispatch() / channels as f32;
            let variance = SumSquareSub::new(token, mean).dispatch() / channels as f32;
            let how = NormalizeOptions {
                pre_scale_bias: mean,
                scale: 1.0 / (variance + self.epsilon).sqrt(),
                element_scale: Some(&self.scales),
                bias: 0.0,
                element_bias: Some(&self.offsets),
            };
            Normalize::new_mut(token, how).dispatch();
        }
    }
}

/// An activation function that is applied in place.
pub(super) type Activation = fn(&mut [f32]);

pub(super) fn gelu(values: &mut [f32]) {
    Gelu {}.map_mut(values);
}

pub(super) fn relu(values: &mut [f32]) {
    for value in values {
        *value = value.max(0.0);
    }
}

/// A multilayer perceptron: linear layers with an activation function between them.
pub(super) struct FeedForward {
    pub layers: Vec<Linear>,
    pub activation: Activation,
}

impl FeedForward {
    pub fn apply(&self, tokens: &[f32]) -> Vec<f32> {
        let mut values = self.layers[0].apply(tokens);
        for layer in &self.layers[1..] {
            (self.activation)(&mut values);
            values = layer.apply(&values);
        }
        values
    }
}

/// A strided view of a range of channels in a sequence of tokens, such as the channels of one
/// attention head.
#[derive(Clone, Copy)]
pub(super) struct Channels<'a> {
    tokens: &'a [f32],
    /// Number of channels in a whole token.
    stride: usize,
    /// Index of the first channel in the view.
    first: usize,
    /// Number of channels in the view.
    count: usize,
}

impl<'a> Channels<'a> {
    /// Returns a view of all channels of `tokens`, each of which has `count` channels.
    pub fn all(tokens: &'a [f32], count: usize) -> Self {
        Self {
            tokens,
            stride: count,
            first: 0,
            count,
        }
    }

    /// Splits the view's channels into `parts` equal ranges, and returns the `nth` of them,
    /// counting from 0.
    pub fn part(self, nth: usize, parts: usize) -> Self {
        let count = self.count / parts;
        Self {
            first: self.first + nth * count,
            count,
            ..self
        }
    }

    /// Returns the rows `which` of this matrix, which has a row of features for each of a
    /// transformer's tokens.
    pub fn of_tokens(self, which: Range<usize>) -> Self {
        let tokens = &self.tokens[which.start * self.stride..which.end * self.stride];
        Self { tokens, ..self }
    }

    /// Returns the view's channels of one `token`.
    pub fn of_token(self, token: usize) -> &'a [f32] {
        &self.tokens[token * self.stride + self.first..][..self.count]
    }

    /// Returns the number of tokens.
    fn len(self) -> usize {
        self.tokens.len() / self.stride
    }

    /// Returns the view as a matrix with one row for each token.
    fn matrix(self) -> Matrix<'a> {
        let (shape, values) = ([self.len(), self.count], &self.tokens[self.first..]);
        Matrix::from_slice_with_strides(shape, values, [self.stride, 1])
            .expect("the channels lie within their tokens")
    }
}

/// Computes multi-head scaled dot-product attention. For each query and head, the result is a mean
/// of the values, weighted by how well their keys match the query.
pub(super) fn attend([queries, keys, values]: [Channels; 3], heads: usize) -> Vec<f32> {
    let (channels, per_head) = (queries.count, queries.count / heads);
    let per_task = (SCORES_PER_TASK / keys.len()).clamp(1, 4 * TOKENS_PER_TASK);
    let mut out = vec![0.0; queries.len() * channels];
    for head in 0..heads {
        let of_keys = packed(keys.part(head, heads).matrix().transposed());
        let of_values = packed(values.part(head, heads).matrix());
        parallel::for_chunks(&mut out, per_task * channels, |task, out| {
            let (first, count) = (task * per_task, out.len() / channels);
            let batch = queries.part(head, heads).of_tokens(first..first + count);
            let mut scores = vec![0.0; count * keys.len()];
            let scaled = GemmOptions {
                alpha: 1.0 / (per_head as f32).sqrt(),
                ..Default::default()
            };
            multiply(&mut scores, batch.matrix(), &of_keys, scaled);
            for row in scores.chunks_exact_mut(keys.len()) {
                Softmax::new_mut(row).dispatch();
            }
            let weights = Matrix::from_data([count, keys.len()], &scores[..]);
            let mut means = vec![0.0; count * per_head];
            multiply(&mut means, weights, &of_values, GemmOptions::default());
            for (token, mean) in out.chunks_mut(channels).zip(means.chunks(per_head)) {
                token[head * per_head..][..per_head].copy_from_slice(mean);
            }
        });
    }
    out
}
