//! One row of measurements per region.

use std::f64::consts::FRAC_PI_4;

use rayon::prelude::*;

use super::Regions;
use crate::raster::{Stored, each_type};
use crate::regions::Labels;

/// One measurement of every region, from label 1 on.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Column {
    /// Counts, pixel indices, and the extremes of integer bands.
    Integers(Vec<i64>),
    /// NaN where a region has no finite sample in a band.
    Floats(Vec<f64>),
    /// Colours as hex.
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
    fn centroid(&self) -> [f64; 2] {
        [0, 1].map(|axis| self.sums[axis] as f64 / self.area as f64)
    }

    /// The eccentricity and orientation of the ellipse with the same second moments, as scikit-image has them.
    fn ellipse(&self) -> [f64; 2] {
        let ([x, y, xx, yy, xy], area) = (self.sums, i128::from(self.area));
        let (wide, tall, slant) = (area * xx - x * x, area * yy - y * y, area * xy - x * y);
        let (total, stretch, shear) = (
            (wide + tall) as f64,
            (tall - wide) as f64,
            2.0 * slant as f64,
        );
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

fn shapes(labels: &Labels) -> Vec<Shape> {
    let mut shapes = vec![
        Shape {
            bounds: [i64::MAX, i64::MAX, 0, 0],
            ..Shape::default()
        };
        labels.count() + 1
    ];
    for row in 0..labels.height() {
        for (label, run) in labels.runs(row) {
            let (shape, first, len, y) = (
                &mut shapes[label],
                run.start as i64,
                run.len() as i64,
                row as i64,
            );
            let above = if row > 0 {
                &labels.row(row - 1)[run]
            } else {
                &[]
            };
            shape.perimeter += 2 + 2
                * (len
                    - above
                        .iter()
                        .filter(|&&other| other as usize == label)
                        .count() as i64);
            shape.area += len;
            let [left, top, right, _] = shape.bounds;
            shape.bounds = [left.min(first), top.min(y), right.max(first + len - 1), y];
            let (x, len, y) = (
                i128::from(len * first + len * (len - 1) / 2),
                i128::from(len),
                i128::from(y),
            );
            let squares = i128::from(first) * (2 * x - len * i128::from(first))
                + (len - 1) * len * (2 * len - 1) / 6;
            shape
                .sums
                .iter_mut()
                .zip([x, len * y, squares, len * y * y, x * y])
                .for_each(|(sum, value)| *sum += value);
        }
    }
    shapes.split_off(1)
}

/// The standard deviation, least and greatest sample of one band, for each region.
fn spreads<T: Stored>(
    values: &[T],
    bands: usize,
    band: usize,
    labels: &Labels,
    means: &[f64],
) -> [Column; 3] {
    let mut sums = vec![(0.0, 0.0, f64::INFINITY, f64::NEG_INFINITY); labels.count() + 1];
    for (y, row) in values.chunks_exact(labels.width() * bands).enumerate() {
        for (label, run) in labels.runs(y) {
            let (mean, (mut squares, mut count, mut low, mut high)) =
                (means[label * bands + band], sums[label]);
            for value in run
                .map(|x| row[x * bands + band].to_f64())
                .filter(|value| !T::TYPE.is_float() || value.is_finite())
            {
                (squares, count) = (squares + (value - mean) * (value - mean), count + 1.0);
                (low, high) = (
                    if value < low { value } else { low },
                    if value > high { value } else { high },
                );
            }
            sums[label] = (squares, count, low, high);
        }
    }
    let extreme = |values: &mut dyn Iterator<Item = f64>| match T::TYPE.is_float() {
        true => Column::Floats(
            values
                .map(|value| if value.is_finite() { value } else { f64::NAN })
                .collect(),
        ),
        false => Column::Integers(values.map(|value| value as i64).collect()),
    };
    let sums = || sums[1..].iter();
    let deviations = Column::Floats(sums().map(|sum| (sum.0 / sum.1).sqrt()).collect());
    [
        deviations,
        extreme(&mut sums().map(|sum| sum.2)),
        extreme(&mut sums().map(|sum| sum.3)),
    ]
}

impl Regions {
    /// The measurements, as named columns. `docs/outputs.md` defines each; more may be added.
    pub fn stats(&self) -> Vec<(String, Column)> {
        let (image, labels, means, bands) =
            (&self.image, &self.labels, self.means(), self.image.bands());
        let of_band = |band: usize| each_type!(&*image.samples, values => spreads(values, bands, band, labels, means));
        let (shapes, spreads) = rayon::join(
            || shapes(labels),
            || (0..bands).into_par_iter().map(of_band).collect::<Vec<_>>(),
        );
        let integers =
            |value: &dyn Fn(&Shape) -> i64| Column::Integers(shapes.iter().map(value).collect());
        let floats =
            |value: &dyn Fn(&Shape) -> f64| Column::Floats(shapes.iter().map(value).collect());
        let mut columns = Vec::new();
        let mut add = |name: &str, column: Column| columns.push((name.to_owned(), column));
        add(
            "label",
            Column::Integers((1..=labels.count() as i64).collect()),
        );
        add("area", integers(&|shape| shape.area));
        add("centroid_x", floats(&|shape| shape.centroid()[0]));
        add("centroid_y", floats(&|shape| shape.centroid()[1]));
        for (index, name) in ["min_x", "min_y", "max_x", "max_y"].into_iter().enumerate() {
            add(name, integers(&|shape| shape.bounds[index]));
        }
        add("perimeter", integers(&|shape| shape.perimeter));
        add("eccentricity", floats(&|shape| shape.ellipse()[0]));
        add("orientation", floats(&|shape| shape.ellipse()[1]));
        for (band, spreads) in spreads.into_iter().enumerate() {
            let means = Column::Floats(
                means
                    .iter()
                    .skip(bands + band)
                    .step_by(bands)
                    .copied()
                    .collect(),
            );
            for (name, column) in ["mean", "std", "min", "max"]
                .into_iter()
                .zip([means].into_iter().chain(spreads))
            {
                add(&format!("{name}_{}", band + 1), column);
            }
        }
        if image.is_rgb() {
            add("color", Column::Text(self.hex_colors()));
        }
        if let Some(map) = image.metadata.geo.as_ref().and_then(|geo| geo.transform()) {
            add(
                "map_area",
                floats(&|shape| shape.area as f64 * map.determinant().abs()),
            );
            add(
                "map_centroid_x",
                floats(&|shape| map.apply(shape.centroid().map(|index| index + 0.5))[0]),
            );
            add(
                "map_centroid_y",
                floats(&|shape| map.apply(shape.centroid().map(|index| index + 0.5))[1]),
            );
        }
        if let Some(palette) = &self.palette {
            let entries = palette.entries().iter().map(|&entry| entry as i64);
            add("palette", Column::Integers(entries.collect()));
        }
        columns
    }
}
