//! Interprets a TIFF plane's stored samples: splits off alpha, and converts palettes, CMYK, YCbCr
//! and Lab to RGB.

use std::sync::Arc;

use super::directory::Directory;
use super::layout::StorageLayout;
use super::tags::{self, extra_sample, photometric::*};
use crate::error::Result;
use crate::io::errors::{damaged, unsupported};
use crate::io::jpeg::{JFIF_WEIGHTS, rgb_of_luma_chroma};
use crate::io::request::ReadRequest;
use crate::parallel;
use crate::raster::{Raster, SampleType, Samples, Space};

const INK_COUNT: usize = 4;

/// Converts `stored` samples to grey, RGB or plain bands with any alpha, as the directory's tags
/// say.
///
/// If the file `is_microscopy`, a palette or min-is-white only sets how the samples are displayed,
/// and they keep their values.
pub(super) fn interpret(
    stored: Raster,
    directory: &Directory,
    layout: &StorageLayout,
    is_microscopy: bool,
    request: &ReadRequest,
) -> Result<Raster> {
    let extras = directory.shorts(tags::EXTRA_SAMPLES);
    let has_inks = layout.photometric == INKS && layout.bands == INK_COUNT + extras.len();
    let is_photo = layout.bits == 8 && layout.sample_type == SampleType::U8 && !is_microscopy;
    let palette = directory.shorts(tags::COLOR_MAP);
    let meaning = match layout.photometric {
        PALETTE if is_microscopy || is_ramp(&palette) => MIN_IS_BLACK,
        other => other,
    };
    let is_converted = match meaning {
        MIN_IS_WHITE => is_photo,
        PALETTE | CIE_LAB | ICC_LAB => true,
        _ => has_inks,
    };
    // The no-data value refers to the stored samples, such as a palette's indices.
    let mut image = if is_converted {
        stored.with_nodata_as_mask()
    } else {
        stored
    };
    image.metadata.not_rgb =
        !has_inks && !matches!(meaning, RGB | PALETTE | Y_CB_CR | CIE_LAB | ICC_LAB);

    let alpha = alpha_band(&extras, layout.bands).filter(|_| !request.names_band(layout.bands));
    if let Some((band, _)) = alpha {
        image = image.split_alpha(band);
    }
    if layout.is_packed() {
        image = image.with_depth(layout.bits);
    }
    if let Some((_, extra_sample::PREMULTIPLIED_ALPHA)) = alpha {
        image = image.unpremultiplied();
    }

    let profile = directory.bytes(tags::PROFILE);
    let image = match meaning {
        INKS if has_inks && image.bands() == INK_COUNT => {
            return Ok(image.inks_to_srgb(profile.as_deref()));
        }
        MIN_IS_WHITE if is_photo => positive(image),
        MIN_IS_WHITE => {
            image.metadata.is_inverted =
                matches!(layout.sample_type, SampleType::U8 | SampleType::U16)
                    && !layout.is_half_float;
            image
        }
        PALETTE => through_palette(&image, &palette, layout.bits)?,
        Y_CB_CR if image.bands() >= 3 => rgb_of_y_cb_cr(image, directory)?,
        CIE_LAB | ICC_LAB if image.bands() == 3 => rgb_of_lab(&image, layout)?,
        _ => image,
    };
    Ok(image.with_profile(profile))
}

/// Returns whether an 8-bit `palette` is a linear ramp from black to white or to a pure colour.
/// Such a palette only tints a grey image.
fn is_ramp(palette: &[u16]) -> bool {
    const ENTRIES: usize = 256;
    let rises = |band: &[u16]| (0..).zip(band).all(|(index, &level)| level >> 8 == index);
    let is_dark = |band: &[u16]| band.iter().all(|&level| level == 0);
    let mut bands = palette.chunks(ENTRIES);
    palette.len() == 3 * ENTRIES
        && bands.clone().any(rises)
        && bands.all(|band| rises(band) || is_dark(band))
}

/// Returns the index of the first band that is alpha, and its value in `extras`, which is the
/// `ExtraSamples` tag of an image with this many `bands`.
fn alpha_band(extras: &[u16], bands: usize) -> Option<(usize, u16)> {
    let is_alpha = |&kind: &u16| {
        matches!(
            kind,
            extra_sample::PREMULTIPLIED_ALPHA | extra_sample::ALPHA
        )
    };
    let index = extras.iter().position(is_alpha)?;
    (extras.len() < bands).then(|| (bands - extras.len() + index, extras[index]))
}

