use modeseek::{Kernel, Options, Raster, Space};

use crate::common::*;

/// The definition, in `f64`, with no rounding.
fn naive(
    samples: &[f64],
    [width, height, bands]: [usize; 3],
    spatial: f64,
    range: f64,
    profile: fn(f64) -> f64,
) -> Vec<f64> {
    let points: Vec<Vec<f64>> = (0..width * height)
        .map(|pixel| {
            let color = samples[pixel * bands..][..bands]
                .iter()
                .map(|value| value / range);
            [
                (pixel % width) as f64 / spatial,
                (pixel / width) as f64 / spatial,
            ]
            .into_iter()
            .chain(color)
            .collect()
        })
        .collect();
    let squared =
        |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>();
    let near = |centre: f64, len: usize| {
        ((centre - 1.0) * spatial) as usize..len.min(((centre + 1.0) * spatial) as usize + 2)
    };
    let climb = |start: &Vec<f64>| {
        let mut point = start.clone();
        for _ in 0..100 {
            let (mut mean, mut total) = (vec![0.0; point.len()], 0.0);
            for y in near(point[1], height) {
                for sample in near(point[0], width).map(|x| &points[y * width + x]) {
                    let r = squared(sample, &point);
                    if r <= 1.0 + 1e-12 {
                        total += profile(r);
                        mean.iter_mut()
                            .zip(sample)
                            .for_each(|(mean, value)| *mean += profile(r) * value);
                    }
                }
            }
            mean.iter_mut().for_each(|value| *value /= total);
            let previous = std::mem::replace(&mut point, mean);
            if squared(&previous, &point).sqrt() < 0.02 {
                break;
            }
        }
        point.into_iter().skip(2).map(|value| value * range)
    };
    points.iter().flat_map(climb).collect()
}

fn mean_error(found: impl Iterator<Item = f64>, expected: &[f64]) -> f64 {
    found.zip(expected).map(|(a, b)| (a - b).abs()).sum::<f64>() / expected.len() as f64
}

#[test]
fn a_photo_agrees_with_the_definition() {
    let image = Raster::from(face());
    let samples: Vec<f64> = image
        .samples::<u8>()
        .unwrap()
        .iter()
        .map(|&value| value.into())
        .collect();
    for (kernel, spatial, profile) in [
        (Kernel::Flat, 8.0, (|_| 1.0) as fn(f64) -> f64),
        (Kernel::Flat, 3.4, |_| 1.0),
        (Kernel::Epanechnikov, 8.0, |r| 1.0 - r),
        (Kernel::Gaussian, 8.0, |r| (-2.0 * r).exp()),
    ] {
        let options = Options::new()
            .space(Space::Raw)
            .spatial(spatial)
            .unwrap()
            .range(20.0)
            .unwrap()
            .kernel(kernel);
        let smoothed = modeseek::smooth(&image, &options).unwrap();
        let expected = naive(
            &samples,
            [image.width(), image.height(), 3],
            spatial,
            20.0,
            profile,
        );
        let error = mean_error(
            smoothed
                .samples::<u8>()
                .unwrap()
                .iter()
                .map(|&value| value.into()),
            &expected,
        );
        assert!(error < 0.5, "{kernel} at {spatial}: {error}");
    }
}

#[test]
fn bands_that_span_millions_of_radii_agree_with_the_definition() {
    let rng = &mut seeded(3);
    for bands in [1, 2, 6, 20] {
        let level = |pixel: usize| [-3e8, 0.0, 65536.0 * 10.0 / 256.0][pixel % 30 / 10];
        let samples: Vec<f64> = (0..30 * 21 * bands)
            .map(|index| level(index / bands) + gauss(rng))
            .collect();
        let options = Options::new().spatial(4.0).unwrap().range(10.0).unwrap();
        let smoothed =
            modeseek::smooth(Raster::new(30, 21, bands, &samples[..]).unwrap(), &options).unwrap();
        let expected = naive(&samples, [30, 21, bands], 4.0, 10.0, |_| 1.0);
        let error = mean_error(
            smoothed.samples::<f64>().unwrap().iter().copied(),
            &expected,
        );
        assert!(error < 0.06, "{bands} bands: {error}");
    }
}

#[test]
fn a_pixel_exactly_one_radius_away_counts() {
    for spatial in [1, 3, 7, 8, 100] {
        // Only the two ends share a colour, so each can only move by reaching the other.
        let image = draw(spatial + 1, 1, |x, _| {
            [if x % spatial == 0 { 0u16 } else { 1000 }]
        });
        let image = image.with_nodata(1000.0);
        let options = Options::new()
            .spatial(spatial as f64)
            .unwrap()
            .range(10.0)
            .unwrap();
        assert_eq!(
            modeseek::filter(image, &options).unwrap().steps(),
            4,
            "each moves once, then stays"
        );
    }
}

