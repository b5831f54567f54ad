//! Figures 2 and 4, on the galaxy velocities.

use std::ops::Range;

use modeseek::shift::{Density, Points};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use crate::{BOUND, Canvas, DENSITY, Result, TITLE, evenly, gaussian_density};

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

const NEWTON: RGBColor = RGBColor(190, 30, 60);

/// Returns the galaxy velocities in units of 1000 km/s, and their Gaussian density with σ = 1.
fn galaxies() -> Result<(Points, Density)> {
    let lines = include_str!("../../samples/galaxies.txt").lines();
    let samples = Points::new(
        1,
        lines
            .map(|line| Ok(line.parse::<f64>()? / 1000.0))
            .collect::<Result<Vec<_>>>()?,
    )?;
    let density = gaussian_density(&samples, 1.0)?;
    Ok((samples, density))
}

/// Plots the function `f` across the `chart`, with an entry in the legend if it has a `label`.
fn curve(
    chart: &mut Chart,
    color: RGBColor,
    label: Option<&str>,
    f: impl Fn(f64) -> modeseek::Result<f64>,
) -> Result {
    let (across, up) = (chart.x_range(), chart.y_range());
    let mut points = evenly(across.start, across.end, 500)
        .map(|x| Ok((x, f(x)?)))
        .collect::<Result<Vec<_>>>()?;
    // The top is left free for the legend.
    points.retain(|point| (0.0..0.8 * up.end).contains(&point.1));
    let series = chart.draw_series(LineSeries::new(points, color.stroke_width(2)))?;
    if let Some(label) = label {
        series
            .label(label)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], color.stroke_width(2)));
    }
    Ok(())
}

/// Draws a chart of the galaxies' density over the velocities `across`, with a tick for each
/// galaxy.
fn density_chart<'a, 'b>(
    canvas: &'a Canvas<'b>,
    title: &str,
    across: Range<f64>,
) -> Result<Chart<'a, 'b>> {
    let (samples, density) = galaxies()?;
    let mut builder = ChartBuilder::on(canvas);
    builder
        .caption(title, TITLE)
        .margin(12)
        .x_label_area_size(40)
        .y_label_area_size(58);
    let mut chart = builder.build_cartesian_2d(across.clone(), 0.0..90.0)?;
    let mut mesh = chart.configure_mesh();
    mesh.disable_mesh()
        .label_style(("sans-serif", 15))
        .x_desc("velocity (1000 km/s)")
        .y_desc("density")
        .draw()?;
    let ticks = samples
        .iter()
        .map(|sample| sample[0])
        .filter(|x| across.contains(x));
    chart.draw_series(ticks.map(|x| PathElement::new([(x, 0.0), (x, 2.0)], BLACK)))?;
    curve(&mut chart, DENSITY, Some("density"), |x| {
        density.value(&[x])
    })?;
    Ok(chart)
}

fn legend<'a, 'b: 'a>(chart: &mut Chart<'a, 'b>) -> Result {
    Ok(chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperRight)
        .label_font(("sans-serif", 15))
        .draw()?)
}

/// Draws figure 2: the bounds of successive steps of one climb.
pub fn successive_bounds(canvas: &Canvas) -> Result {
    let (density, start) = (galaxies()?.1, 17.8);
    let mut chart = density_chart(canvas, "Each step goes to the top of a bound", 15.0..26.0)?;
    for (index, x) in std::iter::once(vec![start])
        .chain(density.climb(&[start])?)
        .take(6)
        .enumerate()
    {
        let bound = density.bound(&x)?;
        curve(&mut chart, BOUND, (index == 0).then_some("bounds"), |x| {
            bound.value(&[x])
        })?;
        chart.draw_series([Circle::new((x[0], density.value(&x)?), 4, BLACK.filled())])?;
    }
    legend(&mut chart)
}

/// Draws figure 4: two starts from which Newton's step lowers the density, and mean shift raises
/// it.
pub fn newton_fails(canvas: &Canvas) -> Result {
    let density = galaxies()?.1;
    let cases = [
        ("Newton's step overshoots", 18.8),
        ("Newton's step heads for a minimum", 17.8),
    ];
    for (panel, (title, start)) in canvas.split_evenly((1, 2)).iter().zip(cases) {
        let mut chart = density_chart(panel, title, 15.0..26.0)?;
        let (bound, height) = (density.bound(&[start])?, density.value(&[start])?);
        let (slope, bend) = (
            density.gradient(&[start])?[0],
            density.hessian(&[start])?[0],
        );
        curve(&mut chart, BOUND, Some("bound, and mean shift step"), |x| {
            bound.value(&[x])
        })?;
        let parabola = |x: f64| Ok(height + slope * (x - start) + bend * (x - start).powi(2) / 2.0);
        curve(
            &mut chart,
            NEWTON,
            Some("Newton's parabola, and step"),
            parabola,
        )?;
        for (x, color) in [
            (Some(vec![start]), BLACK),
            (density.step(&[start])?, BOUND),
            (density.newton_step(&[start])?, NEWTON),
        ] {
            let x = x.ok_or("there is no step")?;
            chart.draw_series([Circle::new((x[0], density.value(&x)?), 5, color.filled())])?;
        }
        legend(&mut chart)?;
    }
    Ok(())
}
