//! Writing TIFF, compressed, with the input's georeferencing.

use std::io::{Seek, Write};

use rayon::prelude::*;
use tiff_reader::constants::{
    Compression, ExtraSample, PhotometricInterpretation as Photometric, Predictor,
};
use tiff_reader::{ByteOrder, Tag, TagValue};
use tiff_writer::compress::{BlockEncodingOptions, compress_block};
use tiff_writer::{ImageBuilder, TiffWriteSample, TiffWriter, WriteOptions};

use super::tags;
use crate::error::Result;
use crate::io::errors::failed;
use crate::raster::{Raster, Stored, each_type};
use crate::regions::Labels;

const SAMPLES_PER_STRIP: usize = 1 << 17;
/// Regions are long runs, which the fastest levels already squeeze well.
const DEFLATE_LEVEL: u32 = 2;
/// A no-data value this large is no 64-bit signed integer, and is written with an exponent.
const EXPONENT_FROM: f64 = 1e19;

pub(in crate::io) fn write_image(out: impl Write + Seek, image: &Raster) -> Result<()> {
    let image = image.with_alpha_for_no_data();
    let has_color = image.bands() >= 3
        && !image.metadata.not_rgb
        && (image.is_rgb() || image.metadata.profile.is_some());
    let (photometric, color_bands) = if has_color {
        (Photometric::Rgb, 3)
    } else {
        (Photometric::MinIsBlack, 1)
    };
    let mut extras = vec![ExtraSample::Unspecified; image.bands() - color_bands];
    if image.alpha.is_some() {
        extras.push(ExtraSample::UnassociatedAlpha);
    }
    let mut builder = builder(&image)
        .photometric(photometric)
        .extra_samples(extras);
    if let Some(profile) = &image.metadata.profile {
        let value = TagValue::Undefined(profile.to_vec());
        builder = builder.tag(Tag::new(tags::PROFILE, value));
    }
    if let Some(items) = &image.metadata.band_items {
        let value = TagValue::Ascii(items.to_string());
        builder = builder.tag(Tag::new(tags::GDAL_METADATA, value));
    }
    if let Some(nodata) = nodata_marker(&image) {
        builder = builder.tag(nodata_tag(nodata));
    }
    each_type!(&*image.interleaved(), values => write(out, builder, &image, values))
}

pub(in crate::io) fn write_labels(
    out: impl Write + Seek,
    image: &Raster,
    labels: &Labels,
) -> Result<()> {
    let builder = builder(image).tag(nodata_tag(0.0));
    write(out, builder, image, labels.as_slice())
}

/// The value that the samples hold where there is no data, if they mark it.
fn nodata_marker(image: &Raster) -> Option<f64> {
    let stated = image.nodata.filter(|_| image.samples_mark_no_data());
    let marks_by_nan = image.sample_type().is_float() && image.mask().is_some();
    stated.or(marks_by_nan.then_some(f64::NAN))
}

fn nodata_tag(nodata: f64) -> Tag {
    let text = if nodata.abs() < EXPONENT_FROM {
        nodata.to_string()
    } else {
        format!("{nodata:e}").to_lowercase()
    };
    Tag::new(tags::NODATA, TagValue::Ascii(text))
}

/// A directory with the size and the georeferencing of `image`.
fn builder(image: &Raster) -> ImageBuilder {
    let mut builder = ImageBuilder::new(image.width() as u32, image.height() as u32);
    if let Some(geo) = &image.metadata.geo {
        for tag in tags::geo_tags(geo) {
            builder = builder.tag(tag);
        }
    }
    builder
}

fn write<T: TiffWriteSample + Stored>(
    out: impl Write + Seek,
    builder: ImageBuilder,
    image: &Raster,
    values: &[T],
) -> Result<()> {
    let samples_per_row = values.len() / image.height();
    let samples_per_pixel = (samples_per_row / image.width()) as u16;
    let rows_per_strip = SAMPLES_PER_STRIP.div_ceil(samples_per_row);
    let compression = Compression::Deflate;
    let builder = builder
        .sample_type::<T>()
        .samples_per_pixel(samples_per_pixel)
        .compression(compression)
        .strips(rows_per_strip as u32);
    let compress = |(index, strip): (usize, &[T])| {
        let options = BlockEncodingOptions {
            byte_order: ByteOrder::LittleEndian,
            compression,
            predictor: Predictor::None,
            samples_per_pixel,
            row_width_pixels: image.width(),
            jpeg_options: None,
            jpeg_sampling: None,
            deflate_level: Some(DEFLATE_LEVEL),
        };
        compress_block(strip, options, index).map_err(failed)
    };
    let strips = values
        .par_chunks(rows_per_strip * samples_per_row)
        .enumerate()
        .map(compress)
        .collect::<Result<Vec<_>>>()?;
    let mut writer = TiffWriter::new(out, WriteOptions::auto()).map_err(failed)?;
    let handle = writer.add_image(builder).map_err(failed)?;
    for (index, strip) in strips.iter().enumerate() {
        writer
            .write_block_raw(&handle, index, strip)
            .map_err(failed)?;
    }
    writer.finish().map(drop).map_err(failed)
}
