//! Local signs that a part of a picture matters: skin, features on it, and marks on a calm surround.
//!
//! Each function takes the planes of an image in Lab.

use super::side_of;
use crate::raster::Map;

/// The hue angle of skin in Lab, and how far a hue may differ from it, in degrees. With the limits
/// on chroma, it covers every tone of skin in the faces of `docs/quality.md`.
const SKIN_HUE: [f32; 2] = [50.0, 25.0];
/// The Lab chromas between which a colour's skin score rises from 0 (too grey) to 1.
const PALE_SKIN_CHROMA: [f32; 2] = [6.0, 12.0];
/// The Lab chromas between which a colour's skin score rises from 0 (too vivid an orange) to 1.
const VIVID_SKIN_CHROMA: [f32; 2] = [58.0, 48.0];
/// Ratio of the picture's side (the square root of its area) to the sigma of the Gaussian blur that
/// spreads the skin score across eyes and lips. Chosen by eye.
const SIDE_PER_SKIN_BLUR: f32 = 70.0;
/// The local fractions of skin-coloured pixels between which a pixel's final skin score rises from
/// 0 to 1. Chosen by eye.
const SKIN_NEARBY: [f32; 2] = [0.19, 0.81];
/// The fraction of a picture that skin colour may cover before its score is scaled down, as it is
/// then probably sand or wood. A larger value gives faces a little less error, and posters more
/// shapes.
const USUAL_SKIN_SHARE: f32 = 0.08;

/// Sigma of the Gaussian blur that gives the surround with which a pixel is compared, in thumbnail
/// pixels. Chosen by eye, so that eyes and lettering stand out.
const SURROUND_BLUR: f32 = 2.0;
/// The colour differences between a pixel and its blurred surround, in ΔE, between which its score
/// for standing out rises from 0 to 1. Chosen by eye.
const OUTSTANDING: [f32; 2] = [6.0, 16.0];
/// Sigma of the Gaussian blur that spreads the local-contrast score from the edges of a small
/// feature, such as an eye, over all of it. It is in thumbnail pixels. Chosen by eye.
const FEATURE_BLUR: f32 = 1.5;
/// The gradients of Lab lightness, per thumbnail pixel, between which a pixel's flatness rises from
/// 0 (textured) to 1 (flat). Chosen by eye.
const FLAT_SLOPE: [f32; 2] = [1.5, 0.6];
/// Sigma of the Gaussian window in which the fraction of flat, untextured pixels is measured, in
/// thumbnail pixels. Chosen by eye.
const CALM_BLUR: f32 = 8.0;
/// The local fractions of flat pixels between which a place's score for being calm (free of
/// texture) rises from 0 to 1. Chosen by eye.
const FLAT_NEARBY: [f32; 2] = [0.2, 0.45];

/// Returns a value that goes linearly from 0 at `from` to 1 at `to`, and is constant beyond them.
pub(super) fn ramp(value: f32, [from, to]: [f32; 2]) -> f32 {
    ((value - from) / (to - from)).clamp(0.0, 1.0)
}

/// Returns how likely each pixel of a Lab image is to show skin, from 0 to 1.
///
/// It goes by hue and chroma alone, so it holds for every tone of skin, and for much fur.
pub(super) fn skin([_, a, b]: &[Map; 3]) -> Map {
    let likely = a.zip(b, |a, b| {
        let (hue, chroma) = (libm::atan2f(b, a).to_degrees(), libm::hypotf(a, b));
        let off_hue = (hue - SKIN_HUE[0]) / SKIN_HUE[1];
        let squared = off_hue * off_hue;
        libm::expf(-squared * squared)
            * ramp(chroma, PALE_SKIN_CHROMA)
            * ramp(chroma, VIVID_SKIN_CHROMA)
    });
    let likely = likely
        .blur(side_of(a) / SIDE_PER_SKIN_BLUR)
        .map(|share| ramp(share, SKIN_NEARBY));
    let mean = likely.values.iter().sum::<f32>() / likely.values.len() as f32;
    likely.map(|share| share / (mean / USUAL_SKIN_SHARE).max(1.0))
}

/// Returns, from 0 to 1, how much each pixel belongs to a small feature that stands out from its
/// surround, as eyes, lips and letters do.
pub(super) fn features(lab: &[Map; 3]) -> Map {
    let mut squared = Map::filled(lab[0].size(), 0.0);
    for plane in lab {
        let difference = plane.zip(&plane.blur(SURROUND_BLUR), |sharp, blurred| sharp - blurred);
        squared = squared.zip(&difference, |sum, difference| sum + difference * difference);
    }
    let outstanding = squared.map(|squared| ramp(squared.sqrt(), OUTSTANDING));
    // Only about half of a feature's cells stand out, namely those along its edges.
    outstanding
        .blur(FEATURE_BLUR)
        .map(|share| (2.0 * share).min(1.0))
}

/// Returns how free of texture the surround of each pixel of a Lab image is, from 0 (as in gravel
/// or leaves) to 1.
pub(super) fn calm([lightness, ..]: &[Map; 3]) -> Map {
    let flat = lightness
        .steepness()
        .map(|squared| ramp(squared.sqrt(), FLAT_SLOPE));
    flat.blur(CALM_BLUR).map(|share| ramp(share, FLAT_NEARBY))
}
