//! Giving back the small things that flattening took: eyes, mouths and lettering.
//!
//! A spot is lighter or darker than the median around it. It stands out unless there is much more of
//! its kind: a wide surrounding of like colour that is rough too, as in gravel or leaves. All is
//! judged by luma, on a copy of about a megapixel.

use std::num::NonZero;

use image::GrayImage;
use imageproc::filter::median_filter;

use super::cutout::Prompter;
use crate::error::Result;
use crate::options::{DetailArea, Prompt, Settings};
use crate::parallel;
use crate::raster::{Grid, Map, Raster, Stored, each_type};
use crate::regions::{Forest, Labels};

/// The copy's longer side at most. The lengths below are in its pixels. All these were chosen by eye,
/// on photos of people.
const SIDE: NonZero<usize> = NonZero::new(1024).unwrap();
const MEDIAN_RADIUS: u32 = 5;
/// The surrounding is judged in cells, at every other one of them within the reach.
const CELL: usize = 4;
const REACH_CELLS: isize = 8;
/// In levels: the colours of two cells are alike within this, and no cell is rougher than that.
const LIKENESS: f32 = 8.0;
const MOST_ROUGHNESS: f32 = 12.0;
/// The weight that a cell has whatever its colour.
const ANY_COLOR: f32 = 0.15;
/// A spot's contrast must pass this, and so many times the roughness around it. In a place that was
/// named for detail, a dark one need only pass the third.
const LEAST_CONTRAST: f32 = 8.0;
const PER_ROUGHNESS: f32 = 7.5;
const NAMED_CONTRAST: f32 = 4.0;
/// A light spot needs so many times as much, as most are mere glints.
const OF_LIGHT: f32 = 1.8;
/// The blur of a named place's edge.
const FEATHER: f32 = 4.0;
/// A spot reaches as far as this score, and its core as far as that.
const RIM_AND_CORE: [f32; 2] = [0.9, 3.0];
/// The least sum of a spot's scores for each pixel of the copy, and the least area of any region.
const LEAST_MASS: f32 = 3.5e-5;
const LEAST_AREA: f64 = 3.0;
/// The share by which a spot's contrast is raised when it gets its ink.
const EMPHASIS: f64 = 0.45;

/// What stands out in a picture.
pub(crate) struct Details {
    /// The bands that show, from 1.
    bands: Vec<usize>,
    whole_size: [usize; 2],
    luma: Map,
    /// From the median.
    contrast: Map,
    /// What a dark spot's contrast must pass.
    threshold: Map,
}

/// `image` may be an area of a picture of the `whole` size, and is reduced as that would be.
fn small_screen(image: &Raster, whole: [usize; 2], bands: &[usize]) -> Result<Grid<[u8; 4]>> {
    let longest = whole[0].max(whole[1]);
    // Averaging every pixel would take longer than all the rest.
    let step = longest / (3 * SIDE.get() / 2);
    let thinned = NonZero::new(step).map_or_else(|| image.clone(), |step| image.thinned(step));
    let side = (image.width().max(image.height()) * SIDE.get()).div_ceil(longest);
    let screen = thinned
        .resized(NonZero::new(side).unwrap_or(SIDE))
        .for_screen(bands)?;
    Ok(Grid::new(
        screen.width() as usize,
        screen.as_chunks().0.to_vec(),
    ))
}

fn luma_of(screen: &Grid<[u8; 4]>) -> Map {
    let luma = |[red, green, blue, _]: [f32; 4]| 0.299 * red + 0.587 * green + 0.114 * blue;
    screen.map(|pixel| luma(pixel.map(f32::from))).blur(0.5)
}

fn in_cells(map: &Map) -> Map {
    let mean = |values: [f32; 4]| values.iter().sum::<f32>() / 4.0;
    (0..CELL.ilog2()).fold(map.clone(), |map, _| map.halved(mean))
}

