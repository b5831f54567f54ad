//! Draws the four figures of the method: `cargo run --release --example paper_figures -- DIR`.

mod curves;
mod surfaces;

use std::path::PathBuf;

use modeseek::shift::profile::Gaussian;
use modeseek::shift::{Bandwidth, Density, MeanShift, Points};
use plotters::coord::Shift;
use plotters::prelude::*;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const DENSITY: RGBColor = RGBColor(40, 70, 120);
const BOUND: RGBColor = RGBColor(220, 120, 20);
const TITLE: (&str, u32) = ("sans-serif", 20);

fn gaussian_density(samples: &Points, sigma: f64) -> Result<Density> {
    Ok(MeanShift::new()
        .profile(Gaussian)
        .bandwidth(Bandwidth::uniform(sigma)?)
        .density(samples)?)
}

/// Returns `count + 1` evenly spaced values, the first of which is `from` and the last `to`.
fn evenly(from: f64, to: f64, count: u32) -> impl Iterator<Item = f64> + Clone {
    (0..=count).map(move |index| from + (to - from) * f64::from(index) / f64::from(count))
}

fn main() -> Result {
    let folder = PathBuf::from(
        std::env::args_os()
            .nth(1)
            .ok_or("usage: paper_figures DIR")?,
    );
    std::fs::create_dir_all(&folder)?;
    let figures: [fn(&Canvas) -> Result; 4] = [
        surfaces::bound_on_clusters,
        curves::successive_bounds,
        surfaces::bound_as_plane,
        curves::newton_fails,
    ];
    for (draw, number) in figures.into_iter().zip(1..) {
        let path = folder.join(format!("fig{number}.svg"));
        let canvas = SVGBackend::new(&path, (860, 500)).into_drawing_area();
        canvas.fill(&WHITE)?;
        draw(&canvas)?;
        canvas.present()?;
    }
    Ok(())
}
