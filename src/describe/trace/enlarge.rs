//! The inks on a finer grid.
//!
//! Each ink has a smooth field through a value at each pixel, and a cell goes to the ink whose field
//! is highest. The values start as the shares. That alone would lose hairlines and blunt corners, so
//! they are corrected until each ink covers its share of each pixel.

use super::hairline::Hairline;
use super::mixture::Mixtures;
use super::scan::Pixel;
use crate::error::Result;
use crate::parallel;
use crate::progress::Progress;
use crate::raster::{Grid, Map, Rect};
use crate::regions::RunRows;

const TILE_SIDE: usize = 96;
/// A correction hardly reaches further.
const MARGIN: usize = 6;
/// A field at a place depends on so many pixels along each axis.
const TAPS: usize = 5;
const ROUNDS: usize = 12;
/// The share of a pixel's error that a round adds to its value, and the noise that halves that.
const GAIN: f32 = 0.9;
const HALVING_NOISE: f32 = 4.0;
/// The sharpness at which an edge is not corrected at all, and fully. A blurred edge's shares are no
/// areas.
const BLURRED_AND_SHARP: [f32; 2] = [0.6, 0.8];

/// With each pixel cut into `ZOOM` by `ZOOM` cells, which hold their ink's index.
pub(super) fn enlarged<const ZOOM: usize>(
    mixtures: &Mixtures,
    progress: &Progress,
) -> Result<RunRows> {
    let [width, height] = mixtures.scan.pixels.size();
    let strip = |index: usize| {
        let rows = index * TILE_SIDE..height.min((index + 1) * TILE_SIDE);
        let mut lines = vec![Vec::new(); ZOOM * rows.len()];
        for tile in (Rect {
            columns: 0..width,
            rows,
        })
        .squares(TILE_SIDE)
        {
            progress.check()?;
            let mut fields = Fields::<ZOOM>::new(mixtures, &tile);
            fields.correct();
            fields.append_to(&mut lines, &tile);
        }
        progress.advance(1);
        Ok(lines)
    };
    progress.start(height.div_ceil(TILE_SIDE));
    let strips: Result<Vec<_>> = parallel::map(height.div_ceil(TILE_SIDE), &strip)
        .into_iter()
        .collect();
    Ok(RunRows(strips?.into_iter().flatten().collect()))
}

/// The cubic B-spline. It is nearly round, so that slanted edges do not wobble.
fn kernel(distance: f32) -> f32 {
    let cubed = |value: f32| value.max(0.0).powi(3);
    (cubed(2.0 - distance.abs()) - 4.0 * cubed(1.0 - distance.abs())) / 6.0
}

/// From the centre of its pixel.
fn place<const ZOOM: usize>(cell: usize) -> f32 {
    (cell as f32 + 0.5) / ZOOM as f32 - 0.5
}

/// A pixel with several inks about it.
struct Contest {
    pixel: Pixel,
    /// Each ink and its share.
    rivals: Vec<(u8, f32)>,
    gain: f32,
    /// Those of its rivals that are hairlines here.
    hairlines: Vec<(u8, Hairline)>,
}

/// Of a tile and its margin. Pixels count from the corner of that.
struct Fields<const ZOOM: usize> {
    area: Rect,
    /// For each ink that occurs.
    values: Vec<Option<Map>>,
    /// The ink with the greatest share of each pixel.
    main: Grid<u8>,
    /// Row by row.
    contests: Vec<Contest>,
    /// For each tap, its weight in each cell.
    weights: [[f32; ZOOM]; TAPS],
}

impl<const ZOOM: usize> Fields<ZOOM> {
    fn new(mixtures: &Mixtures, tile: &Rect) -> Self {
        let area = tile.widened(MARGIN, mixtures.scan.pixels.size());
        let shares = mixtures.within(&area);
        let mut values: Vec<Option<Map>> = vec![None; 1 << u8::BITS];
        let mut contests = Vec::new();
        let mut rivals: Vec<(u8, f32)> = Vec::new();
        let [blurred, sharp] = BLURRED_AND_SHARP;
        let full_gain = GAIN / (1.0 + mixtures.scan.noise / HALVING_NOISE);
        for pixel in shares.whole().each_pixel() {
            rivals.clear();
            rivals.extend(shares[pixel].shares());
            for &(ink, share) in &rivals {
                values[usize::from(ink)].get_or_insert_with(|| Map::filled(shares.size(), 0.0))
                    [pixel] = share;
            }
            for other in shares.near(pixel, 1) {
                for &(ink, _) in shares[other].shares() {
                    if rivals.iter().all(|&(known, _)| known != ink) {
                        rivals.push((ink, 0.0));
                    }
                }
            }
            if rivals.len() > 1 {
                let in_picture = [area.columns.start + pixel[0], area.rows.start + pixel[1]];
                let sharpness = mixtures.scan.sharpness(in_picture);
                let gain = full_gain * ((sharpness - blurred) / (sharp - blurred)).clamp(0.0, 1.0);
                contests.push(Contest {
                    pixel,
                    rivals: rivals.clone(),
                    gain,
                    hairlines: Vec::new(),
                });
            }
        }
        for contest in &mut contests {
            let hairline = |&(ink, _): &(u8, f32)| {
                Some((
                    ink,
                    Hairline::near(values[usize::from(ink)].as_ref()?, contest.pixel)?,
                ))
            };
            contest.hairlines = contest
                .rivals
                .iter()
                .filter_map(hairline)
                .take(contest.rivals.len() - 1)
                .collect();
        }
        let of_tap = |tap: usize| {
            std::array::from_fn(|cell| kernel(tap as f32 - (TAPS / 2) as f32 - place::<ZOOM>(cell)))
        };
        Self {
            main: shares.each(|pixel| shares[pixel].shares()[0].0),
            weights: std::array::from_fn(of_tap),
            area,
            values,
            contests,
        }
    }

