//! Choosing things among the fine regions.
//!
//! Clicks compete across the graph of fine regions. Each region goes to the click with the cheapest
//! way to it, where a step costs more the stronger the border that it crosses.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::{Alpha, KEPT};
use crate::describe::inks::{lab, squared_distance};
use crate::describe::{Regions, measure};
use crate::error::Result;
use crate::options::{Point, Prompt};
use crate::parallel;
use crate::raster::{Grid, Raster};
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
/// A hole in what is dropped is a thing of its own if every step into it costs more than this.
const THING_STEP: f64 = 0.25;
/// A region with less than this share of it in a box is outside.
const BOXED_SHARE: f64 = 0.8;
/// The heart of a box is the regions that are furthest from its outside, up to this share of it.
const HEART_SHARE: f64 = 0.3;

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

pub(crate) struct Graph {
    labels: Labels,
    /// For each label, 0 included, its neighbours and the cost of a step to each.
    steps: Vec<Vec<(usize, f64)>>,
    /// These two are from label 1 on.
    centroids: Vec<[f64; 2]>,
    areas: Vec<f64>,
}

/// Where a search starts or has got to: its cost, its label and whether it keeps.
type Arrival = (f64, usize, bool);

impl Graph {
    pub fn new(image: &Raster, tree: &MergeTree) -> Result<Self> {
        let regions = Regions::new(image, tree.fine())?;
        let labels = tree.fine().clone();
        let (colors, centroids) =
            rayon::join(|| regions.mean_colors(), || measure::centroids(&labels));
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
            areas: labels.areas(),
            labels,
            steps,
            centroids,
        })
    }

    pub(super) fn choose(&self, prompts: &[Prompt]) -> Alpha {
        let mut by_label: BTreeMap<usize, BTreeMap<[usize; 2], bool>> = BTreeMap::new();
        let mut boxes = Vec::new();
        for &prompt in prompts {
            match prompt {
                Prompt::Box(corners) => boxes.push(corners),
                Prompt::Click { point, keeps } => {
                    let [x, y] = point.map(|at| at as usize);
                    let label = self.labels.row(y)[x] as usize;
                    by_label.entry(label).or_default().insert([x, y], keeps);
                }
            }
        }
        by_label.remove(&0);
        let clicks = by_label
            .iter()
            .map(|(&label, own)| (label, Clicks::new(own)));
        let clicks: ClicksByLabel = clicks.collect();
        let is_kept = self.kept_regions(&clicks, &boxes);

        let mut contested = vec![None; is_kept.len()];
        for (&label, own) in &clicks {
            contested[label] = own.keeps.contains(&!is_kept[label]).then_some(own);
        }
        let mut mask = Grid::filled([self.labels.width(), self.labels.height()], 0);
        parallel::for_chunks(&mut mask.values, mask.width, |y, row| {
            for (label, run) in self.labels.runs(y) {
                match contested[label] {
                    Some(own) => run
                        .for_each(|x| row[x] = KEPT * u8::from(own.keep_at([x as f64, y as f64]))),
                    None => row[run].fill(KEPT * u8::from(is_kept[label])),
                }
            }
        });
        mask
    }

    /// Whether each region is kept, indexed by label.
    fn kept_regions(&self, clicks: &ClicksByLabel, boxes: &[[Point; 2]]) -> Vec<bool> {
        let chooses_kept =
            !boxes.is_empty() || clicks.values().any(|own| own.keeps.contains(&true));
        let of_clicks = Vec::from_iter(
            clicks
                .iter()
                .map(|(&label, own)| (0.0, label, own.keeps[0])),
        );
        let mut is_chosen = vec![false; self.steps.len()];
        let mut choose = |arrivals: Vec<Arrival>| {
            for (_, label, keeps) in arrivals {
                is_chosen[label] |= keeps == chooses_kept;
            }
        };
        choose(self.search(&of_clicks, clicks, REACH));
        for &corners in boxes {
            let mut starts = self.starts_of_box(corners);
            starts.retain(|(_, label, _)| !clicks.contains_key(label));
            choose(self.search(&[&starts[..], &of_clicks].concat(), clicks, f64::INFINITY));
        }
        self.fill_holes(&mut is_chosen, clicks, chooses_kept);
        let mut is_kept = Vec::from_iter(is_chosen.iter().map(|&chosen| chosen == chooses_kept));
        is_kept[0] = false;
        is_kept
    }

    /// A box drops the regions outside it, and keeps those at its heart.
    fn starts_of_box(&self, [first, end]: [Point; 2]) -> Vec<Arrival> {
        let size = [self.labels.width(), self.labels.height()];
        let [columns, rows] =
            [0, 1].map(|axis| first[axis].max(0) as usize..size[axis].min(end[axis] as usize));
        let mut boxed = vec![0.0; self.steps.len()];
        for (label, run) in rows.clone().flat_map(|y| self.labels.runs_in(y, &columns)) {
            boxed[label] += run.len() as f64;
        }
        let is_outside = |&label: &usize| boxed[label] < BOXED_SHARE * self.areas[label - 1];
        let mut outside = Vec::from_iter((1..boxed.len()).filter(is_outside));
        if outside.is_empty() {
            let along_edge = self.labels.along_edge().filter(|&label| label != 0);
            outside.extend(along_edge.map(|label| label as usize));
        }
        let mut starts = Vec::from_iter(outside.into_iter().map(|label| (0.0, label, false)));
        let arrivals = self.search(&starts, &ClicksByLabel::new(), f64::INFINITY);
        let mut room = HEART_SHARE * (columns.len() * rows.len()) as f64;
        for (cost, label, _) in arrivals.into_iter().rev() {
            if cost > 0.0 && room > 0.0 {
                starts.push((0.0, label, true));
                room -= boxed[label];
            }
        }
        starts
    }

    /// Dijkstra's search from all starts at once. Gives the first to arrive at each label, in order.
    fn search(&self, starts: &[Arrival], clicks: &ClicksByLabel, reach: f64) -> Vec<Arrival> {
        let mut arrivals = Vec::new();
        let mut is_reached = vec![false; self.steps.len()];
        // Costs are not negative, so they order as their bits do.
        let entry = |(cost, label, keeps): Arrival| Reverse((cost.to_bits(), label, keeps));
        let mut queue: BinaryHeap<_> = starts.iter().copied().map(entry).collect();
        while let Some(Reverse((bits, label, keeps))) = queue.pop() {
            if std::mem::replace(&mut is_reached[label], true) {
                continue;
            }
            arrivals.push((f64::from_bits(bits), label, keeps));
            for &(neighbour, step) in &self.steps[label] {
                let cost = f64::from_bits(bits) + step;
                if cost < reach && !is_reached[neighbour] {
                    let place = self.centroids[neighbour - 1];
                    let own = clicks.get(&label).map(|own| own.keep_at(place));
                    queue.push(entry((cost, neighbour, own.unwrap_or(keeps))));
                }
            }
        }
        arrivals
    }

    fn fill_holes(&self, is_chosen: &mut [bool], clicks: &ClicksByLabel, chooses_kept: bool) {
        let mut rest = Forest::new(is_chosen.len());
        for label in (1..is_chosen.len()).filter(|&label| !is_chosen[label]) {
            for &(neighbour, _) in self.steps[label].iter().filter(|step| !is_chosen[step.0]) {
                rest.join(label as u32, neighbour as u32);
            }
        }
        // What reaches the frame or holds a click is no hole, and goes with label 0.
        let clicked = clicks.keys().map(|&label| label as u32);
        for label in self.labels.along_edge().chain(clicked) {
            rest.join(0, label);
        }
        let (piece_of, pieces) = rest.into_numbers();
        let mut areas = vec![0.0; pieces];
        let mut is_thing = vec![!chooses_kept; pieces];
        let mut chosen_area = 0.0;
        for (label, area) in (1..).zip(&self.areas) {
            let piece = piece_of[label] as usize;
            areas[piece] += area;
            is_thing[piece] &= (self.steps[label].iter())
                .all(|&(other, cost)| !is_chosen[other] || cost > THING_STEP);
            chosen_area += if is_chosen[label] { *area } else { 0.0 };
        }
        for (chosen, piece) in is_chosen.iter_mut().zip(piece_of) {
            let piece = piece as usize;
            *chosen |= piece != 0 && !is_thing[piece] && areas[piece] < HOLE_SHARE * chosen_area;
        }
    }
}
