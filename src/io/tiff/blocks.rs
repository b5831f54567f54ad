//! Assembles a plane's samples from its tiles or strips, which are decoded in parallel.

use tiff_reader::ByteOrder;
use tiff_reader::filters::fix_endianness_and_predict;

use super::codecs::Codec;
use super::directory::{Directory, TiffFile};
use super::layout::StorageLayout;
use super::tags;
use crate::error::Result;
use crate::io::errors::{cut_short, damaged, undecodable};
use crate::parallel;
use crate::raster::{Raster, Samples, Stored, copy_strided, with_type};

/// The most bytes that are read for one compressed TIFF tile or strip, as a multiple of its
/// uncompressed size, whatever length the file states. It was set by hand, well above what any
/// codec needs.
const WORST_EXPANSION: u64 = 16;
/// Extra bytes that may be read for a compressed TIFF tile or strip, to allow for a codec's
/// headers. They are added to a limit of [`WORST_EXPANSION`] times its uncompressed size. It was
/// set by hand.
const HEADER_SLACK: u64 = 1 << 16;

/// The file offset and stated length, in bytes, of each tile or strip of one TIFF image.
pub(super) struct Extents {
    offsets: Vec<u64>,
    byte_counts: Vec<u64>,
}

impl Extents {
    /// Reads the offset and length of each tile or strip from a TIFF directory's tags.
    pub fn new(directory: &Directory) -> Self {
        // A few writers list their tiles as strips.
        let either = |of_tiles, of_strips| match directory.has(of_tiles) {
            true => directory.integers(of_tiles),
            false => directory.integers(of_strips),
        };
        Self {
            offsets: either(tags::TILE_OFFSETS, tags::STRIP_OFFSETS),
            byte_counts: either(tags::TILE_BYTE_COUNTS, tags::STRIP_BYTE_COUNTS),
        }
    }

    /// Returns the file offset just past the tile or strip that ends last.
    pub fn end(&self) -> u64 {
        let blocks = self.offsets.iter().zip(&self.byte_counts);
        blocks
            .map(|(offset, count)| offset.saturating_add(*count))
            .max()
            .unwrap_or(0)
    }
}

/// The grid of tiles or strips in which one TIFF directory's image is stored.
struct Blocks<'a> {
    file: &'a TiffFile,
    layout: &'a StorageLayout,
    extents: Extents,
    /// Number of TIFF tiles across the image's width. It is 1 for an image in strips.
    across: usize,
    /// Number of TIFF tiles or strips down the image's height.
    down: usize,
}

/// Decodes the samples of the image that a TIFF `directory` describes, without interpreting their
/// colours.
///
/// ImageJ stores a large stack as many planes (2D images) in a row behind one directory, and
/// `planes_skipped` is the index of the one to read. Tiles or strips that a sparse file omits are
/// filled with `nodata`, or else zero.
pub(super) fn read(
    directory: &Directory,
    layout: &StorageLayout,
    planes_skipped: usize,
    nodata: Option<f64>,
) -> Result<Raster> {
    let mut blocks = Blocks {
        file: &directory.file,
        layout,
        extents: Extents::new(directory),
        across: layout.width.div_ceil(layout.block_width),
        down: layout.height.div_ceil(layout.block_height),
    };
    let plane_bytes = (layout.stored_bytes(layout.height) * blocks.layers()) as u64;
    for offset in &mut blocks.extents.offsets {
        *offset = offset.saturating_add(plane_bytes.saturating_mul(planes_skipped as u64));
    }
    blocks.check_extents()?;

    let mut fill = nodata.unwrap_or(0.0);
    if layout.is_half_float {
        fill = half::f16::from_f64(fill).to_bits().into();
    }
    let mut samples = Samples::zeros(
        layout.sample_type,
        layout.width * layout.height * layout.bands_read(),
    );
    let fill = with_type!(layout.sample_type, T => T::wrap(vec![T::cast(fill)]));
    blocks.read_into(samples.bytes_mut(), fill.bytes())?;
    if layout.is_half_float {
        samples = samples.widen_half_floats();
    }
    let image = Raster::from_samples(layout.width, layout.height, layout.bands_read(), samples)?;
    Ok(image.picked_from_file(layout.picked.as_deref()))
}

