//! Reads and validates the tags that say how a directory's samples are stored.

use super::codecs::Codec;
use super::directory::Directory;
use super::tags::{self, photometric, sample_format};
use crate::error::Result;
use crate::io::errors::{damaged, unsupported};
use crate::io::request::ReadRequest;
use crate::raster::SampleType;

/// The value of TIFF's `PlanarConfiguration` tag for a file in which each band is stored apart, in
/// tiles or strips of its own.
const PLANAR: u16 = 2;
/// The value of `FillOrder` for a file in which each byte's lowest bit comes first.
const LOWEST_BIT_FIRST: u16 = 2;

/// How the samples of one TIFF directory's image are stored: their size, type, compression and
/// division into tiles or strips.
pub(super) struct StorageLayout {
    pub width: usize,
    pub height: usize,
    pub bands: usize,
    /// Indices of the bands to read, or `None` if all are read.
    pub picked: Option<Vec<usize>>,
    /// Number of bits in a stored sample.
    pub bits: usize,
    /// The narrowest type that holds a sample. For half floats it is `U16`, which holds their bits.
    pub sample_type: SampleType,
    pub is_half_float: bool,
    /// The value of `PhotometricInterpretation`, which names the colour space.
    pub photometric: u16,
    pub codec: Codec,
    /// The value of `Predictor`: 1 for none, 2 for horizontal differences, and 3 for floating
    /// point.
    pub predictor: u16,
    pub has_reversed_bits: bool,
    pub is_planar: bool,
    /// Width of a tile in pixels, or of the image if it is stored in strips.
    pub block_width: usize,
    /// Height of a tile or a strip in pixels.
    pub block_height: usize,
    /// The width and height of the group of pixels that shares one Cb and one Cr. It is `None` if
    /// there is no subsampling, or the codec undoes it.
    pub subsampling: Option<[usize; 2]>,
}

impl StorageLayout {
    /// Reads how the samples are stored from a TIFF directory's tags. Fails if that is not
    /// supported, or if the image would be over the request's size limits. `planes` is the number
    /// of such directories that will be joined as the channels of one image.
    pub fn new(directory: &Directory, planes: usize, request: &ReadRequest) -> Result<Self> {
        directory.check_is_whole()?;
        let size = |code| directory.integer::<usize>(code);
        let (width, height) = size(tags::WIDTH)
            .zip(size(tags::HEIGHT))
            .ok_or_else(|| damaged("it states no size"))?;
        let bands = size(tags::SAMPLES_PER_PIXEL).unwrap_or(1);
        let block_width = size(tags::TILE_WIDTH).unwrap_or(width);
        let strip_height = size(tags::ROWS_PER_STRIP).filter(|rows| (1..height).contains(rows));
        let block_height = size(tags::TILE_HEIGHT).or(strip_height).unwrap_or(height);
        let picked = request.picked_bands(bands)?;
        let kept = picked.as_ref().map_or(bands, Vec::len);
        request.admit(width, height, kept.saturating_mul(planes))?;
        // A tile may be larger than its image.
        request.admit(block_width, block_height, kept)?;
        if picked.is_some() && directory.integer(tags::PLANAR_CONFIGURATION) != Some(PLANAR) {
            // Each block is decoded with all its bands.
            request.admit(
                block_width.saturating_mul(bands.div_ceil(4)),
                block_height,
                1,
            )?;
        }
        if size(tags::IMAGE_DEPTH).is_some_and(|depth| depth > 1) {
            return Err(unsupported("TIFF with a volume in each page"));
        }

        let codec = Codec::new(directory)?;
        let bits = bits(directory, bands)?;
        let format = directory
            .integer(tags::SAMPLE_FORMAT)
            .unwrap_or(sample_format::UNSIGNED);
        let unstated = if codec.is_fax() {
            photometric::MIN_IS_WHITE
        } else {
            photometric::MIN_IS_BLACK
        };
        let predictor = directory
            .integer(tags::PREDICTOR)
            .filter(|_| codec.takes_predictor());
        let mut layout = Self {
            width,
            height,
            bands,
            picked,
            bits,
            sample_type: sample_type(format, bits)?,
            is_half_float: format == sample_format::FLOAT && bits == 16,
            photometric: directory.integer(tags::PHOTOMETRIC).unwrap_or(unstated),
            codec,
            predictor: predictor.unwrap_or(1).max(1),
            has_reversed_bits: directory.integer(tags::FILL_ORDER) == Some(LOWEST_BIT_FIRST),
            is_planar: directory.integer(tags::PLANAR_CONFIGURATION) == Some(PLANAR) && bands > 1,
            block_width,
            block_height,
            subsampling: None,
        };
        layout.subsampling = layout.subsampling(directory)?;
        if layout.predictor != 1 && (layout.is_packed() || layout.subsampling.is_some()) {
            return Err(unsupported("TIFF with a predictor on packed samples"));
        }
        Ok(layout)
    }

