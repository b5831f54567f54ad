//! Reading one page after another, with only one in memory.

mod decode;

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::errors::{cut_short, in_file, unreadable};
use super::notes::Decoded;
use super::request::{ReadOptions, Request};
use super::series::{Rewindable, Sequel, Source, first_kind};
use super::sidecars::Sidecars;
use super::sniff::{self, Kind};
use super::{codecs, ends, tiff};
use crate::error::{Error, Result};
use crate::raster::{Metadata, Raster};
use crate::warning::Warning;
use decode::{decode, finish};

const BUFFER_BYTES: usize = 1 << 16;

/// The number of pages, if the file is a TIFF. Other formats must be read to be counted.
pub fn count_pages(path: impl AsRef<Path>) -> Option<usize> {
    let path = path.as_ref();
    let open = || tiff::TiffPages::open(tiff::TiffInput::Path(path)).ok();
    Some(sniff::is_tiff(path).then(open)??.count())
}

/// An open file or stream, from [`Reader::open`](super::Reader::open).
pub struct Pages<'a> {
    options: ReadOptions,
    source: Box<dyn Source + 'a>,
    /// What errors call it.
    name: Option<PathBuf>,
    /// Its path if it is an ordinary file, whose side files apply.
    path: Option<PathBuf>,
    /// The file of the series that is being read, and what follows that.
    member: Member,
    sequel: Sequel,
    /// The pages of the earlier files, and those of this one that were passed.
    earlier: usize,
    passed: usize,
    /// Bytes after a file that start no other are an error. Else they are what a phone appends.
    is_strict: bool,
}

/// One file of a series.
enum Member {
    Tiff(tiff::TiffPages),
    /// Its pages must be decoded to tell whether more follow.
    Coded {
        kind: Kind,
        /// `None` for a lone file on disk, which is decoded from there.
        bytes: Option<Vec<u8>>,
        has_more: bool,
        /// What its first page said.
        notes: Box<(Metadata, Option<u16>)>,
        /// The frames after the first, once one of them was asked for.
        frames: Option<Peekable<codecs::Animation>>,
    },
}

impl Member {
    /// Opens the file at `start`, and finds what follows it.
    fn open(
        source: &mut dyn Source,
        (start, kind): (u64, Kind),
        path: Option<&Path>,
    ) -> Result<(Self, Sequel)> {
        let on_disk = path.filter(|_| start == 0);
        if let Some(path) = on_disk.filter(|_| kind == Kind::Tiff) {
            let pages = tiff::TiffPages::open(tiff::TiffInput::Path(path))?;
            let sequel = Sequel::after(source, pages.end())?;
            return Ok((Self::Tiff(pages), sequel));
        }
        let end = ends::of_file(source, kind, start);
        let sequel = Sequel::after(source, end)?;
        let end = end.filter(|_| matches!(sequel, Sequel::File(..)));
        let is_held = on_disk.is_none() || end.is_some();
        let bytes = is_held.then(|| source.take_range(start, end));
        let member = match bytes.transpose().map_err(unreadable)? {
            Some(bytes) if kind == Kind::Tiff => {
                Self::Tiff(tiff::TiffPages::open(tiff::TiffInput::Bytes(bytes))?)
            }
            bytes => Self::Coded {
                kind,
                bytes,
                has_more: true,
                notes: Box::default(),
                frames: None,
            },
        };
        Ok((member, sequel))
    }
}

impl<'a> Pages<'a> {
    /// Opens the file or named pipe at `path`.
    pub(super) fn open(options: &ReadOptions, path: &Path) -> Result<Self> {
        let open = || {
            let file = File::open(path).map_err(unreadable)?;
            // A pipe cannot seek, and has no sidecars.
            if !path.is_file() {
                return Self::open_stream(options, Vec::new(), file);
            }
            let source = BufReader::with_capacity(BUFFER_BYTES, file);
            Self::new(options, Box::new(source), Some(path))
        };
        let mut pages = open().map_err(|error| in_file(path, error))?;
        pages.name = Some(path.into());
        Ok(pages)
    }

