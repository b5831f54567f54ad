use rand::prelude::*;

use super::*;

/// Blocks of colour with noise and holes, spanning up to `span`.
fn random_image(rng: &mut StdRng, bands: usize, span: f32) -> Raster {
    let (width, height) = (rng.random_range(1..45), rng.random_range(1..75));
    let blocks: Vec<f32> = (0..7 * bands)
        .map(|_| rng.random_range(-0.5..0.5) * span)
        .collect();
    let samples: Vec<f32> = (0..width * height * bands)
        .map(|index| {
            let (pixel, band) = (index / bands, index % bands);
            blocks[(pixel % width / 9 + pixel / width / 40) % 7 * bands + band]
                + rng.random_range(0.0..25.0)
        })
        .collect();
    let holes = *[0.0, 0.2].choose(rng).unwrap();
    let mask: Vec<bool> = (0..width * height)
        .map(|_| !rng.random_bool(holes))
        .collect();
    Raster::new(width, height, bands, samples)
        .unwrap()
        .with_mask(mask)
        .unwrap()
}

#[test]
fn every_vector_level_and_the_tree_find_the_same_modes() {
    let rng = &mut StdRng::seed_from_u64(1);
    for case in 0..90 {
        let bands = [1, 3, 2, 4, 5, 6, 7, 8, 13][case % 9];
        let span = *[100.0, 100.0, 2400.0, 1e7].choose(rng).unwrap();
        let image = random_image(rng, bands, span);
        let spatial = *[1.0, 2.5, 4.0, 7.3, 8.0, 16.0, 40.0, 255.0]
            .choose(rng)
            .unwrap();
        let kernel = *[
            Kernel::Flat,
            Kernel::Flat,
            Kernel::Epanechnikov,
            Kernel::Gaussian,
        ]
        .choose(rng)
        .unwrap();
        let options = Options::new()
            .spatial(spatial)
            .unwrap()
            .range(20.0)
            .unwrap()
            .kernel(kernel)
            .max_steps(if spatial < 20.0 {
                [4, 7, 100][case / 9 % 3]
            } else {
                6
            });
        let area = Rect {
            columns: 0..image.width(),
            rows: 0..image.height(),
        };
        let tree = filter(&image, &options.clone().search(Search::KdTree)).unwrap();
        for (name, level) in simd::levels() {
            let window = filter_area(image.clone(), &area, [0, 0], &options, level).unwrap();
            assert!(window.shifts == tree.shifts, "case {case} at {name}");
            assert_eq!(window.steps, tree.steps);
            let fast = options.clone().fast(true);
            let at_level = filter_area(image.clone(), &area, [0, 0], &fast, level).unwrap();
            assert!(
                at_level.shifts == filter(&image, &fast).unwrap().shifts,
                "fast case {case} at {name}"
            );
        }
    }
}

#[test]
fn weights_follow_their_profiles() {
    for (kernel, at_quarter) in [
        (Kernel::Epanechnikov, 0.75),
        (Kernel::Gaussian, 0.606_530_66),
    ] {
        let weights = Weights::new(kernel.profile(), 65536.0);
        let at = |r: f64| weights.at(r, |value| value);
        assert!((at(16384.0) / at(0.0) - at_quarter).abs() < 3e-5);
    }
}