/// The pixel of a grid of size `to` that lies where `pixel` does in one of size `from`.
fn scaled(pixel: [usize; 2], from: [usize; 2], to: [usize; 2]) -> [usize; 2] {
    [0, 1].map(|axis| (2 * pixel[axis] + 1) * to[axis] / (2 * from[axis]))
}

/// For each cell, how much rough ground of its colour lies around it.
fn roughness_around(screen: &Grid<[u8; 4]>, luma: &Map, contrast: &Map) -> Map {
    let roughness = in_cells(&contrast.map(f32::abs)).map(|own| own.min(MOST_ROUGHNESS));
    let chroma = |channel: usize| {
        screen
            .map(|pixel| f32::from(pixel[channel]))
            .zip(luma, |own, luma| 0.6 * (own - luma))
    };
    let planes =
        [luma.map(|own| 0.2 * own), chroma(0), chroma(2)].map(|plane| in_cells(&plane).blur(0.7));
    let colors = roughness.each(|cell| planes.each_ref().map(|plane| plane[cell] / LIKENESS));
    let (whole, steps) = (roughness.whole(), (-REACH_CELLS..=REACH_CELLS).step_by(2));
    let around = |index: usize| {
        let [x, y] = whole.pixel(index);
        let (mut sum, mut count) = (0.0, 0.0);
        for row in steps
            .clone()
            .filter_map(|down| y.checked_add_signed(down))
            .filter(|row| whole.rows.contains(row))
        {
            for column in steps
                .clone()
                .filter_map(|right| x.checked_add_signed(right))
                .filter(|own| whole.columns.contains(own))
            {
                let pairs = colors[[x, y]].into_iter().zip(colors[[column, row]]);
                let unlike: f32 = pairs.map(|(a, b)| (a - b) * (a - b)).sum();
                sum += (ANY_COLOR + (1.0 + unlike).powi(-2)) * roughness[[column, row]];
                count += 1.0 + ANY_COLOR;
            }
        }
        sum / count
    };
    Grid::new(roughness.width, parallel::tabulate(whole.pixels(), around))
}

/// For each pixel of `copy`, how far it lies in one of the `places` of a picture of that `size`.
fn named(places: &[DetailArea], sam: Option<&Prompter>, size: [usize; 2], copy: &Map) -> Map {
    let mut is_named = Map::filled(copy.size(), 0.0);
    for place in places {
        let thing = |prompt: &Prompt| sam.map(|sam| sam.choose(&[*prompt], size));
        let thing = match place {
            DetailArea::Prompt(prompt @ Prompt::Click { .. }) => thing(prompt),
            _ => None,
        };
        let holds = |pixel: [usize; 2]| match (place, scaled(pixel, copy.size(), size)) {
            (DetailArea::Prompt(Prompt::Box([first, end])), own) => {
                (0..2).all(|axis| (first[axis]..end[axis]).contains(&(own[axis] as i64)))
            }
            (DetailArea::Prompt(_), own) => thing.as_ref().is_some_and(|thing| thing[own] != 0),
            (DetailArea::Mask(mask, _), _) => {
                let [x, y] = scaled(pixel, copy.size(), [mask.width(), mask.height()]);
                mask.samples.get(y * mask.width() + x) != 0.0
            }
        };
        copy.whole()
            .each_pixel()
            .filter(|&pixel| holds(pixel))
            .for_each(|pixel| is_named[pixel] = 1.0);
    }
    // It fades outside the place, and not within.
    is_named.blur(FEATHER).map(|own| (2.0 * own).min(1.0))
}

