//! Fitting a picture to a sheet of paper, so that each area has room for its number and a brush.

use super::inks::{lab, squared_distance};
use super::inner::{self, MOST_DEPTH};
use super::{Inks, Layout, Regions, measure};
use crate::error::{Error, Result, ensure};
use crate::options::Paper;
use crate::parallel;
use crate::regions::{Forest, Labels, cheapest_neighbours};

/// The width and height of a digit, in font sizes. Common fonts need no more.
pub(crate) const DIGIT_SIZE: [f64; 2] = [0.64, 0.74];
/// The share of an area's room that its number may take. The rest is for the outline and its
/// curves.
const ROOM_SHARE: f64 = 0.8;
/// All lengths on paper are in millimetres. This is 6 points.
pub(super) const LEAST_FONT: f64 = 2.12;
/// That of a small round brush.
const BRUSH_RADIUS: f64 = 1.5;
/// Its tip paints no strip that is thinner than this.
const FINEST_RADIUS: f64 = 0.9;
pub(super) const MARGIN: f64 = 10.0;
const LEGEND_FONT: f64 = 3.0;
pub(super) const SWATCH: f64 = 5.0;
pub(super) const GAP: f64 = 2.0;

/// The radius of the disc that a number needs, in font sizes.
pub(super) fn room_for(number: usize) -> f64 {
    let [width, height] = DIGIT_SIZE;
    let width = width * f64::from(number.max(1).ilog10() + 1);
    (width * width + height * height).sqrt() / 2.0 / ROOM_SHARE
}

#[derive(Clone, Copy)]
pub(crate) struct Page {
    pub size: [f64; 2],
    /// The side of a pixel.
    pub scale: f64,
}

/// The table of the inks, below the picture.
#[cfg_attr(not(feature = "io"), expect(dead_code))]
pub(super) struct Legend {
    pub columns: usize,
    pub column_width: f64,
    pub font_size: f64,
    pub height: f64,
}

impl Legend {
    /// For these entries, on a page of this width.
    pub fn new(inks: &Inks, entries: &[usize], page_width: f64) -> Self {
        /// The number, the hex and two spaces.
        const USUAL_CHARACTERS: usize = 12;
        let longest = entries
            .iter()
            .map(|&entry| inks.name(entry).chars().count())
            .max();
        let caption = DIGIT_SIZE[0] * (USUAL_CHARACTERS + longest.unwrap_or(0)) as f64;
        let room = page_width - 2.0 * MARGIN;
        let column_width = room.min(SWATCH + 2.0 * GAP + LEGEND_FONT * caption);
        let columns = (room / column_width) as usize;
        Self {
            columns,
            column_width,
            font_size: (column_width - SWATCH - 2.0 * GAP) / caption,
            height: GAP + entries.len().div_ceil(columns) as f64 * (SWATCH + GAP),
        }
    }
}

impl Regions {
    pub(super) fn needed_inks(&self) -> Result<&Inks> {
        let refusal =
            || Error::option("a sheet needs inks; add `colors`, `palette` or `preset=poster`");
        self.inks.as_ref().ok_or_else(refusal)
    }

    /// With the regions joined into areas of one ink, which can be painted on this paper.
    pub(crate) fn on_paper(&self, paper: Paper) -> Result<Self> {
        let inks = self.needed_inks()?;
        let used = inks.used();
        let page = |size: [f64; 2]| {
            let room = [size[0], size[1] - Legend::new(inks, &used, size[0]).height]
                .map(|side| side - 2.0 * MARGIN);
            let scale =
                (room[0] / self.labels.width() as f64).min(room[1] / self.labels.height() as f64);
            Page { size, scale }
        };
        let pages = paper.sizes().map(page);
        let page = pages[usize::from(pages[1].scale > pages[0].scale)];
        ensure!(
            Legend::new(inks, &used, page.size[0]).height < (page.size[1] - 2.0 * MARGIN) / 2.0,
            InvalidOption,
            "the legend of {} inks would take most of `paper={paper}`; give larger paper or fewer `colors`",
            used.len()
        );
        let least_radius = (LEAST_FONT * room_for(used.len())).max(BRUSH_RADIUS) / page.scale;
        let in_lab = Vec::from_iter([[0; 3]].into_iter().chain(self.paint_colors()).map(lab));
        let is_small = |spot: &inner::Spot| spot.radius() < least_radius.min(MOST_DEPTH as f64);
        let mut areas = Areas::new(&self.labels, inks);
        // A sliver that joins a neighbour may be a hair of that one, which the second round takes off.
        for _ in 0..2 {
            areas = areas.brushed((FINEST_RADIUS / page.scale).round() as usize);
            while areas.recolor(&Vec::from_iter(areas.spots().iter().map(is_small)), &in_lab) {
                areas.join_same_inks();
            }
        }
        let inks = inks.reassigned(areas.entries.split_off(1), self.image.bands());
        let joined = Self {
            labels: areas.labels,
            means: Default::default(),
            layout: Layout {
                page: Some(page),
                ..self.layout
            },
            ..self.clone()
        };
        Ok(joined.with_inks(Some(inks)))
    }
}

