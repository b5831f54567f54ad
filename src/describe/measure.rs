//! One row of measurements per region.

use std::f64::consts::FRAC_PI_4;
use std::ops::Range;

use rayon::prelude::*;

use super::{Regions, inner};
use crate::raster::{Raster, Stored, each_type};
use crate::regions::Labels;

/// One measurement of every region, from label 1 on.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Column {
    /// Counts, pixel indices, and the extremes of integer bands.
    Integers(Vec<i64>),
    /// NaN where a region has no data in a band. The extremes of such a band are floats too.
    Floats(Vec<f64>),
    /// Colours as hex, and their names.
    Text(Vec<String>),
}

/// Exact sums over a region's pixels.
#[derive(Clone, Default)]
struct Shape {
    area: i64,
    perimeter: i64,
    /// The least x and y, and the greatest.
    bounds: [i64; 4],
    /// x, y, x², y² and xy.
    sums: [i128; 5],
}

impl Shape {
    /// Adds a run of pixels in row `y`, of which `covered` lie below pixels of the same region.
    /// Rows must come in order.
    fn add_run(&mut self, run: Range<usize>, y: usize, covered: usize) {
        let first = run.start as i64;
        let len = run.len() as i64;
        let y = y as i64;
        self.area += len;
        // Its two ends, and a top and a bottom for each column that starts here.
        self.perimeter += 2 + 2 * (len - covered as i64);
        let [left, top, right, _] = self.bounds;
        self.bounds = [left.min(first), top.min(y), right.max(first + len - 1), y];

        // The sums of x and of x² along the run, in closed form.
        let x = i128::from(len * first + len * (len - 1) / 2);
        let [first, len, y] = [first, len, y].map(i128::from);
        let xx = first * (2 * x - len * first) + (len - 1) * len * (2 * len - 1) / 6;
        for (sum, value) in self
            .sums
            .iter_mut()
            .zip([x, len * y, xx, len * y * y, x * y])
        {
            *sum += value;
        }
    }

    fn centroid(&self) -> [f64; 2] {
        [0, 1].map(|axis| self.sums[axis] as f64 / self.area as f64)
    }

    /// The eccentricity and orientation of the ellipse with the same second moments, as
    /// scikit-image has them.
    fn ellipse(&self) -> [f64; 2] {
        let [x, y, xx, yy, xy] = self.sums;
        let area = i128::from(self.area);
        // The covariance matrix, times the area squared so that it stays exact.
        let wide = area * xx - x * x;
        let tall = area * yy - y * y;
        let slant = area * xy - x * y;
        let total = (wide + tall) as f64;
        let stretch = (tall - wide) as f64;
        let shear = 2.0 * slant as f64;
        // Not `hypot`, whose last digit differs between platforms.
        let excess = (stretch * stretch + shear * shear).sqrt();
        let eccentricity = if total > 0.0 {
            (2.0 * excess / (total + excess)).sqrt().min(1.0)
        } else {
            0.0
        };
        let orientation = match tall - wide {
            0 if slant > 0 => FRAC_PI_4,
            0 => -FRAC_PI_4,
            _ => libm::atan2(shear, stretch) / 2.0,
        };
        [eccentricity, orientation]
    }
}

/// The shape of each region, from label 1 on.
fn shapes(labels: &Labels) -> Vec<Shape> {
    let empty = Shape {
        bounds: [i64::MAX, i64::MAX, 0, 0],
        ..Shape::default()
    };
    let mut shapes = vec![empty; labels.count() + 1];
    for y in 0..labels.height() {
        for (label, run) in labels.runs(y) {
            let above = if y > 0 {
                &labels.row(y - 1)[run.clone()]
            } else {
                &[]
            };
            let covered = above
                .iter()
                .filter(|&&other| other as usize == label)
                .count();
            shapes[label].add_run(run, y, covered);
        }
    }
    shapes.split_off(1)
}

/// Each region's mean column and row, from label 1 on.
pub(super) fn centroids(labels: &Labels) -> Vec<[f64; 2]> {
    shapes(labels).iter().map(Shape::centroid).collect()
}

/// How one region's samples in one band lie around their mean.
#[derive(Clone, Copy)]
struct Spread {
    squares: f64,
    count: f64,
    low: f64,
    high: f64,
}

impl Spread {
    const EMPTY: Self = Self {
        squares: 0.0,
        count: 0.0,
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
    };

    #[inline]
    fn add(&mut self, value: f64, mean: f64) {
        self.squares += (value - mean) * (value - mean);
        self.count += 1.0;
        // Not `min` and `max`, which may return either of 0 and -0.
        self.low = if value < self.low { value } else { self.low };
        self.high = if value > self.high { value } else { self.high };
    }

    fn deviation(&self) -> f64 {
        (self.squares / self.count).sqrt()
    }
}

/// The mean, standard deviation, least and greatest sample of one band, for each region.
fn band_columns<T: Stored>(
    values: &[T],
    image: &Raster,
    band: usize,
    labels: &Labels,
    means: &[f64],
) -> [Column; 4] {
    let bands = image.bands();
    let is_measured = image.is_measured::<T>();
    let mean_of = |label: usize| means[label * bands + band];
    let mut spreads = vec![Spread::EMPTY; labels.count() + 1];
    for (y, row) in values.chunks_exact(labels.width() * bands).enumerate() {
        for (label, run) in labels.runs(y) {
            let mean = mean_of(label);
            // A copy, which can stay in registers.
            let mut spread = spreads[label];
            for x in run {
                let sample = row[x * bands + band];
                if is_measured(sample) {
                    spread.add(sample.to_f64(), mean);
                }
            }
            spreads[label] = spread;
        }
    }
    let spreads = &spreads[1..];
    [
        Column::Floats((1..=labels.count()).map(mean_of).collect()),
        Column::Floats(spreads.iter().map(Spread::deviation).collect()),
        extremes::<T>(spreads.iter().map(|spread| spread.low)),
        extremes::<T>(spreads.iter().map(|spread| spread.high)),
    ]
}

