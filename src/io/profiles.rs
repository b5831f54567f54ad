//! ICC profiles for the files that name their colours in other ways.

use std::ops::Range;

use moxcms::{
    Chromaticity, CicpProfile, ColorPrimaries, ColorProfile, LocalizableString, MatrixCoefficients,
    ProfileText, WHITE_POINT_D50, curve_from_gamma,
};

/// The power of the curve that sRGB is close to, and how far a PNG's may differ and still mean it.
const SRGB_POWER: f32 = 2.2;
const SRGB_POWER_TOLERANCE: f32 = 0.05;
/// A power outside this range is taken for a mistake, and ignored.
const PLAUSIBLE_POWERS: Range<f32> = 0.1..10.0;
/// The x and y of sRGB's white, red, green and blue, and how far a PNG's may differ.
const SRGB_CHROMATICITIES: [[f32; 2]; 4] =
    [[0.3127, 0.329], [0.64, 0.33], [0.3, 0.6], [0.15, 0.06]];
const CHROMATICITY_TOLERANCE: f32 = 0.01;
/// Where an ICC profile holds its date of creation.
const PROFILE_DATE: Range<usize> = 24..36;
/// Midnight on 1 January 2000, as six big-endian 16-bit numbers.
const FIXED_DATE: [u8; 12] = [7, 208, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0];

/// Code points of ITU-T H.273.
pub(super) const SRGB_PRIMARIES: u8 = 1;
const DISPLAY_P3_PRIMARIES: u8 = 12;
pub(super) const SRGB_TRANSFER: u8 = 13;
pub(super) const UNSPECIFIED: u8 = 2;
/// The curves of video cameras. Viewers show a still picture in one of them as sRGB.
const VIDEO_TRANSFERS: [u8; 4] = [1, 6, 14, 15];
/// The perceptual quantiser, and hybrid log-gamma.
const HDR_TRANSFERS: [u8; 2] = [16, 18];

/// Returns the code value of black, and the number of codes from black to white, for samples of
/// `bits` bits in the narrow range of video. With 8 bits that range is 16 to 235.
pub(super) fn narrow_range(bits: usize) -> (f64, f64) {
    let step = (1u64 << bits) as f64 / 256.0;
    (16.0 * step, 219.0 * step)
}

/// The power of a PNG's gamma, unless that is sRGB's own or a mistake.
fn power_of(gamma: f64) -> Option<f32> {
    let power = gamma.recip() as f32;
    (PLAUSIBLE_POWERS.contains(&power) && (power - SRGB_POWER).abs() > SRGB_POWER_TOLERANCE)
        .then_some(power)
}

/// A profile that stands for a grey PNG's gamma, unless that is sRGB's own.
pub(super) fn of_grey(gamma: f64) -> Option<Vec<u8>> {
    let power = power_of(gamma)?;
    let name = format!("Grey, gamma {power:.2}");
    encode(ColorProfile::new_gray_with_gamma(power), name)
}

/// A profile that stands for a PNG's chromaticities and gamma, unless those are sRGB's own.
pub(super) fn of_primaries(points: Option<[[f32; 2]; 4]>, gamma: Option<f64>) -> Option<Vec<u8>> {
    /// Twice the area of the smallest gamut triangle that is believed. sRGB's is 0.22. It was set by
    /// hand, to refuse primaries that lie on one line.
    const MIN_GAMUT_AREA: f32 = 0.01;
    let is_plausible = |points: &[[f32; 2]; 4]| {
        let [[_, white_y], [rx, ry], [gx, gy], [bx, by]] = *points;
        let area = (gx - rx) * (by - ry) - (bx - rx) * (gy - ry);
        white_y > 0.0
            && area.abs() > MIN_GAMUT_AREA
            && points
                .iter()
                .all(|&[x, y]| y > 0.0 && x + y < 1.0 + CHROMATICITY_TOLERANCE)
    };
    let differs = |points: &[[f32; 2]; 4]| {
        let mut pairs = points
            .as_flattened()
            .iter()
            .zip(SRGB_CHROMATICITIES.as_flattened());
        pairs.any(|(stated, usual)| (stated - usual).abs() > CHROMATICITY_TOLERANCE)
    };
    let points = points.filter(is_plausible).filter(differs);
    let power = gamma.and_then(power_of);
    if points.is_none() && power.is_none() {
        return None;
    }
    let mut profile = ColorProfile::new_srgb();
    // This would still say that it is sRGB.
    profile.cicp = None;
    if let Some(points) = points {
        let [white, red, green, blue] = points.map(|[x, y]| Chromaticity { x, y });
        profile.update_rgb_colorimetry(white.to_xyyb(), ColorPrimaries { red, green, blue });
    }
    if let Some(power) = power {
        for curve in [
            &mut profile.red_trc,
            &mut profile.green_trc,
            &mut profile.blue_trc,
        ] {
            *curve = Some(curve_from_gamma(power));
        }
    }
    encode(
        profile,
        format!("RGB, gamma {:.2}", power.unwrap_or(SRGB_POWER)),
    )
}

/// A file's `embedded` profile, or else one for its code points. Those win if they say that it is
/// HDR, which most profiles cannot.
pub(super) fn chosen(embedded: Option<Vec<u8>>, code_points: [u8; 2]) -> Option<Vec<u8>> {
    let is_hdr = HDR_TRANSFERS.contains(&code_points[1]);
    embedded
        .filter(|_| !is_hdr)
        .or_else(|| of_code_points(code_points))
}

/// A profile that stands for H.273's code points, unless they mean sRGB or are unknown.
fn of_code_points([primaries, transfer]: [u8; 2]) -> Option<Vec<u8>> {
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
    let name = match [primaries, transfer] {
        [DISPLAY_P3_PRIMARIES, SRGB_TRANSFER] => "Display P3".into(),
        _ => format!("RGB, H.273 primaries {primaries} and transfer {transfer}"),
    };
    encode(profile, name)
}

/// With the three tags that every profile must have.
fn encode(mut profile: ColorProfile, name: String) -> Option<Vec<u8>> {
    let text = |text| {
        let localized = LocalizableString::new("en".into(), "US".into(), text);
        Some(ProfileText::Localizable(vec![localized]))
    };
    profile.description = text(name);
    profile.copyright = text("No copyright".into());
    // A screen's white is stated after its adaptation.
    profile.media_white_point = Some(WHITE_POINT_D50.to_xyzd());
    let mut bytes = profile.encode().ok()?;
    // The header's date of creation would make the output differ from run to run.
    bytes.get_mut(PROFILE_DATE)?.copy_from_slice(&FIXED_DATE);
    Some(bytes)
}
