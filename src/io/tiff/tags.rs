//! The tags that are carried from input to output.

use std::sync::Arc;

use tiff_reader::{Ifd, Tag, TagValue};

use crate::raster::Geo;

pub(super) const PROFILE: u16 = 34675;
pub(super) const NODATA: u16 = 42113;
pub(super) const GDAL_METADATA: u16 = 42112;
const PIXEL_SCALE: u16 = 33550;
const TIEPOINTS: u16 = 33922;
const MATRIX: u16 = 34264;
const KEYS: u16 = 34735;
const KEY_NUMBERS: u16 = 34736;
const KEY_TEXT: u16 = 34737;
const RATIONAL_POLYNOMIALS: u16 = 50844;

pub(super) fn number(ifd: &Ifd, code: u16) -> Option<u64> {
    ifd.tag(code)?.value.as_u64()
}

pub(super) fn text(ifd: &Ifd, code: u16) -> Option<&str> {
    ifd.tag(code)?.value.as_str()
}

pub(super) fn nodata(ifd: &Ifd) -> Option<f64> {
    text(ifd, NODATA)?.trim().parse().ok()
}

/// What GDAL says of each band's meaning, such as its scale and name, as XML in ASCII. Statistics
/// have no role, and are left behind, since a result has others.
pub(super) fn read_band_items(ifd: &Ifd, bands: usize) -> Option<Arc<str>> {
    let source = text(ifd, GDAL_METADATA)?;
    let document = roxmltree::Document::parse(source).ok()?;
    let is_kept = |item: &roxmltree::Node| {
        item.has_attribute("role")
            && item
                .attribute("sample")
                .and_then(|band| band.parse().ok())
                .is_some_and(|band: usize| band < bands)
    };
    let mut items = String::new();
    for item in document.root_element().children().filter(is_kept) {
        for character in source[item.range()].chars() {
            if character.is_ascii() {
                items.push(character);
            } else {
                items.push_str(&format!("&#{};", u32::from(character)));
            }
        }
    }
    (!items.is_empty()).then(|| format!("<GDALMetadata>{items}</GDALMetadata>").into())
}

pub(super) fn read_geo(ifd: &Ifd) -> Option<Geo> {
    let numbers = |code| {
        ifd.tag(code)
            .and_then(|tag| tag.value.as_f64_vec())
            .unwrap_or_default()
    };
    let geo = Geo {
        pixel_scale: numbers(PIXEL_SCALE),
        tiepoints: numbers(TIEPOINTS),
        matrix: numbers(MATRIX),
        rational_polynomials: numbers(RATIONAL_POLYNOMIALS),
        keys: ifd
            .tag(KEYS)
            .and_then(|tag| tag.value.as_u16_slice())
            .unwrap_or_default()
            .to_vec(),
        key_numbers: numbers(KEY_NUMBERS),
        key_text: text(ifd, KEY_TEXT).unwrap_or_default().to_owned(),
    };
    (geo != Geo::default()).then_some(geo)
}

pub(super) fn geo_tags(geo: &Geo) -> Vec<Tag> {
    let numbers = [
        (PIXEL_SCALE, &geo.pixel_scale),
        (TIEPOINTS, &geo.tiepoints),
        (MATRIX, &geo.matrix),
        (RATIONAL_POLYNOMIALS, &geo.rational_polynomials),
        (KEY_NUMBERS, &geo.key_numbers),
    ];
    let mut tags = Vec::new();
    for (code, values) in numbers {
        if !values.is_empty() {
            tags.push(Tag::new(code, TagValue::Double(values.clone())));
        }
    }
    if !geo.keys.is_empty() {
        tags.push(Tag::new(KEYS, TagValue::Short(geo.keys.clone())));
    }
    if !geo.key_text.is_empty() {
        // The keys point into this text by byte, so each byte that is not ASCII becomes one that
        // is.
        let to_ascii = |byte: u8| if byte.is_ascii() { byte as char } else { '?' };
        let text = geo.key_text.bytes().map(to_ascii).collect();
        tags.push(Tag::new(KEY_TEXT, TagValue::Ascii(text)));
    }
    tags
}
