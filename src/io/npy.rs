//! NumPy's `.npy` arrays.

use std::io::{Read, Write};

use npyz::{
    AutoSerialize, DType, Deserialize, NpyFile, Order, TypeChar, WriteOptions, WriterBuilder,
};

use super::read::Request;
use super::{damaged, failed};
use crate::error::{Error, Result};
use crate::raster::{Raster, Samples, Stored};

/// Reads an array of rows and columns, or of rows, columns and bands.
pub(super) fn read(source: impl Read, request: &mut Request) -> Result<Raster> {
    fn values<S: Deserialize, T: Stored>(
        file: NpyFile<impl Read>,
        shape: [usize; 3],
        convert: fn(S) -> T,
    ) -> Result<Samples> {
        let ([height, width, bands], order) = (shape, file.order());
        let values: Vec<T> = file
            .data()
            .map_err(damaged)?
            .map(|value| value.map(convert))
            .collect::<std::io::Result<_>>()
            .map_err(damaged)?;
        let transposed = |index: usize| {
            values
                [index / bands / width + height * (index / bands % width + width * (index % bands))]
        };
        Ok(T::wrap(if order == Order::C {
            values
        } else {
            (0..values.len()).map(transposed).collect()
        }))
    }
    let file = NpyFile::new(source).map_err(damaged)?;
    let shape @ [height, width, bands] = match *file.shape() {
        [height, width] => [height, width, 1],
        [height, width, bands] => [height, width, bands],
        ref shape => {
            return Err(Error::input(format!(
                "the array's shape is {shape:?}; save rows × columns, or rows × columns × bands"
            )));
        }
    }
    .map(|len| usize::try_from(len).unwrap_or(usize::MAX));
    request.admit(width, height, bands)?;
    request.pick_page(1)?;
    if height <= 4 && bands > 4 {
        request.warnings.push(format!(
            "read as {height} rows of {bands} bands; if the bands come first, move them last"
        ));
    }
    let kind = if let DType::Plain(kind) = file.dtype() {
        Some((kind.type_char(), kind.size_field()))
    } else {
        None
    };
    let samples = match kind {
        // As unsigned bytes they would count as a photo, in which 0 and 1 are the same black.
        Some((TypeChar::Bool, _)) => values(file, shape, |value: bool| i8::from(value)),
        Some((TypeChar::Uint, 1)) => values(file, shape, |value: u8| value),
        Some((TypeChar::Uint, 2)) => values(file, shape, |value: u16| value),
        Some((TypeChar::Uint, 4)) => values(file, shape, |value: u32| value),
        Some((TypeChar::Uint, 8)) => values(file, shape, |value: u64| value),
        Some((TypeChar::Int, 1)) => values(file, shape, |value: i8| value),
        Some((TypeChar::Int, 2)) => values(file, shape, |value: i16| value),
        Some((TypeChar::Int, 4)) => values(file, shape, |value: i32| value),
        Some((TypeChar::Int, 8)) => values(file, shape, |value: i64| value),
        Some((TypeChar::Float, 2)) => values(file, shape, half::f16::to_f32),
        Some((TypeChar::Float, 4)) => values(file, shape, |value: f32| value),
        Some((TypeChar::Float, 8)) => values(file, shape, |value: f64| value),
        _ => Err(Error::input(format!(
            "the array's type is {}; save it as integers or floats",
            file.dtype().descr()
        ))),
    };
    Raster::from_samples(width, height, bands, samples?)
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
    let mut writer = options.writer(out).begin_nd().map_err(failed)?;
    writer
        .extend(values.iter().copied())
        .and_then(|()| writer.finish())
        .map_err(failed)
}
