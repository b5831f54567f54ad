//! Fitting the nets to examples, by AdamW on the cross-entropy.

use modeseek::training::{DenseLayer, Nets, UNITS};
use nalgebra::DMatrix;
use rand::prelude::*;
use rayon::prelude::*;

use crate::replay::Example;

/// Number of nets, which are fitted from different seeds and whose logits are averaged. On held-out
/// photos, six score about 0.005 more than two in covering and PRI.
const NETS: u64 = 6;
/// Number of examples in each step. Set by hand: a larger batch gives fewer and less noisy steps.
const BATCH: usize = 256;
/// Peak learning rate. Set by hand: a larger value learns faster and less steadily.
const RATE: f32 = 0.004;
/// AdamW's weight decay. Set by hand: a larger value keeps the weights smaller.
const DECAY: f32 = 0.1;
/// Noise added to each feature, in its standard deviations. There are few photos, and this did most
/// against overfitting on held-out ones.
const NOISE: f32 = 0.4;
/// Number of noise values that are drawn in advance. Each example takes a stretch of them, which is
/// far cheaper than drawing new ones.
const NOISE_POOL: usize = 1 << 16;
/// Number of steps over which the learning rate rises, before it falls linearly to zero. Set by
/// hand.
const WARM_UP: f32 = 100.0;
/// A small value that is added to Adam's averages, to keep them from becoming subnormal, which is
/// slow.
const TINY: f32 = 1e-20;

/// A layer's weights: one column for each input, with the bias last.
type Weights = DMatrix<f32>;
/// A layer's inputs or outputs: one column for each example.
type Activations = DMatrix<f32>;

/// The mean and the standard deviation that standardise one feature.
struct Scale {
    mean: f32,
    deviation: f32,
}

impl Scale {
    /// Estimates the scale of `feature` from every 16th example.
    fn of(examples: &[Example], feature: usize) -> Self {
        let sample = examples.iter().step_by(16);
        let values = sample.map(|example| f64::from(example.features[feature]));
        let count = values.len() as f64;
        let mean = values.clone().sum::<f64>() / count;
        let variance = values.map(|value| (value - mean).powi(2)).sum::<f64>() / count;
        Self {
            mean: mean as f32,
            deviation: variance.sqrt().max(1e-3) as f32,
        }
    }
}

/// Fits [`NETS`] nets to `examples`, in parallel.
pub fn fit(examples: &[Example], seed: u64, epochs: usize) -> Nets {
    let features = examples[0].features.len();
    let scales: Vec<Scale> = (0..features)
        .map(|feature| Scale::of(examples, feature))
        .collect();
    let nets = (0..NETS).into_par_iter().map(|net| {
        let rng = StdRng::seed_from_u64(seed << 8 | net);
        let [mut first, second, last] = train(examples, &scales, rng, epochs);
        fold_in_scales(&mut first, &scales);
        // The model adds the nets' logits, so this makes it average them.
        let last = last / NETS as f32;
        [first, second, last].map(|weights| to_layer(&weights))
    });
    Nets {
        nets: nets.collect(),
    }
}

/// Makes a layer that was fitted to standardised features take them as they are.
fn fold_in_scales(weights: &mut Weights, scales: &[Scale]) {
    let bias = scales.len();
    for (feature, scale) in scales.iter().enumerate() {
        let column = weights.column(feature) / scale.deviation;
        weights.set_column(feature, &column);
        weights.column_mut(bias).axpy(-scale.mean, &column, 1.0);
    }
}

/// Converts `weights` to rows of [`UNITS`], the last one padded with zeros.
fn to_layer(weights: &Weights) -> DenseLayer {
    let padded = |row: &[f32]| std::array::from_fn(|unit| row.get(unit).copied().unwrap_or(0.0));
    weights.as_slice().chunks(UNITS).map(padded).collect()
}