impl Blocks<'_> {
    /// Returns the number of tiles or strips that cover each pixel: the number of bands in a planar
    /// TIFF file, which stores each band apart, and otherwise 1.
    fn layers(&self) -> usize {
        self.layout.bands / self.layout.bands_per_block()
    }

    /// Fails if a tile or strip is not listed or lies past the end of the file, so that no memory
    /// is allocated for such an image.
    fn check_extents(&self) -> Result<()> {
        let count = self.across * self.down * self.layers();
        if self.extents.offsets.len() < count {
            return Err(damaged("it lists too few tiles or strips"));
        }
        for index in 0..count {
            if let Some([offset, len]) = self.extent(index)
                && offset.saturating_add(len.max(1)) > self.file.len()
            {
                return Err(cut_short());
            }
        }
        Ok(())
    }

    /// Returns how many pixel rows of the tile or strip with this `index` lie within the image.
    fn rows(&self, index: usize) -> usize {
        let top = index / self.across % self.down * self.layout.block_height;
        self.layout.block_height.min(self.layout.height - top)
    }

    /// Returns the file offset and the number of bytes to read for the tile or strip with this
    /// `index`, or `None` if a sparse file omits it.
    fn extent(&self, index: usize) -> Option<[u64; 2]> {
        let layout = self.layout;
        let offset = self.extents.offsets[index];
        let stated = self.extents.byte_counts.get(index).copied();
        // Writers of a single strip often leave its length 0 or wrong, and libtiff forgives that.
        let is_single = self.extents.offsets.len() == 1;
        if offset == 0 || (stated == Some(0) && !is_single) {
            return None;
        }
        let needed = layout.stored_bytes(self.rows(index)) as u64;
        let stated = stated.filter(|&len| len > 0);
        let len = match layout.codec {
            Codec::None if is_single => needed,
            Codec::None => stated.map_or(needed, |len| len.min(needed)),
            _ => {
                let whole = layout.stored_bytes(layout.block_height) as u64;
                let rest_of_file = self.file.len().saturating_sub(offset);
                stated
                    .unwrap_or(rest_of_file)
                    .min(WORST_EXPANSION * whole + HEADER_SLACK)
            }
        };
        Some([offset, len])
    }

    /// Decodes all tiles or strips into the bytes of `image`. Those that a sparse file omits are
    /// filled with the one sample whose bytes are `fill`.
    fn read_into(&self, image: &mut [u8], fill: &[u8]) -> Result<()> {
        let layout = self.layout;
        let row_bytes = layout.width * layout.bands_read() * layout.sample_type.size();
        let layers: Vec<usize> = match &layout.picked {
            Some(picked) if layout.is_planar => picked.clone(),
            _ => (0..self.layers()).collect(),
        };
        let rows_of_blocks = image.chunks_mut(layout.block_height * row_bytes);
        parallel::try_each(rows_of_blocks, |row, out| {
            for (band, layer) in layers.iter().enumerate() {
                for column in 0..self.across {
                    let index = (layer * self.down + row) * self.across + column;
                    let block = match self.extent(index) {
                        Some(extent) => self.decode(extent, self.rows(index))?,
                        None => fill.repeat(self.rows(index) * layout.samples_per_block_row()),
                    };
                    self.place(&block, column, band, out);
                }
            }
            Ok(())
        })
    }

    /// Copies a decoded tile or strip, `block`, from this `column` of the grid of tiles into `out`,
    /// the image rows that it covers, and drops what lies beyond the image. If the file stores each
    /// band apart, the samples go to the given `band`.
    fn place(&self, block: &[u8], column: usize, band: usize, out: &mut [u8]) {
        let layout = self.layout;
        let (bands, size) = (layout.bands_read(), layout.sample_type.size());
        let start = column * layout.block_width * bands * size;
        let out_rows = out.chunks_exact_mut(layout.width * bands * size);
        let block_rows = block.chunks_exact(layout.samples_per_block_row() * size);
        for (out, row) in out_rows.zip(block_rows) {
            let out = &mut out[start..];
            if layout.is_planar {
                copy_strided(size, row, 1, &mut out[band * size..], bands);
            } else if let Some(picked) = &layout.picked {
                for (band, stored_band) in picked.iter().enumerate() {
                    let source = &row[stored_band * size..];
                    copy_strided(size, source, layout.bands, &mut out[band * size..], bands);
                }
            } else {
                let len = row.len().min(out.len());
                out[..len].copy_from_slice(&row[..len]);
            }
        }
    }

    /// Reads and decompresses the tile or strip at this file offset and length. Returns the bytes
    /// of its first `rows` rows, as unpacked samples in native byte order.
    fn decode(&self, [offset, len]: [u64; 2], rows: usize) -> Result<Vec<u8>> {
        let layout = self.layout;
        let mut stored = self.file.read(offset, len)?;
        if layout.has_reversed_bits && !layout.codec.is_jpeg() {
            stored
                .iter_mut()
                .for_each(|byte| *byte = byte.reverse_bits());
        }
        let mut bytes = layout.codec.decode(stored, layout, rows)?;
        if bytes.len() < layout.stored_bytes(rows) {
            return Err(damaged("a tile or strip holds too few samples"));
        }
        if let Some(factors) = layout.subsampling {
            bytes = spread_chroma(&bytes, factors, [layout.block_width, rows]);
        }

        bytes.truncate(rows * layout.row_bytes());
        let byte_order = self.file.byte_order();
        let stored_rows = bytes.chunks_exact_mut(layout.row_bytes());
        if layout.is_packed() {
            let mut unpacked = Vec::new();
            for row in stored_rows {
                unpacked.extend_from_slice(unpack(row, layout, byte_order).bytes());
            }
            return Ok(unpacked);
        }
        if !layout.codec.gives_native_order() {
            let (bits, bands) = (layout.bits as u16, layout.bands_per_block() as u16);
            for row in stored_rows {
                fix_endianness_and_predict(row, bits, bands, byte_order, layout.predictor)
                    .map_err(undecodable)?;
            }
        }
        Ok(bytes)
    }
}

