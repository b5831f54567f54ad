//! Reading an image.

use std::path::Path;

use super::{failed, in_file};
use crate::error::{Error, Result};
use crate::raster::Raster;

/// Reads an image file, whose format is known by its content.
pub fn read(path: impl AsRef<Path>) -> Result<Raster> {
    let path = path.as_ref();
    std::fs::read(path)
        .map_err(failed)
        .and_then(|bytes| decode(&bytes))
        .map_err(|error| in_file(path, &error))
}

/// Decodes the bytes of an image file.
pub fn decode(bytes: &[u8]) -> Result<Raster> {
    let image = image::load_from_memory(bytes);
    Ok(image
        .map_err(|cause| Error::input(format!("cannot be decoded ({cause}); save it again as PNG or JPEG")))?
        .into())
}
