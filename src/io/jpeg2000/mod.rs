//! Reads JPEG 2000, with its samples in their stored units and its georeferencing.
//!
//! hayro decodes the codestream, unless that has more quality layers than it accepts; then openjp2,
//! a slower Rust port of OpenJPEG, does. The boxes around the codestream, which `boxes` parses, say
//! which component is which colour or alpha.

mod boxes;
mod gml;

use std::sync::Arc;

use hayro_jpeg2000::{
    DecodeError, DecodeSettings, DecoderContext, DecodingError, FormatError, Image, MarkerError,
    ValidationError,
};

use super::errors::{cut_short, damaged, undecodable, unsupported};
use super::notes::Decoded;
use super::request::ReadRequest;
use crate::error::{Error, Result};
use crate::parallel;
use crate::raster::{Raster, SampleType, Samples, Stored, each_type};
use boxes::Boxes;

/// The number by which a JP2 colour box (`colr`) names CMYK. The constants below name its other
/// colour spaces.
const CMYK: u32 = 12;
const YCCK: u32 = 13;
const LAB: u32 = 14;
const GREY: u32 = 17;
const LUMA_AND_CHROMA: u32 = 18;
/// The bit of the capabilities field that marks high-throughput JPEG 2000.
const HIGH_THROUGHPUT: u8 = 0x40;
/// The bit of a component's depth field that marks its samples as signed.
const SIGNED: u8 = 0x80;
/// The most bits in a sample that are read. Samples pass through `f32`, which holds no larger
/// integers exactly.
const MOST_BITS: u8 = 24;
/// The most quality layers that a JPEG 2000 file may have for the hayro decoder to accept it. A
/// file with more, such as an orthophoto from ERDAS with 50, goes to the slower openjp2.
const MOST_USUAL_LAYERS: u16 = 32;

/// What the main header of a codestream says about the image and its coding.
struct CodestreamHeader {
    size: [usize; 2],
    components: usize,
    /// Number of bits in a sample of the first component.
    bits: u8,
    is_signed: bool,
    is_high_throughput: bool,
    quality_layers: u16,
}

impl CodestreamHeader {
    /// Parses the start of a `codestream`, or returns `None` if it is too short.
    fn read(codestream: &[u8]) -> Option<Self> {
        const CODING_STYLE: u16 = 0xFF52;
        let short = |at: usize| Some(u16::from_be_bytes(*codestream.get(at..)?.first_chunk()?));
        let long = |at: usize| Some(usize::from(short(at)?) << 16 | usize::from(short(at + 2)?));
        let next_segment = |&at: &usize| Some(at + 2 + usize::from(short(at + 2)?));
        let mut segments = std::iter::successors(Some(2), next_segment);
        let style = segments.find(|&at| short(at) == Some(CODING_STYLE))?;
        let depth = *codestream.get(42)?;
        Some(Self {
            size: [
                long(8)?.saturating_sub(long(16)?),
                long(12)?.saturating_sub(long(20)?),
            ],
            components: short(40)?.into(),
            bits: (depth & !SIGNED) + 1,
            is_signed: depth & SIGNED != 0,
            is_high_throughput: codestream[6] & HIGH_THROUGHPUT != 0,
            quality_layers: short(style + 6)?,
        })
    }
}

/// One decoded component (band) of a JPEG 2000 image, with its bit depth. Signed samples are
/// shifted to start at 0.
#[derive(Clone, Copy)]
struct Band<'a> {
    samples: &'a [f32],
    bits: u8,
}

impl Band<'_> {
    /// Returns the number of different values that a sample can have.
    fn levels(&self) -> f64 {
        (1u64 << self.bits) as f64
    }
}

