//! The measurements that depend on the labels alone, as sums that add up exactly.

use std::f64::consts::FRAC_PI_4;
use std::ops::Range;

use crate::raster::{Ground, Metadata, Rect, Transform};
use crate::regions::Labels;

/// Number of fixed-point units in a square metre, for summing the areas that pixels cover on the
/// Earth. Sums of integers are exact, so they do not depend on how an image is split into chunks.
const PARTS_PER_SQUARE_METRE: f64 = (1u64 << 40) as f64;

/// The sums over a region's pixels from which its area, perimeter, bounding box and moments follow.
/// The sums of separate parts of a region add up exactly to those of the whole.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Shape {
    /// The region's area, as a number of pixels.
    pub area: i64,
    /// Number of pixel edges of the outline that run along x, and along y.
    pub(super) edges: [i64; 2],
    /// The inclusive bounding box: left, top, right and bottom.
    pub(super) bounds: [i64; 4],
    /// Sums of x, y, x², y² and xy over the pixels.
    sums: [i128; 5],
    /// The area that the region covers on the Earth's surface, in fixed point:
    /// [`PARTS_PER_SQUARE_METRE`] units make one square metre.
    ground_parts: i128,
}

impl Shape {
    pub const EMPTY: Self = Self {
        area: 0,
        edges: [0; 2],
        bounds: [i64::MAX, i64::MAX, 0, 0],
        sums: [0; 5],
        ground_parts: 0,
    };

    /// Returns the area, bounding box and moment sums of the pixels in the columns `run` of row
    /// `y`. The perimeter and the area on the Earth are left at 0.
    #[inline]
    fn of_run(run: Range<usize>, y: usize) -> Self {
        let first = run.start as i64;
        let len = run.len() as i64;
        let y = y as i64;
        let area = len;
        let bounds = [first, y, first + len - 1, y];
        // The sums of x and of x² along the run, in closed form.
        let x = i128::from(len * first + len * (len - 1) / 2);
        let [first, len, y] = [first, len, y].map(i128::from);
        let xx = first * (2 * x - len * first) + (len - 1) * len * (2 * len - 1) / 6;
        Self {
            area,
            bounds,
            sums: [x, len * y, xx, len * y * y, x * y],
            ..Self::EMPTY
        }
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.area += other.area;
        self.ground_parts = self.ground_parts.saturating_add(other.ground_parts);
        for axis in 0..2 {
            self.edges[axis] += other.edges[axis];
            self.bounds[axis] = self.bounds[axis].min(other.bounds[axis]);
            self.bounds[2 + axis] = self.bounds[2 + axis].max(other.bounds[2 + axis]);
        }
        for (sum, value) in self.sums.iter_mut().zip(other.sums) {
            *sum += value;
        }
    }

    pub(super) fn perimeter(&self) -> i64 {
        self.edges[0] + self.edges[1]
    }

    pub(super) fn square_metres(&self) -> f64 {
        self.ground_parts as f64 / PARTS_PER_SQUARE_METRE
    }

    pub fn centroid(&self) -> [f64; 2] {
        [0, 1].map(|axis| self.sums[axis] as f64 / self.area as f64)
    }

    /// Returns the eccentricity and the orientation, in radians, of the ellipse with the same
    /// second moments. Both are defined as in scikit-image. A pixel is `aspect` times as tall as it
    /// is wide.
    pub(super) fn ellipse(&self, aspect: f64) -> [f64; 2] {
        let [x, y, xx, yy, xy] = self.sums;
        let area = i128::from(self.area);
        // The covariance matrix, times the area squared so that it stays exact.
        let wide = area * xx - x * x;
        let tall = area * yy - y * y;
        let slant = area * xy - x * y;
        let taller = tall as f64 * (aspect * aspect - 1.0);
        let total = (wide + tall) as f64 + taller;
        let stretch = (tall - wide) as f64 + taller;
        let shear = 2.0 * slant as f64 * aspect;
        // `hypot` is avoided, since its last digit differs between platforms.
        let excess = (stretch * stretch + shear * shear).sqrt();
        let eccentricity = if total > 0.0 {
            (2.0 * excess / (total + excess)).sqrt().min(1.0)
        } else {
            0.0
        };
        let orientation = match stretch {
            0.0 if slant > 0 => FRAC_PI_4,
            0.0 => -FRAC_PI_4,
            _ => libm::atan2(shear, stretch) / 2.0,
        };
        [eccentricity, orientation]
    }
}

/// Returns what the pixels of `area` add to each region's area, perimeter, bounding box and moment
/// sums, from label 1 on.
///
/// `origin` is where `labels` lie in the whole image. They must include the row and the column
/// before `area` wherever the whole image does.
pub(crate) fn shapes_in(
    labels: &Labels,
    area: &Rect,
    origin: [usize; 2],
    metadata: &Metadata,
) -> Vec<Shape> {
    let map = metadata.geo.as_ref().and_then(|geo| geo.transform());
    let mut shapes = vec![Shape::EMPTY; labels.count() + 1];
    for y in area.rows.clone() {
        let row = labels.row(y);
        let placed_y = origin[1] + y;
        let pixel_parts = map
            .zip(metadata.ground)
            .map(|(map, ground)| GroundRow::new(map, ground, placed_y));
        for (label, run) in labels.runs_in(y, &area.columns) {
            let above = if y > 0 {
                &labels.row(y - 1)[run.clone()]
            } else {
                &[]
            };
            let covered = above
                .iter()
                .filter(|&&other| other as usize == label)
                .count();
            let starts_here = run.start == 0 || row[run.start - 1] as usize != label;
            let placed = origin[0] + run.start..origin[0] + run.end;
            shapes[label].add(&Shape {
                // Each column and each row that starts here has two ends.
                edges: [2 * (run.len() - covered) as i64, 2 * i64::from(starts_here)],
                ground_parts: pixel_parts
                    .as_ref()
                    .map_or(0, |row| row.parts(placed.clone())),
                ..Shape::of_run(placed, placed_y)
            });
        }
    }
    shapes.split_off(1)
}

/// The areas on the Earth's surface of one row's pixels.
struct GroundRow {
    map: Transform,
    ground: Ground,
    y: usize,
    /// The area on the Earth that each pixel of the row covers, in fixed-point fractions of a
    /// square metre. It is `None` if the geotransform is rotated so that the pixels' areas differ.
    common: Option<i128>,
}

impl GroundRow {
    fn new(map: Transform, ground: Ground, y: usize) -> Self {
        let mut row = Self {
            map,
            ground,
            y,
            common: None,
        };
        let [_, [y_per_column, _, _]] = map.0;
        let is_even = y_per_column == 0.0 || matches!(ground, Ground::Plane { .. });
        row.common = is_even.then(|| row.parts_of_pixel(0));
        row
    }

    fn parts_of_pixel(&self, x: usize) -> i128 {
        let [_, y] = self.map.apply([x as f64 + 0.5, self.y as f64 + 0.5]);
        (self.map.determinant().abs() * self.ground.area_scale(y) * PARTS_PER_SQUARE_METRE) as i128
    }

    fn parts(&self, run: Range<usize>) -> i128 {
        match self.common {
            Some(each) => each.saturating_mul(run.len() as i128),
            None => run
                .map(|x| self.parts_of_pixel(x))
                .fold(0, i128::saturating_add),
        }
    }
}
