//! Reading HEIC and AVIF, which share the HEIF container. heifer parses that for both.

#[cfg(feature = "avif")]
mod av1;
mod coded;
mod items;

use heifer::heifer_isobmff::boxes::{ColorInfo, Property};
use heifer::heifer_isobmff::{self as container, BoxIter, HeifFile, ItemId};

use super::errors::{cut_short, undecodable, unsupported};
use super::notes::{Decoded, Notes};
use super::request::Request;
use super::{profiles, tiff};
use crate::error::{Error, Result};
use items::Items;

/// The brands of animations, and where a file states its main brand.
const SEQUENCE_BRANDS: [&[u8]; 3] = [b"avis", b"msf1", b"hevc"];
const MAIN_BRAND: std::ops::Range<usize> = 8..12;
/// An item may be derived from another, and that from a third, to this depth.
const DEEPEST: usize = 4;

pub(super) fn read(bytes: &[u8], request: &mut Request) -> Result<Decoded> {
    let is_sequence = bytes
        .get(MAIN_BRAND)
        .is_some_and(|brand| SEQUENCE_BRANDS.contains(&brand));
    let whole = whole_boxes(bytes);
    let file = HeifFile::parse(whole).map_err(|error| match error {
        container::Error::MissingBox(_) if whole.len() < bytes.len() => cut_short(),
        container::Error::MissingBox(_) if is_sequence => {
            unsupported("a HEIF animation with no still picture")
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
    // The container turns the picture. EXIF only repeats what that does.
    notes.orientation = None;
    Ok(notes.attach(picture.image.with_profile(profile)))
}

/// Without what a phone may append that is no box, or a last box that is cut short.
fn whole_boxes(bytes: &[u8]) -> &[u8] {
    let boxes = BoxIter::new(bytes).map_while(std::result::Result::ok);
    let end = boxes.last().map_or(0, |last| {
        last.offset + last.header.header_size as usize + last.content.len()
    });
    &bytes[..end]
}

/// An item, the first one that it is derived from, and so on.
fn sources<'a>(file: &'a HeifFile, id: ItemId) -> impl Iterator<Item = ItemId> + 'a {
    let source = |&id: &ItemId| file.referenced_items(id, b"dimg").first().copied();
    std::iter::successors(Some(id), source).take(DEEPEST)
}

fn properties<'a>(file: &'a HeifFile, id: ItemId) -> impl Iterator<Item = &'a Property> {
    file.item_properties(id).into_iter().flatten()
}

fn icc_profile(property: &Property) -> Option<Vec<u8>> {
    match property {
        Property::Color(ColorInfo::Icc(profile)) if !profile.is_empty() => Some(profile.clone()),
        _ => None,
    }
}

fn refused(error: container::Error) -> Error {
    match error {
        container::Error::UnexpectedEof => cut_short(),
        container::Error::Unimplemented(feature) => {
            unsupported(format_args!("HEIF with {feature}"))
        }
        error => undecodable(error),
    }
}
