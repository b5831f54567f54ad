//! Denoising of colour photos, by one step of mean shift on each level of a pyramid.
//!
//! A camera's noise is correlated between neighbours, above all in colour, so it comes in blotches
//! that one small window cannot average away. The photo is therefore rotated to one axis of
//! brightness and two of colour, and filtered from the coarsest level to the finest. The settings'
//! range gives the strength, and the measured [`NoiseShape`] shares it out among levels and axes.

use crate::error::Result;
use crate::filter::filter_settled;
use crate::options::Settings;
use crate::parallel;
use crate::raster::{Colors, Map, Raster, Stored, each_type};

/// An orthonormal rotation from red, green and blue to brightness and two opponent colours.
const OPPONENT_AXES: [[f32; 3]; 3] = [
    [0.577_350_26, 0.577_350_26, 0.577_350_26],
    [
        std::f32::consts::FRAC_1_SQRT_2,
        0.0,
        -std::f32::consts::FRAC_1_SQRT_2,
    ],
    [0.408_248_3, -0.816_496_6, 0.408_248_3],
];

/// The filter's range (its radius in colour) for white noise, as multiples of the settings' range.
/// There is one pair, for brightness and for colour, for each pyramid level from the finest on.
/// They gave the best PSNR on the sample photos with Gaussian noise of 5 to 25 grey levels.
const WHITE_NOISE_RANGES: [[f32; 2]; 4] = [[0.7, 1.6], [0.13, 0.42], [0.05, 0.25], [0.02, 0.1]];
/// The filter's range (its radius in colour) for a camera's noise, as multiples of the settings'
/// range. There is one pair, for brightness and for colour, for each pyramid level from the finest
/// on. They gave the best PSNR on the eight high-ISO crops of `docs/quality.md`.
const CAMERA_NOISE_RANGES: [[f32; 2]; 4] = [[3.0, 5.9], [0.46, 4.2], [0.35, 3.5], [0.23, 2.3]];
/// Ratio of a photo's colour noise at half size to that at full size. The first value is that of
/// white noise. The second stands for a camera's noise, and is the least that was measured on the
/// high-ISO crops of `docs/quality.md`.
const NOISE_GROWTH: [f32; 2] = [0.55, 1.6];
/// Lower limit on the estimated colour noise, as a fraction of the noise in brightness. Compression
/// can round fine colour noise away, and leave its blotches. Fitted on the high-ISO crops of
/// `docs/quality.md`.
const MIN_COLOR_NOISE: f32 = 0.17;
/// The filter's spatial radius on all pyramid levels but the finest, as a multiple of the settings'
/// radius. Fitted on the high-ISO crops of `docs/quality.md`.
const COARSE_RADIUS: f64 = 1.25;

/// One level of the pyramid, as planes of brightness and two colours. No data is NaN.
type OpponentPlanes = [Map; 3];

/// How a photo's noise is distributed over scales and axes, whatever its strength.
struct NoiseShape {
    /// How correlated the noise is: from 0 for white noise to 1 for a camera's.
    correlation: f32,
    /// The noise in colour, as a fraction of that in brightness.
    color_noise: f32,
}

impl NoiseShape {
    /// Measures the noise of a photo at full and at half size.
    fn new(full: &OpponentPlanes, half: &OpponentPlanes) -> Self {
        let in_color = |[_, a, b]: &OpponentPlanes| roughness(a).midpoint(roughness(b));
        // Texture passes for noise in brightness, but hardly in colour.
        let (fine, coarse) = (in_color(full), in_color(half));
        let in_brightness = roughness(&half[0]).max(f32::MIN_POSITIVE);
        let [white, camera] = NOISE_GROWTH;
        let growth = (coarse / fine).max(white).min(camera);
        Self {
            correlation: libm::logf(growth / white) / libm::logf(camera / white),
            color_noise: (coarse / in_brightness).clamp(MIN_COLOR_NOISE, 1.0),
        }
    }

    /// Returns the filter's range (its radius in colour) on one `level` of the pyramid, where 0 is
    /// the finest. The values are for brightness and the two opponent colours, as multiples of the
    /// settings' range.
    fn ranges(&self, level: usize) -> [f32; 3] {
        let [brightness, color] = [0, 1].map(|axis| {
            let (white, camera) = (
                WHITE_NOISE_RANGES[level][axis],
                CAMERA_NOISE_RANGES[level][axis],
            );
            white * libm::powf(camera / white, self.correlation)
        });
        [
            brightness,
            color * self.color_noise,
            color * self.color_noise,
        ]
    }
}

