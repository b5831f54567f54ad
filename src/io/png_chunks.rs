//! Reads the chunks of a PNG file other than its pixels. The image crate exposes only some of them,
//! and none that follow the pixels.

use std::io::{self, Read, Seek};

use flate2::bufread::ZlibDecoder;

use super::notes::{ARTIST, COPYRIGHT, Notes, decode_text};
use super::tiff::exif_notes;
use crate::raster::Resolution;

const SIGNATURE_BYTES: i64 = 8;
const CHECKSUM_BYTES: i64 = 4;
/// The most bytes of text and metadata that are read from one file, which bounds the memory that a
/// compressed chunk can take. It was set by hand, far above the size of ordinary metadata.
const TEXT_BUDGET: u64 = 1 << 23;
/// The largest factor by which deflate can compress data.
const DEFLATE_RATIO: u64 = 1032;
/// The colour type in `IHDR` of an image with a palette.
const INDEXED: u8 = 3;
/// The unit code in `pHYs` for pixels per metre.
const METRE: u8 = 1;

/// The information in a PNG file's chunks, apart from the pixels.
#[derive(Default)]
pub(super) struct Chunks {
    pub notes: Notes,
    /// The colour primaries and transfer curve in the `cICP` chunk, as code points of ITU-T H.273.
    pub code_points: Option<[u8; 2]>,
    /// Whether the `cICP` chunk says that the samples use the narrow range of video.
    pub is_narrow_range: bool,
    /// The palette, which is empty unless the pixels are indices into it.
    pub palette: Vec<[u8; 3]>,
    /// The CIE x and y of white, red, green and blue, from the `cHRM` chunk.
    pub chromaticities: Option<[[f32; 2]; 4]>,
    /// Whether there is an `sRGB` chunk, which overrides any gamma and chromaticities.
    pub is_srgb: bool,
    /// Number of frames in an animation, or 0 for a still image.
    pub frames: usize,
    /// Whether the closing `IEND` chunk was reached.
    pub is_whole: bool,
    is_indexed: bool,
    /// Size of the pixels before compression, according to the header.
    raw_bytes: u64,
    /// Total stated length of the `IDAT` chunks.
    compressed_bytes: u64,
    /// Number of bytes of text and metadata that have been read from the PNG file so far. Their
    /// total is limited to [`TEXT_BUDGET`].
    text_bytes: u64,
}

impl Chunks {
    /// Reads all chunks of the PNG that starts at the current position, up to its end or the first
    /// failure.
    pub fn read(source: &mut (impl Read + Seek)) -> Self {
        let mut chunks = Self::default();
        chunks.is_whole = chunks.walk(source, b"IEND").is_ok();
        chunks
    }

    /// Reads only the chunks before the pixels of the PNG that starts at the current position.
    pub fn before_pixels(source: &mut (impl Read + Seek)) -> Self {
        let mut chunks = Self::default();
        chunks.walk(source, b"IDAT").ok();
        chunks
    }

    /// Returns whether a file of `file_bytes` has enough compressed data for the image size in its
    /// header.
    pub fn can_hold_pixels(&self, file_bytes: u64) -> bool {
        self.compressed_bytes.min(file_bytes) >= self.raw_bytes / DEFLATE_RATIO
    }

    /// Records each chunk up to the first one named `last`, and skips the content of those that are
    /// not needed.
    fn walk(&mut self, source: &mut (impl Read + Seek), last: &[u8; 4]) -> io::Result<()> {
        source.seek_relative(SIGNATURE_BYTES)?;
        loop {
            let mut header = [[0; 4]; 2];
            source.read_exact(header.as_flattened_mut())?;
            let [length, name] = header;
            let length = u64::from(u32::from_be_bytes(length));
            let wanted = match &name {
                b"IHDR" | b"PLTE" | b"acTL" | b"cHRM" | b"cICP" | b"sRGB" | b"pHYs" | b"eXIf"
                | b"tEXt" | b"zTXt" | b"iTXt" => self.budget(),
                _ => 0,
            };
            let mut data = Vec::new();
            source.take(wanted.min(length)).read_to_end(&mut data)?;
            source.seek_relative(length as i64 - data.len() as i64 + CHECKSUM_BYTES)?;
            match &name {
                _ if name == *last => return Ok(()),
                b"IDAT" => self.compressed_bytes += length,
                _ => self.note(&name, &data),
            }
        }
    }

    /// Returns how many more bytes of text and metadata may be read.
    fn budget(&self) -> u64 {
        TEXT_BUDGET.saturating_sub(self.text_bytes)
    }

