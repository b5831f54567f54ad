//! Writing a file so that it appears whole or not at all.
//!
//! On Linux even a kill leaves no temporary file, unless the file system lacks `O_TMPFILE`.

use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use atomic_write_file::AtomicWriteFile;

use super::errors::failed;
use crate::error::{Error, Result};

const BUFFER_BYTES: usize = 1 << 16;
/// File systems take names of 255 bytes, and the temporary name is 8 longer than the file's.
const LONGEST_PLAIN_NAME: usize = 247;
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// A file or a buffer that an encoder can write, and then go back in to read or patch.
pub(super) trait ReadWriteSeek: Read + Write + Seek {}

impl<T: Read + Write + Seek> ReadWriteSeek for T {}

/// A file that is being written, and is not there until it is committed.
#[derive(Debug)]
pub(super) struct WholeFile {
    out: BufWriter<AtomicWriteFile>,
    target: PathBuf,
    /// The name under which it appears first, if its own is too long for that.
    stand_in: Option<PathBuf>,
}

impl WholeFile {
    /// Makes missing folders. A symbolic link stays, and its target is replaced.
    pub fn open(path: &Path) -> Result<Self> {
        let target = follow_links(path).map_err(unwritable)?;
        let existing = target.metadata().ok();
        if existing
            .as_ref()
            .is_some_and(|existing| !existing.is_file())
        {
            return Err(failed(
                "is no ordinary file, and is not replaced; choose another path",
            ));
        }
        std::fs::create_dir_all(target.parent().unwrap_or(Path::new(""))).map_err(unwritable)?;
        let is_long = target.file_name().unwrap_or_default().len() > LONGEST_PLAIN_NAME;
        let stand_in = is_long.then(|| short_neighbor(&target));
        let file = AtomicWriteFile::options()
            .read(true)
            .open(stand_in.as_ref().unwrap_or(&target))
            .map_err(unwritable)?;
        Ok(Self {
            out: BufWriter::with_capacity(BUFFER_BYTES, file),
            target,
            stand_in,
        })
    }

    pub fn commit(self) -> Result<()> {
        let file = self
            .out
            .into_inner()
            .map_err(|error| unwritable(error.into_error()))?;
        // Committing gives the file a hidden name while it waits for the disk. With the waiting
        // done here, a kill has next to no time in which to leave that name behind.
        let stand_in = match file.sync_data() {
            Ok(()) => file.commit().map(|()| self.stand_in),
            // Committing would wait for the disk too, and fail alike.
            Err(error) if cannot_sync(&error) => copy_beside(file, &self.target).map(Some),
            Err(error) => Err(error),
        };
        let Some(stand_in) = stand_in.map_err(unwritable)? else {
            return Ok(());
        };
        let existing = self.target.metadata();
        let permitted = existing.map_or(Ok(()), |old| {
            std::fs::set_permissions(&stand_in, old.permissions())
        });
        let renamed = permitted.and_then(|()| std::fs::rename(&stand_in, &self.target));
        if renamed.is_err() {
            std::fs::remove_file(&stand_in).ok();
        }
        renamed.map_err(unwritable)
    }
}

/// Whether the file system has no way to wait for its disk, as a network share on macOS.
fn cannot_sync(error: &io::Error) -> bool {
    /// macOS's `ENOTTY` and `ENOTSUP`, which have no kind of their own.
    const OF_MACOS: [Option<i32>; 2] = [Some(25), Some(45)];
    let kinds = [io::ErrorKind::Unsupported, io::ErrorKind::InvalidInput];
    kinds.contains(&error.kind())
        || (cfg!(target_os = "macos") && OF_MACOS.contains(&error.raw_os_error()))
}

/// Gives the copy's path.
fn copy_beside(mut file: AtomicWriteFile, target: &Path) -> io::Result<PathBuf> {
    let path = short_neighbor(target);
    let mut copy = std::fs::File::create_new(&path)?;
    let copied = file.rewind().and_then(|()| io::copy(&mut file, &mut copy));
    if copied.is_err() {
        std::fs::remove_file(&path).ok();
    }
    copied.map(|_| path)
}

impl Read for WholeFile {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.out.flush()?;
        self.out.get_mut().read(bytes)
    }
}

impl Write for WholeFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl Seek for WholeFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.out.seek(to)
    }
}

pub(super) fn unwritable(cause: io::Error) -> Error {
    failed(format_args!("cannot be written: {cause}")).caused_by(cause)
}

/// Where a symbolic link leads. Unlike `canonicalize`, this also finds a target that does not exist
/// yet.
#[doc(hidden)]
pub fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = path.read_link() else {
            return Ok(path);
        };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

fn short_neighbor(path: &Path) -> PathBuf {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let number = COUNT.fetch_add(1, Relaxed);
    path.with_file_name(format!(".modeseek-{}-{number}", std::process::id()))
}
