//! Files that follow one another in one stream, as video programs pipe their frames.

use std::io::{BufRead, Read, Seek, SeekFrom};

use image::ImageDecoder;
use image::codecs::pnm::{PnmDecoder, PnmSubtype, SampleEncoding};

use super::png_chunks::Chunks;
use super::sniff::{self, Kind};
use super::{npy, tiff};

/// Where the first files of one kind start, up to `most` of them.
pub(super) fn starts(source: &mut (impl BufRead + Seek), kind: Kind, most: usize) -> Vec<u64> {
    let mut starts = vec![0];
    while starts.len() < most
        && let Some(next) = next_start(source, kind, starts[starts.len() - 1])
    {
        starts.push(next);
    }
    starts
}

/// Where the next file of the same kind starts, if one follows the file at `start`.
pub(super) fn next_start(
    source: &mut (impl BufRead + Seek),
    kind: Kind,
    start: u64,
) -> Option<u64> {
    source.seek(SeekFrom::Start(start)).ok()?;
    let end = match kind {
        Kind::Png => Chunks::read(source)
            .is_whole
            .then(|| source.stream_position().ok())??,
        Kind::Jpeg => return next_jpeg(source),
        // RIFF's length leaves out its own eight bytes.
        Kind::WebP => start + 8 + length_at(source, 4)?,
        Kind::Bmp => start + length_at(source, 2)?,
        Kind::Pnm => end_of_pnm(source)?,
        Kind::Npy => npy::data_bytes(&mut *source)?.checked_add(source.stream_position().ok()?)?,
        Kind::Tiff => {
            let mut rest = Vec::new();
            source.read_to_end(&mut rest).ok()?;
            start.checked_add(tiff::end_of_first(rest)?)?
        }
        _ => return None,
    };
    source.seek(SeekFrom::Start(end)).ok()?;
    (end > start && sniff::kind_of(source).ok()? == Some(kind)).then_some(end)
}

fn bytes<const N: usize>(source: &mut impl Read) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    source.read_exact(&mut bytes).ok()?;
    Some(bytes)
}

fn length_at(source: &mut (impl Read + Seek), offset: i64) -> Option<u64> {
    source.seek_relative(offset).ok()?;
    Some(u32::from_le_bytes(bytes(source)?).into())
}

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

/// What a JPEG's segments say of its role.
#[derive(Default)]
struct JpegRole {
    has_exif: bool,
    /// It lists the pictures that follow, such as a preview or a gain map.
    has_companions: bool,
}

/// Phones append depth maps and previews to a photo. Those are no frames, and have no EXIF.
fn next_jpeg(source: &mut (impl BufRead + Seek)) -> Option<u64> {
    let own = skip_jpeg(source)?;
    let end = source.stream_position().ok()?;
    if own.has_companions || sniff::kind_of(source).ok()? != Some(Kind::Jpeg) {
        return None;
    }
    (!own.has_exif || skip_jpeg(source)?.has_exif).then_some(end)
}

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
                let mut name = Vec::new();
                source
                    .take(data_bytes.min(4).into())
                    .read_to_end(&mut name)
                    .ok()?;
                role.has_exif |= name == b"Exif";
                role.has_companions |= name == b"MPF\0";
                source
                    .seek_relative(i64::from(data_bytes) - name.len() as i64)
                    .ok()?;
            }
        }
    }
}
