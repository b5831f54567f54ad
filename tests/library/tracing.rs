//! `Preset::Trace` on drawings whose colours and shapes are known.

use std::collections::BTreeSet;

use kurbo::{BezPath, PathEl, Point, Shape};
use modeseek::io::encode_svg;
use modeseek::{Options, Pipeline, Preset, Raster};
use rand::prelude::*;

use crate::common::{draw, gauss, photo, seeded};

type Rgb = [u8; 3];

const BLACK: Rgb = [0; 3];
const WHITE: Rgb = [255; 3];
const GREENS: [Rgb; 4] = [
    [30, 135, 120],
    [45, 154, 124],
    [86, 170, 133],
    [131, 185, 140],
];

fn tracing() -> Options {
    Options::new().preset(Preset::Trace)
}

fn pixels(image: &Raster) -> Vec<Rgb> {
    image.samples::<u8>().unwrap().as_chunks().0.to_vec()
}

/// The paths of a trace's SVG from the bottom up, each with its colour.
struct Svg(Vec<(Rgb, BezPath)>);

impl Svg {
    fn of(image: &Raster, options: &Options) -> Self {
        let regions = Pipeline::new(image, options).unwrap().regions().unwrap();
        let path = |element: &str| {
            let attribute = |start| {
                element
                    .split(start)
                    .nth(1)
                    .unwrap()
                    .split('"')
                    .next()
                    .unwrap()
            };
            let [_, color @ ..] = u32::from_str_radix(attribute(" fill=\"#"), 16)
                .unwrap()
                .to_be_bytes();
            (color, BezPath::from_svg(attribute(" d=\"")).unwrap())
        };
        let text = encode_svg(&regions, None).unwrap();
        Self(text.split("<path").skip(1).map(path).collect())
    }

    fn colors(&self) -> BTreeSet<Rgb> {
        self.0.iter().map(|(color, _)| *color).collect()
    }

    fn color_at(&self, x: f64, y: f64) -> Rgb {
        let covers = |(_, path): &&(Rgb, BezPath)| path.winding(Point::new(x, y)) % 2 != 0;
        self.0.iter().rfind(covers).unwrap().0
    }

    fn follows_pixel_borders(&self) -> bool {
        let mut segments = self.0.iter().flat_map(|(_, path)| path.segments());
        segments.all(|segment| {
            let bounds = segment.bounding_box();
            bounds.area() == 0.0 && bounds == bounds.round()
        })
    }

    /// Checks the colour at the centre of 300 random pixels of `image`.
    fn assert_shows(&self, image: &Raster) {
        let (mut rng, expected) = (seeded(0), pixels(image));
        for _ in 0..300 {
            let pixel = rng.random_range(0..expected.len());
            let [x, y] = [pixel % image.width(), pixel / image.width()].map(|at| at as f64 + 0.5);
            assert_eq!(self.color_at(x, y), expected[pixel], "at {x}, {y}");
        }
    }
}

/// A square of random modules in these `colors`, each `factor` pixels wide.
fn modules(count: usize, factor: usize, colors: &[Rgb]) -> Raster {
    let mut rng = seeded(1);
    let modules = Vec::from_iter((0..count * count).map(|_| *colors.choose(&mut rng).unwrap()));
    draw(count * factor, count * factor, |x, y| {
        modules[y / factor * count + x / factor]
    })
}

/// Draws `color` at 4×4 points in each pixel, and adds noise of this standard deviation.
fn scanned(size: [usize; 2], noise: f64, color: impl Fn(f64, f64) -> [f64; 3]) -> Raster {
    let mut rng = seeded(2);
    draw(size[0], size[1], |x, y| {
        let at = |index: usize| {
            color(
                (4 * x + index % 4) as f64 / 4.0,
                (4 * y + index / 4) as f64 / 4.0,
            )
        };
        let points: [_; 16] = std::array::from_fn(at);
        [0, 1, 2].map(|band| {
            let mean = points.iter().map(|point| point[band]).sum::<f64>() / 16.0;
            (mean + noise * gauss(&mut rng)).round() as u8
        })
    })
}

#[test]
fn pixel_art_comes_back_as_exact_squares_at_any_enlargement() {
    let mut rng = seeded(3);
    let many = Vec::from_iter((0..29).map(|_| rng.random::<Rgb>()));
    for colors in [&[BLACK, WHITE][..], &GREENS, &many] {
        for factor in [1, 3, 16] {
            let image = modules(25, factor, colors);
            let svg = Svg::of(&image, &tracing());
            assert!(svg.follows_pixel_borders());
            svg.assert_shows(&image);
            let painted = Pipeline::new(&image, &tracing())
                .unwrap()
                .painted()
                .unwrap();
            assert!(pixels(&painted) == pixels(&image));
        }
    }
}

#[test]
fn pixel_art_takes_fewer_colors_and_curves_when_asked() {
    let image = modules(12, 1, &GREENS);
    let fewer = Svg::of(&image, &tracing().colors(2).unwrap());
    assert!(fewer.follows_pixel_borders() && fewer.colors().len() == 2);
    assert!(!Svg::of(&image, &tracing().simplify(1.0).unwrap()).follows_pixel_borders());
}