/// Returns `image` without its noise. `colors` must be its red, green and blue, as raw data.
pub(crate) fn denoised(image: &Raster, colors: &Colors, settings: &Settings) -> Result<Raster> {
    let mut levels = vec![opponent_planes(colors)];
    for level in 1..WHITE_NOISE_RANGES.len() {
        levels.push(
            levels[level - 1]
                .each_ref()
                .map(|plane| plane.halved(mean_of_data)),
        );
    }
    let shape = NoiseShape::new(&levels[0], &levels[1]);
    let strength = settings.range().iter().sum::<f64>() / settings.range().len() as f64;

    // What the filters have changed so far, at the size of the last level that was filtered.
    let mut changes = [0; 3].map(|_| Map::filled([1, 1], 0.0));
    while let Some(noisy) = levels.pop() {
        let level = levels.len();
        let spatial = settings.spatial() * if level == 0 { 1.0 } else { COARSE_RADIUS };
        let ranges = shape
            .ranges(level)
            .map(|factor| strength * f64::from(factor));
        let corrected = with_changes(&noisy, &changes)?;
        let filtered = filter_settled(
            &corrected,
            &settings.for_plain_filter(spatial, ranges.to_vec()),
        )?
        .smoothed();
        let samples = filtered
            .samples::<f32>()
            .expect("a result has its input's type");
        changes = [0, 1, 2].map(|axis| {
            let pairs = samples[axis..].iter().step_by(3).zip(&noisy[axis].values);
            let changes = pairs
                .map(|(after, before)| Some(after - before).filter(|change| change.is_finite()));
            Map::new(
                noisy[axis].width,
                changes.map(Option::unwrap_or_default).collect(),
            )
        });
    }

    let mut samples = (*image.samples).clone();
    each_type!(&mut samples, values => parallel::for_chunks(values, 3, |index, pixel| {
        for (channel, &band) in colors.bands.iter().enumerate() {
            let change: f32 = (0..3).map(|axis| OPPONENT_AXES[axis][channel] * changes[axis].values[index]).sum();
            pixel[band] = Stored::nearest(pixel[band].to_f64() + f64::from(change));
        }
    }));
    Ok(image.result(3, samples, colors.valid.clone()))
}

/// Reads the photo's pixels, and converts them from RGB to planes of brightness and two opponent
/// colours. A pixel with no data is NaN.
fn opponent_planes(colors: &Colors) -> OpponentPlanes {
    let width = colors.width();
    OPPONENT_AXES.map(|[from_red, from_green, from_blue]| {
        let mut plane = Map::filled([width, colors.height()], f32::NAN);
        parallel::for_chunks(&mut plane.values, width, |y, row| {
            let mut bands = vec![0.0; 3 * width];
            colors.read(0, y, &mut bands);
            for x in (0..width).filter(|x| colors.is_valid(y * width + x)) {
                let [red, green, blue] = [0, 1, 2].map(|band| bands[band * width + x] as f32);
                row[x] = from_red * red + from_green * green + from_blue * blue;
            }
        });
        plane
    })
}

/// Returns the mean of those `values` that are not NaN.
fn mean_of_data(values: [f32; 4]) -> f32 {
    let data = values.into_iter().filter(|value| !value.is_nan());
    data.clone().sum::<f32>() / data.count() as f32
}

/// Returns one pyramid level's `planes` as an image, after adding the `changes` that denoising made
/// on the next coarser level, enlarged to twice their size.
fn with_changes(planes: &OpponentPlanes, changes: &OpponentPlanes) -> Result<Raster> {
    let [width, height] = planes[0].size();
    let mut samples = vec![0.0; 3 * width * height];
    parallel::for_chunks(&mut samples, 3 * width, |y, row| {
        for (x, pixel) in row.as_chunks_mut::<3>().0.iter_mut().enumerate() {
            *pixel =
                [0, 1, 2].map(|axis| planes[axis][[x, y]] + changes[axis].interpolate([x, y], 2));
        }
    });
    Raster::new(width, height, 3, samples)
}

/// Returns a value in proportion to the noise of `plane`: the mean absolute mixed difference in the
/// calmest tenth of its small squares. Slopes add nothing to it, and wholly flat squares, as in a
/// burnt-out sky, are left out.
fn roughness(plane: &Map) -> f32 {
    /// Side of the squares in which noise is measured, in pixels.
    const SIDE: usize = 5;
    let squares = plane.whole().squares(SIDE);
    let whole_squares = squares
        .iter()
        .filter(|square| square.pixels() == SIDE * SIDE);
    let sums = whole_squares.map(|square| {
        let inner = square
            .each_pixel()
            .filter(|[x, y]| x % SIDE > 0 && y % SIDE > 0);
        let mixed = |[x, y]: [usize; 2]| {
            plane[[x, y]] - plane[[x - 1, y]] - plane[[x, y - 1]] + plane[[x - 1, y - 1]]
        };
        inner.map(|pixel| mixed(pixel).abs()).sum::<f32>()
    });
    let mut sums = Vec::from_iter(sums.filter(|&sum| sum > 0.0));
    match sums.len() {
        0 => 0.0,
        count => *sums.select_nth_unstable_by(count / 10, f32::total_cmp).1,
    }
}
