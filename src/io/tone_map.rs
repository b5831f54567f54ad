//! From high dynamic range, as PQ or HLG code it, to a picture for an ordinary screen.

use std::sync::Arc;

use moxcms::{ColorProfile, TransferCharacteristics};

use crate::parallel;
use crate::raster::{Raster, Samples, Stored, each_type};

/// The brightness of a white sheet of paper in an HDR picture, in nits, by ITU-R BT.2408.
const REFERENCE_WHITE: f64 = 203.0;
/// Light up to this share of that white stays as it is, which covers skin and most of a scene. All
/// above is squeezed into the rest, so that paper comes to 80% and the sun to 100%. The curve is
/// the same for every picture, so frames do not flicker.
const KNEE: f64 = 0.6;
/// The screen for which HLG is rendered: its peak in nits, and its gamma, by ITU-R BT.2100.
const HLG_PEAK: f64 = 1000.0;
const HLG_GAMMA: f64 = 1.2;
const LUMINANCE_WEIGHTS: [f64; 3] = [0.2627, 0.6780, 0.0593];
/// The curves are tabulated at so many steps.
const STEPS: usize = 65535;

/// The image in sRGB if its profile says that it is HDR, and else as it is.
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

struct Mapping {
    is_hlg: bool,
    light: Vec<f64>,
    to_srgb: [[f64; 3]; 3],
    signal: Vec<f64>,
    white: f64,
    bands: usize,
}

impl Mapping {
    fn apply<T: Stored>(&self, values: &mut [T]) {
        parallel::for_chunks(values, self.bands, |_, pixel| {
            let signal = [0, 1, 2].map(|band| pixel[band % self.bands].to_f64() / self.white);
            for (sample, shown) in pixel.iter_mut().zip(self.shown(signal)) {
                *sample = T::nearest(shown * self.white);
            }
        });
    }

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

fn table(curve: fn(f64) -> f64) -> Vec<f64> {
    (0..=STEPS)
        .map(|step| curve(step as f64 / STEPS as f64))
        .collect()
}

fn look_up(table: &[f64], share: f64) -> f64 {
    table[((share * STEPS as f64 + 0.5) as usize).min(STEPS)]
}

/// The inverse of the perceptual quantiser of SMPTE ST 2084.
fn pq_nits(signal: f64) -> f64 {
    let root = libm::pow(signal, 32.0 / 2523.0);
    let ratio = (root - 107.0 / 128.0).max(0.0) / (2413.0 / 128.0 - 2392.0 / 128.0 * root);
    10_000.0 * libm::pow(ratio, 8192.0 / 1305.0)
}

/// The inverse of hybrid log-gamma, from 0 to 1.
fn hlg_scene_light(signal: f64) -> f64 {
    if signal <= 0.5 {
        return signal * signal / 3.0;
    }
    (libm::exp((signal - 0.559_910_73) / 0.178_832_77) + 0.284_668_92) / 12.0
}

fn srgb_signal(light: f64) -> f64 {
    if light <= 0.003_130_8 {
        return 12.92 * light;
    }
    1.055 * libm::pow(light, 1.0 / 2.4) - 0.055
}
