//! Where images lie on a map, and whether two lie alike.

use std::sync::Arc;

use super::crs::Crs;
use crate::error::{Error, Result, ensure};
use crate::raster::{Geo, Raster};

/// Two grids lie in one place if their corners are less than this many pixels apart.
const SAME_PLACE: f64 = 0.25;

/// Puts an image on a map. `transform` gives x and then y from a pixel corner's column and row, as
/// their two factors and an offset. `system` is well-known text, or a name such as `EPSG:32633`.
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
    find_ground(&mut image);
    Ok(image)
}

pub(super) fn find_ground(image: &mut Raster) {
    let system = image.metadata.geo.as_deref().and_then(Crs::of);
    image.metadata.ground = system.and_then(|system| system.ground());
}

/// How two images differ in their size, their coordinate system or their place, if they do. What
/// only one of them states is no difference.
pub fn grid_difference(own: &Raster, other: &Raster) -> Option<String> {
    let [size, other_size] = [own, other].map(|image| [image.width(), image.height()]);
    if size != other_size {
        let [own, other] = [size, other_size].map(|[width, height]| format!("{width}×{height}"));
        return Some(format!("their sizes differ, {own} and {other}"));
    }
    let own = own.metadata.geo.as_deref()?;
    let other = other.metadata.geo.as_deref()?;
    if let Some((own, other)) = Crs::of(own)
        .zip(Crs::of(other))
        .filter(|(own, other)| !own.is_like(other))
    {
        return Some(format!(
            "their coordinate systems differ, {own} and {other}"
        ));
    }
    let maps = [own.transform()?, other.transform()?];
    let tolerance = SAME_PLACE * maps[0].determinant().abs().sqrt();
    let on_maps =
        |corner: [usize; 2]| maps.map(|map| map.apply(corner.map(|pixels| pixels as f64)));
    let are_apart = |[own, other]: &[[f64; 2]; 2]| {
        (0..2).any(|axis| (own[axis] - other[axis]).abs() > tolerance)
    };
    let [width, height] = size;
    let [own, other] = [[0, 0], [width, 0], [0, height]]
        .into_iter()
        .map(on_maps)
        .find(are_apart)?;
    Some(format!("their corners differ, {own:?} and {other:?}"))
}
