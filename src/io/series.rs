//! Splitting a stream into the image files that follow one another in it, as video programs pipe
//! their frames. A single file is a series of one.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};

use super::errors::unreadable;
use super::sniff::{self, Kind};
use crate::error::{Error, Result, ensure};

/// Largest number of bytes that one read takes from a stream. It is the size of a pipe's buffer on
/// Linux.
const READ_BYTES: usize = 1 << 16;
/// Largest number of white space or zero bytes that are skipped between two image files that follow
/// one another in a stream. It was set by hand.
const MAX_PADDING_BYTES: u64 = 1 << 12;

/// A file, a buffer or a stream whose bytes can be read in any order.
pub(super) trait ByteSource: BufRead + Seek {
    /// Returns the bytes from offset `start` up to `end`, or up to the end of the source if that is
    /// `None`. The source may then forget all bytes before `end`.
    fn take_range(&mut self, start: u64, end: Option<u64>) -> io::Result<Vec<u8>> {
        self.seek(SeekFrom::Start(start))?;
        let mut bytes = Vec::new();
        let len = end.map_or(u64::MAX, |end| end - start);
        self.take(len).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl ByteSource for BufReader<File> {}

impl ByteSource for Cursor<&[u8]> {}

/// Returns the format of the file at the current position of `source`. Fails if there are no bytes,
/// or they are in no known format.
pub(super) fn first_kind(mut source: &mut dyn ByteSource) -> Result<Kind> {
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

/// What comes after the end of an image file in a stream.
#[derive(Clone, Copy)]
pub(super) enum Sequel {
    /// No further image file follows: the stream ends, or it is not known where the current file
    /// ends.
    Nothing,
    /// Another image file, with its offset in the stream and its format.
    File(u64, Kind),
    /// The image file is followed by bytes that do not start another image.
    Other,
}

impl Sequel {
    /// Looks at what follows the file that ends at offset `end`, and skips any padding. `end` is
    /// `None` if the file's length is not known.
    pub fn after(mut source: &mut dyn ByteSource, end: Option<u64>) -> Result<Self> {
        let Some(end) = end else {
            return Ok(Self::Nothing);
        };
        let mut find = || {
            source.seek(SeekFrom::Start(end))?;
            for start in (end..).take(MAX_PADDING_BYTES as usize) {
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

/// A stream, such as a pipe, that is made seekable by keeping the bytes read from it until
/// [`take_range`](ByteSource::take_range) takes them.
pub(super) struct Rewindable<'a> {
    stream: Box<dyn Read + 'a>,
    /// The bytes that were read from the stream and are kept so that a reader can seek back to
    /// them, until `take_range` removes them.
    held: Cursor<Vec<u8>>,
    /// The offset in the stream of the first byte that is still buffered in `held`.
    held_start: u64,
}

impl<'a> Rewindable<'a> {
    /// Wraps `stream`. `held` holds any bytes that were already read from its start.
    pub fn new(held: Vec<u8>, stream: impl Read + 'a) -> Self {
        Self {
            stream: Box::new(stream),
            held: Cursor::new(held),
            held_start: 0,
        }
    }

    /// Reads from the stream until at least `len` bytes are buffered, or the stream ends.
    fn hold(&mut self, len: u64) -> io::Result<()> {
        let held = self.held.get_mut();
        let missing = len.saturating_sub(held.len() as u64);
        self.stream.by_ref().take(missing).read_to_end(held)?;
        Ok(())
    }
}

impl ByteSource for Rewindable<'_> {
    fn take_range(&mut self, start: u64, end: Option<u64>) -> io::Result<Vec<u8>> {
        let wanted = end.map_or(u64::MAX, |end| end - self.held_start);
        self.hold(wanted)?;
        let mut bytes = std::mem::take(&mut self.held).into_inner();
        let len = wanted.min(bytes.len() as u64);
        self.held = Cursor::new(bytes.split_off(len as usize));
        bytes.drain(..(start - self.held_start) as usize);
        self.held_start += len;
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
            SeekFrom::Start(offset) => SeekFrom::Start(offset.saturating_sub(self.held_start)),
            SeekFrom::End(_) => self.hold(u64::MAX).map(|()| to)?,
            SeekFrom::Current(_) => to,
        };
        Ok(self.held.seek(within)?.saturating_add(self.held_start))
    }
}
