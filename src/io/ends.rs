//! Finds where a file ends by walking its structure, without decoding it. That is how files that
//! follow one another in a stream are told apart.
//!
//! Each `end_of_` function starts at the file's first byte, and returns `None` if the file is
//! malformed.

use std::io::{BufRead, Read, Seek, SeekFrom};

use image::ImageDecoder;
use image::codecs::pnm::{PnmDecoder, PnmSubtype, SampleEncoding};
use memchr::memmem;

use super::png_chunks::Chunks;
use super::series::ByteSource;
use super::sniff::{self, Kind};
use super::{npy, tiff};

/// Returns the offset just past the file of this `kind` that begins at byte `start` of `source`.
/// Returns `None` if that cannot be determined, and the file is then taken to fill the rest of
/// `source`.
pub(super) fn of_file(mut source: &mut dyn ByteSource, kind: Kind, start: u64) -> Option<u64> {
    let source = &mut source;
    source.seek(SeekFrom::Start(start)).ok()?;
    let is_bare_codestream = source.fill_buf().ok()?.first() == Some(&0xFF);
    let end = match kind {
        Kind::Png => Chunks::read(source)
            .is_whole
            .then(|| source.stream_position().ok())??,
        Kind::Jpeg => end_of_jpeg(source)?,
        // RIFF's length leaves out its own eight bytes.
        Kind::WebP => start + 8 + length_at(source, 4)?,
        Kind::Bmp => start + length_at(source, 2)?,
        Kind::Gif => end_of_gif(source)?,
        Kind::Pnm => end_of_pnm(source)?,
        Kind::Npy => npy::data_bytes(&mut *source)?.checked_add(source.stream_position().ok()?)?,
        Kind::Tiff => start.checked_add(tiff::length(source)?)?,
        Kind::Jpeg2000 if is_bare_codestream => end_of_jpeg2000(source)?,
        #[cfg(feature = "jpegxl")]
        Kind::JpegXl if is_bare_codestream => start + super::jpegxl::length(&mut *source)?,
        Kind::Heif | Kind::Jpeg2000 | Kind::JpegXl => end_of_boxes(source, start)?,
        Kind::CameraRaw => return None,
    };
    (end > start).then_some(end)
}

/// Reads the next `N` bytes, or returns `None` if fewer are left.
fn bytes<const N: usize>(source: &mut impl Read) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    source.read_exact(&mut bytes).ok()?;
    Some(bytes)
}

/// Reads a little-endian 32-bit length that lies `offset` bytes ahead.
fn length_at(source: &mut (impl Read + Seek), offset: i64) -> Option<u64> {
    source.seek_relative(offset).ok()?;
    Some(u32::from_le_bytes(bytes(source)?).into())
}

/// Returns the offset just past a binary PNM file, from the size in its header.
fn end_of_pnm(source: &mut (impl BufRead + Seek)) -> Option<u64> {
    let decoder = PnmDecoder::new(&mut *source).ok()?;
    let (width, height) = decoder.dimensions();
    let data_bytes = match decoder.subtype() {
        // The format allows only one picture in text.
        subtype if subtype.sample_encoding() == SampleEncoding::Ascii => return None,
        PnmSubtype::Bitmap(_) => u64::from(width.div_ceil(8)) * u64::from(height),
        _ => decoder.total_bytes(),
    };
    source.stream_position().ok()?.checked_add(data_bytes)
}

/// Returns the offset just past a GIF file, by skipping its blocks up to the trailer.
fn end_of_gif(source: &mut (impl BufRead + Seek)) -> Option<u64> {
    /// Returns the size in bytes of the palette that follows a GIF screen or image descriptor with
    /// these `flags`, or 0 if none follows.
    fn palette_bytes(flags: u8) -> i64 {
        if flags & 0x80 == 0 {
            0
        } else {
            6 << (flags & 7)
        }
    }
    let [.., flags, _, _] = bytes::<13>(source)?;
    source.seek_relative(palette_bytes(flags)).ok()?;
    loop {
        match bytes(source)? {
            [b';'] => return source.stream_position().ok(),
            [b'!'] => source.seek_relative(1).ok()?,
            [b','] => {
                let [.., flags] = bytes::<9>(source)?;
                source.seek_relative(palette_bytes(flags) + 1).ok()?;
            }
            _ => return None,
        }
        while let [length @ 1..=u8::MAX] = bytes(source)? {
            source.seek_relative(length.into()).ok()?;
        }
    }
}