/// Decodes a JP2 file or a bare codestream.
pub(super) fn read(mut bytes: Vec<u8>, request: &mut ReadRequest) -> Result<Decoded> {
    let mut boxes = Boxes::read(&bytes)?;
    let header = CodestreamHeader::read(&bytes[boxes.codestream.clone()]).ok_or_else(cut_short)?;
    if header.is_high_throughput {
        return Err(unsupported("high-throughput JPEG 2000"));
    }
    if boxes.color_space == Some(LAB) {
        return Err(unsupported("JPEG 2000 in Lab"));
    }
    if header.bits > MOST_BITS {
        return Err(unsupported(format_args!(
            "JPEG 2000 of more than {MOST_BITS} bits"
        )));
    }
    request.admit(header.size[0], header.size[1], header.components)?;
    request.pick_page(1)?;

    // hayro refuses a channel that is no colour, and sorts the others. So their box is hidden from
    // it, unless it needs their order to turn them into RGB.
    if boxes.color_space == Some(LUMA_AND_CHROMA) {
        boxes
            .channels
            .iter_mut()
            .for_each(|channel| channel.color = u16::MAX);
    } else if let Some(name) = boxes.name_of_channels.clone() {
        bytes[name].copy_from_slice(b"free");
    }
    let image = if header.quality_layers > MOST_USUAL_LAYERS {
        clear_tile_part_counts(&mut bytes[boxes.codestream.clone()]);
        decode_many_layers(&bytes[boxes.codestream.clone()], &header, &boxes)?
    } else {
        decode(&bytes[..boxes.end], &header, &boxes, request)?
    };
    Ok(boxes.notes.attach(image))
}

/// Decodes the JPEG 2000 file in `bytes` with the hayro crate, which also applies any palette and
/// converts YCbCr to RGB.
fn decode(
    bytes: &[u8],
    header: &CodestreamHeader,
    boxes: &Boxes,
    request: &ReadRequest,
) -> Result<Raster> {
    let settings = DecodeSettings {
        strict: true,
        ..DecodeSettings::default()
    };
    let coded = Image::new(bytes, &settings).map_err(refused)?;
    let size = [coded.width() as usize, coded.height() as usize];
    // A palette adds bands.
    request.admit(size[0], size[1], coded.color_space().num_channels().into())?;
    let mut context = DecoderContext::default();
    let decoded = coded.decode(&mut context).map_err(refused)?;
    let bands = decoded.components().iter().map(|component| Band {
        samples: component.samples(),
        bits: component.bit_depth(),
    });
    picture(bands.collect(), size, header, boxes)
}

/// Sets the number of tile-parts in each tile's header to 0, which means "not stated".
///
/// Given that number, openjp2 scans ahead to check it and then seeks back. jpeg2k cannot seek back
/// beyond its buffer of 1 MiB, so every larger file with several tiles would fail to decode.
fn clear_tile_part_counts(codestream: &mut [u8]) {
    const START_OF_TILE_PART: u8 = 0x90;
    let mut at = 2;
    while let Some([0xFF, marker, segment @ ..]) = codestream.get_mut(at..) {
        let len = match (*marker, segment) {
            (START_OF_TILE_PART, [_, _, _, _, a, b, c, d, _, count, ..]) => {
                *count = 0;
                u32::from_be_bytes([*a, *b, *c, *d]) as usize
            }
            (_, [high, low, ..]) => 2 + usize::from(u16::from_be_bytes([*high, *low])),
            _ => 0,
        };
        // The last tile-part may leave its length unstated.
        if len == 0 {
            return;
        }
        at = at.saturating_add(len);
    }
}

/// Decodes a JPEG 2000 `codestream` with openjp2. That is the slower decoder, for files with more
/// quality layers than the usual one accepts ([`MOST_USUAL_LAYERS`]).
fn decode_many_layers(
    codestream: &[u8],
    header: &CodestreamHeader,
    boxes: &Boxes,
) -> Result<Raster> {
    if boxes.has_palette || boxes.color_space == Some(LUMA_AND_CHROMA) {
        return Err(unsupported(format_args!(
            "JPEG 2000 of more than {MOST_USUAL_LAYERS} quality layers, in YCbCr or with a palette,"
        )));
    }
    let strict = jpeg2k::DecodeParameters::new().strict(true);
    let decoded = jpeg2k::Image::from_bytes_with(codestream, strict).map_err(damaged)?;
    let shifted = |component: &jpeg2k::ImageComponent| {
        let bits = component.precision().clamp(1, MOST_BITS.into()) as u8;
        let offset = (u32::from(component.is_signed()) << (bits - 1)) as f32;
        let samples = component.data().iter().map(|&value| value as f32 + offset);
        (Vec::from_iter(samples), bits)
    };
    let planes: Vec<_> = decoded.components().iter().map(shifted).collect();
    drop(decoded);
    let bands = planes.iter().map(|(samples, bits)| Band {
        samples,
        bits: *bits,
    });
    picture(bands.collect(), header.size, header, boxes)
}

