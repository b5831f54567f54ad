//! Writing TIFF, compressed, with the input's place, pixel size and credits.

use std::io::{Seek, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use rayon::prelude::*;
use tiff_reader::{ByteOrder, Tag, TagValue};
use tiff_writer::encoder::{patch_first_ifd, write_header, write_ifd};

use super::codecs::DEFLATE;
use super::tags::{self, extra_sample, photometric, sample_format};
use super::{exif, gdal};
use crate::error::Result;
use crate::io::errors::io_failure;
use crate::raster::{Raster, SampleType, Samples, Stored, each_type};
use crate::regions::Labels;

const SAMPLES_PER_STRIP: usize = 1 << 17;
/// Regions are long runs, which the fastest levels already squeeze well.
const DEFLATE_LEVEL: u32 = 2;
/// Strips of more bytes than this leave a classic file too little room for its tags.
const BIG_FROM: u64 = (1 << 32) - (1 << 27);
/// Samples are written as they lie in memory.
const BYTE_ORDER: ByteOrder = if cfg!(target_endian = "big") {
    ByteOrder::BigEndian
} else {
    ByteOrder::LittleEndian
};

pub(in crate::io) fn write_image(out: impl Write + Seek, image: &Raster) -> Result<()> {
    let image = image.with_alpha_for_no_data();
    let metadata = &image.metadata;
    let has_color =
        image.bands() >= 3 && !metadata.not_rgb && (image.is_rgb() || metadata.profile.is_some());
    let (meaning, color_bands) = if has_color {
        (photometric::RGB, 3)
    } else if metadata.is_inverted {
        (photometric::MIN_IS_WHITE, 1)
    } else {
        (photometric::MIN_IS_BLACK, 1)
    };
    let mut extras = vec![extra_sample::UNSPECIFIED; image.bands() - color_bands];
    if image.alpha.is_some() {
        extras.push(extra_sample::ALPHA);
    }
    let (mut main, below) = exif::credit_tags(metadata);
    main.push(short(tags::PHOTOMETRIC, meaning));
    if !extras.is_empty() {
        main.push(Tag::new(tags::EXTRA_SAMPLES, TagValue::Short(extras)));
    }
    if let Some(profile) = &metadata.profile {
        main.push(Tag::new(
            tags::PROFILE,
            TagValue::Undefined(profile.to_vec()),
        ));
    }
    if let Some(items) = &metadata.band_items {
        main.push(Tag::new(
            tags::GDAL_METADATA,
            TagValue::Ascii(items.to_string()),
        ));
    }
    main.extend(nodata_marker(&image).map(gdal::nodata_tag));
    let strips = match (&*image.interleaved(), packed_bits(&image)) {
        (Samples::U8(values), Some(bits)) => Strips::new(&image, values, bits)?,
        (samples, _) => each_type!(samples, values => Strips::whole(&image, values))?,
    };
    strips.write(out, &image, main, below)
}

pub(in crate::io) fn write_labels(
    out: impl Write + Seek,
    image: &Raster,
    labels: &Labels,
) -> Result<()> {
    let main = vec![
        short(tags::PHOTOMETRIC, photometric::MIN_IS_BLACK),
        gdal::nodata_tag(0.0),
    ];
    Strips::whole(image, labels.as_slice())?.write(out, image, main, Vec::new())
}

/// The value that the samples hold where there is no data, if they mark it.
fn nodata_marker(image: &Raster) -> Option<f64> {
    let stated = image.nodata.filter(|_| image.samples_mark_no_data());
    let marks_by_nan = image.sample_type().is_float() && image.mask().is_some();
    stated.or(marks_by_nan.then_some(f64::NAN))
}

/// The depth of an image that was stored in under 8 bits. In 8 it would show as black.
fn packed_bits(image: &Raster) -> Option<usize> {
    let levels = image.metadata.full_scale? as usize + 1;
    let holds_nodata = image.nodata.is_none_or(|nodata| nodata < levels as f64);
    let is_white_full = image.metadata.white.is_none();
    (levels.is_power_of_two() && holds_nodata && is_white_full).then(|| levels.ilog2() as usize)
}

fn short(code: u16, value: u16) -> Tag {
    Tag::new(code, TagValue::Short(vec![value]))
}

fn long(code: u16, value: usize) -> Tag {
    Tag::new(code, TagValue::Long(vec![value as u32]))
}

/// A positive number as a fraction, exact to about nine digits.
pub(super) fn rational(value: f64) -> TagValue {
    let fits = |&below: &u32| value * f64::from(below) <= f64::from(u32::MAX);
    let is_exact = |&below: &u32| (value * f64::from(below)).fract() == 0.0;
    let powers = (0..=9).map(|exponent| 10u32.pow(exponent)).take_while(fits);
    let below = powers.clone().find(is_exact).or(powers.last()).unwrap_or(1);
    TagValue::Rational(vec![[(value * f64::from(below)).round() as u32, below]])
}

/// An image's samples, compressed.
struct Strips {
    compressed: Vec<Vec<u8>>,
    rows_per_strip: usize,
    bands: usize,
    bits: usize,
    format: u16,
}

impl Strips {
    fn whole<T: Stored>(image: &Raster, values: &[T]) -> Result<Self> {
        Self::new(image, values, 8 * size_of::<T>())
    }

    fn new<T: Stored>(image: &Raster, values: &[T], bits: usize) -> Result<Self> {
        let samples_per_row = values.len() / image.height();
        let rows_per_strip = SAMPLES_PER_STRIP.div_ceil(samples_per_row);
        let compress = |strip: &[T]| {
            let bytes: &[u8] = bytemuck::cast_slice(strip);
            let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(DEFLATE_LEVEL));
            if bits < 8 {
                for row in bytes.chunks(samples_per_row) {
                    encoder.write_all(&pack(row, bits))?;
                }
            } else {
                encoder.write_all(bytes)?;
            }
            encoder.finish()
        };
        let strips = values
            .par_chunks(rows_per_strip * samples_per_row)
            .map(compress);
        let format = match T::TYPE {
            SampleType::F32 | SampleType::F64 => sample_format::FLOAT,
            SampleType::I8 | SampleType::I16 | SampleType::I32 | SampleType::I64 => {
                sample_format::SIGNED
            }
            _ => sample_format::UNSIGNED,
        };
        Ok(Self {
            compressed: strips.collect::<std::io::Result<_>>().map_err(io_failure)?,
            rows_per_strip,
            bands: samples_per_row / image.width(),
            bits,
            format,
        })
    }

    /// With the size and place of `image`, and further tags for the main and the EXIF directory.
    fn write(
        self,
        out: impl Write + Seek,
        image: &Raster,
        mut main: Vec<Tag>,
        below: Vec<Tag>,
    ) -> Result<()> {
        let lengths: Vec<u64> = self
            .compressed
            .iter()
            .map(|strip| strip.len() as u64)
            .collect();
        let mut writer = DirectoryWriter::new(out, lengths.iter().sum::<u64>() > BIG_FROM)?;
        let offsets = self.compressed.iter().map(|strip| writer.append(strip));
        let offsets = offsets.collect::<Result<_>>()?;
        let per_band = |code, value| Tag::new(code, TagValue::Short(vec![value; self.bands]));
        main.extend([
            long(tags::WIDTH, image.width()),
            long(tags::HEIGHT, image.height()),
            long(
                tags::ROWS_PER_STRIP,
                self.rows_per_strip.min(image.height()),
            ),
            short(tags::COMPRESSION, DEFLATE),
            short(tags::PLANAR_CONFIGURATION, 1),
            short(tags::SAMPLES_PER_PIXEL, self.bands as u16),
            per_band(tags::BITS_PER_SAMPLE, self.bits as u16),
            per_band(tags::SAMPLE_FORMAT, self.format),
            writer.words(tags::STRIP_OFFSETS, offsets),
            writer.words(tags::STRIP_BYTE_COUNTS, lengths),
        ]);
        main.extend(exif::size_tags(image.metadata.resolution.as_ref()));
        main.extend(
            image
                .metadata
                .geo
                .iter()
                .flat_map(|geo| gdal::geo_tags(geo)),
        );
        writer.finish(main, below)
    }
}

