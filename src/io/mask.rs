//! Applies one image as the mask of another.

use super::georeferencing::grid_difference;
use crate::error::{Error, Result, ensure};
use crate::raster::Raster;

/// Marks the pixels of `image` as having no data wherever `mask` is 0 or has no data itself.
/// Returns the masked image and any warnings.
///
/// # Errors
///
/// If the two images differ in size or in georeferencing.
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
    if let Some(difference) = grid_difference(&image, mask) {
        return Err(Error::input(format!(
            "the image and its mask are georeferenced differently: {difference}; \
             warp the mask to the image's grid first"
        )));
    }
    let mut warnings = Vec::new();
    if mask.metadata.is_inverted {
        warnings.push(
            "its mask is stored with 0 as white, so the pixels that show as black are kept; \
             invert the mask to keep the others"
                .into(),
        );
    }
    Ok((image.with_mask(mask.to_mask())?, warnings))
}
