//! Knowing a file's format by its first bytes.

use std::io::{self, Read, Seek};
use std::path::Path;

/// How many bytes [`kind`] needs.
const HEAD: usize = 32;

const IMAGE_EXTENSIONS: &[&str] = &[
    "png", "apng", "jpg", "jpeg", "jpe", "jfif", "webp", "gif", "bmp", "pbm", "pgm", "ppm", "pnm",
    "pam", "tif", "tiff", "btf", "npy", "heic", "heif", "hif", "avif", "jxl", "jp2", "j2k", "j2c",
    "jpf", "jpx", "arw", "cr2", "cr3", "dng", "nef", "orf", "pef", "raf", "rw2",
];
/// GDAL's overviews and masks are TIFF files beside the image that they belong to.
const SIDECAR_EXTENSIONS: &[&str] = &["ovr", "msk"];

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
    /// HEIC and AVIF.
    Heif,
    Jpeg2000,
    JpegXl,
    CameraRaw,
}

pub(super) const CAMERA_RAW: &str = "camera RAW";

/// Canon's CR2, Olympus's three, Panasonic's and Fujifilm's. The first is also a TIFF signature.
const RAW_SIGNATURES: &[&[u8]] = &[
    b"II*\0\x10\0\0\0CR",
    b"IIRO",
    b"IIRS",
    b"MMOR",
    b"IIU\0",
    b"FUJIFILM",
];
/// Where an ISO media file has its major brand, and its first three compatible ones.
const BRAND_OFFSETS: [usize; 4] = [8, 16, 20, 24];

/// Stricter than `image::guess_format`, so that text starting with "BM" or "P1" is no image.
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

/// The kind of what comes next, which is left unread.
pub(super) fn kind_of(source: &mut (impl Read + Seek)) -> io::Result<Option<Kind>> {
    let mut head = Vec::new();
    source.take(HEAD as u64).read_to_end(&mut head)?;
    source.seek_relative(-(head.len() as i64))?;
    Ok(kind(&head))
}

pub(super) fn kind_of_file(path: &Path) -> Option<Kind> {
    // Reading from a pipe would use up its bytes.
    if !path.is_file() {
        return None;
    }
    kind_of(&mut std::fs::File::open(path).ok()?).ok()?
}

/// Whether a file is meant to be an image, by its extension or else by its content. It may not
/// decode.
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

/// Whether a file's content is TIFF.
pub fn is_tiff(path: impl AsRef<Path>) -> bool {
    kind_of_file(path.as_ref()) == Some(Kind::Tiff)
}

/// Whether a file's content is JPEG 2000.
pub fn is_jpeg2000(path: impl AsRef<Path>) -> bool {
    kind_of_file(path.as_ref()) == Some(Kind::Jpeg2000)
}
