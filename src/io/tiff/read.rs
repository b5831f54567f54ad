//! Reading one page of a TIFF file.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use tiff_reader::constants::{ExtraSample, PhotometricInterpretation as Photometric};
use tiff_reader::{Ifd, OpenOptions, ParseBudgets, TiffFile};

use super::pages::{self, MOST_PAGES, Plane};
use super::samples::samples;
use super::tags;
use crate::error::{Result, ensure};
use crate::io::errors::{damaged, unsupported};
use crate::io::request::Request;
use crate::io::sniff::CAMERA_RAW;
use crate::raster::{Raster, Samples, Stored, each_type};

const ORIENTATION: u16 = 274;
/// A band may well be 0 or 255 by itself, so a no-data value in this range raises no doubt.
const ORDINARY_VALUES: RangeInclusive<f64> = 0.0..=65535.0;

pub(in crate::io) enum Source<'a> {
    File(&'a Path),
    Bytes(Vec<u8>),
}

pub(in crate::io) fn read(source: Source, request: &mut Request) -> Result<Raster> {
    let file = open(source)?;
    if pages::is_camera_raw(&file) {
        return Err(unsupported(CAMERA_RAW));
    }
    let pages = pages::pages(&file);
    let planes = &pages[request.pick_page(pages.len())?];
    let first = planes[0].ifd;
    admit(planes, request)?;

    let mut image = if planes.len() == 1 {
        picture(&file, &planes[0])?
    } else {
        channels(&file, planes)?
    };
    if let Some(mask) = pages::mask_of(&file, first) {
        let bytes = file.read_image_bytes_from_ifd(mask).map_err(damaged)?;
        let valid: Vec<bool> = bytes.iter().map(|&value| value != 0).collect();
        image = image.with_mask(valid)?;
    }
    image.metadata.geo = tags::read_geo(first)
        .or_else(|| tags::read_geo(pages[0][0].ifd))
        .map(Arc::new);
    image.metadata.band_items = tags::read_band_items(first, image.bands());
    if let Some(doubt) = doubt(&image) {
        request.warn(doubt);
    }
    // Map coordinates refer to the pixels as stored.
    let orientation = tags::number(first, ORIENTATION).filter(|_| image.metadata.geo.is_none());
    Ok(image.upright(orientation.unwrap_or(1) as u16))
}

fn open(source: Source) -> Result<TiffFile> {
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
    file.map_err(damaged)
}

/// Checks the planes of a page against the request's limits.
fn admit(planes: &[Plane], request: &Request) -> Result<()> {
    for Plane { ifd, .. } in planes {
        let bands = usize::from(ifd.samples_per_pixel()) * planes.len();
        request.admit(ifd.width() as usize, ifd.height() as usize, bands)?;
        // A tile may be larger than its image, and is decoded whole.
        let tile_width = ifd.tile_width().unwrap_or(1) as usize;
        let tile_height = ifd.tile_height().unwrap_or(1) as usize;
        request.admit(tile_width, tile_height, bands)?;
    }
    Ok(())
}

/// A sign that the tags do not say what the file's author meant.
fn doubt(image: &Raster) -> Option<&'static str> {
    if is_nowhere_opaque(image) {
        Some(
            "the last band is marked as alpha, and is nowhere opaque; \
             if it is a measured channel, save the file as min-is-black",
        )
    } else if has_partial_nodata(image) {
        Some(
            "some pixels hold the no-data value in only some bands, where it counts as a value; \
             leave them out with --mask",
        )
    } else {
        None
    }
}

fn is_nowhere_opaque(image: &Raster) -> bool {
    let Some(alpha) = &image.alpha else {
        return false;
    };
    let half = image.sample_type().white() / 2.0;
    (0..alpha.len()).all(|pixel| alpha.get(pixel) < half)
}

/// Whether any pixel holds an unusual no-data value in some of its bands, but not in all.
fn has_partial_nodata(image: &Raster) -> bool {
    let Some(nodata) = image.nodata else {
        return false;
    };
    if ORDINARY_VALUES.contains(&nodata) || nodata.is_nan() {
        return false;
    }
    let bands = image.bands();
    let is_marked = |&index: &usize| image.samples.get(index) as f32 == nodata as f32;
    (0..image.pixels()).any(|pixel| {
        let indices = pixel * bands..(pixel + 1) * bands;
        let marked = indices.filter(is_marked).count();
        (1..bands).contains(&marked)
    })
}

