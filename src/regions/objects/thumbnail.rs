//! The picture in Lab at about the size that the model was fitted on, so that it works at any
//! resolution.

use rayon::prelude::*;

use crate::filter::ModeField;
use crate::raster::Map;
use crate::raster::{Colors, Rect, Space};
use crate::regions::Labels;
use crate::regions::flood;

/// Twice the number of pixels that a thumbnail aims for. That aim is the size of the photos that
/// the merging model was fitted on. A thumbnail never has more than twice this value.
const MOST_CELLS: usize = 310_000;
/// Least number of image rows that the fast mode averages into one row of the thumbnail, if that
/// covers so many. Set by hand: a larger value is slower and less noisy.
const FAST_ROWS_PER_CELL: usize = 3;
/// The ΔE that a difference of one range (the filter's radius in colour) counts as, when bands that
/// are not a photo are mapped to Lab. It lies within the 5 to 8 ΔE of an ordinary photo's automatic
/// range.
const DELTA_E_PER_RANGE: f64 = 6.0;
/// Limit on the magnitude of a band's value once it is scaled to ΔE, which keeps sums over the
/// bands finite.
const MOST_SCALED: f64 = 1e12;
/// Limit on the magnitude of L, a and b in the thumbnail. It lies well outside real Lab colours.
const MOST_LAB: f64 = 300.0;
/// The Lab colour to which the thumbnail's mean colour is shifted, if its bands are not a photo's.
const MID_GREY: [f64; 3] = [50.0, 0.0, 0.0];

/// The Lab colour of one thumbnail pixel, or `None` if none of the image pixels in it has data.
type Cell = Option<[f64; 3]>;

/// A reduced copy of the picture in Lab, whose pixels are called cells. It covers the bounding box
/// of the pixels with data, and its methods count pixels from that box's corner.
pub(super) struct Thumbnail {
    area: Rect,
    /// The downscaling factor: the side of one thumbnail pixel, in pixels of the image.
    pub factor: usize,
    pub lab: [Map; 3],
}

impl Thumbnail {
    pub fn new(modes: &ModeField, labels: &Labels) -> Self {
        let area = Rect::around(labels.as_slice(), labels.width(), |&label| label != 0);
        let factor = shrink_factor(&area);
        let width = area.columns.len().div_ceil(factor);
        let height = area.rows.len().div_ceil(factor);

        let input = modes.colors();
        let is_photo = input.space != Space::Raw || input.is_photo();
        let photo = is_photo.then(|| input.clone().taken_as(Space::Lab));
        let shrinker = Shrinker {
            colors: photo.as_ref().unwrap_or(input),
            limits: if is_photo {
                Vec::new()
            } else {
                modes.tame_limits()
            },
            labels,
            area: &area,
            factor,
            row_step: match modes.settings().is_fast() {
                true => (factor / FAST_ROWS_PER_CELL).max(1),
                false => 1,
            },
        };
        let to_lab = |means: &[f64]| {
            if is_photo {
                // A grey photo has lightness alone.
                std::array::from_fn(|channel| means.get(channel).copied().unwrap_or(0.0))
            } else {
                lab_of_bands(means, modes)
            }
        };
        let mut cells: Vec<Cell> = (0..height)
            .into_par_iter()
            .flat_map_iter(|row| shrinker.row_of_cells(row, to_lab))
            .collect();
        fill_gaps(&mut cells, width);

        let lab = std::array::from_fn(|channel| {
            let values = || cells.iter().map(|cell| cell.unwrap_or_default()[channel]);
            let offset = if is_photo {
                0.0
            } else {
                MID_GREY[channel] - values().sum::<f64>() / cells.len() as f64
            };
            let shifted = values().map(|value| (value + offset).clamp(-MOST_LAB, MOST_LAB) as f32);
            Map {
                width,
                values: shifted.collect(),
            }
        });
        Self { area, factor, lab }
    }

    /// Returns the image column and row at which the thumbnail starts: the top left corner of the
    /// bounding box of the pixels with data.
    pub fn origin(&self) -> [usize; 2] {
        [self.area.columns.start, self.area.rows.start]
    }

    /// Returns the width and height of the part of the image that the thumbnail covers, in pixels
    /// of the image.
    pub fn size(&self) -> [usize; 2] {
        [self.area.columns.len(), self.area.rows.len()]
    }

    /// Returns the side of one image pixel, in thumbnail pixels.
    pub fn pixel_side(&self) -> f64 {
        1.0 / self.factor as f64
    }

    /// Returns the row-major index of the thumbnail pixel that holds the image pixel at `x` and
    /// `y`, counted from the corner of the area that the thumbnail covers.
    pub fn cell(&self, [x, y]: [usize; 2]) -> usize {
        y / self.factor * self.lab[0].width + x / self.factor
    }

    /// Returns the indices of the thumbnail pixels on the two sides of the edge between the image's
    /// `pixel` and the one before it along `axis`. Each is sampled half a thumbnail pixel from the
    /// edge.
    pub fn cells_across(&self, pixel: [usize; 2], axis: usize) -> [usize; 2] {
        let mut before = pixel;
        let mut after = pixel;
        before[axis] = pixel[axis].saturating_sub(self.factor.div_ceil(2));
        after[axis] = (pixel[axis] + self.factor / 2).min(self.size()[axis] - 1);
        [self.cell(before), self.cell(after)]
    }

