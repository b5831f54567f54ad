//! Tone-maps an HDR image, coded in PQ or HLG, to sRGB for an ordinary screen.
//!
//! The samples are decoded to light, scaled so that diffuse white is 1, and converted to sRGB's
//! primaries. Highlights are then compressed by a Reinhard curve above a knee. The curve is the
//! same for every image, so that video frames do not flicker.

use std::sync::Arc;

use moxcms::{ColorProfile, TransferCharacteristics};

use crate::parallel;
use crate::raster::{Raster, Samples, Stored, each_type};

/// Luminance of diffuse white, such as a sheet of paper, in an HDR image. It is in nits, from ITU-R
/// BT.2408.
const REFERENCE_WHITE: f64 = 203.0;
/// The knee of the HDR tone curve: the fraction of diffuse white (203 nits) up to which light is
/// left unchanged, and above which it is compressed. It was set by hand to cover skin and most of a
/// scene, and puts diffuse white at 80% of sRGB's. A larger value leaves less room for highlights.
const KNEE: f64 = 0.6;
/// Peak luminance, in nits, of the reference display for which HLG is rendered, from ITU-R BT.2100.
const HLG_PEAK: f64 = 1000.0;
/// The system gamma of the HLG reference display of 1,000 nits, from ITU-R BT.2100.
const HLG_GAMMA: f64 = 1.2;
/// The weights of linear red, green and blue in luminance, from ITU-R BT.2100.
const LUMINANCE_WEIGHTS: [f64; 3] = [0.2627, 0.6780, 0.0593];
/// Number of intervals into which the look-up tables of the PQ, HLG and sRGB transfer curves divide
/// the range from 0 to 1. Each 16-bit value thus has an entry.
const STEPS: usize = 65535;

/// Tone-maps the image to sRGB if its colour profile says that it is PQ or HLG. Any other image is
/// returned unchanged.
pub(super) fn to_standard_range(mut image: Raster) -> Raster {
    let bytes = image.metadata.profile.as_deref().unwrap_or_default();
    let Ok(profile) = ColorProfile::new_from_slice(bytes) else {
        return image;
    };
    let (is_hlg, codes) = match profile
        .cicp
        .map(|codes| (codes.transfer_characteristics, codes))
    {
        Some((TransferCharacteristics::Smpte2084, codes)) => (false, codes),
        Some((TransferCharacteristics::Hlg, codes)) => (true, codes),
        _ => return image,
    };
    let decode = if is_hlg { hlg_scene_light } else { pq_nits };
    // A profile made of look-up tables, as Apple's are, names its primaries only by their code
    // point. If that is unspecified too, they are BT.2020's, which BT.2100 prescribes for HDR.
    let primaries = [profile, ColorProfile::new_from_cicp(codes)]
        .into_iter()
        .find(|profile| profile.colorant_matrix().determinant().is_some())
        .unwrap_or_else(ColorProfile::new_bt2020);
    let mapping = Mapping {
        is_hlg,
        light: table(decode),
        to_srgb: primaries.transform_matrix(&ColorProfile::new_srgb()).v,
        signal: table(srgb_signal),
        white: image.white(),
        bands: image.bands(),
    };
    let samples: &mut Samples = Arc::make_mut(&mut image.samples);
    each_type!(samples, values => mapping.apply(values));
    image.metadata.profile = None;
    image
}

/// The tables and constants that tone-map one image.
struct Mapping {
    is_hlg: bool,
    /// Table from the stored signal to nits for PQ, or to scene light from 0 to 1 for HLG.
    light: Vec<f64>,
    /// Matrix from linear RGB in the image's primaries to linear sRGB.
    to_srgb: [[f64; 3]; 3],
    /// Table from linear light to the sRGB signal, both from 0 to 1.
    signal: Vec<f64>,
    /// The sample value that stands for a signal of 1, such as 65535 in a 16-bit image.
    white: f64,
    bands: usize,
}

impl Mapping {
    /// Tone-maps interleaved samples in place.
    fn apply<T: Stored>(&self, values: &mut [T]) {
        parallel::for_chunks(values, self.bands, |_, pixel| {
            let signal = [0, 1, 2].map(|band| pixel[band % self.bands].to_f64() / self.white);
            for (sample, shown) in pixel.iter_mut().zip(self.shown(signal)) {
                *sample = T::nearest(shown * self.white);
            }
        });
    }

    /// Converts one pixel's HDR `signal` to its sRGB signal, both from 0 to 1.
    fn shown(&self, signal: [f64; 3]) -> [f64; 3] {
        let light = signal.map(|value| look_up(&self.light, value));
        let nits_per_light = match self.is_hlg {
            true => HLG_PEAK * libm::pow(dot(LUMINANCE_WEIGHTS, light), HLG_GAMMA - 1.0),
            false => 1.0,
        };
        let in_srgb = |row| (dot(row, light) * nits_per_light / REFERENCE_WHITE).max(0.0);
        let light = self.to_srgb.map(in_srgb);
        // One factor for all three bands keeps the hue.
        let peak = light.into_iter().fold(KNEE, f64::max);
        let (excess, room) = (peak - KNEE, 1.0 - KNEE);
        let factor = (KNEE + room * excess / (excess + room)) / peak;
        light.map(|value| look_up(&self.signal, value * factor))
    }
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// Returns a look-up table of `curve` at evenly spaced arguments from 0 to 1, both included. They
/// divide that range into [`STEPS`] intervals.
fn table(curve: fn(f64) -> f64) -> Vec<f64> {
    (0..=STEPS)
        .map(|step| curve(step as f64 / STEPS as f64))
        .collect()
}

/// Evaluates a curve that `table` samples evenly from 0 to 1, by returning the entry nearest to the
/// argument `share`. The argument is clamped to that range.
fn look_up(table: &[f64], share: f64) -> f64 {
    table[((share * STEPS as f64 + 0.5) as usize).min(STEPS)]
}

/// Converts a PQ signal from 0 to 1 to luminance in nits, by SMPTE ST 2084.
fn pq_nits(signal: f64) -> f64 {
    let root = libm::pow(signal, 32.0 / 2523.0);
    let ratio = (root - 107.0 / 128.0).max(0.0) / (2413.0 / 128.0 - 2392.0 / 128.0 * root);
    10_000.0 * libm::pow(ratio, 8192.0 / 1305.0)
}

/// Converts an HLG signal to relative scene light, both from 0 to 1, by ITU-R BT.2100.
fn hlg_scene_light(signal: f64) -> f64 {
    if signal <= 0.5 {
        return signal * signal / 3.0;
    }
    (libm::exp((signal - 0.559_910_73) / 0.178_832_77) + 0.284_668_92) / 12.0
}

/// Converts linear light to the sRGB signal, both from 0 to 1.
fn srgb_signal(light: f64) -> f64 {
    if light <= 0.003_130_8 {
        return 12.92 * light;
    }
    1.055 * libm::pow(light, 1.0 / 2.4) - 0.055
}
