//! One row of measurements per region.

pub(crate) mod samples;
pub(crate) mod shape;

use std::collections::HashSet;
use std::f64::consts::PI;

use rayon::prelude::*;

use super::Regions;
use super::inner::{self, Spot};
use crate::error::{Result, ensure};
use crate::raster::{Metadata, Raster};
use crate::regions::Labels;
use samples::Summary;
use shape::{Shape, shapes_in};

/// One column of the table of measurements, with a value for each region from label 1 on.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Column {
    /// A column of integers, such as counts, pixel indices, and the extremes of integer bands.
    Integers(Vec<i64>),
    /// A column of floats, such as means. A value is NaN where a region has no data in a band, and
    /// the minimum and maximum of such a band are then floats too.
    Floats(Vec<f64>),
    /// A column of text, such as colours in hexadecimal notation, and names.
    Text(Vec<String>),
}

impl Column {
    fn len(&self) -> usize {
        match self {
            Self::Integers(values) => values.len(),
            Self::Floats(values) => values.len(),
            Self::Text(values) => values.len(),
        }
    }
}

/// The measurements that a table is made from. Each list of regions starts with label 1.
pub(crate) struct Measured {
    pub shapes: Vec<Shape>,
    pub spots: Vec<Spot>,
    /// The statistics of each band, region by region.
    pub bands: Vec<Vec<Summary>>,
}

/// A table of region measurements under construction, whose columns have unique names.
#[derive(Default)]
struct NamedColumns {
    columns: Vec<(String, Column)>,
    /// The column names in use. They are in lower case, since databases ignore the case of names.
    taken: HashSet<String>,
}

impl NamedColumns {
    /// Appends a column. If `name` is taken, a number is appended to it.
    fn add(&mut self, name: &str, column: Column) {
        let mut unique = name.to_owned();
        for number in 2.. {
            if self.taken.insert(unique.to_lowercase()) {
                break;
            }
            unique = format!("{name}_{number}");
        }
        self.columns.push((unique, column));
    }

    fn add_floats<T>(&mut self, name: &str, rows: &[T], value: impl Fn(&T) -> f64) {
        self.add(name, Column::Floats(rows.iter().map(value).collect()));
    }

    fn add_integers<T>(&mut self, name: &str, rows: &[T], value: impl Fn(&T) -> i64) {
        self.add(name, Column::Integers(rows.iter().map(value).collect()));
    }

    fn add_shapes(&mut self, shapes: &[Shape]) {
        self.add_integers("area", shapes, |shape| shape.area);
        self.add_floats("centroid_x", shapes, |shape| shape.centroid()[0]);
        self.add_floats("centroid_y", shapes, |shape| shape.centroid()[1]);
        for (index, name) in ["min_x", "min_y", "max_x", "max_y"].into_iter().enumerate() {
            self.add_integers(name, shapes, |shape| shape.bounds[index]);
        }
        self.add_integers("perimeter", shapes, Shape::perimeter);
        self.add_floats("eccentricity", shapes, |shape| shape.ellipse(1.0)[0]);
        self.add_floats("orientation", shapes, |shape| shape.ellipse(1.0)[1]);
    }

    /// Appends a band's mean, standard deviation, minimum and maximum. `name` turns the name of
    /// such a measure into that of its column.
    fn add_band(&mut self, image: &Raster, band: &[Summary], name: impl Fn(&str) -> String) {
        self.add_floats(&name("mean"), band, |stats| stats.mean);
        self.add_floats(&name("std"), band, |stats| stats.deviation);
        // Integers cannot say that a value is missing.
        if image.sample_type().is_float() || band.iter().any(|stats| stats.low.is_nan()) {
            self.add_floats(&name("min"), band, |stats| stats.low);
            self.add_floats(&name("max"), band, |stats| stats.high);
        } else {
            self.add_integers(&name("min"), band, |stats| stats.low as i64);
            self.add_integers(&name("max"), band, |stats| stats.high as i64);
        }
    }

    /// Appends columns for the mean, standard deviation, minimum, maximum and median of each band
    /// for which `name_of` returns a name. The columns' names start with `prefix`.
    fn add_bands(
        &mut self,
        prefix: &str,
        image: &Raster,
        bands: &[Vec<Summary>],
        name_of: impl Fn(usize) -> Option<String>,
    ) {
        for (index, band) in bands.iter().enumerate() {
            if let Some(band_name) = name_of(index) {
                let name = |measure: &str| format!("{prefix}{measure}_{band_name}");
                self.add_band(image, band, name);
                self.add_floats(&name("median"), band, |stats| stats.median);
            }
        }
    }

