//! Builds ICC profiles for files that describe their colours in another way: by gamma and
//! chromaticities, or by the code points of ITU-T H.273. The rest of the crate then deals with
//! profiles alone.

use std::ops::Range;

use moxcms::{
    Chromaticity, CicpProfile, ColorPrimaries, ColorProfile, LocalizableString, MatrixCoefficients,
    ProfileText, WHITE_POINT_D50, curve_from_gamma,
};

/// The exponent of the pure power curve that is closest to sRGB's.
const SRGB_POWER: f32 = 2.2;
/// Largest difference between a PNG's gamma exponent and 2.2 ([`SRGB_POWER`]) at which its tone
/// curve is taken for sRGB's. It was set by hand; a larger value gives fewer files an ICC profile.
const SRGB_POWER_TOLERANCE: f32 = 0.05;
/// The range of gamma exponents that are believed in a PNG file. One outside it is taken for a
/// mistake, and ignored. The range was set by hand.
const PLAUSIBLE_POWERS: Range<f32> = 0.1..10.0;
/// The CIE x and y of sRGB's white, red, green and blue.
const SRGB_CHROMATICITIES: [[f32; 2]; 4] =
    [[0.3127, 0.329], [0.64, 0.33], [0.3, 0.6], [0.15, 0.06]];
/// The error allowed in a CIE x or y chromaticity that a PNG states, as when comparing it with
/// sRGB's. It was set by hand; a larger value gives fewer files an ICC profile.
const CHROMATICITY_TOLERANCE: f32 = 0.01;
/// The bytes of an ICC profile's header that hold its date of creation.
const PROFILE_DATE: Range<usize> = 24..36;
/// The date of creation that is written into every ICC profile built here, so that outputs are the
/// same from run to run: midnight on 1 January 2000, as six big-endian 16-bit numbers.
const FIXED_DATE: [u8; 12] = [7, 208, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0];

/// H.273's code point for the primaries of sRGB and BT.709.
pub(super) const SRGB_PRIMARIES: u8 = 1;
/// H.273's code point for the primaries of Display P3.
const DISPLAY_P3_PRIMARIES: u8 = 12;
/// H.273's code point for the transfer curve of sRGB.
pub(super) const SRGB_TRANSFER: u8 = 13;
/// H.273's code point for primaries or a transfer curve that are not specified.
pub(super) const UNSPECIFIED: u8 = 2;
/// H.273's code points for the transfer curves of BT.709, BT.601 and BT.2020 video. Viewers show a
/// still image with one of these as sRGB.
const VIDEO_TRANSFERS: [u8; 4] = [1, 6, 14, 15];
/// H.273's code points for the HDR transfer curves: the perceptual quantiser (PQ) and hybrid
/// log-gamma (HLG).
const HDR_TRANSFERS: [u8; 2] = [16, 18];

/// Returns the code value of black, and the number of codes from black to white, for samples of
/// `bits` bits in the narrow range of video. With 8 bits that range is 16 to 235.
pub(super) fn narrow_range(bits: usize) -> (f64, f64) {
    let step = (1u64 << bits) as f64 / 256.0;
    (16.0 * step, 219.0 * step)
}

/// Returns the decoding exponent for a PNG's `gamma`, which is its reciprocal, or `None` if that
/// means sRGB or is implausible.
fn power_of(gamma: f64) -> Option<f32> {
    let power = gamma.recip() as f32;
    (PLAUSIBLE_POWERS.contains(&power) && (power - SRGB_POWER).abs() > SRGB_POWER_TOLERANCE)
        .then_some(power)
}

/// Builds an ICC profile for a grey PNG with this `gamma`. Returns `None` if the gamma means sRGB
/// or is implausible.
pub(super) fn of_grey(gamma: f64) -> Option<Vec<u8>> {
    let power = power_of(gamma)?;
    let name = format!("Grey, gamma {power:.2}");
    encode(ColorProfile::new_gray_with_gamma(power), name)
}

/// Builds an ICC profile for a colour PNG from its `gamma` and the chromaticity `points` of its
/// white, red, green and blue. Returns `None` if both are absent, implausible or sRGB's.
pub(super) fn of_primaries(points: Option<[[f32; 2]; 4]>, gamma: Option<f64>) -> Option<Vec<u8>> {
    /// Lower limit on twice the area of the triangle that a PNG's primaries span in CIE xy; sRGB
    /// has 0.22. Primaries that span less are ignored. It was set by hand, to refuse primaries that
    /// lie on one line.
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
    // The `cicp` tag would still say that the profile is sRGB.
    profile.cicp = None;
    if let Some(points) = points {
        let [white, red, green, blue] = points.map(|[x, y]| Chromaticity { x, y });
        profile.update_rgb_colorimetry(white.to_xyyb(), ColorPrimaries { red, green, blue });
    }
    if let Some(power) = power {
        set_power(&mut profile, power);
    }
    encode(
        profile,
        format!("RGB, gamma {:.2}", power.unwrap_or(SRGB_POWER)),
    )
}

/// Gives all three channels of an RGB `profile` a pure power curve with this exponent.
pub(super) fn set_power(profile: &mut ColorProfile, power: f32) {
    let curve = Some(curve_from_gamma(power));
    (profile.red_trc, profile.green_trc, profile.blue_trc) = (curve.clone(), curve.clone(), curve);
}

/// Chooses between a file's `embedded` ICC profile and one built from its H.273 primaries and
/// transfer curve. The embedded one wins unless the code points say HDR, which most profiles cannot
/// express.
pub(super) fn chosen(embedded: Option<Vec<u8>>, code_points: [u8; 2]) -> Option<Vec<u8>> {
    let is_hdr = HDR_TRANSFERS.contains(&code_points[1]);
    embedded
        .filter(|_| !is_hdr)
        .or_else(|| of_code_points(code_points))
}

/// Builds an ICC profile from H.273's code points. Returns `None` if they mean sRGB or are unknown.
fn of_code_points([primaries, transfer]: [u8; 2]) -> Option<Vec<u8>> {
    let primaries = match primaries {
        UNSPECIFIED => SRGB_PRIMARIES,
        stated => stated,
    };
    let transfer = match transfer == UNSPECIFIED || VIDEO_TRANSFERS.contains(&transfer) {
        true => SRGB_TRANSFER,
        false => transfer,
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

/// Serialises `profile` under this `name`, after adding the description, copyright and white point
/// that ICC requires.
fn encode(mut profile: ColorProfile, name: String) -> Option<Vec<u8>> {
    let text = |text| {
        let localized = LocalizableString::new("en".into(), "US".into(), text);
        Some(ProfileText::Localizable(vec![localized]))
    };
    profile.description = text(name);
    profile.copyright = text("No copyright".into());
    // ICC states a display's white point after adaptation to D50.
    profile.media_white_point = Some(WHITE_POINT_D50.to_xyzd());
    let mut bytes = profile.encode().ok()?;
    // The header's date of creation would make the output differ from run to run.
    bytes.get_mut(PROFILE_DATE)?.copy_from_slice(&FIXED_DATE);
    Some(bytes)
}
