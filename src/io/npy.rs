//! NumPy's `.npy` arrays.

use std::io::{Read, Write};

use npyz::{
    AutoSerialize, DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar, WriteOptions,
    WriterBuilder,
};

use super::errors::{io_failure, undecodable};
use super::request::Request;
use crate::error::{Error, Result};
use crate::raster::{Raster, Samples, Stored};

/// Reads an array of rows and columns, or of rows, columns and bands.
pub(super) fn read(source: impl Read, request: &mut Request) -> Result<Raster> {
    let file = NpyFile::new(source).map_err(undecodable)?;
    let shape = image_shape(file.shape())?;
    let [height, width, bands] = shape;
    let picked = request.picked_bands(bands)?;
    let kept = picked.as_ref().map_or(bands, Vec::len);
    request.admit(width, height, kept)?;
    request.pick_page(1)?;
    let picked = picked.as_deref();
    Ok(
        Raster::from_samples(width, height, kept, samples(file, shape, picked)?)?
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

/// The numbers of rows, columns and bands.
fn image_shape(axes: &[u64]) -> Result<[usize; 3]> {
    let shape = match *axes {
        [height, width] => [height, width, 1],
        [height, width, bands] => [height, width, bands],
        _ => {
            return Err(Error::input(format!(
                "the array's shape is {axes:?}; save rows × columns, or rows × columns × bands"
            )));
        }
    };
    Ok(shape.map(|len| usize::try_from(len).unwrap_or(usize::MAX)))
}

fn samples(
    file: NpyFile<impl Read>,
    shape: [usize; 3],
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
    [height, width, bands]: [usize; 3],
    picked: Option<&[usize]>,
    convert: fn(S) -> T,
) -> Result<Samples> {
    let order = file.order();
    let stored = file.data().map_err(undecodable)?;
    let band_at = |index: usize| {
        if order == Order::C {
            index % bands
        } else {
            index / (width * height)
        }
    };
    let is_kept =
        |index: usize| picked.is_none_or(|picked| picked.binary_search(&band_at(index)).is_ok());
    let kept = stored
        .enumerate()
        .filter(|(index, value)| is_kept(*index) || value.is_err());
    let converted = kept.map(|(_, value)| value.map(convert));
    let values: Vec<T> = converted
        .collect::<std::io::Result<_>>()
        .map_err(undecodable)?;
    if order == Order::C {
        return Ok(T::wrap(values));
    }
    let bands = picked.map_or(bands, <[usize]>::len);
    // In Fortran's order the row changes fastest, and the band slowest.
    let transposed = |index: usize| {
        let pixel = index / bands;
        let band = index % bands;
        let row = pixel / width;
        let column = pixel % width;
        values[row + height * (column + width * band)]
    };
    Ok(T::wrap((0..values.len()).map(transposed).collect()))
}

/// Writes rows, columns and, if there are several, bands.
pub(super) fn write<T: AutoSerialize + Copy>(
    out: impl Write,
    shape: [usize; 3],
    values: &[T],
) -> Result<()> {
    let axes = if shape[2] == 1 { 2 } else { 3 };
    let options = WriteOptions::new()
        .default_dtype()
        .shape(&shape.map(|len| len as u64)[..axes]);
    let mut writer = options.writer(out).begin_nd().map_err(io_failure)?;
    writer
        .extend(values.iter().copied())
        .and_then(|()| writer.finish())
        .map_err(io_failure)
}
