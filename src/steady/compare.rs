//! Decides which squares of two frames differ by more than noise.
//!
//! A square matches only if every part of it does. The difference image is averaged over windows of
//! 1×1, 2×2 and 4×4 pixels, and the worst window of each size is tested. Single pixels reveal a dot or
//! a thin stroke. The larger windows average the noise away, and so reveal fainter changes.
//!
//! The noise is measured on the same two frames, from the squares that are [roughly
//! equal](SquareDifference::is_roughly_equal). So lossless pages are compared almost exactly, and
//! compressed video as loosely as it needs. All differences are Euclidean over the channels, in
//! [units](super::levels::UnitScale).

use super::levels::{Levels, UNITS_PER_WHITE};
use super::motion::{Motion, moved_range, source_range};
use super::zone::SQUARE;
use crate::raster::{Grid, Map};
use crate::{parallel, simd};

/// Number of window sizes over which the difference between two frames is averaged and tested: 1×1,
/// 2×2 and 4×4 pixels.
const WINDOW_SIZES: usize = 3;

// The next six constants were chosen on H.264 clips of three photos: still, panning by whole pixels
// and panning by fractions. They flag almost no square there, and still tell a 6 from an 8 in type
// that is 10 pixels high. Larger values flicker less, and miss fainter changes.

/// Colour difference between two frames that is tolerated even without noise, when averaged over
/// windows of 1×1, 2×2 and 4×4 pixels. One unit is about the least difference between two regions.
/// In a photo these are about 9, 6 and 4 grey levels of 255.
const MIN_TOLERANCE: [f32; WINDOW_SIZES] = [0.75, 0.5, 0.35];
/// The quantile that gives the noise level between two frames. It is taken over the largest
/// difference in each roughly unchanged square of 8×8 pixels. The squares above it may hold real
/// changes without raising the estimate.
const NOISE_QUANTILE: f32 = 0.9;
/// Multiple of the estimated noise level up to which a difference between two frames is tolerated.
const NOISE_MARGIN: f32 = 2.0;
/// Upper limit of the estimated noise level between two frames, where 1 is about the least colour
/// difference between two regions. It keeps a page on which very many digits change from passing as
/// a noisy one.
const MAX_NOISE: f32 = 2.0;
/// Safety factor for camera shake of less than a pixel. A difference between two frames at an edge
/// is tolerated up to this multiple of the median one at edges of the same steepness.
const JITTER_MARGIN: f32 = 2.5;
/// Upper limit of the difference between two frames that is put down to camera shake, as a multiple
/// of the root mean square gradient in a square of 8×8 pixels.
const MAX_JITTER: f32 = 1.5;

/// Largest mean difference between two frames at which a flat square of 8×8 pixels is roughly
/// unchanged, where 1 is about the least colour difference between two regions. The noise of H.264
/// at ffmpeg's quality 20 stays below it.
const ROUGH_MEAN: f32 = 0.25;
/// Largest root mean square difference between two frames at which a flat square of 8×8 pixels is
/// roughly unchanged, where 1 is about the least colour difference between two regions. The noise
/// of H.264 at ffmpeg's quality 20 stays below it.
const ROUGH_RMS: f32 = 0.4;
/// Extra mean difference between two frames that a textured square of 8×8 pixels may show and still
/// be roughly unchanged, as a fraction of its root mean square gradient. It is added in quadrature
/// to [`ROUGH_MEAN`], the limit for a flat square. It allows for noise, and for a camera that moves
/// by part of a pixel. Set by hand.
const ROUGH_MEAN_SLACK: f32 = 0.3;
/// Extra root mean square difference between two frames that a textured square of 8×8 pixels may
/// show and still be roughly unchanged, as a fraction of its root mean square gradient. It is added
/// in quadrature to [`ROUGH_RMS`], the limit for a flat square. It allows for noise, and for a
/// camera that moves by part of a pixel. Set by hand.
const ROUGH_RMS_SLACK: f32 = 0.75;
/// Threshold for a cut to another scene: more than half of a frame's squares of 8×8 pixels must
/// differ from the previous frame by more than this on average. One unit is about the least colour
/// difference between two regions. A larger value takes more cuts for motion. Set by hand.
const SCENE_CUT_MEAN: f32 = 1.0;

/// Statistics of the difference between two frames within one square of 8×8 pixels. All are squared
/// colour differences, where 1 is about the least difference between two regions.
#[derive(Clone, Copy, Default)]
pub(super) struct SquareDifference {
    /// The largest squared difference between the two frames, after averaging it over windows of
    /// 1×1, 2×2 and 4×4 pixels.
    peaks: [f32; WINDOW_SIZES],
    /// The difference between the two frames, averaged over the 8×8 pixels and then squared.
    squared_mean: f32,
    /// The difference between the two frames, squared and then averaged over the 8×8 pixels.
    mean_square: f32,
    /// The mean squared gradient over the 8×8 pixels, in whichever of the two frames is smoother
    /// there. Using the smoother one keeps an object that comes or goes from passing as texture.
    roughness: f32,
}

