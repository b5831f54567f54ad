//! Figures 1 and 3: a bound under a density, as wire frames.

use std::ops::Range;

use modeseek::shift::Points;
use modeseek::shift::profile::{Gaussian, Profile};
use plotters::prelude::*;
use rand::prelude::*;

use crate::{BOUND, Canvas, DENSITY, Result, TITLE, evenly, gaussian_density};

type Surface<'a> = &'a dyn Fn(f64, f64) -> f64;

/// The contents of a 3-D plot of a density and its bound.
struct Figure<'a> {
    title: &'a str,
    axes: &'a str,
    side: Range<f64>,
    heights: Range<f64>,
    /// The point at which the bound touches the density.
    contact: [f64; 2],
    /// The density and the bound, each with the number of lines in its wire frame along each axis.
    surfaces: [(Surface<'a>, u32); 2],
    yaw: f64,
}

fn draw(canvas: &Canvas, figure: &Figure) -> Result {
    let Figure {
        side,
        heights,
        contact: [x, y],
        ..
    } = figure;
    let mut builder = ChartBuilder::on(canvas);
    let mut chart = builder
        .caption(figure.title, TITLE)
        .margin(8)
        .build_cartesian_3d(side.clone(), heights.clone(), side.clone())?;
    chart.with_projection(|mut view| {
        (view.yaw, view.pitch, view.scale) = (figure.yaw, 0.25, 0.92);
        view.into_matrix()
    });
    chart
        .configure_axes()
        .max_light_lines(0)
        .axis_panel_style(TRANSPARENT)
        .x_labels(5)
        .y_labels(5)
        .z_labels(5)
        .draw()?;
    for ((height, wires), (color, name)) in figure
        .surfaces
        .iter()
        .zip([(DENSITY, "density"), (BOUND, "bound")])
    {
        let along = || evenly(side.start, side.end, 90);
        let wires = evenly(side.start, side.end, *wires).flat_map(|fixed| {
            [
                along()
                    .map(|x| (x, height(x, fixed), fixed))
                    .collect::<Vec<_>>(),
                along().map(|y| (fixed, height(fixed, y), y)).collect(),
            ]
        });
        let visible = |wire: Vec<(f64, f64, f64)>| {
            wire.into_iter()
                .filter(|point| heights.contains(&point.1))
                .collect::<Vec<_>>()
        };
        let series =
            chart.draw_series(wires.map(|wire| PathElement::new(visible(wire), color.mix(0.6))))?;
        series
            .label(name)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], color.stroke_width(2)));
    }
    chart.draw_series([Circle::new(
        (*x, figure.surfaces[0].0(*x, *y), *y),
        5,
        BLACK.filled(),
    )])?;
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperLeft)
        .label_font(("sans-serif", 15))
        .draw()?;
    Ok(canvas.draw(&Text::new(figure.axes, (12, 478), ("sans-serif", 15)))?)
}

/// Draws figure 1: the bound under the density of five clusters in the plane.
pub fn bound_on_clusters(canvas: &Canvas) -> Result {
    let (mut rng, contact) = (StdRng::seed_from_u64(1), [2.9, 3.6]);
    let centres = [
        [-5.0, -4.0],
        [4.0, 4.0],
        [-4.5, 4.5],
        [5.0, -5.0],
        [-0.5, -1.0],
    ];
    let mut jitter = |x: f64| x + rng.sample::<f64, _>(rand_distr::StandardNormal);
    let coordinates: Vec<f64> = centres
        .repeat(100)
        .into_iter()
        .flatten()
        .map(&mut jitter)
        .collect();
    let density = gaussian_density(&Points::new(2, coordinates)?, 1.0)?;
    let bound = density.bound(&contact)?;
    let surfaces: [(Surface, u32); 2] = [
        (&|x, y| density.value(&[x, y]).unwrap_or(f64::NAN), 36),
        (&|x, y| bound.value(&[x, y]).unwrap_or(f64::NAN), 120),
    ];
    let (title, axes) = (
        "The bound touches the density from below",
        "floor: position",
    );
    draw(
        canvas,
        &Figure {
            title,
            axes,
            side: -9.0..9.0,
            heights: 0.0..120.0,
            contact,
            surfaces,
            yaw: 0.35,
        },
    )
}

/// Draws figure 3: the density of two samples as a function of their squared distances, and the
/// bound as its tangent plane.
pub fn bound_as_plane(canvas: &Canvas) -> Result {
    let contact = [1.5, 2.5];
    let tangent = |r: f64, r0: f64| Gaussian.shadow(r0) - Gaussian.value(r0) * (r - r0);
    let surfaces: [(Surface, u32); 2] = [
        (&|a, b| Gaussian.shadow(a) + Gaussian.shadow(b), 14),
        (&|a, b| tangent(a, contact[0]) + tangent(b, contact[1]), 14),
    ];
    let (title, axes) = (
        "Over squared distances, the bound is a tangent plane",
        "floor: the squared distances to two samples",
    );
    draw(
        canvas,
        &Figure {
            title,
            axes,
            side: 0.0..6.0,
            heights: -1.5..4.1,
            contact,
            surfaces,
            yaw: -0.55,
        },
    )
}
