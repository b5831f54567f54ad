//! NumPy's `.npy` arrays.

use std::io::Write;

use npyz::{AutoSerialize, WriteOptions, WriterBuilder};

use super::failed;
use crate::error::Result;

/// Writes rows, columns and, if there are several, bands.
pub(super) fn write<T: AutoSerialize + Copy>(out: impl Write, shape: [usize; 3], values: &[T]) -> Result<()> {
    let axes = if shape[2] == 1 { 2 } else { 3 };
    let options = WriteOptions::new().default_dtype().shape(&shape.map(|len| len as u64)[..axes]);
    let mut writer = options.writer(out).begin_nd().map_err(failed)?;
    writer.extend(values.iter().copied()).and_then(|()| writer.finish()).map_err(failed)
}
