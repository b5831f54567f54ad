//! Regions without their pixels: an area and a mean colour for each, and the borders between them.

use crate::regions::Border;
use crate::regions::forest::Forest;

/// A region adjacency graph with areas and mean colours. Region 0 stands for the pixels with no
/// data, and has no borders.
#[derive(Debug, Clone)]
pub(crate) struct CellGraph {
    areas: Vec<f64>,
    /// The mean of each channel, in multiples of the filter's range, for one region after another.
    colors: Vec<f64>,
    channels: usize,
    /// One border for each pair of neighbours, in order of their labels.
    borders: Vec<Border>,
}

impl CellGraph {
    /// Creates the graph of regions with these `areas` and `colors`. `borders` lie between parts of
    /// regions, and `region_of_part` says to which region each part belongs.
    pub fn new(
        areas: Vec<f64>,
        colors: Vec<f64>,
        borders: Vec<Border>,
        region_of_part: &[u32],
    ) -> Self {
        let channels = colors.len() / areas.len();
        let borders = gather_borders(borders, region_of_part, areas.len());
        Self {
            areas,
            colors,
            channels,
            borders,
        }
    }

    /// Returns the number of regions, region 0 included.
    pub fn len(&self) -> usize {
        self.areas.len()
    }

    pub fn channels(&self) -> usize {
        self.channels
    }

    pub fn borders(&self) -> &[Border] {
        &self.borders
    }

    #[inline]
    pub fn area(&self, region: u32) -> f64 {
        self.areas[region as usize]
    }

    #[inline]
    pub fn color(&self, region: u32) -> &[f64] {
        &self.colors[region as usize * self.channels..][..self.channels]
    }

    pub fn set_color(&mut self, region: u32, color: &[f64]) {
        self.colors[region as usize * self.channels..][..self.channels].copy_from_slice(color);
    }

    /// Returns the adjacency list of each region.
    pub fn neighbours(&self) -> Neighbours {
        let mut starts = vec![0; self.len() + 1];
        for label in self.borders.iter().flat_map(Border::labels) {
            starts[label as usize + 1] += 1;
        }
        for region in 1..starts.len() {
            starts[region] += starts[region - 1];
        }
        let mut next_slot = starts.clone();
        let mut entries = vec![Neighbour::default(); 2 * self.borders.len()];
        for border in &self.borders {
            for label in border.labels() {
                let slot = &mut next_slot[label as usize];
                entries[*slot] = Neighbour {
                    label: border.other_than(label),
                    length: border.length() as f32,
                };
                *slot += 1;
            }
        }
        Neighbours { starts, entries }
    }

    /// Gives `into`, which is `a` or `b`, the total area and the mean colour of both. The borders
    /// are out of date until [`contract`](Self::contract).
    pub fn pool(&mut self, [a, b]: [u32; 2], into: u32) {
        let area = self.area(a) + self.area(b);
        let share_of_b = self.area(b) / area;
        self.blend([a, b], share_of_b, into);
    }

    /// Gives `into`, which is `keeper` or `other`, the total area of both regions and the colour of
    /// `keeper` alone. Unlike [`pool`](Self::pool), it does not average the colours.
    pub fn swallow(&mut self, keeper: u32, other: u32, into: u32) {
        self.blend([keeper, other], 0.0, into);
    }

    fn blend(&mut self, [a, b]: [u32; 2], share_of_b: f64, into: u32) {
        self.areas[into as usize] = self.area(a) + self.area(b);
        for channel in 0..self.channels {
            let [of_a, of_b] = [self.color(a)[channel], self.color(b)[channel]];
            self.colors[into as usize * self.channels + channel] =
                of_a + share_of_b * (of_b - of_a);
        }
    }

    /// Reduces the graph to one region for each set of `forest`, with the area and colour of its
    /// root. Returns each old region's new number.
    pub fn contract(&mut self, forest: Forest) -> Vec<u32> {
        let (numbers, count) = forest.into_numbers();
        let mut kept = 0;
        for (region, &number) in numbers.iter().enumerate() {
            // A set's first member is its root.
            if number as usize == kept {
                self.areas[kept] = self.areas[region];
                let color = region * self.channels..(region + 1) * self.channels;
                self.colors.copy_within(color, kept * self.channels);
                kept += 1;
            }
        }
        self.areas.truncate(count);
        self.colors.truncate(count * self.channels);
        self.borders = gather_borders(std::mem::take(&mut self.borders), &numbers, count);
        numbers
    }
}

/// The borders of a [`CellGraph`], listed by region.
pub(crate) struct Neighbours {
    starts: Vec<usize>,
    entries: Vec<Neighbour>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Neighbour {
    pub label: u32,
    /// Length of the border with this neighbour, in pixel edges.
    pub length: f32,
}

impl Neighbours {
    #[inline]
    pub fn of(&self, region: u32) -> &[Neighbour] {
        &self.entries[self.starts[region as usize]..self.starts[region as usize + 1]]
    }
}

/// Renumbers the borders, drops those within one region, and adds up those between the same two.
fn gather_borders(mut borders: Vec<Border>, numbers: &[u32], count: usize) -> Vec<Border> {
    let mut kept = 0;
    for index in 0..borders.len() {
        let [a, b] = borders[index].labels();
        let [a, b] = [numbers[a as usize], numbers[b as usize]];
        borders[kept] = Border::new([a, b], borders[index].length());
        kept += usize::from(a != b);
    }
    borders.truncate(kept);
    let mut by_higher = borders.clone();
    sort_by_counting(&borders, 1, count, &mut by_higher);
    sort_by_counting(&by_higher, 0, count, &mut borders);
    let (mut kept, mut latest) = (0, Border::new([0, 0], 0));
    for index in 0..borders.len() {
        let (labels, length) = (borders[index].labels(), borders[index].length());
        let is_new = labels != latest.labels();
        latest = Border::new(labels, length + u64::from(!is_new) * latest.length());
        kept += usize::from(is_new);
        borders[kept - 1] = latest;
    }
    borders.truncate(kept);
    borders.shrink_to_fit();
    borders
}

/// Sorts `borders` stably into `sorted`, by the label on one `side`, which is under `count`.
/// Comparisons here defeat branch prediction, so two counting sorts are quicker than one sort that
/// compares.
fn sort_by_counting(borders: &[Border], side: usize, count: usize, sorted: &mut [Border]) {
    let mut next_slot = vec![0; count + 1];
    for border in borders {
        next_slot[border.labels()[side] as usize + 1] += 1;
    }
    for region in 1..=count {
        next_slot[region] += next_slot[region - 1];
    }
    for border in borders {
        let slot = &mut next_slot[border.labels()[side] as usize];
        sorted[*slot] = *border;
        *slot += 1;
    }
}
