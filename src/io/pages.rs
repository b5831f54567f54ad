//! Reading one page after another, with only one in memory.

use std::io::{self, BufRead, Cursor, Read, Seek, SeekFrom};
use std::num::NonZero;
use std::ops::{ControlFlow, RangeInclusive};
use std::path::Path;

use super::errors::in_file;
use super::notes::Decoded;
use super::read::{decode_held, kind, unreadable};
use super::request::Request;
use super::sniff::{self, Kind};
use super::{Reader, codecs, frames, tiff};
use crate::error::{Result, ensure};
use crate::raster::Raster;

/// The most that is taken from a stream at a time.
const READ_BYTES: u64 = 1 << 16;

/// The number of pages, if the file is a TIFF. Other formats must be read to be counted.
pub fn count_pages(path: impl AsRef<Path>) -> Option<usize> {
    let path = path.as_ref();
    let count = || tiff::with_pages(tiff::Source::File(path), |pages| Ok(pages.count())).ok();
    sniff::is_tiff(path).then(count).flatten()
}

impl Reader {
    /// Calls `visit` with the number, the image and the warnings of each of these pages, slices or
    /// frames, until it says to stop. They count from 1, and a range up to `usize::MAX` means all
    /// there are.
    ///
    /// ```
    /// use std::ops::ControlFlow;
    ///
    /// let mut widths = Vec::new();
    /// modeseek::io::Reader::new().read_pages("samples/coffee.png", 1..=usize::MAX, |_, image, _| {
    ///     widths.push(image.width());
    ///     ControlFlow::Continue(())
    /// })?;
    /// assert_eq!(widths, [600]);
    /// # Ok::<(), modeseek::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`read`](Self::read), for any of the pages.
    pub fn read_pages(
        &self,
        path: impl AsRef<Path>,
        pages: RangeInclusive<usize>,
        mut visit: impl FnMut(usize, Raster, Vec<String>) -> ControlFlow<()>,
    ) -> Result<()> {
        let path = path.as_ref();
        let mut walk = Walk::new(self, path.is_file().then_some(path), pages, &mut visit);
        // A TIFF is read in place, unless it is one of several that follow each other.
        let result = if count_pages(path).is_some_and(|count| count > 1) {
            walk.through_tiff(tiff::Source::File(path))
        } else {
            let file = std::fs::File::open(path).map_err(unreadable);
            file.and_then(|file| walk.through_stream(file))
        };
        result.map_err(|error| in_file(path, error))
    }

    /// The same for a stream, such as the frames that a video program pipes. Each is visited once
    /// the next has begun.
    ///
    /// # Errors
    ///
    /// As [`decode`](Self::decode), for any of the pages.
    pub fn decode_pages(
        &self,
        stream: impl Read,
        pages: RangeInclusive<usize>,
        mut visit: impl FnMut(usize, Raster, Vec<String>) -> ControlFlow<()>,
    ) -> Result<()> {
        Walk::new(self, None, pages, &mut visit).through_stream(stream)
    }
}

struct Walk<'a> {
    reader: &'a Reader,
    /// The file whose side files apply.
    path: Option<&'a Path>,
    wanted: RangeInclusive<usize>,
    visit: &'a mut dyn FnMut(usize, Raster, Vec<String>) -> ControlFlow<()>,
    passed: usize,
    is_stopped: bool,
}

impl<'a> Walk<'a> {
    fn new(
        reader: &'a Reader,
        path: Option<&'a Path>,
        wanted: RangeInclusive<usize>,
        visit: &'a mut dyn FnMut(usize, Raster, Vec<String>) -> ControlFlow<()>,
    ) -> Self {
        Self {
            reader,
            path,
            wanted,
            visit,
            passed: 0,
            is_stopped: false,
        }
    }

    fn is_done(&self) -> bool {
        self.is_stopped || self.passed >= *self.wanted.end()
    }

    /// Passes the next page, and visits it if it is wanted. `decode` is asked for the page with
    /// this `index` in its own file.
    fn pass(
        &mut self,
        index: usize,
        decode: impl FnOnce(&mut Request) -> Result<Decoded>,
    ) -> Result<()> {
        self.passed += 1;
        if self.wanted.contains(&self.passed) {
            let reader = self
                .reader
                .clone()
                .page(NonZero::<usize>::MIN.saturating_add(index));
            let read = reader.read_with(self.path, decode);
            let (image, warnings) =
                read.map_err(|error| error.about(format_args!("page {}", self.passed)))?;
            self.is_stopped = (self.visit)(self.passed, image, warnings).is_break();
        }
        Ok(())
    }

