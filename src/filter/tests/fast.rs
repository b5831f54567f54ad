//! The fast mode against a scalar reference, which works out one pixel at a time.

use super::*;
use crate::filter::fast::rule::{CLOSE, OUT_OF_REACH, SAME_SLOPE, STRETCH, share};
use crate::raster::Space;

struct Reference<'a> {
    lattice: &'a Lattice<'a>,
    rule: FastRule,
}

fn differences(to: &[i32], from: &[i32]) -> Vec<i32> {
    Vec::from_iter(to.iter().zip(from).map(|(to, from)| to - from))
}

fn squared(differences: &[i32]) -> i32 {
    differences
        .iter()
        .map(|units| units.clamp(&-64, &64).pow(2))
        .sum()
}

impl Reference<'_> {
    fn color(&self, pixel: [i32; 2]) -> Option<Vec<i32>> {
        let [width, height] = self.lattice.size();
        let [x, y] = pixel.map(|index| index as usize);
        let mut color = vec![0.0; self.lattice.channels()];
        (x < width && y < height && self.lattice.has_data(x, y)).then(|| {
            self.lattice.read(x, y, &mut color);
            Vec::from_iter(color.into_iter().map(|units| units as i32))
        })
    }

    fn weight(&self, distance: i32) -> i32 {
        let rest = i32::from(OUT_OF_REACH) - distance;
        match self.rule.kernel {
            _ if rest <= 0 => 0,
            Kernel::Flat => 1,
            Kernel::Epanechnikov => (rest + 255) / 256,
            Kernel::Gaussian => (rest / 64 * (rest / 64 + 5) * 3 + 2600) / 1024,
        }
    }

    fn climb(&self, pixel: [i32; 2], steps: usize) -> Option<Vec<i32>> {
        let (step, pitch) = (self.rule.sample_step as i32, self.rule.pitch);
        let mut place = pixel.map(|index| index * pitch / step);
        let mut color = self.color(pixel)?;
        for _ in 0..steps {
            let (mut weight, mut sums) = (0, vec![0; 2 + color.len()]);
            for index in 0..21 * 21 {
                let sample = [
                    place[0] / pitch + index % 21 - 10,
                    place[1] / pitch + index / 21 - 10,
                ];
                let Some(theirs) = self.color(sample.map(|index| index * step)) else {
                    continue;
                };
                let mut along = Vec::from([0, 1].map(|axis| sample[axis] * pitch - place[axis]));
                along.extend(differences(&theirs, &color));
                let factor = self.weight(squared(&along));
                weight += factor;
                sums.iter_mut()
                    .zip(along)
                    .for_each(|(sum, along)| *sum += factor * along);
            }
            let factor = STRETCH / weight.max(1) as f32;
            let moves = Vec::from_iter(
                sums.iter()
                    .map(|&sum| (sum as f32 * factor).round_ties_even() as i32),
            );
            place = [0, 1].map(|axis| place[axis] + moves[axis]);
            for (color, &units) in color.iter_mut().zip(&moves[2..]) {
                *color += units;
            }
            if moves.iter().map(|units| units * units).sum::<i32>() < self.rule.least_step {
                break;
            }
        }
        Some(color)
    }

    fn mode(&self, pixel: [i32; 2]) -> Option<Vec<i32>> {
        let Some(step) = self.rule.leader_step else {
            return self.climb(pixel, self.rule.lone_steps);
        };
        let color = self.color(pixel)?;
        let mut leaders = Vec::new();
        for corner in [[0, 0], [1, 0], [0, 1], [1, 1]] {
            let leader =
                [0, 1].map(|axis| (pixel[axis] / step as i32 + corner[axis]) * step as i32);
            let shares = [0, 1].map(|axis| {
                let second = i32::from(share(pixel[axis] as usize % step, step));
                [16 - second, second][corner[axis] as usize]
            });
            if let Some(mode) = self.climb(leader, self.rule.max_steps) {
                let anchor = |(&start, &mode): (&i32, &i32)| {
                    start + i32::from(self.rule.anchor(0, (mode - start) as i16))
                };
                let anchor = Vec::from_iter(self.color(leader)?.iter().zip(&mode).map(anchor));
                leaders.push((
                    squared(&differences(&anchor, &color)),
                    mode,
                    shares[0] * shares[1],
                    (16 - shares[0]).pow(2) + (16 - shares[1]).pow(2),
                ));
            }
        }
        let close = leaders
            .iter()
            .filter(|(distance, ..)| *distance < CLOSE.into());
        let gain = i32::from(self.rule.position_gain);
        let closest = close.min_by_key(|(in_color, .., in_position)| in_color + gain * in_position);
        let Some((_, chosen, ..)) = closest else {
            return self.climb(pixel, self.rule.lone_steps);
        };
        let mut pulls = vec![128; color.len()];
        for (_, mode, share, _) in &leaders {
            let gaps = differences(mode, chosen);
            if squared(&gaps) < SAME_SLOPE.into() {
                pulls
                    .iter_mut()
                    .zip(gaps)
                    .for_each(|(pull, gap)| *pull += share * gap);
            }
        }
        Some(Vec::from_iter(
            chosen
                .iter()
                .zip(pulls)
                .map(|(mode, pull)| mode + (pull >> 8)),
        ))
    }
}

