//! Reads the pages of an input one after another, with only one in memory.
//!
//! An input is a series of one or more files, as when ffmpeg pipes its frames. Each file of the
//! series is a *member*, and may itself hold several pages.

mod decode;

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::errors::{cut_short, in_file, unreadable};
use super::notes::Decoded;
use super::request::{ReadOptions, ReadRequest};
use super::series::{ByteSource, Rewindable, Sequel, first_kind};
use super::sidecars::Sidecars;
use super::sniff::{self, Kind};
use super::{codecs, ends, tiff};
use crate::error::{Error, ErrorKind, Result};
use crate::raster::{Metadata, Raster};
use crate::warning::Warning;
use decode::{decode, finish};

/// Size of the buffer through which a file is read. It was set by hand, and does not affect
/// results.
const BUFFER_BYTES: usize = 1 << 16;

/// Returns the number of pages in a TIFF file, without decoding them. Returns `None` for a file
/// that cannot be opened, and for other formats, which must be decoded to be counted.
pub fn count_pages(path: impl AsRef<Path>) -> Option<usize> {
    let path = path.as_ref();
    let open = || tiff::TiffPages::open(tiff::TiffInput::Path(path)).ok();
    Some(sniff::is_tiff(path).then(open)??.count())
}

/// An open file or stream whose pages, slices or frames are read one at a time. It comes from
/// [`Reader::open`](super::Reader::open) or [`Reader::open_stream`](super::Reader::open_stream).
pub struct Pages<'a> {
    options: ReadOptions,
    source: Box<dyn ByteSource + 'a>,
    /// The path by which errors name the input.
    name: Option<PathBuf>,
    /// The input's path if it is a regular file, and so may have sidecars.
    path: Option<PathBuf>,
    /// The image file that is being read. An input may be several files one after another, as when
    /// video frames are piped in.
    member: Member,
    /// What follows the current image file in the input: another image file, other bytes, or
    /// nothing.
    sequel: Sequel,
    /// Number of pages in the image files that came before the current one in the input stream.
    earlier: usize,
    /// Number of pages of the current image file that were read or skipped.
    passed: usize,
    /// Whether it is an error for an image file to be followed by bytes that do not start another
    /// image. If not, they are ignored, since phones append such data to photos.
    is_strict: bool,
}

/// One image file of an input, which may be several files one after another, as when video frames
/// are piped in.
enum Member {
    /// A TIFF file, whose pages are listed in advance and can be read in any order.
    Tiff(tiff::TiffPages),
    /// A file of any other format. Only decoding a page shows whether another follows.
    Coded(Box<CodedFile>),
}

/// The state of reading a file of any format but TIFF.
struct CodedFile {
    kind: Kind,
    /// The bytes of the image file, or `None` if the whole input is this one file on disk, which is
    /// decoded from there.
    bytes: Option<Vec<u8>>,
    /// Whether a page follows the last one that was decoded.
    has_more: bool,
    /// The metadata and orientation of the first page, which later frames of an animation
    /// share.
    notes: (Metadata, Option<u16>),
    /// The decoder of an animation's frames after the first, or `None` until the second frame is
    /// asked for.
    frames: Option<Peekable<codecs::Animation>>,
}