    /// Opens the input that consists of the bytes in `head`, followed by those of `stream`.
    pub(super) fn open_stream(
        options: &ReadOptions,
        head: Vec<u8>,
        stream: impl Read + 'a,
    ) -> Result<Self> {
        Self::new(options, Box::new(Rewindable::new(head, stream)), None)
    }

    fn new(
        options: &ReadOptions,
        mut source: Box<dyn Source + 'a>,
        path: Option<&Path>,
    ) -> Result<Self> {
        let kind = first_kind(&mut *source)?;
        let (member, sequel) = Member::open(&mut *source, (0, kind), path)?;
        Ok(Self {
            options: options.clone(),
            source,
            name: None,
            path: path.map(Path::to_owned),
            member,
            sequel,
            earlier: 0,
            passed: 0,
            is_strict: kind == Kind::Pnm,
        })
    }

    /// The number of pages, if it is one TIFF file. Those can be read in any order.
    pub fn count(&self) -> Option<usize> {
        match (&self.member, self.sequel) {
            (Member::Tiff(_), Sequel::File(..)) | (Member::Coded { .. }, _) => None,
            (Member::Tiff(pages), _) => (self.earlier == 0).then(|| pages.count()),
        }
    }

    /// Says that these pages are going to be read, or all for a range up to `usize::MAX`.
    ///
    /// # Errors
    ///
    /// If it shows already that one is missing.
    pub fn expect(&mut self, pages: &RangeInclusive<usize>) -> Result<()> {
        // Where a TIFF file ends cannot be told for sure.
        self.is_strict |= self.path.is_none() && self.count().is_none();
        let Some((count, Member::Tiff(tiff))) = self.count().zip(Some(&self.member)) else {
            return Ok(());
        };
        match *pages.end() {
            last if last <= count => Ok(()),
            _ if !tiff.is_whole() => Err(breaks_off(count)),
            usize::MAX if *pages.start() <= count => Ok(()),
            usize::MAX => Err(no_such_page(*pages.start(), count)),
            last => Err(no_such_page(last, count)),
        }
        .map_err(|error| self.named(error))
    }

    /// The image on a page, which counts from 1, and any warnings about it.
    ///
    /// # Errors
    ///
    /// As [`Reader::read`](super::Reader::read). Also if a later page was read before, unless the pages have a
    /// [`count`](Self::count).
    pub fn read(&mut self, number: usize) -> Result<(Raster, Vec<Warning>)> {
        let (image, notes) = self.read_with_messages(number)?;
        Ok((image, notes.into_iter().map(Warning::Reading).collect()))
    }

    pub(super) fn read_with_messages(&mut self, number: usize) -> Result<(Raster, Vec<String>)> {
        let mut read = || {
            self.go_to(number)?;
            self.read_next().map_err(|error| match number {
                1 => error,
                _ => error.about(format_args!("page {number}")),
            })
        };
        read().map_err(|error| self.named(error))
    }

    /// Whether a page follows the one that was read last.
    ///
    /// # Errors
    ///
    /// If the file is cut short there, or a frame is followed by bytes that are no picture.
    pub fn has_more(&mut self) -> Result<bool> {
        self.look_ahead().map_err(|error| self.named(error))
    }

    /// Reads the next page, and applies the file's sidecars to it.
    fn read_next(&mut self) -> Result<(Raster, Vec<String>)> {
        let mut request = Request::new(&self.options);
        let Some(path) = self.path.clone() else {
            return Ok(finish(self.decode_next(&mut request)?, request));
        };
        let sidecars = Sidecars::read(&path, &mut request)?;
        let mut decoded = self.decode_next(&mut request)?;
        sidecars.place(&mut decoded.image, &mut request)?;
        if let Some(mask) = sidecars.mask() {
            decoded.image = decoded.image.with_mask(self.read_mask(&mask)?)?;
        }
        Ok(finish(decoded, request))
    }

