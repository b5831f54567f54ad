//! Measures how far each pixel stands out from the background, whether objects are bright or dark.

use super::background::{self, Background};
use crate::error::Result;
use crate::parallel;
use crate::progress::Progress;
use crate::raster::{Colors, Map, SampleType};

/// Largest magnitude of a sample. Beyond it, sums of samples could overflow an `f32`.
const MAX_MAGNITUDE: f64 = 1e30;
/// Standard deviation, in pixels, of the Gaussian that follows the median filter. A larger value
/// joins small objects that are close.
const FIRST_BLUR: f32 = 0.7;
/// Largest variance, in square pixels, of the Gaussian with which a noisy band is smoothed. Twice as
/// much found no fainter objects.
const MAX_BLUR_VARIANCE: f32 = 16.0;
/// Standard deviation that white noise keeps after the median filter and a Gaussian of one pixel,
/// over the mean size of the changes that the median filter makes.
const NOISE_PER_ROUGHNESS: f32 = 0.42;
/// Contrast up to this many standard deviations of the noise is never part of an object.
const FLOOR_DEVIATIONS: f32 = 5.0;
/// Contrast up to this fraction of the background's own range is never part of an object, since the
/// background's fit may be that far off.
const FLOOR_SHARE: f32 = 0.05;
/// Greatest contrast, in levels of an 8-bit image, that is put down to JPEG. It turns faint noise
/// into flat blocks with a few blotches, which a measure of the noise misses.
const MAX_BLOTCH_LEVELS: f32 = 3.0;
/// A band is smoothed until its objects have this many times the contrast that noise may reach.
/// Their borders, at about half their contrast, are then clear of it.
const CLEAR_RATIO: f32 = 2.2;
/// A band has no objects unless they reach this many times the contrast that noise may reach. The
/// rare peaks of noise itself are only just above 1.
const FAINTEST_RATIO: f32 = 1.4;
/// The typical contrast of objects is the mean of the pixels that exceed this fraction of it. A
/// smaller value lets a faint glow around the objects pull it down.
pub(super) const TYPICAL_SHARE: f32 = 0.4;
/// Standard deviation, in cells, of the Gaussian before the curvature of edges is measured. It
/// hides the pixels' staircase.
const CURVATURE_BLUR: f32 = 1.2;
/// Least width and height, in cells, of a reduced copy on which the curvature of edges is measured.
const MIN_CURVATURE_SIDE: usize = 16;

/// How far the pixels of an image stand out from its background, in the units of its samples.
pub(super) struct Contrast {
    /// Each pixel's contrast, which is positive in objects and about 0 in the background.
    pub map: Map,
    /// The contrast that noise and errors in the background's fit may reach.
    pub floor: f32,
    /// The typical contrast of an object.
    pub typical: f32,
}

impl Contrast {
    /// Returns each pixel's greatest contrast in any band, or `None` if no band shows objects.
    pub fn of_image(colors: &Colors, progress: &Progress) -> Result<Option<Self>> {
        let probes = background::probes(colors);
        let mut strongest: Option<Self> = None;
        for &band in colors.bands.iter().filter(|_| !probes.is_empty()) {
            progress.check()?;
            let of_band = Self::of_band(colors, band, &probes);
            strongest = strongest.into_iter().chain(of_band).reduce(Self::max);
        }
        Ok(strongest)
    }

    /// Returns the contrast in one `band` of `colors`, or `None` if it shows no objects. The
    /// background and the noise are measured at the `probes`.
    fn of_band(colors: &Colors, band: usize, probes: &[[usize; 2]]) -> Option<Self> {
        let (map, roughness) = despeckled(&samples(colors, band, probes), probes);
        let map = map.blur(FIRST_BLUR);
        let detrended = Background::through_all(&map, probes).subtracted_from(map.clone(), colors);
        // The two edges of a line or a thin ring cancel, so the likelier side may be empty.
        let signs = match has_bright_objects(detrended) {
            true => [1.0, -1.0],
            false => [-1.0, 1.0],
        };
        let of_side = |sign: f32| {
            Self::of_bright_objects(map.map(|value| sign * value), roughness, colors, probes)
        };
        signs.into_iter().find_map(of_side)
    }

    /// Returns the contrast of what is brighter than the background in `map`, or `None` if nothing
    /// clearly is. `roughness` is the mean size of the changes that the median filter made.
    fn of_bright_objects(
        mut map: Map,
        roughness: f32,
        colors: &Colors,
        probes: &[[usize; 2]],
    ) -> Option<Self> {
        let background = Background::under_objects(&map, probes);
        let least_floor = blotch_floor(&map, colors).max(FLOOR_SHARE * background.range());
        map = background.subtracted_from(map, colors);

        // The median filter and the first blur amount to a Gaussian of about one pixel.
        let mut variance = 1f32;
        loop {
            // The background's deviation misses noise that is one-sided, as sparse photons are.
            let white_noise = NOISE_PER_ROUGHNESS * roughness / variance.sqrt();
            let noise = background::deviation(probes.iter().map(|&pixel| map[pixel]));
            let floor = (FLOOR_DEVIATIONS * noise.max(white_noise)).max(least_floor);
            let typical = typical_contrast(&map, floor);
            if typical > CLEAR_RATIO * floor || variance >= MAX_BLUR_VARIANCE {
                let contrast = Self {
                    map,
                    floor,
                    typical,
                };
                return (typical > FAINTEST_RATIO * floor).then_some(contrast);
            }
            (map, variance) = (map.blur(variance.sqrt()), 2.0 * variance);
        }
    }

