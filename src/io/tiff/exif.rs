//! Reads and writes the tags for orientation, credits and resolution. An EXIF block is a TIFF file
//! with only such tags, so this file serves every format that embeds EXIF.

use std::io::Cursor;

use tiff_reader::{Tag, TagValue};

use super::directory::{Directory, TiffFile, TiffInput};
use super::directory_writer::{self, HEADER_BYTES, Pending};
use super::microscopy::imagej_value;
use super::tags;
use crate::error::Result;
use crate::io::notes::{CREDITS, Notes};
use crate::raster::{Metadata, Resolution};

/// The value of `ResolutionUnit` for a resolution that gives only the pixels' aspect ratio.
const NO_UNIT: u16 = 1;
const INCH: u16 = 2;
const CENTIMETRE: u16 = 3;
/// The tag number that divides the texts copied from an input's EXIF. Those with a lower number,
/// such as the author, are written to the main TIFF directory, and the others, such as the lens, to
/// the EXIF subdirectory.
const LAST_MAIN_TAG: u16 = tags::EXIF_DIRECTORY;
const EXIF_VERSION: u16 = 36864;

/// Extracts the descriptive metadata from an EXIF block. A malformed block yields nothing.
pub(in crate::io) fn exif_notes(bytes: &[u8]) -> Notes {
    let bytes = bytes.strip_prefix(b"Exif\0\0").unwrap_or(bytes);
    let first = TiffFile::open(TiffInput::Bytes(bytes.to_vec())).and_then(|file| file.first());
    first.map(|directory| notes(&directory)).unwrap_or_default()
}

/// Extracts the descriptive metadata from a directory, its EXIF subdirectory and its XMP tag.
pub(super) fn notes(directory: &Directory) -> Notes {
    let mut notes = Notes {
        orientation: directory.integer(tags::ORIENTATION),
        resolution: resolution(directory),
        software: directory.text(tags::SOFTWARE),
        ..Notes::default()
    };
    let offset = directory.integer(tags::EXIF_DIRECTORY);
    let below = offset.and_then(|offset| directory.file.directory_at(offset).ok());
    for holder in [Some(directory), below.as_ref()].into_iter().flatten() {
        for code in CREDITS {
            notes.credit(code, &holder.text(code).unwrap_or_default());
        }
    }
    let xmp = directory.bytes(tags::XMP).unwrap_or_default();
    notes.or(Notes::of_xmp(&xmp))
}

/// Reads the resolution from a directory's tags. A unit in ImageJ's description overrides the unit
/// tag.
fn resolution(directory: &Directory) -> Option<Resolution> {
    let across = *directory.reals(tags::X_RESOLUTION).first()?;
    let down = directory.reals(tags::Y_RESOLUTION).first().copied();
    let description = directory.text(tags::DESCRIPTION).unwrap_or_default();
    let unit = match directory.integer(tags::RESOLUTION_UNIT).unwrap_or(INCH) {
        INCH => "inch",
        CENTIMETRE => "cm",
        _ => "",
    };
    let unit = imagej_value(&description, "unit").unwrap_or(unit);
    let unit_down = imagej_value(&description, "yunit").unwrap_or(unit);
    Resolution::of_axes([across, down.unwrap_or(across)], [unit, unit_down])
}

/// Returns a `Software` tag that holds `name`.
pub(super) fn software_tag(name: &str) -> Tag {
    Tag::new(tags::SOFTWARE, TagValue::Ascii(name.into()))
}

/// Returns the tags that state a `resolution`, or none if there is no resolution.
pub(super) fn size_tags(resolution: Option<&Resolution>) -> Vec<Tag> {
    let mut all = Vec::new();
    let Some(Resolution {
        pixels_per_unit: [across, down],
        unit,
        ..
    }) = resolution
    else {
        return all;
    };
    let code = match &**unit {
        "inch" => INCH,
        "cm" => CENTIMETRE,
        _ => NO_UNIT,
    };
    if code == NO_UNIT && !unit.is_empty() {
        // TIFF has no other units, and microscopy's programs all read ImageJ's way to name one.
        let description = format!("ImageJ=1.11a\nunit={unit}\n");
        all.push(Tag::new(tags::DESCRIPTION, TagValue::Ascii(description)));
    }
    all.push(Tag::new(tags::X_RESOLUTION, rational(*across)));
    all.push(Tag::new(tags::Y_RESOLUTION, rational(*down)));
    all.push(Tag::new(tags::RESOLUTION_UNIT, TagValue::Short(vec![code])));
    all
}

/// Returns the TIFF tags for an image's credits (author, copyright, camera, lens and dates): first
/// those of the main directory, and then those of the EXIF subdirectory.
pub(super) fn credit_tags(metadata: &Metadata) -> (Vec<Tag>, Vec<Tag>) {
    let tag = |(&code, text): (&u16, &String)| Tag::new(code, TagValue::Ascii(text.clone()));
    let all = metadata.credits.iter().map(tag);
    let (main, mut below): (Vec<_>, Vec<_>) = all.partition(|tag| tag.code < LAST_MAIN_TAG);
    if !below.is_empty() {
        below.push(Tag::new(
            EXIF_VERSION,
            TagValue::Undefined(b"0232".to_vec()),
        ));
    }
    (main, below)
}

/// Encodes an EXIF block with an image's resolution and credits (author, copyright, camera, lens
/// and dates), the name of the `software`, and an upright orientation.
pub(in crate::io) fn exif_bytes(metadata: &Metadata, software: Option<&str>) -> Result<Vec<u8>> {
    let (mut main, below) = credit_tags(metadata);
    let resolution = metadata.resolution.as_ref().map(Resolution::in_common_unit);
    main.extend(software.map(software_tag));
    main.extend(size_tags(resolution.as_ref()));
    main.push(Tag::new(tags::ORIENTATION, TagValue::Short(vec![1])));
    // EXIF is never BigTIFF, and readers expect its directory right after the header.
    let mut bytes = Cursor::new(vec![0; HEADER_BYTES / 2]);
    directory_writer::finish(&mut bytes, [(Pending { main, below }, &[][..])])?;
    Ok(bytes.into_inner())
}

/// Converts a positive number to a TIFF fraction, which is exact to about nine digits.
fn rational(value: f64) -> TagValue {
    let fits = |&below: &u32| value * f64::from(below) <= f64::from(u32::MAX);
    let is_exact = |&below: &u32| (value * f64::from(below)).fract() == 0.0;
    let powers = (0..=9).map(|exponent| 10u32.pow(exponent)).take_while(fits);
    let below = powers.clone().find(is_exact).or(powers.last()).unwrap_or(1);
    TagValue::Rational(vec![[(value * f64::from(below)).round() as u32, below]])
}
