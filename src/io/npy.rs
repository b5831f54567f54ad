//! Reads and writes NumPy's `.npy` format: a short header with the type, order and shape of an
//! array, followed by its raw values.

use std::io::{self, Read, Seek, SeekFrom, Write};

use serde::Deserialize;

use super::errors::{cut_short, io_failure, undecodable, unreadable};
use super::request::ReadRequest;
use crate::error::{Error, Result};
use crate::raster::{Raster, SampleType, Samples, Stored, copy_strided};

/// The first bytes of every `.npy` file. The format's major and minor version follow.
const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's code for each sample type.
const TYPE_CODES: [(&str, SampleType); 12] = [
    ("u1", SampleType::U8),
    ("u2", SampleType::U16),
    ("u4", SampleType::U32),
    ("u8", SampleType::U64),
    ("i1", SampleType::I8),
    ("i2", SampleType::I16),
    ("i4", SampleType::I32),
    ("i8", SampleType::I64),
    ("f4", SampleType::F32),
    ("f8", SampleType::F64),
    // As unsigned bytes, booleans would count as a photo, in which 0 and 1 are both black.
    ("b1", SampleType::I8),
    (HALF_FLOAT, SampleType::U16),
];
/// NumPy's code for half-precision floats, which are read as their bits and then widened.
const HALF_FLOAT: &str = "f2";
/// The characters by which a type code names this machine's byte order, and the opposite one.
const BYTE_ORDERS: [char; 2] = match cfg!(target_endian = "little") {
    true => ['<', '>'],
    false => ['>', '<'],
};

/// The header of a `.npy` file, under NumPy's own field names.
#[derive(Deserialize)]
struct NpyHeader {
    /// The type of the values: a string such as `<u2`, or a list for an array of records.
    descr: serde_json::Value,
    /// Whether the first axis changes fastest in the file. Otherwise the last one does.
    fortran_order: bool,
    shape: Vec<u64>,
}

impl NpyHeader {
    /// Reads the header at the start of `source`, and leaves `source` at the first value.
    fn read(source: &mut impl Read) -> Result<Self> {
        let mut start = [0; MAGIC.len() + 2];
        source.read_exact(&mut start).map_err(read_error)?;
        let mut len = [0; 4];
        let len_bytes = if start[MAGIC.len()] == 1 { 2 } else { 4 };
        source
            .read_exact(&mut len[..len_bytes])
            .map_err(read_error)?;
        let len = u32::from_le_bytes(len).into();
        let mut text = Vec::new();
        if (source
            .take(len)
            .read_to_end(&mut text)
            .map_err(read_error)? as u64)
            < len
        {
            return Err(cut_short());
        }
        // The header is a Python dictionary, which differs from JSON only in its spelling.
        let json = String::from_utf8_lossy(&text)
            .replace(char::is_whitespace, "")
            .replace('\'', "\"")
            .replace('(', "[")
            .replace(')', "]")
            .replace(",]", "]")
            .replace(",}", "}")
            .replace("True", "true")
            .replace("False", "false");
        serde_json::from_str(&json).map_err(undecodable)
    }

    /// Returns NumPy's code for the array's type (from [`TYPE_CODES`]), the sample type that it is
    /// read as, and whether its bytes must be swapped to be in the native order.
    fn value_type(&self) -> Result<(&'static str, SampleType, bool)> {
        let descr = self.descr.as_str().unwrap_or_default();
        let stated = descr.trim_start_matches(['<', '>', '|', '=']);
        match TYPE_CODES.into_iter().find(|&(code, _)| code == stated) {
            Some((code, sample_type)) => Ok((code, sample_type, descr.starts_with(BYTE_ORDERS[1]))),
            None => Err(Error::input(format!(
                "the array's type is {}; save it as integers or floats",
                self.descr
            ))),
        }
    }

