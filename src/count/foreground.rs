//! Decides which pixels belong to objects, by a threshold that follows each object's contrast.

use std::f64::consts::PI;

use super::contrast::{Contrast, TYPICAL_SHARE};
use super::watershed::{depths, split};
use crate::parallel;
use crate::raster::{Grid, Map};
use crate::regions::{Border, Labels};

/// An object ends where its contrast falls to this fraction of its own peak. A sharp edge lies at a
/// half, and people outline nuclei a little further out.
const BORDER_SHARE: f32 = 0.45;
/// A pixel with less than this fraction of the objects' typical contrast is background. A smaller
/// value finds fainter objects, and also the glow between bright ones.
const FAINTEST_SHARE: f32 = 0.27;
/// Standard deviation of the Gaussian that removes dust and grain, in radii of a typical object.
const GRAIN_BLUR: f32 = 0.08;
/// Standard deviation of the Gaussian that evens out an object before its peak is taken, in radii
/// of a typical object. With less, a bright spot in an object eats away the rest.
const PEAK_BLUR: f32 = 0.3;
/// Distance within which a pixel looks for the peak of its object, in radii of a typical object.
/// With more, a bright object shrinks its faint neighbours.
const PEAK_REACH: f32 = 0.6;
/// The peaks are found on a copy that is reduced until a typical object's radius is at most this
/// many cells. That bounds the time for large objects.
const MAX_RADIUS_IN_CELLS: f32 = 12.0;
/// A hole is oval if it has this fraction of the area of the ellipse with the same second moments.
/// A square has 0.955, and the gap between discs that touch has less.
const MIN_OVAL_AREA: f64 = 0.96;
/// The parts of the wall around a gap are separate lobes where it narrows to under this fraction of
/// their thickness. With more, the grain of one object's wall makes lobes too.
const MAX_WAIST: f32 = 0.7;
/// Least number of convex objects that can enclose a gap.
const MIN_ENCLOSING: usize = 3;

/// Returns for each pixel whether it belongs to an object.
pub(super) fn mask(contrast: Contrast) -> Grid<bool> {
    let radius = typical_radius(&contrast);
    let map = contrast.map.blur(GRAIN_BLUR * radius);
    let faintest = (FAINTEST_SHARE * contrast.typical).max(contrast.floor);
    let (peaks, cell_side) = nearby_peaks(&map, radius);
    let is_inside = |index: usize| {
        let peak = peaks.interpolate([index % map.width, index / map.width], cell_side);
        map.values[index] > faintest.max(BORDER_SHARE * peak)
    };
    let inside = Grid::new(map.width, parallel::tabulate(map.values.len(), is_inside));
    with_holes_filled(&inside, &map.map(|value| value <= faintest))
}

/// Returns the radius of a typical object in pixels, from the mean depth of the pixels with high
/// contrast. The mean depth of a disc is a third of its radius.
fn typical_radius(contrast: &Contrast) -> f32 {
    let threshold = (TYPICAL_SHARE * contrast.typical).max(contrast.floor);
    let depths = depths(&contrast.map.map(|value| value > threshold)).values;
    let area = depths.iter().filter(|&&depth| depth > 0.0).count();
    let sum: f64 = depths.into_iter().map(f64::from).sum();
    (3.0 * sum / area as f64) as f32
}

/// Returns the peak contrast near each place, for objects of this `radius` in pixels. The result is
/// a reduced map, and comes with the side of its cells in pixels.
fn nearby_peaks(contrast: &Map, radius: f32) -> (Map, usize) {
    let (mut map, mut cell_side) = (contrast.clone(), 1);
    while radius / cell_side as f32 > MAX_RADIUS_IN_CELLS {
        map = map.halved_by_mean();
        cell_side *= 2;
    }
    let radius = radius / cell_side as f32;
    let reach = (PEAK_REACH * radius).round() as usize;
    let dilated = |map: Map, axis: usize| {
        let last = map.size()[axis] - 1;
        let highest = |index: usize| {
            let mut cell = [index % map.width, index / map.width];
            let near = cell[axis].saturating_sub(reach)..=last.min(cell[axis] + reach);
            near.fold(f32::MIN, |highest, at| {
                cell[axis] = at;
                highest.max(map[cell])
            })
        };
        Map::new(map.width, parallel::tabulate(map.values.len(), highest))
    };
    let peaks = (0..2).fold(map.blur(PEAK_BLUR * radius), dilated);
    (peaks, cell_side)
}

