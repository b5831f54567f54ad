//! Sidecars: the files that GIS programs keep beside an image, for its georeferencing, mask,
//! overviews and statistics. Where they disagree with the image or each other, they rank as in
//! GDAL.

mod pam;
mod world;

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::crs::Crs;
use super::errors::failed;
use super::notes::decode_text;
use super::registry::Fingerprint;
use super::request::ReadRequest;
use super::whole_file::{WholeFile, follow_links, unwritable};
use crate::error::{Error, Result};
use crate::raster::{Geo, Raster};
use pam::Pam;

/// Returns the paths of all sidecars that are read with an image, whether they exist or not: its
/// world file, `.prj`, `.aux.xml` and `.msk`.
#[doc(hidden)]
pub fn sidecars_read(image: &Path) -> Vec<PathBuf> {
    let others = vec![pam_file(image), mask_file(image)];
    [world_files(image), system_files(image), others].concat()
}

/// Returns the existing sidecars that writing a raster to `image` removes, because GDAL would apply
/// them to the new raster. If `image` is a symbolic link, its target's sidecars are included.
#[doc(hidden)]
pub fn stale_sidecars(image: &Path) -> Vec<PathBuf> {
    let extensions = ["aux.xml", "ovr", "ovr.aux.xml", "msk", "msk.ovr"];
    let target = follow_links(image).ok().filter(|target| target != image);
    let rasters = [image].into_iter().chain(target.as_deref());
    let paths = rasters.flat_map(|raster| extensions.map(|name| raster.with_added_extension(name)));
    paths.filter(|path| path.is_file()).collect()
}

/// Returns a checksum of the georeferencing in the `.aux.xml` sidecar of `image`. It ignores any
/// statistics there, so a sidecar that has only those counts as none.
#[doc(hidden)]
pub fn sidecar_fingerprint(image: &Path) -> std::io::Result<Fingerprint> {
    let path = pam_file(image);
    let pam = path.is_file().then(|| read_text(&path).ok()).flatten();
    pam.as_deref()
        .map(Pam::parse)
        .unwrap_or_default()
        .fingerprint(&path)
}

/// Whether removing this sidecar loses nothing: it is empty, GDAL can rebuild what it holds, or
/// modeseek wrote it.
pub(super) fn is_disposable(sidecar: &Path) -> bool {
    match sidecar.extension().and_then(OsStr::to_str) {
        Some("ovr") => true,
        _ if sidecar.metadata().is_ok_and(|metadata| metadata.len() == 0) => true,
        Some("xml") => read_text(sidecar).is_ok_and(|text| pam::is_disposable(sidecar, &text)),
        _ => false,
    }
}

/// Removes the sidecars (`.aux.xml`, `.ovr` and `.msk`) that an earlier raster at `path` left,
/// since they would be applied to the new one. If the image `georeferenced` is given and has a
/// geotransform, this writes a new `.aux.xml` for it.
pub(super) fn replace(path: &Path, georeferenced: Option<&Raster>) -> Result<()> {
    for sidecar in stale_sidecars(path) {
        // A link and its target may lead to one sidecar, which is then gone already.
        if sidecar.exists() {
            std::fs::remove_file(&sidecar).map_err(|cause| failure(&sidecar, "removed", cause))?;
        }
    }
    let Some(text) = georeferenced.and_then(pam::of_image) else {
        return Ok(());
    };
    let sidecar = pam_file(path);
    let fingerprint = Pam::parse(&text).fingerprint(&sidecar);
    fingerprint.map_err(unwritable)?.register();
    let mut file = WholeFile::open(&sidecar)?;
    file.write_all(text.as_bytes()).map_err(unwritable)?;
    file.commit_if(|| Ok(true))
}

/// Returns the error for a sidecar that cannot be "read" or "removed", as `action` says.
fn failure(sidecar: &Path, action: &str, cause: std::io::Error) -> Error {
    let sidecar = sidecar.display();
    failed(format!("its sidecar {sidecar} cannot be {action}: {cause}")).caused_by(cause)
}