impl Member {
    /// Opens the file of this `kind` that begins at byte `start` of `source`, and finds what
    /// follows it. `path` is given if `source` is a file on disk.
    fn open(
        source: &mut dyn ByteSource,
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
            bytes => Self::Coded(Box::new(CodedFile {
                kind,
                bytes,
                has_more: true,
                notes: Default::default(),
                frames: None,
            })),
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

    /// Recognises the format of `source`, and opens the first of the image files that follow one
    /// another in it. `path` is given if `source` is a file on disk.
    fn new(
        options: &ReadOptions,
        mut source: Box<dyn ByteSource + 'a>,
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

    /// Returns the number of pages if the input is a single TIFF file, whose pages can be read in
    /// any order. Returns `None` for any other input.
    pub fn count(&self) -> Option<usize> {
        match (&self.member, self.sequel) {
            (Member::Tiff(_), Sequel::File(..)) | (Member::Coded(_), _) => None,
            (Member::Tiff(pages), _) => (self.earlier == 0).then(|| pages.count()),
        }
    }

    /// Announces that this range of `pages` will be read, so that a missing page is reported before
    /// any work is done. Pages count from 1, and a range that ends at `usize::MAX` means all the
    /// rest.
    ///
    /// # Errors
    ///
    /// If the input is a TIFF file that lacks one of the pages.
    pub fn expect(&mut self, pages: &RangeInclusive<usize>) -> Result<()> {
        // A stream must hold only images. A TIFF file is exempt, since its end is not certain.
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

    /// Reads the page with this `number`, counting from 1, and returns its image and any warnings.
    ///
    /// # Errors
    ///
    /// For the same reasons as [`Reader::read`](super::Reader::read). Also if this page or a later
    /// one was read before, unless the input has a [`count`](Self::count).
    pub fn read(&mut self, number: usize) -> Result<(Raster, Vec<Warning>)> {
        let (image, notes) = self.read_with_messages(number)?;
        Ok((image, notes.into_iter().map(Warning::Reading).collect()))
    }

    /// Reads the page with this `number`, counting from 1, and returns its image and any warnings.
    /// Unlike [`Self::read`], it gives the warnings as plain text.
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

    /// Checks the header of the first page, and decodes no pixel.
    ///
    /// # Errors
    ///
    /// If the header is damaged, or states an image that is not supported or is over the limit.
    #[doc(hidden)]
    pub fn check_header(mut self) -> Result<()> {
        self.options.stops_at_header = true;
        match self.read(1) {
            Err(error) if error.kind() != ErrorKind::Cancelled => Err(error),
            _ => Ok(()),
        }
    }

    /// Returns whether a page follows the one that was read last.
    ///
    /// # Errors
    ///
    /// If the file is cut short there, or a frame is followed by bytes that are not an image.
    pub fn has_more(&mut self) -> Result<bool> {
        self.look_ahead().map_err(|error| self.named(error))
    }

    /// Reads the next page, and applies the file's sidecars to it.
    fn read_next(&mut self) -> Result<(Raster, Vec<String>)> {
        let mut request = ReadRequest::new(&self.options);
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
        let mask = Pages::open(&options, path)?.decode_next(&mut ReadRequest::new(&options));
        Ok(mask.map_err(|error| in_file(path, error))?.image.to_mask())
    }

    /// Puts the input's name, if it has one, in front of an error's message.
    fn named(&self, error: Error) -> Error {
        match &self.name {
            Some(name) => in_file(name, error),
            None => error,
        }
    }

    /// Returns whether another page follows, in the current image file or in a further file after
    /// it in the same stream.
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

    /// Returns whether the current file has a page that was not yet read.
    fn member_has_more(&mut self) -> Result<bool> {
        match &mut self.member {
            Member::Tiff(pages) if self.passed < pages.count() => Ok(true),
            Member::Tiff(pages) if pages.is_whole() => Ok(false),
            Member::Tiff(_) => Err(breaks_off(self.earlier + self.passed)),
            Member::Coded(file) => Ok(match &mut file.frames {
                Some(frames) => frames.peek().is_some(),
                None => file.has_more,
            }),
        }
    }

    /// Skips pages until the one with this `number`, from 1, is next.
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
            self.decode_next(&mut ReadRequest::new(&self.options))?;
        }
    }

    /// Decodes the next page of the current file as it is stored, without sidecars or orientation.
    fn decode_next(&mut self, request: &mut ReadRequest) -> Result<Decoded> {
        request.page = self.passed;
        self.passed += 1;
        let file = match &mut self.member {
            Member::Tiff(pages) => return pages.read(request),
            Member::Coded(file) => file,
        };
        let kind = file.kind;
        if self.passed == 2 && codecs::can_animate(kind) {
            let whole = file.bytes.take().map(Ok);
            let whole = whole.unwrap_or_else(|| self.source.take_range(0, None));
            file.frames = Some(codecs::later_frames(whole.map_err(unreadable)?, kind)?.peekable());
        }
        if let Some(frames) = &mut file.frames {
            let mut image = frames.next().ok_or_else(cut_short)??;
            let (metadata, orientation) = file.notes.clone();
            image.metadata = metadata;
            return Ok(Decoded { image, orientation });
        }
        let decoded = match &file.bytes {
            Some(bytes) => decode(&mut Cursor::new(&bytes[..]), kind, request),
            None => {
                self.source.rewind().map_err(unreadable)?;
                decode(&mut *self.source, kind, request)
            }
        }?;
        file.has_more = request.has_further_pages();
        file.notes = (decoded.image.metadata.clone(), decoded.orientation);
        Ok(decoded)
    }
}

/// Returns the error for a request for page `number` of an input that has only `count`.
fn no_such_page(number: usize, count: usize) -> Error {
    Error::input(format!("there is no page {number}; the file has {count}"))
}

/// Returns the error for a file that is cut short after `count` pages.
fn breaks_off(count: usize) -> Error {
    Error::input(format!(
        "the file is cut short after page {count}; copy it again, or pick the pages that it has with `page`"
    ))
}
