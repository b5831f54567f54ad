//! Choosing things by clicks, and cutting them out.
//!
//! Clicks compete across the graph of fine regions. Each region goes to the click with the cheapest
//! way to it, where a step costs more the stronger the border that it crosses.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;

use super::curves::{Curves, tolerance_for};
use super::inks::{lab, squared_distance};
use super::{Regions, measure, paint};
use crate::error::{Result, ensure};
use crate::raster::{Raster, Samples, Stored, with_type};
use crate::regions::{Forest, Labels, MergeTree};

/// What a step costs beside its border's strength: for each side of the picture that it covers, and
/// for each ΔE. These and the reach were tuned on the training photos of BSDS500.
const COST_PER_SIDE: f64 = 0.45;
const COST_PER_DELTA_E: f64 = 0.0015;
/// A click chooses nothing beyond this cost.
const REACH: f64 = 0.55;
/// A hole under this share of the chosen area, such as an eye, is chosen too unless it has a click.
const HOLE_SHARE: f64 = 0.05;

#[derive(Debug, Clone, Copy)]
struct Click {
    pixel: [usize; 2],
    label: usize,
    keeps: bool,
}

/// The things in a picture that clicks have chosen. With only clicks that drop, all else is kept.
///
/// ```
/// use modeseek::{Cutout, MergeBy, Options};
///
/// let photo = image::open("samples/coffee.png")?;
/// let tree = modeseek::segment(&photo, &Options::new().fast(true))?.tree(MergeBy::Objects)?;
/// let mut cutout = Cutout::new(&photo, &tree)?;
/// cutout.keep(290, 140)?;
/// cutout.drop(20, 380)?;
/// let picture = cutout.picture().into_image()?.into_rgba8();
/// assert_eq!([picture[(290, 140)][3], picture[(20, 380)][3]], [255, 0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Cutout {
    image: Raster,
    labels: Labels,
    /// For each label, 0 included, its neighbours and the cost of a step to each.
    steps: Vec<Vec<(usize, f64)>>,
    /// These two are from label 1 on.
    centroids: Vec<[f64; 2]>,
    areas: Vec<f64>,
    clicks: Vec<Click>,
}

impl Cutout {
    /// With no clicks yet. `tree` is of `image`, and works best by objects.
    ///
    /// # Errors
    ///
    /// If the two differ in size.
    pub fn new(image: impl Into<Raster>, tree: &MergeTree) -> Result<Self> {
        let regions = Regions::new(image, tree.fine())?;
        let labels = tree.fine().clone();
        let (colors, centroids) =
            rayon::join(|| regions.display_colors(), || measure::centroids(&labels));
        let side = (regions.image.pixels() as f64).sqrt();
        let borders = labels.adjacency();
        let mut steps = vec![Vec::new(); labels.count() + 1];
        for (border, strength) in borders.iter().zip(tree.strengths(&borders)) {
            let [a, b] = border.labels().map(|label| label as usize);
            let distance = squared_distance(&centroids[a - 1], &centroids[b - 1]).sqrt();
            let delta_e = squared_distance(&lab(colors[a - 1]), &lab(colors[b - 1])).sqrt();
            let cost = strength * strength.sqrt()
                + COST_PER_SIDE * distance / side
                + COST_PER_DELTA_E * delta_e;
            steps[a].push((b, cost));
            steps[b].push((a, cost));
        }
        Ok(Self {
            image: regions.image,
            areas: labels.areas(),
            labels,
            steps,
            centroids,
            clicks: Vec::new(),
        })
    }

    /// Keeps the thing at this column and row.
    ///
    /// # Errors
    ///
    /// If the point is outside the picture, or on a pixel with no data.
    pub fn keep(&mut self, x: usize, y: usize) -> Result<()> {
        self.click([x, y], true)
    }

    /// Drops the thing at this column and row.
    ///
    /// # Errors
    ///
    /// If the point is outside the picture.
    pub fn drop(&mut self, x: usize, y: usize) -> Result<()> {
        self.click([x, y], false)
    }

    fn click(&mut self, pixel: [usize; 2], keeps: bool) -> Result<()> {
        let [x, y] = pixel;
        let width = self.labels.width();
        let height = self.labels.height();
        ensure!(
            x < width && y < height,
            InvalidOption,
            "the point {x},{y} is outside the picture, which is {width}×{height}; points count from 0,0 at the top left"
        );
        let label = self.labels.row(y)[x] as usize;
        ensure!(
            label != 0 || !keeps,
            InvalidOption,
            "the point {x},{y} is on a pixel with no data"
        );
        self.clicks.retain(|earlier| earlier.pixel != pixel);
        if label != 0 {
            self.clicks.push(Click {
                pixel,
                label,
                keeps,
            });
        }
        Ok(())
    }

    /// Which pixels are kept, row by row. Every click is heeded.
    pub fn mask(&self) -> Vec<bool> {
        let is_kept = self.kept_regions();
        let mut is_contested = vec![false; is_kept.len()];
        for click in &self.clicks {
            is_contested[click.label] |= click.keeps != is_kept[click.label];
        }
        let mut mask = vec![false; self.image.pixels()];
        let rows = mask.par_chunks_mut(self.labels.width()).enumerate();
        rows.for_each(|(y, row)| {
            for (label, run) in self.labels.runs(y) {
                row[run.clone()].fill(is_kept[label]);
                for x in run.take_while(|_| is_contested[label]) {
                    row[x] = self.nearest_click(label, [x as f64, y as f64]) == Some(true);
                }
            }
        });
        mask
    }

