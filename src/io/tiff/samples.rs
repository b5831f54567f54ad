//! The samples of one plane.

use std::ops::Range;

use tiff_reader::constants::Compression;
use tiff_reader::{ByteOrder, Ifd, TiffFile};

use super::pages::Plane;
use super::tags;
use crate::error::{Error, Result};
use crate::io::damaged;
use crate::io::read::unsupported;
use crate::raster::{Raster, Samples, Stored, each_type};

/// The samples as stored, or `decoded` to grey or RGB.
pub(super) fn samples(file: &TiffFile, plane: &Plane, decoded: bool) -> Result<Raster> {
    fn cast<T: Stored>(bytes: &[u8]) -> Samples {
        T::wrap(
            bytes
                .chunks_exact(size_of::<T>())
                .map(bytemuck::pod_read_unaligned)
                .collect(),
        )
    }
    let ifd = plane.ifd;
    if Compression::from_code(ifd.compression()).is_none() {
        return Err(unsupported(&format!(
            "TIFF with {} compression",
            compression_name(ifd.compression())
        )));
    }
    let layout = if decoded {
        ifd.decoded_raster_layout()
    } else {
        ifd.raster_layout()
    }
    .map_err(damaged)?;
    let bytes = match (plane.after, decoded) {
        (0, true) => file
            .read_decoded_image_bytes_from_ifd(ifd)
            .map_err(damaged)?,
        (0, false) => file.read_image_bytes_from_ifd(ifd).map_err(damaged)?,
        (after, _) => {
            let len =
                layout.width * layout.height * layout.samples_per_pixel * layout.bytes_per_sample;
            let first = ifd
                .strip_offsets()
                .and_then(|offsets| offsets.first().copied())
                .unwrap_or(u64::MAX);
            let start = first.saturating_add((after as u64).saturating_mul(len as u64));
            let mut bytes = file.source().read_exact_at(start, len).map_err(damaged)?;
            if (file.byte_order() == ByteOrder::BigEndian) != cfg!(target_endian = "big") {
                bytes
                    .chunks_exact_mut(layout.bytes_per_sample)
                    .for_each(<[u8]>::reverse);
            }
            bytes
        }
    };
    let samples = match (layout.sample_format, layout.bytes_per_sample) {
        (1, 1) => Samples::U8(bytes),
        (1, 2) => cast::<u16>(&bytes),
        (1, 4) => cast::<u32>(&bytes),
        (1, 8) => cast::<u64>(&bytes),
        (2, 1) => cast::<i8>(&bytes),
        (2, 2) => cast::<i16>(&bytes),
        (2, 4) => cast::<i32>(&bytes),
        (2, 8) => cast::<i64>(&bytes),
        (3, 2) => Samples::F32(
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|&bytes| half::f16::from_ne_bytes(bytes).to_f32())
                .collect(),
        ),
        (3, 4) => cast::<f32>(&bytes),
        (3, 8) => cast::<f64>(&bytes),
        _ => {
            return Err(Error::input(
                "this sample format is not supported; save the image as integers or real floats",
            ));
        }
    };
    let mut image = Raster::from_samples(
        layout.width,
        layout.height,
        layout.samples_per_pixel,
        samples,
    )?;
    if let Some(nodata) = tags::nodata(ifd).filter(|_| !decoded) {
        let (width, bands) = (image.width(), image.bands());
        for [rows, columns, own] in missing_blocks(ifd, bands) {
            let pixels = rows.flat_map(|y| columns.clone().map(move |x| y * width + x));
            let indices =
                pixels.flat_map(|pixel| own.clone().map(move |band| pixel * bands + band));
            each_type!(std::sync::Arc::make_mut(&mut image.samples), values => fill(values, indices, nodata));
        }
    }
    Ok(image)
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

fn fill<T: Stored>(values: &mut [T], indices: impl Iterator<Item = usize>, nodata: f64) {
    let sample = T::marker(nodata);
    indices.for_each(|index| values[index] = sample);
}

/// The rows, columns and bands of each block that a sparse file leaves out. The decoder gives zeros there.
fn missing_blocks(ifd: &Ifd, bands: usize) -> impl Iterator<Item = [Range<usize>; 3]> {
    let (width, height) = (ifd.width() as usize, ifd.height() as usize);
    let wide = ifd.tile_width().unwrap_or(ifd.width()).max(1) as usize;
    let tall = ifd.tile_height().unwrap_or(ifd.rows_per_strip()).max(1) as usize;
    let (across, down, is_planar) = (
        width.div_ceil(wide),
        height.div_ceil(tall),
        ifd.planar_configuration() == 2,
    );
    let counts = ifd
        .tile_byte_counts()
        .or(ifd.strip_byte_counts())
        .unwrap_or_default();
    let blocks = counts
        .into_iter()
        .take(across * down * if is_planar { bands } else { 1 })
        .enumerate();
    blocks.filter(|block| block.1 == 0).map(move |(block, _)| {
        let (x, y, band) = (
            block % across * wide,
            block / across % down * tall,
            block / across / down,
        );
        [
            y..height.min(y + tall),
            x..width.min(x + wide),
            if is_planar { band..band + 1 } else { 0..bands },
        ]
    })
}