    /// Returns the number of bytes in the array, or `None` if its type is not supported or the
    /// number overflows.
    fn data_bytes(&self) -> Option<u64> {
        let size = self.value_type().ok()?.1.size() as u64;
        self.shape
            .iter()
            .try_fold(size, |bytes, &len| bytes.checked_mul(len))
    }
}

/// Converts an error from reading the file into a message for the user.
fn read_error(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => cut_short(),
        _ => unreadable(error),
    }
}

/// Reads the header at the start of `source`, and returns the number of bytes in the array that
/// follows it.
pub(super) fn data_bytes(mut source: impl Read) -> Option<u64> {
    NpyHeader::read(&mut source).ok()?.data_bytes()
}

/// Reads an array of rows and columns, or of rows, columns and bands, as an image.
pub(super) fn read(mut source: impl Read + Seek, request: &mut ReadRequest) -> Result<Raster> {
    let header = NpyHeader::read(&mut source)?;
    let (code, sample_type, is_swapped) = header.value_type()?;
    let ([height, width, bands], is_band_first) = image_shape(&header.shape)?;
    if is_band_first {
        request.warn("the array has its bands first, but results will have them last");
    }
    let picked = request.picked_bands(bands)?;
    let kept = picked.as_ref().map_or(bands, Vec::len);
    request.admit(width, height, kept)?;
    request.pick_page(1)?;
    let available = remaining_bytes(&mut source).map_err(unreadable)?;
    if header.data_bytes().is_none_or(|needed| needed > available) {
        return Err(cut_short());
    }

    let strides = strides([height, width, kept], is_band_first, header.fortran_order);
    let mut samples = Samples::zeros(sample_type, width * height * kept);
    let bytes = samples.bytes_mut();
    match &picked {
        None => source.read_exact(bytes),
        Some(picked) => read_bands(
            source,
            picked,
            bands,
            strides[2] * sample_type.size(),
            bytes,
        ),
    }
    .map_err(read_error)?;
    if is_swapped {
        bytes
            .chunks_exact_mut(sample_type.size())
            .for_each(<[u8]>::reverse);
    }
    if is_band_first || header.fortran_order {
        samples = transposed(&samples, [width, kept], strides);
    }
    if code == HALF_FLOAT {
        samples = samples.widen_half_floats();
    }
    Ok(Raster::from_samples(width, height, kept, samples)?.picked_from_file(picked.as_deref()))
}

/// Returns the number of bytes from the current position of `source` to its end.
fn remaining_bytes(source: &mut impl Seek) -> io::Result<u64> {
    let start = source.stream_position()?;
    let end = source.seek(SeekFrom::End(0))?;
    Ok(end.saturating_sub(source.seek(SeekFrom::Start(start))?))
}

/// Interprets the lengths of an array's `axes` as an image. Returns its numbers of rows, columns
/// and bands, and whether the bands come first. Fails for a shape that looks like a stack of
/// slices.
fn image_shape(axes: &[u64]) -> Result<([usize; 3], bool)> {
    /// Greatest length at which the first axis of a three-dimensional array is taken for its bands,
    /// provided that the other two axes are longer than `MANY_BANDS`. It is a heuristic that covers
    /// grey to RGBA.
    const USUAL_BANDS: u64 = 4;
    /// Greatest length at which the last axis of a three-dimensional array is always taken for its
    /// bands. It is a heuristic; a larger value takes more stacks of small slices for one image.
    const MANY_BANDS: u64 = 16;
    let (shape, is_band_first) = match *axes {
        [height, width] => ([height, width, 1], false),
        [bands @ ..=USUAL_BANDS, height, width] if height.min(width) > MANY_BANDS => {
            ([height, width, bands], true)
        }
        [height, width, bands] if bands <= MANY_BANDS || height > width.min(bands) / 4 => {
            ([height, width, bands], false)
        }
        _ => {
            return Err(Error::input(format!(
                "the array's shape is {axes:?}; save rows × columns, or rows × columns × bands, \
                 and a stack of slices as TIFF"
            )));
        }
    };
    let shape = shape.map(|len| usize::try_from(len).unwrap_or(usize::MAX));
    Ok((shape, is_band_first))
}

