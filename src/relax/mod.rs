//! Smooth borders, by lowering one energy for the whole picture:
//!
//! ```text
//! E = Σ importance(x) · ‖colour(x) − colour of x's region‖² + stiffness · border length
//! ```
//!
//! The method is threshold dynamics (Merriman, Bence and Osher, 1992; for images, Wang, Li, Wei and
//! Wang, 2017). Each region's indicator is blurred, and every pixel takes the region for which its
//! weighted error in colour, less the stiffness times that blurred share, is least. Strong edges
//! hold their place, and a weak border straightens into a smooth curve. Like a step of mean shift,
//! a round optimises a bound that touches the energy at the present labels.
//!
//! In a poster, the regions take their colours from a palette that is fitted to the same energy.
//!
//! A large photo is relaxed on a [`reduced`] copy, and one more round then places each border at
//! full size. Labels stay in run-length coding throughout, and only tiles with a border are visited.
//! The indicators are blurred in integers, and each round reads only the labels of the round before,
//! so the result is the same on every platform and at any thread count.

mod dynamics;
mod palette;
mod patch;
mod reduce;
mod shares;
#[cfg(test)]
mod tests;

pub(crate) use palette::ShapeColors;
pub(crate) use reduce::reduced;

use std::ops::Range;

use crate::error::Result;
use crate::importance::Importance;
use crate::options::Settings;
use crate::progress::Progress;
use crate::raster::{Colors, Map, Rect, Space};
use crate::regions::{Labels, RunRows, WeightedRegions};
use crate::{parallel, simd};
use dynamics::{Round, RoundTarget, rebates};
use palette::Centres;
use patch::{PlaneReader, TileColors};
use shares::{MAX_RADIUS, RING_SIDE, Tent};

/// Side of the square tiles in which borders are smoothed, in pixels of the possibly downscaled
/// image. Smaller tiles hold fewer labels each, and spend more on their margins.
const TILE_SIDE: usize = 32;
/// Number of floats in the vectors that the inner loops are shaped for. It is the same for every
/// instruction set, so that sums are added up in the same order everywhere.
const VECTOR: usize = 8;
/// The lightness of white in Lab and Luv. Dividing by it turns a colour distance in ΔE into a
/// fraction of white.
const LIGHTNESS_OF_WHITE: f32 = 100.0;
/// Number of iterations of border smoothing. For a downscaled photo, the last one is that which
/// brings its borders to full size. On camera photos a fourth gains 0.02 dB.
const ROUNDS: usize = 3;

/// The parameters of border smoothing for one kind of picture. It minimises an energy: the squared
/// error in colour plus the weighted length of the borders.
struct EnergyWeights {
    /// The weight of a border's length against the squared error in colour, where colour is
    /// measured in multiples of the filter's range.
    stiffness: f32,
    /// The radius of the blur that flattens bumps in a border, as a multiple of the square root of
    /// the minimum region size.
    radius: f32,
    /// The weight of a difference in hue or chroma against one in lightness.
    chroma: f32,
    /// How much of the shrinking that border smoothing causes in convex regions is compensated,
    /// from 0 (none) to 1 (all).
    rebate: f32,
}

/// The parameters of border smoothing for regions in their own mean colours. On camera photos they
/// make the borders a tenth shorter, and raise the PSNR.
const PHOTO_WEIGHTS: EnergyWeights = EnergyWeights {
    stiffness: 6.5,
    radius: 0.7,
    chroma: 1.0,
    rebate: 1.0,
};
/// The parameters of border smoothing for a poster, whose regions take palette colours. They were
/// fitted on the faces of `docs/quality.md`. With less weight on chroma the error is a little
/// lower, but faces turn grey and lips brown.
const POSTER_WEIGHTS: EnergyWeights = EnergyWeights {
    stiffness: 16.0,
    radius: 1.0,
    chroma: 1.3,
    rebate: 0.7,
};

/// The regions after their borders have been smoothed.
pub(crate) struct Relaxed {
    pub labels: Labels,
    /// The total importance of each region's pixels, from label 1 on.
    pub masses: Vec<f64>,
    /// The index of each region's palette colour, from label 1 on. It is empty without a palette.
    pub clusters: Vec<usize>,
}

/// The inputs of border smoothing: an image, the weights of its pixels, its palette and settings.
pub(crate) struct Relaxation<'a> {
    /// The image on which the regions were found. It is `full` itself, or a reduced copy of it.
    pub working: &'a Colors<'a>,
    pub full: &'a Colors<'a>,
    pub colors: ShapeColors,
    pub settings: &'a Settings,
    pub progress: &'a Progress,
}

/// The image on which borders are smoothed, cut into square tiles with their colours prepared.
pub(crate) struct TiledImage {
    tiles: Vec<Rect>,
    patches: Vec<TileColors>,
    /// How much each pixel of the full-size image matters, or `None` if all count the same.
    source: Option<Importance>,
    /// The weight of each pixel's error in colour, as one map for each tile with a margin of one
    /// pixel, or `None` if all pixels count the same.
    importance: Option<Vec<Map>>,
}

