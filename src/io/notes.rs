//! The descriptive metadata that all formats share: orientation, credits and resolution. This file
//! also parses XMP; EXIF is parsed with TIFF.

use std::collections::BTreeMap;
use std::sync::Arc;

use roxmltree::{Document, Node};

use crate::raster::{Raster, Resolution};

const MAKE: u16 = 271;
const MODEL: u16 = 272;
const DATE_CHANGED: u16 = 306;
pub(super) const ARTIST: u16 = 315;
pub(super) const COPYRIGHT: u16 = 33432;
const DATE_TAKEN: u16 = 36867;
const TIME_ZONE_TAKEN: u16 = 36881;
const LENS_MAKE: u16 = 42035;
const LENS_MODEL: u16 = 42036;
/// The EXIF tags that are copied to outputs. No others are, so that no GPS position, serial number
/// or thumbnail can leak.
pub(super) const CREDITS: [u16; 9] = [
    MAKE,
    MODEL,
    DATE_CHANGED,
    ARTIST,
    COPYRIGHT,
    DATE_TAKEN,
    TIME_ZONE_TAKEN,
    LENS_MAKE,
    LENS_MODEL,
];
/// The most bytes that are kept of one EXIF text that is copied to outputs, such as the author or
/// the copyright, so that all of them fit in a JPEG segment of 64 KiB.
const LONGEST_CREDIT: usize = 4000;

const XMP_TIFF: &str = "http://ns.adobe.com/tiff/1.0/";
const XMP_EXIF: &str = "http://ns.adobe.com/exif/1.0/";
const XMP_BASIC: &str = "http://ns.adobe.com/xap/1.0/";
const DUBLIN_CORE: &str = "http://purl.org/dc/elements/1.1/";

/// The descriptive metadata that a decoder found in a file.
#[derive(Clone, Default)]
pub(super) struct Notes {
    /// How to turn the image upright, as an EXIF orientation from 1 to 8.
    pub orientation: Option<u16>,
    /// The author, copyright, camera, lens and dates that the file states (see [`CREDITS`]), each
    /// as text keyed by its EXIF tag.
    pub credits: BTreeMap<u16, String>,
    pub resolution: Option<Resolution>,
    /// The name of the program that wrote the file.
    pub software: Option<String>,
}

/// A decoder's output: the image as it is stored, and the EXIF orientation that turns it upright.
pub(super) struct Decoded {
    pub image: Raster,
    pub orientation: Option<u16>,
}

impl Notes {
    /// Merges two sets of metadata. Where both state something, `self` wins.
    pub fn or(self, other: Self) -> Self {
        let mut credits = other.credits;
        credits.extend(self.credits);
        Self {
            orientation: self.orientation.or(other.orientation),
            credits,
            resolution: self.resolution.or(other.resolution),
            software: self.software.or(other.software),
        }
    }

    /// Records a credit, such as the author or the copyright, as `text` under its EXIF tag `code`,
    /// which is one of the [`CREDITS`]. Blank text is ignored.
    pub fn credit(&mut self, code: u16, text: &str) {
        let text = text.split('\0').next().unwrap_or_default().trim();
        if !text.is_empty() {
            let kept = &text[..text.floor_char_boundary(LONGEST_CREDIT)];
            self.credits.insert(code, kept.to_owned());
        }
    }

    /// Extracts the orientation and the credits (author, copyright, camera and date) from an XMP
    /// packet. A malformed packet yields nothing.
    pub fn of_xmp(bytes: &[u8]) -> Self {
        let source = decode_text(bytes);
        let Ok(document) = Document::parse(source.trim_end_matches('\0').trim()) else {
            return Self::default();
        };
        let first = |space, name| xmp_values(&document, (space, name)).into_iter().next();
        let mut notes = Self {
            orientation: first(XMP_TIFF, "Orientation").and_then(|text| text.parse().ok()),
            ..Self::default()
        };
        let date = first(XMP_EXIF, "DateTimeOriginal").or_else(|| first(XMP_BASIC, "CreateDate"));
        let credits = [
            (MAKE, first(XMP_TIFF, "Make")),
            (MODEL, first(XMP_TIFF, "Model")),
            (
                ARTIST,
                Some(xmp_values(&document, (DUBLIN_CORE, "creator")).join("; ")),
            ),
            (COPYRIGHT, first(DUBLIN_CORE, "rights")),
            (DATE_TAKEN, date.as_deref().and_then(exif_date)),
        ];
        for (code, text) in credits {
            notes.credit(code, &text.unwrap_or_default());
        }
        notes
    }

    /// Stores the resolution and the credits (author, copyright, camera and dates) in `image`, and
    /// pairs it with the EXIF orientation that is still to be applied.
    pub fn attach(self, mut image: Raster) -> Decoded {
        image.metadata.credits = Arc::new(self.credits);
        image.metadata.resolution = self.resolution;
        Decoded {
            image,
            orientation: self.orientation,
        }
    }
}

/// Returns the XML elements at or below `node` that are called `name`, in any namespace.
pub(super) fn named<'a, 'i>(node: Node<'a, 'i>, name: &str) -> impl Iterator<Item = Node<'a, 'i>> {
    node.descendants()
        .filter(move |node| node.tag_name().name() == name)
}

/// Returns the values of the XMP property `name`, a namespace and a local name. XMP may write it as
/// an attribute, as an element, or as an element that holds a list.
fn xmp_values(document: &Document, name: (&str, &str)) -> Vec<String> {
    for node in document.descendants() {
        if let Some(value) = node.attribute(name) {
            return vec![value.trim().to_owned()];
        }
        if node.has_tag_name(name) {
            let texts = node.descendants().filter(|below| below.is_text());
            let trimmed = texts.filter_map(|text| text.text()).map(str::trim);
            return trimmed
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
                .collect();
        }
    }
    Vec::new()
}

/// Converts an ISO 8601 date such as `2026-01-31T12:00:00+01:00` to EXIF's `2026:01:31 12:00:00`.
fn exif_date(iso: &str) -> Option<String> {
    let (day, time) = iso.split_once('T')?;
    let time = time.get(.."12:00:00".len())?;
    let is_whole = time.split(':').all(|part| part.parse::<u8>().is_ok());
    is_whole.then(|| format!("{} {time}", day.replace('-', ":")))
}

/// Decodes text of unknown encoding: by its byte order mark if it has one, else as UTF-8 if that is
/// valid, and else as Windows-1252.
#[doc(hidden)]
pub fn decode_text(bytes: &[u8]) -> String {
    let unmarked = match str::from_utf8(bytes) {
        Ok(_) => encoding_rs::UTF_8,
        Err(_) => encoding_rs::WINDOWS_1252,
    };
    let (text, _encoding, _has_errors) = unmarked.decode(bytes);
    text.into_owned()
}