    /// The image with all but the kept things transparent, and a smooth edge.
    pub fn picture(&self) -> Raster {
        const DROPPED: u32 = 1;
        const KEPT: u32 = 2;
        let image = &self.image;
        let sides = self
            .mask()
            .into_par_iter()
            .map(|keeps| if keeps { KEPT } else { DROPPED });
        let sides = Labels::from_parts(image.width(), image.height(), 2, sides.collect());
        let curves = Curves::new(&sides, tolerance_for(image.pixels()));
        let coverage = paint::fill(&[0, 0, u8::MAX], &sides, Some(&curves));
        let coverage = u8::unwrap(&coverage).unwrap_or_default();

        let pixels = coverage.par_iter().zip(self.labels.as_slice());
        let shows: Vec<bool> = pixels
            .map(|(&share, &label)| share != 0 && label != 0)
            .collect();
        let mut whole = image.clone();
        whole.alpha = Some(Arc::new(
            with_type!(image.sample_type(), T => covered::<T>(image, coverage)),
        ));
        whole.result(
            image.bands(),
            Samples::clone(&image.samples),
            Some(Arc::new(shows)),
        )
    }

    /// Whether the click in a region that is nearest to `place` keeps. `None` if it has no click.
    fn nearest_click(&self, label: usize, place: [f64; 2]) -> Option<bool> {
        let distance = |click: &&Click| {
            let pixel = click.pixel.map(|index| index as f64);
            (squared_distance(&pixel, &place).to_bits(), click.keeps)
        };
        let own = self.clicks.iter().filter(|click| click.label == label);
        own.min_by_key(distance).map(|click| click.keeps)
    }

    /// For each label, 0 included.
    fn kept_regions(&self) -> Vec<bool> {
        let chooses_kept = self.clicks.iter().any(|click| click.keeps);
        let winners = self.winners();
        let mut is_chosen: Vec<bool> = winners
            .iter()
            .map(|&winner| winner == Some(chooses_kept))
            .collect();
        self.fill_holes(&mut is_chosen);
        let mut is_kept: Vec<bool> = is_chosen
            .iter()
            .map(|&chosen| chosen == chooses_kept)
            .collect();
        is_kept[0] = false;
        is_kept
    }

    /// Dijkstra's search from all clicks at once. For each label, whether the first to arrive
    /// keeps.
    fn winners(&self) -> Vec<Option<bool>> {
        let mut winners = vec![None; self.steps.len()];
        // Costs are not negative, so they order as their bits do.
        let start = |click: &Click| Reverse((0u64, click.label, click.keeps));
        let mut queue: BinaryHeap<_> = self.clicks.iter().map(start).collect();
        while let Some(Reverse((bits, label, keeps))) = queue.pop() {
            if winners[label].is_some() {
                continue;
            }
            winners[label] = Some(keeps);
            for &(neighbour, step) in &self.steps[label] {
                let cost = f64::from_bits(bits) + step;
                if cost < REACH && winners[neighbour].is_none() {
                    let own = self.nearest_click(label, self.centroids[neighbour - 1]);
                    queue.push(Reverse((cost.to_bits(), neighbour, own.unwrap_or(keeps))));
                }
            }
        }
        winners
    }

    fn fill_holes(&self, is_chosen: &mut [bool]) {
        let mut rest = Forest::new(is_chosen.len());
        for label in (1..is_chosen.len()).filter(|&label| !is_chosen[label]) {
            for &(neighbour, _) in self.steps[label].iter().filter(|step| !is_chosen[step.0]) {
                rest.join(label as u32, neighbour as u32);
            }
        }
        // What reaches the frame or holds a click is no hole, and goes with label 0.
        let rows = (0..self.labels.height()).map(|y| self.labels.row(y));
        let sides = rows.flat_map(|row| [row[0], row[row.len() - 1]]);
        let ends = [0, self.labels.height() - 1]
            .map(|y| self.labels.row(y))
            .concat();
        let clicked = self.clicks.iter().map(|click| click.label as u32);
        for label in sides.chain(ends).chain(clicked) {
            rest.join(0, label);
        }
        let (piece_of, pieces) = rest.into_numbers();
        let mut areas = vec![0.0; pieces];
        let mut chosen_area = 0.0;
        for (label, area) in (1..).zip(&self.areas) {
            areas[piece_of[label] as usize] += area;
            chosen_area += if is_chosen[label] { *area } else { 0.0 };
        }
        for (chosen, &piece) in is_chosen.iter_mut().zip(&piece_of) {
            *chosen |= piece != 0 && areas[piece as usize] < HOLE_SHARE * chosen_area;
        }
    }
}

/// The image's alpha, or else full opacity, times `coverage`.
fn covered<T: Stored>(image: &Raster, coverage: &[u8]) -> Samples {
    let own = image.alpha.as_deref().and_then(T::unwrap);
    let alpha = |(pixel, &share): (usize, &u8)| {
        let full = own.map_or(T::TYPE.white(), |own| own[pixel].to_f64());
        T::nearest(full * (f64::from(share) / 255.0))
    };
    T::wrap(coverage.par_iter().enumerate().map(alpha).collect())
}

impl fmt::Debug for Cutout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cutout")
            .field("image", &self.image)
            .field("clicks", &self.clicks)
            .finish_non_exhaustive()
    }
}