impl Details {
    /// `sam` finds the things that points mean.
    pub fn new(
        image: &Raster,
        whole_size: [usize; 2],
        bands: Vec<usize>,
        places: &[DetailArea],
        sam: Option<&Prompter>,
    ) -> Result<Self> {
        let screen = small_screen(image, whole_size, &bands)?;
        let luma = luma_of(&screen);
        let [width, height] = luma.size();
        let grey = GrayImage::from_fn(width as u32, height as u32, |x, y| {
            [luma[[x as usize, y as usize]].round() as u8].into()
        });
        let medians = Grid::new(
            width,
            median_filter(&grey, MEDIAN_RADIUS, MEDIAN_RADIUS).into_raw(),
        );
        let contrast = luma.zip(&medians.map(f32::from), |own, median| own - median);
        let roughness = roughness_around(&screen, &luma, &contrast);
        let mut threshold = luma
            .each(|pixel| LEAST_CONTRAST.max(PER_ROUGHNESS * roughness.interpolate(pixel, CELL)));
        if !places.is_empty() {
            let named = named(places, sam, [image.width(), image.height()], &luma);
            threshold = threshold.zip(&named, |usual, share| {
                usual + share * (NAMED_CONTRAST - usual)
            });
        }
        Ok(Self {
            bands,
            whole_size,
            luma,
            contrast,
            threshold,
        })
    }

    /// How far each pixel stands out and is missing from the `flat` luma, in thresholds. It is negative
    /// in a dark spot.
    fn scores(&self, flat: &Map) -> Map {
        self.luma.each(|pixel| {
            let (contrast, lost) = (self.contrast[pixel], self.luma[pixel] - flat[pixel]);
            let threshold = match contrast > 0.0 {
                true => OF_LIGHT * self.threshold[pixel].max(LEAST_CONTRAST),
                false => self.threshold[pixel],
            };
            let both = contrast.abs().min(1.5 * lost.abs()).copysign(contrast);
            if contrast * lost > 0.0 {
                both / threshold
            } else {
                0.0
            }
        })
    }

    /// The copy's pixels for each of a picture of this size.
    fn scale(&self, size: [usize; 2]) -> [f32; 2] {
        [0, 1].map(|axis| self.luma.size()[axis] as f32 / size[axis] as f32)
    }

    /// `smoothed` with the spots of `image` blended back in.
    pub fn in_picture(&self, image: &Raster, mut smoothed: Raster) -> Result<Raster> {
        let scores = self.scores(&luma_of(&small_screen(
            &smoothed,
            self.whole_size,
            &self.bands,
        )?));
        let shares = scores
            .map(|score| (2.5 * score.abs() - 1.5).clamp(0.0, 1.0))
            .blur(1.0);
        let size = [image.width(), image.height()];
        let shares = shares.enlarged(size, self.scale(size), |share| (2.0 * 255.0 * share) as u8);
        let bands = image.bands();
        each_type!(std::sync::Arc::make_mut(&mut smoothed.samples), values => parallel::for_chunks(values, size[0] * bands, |y, row| {
            for (x, &share) in shares.row(y).iter().enumerate().filter(|(_, share)| **share > 0) {
                for at in x * bands..(x + 1) * bands {
                    let (flat, own) = (row[at].to_f64(), image.samples.get(y * row.len() + at));
                    if (own - flat).is_finite() {
                        row[at] = Stored::nearest(flat + (own - flat) * f64::from(share) / 255.0);
                    }
                }
            }
        }));
        Ok(smoothed)
    }

    /// `labels` with a region for each spot.
    pub fn in_regions(&self, labels: &Labels) -> Labels {
        let size = [labels.width(), labels.height()];
        let [across, down] = self.scale(size);
        let least_mass =
            LEAST_MASS * across * down * (self.whole_size[0] * self.whole_size[1]) as f32;
        let scores = without_faint_spots(self.scores(&self.mean_luma(labels)), least_mass);
        let tier = |score: f32| {
            RIM_AND_CORE
                .iter()
                .filter(|&&least| score.abs() > least)
                .count() as u8
        };
        let tiers = scores.enlarged(size, self.scale(size), |score| {
            2 * tier(score) + u8::from(score > 0.0)
        });
        let count = labels.count();
        let marked = parallel::tabulate(tiers.values.len(), |pixel| {
            match (labels.as_slice()[pixel], tiers.values[pixel]) {
                (label @ 0, _) | (label, 0 | 1) => label,
                (_, tier) => count as u32 + u32::from(tier),
            }
        });
        let pieces = Labels::from_parts(size[0], size[1], count + 5, marked).pieces();
        without_crumbs(&pieces, LEAST_AREA / f64::from(across * down))
    }

