//! Fits the merge model, and writes `src/regions/objects/weights.txt`:
//!
//!     cargo run --release --features training --example train -- FOLDER
//!
//! With `--model sam` it writes `weights_with_sam.txt` instead.
//!
//! FOLDER holds `images/<id>.jpg` and people's segmentations as `truth/<id>_<n>.png`. Each round
//! merges every picture with the model so far, adds the pairs met on the way to the examples, and
//! fits again.
//!
//! The segmentations must have 8 bits. Training is seeded, and takes about five minutes, or three
//! times as long with SAM. Run it again after any change to the features or the fine regions;
//! `--hold-out` scores a change on a fifth of the photos.

mod data;
mod fit;
mod replay;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;
use modeseek::training::{DenseLayer, Nets};
use rayon::prelude::*;

use data::{Oracle, Picture};
use replay::Score;

#[derive(Parser)]
struct Args {
    folder: PathBuf,
    /// Keep every fifth photo out of the fit, and score on those. For trying out changes
    #[arg(long)]
    hold_out: bool,
    /// Fit the weights that go with this model's answers
    #[arg(long)]
    model: Option<PathBuf>,
    /// Keep its answers in this folder, and use those that are there
    #[arg(long, requires = "model")]
    answers: Option<PathBuf>,
    /// [default: the crate's own file]
    #[arg(long)]
    output: Option<PathBuf>,
}

/// Number of rounds of collecting examples and fitting. A fourth gains nothing on held-out photos.
const ROUNDS: u64 = 3;

fn print_scores(name: &str, pictures: &[&Picture], model: &Nets) -> Result<()> {
    let strengths = [0.4, 0.5, 0.6];
    let scores = pictures
        .par_iter()
        .map(|picture| replay::score(picture, model, &strengths))
        .collect::<Result<Vec<_>>>()?;
    let mut totals = Vec::new();
    for (index, strength) in strengths.iter().enumerate() {
        let total: Score = scores.iter().map(|of_picture| of_picture[index]).sum();
        totals.push(format!("{strength}: {total}"));
    }
    println!("{name}; covering, PRI and VI at {}", totals.join(" | "));
    Ok(())
}

/// Returns the model in the format of `weights.txt`.
fn text(model: &Nets) -> String {
    let layers: Vec<String> = model.nets.iter().flatten().map(layer_text).collect();
    layers.join("\n")
}

fn layer_text(layer: &DenseLayer) -> String {
    let mut text = String::new();
    for row in layer {
        text += &row.map(four_digits).join(" ");
        text.push('\n');
    }
    text
}

/// Formats a weight with four significant digits and no exponent.
fn four_digits(weight: f32) -> String {
    let rounded: f32 = format!("{weight:.3e}").parse().unwrap_or(weight);
    rounded.to_string()
}

fn main() -> Result<()> {
    let args = Args::parse();
    let name = if args.model.is_some() {
        "weights_with_sam.txt"
    } else {
        "weights.txt"
    };
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/regions/objects");
    let output = args.output.unwrap_or(folder.join(name));
    let oracle = args.model.map(|model| Oracle {
        model: model.into(),
        folder: args.answers,
    });
    let pictures = data::load(&args.folder, oracle.as_ref())?;
    let is_held = |picture: &&Picture| args.hold_out && picture.photo.is_multiple_of(5);
    let fitted: Vec<&Picture> = pictures
        .iter()
        .filter(|picture| !is_held(picture))
        .collect();
    let scored: Vec<&Picture> = pictures
        .iter()
        .filter(|picture| {
            if args.hold_out {
                is_held(picture) && !picture.is_grey
            } else {
                picture.is_original
            }
        })
        .collect();
    let mut examples = Vec::new();
    let mut model = None;
    for round in 0..ROUNDS {
        let met = fitted.par_iter().enumerate().map(|(index, picture)| {
            replay::examples(picture, model.as_ref(), round << 32 | index as u64)
        });
        examples.extend(met.collect::<Result<Vec<_>>>()?.into_iter().flatten());
        let epochs = if round + 1 == ROUNDS { 4 } else { 2 };
        let next = fit::fit(&examples, round, epochs);
        let name = format!("round {round}, {} examples", examples.len());
        print_scores(&name, &scored, &next)?;
        model = Some(next);
    }
    let model = model.context("there were no rounds")?;
    std::fs::write(&output, text(&model)).with_context(|| output.display().to_string())
}
