//! Upsamples a drawing's inks to a finer grid, with smooth borders.
//!
//! Each ink has a coverage value at each pixel, which a cubic B-spline turns into a smooth field. A
//! cell of the finer grid goes to the ink whose field is highest. The values start as the shares of
//! the pixels' mixtures. That alone would lose thin lines and blunt corners, so they are corrected
//! by iterative back-projection, until each ink wins its share of each pixel's cells.

use super::hairline::Hairline;
use super::mixture::Mixtures;
use super::scan::Pixel;
use crate::error::Result;
use crate::progress::Progress;
use crate::raster::{Grid, Map, Rect};
use crate::regions::RunRows;
use crate::{parallel, simd};

/// Side in pixels of the tiles that are upsampled independently. Larger tiles repeat less work in
/// their margins, and give less parallelism. Set by hand.
const TILE_SIDE: usize = 128;
/// Width in pixels of the context that is upsampled with each tile, about as far as back-projection
/// spreads a correction. A larger value makes tiles agree better, and takes longer. Set by hand.
const MARGIN: usize = 6;
/// Number of pixels along each axis that the cubic B-spline can reach from the subpixels of one
/// pixel.
const TAPS: usize = 5;
/// Number of rounds of iterative back-projection in upsampling. More match each ink's coverage of
/// each pixel more closely, and take longer. Tuned on the drawings in `docs/tracing.md`.
const ROUNDS: usize = 12;
/// Fraction of the error in an ink's coverage of a pixel that the first round of back-projection
/// adds to the ink's spline coefficient there. A larger value sharpens corners more, and may
/// overshoot. Tuned on the drawings in `docs/tracing.md`.
const GAIN: f32 = 0.9;
/// Noise in 8-bit levels at which back-projection corrects half as much as [`GAIN`] lets it in a
/// clean drawing. A larger value lets more noise into the borders. Tuned on the drawings in
/// `docs/tracing.md`.
const HALVING_NOISE: f32 = 4.0;
/// Sharpness of an edge, from 0 to 1 for plain anti-aliasing, at which back-projection starts, and
/// at which it has its full gain. The mixed colours of a blurred edge do not stand for areas, and
/// must not be matched. Set by hand.
const SHARPNESS_RAMP: [f32; 2] = [0.6, 0.8];

/// Divides each pixel into `ZOOM` by `ZOOM` subpixels, and returns the index of each subpixel's
/// ink. Fails only if `progress` is cancelled.
///
/// `LANES` is the length to which a pixel's row of subpixels is padded, so that it fills whole
/// vectors.
pub(super) fn enlarged<const ZOOM: usize, const LANES: usize>(
    mixtures: &Mixtures,
    progress: &Progress,
) -> Result<RunRows> {
    let tiles = mixtures.scan.pixels.whole().squares(TILE_SIDE);
    let of_tile = |index: usize| {
        progress.check()?;
        let mut fields = InkFields::<ZOOM, LANES>::new(mixtures, &tiles[index]);
        let lines = simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                fields.correct();
                fields.lines(&tiles[index])
            },
        );
        progress.advance(1);
        Ok(lines)
    };
    progress.start(tiles.len());
    let mut rows = vec![Vec::new(); ZOOM * mixtures.scan.pixels.size()[1]];
    for (tile, lines) in tiles.iter().zip(parallel::map(tiles.len(), &of_tile)) {
        let lines: Result<Vec<_>> = lines;
        for (row, line) in rows[ZOOM * tile.rows.start..].iter_mut().zip(lines?) {
            for [end, ink] in line {
                RunRows::extend(row, end, ink);
            }
        }
    }
    Ok(RunRows(rows))
}

/// Evaluates the cubic B-spline at `distance` pixels. Its product along two axes is nearly
/// isotropic, so slanted edges do not wobble.
fn kernel(distance: f32) -> f32 {
    let cubed = |value: f32| value.max(0.0).powi(3);
    (cubed(2.0 - distance.abs()) - 4.0 * cubed(1.0 - distance.abs())) / 6.0
}