impl SquareDifference {
    /// Returns whether this square of 8×8 pixels is nearly the same in both frames on average. A
    /// small detail in it may still have changed.
    fn is_roughly_equal(&self) -> bool {
        let limit = |flat: f32, slack: f32| flat.powi(2) + slack.powi(2) * self.roughness;
        self.squared_mean <= limit(ROUGH_MEAN, ROUGH_MEAN_SLACK)
            && self.mean_square <= limit(ROUGH_RMS, ROUGH_RMS_SLACK)
    }
}

/// The difference between two frames in each square of 8×8 pixels, or `None` for a square that has
/// just come into view.
pub(super) type Differences = Grid<Option<SquareDifference>>;

/// The largest squared differences between two frames that noise and camera shake explain. There
/// are limits for differences averaged over windows of 1×1, 2×2 and 4×4 pixels.
pub(super) struct Tolerance {
    /// The squared difference between frames that is tolerated where the image is flat, for windows
    /// of 1×1, 2×2 and 4×4 pixels. It covers the noise of the sensor and of compression.
    flat: [f32; WINDOW_SIZES],
    /// The further squared difference between frames that is tolerated per unit of mean squared
    /// gradient, for windows of 1×1, 2×2 and 4×4 pixels. It covers camera shake of less than a
    /// pixel.
    per_roughness: [f32; WINDOW_SIZES],
}

impl Tolerance {
    /// Estimates the tolerance from the `differences` between two frames of one scene.
    pub fn estimate(differences: &Differences) -> Self {
        let in_view = differences.values.iter().flatten();
        let calm = Vec::from_iter(in_view.filter(|square| square.is_roughly_equal()));
        let noise: [f32; WINDOW_SIZES] = std::array::from_fn(|size| {
            let peaks = calm.iter().map(|square| square.peaks[size]);
            quantile(peaks.collect(), NOISE_QUANTILE).min(MAX_NOISE.powi(2))
        });
        // Misalignment shows only in squares that are rougher than noise could make them.
        let edge_roughness = noise[0].max(MIN_TOLERANCE[0].powi(2));
        let jitter = |size: usize| {
            let edges = calm
                .iter()
                .filter(|square| square.roughness > edge_roughness);
            let ratios = edges.map(|square| square.peaks[size] / square.roughness);
            (JITTER_MARGIN.powi(2) * quantile(ratios.collect(), 0.5)).min(MAX_JITTER.powi(2))
        };
        let flat = |size: usize| MIN_TOLERANCE[size].powi(2) + NOISE_MARGIN.powi(2) * noise[size];
        Self {
            flat: std::array::from_fn(flat),
            per_roughness: std::array::from_fn(jitter),
        }
    }

    /// Returns, for each square of 8×8 pixels, whether it has changed between two frames: it has
    /// come into view, or some part of it differs by more than this tolerance.
    pub fn exceeded_by(&self, differences: &Differences) -> Grid<bool> {
        let matches = |square: SquareDifference| {
            let limit = |size: usize| self.flat[size] + self.per_roughness[size] * square.roughness;
            square.is_roughly_equal()
                && (0..WINDOW_SIZES).all(|size| square.peaks[size] <= limit(size))
        };
        differences.map(|square| !square.is_some_and(matches))
    }
}

/// Returns the value below which `fraction` of the `values` lie, rounding the rank down, or 0 if
/// there are no values.
fn quantile(mut values: Vec<f32>, fraction: f32) -> f32 {
    let Some(last) = values.len().checked_sub(1) else {
        return 0.0;
    };
    let rank = (fraction * last as f32) as usize;
    *values.select_nth_unstable_by(rank, f32::total_cmp).1
}

/// Returns whether two frames with these `differences` show different scenes.
pub(super) fn is_scene_cut(differences: &Differences) -> bool {
    let in_view = differences.values.iter().flatten();
    let is_unlike = |square: &&SquareDifference| square.squared_mean > SCENE_CUT_MEAN.powi(2);
    2 * in_view.clone().filter(is_unlike).count() > in_view.count()
}

/// Measures how the frame `now` differs from `before` in each square of 8×8 pixels, after allowing
/// for `motion`. Rows of squares for which `is_wanted` returns false are skipped, and reported as
/// equal.
pub(super) fn differences(
    now: &Levels,
    before: &Levels,
    motion: Motion,
    is_wanted: impl Fn(usize) -> bool + Sync,
) -> Differences {
    let [columns, rows] = now.size().map(|len| len.div_ceil(SQUARE));
    let of_row = |row| match is_wanted(row) {
        true => simd::widened(
            simd::level(),
            #[inline(always)]
            || differences_in_row(now, before, motion, row),
        ),
        false => vec![Some(SquareDifference::default()); columns],
    };
    Grid::new(columns, parallel::map(rows, &of_row).concat())
}

