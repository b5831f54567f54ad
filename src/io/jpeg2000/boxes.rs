//! The boxes around a JPEG 2000 codestream, for what the decoder does not tell.

use std::ops::Range;

use super::gml;
use crate::error::Result;
use crate::io::errors::cut_short;
use crate::io::notes::{Notes, decode_text};
use crate::io::tiff;
use crate::raster::{Geo, Resolution};

const CODESTREAM_START: &[u8] = b"\xFF\x4F\xFF\x51";
/// The identifiers at the start of `uuid` boxes.
const GEOJP2: &[u8; 16] = b"\xb1\x4b\xf8\xbd\x08\x3d\x4b\x43\xa5\xae\x8c\xd7\xd5\xa6\xce\x03";
const XMP: &[u8; 16] = b"\xbe\x7a\xcf\xcb\x97\xa9\x42\xe8\x9c\x71\x99\x94\x91\xe3\xaf\xac";
const EXIF: &[u8; 16] = b"JpgTiffExif->JP2";
/// The method of a `colr` box that names its colour space by a number.
const ENUMERATED: u8 = 1;
/// The types of a channel that are opacity: plain, and premultiplied.
const OPACITY: [u16; 2] = [1, 2];
/// Boxes within boxes are followed to this depth.
const DEEPEST: usize = 4;

/// What a `cdef` box says of one channel.
#[derive(Clone, Copy)]
pub(super) struct ChannelDefinition {
    pub index: usize,
    pub is_alpha: bool,
    /// Its place among the colours, from 1, or else `u16::MAX`.
    pub color: u16,
}

#[derive(Default)]
pub(super) struct Boxes {
    pub codestream: Range<usize>,
    /// The offset after the last whole box.
    pub end: usize,
    pub color_space: Option<u32>,
    pub profile: Option<Vec<u8>>,
    pub has_palette: bool,
    pub channels: Vec<ChannelDefinition>,
    /// Where the name of the box with the `channels` lies.
    pub name_of_channels: Option<Range<usize>>,
    pub notes: Notes,
    geotiff: Option<Geo>,
    gml: Option<Geo>,
}

impl Boxes {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let mut boxes = Self::default();
        if bytes.starts_with(CODESTREAM_START) {
            boxes.codestream = 0..bytes.len();
            boxes.end = bytes.len();
        } else {
            boxes.end = boxes.walk(bytes, 0, 0);
        }
        if boxes.codestream.is_empty() {
            return Err(cut_short());
        }
        Ok(boxes)
    }

    /// As in GDAL, GeoJP2 wins over GMLJP2.
    pub fn geo(&self) -> Option<Geo> {
        let with_transform = self
            .geotiff
            .as_ref()
            .filter(|geo| geo.transform().is_some());
        with_transform
            .or(self.gml.as_ref())
            .or(self.geotiff.as_ref())
            .cloned()
    }

    /// `bytes` lie at this offset in the file. Returns the offset after their last whole box.
    fn walk(&mut self, mut bytes: &[u8], mut offset: usize, depth: usize) -> usize {
        while let Some((name, content, rest)) = split_box(bytes) {
            let end = offset + bytes.len() - rest.len();
            let start = end - content.len();
            match (&name, content) {
                (b"jp2h" | b"res " | b"asoc", _) if depth < DEEPEST => {
                    self.walk(content, start, depth + 1);
                }
                (b"jp2c", _) if self.codestream.is_empty() => self.codestream = start..end,
                (b"pclr", _) => self.has_palette = true,
                (b"cdef", [_, _, entries @ ..]) => {
                    self.channels = entries.as_chunks().0.iter().map(channel).collect();
                    self.name_of_channels = Some(offset + 4..offset + 8);
                }
                (b"colr", [2 | 3, _, _, profile @ ..]) if self.profile.is_none() => {
                    self.profile = Some(profile.to_vec());
                }
                (b"colr", [ENUMERATED, _, _, number @ ..]) => {
                    let number = number.first_chunk().copied().map(u32::from_be_bytes);
                    self.color_space = self.color_space.or(number);
                }
                (b"resc" | b"resd", _) => self.notes.resolution = resolution(content),
                (b"xml ", _) if self.gml.is_none() => self.gml = gml::geo(&decode_text(content)),
                (b"uuid", _) => self.note_uuid(content),
                _ => {}
            }
            (bytes, offset) = (rest, end);
        }
        offset
    }

    fn note_uuid(&mut self, content: &[u8]) {
        let later = match content.split_first_chunk() {
            Some((EXIF, data)) => tiff::exif_notes(data),
            Some((XMP, data)) => Notes::of_xmp(data),
            Some((GEOJP2, data)) if self.geotiff.is_none() => {
                self.geotiff = tiff::embedded_geo(data);
                return;
            }
            _ => return,
        };
        self.notes = std::mem::take(&mut self.notes).or(later);
    }
}

fn channel(entry: &[u8; 6]) -> ChannelDefinition {
    let [index, kind, color] = [0, 1, 2].map(|at| u16::from_be_bytes(entry.as_chunks().0[at]));
    ChannelDefinition {
        index: index.into(),
        is_alpha: OPACITY.contains(&kind),
        color: if kind == 0 && color != 0 {
            color
        } else {
            u16::MAX
        },
    }
}

/// The name and content of the first box, and what follows it.
fn split_box(bytes: &[u8]) -> Option<([u8; 4], &[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (name, rest) = rest.split_first_chunk()?;
    let (length, rest) = match u32::from_be_bytes(*length) {
        // It runs to the end of the file.
        0 => (bytes.len(), rest),
        // Its length follows in 64 bits.
        1 => {
            let (length, rest) = rest.split_first_chunk()?;
            (usize::try_from(u64::from_be_bytes(*length)).ok()?, rest)
        }
        length => (length as usize, rest),
    };
    let header_bytes = bytes.len() - rest.len();
    let (content, rest) = rest.split_at_checked(length.checked_sub(header_bytes)?)?;
    Some((*name, content, rest))
}

/// Pixels per metre, down and then across: two fractions, and then their two powers of ten.
fn resolution(content: &[u8]) -> Option<Resolution> {
    let content: &[u8; 10] = content.first_chunk()?;
    let number = |index: usize| f64::from(u16::from_be_bytes(content.as_chunks().0[index]));
    let per_metre = |axis: usize| {
        let power = libm::pow(10.0, (content[8 + axis] as i8).into());
        (number(2 * axis) / number(2 * axis + 1) * power).round() as u32
    };
    Resolution::of_metre([per_metre(1), per_metre(0)])
}
