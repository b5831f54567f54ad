//! Fitting the nets to examples, by AdamW on the cross-entropy.

use modeseek::training::{Layer, Model, UNITS};
use nalgebra::DMatrix;
use rand::prelude::*;
use rayon::prelude::*;

use crate::replay::Example;

/// Nets fitted from different seeds, whose logits are averaged. On held-out photos, six score about 0.005
/// more than two in covering and PRI.
const NETS: u64 = 6;
const BATCH: usize = 256;
const RATE: f32 = 0.004;
const DECAY: f32 = 0.1;
/// Noise added to each feature, in its standard deviations. There are few photos, and this did most
/// against overfitting on held-out ones.
const NOISE: f32 = 0.4;

/// One column per input, with the bias last.
type Weights = DMatrix<f32>;

/// The mean and the standard deviation of each feature.
fn scales(examples: &[Example]) -> Vec<(f32, f32)> {
    let of = |feature: usize| {
        let values = || {
            examples
                .iter()
                .step_by(16)
                .map(|example| f64::from(example.features[feature]))
        };
        let mean = values().sum::<f64>() / values().count() as f64;
        (
            mean as f32,
            (values().map(|value| (value - mean).powi(2)).sum::<f64>() / values().count() as f64)
                .sqrt()
                .max(1e-3) as f32,
        )
    };
    (0..examples[0].features.len()).map(of).collect()
}

pub fn fit(examples: &[Example], seed: u64, epochs: usize) -> Model {
    let (scales, count) = (scales(examples), NETS);
    let nets = (0..count).into_par_iter().map(|net| {
        let [mut first, second, last] = train(
            examples,
            &scales,
            StdRng::seed_from_u64(seed << 8 | net),
            epochs,
        );
        for (feature, (mean, deviation)) in scales.iter().enumerate() {
            let column = first.column(feature) / *deviation;
            first.set_column(feature, &column);
            first.column_mut(scales.len()).axpy(-mean, &column, 1.0);
        }
        let rows = |weights: &[f32]| {
            weights
                .chunks(UNITS)
                .map(|row| std::array::from_fn(|unit| *row.get(unit).unwrap_or(&0.0)))
                .collect::<Layer>()
        };
        [first, second, last / count as f32].map(|weights| rows(weights.as_slice()))
    });
    Model {
        nets: nets.collect(),
    }
}

fn train(
    examples: &[Example],
    scales: &[(f32, f32)],
    mut rng: StdRng,
    epochs: usize,
) -> [Weights; 3] {
    let mut layers = [(UNITS, scales.len()), (UNITS, UNITS), (1, UNITS)].map(|(units, inputs)| {
        Weights::from_fn(units, inputs + 1, |_, _| {
            rng.random_range(-1.0..1.0) * (3.0 / inputs as f32).sqrt()
        })
    });
    let mut moments = layers
        .clone()
        .map(|weights| [&weights * 0.0, weights * 0.0]);
    let jitter: Vec<f32> = (0..1 << 16)
        .map(|_| NOISE * rng.sample::<f32, _>(rand_distr::StandardNormal))
        .collect();
    let steps = (epochs * examples.len()).div_ceil(BATCH);
    for step in 1..=steps {
        let batch: Vec<&Example> = (0..BATCH)
            .map(|_| &examples[rng.random_range(0..examples.len())])
            .collect();
        let mut inputs = Vec::with_capacity((scales.len() + 1) * BATCH);
        for example in &batch {
            let jitter = &jitter[rng.random_range(0..jitter.len() - scales.len())..];
            inputs.extend(
                example
                    .features
                    .iter()
                    .zip(scales)
                    .zip(jitter)
                    .map(|((value, scale), jitter)| (value - scale.0) / scale.1 + jitter),
            );
            inputs.push(1.0);
        }
        let mut activations = vec![DMatrix::from_vec(scales.len() + 1, BATCH, inputs)];
        for weights in &layers[..2] {
            activations.push(
                (weights * &activations[activations.len() - 1])
                    .map(|sum| sum.max(0.0))
                    .insert_row(UNITS, 1.0),
            );
        }
        let logits = &layers[2] * &activations[2];
        let mut error = DMatrix::from_fn(1, BATCH, |_, index| {
            (1.0 / (1.0 + (-logits[index]).exp()) - batch[index].target) / BATCH as f32
        });
        let rate = RATE * (step as f32 / 100.0).min(1.0 - step as f32 / steps as f32);
        for ((weights, [mean, square]), inputs) in
            layers.iter_mut().zip(&mut moments).zip(&activations).rev()
        {
            let gradient = &error * inputs.transpose();
            if inputs.nrows() == UNITS + 1 {
                error = (weights.columns(0, UNITS).transpose() * error)
                    .zip_map(&inputs.rows(0, UNITS), |error, value| {
                        error * f32::from(value > 0.0)
                    });
            }
            let unbias = 1.0 - 0.99f32.powi(step as i32);
            for (((weight, mean), square), gradient) in weights
                .iter_mut()
                .zip(mean.iter_mut())
                .zip(square.iter_mut())
                .zip(&gradient)
            {
                (*mean, *square) = (
                    0.9 * *mean + 0.1 * gradient + 1e-20,
                    0.99 * *square + 0.01 * gradient * gradient + 1e-20,
                );
                *weight -= rate * (*mean / ((*square / unbias).sqrt() + 1e-8) + DECAY * *weight);
            }
        }
    }
    layers
}