/// Measures how the frame `now` differs from `before`, after allowing for `motion`, in one `row` of
/// squares of 8×8 pixels. A square that has just come into view is `None`.
#[inline(always)]
fn differences_in_row(
    now: &Levels,
    before: &Levels,
    motion: Motion,
    row: usize,
) -> Vec<Option<SquareDifference>> {
    let ([width, height], [right, down]) = (now.size(), motion.shift);
    let rows = row * SQUARE..height.min((row + 1) * SQUARE);
    let (known_rows, known_columns) = (moved_range(height, down), moved_range(width, right));
    let squares = width.div_ceil(SQUARE);
    if rows.start < known_rows.start || rows.end > known_rows.end {
        return vec![None; squares];
    }
    // The squared mean difference of each window, summed over the channels. The last grid has one
    // window for each square. Squares at the frame's edge are padded with zeros.
    let mut energies = [1, 2, 4, SQUARE]
        .map(|side| Grid::filled([squares * SQUARE / side, SQUARE / side], 0.0f32));
    let mut gradients = [vec![0.0; width], vec![0.0; width]];
    for channel in 0..now.channels {
        let mut means = Grid::filled([squares * SQUARE, SQUARE], 0.0f32);
        for (out, y) in means.values.chunks_mut(means.width).zip(rows.clone()) {
            let pair = [y, (y + 1).min(known_rows.end - 1)];
            let new = pair.map(|y| &now.row(y, channel)[known_columns.clone()]);
            let old = pair.map(|y| {
                &before.row(y.wrapping_add_signed(-down), channel)[source_range(width, right)]
            });
            let out = &mut out[known_columns.clone()];
            for (out, (new, old)) in out.iter_mut().zip(new[0].iter().zip(old[0])) {
                *out = new - motion.gain * old;
            }
            add_squared_gradients(&mut gradients[0][known_columns.clone()], new);
            add_squared_gradients(&mut gradients[1][known_columns.clone()], old);
        }
        for energy in &mut energies {
            for (sum, mean) in energy.values.iter_mut().zip(&means.values) {
                *sum += mean * mean;
            }
            means = halved(&means);
        }
    }
    let highest = energies
        .each_ref()
        .map(|energy| fold_columns(energy, |a, b| if a > b { a } else { b }));
    let totals = fold_columns(&energies[0], |a, b| a + b);
    let of_square = |square: usize| {
        let columns = square * SQUARE..width.min((square + 1) * SQUARE);
        if columns.start < known_columns.start || columns.end > known_columns.end {
            return None;
        }
        let peak = |size: usize| {
            let windows = &highest[size][square * (SQUARE >> size)..][..SQUARE >> size];
            windows.iter().copied().fold(0.0, f32::max)
        };
        let pixels = (columns.len() * rows.len()) as f32;
        let padding_factor = (SQUARE * SQUARE) as f32 / pixels;
        let roughness = |frame: usize| gradients[frame][columns.clone()].iter().sum::<f32>();
        Some(SquareDifference {
            peaks: std::array::from_fn(peak),
            squared_mean: energies[WINDOW_SIZES].values[square] * padding_factor.powi(2),
            mean_square: totals[columns.clone()].iter().sum::<f32>() / pixels,
            roughness: roughness(0).min(roughness(1)) / pixels,
        })
    };
    (0..squares).map(of_square).collect()
}

/// Returns the mean of each block of 2×2 values. Unlike [`Map::halved_by_mean`], it is inlined into
/// the caller's vector code, and drops an odd last row.
#[inline(always)]
fn halved(map: &Map) -> Map {
    let mut means = Vec::with_capacity(map.values.len() / 4);
    for rows in map.values.chunks_exact(2 * map.width) {
        let (above, below) = rows.split_at(map.width);
        let blocks = above
            .as_chunks::<2>()
            .0
            .iter()
            .zip(below.as_chunks::<2>().0);
        means.extend(blocks.map(|([a, b], [c, d])| (a + b + c + d) / 4.0));
    }
    Map::new(map.width / 2, means)
}

/// Combines the values of each column of `map` with `join`, starting from 0.
#[inline(always)]
fn fold_columns(map: &Map, join: impl Fn(f32, f32) -> f32) -> Vec<f32> {
    let mut results = vec![0.0; map.width];
    for row in map.values.chunks_exact(map.width) {
        for (result, &value) in results.iter_mut().zip(row) {
            *result = join(*result, value);
        }
    }
    results
}

/// Adds the squared gradient at each pixel of `row` to `sums`, using the differences to the pixel on
/// the right and to the one in the row `below`.
#[inline(always)]
fn add_squared_gradients(sums: &mut [f32], [row, below]: [&[f32]; 2]) {
    // Without a limit, the step to a pixel with no data would excuse any change beside it.
    const LIMIT: f32 = (2.0 * UNITS_PER_WHITE * UNITS_PER_WHITE) as f32;
    let right = row.get(1..).unwrap_or_default();
    for ((sum, level), (right, below)) in sums.iter_mut().zip(row).zip(right.iter().zip(below)) {
        *sum += ((right - level).powi(2) + (below - level).powi(2)).min(LIMIT);
    }
}
