//! Encodes a JPEG on all cores.
//!
//! Strips of the image are encoded side by side, each as a file of its own with the same tables.
//! A decoder starts afresh at a restart marker, so their scans can be joined with one between each.

use std::io::Write;

use jpeg_encoder::{ColorType, Encoder, PixelDensity, PixelDensityUnit, SamplingFactor};

use super::checksum::BLANK_CHECKSUM;
use super::errors::{failed, io_failure};
use super::jpeg::{MARKER_BYTES, START_OF_SCAN};
use super::resolution::whole_counts;
use super::tiff::exif_bytes;
use crate::error::Result;
use crate::parallel;
use crate::raster::{Raster, Resolution};

/// Side of a JPEG block, in pixels.
const BLOCK_SIDE: usize = 8;
/// Number of rows of blocks in a strip. With more, the blocks in a strip of the widest JPEG would
/// not fit the 16 bits of the restart interval.
const BLOCK_ROWS: usize = 7;
/// The codes of the markers that start a baseline frame, and that end the file.
const START_OF_FRAME: u8 = 0xC0;
const END_OF_IMAGE: u8 = 0xD9;
/// The code of the first of the eight restart markers, which take turns.
const FIRST_RESTART: u8 = 0xD0;

/// Encodes 8-bit grey or RGB as JPEG, with its ICC profile, and with an EXIF block that holds its
/// credits and the placeholder for the file's checksum.
pub(super) fn encode_jpeg(out: &mut dyn Write, quality: u8, image: &Raster) -> Result<()> {
    let samples = (image.samples()).ok_or_else(|| failed("JPEG holds only 8-bit samples"))?;
    let strip_len = BLOCK_ROWS * BLOCK_SIDE * image.width() * image.bands();
    let strips = Vec::from_iter(samples.chunks(strip_len));
    let encode = |index: usize| encode_strip(strips[index], quality, image, index == 0);
    for (index, file) in parallel::map(strips.len(), &encode).into_iter().enumerate() {
        let mut file = file?;
        let start = if index == 0 {
            // The frame's header has the number of bits, and then the height.
            let frame = segment(&file, START_OF_FRAME).start;
            file[frame + 1..][..2].copy_from_slice(&(image.height() as u16).to_be_bytes());
            0
        } else {
            segment(&file, START_OF_SCAN).end
        };
        let last = file.len() - 1;
        file[last] = match index + 1 == strips.len() {
            true => END_OF_IMAGE,
            false => FIRST_RESTART + (index % 8) as u8,
        };
        out.write_all(&file[start..]).map_err(io_failure)?;
    }
    Ok(())
}

/// Encodes the `samples` of some whole rows of `image` as a JPEG file, with the image's metadata if
/// `has_metadata`.
fn encode_strip(
    samples: &[u8],
    quality: u8,
    image: &Raster,
    has_metadata: bool,
) -> Result<Vec<u8>> {
    let (mut file, metadata) = (Vec::new(), &image.metadata);
    let mut encoder = Encoder::new(&mut file, quality);
    // Chroma at a lower resolution would fray the edges of flat regions.
    encoder.set_sampling_factor(SamplingFactor::R_4_4_4);
    encoder.set_restart_interval((BLOCK_ROWS * image.width().div_ceil(BLOCK_SIDE)) as u16);
    if has_metadata {
        encoder.set_density(
            metadata
                .resolution
                .as_ref()
                .and_then(jfif_density)
                .unwrap_or_default(),
        );
        let exif = exif_bytes(metadata, Some(BLANK_CHECKSUM))?;
        encoder.add_exif_metadata(&exif).map_err(io_failure)?;
        if let Some(profile) = &metadata.profile {
            encoder.add_icc_profile(profile).map_err(io_failure)?;
        }
    }
    let color = match image.bands() {
        1 => ColorType::Luma,
        _ => ColorType::Rgb,
    };
    let rows = samples.len() / (image.width() * image.bands());
    (encoder.encode(samples, image.width() as u16, rows as u16, color)).map_err(io_failure)?;
    Ok(file)
}

/// Returns where the data of the first segment with the marker `code` lies in the header of `file`,
/// which must have one.
fn segment(file: &[u8], code: u8) -> std::ops::Range<usize> {
    let mut marker = MARKER_BYTES;
    loop {
        // The length follows the marker, and includes its own two bytes.
        let length = u16::from_be_bytes([file[marker + 2], file[marker + 3]]);
        let end = marker + MARKER_BYTES + usize::from(length);
        if file[marker + 1] == code {
            return marker + MARKER_BYTES + size_of::<u16>()..end;
        }
        marker = end;
    }
}

/// Converts a resolution for JPEG's JFIF header, if it can be stated there.
fn jfif_density(resolution: &Resolution) -> Option<PixelDensity> {
    let resolution = resolution.in_common_unit();
    let unit = match &*resolution.unit {
        "inch" => PixelDensityUnit::Inches,
        "cm" => PixelDensityUnit::Centimeters,
        _ => PixelDensityUnit::PixelAspectRatio,
    };
    let density = whole_counts(resolution.pixels_per_unit)?;
    Some(PixelDensity { density, unit })
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn joined_strips_decode_like_a_file_that_was_encoded_whole() {
        let rng = &mut StdRng::seed_from_u64(1);
        for (width, height, color, bands) in [
            (1, 1, ColorType::Rgb, 3),
            (16, 112, ColorType::Luma, 1),
            (13, 601, ColorType::Rgb, 3),
        ] {
            let samples = Vec::from_iter((0..width * height * bands).map(|_| rng.random::<u8>()));
            let (mut joined, mut whole) = (Vec::new(), Vec::new());
            let image = Raster::new(width, height, bands, samples.clone()).unwrap();
            encode_jpeg(&mut joined, 95, &image).unwrap();
            Encoder::new(&mut whole, 95)
                .encode(&samples, width as u16, height as u16, color)
                .unwrap();
            let [joined, whole] =
                [joined, whole].map(|file| image::load_from_memory(&file).unwrap());
            assert_eq!(joined, whole);
        }
    }
}