/// Connected areas of one ink.
pub(super) struct Areas {
    pub labels: Labels,
    /// For each label, 0 included, its ink.
    pub entries: Vec<usize>,
}

impl Areas {
    pub fn new(regions: &Labels, inks: &Inks) -> Self {
        let mut areas = Self {
            labels: regions.clone(),
            entries: [&[0], inks.entries()].concat(),
        };
        areas.join_same_inks();
        areas
    }

    /// Each pixel takes the commonest ink within `radius`, which takes off hairs and spikes.
    fn brushed(&self, radius: usize) -> Self {
        /// The disc is sampled so many times from its centre to its rim.
        const STEPS: isize = 4;
        let table = Vec::from_iter(self.entries.iter().map(|&entry| entry as u32));
        let inks = self
            .labels
            .relabelled(&table, self.entries.iter().copied().max().unwrap_or(0));
        let [width, height] = [inks.width(), inks.height()];
        let steps =
            (-STEPS..=STEPS).flat_map(|down| (-STEPS..=STEPS).map(move |right| [right, down]));
        let disc = steps.filter(|[right, down]| right * right + down * down <= STEPS * STEPS + 1);
        let mut disc =
            Vec::from_iter(disc.map(|step| step.map(|own| own * radius as isize / STEPS)));
        disc.sort_unstable();
        disc.dedup();
        let commonest = |pixel: usize| {
            let (own, [x, y]) = (inks.as_slice()[pixel], [pixel % width, pixel / width]);
            let ink_at = |&[right, down]: &[isize; 2]| {
                inks.row(y.saturating_add_signed(down).min(height - 1))
                    [x.saturating_add_signed(right).min(width - 1)]
            };
            let votes = |ink: u32| disc.iter().filter(|step| ink_at(step) == ink).count();
            if own == 0 || 2 * votes(own) >= disc.len() {
                return own;
            }
            let mut rivals = Vec::from_iter(disc.iter().map(ink_at).filter(|&ink| ink != 0));
            rivals.sort_unstable();
            rivals
                .chunk_by(|a, b| a == b)
                .max_by_key(|same| same.len())
                .map_or(own, |same| same[0])
        };
        let brushed = Labels::from_parts(
            width,
            height,
            inks.count(),
            parallel::tabulate(width * height, commonest),
        );
        let (labels, entries) = brushed.scattered().pieces_with_labels();
        Self {
            labels,
            entries: entries.into_iter().map(|entry| entry as usize).collect(),
        }
    }

    /// The place with the most room in each, from label 1 on.
    pub fn spots(&self) -> Vec<inner::Spot> {
        inner::spots(&self.labels, &measure::centroids(&self.labels))
    }

    fn join_same_inks(&mut self) {
        let mut forest = Forest::new(self.entries.len());
        for border in self.labels.adjacency() {
            let [a, b] = border.labels();
            if self.entries[a as usize] == self.entries[b as usize] {
                forest.join(a, b);
            }
        }
        let (table, count) = forest.into_numbers();
        let mut entries = vec![0; count];
        for (&area, &entry) in table.iter().zip(&self.entries) {
            entries[area as usize] = entry;
        }
        self.labels = self.labels.relabelled(&table, count - 1);
        self.entries = entries;
    }

    /// Gives small areas the ink of a neighbour: one of like colour, with a long border. An area
    /// that gains one keeps its own ink, since it may now be large enough. Returns whether any
    /// changed.
    fn recolor(&mut self, is_small: &[bool], colors: &[[f64; 3]]) -> bool {
        let color = |label: u32| &colors[self.entries[label as usize]];
        let borders = self.labels.adjacency();
        let cheapest = cheapest_neighbours(self.entries.len(), &borders, |[a, b], border| {
            let cost = || squared_distance(color(a), color(b)) / border.length() as f64;
            is_small[a as usize - 1].then(cost)
        });
        let areas = self.labels.areas();
        let choice = |own: usize| Some((own, cheapest[own]?.1 as usize));
        let mut choices = Vec::from_iter((0..cheapest.len()).filter_map(choice));
        choices.sort_by_key(|&(own, _)| areas[own - 1] as u64);
        let mut has_gained = vec![false; self.entries.len()];
        for &(own, other) in &choices {
            if !has_gained[own] {
                self.entries[own] = self.entries[other];
                has_gained[other] = true;
            }
        }
        !choices.is_empty()
    }
}