/// Adds multiples of 1,024 ranges of 20 to some samples, which leaves their low 16 bits as they
/// are.
fn with_wrapping_jumps(rng: &mut StdRng, image: &Raster) -> Raster {
    let samples = image.samples::<f64>().unwrap();
    let bands = samples.len() / image.pixels();
    let jump = |sample: &f64| match rng.random_bool(0.3 / bands as f64) {
        true => sample + 20.0 * 1024.0 * f64::from(rng.random_range(-3..=3)),
        false => *sample,
    };
    let samples = Vec::from_iter(samples.iter().map(jump));
    Raster::new(image.width(), image.height(), bands, samples).unwrap()
}

#[test]
fn values_a_multiple_of_1024_ranges_apart_are_not_averaged() {
    // One object is a stripe that holds leaders, and the other a pixel between the samples.
    let is_object = |pixel: usize| pixel % 40 >= 26 || pixel == 9 * 40 + 9;
    for (spatial, multiple) in [(2.0, 1.0), (8.0, 1.0), (8.0, -3.0), (20.0, 65536.0)] {
        let object = (1024.0 * multiple + 0.5) * 10.0;
        let samples =
            Vec::from_iter((0..40 * 30).map(|pixel| object * f64::from(is_object(pixel))));
        let image = Raster::new(40, 30, 1, samples.clone()).unwrap();
        let options = Options::new().space(Space::Raw).fast(true);
        let options = options.spatial(spatial).unwrap().range(10.0).unwrap();
        let smoothed = crate::smooth(image, &options).unwrap();
        assert_eq!(
            smoothed.samples::<f64>().unwrap(),
            samples,
            "radius {spatial}"
        );
    }
}

#[test]
fn every_vector_level_finds_the_modes_of_the_reference() {
    let rng = &mut StdRng::seed_from_u64(5);
    for case in 0..60 {
        let bands = [3, 1, 3, 2, 5, 40][case % 6];
        let size = [50, 20].map(|most| rng.random_range(1..most));
        let span = *[100.0, 100.0, 2400.0, 1e7].choose(rng).unwrap();
        let mut image = random_image(rng, size, bands, span);
        if case >= 48 {
            image = with_wrapping_jumps(rng, &image);
        }
        let spatial = *[1.0, 3.3, 5.0, 8.0, 8.0, 21.0, 112.0].choose(rng).unwrap();
        let options = Options::new()
            .spatial(spatial)
            .unwrap()
            .range(20.0)
            .unwrap();
        let options = options
            .space(Space::Raw)
            .fast(true)
            .kernel(*KERNELS.choose(rng).unwrap());
        let options = options.max_steps(*[1, 3, 100].choose(rng).unwrap());
        let settings = options.settle(&image).unwrap();
        let lattice = Lattice::new(options.colors_of(&image).unwrap(), &settings);
        let reference = Reference {
            lattice: &lattice,
            rule: FastRule::new(&settings.climbing),
        };

        let mut expected = vec![0.0; image.pixels() * bands];
        for (y, row) in expected.chunks_exact_mut(size[0] * bands).enumerate() {
            lattice.read(0, y, row);
            for x in 0..size[0] {
                let pixel = [x as i32, y as i32];
                let moved = reference.mode(pixel).zip(reference.color(pixel));
                let shifts = moved.map_or(Vec::new(), |(mode, color)| differences(&mode, &color));
                for (channel, shift) in shifts.into_iter().enumerate() {
                    row[channel * size[0] + x] += f64::from(shift);
                }
            }
        }
        let expected = Vec::from_iter(expected.into_iter().map(f64::to_bits));
        for (name, level) in simd::levels() {
            let (found, _) = modes(&image, &options, Backend::Vector(level), 1024);
            assert!(found == expected, "case {case}, {name}");
        }
    }
}

#[test]
fn a_photo_takes_a_shortcut_to_within_a_level_of_the_general_way() {
    let photo = image::open(concat!(env!("CARGO_MANIFEST_DIR"), "/samples/chelsea.png")).unwrap();
    let smoothed = |image| crate::smooth(image, &Options::new().fast(true)).unwrap();
    let deep = smoothed(image::DynamicImage::from(photo.to_rgb16()));
    let shallow = smoothed(photo);
    let pairs = shallow
        .samples::<u8>()
        .unwrap()
        .iter()
        .zip(deep.samples::<u16>().unwrap());
    assert!(
        pairs
            .into_iter()
            .all(|(&a, &b)| (f64::from(a) - f64::from(b) / 257.0).abs() < 0.75)
    );
}