impl Relaxation<'_> {
    /// Smooths the borders of the regions `start`, which were found on the possibly downscaled
    /// image, and returns the regions at full size. `image` must come from [`tiled`](Self::tiled).
    pub fn run(&self, image: &TiledImage, start: &Labels) -> Result<Relaxed> {
        let (zoom, weights) = (self.settings.zoom, self.weights());
        let min_mass = self.settings.min_size.div_ceil(zoom * zoom);
        let radius = (weights.radius * (min_mass as f32).sqrt()).round() as usize;
        let tent = Tent::new(radius.clamp(2, MAX_RADIUS + 1) - 1);

        let fine = image.measure(start.to_runs(), start.count());
        let mut centres = Centres::new(&self.colors, &fine, self.settings.space, self.scales())?;
        let (shapes, colors) = centres.shapes(&fine.labels, &fine);
        let mut regions = image
            .measure(shapes, colors.len() - 1)
            .without_small(min_mass, self.progress)?;

        let mut rebates = rebates(&regions.labels, regions.count(), &image.tiles, &tent);
        rebates
            .iter_mut()
            .for_each(|rebate| *rebate *= weights.rebate);
        let next = |regions: &WeightedRegions, colors: &[[f64; 3]], target: &RoundTarget| {
            let round = Round {
                labels: &regions.labels,
                tiles: &image.tiles,
                colors,
                rebates: &rebates,
                tent: &tent,
                stiffness: weights.stiffness,
                importance: image.importance.as_deref(),
            };
            self.progress.check().map(|()| round.next(target))
        };
        let lend_patch =
            |index: usize, _: &Rect, read: &mut dyn FnMut(&TileColors)| read(&image.patches[index]);
        let rounds = if self.settings.relaxes {
            ROUNDS - usize::from(zoom > 1)
        } else {
            0
        };
        for _ in 0..rounds {
            let colors = centres.colors_for(&regions);
            let labels = next(
                &regions,
                &colors,
                &RoundTarget::new(self.working, 1, &lend_patch),
            )?;
            regions = image.measure(labels, regions.count());
        }
        if zoom > 1 {
            // Converting every pixel to Lab would take longer than all the rest, and between two
            // given colours a border falls in much the same place in sRGB.
            let scale = LIGHTNESS_OF_WHITE * self.scales()[0] / 3f32.sqrt();
            let reader = PlaneReader {
                colors: &self.full.clone().taken_as(Space::Raw),
                scales: [scale; 3],
            };
            let read_patch = |_, pixels: &Rect, read: &mut dyn FnMut(&TileColors)| {
                read(&TileColors::new(&reader, pixels, zoom, None))
            };
            let colors = Vec::from_iter(
                centres
                    .colors_for(&regions)
                    .iter()
                    .map(|color| self.in_srgb(color, scale)),
            );
            regions.labels = next(
                &regions,
                &colors,
                &RoundTarget::new(self.full, zoom, &read_patch),
            )?;
        }

        let mut regions = image
            .shapes(&regions, &centres)
            .without_small(self.settings.min_size, self.progress)?;
        if !matches!(self.colors, ShapeColors::Own) {
            // A speck may have been all that parted two shapes of one colour.
            regions = image.shapes(&regions, &centres);
        }
        let count = regions.count();
        Ok(Relaxed {
            clusters: centres.clusters(&regions),
            masses: regions.masses.split_off(1),
            labels: Labels::from_runs(regions.labels, count),
        })
    }

    /// Returns the parameters of border smoothing: those for a poster if there is a palette, and
    /// otherwise those for a photo.
    fn weights(&self) -> EnergyWeights {
        match self.colors {
            ShapeColors::Own => PHOTO_WEIGHTS,
            _ => POSTER_WEIGHTS,
        }
    }

    /// Returns the factor by which each channel is scaled for border smoothing: its weight divided
    /// by the filter's range. It is 0 for a channel that the image lacks.
    fn scales(&self) -> [f32; 3] {
        let gains = [1.0, self.weights().chroma, self.weights().chroma];
        [0, 1, 2].map(|channel| match channel < self.full.channels() {
            true => gains[channel] / bounded_range(self.settings.range_of(0)),
            false => 0.0,
        })
    }

    /// Converts a colour whose channels were weighted and divided by the filter's range to sRGB, on
    /// a scale from 0 to `white`.
    fn in_srgb(&self, color: &[f64; 3], white: f32) -> [f64; 3] {
        let scales = self
            .scales()
            .map(|scale| f64::from(scale.max(f32::MIN_POSITIVE)));
        let mut converted = [0, 1, 2].map(|channel| color[channel] / scales[channel]);
        self.settings
            .space
            .planes_to_srgb(&mut converted, 3, white.into());
        converted
    }

    /// Cuts the working image into tiles, and reads the colours and the importance of each.
    pub fn tiled(&self, importance: Option<&Importance>) -> TiledImage {
        let whole = Rect::of_size([self.working.width(), self.working.height()]);
        let tiles = whole.squares(TILE_SIDE);
        let reader = PlaneReader {
            colors: self.working,
            scales: self.scales(),
        };
        let of_tile = |importance: &Importance, tile: &Rect| {
            let ring = |start: usize| {
                Vec::from_iter((start..start + RING_SIDE).map(|at| at.saturating_sub(1)))
            };
            importance.on_grid(
                &ring(tile.columns.start),
                &ring(tile.rows.start),
                self.settings.zoom,
            )
        };
        let source = importance.cloned();
        let importance = importance.map(|importance| {
            parallel::map(tiles.len(), &|index| of_tile(importance, &tiles[index]))
        });
        let patch = |index: usize| {
            TileColors::new(
                &reader,
                &tiles[index],
                1,
                importance.as_ref().map(|maps| &maps[index]),
            )
        };
        TiledImage {
            patches: parallel::map(tiles.len(), &patch),
            source,
            importance,
            tiles,
        }
    }
}

