mod fast;
#[cfg(feature = "gpu")]
mod gpu;

use rand::prelude::*;

use super::*;
use crate::options::Kernel;

const KERNELS: [Kernel; 4] = [
    Kernel::Flat,
    Kernel::Flat,
    Kernel::Epanechnikov,
    Kernel::Gaussian,
];

/// Returns patches of colour with holes, whose values span up to `span`. The noise has few values,
/// so that ties are common.
fn random_image(rng: &mut StdRng, size: [usize; 2], bands: usize, span: f64) -> Raster {
    let [width, height] = size;
    let patches: Vec<f64> = (0..7 * bands)
        .map(|_| rng.random_range(-0.5..0.5) * span)
        .collect();
    let noise_levels = *[1, 2, 100].choose(rng).unwrap();
    let noise_step = 40.0 / (bands as f64).sqrt() / f64::from(noise_levels);
    let slope = *[0.0, 0.0, 0.3, 100.0].choose(rng).unwrap();
    let sample = |index: usize| {
        let [x, y] = [index / bands % width, index / bands / width];
        let patch = patches[(x / 9 + y / 40) % 7 * bands + index % bands];
        patch + slope * y as f64 + noise_step * f64::from(rng.random_range(0..noise_levels))
    };
    let samples: Vec<f64> = (0..width * height * bands).map(sample).collect();
    let holes = *[0.0, 0.2].choose(rng).unwrap();
    let mask: Vec<bool> = (0..width * height)
        .map(|_| !rng.random_bool(holes))
        .collect();
    Raster::new(width, height, bands, samples)
        .unwrap()
        .with_mask(mask)
        .unwrap()
}

/// The bits of every mode's colour, and the number of steps.
type Bits = (Vec<u64>, u64);

fn bits(modes: &Modes) -> Bits {
    let field = modes.field();
    let [width, height] = field.size();
    let mut colors = vec![0.0; width * height * field.channels()];
    let mut rows = field.rows(0..width);
    for (y, row) in colors
        .chunks_exact_mut(width * field.channels())
        .enumerate()
    {
        rows.read(y, row);
    }
    (
        colors.into_iter().map(f64::to_bits).collect(),
        modes.steps(),
    )
}

fn run(
    image: &Raster,
    options: &Options,
    backend: Backend,
    offload: Offload,
    block_side: Option<usize>,
) -> Result<Modes> {
    let whole = Rect {
        columns: 0..image.width(),
        rows: 0..image.height(),
    };
    // Half the images get the least margin that will do, and so meet many strays.
    let mut climbing = options.climbing([1, 1]);
    if image.width().is_multiple_of(2) {
        climbing.means.first_margin = 1.0;
    }
    Filtering {
        climbing,
        origin: [0, 0],
        backend,
        offload,
        block_side,
    }
    .filter(image.clone(), &whole, &options.settle(image)?)
}

fn modes(image: &Raster, options: &Options, backend: Backend, block_side: usize) -> Bits {
    bits(
        &run(
            image,
            options,
            backend,
            Offload::default(),
            Some(block_side),
        )
        .unwrap(),
    )
}

fn random_case(rng: &mut StdRng, case: usize) -> (Raster, Options) {
    let bands = [1, 3, 2, 4, 5, 6, 7, 8, 13, 3, 10, 17][case % 12];
    let span = *[100.0, 100.0, 2400.0, 1e7, 1e200].choose(rng).unwrap();
    let spatial = *[1.0, 2.5, 3.0, 4.0, 7.3, 8.0, 16.0, 40.0, 255.0]
        .choose(rng)
        .unwrap();
    let size = [if spatial < 10.0 { 45 } else { 22 }, 75].map(|most| rng.random_range(1..most));
    let image = random_image(rng, size, bands, span);
    let options = Options::new()
        .spatial(spatial)
        .unwrap()
        .range(20.0)
        .unwrap();
    let options = options.kernel(*KERNELS.choose(rng).unwrap());
    let options = options
        .tolerance(*[0.0, 0.02].choose(rng).unwrap())
        .unwrap();
    let max_steps = *[4, 20, 100].choose(rng).unwrap();
    (
        image,
        options.max_steps(if spatial < 20.0 { max_steps } else { 3 }),
    )
}

#[test]
fn every_back_end_finds_the_modes_of_the_reference() {
    let rng = &mut StdRng::seed_from_u64(1);
    for case in 0..120 {
        let (image, options) = random_case(rng, case);
        let expected = modes(&image, &options, Backend::Reference, 1024);
        assert!(
            modes(&image, &options, Backend::KdTree, 1024) == expected,
            "case {case}, tree"
        );
        for (name, level) in simd::levels() {
            assert!(
                modes(&image, &options, Backend::Vector(level), 1024) == expected,
                "case {case}, {name}"
            );
        }
    }
}

/// Returns an image whose valid pixels grow denser to the right, so that climbs drift that way.
fn wedge() -> Raster {
    let [width, height] = [150, 70];
    let is_inside =
        |pixel: usize| (pixel % width * 37 + pixel / width * 11) % width <= pixel % width;
    let mask: Vec<bool> = (0..width * height).map(is_inside).collect();
    let samples: Vec<f32> = (0..width * height)
        .map(|pixel| (pixel % width) as f32 / 16.0)
        .collect();
    Raster::new(width, height, 1, samples)
        .unwrap()
        .with_mask(mask)
        .unwrap()
}

#[test]
fn blocks_change_no_mode() {
    let rng = &mut StdRng::seed_from_u64(2);
    let photo = image::open(concat!(env!("CARGO_MANIFEST_DIR"), "/samples/coffee.png")).unwrap();
    let images = [
        wedge(),
        photo.crop_imm(250, 150, 130, 100).into(),
        random_image(rng, [90, 80], 2, 1e7),
    ];
    for (case, image) in images.iter().cycle().take(24).enumerate() {
        let spatial = *[2.0, 3.0, 5.5, 8.0, 20.0].choose(rng).unwrap();
        let options = Options::new()
            .spatial(spatial)
            .unwrap()
            .range(20.0)
            .unwrap();
        let options = options
            .tolerance(0.0)
            .unwrap()
            .max_steps(*[20, 300].choose(rng).unwrap());
        let backend = Backend::Vector(simd::level());
        let whole = modes(image, &options, backend, 1024);
        let cut = modes(image, &options, backend, rng.random_range(5..40));
        assert!(cut == whole, "case {case}");
    }
}

#[test]
fn a_step_is_the_mean_rounded_to_even() {
    let image = Raster::new(1, 1, 1, [0u8]).unwrap();
    let colors = Colors::new(&image, None, None).unwrap();
    let settings = Options::new().settle_colors(&colors).unwrap();
    let lattice = Lattice::new(colors, &settings);
    let spec = Spec::new(&lattice, &settings.climbing);
    let sums = [-14, -10, -6, -2, 2, 3, 6, 10, 11, 400];
    assert_eq!(
        sums.map(|sum| spec.step(sum, 4)),
        [-4, -2, -2, 0, 0, 1, 2, 2, 3, 100]
    );
}
