//! Fits a paint-by-numbers image to a sheet of paper.
//!
//! Neighbouring regions of one ink become one area. Thin spikes are removed, and areas with no room
//! for their number or for a brush are absorbed by a neighbour. Small features that matter, such as
//! eyes, are then put back, and the sheet prints them in their colour. All lengths on paper are in
//! millimetres.

use super::inks::lab;
use super::inner::{self, MOST_DEPTH};
use super::{Inks, Layout, PaperPage, Regions, measure};
use crate::error::{Error, Result, ensure};
use crate::importance::Importance;
use crate::kmeans::squared_distance;
use crate::options::Paper;
use crate::parallel;
use crate::regions::{Forest, Labels, cheapest_neighbours};

/// Width and height of a digit, as fractions of the font size. Common fonts need no more.
pub(crate) const DIGIT_SIZE: [f64; 2] = [0.64, 0.74];
/// Fraction of the radius of an area's inscribed circle that its printed number may take on a
/// paint-by-numbers sheet. The rest is left for the outline and its curves. A larger value allows
/// smaller areas. Set by hand.
const ROOM_SHARE: f64 = 0.8;
/// Smallest font size of the numbers on a paint-by-numbers sheet, in millimetres. It is 6 points.
pub(super) const MIN_FONT: f64 = 2.12;
/// Radius in millimetres of a small round brush, which must fit into every area of a
/// paint-by-numbers sheet. A larger value gives fewer, larger areas. Set by hand.
const BRUSH_RADIUS: f64 = 1.5;
/// Radius in millimetres of a brush's tip. Strips and spikes too thin for it are removed. A larger
/// value gives rounder areas. Set by hand.
const FINEST_RADIUS: f64 = 0.9;
/// Threshold above which a feature that is too small to paint, such as an eye, is printed in colour
/// on a paint-by-numbers sheet. It applies to the feature's mean importance times the mean squared
/// ΔE that painting over it would cause, times its compactness from 0 to 1. For an eye's shape, that
/// is a ΔE of about 13 on a face, and of 55 in the background. Chosen by eye, on portraits and animals.
const MIN_FEATURE_ERROR: f64 = 2000.0;
/// The least area, in square millimetres, of a feature that is printed in colour on a
/// paint-by-numbers sheet. A smaller one would look like dirt.
const MIN_FEATURE_AREA: f64 = 1.0;
/// The largest fraction of a paint-by-numbers picture that is printed in colour beforehand, so that
/// nearly all is left to the painter. Chosen by eye.
const MAX_PRINTED_SHARE: f64 = 0.016;
/// Blank margin on each side of the page, in millimetres.
pub(super) const MARGIN: f64 = 10.0;
/// Font size of the legend in millimetres, unless a caption is too long for the page.
const LEGEND_FONT: f64 = 3.0;
/// Side of a colour swatch in the legend, in millimetres.
pub(super) const SWATCH: f64 = 5.0;
/// Space between the parts of the legend, in millimetres.
pub(super) const GAP: f64 = 2.0;

/// Returns the radius of the disc that `number` needs when printed, as a multiple of the font size.
pub(super) fn room_for(number: usize) -> f64 {
    let [width, height] = DIGIT_SIZE;
    let width = width * f64::from(number.max(1).ilog10() + 1);
    (width * width + height * height).sqrt() / 2.0 / ROOM_SHARE
}

/// Returns the radius, in pixels, of the disc that must fit into each area of a paint-by-numbers
/// sheet on `page`, to leave room for a brush and for a printed number up to `colors`.
pub(super) fn least_radius(page: PaperPage, colors: usize) -> f64 {
    ((MIN_FONT * room_for(colors)).max(BRUSH_RADIUS) / page.scale).min(MOST_DEPTH as f64)
}

/// The layout of the legend of colours below the image on a paint-by-numbers sheet, in millimetres.
#[cfg_attr(not(feature = "io"), expect(dead_code))]
pub(super) struct Legend {
    pub columns: usize,
    pub column_width: f64,
    pub font_size: f64,
    pub height: f64,
}

