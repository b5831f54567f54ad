//! Computes the table of measurements in two passes over the chunks.
//!
//! The first pass sums each region's shape. The second needs that complete shape, to know the
//! region's centroid and whether it has pixels in other chunks.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Chunk;
use crate::describe::inner::{Spot, spots_in};
use crate::describe::measure::Measured;
use crate::describe::measure::samples::{self, BandValues};
use crate::describe::measure::shape::{Shape, shapes_in};
use crate::describe::{Column, Regions};
use crate::error::{Result, ensure};
use crate::raster::Raster;

/// The shape statistics of each region that has pixels in one chunk, with its label.
/// [`Chunk::shapes`] creates them, and [`complete`] extends them to whole regions.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Shapes(Vec<(u32, Shape)>);

/// The measurements of each region that has pixels in one chunk. For a region that extends beyond
/// the chunk it holds a histogram of the samples, so that [`table`] can find the exact median.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Tally(Vec<RegionTally>);

/// The measurements of one region, as far as one or more chunks know them.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct RegionTally {
    label: u32,
    shape: Shape,
    spot: Spot,
    bands: Vec<BandValues>,
}

impl RegionTally {
    /// Adds the measurements that another chunk has made of the same region.
    fn add(&mut self, other: Self) {
        self.spot.consider(other.spot);
        for pair in self.bands.iter_mut().zip(other.bands) {
            if let (BandValues::Part(counts), BandValues::Part(further)) = pair {
                counts.extend(further);
            }
        }
    }
}

impl Chunk {
    /// Runs the first pass of measuring, which returns the shape of each region's part in this
    /// chunk.
    ///
    /// `labels` holds the labels of the chunk's
    /// [`labelled_surroundings`](Self::labelled_surroundings). Only the metadata of `image` is
    /// read, and its georeferencing must be that of the whole image.
    ///
    /// # Errors
    ///
    /// If the number of labels does not match the labelled surroundings.
    pub fn shapes(&self, image: &Raster, labels: Vec<u32>) -> Result<Shapes> {
        let around = self.labelled(labels)?;
        let shapes = shapes_in(
            &around.labels,
            &around.inside,
            around.origin,
            &image.metadata,
        );
        let numbered = around.numbers[1..].iter().copied().zip(shapes);
        Ok(Shapes(
            numbered.filter(|(_, shape)| shape.area > 0).collect(),
        ))
    }

    /// Runs the second pass of measuring, which returns the statistics of each region's samples in
    /// this chunk.
    ///
    /// `image` holds the chunk's own pixels, `labels` the labels of its
    /// [`labelled_surroundings`](Self::labelled_surroundings), and `shapes` its shapes after
    /// [`complete`].
    ///
    /// # Errors
    ///
    /// If the image or the labels have the wrong size.
    pub fn tally(&self, image: &Raster, labels: Vec<u32>, shapes: &Shapes) -> Result<Tally> {
        let around = self.labelled(labels)?;
        let inside = around.labels.crop(&around.inside);
        inside.check_fits(image)?;
        let known: FxHashMap<u32, &Shape> = shapes
            .0
            .iter()
            .map(|(label, shape)| (*label, shape))
            .collect();
        let numbers = &around.numbers[1..];
        let shapes: Vec<&Shape> = numbers
            .iter()
            .map(|label| *known.get(label).unwrap_or(&&Shape::EMPTY))
            .collect();
        let centroids: Vec<[f64; 2]> = shapes.iter().map(|shape| shape.centroid()).collect();
        let spots = spots_in(&around.labels, &around.inside, around.origin, &centroids);

        let areas = inside.areas();
        let is_part = |index: usize| areas[index] < shapes[index].area as f64;
        let of_band = |band| samples::of_band(image, band, &inside, &areas, is_part).into_iter();
        let mut bands: Vec<_> = (0..image.bands()).into_par_iter().map(of_band).collect();
        let row = |index: usize| RegionTally {
            label: numbers[index],
            shape: shapes[index].clone(),
            spot: spots[index],
            bands: bands.iter_mut().filter_map(Iterator::next).collect(),
        };
        let rows = (0..numbers.len()).map(row);
        Ok(Tally(rows.filter(|row| row.shape.area > 0).collect()))
    }
}

/// Replaces each chunk's partial shape of a region with the shape of the whole region. `of_chunks`
/// must hold the shapes of all chunks.
pub fn complete(of_chunks: &mut [Shapes]) {
    let mut wholes: FxHashMap<u32, Shape> = FxHashMap::default();
    for (label, part) in of_chunks.iter().flat_map(|shapes| &shapes.0) {
        wholes.entry(*label).or_insert(Shape::EMPTY).add(part);
    }
    for (label, shape) in of_chunks.iter_mut().flat_map(|shapes| &mut shapes.0) {
        shape.clone_from(&wholes[label]);
    }
}

/// Returns the named columns of the table of region measurements, as in [`Regions::stats`], by
/// combining the `tallies` (partial measurements) of all chunks. `image` may be any piece of the
/// image, but must have the georeferencing of the whole.
///
/// # Errors
///
/// If the tallies do not have the image's number of bands.
pub fn table(
    image: &Raster,
    tallies: impl IntoIterator<Item = Tally>,
) -> Result<Vec<(String, Column)>> {
    let mut parts: Vec<RegionTally> = tallies.into_iter().flat_map(|tally| tally.0).collect();
    ensure!(
        parts.iter().all(|row| row.bands.len() == image.bands()),
        InvalidInput,
        "the tallies must have the image's bands"
    );
    parts.sort_by_key(|row| row.label);
    let mut rows: Vec<RegionTally> = Vec::new();
    for part in parts {
        match rows.last_mut() {
            Some(row) if row.label == part.label => row.add(part),
            _ => rows.push(part),
        }
    }
    let of_band = |band: usize| rows.iter().map(|row| row.bands[band].summary()).collect();
    let measured = Measured {
        shapes: rows.iter().map(|row| row.shape.clone()).collect(),
        spots: rows.iter().map(|row| row.spot).collect(),
        bands: (0..image.bands()).into_par_iter().map(of_band).collect(),
    };
    let mut columns = Regions::table_of(image, &measured)?;
    // The caller's labels may have gaps.
    columns[0].1 = Column::Integers(rows.iter().map(|row| row.label.into()).collect());
    Ok(columns)
}