/// Returns the offset just past a HEIF, JPEG 2000 or JPEG XL container that begins at `start`.
/// These have no end marker, so their boxes are skipped until the next bytes start another file or
/// are not a box.
fn end_of_boxes(source: &mut (impl BufRead + Seek), start: u64) -> Option<u64> {
    let mut first_name = None;
    let mut end = start;
    loop {
        source.seek(SeekFrom::Start(end)).ok()?;
        let kind = sniff::kind_of(&mut *source).ok()?;
        let (Some(length), Some(name)) = (bytes::<4>(source), bytes::<4>(source)) else {
            return Some(end);
        };
        // `ftyp` starts a HEIF file, but in JPEG 2000 and JPEG XL it is the second box.
        let is_second_header_box =
            &name == b"ftyp" && first_name != Some(name) && end == start + 12;
        let is_named = name
            .iter()
            .all(|&byte| byte == b' ' || byte.is_ascii_alphanumeric());
        if end > start && !is_second_header_box && (kind.is_some() || !is_named) {
            return Some(end);
        }
        first_name.get_or_insert(name);
        end = match u32::from_be_bytes(length) {
            // A length of 0 means that the box runs to the end of its file.
            0 if &name == b"jp2c" => end_of_jpeg2000(source)?,
            #[cfg(feature = "jpegxl")]
            0 if &name == b"jxlc" => end + 8 + super::jpegxl::length(&mut *source)?,
            1 => end.checked_add(u64::from_be_bytes(bytes(source)?).max(16))?,
            length @ 8.. => end.checked_add(length.into())?,
            _ => return None,
        };
    }
}

/// Returns the offset just past a JPEG 2000 codestream, by skipping its header segments and
/// tile-parts, which all state their length.
fn end_of_jpeg2000(source: &mut (impl BufRead + Seek)) -> Option<u64> {
    const START: [u8; 2] = [0xFF, 0x4F];
    const TILE_PART: [u8; 2] = [0xFF, 0x90];
    const END: [u8; 2] = [0xFF, 0xD9];
    loop {
        let rest = match bytes(source)? {
            START => 0,
            END => return source.stream_position().ok(),
            TILE_PART => {
                let [_, _, _, _, length @ ..] = bytes::<8>(source)?;
                u32::from_be_bytes(length).checked_sub(10)?
            }
            [0xFF, _] => u16::from_be_bytes(bytes(source)?).checked_sub(2)?.into(),
            _ => return None,
        };
        source.seek_relative(rest.into()).ok()?;
    }
}

/// The facts in a JPEG's header that tell whether the JPEGs after it in a stream are its
/// attachments, such as previews, or separate images.
#[derive(Default)]
struct JpegRole {
    has_exif: bool,
    /// Number of JPEG images after this one that its multi-picture index lists as attachments, such
    /// as a preview or a gain map.
    companions: usize,
}

/// Returns the offset just past a JPEG file and its attachments. Phones append depth maps and
/// previews to a photo, which are either listed in its multi-picture index or, unlike the photo,
/// have no EXIF.
fn end_of_jpeg(source: &mut (impl BufRead + Seek)) -> Option<u64> {
    let photo = skip_jpeg(source)?;
    for _ in 0..photo.companions {
        skip_jpeg(source)?;
    }
    let mut end = source.stream_position().ok()?;
    while photo.has_exif
        && sniff::kind_of(&mut *source).ok()? == Some(Kind::Jpeg)
        && !skip_jpeg(source)?.has_exif
    {
        end = source.stream_position().ok()?;
    }
    Some(end)
}

/// Returns the number of images that a multi-picture format (MPF) `index` lists, in either byte
/// order.
fn listed_pictures(index: &[u8]) -> Option<usize> {
    let value = |entry: &[u8]| {
        let start = memmem::find(index, entry)? + entry.len();
        index[start..].first_chunk().copied()
    };
    let big_endian = value(b"\xB0\x01\0\x04\0\0\0\x01").map(u32::from_be_bytes);
    let count = big_endian.or(value(b"\x01\xB0\x04\0\x01\0\0\0").map(u32::from_le_bytes));
    count.map(|count| count as usize)
}

/// Advances `source` past one JPEG image. Returns whether it has EXIF, and how many of the
/// following images it lists as its attachments, such as previews.
fn skip_jpeg(source: &mut (impl BufRead + Seek)) -> Option<JpegRole> {
    const END_OF_IMAGE: u8 = 0xD9;
    let mut role = JpegRole::default();
    loop {
        source.skip_until(0xFF).ok()?;
        match *source.fill_buf().ok()?.first()? {
            END_OF_IMAGE => {
                source.consume(1);
                return Some(role);
            }
            // A stuffed byte, a restart, the start of the image, or fill: none has a length.
            0 | 1 | 0xD0..=0xD8 | 0xFF => {}
            _ => {
                let [_marker, high, low] = bytes(source)?;
                let data_bytes = u16::from_be_bytes([high, low]).saturating_sub(2);
                let mut data = vec![0; data_bytes.into()];
                source.read_exact(&mut data).ok()?;
                role.has_exif |= data.starts_with(b"Exif");
                if let Some(count) = data.strip_prefix(b"MPF\0").and_then(listed_pictures) {
                    role.companions = count.saturating_sub(1);
                }
            }
        }
    }
}
