//! Reads several files as the bands of one image.

use std::path::Path;

use super::Reader;
use super::georeferencing::grid_difference;
use crate::error::{Error, Result, ensure};
use crate::parallel;
use crate::raster::{
    Metadata, NoDataValue, Raster, SampleType, Samples, Stored, check_shape, each_type,
};

impl Reader {
    /// Reads files of the same size and georeferencing as the bands of one image, in the order
    /// given. A band with no name is named after its file. Each warning starts with the path of its
    /// file.
    ///
    /// If the files differ in sample type or no-data value, the result has float samples, with NaN
    /// for no data.
    ///
    /// # Errors
    ///
    /// If there are no files, [`read`](Self::read) fails on one, two differ in size or
    /// georeferencing, or they have over 256 bands in all.
    pub fn read_stack(&self, paths: &[impl AsRef<Path> + Sync]) -> Result<(Raster, Vec<String>)> {
        ensure!(
            !paths.is_empty(),
            InvalidInput,
            "a stack needs at least one file"
        );
        let reader = self.clone().bands(&[]).taking_parts();
        let read = parallel::map(paths.len(), &|index| reader.read(&paths[index]));
        let mut files: Vec<Raster> = Vec::new();
        let mut names = Vec::new();
        let mut warnings = Vec::new();
        for (path, result) in paths.iter().map(AsRef::as_ref).zip(read) {
            let (file, file_warnings) = result?;
            if let Some(difference) = files.first().and_then(|first| mismatch(first, &file)) {
                return Err(Error::input(format!(
                    "{} and {} cannot be stacked: {difference}; warp them to one grid first",
                    paths[0].as_ref().display(),
                    path.display()
                )));
            }
            let with_path = |text| format!("{}: {text}", path.display());
            warnings.extend(file_warnings.iter().map(with_path));
            names.extend((0..file.bands()).map(|band| band_name(path, &file, band)));
            files.push(file);
        }
        let mut image = stacked(&files, names.len())?;
        image.metadata.band_names = names.into();
        Ok((image, warnings))
    }
}

/// Describes how two images differ in size or georeferencing, or returns `None` if they can be
/// stacked.
fn mismatch(first: &Raster, other: &Raster) -> Option<String> {
    let only_one_is_georeferenced = first.metadata.geo.is_some() != other.metadata.geo.is_some();
    grid_difference(first, other)
        .or(only_one_is_georeferenced.then(|| "only one is georeferenced".into()))
}

/// Returns the name that one `band` of `file` gets when several files are joined as the bands of
/// one image: its own name, or else one made from the file's `path`.
fn band_name(path: &Path, file: &Raster, band: usize) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    match file.band_name(band) {
        Some(name) => name.into(),
        None if file.bands() == 1 => stem.into(),
        None => format!("{stem}_{}", band + 1),
    }
}

/// Joins `files` of one size, which have `bands` bands in all, into one image. A pixel that is
/// masked or transparent in any file is masked in the result.
fn stacked(files: &[Raster], bands: usize) -> Result<Raster> {
    let first = &files[0];
    check_shape(first.width(), first.height(), bands)?;
    let kind = |file: &Raster| (file.sample_type(), file.nodata.map(f64::to_bits));
    let are_alike = files.iter().all(|file| kind(file) == kind(first));
    let fits_f32 = |file: &Raster| {
        use SampleType::*;
        matches!(file.sample_type(), U8 | I8 | U16 | I16 | F32)
    };
    let sample_type = match are_alike {
        true => first.sample_type(),
        false if files.iter().all(fits_f32) => SampleType::F32,
        false => SampleType::F64,
    };
    let converted = |file: &Raster| match are_alike {
        true => file.clone(),
        false => file.with_bands(
            file.bands(),
            each_type!(&*file.samples, values => as_floats(values, file, sample_type)),
        ),
    };
    let planes: Vec<Raster> = files.iter().map(converted).collect();
    let views = planes
        .iter()
        .flat_map(|plane| plane.samples.bands(plane.bands()));
    let samples = Samples::interleave(&Vec::from_iter(views));

    let mut image = Raster::unchecked(first.width(), first.height(), bands, samples);
    image.nodata = first.nodata.filter(|_| are_alike);
    image.metadata = Metadata {
        not_rgb: true,
        geo: first.metadata.geo.clone(),
        ground: first.metadata.ground,
        resolution: first.metadata.resolution.clone(),
        microscopy: first.metadata.microscopy.clone(),
        ..Metadata::default()
    };
    for file in files
        .iter()
        .filter(|file| file.mask().is_some() || file.alpha.is_some())
    {
        let mut unmarked = file.clone();
        unmarked.nodata = None;
        if let Some(valid) = unmarked.validity(&[]) {
            image = image.with_mask(valid)?;
        }
    }
    Ok(image)
}

/// Converts the `values` of `file` to a float `sample_type`, with NaN in place of the file's
/// no-data value.
fn as_floats<T: Stored>(values: &[T], file: &Raster, sample_type: SampleType) -> Samples {
    let marker = NoDataValue::<T>::new(file.nodata);
    let value = |&sample: &T| match marker {
        Some(marker) if marker.matches(sample) => f64::NAN,
        _ => sample.to_f64(),
    };
    let values = values.iter().map(value);
    match sample_type {
        SampleType::F32 => Samples::F32(values.map(|value| value as f32).collect()),
        _ => Samples::F64(values.collect()),
    }
}
