//! Reads HEIC and AVIF, which share the HEIF container.
//!
//! heifer parses the container, which is a set of *items*: coded images, and images derived from
//! them, such as a grid of tiles. `items` assembles those, and `coded` decodes each coded one.

#[cfg(feature = "avif")]
mod av1;
mod coded;
mod items;

use heifer::heifer_isobmff::boxes::{ColorInfo, Property};
use heifer::heifer_isobmff::{self as container, BoxIter, HeifFile, ItemId};

use super::errors::{cut_short, undecodable, unsupported};
use super::notes::{Decoded, Notes};
use super::request::ReadRequest;
use super::{profiles, tiff};
use crate::error::{Error, Result};
use items::Items;

/// The major brands (the four-letter file types in the `ftyp` box) that mark a HEIF file as an
/// animation.
const SEQUENCE_BRANDS: [&[u8]; 3] = [b"avis", b"msf1", b"hevc"];
/// The bytes of a HEIF file that hold its major brand, which is its four-letter file type, such as
/// `avif`.
const MAIN_BRAND: std::ops::Range<usize> = 8..12;
/// The longest chain of HEIF images derived from one another, as a grid is from its tiles, that is
/// followed. It stops a file whose images form a loop, and was set by hand.
const DEEPEST: usize = 4;

/// Decodes the requested top-level image of a HEIF file. The primary image is the first page.
pub(super) fn read(bytes: &[u8], request: &mut ReadRequest) -> Result<Decoded> {
    let is_sequence = bytes
        .get(MAIN_BRAND)
        .is_some_and(|brand| SEQUENCE_BRANDS.contains(&brand));
    let whole = whole_boxes(bytes);
    let file = HeifFile::parse(whole).map_err(|error| match error {
        container::Error::MissingBox(_) if whole.len() < bytes.len() => cut_short(),
        container::Error::MissingBox(_) if is_sequence => {
            unsupported("a HEIF animation with no still image")
        }
        error => refused(error),
    })?;
    let mut pages = file.top_level_image_ids();
    pages.sort_by_key(|&id| id != file.primary_id);
    let id = pages[request.pick_page(pages.len())?];
    if is_sequence {
        request.warn("the file is an animation, and only its still image is used; pipe its frames in from ffmpeg to use them all");
    }

    let picture = Items {
        file: &file,
        request,
    }
    .picture(id)?;
    let profile = sources(&file, id).find_map(|id| properties(&file, id).find_map(icc_profile));
    let profile = profiles::chosen(profile, picture.code_points);
    let exif = file.exif(id).ok().flatten().unwrap_or_default();
    let xmp = file.xmp(id).ok().flatten().unwrap_or_default();
    let mut notes = tiff::exif_notes(&exif).or(Notes::of_xmp(&xmp));
    // The container's properties have already turned the image upright, and EXIF only repeats them.
    notes.orientation = None;
    Ok(notes.attach(picture.image.with_profile(profile)))
}

/// Returns the leading part of a file that consists of complete boxes. That drops data appended by
/// a phone, and a last box that is cut short.
fn whole_boxes(bytes: &[u8]) -> &[u8] {
    let boxes = BoxIter::new(bytes).map_while(std::result::Result::ok);
    let end = boxes.last().map_or(0, |last| {
        last.offset + last.header.header_size as usize + last.content.len()
    });
    &bytes[..end]
}

/// Returns the HEIF item `id`, then the first item that it is derived from, such as the first tile
/// of a grid, and so on down the chain.
fn sources<'a>(file: &'a HeifFile, id: ItemId) -> impl Iterator<Item = ItemId> + 'a {
    let source = |&id: &ItemId| file.referenced_items(id, b"dimg").first().copied();
    std::iter::successors(Some(id), source).take(DEEPEST)
}

/// Returns the properties of the HEIF item `id`, such as its colour profile, crop and rotation, in
/// the order in which they apply.
fn properties<'a>(file: &'a HeifFile, id: ItemId) -> impl Iterator<Item = &'a Property> {
    file.item_properties(id).into_iter().flatten()
}

/// Returns the ICC profile that `property` holds, if it is one.
fn icc_profile(property: &Property) -> Option<Vec<u8>> {
    match property {
        Property::Color(ColorInfo::Icc(profile)) if !profile.is_empty() => Some(profile.clone()),
        _ => None,
    }
}

/// Translates an error from the container's parser into a truncated, unsupported or damaged file.
fn refused(error: container::Error) -> Error {
    match error {
        container::Error::UnexpectedEof => cut_short(),
        container::Error::Unimplemented(feature) => {
            unsupported(format_args!("HEIF with {feature}"))
        }
        error => undecodable(error),
    }
}