/// Expands one `row` of a TIFF tile or strip to 8-, 16- or 32-bit samples. The stored samples are
/// packed in up to 31 bits each, with the highest bit first.
fn unpack(row: &mut [u8], layout: &StorageLayout, byte_order: ByteOrder) -> Samples {
    let bits = layout.bits;
    // Of the packed depths, only 24 bits follow the file's byte order.
    if bits == 24 && byte_order == ByteOrder::LittleEndian {
        row.chunks_exact_mut(3).for_each(<[u8]>::reverse);
    }
    let mut bytes = row.iter();
    let mut window = 0u64;
    let mut held = 0;
    let values = (0..layout.samples_per_block_row()).map(|_| {
        while held < bits {
            window = window << 8 | u64::from(*bytes.next().unwrap_or(&0));
            held += 8;
        }
        held -= bits;
        (window >> held & ((1 << bits) - 1)) as f64
    });
    Samples::from_values(layout.sample_type, values)
}

/// Undoes chroma subsampling, and returns Y, Cb and Cr for each pixel of a TIFF tile or strip. Each
/// of the `groups` covers `across` × `down` pixels, and holds their Y values followed by one Cb and
/// one Cr.
fn spread_chroma(groups: &[u8], [across, down]: [usize; 2], [width, rows]: [usize; 2]) -> Vec<u8> {
    let lumas = across * down;
    let mut pixels = Vec::with_capacity(3 * width * rows);
    for y in 0..rows {
        for x in 0..width {
            let index = y / down * width.div_ceil(across) + x / across;
            let group = &groups[index * (lumas + 2)..];
            let luma = group[y % down * across + x % across];
            pixels.extend([luma, group[lumas], group[lumas + 1]]);
        }
    }
    pixels
}
