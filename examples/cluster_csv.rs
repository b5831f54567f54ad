//! Clusters the rows of a CSV file of numbers, with no header, and prints one label per row:
//! `cargo run --release --example cluster_csv -- FILE BANDWIDTH [grid]`.
//!
//! The best of several timings, in seconds, goes to standard error.

use std::time::Instant;

use modeseek::shift::{Bandwidth, MeanShift, Points};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [file, width, grid @ ..] = &args[..] else {
        return Err("usage: cluster_csv FILE BANDWIDTH [grid]".into());
    };
    let rows: Vec<Vec<f64>> = csv::ReaderBuilder::new()
        .has_headers(false)
        .from_path(file)?
        .deserialize()
        .collect::<Result<_, _>>()?;
    let points = Points::new(rows.first().map_or(0, Vec::len), rows.concat())?;
    let method = MeanShift::new().bandwidth(Bandwidth::uniform(width.parse()?)?);
    let method = if grid.is_empty() { method } else { method.grid_seeds(1.0) };
    let mut best = f64::MAX;
    for _ in 0..5 {
        let start = Instant::now();
        method.fit(&points)?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    eprintln!("{best}");
    method.fit(&points)?.labels().iter().for_each(|label| println!("{label}"));
    Ok(())
}
