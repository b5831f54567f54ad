use std::collections::BTreeMap;

use rand::prelude::*;

use super::*;
use crate::regions::Border;

/// A grid of cells with random areas, colours and border lengths.
fn random_cells(rng: &mut StdRng) -> CellGraph {
    let width = rng.random_range(1..12);
    let count = width * rng.random_range(1..12) + 1;
    let areas = (0..count)
        .map(|_| f64::from(rng.random_range(1..40)))
        .collect();
    let colors = (0..2 * count).map(|_| rng.random_range(0.0..3.0)).collect();
    let mut borders = Vec::new();
    for cell in 1..count {
        let before = [
            ((cell - 1) % width > 0).then(|| cell - 1),
            (cell > width).then(|| cell - width),
        ];
        for other in before.into_iter().flatten() {
            borders.push(Border::new([other, cell], rng.random_range(1..9)));
        }
    }
    CellGraph::new(areas, colors, borders, &(0..count).collect::<Vec<_>>())
}

/// Regions named by their lowest cell. Everything about them is worked out afresh from the cells.
struct Naive<'a> {
    cells: &'a CellGraph,
    regions: Vec<u32>,
}

impl Naive<'_> {
    fn members(&self, cell: u32) -> impl Iterator<Item = u32> {
        let region = self.regions[cell as usize];
        (0..self.cells.len() as u32).filter(move |&other| self.regions[other as usize] == region)
    }

    /// Returns the summed squared distance of these cells' pixels from their mean.
    fn variance(&self, members: &[u32]) -> f64 {
        let area: f64 = members.iter().map(|&cell| self.cells.area(cell)).sum();
        let weighted = |value: &dyn Fn(u32) -> f64| {
            members
                .iter()
                .map(|&cell| self.cells.area(cell) * value(cell))
                .sum::<f64>()
        };
        let mean = [0, 1].map(|channel| weighted(&|cell| self.cells.color(cell)[channel]) / area);
        weighted(&|cell| squared_distance(self.cells.color(cell), &mean))
    }

    fn cost(&self, pair: [u32; 2], length: u64) -> f64 {
        let [a, b] = pair.map(|cell| self.members(cell).collect::<Vec<_>>());
        (self.variance(&[&a[..], &b].concat()) - self.variance(&a) - self.variance(&b))
            / length as f64
    }

    fn borders(&self) -> BTreeMap<[u32; 2], u64> {
        let mut lengths = BTreeMap::new();
        for border in self.cells.borders() {
            let [a, b] = border.labels().map(|cell| self.regions[cell as usize]);
            if a != b {
                *lengths.entry([a.min(b), a.max(b)]).or_default() += border.length();
            }
        }
        lengths
    }

    fn merge_below(&mut self, limit: f64) {
        let mut borders: Vec<_> = self.borders().into_iter().collect();
        borders.retain(|&(pair, length)| self.cost(pair, length) < limit);
        borders.sort_by_cached_key(|&(pair, length)| (self.cost(pair, length) as f32).to_bits());
        for (pair, length) in borders {
            let [a, b] = pair.map(|cell| self.regions[cell as usize]);
            if a != b && self.cost(pair, length) < limit {
                self.regions
                    .iter_mut()
                    .filter(|region| **region == a.max(b))
                    .for_each(|region| *region = a.min(b));
            }
        }
    }
}

fn lowest_cells(grouping: &Grouping) -> Vec<u32> {
    let regions = &grouping.region_of_cell;
    regions
        .iter()
        .map(|region| regions.iter().position(|other| other == region).unwrap() as u32)
        .collect()
}

fn energy(cells: &CellGraph, grouping: &Grouping, price: f64) -> f64 {
    let naive = Naive {
        cells,
        regions: lowest_cells(grouping),
    };
    let leaders = (1..cells.len() as u32).filter(|&cell| naive.regions[cell as usize] == cell);
    let variance: f64 = leaders
        .map(|cell| naive.variance(&naive.members(cell).collect::<Vec<_>>()))
        .sum();
    variance + price * naive.borders().values().sum::<u64>() as f64
}

#[test]
fn merging_equals_a_naive_version() {
    let rng = &mut StdRng::seed_from_u64(1);
    for case in 0..200 {
        let cells = random_cells(rng);
        let price = rng.random_range(0.2..8.0);
        let mut naive = Naive {
            cells: &cells,
            regions: (0..cells.len() as u32).collect(),
        };
        for share in merge::ROUNDS {
            naive.merge_below(share * price);
        }
        let mut grouping = Grouping::one_for_each(cells.clone());
        merge::merge(&mut grouping, price, &merge::ROUNDS, &Progress::new()).unwrap();
        assert_eq!(lowest_cells(&grouping), naive.regions, "case {case}");
    }
}

#[test]
fn merging_and_polishing_never_raise_the_energy() {
    let rng = &mut StdRng::seed_from_u64(2);
    let mut gain_of_polishing = 0.0;
    for case in 0..100 {
        let cells = random_cells(rng);
        let price = rng.random_range(0.2..8.0);
        let mut grouping = Grouping::one_for_each(cells.clone());
        let at_first = energy(&cells, &grouping, price);
        merge::merge(&mut grouping, price, &merge::ROUNDS, &Progress::new()).unwrap();
        let merged = energy(&cells, &grouping, price);
        let polished = energy(
            &cells,
            &polish::polish(&grouping, &cells, &cells.neighbours(), price),
            price,
        );
        assert!(
            polished <= merged + 1e-9 && merged <= at_first + 1e-9,
            "case {case}"
        );
        gain_of_polishing += merged - polished;
    }
    assert!(gain_of_polishing > 1.0);
}
