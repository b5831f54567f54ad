//! Paint by numbers: areas of one ink, each with room for its number.

use super::inks::{lab, squared_distance};
use super::inner::{self, MOST_DEPTH};
use super::{Regions, measure};
use crate::error::{Error, Result};
use crate::options::palette::hex;
use crate::regions::{Forest, Labels};

/// The width and height of a digit, in font sizes. Common fonts need no more.
pub(crate) const DIGIT_SIZE: [f64; 2] = [0.64, 0.74];
/// Font sizes, in the picture's longer side. On A4 the least is 6 points.
const LEAST_FONT: f64 = 1.0 / 130.0;
const MOST_FONT: f64 = 1.0 / 45.0;
/// The share of an area's room that its number may take. The rest is for the outline and its
/// curves.
const ROOM_SHARE: f64 = 0.8;

pub(crate) struct Numbered {
    pub labels: Labels,
    /// From label 1 on.
    pub areas: Vec<Area>,
    /// The inks in use, in order.
    pub legend: Vec<Ink>,
}

pub(crate) struct Area {
    pub number: usize,
    /// The middle of the number.
    pub place: [f64; 2],
    pub font_size: f64,
}

pub(crate) struct Ink {
    pub number: usize,
    pub hex: String,
    pub name: String,
}

/// The radius of the disc that a number needs, in font sizes.
fn room_for(number: usize) -> f64 {
    let [width, height] = DIGIT_SIZE;
    let width = width * f64::from(number.ilog10() + 1);
    (width * width + height * height).sqrt() / 2.0 / ROOM_SHARE
}

impl Regions {
    pub(crate) fn numbered(&self) -> Result<Numbered> {
        let inks = self.inks.as_ref();
        let inks = inks.ok_or_else(|| {
            Error::option("a sheet needs inks; add `colors`, `palette` or `preset=poster`")
        })?;
        let mut colors = vec![[0; 3]; inks.entries().iter().max().map_or(0, |most| most + 1)];
        for (&entry, color) in inks.entries().iter().zip(self.display_colors()) {
            colors[entry] = color;
        }
        let side = self.labels.width().max(self.labels.height()) as f64;
        let least_radius = |number| (LEAST_FONT * side * room_for(number)).min(MOST_DEPTH as f64);

        let mut sheet = Sheet {
            labels: self.labels.clone(),
            numbers: [&[0], inks.entries()].concat(),
        };
        let in_lab: Vec<[f64; 3]> = colors.iter().copied().map(lab).collect();
        let spots = loop {
            sheet.join_same_inks();
            let spots = inner::spots(&sheet.labels, &measure::centroids(&sheet.labels));
            let numbered = spots.iter().zip(&sheet.numbers[1..]);
            let is_small = numbered.map(|(spot, &number)| spot.radius() < least_radius(number));
            let is_small: Vec<bool> = is_small.collect();
            if !sheet.recolor(&is_small, &in_lab) {
                break spots;
            }
        };

        let area = |(spot, &number): (&inner::Spot, &usize)| Area {
            number,
            place: spot.pixel.map(|index| index as f64 + 0.5),
            font_size: (spot.radius() / room_for(number)).min(MOST_FONT * side),
        };
        let mut used = sheet.numbers[1..].to_vec();
        used.sort_unstable();
        used.dedup();
        let ink = |number: usize| Ink {
            number,
            hex: hex(colors[number]),
            name: inks
                .palette()
                .map_or(String::new(), |own| own.names()[number - 1].clone()),
        };
        Ok(Numbered {
            areas: spots.iter().zip(&sheet.numbers[1..]).map(area).collect(),
            labels: sheet.labels,
            legend: used.into_iter().map(ink).collect(),
        })
    }
}

struct Sheet {
    labels: Labels,
    /// For each label, 0 included, its ink.
    numbers: Vec<usize>,
}

impl Sheet {
    fn join_same_inks(&mut self) {
        let mut forest = Forest::new(self.numbers.len());
        for border in self.labels.adjacency() {
            let [a, b] = border.labels();
            if self.numbers[a as usize] == self.numbers[b as usize] {
                forest.join(a, b);
            }
        }
        let (table, count) = forest.into_numbers();
        let mut numbers = vec![0; count];
        for (&area, &number) in table.iter().zip(&self.numbers) {
            numbers[area as usize] = number;
        }
        self.labels = self.labels.relabelled(&table, count - 1);
        self.numbers = numbers;
    }

    /// Gives small areas the ink of a neighbour: one of like colour, with a long border. An area
    /// that gains one keeps its own ink, since it may now be large enough. Returns whether any
    /// changed.
    fn recolor(&mut self, is_small: &[bool], colors: &[[f64; 3]]) -> bool {
        let color = |label: usize| &colors[self.numbers[label]];
        let mut cheapest: Vec<Option<(f64, usize)>> = vec![None; self.numbers.len()];
        for border in self.labels.adjacency() {
            let [a, b] = border.labels().map(|label| label as usize);
            let cost = squared_distance(color(a), color(b)) / border.length() as f64;
            for (own, other) in [(a, b), (b, a)] {
                if is_small[own - 1] && cheapest[own].is_none_or(|(least, _)| cost < least) {
                    cheapest[own] = Some((cost, other));
                }
            }
        }
        let areas = self.labels.areas();
        let choice = |(own, best): (usize, Option<(f64, usize)>)| Some((own, best?.1));
        let mut choices: Vec<_> = cheapest
            .into_iter()
            .enumerate()
            .filter_map(choice)
            .collect();
        choices.sort_by_key(|&(own, _)| areas[own - 1] as u64);
        let mut has_gained = vec![false; self.numbers.len()];
        for &(own, other) in &choices {
            if !has_gained[own] {
                self.numbers[own] = self.numbers[other];
                has_gained[other] = true;
            }
        }
        !choices.is_empty()
    }
}
