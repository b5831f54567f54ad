//! The registry of checksums of outputs that have no room for their own: tables, arrays, reports
//! and `.aux.xml` sidecars.
//!
//! It lies in the user's state folder, so it needs nothing of the file system that holds the
//! outputs, and adds no file there. Each output is one line: a CRC-32 of its file name, its length,
//! and a CRC-32 of its bytes. The folder is no part of that, so outputs may be moved. Lines are
//! only ever appended, which lets several processes write at once without a lock. They are spread
//! over 256 files, so that a look-up reads little.
//!
//! Any output may have further lines, each with a note after those three numbers. The command notes
//! there what an output was made from.
//!
//! A lost or damaged line can only make an output count as someone else's, which is the safe side.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use flate2::{Crc, CrcWriter};
use memchr::{memchr, memmem};

use super::whole_file::follow_links;

/// The file name, length and checksum of an output that has no room for a checksum inside itself,
/// such as a CSV table. It is recorded in the user's state folder, so that a later run can tell
/// that the file is unedited and safe to replace.
#[doc(hidden)]
pub struct Fingerprint {
    name: Crc,
    content: CrcWriter<io::Sink>,
}

impl Fingerprint {
    /// Computes the fingerprint of a file that has this path and holds the bytes of `content`.
    ///
    /// # Errors
    ///
    /// If the links of `path` form a loop, or `content` cannot be read.
    pub fn new(path: &Path, content: impl Read) -> io::Result<Self> {
        let mut fingerprint = Self {
            name: Crc::new(),
            content: CrcWriter::new(io::sink()),
        };
        let target = follow_links(path)?;
        let name = target.file_name().unwrap_or_default().to_ascii_lowercase();
        fingerprint.name.update(name.as_encoded_bytes());
        fingerprint.append(content).map(|()| fingerprint)
    }

    /// Updates the fingerprint for bytes that are added to the end of the file.
    ///
    /// # Errors
    ///
    /// If `content` cannot be read.
    pub fn append(&mut self, mut content: impl Read) -> io::Result<()> {
        io::copy(&mut content, &mut self.content).map(drop)
    }

    /// Records the fingerprint in the registry of modeseek's outputs, in the user's state folder,
    /// so that a later run may replace the file. Call it before the bytes reach the file, so that a
    /// kill cannot leave an output that is not registered.
    ///
    /// A registry that cannot be written is no reason to withhold a result, so errors are ignored.
    pub fn register(&self) {
        if !self.is_registered() {
            self.add_line("").ok();
        }
    }

    /// Whether modeseek has recorded, in the user's state folder, that it wrote a file with this
    /// name, length and checksum.
    pub(super) fn is_registered(&self) -> bool {
        self.line_ends().iter().any(String::is_empty)
    }

    /// Records a `note` of one line about every file that has this fingerprint.
    ///
    /// # Errors
    ///
    /// If the registry cannot be written.
    pub fn add_note(&self, note: &str) -> io::Result<()> {
        match self.notes().iter().any(|known| known == note) {
            true => Ok(()),
            false => self.add_line(&format!(" {note}")),
        }
    }

    /// Returns the notes that were [added](Self::add_note) for this fingerprint.
    pub fn notes(&self) -> Vec<String> {
        let note = |end: &String| Some(end.strip_prefix(' ')?.to_owned());
        self.line_ends().iter().filter_map(note).collect()
    }

    /// Returns what follows this fingerprint on each line of the registry that holds it.
    fn line_ends(&self) -> Vec<String> {
        let lines = self
            .registry_file()
            .and_then(|path| std::fs::read(path).ok());
        let lines = lines.unwrap_or_default();
        let key = self.to_string();
        let end = |start: usize| {
            let rest = &lines[start + key.len()..];
            Some(String::from_utf8_lossy(&rest[..memchr(b'\n', rest)?]).into())
        };
        memmem::find_iter(&lines, &key).filter_map(end).collect()
    }

    /// Appends a line to the registry that holds this fingerprint, and then `end`.
    fn add_line(&self, end: &str) -> io::Result<()> {
        let path = self.registry_file().ok_or(io::ErrorKind::NotFound)?;
        std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
        let mut file = File::options().create(true).append(true).open(path)?;
        file.write_all(format!("{self}{end}\n").as_bytes())
    }

    /// Returns the path of the file in which this fingerprint is recorded, one of 256 in the user's
    /// state folder. Returns `None` if the user has no home folder.
    fn registry_file(&self) -> Option<PathBuf> {
        let from_variable = |name| Some(PathBuf::from(std::env::var_os(name)?));
        let state = ["XDG_STATE_HOME", "LOCALAPPDATA"]
            .into_iter()
            .filter_map(from_variable)
            .chain(std::env::home_dir().map(|home| home.join(".local/state")))
            .find(|folder| folder.is_absolute())?;
        let shard = (self.name.sum() ^ self.content.crc().sum()) as u8;
        Some(state.join(format!("modeseek/checksums/{shard:02x}")))
    }
}

/// Prints the CRC-32 of the file's name, its length, and the CRC-32 of its bytes, in hexadecimal.
impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, content) = (self.name.sum(), self.content.crc());
        write!(f, "{name:08x} {:x} {:08x}", content.amount(), content.sum())
    }
}
