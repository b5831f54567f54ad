//! The files that GIS programs keep beside an image: a mask, and a world file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::raster::{Geo, Raster};

/// Adds to the image at `path` what its side files say.
pub(super) fn apply(
    mut image: Raster,
    path: &Path,
    read_mask: impl FnOnce(&Path) -> Result<Vec<bool>>,
) -> Result<Raster> {
    let mask = mask_file(path);
    if mask.is_file() {
        image = image.with_mask(read_mask(&mask)?)?;
    }
    let own_transform = image.metadata.geo.as_deref().and_then(Geo::transform);
    if own_transform.is_none()
        && let Some(world) = world_file(path)
    {
        let matrix = world_matrix(&world).ok_or_else(|| {
            Error::input(format!(
                "its world file {} must hold six numbers; repair it or remove it",
                world.display()
            ))
        })?;
        let geo = image.metadata.geo.get_or_insert_default();
        Arc::make_mut(geo).matrix = matrix;
    }
    Ok(image)
}

/// For `a.tif`: `a.tif.msk`.
fn mask_file(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(".msk");
    name.into()
}

/// For `a.tif`: `a.tfw`, `a.tifw` or `a.wld`, in either case.
fn world_file(path: &Path) -> Option<PathBuf> {
    let own = path.extension()?.to_str()?.to_lowercase();
    let names = [
        format!("{}{}w", own.chars().next()?, own.chars().last()?),
        format!("{own}w"),
        "wld".into(),
    ];
    let names = names
        .into_iter()
        .flat_map(|name| [name.to_uppercase(), name]);
    names
        .map(|name| path.with_extension(name))
        .find(|path| path.is_file())
}

/// A world file places the first pixel's centre, and GeoTIFF's matrix its corner.
fn world_matrix(path: &Path) -> Option<Vec<f64>> {
    let text = std::fs::read_to_string(path).ok()?;
    let words = text.trim_start_matches('\u{feff}').split_whitespace();
    let numbers = words
        .map(|word| word.replace(',', ".").parse().ok())
        .collect::<Option<Vec<f64>>>()?;
    let [a, d, b, e, x, y] = numbers[..] else {
        return None;
    };
    let rows = [
        [a, b, 0.0, x - (a + b) / 2.0],
        [d, e, 0.0, y - (d + e) / 2.0],
        [0.0; 4],
        [0.0, 0.0, 0.0, 1.0],
    ];
    Some(rows.concat())
}