/// Returns the distance in the file, in values, between neighbouring rows, columns and bands of an
/// image whose `shape` is its number of each.
fn strides(shape: [usize; 3], is_band_first: bool, is_fortran_order: bool) -> [usize; 3] {
    let mut fastest_first = if is_band_first { [2, 0, 1] } else { [0, 1, 2] };
    if !is_fortran_order {
        fastest_first.reverse();
    }
    let (mut strides, mut stride) = ([0; 3], 1);
    for axis in fastest_first {
        strides[axis] = stride;
        stride *= shape[axis];
    }
    strides
}

/// Fills `out` with the `picked` bands of an array that has `bands` of them, and skips the others.
/// The file cycles through its bands, with `run_bytes` bytes of each at a time.
fn read_bands(
    mut source: impl Read + Seek,
    picked: &[usize],
    bands: usize,
    run_bytes: usize,
    out: &mut [u8],
) -> io::Result<()> {
    let mut next_band = 0;
    for (run, band) in out.chunks_exact_mut(run_bytes).zip(picked.iter().cycle()) {
        let skipped = (band + bands - next_band) % bands;
        source.seek_relative((skipped * run_bytes) as i64)?;
        source.read_exact(run)?;
        next_band = band + 1;
    }
    Ok(())
}

/// Reorders `stored` samples into rows of `width` pixels with their `bands` together. The last
/// argument gives the distances in `stored` between neighbouring rows, columns and bands.
fn transposed(
    stored: &Samples,
    [width, bands]: [usize; 2],
    [per_row, per_column, per_band]: [usize; 3],
) -> Samples {
    let size = stored.sample_type().size();
    let mut samples = Samples::zeros(stored.sample_type(), stored.len());
    let rows = samples.bytes_mut().chunks_exact_mut(width * bands * size);
    for (y, row) in rows.enumerate() {
        for band in 0..bands {
            let source = &stored.bytes()[(y * per_row + band * per_band) * size..];
            copy_strided(size, source, per_column, &mut row[band * size..], bands);
        }
    }
    samples
}

/// Writes `values` as an array whose `shape` is its number of rows, columns and bands. The last
/// axis is left out if there is only one band.
pub(super) fn write<T: Stored>(out: &mut dyn Write, shape: [usize; 3], values: &[T]) -> Result<()> {
    out.write_all(&header_bytes(T::TYPE, shape))
        .and_then(|()| out.write_all(bytemuck::cast_slice(values)))
        .map_err(io_failure)
}

/// The last bytes of the header of a written `.npy` file. Any white space would do before the
/// newline, and the tab keeps the files the same from one release to the next.
const HEADER_END: &[u8] = b"\t\n";

/// Returns the `.npy` header for an image whose `shape` is its number of rows, columns and bands.
fn header_bytes(sample_type: SampleType, shape: [usize; 3]) -> Vec<u8> {
    /// Length in bytes of the text in a written `.npy` header, padding included. The shape of any
    /// image fits, and the values then start at byte 128, which is a multiple of 64 as the format
    /// asks.
    const TEXT_BYTES: u8 = 118;
    let entry = TYPE_CODES.into_iter().find(|entry| entry.1 == sample_type);
    let code = entry.map_or("", |(code, _)| code);
    let order = if sample_type.size() == 1 {
        '|'
    } else {
        BYTE_ORDERS[0]
    };
    let axes = &shape[..if shape[2] == 1 { 2 } else { 3 }];
    let axes: String = axes.iter().map(|len| format!("{len}, ")).collect();
    let text = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({axes}), }}");
    let padded = format!("{text:0$}", usize::from(TEXT_BYTES) - HEADER_END.len());
    [MAGIC, &[1, 0, TEXT_BYTES, 0], padded.as_bytes(), HEADER_END].concat()
}