/// The sidecars of an image that is being read.
pub(super) struct Sidecars<'a> {
    image: &'a Path,
    pam: Pam,
}

impl<'a> Sidecars<'a> {
    /// Reads the `.aux.xml` of `image`, if there is one, and passes its no-data values on to
    /// `request`, since the decoder needs them.
    pub fn read(image: &'a Path, request: &mut ReadRequest) -> Result<Self> {
        let path = pam_file(image);
        let mut pam = Pam::default();
        if path.is_file() {
            pam = Pam::parse(&read_text(&path)?);
        }
        for flaw in &pam.flaws {
            request.warn(format!("its .aux.xml file holds {flaw}, which is ignored"));
        }
        request.no_data = pam.no_data.clone();
        Ok(Self { image, pam })
    }

    /// Returns the path of the image's `.msk` file, if there is one.
    pub fn mask(&self) -> Option<PathBuf> {
        Some(mask_file(self.image)).filter(|path| path.is_file())
    }

    /// Gives the decoded `image` the georeferencing and band names from its sidecars. The
    /// `.aux.xml` wins over the image's own tags, and the tags win over a world file.
    pub fn place(&self, image: &mut Raster, request: &mut ReadRequest) -> Result<()> {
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

    /// Reads the coordinate system from the image's `.prj` file, if there is one.
    fn read_system(&self, request: &mut ReadRequest) -> Result<Option<Crs>> {
        let Some(path) = existing(system_files(self.image)) else {
            return Ok(None);
        };
        let system = Crs::parse(&read_text(&path)?);
        if system.is_none() {
            request.warn("its .prj file holds no well-known text, and is ignored");
        }
        Ok(system)
    }
}

/// Reads the geotransform from a world file.
fn read_world(path: &Path) -> Result<[[f64; 3]; 2]> {
    world::parse(&read_text(path)?).map_err(|problem| {
        Error::input(format!(
            "its world file {} cannot be used: {problem}; repair the file or remove it",
            path.display()
        ))
    })
}

/// Reads a sidecar as text, up to any NUL or Ctrl-Z, with which DOS programs end a file.
fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|cause| failure(path, "read", cause))?;
    let mut text = decode_text(&bytes);
    text.truncate(text.find(['\u{1a}', '\0']).unwrap_or(text.len()));
    Ok(text)
}

/// Returns the first of `paths` that is an existing file.
fn existing(paths: Vec<PathBuf>) -> Option<PathBuf> {
    paths.into_iter().find(|path| path.is_file())
}

fn mask_file(image: &Path) -> PathBuf {
    image.with_added_extension("msk")
}

fn pam_file(image: &Path) -> PathBuf {
    image.with_added_extension("aux.xml")
}

/// Returns the possible paths of the `.prj` file, which holds an image's coordinate system.
fn system_files(image: &Path) -> Vec<PathBuf> {
    in_either_case(image, &["prj".into()])
}

/// Returns the possible paths of an image's world file. For `a.tif` they are `a.tfw`, `a.tifw` and
/// `a.wld`, with the extension in either case.
fn world_files(image: &Path) -> Vec<PathBuf> {
    let extension = image.extension().unwrap_or_default();
    let extension = extension.to_string_lossy().to_lowercase();
    let (Some(first), Some(last)) = (extension.chars().next(), extension.chars().last()) else {
        return Vec::new();
    };
    let short = format!("{first}{last}w");
    in_either_case(image, &[short, extension + "w", "wld".into()])
}

/// Returns the path `image` with its extension replaced by each of these lower-case `extensions`,
/// once in upper and once in lower case.
fn in_either_case(image: &Path, extensions: &[String]) -> Vec<PathBuf> {
    let spellings = extensions
        .iter()
        .flat_map(|name| [name.to_uppercase(), name.clone()]);
    spellings.map(|name| image.with_extension(name)).collect()
}
