//! How ImageJ and OME describe a stack: its calibration, and its channels' names.

use tiff_reader::ByteOrder;

use super::directory::Directory;
use super::tags;
use crate::raster::{Microscopy, Raster, SampleType, Samples};

pub(super) const OME_STEPS: [&str; 4] = [
    "PhysicalSizeZ",
    "PhysicalSizeZUnit",
    "TimeIncrement",
    "TimeIncrementUnit",
];
const IMAGEJ_STEPS: [&str; 6] = ["spacing", "zunit", "finterval", "tunit", "fps", "vunit"];
/// How ImageJ's metadata starts, and how it marks the planes' labels. Both are stored as numbers.
pub(super) const IMAGEJ_MAGIC: u32 = u32::from_be_bytes(*b"IJIJ");
pub(super) const LABELS: u32 = u32::from_be_bytes(*b"labl");

/// ImageJ's description has one line of `key=value` for each fact.
pub(super) fn imagej_value<'a>(description: &'a str, key: &str) -> Option<&'a str> {
    let mut lines = description.strip_prefix("ImageJ=")?.lines();
    lines.find_map(|line| Some(line.strip_prefix(key)?.strip_prefix('=')?.trim()))
}

/// What ImageJ says of a stack's first page.
pub(super) fn of_imagej(description: &str) -> Option<Microscopy> {
    let step = |key: &'static str| Some((key, imagej_value(description, key)?.to_owned()));
    description.starts_with("ImageJ=").then(|| Microscopy {
        steps: IMAGEJ_STEPS.into_iter().filter_map(step).collect(),
        ..Microscopy::default()
    })
}

/// The image in the values that ImageJ measures, which a polynomial may give from the stored ones.
/// That is also how it stores signed samples. `None` for another kind of calibration.
pub(super) fn calibrated(image: &Raster, description: &str) -> Option<Raster> {
    /// ImageJ numbers its polynomials by their degree, from 0 for a straight line.
    const QUARTIC: usize = 3;
    /// Its number for no function.
    const NONE: usize = 20;
    let number = |key: &str| imagej_value(description, key)?.parse::<f64>().ok();
    let function = number("cf").map_or(NONE, |code| code as usize);
    if function == NONE || !matches!(image.sample_type(), SampleType::U8 | SampleType::U16) {
        return Some(image.clone());
    }
    let powers = (function <= QUARTIC).then(|| 0..function + 2)?;
    let factors: Vec<f64> = powers
        .map(|power| number(&format!("c{power}")))
        .collect::<Option<_>>()?;
    let sample_type = match factors[..] {
        [0.0, 1.0] => return Some(image.clone()),
        [-32768.0, 1.0] => SampleType::I16,
        _ => SampleType::F32,
    };
    let value = |index: usize| {
        let stored = image.samples.get(index);
        factors
            .iter()
            .rev()
            .fold(0.0, |sum, factor| sum * stored + factor)
    };
    let values = Samples::from_values(sample_type, (0..image.samples.len()).map(value));
    let mut image = image.with_bands(image.bands(), values);
    image.metadata.is_inverted = false;
    image.alpha = None;
    Some(image)
}

/// The label of each plane, or none. The metadata is a list of kinds and their counts, and then one
/// block for each item.
pub(super) fn imagej_labels(directory: &Directory) -> Vec<String> {
    let bytes = directory.bytes(tags::IMAGEJ_METADATA).unwrap_or_default();
    let mut rest = &bytes[..];
    let take = |len: u64| rest.split_off(..len as usize);
    let mut blocks = directory
        .integers(tags::IMAGEJ_LENGTHS)
        .into_iter()
        .map_while(take);
    let is_big_endian = directory.file.byte_order() == ByteOrder::BigEndian;
    let number = |bytes: &[u8]| {
        let append = |number: u32, byte: &u8| number << 8 | u32::from(*byte);
        match is_big_endian {
            true => bytes.iter().fold(0, append),
            false => bytes.iter().rev().fold(0, append),
        }
    };
    let text = |block: &[u8]| {
        let units: Vec<u16> = block
            .as_chunks::<2>()
            .0
            .iter()
            .map(|unit| number(unit) as u16)
            .collect();
        // A label may go on with lines of further facts.
        String::from_utf16_lossy(&units)
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    let header: Vec<u32> = blocks
        .next()
        .unwrap_or_default()
        .chunks(4)
        .map(number)
        .collect();
    let kinds = header.strip_prefix(&[IMAGEJ_MAGIC]).unwrap_or_default();
    for &[kind, count] in kinds.as_chunks().0 {
        let items = blocks.by_ref().take(count as usize);
        if kind == LABELS {
            return items.map(text).collect();
        }
        items.for_each(drop);
    }
    Vec::new()
}