    /// Converts a position in image pixels to fractions of the width and height of the area that
    /// the thumbnail covers.
    pub fn place(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        let [width, height] = self.size();
        [x / width as f64, y / height as f64]
    }
}

/// Returns the whole downscaling factor that brings `area` nearest to the size of the photos that
/// the merging model was fitted on.
fn shrink_factor(area: &Rect) -> usize {
    let cells =
        |factor: usize| area.columns.len().div_ceil(factor) * area.rows.len().div_ceil(factor);
    let exact = ((2 * cells(1)) as f64 / MOST_CELLS as f64).sqrt();
    let nearest = exact.round().max(1.0) as usize;
    // A thin strip shrinks along one axis only, and so may need more.
    (nearest..)
        .find(|&factor| cells(factor) <= 2 * MOST_CELLS)
        .unwrap_or(nearest)
}

/// A box filter that downscales an image to its thumbnail, and averages only the pixels with data.
struct Shrinker<'a> {
    colors: &'a Colors<'a>,
    /// The limits that each channel is clamped to. It is empty for a photo.
    limits: Vec<[f64; 2]>,
    labels: &'a Labels,
    area: &'a Rect,
    factor: usize,
    /// Step between the rows of pixels that are averaged.
    row_step: usize,
}

impl Shrinker<'_> {
    /// Returns one `row` of the thumbnail. `to_lab` converts the channel means of each of its
    /// pixels to a Lab colour.
    fn row_of_cells(&self, row: usize, to_lab: impl Fn(&[f64]) -> [f64; 3]) -> Vec<Cell> {
        let channels = self.colors.channels();
        let len = self.area.columns.len();
        let mut counts = vec![0.0; len.div_ceil(self.factor)];
        let mut sums = vec![0.0; counts.len() * channels];
        let mut planes = vec![0.0; len * channels];
        for y in self
            .area
            .rows
            .clone()
            .skip(row * self.factor)
            .take(self.factor)
            .step_by(self.row_step)
        {
            self.read_row(y, &mut planes);
            let labels = &self.labels.row(y)[self.area.columns.clone()];
            for (cell, labels) in labels.chunks(self.factor).enumerate() {
                let sums = &mut sums[cell * channels..][..channels];
                for (x, _) in (cell * self.factor..)
                    .zip(labels)
                    .filter(|&(_, &label)| label != 0)
                {
                    for (channel, sum) in sums.iter_mut().enumerate() {
                        *sum += planes[channel * len + x];
                    }
                    counts[cell] += 1.0;
                }
            }
        }

        let mut cells = Vec::with_capacity(counts.len());
        for (means, count) in sums.chunks_exact_mut(channels).zip(counts) {
            for mean in means.iter_mut() {
                *mean /= count;
            }
            cells.push((count > 0.0).then(|| to_lab(means)));
        }
        cells
    }

    /// Reads the columns of the image's row `y` that the thumbnail covers into `planes`, one
    /// channel after another, and clamps them to any limits.
    fn read_row(&self, y: usize, planes: &mut [f64]) {
        self.colors.read(self.area.columns.start, y, planes);
        let len = self.area.columns.len();
        for (plane, &[low, high]) in planes.chunks_exact_mut(len).zip(&self.limits) {
            for value in plane {
                *value = value.clamp(low, high);
            }
        }
    }
}

/// Returns a stand-in for Lab: the sum of the bands as lightness, and two differences between them
/// as chroma.
fn lab_of_bands(means: &[f64], modes: &ModeField) -> [f64; 3] {
    let bands = means.len();
    let scaled = |band: usize| {
        let delta_e = DELTA_E_PER_RANGE * means[band] / modes.settings().range_of(band);
        delta_e.clamp(-MOST_SCALED, MOST_SCALED)
    };
    let lightness = (0..bands).map(scaled).sum::<f64>() / (bands as f64).sqrt();
    let [first, middle, last] = [0, bands / 2, bands - 1].map(scaled);
    [lightness, (first - middle) / 2.0, (middle - last) / 2.0]
}

/// Gives each thumbnail pixel with no data the colour of a nearest one with data, so that holes
/// make no edges.
fn fill_gaps(cells: &mut [Cell], width: usize) {
    if cells.iter().all(Option::is_some) {
        return;
    }
    let with_data = (0..cells.len()).filter(|&cell| cells[cell].is_some());
    let seeds = Vec::from_iter(with_data.map(|cell| (cell, cell)));
    let neighbours = |cell: usize| {
        let left = (!cell.is_multiple_of(width)).then(|| cell - 1);
        let right = (cell % width + 1 < width).then_some(cell + 1);
        let sides = [left, right, cell.checked_sub(width), Some(cell + width)];
        sides.into_iter().flatten()
    };
    flood(seeds, neighbours, |cell, source| {
        let is_gap = cells.get(cell)?.is_none();
        is_gap.then(|| cells[cell] = cells[source]).map(|()| source)
    });
}