/// Samples of under 8 bits, one after another. Alpha fills its byte, and becomes opaque.
fn pack(row: &[u8], bits: usize) -> Vec<u8> {
    let largest = (1u8 << bits) - 1;
    let mut packed = vec![0; (row.len() * bits).div_ceil(8)];
    for (index, &sample) in row.iter().enumerate() {
        for bit in 0..bits {
            let place = index * bits + bit;
            let value = sample.min(largest) >> (bits - 1 - bit) & 1;
            packed[place / 8] |= value << (7 - place % 8);
        }
    }
    packed
}

/// A file of one image, with its directories last.
pub(super) struct DirectoryWriter<W> {
    out: W,
    is_big: bool,
    len: u64,
}

impl<W: Write + Seek> DirectoryWriter<W> {
    pub fn new(mut out: W, is_big: bool) -> Result<Self> {
        write_header(&mut out, BYTE_ORDER, is_big).map_err(io_failure)?;
        let len = out.stream_position().map_err(io_failure)?;
        Ok(Self { out, is_big, len })
    }

    /// Returns their offset.
    fn append(&mut self, bytes: &[u8]) -> Result<u64> {
        self.out.write_all(bytes).map_err(io_failure)?;
        self.len += bytes.len() as u64;
        Ok(self.len - bytes.len() as u64)
    }

    /// Offsets or lengths, as wide as the file's own.
    fn words(&self, code: u16, values: Vec<u64>) -> Tag {
        if self.is_big {
            return Tag::new(code, TagValue::Long8(values));
        }
        let narrow = values.into_iter().map(|value| value as u32);
        Tag::new(code, TagValue::Long(narrow.collect()))
    }

    /// Returns its offset, which is even, as it must be.
    fn directory(&mut self, mut all: Vec<Tag>) -> Result<u64> {
        if self.len % 2 == 1 {
            self.append(&[0])?;
        }
        all.sort_by_key(|tag| tag.code);
        let offsets = tags::STRIP_OFFSETS;
        let lengths = tags::STRIP_BYTE_COUNTS;
        let written = write_ifd(
            &mut self.out,
            BYTE_ORDER,
            self.is_big,
            &all,
            offsets,
            lengths,
            0,
        );
        self.len = self.out.stream_position().map_err(io_failure)?;
        Ok(written.map_err(io_failure)?.ifd_offset)
    }

    /// Writes the main directory, and the EXIF directory `below` it unless that is empty.
    pub fn finish(mut self, mut main: Vec<Tag>, below: Vec<Tag>) -> Result<()> {
        if !below.is_empty() {
            let offset = self.directory(below)?;
            main.push(self.words(tags::EXIF_DIRECTORY, vec![offset]));
        }
        let offset = self.directory(main)?;
        patch_first_ifd(&mut self.out, 0, BYTE_ORDER, self.is_big, offset).map_err(io_failure)
    }
}