/// Builds an image from decoded `channels`, with the band order, alpha, colours and georeferencing
/// that the `boxes` give them.
fn picture(
    channels: Vec<Band>,
    size: [usize; 2],
    header: &CodestreamHeader,
    boxes: &Boxes,
) -> Result<Raster> {
    if channels
        .iter()
        .any(|channel| channel.samples.len() != size[0] * size[1])
    {
        return Err(unsupported("JPEG 2000 with bands of different sizes"));
    }
    let role = |index: &usize| {
        boxes
            .channels
            .iter()
            .find(|channel| channel.index == *index)
    };
    let mut order: Vec<usize> = (0..channels.len()).collect();
    let alpha = order
        .iter()
        .position(|index| role(index).is_some_and(|channel| channel.is_alpha));
    let alpha = alpha
        .filter(|_| order.len() > 1)
        .map(|at| channels[order.remove(at)]);
    // Viewers sort the bands by their colours. GDAL does not, and users of maps count as it does.
    let geo = boxes.geo();
    let color = |index: &usize| role(index).map_or(u16::MAX, |channel| channel.color);
    if geo.is_none() {
        order.sort_by_key(color);
    }
    let bands: Vec<Band> = order.iter().map(|&index| channels[index]).collect();

    let mut image = raster(size, &bands, header.is_signed)?;
    image.metadata.not_rgb = boxes.color_space == Some(GREY) || !order.is_sorted_by_key(color);
    image.metadata.geo = geo.map(Arc::new);
    if !header.is_signed {
        image = image.with_depth(bands[0].bits.into());
    }
    if let Some(alpha) = alpha {
        let scale = image.sample_type().white() / (alpha.levels() - 1.0);
        let values = alpha.samples.iter().map(|&value| f64::from(value) * scale);
        image.alpha = Some(Arc::new(Samples::from_values(image.sample_type(), values)));
    }
    let profile = boxes.profile.clone();
    let has_ink_profile = profile
        .as_ref()
        .is_some_and(|profile| profile.get(16..20) == Some(b"CMYK"));
    if (matches!(boxes.color_space, Some(CMYK | YCCK)) || has_ink_profile) && image.bands() == 4 {
        return Ok(image.inks_to_srgb(profile.as_deref()));
    }
    Ok(image.with_measured_alpha_as_band().with_profile(profile))
}

/// Interleaves `bands` into an image of the given size, in the narrowest type that holds their
/// bits.
fn raster([width, height]: [usize; 2], bands: &[Band], is_signed: bool) -> Result<Raster> {
    let first = bands.first().ok_or_else(|| damaged("it has no bands"))?;
    if bands.iter().any(|band| band.bits != first.bits) {
        return Err(unsupported("JPEG 2000 with bands of different depths"));
    }
    let sample_type = match (first.bits, is_signed) {
        (..=8, false) => SampleType::U8,
        (..=8, true) => SampleType::I8,
        (9..=16, false) => SampleType::U16,
        (9..=16, true) => SampleType::I16,
        (_, false) => SampleType::U32,
        (_, true) => SampleType::I32,
    };
    let lowest = if is_signed {
        -first.levels() / 2.0
    } else {
        0.0
    };
    let mut samples = Samples::zeros(sample_type, width * height * bands.len());
    each_type!(&mut samples, values => interleave(bands, lowest, values));
    Raster::from_samples(width, height, bands.len(), samples)
}

/// Fills `out` with the samples of `bands`, pixel by pixel. `lowest` is added to each: it is 0 for
/// unsigned data, and the most negative value for signed data, which was decoded shifted to start
/// at 0.
fn interleave<T: Stored>(bands: &[Band], lowest: f64, out: &mut [T]) {
    let largest = bands[0].levels() - 1.0;
    parallel::for_chunks(out, bands.len(), |index, pixel| {
        for (out, band) in pixel.iter_mut().zip(bands) {
            // Lossy coding overshoots.
            *out = T::nearest(f64::from(band.samples[index]).clamp(0.0, largest) + lowest);
        }
    });
}

/// Translates an error from hayro, the JPEG 2000 decoder, into the error for an unsupported,
/// truncated or damaged file.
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
