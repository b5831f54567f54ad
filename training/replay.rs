//! Replaying a picture's merges against its ground truth, to collect examples or to score the cuts.

use std::fmt;
use std::ops::Range;

use anyhow::Result;
use modeseek::training::{Judge, Nets};
use rand::prelude::*;

use crate::data::Picture;

/// Probability of keeping a pair as an example, if its smaller region is a 64th of the picture. Set
/// by hand: a larger value gives more examples, and a slower fit.
const KEEP: f32 = 0.3;
/// Exponent with which that probability grows with the smaller region's area, since a mistake
/// matters more between large regions. Set by hand.
const SIZE_POWER: f32 = 0.75;
/// Index of the feature that is the binary logarithm of the smaller region's fraction of the
/// picture.
const LOG_SHARE: usize = 0;

/// The features of one pair of regions, and the output that the model should give for them.
pub struct Example {
    pub features: Vec<f32>,
    /// The probability that a person puts the two regions in different segments.
    pub target: f32,
}

fn join_overlaps(overlaps: &mut [Vec<f32>], into: u32, from: u32) {
    let other = std::mem::take(&mut overlaps[from as usize]);
    for (sum, count) in overlaps[into as usize].iter_mut().zip(other) {
        *sum += count;
    }
}

/// A judge that keeps a random sample of the pairs that it prices.
struct Collector<'a> {
    picture: &'a Picture,
    overlaps: Vec<Vec<f32>>,
    model: Option<&'a Nets>,
    rng: StdRng,
    examples: Vec<Example>,
}

impl Collector<'_> {
    fn target(&self, regions: [u32; 2]) -> f32 {
        let differ = |segments: &Range<usize>| {
            let [a, b] = regions.map(|region| &self.overlaps[region as usize][segments.clone()]);
            // A region may straddle a person's border. Comparing all of its overlaps, by their
            // cosine, scored better on held-out photos than comparing the largest.
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            1.0 - dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(1.0)
        };
        self.picture.people.iter().map(differ).sum::<f32>() / self.picture.people.len() as f32
    }
}

impl Judge for Collector<'_> {
    fn cost(&mut self, regions: [u32; 2], features: &[f32]) -> f32 {
        // The first round has no model, and follows the people with some noise.
        let cost = match self.model {
            Some(model) => model.chance(features),
            None => {
                0.5 * self.target(regions)
                    + 0.02 * (features[LOG_SHARE] + 17.0)
                    + 0.15 * self.rng.random::<f32>()
            }
        };
        let keep = if self.model.is_some() {
            KEEP
        } else {
            0.4 * KEEP
        };
        let size_factor = (SIZE_POWER * (features[LOG_SHARE] + 6.0)).exp2();
        if self.rng.random::<f32>() < keep * size_factor {
            self.examples.push(Example {
                features: features.to_vec(),
                target: self.target(regions),
            });
        }
        cost
    }

    fn joined(&mut self, into: u32, from: u32) {
        join_overlaps(&mut self.overlaps, into, from);
    }
}

/// Returns a random sample of the pairs that are met while `model` merges the picture.
pub fn examples(picture: &Picture, model: Option<&Nets>, seed: u64) -> Result<Vec<Example>> {
    let mut collector = Collector {
        picture,
        overlaps: picture.overlaps.clone(),
        model,
        rng: StdRng::seed_from_u64(seed),
        examples: Vec::new(),
    };
    picture.graph.merge(&mut collector)?;
    Ok(collector.examples)
}

/// Covering, Rand index and variation of information, summed over people and pictures.
#[derive(Clone, Copy, Default)]
pub struct Score {
    /// Sum of the coverings, which is divided by `people` for display.
    covering: f64,
    people: f64,
    /// Sum of the Rand indices. This and `variation` are divided by `pictures` for display.
    rand: f64,
    variation: f64,
    pictures: f64,
}

impl std::iter::Sum for Score {
    fn sum<I: Iterator<Item = Self>>(scores: I) -> Self {
        scores.fold(Self::default(), |a, b| Self {
            covering: a.covering + b.covering,
            people: a.people + b.people,
            rand: a.rand + b.rand,
            variation: a.variation + b.variation,
            pictures: a.pictures + b.pictures,
        })
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let covering = self.covering / self.people;
        let rand = self.rand / self.pictures;
        let variation = self.variation / self.pictures;
        write!(f, "{covering:.3} {rand:.3} {variation:.2}")
    }
}

struct Recorder<'a> {
    model: &'a Nets,
    joins: Vec<[u32; 2]>,
}

impl Judge for Recorder<'_> {
    fn cost(&mut self, _: [u32; 2], features: &[f32]) -> f32 {
        self.model.chance(features)
    }

    fn joined(&mut self, into: u32, from: u32) {
        self.joins.push([into, from]);
    }
}

/// Returns the score of the picture's cut at each of the rising `strengths`.
pub fn score(picture: &Picture, model: &Nets, strengths: &[f32]) -> Result<Vec<Score>> {
    let mut recorder = Recorder {
        model,
        joins: Vec::new(),
    };
    let costs = picture.graph.merge(&mut recorder)?;
    let mut joins = costs.into_iter().zip(recorder.joins).peekable();
    let mut overlaps = picture.overlaps.clone();
    let share = 1.0 / picture.people.len() as f64;
    let mut scores = Vec::new();
    for &strength in strengths {
        while let Some((_, [into, from])) = joins.next_if(|&(cost, _)| cost <= strength) {
            join_overlaps(&mut overlaps, into, from);
        }
        let against = |segments: &Range<usize>| {
            // A region that was joined into another has an empty row.
            let rows = overlaps[1..].iter().filter(|row| !row.is_empty());
            let table: Vec<&[f32]> = rows.map(|row| &row[segments.clone()]).collect();
            compare(&table, share)
        };
        scores.push(picture.people.iter().map(against).sum());
    }
    Ok(scores)
}

/// Scores the table of pixel counts of our regions, in rows, against one person's segments. That
/// person counts for `share` of the picture.
fn compare(table: &[&[f32]], share: f64) -> Score {
    let columns = table[0].len();
    let counts = table
        .iter()
        .copied()
        .flatten()
        .map(|&count| f64::from(count));
    let total: f64 = counts.clone().sum();
    let joint: Vec<f64> = counts.map(|count| count / total).collect();
    let rows = joint.chunks_exact(columns);
    let ours: Vec<f64> = rows.clone().map(|row| row.iter().sum()).collect();
    let theirs: Vec<f64> = (0..columns)
        .map(|column| rows.clone().map(|row| row[column]).sum())
        .collect();

    // Each segment's best intersection over union, weighted by its area.
    let mut covering = 0.0;
    for (column, segment) in theirs.iter().enumerate() {
        let mut best = 0f64;
        for (row, region) in rows.clone().zip(&ours) {
            best = best.max(row[column] / (region + segment - row[column]));
        }
        covering += segment * best;
    }

    // The Rand index and the variation of information differ only in the term that is summed.
    let distance = |term: fn(f64) -> f64| {
        let sum = |shares: &[f64]| {
            let present = shares.iter().copied().filter(|&share| share > 0.0);
            present.map(term).sum::<f64>()
        };
        sum(&ours) + sum(&theirs) - 2.0 * sum(&joint)
    };
    Score {
        covering,
        people: 1.0,
        rand: share * (1.0 - distance(|p| p * p)),
        variation: share * distance(|p| p * p.log2()),
        pictures: share,
    }
}
