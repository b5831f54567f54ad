//! Reading JPEG 2000, with its samples as stored and its place on a map.

mod boxes;
mod gml;

use std::sync::Arc;

use hayro_jpeg2000::{
    ColorSpace, ComponentData, DecodeError, DecodeSettings, DecoderContext, DecodingError,
    FormatError, Image, MarkerError, ValidationError,
};
use rayon::prelude::*;

use super::errors::{cut_short, damaged, undecodable, unsupported};
use super::notes::Decoded;
use super::request::Request;
use crate::error::{Error, Result};
use crate::raster::{Raster, SampleType, Samples, Stored, each_type};
use boxes::Boxes;

/// The numbers by which a file names its colour space.
const CMYK: u32 = 12;
const YCCK: u32 = 13;
const LAB: u32 = 14;
const GREY: u32 = 17;
/// Where the codestream's header has its capabilities, and the depth and sign of its first band.
const CAPABILITIES: usize = 6;
const FIRST_DEPTH: usize = 42;
/// The bits there that say "high throughput" and "signed".
const HIGH_THROUGHPUT: u8 = 0x40;
const SIGNED: u8 = 0x80;
/// The decoder works in `f32`, which holds no larger integers exactly.
const MOST_BITS: u8 = 24;

pub(super) fn read(bytes: &[u8], request: &mut Request) -> Result<Decoded> {
    let boxes = Boxes::read(bytes)?;
    let header_byte = |offset: usize| boxes.codestream.get(offset).copied().ok_or_else(cut_short);
    let is_signed = header_byte(FIRST_DEPTH)? & SIGNED != 0;
    if header_byte(CAPABILITIES)? & HIGH_THROUGHPUT != 0 {
        return Err(unsupported("high-throughput JPEG 2000"));
    }
    if boxes.color_space == Some(LAB) {
        return Err(unsupported("JPEG 2000 in Lab"));
    }
    let settings = DecodeSettings {
        strict: true,
        ..DecodeSettings::default()
    };
    let coded = Image::new(&bytes[..boxes.end], &settings).map_err(refused)?;
    let width = coded.width() as usize;
    let height = coded.height() as usize;
    let has_alpha = coded.has_alpha();
    let channels = usize::from(coded.color_space().num_channels()) + usize::from(has_alpha);
    request.admit(width, height, channels)?;
    request.pick_page(1)?;
    if coded.original_bit_depth() > MOST_BITS {
        return Err(unsupported(format_args!(
            "JPEG 2000 of more than {MOST_BITS} bits"
        )));
    }

    let mut context = DecoderContext::default();
    let decoded = coded.decode(&mut context).map_err(refused)?;
    let components = decoded.components();
    if components
        .iter()
        .any(|component| component.samples().len() != width * height)
    {
        return Err(unsupported("JPEG 2000 with bands of different sizes"));
    }
    let has_alpha = has_alpha && components.len() > 1;
    let (bands, alpha) = components.split_at(components.len() - usize::from(has_alpha));
    let mut image = raster([width, height], bands, is_signed)?;
    // The decoder takes any four bands for inks and any three for RGB, which a satellite's are not.
    image.metadata.not_rgb = boxes.color_space == Some(GREY);
    if !is_signed {
        image = image.with_depth(bands[0].bit_depth().into());
    }
    if let [alpha] = alpha {
        let scale = image.sample_type().white() / (levels(alpha) - 1.0);
        let values = alpha
            .samples()
            .iter()
            .map(|&value| f64::from(value) * scale);
        image.alpha = Some(Arc::new(Samples::from_values(image.sample_type(), values)));
    }

    let profile = match coded.color_space() {
        ColorSpace::Icc { profile, .. } => Some(profile.clone()),
        _ => None,
    };
    let names_inks = matches!(boxes.color_space, Some(CMYK | YCCK));
    let has_ink_profile = matches!(
        coded.color_space(),
        ColorSpace::Icc {
            num_channels: 4,
            ..
        }
    );
    image = if (names_inks || has_ink_profile) && image.bands() == 4 {
        image.inks_to_srgb(profile.as_deref())
    } else {
        image.with_profile(profile)
    };
    image.metadata.geo = boxes.geo().map(Arc::new);
    Ok(boxes.notes.attach(image))
}

fn levels(component: &ComponentData) -> f64 {
    (1u64 << component.bit_depth()) as f64
}

fn raster([width, height]: [usize; 2], bands: &[ComponentData], is_signed: bool) -> Result<Raster> {
    let first = bands.first().ok_or_else(|| damaged("it has no bands"))?;
    if bands
        .iter()
        .any(|band| band.bit_depth() != first.bit_depth())
    {
        return Err(unsupported("JPEG 2000 with bands of different depths"));
    }
    let sample_type = match (first.bit_depth(), is_signed) {
        (..=8, false) => SampleType::U8,
        (..=8, true) => SampleType::I8,
        (9..=16, false) => SampleType::U16,
        (9..=16, true) => SampleType::I16,
        (_, false) => SampleType::U32,
        (_, true) => SampleType::I32,
    };
    // The decoder shifts signed samples to start at 0.
    let lowest = if is_signed { -levels(first) / 2.0 } else { 0.0 };
    let mut samples = Samples::zeros(sample_type, width * height * bands.len());
    each_type!(&mut samples, values => interleave(bands, lowest, values));
    Raster::from_samples(width, height, bands.len(), samples)
}

fn interleave<T: Stored>(bands: &[ComponentData], lowest: f64, out: &mut [T]) {
    let largest = levels(&bands[0]) - 1.0;
    let planes: Vec<&[f32]> = bands.iter().map(ComponentData::samples).collect();
    out.par_chunks_exact_mut(bands.len())
        .enumerate()
        .for_each(|(index, pixel)| {
            for (out, plane) in pixel.iter_mut().zip(&planes) {
                // Lossy coding overshoots.
                *out = T::nearest(f64::from(plane[index]).clamp(0.0, largest) + lowest);
            }
        });
}

fn refused(error: DecodeError) -> Error {
    match error {
        DecodeError::Format(FormatError::Unsupported) => {
            unsupported("JPEG 2000 in this colour space")
        }
        DecodeError::Marker(MarkerError::Unsupported) => {
            unsupported("JPEG 2000 with a marker of an extension")
        }
        DecodeError::Validation(ValidationError::ImageTooLarge) => {
            unsupported("JPEG 2000 of this size")
        }
        DecodeError::Decoding(DecodingError::UnexpectedEof) => cut_short(),
        error => undecodable(error),
    }
}
