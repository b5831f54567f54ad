//! Random sizes, types, masks and options, extremes included. `STRESS_CASES` sets how many.

use modeseek::{Kernel, MergeBy, Options, Raster, Regions, Space};
use rand::prelude::*;

use crate::common::*;

fn random_image(rng: &mut StdRng) -> Raster {
    let bands = *[1, 1, 1, 3, 3, 3, 2, 4, 7, 8, 256].choose(rng).unwrap();
    let [width, height] = [0; 2].map(|_| {
        if rng.random_bool(0.15) {
            1
        } else {
            rng.random_range(1..if bands > 8 { 9 } else { 50 })
        }
    });
    let (scale, offset) = *[
        (1.0, 0.0),
        (255.0, 0.0),
        (6e4, 0.0),
        (4e9, -2e9),
        (1e-30, 0.0),
        (1.0, 1e15),
        (1e38, 0.0),
        (1.7e308, 0.0),
    ]
    .choose(rng)
    .unwrap();
    let (noise, odd) = (
        *[0.0, 0.02, 0.5].choose(rng).unwrap(),
        *[0.0, 0.0, 0.05].choose(rng).unwrap(),
    );
    let oddities = [
        f64::NAN,
        f64::INFINITY,
        f64::NEG_INFINITY,
        -3.4e38,
        f64::MAX,
        f64::MIN,
        0.0,
    ];
    let sample = |index: usize| match (index / bands % width / 7
        + index / bands / width / 9
        + index % bands)
        % 3
    {
        _ if rng.random_bool(odd) => *oddities.choose(rng).unwrap(),
        level => offset + scale * (level as f64 / 4.0 + noise * rng.random::<f64>()),
    };
    let values: Vec<f64> = (0..width * height * bands).map(sample).collect();
    macro_rules! as_one_of {
        ($($type:ty),+) => { [$(Raster::new(width, height, bands, values.iter().map(|&value| value as $type).collect::<Vec<_>>())),+] };
    }
    let mut image = as_one_of!(u8, u8, u16, i8, i16, u32, i32, u64, i64, f32, f32, f64, f64)
        .choose(rng)
        .unwrap()
        .clone()
        .unwrap();
    if bands > 1 && rng.random_bool(0.2) {
        image = image.with_last_band_as_alpha().unwrap();
    }
    if rng.random_bool(0.3) {
        image = image.with_nodata(*oddities.choose(rng).unwrap());
    }
    let holes = *[0.0, 0.0, 0.1, 0.6, 1.0].choose(rng).unwrap();
    image
        .with_mask(
            (0..width * height)
                .map(|_| !rng.random_bool(holes))
                .collect::<Vec<_>>(),
        )
        .unwrap()
}

fn random_options(rng: &mut StdRng) -> Options {
    let mut options = Options::new()
        .spatial(
            *[1.0, 1.5, 3.0, 8.0, 8.0, 14.0, 40.0, 256.0]
                .choose(rng)
                .unwrap(),
        )
        .unwrap();
    options = options
        .max_steps(*[0, 1, 7, 100].choose(rng).unwrap())
        .fast(rng.random_bool(0.3));
    options = options.kernel(
        *[
            Kernel::Flat,
            Kernel::Flat,
            Kernel::Epanechnikov,
            Kernel::Gaussian,
        ]
        .choose(rng)
        .unwrap(),
    );
    options = options
        .tolerance(*[0.0, 0.02, 0.02, 1e300].choose(rng).unwrap())
        .unwrap();
    if rng.random_bool(0.6) {
        options = options
            .range(
                *[5e-324, 1e-30, 0.01, 1.0, 20.0, 500.0, 1e9, f64::MAX]
                    .choose(rng)
                    .unwrap(),
            )
            .unwrap();
    }
    if rng.random_bool(0.5) {
        options = options
            .min_size(*[1, 5, 100, usize::MAX].choose(rng).unwrap())
            .unwrap();
    }
    match rng.random_range(0..8) {
        0 => options.space(Space::Raw),
        1 => options.space(Space::Luv),
        2 => options.bands(&[1]).unwrap(),
        _ => options,
    }
}

/// Returns whether the case was accepted.
fn check(seed: u64) -> bool {
    let rng = &mut seeded(seed);
    let (image, options) = (random_image(rng), random_options(rng));
    let Ok(result) = modeseek::segment(&image, &options) else {
        return false;
    };
    assert_well_formed(result.labels(), result.modes().settings().min_size());
    let (settings, smoothed) = (result.modes().settings(), result.modes().smoothed());
    let explicit = options
        .space(settings.space())
        .range_per_band(settings.range())
        .unwrap()
        .min_size(settings.min_size())
        .unwrap();
    assert_eq!(&in_pool(3, || labels(&image, &explicit)), result.labels());

    let tree = result
        .tree(if seed.is_multiple_of(3) {
            MergeBy::Objects
        } else {
            MergeBy::Color
        })
        .unwrap();
    assert!(
        tree.merges()
            .iter()
            .all(|merge| (0.0..=1.0).contains(&merge.strength()))
    );
    let cut = tree.cut_at_count(rng.random_range(1..9)).unwrap();
    assert_well_formed(&cut, 1);
    let regions = Regions::new(&image, &cut).unwrap();
    for (index, picture) in [
        smoothed,
        regions.painted(),
        regions.clone().with_colors(2).unwrap().painted(),
    ]
    .iter()
    .enumerate()
    {
        // A result has data exactly where the input had.
        let again = labels(picture, &explicit.clone().max_steps(0));
        let mut pairs = again.as_slice().iter().zip(cut.as_slice());
        assert!(
            pairs.all(|(a, b)| (*a == 0) == (*b == 0)),
            "seed {seed}, picture {index} of {image:?}, {settings:?}"
        );
    }
    assert_eq!(regions.outlines().bands(), image.bands());
    assert!(regions.stats().len() > 14 && regions.display_colors().len() == cut.count());
    assert_eq!(regions.polygons(1.5).unwrap().len(), cut.count());
    true
}

#[test]
fn nothing_panics_or_breaks_a_promise() {
    let cases = std::env::var("STRESS_CASES").map_or(400, |cases| cases.parse().unwrap());
    let (mut accepted, mut failed) = (0, Vec::new());
    for seed in 0..cases {
        match std::panic::catch_unwind(|| check(seed)) {
            Ok(is_accepted) => accepted += u64::from(is_accepted),
            Err(_) => failed.push(seed),
        }
    }
    assert!(
        failed.is_empty() && accepted > cases * 8 / 10,
        "seeds {failed:?} failed, {accepted} accepted"
    );
}
