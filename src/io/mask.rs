//! One file as the mask of another.

use super::crs::Crs;
use crate::error::{Result, ensure};
use crate::raster::{Geo, Raster};

/// Two grids lie in one place if their corners are less than this many pixels apart.
const SAME_PLACE: f64 = 0.25;

/// Leaves out the pixels that are 0 in `mask`, or have no data there. Also returns warnings, as when
/// the two lie in different places on a map.
///
/// # Errors
///
/// If the two differ in size.
pub fn apply_mask(image: Raster, mask: &Raster) -> Result<(Raster, Vec<String>)> {
    let size = [image.width(), image.height()];
    ensure!(
        size == [mask.width(), mask.height()],
        InvalidInput,
        "the image is {}×{} and its mask is {}×{}; they must match",
        image.width(),
        image.height(),
        mask.width(),
        mask.height()
    );
    let mut warnings = Vec::new();
    if let (Some(own), Some(other)) = (&image.metadata.geo, &mask.metadata.geo)
        && let Some(difference) = difference(own, other, size)
    {
        warnings.push(format!(
            "the image and its mask lie in different places: {difference}. \
             The mask is applied pixel by pixel; warp it to the image's grid first"
        ));
    }
    if mask.metadata.is_inverted {
        warnings.push(
            "its mask is stored with 0 as white, so the pixels that show as black are kept".into(),
        );
    }
    Ok((image.with_mask(mask.to_mask())?, warnings))
}

fn difference(own: &Geo, other: &Geo, [width, height]: [usize; 2]) -> Option<&'static str> {
    if Crs::of(own)
        .zip(Crs::of(other))
        .is_some_and(|(own, other)| own != other)
    {
        return Some("their coordinate systems differ");
    }
    let own = own.transform()?;
    let other = other.transform()?;
    let tolerance = SAME_PLACE * own.determinant().abs().sqrt();
    let is_apart = |corner: [usize; 2]| {
        let corner = corner.map(|pixels| pixels as f64);
        let mut pairs = own.apply(corner).into_iter().zip(other.apply(corner));
        pairs.any(|(own, other)| (own - other).abs() > tolerance)
    };
    let corners = [[0, 0], [width, 0], [0, height]];
    corners
        .into_iter()
        .any(is_apart)
        .then_some("their corners differ")
}
