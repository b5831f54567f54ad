//! Several files as the bands of one image.

use std::path::Path;

use rayon::prelude::*;

use super::Reader;
use super::places::grid_difference;
use crate::error::{Error, Result, ensure};
use crate::parallel;
use crate::raster::{
    Marker, Metadata, Raster, SampleType, Samples, Stored, check_shape, each_type, with_type,
};

impl Reader {
    /// Reads files of one size and place as the bands of one image, in order. A band with no name
    /// of its own gets its file's. Each warning starts with the file that it is about.
    ///
    /// Where the files differ in their type or their no-data value, the result is in floats, with
    /// NaN for no data.
    ///
    /// # Errors
    ///
    /// If there are no files, [`read`](Self::read) fails on one, two differ in size, place or
    /// coordinate system, or they have over 256 bands.
    pub fn read_stack(&self, paths: &[impl AsRef<Path> + Sync]) -> Result<(Raster, Vec<String>)> {
        ensure!(
            !paths.is_empty(),
            InvalidInput,
            "a stack needs at least one file"
        );
        let reader = self.clone().bands(&[]).taking_parts();
        let read: Vec<Result<_>> = paths.par_iter().map(|path| reader.read(path)).collect();
        let mut files: Vec<Raster> = Vec::new();
        let mut names = Vec::new();
        let mut warnings = Vec::new();
        for (path, result) in paths.iter().map(AsRef::as_ref).zip(read) {
            let (file, own_warnings) = result?;
            if let Some(difference) = files.first().and_then(|first| mismatch(first, &file)) {
                return Err(Error::input(format!(
                    "{} and {} cannot be stacked: {difference}; warp them to one grid first",
                    paths[0].as_ref().display(),
                    path.display()
                )));
            }
            warnings.extend(
                own_warnings
                    .iter()
                    .map(|text| format!("{}: {text}", path.display())),
            );
            names.extend((0..file.bands()).map(|band| band_name(path, &file, band)));
            files.push(file);
        }
        let mut image = stacked(&files, names.len())?;
        image.metadata.band_names = names.into();
        Ok((image, warnings))
    }
}

fn mismatch(first: &Raster, other: &Raster) -> Option<String> {
    let only_one_is_placed = first.metadata.geo.is_some() != other.metadata.geo.is_some();
    grid_difference(first, other)
        .or(only_one_is_placed.then(|| "only one has a place on a map".into()))
}

fn band_name(path: &Path, file: &Raster, band: usize) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    match file.band_name(band) {
        Some(name) => name.into(),
        None if file.bands() == 1 => stem.into(),
        None => format!("{stem}_{}", band + 1),
    }
}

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
    let samples = with_type!(sample_type, T => interleave::<T>(&planes));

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

fn as_floats<T: Stored>(values: &[T], file: &Raster, sample_type: SampleType) -> Samples {
    let marker = Marker::<T>::new(file.nodata);
    let value = |&sample: &T| match marker {
        Some(marker) if marker.matches(sample) => f64::NAN,
        _ => sample.to_f64(),
    };
    with_type!(sample_type, F => F::wrap(values.iter().map(value).map(F::marker).collect()))
}

/// The bands of all `planes`, pixel by pixel. They are of one size, and of the type `T`.
pub(super) fn interleave<T: Stored>(planes: &[Raster]) -> Samples {
    let width = planes[0].width();
    let bands: usize = planes.iter().map(Raster::bands).sum();
    let mut all = vec![T::zeroed(); planes[0].pixels() * bands];
    parallel::for_chunks(&mut all, width * bands, |y, row| {
        let mut band = 0;
        for plane in planes {
            let own = &T::unwrap(&plane.samples).unwrap_or_default()[y * width * plane.bands()..];
            for index in 0..plane.bands() {
                let samples = own[index..].iter().step_by(plane.bands());
                for (out, &sample) in row[band..].iter_mut().step_by(bands).zip(samples) {
                    *out = sample;
                }
                band += 1;
            }
        }
    });
    T::wrap(all)
}
