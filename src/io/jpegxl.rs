//! Reads JPEG XL through jxl-oxide.

use std::io::Read;

use jxl_oxide::image::BitDepth;
use jxl_oxide::{
    AllocTracker, AuxBoxData, EnumColourEncoding, ExtraChannelType, JxlImage, JxlThreadPool,
    PixelFormat, Render, RenderingIntent,
};
use moxcms::{ColorProfile, Layout};

use super::errors::{cut_short, undecodable};
use super::notes::{Decoded, Notes};
use super::profiles::{self, SRGB_PRIMARIES, SRGB_TRANSFER};
use super::request::ReadRequest;
use super::tiff;
use crate::error::Result;
use crate::raster::{Raster, SampleType, Samples};

/// Bytes of memory that the JPEG XL decoder may take for each pixel that the caller's `max_pixels`
/// allows. A budget is needed because a file's hidden frames can be far larger than its image. It
/// was set by hand.
const BYTES_PER_PIXEL: u64 = 128;
/// Bytes of memory that the JPEG XL decoder may take on top of its budget in proportion to
/// `max_pixels`, so that it still works under a small limit. It was set by hand.
const SPARE_BYTES: u64 = 1 << 26;

/// Decodes the requested frame of a JPEG XL file.
pub(super) fn read(source: impl Read, request: &mut ReadRequest) -> Result<Decoded> {
    let budget = request
        .options
        .max_pixels
        .saturating_mul(BYTES_PER_PIXEL)
        .saturating_add(SPARE_BYTES);
    let mut file = JxlImage::builder()
        // Despite its name, this uses the calling thread's pool if there is one.
        .pool(JxlThreadPool::rayon_global())
        // With 16-bit buffers it fails on some files whose header says that those suffice.
        .force_wide_buffers(true)
        .alloc_tracker(AllocTracker::with_limit(
            usize::try_from(budget).unwrap_or(usize::MAX),
        ))
        .read(source)
        .map_err(undecodable)?;
    let format = file.pixel_format();
    request.admit(
        file.width() as usize,
        file.height() as usize,
        format.channels(),
    )?;
    if !file.is_loading_done() {
        return Err(cut_short());
    }
    let page = request.pick_page(file.num_loaded_keyframes())?;
    let code_points = file
        .rendered_cicp()
        .map(|[primaries, transfer, ..]| [primaries, transfer]);
    let is_srgb = code_points == Some([SRGB_PRIMARIES, SRGB_TRANSFER]);
    let profile = (!is_srgb).then(|| file.rendered_icc());
    let native_gamut = native_gamut(&file, profile.as_deref());
    if native_gamut.is_some() {
        file.request_color_encoding(EnumColourEncoding::srgb_linear(RenderingIntent::Relative));
    }
    let metadata = &file.image_header().metadata;
    if metadata
        .ec_info
        .iter()
        .map(|channel| channel.ty)
        .any(is_measurement)
    {
        request.warn("the file has extra channels besides colour and alpha, which are left out");
    }

    let render = file.render_frame(page).map_err(undecodable)?;
    let mut image = raster(&render, metadata.bit_depth, format, native_gamut.as_ref())?;
    if metadata
        .ec_info
        .iter()
        .any(|channel| channel.alpha_associated() == Some(true))
    {
        image = image.unpremultiplied();
    }
    let profile = match code_points {
        Some(code_points) => profiles::chosen(profile, code_points),
        None => profile,
    };
    image = if format.has_black() {
        image.inks_to_srgb(profile.as_deref())
    } else {
        image.with_profile(profile)
    };
    Ok(notes(&file).attach(image))
}

/// Returns the length in bytes of the bare JPEG XL codestream at the start of `source`.
pub(super) fn length(source: impl Read) -> Option<u64> {
    let file = JxlImage::builder().read(source).ok()?;
    let last = file.num_loaded_frames().checked_sub(1)?;
    let toc = file.frame(last)?.toc();
    let sections = toc.iter_bitstream_order();
    let frame_bytes = sections
        .map(|section| section.offset + section.size as usize)
        .max()?;
    file.is_loading_done()
        .then_some((file.frame_offset(last)? + frame_bytes) as u64)
}

/// Returns the parsed ICC `profile` of a lossy JPEG XL image if the caller must convert the pixels
/// to that colour space itself, or `None` if the decoder can do it. The decoder would clip a wide
/// gamut to sRGB on the way, so such an image is decoded as linear sRGB, which is not clipped.
fn native_gamut(file: &JxlImage, profile: Option<&[u8]>) -> Option<ColorProfile> {
    let format = file.pixel_format();
    let is_affected = file.image_header().metadata.xyb_encoded
        && file.hdr_type().is_none()
        && !format.is_grayscale()
        && !format.has_black();
    let profile = ColorProfile::new_from_slice(profile.filter(|_| is_affected)?).ok()?;
    profile.is_matrix_shaper().then_some(profile)
}

