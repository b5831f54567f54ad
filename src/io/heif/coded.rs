//! Decodes one coded item of a HEIF file, in HEVC or AV1, to grey or RGB.

use heifer::color::{ColorParams, frame_to_rgba_sized};
use heifer::heifer_hevc_dec::recon::Frame;
use heifer::heifer_isobmff::boxes::{ColorInfo, Property};
use heifer::heifer_isobmff::{HeifFile, ItemId};

use super::refused;
use crate::error::Result;
#[cfg(feature = "heic")]
use crate::io::errors::undecodable;
use crate::io::errors::{damaged, unsupported};
use crate::io::profiles::{UNSPECIFIED, narrow_range};
use crate::raster::{Raster, SampleType, Samples};

/// H.273's code points for the colour matrices that are supported: the identity, and the ordinary
/// YCbCr ones.
const KNOWN_MATRICES: [u16; 9] = [0, 1, 2, 3, 4, 5, 6, 7, 9];
/// Number of pixels, on each axis, that are allowed for an encoder's padding beyond the size that a
/// HEIF file states for an image. It is the side of AV1's largest coding block.
const PADDING: usize = 128;

/// The pixels of a HEIF item, with the description of their colours.
pub(super) struct DecodedItem {
    pub image: Raster,
    /// The colour primaries and transfer curve, as code points of ITU-T H.273.
    pub code_points: [u8; 2],
}

/// Whether a HEIF item (one of the images in the container) holds a picture's colours or its alpha
/// channel.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Color,
    Alpha,
}

/// The YCbCr matrix, range, primaries and transfer curve of a HEIF image, according to the
/// container's `nclx` property. That overrides what the compressed data says.
#[derive(Clone, Copy)]
pub(super) struct Coding {
    params: ColorParams,
    code_points: [u8; 2],
}

impl Coding {
    /// Returns the colour coding that `property` states, if it is an `nclx` property.
    pub fn of(property: &Property) -> Option<Self> {
        let &Property::Color(ColorInfo::Nclx {
            primaries,
            transfer,
            matrix,
            full_range,
        }) = property
        else {
            return None;
        };
        Some(Self {
            params: ColorParams { matrix, full_range },
            code_points: [primaries as u8, transfer as u8],
        })
    }
}

/// Decodes the HEVC or AV1 image that is the item `id` of a HEIF file, and crops it to its stated
/// `size`. `coding` is the colour matrix, range, primaries and transfer curve that the container
/// states, if it does.
pub(super) fn decode(
    file: &HeifFile,
    id: ItemId,
    size: [usize; 2],
    coding: Option<Coding>,
    role: Role,
) -> Result<DecodedItem> {
    let [width, height] = size;
    let most_pixels = (width + PADDING) * (height + PADDING);
    let (frame, coded_points) = match &file.item(id).map_err(refused)?.item_type.0 {
        #[cfg(feature = "heic")]
        b"hvc1" => hevc(&file.hevc_bitstream(id).map_err(refused)?, most_pixels)?,
        #[cfg(feature = "avif")]
        b"av01" => super::av1::decode(
            file.item_data(id).map_err(refused)?.into_owned(),
            most_pixels,
        )?,
        kind => {
            return Err(unsupported(format_args!(
                "HEIF with {}",
                content_name(kind)
            )));
        }
    };
    if (frame.widths[0] as usize) < width || (frame.heights[0] as usize) < height {
        return Err(damaged("an image is smaller than it states"));
    }
    let mut coding = coding.unwrap_or(Coding {
        params: ColorParams::from_frame(&frame),
        code_points: coded_points,
    });
    for (stated, coded) in coding.code_points.iter_mut().zip(coded_points) {
        if *stated == UNSPECIFIED {
            *stated = coded;
        }
    }
    // Sony's cameras code the full range and say so, in a container that says otherwise.
    coding.params.full_range |= frame.full_range;
    let image = if role == Role::Alpha || frame.chroma_format == 0 {
        grey(&frame, size, coding.params)
    } else {
        rgb(&frame, size, coding.params)?
    };
    Ok(DecodedItem {
        image,
        code_points: coding.code_points,
    })
}