/// Returns the offset in pixels from a pixel's centre to the centre of its `cell`-th subpixel along
/// one axis.
fn cell_offset<const ZOOM: usize>(cell: usize) -> f32 {
    (cell as f32 + 0.5) / ZOOM as f32 - 0.5
}

/// Returns the sum of `rows`, each multiplied by the `weight` of its index.
#[inline(always)]
fn weighted_sum<const LANES: usize>(
    rows: &[[f32; LANES]; TAPS],
    weight: impl Fn(usize) -> f32,
) -> [f32; LANES] {
    let mut sums = [0.0; LANES];
    for (tap, row) in rows.iter().enumerate() {
        for (sum, value) in sums.iter_mut().zip(row) {
            *sum += weight(tap) * value;
        }
    }
    sums
}

/// The B-spline coefficients of one ink that reach the subpixels of one pixel, row by row.
type Window = [[f32; TAPS]; TAPS];

/// A pixel whose 3×3 neighbourhood has several inks, so that a border may cross it.
struct ContestedPixel {
    pixel: Pixel,
    /// Index of each ink in the neighbourhood, and the fraction of this pixel that it covers.
    rivals: Vec<(u8, f32)>,
    /// Fraction of the error in each ink's coverage that back-projection corrects at this pixel.
    gain: f32,
    /// The inks that form a stroke thinner than a pixel here, each with its fitted line.
    hairlines: Vec<(u8, Hairline)>,
}

/// A smooth function of position for each ink, in one tile of the image and its margin. The highest
/// one gives a point its ink. Pixel coordinates count from the margin's top left corner.
struct InkFields<const ZOOM: usize, const LANES: usize> {
    /// The tile with its margin, in the coordinates of the whole image.
    area: Rect,
    /// B-spline coefficients of each ink, indexed by ink. `None` for inks that do not occur here.
    values: Vec<Option<Map>>,
    /// Index of the first of the inks that each pixel is a mixture of. It fills a pixel that no
    /// border can cross.
    main: Grid<u8>,
    /// The pixels that a border between inks may cross, in row-major order.
    contests: Vec<ContestedPixel>,
    /// B-spline weight of each tap for each subpixel of a pixel, along one axis. It is 0 in the padding.
    weights: [[f32; LANES]; TAPS],
}

impl<const ZOOM: usize, const LANES: usize> InkFields<ZOOM, LANES> {
    /// Sets each ink's spline coefficients in `tile` to its coverage of the pixels.
    fn new(mixtures: &Mixtures, tile: &Rect) -> Self {
        let area = tile.widened(MARGIN, mixtures.scan.pixels.size());
        let shares = mixtures.within(&area);
        let mut values: Vec<Option<Map>> = vec![None; 1 << u8::BITS];
        let mut contests = Vec::new();
        let mut rivals: Vec<(u8, f32)> = Vec::new();
        let [blurred, sharp] = SHARPNESS_RAMP;
        let full_gain = GAIN / (1.0 + mixtures.scan.noise / HALVING_NOISE);
        let sole_inks = shares.each(|pixel| match shares[pixel].shares() {
            &[(ink, _)] => Some(ink),
            _ => None,
        });
        for pixel in shares.whole().each_pixel() {
            rivals.clear();
            rivals.extend(shares[pixel].shares());
            for &(ink, share) in &rivals {
                values[usize::from(ink)].get_or_insert_with(|| Map::filled(shares.size(), 0.0))
                    [pixel] = share;
            }
            if sole_inks[pixel].is_some() && sole_inks.is_uniform_near(pixel, 1) {
                continue;
            }
            for other in shares.near(pixel, 1) {
                for &(ink, _) in shares[other].shares() {
                    if rivals.iter().all(|&(known, _)| known != ink) {
                        rivals.push((ink, 0.0));
                    }
                }
            }
            if rivals.len() > 1 {
                let in_image = [area.columns.start + pixel[0], area.rows.start + pixel[1]];
                let sharpness = mixtures.scan.sharpness(in_image);
                let gain = full_gain * ((sharpness - blurred) / (sharp - blurred)).clamp(0.0, 1.0);
                contests.push(ContestedPixel {
                    pixel,
                    rivals: rivals.clone(),
                    gain,
                    hairlines: Vec::new(),
                });
            }
        }
        for contest in &mut contests {
            let hairline = |&(ink, _): &(u8, f32)| {
                let shares = values[usize::from(ink)].as_ref()?;
                Some((ink, Hairline::near(shares, contest.pixel)?))
            };
            // At least one ink must be left to fill the cells beside the hairlines.
            let hairlines = contest.rivals.iter().filter_map(hairline);
            contest.hairlines = hairlines.take(contest.rivals.len() - 1).collect();
        }
        let of_tap = |tap: usize| {
            std::array::from_fn(|cell| match cell < ZOOM {
                true => kernel(tap as f32 - (TAPS / 2) as f32 - cell_offset::<ZOOM>(cell)),
                false => 0.0,
            })
        };
        Self {
            main: shares.each(|pixel| shares[pixel].shares()[0].0),
            weights: std::array::from_fn(of_tap),
            area,
            values,
            contests,
        }
    }

