//! Recognises a file's format from its first bytes.

use std::io::{self, Read, Seek};
use std::path::Path;

/// Number of bytes at the start of a file that [`kind`] needs to recognise its format.
const HEAD: usize = 32;

/// Extensions that mark a file as an image without a look at its content. Camera RAW is among them
/// so that it gets an error, and is not skipped in silence.
const IMAGE_EXTENSIONS: &[&str] = &[
    "png", "apng", "jpg", "jpeg", "jpe", "jfif", "webp", "gif", "bmp", "pbm", "pgm", "ppm", "pnm",
    "pam", "tif", "tiff", "btf", "npy", "heic", "heif", "hif", "avif", "jxl", "jp2", "j2k", "j2c",
    "jpf", "jpx", "arw", "cr2", "cr3", "dng", "nef", "orf", "pef", "raf", "rw2",
];
/// Extensions of GDAL's overviews and masks, which are TIFF files but belong to another image.
const SIDECAR_EXTENSIONS: &[&str] = &["ovr", "msk"];

/// A file format that can be recognised.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Png,
    Jpeg,
    WebP,
    Gif,
    Bmp,
    Pnm,
    Tiff,
    Npy,
    /// The HEIF container, which holds HEIC or AVIF.
    Heif,
    Jpeg2000,
    JpegXl,
    /// A camera's raw sensor data, which is recognised only to be refused by name.
    CameraRaw,
}

/// How error messages name the raw formats of cameras.
pub(super) const CAMERA_RAW: &str = "camera RAW";

/// The first bytes of raw files from Canon (CR2), Olympus (three kinds), Panasonic and Fujifilm.
/// Canon's also starts like a TIFF, so these are tested first.
const RAW_SIGNATURES: &[&[u8]] = &[
    b"II*\0\x10\0\0\0CR",
    b"IIRO",
    b"IIRS",
    b"MMOR",
    b"IIU\0",
    b"FUJIFILM",
];
/// Byte offsets of the brands (four-letter file types, such as `avif`) in the `ftyp` box of an ISO
/// media file: the major brand, and the first three compatible ones.
const BRAND_OFFSETS: [usize; 4] = [8, 16, 20, 24];

/// Returns the format of a file that starts with `head`. It is stricter than `image::guess_format`,
/// so that text which starts with "BM" or "P1" is not taken for an image.
fn kind(head: &[u8]) -> Option<Kind> {
    let has = |start: usize, words: &[&[u8]]| {
        words
            .iter()
            .any(|word| head.get(start..).is_some_and(|rest| rest.starts_with(word)))
    };
    let brand = |brands: &[&[u8]]| {
        has(4, &[b"ftyp"]) && BRAND_OFFSETS.iter().any(|&start| has(start, brands))
    };
    Some(match head {
        [0xFF, 0xD8, 0xFF, ..] => Kind::Jpeg,
        _ if has(0, RAW_SIGNATURES) || brand(&[b"crx "]) => Kind::CameraRaw,
        _ if has(0, &[b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"]) => Kind::Tiff,
        _ if has(0, &[b"\x93NUMPY"]) => Kind::Npy,
        _ if has(0, &[b"\x89PNG"]) => Kind::Png,
        _ if has(0, &[b"GIF87a", b"GIF89a"]) => Kind::Gif,
        _ if has(0, &[b"RIFF"]) && has(8, &[b"WEBP"]) => Kind::WebP,
        _ if has(0, &[b"BM"]) && has(15, &[b"\0\0\0"]) => Kind::Bmp,
        [b'P', b'1'..=b'7', space, rest @ ..] if space.is_ascii_whitespace() => {
            let starts_header =
                |byte: &u8| byte.is_ascii_digit() || *byte == b'#' || head[1] == b'7';
            rest.trim_ascii_start()
                .first()
                .is_some_and(starts_header)
                .then_some(Kind::Pnm)?
        }
        _ if brand(&[
            b"avif", b"avis", b"heic", b"heix", b"hevc", b"mif1", b"msf1",
        ]) =>
        {
            Kind::Heif
        }
        _ if has(4, &[b"JXL \r\n"]) || has(0, &[b"\xFF\x0A"]) => Kind::JpegXl,
        _ if has(4, &[b"jP  \r\n"]) || has(0, &[b"\xFF\x4F\xFF\x51"]) => Kind::Jpeg2000,
        _ => return None,
    })
}

/// Returns the format of the file that starts at the current position of `source`, and leaves that
/// position unchanged.
pub(super) fn kind_of(source: &mut (impl Read + Seek)) -> io::Result<Option<Kind>> {
    let mut head = Vec::new();
    source.take(HEAD as u64).read_to_end(&mut head)?;
    source.seek_relative(-(head.len() as i64))?;
    Ok(kind(&head))
}

/// Returns the format of the file at `path`, or `None` if that is unknown, unreadable or not a
/// regular file.
pub(super) fn kind_of_file(path: &Path) -> Option<Kind> {
    // Reading from a pipe would use up its bytes.
    if !path.is_file() {
        return None;
    }
    kind_of(&mut std::fs::File::open(path).ok()?).ok()?
}

/// Returns whether a file is meant to be an image, judging by its extension or else by its first
/// bytes. It may still fail to decode.
pub fn is_image(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    let is_among = |names: &[&str]| {
        path.extension().is_some_and(|extension| {
            names
                .iter()
                .any(|name| extension.eq_ignore_ascii_case(name))
        })
    };
    is_among(IMAGE_EXTENSIONS) || (!is_among(SIDECAR_EXTENSIONS) && kind_of_file(path).is_some())
}

/// Returns whether the file at `path` starts like a TIFF file.
pub fn is_tiff(path: impl AsRef<Path>) -> bool {
    kind_of_file(path.as_ref()) == Some(Kind::Tiff)
}

/// Returns whether the file at `path` starts like a JPEG 2000 file.
pub fn is_jpeg2000(path: impl AsRef<Path>) -> bool {
    kind_of_file(path.as_ref()) == Some(Kind::Jpeg2000)
}