#[test]
fn a_noisy_step_loses_its_noise_and_keeps_its_edge() {
    let rng = &mut seeded(4);
    let clean = |x: usize| if x < 41 { 70.0 } else { 170.0 };
    for deviation in [2.0, 6.0, 10.0] {
        let image = draw(90, 70, |x, _| {
            [(clean(x) + deviation * gauss(rng)).round() as u8]
        });
        let result = modeseek::segment(&image, &Options::new()).unwrap();
        let noise = |image: &Raster| {
            let errors = image
                .samples::<u8>()
                .unwrap()
                .iter()
                .enumerate()
                .map(|(i, &value)| f64::from(value) - clean(i % 90));
            (errors.map(|error| error * error).sum::<f64>() / 6300.0).sqrt()
        };
        assert!(noise(&result.modes().smoothed()) < noise(&image) / 3.0);
        assert!(
            result
                .labels()
                .as_slice()
                .iter()
                .enumerate()
                .all(|(i, &label)| label == 1 + u32::from(i % 90 >= 41))
        );
    }
}

#[test]
fn bands_that_do_not_count_are_copied() {
    let image = draw(9, 9, |x, y| {
        [(x + y) as f32, if x == 3 { f32::NAN } else { y as f32 }]
    });
    let result = modeseek::segment(
        &image,
        &Options::new().bands(&[1]).unwrap().range(50.0).unwrap(),
    )
    .unwrap();
    let second = |image: &Raster| {
        image
            .samples::<f32>()
            .unwrap()
            .iter()
            .skip(1)
            .step_by(2)
            .map(|v| v.to_bits())
            .collect::<Vec<_>>()
    };
    assert_eq!(second(&result.modes().smoothed()), second(&image));
    assert_eq!(result.painted().samples::<f32>().unwrap()[..2], [8.0, 4.0]);
}

fn distance(a: &Raster, b: &Raster) -> f64 {
    let pixels = a
        .samples::<u8>()
        .unwrap()
        .chunks(3)
        .zip(b.samples::<u8>().unwrap().chunks(3));
    pixels
        .map(|(a, b)| {
            a.iter()
                .zip(b)
                .map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2))
                .sum::<f64>()
                .sqrt()
        })
        .sum()
}

#[test]
fn fast_is_much_closer_to_exact_than_the_input_is() {
    let image = Raster::from(photo("astronaut").crop_imm(60, 20, 301, 299));
    for spatial in [8.0, 16.0, 32.0] {
        let options = Options::new()
            .space(Space::Raw)
            .spatial(spatial)
            .unwrap()
            .range(20.0)
            .unwrap();
        let [exact, fast] = [false, true]
            .map(|fast| modeseek::smooth(&image, &options.clone().fast(fast)).unwrap());
        let share = distance(&fast, &exact) / distance(&image, &exact);
        assert!(share < 0.65, "{share} at {spatial}");
    }
}

#[test]
fn fast_keeps_thin_lines_and_even_slopes() {
    let lines = draw(131, 97, |x, y| {
        [if x == 41 || y == 58 || x == y + 3 {
            250u8
        } else {
            20
        }; 3]
    });
    let slope = draw(200, 200, |x, _| [x as f32]);
    for spatial in [8.0, 32.0] {
        let options = Options::new()
            .spatial(spatial)
            .unwrap()
            .range(20.0)
            .unwrap()
            .fast(true);
        assert_eq!(modeseek::smooth(&lines, &options).unwrap(), lines);
        let middle = modeseek::smooth(&slope, &options)
            .unwrap()
            .samples::<f32>()
            .unwrap()[20_060..20_140]
            .to_vec();
        assert!(
            middle
                .iter()
                .zip(60..)
                .all(|(value, x)| (value - x as f32).abs() < 0.7),
            "{middle:?}"
        );
    }
}

#[test]
fn fast_keeps_lines_dots_and_print_wherever_they_lie_on_its_grids() {
    const PRINT: [&str; 5] = ["#.#.###", "#.#.#..", "###.##.", "#.#.#..", "#.#.###"];
    for (spatial, period) in [(8.0, 4), (40.0, 9)] {
        for [left, top] in (0..period * period).map(|at| [20 + at % period, 20 + at / period]) {
            let is_ink = |x: usize, y: usize| {
                let [across, down] = [x.wrapping_sub(left), y.wrapping_sub(top)];
                let is_line = (x == left - 12 && y > 30) || y == top - 14;
                let letter = PRINT
                    .get(down.wrapping_sub(15))
                    .and_then(|row| row.as_bytes().get(across));
                is_line || (across < 3 && down < 3) || letter == Some(&b'#')
            };
            let noise = |x: usize, y: usize| ((x * 7 + y * y * 3) % 7) as u8;
            let page = draw(64, 64, |x, y| {
                [if is_ink(x, y) { 40 } else { 210 } + noise(x, y); 3]
            });
            let options = Options::new().fast(true).spatial(spatial).unwrap();
            let options = options.range(8.0).unwrap().min_size(5).unwrap();
            let result = modeseek::Pipeline::new(&page, &options).unwrap();
            for picture in [result.smoothed().unwrap(), result.painted().unwrap()] {
                for (pixel, color) in picture.samples::<u8>().unwrap().chunks(3).enumerate() {
                    let due = if is_ink(pixel % 64, pixel / 64) {
                        43
                    } else {
                        213
                    };
                    assert!(color[0].abs_diff(due) < 6, "-s {spatial} at {left}, {top}");
                }
            }
        }
    }
}

