//! Writes deflate-compressed TIFF files, with the input's georeferencing, resolution and credits.

use std::io::{Seek, Write};
use std::ops::Range;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use tiff_reader::{Tag, TagValue};

use super::codecs::DEFLATE;
use super::directory_writer::{self, HEADER_BYTES, Pending};
use super::stack_writer::{PageFormat, Stacks};
use super::tags::{self, extra_sample, photometric, sample_format};
use super::{exif, gdal};
use crate::error::Result;
use crate::io::checksum::BLANK_CHECKSUM;
use crate::io::errors::io_failure;
use crate::io::whole_file::ReadWriteSeek;
use crate::parallel;
use crate::raster::{Raster, SampleType, Samples};

/// Roughly the number of samples in a strip, which is the unit of parallel compression. It was set
/// by hand; larger strips compress slightly better and share the work less evenly.
const SAMPLES_PER_STRIP: usize = 1 << 17;
/// The deflate compression level of written TIFF files, from 0 to 9. Segmented images have long
/// runs of equal samples, which the fastest levels already compress well; a higher level takes
/// longer.
const DEFLATE_LEVEL: u32 = 2;

/// Writes a TIFF file of one or more pages. Each page's samples are written at once, and all
/// directories by [`Self::finish`].
#[derive(Default)]
pub(in crate::io) struct Writer {
    /// Number of bytes written so far.
    len: u64,
    /// The sets of tags for the TIFF directories that are still to be written. Consecutive
    /// directories with equal tags share one set, so that a long stack needs only a few bytes of
    /// memory for each.
    tags: Vec<Pending>,
    /// One entry for each TIFF directory to be written: the index of its set in `tags`, and the
    /// range of `strips` that holds its samples.
    planes: Vec<(usize, Range<usize>)>,
    /// The offset and length of each strip in the file.
    strips: Vec<[u64; 2]>,
    stacks: Stacks,
}

/// Returns whether each band of `image` is written as a TIFF directory of its own, as it is for a
/// microscopy image that is not RGB and has no alpha. ImageJ opens channels only in that form,
/// which cannot hold alpha.
fn has_planes(image: &Raster) -> bool {
    image.metadata.microscopy.is_some() && !image.is_rgb() && image.alpha.is_none()
}

/// Returns a message for each property that results for `image` would lose when written as TIFF.
pub(in crate::io) fn losses(image: &Raster) -> Vec<String> {
    let loss = "ImageJ and OME cannot mark pixels with no data, so they are written as zero";
    Vec::from_iter((has_planes(image) && image.needs_alpha_for_no_data()).then(|| loss.into()))
}

impl Writer {
    /// Appends `image` to the file as a page.
    pub fn add_image(&mut self, out: &mut dyn ReadWriteSeek, image: &Raster) -> Result<()> {
        if !has_planes(image) {
            let image = image.with_alpha_for_no_data();
            let samples = image.bands() + usize::from(image.alpha.is_some());
            self.start_page(&image, image.sample_type(), vec![String::new()], samples);
            return self.add_plane(out, &image, encoded(&image)?);
        }
        let name = |band| image.band_name(band).unwrap_or_default().into();
        let names = (0..image.bands()).map(name).collect();
        self.start_page(image, image.sample_type(), names, 1);
        for band in image.samples.bands(image.bands()) {
            let mut plane = image.with_bands(1, Samples::interleave(&[band]));
            plane.metadata.band_names = Default::default();
            plane.metadata.band_items = None;
            self.add_plane(out, &plane, encoded(&plane)?)?;
        }
        Ok(())
    }

    /// Appends a page of 32-bit `labels`, with the size and georeferencing of `image`. Label 0 is
    /// declared as no data.
    pub fn add_labels(
        &mut self,
        out: &mut dyn ReadWriteSeek,
        image: &Raster,
        labels: &[u32],
    ) -> Result<()> {
        self.start_page(image, SampleType::U32, vec![String::new()], 1);
        let tags = Pending {
            main: vec![
                short(tags::PHOTOMETRIC, photometric::MIN_IS_BLACK),
                gdal::nodata_tag(0.0),
            ],
            ..Pending::default()
        };
        let strips = Strips::new(image, bytemuck::cast_slice(labels), SampleType::U32, None)?;
        self.add_plane(out, image, (strips, tags))
    }

    /// Records the size, type and channels of the next page, for the ImageJ or OME description that
    /// is written at the end. The page has one TIFF directory for each of the channel `names`.
    fn start_page(
        &mut self,
        image: &Raster,
        sample_type: SampleType,
        names: Vec<String>,
        samples_per_plane: usize,
    ) {
        let layout = PageFormat {
            size: [image.width(), image.height()],
            sample_type,
            names,
            samples_per_plane,
        };
        self.stacks.add_page(image, layout);
    }

