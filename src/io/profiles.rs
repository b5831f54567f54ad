//! ICC profiles for the files that name their colours in other ways.

use std::ops::Range;

use moxcms::{CicpProfile, ColorProfile, MatrixCoefficients, curve_from_gamma};

use super::request::Request;

/// The power of the curve that sRGB is close to, and how far a PNG's may differ and still mean it.
const SRGB_POWER: f32 = 2.2;
const SRGB_POWER_TOLERANCE: f32 = 0.05;
/// A power outside this range is taken for a mistake, and ignored.
const PLAUSIBLE_POWERS: Range<f32> = 0.1..10.0;
/// Where an ICC profile holds its date of creation.
const PROFILE_DATE: Range<usize> = 24..36;
/// Midnight on 1 January 2000, as six big-endian 16-bit numbers.
const FIXED_DATE: [u8; 12] = [7, 208, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0];

/// Code points of ITU-T H.273.
pub(super) const SRGB_PRIMARIES: u8 = 1;
pub(super) const SRGB_TRANSFER: u8 = 13;
const UNSPECIFIED: u8 = 2;
/// The curves of video cameras. Viewers show a still picture in one of them as sRGB.
const VIDEO_TRANSFERS: [u8; 4] = [1, 6, 14, 15];
/// The perceptual quantiser, and hybrid log-gamma.
const HDR_TRANSFERS: [u8; 2] = [16, 18];

pub(super) const HDR_WARNING: &str = "the picture is HDR and is not tone-mapped, so results look flat in most viewers; export it as SDR first";

/// A profile that stands for a PNG's gamma, unless that is sRGB's own.
pub(super) fn of_gamma(gamma: f64, has_color: bool) -> Option<Vec<u8>> {
    let power = gamma.recip() as f32;
    if !PLAUSIBLE_POWERS.contains(&power) || (power - SRGB_POWER).abs() <= SRGB_POWER_TOLERANCE {
        return None;
    }
    if !has_color {
        return encode(&ColorProfile::new_gray_with_gamma(power));
    }
    let mut profile = ColorProfile::new_srgb();
    profile.red_trc = Some(curve_from_gamma(power));
    profile.green_trc = Some(curve_from_gamma(power));
    profile.blue_trc = Some(curve_from_gamma(power));
    // These would still say that it is sRGB.
    profile.cicp = None;
    profile.description = None;
    encode(&profile)
}

/// A profile that stands for H.273's code points, unless they mean sRGB or are unknown.
pub(super) fn of_code_points(
    [primaries, transfer]: [u8; 2],
    request: &mut Request,
) -> Option<Vec<u8>> {
    if HDR_TRANSFERS.contains(&transfer) {
        request.warn(HDR_WARNING);
    }
    let primaries = if primaries == UNSPECIFIED {
        SRGB_PRIMARIES
    } else {
        primaries
    };
    let shows_as_srgb = transfer == UNSPECIFIED || VIDEO_TRANSFERS.contains(&transfer);
    let transfer = if shows_as_srgb {
        SRGB_TRANSFER
    } else {
        transfer
    };
    if [primaries, transfer] == [SRGB_PRIMARIES, SRGB_TRANSFER] {
        return None;
    }
    let profile = ColorProfile::new_from_cicp(CicpProfile {
        color_primaries: primaries.try_into().ok()?,
        transfer_characteristics: transfer.try_into().ok()?,
        matrix_coefficients: MatrixCoefficients::Identity,
        full_range: true,
    });
    profile.red_trc.as_ref()?;
    encode(&profile)
}

fn encode(profile: &ColorProfile) -> Option<Vec<u8>> {
    let mut bytes = profile.encode().ok()?;
    // The header's date of creation would make the output differ from run to run.
    bytes.get_mut(PROFILE_DATE)?.copy_from_slice(&FIXED_DATE);
    Some(bytes)
}