    /// Of each pixel's region.
    fn mean_luma(&self, labels: &Labels) -> Map {
        let owners = self.luma.each(|pixel| {
            let [x, y] = scaled(pixel, self.luma.size(), [labels.width(), labels.height()]);
            labels.row(y)[x] as usize
        });
        let mut sums = vec![[0.0; 2]; labels.count() + 1];
        for (&label, &luma) in owners.values.iter().zip(&self.luma.values) {
            sums[label] = [sums[label][0] + f64::from(luma), sums[label][1] + 1.0];
        }
        owners
            .map(|label| (sums[label][0] / sums[label][1]) as f32)
            .blur(0.5)
    }
}

fn without_faint_spots(scores: Map, least_mass: f32) -> Map {
    let [width, height] = scores.size();
    let side = |score: f32| u32::from(score.abs() > RIM_AND_CORE[0]) << u32::from(score > 0.0);
    let spots = Labels::from_parts(width, height, 2, scores.map(side).values).pieces();
    let mut masses = vec![0.0; spots.count() + 1];
    let pixels = spots
        .as_slice()
        .iter()
        .map(|&spot| spot as usize)
        .zip(&scores.values);
    pixels
        .clone()
        .for_each(|(spot, score)| masses[spot] += score.abs());
    let kept = pixels.map(|(spot, &score)| {
        if spot == 0 || masses[spot] >= least_mass {
            score
        } else {
            0.0
        }
    });
    Grid::new(width, kept.collect())
}

/// A region under the `least` area joins the first neighbour that a row has beside it.
fn without_crumbs(labels: &Labels, least: f64) -> Labels {
    let mut is_crumb = Vec::from_iter(
        [false]
            .into_iter()
            .chain(labels.areas().into_iter().map(|area| area < least)),
    );
    let mut forest = Forest::new(is_crumb.len());
    for y in 0..labels.height() {
        let mut before = 0;
        for (label, _) in labels.runs(y) {
            if before != 0
                && label != 0
                && (std::mem::take(&mut is_crumb[label]) || std::mem::take(&mut is_crumb[before]))
            {
                forest.join(before as u32, label as u32);
            }
            before = label;
        }
    }
    let (table, count) = forest.into_numbers();
    labels.relabelled(&table, count - 1)
}

impl super::Regions {
    /// With the means of any spots pushed away from their neighbours'. Inks
    /// that are chosen for these tell a spot from its ground.
    pub(crate) fn emphasised(&self, settings: &Settings) -> Self {
        if !(settings.keeps_detail() && settings.has_palette()) {
            return self.clone();
        }
        let least = settings.min_size();
        let (bands, means, areas) = (self.image.bands(), self.means(), self.labels.areas());
        let mut around = vec![[0.0; 2]; means.len()];
        for border in self.labels.adjacency() {
            let [a, b] = border.labels().map(|label| label as usize);
            for (own, other) in [(a, b), (b, a)]
                .into_iter()
                .filter(|(own, _)| areas[own - 1] < least as f64)
            {
                for (band, [sum, length]) in around[own * bands..][..bands].iter_mut().enumerate() {
                    *sum += border.length() as f64 * means[other * bands + band];
                    *length += border.length() as f64;
                }
            }
        }
        let pushed = |(&mean, [sum, length]): (&f64, [f64; 2])| match length > 0.0 {
            true => mean + EMPHASIS * (mean - sum / length),
            false => mean,
        };
        Self {
            means: Vec::from_iter(means.iter().zip(around).map(pushed)).into(),
            spot_area: least as f64,
            ..self.clone()
        }
    }
}