/// Describes an item type that cannot be decoded, for an error message.
fn content_name(kind: &[u8; 4]) -> String {
    match kind {
        b"hvc1" => "HEVC, in this build,".into(),
        b"av01" => "AV1, in this build,".into(),
        b"iovl" => "overlaid pictures".into(),
        _ => format!("images of type \"{}\"", kind.escape_ascii()),
    }
}

/// Decodes an HEVC image of at most `most_pixels` pixels. Returns its planes, and the H.273 code
/// points of its primaries and transfer curve.
#[cfg(feature = "heic")]
fn hevc(bitstream: &[u8], most_pixels: usize) -> Result<(Frame, [u8; 2])> {
    use heifer::heifer_hevc_dec::Error;
    use heifer::heifer_hevc_dec::decoder::{DecodeOptions, decode_picture};
    use heifer::heifer_hevc_dec::nal::{NalUnit, NalUnitType, split_annex_b};
    use heifer::heifer_hevc_dec::params::Sps;

    let options = DecodeOptions {
        max_pixels: most_pixels as u64,
        ..DecodeOptions::default()
    };
    let frame = decode_picture(bitstream, options).map_err(|error| match error {
        Error::Unimplemented(feature) => unsupported(format_args!("HEIC with {feature}")),
        error => undecodable(error),
    })?;
    let usability = split_annex_b(bitstream)
        .filter_map(|bytes| NalUnit::parse(bytes).ok())
        .find(|unit| unit.header.unit_type == NalUnitType::Sps)
        .and_then(|unit| Sps::parse(&unit.rbsp).ok()?.vui);
    let code_points = usability.map(|vui| [vui.colour_primaries, vui.transfer_characteristics]);
    Ok((frame, code_points.unwrap_or([UNSPECIFIED; 2])))
}

/// Returns the sample type for an image of this many `bits`. Images of 10 or 12 bits are photos and
/// not measurements, so they are stretched to fill 16 bits.
fn sample_type(bits: u8) -> SampleType {
    if bits > 8 {
        SampleType::U16
    } else {
        SampleType::U8
    }
}

/// Converts the luma plane of `frame` to a full-range grey image of the given size.
fn grey(frame: &Frame, [width, height]: [usize; 2], params: ColorParams) -> Raster {
    let bits = frame.bit_depth[0];
    let sample_type = sample_type(bits);
    let (black, span) = if params.full_range {
        (0.0, f64::from(1u32 << bits) - 1.0)
    } else {
        narrow_range(bits.into())
    };
    let scale = sample_type.white() / span;
    let rows = frame.planes[0]
        .chunks_exact(frame.widths[0] as usize)
        .take(height);
    let values = rows
        .flat_map(|row| &row[..width])
        .map(|&luma| (f64::from(luma) - black) * scale);
    Raster::unchecked(width, height, 1, Samples::from_values(sample_type, values))
}

/// Converts the YCbCr planes of `frame` to a full-range RGB image of the given size.
fn rgb(frame: &Frame, [width, height]: [usize; 2], params: ColorParams) -> Result<Raster> {
    let without_alpha = |rgba: Samples| Samples::interleave(&rgba.bands(4)[..3]);
    if !KNOWN_MATRICES.contains(&params.matrix) {
        return Err(unsupported(format_args!(
            "HEIF with colour matrix {} of H.273",
            params.matrix
        )));
    }
    let bits = frame.bit_depth[0].max(frame.bit_depth[1]);
    let samples = if sample_type(bits) == SampleType::U8 {
        let rgba = frame_to_rgba_sized::<u8>(frame, params, width as u32, height as u32);
        without_alpha(Samples::U8(rgba.data))
    } else {
        let rgba = frame_to_rgba_sized::<u16>(frame, params, width as u32, height as u32);
        let scale = SampleType::U16.white() / f64::from(rgba.max_value());
        without_alpha(Samples::U16(rgba.data)).scaled(scale, SampleType::U16)
    };
    Raster::from_samples(width, height, 3, samples)
}