/// What is known of one connected piece of the pixels outside the objects.
#[derive(Clone, Default)]
struct Gap {
    /// Sums of 1, x, y, x², y² and xy over the gap's pixels.
    moments: [f64; 6],
    shows_background: bool,
    /// Whether the gap reaches the image's frame or surrounds an object, as no hole does.
    is_surrounding: bool,
    /// Number of lobes of the foreground that border on the gap, and are each larger than it.
    lobes: usize,
}

impl Gap {
    fn add(&mut self, pixel: [usize; 2], is_background: bool) {
        let [x, y] = pixel.map(|at| at as f64);
        for (sum, term) in self
            .moments
            .iter_mut()
            .zip([1.0, x, y, x * x, y * y, x * y])
        {
            *sum += term;
        }
        self.shows_background |= is_background;
    }

    fn is_oval(&self) -> bool {
        let area = self.moments[0];
        let [_, x, y, xx, yy, xy] = self.moments.map(|sum| sum / area);
        // A pixel's own variance along each axis is a twelfth.
        let [wide, tall] = [xx - x * x, yy - y * y].map(|variance| variance + 1.0 / 12.0);
        let slant = xy - x * y;
        area >= MIN_OVAL_AREA * 4.0 * PI * (wide * tall - slant * slant).sqrt()
    }

    /// Returns whether the gap is a hole in one object: a dim part of it, or the middle of a ring.
    /// Any other gap is background, such as that between objects that touch.
    fn is_hole(&self) -> bool {
        !self.is_surrounding
            && self.lobes < MIN_ENCLOSING
            && (!self.shows_background || self.is_oval())
    }
}

/// Labels the connected components of the pixels where `mask` has this `value`.
fn components(mask: &Grid<bool>, value: bool) -> Labels {
    let [width, height] = mask.size();
    let chosen = mask.map(|other| u32::from(other == value));
    Labels::from_parts(width, height, 1, chosen.values).pieces()
}

/// Counts, for each of the `gaps` that `outside` labels, the larger lobes of the pixels `inside`
/// that border on it.
fn count_lobes(inside: &Grid<bool>, outside: &Labels, gaps: &mut [Gap]) {
    let lobes = split(inside, MAX_WAIST);
    let (areas, last_gap) = (lobes.areas(), outside.count() as u32);
    // In one label image, with the lobes numbered after the gaps, the two are neighbours.
    let pixels = outside.as_slice().iter().zip(lobes.as_slice());
    let both = pixels.map(|(&gap, &lobe)| if gap == 0 { last_gap + lobe } else { gap });
    let count = outside.count() + lobes.count();
    let both = Labels::from_parts(lobes.width(), lobes.height(), count, both.collect());
    for [gap, other] in both.adjacency().iter().map(Border::labels) {
        if gap <= last_gap && other > last_gap {
            let gap = &mut gaps[gap as usize];
            gap.lobes += usize::from(areas[(other - last_gap - 1) as usize] > gap.moments[0]);
        }
    }
}

/// Adds the holes of objects to the pixels that are `inside` them. `is_background` marks the pixels
/// that have too little contrast for any object.
fn with_holes_filled(inside: &Grid<bool>, is_background: &Grid<bool>) -> Grid<bool> {
    let (objects, outside) = (components(inside, true), components(inside, false));
    let mut gaps = vec![Gap::default(); outside.count() + 1];
    for gap in outside.along_edge() {
        gaps[gap as usize].is_surrounding = true;
    }
    let mut next_object = 1;
    for (index, pixel @ [x, y]) in inside.whole().each_pixel().enumerate() {
        gaps[outside.as_slice()[index] as usize].add(pixel, is_background[pixel]);
        // Objects are numbered by their first pixel, and the gap above that lies around them.
        if objects.as_slice()[index] == next_object {
            gaps[outside.row(y.saturating_sub(1))[x] as usize].is_surrounding = true;
            next_object += 1;
        }
    }
    count_lobes(inside, &outside, &mut gaps);
    let is_hole = Vec::from_iter(gaps.iter().map(Gap::is_hole));
    let is_filled = |&gap: &u32| gap == 0 || is_hole[gap as usize];
    let filled = outside.as_slice().iter().map(is_filled);
    Grid::new(inside.width, filled.collect())
}
