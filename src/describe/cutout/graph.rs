//! Selects objects without a neural network, by geodesic distance in the graph of fine regions.
//!
//! Each region goes to the click with the cheapest path to it, found by Dijkstra's algorithm. A
//! step between neighbours costs more the stronger their border is in the merge tree. A box acts as
//! clicks that drop the regions outside it, and keep those deepest inside.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::{Alpha, KEPT};
use crate::describe::inks::lab;
use crate::describe::{Regions, measure};
use crate::error::Result;
use crate::kmeans::squared_distance;
use crate::options::{Point, Prompt};
use crate::parallel;
use crate::raster::{Grid, Raster};
use crate::regions::{Forest, Labels, MergeTree};
use crate::shift::{Index, Lookup, Norm, Points};

/// Cost of a step between two neighbouring regions whose centroids lie the image's side apart. It
/// is added to the cost of their border. A larger value keeps a selection closer to its click.
/// Tuned on the training photos of BSDS500.
const COST_PER_SIDE: f64 = 0.45;
/// Cost of a step between two neighbouring regions, for each ΔE between their mean colours. A
/// larger value makes colour count for more. Tuned on the training photos of BSDS500.
const COST_PER_DELTA_E: f64 = 0.0015;
/// Cost of the cheapest path from a clicked region through its neighbours, beyond which a region is
/// not selected. Each step costs more for a stronger border, a greater distance and another colour.
/// A larger value selects more with each click. Tuned on the training photos of BSDS500.
const MAX_CLICK_COST: f64 = 0.55;
/// Fraction of the selected area below which a hole without a click, such as an eye, is selected
/// too. A larger value fills larger holes. Set by hand.
const MAX_HOLE_SHARE: f64 = 0.05;
/// Cost that crossing each border of an island in the dropped area must exceed, for the island to
/// be kept as a separate object. The cost grows with the strength of the border. A larger value
/// keeps fewer. Set by hand.
const MIN_OBJECT_STEP: f64 = 0.25;
/// Fraction of a region that must lie in a box for it to count as inside. A larger value drops more
/// regions that the box cuts. Set by hand.
const MIN_BOXED_SHARE: f64 = 0.8;
/// Fraction of a box's area that is certainly kept, made of the regions geodesically furthest from
/// its outside. A larger value keeps more. Set by hand.
const CORE_SHARE: f64 = 0.3;

/// The clicks that fall in one region.
struct Clicks {
    /// Whether each click asks to keep what it hits, and not to drop it. Dropping clicks come
    /// first, and so win ties.
    keeps: Vec<bool>,
    /// A spatial index of the clicks, which exists only if some keep and others drop.
    positions: Option<Index>,
}

impl Clicks {
    /// Collects clicks from a map of each clicked pixel to whether it is kept.
    fn new(clicks: &BTreeMap<[usize; 2], bool>) -> Self {
        let mut clicks = Vec::from_iter(clicks);
        clicks.sort_by_key(|&(_, keeps)| keeps);
        let keeps: Vec<bool> = clicks.iter().map(|&(_, &keeps)| keeps).collect();
        let index = || {
            let positions = clicks
                .iter()
                .flat_map(|(pixel, _)| pixel.map(|at| at as f64));
            let points = Points::new(2, Vec::from_iter(positions)).ok()?;
            Index::new(points, Lookup::for_queries(keeps.len())).ok()
        };
        Self {
            positions: (keeps.first() != keeps.last()).then(index).flatten(),
            keeps,
        }
    }

    /// Returns whether the click nearest to `position`, a column and a row, is one that keeps.
    fn keep_at(&self, position: [f64; 2]) -> bool {
        let nearest = |positions: &Index| positions.nearest(Norm::L2, &position);
        self.keeps[self.positions.as_ref().map_or(0, nearest)]
    }
}

/// The clicks of each clicked region, by the region's label.
type ClicksByLabel = BTreeMap<usize, Clicks>;

/// The adjacency graph of an image's over-segmentation, with a cost for the step between any two
/// neighbours.
pub(crate) struct ClickGraph {
    labels: Labels,
    /// Each region's neighbours and the cost of the step to each, indexed by label.
    steps: Vec<Vec<(usize, f64)>>,
    /// Centroid of each region, starting with label 1.
    centroids: Vec<[f64; 2]>,
    /// Number of pixels in each region, starting with label 1.
    areas: Vec<f64>,
}

/// The end of a path in the region graph: its cost, the label that it has reached, and whether it
/// comes from a click or box that keeps.
type Arrival = (f64, usize, bool);

impl ClickGraph {
    /// Builds the graph of the regions that are the leaves of `tree`. Fails if `image` has another
    /// size.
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

