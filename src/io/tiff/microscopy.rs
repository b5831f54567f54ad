//! Reads the calibration and the plane labels of ImageJ's stacks, and names the keys in which
//! ImageJ and OME state their spacing.

use tiff_reader::ByteOrder;

use super::directory::Directory;
use super::tags;
use crate::raster::{Microscopy, Raster, SampleType, Samples};

/// OME's attributes for the spacing of slices and time points, which are copied to outputs.
pub(super) const OME_STEPS: [&str; 4] = [
    "PhysicalSizeZ",
    "PhysicalSizeZUnit",
    "TimeIncrement",
    "TimeIncrementUnit",
];
/// ImageJ's keys for the spacing of slices and time points and the unit of values, which are copied
/// to outputs.
const IMAGEJ_STEPS: [&str; 6] = ["spacing", "zunit", "finterval", "tunit", "fps", "vunit"];
/// The number with which ImageJ's binary metadata starts.
pub(super) const IMAGEJ_MAGIC: u32 = u32::from_be_bytes(*b"IJIJ");
/// The four-letter code that marks the labels of a stack's planes (its single 2D images) in
/// ImageJ's binary metadata.
pub(super) const LABELS: u32 = u32::from_be_bytes(*b"labl");

/// Returns the value of `key` in an ImageJ `description`, which consists of `key=value` lines.
/// Returns `None` if the key is absent or the description is not ImageJ's.
pub(super) fn imagej_value<'a>(description: &'a str, key: &str) -> Option<&'a str> {
    let mut lines = description.strip_prefix("ImageJ=")?.lines();
    lines.find_map(|line| Some(line.strip_prefix(key)?.strip_prefix('=')?.trim()))
}

/// Parses a stack's calibration, such as the spacing of its slices and time points, from a TIFF
/// `description`. The result is positioned at the first slice and time point, and is `None` if the
/// description is not ImageJ's.
pub(super) fn of_imagej(description: &str) -> Option<Microscopy> {
    let step = |key: &'static str| Some((key, imagej_value(description, key)?.to_owned()));
    description.starts_with("ImageJ=").then(|| Microscopy {
        steps: IMAGEJ_STEPS.into_iter().filter_map(step).collect(),
        ..Microscopy::default()
    })
}

/// Applies the calibration in an ImageJ `description`, so that the samples are the values that
/// ImageJ measures. ImageJ also stores signed samples this way. An uncalibrated image is returned
/// unchanged, and `None` means that the calibration is not a polynomial.
pub(super) fn calibrated(image: &Raster, description: &str) -> Option<Raster> {
    /// ImageJ's code for a polynomial of degree 4, the highest with which it calibrates sample
    /// values. The codes start at 0 for a straight line.
    const QUARTIC: usize = 3;
    /// ImageJ's code for no calibration function.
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

/// Returns the text label of each plane (single 2D image) of a stack from ImageJ's binary metadata,
/// or an empty list if there are none. The metadata is a header of type codes and counts, followed
/// by the bytes of each item.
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
