//! What a PNG holds besides its pixels. The image crate gives only part of that, and nothing that
//! comes after them.

use std::io::{self, Read, Seek};

use flate2::bufread::ZlibDecoder;

use super::notes::{ARTIST, COPYRIGHT, Notes, decode_text};
use super::tiff::exif_notes;
use crate::raster::Resolution;

const SIGNATURE_BYTES: i64 = 8;
const CHECKSUM_BYTES: i64 = 4;
/// At most this many bytes of text and metadata are read from one file.
const TEXT_BUDGET: u64 = 1 << 23;
/// Deflate cannot make data smaller by more than this factor.
const DEFLATE_RATIO: u64 = 1032;
/// The colour type of a picture with a palette, and the unit of `pHYs` that is a metre.
const INDEXED: u8 = 3;
const METRE: u8 = 1;

#[derive(Default)]
pub(super) struct Chunks {
    pub notes: Notes,
    /// H.273's primaries and transfer curve.
    pub code_points: Option<[u8; 2]>,
    /// Whether the `cICP` chunk says that the samples use the narrow range of video.
    pub is_narrow_range: bool,
    /// Empty unless the pixels are indices into it.
    pub palette: Vec<[u8; 3]>,
    /// The x and y of white, red, green and blue.
    pub chromaticities: Option<[[f32; 2]; 4]>,
    /// It says that it is sRGB, whatever else it says.
    pub is_srgb: bool,
    /// 0 unless it is an animation.
    pub frames: usize,
    /// Whether the chunk that ends the file was reached.
    pub is_whole: bool,
    is_indexed: bool,
    raw_bytes: u64,
    compressed_bytes: u64,
    text_bytes: u64,
}

impl Chunks {
    /// Reads from the start of a PNG to its end, or as far as it goes.
    pub fn read(source: &mut (impl Read + Seek)) -> Self {
        let mut chunks = Self::default();
        chunks.is_whole = chunks.walk(source, b"IEND").is_ok();
        chunks
    }

    pub fn before_pixels(source: &mut (impl Read + Seek)) -> Self {
        let mut chunks = Self::default();
        chunks.walk(source, b"IDAT").ok();
        chunks
    }

    /// Whether there are enough compressed bytes for the size in the header.
    pub fn can_hold_pixels(&self, file_bytes: u64) -> bool {
        self.compressed_bytes.min(file_bytes) >= self.raw_bytes / DEFLATE_RATIO
    }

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

    fn budget(&self) -> u64 {
        TEXT_BUDGET.saturating_sub(self.text_bytes)
    }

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

    /// EXIF wins over text, and the PNG's own resolution over that of EXIF.
    fn note_exif(&mut self, bytes: &[u8]) {
        let earlier = std::mem::take(&mut self.notes);
        let mut exif = exif_notes(bytes);
        exif.resolution = earlier.resolution.clone().or(exif.resolution);
        self.notes = exif.or(earlier);
    }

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

/// The keyword of a text chunk, and up to `limit` bytes of its text if that is compressed.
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

/// ImageMagick and GIMP write EXIF as a name, a length and lines of hexadecimal digits.
fn raw_profile(text: &[u8]) -> Vec<u8> {
    let digits: String = decode_text(text).split_whitespace().skip(2).collect();
    let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    digits.as_bytes().chunks(2).map_while(byte).collect()
}