/// Limits a range in ΔE to the values at which squared errors neither overflow nor vanish.
fn bounded_range(range: f64) -> f32 {
    range.clamp(1e-3, 1e3) as f32
}

impl TiledImage {
    /// Returns the connected shapes of one colour in `regions`, whose labels must be at full size.
    fn shapes(&self, regions: &WeightedRegions, centres: &Centres) -> WeightedRegions {
        let (labels, colors) = centres.shapes(&regions.labels, regions);
        let masses = Importance::totals(self.source.as_ref(), &labels, colors.len() - 1);
        WeightedRegions {
            labels,
            masses,
            colors,
        }
    }

    /// Returns the total importance and the weighted mean colour of each of `count` labels.
    fn measure(&self, labels: RunRows, count: usize) -> WeightedRegions {
        let mut sums = vec![[0.0; 4]; count + 1];
        let of_tiles = parallel::map(self.tiles.len(), &|index| self.sums_in_tile(&labels, index));
        for (label, of_tile) in of_tiles.into_iter().flatten() {
            for (sum, part) in sums[label as usize].iter_mut().zip(of_tile) {
                *sum += f64::from(part);
            }
        }
        let mean = |&[color @ .., mass]: &[f64; 4]| color.map(|sum| sum / mass.max(1.0));
        WeightedRegions {
            labels,
            masses: sums.iter().map(|sums| sums[3]).collect(),
            colors: sums.iter().map(mean).collect(),
        }
    }

    /// Returns each label of the tile `index`, with its weighted sum of each channel and then the sum
    /// of its weights.
    fn sums_in_tile(&self, labels: &RunRows, index: usize) -> Vec<(u32, [f32; 4])> {
        let (tile, mut all) = (&self.tiles[index], Vec::new());
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                for (row, y) in tile.rows.clone().enumerate() {
                    let weights = (self.importance.as_ref())
                        .map_or(&[1.0; TILE_SIDE][..], |maps| &maps[index].row(row + 1)[1..]);
                    let pixels = self.patches[index].row(row, &(0..TILE_SIDE));
                    for (label, run) in labels
                        .row_in(y, &tile.columns)
                        .filter(|&(label, _)| label != 0)
                    {
                        let place = all.iter().position(|&(other, _)| other == label);
                        let place = place.unwrap_or_else(|| {
                            all.push((label, [[0.0; VECTOR]; 4]));
                            all.len() - 1
                        });
                        let run = run.start - tile.columns.start..run.end - tile.columns.start;
                        add_run(&mut all[place].1, pixels, weights, run);
                    }
                }
            },
        );
        let total = |(label, sums): (u32, [[f32; VECTOR]; 4])| {
            (label, sums.map(|lanes| lanes.iter().sum()))
        };
        all.into_iter().map(total).collect()
    }
}

/// Adds the columns `run` of one row of a tile to `sums`: each of the three planes of `pixels` times
/// the `weights`, and then the weights. Each sum is spread over the lanes of a vector.
#[inline(always)]
fn add_run(sums: &mut [[f32; VECTOR]; 4], pixels: [&[f32]; 3], weights: &[f32], run: Range<usize>) {
    let (len, mut totals) = (TILE_SIDE / VECTOR, *sums);
    let weights = vectors(weights, len);
    let pixels = [
        vectors(pixels[0], len),
        vectors(pixels[1], len),
        vectors(pixels[2], len),
    ];
    for at in run.start / VECTOR..run.end.div_ceil(VECTOR).min(len) {
        let first = ((at * VECTOR) as u32).wrapping_sub(run.start as u32);
        for x in 0..VECTOR {
            // A mask also keeps out the NaN of a pixel with no data, which a weight of 0 would not.
            let mask = u32::from(first.wrapping_add(x as u32) < run.len() as u32).wrapping_neg();
            let masked = |value: f32| f32::from_bits(value.to_bits() & mask);
            totals[0][x] += masked(weights[at][x] * pixels[0][at][x]);
            totals[1][x] += masked(weights[at][x] * pixels[1][at][x]);
            totals[2][x] += masked(weights[at][x] * pixels[2][at][x]);
            totals[3][x] += masked(weights[at][x]);
        }
    }
    *sums = totals;
}

/// Returns the start of `values` as `len` vectors.
#[inline(always)]
fn vectors(values: &[f32], len: usize) -> &[[f32; VECTOR]] {
    &values.as_chunks().0[..len]
}