    /// Parses the PNG chunk with this `name` and `data`, and stores the metadata that it holds,
    /// such as a palette, a resolution or text.
    fn note(&mut self, name: &[u8; 4], data: &[u8]) {
        self.text_bytes += data.len() as u64;
        let (words, _) = data.as_chunks::<4>();
        let pair = || [0, 1].map(|index| u32::from_be_bytes(words[index]));
        match (name, data) {
            (b"IHDR", &[_, _, _, _, _, _, _, _, bits, color_type, ..]) => {
                let channels = match color_type {
                    2 => 3,
                    4 => 2,
                    6 => 4,
                    _ => 1,
                };
                let [width, height] = pair().map(u64::from);
                self.raw_bytes = (width * channels * u64::from(bits) / 8).saturating_mul(height);
                self.is_indexed = color_type == INDEXED;
            }
            (b"PLTE", _) if self.is_indexed => self.palette = data.as_chunks().0.to_vec(),
            (b"acTL", &[_, _, _, _, _, _, _, _]) => self.frames = pair()[0] as usize,
            (b"sRGB", _) => self.is_srgb = true,
            (b"cHRM", _) if words.len() == 8 => {
                let number = |index: usize| u32::from_be_bytes(words[index]) as f32 / 1e5;
                self.chromaticities = Some([0, 2, 4, 6].map(|at| [number(at), number(at + 1)]));
            }
            (b"cICP", &[primaries, transfer, _matrix, is_full_range]) => {
                self.code_points = Some([primaries, transfer]);
                self.is_narrow_range = is_full_range == 0;
            }
            (b"pHYs", &[_, _, _, _, _, _, _, _, METRE]) => {
                self.notes.resolution = Resolution::of_metre(pair())
            }
            (b"pHYs", &[_, _, _, _, _, _, _, _, _]) => {
                self.notes.resolution = Resolution::new(pair().map(f64::from), "");
            }
            (b"eXIf", _) => self.note_exif(data),
            (b"tEXt" | b"zTXt" | b"iTXt", _) => {
                if let Some((keyword, text)) = text(name, data, self.budget()) {
                    self.text_bytes += text.len() as u64;
                    self.note_text(keyword, &text);
                }
            }
            _ => {}
        }
    }

    /// Records an EXIF block. It overrides earlier text chunks, but not a resolution from `pHYs`.
    fn note_exif(&mut self, bytes: &[u8]) {
        let earlier = std::mem::take(&mut self.notes);
        let mut exif = exif_notes(bytes);
        exif.resolution = earlier.resolution.clone().or(exif.resolution);
        self.notes = exif.or(earlier);
    }

    /// Records a text chunk, if its `keyword` is for XMP, EXIF, the author, the copyright or the
    /// software.
    fn note_text(&mut self, keyword: &[u8], text: &[u8]) {
        let mut later = Notes::default();
        match keyword {
            b"XML:com.adobe.xmp" => later = Notes::of_xmp(text),
            b"Author" => later.credit(ARTIST, &decode_text(text)),
            b"Copyright" => later.credit(COPYRIGHT, &decode_text(text)),
            b"Software" => later.software = Some(decode_text(text)),
            b"Raw profile type exif" | b"Raw profile type APP1" => {
                self.note_exif(&raw_profile(text))
            }
            _ => {}
        }
        self.notes = std::mem::take(&mut self.notes).or(later);
    }
}

/// Splits a `tEXt`, `zTXt` or `iTXt` chunk into its keyword and its text. Compressed text is
/// expanded to at most `limit` bytes.
fn text<'a>(name: &[u8; 4], data: &'a [u8], limit: u64) -> Option<(&'a [u8], Vec<u8>)> {
    let is_end = |byte: &u8| *byte == 0;
    let (keyword, rest) = data.split_at(data.iter().position(is_end)?);
    let (is_compressed, stored) = match (name, &rest[1..]) {
        (b"zTXt", [_method, stored @ ..]) => (true, stored),
        // A language and a translated keyword come before the text.
        (b"iTXt", [flag, _method, rest @ ..]) => (*flag != 0, rest.splitn(3, is_end).nth(2)?),
        (_, stored) => (false, stored),
    };
    if !is_compressed {
        return Some((keyword, stored.to_vec()));
    }
    let mut text = Vec::new();
    // What a damaged stream gave before it broke off still counts against the budget.
    ZlibDecoder::new(stored)
        .take(limit)
        .read_to_end(&mut text)
        .ok();
    Some((keyword, text))
}

/// Decodes EXIF from a "raw profile" text chunk, in which ImageMagick and GIMP write a name, a
/// length and lines of hexadecimal digits.
fn raw_profile(text: &[u8]) -> Vec<u8> {
    let digits: String = decode_text(text).split_whitespace().skip(2).collect();
    let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    digits.as_bytes().chunks(2).map_while(byte).collect()
}
