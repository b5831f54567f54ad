//! NumPy's `.npy` arrays.

use std::io::{Read, SeekFrom};

use npyz::{
    AutoSerialize, DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar, WriteOptions,
    WriterBuilder,
};

use super::errors::{io_failure, undecodable};
use super::request::Request;
use super::whole_file::ReadWriteSeek;
use crate::error::{Error, Result};
use crate::raster::{Raster, Samples, Stored};

/// Reads an array of rows and columns, or of rows, columns and bands.
pub(super) fn read(source: impl Read, request: &mut Request) -> Result<Raster> {
    let file = NpyFile::new(source).map_err(undecodable)?;
    let (shape, is_band_first) = image_shape(file.shape())?;
    if is_band_first {
        request.warn("the array has its bands first, and results have them last");
    }
    let axes = axes_by_speed(is_band_first, file.order());
    let [height, width, bands] = shape;
    let picked = request.picked_bands(bands)?;
    let kept = picked.as_ref().map_or(bands, Vec::len);
    request.admit(width, height, kept)?;
    request.pick_page(1)?;
    let picked = picked.as_deref();
    Ok(
        Raster::from_samples(width, height, kept, samples(file, (shape, axes), picked)?)?
            .picked_from_file(picked),
    )
}

/// Reads a header, and gives the length of the array that follows it.
pub(super) fn data_bytes(source: impl Read) -> Option<u64> {
    let header = NpyHeader::from_reader(source).ok()?;
    let sample_bytes = header.dtype().num_bytes()? as u64;
    header
        .shape()
        .iter()
        .try_fold(sample_bytes, |bytes, &len| bytes.checked_mul(len))
}

/// The numbers of rows, columns and bands, and whether the array has its bands first.
fn image_shape(axes: &[u64]) -> Result<([usize; 3], bool)> {
    /// No picture is this few rows high, and has more bands than this.
    const USUAL_BANDS: u64 = 4;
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

/// The axes of rows, columns and bands, from the one that changes fastest in the file.
fn axes_by_speed(is_band_first: bool, order: Order) -> [usize; 3] {
    let mut axes = if is_band_first { [2, 0, 1] } else { [0, 1, 2] };
    if order == Order::C {
        axes.reverse();
    }
    axes
}

fn samples(
    file: NpyFile<impl Read>,
    shape: ([usize; 3], [usize; 3]),
    picked: Option<&[usize]>,
) -> Result<Samples> {
    let kind = if let DType::Plain(kind) = file.dtype() {
        Some((kind.type_char(), kind.size_field()))
    } else {
        None
    };
    match kind {
        // As unsigned bytes they would count as a photo, in which 0 and 1 are the same black.
        Some((TypeChar::Bool, _)) => values(file, shape, picked, |value: bool| i8::from(value)),
        Some((TypeChar::Uint, 1)) => values(file, shape, picked, |value: u8| value),
        Some((TypeChar::Uint, 2)) => values(file, shape, picked, |value: u16| value),
        Some((TypeChar::Uint, 4)) => values(file, shape, picked, |value: u32| value),
        Some((TypeChar::Uint, 8)) => values(file, shape, picked, |value: u64| value),
        Some((TypeChar::Int, 1)) => values(file, shape, picked, |value: i8| value),
        Some((TypeChar::Int, 2)) => values(file, shape, picked, |value: i16| value),
        Some((TypeChar::Int, 4)) => values(file, shape, picked, |value: i32| value),
        Some((TypeChar::Int, 8)) => values(file, shape, picked, |value: i64| value),
        Some((TypeChar::Float, 2)) => values(file, shape, picked, half::f16::to_f32),
        Some((TypeChar::Float, 4)) => values(file, shape, picked, |value: f32| value),
        Some((TypeChar::Float, 8)) => values(file, shape, picked, |value: f64| value),
        _ => Err(Error::input(format!(
            "the array's type is {}; save it as integers or floats",
            file.dtype().descr()
        ))),
    }
}

/// The array's values, row by row with each pixel's bands together.
fn values<S: Deserialize, T: Stored>(
    file: NpyFile<impl Read>,
    (mut shape, axes): ([usize; 3], [usize; 3]),
    picked: Option<&[usize]>,
    convert: fn(S) -> T,
) -> Result<Samples> {
    let strides = |shape: [usize; 3]| {
        let mut strides = [1; 3];
        strides[axes[1]] = shape[axes[0]];
        strides[axes[2]] = shape[axes[0]] * shape[axes[1]];
        strides
    };
    let stored = file.data().map_err(undecodable)?;
    let (band_stride, bands) = (strides(shape)[2], shape[2]);
    let band_at = |index: usize| index / band_stride % bands;
    let is_kept =
        |index: usize| picked.is_none_or(|picked| picked.binary_search(&band_at(index)).is_ok());
    let kept = stored
        .enumerate()
        .filter(|(index, value)| is_kept(*index) || value.is_err());
    let converted = kept.map(|(_, value)| value.map(convert));
    let values: Vec<T> = converted
        .collect::<std::io::Result<_>>()
        .map_err(undecodable)?;
    if axes == [2, 1, 0] {
        return Ok(T::wrap(values));
    }
    shape[2] = picked.map_or(bands, <[usize]>::len);
    let [_, width, bands] = shape;
    let [per_row, per_column, per_band] = strides(shape);
    let transposed = |index: usize| {
        let pixel = index / bands;
        values[pixel / width * per_row + pixel % width * per_column + index % bands * per_band]
    };
    Ok(T::wrap((0..values.len()).map(transposed).collect()))
}

/// Writes rows, columns and, if there are several, bands.
pub(super) fn write<T: AutoSerialize + Copy>(
    out: &mut dyn ReadWriteSeek,
    shape: [usize; 3],
    values: &[T],
) -> Result<()> {
    let axes = if shape[2] == 1 { 2 } else { 3 };
    let options = WriteOptions::new()
        .default_dtype()
        .shape(&shape.map(|len| len as u64)[..axes]);
    let mut writer = options.writer(&mut *out).begin_nd().map_err(io_failure)?;
    writer
        .extend(values.iter().copied())
        .and_then(|()| writer.finish())
        .and_then(|()| mark_header(out))
        .map_err(io_failure)
}

/// How our headers end. NumPy refuses a further key and other readers a comment, while all pass
/// over white space.
const HEADER_END: &[u8] = b"\t\n";

fn mark_header(mut file: &mut dyn ReadWriteSeek) -> std::io::Result<()> {
    file.rewind()?;
    NpyHeader::from_reader(&mut file)?;
    file.seek(SeekFrom::Current(-(HEADER_END.len() as i64)))?;
    file.write_all(HEADER_END)
}

/// Whether a file that starts with these bytes is an array that we wrote.
pub(super) fn is_own_header(head: &[u8]) -> bool {
    let mut rest = head;
    head.starts_with(b"\x93NUMPY\x01")
        && NpyHeader::from_reader(&mut rest).is_ok()
        && head[..head.len() - rest.len()].ends_with(HEADER_END)
}