#[test]
fn a_large_one_bit_disc_gets_curves_unless_they_are_turned_off() {
    let is_inside = |x: usize, y: usize| x.abs_diff(200).pow(2) + y.abs_diff(150).pow(2) < 10_000;
    let disc = draw(400, 300, |x, y| if is_inside(x, y) { BLACK } else { WHITE });
    let curved = Svg::of(&disc, &tracing());
    assert!(curved.0.iter().all(|(_, path)| path.elements().len() < 30));
    let stepped = Svg::of(&disc, &tracing().curves(false));
    assert!(stepped.follows_pixel_borders());
    stepped.assert_shows(&disc);
}

#[test]
fn a_small_anti_aliased_disc_keeps_its_two_colors_and_its_area() {
    let color = |x: f64, y: f64| {
        [if (x - 15.2).hypot(y - 16.4) < 10.0 {
            0.0
        } else {
            255.0
        }; 3]
    };
    let svg = Svg::of(&scanned([32, 32], 0.0, color), &tracing());
    assert_eq!(svg.colors(), [BLACK, WHITE].into());
    let area = svg.0[1].1.area().abs();
    assert!(
        (area / (100.0 * std::f64::consts::PI) - 1.0).abs() < 0.02,
        "{area}"
    );
}

#[test]
fn an_anti_aliased_logo_in_a_small_palette_gets_curves() {
    let color = |x: f64, y: f64| match (x - 40.2).hypot(y - 39.6) < 30.0 {
        true => [0.0, 102.0, 153.0],
        false => [255.0; 3],
    };
    let smooth = pixels(&scanned([80, 80], 0.0, color));
    let web_safe = |level: u8| (f64::from(level) / 51.0).round() as u8 * 51;
    let svg = Svg::of(
        &draw(80, 80, |x, y| smooth[80 * y + x].map(web_safe)),
        &tracing(),
    );
    assert!(!svg.follows_pixel_borders());
}

#[test]
fn bands_of_flat_color_are_not_taken_for_uneven_light() {
    let color = |x: f64, y: f64| {
        let band = y / 24.0 - 0.5 + 0.6 * (x / 9.0).sin() * (y / 3.0).cos();
        GREENS[(band as usize).min(3)].map(f64::from)
    };
    for found in Svg::of(&scanned([160, 120], 1.0, color), &tracing()).colors() {
        let is_close = |green: &Rgb| (0..3).all(|band| green[band].abs_diff(found[band]) <= 3);
        assert!(GREENS.iter().any(is_close), "{found:?}");
    }
}

#[test]
fn one_ink_on_stained_or_shaded_paper_gives_two_colors_and_whole_lines() {
    let stains = |x: f64, y: f64| 0.85 - x / 1500.0 + 0.1 * (x / 17.0).sin() * (y / 21.0).cos();
    let shadow = |x: f64, y: f64| 0.8 - 0.2 * ((x + y / 2.0 - 170.0) / 20.0).tanh();
    for light in [stains, shadow] {
        // Four wavy lines, 3 pixels thick, each darker than the paper by less than the light varies.
        let color = |x: f64, y: f64| {
            let is_ink =
                (15.0..225.0).contains(&x) && (y + 4.0 * (x / 8.0).sin() + 20.0) % 40.0 < 3.0;
            [216.0, 182.0, 130.0].map(|level| level * light(x, y) * if is_ink { 0.58 } else { 1.0 })
        };
        let svg = Svg::of(&scanned([240, 160], 3.0, color), &tracing());
        assert_eq!((svg.colors().len(), svg.0.len()), (2, 5));
        for (_, line) in &svg.0[1..] {
            assert!((line.bounding_box().width() - 210.0).abs() < 2.0);
        }
    }
}

#[test]
fn the_painted_logo_has_no_stray_pixels() {
    let logo = Raster::from(photo("logo"));
    let painted = Pipeline::new(&logo, &tracing()).unwrap().painted().unwrap();
    for (index, (drawn, traced)) in pixels(&logo).into_iter().zip(pixels(&painted)).enumerate() {
        // Small print may be off by half a pixel's coverage, but no pixel takes its neighbour's ink.
        assert!(
            drawn[0].abs_diff(traced[0]) < 160,
            "pixel {index}: {drawn:?}, {traced:?}"
        );
    }
}

#[test]
fn a_shape_with_too_many_points_is_split_and_looks_the_same() {
    let points = |element: PathEl| match element {
        PathEl::CurveTo(..) => 3,
        _ => usize::from(element != PathEl::ClosePath),
    };
    // The white between these dots is one shape, with 4 corners or 12 control points for each dot.
    let dither = draw(
        300,
        300,
        |x, y| if x % 3 + y % 3 == 0 { BLACK } else { WHITE },
    );
    let dots = draw(420, 420, |x, y| {
        let is_dot = (x % 7).abs_diff(3).pow(2) + (y % 7).abs_diff(3).pow(2) < 6;
        if is_dot { BLACK } else { WHITE }
    });
    for (image, options) in [
        (dither, tracing()),
        (dots, tracing().simplify(0.7).unwrap()),
    ] {
        let svg = Svg::of(&image, &options);
        let white = svg.0.iter().filter(|(color, _)| *color == WHITE);
        let counts = Vec::from_iter(white.map(|(_, path)| path.iter().map(points).sum::<usize>()));
        assert!(counts.iter().sum::<usize>() > 30_000, "{counts:?}");
        assert!(counts.iter().all(|&count| count <= 30_000), "{counts:?}");
        svg.assert_shows(&image);
    }
}
