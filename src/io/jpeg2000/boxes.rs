//! Parses the boxes of a JP2 file, which surround the codestream and hold its colour space, channel
//! roles, georeferencing and credits.

use std::ops::Range;

use super::gml;
use crate::error::Result;
use crate::io::errors::cut_short;
use crate::io::notes::{Notes, decode_text};
use crate::io::tiff;
use crate::raster::{Geo, Resolution};

/// The first bytes of a JPEG 2000 codestream: its start marker and the marker of its size segment.
const CODESTREAM_START: &[u8] = b"\xFF\x4F\xFF\x51";
/// The identifier of a `uuid` box that holds georeferencing as a small GeoTIFF.
const GEOJP2: &[u8; 16] = b"\xb1\x4b\xf8\xbd\x08\x3d\x4b\x43\xa5\xae\x8c\xd7\xd5\xa6\xce\x03";
/// The identifier of a `uuid` box that holds XMP.
const XMP: &[u8; 16] = b"\xbe\x7a\xcf\xcb\x97\xa9\x42\xe8\x9c\x71\x99\x94\x91\xe3\xaf\xac";
/// The identifier of a `uuid` box that holds EXIF.
const EXIF: &[u8; 16] = b"JpgTiffExif->JP2";
/// The value of the method field in a JP2 colour box (`colr`) which says that a number names the
/// colour space, and no ICC profile follows.
const ENUMERATED: u8 = 1;
/// The channel types in a JP2 channel definition box (`cdef`) that mean alpha: straight, and
/// premultiplied.
const OPACITY: [u16; 2] = [1, 2];
/// The depth to which the nested boxes of a JP2 file are followed. It was set by hand;
/// georeferencing in GMLJP2 needs two levels.
const DEEPEST: usize = 4;

/// The meaning of one channel of a JP2 file, as its channel definition box (`cdef`) states it:
/// which colour it is, or that it is alpha.
#[derive(Clone, Copy)]
pub(super) struct ChannelDefinition {
    pub index: usize,
    pub is_alpha: bool,
    /// Which colour of the colour space the channel holds, counted from 1, such as 1 for red in
    /// RGB. It is `u16::MAX` if the channel is not a colour.
    pub color: u16,
}

/// The metadata in the boxes that surround a JP2 file's codestream (its compressed image), and
/// where that codestream lies. For a bare codestream with no boxes, only its position is set.
#[derive(Default)]
pub(super) struct Boxes {
    /// The range of the file's bytes that holds the codestream.
    pub codestream: Range<usize>,
    /// The offset in the file, in bytes, just past the last JP2 box that is complete.
    pub end: usize,
    /// JP2's code for the image's colour space, such as 17 for grey, if the colour box (`colr`)
    /// gives one.
    pub color_space: Option<u32>,
    pub profile: Option<Vec<u8>>,
    pub has_palette: bool,
    pub channels: Vec<ChannelDefinition>,
    /// The range of the file's bytes that holds the four-letter name of the channel definition box
    /// (`cdef`), so that the box can be renamed to hide it from the decoder.
    pub name_of_channels: Option<Range<usize>>,
    pub notes: Notes,
    geotiff: Option<Geo>,
    gml: Option<Geo>,
}

impl Boxes {
    /// Parses the boxes of the file in `bytes`. Fails if it has no complete codestream.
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

    /// Returns the file's georeferencing. As in GDAL, a geotransform from GeoJP2 wins over GMLJP2.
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

    /// Records each box in `bytes`, which lie at `offset` in the file and are nested `depth` deep.
    /// Returns the file offset just past the last complete box.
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

    /// Records the `content` of a `uuid` box, if it is EXIF, XMP or GeoJP2.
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

/// Parses one entry of a JP2 channel definition box (`cdef`): a channel's index, whether it is
/// alpha, and which colour it holds.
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

/// Splits the first box off `bytes`. Returns its name, its content and the bytes after it, or
/// `None` if it is incomplete.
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

/// Parses a `resc` or `resd` box. It holds the vertical and then the horizontal pixels per metre as
/// fractions, followed by a power of ten for each.
fn resolution(content: &[u8]) -> Option<Resolution> {
    let content: &[u8; 10] = content.first_chunk()?;
    let number = |index: usize| f64::from(u16::from_be_bytes(content.as_chunks().0[index]));
    let per_metre = |axis: usize| {
        let power = libm::pow(10.0, (content[8 + axis] as i8).into());
        (number(2 * axis) / number(2 * axis + 1) * power).round() as u32
    };
    Resolution::of_metre([per_metre(1), per_metre(0)])
}
