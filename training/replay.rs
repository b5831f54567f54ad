//! Merging a picture while watching: to collect examples, or to score the cuts.

use std::fmt;

use anyhow::Result;
use modeseek::training::{Model, Observer, chance};
use rand::prelude::*;

use crate::data::Picture;

/// The chance of keeping a pair whose smaller region is a 64th of the picture. A mistake matters more
/// between large regions, so the chance grows with this power of that share.
const KEEP: f32 = 0.3;
const SIZE_POWER: f32 = 0.75;

pub struct Example {
    pub features: Vec<f32>,
    /// The chance that a person puts the two regions in different segments.
    pub target: f32,
}

fn add(overlaps: &mut [Vec<f32>], into: u32, from: u32) {
    let other = std::mem::take(&mut overlaps[from as usize]);
    overlaps[into as usize]
        .iter_mut()
        .zip(other)
        .for_each(|(sum, count)| *sum += count);
}

struct Collector<'a> {
    picture: &'a Picture,
    overlaps: Vec<Vec<f32>>,
    model: Option<&'a Model>,
    rng: StdRng,
    examples: Vec<Example>,
}

impl Collector<'_> {
    fn target(&self, regions: [u32; 2]) -> f32 {
        let differ = |segments: &std::ops::Range<usize>| {
            let [a, b] = regions.map(|region| &self.overlaps[region as usize][segments.clone()]);
            // A region may straddle a person's border. Comparing all of its overlaps, by their cosine, scored
            // better on held-out photos than comparing the largest.
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            1.0 - dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(1.0)
        };
        self.picture.people.iter().map(differ).sum::<f32>() / self.picture.people.len() as f32
    }
}

impl Observer for Collector<'_> {
    fn cost(&mut self, regions: [u32; 2], features: &[f32]) -> f32 {
        // The first round has no model, and follows the people with some noise.
        let cost = match self.model {
            Some(model) => chance(model, features),
            None => {
                0.5 * self.target(regions)
                    + 0.02 * (features[0] + 17.0)
                    + 0.15 * self.rng.random::<f32>()
            }
        };
        let keep = if self.model.is_some() {
            KEEP
        } else {
            0.4 * KEEP
        };
        if self.rng.random::<f32>() < keep * (SIZE_POWER * (features[0] + 6.0)).exp2() {
            self.examples.push(Example {
                features: features.to_vec(),
                target: self.target(regions),
            });
        }
        cost
    }

    fn joined(&mut self, into: u32, from: u32) {
        add(&mut self.overlaps, into, from);
    }
}

/// A sample of the pairs met while `model` merges the picture.
pub fn examples(picture: &Picture, model: Option<&Model>, seed: u64) -> Result<Vec<Example>> {
    let (overlaps, rng) = (picture.overlaps.clone(), StdRng::seed_from_u64(seed));
    let mut collector = Collector {
        picture,
        overlaps,
        model,
        rng,
        examples: Vec::new(),
    };
    picture.graph.merge(&mut collector)?;
    Ok(collector.examples)
}

/// Covering, Rand index and variation of information, summed over people and pictures.
#[derive(Clone, Copy, Default)]
pub struct Score([f64; 5]);

impl std::iter::Sum for Score {
    fn sum<I: Iterator<Item = Self>>(scores: I) -> Self {
        scores.fold(Self::default(), |a, b| {
            Self(std::array::from_fn(|index| a.0[index] + b.0[index]))
        })
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [covering, people, rand, variation, pictures] = self.0;
        write!(
            f,
            "{:.3} {:.3} {:.2}",
            covering / people,
            rand / pictures,
            variation / pictures
        )
    }
}

struct Recorder<'a>(&'a Model, Vec<[u32; 2]>);

impl Observer for Recorder<'_> {
    fn cost(&mut self, _: [u32; 2], features: &[f32]) -> f32 {
        chance(self.0, features)
    }

    fn joined(&mut self, into: u32, from: u32) {
        self.1.push([into, from]);
    }
}

/// The score at each of the rising `strengths`.
pub fn score(picture: &Picture, model: &Model, strengths: &[f32]) -> Result<Vec<Score>> {
    let mut recorder = Recorder(model, Vec::new());
    let mut joins = picture
        .graph
        .merge(&mut recorder)?
        .into_iter()
        .zip(recorder.1)
        .peekable();
    let mut overlaps = picture.overlaps.clone();
    let at = |strength: &f32| {
        while let Some((_, [into, from])) = joins.next_if(|join| join.0 <= *strength) {
            add(&mut overlaps, into, from);
        }
        let against = |segments: &std::ops::Range<usize>| {
            let rows = overlaps[1..].iter().filter(|row| !row.is_empty());
            compare(
                &rows.map(|row| &row[segments.clone()]).collect::<Vec<_>>(),
                1.0 / picture.people.len() as f64,
            )
        };
        picture.people.iter().map(against).sum()
    };
    Ok(strengths.iter().map(at).collect())
}

/// Scores the table of pixel counts of our regions against one person's segments.
fn compare(table: &[&[f32]], share: f64) -> Score {
    let total: f64 = table
        .iter()
        .copied()
        .flatten()
        .map(|&count| f64::from(count))
        .sum();
    let joint = |row: usize, column: usize| f64::from(table[row][column]) / total;
    let (rows, columns) = (0..table.len(), 0..table[0].len());
    let ours: Vec<f64> = rows
        .clone()
        .map(|row| columns.clone().map(|column| joint(row, column)).sum())
        .collect();
    let theirs: Vec<f64> = columns
        .clone()
        .map(|column| rows.clone().map(|row| joint(row, column)).sum())
        .collect();
    let both: Vec<f64> = rows
        .clone()
        .flat_map(|row| columns.clone().map(move |column| joint(row, column)))
        .collect();
    let overlap = |row: usize, column: usize| {
        joint(row, column) / (ours[row] + theirs[column] - joint(row, column))
    };
    let covering = columns
        .map(|column| {
            theirs[column]
                * rows
                    .clone()
                    .map(|row| overlap(row, column))
                    .fold(0.0, f64::max)
        })
        .sum();
    let distance = |term: fn(f64) -> f64| {
        let sum = |shares: &[f64]| {
            shares
                .iter()
                .filter(|&&share| share > 0.0)
                .map(|&share| term(share))
                .sum::<f64>()
        };
        sum(&ours) + sum(&theirs) - 2.0 * sum(&both)
    };
    Score([
        covering,
        1.0,
        share * (1.0 - distance(|p| p * p)),
        share * distance(|p| p * p.log2()),
        share,
    ])
}
