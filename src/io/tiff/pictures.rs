//! Decodes the tiles and strips of a TIFF file that are compressed with an image codec: JPEG, WebP
//! or LERC.

use std::io::Cursor;

use image::codecs::webp::WebPDecoder;
use image::{DynamicImage, ImageDecoder};

use super::layout::StorageLayout;
use crate::error::Result;
use crate::io::errors::{damaged, refused, undecodable, unsupported};
use crate::io::jpeg::{self, MARKER_BYTES};
use crate::raster::Samples;

/// The greatest height, in pixels, of JPEG's minimum coded unit (MCU). A writer may pad a
/// JPEG-compressed TIFF strip to a multiple of it.
const JPEG_UNIT: usize = 32;

/// Fails unless the width and height in the header of a compressed tile or strip fit those that the
/// TIFF directory states. The last strip may be shorter.
fn check_size([width, height]: [usize; 2], layout: &StorageLayout) -> Result<()> {
    if width != layout.block_width || height > layout.block_height.next_multiple_of(JPEG_UNIT) {
        return Err(damaged("a tile or strip is not of the stated size"));
    }
    Ok(())
}

/// Decodes a JPEG-compressed TIFF tile or strip, `stored`, with the quantisation and Huffman
/// `tables` that all of them share. The components are not converted to RGB, because the TIFF's
/// tags say what they mean.
pub(super) fn jpeg(tables: &[u8], mut stored: Vec<u8>, layout: &StorageLayout) -> Result<Vec<u8>> {
    if layout.bits != 8 {
        return Err(unsupported(format_args!(
            "TIFF with {}-bit JPEG",
            layout.bits
        )));
    }
    if tables.len() > 2 * MARKER_BYTES && stored.len() > MARKER_BYTES {
        stored = [
            &tables[..tables.len() - MARKER_BYTES],
            &stored[MARKER_BYTES..],
        ]
        .concat();
    }
    let stream = jpeg::JpegStream::new(stored)?;
    check_size(stream.size, layout)?;
    if stream.space.num_components() != layout.bands_per_block() {
        return Err(unsupported(
            "TIFF with JPEG blocks of another number of bands",
        ));
    }
    stream.decode(stream.space)
}

/// Decodes a WebP-compressed TIFF tile or strip, `stored`, to the bands that `layout` states. An
/// opaque one is stored without alpha, which is restored.
pub(super) fn webp(stored: &[u8], layout: &StorageLayout) -> Result<Vec<u8>> {
    let decoder = WebPDecoder::new(Cursor::new(stored)).map_err(refused)?;
    let (width, height) = decoder.dimensions();
    check_size([width as usize, height as usize], layout)?;
    let block = DynamicImage::from_decoder(decoder).map_err(refused)?;
    match (layout.bits, layout.bands_per_block()) {
        (8, 3) => Ok(block.into_rgb8().into_raw()),
        (8, 4) => Ok(block.into_rgba8().into_raw()),
        _ => Err(damaged("WebP compression needs 8-bit RGB")),
    }
}

/// Decodes a TIFF tile or strip, `stored`, that is compressed with Esri's LERC, to samples in
/// native byte order. Pixels that LERC's mask leaves out become NaN in floats and 0 in integers,
/// and the mask also supplies an alpha band that was not stored.
pub(super) fn lerc(stored: &[u8], layout: &StorageLayout) -> Result<Vec<u8>> {
    let first = lerc_reader::inspect_first(stored).map_err(undecodable)?;
    check_size([first.width as usize, first.height as usize], layout)?;
    let bands = layout.bands_per_block();
    let depth = first.depth as usize;
    // Floats with NaN in only some bands are stored as one layer for each band.
    let layer_count = lerc_reader::get_band_count(stored).map_err(undecodable)?;
    let lacks_alpha = layer_count == 1 && depth + 1 == bands;
    if layout.is_packed() || layout.is_half_float || (depth * layer_count != bands && !lacks_alpha)
    {
        return Err(damaged("a LERC block does not hold the stated bands"));
    }
    let decoded = lerc_reader::decode_band_set(stored).map_err(undecodable)?;
    let layers: Vec<Vec<f64>> = decoded.bands().iter().map(|layer| layer.to_f64()).collect();
    let has_data = |layer: usize, pixel: usize| {
        let mask = decoded.band_masks().get(layer).and_then(Option::as_ref);
        mask.is_none_or(|mask| mask.get(pixel) != Some(&0))
    };
    let sample = |index: usize| {
        let pixel = index / bands;
        let band = index % bands;
        match layers.get(band / depth) {
            None if has_data(0, pixel) => layout.sample_type.white(),
            Some(layer) if has_data(band / depth, pixel) => layer
                .get(pixel * depth + band % depth)
                .copied()
                .unwrap_or(f64::NAN),
            // In an integer type this becomes 0.
            _ => f64::NAN,
        }
    };
    let count = layout.samples_per_block_row() * first.height as usize;
    let samples = Samples::from_values(layout.sample_type, (0..count).map(sample));
    Ok(samples.bytes().to_vec())
}
