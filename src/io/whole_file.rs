//! Writing a file atomically, so that it appears whole or not at all.
//!
//! The bytes go to a temporary file in the same folder, which is then renamed. On Linux even a kill
//! leaves no temporary file behind, unless the file system lacks `O_TMPFILE`.

use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use atomic_write_file::AtomicWriteFile;

use super::errors::failed;
use crate::error::{Error, Result, ensure};

/// Size of the write buffer, set by hand. A larger one means fewer system calls.
const BUFFER_BYTES: usize = 1 << 16;
/// Longest file name, in bytes, that can be written atomically without first taking a shorter name.
/// File systems take names of 255 bytes, and the temporary name is 8 bytes longer than the final
/// one.
const MAX_DIRECT_NAME_BYTES: usize = 247;
/// Longest chain of symbolic links that is followed. It is the limit of Linux.
const MAX_LINKS: usize = 40;

/// A file or a buffer that an encoder can write, and then go back in to read or patch.
pub(super) trait ReadWriteSeek: Read + Write + Seek {}

impl<T: Read + Write + Seek> ReadWriteSeek for T {}

/// A file that is being written, and that appears at its path only when it is committed.
#[derive(Debug)]
pub(super) struct WholeFile {
    out: BufWriter<AtomicWriteFile>,
    /// The final path, with symbolic links resolved.
    target: PathBuf,
    /// A short path in the same folder, which the finished file gets before it is renamed to its
    /// final path. It is set if the final name is too long for a temporary name to be made from it.
    /// It is always set on Windows, where renaming over a file often fails, and `AtomicWriteFile`
    /// would then leave its temporary file behind.
    interim: Option<PathBuf>,
}

impl WholeFile {
    /// Starts a file that will appear at `path`, and makes any missing folders. If `path` is a
    /// symbolic link, the link stays and its target is replaced.
    pub fn open(path: &Path) -> Result<Self> {
        let target = follow_links(path).map_err(unwritable)?;
        ensure!(
            target.is_file() || !target.exists(),
            Io,
            "this is not an ordinary file, so it cannot be replaced; choose another path"
        );
        std::fs::create_dir_all(target.parent().unwrap_or(Path::new(""))).map_err(unwritable)?;
        let is_long = target.file_name().unwrap_or_default().len() > MAX_DIRECT_NAME_BYTES;
        let interim = (is_long || cfg!(windows)).then(|| short_neighbor(&target));
        let file = AtomicWriteFile::options()
            .read(true)
            .open(interim.as_ref().unwrap_or(&target))
            .map_err(unwritable)?;
        Ok(Self {
            out: BufWriter::with_capacity(BUFFER_BYTES, file),
            target,
            interim,
        })
    }

    /// Waits until the bytes are on disk, and then moves the file to its path, if `may_replace`
    /// agrees. That is asked at the last moment, so that it sees what is really being replaced.
    pub fn commit_if(self, may_replace: impl FnOnce() -> Result<bool>) -> Result<()> {
        let file = self
            .out
            .into_inner()
            .map_err(|error| unwritable(error.into_error()))?;
        // Committing gives the file a hidden name while it waits for the disk. With the waiting
        // done here, a kill has next to no time in which to leave that name behind.
        let synced = file.sync_data();
        if !may_replace()? {
            return Ok(());
        }
        let interim = match synced {
            Ok(()) => file.commit().map(|()| self.interim),
            // Committing would wait for the disk too, and fail alike.
            Err(error) if cannot_sync(&error) => copy_beside(file, &self.target).map(Some),
            Err(error) => Err(error),
        };
        let Some(interim) = interim.map_err(unwritable)? else {
            return Ok(());
        };
        move_over(&interim, &self.target).inspect_err(|_| {
            std::fs::remove_file(&interim).ok();
        })
    }
}

/// Renames the file `new` to `target`. If that replaces a file, the new one takes its permissions.
fn move_over(new: &Path, target: &Path) -> Result<()> {
    let Ok(old) = target.metadata() else {
        return std::fs::rename(new, target).map_err(unwritable);
    };
    if cfg!(windows) && old.permissions().readonly() {
        // Windows replaces no file that is read-only.
        let writable = new.metadata().map_err(unwritable)?.permissions();
        std::fs::set_permissions(target, writable).map_err(unwritable)?;
    }
    std::fs::set_permissions(new, old.permissions()).map_err(unwritable)?;
    std::fs::rename(new, target).map_err(|cause| {
        let remedy = "if another program has it open, close it there";
        failed(format_args!("cannot be replaced: {cause}; {remedy}")).caused_by(cause)
    })
}

/// Whether an error means that the file system cannot flush to disk at all, as on a network share
/// under macOS.
fn cannot_sync(error: &io::Error) -> bool {
    /// The error numbers `ENOTTY` and `ENOTSUP` on macOS, by which a file system says that it
    /// cannot flush to disk. They have no `io::ErrorKind` of their own.
    const MACOS_CODES: [Option<i32>; 2] = [Some(25), Some(45)];
    let kinds = [io::ErrorKind::Unsupported, io::ErrorKind::InvalidInput];
    kinds.contains(&error.kind())
        || (cfg!(target_os = "macos") && MACOS_CODES.contains(&error.raw_os_error()))
}

/// Copies `file` to a new hidden file in the folder of `target`, and returns the copy's path.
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

/// Turns a system error into the error that says that a file cannot be written.
pub(super) fn unwritable(cause: io::Error) -> Error {
    failed(format_args!("cannot be written: {cause}")).caused_by(cause)
}

/// Returns the path that a chain of symbolic links leads to, or `path` itself if it is no link.
/// Unlike `canonicalize`, this also finds a target that does not exist yet.
#[doc(hidden)]
pub fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = path.read_link() else {
            return Ok(path);
        };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// Returns a short, hidden and unique path in the same folder as `path`.
fn short_neighbor(path: &Path) -> PathBuf {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let number = COUNT.fetch_add(1, Relaxed);
    path.with_file_name(format!(".modeseek-{}-{number}", std::process::id()))
}