    /// Combines the contrasts of two bands into the greater one at each pixel.
    fn max(self, other: Self) -> Self {
        let map = self.map.zip(&other.map, f32::max);
        let floor = self.floor.max(other.floor);
        Self {
            typical: typical_contrast(&map, floor),
            map,
            floor,
        }
    }
}

/// Returns the contrast that JPEG's blotches may reach in `map`, a band of `colors` less its median.
/// Blotches go both ways from the median, which tells them from the objects of a binary mask.
fn blotch_floor(map: &Map, colors: &Colors) -> f32 {
    if colors.sample_type() != SampleType::U8 {
        return 0.0;
    }
    let furthest = |sign: f32| {
        map.values
            .iter()
            .fold(0f32, |most, value| most.max(sign * value))
    };
    MAX_BLOTCH_LEVELS * furthest(1.0).min(furthest(-1.0)).min(1.0)
}

/// Returns one `band` of `colors`, less its median at the `probes`, so that a large offset costs
/// no precision. Pixels with no data are 0.
fn samples(colors: &Colors, band: usize, probes: &[[usize; 2]]) -> Map {
    let sample = |pixel: [usize; 2]| colors.frame.sample(pixel, band);
    let mut probed = Vec::from_iter(probes.iter().copied().map(sample));
    let (_, &mut offset, _) = probed.select_nth_unstable_by(probes.len() / 2, f64::total_cmp);
    let width = colors.width();
    let centred = |pixel: usize| match colors.is_valid(pixel) {
        true => (sample([pixel % width, pixel / width]) - offset)
            .clamp(-MAX_MAGNITUDE, MAX_MAGNITUDE) as f32,
        false => 0.0,
    };
    Map::new(width, parallel::tabulate(width * colors.height(), centred))
}

/// Applies a 3×3 median filter, which removes hot pixels. Also returns the map's roughness: the mean
/// size of the changes at the `probes`.
fn despeckled(map: &Map, probes: &[[usize; 2]]) -> (Map, f32) {
    let sorted = |[a, b, c]: [f32; 3]| {
        let (low, high) = (a.min(b), a.max(b));
        [low.min(c), low.max(high.min(c)), high.max(c)]
    };
    let around = |at: usize, len: usize| [at.saturating_sub(1), at, (at + 1).min(len - 1)];
    let [width, height] = map.size();
    let mut filtered = Map::filled([width, height], 0.0);
    parallel::for_chunks(&mut filtered.values, width, |y, row| {
        let rows = around(y, height).map(|y| map.row(y));
        let columns = Vec::from_iter((0..width).map(|x| sorted(rows.map(|row| row[x]))));
        for (x, out) in row.iter_mut().enumerate() {
            // With each column sorted, the median of all nine is that of one diagonal.
            let ranked = |rank: usize| sorted(around(x, width).map(|x| columns[x][rank]));
            *out = sorted([ranked(0)[2], ranked(1)[1], ranked(2)[0]])[1];
        }
    });
    let change = |&pixel: &[usize; 2]| (map[pixel] - filtered[pixel]).abs();
    let roughness = probes.iter().map(change).sum::<f32>() / probes.len() as f32;
    (filtered, roughness)
}

/// Returns whether the objects in `map` seem to be brighter than their background.
///
/// Objects are mostly convex, so their edges curve around them, even if they cover most of the
/// image. The edges vote at every scale, since noise hides the slight curvature of a large object.
/// The finest has the most votes: at a coarse one, the gaps between packed objects look round too.
fn has_bright_objects(mut map: Map) -> bool {
    let mut votes = 0.0;
    loop {
        let smooth = map.blur(CURVATURE_BLUR);
        let [width, height] = map.size();
        let of_row = |y: usize| {
            let inner = (1..width - 1).map(|x| convexity(&smooth, [x, y + 1]));
            inner.sum::<f64>()
        };
        let of_rows = parallel::map(height.saturating_sub(2), &of_row);
        votes += of_rows.iter().sum::<f64>();
        if width.min(height) < 2 * MIN_CURVATURE_SIDE {
            return votes >= 0.0;
        }
        map = map.halved_by_mean();
    }
}

/// Returns the squared gradient at an inner cell of `map`. It is negated if the contour through
/// that cell curves around the darker side, and 0 if it is straight.
fn convexity(map: &Map, [x, y]: [usize; 2]) -> f64 {
    let row = |y: usize| [x - 1, x, x + 1].map(|x| f64::from(map[[x, y]]));
    let [above, here, below] = [y - 1, y, y + 1].map(row);
    let (dx, dy) = ((here[2] - here[0]) / 2.0, (below[1] - above[1]) / 2.0);
    let dxx = here[0] - 2.0 * here[1] + here[2];
    let dyy = above[1] - 2.0 * here[1] + below[1];
    let dxy = (above[0] - above[2] - below[0] + below[2]) / 4.0;
    let along_contour = dxx * dy * dy - 2.0 * dxy * dx * dy + dyy * dx * dx;
    let sign = i8::from(along_contour < 0.0) - i8::from(along_contour > 0.0);
    f64::from(sign) * (dx * dx + dy * dy)
}

/// Returns the typical contrast of the objects in `map`, or 0 if no pixel exceeds `floor`.
///
/// It is the least value that equals the mean of the pixels above [`TYPICAL_SHARE`] of it. As the
/// search comes from below, a few very bright specks do not hide all else.
fn typical_contrast(map: &Map, floor: f32) -> f32 {
    let mut above = Vec::from_iter(map.values.iter().copied().filter(|&value| value > floor));
    loop {
        let count = above.len();
        let sum: f64 = above.iter().copied().map(f64::from).sum();
        let mean = (sum / count.max(1) as f64) as f32;
        above.retain(|&value| value > TYPICAL_SHARE * mean);
        if above.len() == count {
            return mean;
        }
    }
}