    /// Reads the sidecar at `path` as a mask of valid pixels. Its first page is used as stored,
    /// whichever page of the image is being read.
    fn read_mask(&self, path: &Path) -> Result<Vec<bool>> {
        let options = ReadOptions {
            max_pixels: self.options.max_pixels,
            ..ReadOptions::default()
        };
        let mask = Pages::open(&options, path)?.decode_next(&mut Request::new(&options));
        Ok(mask.map_err(|error| in_file(path, error))?.image.to_mask())
    }

    fn named(&self, error: Error) -> Error {
        match &self.name {
            Some(name) => in_file(name, error),
            None => error,
        }
    }

    fn look_ahead(&mut self) -> Result<bool> {
        let passed = self.earlier + self.passed;
        if self.member_has_more()? {
            return Ok(true);
        }
        match self.sequel {
            Sequel::File(..) => Ok(true),
            Sequel::Other if self.is_strict => Err(Error::input(format!(
                "page {passed} is followed by bytes that are not an image; remove them, or pick pages with `page`"
            ))),
            _ => Ok(false),
        }
    }

    fn member_has_more(&mut self) -> Result<bool> {
        match &mut self.member {
            Member::Tiff(pages) if self.passed < pages.count() => Ok(true),
            Member::Tiff(pages) if pages.is_whole() => Ok(false),
            Member::Tiff(_) => Err(breaks_off(self.earlier + self.passed)),
            Member::Coded {
                frames: Some(frames),
                ..
            } => Ok(frames.peek().is_some()),
            Member::Coded { has_more, .. } => Ok(*has_more),
        }
    }

    /// Passes the pages before this one.
    fn go_to(&mut self, number: usize) -> Result<()> {
        if let Some(count) = self.count() {
            self.passed = number.saturating_sub(1).min(count);
        }
        loop {
            let passed = self.earlier + self.passed;
            if passed >= number {
                return Err(Error::option(format!(
                    "page {number} was passed already; read the pages in order, or open the file again"
                )));
            }
            if !self.look_ahead()? {
                return Err(no_such_page(number, passed));
            }
            if let (false, Sequel::File(start, kind)) = (self.member_has_more()?, self.sequel) {
                let opened = Member::open(&mut *self.source, (start, kind), None);
                (self.member, self.sequel) =
                    opened.map_err(|error| error.about(format_args!("page {}", passed + 1)))?;
                (self.earlier, self.passed, self.is_strict) = (passed, 0, true);
            }
            if passed + 1 == number {
                return Ok(());
            }
            self.decode_next(&mut Request::new(&self.options))?;
        }
    }

    fn decode_next(&mut self, request: &mut Request) -> Result<Decoded> {
        request.set_page(self.passed);
        self.passed += 1;
        let (kind, bytes, has_more, notes, frames) = match &mut self.member {
            Member::Tiff(pages) => return pages.read(request),
            Member::Coded {
                kind,
                bytes,
                has_more,
                notes,
                frames,
            } => (*kind, bytes, has_more, notes, frames),
        };
        if self.passed == 2 && codecs::can_animate(kind) {
            let whole = bytes.take().map(Ok);
            let whole = whole.unwrap_or_else(|| self.source.take_range(0, None));
            *frames = Some(codecs::later_frames(whole.map_err(unreadable)?, kind)?.peekable());
        }
        if let Some(frames) = frames {
            let mut image = frames.next().ok_or_else(cut_short)??;
            image.metadata = notes.0.clone();
            let orientation = notes.1;
            return Ok(Decoded { image, orientation });
        }
        let decoded = match bytes {
            Some(bytes) => decode(&mut Cursor::new(&bytes[..]), kind, request),
            None => {
                self.source.rewind().map_err(unreadable)?;
                decode(&mut *self.source, kind, request)
            }
        }?;
        *has_more = request.has_further_pages();
        **notes = (decoded.image.metadata.clone(), decoded.orientation);
        Ok(decoded)
    }
}

fn no_such_page(number: usize, count: usize) -> Error {
    Error::input(format!("there is no page {number}; the file has {count}"))
}

fn breaks_off(count: usize) -> Error {
    Error::input(format!(
        "the file is cut short after page {count}; copy it again, or pick the pages that it has with `page`"
    ))
}
