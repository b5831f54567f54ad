//! Choosing things by clicks, and cutting them out.
//!
//! Clicks compete across the graph of fine regions. Each region goes to the click with the cheapest
//! way to it, where a step costs more the stronger the border that it crosses.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::fmt;
use std::sync::Arc;

use super::curves::Curves;
use super::inks::{lab, squared_distance};
use super::{Regions, measure, paint};
use crate::error::Result;
use crate::options::{auto, check};
use crate::parallel;
use crate::raster::{Raster, Samples, Stored, with_type};
use crate::regions::{Forest, Labels, MergeTree};
use crate::shift::{Index, Lookup, Norm, Points};

/// What a step costs beside its border's strength: for each side of the picture that it covers, and
/// for each ΔE. These and the reach were tuned on the training photos of BSDS500.
const COST_PER_SIDE: f64 = 0.45;
const COST_PER_DELTA_E: f64 = 0.0015;
/// A click chooses nothing beyond this cost.
const REACH: f64 = 0.55;
/// A hole under this share of the chosen area, such as an eye, is chosen too unless it has a click.
const HOLE_SHARE: f64 = 0.05;

/// The clicks in one region.
struct Clicks {
    /// Whether each keeps. Those that drop come first, and so win a tie.
    keeps: Vec<bool>,
    /// Their places, if they disagree.
    places: Option<Index>,
}

impl Clicks {
    fn new(clicks: &BTreeMap<[usize; 2], bool>) -> Self {
        let mut clicks = Vec::from_iter(clicks);
        clicks.sort_by_key(|&(_, keeps)| keeps);
        let keeps: Vec<bool> = clicks.iter().map(|&(_, &keeps)| keeps).collect();
        let index = || {
            let places = clicks
                .iter()
                .flat_map(|(pixel, _)| pixel.map(|at| at as f64));
            let points = Points::new(2, Vec::from_iter(places)).ok()?;
            Index::new(points, Lookup::for_queries(keeps.len())).ok()
        };
        Self {
            places: (keeps.first() != keeps.last()).then(index).flatten(),
            keeps,
        }
    }

    /// Whether the one that is nearest to `place` keeps.
    fn keep_at(&self, place: [f64; 2]) -> bool {
        let nearest = |places: &Index| places.nearest(Norm::L2, &place);
        self.keeps[self.places.as_ref().map_or(0, nearest)]
    }
}

/// By the label of their region.
type ClicksByLabel = BTreeMap<usize, Clicks>;

/// The things in a picture that clicks have chosen. With only clicks that drop, all else is kept.
///
/// [`Pipeline::cutout`](crate::Pipeline::cutout) makes one from the options.
#[derive(Clone)]
pub struct Cutout {
    image: Raster,
    labels: Labels,
    /// For each label, 0 included, its neighbours and the cost of a step to each.
    steps: Vec<Vec<(usize, f64)>>,
    /// These two are from label 1 on.
    centroids: Vec<[f64; 2]>,
    areas: Vec<f64>,
    /// For each label that has clicks, their pixels and whether each keeps.
    clicks: BTreeMap<usize, BTreeMap<[usize; 2], bool>>,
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
            clicks: BTreeMap::new(),
        })
    }

    /// Keeps the thing at this column and row.
    ///
    /// # Errors
    ///
    /// If the point is outside the picture, or on a pixel with no data.
    pub fn keep(&mut self, x: usize, y: usize) -> Result<()> {
        self.click([x as i64, y as i64], true)
    }

    /// Drops the thing at this column and row.
    ///
    /// # Errors
    ///
    /// If the point is outside the picture.
    pub fn drop(&mut self, x: usize, y: usize) -> Result<()> {
        self.click([x as i64, y as i64], false)
    }

    pub(crate) fn click(&mut self, point: [i64; 2], keeps: bool) -> Result<()> {
        let [x, y] = check::pixel(point, [self.labels.width(), self.labels.height()])?;
        let label = self.labels.row(y)[x] as usize;
        check::kept_pixel([x, y], label != 0 || !keeps)?;
        if label != 0 {
            self.clicks.entry(label).or_default().insert([x, y], keeps);
        }
        Ok(())
    }

    /// Which pixels are kept, row by row. Every click is heeded.
    pub fn mask(&self) -> Vec<bool> {
        let by_label = self.clicks.iter();
        let clicks = by_label.map(|(&label, own)| (label, Clicks::new(own)));
        let clicks: ClicksByLabel = clicks.collect();
        let is_kept = self.kept_regions(&clicks);
        let mut contested = vec![None; is_kept.len()];
        for (&label, own) in &clicks {
            contested[label] = own.keeps.contains(&!is_kept[label]).then_some(own);
        }
        let mut mask = vec![false; self.image.pixels()];
        parallel::for_chunks(&mut mask, self.labels.width(), |y, row| {
            for (label, run) in self.labels.runs(y) {
                match contested[label] {
                    Some(own) => run.for_each(|x| row[x] = own.keep_at([x as f64, y as f64])),
                    None => row[run].fill(is_kept[label]),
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
        let mask = self.mask();
        let sides = parallel::tabulate(mask.len(), |at| if mask[at] { KEPT } else { DROPPED });
        let sides = Labels::from_parts(image.width(), image.height(), 2, sides);
        let curves = Curves::new(&sides, auto::curve_tolerance(image.pixels()));
        let coverage = paint::fill(&[0, 0, u8::MAX], &sides, Some(&curves));
        let coverage = u8::unwrap(&coverage).unwrap_or_default();

        let labels = self.labels.as_slice();
        let shows = parallel::tabulate(labels.len(), |at| coverage[at] != 0 && labels[at] != 0);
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

    /// Whether each region is kept, indexed by label.
    fn kept_regions(&self, clicks: &ClicksByLabel) -> Vec<bool> {
        let chooses_kept = clicks.values().any(|own| own.keeps.contains(&true));
        let winners = self.winners(clicks);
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
    fn winners(&self, clicks: &ClicksByLabel) -> Vec<Option<bool>> {
        let mut winners = vec![None; self.steps.len()];
        // Costs are not negative, so they order as their bits do.
        let start = |(&label, own): (&usize, &Clicks)| Reverse((0u64, label, own.keeps[0]));
        let mut queue: BinaryHeap<_> = clicks.iter().map(start).collect();
        while let Some(Reverse((bits, label, keeps))) = queue.pop() {
            if winners[label].is_some() {
                continue;
            }
            winners[label] = Some(keeps);
            for &(neighbour, step) in &self.steps[label] {
                let cost = f64::from_bits(bits) + step;
                if cost < REACH && winners[neighbour].is_none() {
                    let place = self.centroids[neighbour - 1];
                    let own = clicks.get(&label).map(|own| own.keep_at(place));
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
        let clicked = self.clicks.keys().map(|&label| label as u32);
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
    let alpha = |pixel: usize| {
        let full = own.map_or(T::TYPE.white(), |own| own[pixel].to_f64());
        T::nearest(full * (f64::from(coverage[pixel]) / 255.0))
    };
    let mut all = vec![T::zeroed(); coverage.len()];
    parallel::for_chunks(&mut all, 1, |pixel, out| out[0] = alpha(pixel));
    T::wrap(all)
}

impl fmt::Debug for Cutout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cutout")
            .field("image", &self.image)
            .field("clicks", &self.clicks)
            .finish_non_exhaustive()
    }
}
