//! Reading JPEG XL.

use std::io::Read;

use jxl_oxide::image::BitDepth;
use jxl_oxide::{AllocTracker, AuxBoxData, ExtraChannelType, JxlImage, JxlThreadPool, Render};

use super::errors::{cut_short, undecodable};
use super::notes::{Decoded, Notes};
use super::profiles::{HDR_WARNING, SRGB_PRIMARIES, SRGB_TRANSFER};
use super::request::Request;
use super::tiff;
use crate::error::Result;
use crate::raster::{Raster, SampleType, Samples};

/// The decoder may take this much memory for each pixel that the limit allows, and this much more.
/// A file's hidden frames could otherwise be far larger than its picture.
const BYTES_PER_PIXEL: u64 = 128;
const SPARE_BYTES: u64 = 1 << 26;

pub(super) fn read(source: impl Read, request: &mut Request) -> Result<Decoded> {
    let budget = request
        .max_pixels()
        .saturating_mul(BYTES_PER_PIXEL)
        .saturating_add(SPARE_BYTES);
    let file = JxlImage::builder()
        // That is the pool of the calling thread, if it is in one.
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
    let metadata = &file.image_header().metadata;
    let kinds = || metadata.ec_info.iter().map(|channel| channel.ty);
    if kinds().any(is_measurement) {
        request.warn("the file has further channels, which are left out");
    }
    if file.hdr_type().is_some() {
        request.warn(HDR_WARNING);
    }

    let render = file.render_frame(page).map_err(undecodable)?;
    let mut image = raster(
        &render,
        metadata.bit_depth,
        format.has_alpha(),
        format.has_black(),
    )?;
    if kinds().any(|kind| {
        matches!(
            kind,
            ExtraChannelType::Alpha {
                alpha_associated: true
            }
        )
    }) {
        image = image.unpremultiplied();
    }
    let is_srgb = matches!(
        file.rendered_cicp(),
        Some([SRGB_PRIMARIES, SRGB_TRANSFER, ..])
    );
    let profile = (!is_srgb).then(|| file.rendered_icc());
    image = if format.has_black() {
        image.inks_to_srgb(profile.as_deref())
    } else {
        image.with_profile(profile)
    };
    Ok(notes(&file).attach(image))
}

fn is_measurement(kind: ExtraChannelType) -> bool {
    use ExtraChannelType::{Cfa, NonOptional, Optional, Thermal};
    matches!(kind, Cfa { .. } | Thermal | NonOptional | Optional)
}

/// The samples in their stored units.
fn raster(render: &Render, depth: BitDepth, has_alpha: bool, has_inks: bool) -> Result<Raster> {
    const INKS: usize = 4;
    let mut stream = render.stream();
    let width = stream.width() as usize;
    let height = stream.height() as usize;
    let channels = stream.channels() as usize;
    let mut shares = vec![0f32; width * height * channels];
    stream.write_to_buffer(&mut shares);
    if has_inks {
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
    if has_alpha {
        image = image.with_last_band_as_alpha()?;
    }
    Ok(match bits {
        Some(bits) => image.with_depth(bits as usize),
        None => image,
    })
}

fn notes(file: &JxlImage) -> Notes {
    let boxes = file.aux_boxes();
    let exif = match boxes.first_exif() {
        Ok(AuxBoxData::Data(exif)) => exif.payload().get(exif.tiff_header_offset() as usize..),
        _ => None,
    };
    let xmp = boxes.first_xml().unwrap_or(&[]);
    Notes {
        // The decoder turns the picture. EXIF only repeats what that does.
        orientation: None,
        ..tiff::exif_notes(exif.unwrap_or_default()).or(Notes::of_xmp(xmp))
    }
}