    /// Evaluates a B-spline in the subpixels of one pixel, row by row, from the coefficients in the
    /// `window` around that pixel.
    #[inline(always)]
    fn field(&self, window: &Window) -> [[f32; LANES]; ZOOM] {
        let mut lines = [[0.0; LANES]; TAPS];
        for (line, values) in lines.iter_mut().zip(window) {
            *line = weighted_sum(&self.weights, |tap| values[tap]);
        }
        let mut field = [[0.0; LANES]; ZOOM];
        for (row, cells) in field.iter_mut().enumerate() {
            *cells = weighted_sum(&lines, |tap| self.weights[tap][row]);
        }
        field
    }

    /// Returns the B-spline coefficients of `ink` around a pixel. Beyond the tile's margin, its edge
    /// repeats.
    #[inline(always)]
    fn window(&self, ink: u8, [x, y]: Pixel) -> Window {
        let mut window = [[0.0; TAPS]; TAPS];
        let Some(values) = &self.values[usize::from(ink)] else {
            return window;
        };
        let [width, height] = [self.area.columns.len(), self.area.rows.len()];
        let tap =
            |at: usize, tap: usize, len: usize| (at + tap).saturating_sub(TAPS / 2).min(len - 1);
        for (index, out) in window.iter_mut().enumerate() {
            let row = values.row(tap(y, index, height));
            let inside = row.get(x.wrapping_sub(TAPS / 2)..);
            *out = match inside.and_then(<[f32]>::first_chunk) {
                Some(values) => *values,
                None => std::array::from_fn(|index| row[tap(x, index, width)]),
            };
        }
        window
    }

    /// Returns the final ink of each subpixel of a pixel that a border may cross, with strokes
    /// thinner than a pixel drawn over the areas.
    #[inline(always)]
    fn cells(&self, contest: &ContestedPixel) -> [[u8; ZOOM]; ZOOM] {
        /// Least width in subpixels at which a hairline is drawn. A thinner diagonal line would not
        /// be 4-connected.
        const MIN_WIDTH: f32 = 1.6;
        let is_area =
            |&&(ink, _): &&(u8, f32)| contest.hairlines.iter().all(|(other, _)| *other != ink);
        let winners = self.winners(contest.pixel, contest.rivals.iter().filter(is_area));
        let mut cells = [[0; ZOOM]; ZOOM];
        for (cells, winners) in cells.iter_mut().zip(&winners) {
            for (cell, &winner) in cells.iter_mut().zip(winners) {
                *cell = winner as u8;
            }
        }
        for (ink, hairline) in &contest.hairlines {
            let reach = hairline.width.max(MIN_WIDTH / ZOOM as f32) / 2.0;
            for (index, cell) in cells.as_flattened_mut().iter_mut().enumerate() {
                if hairline.distance([index % ZOOM, index / ZOOM].map(cell_offset::<ZOOM>)) < reach
                {
                    *cell = *ink;
                }
            }
        }
        cells
    }

