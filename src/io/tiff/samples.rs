//! The samples of one plane.

use std::ops::Range;
use std::sync::Arc;

use tiff_reader::constants::Compression;
use tiff_reader::{ByteOrder, Ifd, TiffFile};

use super::pages::Plane;
use super::tags;
use crate::error::{Error, Result};
use crate::io::errors::{damaged, unsupported};
use crate::raster::{Raster, Samples, Stored, each_type};

/// The values of the sample format tag.
const UNSIGNED: u16 = 1;
const SIGNED: u16 = 2;
const FLOAT: u16 = 3;
/// The planar configuration in which each band has blocks of its own.
const PLANAR: u16 = 2;

/// The samples as stored, or `decoded` to grey or RGB.
pub(super) fn samples(file: &TiffFile, plane: &Plane, decoded: bool) -> Result<Raster> {
    let ifd = plane.ifd;
    if Compression::from_code(ifd.compression()).is_none() {
        let name = compression_name(ifd.compression());
        return Err(unsupported(&format!("TIFF with {name} compression")));
    }
    let layout = if decoded {
        ifd.decoded_raster_layout()
    } else {
        ifd.raster_layout()
    };
    let layout = layout.map_err(damaged)?;
    let bands = layout.samples_per_pixel;
    let bytes = if plane.after > 0 {
        let count = layout.width * layout.height * bands;
        later_plane_bytes(file, plane, count, layout.bytes_per_sample)?
    } else if decoded {
        file.read_decoded_image_bytes_from_ifd(ifd)
            .map_err(damaged)?
    } else {
        file.read_image_bytes_from_ifd(ifd).map_err(damaged)?
    };
    let samples = from_bytes(bytes, layout.sample_format, layout.bytes_per_sample)?;
    let mut image = Raster::from_samples(layout.width, layout.height, bands, samples)?;
    if !decoded && let Some(nodata) = tags::nodata(ifd) {
        for block in missing_blocks(ifd, bands) {
            let samples = Arc::make_mut(&mut image.samples);
            each_type!(samples, values => block.fill(values, layout.width, bands, nodata));
        }
    }
    Ok(image)
}

/// The `count` samples of a plane that has no directory of its own, in native byte order.
fn later_plane_bytes(
    file: &TiffFile,
    plane: &Plane,
    count: usize,
    bytes_per_sample: usize,
) -> Result<Vec<u8>> {
    let len = count * bytes_per_sample;
    let offsets = plane.ifd.strip_offsets().unwrap_or_default();
    // Without an offset, the read below fails.
    let first = offsets.first().copied().unwrap_or(u64::MAX);
    let skipped = (plane.after as u64).saturating_mul(len as u64);
    let start = first.saturating_add(skipped);
    let mut bytes = file.source().read_exact_at(start, len).map_err(damaged)?;
    let is_big_endian = file.byte_order() == ByteOrder::BigEndian;
    if is_big_endian != cfg!(target_endian = "big") {
        for sample in bytes.chunks_exact_mut(bytes_per_sample) {
            sample.reverse();
        }
    }
    Ok(bytes)
}

/// Samples from bytes in native order.
fn from_bytes(bytes: Vec<u8>, sample_format: u16, bytes_per_sample: usize) -> Result<Samples> {
    Ok(match (sample_format, bytes_per_sample) {
        (UNSIGNED, 1) => Samples::U8(bytes),
        (UNSIGNED, 2) => cast::<u16>(&bytes),
        (UNSIGNED, 4) => cast::<u32>(&bytes),
        (UNSIGNED, 8) => cast::<u64>(&bytes),
        (SIGNED, 1) => cast::<i8>(&bytes),
        (SIGNED, 2) => cast::<i16>(&bytes),
        (SIGNED, 4) => cast::<i32>(&bytes),
        (SIGNED, 8) => cast::<i64>(&bytes),
        (FLOAT, 2) => widen_halves(&bytes),
        (FLOAT, 4) => cast::<f32>(&bytes),
        (FLOAT, 8) => cast::<f64>(&bytes),
        _ => {
            return Err(Error::input(
                "this sample format is not supported; save the image as integers or real floats",
            ));
        }
    })
}

fn cast<T: Stored>(bytes: &[u8]) -> Samples {
    let samples = bytes.chunks_exact(size_of::<T>());
    T::wrap(samples.map(bytemuck::pod_read_unaligned).collect())
}

fn widen_halves(bytes: &[u8]) -> Samples {
    let (halves, _) = bytes.as_chunks();
    let widen = |&bytes: &[u8; 2]| half::f16::from_ne_bytes(bytes).to_f32();
    Samples::F32(halves.iter().map(widen).collect())
}

fn compression_name(code: u16) -> String {
    match code {
        2..=4 => "fax".into(),
        33003..=33005 | 34712 => "JPEG 2000".into(),
        34925 => "LZMA".into(),
        50002 | 52546 => "JPEG XL".into(),
        _ => format!("type {code}"),
    }
}

/// The part of an image that one tile or strip covers.
struct Block {
    rows: Range<usize>,
    columns: Range<usize>,
    bands: Range<usize>,
}

impl Block {
    /// Sets its samples to `nodata`, among those of an image of that `width` and `bands`.
    fn fill<T: Stored>(&self, values: &mut [T], width: usize, bands: usize, nodata: f64) {
        let marker = T::marker(nodata);
        for y in self.rows.clone() {
            for x in self.columns.clone() {
                let pixel = &mut values[(y * width + x) * bands..][..bands];
                pixel[self.bands.clone()].fill(marker);
            }
        }
    }
}

/// The blocks that a sparse file leaves out. The decoder gives zeros there.
fn missing_blocks(ifd: &Ifd, bands: usize) -> Vec<Block> {
    let width = ifd.width() as usize;
    let height = ifd.height() as usize;
    let block_width = ifd.tile_width().unwrap_or(ifd.width()).max(1) as usize;
    let block_height = ifd.tile_height().unwrap_or(ifd.rows_per_strip()).max(1) as usize;
    let across = width.div_ceil(block_width);
    let down = height.div_ceil(block_height);
    let is_planar = ifd.planar_configuration() == PLANAR;
    let layers = if is_planar { bands } else { 1 };
    let byte_counts = ifd.tile_byte_counts().or(ifd.strip_byte_counts());
    let byte_counts = byte_counts.unwrap_or_default().into_iter();

    let mut missing = Vec::new();
    for (index, byte_count) in byte_counts.take(across * down * layers).enumerate() {
        if byte_count != 0 {
            continue;
        }
        let left = index % across * block_width;
        let top = index / across % down * block_height;
        let band = index / across / down;
        missing.push(Block {
            rows: top..height.min(top + block_height),
            columns: left..width.min(left + block_width),
            bands: if is_planar { band..band + 1 } else { 0..bands },
        });
    }
    missing
}
