//! One file as the mask of another.

use super::places::grid_difference;
use crate::error::{Error, Result, ensure};
use crate::raster::Raster;

/// Leaves out the pixels that are 0 in `mask`, or have no data there. Also returns any warnings.
///
/// # Errors
///
/// If the two differ in size, or lie in different places on a map.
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
