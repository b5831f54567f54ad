//! Georeferencing an image, and comparing the pixel grids of two images.

use std::sync::Arc;

use super::crs::Crs;
use crate::error::{Error, Result, ensure};
use crate::raster::{Geo, Raster};

/// Largest distance, in pixels, between the map positions of two images' corners at which their
/// pixel grids still count as aligned. It was set by hand: enough for coordinates that were
/// rounded, and less than the half pixel by which corner and centre conventions differ.
const MAX_CORNER_OFFSET: f64 = 0.25;

/// Returns `image` with this georeferencing.
///
/// `transform` is `[[a, b, c], [d, e, f]]`, which puts the pixel corner at a column and a row at
/// `x = a * column + b * row + c` and `y = d * column + e * row + f`.
/// `system` is the coordinate system, as well-known text or as a code such as `EPSG:32633`.
///
/// # Errors
///
/// If the transform gives pixels no area, or the system is in another notation.
pub fn place(mut image: Raster, transform: [[f64; 3]; 2], system: Option<&str>) -> Result<Raster> {
    let mut geo = Geo::default();
    geo.place(transform);
    ensure!(
        geo.transform().is_some(),
        InvalidInput,
        "the transform {transform:?} gives pixels no area"
    );
    if let Some(text) = system {
        let unknown =
            || Error::input("the coordinate system must be well-known text, or EPSG: and a code");
        Crs::parse(text).ok_or_else(unknown)?.assign(&mut geo);
    }
    image.metadata.geo = Some(Arc::new(geo));
    record_map_units(&mut image);
    Ok(image)
}

/// Notes in the image's metadata how its map units convert to square metres, if its coordinate
/// system is known.
pub(super) fn record_map_units(image: &mut Raster) {
    let system = image.metadata.geo.as_deref().and_then(Crs::of);
    image.metadata.ground = system.and_then(|system| system.ground());
}

/// Describes how two images differ in size, coordinate system or position on the map. Returns
/// `None` if their pixels line up. Georeferencing that only one of them has counts as no
/// difference.
pub fn grid_difference(first: &Raster, second: &Raster) -> Option<String> {
    let [size, second_size] = [first, second].map(|image| [image.width(), image.height()]);
    if size != second_size {
        let [first, second] =
            [size, second_size].map(|[width, height]| format!("{width}×{height}"));
        return Some(format!("their sizes differ, {first} and {second}"));
    }
    let first = first.metadata.geo.as_deref()?;
    let second = second.metadata.geo.as_deref()?;
    if let Some((first, second)) = Crs::of(first)
        .zip(Crs::of(second))
        .filter(|(first, second)| !first.is_like(second))
    {
        return Some(format!(
            "their coordinate systems differ, {first} and {second}"
        ));
    }
    let transforms = [first.transform()?, second.transform()?];
    let tolerance = MAX_CORNER_OFFSET * transforms[0].determinant().abs().sqrt();
    let on_maps =
        |corner: [usize; 2]| transforms.map(|map| map.apply(corner.map(|pixels| pixels as f64)));
    let are_apart = |[first, second]: &[[f64; 2]; 2]| {
        (0..2).any(|axis| (first[axis] - second[axis]).abs() > tolerance)
    };
    let [width, height] = size;
    let [first, second] = [[0, 0], [width, 0], [0, height]]
        .into_iter()
        .map(on_maps)
        .find(are_apart)?;
    Some(format!("their corners differ, {first:?} and {second:?}"))
}
