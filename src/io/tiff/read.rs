//! Reading one page of a TIFF file.

use std::path::Path;
use std::sync::Arc;

use tiff_reader::constants::{ExtraSample, PhotometricInterpretation as Photometric};
use tiff_reader::{OpenOptions, ParseBudgets, TiffFile};

use super::pages::{self, MOST_PAGES, Plane};
use super::samples::samples;
use super::tags;
use crate::error::{Result, ensure};
use crate::io::damaged;
use crate::io::read::{Request, unsupported};
use crate::io::sniff::CAMERA_RAW;
use crate::raster::{Raster, SampleType, Samples, Stored, each_type};

const ORIENTATION: u16 = 274;

pub(in crate::io) enum Source<'a> {
    File(&'a Path),
    Bytes(Vec<u8>),
}

pub(in crate::io) fn read(source: Source, request: &mut Request) -> Result<Raster> {
    let parse_budgets = ParseBudgets {
        max_ifds: MOST_PAGES,
        ..ParseBudgets::default()
    };
    // The request has limits of its own, and each block is read once.
    let options = OpenOptions {
        decode_output_bytes: isize::MAX as usize,
        block_cache_bytes: 0,
        parse_budgets,
        ..OpenOptions::default()
    };
    let file = match source {
        Source::File(path) => TiffFile::open_with_options(path, options),
        Source::Bytes(bytes) => TiffFile::from_bytes_with_options(bytes, options),
    };
    let file = file.map_err(damaged)?;
    if pages::is_camera_raw(&file) {
        return Err(unsupported(CAMERA_RAW));
    }
    let pages = pages::pages(&file);
    let planes = &pages[request.pick_page(pages.len())?];
    let first = planes[0].ifd;
    for Plane { ifd: plane, .. } in planes {
        let bands = usize::from(plane.samples_per_pixel()) * planes.len();
        request.admit(plane.width() as usize, plane.height() as usize, bands)?;
        // A tile may be larger than its image, and is decoded whole.
        request.admit(
            plane.tile_width().unwrap_or(1) as usize,
            plane.tile_height().unwrap_or(1) as usize,
            bands,
        )?;
    }

    let mut image = if planes.len() == 1 {
        picture(&file, &planes[0])?
    } else {
        channels(&file, planes)?
    };
    if let Some(mask) = pages::mask_of(&file, first) {
        image = image.with_mask(
            file.read_image_bytes_from_ifd(mask)
                .map_err(damaged)?
                .iter()
                .map(|&value| value != 0)
                .collect::<Vec<_>>(),
        )?;
    }
    image.metadata.geo = tags::read_geo(first)
        .or_else(|| tags::read_geo(pages[0][0].ifd))
        .map(Arc::new);
    image.metadata.band_items = tags::read_band_items(first, image.bands());
    request.warnings.extend(doubts(&image));
    // Map coordinates refer to the pixels as stored.
    let orientation = tags::number(first, ORIENTATION).filter(|_| image.metadata.geo.is_none());
    Ok(image.upright(orientation.unwrap_or(1) as u16))
}

/// Signs that the tags do not say what the file's author meant.
fn doubts(image: &Raster) -> Option<String> {
    let half = image.sample_type().white() / 2.0;
    if image
        .alpha
        .as_ref()
        .is_some_and(|alpha| (0..alpha.len()).all(|pixel| alpha.get(pixel) < half))
    {
        return Some("the last band is marked as alpha, and is nowhere opaque; if it is a measured channel, save the file as min-is-black".into());
    }
    // A band may well be 0 or 255 by itself.
    let nodata = image
        .nodata
        .filter(|value| !(0.0..=65535.0).contains(value) && !value.is_nan())?;
    let is_partial = |pixel: usize| {
        let marked = (0..image.bands())
            .filter(|band| image.samples.get(pixel * image.bands() + band) as f32 == nodata as f32);
        (1..image.bands()).contains(&marked.count())
    };
    (0..image.pixels()).any(is_partial).then(|| {
        "some pixels hold the no-data value in only some bands, where it counts as a value; leave them out with --mask".into()
    })
}