    /// Returns the chroma subsampling that the reader itself must undo, and fails if it cannot.
    fn subsampling(&self, directory: &Directory) -> Result<Option<[usize; 2]>> {
        if self.photometric != photometric::Y_CB_CR || self.bands < 3 || self.codec.is_jpeg() {
            return Ok(None);
        }
        let factors = match directory.integers(tags::CHROMA_SUBSAMPLING)[..] {
            [1, 1] => return Ok(None),
            [across @ (1 | 2 | 4), down @ (1 | 2 | 4)] => [across as usize, down as usize],
            _ => [2, 2],
        };
        if self.is_planar || self.bands != 3 || self.bits != 8 {
            return Err(unsupported(
                "TIFF with subsampled colour other than 8-bit, interleaved YCbCr",
            ));
        }
        Ok(Some(factors))
    }

    /// Returns whether samples are stored in fewer bits than they take in memory, as 12-bit samples
    /// are when they are read as 16-bit.
    pub fn is_packed(&self) -> bool {
        self.bits != 8 * self.sample_type.size()
    }

    /// Returns the number of bands in the decoded image.
    pub fn bands_read(&self) -> usize {
        self.picked.as_ref().map_or(self.bands, Vec::len)
    }

    /// Returns the number of bands that one tile or strip holds.
    pub fn bands_per_block(&self) -> usize {
        if self.is_planar { 1 } else { self.bands }
    }

    /// Returns the number of samples in one row of a tile or strip.
    pub fn samples_per_block_row(&self) -> usize {
        self.block_width * self.bands_per_block()
    }

    /// Returns the number of bytes in one row of a tile or strip before compression. Each row
    /// starts on a new byte.
    pub fn row_bytes(&self) -> usize {
        (self.samples_per_block_row() * self.bits).div_ceil(8)
    }

    /// Returns the number of bytes in the first `rows` rows of a tile or strip before compression.
    pub fn stored_bytes(&self, rows: usize) -> usize {
        match self.subsampling {
            None => rows * self.row_bytes(),
            Some([across, down]) => {
                self.block_width.div_ceil(across) * rows.div_ceil(down) * (across * down + 2)
            }
        }
    }
}

/// Returns the number of bits in a sample, and fails unless it is the same for all `bands`.
fn bits(directory: &Directory, bands: usize) -> Result<usize> {
    let all = directory.shorts(tags::BITS_PER_SAMPLE);
    let first = all.first().copied().unwrap_or(1);
    if all.iter().take(bands).any(|&bits| bits != first) {
        return Err(unsupported("TIFF with bands of different depths"));
    }
    Ok(first.into())
}

/// Returns the narrowest type that holds samples of this TIFF `SampleFormat` and number of `bits`.
fn sample_type(format: u16, bits: usize) -> Result<SampleType> {
    use sample_format::{FLOAT, SIGNED, UNDEFINED, UNSIGNED};
    Ok(match (format, bits) {
        (UNSIGNED | UNDEFINED, 1..=8) => SampleType::U8,
        (UNSIGNED | UNDEFINED, 9..=16) | (FLOAT, 16) => SampleType::U16,
        (UNSIGNED | UNDEFINED, 17..=32) => SampleType::U32,
        (UNSIGNED | UNDEFINED, 64) => SampleType::U64,
        (SIGNED, 8) => SampleType::I8,
        (SIGNED, 16) => SampleType::I16,
        (SIGNED, 32) => SampleType::I32,
        (SIGNED, 64) => SampleType::I64,
        (FLOAT, 32) => SampleType::F32,
        (FLOAT, 64) => SampleType::F64,
        _ => {
            let samples = match format {
                FLOAT => format!("{bits}-bit floats"),
                SIGNED => format!("signed {bits}-bit samples"),
                UNSIGNED | UNDEFINED => format!("{bits}-bit samples"),
                _ => "complex samples".into(),
            };
            return Err(unsupported(format_args!("TIFF with {samples}")));
        }
    })
}