/// Converts pixels of `channels` samples each, in place, from linear sRGB to the colour space of
/// `gamut`. The input may lie outside 0 to 1. Channels after the third are left as they are.
fn convert_to(gamut: &ColorProfile, shares: &mut [f32], channels: usize) -> Result<()> {
    let matrix = ColorProfile::new_srgb().transform_matrix(gamut).to_f32().v;
    let mut linear = gamut.clone();
    linear.cicp = None;
    profiles::set_power(&mut linear, 1.0);
    let encoding = linear
        .create_transform_f32(Layout::Rgb, gamut, Layout::Rgb, Default::default())
        .map_err(undecodable)?;
    let in_gamut = |pixel: &[f32]| {
        matrix.map(|[r, g, b]| (r * pixel[0] + g * pixel[1] + b * pixel[2]).clamp(0.0, 1.0))
    };
    let light: Vec<f32> = shares.chunks_exact(channels).flat_map(in_gamut).collect();
    let mut encoded = vec![0.0; light.len()];
    encoding
        .transform(&light, &mut encoded)
        .map_err(undecodable)?;
    for (pixel, color) in shares
        .chunks_exact_mut(channels)
        .zip(encoded.chunks_exact(3))
    {
        pixel[..3].copy_from_slice(color);
    }
    Ok(())
}

/// Returns whether a JPEG XL extra channel of this `kind` holds data that a user may miss if it is
/// dropped, such as thermal readings, as opposed to something that only serves the display.
fn is_measurement(kind: ExtraChannelType) -> bool {
    use ExtraChannelType::{Cfa, NonOptional, Optional, Thermal};
    matches!(kind, Cfa { .. } | Thermal | NonOptional | Optional)
}

/// Converts a rendered frame to an image whose samples have the file's bit `depth`. If `gamut` is
/// given, the frame is in linear sRGB and is converted to that colour space.
fn raster(
    render: &Render,
    depth: BitDepth,
    format: PixelFormat,
    gamut: Option<&ColorProfile>,
) -> Result<Raster> {
    const INKS: usize = 4;
    let mut stream = render.stream();
    let width = stream.width() as usize;
    let height = stream.height() as usize;
    let channels = stream.channels() as usize;
    let mut shares = vec![0f32; width * height * channels];
    stream.write_to_buffer(&mut shares);
    if let Some(gamut) = gamut {
        convert_to(gamut, &mut shares, channels)?;
    }
    if format.has_black() {
        // The format stores 1 for no ink.
        for pixel in shares.chunks_exact_mut(channels) {
            pixel
                .iter_mut()
                .take(INKS)
                .for_each(|share| *share = 1.0 - *share);
        }
    }

    let bits = match depth {
        BitDepth::IntegerSample {
            bits_per_sample: bits @ ..=16,
        } => Some(bits),
        _ => None,
    };
    let samples = match bits {
        None => Samples::F32(shares),
        Some(bits) => {
            let sample_type = if bits > 8 {
                SampleType::U16
            } else {
                SampleType::U8
            };
            let largest = f64::from((1u32 << bits) - 1);
            let values = shares
                .iter()
                .map(|&share| f64::from(share.min(1.0)) * largest);
            Samples::from_values(sample_type, values)
        }
    };
    let mut image = Raster::from_samples(width, height, channels, samples)?;
    if format.has_alpha() {
        image = image.with_last_band_as_alpha()?;
    }
    Ok(match bits {
        Some(bits) => image.with_depth(bits as usize),
        None => image,
    })
}

/// Returns the resolution and the credits (author, copyright, camera and dates) in a JPEG XL file's
/// EXIF and XMP boxes.
fn notes(file: &JxlImage) -> Notes {
    let boxes = file.aux_boxes();
    let exif = match boxes.first_exif() {
        Ok(AuxBoxData::Data(exif)) => exif.payload().get(exif.tiff_header_offset() as usize..),
        _ => None,
    };
    let xmp = boxes.first_xml().unwrap_or(&[]);
    Notes {
        // The decoder has already turned the image upright, and EXIF only repeats that.
        orientation: None,
        ..tiff::exif_notes(exif.unwrap_or_default()).or(Notes::of_xmp(xmp))
    }
}
