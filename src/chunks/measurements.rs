//! The table of measurements, in two passes over the chunks. The second needs each region's whole
//! shape, to know its centroid and whether it has pixels elsewhere.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Chunk;
use crate::describe::inner::{Spot, spots_in};
use crate::describe::measure::Measured;
use crate::describe::measure::samples::{self, Samples};
use crate::describe::measure::shape::{Shape, shapes_in};
use crate::describe::{Column, Regions};
use crate::error::{Result, ensure};
use crate::raster::Raster;

/// The shapes of the regions that have pixels in one chunk, by label.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Shapes(Vec<(u32, Shape)>);

/// What one chunk knows of its regions. Of those that reach beyond it, that is how often each
/// sample occurs.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Tally(Vec<Row>);

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Row {
    label: u32,
    shape: Shape,
    spot: Spot,
    bands: Vec<Samples>,
}

impl Row {
    fn add(&mut self, other: Self) {
        self.spot.consider(other.spot);
        for pair in self.bands.iter_mut().zip(other.bands) {
            if let (Samples::Part(own), Samples::Part(further)) = pair {
                own.extend(further);
            }
        }
    }
}

impl Chunk {
    /// The first pass. `labels` are those of its
    /// [`labelled_surroundings`](Self::labelled_surroundings). Of `image`, only the place on a map
    /// counts, which is that of the whole.
    ///
    /// # Errors
    ///
    /// If the labels are of another size.
    pub fn shapes(&self, image: &Raster, labels: Vec<u32>) -> Result<Shapes> {
        let around = self.labelled(labels)?;
        let shapes = shapes_in(&around.labels, &around.own, around.origin, &image.metadata);
        let numbered = around.numbers[1..].iter().copied().zip(shapes);
        Ok(Shapes(
            numbered.filter(|(_, shape)| shape.area > 0).collect(),
        ))
    }

    /// The second pass, with the chunk's own pixels, the same labels, and its [`complete`] shapes.
    ///
    /// # Errors
    ///
    /// If the image or the labels are of another size.
    pub fn tally(&self, image: &Raster, labels: Vec<u32>, shapes: &Shapes) -> Result<Tally> {
        let around = self.labelled(labels)?;
        let own = around.labels.crop(&around.own);
        own.check_fits(image)?;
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
        let spots = spots_in(&around.labels, &around.own, around.origin, &centroids);

        let areas = own.areas();
        let is_part = |index: usize| areas[index] < shapes[index].area as f64;
        let of_band = |band| samples::of_band(image, band, &own, &areas, is_part).into_iter();
        let mut bands: Vec<_> = (0..image.bands()).into_par_iter().map(of_band).collect();
        let row = |index: usize| Row {
            label: numbers[index],
            shape: shapes[index].clone(),
            spot: spots[index],
            bands: bands.iter_mut().filter_map(Iterator::next).collect(),
        };
        let rows = (0..numbers.len()).map(row);
        Ok(Tally(rows.filter(|row| row.shape.area > 0).collect()))
    }
}

/// Replaces each chunk's part of a shape with the whole.
pub fn complete(of_chunks: &mut [Shapes]) {
    let mut wholes: FxHashMap<u32, Shape> = FxHashMap::default();
    for (label, part) in of_chunks.iter().flat_map(|shapes| &shapes.0) {
        wholes.entry(*label).or_insert(Shape::EMPTY).add(part);
    }
    for (label, shape) in of_chunks.iter_mut().flat_map(|shapes| &mut shapes.0) {
        shape.clone_from(&wholes[label]);
    }
}

/// The columns of [`Regions::stats`], from the tallies of all chunks. `image` is any piece of the
/// image, with the place of the whole.
///
/// # Errors
///
/// If the tallies are of other bands.
pub fn table(
    image: &Raster,
    tallies: impl IntoIterator<Item = Tally>,
) -> Result<Vec<(String, Column)>> {
    let mut parts: Vec<Row> = tallies.into_iter().flat_map(|tally| tally.0).collect();
    ensure!(
        parts.iter().all(|row| row.bands.len() == image.bands()),
        InvalidInput,
        "the tallies must have the image's bands"
    );
    parts.sort_by_key(|row| row.label);
    let mut rows: Vec<Row> = Vec::new();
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
    // The caller's own labels may have gaps.
    columns[0].1 = Column::Integers(rows.iter().map(|row| row.label.into()).collect());
    Ok(columns)
}