impl Legend {
    /// Lays out a legend for the palette `entries`, on a page `page_width` millimetres wide.
    pub fn new(inks: &Inks, entries: &[usize], page_width: f64) -> Self {
        /// Number of characters that a caption in the legend has room for besides the colour's
        /// name: its number, its hex code and two spaces.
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
    /// Returns the palette, or an error that asks for one, since a paint-by-numbers sheet needs it.
    pub(super) fn needed_inks(&self) -> Result<&Inks> {
        let refusal = || {
            Error::option(
                "a sheet needs a limited palette; add `colors`, `palette` or `preset=poster`",
            )
        };
        self.inks.as_ref().ok_or_else(refusal)
    }

    /// Joins the regions into areas of one palette colour that are large enough to number and paint
    /// on `paper`, for a paint-by-numbers sheet. With an `importance` for each pixel, the small
    /// features that matter most stay as well. Fails if there is no palette, or its legend would
    /// take half of the page.
    pub(crate) fn on_paper(&self, paper: Paper, importance: Option<&Importance>) -> Result<Self> {
        let inks = self.needed_inks()?;
        let used = inks.used();
        let page = |size: [f64; 2]| {
            let room = [size[0], size[1] - Legend::new(inks, &used, size[0]).height]
                .map(|side| side - 2.0 * MARGIN);
            let scale =
                (room[0] / self.labels.width() as f64).min(room[1] / self.labels.height() as f64);
            PaperPage { size, scale }
        };
        let pages = paper.sizes().map(page);
        let page = pages[usize::from(pages[1].scale > pages[0].scale)];
        ensure!(
            Legend::new(inks, &used, page.size[0]).height < (page.size[1] - 2.0 * MARGIN) / 2.0,
            InvalidOption,
            "the legend of {} colours would take most of `paper={paper}`; give larger paper or fewer `colors`",
            used.len()
        );
        let least_radius = least_radius(page, used.len());
        let in_lab = Vec::from_iter([[0; 3]].into_iter().chain(self.paint_colors()).map(lab));
        let is_small = |point: &inner::Spot| point.radius() < least_radius;
        let small_ones =
            |areas: &InkAreas| Vec::from_iter(areas.inner_points().iter().map(is_small));
        let original = InkAreas::new(&self.labels, inks);
        let mut areas = original.clone();
        // A sliver that joins a neighbour may become a spike of it, which the second round removes.
        for _ in 0..2 {
            areas = areas.brushed((FINEST_RADIUS / page.scale).round() as usize);
            while areas.recolor(&small_ones(&areas), &in_lab) {
                areas.join_same_inks();
            }
        }
        if let Some(importance) = importance {
            let is_printed = original.features(&areas, importance, &in_lab, page);
            areas = areas.overlaid(&original, &is_printed);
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

/// The areas of a paint-by-numbers sheet. Each is a connected set of pixels of one palette colour.
#[derive(Clone)]
pub(super) struct InkAreas {
    pub labels: Labels,
    /// Palette entry of each area, indexed by label.
    pub entries: Vec<usize>,
}

impl InkAreas {
    /// Joins the neighbouring `regions` that have the same entry in the palette.
    pub fn new(regions: &Labels, inks: &Inks) -> Self {
        let mut areas = Self {
            labels: regions.clone(),
            entries: [&[0], inks.entries()].concat(),
        };
        areas.join_same_inks();
        areas
    }

    /// Applies a majority filter, which removes thin strips and spikes: each pixel takes the
    /// commonest palette colour within `radius` pixels.
    fn brushed(&self, radius: usize) -> Self {
        /// Number of samples along the radius of the majority filter's disc. More give a rounder
        /// disc, and take longer. Set by hand.
        const STEPS: isize = 4;
        let table = Vec::from_iter(self.entries.iter().map(|&entry| entry as u32));
        let inks = self.labels.relabelled(&table, self.last_entry());
        let [width, height] = [inks.width(), inks.height()];
        let steps =
            (-STEPS..=STEPS).flat_map(|down| (-STEPS..=STEPS).map(move |right| [right, down]));
        let disc = steps.filter(|[right, down]| right * right + down * down <= STEPS * STEPS + 1);
        let mut disc =
            Vec::from_iter(disc.map(|step| step.map(|offset| offset * radius as isize / STEPS)));
        disc.sort_unstable();
        disc.dedup();
        let commonest = |pixel: usize| {
            let (centre, [x, y]) = (inks.as_slice()[pixel], [pixel % width, pixel / width]);
            let ink_at = |&[right, down]: &[isize; 2]| {
                inks.row(y.saturating_add_signed(down).min(height - 1))
                    [x.saturating_add_signed(right).min(width - 1)]
            };
            let votes = |ink: u32| disc.iter().filter(|step| ink_at(step) == ink).count();
            if centre == 0 || 2 * votes(centre) >= disc.len() {
                return centre;
            }
            let mut rivals = Vec::from_iter(disc.iter().map(ink_at).filter(|&ink| ink != 0));
            rivals.sort_unstable();
            rivals
                .chunk_by(|a, b| a == b)
                .max_by_key(|same| same.len())
                .map_or(centre, |same| same[0])
        };
        self.repainted(parallel::tabulate(width * height, commonest), inks.count())
    }

    /// Returns the highest palette entry that any area has.
    fn last_entry(&self) -> usize {
        self.entries.iter().copied().max().unwrap_or(0)
    }

    /// Returns the connected areas of one colour in a new image of the same size. `entries` holds
    /// the palette number of each of its pixels, and `last` is the highest such number.
    fn repainted(&self, entries: Vec<u32>, last: usize) -> Self {
        let inks = Labels::from_parts(self.labels.width(), self.labels.height(), last, entries);
        let (labels, entries) = inks.scattered().pieces_with_labels();
        Self {
            labels,
            entries: entries.into_iter().map(|entry| entry as usize).collect(),
        }
    }

    /// Chooses the small features, such as eyes, to print in colour on a paint-by-numbers sheet.
    /// Returns a flag for each area, label 0 included, which is true if the simplified areas
    /// `paintable` paint it over and it is important enough. `colors` has the palette in Lab, by
    /// palette number.
    fn features(
        &self,
        paintable: &Self,
        importance: &Importance,
        colors: &[[f64; 3]],
        page: PaperPage,
    ) -> Vec<bool> {
        let mut errors = vec![0.0; self.entries.len()];
        for (&before, &after) in self
            .labels
            .as_slice()
            .iter()
            .zip(paintable.labels.as_slice())
        {
            let [old, new] = [
                self.entries[before as usize],
                paintable.entries[after as usize],
            ];
            errors[before as usize] += squared_distance(&colors[old], &colors[new]);
        }
        let (areas, masses) = (self.labels.areas(), importance.of_regions(&self.labels));
        let mut perimeters = vec![0.0; self.entries.len()];
        for border in self.labels.adjacency() {
            for label in border.labels() {
                perimeters[label as usize] += border.length() as f64;
            }
        }
        // An eye is compact, and the slivers along an edge are not.
        let compactness =
            |index: usize| (4.0 * areas[index].sqrt() / perimeters[index + 1]).min(1.0);
        let cost = |index: usize| {
            compactness(index) * errors[index + 1] * masses[index] / (areas[index] * areas[index])
        };
        let is_worthy = |&index: &usize| {
            cost(index) >= MIN_FEATURE_ERROR
                && areas[index] * page.scale * page.scale >= MIN_FEATURE_AREA
        };
        let mut worthy = Vec::from_iter((0..areas.len()).filter(is_worthy));
        worthy.sort_by(|&a, &b| cost(b).total_cmp(&cost(a)));
        let mut room = MAX_PRINTED_SHARE * areas.iter().sum::<f64>();
        let mut is_printed = vec![false; self.entries.len()];
        for index in worthy {
            room -= areas[index];
            is_printed[index + 1] = room >= 0.0;
        }
        is_printed
    }

    /// Returns these areas with some areas of `features` pasted over them: those whose label is
    /// flagged in `is_kept`.
    fn overlaid(&self, features: &Self, is_kept: &[bool]) -> Self {
        let (below, above) = (self.labels.as_slice(), features.labels.as_slice());
        let entry = |pixel: usize| match is_kept[above[pixel] as usize] {
            true => features.entries[above[pixel] as usize] as u32,
            false => self.entries[below[pixel] as usize] as u32,
        };
        self.repainted(
            parallel::tabulate(below.len(), entry),
            features.last_entry(),
        )
    }

    /// Returns the pixel of each area that is furthest from its border, where its number is
    /// printed, starting with label 1.
    pub fn inner_points(&self) -> Vec<inner::Spot> {
        inner::spots(&self.labels, &measure::centroids(&self.labels))
    }

    /// Merges the neighbouring areas that have the same palette colour.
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

    /// Gives each small area the palette colour of a neighbour, preferring a similar colour and a
    /// long border. Returns whether any area changed.
    ///
    /// `is_small` starts with label 1, and `colors` has the palette in Lab, by palette number. An
    /// area that has just gained a neighbour keeps its colour, since it may now be large enough.
    fn recolor(&mut self, is_small: &[bool], colors: &[[f64; 3]]) -> bool {
        let color = |label: u32| &colors[self.entries[label as usize]];
        let borders = self.labels.adjacency();
        let cheapest = cheapest_neighbours(self.entries.len(), &borders, |[a, b], border| {
            let cost = || squared_distance(color(a), color(b)) / border.length() as f64;
            is_small[a as usize - 1].then(cost)
        });
        let areas = self.labels.areas();
        let choice = |area: usize| Some((area, cheapest[area]?.1 as usize));
        let mut choices = Vec::from_iter((0..cheapest.len()).filter_map(choice));
        choices.sort_by_key(|&(area, _)| areas[area - 1] as u64);
        let mut has_gained = vec![false; self.entries.len()];
        for &(area, other) in &choices {
            if !has_gained[area] {
                self.entries[area] = self.entries[other];
                has_gained[other] = true;
            }
        }
        !choices.is_empty()
    }
}
