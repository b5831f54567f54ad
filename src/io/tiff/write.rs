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
use crate::io::failed;
use crate::raster::{Raster, Stored, each_type};
use crate::regions::Labels;

const SAMPLES_PER_STRIP: usize = 1 << 17;
/// Regions are long runs, which the fastest levels already squeeze well.
const DEFLATE_LEVEL: u32 = 2;

pub(in crate::io) fn write_image(out: impl Write + Seek, image: &Raster) -> Result<()> {
    let image = image.with_alpha_for_no_data();
    let has_color = image.bands() >= 3
        && !image.metadata.not_rgb
        && (image.is_rgb() || image.metadata.profile.is_some());
    let mut extras = vec![ExtraSample::Unspecified; image.bands() - if has_color { 3 } else { 1 }];
    extras.extend(image.alpha.as_ref().map(|_| ExtraSample::UnassociatedAlpha));
    let mut builder = builder(&image)
        .photometric(if has_color {
            Photometric::Rgb
        } else {
            Photometric::MinIsBlack
        })
        .extra_samples(extras);
    if let Some(profile) = &image.metadata.profile {
        builder = builder.tag(Tag::new(
            tags::PROFILE,
            TagValue::Undefined(profile.to_vec()),
        ));
    }
    if let Some(items) = &image.metadata.band_items {
        builder = builder.tag(Tag::new(
            tags::GDAL_METADATA,
            TagValue::Ascii(items.to_string()),
        ));
    }
    let marks_by_nan = image.sample_type().is_float() && image.mask().is_some();
    if let Some(nodata) = image
        .nodata
        .filter(|_| image.samples_mark_no_data())
        .or(marks_by_nan.then_some(f64::NAN))
    {
        let text = if nodata.abs() < 1e19 {
            nodata.to_string()
        } else {
            format!("{nodata:e}").to_lowercase()
        };
        builder = builder.tag(Tag::new(tags::NODATA, TagValue::Ascii(text)));
    }
    each_type!(&*image.interleaved(), values => write(out, builder, &image, values))
}

pub(in crate::io) fn write_labels(
    out: impl Write + Seek,
    image: &Raster,
    labels: &Labels,
) -> Result<()> {
    write(
        out,
        builder(image).tag(Tag::new(tags::NODATA, TagValue::Ascii("0".into()))),
        image,
        labels.as_slice(),
    )
}

fn builder(image: &Raster) -> ImageBuilder {
    let geo = image
        .metadata
        .geo
        .iter()
        .flat_map(|geo| tags::geo_tags(geo));
    geo.fold(
        ImageBuilder::new(image.width() as u32, image.height() as u32),
        ImageBuilder::tag,
    )
}

fn write<T: TiffWriteSample + Stored>(
    out: impl Write + Seek,
    builder: ImageBuilder,
    image: &Raster,
    values: &[T],
) -> Result<()> {
    let row = values.len() / image.height();
    let (samples_per_pixel, rows) = (
        (row / image.width()) as u16,
        SAMPLES_PER_STRIP.div_ceil(row),
    );
    let (compression, predictor) = (Compression::Deflate, Predictor::None);
    let builder = builder
        .sample_type::<T>()
        .samples_per_pixel(samples_per_pixel)
        .compression(compression)
        .strips(rows as u32);
    let compress = |(index, strip): (usize, &[T])| {
        let (byte_order, row_width_pixels, deflate_level) =
            (ByteOrder::LittleEndian, image.width(), Some(DEFLATE_LEVEL));
        let options = BlockEncodingOptions {
            byte_order,
            compression,
            predictor,
            samples_per_pixel,
            row_width_pixels,
            jpeg_options: None,
            jpeg_sampling: None,
            deflate_level,
        };
        compress_block(strip, options, index).map_err(failed)
    };
    let strips = values
        .par_chunks(rows * row)
        .enumerate()
        .map(compress)
        .collect::<Result<Vec<_>>>()?;
    let mut writer = TiffWriter::new(out, WriteOptions::auto()).map_err(failed)?;
    let handle = writer.add_image(builder).map_err(failed)?;
    strips
        .iter()
        .enumerate()
        .try_for_each(|(index, strip)| writer.write_block_raw(&handle, index, strip))
        .map_err(failed)?;
    writer.finish().map(drop).map_err(failed)
}