    /// Appends the area and the centroid in map coordinates, if the image has a geotransform.
    fn add_map(&mut self, shapes: &[Shape], metadata: &Metadata) {
        let Some(map) = metadata.geo.as_ref().and_then(|geo| geo.transform()) else {
            return;
        };
        // A geotransform counts from a pixel's corner, and centroids from its centre.
        let centre = |shape: &Shape| map.apply(shape.centroid().map(|index| index + 0.5));
        self.add_floats("map_area", shapes, |shape| {
            shape.area as f64 * map.determinant().abs()
        });
        self.add_floats("map_centroid_x", shapes, |shape| centre(shape)[0]);
        self.add_floats("map_centroid_y", shapes, |shape| centre(shape)[1]);
    }

    /// Appends physical sizes: square metres for a georeferenced image, and otherwise sizes in the
    /// unit of its resolution, if it has one.
    fn add_sizes(&mut self, shapes: &[Shape], metadata: &Metadata) {
        if let Some(geo) = &metadata.geo {
            if geo.transform().is_some() && metadata.ground.is_some() {
                self.add_floats("area_m2", shapes, Shape::square_metres);
            }
            return;
        }
        let Some(resolution) = metadata.physical_resolution() else {
            return;
        };
        let [across, down] = resolution.pixels_per_unit;
        let perimeter =
            |shape: &Shape| shape.edges[0] as f64 / across + shape.edges[1] as f64 / down;
        self.add_floats("physical_area", shapes, |shape| {
            shape.area as f64 / (across * down)
        });
        self.add_floats("physical_perimeter", shapes, perimeter);
        self.add_floats("physical_centroid_x", shapes, |shape| {
            (shape.centroid()[0] + 0.5) / across
        });
        self.add_floats("physical_centroid_y", shapes, |shape| {
            (shape.centroid()[1] + 0.5) / down
        });
        let unit = resolution.unit.replace("\\u00C5", "Å");
        self.add("physical_unit", Column::Text(vec![unit; shapes.len()]));
        let ellipse = |shape: &Shape| shape.ellipse(across / down);
        self.add_floats("physical_eccentricity", shapes, |shape| ellipse(shape)[0]);
        self.add_floats("physical_orientation", shapes, |shape| ellipse(shape)[1]);
    }
}

/// Returns the file's name for a band. A name that is just a number is ignored, since it could pass
/// for another band.
fn name_in_file(image: &Raster, band: usize) -> Option<String> {
    let name = image
        .band_name(band)
        .filter(|name| name.parse::<usize>().is_err())?;
    Some(name.replace(char::is_control, " "))
}

/// Returns the area, perimeter, bounding box and moments of each region, from label 1 on, in pixels
/// only.
fn plain_shapes(labels: &Labels) -> Vec<Shape> {
    shapes_in(labels, &labels.whole(), [0, 0], &Metadata::default())
}

/// Returns each region's mean column and row, from label 1 on.
pub(super) fn centroids(labels: &Labels) -> Vec<[f64; 2]> {
    plain_shapes(labels).iter().map(Shape::centroid).collect()
}

/// Returns the statistics of each band, region by region.
fn summaries(image: &Raster, labels: &Labels) -> Vec<Vec<Summary>> {
    let areas = labels.areas();
    let of_band = |band: usize| {
        let of_regions = samples::of_band(image, band, labels, &areas, |_| false);
        of_regions
            .iter()
            .map(samples::BandValues::summary)
            .collect()
    };
    (0..image.bands()).into_par_iter().map(of_band).collect()
}

impl Regions {
    /// Returns the measurements as named columns, with one row for each region. `docs/outputs.md`
    /// defines each column, and later releases may add more.
    pub fn stats(&self) -> Vec<(String, Column)> {
        let labels = &self.labels;
        let (shapes, bands) = rayon::join(
            || shapes_in(labels, &labels.whole(), [0, 0], &self.image.metadata),
            || summaries(&self.image, labels),
        );
        let centroids: Vec<[f64; 2]> = shapes.iter().map(Shape::centroid).collect();
        let spots = inner::spots(labels, &centroids);
        self.table(&Measured {
            shapes,
            spots,
            bands,
        })
    }

    /// Appends a column to the [measurements](Self::stats). If `name` is taken, a number is
    /// appended to it.
    ///
    /// # Errors
    ///
    /// If `column` does not have exactly one value for each region.
    pub fn with_column(mut self, name: impl Into<String>, column: Column) -> Result<Self> {
        let name = name.into();
        ensure!(
            column.len() == self.labels.count(),
            InvalidInput,
            "the column {name} has {} values for {} regions",
            column.len(),
            self.labels.count()
        );
        self.further_columns.push((name, column));
        Ok(self)
    }