    fn check_count(&self, count: usize) -> Result<()> {
        let last = match *self.wanted.end() {
            usize::MAX => *self.wanted.start(),
            end => end,
        };
        ensure!(
            self.is_stopped || last <= count,
            InvalidInput,
            "there is no page {last}; the file has {count}"
        );
        Ok(())
    }

    fn through_tiff(&mut self, source: tiff::Source) -> Result<()> {
        tiff::with_pages(source, |pages| {
            self.check_count(pages.count())?;
            while !self.is_done() && self.passed < pages.count() {
                self.pass(self.passed, |request| pages.read(request))?;
            }
            Ok(())
        })
    }

    fn through_stream(&mut self, stream: impl Read) -> Result<()> {
        let mut source = Rewindable {
            stream,
            held: Cursor::default(),
        };
        let kind = kind(&mut source)?;
        while !self.is_done() {
            let end = frames::next_start(&mut source, kind, 0);
            let bytes = source.take_first(end).map_err(unreadable)?;
            if end.is_none() && self.passed == 0 {
                return self.through_one_file(bytes, kind);
            }
            self.pass(0, |request| decode_held(&bytes, kind, request))?;
            if end.is_none() {
                break;
            }
        }
        self.check_count(self.passed)
    }

    fn through_one_file(&mut self, bytes: Vec<u8>, kind: Kind) -> Result<()> {
        if kind == Kind::Tiff {
            return self.through_tiff(tiff::Source::Bytes(bytes));
        }
        let mut request = self.reader.clone().page(NonZero::<usize>::MIN).request();
        let first = decode_held(&bytes, kind, &mut request)?;
        let mut has_more = request.has_further_pages();
        let animation = if has_more {
            codecs::animation(&bytes, kind)?
        } else {
            None
        };
        if let Some(mut frames) = animation {
            while !self.is_done()
                && let Some(frame) = frames.next()
            {
                let mut image = frame?;
                image.metadata = first.image.metadata.clone();
                self.pass(0, |_| Ok(Decoded { image, ..first }))?;
            }
            return self.check_count(self.passed);
        }
        drop(first);
        loop {
            let index = self.passed;
            let decode = |request: &mut Request| {
                let decoded = decode_held(&bytes, kind, request)?;
                has_more = request.has_further_pages();
                Ok(decoded)
            };
            self.pass(index, decode)?;
            if self.is_done() || !has_more {
                return self.check_count(self.passed);
            }
        }
    }
}

/// A stream that keeps what it has read, until that is taken.
struct Rewindable<R> {
    stream: R,
    held: Cursor<Vec<u8>>,
}

impl<R: Read> Rewindable<R> {
    /// Holds at least this many bytes, unless the stream ends before.
    fn hold(&mut self, len: u64) -> io::Result<()> {
        let held = self.held.get_mut();
        let missing = len.saturating_sub(held.len() as u64);
        self.stream
            .by_ref()
            .take(missing)
            .read_to_end(held)
            .map(drop)
    }

    /// The first `len` bytes, or else all to the stream's end. What follows them is then the start.
    fn take_first(&mut self, len: Option<u64>) -> io::Result<Vec<u8>> {
        self.hold(len.unwrap_or(u64::MAX))?;
        let mut first = std::mem::take(&mut self.held).into_inner();
        self.held = Cursor::new(
            first.split_off(len.map_or(first.len(), |len| first.len().min(len as usize))),
        );
        Ok(first)
    }
}

impl<R: Read> BufRead for Rewindable<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.held.position() >= self.held.get_ref().len() as u64 {
            self.hold(self.held.position())?;
            // One read, so that it does not wait for more than a live stream has.
            let mut more = [0; READ_BYTES as usize];
            let len = self.stream.read(&mut more)?;
            self.held.get_mut().extend_from_slice(&more[..len]);
        }
        self.held.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.held.consume(amount);
    }
}

impl<R: Read> Read for Rewindable<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.held.read(out)
    }
}

impl<R: Read> Seek for Rewindable<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        if matches!(to, SeekFrom::End(_)) {
            self.hold(u64::MAX)?;
        }
        self.held.seek(to)
    }
}