    /// Writes the compressed strips of one TIFF directory, and keeps its tags to be written when
    /// the file is finished. `image` gives its size, resolution and georeferencing.
    fn add_plane(
        &mut self,
        out: &mut dyn ReadWriteSeek,
        image: &Raster,
        (strips, mut directory): (Strips, Pending),
    ) -> Result<()> {
        if self.len == 0 {
            out.write_all(&[0; HEADER_BYTES]).map_err(io_failure)?;
            self.len = HEADER_BYTES as u64;
        }
        for strip in &strips.compressed {
            out.write_all(strip).map_err(io_failure)?;
            self.strips.push([self.len, strip.len() as u64]);
            self.len += strip.len() as u64;
        }
        directory.main.extend(strips.tags(image));
        if self.planes.is_empty() {
            directory.main.push(exif::software_tag(BLANK_CHECKSUM));
        } else {
            directory.main.retain(|tag| tag.code != tags::DESCRIPTION);
        }
        // The first plane's tags gain the description, and so are not shared.
        if self.planes.len() < 2 || self.tags.last() != Some(&directory) {
            self.tags.push(directory);
        }
        let plane_strips = self.strips.len() - strips.compressed.len()..self.strips.len();
        self.planes.push((self.tags.len() - 1, plane_strips));
        Ok(())
    }

    /// Completes the file by writing the header and all directories.
    pub fn finish(mut self, out: impl Write + Seek) -> Result<()> {
        if let Some((first, description)) = self.tags.first_mut().zip(self.stacks.tags()) {
            first.main.retain(|tag| tag.code != tags::DESCRIPTION);
            first.main.extend(description);
        }
        let directory =
            |(tags, strips): (usize, Range<usize>)| (self.tags[tags].clone(), &self.strips[strips]);
        directory_writer::finish(out, self.planes.into_iter().map(directory))
    }
}

/// Compresses an image into strips, and returns them with the tags for its colours, alpha, credits
/// and no-data value.
fn encoded(image: &Raster) -> Result<(Strips, Pending)> {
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
    main.extend(gdal::band_tag(image));
    main.extend(nodata_marker(image).map(gdal::nodata_tag));
    let sample_type = image.sample_type();
    let bits = packed_bits(image).filter(|_| sample_type == SampleType::U8);
    let strips = Strips::new(image, image.interleaved().bytes(), sample_type, bits)?;
    Ok((strips, Pending { main, below }))
}

/// Returns the no-data value to declare for `image`: its own if the samples can hold that, or NaN
/// for masked floats.
fn nodata_marker(image: &Raster) -> Option<f64> {
    let stated = image.nodata.filter(|_| image.samples_mark_no_data());
    let marks_by_nan = image.sample_type().is_float() && image.mask().is_some();
    stated.or(marks_by_nan.then_some(f64::NAN))
}

/// Returns the bit depth of an image whose file had fewer bits than its sample type, if it can be
/// written at that depth again. At the full depth it would display as nearly black.
fn packed_bits(image: &Raster) -> Option<usize> {
    let levels = image.metadata.full_scale? as usize + 1;
    let holds_nodata = image.nodata.is_none_or(|nodata| nodata < levels as f64);
    let is_white_full = image.metadata.white.is_none();
    (levels.is_power_of_two() && holds_nodata && is_white_full).then(|| levels.ilog2() as usize)
}

/// Returns a tag that holds one 16-bit value.
fn short(code: u16, value: u16) -> Tag {
    Tag::new(code, TagValue::Short(vec![value]))
}

/// Returns a tag that holds one 32-bit value.
fn long(code: u16, value: usize) -> Tag {
    Tag::new(code, TagValue::Long(vec![value as u32]))
}

/// The samples of one TIFF directory, compressed in strips, with the strip height, bands, bit depth
/// and sample format that its tags must state.
struct Strips {
    compressed: Vec<Vec<u8>>,
    rows_per_strip: usize,
    bands: usize,
    bits: usize,
    format: u16,
}

impl Strips {
    /// Compresses the `bytes` of interleaved samples for a plane of the size of `image`. If
    /// `packed_bits` is under 8, the samples are packed to that depth first.
    fn new(
        image: &Raster,
        bytes: &[u8],
        sample_type: SampleType,
        packed_bits: Option<usize>,
    ) -> Result<Self> {
        let bits = packed_bits.unwrap_or(8 * sample_type.size());
        let row_bytes = bytes.len() / image.height();
        let samples_per_row = row_bytes / sample_type.size();
        let rows_per_strip = SAMPLES_PER_STRIP.div_ceil(samples_per_row);
        let compress = |bytes: &[u8]| {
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
        let strips = Vec::from_iter(bytes.chunks(rows_per_strip * row_bytes));
        let strips = parallel::map(strips.len(), &|index| compress(strips[index])).into_iter();
        let format = match sample_type {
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

    /// Returns the tags that describe the strips, with the size, resolution and georeferencing of
    /// `image`.
    fn tags(&self, image: &Raster) -> Vec<Tag> {
        let per_band = |code, value| Tag::new(code, TagValue::Short(vec![value; self.bands]));
        let mut all = vec![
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
        ];
        all.extend(exif::size_tags(image.metadata.resolution.as_ref()));
        all.extend(
            image
                .metadata
                .geo
                .iter()
                .flat_map(|geo| gdal::geo_tags(geo)),
        );
        all
    }
}

/// Packs a row of samples into `bits` bits each, with the highest bit first. Larger values, such as
/// opaque alpha, are clamped.
fn pack(row: &[u8], bits: usize) -> Vec<u8> {
    let largest = (1u8 << bits) - 1;
    let mut packed = vec![0; (row.len() * bits).div_ceil(8)];
    for (index, &sample) in row.iter().enumerate() {
        for bit in 0..bits {
            let position = index * bits + bit;
            let value = sample.min(largest) >> (bits - 1 - bit) & 1;
            packed[position / 8] |= value << (7 - position % 8);
        }
    }
    packed
}
