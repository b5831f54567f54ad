//! Files that follow one another in one stream, as video programs pipe their frames. A lone file is
//! a series of one.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};

use super::errors::unreadable;
use super::sniff::{self, Kind};
use crate::error::{Error, Result, ensure};

/// The most that is taken from a stream at a time.
const READ_BYTES: usize = 1 << 16;
/// So many blanks or zeros may lie between two files.
const MOST_PADDING: u64 = 1 << 12;

/// Bytes that can be read in any order.
pub(super) trait Source: BufRead + Seek {
    /// The bytes from `start` to `end`, or else to the last. No earlier ones are needed again.
    fn take_range(&mut self, start: u64, end: Option<u64>) -> io::Result<Vec<u8>> {
        self.seek(SeekFrom::Start(start))?;
        let mut bytes = Vec::new();
        let len = end.map_or(u64::MAX, |end| end - start);
        self.take(len).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl Source for BufReader<File> {}

impl Source for Cursor<&[u8]> {}

/// The format of the file at the start of `source`.
pub(super) fn first_kind(mut source: &mut dyn Source) -> Result<Kind> {
    ensure!(
        !source.fill_buf().map_err(unreadable)?.is_empty(),
        InvalidInput,
        "it is empty; restore it, or check the program that wrote it"
    );
    let kind = sniff::kind_of(&mut source).map_err(unreadable)?;
    kind.ok_or_else(|| {
        Error::input(
            "this is not PNG, JPEG, HEIC, AVIF, WebP, JPEG XL, JPEG 2000, GIF, BMP, PNM, TIFF or .npy; \
             convert it to one of those, or pipe in a video's frames from ffmpeg",
        )
    })
}

/// What follows a file.
#[derive(Clone, Copy)]
pub(super) enum Sequel {
    Nothing,
    /// Another, from this offset on.
    File(u64, Kind),
    /// Bytes that start no picture.
    Other,
}

impl Sequel {
    /// Of the file that ends at this offset, if that is known.
    pub fn after(mut source: &mut dyn Source, end: Option<u64>) -> Result<Self> {
        let Some(end) = end else {
            return Ok(Self::Nothing);
        };
        let mut find = || {
            source.seek(SeekFrom::Start(end))?;
            for start in (end..).take(MOST_PADDING as usize) {
                if let Some(kind) = sniff::kind_of(&mut source)? {
                    return Ok(Self::File(start, kind));
                }
                match source.fill_buf()?.first() {
                    None => return Ok(Self::Nothing),
                    Some(&byte) if byte == 0 || byte.is_ascii_whitespace() => source.consume(1),
                    Some(_) => break,
                }
            }
            Ok(Self::Other)
        };
        // A header may claim more bytes than any file can have.
        find().or_else(|error: io::Error| match error.kind() {
            io::ErrorKind::InvalidInput => Ok(Self::Nothing),
            _ => Err(unreadable(error)),
        })
    }
}

/// A stream that keeps what it has read, until that is taken.
pub(super) struct Rewindable<'a> {
    stream: Box<dyn Read + 'a>,
    held: Cursor<Vec<u8>>,
    /// The offset in the stream of the first byte that is held.
    passed: u64,
}

impl<'a> Rewindable<'a> {
    /// `held` is what was read already.
    pub fn new(held: Vec<u8>, stream: impl Read + 'a) -> Self {
        Self {
            stream: Box::new(stream),
            held: Cursor::new(held),
            passed: 0,
        }
    }

    /// Holds at least this many bytes, unless the stream ends before.
    fn hold(&mut self, len: u64) -> io::Result<()> {
        let held = self.held.get_mut();
        let missing = len.saturating_sub(held.len() as u64);
        self.stream.by_ref().take(missing).read_to_end(held)?;
        Ok(())
    }
}

impl Source for Rewindable<'_> {
    fn take_range(&mut self, start: u64, end: Option<u64>) -> io::Result<Vec<u8>> {
        let wanted = end.map_or(u64::MAX, |end| end - self.passed);
        self.hold(wanted)?;
        let mut bytes = std::mem::take(&mut self.held).into_inner();
        let len = wanted.min(bytes.len() as u64);
        self.held = Cursor::new(bytes.split_off(len as usize));
        bytes.drain(..(start - self.passed) as usize);
        self.passed += len;
        Ok(bytes)
    }
}

impl BufRead for Rewindable<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.held.position() >= self.held.get_ref().len() as u64 {
            self.hold(self.held.position())?;
            // One read, so that it does not wait for more than a live stream has.
            let mut more = [0; READ_BYTES];
            let len = self.stream.read(&mut more)?;
            self.held.get_mut().extend_from_slice(&more[..len]);
        }
        self.held.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.held.consume(amount);
    }
}

impl Read for Rewindable<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.held.read(out)
    }
}

impl Seek for Rewindable<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let within = match to {
            SeekFrom::Start(offset) => SeekFrom::Start(offset.saturating_sub(self.passed)),
            SeekFrom::End(_) => self.hold(u64::MAX).map(|()| to)?,
            SeekFrom::Current(_) => to,
        };
        Ok(self.held.seek(within)?.saturating_add(self.passed))
    }
}
