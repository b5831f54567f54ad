//! From a plane's tiles or strips to its samples.

use tiff_reader::ByteOrder;
use tiff_reader::filters::fix_endianness_and_predict;

use super::codecs::Codec;
use super::directory::{Directory, File};
use super::layout::Layout;
use super::tags;
use crate::error::Result;
use crate::io::errors::{cut_short, damaged, undecodable};
use crate::parallel;
use crate::raster::{Raster, Samples, Stored, each_type};

/// No codec needs more bytes than this many times a block's own, and this slack for its headers.
const WORST_EXPANSION: u64 = 16;
const HEADER_SLACK: u64 = 1 << 16;

/// Where each block lies in the file.
pub(super) struct Extents {
    offsets: Vec<u64>,
    byte_counts: Vec<u64>,
}

impl Extents {
    pub fn new(directory: &Directory) -> Self {
        // A few writers list their tiles as strips.
        let either = |of_tiles, of_strips| {
            directory.integers(if directory.has(of_tiles) {
                of_tiles
            } else {
                of_strips
            })
        };
        Self {
            offsets: either(tags::TILE_OFFSETS, tags::STRIP_OFFSETS),
            byte_counts: either(tags::TILE_BYTE_COUNTS, tags::STRIP_BYTE_COUNTS),
        }
    }

    /// The offset after the last block.
    pub fn end(&self) -> u64 {
        let blocks = self.offsets.iter().zip(&self.byte_counts);
        blocks
            .map(|(offset, count)| offset.saturating_add(*count))
            .max()
            .unwrap_or(0)
    }
}

struct Blocks<'a> {
    file: &'a File,
    layout: &'a Layout,
    extents: Extents,
    across: usize,
    down: usize,
}

/// The samples as stored. With `planes_skipped`, those of a later plane that has no directory of
/// its own. Blocks that a sparse file leaves out hold `nodata`, or zero.
pub(super) fn read(
    directory: &Directory,
    layout: &Layout,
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
    each_type!(&mut samples, values => blocks.read_into(values, fill))?;
    if let Samples::U16(bits) = &samples
        && layout.is_half_float
    {
        let widen = |&bits: &u16| half::f16::from_bits(bits).to_f32();
        samples = Samples::F32(bits.iter().map(widen).collect());
    }
    let image = Raster::from_samples(layout.width, layout.height, layout.bands_read(), samples)?;
    Ok(image.picked_from_file(layout.picked.as_deref()))
}

impl Blocks<'_> {
    /// The number of blocks that cover each pixel.
    fn layers(&self) -> usize {
        self.layout.bands / self.layout.bands_per_block()
    }

    /// Refuses a file that cannot hold its image, before memory is taken for that.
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

    /// The rows of a block that lie within the image.
    fn rows(&self, index: usize) -> usize {
        let top = index / self.across % self.down * self.layout.block_height;
        self.layout.block_height.min(self.layout.height - top)
    }

    /// The offset and length to read, or `None` for a block that is left out.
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

    fn read_into<T: Stored>(&self, values: &mut [T], fill: f64) -> Result<()> {
        let layout = self.layout;
        let values_per_row = layout.width * layout.bands_read();
        let layers: Vec<usize> = match &layout.picked {
            Some(picked) if layout.is_planar => picked.clone(),
            _ => (0..self.layers()).collect(),
        };
        let read_row_of_blocks = |(row, out): (usize, &mut [T])| {
            for (band, layer) in layers.iter().enumerate() {
                for column in 0..self.across {
                    let index = (layer * self.down + row) * self.across + column;
                    let block = match self.extent(index) {
                        Some(extent) => self.decode(extent, self.rows(index))?,
                        None => {
                            vec![T::marker(fill); self.rows(index) * layout.samples_per_block_row()]
                        }
                    };
                    self.place(&block, column, band, out);
                }
            }
            Ok(())
        };
        let rows_of_blocks = values.chunks_mut(layout.block_height * values_per_row);
        parallel::try_each(rows_of_blocks, |index, out| {
            read_row_of_blocks((index, out))
        })
    }

    /// Copies a block into the image's rows, less what reaches past their end.
    /// A planar block holds the image's `band`.
    fn place<T: Copy>(&self, block: &[T], column: usize, band: usize, out: &mut [T]) {
        let layout = self.layout;
        let bands = layout.bands_read();
        let start = column * layout.block_width * bands;
        let out_rows = out.chunks_exact_mut(layout.width * bands);
        for (out, row) in out_rows.zip(block.chunks_exact(layout.samples_per_block_row())) {
            let out = &mut out[start..];
            if layout.is_planar {
                for (pixel, &sample) in out.chunks_exact_mut(bands).zip(row) {
                    pixel[band] = sample;
                }
            } else if let Some(picked) = &layout.picked {
                let pixels = row.chunks_exact(layout.bands);
                let samples = pixels.flat_map(|pixel| picked.iter().map(|&band| pixel[band]));
                out.iter_mut()
                    .zip(samples)
                    .for_each(|(out, sample)| *out = sample);
            } else {
                let len = row.len().min(out.len());
                out[..len].copy_from_slice(&row[..len]);
            }
        }
    }

    /// The samples of a block's first rows.
    fn decode<T: Stored>(&self, [offset, len]: [u64; 2], rows: usize) -> Result<Vec<T>> {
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

        let mut samples = vec![T::zeroed(); rows * layout.samples_per_block_row()];
        let out_rows = samples.chunks_exact_mut(layout.samples_per_block_row());
        let byte_order = self.file.byte_order();
        for (out, row) in out_rows.zip(bytes.chunks_exact_mut(layout.row_bytes())) {
            if layout.is_packed() {
                unpack(row, layout.bits, byte_order, out);
                continue;
            }
            if !layout.codec.gives_native_order() {
                let bits = layout.bits as u16;
                let bands = layout.bands_per_block() as u16;
                fix_endianness_and_predict(row, bits, bands, byte_order, layout.predictor)
                    .map_err(undecodable)?;
            }
            bytemuck::cast_slice_mut(out).copy_from_slice(row);
        }
        Ok(samples)
    }
}

/// Samples of up to 31 bits, stored one after another with the highest bit first.
fn unpack<T: Stored>(row: &mut [u8], bits: usize, byte_order: ByteOrder, out: &mut [T]) {
    // Of the packed depths, only 24 bits follow the file's byte order.
    if bits == 24 && byte_order == ByteOrder::LittleEndian {
        row.chunks_exact_mut(3).for_each(<[u8]>::reverse);
    }
    let mut bytes = row.iter();
    let mut window = 0u64;
    let mut held = 0;
    for sample in out {
        while held < bits {
            window = window << 8 | u64::from(*bytes.next().unwrap_or(&0));
            held += 8;
        }
        held -= bits;
        *sample = T::marker((window >> held & ((1 << bits) - 1)) as f64);
    }
}

/// Y, Cb and Cr for each pixel, from groups that hold each pixel's Y and then one Cb and one Cr.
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