/// Inverts an 8-bit min-is-white image, so that zero is black. Such an image is taken for a photo,
/// and is read as it is displayed.
fn positive(mut image: Raster) -> Raster {
    if let Samples::U8(values) = Arc::make_mut(&mut image.samples) {
        values.iter_mut().for_each(|value| *value = !*value);
    }
    image
}

/// Looks up `indices` of this many `bits` in a TIFF colour `map`, which lists all reds, then all
/// greens, then all blues. The result has 8 bits if the map's colours do, and otherwise 16.
fn through_palette(indices: &Raster, map: &[u16], bits: usize) -> Result<Raster> {
    let entries = map.len() / 3;
    if entries == 0 {
        return Err(damaged("its palette is missing"));
    }
    if bits > 16 {
        return Err(unsupported("TIFF with a palette for more than 16 bits"));
    }
    // Nearly all palettes are 8-bit colours: scaled by 257, by 256, or in old files not at all.
    let is_scaled = |color: &u16| color.is_multiple_of(257) || color.is_multiple_of(256);
    let (sample_type, shift) = if map.iter().all(|&color| color < 256) {
        (SampleType::U8, 0)
    } else if map.iter().all(is_scaled) {
        (SampleType::U8, 8)
    } else {
        (SampleType::U16, 0)
    };
    let color = |index: usize| {
        let entry = indices.samples.get(index / 3 * indices.bands()) as usize;
        f64::from(map[index % 3 * entries + entry.min(entries - 1)] >> shift)
    };
    let colors = Samples::from_values(sample_type, (0..3 * indices.pixels()).map(color));
    let mut image = indices.with_bands(3, colors);
    image.metadata.full_scale = None;
    let scale = sample_type.white() / indices.sample_type().white();
    image.alpha = indices
        .alpha
        .as_deref()
        .map(|alpha| Arc::new(alpha.scaled(scale, sample_type)));
    Ok(image)
}

/// Converts 8-bit YCbCr to RGB, with the luma weights and reference levels in the directory's tags.
fn rgb_of_y_cb_cr(mut image: Raster, directory: &Directory) -> Result<Raster> {
    let weights = match directory.reals(tags::LUMA_WEIGHTS)[..] {
        [red, green, blue] if green > 0.0 => [red, green, blue].map(|weight| weight as f32),
        _ => JFIF_WEIGHTS,
    };
    // For each component, the codes of its zero and of its full value.
    let references = <[f64; 6]>::try_from(directory.reals(tags::REFERENCE_BLACK_WHITE))
        .ok()
        .filter(|codes| codes.chunks(2).all(|pair| pair[0] < pair[1]))
        .unwrap_or([0.0, 255.0, 128.0, 255.0, 128.0, 255.0]);
    let level = |component: usize, code: u8| {
        let zero = references[2 * component] as f32;
        let full = references[2 * component + 1] as f32;
        let span = if component == 0 { 255.0 } else { 127.0 };
        (f32::from(code) - zero) * span / (full - zero)
    };
    let bands = image.bands();
    let Samples::U8(values) = Arc::make_mut(&mut image.samples) else {
        return Err(unsupported("TIFF with YCbCr of more than 8 bits"));
    };
    parallel::for_chunks(values, bands, |_, pixel| {
        let levels = [0, 1, 2].map(|component| level(component, pixel[component]));
        pixel[..3].copy_from_slice(&rgb_of_luma_chroma(levels, weights));
    });
    Ok(image)
}

/// Converts TIFF's CIELAB or ICCLAB to sRGB of the same depth.
fn rgb_of_lab(image: &Raster, layout: &StorageLayout) -> Result<Raster> {
    let sample_type = image.sample_type();
    if !matches!(sample_type, SampleType::U8 | SampleType::U16) || layout.is_packed() {
        return Err(unsupported("TIFF with Lab other than 8-bit or 16-bit"));
    }
    let white = sample_type.white();
    let codes_per_unit = (white + 1.0) / 256.0;
    let chroma = |code: f64| match code / codes_per_unit {
        units if layout.photometric == ICC_LAB => units - 128.0,
        // CIE's form holds signed numbers.
        units if units >= 128.0 => units - 256.0,
        units => units,
    };
    let rgb = |pixel: usize| {
        let [l, a, b] = [0, 1, 2].map(|band| image.samples.get(3 * pixel + band));
        let lab = [100.0 * l / white, chroma(a), chroma(b)];
        Space::srgb_of_d50_lab(lab).map(|value| value * white)
    };
    let samples = Samples::from_values(sample_type, (0..image.pixels()).flat_map(rgb));
    Ok(image.with_bands(3, samples))
}