fn picture(file: &TiffFile, plane: &Plane) -> Result<Raster> {
    let (ifd, nodata) = (plane.ifd, tags::nodata(plane.ifd));
    let (photometric, layout) = (
        ifd.photometric_interpretation_enum()
            .unwrap_or(Photometric::MinIsBlack),
        ifd.raster_layout().map_err(damaged)?,
    );
    let extras = ifd.extra_samples().map_err(damaged)?;
    let is_inks =
        photometric == Photometric::Separated && layout.samples_per_pixel == 4 + extras.len();
    let as_stored = layout.bits_per_sample >= 8
        && (is_inks || matches!(photometric, Photometric::MinIsBlack | Photometric::Rgb));
    let mut image = samples(file, plane, !as_stored)?;
    if let (Photometric::Palette, Samples::U16(colors)) = (photometric, &*image.samples) {
        // Nearly all palettes are 8-bit colours, scaled by 257 or by 256.
        if colors
            .iter()
            .all(|color| color % 257 == 0 || color % 256 == 0)
        {
            image.samples = Arc::new(Samples::U8(
                colors.iter().map(|color| (color >> 8) as u8).collect(),
            ));
        }
    }
    match nodata {
        Some(nodata) if as_stored && !is_inks || photometric == Photometric::YCbCr => {
            image.nodata = Some(nodata)
        }
        // The value refers to the stored samples, such as a palette's indices.
        Some(nodata) => {
            image.mask = samples(file, plane, false)?
                .with_nodata(nodata)
                .validity(&[])
                .map(Arc::new)
        }
        None => {}
    }

    let is_alpha = |extra: &ExtraSample| {
        matches!(
            extra,
            ExtraSample::AssociatedAlpha | ExtraSample::UnassociatedAlpha
        )
    };
    if let Some(index) = extras
        .iter()
        .position(is_alpha)
        .filter(|_| extras.len() < image.bands())
    {
        let band = image.bands() - extras.len() + index;
        image = image.split_alpha(band);
        if extras[index] == ExtraSample::AssociatedAlpha {
            image = unpremultiplied(&image);
        }
    }
    let profile = ifd.tag(tags::PROFILE).and_then(|tag| tag.value.as_bytes());
    image.metadata.not_rgb = matches!(
        photometric,
        Photometric::MinIsBlack | Photometric::MinIsWhite
    );
    Ok(if is_inks && as_stored && image.bands() == 4 {
        image.inks_to_srgb(profile)
    } else {
        image.with_profile(profile.map(<[u8]>::to_vec))
    })
}

fn unpremultiplied(image: &Raster) -> Raster {
    let (bands, sample_type): (_, SampleType) = (image.bands(), image.sample_type());
    let (white, Some(alpha)) = (sample_type.white(), &image.alpha) else {
        return image.clone();
    };
    let straight = |index: usize| match alpha.get(index / bands) {
        0.0 => 0.0,
        alpha => image.samples.get(index) * white / alpha,
    };
    image.with_bands(
        bands,
        Samples::from_values(sample_type, (0..image.samples.len()).map(straight)),
    )
}

/// Planes as the bands of one image. A palette on a channel is only how it is displayed.
fn channels(file: &TiffFile, planes: &[Plane]) -> Result<Raster> {
    fn interleave<T: Stored>(_: &[T], planes: &[Raster]) -> Samples {
        let (bands, values): (_, Vec<&[T]>) = (
            planes[0].bands(),
            planes
                .iter()
                .filter_map(|plane| T::unwrap(&plane.samples))
                .collect(),
        );
        T::wrap(
            (0..planes[0].pixels())
                .flat_map(|pixel| {
                    values
                        .iter()
                        .flat_map(move |values| &values[pixel * bands..][..bands])
                })
                .copied()
                .collect(),
        )
    }
    let planes = planes
        .iter()
        .map(|plane| samples(file, plane, false))
        .collect::<Result<Vec<_>>>()?;
    let shape = |plane: &Raster| {
        (
            plane.width(),
            plane.height(),
            plane.bands(),
            plane.sample_type(),
        )
    };
    ensure!(
        planes.iter().all(|plane| shape(plane) == shape(&planes[0])),
        InvalidInput,
        "the channels differ in size or type; export them one by one"
    );
    let mut image = planes[0].with_bands(
        planes[0].bands() * planes.len(),
        each_type!(&*planes[0].samples, values => interleave(values, &planes)),
    );
    image.metadata.not_rgb = true;
    Ok(image)
}