    /// An ink's field in the cells of a pixel.
    fn field(&self, values: &Map, [x, y]: Pixel) -> [[f32; ZOOM]; ZOOM] {
        let [width, height] = values.size();
        let tap =
            |at: usize, tap: usize, len: usize| (at + tap).saturating_sub(TAPS / 2).min(len - 1);
        let mut field = [[0.0; ZOOM]; ZOOM];
        for (row, of_row) in self.weights.iter().enumerate() {
            let mut line = [0.0; ZOOM];
            for (column, of_column) in self.weights.iter().enumerate() {
                let value = values[[tap(x, column, width), tap(y, row, height)]];
                line = std::array::from_fn(|cell| line[cell] + value * of_column[cell]);
            }
            for (cells, weight) in field.iter_mut().zip(of_row) {
                *cells = std::array::from_fn(|cell| cells[cell] + weight * line[cell]);
            }
        }
        field
    }

    /// The ink of each cell of a pixel in the end.
    fn cells(&self, contest: &Contest) -> [[u8; ZOOM]; ZOOM] {
        /// In cells. Along a diagonal, a thinner line would fall apart.
        const LEAST_WIDTH: f32 = 1.6;
        let is_area =
            |&&(ink, _): &&(u8, f32)| contest.hairlines.iter().all(|(other, _)| *other != ink);
        let mut cells = self.winners(contest.pixel, contest.rivals.iter().filter(is_area));
        for (ink, hairline) in &contest.hairlines {
            let reach = hairline.width.max(LEAST_WIDTH / ZOOM as f32) / 2.0;
            for (index, cell) in cells.as_flattened_mut().iter_mut().enumerate() {
                if hairline.distance([index % ZOOM, index / ZOOM].map(place::<ZOOM>)) < reach {
                    *cell = *ink;
                }
            }
        }
        cells
    }

    /// The one of the `rivals` whose field is highest, in each cell of a pixel.
    fn winners<'a>(
        &self,
        pixel: Pixel,
        rivals: impl Iterator<Item = &'a (u8, f32)>,
    ) -> [[u8; ZOOM]; ZOOM] {
        let mut highest = [[f32::MIN; ZOOM]; ZOOM];
        let mut winners = [[0; ZOOM]; ZOOM];
        for &(ink, _) in rivals {
            let Some(values) = &self.values[usize::from(ink)] else {
                continue;
            };
            let field = self.field(values, pixel);
            let cells = highest
                .as_flattened_mut()
                .iter_mut()
                .zip(winners.as_flattened_mut());
            for ((highest, winner), &own) in cells.zip(field.as_flattened()) {
                *winner = if own > *highest { ink } else { *winner };
                *highest = own.max(*highest);
            }
        }
        winners
    }

    fn correct(&mut self) {
        let mut changes = Vec::new();
        for round in 0..ROUNDS {
            // Ever smaller steps let it settle.
            let damping = 1.0 - round as f32 / ROUNDS as f32;
            for contest in self.contests.iter().filter(|own| own.gain > 0.0) {
                let winners = self.winners(contest.pixel, contest.rivals.iter());
                for &(ink, share) in &contest.rivals {
                    let won = winners
                        .as_flattened()
                        .iter()
                        .filter(|&&own| own == ink)
                        .count();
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

    /// `lines` are the finer grid's rows beside `tile`, as far as its left edge.
    fn append_to(&self, lines: &mut [Vec<[u32; 2]>], tile: &Rect) {
        for [x, y] in tile.each_pixel() {
            let own = [x - self.area.columns.start, y - self.area.rows.start];
            let contest = self
                .contests
                .binary_search_by_key(&(own[1], own[0]), |own| (own.pixel[1], own.pixel[0]));
            let winners = contest.ok().map(|index| self.cells(&self.contests[index]));
            for (row, line) in lines[(y - tile.rows.start) * ZOOM..][..ZOOM]
                .iter_mut()
                .enumerate()
            {
                let mut extend =
                    |end: usize, ink: u8| RunRows::extend(line, end as u32, ink.into());
                match &winners {
                    Some(winners) => (x * ZOOM + 1..)
                        .zip(winners[row])
                        .for_each(|(end, ink)| extend(end, ink)),
                    None => extend((x + 1) * ZOOM, self.main[own]),
                }
            }
        }
    }
}