#[test]
fn fast_keeps_the_promises() {
    let (image, fast) = (Raster::from(face()), Options::new().fast(true));
    assert_eq!(
        modeseek::smooth(&image, &fast.clone().max_steps(0)).unwrap(),
        image
    );
    assert!(modeseek::smooth(&image, &fast.clone().search(modeseek::Search::KdTree)).is_err());
    assert_eq!(
        in_pool(1, || labels(&image, &fast)),
        in_pool(4, || labels(&image, &fast))
    );
    let grey = face().grayscale();
    assert_eq!(
        labels(&grey, &fast),
        labels(image::DynamicImage::from(grey.to_rgb16()), &fast)
    );
    let hiding = |hidden: u8| {
        let image = draw(50, 50, |x, y| {
            [if (x / 3 + y) % 4 == 0 {
                hidden
            } else {
                (x * y % 17) as u8
            }]
        });
        modeseek::smooth(
            image
                .with_mask(
                    (0..2500)
                        .map(|i| (i % 50 / 3 + i / 50) % 4 != 0)
                        .collect::<Vec<_>>(),
                )
                .unwrap(),
            &fast,
        )
    };
    assert_eq!(hiding(8), hiding(200));
}

#[test]
fn fast_climbs_end_by_themselves_at_a_tolerance_of_0() {
    let options = Options::new().fast(true).tolerance(0.0).unwrap();
    let steps = |most| {
        modeseek::filter(face(), &options.clone().max_steps(most))
            .unwrap()
            .steps()
    };
    assert_eq!(steps(1000), steps(100_000));
}

#[test]
fn a_hot_pixel_changes_no_mode_but_those_that_reached_it() {
    let grey = face().to_luma8();
    let with = |value: u16| {
        draw(101, 135, |x, y| {
            [if (x, y) == (50, 60) {
                value
            } else {
                u16::from(grey[(x as u32, y as u32)][0]) * 16
            }]
        })
        .with_nodata(5000.0)
    };
    let options = Options::new().range(100.0).unwrap();
    let [hot, missing] =
        [65535, 5000].map(|value| modeseek::smooth(with(value), &options).unwrap());
    let pairs = hot
        .samples::<u16>()
        .unwrap()
        .iter()
        .zip(missing.samples::<u16>().unwrap());
    assert_eq!(
        pairs
            .filter(|(hot, missing)| hot != missing)
            .collect::<Vec<_>>(),
        [(&65535, &5000)]
    );
}

/// Returns the number of regions that the exact and the fast mode find in `image`.
fn exact_and_fast_counts(image: &Raster, range: f64, min_size: usize) -> [usize; 2] {
    let options = Options::new().range(range).unwrap();
    let options = options.min_size(min_size).unwrap();
    [false, true].map(|fast| labels(image.clone(), &options.clone().fast(fast)).count())
}

/// Returns the distance from a pixel to the centre of its square in a grid of odd `pitch`. The
/// centres take every position relative to the fast mode's grids.
fn distance_to_centre(x: usize, y: usize, pitch: usize) -> f64 {
    let [dx, dy] = [x, y].map(|at| (at % pitch) as f64 - (pitch / 2) as f64);
    (dx * dx + dy * dy).sqrt()
}

#[test]
fn fast_keeps_the_faint_spots_that_exact_keeps() {
    // The range and the minimum size are the automatic ones for four megapixels of this scene.
    let rng = &mut seeded(1);
    let image = draw(4 * 41, 4 * 41, |x, y| {
        let is_spot = distance_to_centre(x, y, 41) <= 10.0;
        [120.0, 130.0, 90.0].map(|background: f64| {
            let offset = if is_spot { 28.0 } else { 3.0 * gauss(rng) };
            (background + offset).round() as u8
        })
    });
    assert_eq!(exact_and_fast_counts(&image, 8.9, 180), [17, 17]);
}

#[test]
fn fast_keeps_the_soft_noisy_discs_that_exact_keeps() {
    let rng = &mut seeded(2);
    for (radius, contrast, noise, range, min_size) in [
        (7.0, 20.0, 4.0, 5.0, 93),
        (9.0, 37.0, 8.0, 10.0, 120),
        (14.0, 14.0, 2.0, 2.5, 500),
    ] {
        let pitch = 2 * radius as usize + 17;
        let image = draw(8 * pitch, 8 * pitch, |x, y| {
            let depth = radius - distance_to_centre(x, y, pitch);
            let coverage = (0.5 + depth / 3.0).clamp(0.0, 1.0);
            [(100.0 + contrast * coverage + noise * gauss(rng)).round() as u8]
        });
        let counts = exact_and_fast_counts(&image, range, min_size);
        assert_eq!(counts, [65, 65], "radius {radius}");
    }
}