/// Fits one net to the standardised features, and returns its three layers.
fn train(examples: &[Example], scales: &[Scale], mut rng: StdRng, epochs: usize) -> [Weights; 3] {
    let shapes = [(UNITS, scales.len()), (UNITS, UNITS), (1, UNITS)];
    let mut layers = shapes.map(|(units, inputs)| {
        let limit = (3.0 / inputs as f32).sqrt();
        Weights::from_fn(units, inputs + 1, |_, _| {
            rng.random_range(-1.0..1.0) * limit
        })
    });
    let mut optimisers = layers.each_ref().map(AdamW::new);
    let noise: Vec<f32> = (0..NOISE_POOL)
        .map(|_| NOISE * rng.sample::<f32, _>(rand_distr::StandardNormal))
        .collect();
    let steps = (epochs * examples.len()).div_ceil(BATCH);
    for step in 1..=steps {
        let batch: Vec<&Example> = (0..BATCH)
            .map(|_| &examples[rng.random_range(0..examples.len())])
            .collect();
        let inputs = noisy_inputs(&batch, scales, &noise, &mut rng);
        let gradients = gradients(&layers, inputs, &batch);
        let rate = RATE * (step as f32 / WARM_UP).min(1.0 - step as f32 / steps as f32);
        for (layer, optimiser) in optimisers.iter_mut().enumerate() {
            optimiser.update(&mut layers[layer], &gradients[layer], rate, step);
        }
    }
    layers
}

/// Returns the batch's standardised features with noise added, and a row of ones for the bias.
fn noisy_inputs(
    batch: &[&Example],
    scales: &[Scale],
    noise: &[f32],
    rng: &mut StdRng,
) -> Activations {
    let mut inputs = Vec::with_capacity((scales.len() + 1) * BATCH);
    for example in batch {
        let noise = &noise[rng.random_range(0..noise.len() - scales.len())..];
        for ((value, scale), noise) in example.features.iter().zip(scales).zip(noise) {
            inputs.push((value - scale.mean) / scale.deviation + noise);
        }
        inputs.push(1.0);
    }
    Activations::from_vec(scales.len() + 1, BATCH, inputs)
}

/// Returns the gradient of the batch's mean cross-entropy in each layer, by backpropagation.
fn gradients(layers: &[Weights; 3], inputs: Activations, batch: &[&Example]) -> [Weights; 3] {
    let first = forward(&layers[0], &inputs);
    let second = forward(&layers[1], &first);
    let logits = &layers[2] * &second;

    let output_error = Activations::from_fn(1, BATCH, |_, index| {
        let chance = 1.0 / (1.0 + (-logits[index]).exp());
        (chance - batch[index].target) / BATCH as f32
    });
    let second_error = backward(&layers[2], &second, &output_error);
    let first_error = backward(&layers[1], &first, &second_error);
    [
        &first_error * inputs.transpose(),
        &second_error * first.transpose(),
        &output_error * second.transpose(),
    ]
}

/// Returns a hidden layer's rectified outputs, and a row of ones for the next layer's bias.
fn forward(weights: &Weights, inputs: &Activations) -> Activations {
    (weights * inputs)
        .map(|sum| sum.max(0.0))
        .insert_row(UNITS, 1.0)
}

/// Carries the error in a layer's sums back to the sums of the hidden layer that gave its `inputs`.
fn backward(weights: &Weights, inputs: &Activations, error: &Activations) -> Activations {
    let carried = weights.columns(0, UNITS).transpose() * error;
    carried.zip_map(&inputs.rows(0, UNITS), |error, value| {
        error * f32::from(value > 0.0)
    })
}

/// The moving averages of one layer's gradient, and of its square.
struct AdamW {
    means: Weights,
    squares: Weights,
}

impl AdamW {
    fn new(weights: &Weights) -> Self {
        let zeros = Weights::zeros(weights.nrows(), weights.ncols());
        Self {
            means: zeros.clone(),
            squares: zeros,
        }
    }

    /// Applies one step of AdamW to `weights`. `step` counts from 1.
    fn update(&mut self, weights: &mut Weights, gradients: &Weights, rate: f32, step: usize) {
        let unbias = 1.0 - 0.99f32.powi(step as i32);
        let averages = self.means.iter_mut().zip(self.squares.iter_mut());
        for ((weight, gradient), (mean, square)) in weights.iter_mut().zip(gradients).zip(averages)
        {
            *mean = 0.9 * *mean + 0.1 * gradient + TINY;
            *square = 0.99 * *square + 0.01 * gradient * gradient + TINY;
            let direction = *mean / ((*square / unbias).sqrt() + 1e-8);
            *weight -= rate * (direction + DECAY * *weight);
        }
    }
}
