use modeseek::{Labels, Options, Raster, Sample};
use rand::prelude::*;

pub fn seeded(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

pub fn gauss(rng: &mut StdRng) -> f64 {
    rng.sample(rand_distr::StandardNormal)
}

pub fn draw<T: Sample, const N: usize>(
    width: usize,
    height: usize,
    mut pixel: impl FnMut(usize, usize) -> [T; N],
) -> Raster {
    let samples: Vec<T> = (0..width * height)
        .flat_map(|index| pixel(index % width, index / width))
        .collect();
    Raster::new(width, height, N, samples).unwrap()
}

pub fn photo(name: &str) -> image::DynamicImage {
    image::open(format!("{}/samples/{name}.png", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn sunset() -> image::DynamicImage {
    image::open(concat!(env!("CARGO_MANIFEST_DIR"), "/samples/sunset.jpg")).unwrap()
}

/// The astronaut's face and collar, at an odd size.
pub fn face() -> image::DynamicImage {
    photo("astronaut").crop_imm(170, 90, 101, 135)
}

pub fn labels(image: impl Into<Raster>, options: &Options) -> Labels {
    modeseek::segment(image, options).unwrap().labels().clone()
}

/// Options for the merger's regions from exact modes, which a margin of no data cannot change.
pub fn unrelaxed() -> Options {
    Options::new().fast(false).relax(false)
}

pub fn in_pool<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
        .install(work)
}

pub fn neighbours(pixel: usize, width: usize, height: usize) -> impl Iterator<Item = usize> {
    let (x, y) = (pixel % width, pixel / width);
    [
        (x > 0).then(|| pixel - 1),
        (x + 1 < width).then(|| pixel + 1),
        (y > 0).then(|| pixel - width),
        (y + 1 < height).then(|| pixel + width),
    ]
    .into_iter()
    .flatten()
}

/// Floods each region, and checks its number, its connectedness and its size.
pub fn assert_well_formed(labels: &Labels, min_size: usize) {
    let (all, mut next) = (labels.as_slice(), 1);
    let mut seen = vec![false; all.len()];
    for first in 0..all.len() {
        if seen[first] || all[first] == 0 {
            continue;
        }
        assert_eq!(
            all[first], next,
            "labels must be connected and in order of first pixel"
        );
        let (mut stack, mut size, mut has_neighbour) = (vec![first], 0, false);
        seen[first] = true;
        while let Some(pixel) = stack.pop() {
            size += 1;
            for other in neighbours(pixel, labels.width(), labels.height()) {
                has_neighbour |= all[other] != next && all[other] != 0;
                if all[other] == next && !std::mem::replace(&mut seen[other], true) {
                    stack.push(other);
                }
            }
        }
        assert!(
            size >= min_size || !has_neighbour,
            "region {next} has {size} pixels"
        );
        next += 1;
    }
    assert_eq!(labels.count(), next as usize - 1);
}