    /// Returns the binary mask that `prompts` select, of which no box may drop. A region with both
    /// kinds of click is divided between them by distance.
    pub(super) fn choose(&self, prompts: &[Prompt]) -> Alpha {
        let mut by_label: BTreeMap<usize, BTreeMap<[usize; 2], bool>> = BTreeMap::new();
        let mut boxes = Vec::new();
        for &prompt in prompts {
            match prompt {
                Prompt::Box { corners, .. } => boxes.push(corners),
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
            .map(|(&label, inside)| (label, Clicks::new(inside)));
        let clicks: ClicksByLabel = clicks.collect();
        let is_kept = self.kept_regions(&clicks, &boxes);

        let mut contested = vec![None; is_kept.len()];
        for (&label, inside) in &clicks {
            contested[label] = inside.keeps.contains(&!is_kept[label]).then_some(inside);
        }
        let mut mask = Grid::filled([self.labels.width(), self.labels.height()], 0);
        parallel::for_chunks(&mut mask.values, mask.width, |y, row| {
            for (label, run) in self.labels.runs(y) {
                match contested[label] {
                    Some(inside) => run.for_each(|x| {
                        row[x] = KEPT * u8::from(inside.keep_at([x as f64, y as f64]))
                    }),
                    None => row[run].fill(KEPT * u8::from(is_kept[label])),
                }
            }
        });
        mask
    }

    /// Returns whether each region is kept, indexed by label.
    fn kept_regions(&self, clicks: &ClicksByLabel, boxes: &[[Point; 2]]) -> Vec<bool> {
        let chooses_kept =
            !boxes.is_empty() || clicks.values().any(|inside| inside.keeps.contains(&true));
        let start = |(&label, clicks): (&usize, &Clicks)| (0.0, label, clicks.keeps[0]);
        let of_clicks = Vec::from_iter(clicks.iter().map(start));
        let mut is_chosen = vec![false; self.steps.len()];
        let mut choose = |arrivals: Vec<Arrival>| {
            for (_, label, keeps) in arrivals {
                is_chosen[label] |= keeps == chooses_kept;
            }
        };
        choose(self.search(&of_clicks, clicks, MAX_CLICK_COST));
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

    /// Returns the seeds of the shortest-path search that a user's box stands for: dropping ones in
    /// the regions outside it, and keeping ones in its core. If no region is outside, those along
    /// the image's border are dropped.
    fn starts_of_box(&self, [first, end]: [Point; 2]) -> Vec<Arrival> {
        let size = [self.labels.width(), self.labels.height()];
        let [columns, rows] =
            [0, 1].map(|axis| first[axis].max(0) as usize..size[axis].min(end[axis] as usize));
        let mut boxed = vec![0.0; self.steps.len()];
        for (label, run) in rows.clone().flat_map(|y| self.labels.runs_in(y, &columns)) {
            boxed[label] += run.len() as f64;
        }
        let is_outside = |&label: &usize| boxed[label] < MIN_BOXED_SHARE * self.areas[label - 1];
        let mut outside = Vec::from_iter((1..boxed.len()).filter(is_outside));
        if outside.is_empty() {
            let along_edge = self.labels.along_edge().filter(|&label| label != 0);
            outside.extend(along_edge.map(|label| label as usize));
        }
        let mut starts = Vec::from_iter(outside.into_iter().map(|label| (0.0, label, false)));
        let arrivals = self.search(&starts, &ClicksByLabel::new(), f64::INFINITY);
        let mut room = CORE_SHARE * (columns.len() * rows.len()) as f64;
        for (cost, label, _) in arrivals.into_iter().rev() {
            if cost > 0.0 && room > 0.0 {
                starts.push((0.0, label, true));
                room -= boxed[label];
            }
        }
        starts
    }

    /// Runs Dijkstra's algorithm from all `starts` at once, along paths that cost less than
    /// `reach`. Returns the first arrival at each region, cheapest first. A path that leaves a
    /// region with `clicks` keeps or drops as does the click nearest to the next region.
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
                    let position = self.centroids[neighbour - 1];
                    let clicked = clicks.get(&label).map(|clicks| clicks.keep_at(position));
                    queue.push(entry((cost, neighbour, clicked.unwrap_or(keeps))));
                }
            }
        }
        arrivals
    }

    /// Adds the small holes of a selection to it. `is_chosen` is indexed by label, and marks the
    /// kept regions if `chooses_kept` is true, and the dropped ones otherwise.
    fn fill_holes(&self, is_chosen: &mut [bool], clicks: &ClicksByLabel, chooses_kept: bool) {
        let mut rest = Forest::new(is_chosen.len());
        for label in (1..is_chosen.len()).filter(|&label| !is_chosen[label]) {
            for &(neighbour, _) in self.steps[label].iter().filter(|step| !is_chosen[step.0]) {
                rest.join(label as u32, neighbour as u32);
            }
        }
        // An area that reaches the image's border or holds a click is not a hole, and joins label
        // 0.
        let clicked = clicks.keys().map(|&label| label as u32);
        for label in self.labels.along_edge().chain(clicked) {
            rest.join(0, label);
        }
        let (piece_of, pieces) = rest.into_numbers();
        let mut areas = vec![0.0; pieces];
        let mut is_object = vec![!chooses_kept; pieces];
        let mut chosen_area = 0.0;
        for (label, area) in (1..).zip(&self.areas) {
            let piece = piece_of[label] as usize;
            areas[piece] += area;
            is_object[piece] &= (self.steps[label].iter())
                .all(|&(other, cost)| !is_chosen[other] || cost > MIN_OBJECT_STEP);
            chosen_area += if is_chosen[label] { *area } else { 0.0 };
        }
        for (chosen, piece) in is_chosen.iter_mut().zip(piece_of) {
            let piece = piece as usize;
            *chosen |=
                piece != 0 && !is_object[piece] && areas[piece] < MAX_HOLE_SHARE * chosen_area;
        }
    }
}