    /// Returns, for each subpixel of `pixel`, the ink among `rivals` whose interpolated coverage is
    /// highest. The padding gets the first of them.
    #[inline(always)]
    fn winners<'a>(
        &self,
        pixel: Pixel,
        mut rivals: impl Iterator<Item = &'a (u8, f32)>,
    ) -> [[u32; LANES]; ZOOM] {
        // The splines are linear, so each is evaluated only as its excess over the first.
        let first = rivals.next().map_or(0, |&(ink, _)| ink);
        let of_first = self.window(first, pixel);
        let mut highest = [[0.0; LANES]; ZOOM];
        let mut winners = [[first.into(); LANES]; ZOOM];
        for &(ink, _) in rivals {
            let mut excess = self.window(ink, pixel);
            let pairs = excess.as_flattened_mut().iter_mut();
            for (value, of_first) in pairs.zip(of_first.as_flattened()) {
                *value -= of_first;
            }
            let field = self.field(&excess);
            let cells = highest
                .as_flattened_mut()
                .iter_mut()
                .zip(winners.as_flattened_mut());
            for ((highest, winner), &value) in cells.zip(field.as_flattened()) {
                *winner = if value > *highest {
                    ink.into()
                } else {
                    *winner
                };
                *highest = if value > *highest { value } else { *highest };
            }
        }
        winners
    }

    /// Adjusts the spline coefficients by back-projection, until each ink gets about as many of a
    /// pixel's subpixels as its coverage of that pixel calls for.
    #[inline(always)]
    fn correct(&mut self) {
        let mut changes = Vec::new();
        for round in 0..ROUNDS {
            // Shrinking steps keep the values from oscillating.
            let damping = 1.0 - round as f32 / ROUNDS as f32;
            for contest in self.contests.iter().filter(|contest| contest.gain > 0.0) {
                let winners = self.winners(contest.pixel, contest.rivals.iter());
                let mut left = (ZOOM * ZOOM) as u32;
                for (rival, &(ink, share)) in contest.rivals.iter().enumerate().rev() {
                    let is_won = |&winner: &u32| u32::from(winner == u32::from(ink));
                    // The first rival also has the padding, so it counts as having what is left.
                    let won = match rival {
                        0 => left,
                        _ => winners.as_flattened().iter().map(is_won).sum(),
                    };
                    left -= won;
                    let error = share - won as f32 / (ZOOM * ZOOM) as f32;
                    changes.push((ink, contest.pixel, damping * contest.gain * error));
                }
            }
            for (ink, pixel, change) in changes.drain(..) {
                if let Some(values) = &mut self.values[usize::from(ink)] {
                    values[pixel] += change;
                }
            }
        }
    }

    /// Returns the ink of the subpixels of `tile`, as run-length coded rows. Their columns count from
    /// the left edge of the whole image.
    #[inline(always)]
    fn lines(&self, tile: &Rect) -> Vec<Vec<[u32; 2]>> {
        let mut lines = vec![Vec::new(); ZOOM * tile.rows.len()];
        let mut contests = self.contests.iter().peekable();
        for [x, y] in tile.each_pixel() {
            let local = [x - self.area.columns.start, y - self.area.rows.start];
            let is_passed = |contest: &&ContestedPixel| {
                (contest.pixel[1], contest.pixel[0]) < (local[1], local[0])
            };
            while contests.next_if(is_passed).is_some() {}
            let cells = match contests.next_if(|contest| contest.pixel == local) {
                Some(contest) => self.cells(contest),
                None => [[self.main[local]; ZOOM]; ZOOM],
            };
            for (line, cells) in lines[(y - tile.rows.start) * ZOOM..].iter_mut().zip(cells) {
                if cells == [cells[0]; ZOOM] {
                    RunRows::extend(line, ((x + 1) * ZOOM) as u32, cells[0].into());
                    continue;
                }
                for (end, ink) in (x * ZOOM + 1..).zip(cells) {
                    RunRows::extend(line, end as u32, ink.into());
                }
            }
        }
        lines
    }
}