/// A page of one plane, with the colours and the alpha that its tags describe.
fn picture(file: &TiffFile, plane: &Plane) -> Result<Raster> {
    let ifd = plane.ifd;
    let photometric = ifd
        .photometric_interpretation_enum()
        .unwrap_or(Photometric::MinIsBlack);
    let layout = ifd.raster_layout().map_err(damaged)?;
    let extras = ifd.extra_samples().map_err(damaged)?;
    let is_inks =
        photometric == Photometric::Separated && layout.samples_per_pixel == 4 + extras.len();
    let as_stored = layout.bits_per_sample >= 8
        && (is_inks || matches!(photometric, Photometric::MinIsBlack | Photometric::Rgb));

    let mut image = samples(file, plane, !as_stored)?;
    if photometric == Photometric::Palette {
        narrow_palette_colors(&mut image);
    }
    if let Some(nodata) = tags::nodata(ifd) {
        if (as_stored && !is_inks) || photometric == Photometric::YCbCr {
            image.nodata = Some(nodata);
        } else {
            // The value refers to the stored samples, such as a palette's indices.
            let stored = samples(file, plane, false)?.with_nodata(nodata);
            image.mask = stored.validity(&[]).map(Arc::new);
        }
    }
    let mut image = with_straight_alpha(image, &extras);
    image.metadata.not_rgb = matches!(
        photometric,
        Photometric::MinIsBlack | Photometric::MinIsWhite
    );
    Ok(if is_inks && as_stored && image.bands() == 4 {
        image.inks_to_srgb(profile(ifd))
    } else {
        image.with_profile(profile(ifd).map(<[u8]>::to_vec))
    })
}

fn profile(ifd: &Ifd) -> Option<&[u8]> {
    ifd.tag(tags::PROFILE)?.value.as_bytes()
}

/// Nearly all palettes are 8-bit colours, scaled by 257 or by 256. Those become 8-bit again.
fn narrow_palette_colors(image: &mut Raster) {
    let Samples::U16(colors) = &*image.samples else {
        return;
    };
    let is_scaled = |color: &u16| color.is_multiple_of(257) || color.is_multiple_of(256);
    if colors.iter().all(is_scaled) {
        let narrow = colors.iter().map(|color| (color >> 8) as u8).collect();
        image.samples = Arc::new(Samples::U8(narrow));
    }
}

/// Splits off the first extra band that is alpha, and undoes any premultiplication by it.
fn with_straight_alpha(image: Raster, extras: &[ExtraSample]) -> Raster {
    let is_alpha = |extra: &ExtraSample| {
        matches!(
            extra,
            ExtraSample::AssociatedAlpha | ExtraSample::UnassociatedAlpha
        )
    };
    let Some(index) = extras.iter().position(is_alpha) else {
        return image;
    };
    if extras.len() >= image.bands() {
        return image;
    }
    let first_extra = image.bands() - extras.len();
    let image = image.split_alpha(first_extra + index);
    if extras[index] == ExtraSample::AssociatedAlpha {
        unpremultiplied(&image)
    } else {
        image
    }
}

fn unpremultiplied(image: &Raster) -> Raster {
    let Some(alpha) = &image.alpha else {
        return image.clone();
    };
    let bands = image.bands();
    let sample_type = image.sample_type();
    let white = sample_type.white();
    let straight = |index: usize| match alpha.get(index / bands) {
        0.0 => 0.0,
        alpha => image.samples.get(index) * white / alpha,
    };
    let values = (0..image.samples.len()).map(straight);
    image.with_bands(bands, Samples::from_values(sample_type, values))
}

/// Planes as the bands of one image. A palette on a channel is only how it is displayed.
fn channels(file: &TiffFile, planes: &[Plane]) -> Result<Raster> {
    let planes = planes
        .iter()
        .map(|plane| samples(file, plane, false))
        .collect::<Result<Vec<_>>>()?;
    let first = &planes[0];
    let is_like_first = |plane: &Raster| {
        plane.width() == first.width()
            && plane.height() == first.height()
            && plane.bands() == first.bands()
            && plane.sample_type() == first.sample_type()
    };
    ensure!(
        planes.iter().all(is_like_first),
        InvalidInput,
        "the channels differ in size or type; export them one by one"
    );
    let samples = each_type!(&*first.samples, values => interleave(values, &planes));
    let mut image = first.with_bands(first.bands() * planes.len(), samples);
    image.metadata.not_rgb = true;
    Ok(image)
}

/// The samples of all planes, pixel by pixel. Those of the `first` give their type and number.
fn interleave<T: Stored>(first: &[T], planes: &[Raster]) -> Samples {
    let bands = planes[0].bands();
    let sources: Vec<&[T]> = planes
        .iter()
        .filter_map(|plane| T::unwrap(&plane.samples))
        .collect();
    let mut all = Vec::with_capacity(first.len() * planes.len());
    for start in (0..first.len()).step_by(bands) {
        for source in &sources {
            all.extend_from_slice(&source[start..][..bands]);
        }
    }
    T::wrap(all)
}
