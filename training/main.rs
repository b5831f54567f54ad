//! Fits the merge model, and writes `src/regions/objects/weights.txt`:
//!
//!     cargo run --release --features training --example train -- FOLDER
//!
//! FOLDER holds `images/<id>.jpg` and people's segmentations as `truth/<id>_<n>.png`. Each round
//! merges every picture with the model so far, adds the pairs met on the way to the examples, and
//! fits again.

mod data;
mod fit;
mod replay;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use modeseek::training::{Layer, Model};
use rayon::prelude::*;

use data::Picture;
use replay::Score;

#[derive(Parser)]
struct Args {
    folder: PathBuf,
    /// Keep every fifth photo out of the fit, and score on those. For trying out changes
    #[arg(long)]
    hold_out: bool,
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/src/regions/objects/weights.txt"))]
    output: PathBuf,
}

/// A fourth round gains nothing on held-out photos.
const ROUNDS: u64 = 3;

fn print_scores(name: &str, pictures: &[&Picture], model: &Model) -> Result<()> {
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

/// The model as `weights.txt` holds it.
fn text(model: &Model) -> String {
    let layers: Vec<String> = model.nets.iter().flatten().map(layer_text).collect();
    layers.join("\n")
}

fn layer_text(layer: &Layer) -> String {
    let mut text = String::new();
    for row in layer {
        text += &row.map(four_digits).join(" ");
        text.push('\n');
    }
    text
}

/// A weight rounded to four significant digits, with no exponent.
fn four_digits(weight: f32) -> String {
    let rounded: f32 = format!("{weight:.3e}").parse().unwrap_or(weight);
    rounded.to_string()
}

fn main() -> Result<()> {
    let args = Args::parse();
    let pictures = data::load(&args.folder)?;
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
    std::fs::write(&args.output, text(&model)).with_context(|| args.output.display().to_string())
}