/// A column of extreme samples, which are infinite for a region that has none.
fn extremes<T: Stored>(values: impl Iterator<Item = f64> + Clone) -> Column {
    // Integers cannot say that a value is missing.
    if T::TYPE.is_float() || values.clone().any(f64::is_infinite) {
        let or_nan = |value: f64| if value.is_finite() { value } else { f64::NAN };
        Column::Floats(values.map(or_nan).collect())
    } else {
        Column::Integers(values.map(|value| value as i64).collect())
    }
}

fn integers(shapes: &[Shape], value: impl Fn(&Shape) -> i64) -> Column {
    Column::Integers(shapes.iter().map(value).collect())
}

fn floats(shapes: &[Shape], value: impl Fn(&Shape) -> f64) -> Column {
    Column::Floats(shapes.iter().map(value).collect())
}

/// The columns that depend on the labels alone.
fn shape_columns(shapes: &[Shape]) -> [(&'static str, Column); 11] {
    [
        (
            "label",
            Column::Integers((1..=shapes.len() as i64).collect()),
        ),
        ("area", integers(shapes, |shape| shape.area)),
        ("centroid_x", floats(shapes, |shape| shape.centroid()[0])),
        ("centroid_y", floats(shapes, |shape| shape.centroid()[1])),
        ("min_x", integers(shapes, |shape| shape.bounds[0])),
        ("min_y", integers(shapes, |shape| shape.bounds[1])),
        ("max_x", integers(shapes, |shape| shape.bounds[2])),
        ("max_y", integers(shapes, |shape| shape.bounds[3])),
        ("perimeter", integers(shapes, |shape| shape.perimeter)),
        ("eccentricity", floats(shapes, |shape| shape.ellipse()[0])),
        ("orientation", floats(shapes, |shape| shape.ellipse()[1])),
    ]
}

impl Regions {
    /// The measurements, as named columns. `docs/outputs.md` defines each; more may be added.
    pub fn stats(&self) -> Vec<(String, Column)> {
        let image = &self.image;
        let labels = &self.labels;
        let means = self.means();
        let bands = image.bands();
        let of_band = |band: usize| {
            each_type!(&*image.samples, values => {
                band_columns(values, image, band, labels, means)
            })
        };
        let (shapes, of_bands) = rayon::join(
            || shapes(labels),
            || (0..bands).into_par_iter().map(of_band).collect::<Vec<_>>(),
        );

        let mut columns = Vec::new();
        let mut add = |name: &str, column: Column| columns.push((name.to_owned(), column));
        for (name, column) in shape_columns(&shapes) {
            add(name, column);
        }
        for (of_band, number) in of_bands.into_iter().zip(1..) {
            for (name, column) in ["mean", "std", "min", "max"].into_iter().zip(of_band) {
                add(&format!("{name}_{number}"), column);
            }
        }
        let palette = self.inks.as_ref().and_then(|inks| inks.palette());
        if image.is_rgb() || palette.is_some() {
            add("color", Column::Text(self.hex_colors()));
        }
        if let Some(map) = image.metadata.geo.as_ref().and_then(|geo| geo.transform()) {
            let pixel_area = map.determinant().abs();
            let area = |shape: &Shape| shape.area as f64 * pixel_area;
            // The map counts from a pixel's corner, and centroids from its centre.
            let centre = |shape: &Shape| map.apply(shape.centroid().map(|index| index + 0.5));
            add("map_area", floats(&shapes, area));
            add("map_centroid_x", floats(&shapes, |shape| centre(shape)[0]));
            add("map_centroid_y", floats(&shapes, |shape| centre(shape)[1]));
        }
        if let Some(inks) = &self.inks {
            let entries = inks.entries().iter().map(|&entry| entry as i64);
            add("palette", Column::Integers(entries.collect()));
        }
        if let Some((inks, palette)) = self.inks.as_ref().zip(palette) {
            let names = inks
                .entries()
                .iter()
                .map(|entry| palette.names()[entry - 1].clone());
            add("palette_name", Column::Text(names.collect()));
        }
        let centroids: Vec<[f64; 2]> = shapes.iter().map(Shape::centroid).collect();
        let spots = inner::spots(labels, &centroids);
        for (axis, name) in ["inner_x", "inner_y"].into_iter().enumerate() {
            let indices = spots.iter().map(|spot| spot.pixel[axis] as i64);
            add(name, Column::Integers(indices.collect()));
        }
        if let Some(given) = labels.given_numbers() {
            add(
                "given_label",
                Column::Integers(given.iter().map(|&number| number.into()).collect()),
            );
        }
        columns
    }

    /// Each region's area, and its least and greatest column and row.
    #[cfg(feature = "io")]
    pub(crate) fn extents(&self) -> Vec<(u64, [u64; 4])> {
        let extent = |shape: &Shape| (shape.area as u64, shape.bounds.map(|index| index as u64));
        shapes(&self.labels).iter().map(extent).collect()
    }
}
