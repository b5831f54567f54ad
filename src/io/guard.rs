//! Deciding whether a file may be replaced: only if it is empty, or an output that nobody has
//! changed.

use std::fs::File;
use std::io::{self, BufReader, Seek};
use std::path::Path;

use super::errors::in_file;
use super::format::Content;
use super::png_chunks::Chunks;
use super::registry::Fingerprint;
use super::sniff::{self, Kind};
use super::{checksum, sidecars, tiff};
use crate::error::{Result, ensure};

/// Whether an [`Output`](super::Output) wrote this file, and nothing has changed it since.
///
/// Images and shapes carry their own checksum. In a GeoPackage it covers only the layer `regions`.
/// The checksums of tables and `.npy` files are kept in the folder `modeseek` under
/// `$XDG_STATE_HOME`, `%LOCALAPPDATA%` or `~/.local/state`. Such a file is therefore recognised
/// only for the user who wrote it, and only under its original file name.
pub fn is_own_output(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    // Reading from a pipe would use up its bytes.
    path.is_file() && has_valid_checksum(path).unwrap_or(false)
}

/// Whether the file is an unedited output of modeseek: it matches the checksum that it carries, or
/// one that was recorded for it in the user's state folder.
fn has_valid_checksum(path: &Path) -> io::Result<bool> {
    let mut file = BufReader::new(File::open(path)?);
    let kind = sniff::kind_of(&mut file)?;
    let stated = match kind {
        // In these two the checksum may lie far from both ends of the file.
        Some(Kind::Png) => Chunks::before_pixels(&mut file).notes.software,
        Some(Kind::Tiff) => tiff::software(path),
        #[cfg(feature = "geopackage")]
        None if super::geopackage::has_own_layer(path) => return Ok(true),
        _ => checksum::find_near_ends(&mut file)?,
    };
    if stated.map_or(Ok(false), |stated| checksum::verify(&mut file, &stated))? {
        return Ok(true);
    }
    file.rewind()?;
    Ok(matches!(kind, None | Some(Kind::Npy)) && Fingerprint::new(path, file)?.is_registered())
}

/// What to do about a file that is in the way of an output, because it is read-only, was edited,
/// or was written by another program. With neither field set, such a file is an error.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct Guard {
    /// Whether to replace an existing file at an output's path even if it is read-only, was edited,
    /// or was written by another program.
    pub overwrite: bool,
    /// Whether to keep an existing file at an output's path, and drop the output, if the file is
    /// read-only, was edited, or was written by another program. It wins over `overwrite`.
    pub skip: bool,
}

impl Guard {
    /// Returns the overwrite policy for one output file. If the file `is_shared` by a whole batch,
    /// as the report is, `skip` is turned off, so that the file is never left unwritten in silence.
    pub fn for_file(mut self, is_shared: bool) -> Self {
        self.skip &= !is_shared;
        self
    }

    /// Returns `true` if an output may be written to `path`. Returns `false` if `skip` is set and
    /// the file there is protected: read-only, edited, or written by another program.
    ///
    /// # Errors
    ///
    /// If writing would replace a protected file, or remove a sidecar that cannot be rebuilt, and
    /// `overwrite` is not set.
    pub fn may_write(self, path: &Path) -> Result<bool> {
        self.decide(path).map_err(|error| in_file(path, error))
    }

    /// Returns `true` if an output may be written to `path`, and `false` if the file there is to be
    /// kept and the output skipped. Fails if writing would need `overwrite`. Unlike those of
    /// [`may_write`](Self::may_write), its errors do not start with the path.
    pub(super) fn decide(self, path: &Path) -> Result<bool> {
        if self.overwrite && !self.skip {
            return Ok(true);
        }
        if let Some(obstacle) = obstacle(path) {
            ensure!(
                self.skip,
                Io,
                "the file exists, and {obstacle}; choose another path, or add `overwrite` to replace it"
            );
            return Ok(false);
        }
        let format = Content::Image.format_for(path);
        let loses_sidecars = !self.overwrite && format.is_ok_and(|format| format.is_raster());
        for sidecar in sidecars::stale_sidecars(path) {
            ensure!(
                !loses_sidecars || sidecars::is_disposable(&sidecar),
                Io,
                "the sidecar {} would be removed, and holds data that cannot be rebuilt; \
                 move it away, choose another path, or add `overwrite` to remove it",
                sidecar.display()
            );
        }
        Ok(true)
    }
}

/// Returns the reason, for a message, why the file at `path` must not simply be replaced.
fn obstacle(path: &Path) -> Option<&'static str> {
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
    if metadata.permissions().readonly() {
        return Some("is read-only");
    }
    let is_replaceable = metadata.len() == 0 || is_own_output(path);
    (!is_replaceable).then_some("was edited or is not known as an output of modeseek")
}