    /// Adds measurements of another image's bands, such as an elevation model's. With the `name`
    /// "dem", the columns are `dem_mean_1`, `dem_std_1` and so on. Pixels that have no data in that
    /// image are left out.
    ///
    /// # Errors
    ///
    /// If the image differs from the labels in size.
    pub fn with_measurements_of(mut self, name: &str, image: &Raster) -> Result<Self> {
        let mut labels = self.labels.clone();
        labels.check_fits(image)?;
        // A no-data value applies to each band separately, so `summaries` handles it.
        let is_masked =
            image.mask().is_some() || image.alpha.is_some() || !image.marks_bands_alone();
        if let Some(valid) = is_masked
            .then(|| image.validity(&image.every_band()))
            .flatten()
        {
            let kept = labels
                .as_slice()
                .iter()
                .zip(valid)
                .map(|(&label, valid)| label * u32::from(valid));
            labels = Labels::from_parts(
                image.width(),
                image.height(),
                labels.count(),
                kept.collect(),
            );
        }
        let bands = summaries(image, &labels);
        let prefix = format!("{name}_");
        let mut table = NamedColumns::default();
        table.add_bands(&prefix, image, &bands, |band| {
            Some(image.band_number(band).to_string())
        });
        table.add_bands(&prefix, image, &bands, |band| name_in_file(image, band));
        self.further_columns.extend(table.columns);
        Ok(self)
    }

    /// Adds the column `parent` to the table of measurements: for each region, the label of the
    /// region that contains it in the segmentation `coarser`. It is 0 if that is `None`.
    ///
    /// # Errors
    ///
    /// If `coarser` differs from the image in size.
    pub fn with_parents(self, coarser: Option<&Labels>) -> Result<Self> {
        let mut parents = vec![0; self.labels.count() + 1];
        if let Some(coarser) = coarser {
            coarser.check_fits(&self.image)?;
            for (&label, &parent) in self.labels.as_slice().iter().zip(coarser.as_slice()) {
                parents[label as usize] = coarser.number(parent);
            }
        }
        self.with_column("parent", Column::Integers(parents.split_off(1)))
    }

    /// Returns the table of regions that were measured elsewhere, such as chunk by chunk. `image`
    /// supplies only the bands' types and the metadata, and not its pixels.
    pub(crate) fn table_of(image: &Raster, measured: &Measured) -> Result<Vec<(String, Column)>> {
        let count = measured.shapes.len();
        let labels = Labels::from_parts(
            image.width(),
            image.height(),
            count,
            vec![0; image.pixels()],
        );
        let mut regions = Self::new(image, &labels)?;
        let of_region = |index: usize| measured.bands.iter().map(move |band| band[index].mean);
        let mut means = vec![f64::NAN; image.bands()];
        means.extend((0..count).flat_map(of_region));
        regions.means = means.into();
        Ok(regions.table(measured))
    }

    fn table(
        &self,
        Measured {
            shapes,
            spots,
            bands,
        }: &Measured,
    ) -> Vec<(String, Column)> {
        let image = &self.image;
        let mut table = NamedColumns::default();
        let numbers = (1..=shapes.len() as u32).map(|label| self.labels.number(label));
        table.add("label", Column::Integers(numbers.collect()));
        table.add_shapes(shapes);
        for (index, band) in bands.iter().enumerate() {
            table.add_band(image, band, |measure| {
                format!("{measure}_{}", image.band_number(index))
            });
        }
        let palette = self.inks.as_ref().and_then(|inks| inks.palette());
        if image.is_rgb() || palette.is_some() {
            table.add("color", Column::Text(self.hex_colors()));
        }
        table.add_map(shapes, &image.metadata);
        if let Some(inks) = &self.inks {
            table.add_integers("palette", inks.entries(), |&entry| entry as i64);
        }
        if let Some(inks) = self.inks.as_ref().filter(|_| palette.is_some()) {
            let names = inks
                .entries()
                .iter()
                .map(|&entry| inks.name(entry).to_owned());
            table.add("palette_name", Column::Text(names.collect()));
        }
        table.add_integers("inner_x", spots, |spot| spot.pixel[0] as i64);
        table.add_integers("inner_y", spots, |spot| spot.pixel[1] as i64);
        for (index, band) in bands.iter().enumerate() {
            table.add_floats(
                &format!("median_{}", image.band_number(index)),
                band,
                |stats| stats.median,
            );
        }
        let compactness =
            |shape: &Shape| 4.0 * PI * shape.area as f64 / (shape.perimeter() as f64).powi(2);
        table.add_floats("compactness", shapes, compactness);
        table.add_sizes(shapes, &image.metadata);
        table.add_bands("", image, bands, |band| name_in_file(image, band));
        for (name, column) in &self.further_columns {
            table.add(name, column.clone());
        }
        table.columns
    }
}

impl Labels {
    /// Returns each region's area in pixels, and its inclusive bounding box as left, top, right and
    /// bottom.
    #[cfg(feature = "io")]
    pub(crate) fn extents(&self) -> Vec<(u64, [u64; 4])> {
        let extent = |shape: &Shape| (shape.area as u64, shape.bounds.map(|index| index as u64));
        plain_shapes(self).iter().map(extent).collect()
    }
}
