//! The files that GIS programs keep beside an image. They rank as they do in GDAL.

mod pam;
mod world;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::crs::Crs;
use super::errors::failed;
use super::notes::decode_text;
use super::request::Request;
use super::whole_file::{WholeFile, follow_links, unwritable};
use crate::error::{Error, Result};
use crate::raster::{Geo, Raster};
use pam::Pam;

/// The paths beside an image that are read with it, whether they exist or not: its world file,
/// `.prj`, `.aux.xml` and `.msk`.
pub fn side_files(image: impl AsRef<Path>) -> Vec<PathBuf> {
    let image = image.as_ref();
    [
        world_files(image),
        system_files(image),
        vec![pam_file(image), mask_file(image)],
    ]
    .concat()
}

/// The paths beside an image in which GIS programs keep its overviews, statistics and mask, whether
/// they exist or not. Writing the image removes them.
#[doc(hidden)]
pub fn derived_files(image: &Path) -> [PathBuf; 5] {
    ["aux.xml", "ovr", "ovr.aux.xml", "msk", "msk.ovr"].map(|own| image.with_added_extension(own))
}

/// Removes the files that were derived from the image at `path`, since GDAL would apply them to its
/// successor. If that is `placed` on a map and cannot say so itself, an `.aux.xml` does.
pub(super) fn replace(path: &Path, placed: Option<&Raster>) -> Result<()> {
    let target = follow_links(path).map_err(unwritable)?;
    for stale in [path, &target].into_iter().flat_map(derived_files) {
        let is_absent = |kind| matches!(kind, ErrorKind::NotFound | ErrorKind::InvalidFilename);
        if let Err(cause) = std::fs::remove_file(&stale)
            && !is_absent(cause.kind())
        {
            let message = format!(
                "its side file {} cannot be removed: {cause}",
                stale.display()
            );
            return Err(failed(message).caused_by(cause));
        }
    }
    let Some(text) = placed.and_then(pam::of_image) else {
        return Ok(());
    };
    let mut file = WholeFile::open(&pam_file(path))?;
    file.write_all(text.as_bytes()).map_err(unwritable)?;
    file.commit()
}

pub(super) struct Sidecars<'a> {
    image: &'a Path,
    pam: Pam,
}

impl<'a> Sidecars<'a> {
    /// Reads what a decoder must know, and tells the request.
    pub fn read(image: &'a Path, request: &mut Request) -> Result<Self> {
        let path = pam_file(image);
        let mut pam = Pam::default();
        if path.is_file() {
            pam = Pam::parse(&read_text(&path)?);
        }
        for flaw in &pam.flaws {
            request.warn(format!(
                "{flaw} in its .aux.xml file, and that is passed over"
            ));
        }
        request.set_no_data(pam.no_data.clone());
        Ok(Self { image, pam })
    }

    pub fn mask(&self) -> Option<PathBuf> {
        Some(mask_file(self.image)).filter(|path| path.is_file())
    }

    /// The `.aux.xml` wins over the image's own tags, and those over a world file.
    pub fn place(&self, image: &mut Raster, request: &mut Request) -> Result<()> {
        let mut geo = image.metadata.geo.as_deref().cloned().unwrap_or_default();
        let mut system = self.pam.system.clone();
        image.name_bands(&self.pam.band_names);
        if let Some(rows) = self.pam.transform {
            geo.place(rows);
        } else if geo.transform().is_none()
            && let Some(path) = existing(world_files(self.image))
        {
            geo.place(read_world(&path)?);
            if system.is_none() && Crs::of(&geo).is_none() {
                system = self.read_system(request)?;
            }
        }
        if let Some(system) = system {
            system.assign(&mut geo);
        }
        image.metadata.geo = (geo != Geo::default()).then(|| Arc::new(geo));
        Ok(())
    }

    fn read_system(&self, request: &mut Request) -> Result<Option<Crs>> {
        let Some(path) = existing(system_files(self.image)) else {
            return Ok(None);
        };
        let system = Crs::parse(&read_text(&path)?);
        if system.is_none() {
            request.warn("its .prj file holds no well-known text, and is passed over");
        }
        Ok(system)
    }
}

fn read_world(path: &Path) -> Result<[[f64; 3]; 2]> {
    world::parse(&read_text(path)?).ok_or_else(|| {
        Error::input(format!(
            "its world file {} must hold six numbers, one on each line, that give pixels a size; \
             repair it or remove it",
            path.display()
        ))
    })
}

/// DOS programs end a text with Ctrl-Z.
fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|cause| {
        failed(format_args!(
            "its side file {} cannot be read: {cause}",
            path.display()
        ))
        .caused_by(cause)
    })?;
    let mut text = decode_text(&bytes);
    text.truncate(text.find(['\u{1a}', '\0']).unwrap_or(text.len()));
    Ok(text)
}

fn existing(paths: Vec<PathBuf>) -> Option<PathBuf> {
    paths.into_iter().find(|path| path.is_file())
}

fn mask_file(image: &Path) -> PathBuf {
    image.with_added_extension("msk")
}

fn pam_file(image: &Path) -> PathBuf {
    image.with_added_extension("aux.xml")
}

fn system_files(image: &Path) -> Vec<PathBuf> {
    in_either_case(image, &["prj".into()])
}

/// For `a.tif`: `a.tfw`, `a.tifw` and `a.wld`.
fn world_files(image: &Path) -> Vec<PathBuf> {
    let own = image
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let (Some(first), Some(last)) = (own.chars().next(), own.chars().last()) else {
        return Vec::new();
    };
    in_either_case(
        image,
        &[format!("{first}{last}w"), format!("{own}w"), "wld".into()],
    )
}

fn in_either_case(image: &Path, extensions: &[String]) -> Vec<PathBuf> {
    let spellings = extensions
        .iter()
        .flat_map(|name| [name.to_uppercase(), name.clone()]);
    spellings.map(|name| image.with_extension(name)).collect()
}
