//! Reads and writes GeoTIFF's tags, and the tags that GDAL adds for no-data values and band
//! metadata.

use std::sync::Arc;

use roxmltree::{Document, Node};
use tiff_reader::{Tag, TagValue};

use super::directory::Directory;
use super::{escaped, tags};
use crate::io::no_data::{self, NoData};
use crate::raster::{Geo, Raster};

/// Magnitude from which a no-data value is written with an exponent in GDAL's TIFF tag. Smaller
/// ones are written with all their digits, since they may be 64-bit integers.
const EXPONENT_FROM: f64 = 1e19;

/// Reads GDAL's no-data value and no-data colour from a directory's tags.
pub(super) fn read_no_data(directory: &Directory) -> NoData {
    let color = || {
        let source = directory.text(tags::GDAL_METADATA)?;
        let document = Document::parse(&source).ok()?;
        let mut items = document.root_element().children();
        let item = items.find(|item| item.attribute("name") == Some(no_data::COLOR_ITEM))?;
        no_data::parse_color(item.text()?)
    };
    NoData {
        value: directory
            .text(tags::NODATA)
            .and_then(|text| no_data::parse_value(&text)),
        color: color(),
    }
}

/// Returns GDAL's tag for this no-data value.
pub(super) fn nodata_tag(nodata: f64) -> Tag {
    let text = if nodata.abs() < EXPONENT_FROM {
        nodata.to_string()
    } else {
        format!("{nodata:e}").to_lowercase()
    };
    Tag::new(tags::NODATA, TagValue::Ascii(text))
}

/// Returns GDAL's metadata on the meaning of the first `bands` bands, such as their scales and
/// names, as XML in ASCII. Items with no `role` are dropped: those are statistics, which would be
/// wrong for a result.
pub(super) fn read_band_items(directory: &Directory, bands: usize) -> Option<Arc<str>> {
    let source = directory.text(tags::GDAL_METADATA)?;
    let document = Document::parse(&source).ok()?;
    let is_kept =
        |item: &Node| item.has_attribute("role") && band_of(item).is_some_and(|band| band < bands);
    let kept = document.root_element().children().filter(is_kept);
    let in_ascii = |character: char| match character.is_ascii() {
        true => character.to_string(),
        false => format!("&#{};", u32::from(character)),
    };
    let characters = kept.flat_map(|item| source[item.range()].chars());
    let items: String = characters.map(in_ascii).collect();
    (!items.is_empty()).then(|| format!("<GDALMetadata>{items}</GDALMetadata>").into())
}

/// Returns the index of the band that an item of GDAL's metadata describes, if it names one.
fn band_of(item: &Node) -> Option<usize> {
    item.attribute("sample")?.parse().ok()
}

/// Returns the name that GDAL's metadata gives each band, which is empty for a band with none.
pub(super) fn read_band_names(directory: &Directory) -> Vec<String> {
    let source = directory.text(tags::GDAL_METADATA).unwrap_or_default();
    let Ok(document) = Document::parse(&source) else {
        return Vec::new();
    };
    let bands: u16 = directory.integer(tags::SAMPLES_PER_PIXEL).unwrap_or(1);
    let mut names = vec![String::new(); bands.into()];
    let items = document.root_element().children();
    for item in items.filter(|item| item.attribute("role") == Some("description")) {
        if let Some(name) = band_of(&item).and_then(|band| names.get_mut(band)) {
            // GDAL escapes a value, and then the whole document.
            let text = item.text().unwrap_or_default();
            let wrapped = format!("<a>{text}</a>");
            let inner = Document::parse(&wrapped).ok();
            let unescaped = inner.as_ref().and_then(|inner| inner.root_element().text());
            *name = unescaped.unwrap_or(text).to_owned();
        }
    }
    names
}

/// Returns GDAL's metadata tag for an image: the band metadata of its input file, or else just its
/// band names.
pub(super) fn band_tag(image: &Raster) -> Option<Tag> {
    let item = |band: usize| {
        let name = escaped(&escaped(image.band_name(band)?));
        Some(format!(
            r#"<Item name="DESCRIPTION" sample="{band}" role="description">{name}</Item>"#
        ))
    };
    let names: String = (0..image.bands()).filter_map(item).collect();
    let of_names = (!names.is_empty()).then(|| format!("<GDALMetadata>{names}</GDALMetadata>"));
    let text = image
        .metadata
        .band_items
        .as_deref()
        .map(str::to_owned)
        .or(of_names)?;
    Some(Tag::new(tags::GDAL_METADATA, TagValue::Ascii(text)))
}

/// Reads the georeferencing from a directory's GeoTIFF tags, if it has any.
pub(super) fn read_geo(directory: &Directory) -> Option<Geo> {
    // The keys point into this text by byte, so each byte that is not ASCII becomes one that is.
    let to_ascii = |&byte: &u8| {
        if byte.is_ascii() {
            char::from(byte)
        } else {
            '?'
        }
    };
    let key_bytes = directory.bytes(tags::KEY_TEXT).unwrap_or_default();
    let key_text: String = key_bytes.iter().map(to_ascii).collect();
    let geo = Geo {
        pixel_scale: directory.reals(tags::PIXEL_SCALE),
        tiepoints: directory.reals(tags::TIEPOINTS),
        matrix: directory.reals(tags::MATRIX),
        rational_polynomials: directory.reals(tags::RATIONAL_POLYNOMIALS),
        keys: directory.shorts(tags::KEYS),
        key_numbers: directory.reals(tags::KEY_NUMBERS),
        key_text: key_text.trim_end_matches('\0').to_owned(),
    };
    (geo != Geo::default()).then_some(geo)
}

/// Reads the georeferencing from the `bytes` of a GeoTIFF file, such as the one-pixel file that
/// GeoJP2 embeds.
#[cfg(feature = "jpeg2000")]
pub(in crate::io) fn embedded_geo(bytes: &[u8]) -> Option<Geo> {
    let file = super::directory::TiffFile::open(super::TiffInput::Bytes(bytes.to_vec())).ok()?;
    read_geo(&file.first().ok()?)
}

/// Returns the GeoTIFF tags that state the georeferencing `geo`.
pub(super) fn geo_tags(geo: &Geo) -> Vec<Tag> {
    let numbers = [
        (tags::PIXEL_SCALE, &geo.pixel_scale),
        (tags::TIEPOINTS, &geo.tiepoints),
        (tags::MATRIX, &geo.matrix),
        (tags::RATIONAL_POLYNOMIALS, &geo.rational_polynomials),
        (tags::KEY_NUMBERS, &geo.key_numbers),
    ];
    let mut all = Vec::new();
    for (code, values) in numbers {
        if !values.is_empty() {
            all.push(Tag::new(code, TagValue::Double(values.clone())));
        }
    }
    if !geo.keys.is_empty() {
        all.push(Tag::new(tags::KEYS, TagValue::Short(geo.keys.clone())));
    }
    if !geo.key_text.is_empty() {
        all.push(Tag::new(
            tags::KEY_TEXT,
            TagValue::Ascii(geo.key_text.clone()),
        ));
    }
    all
}
