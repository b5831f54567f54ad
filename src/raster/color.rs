//! Converts sRGB to CIELAB and CIELUV under the D65 white, and back.
//!
//! The matrices are applied to differences from green, or from Y, so that equal R, G and B give
//! exactly zero chroma despite rounding. The loops are written without branches, so that they
//! vectorise.

use std::hint::select_unpredictable;
use std::sync::LazyLock;

use super::Stored;
use crate::names::names;

/// The colour space in which distances between colours are measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Space {
    /// CIELAB, converted from sRGB. Distances are in ΔE.
    Lab,
    /// CIELUV, converted from sRGB, as the EDISON program uses. Distances are in ΔE.
    Luv,
    /// The samples without conversion. Distances are in the image's own units.
    Raw,
}

names!(Space, "space", Lab => "lab", Luv => "luv", Raw => "raw");

/// The weights of linear red and blue in X, Y and Z, each relative to white. Green's weight makes
/// each sum 1.
const TO_XYZ: [[f32; 2]; 3] = [
    [0.433_950, 0.189_840],
    [0.212_673, 0.072_175],
    [0.017_757, 0.872_776],
];
/// The weights of X and Z, each relative to white, in linear red, green and blue. Y's weight makes
/// each sum 1.
const TO_RGB: [[f64; 2]; 3] = [
    [3.079_955, -0.542_816],
    [-0.921_259, 0.045_248],
    [0.052_887, 1.151_139],
];
/// X of the D65 white, whose Y is 1.
const WHITE_X: f32 = 0.950_47;
/// Z of the D65 white, whose Y is 1.
const WHITE_Z: f32 = 1.088_83;
/// X + 15 Y + 3 Z of the D65 white, which is the denominator of CIELUV's chromaticities.
const WHITE_SUM: f32 = WHITE_X + 15.0 + 3.0 * WHITE_Z;
/// The value of the CIE lightness curve where it changes from a line to a cube root.
const KNEE: f32 = 6.0 / 29.0;
/// The constant of the bit trick for cube roots: a third of a float's bits, plus this, is a float
/// within a few percent of the root. It is two thirds of the exponent's bias, less a little to
/// balance the error.
const CUBE_ROOT_BIAS: u32 = 709_921_077;

/// Table of linear light, from 0 to 1, for each 16-bit sRGB value. Samples of other types are
/// scaled to 16 bits to use it, so that all depths agree.
pub(super) static LINEAR: LazyLock<Vec<f32>> =
    LazyLock::new(|| (0..=u16::MAX).map(linear).collect());
/// Table of linear light, from 0 to 1, for each 8-bit sRGB value. Its entries agree exactly with
/// the 16-bit table, [`LINEAR`].
pub(super) static LINEAR_8: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|value| linear(value as u16 * 257)));

/// Returns the linear light, from 0 to 1, of a 16-bit sRGB value.
fn linear(value: u16) -> f32 {
    let value = f64::from(value) / 65535.0;
    (if value <= 0.04045 {
        value / 12.92
    } else {
        libm::pow((value + 0.055) / 1.055, 2.4)
    }) as f32
}

/// Piecewise linear table of the sRGB encoding curve. It is indexed by the square root of the
/// linear light, over which the curve is nearly straight. Each entry holds a segment's first value
/// and its rise.
static ENCODING: LazyLock<[[f64; 2]; ENCODING_STEPS + 1]> = LazyLock::new(|| {
    let at = |step| 1.055 * libm::pow(step as f64 / ENCODING_STEPS as f64, 2.0 / 2.4) - 0.055;
    std::array::from_fn(|step| [at(step), at(step + 1) - at(step)])
});
/// Number of straight segments in [`ENCODING`], the table that approximates the sRGB encoding
/// curve. More would be more exact, and take more cache.
const ENCODING_STEPS: usize = 1024;

/// Converts `values` in place from linear light to sRGB on a scale from 0 to `white`.
///
/// The table look-ups have a loop of their own, because only AVX-512 can vectorise a loop that
/// holds one.
#[inline(always)]
fn encode(values: &mut [f64], white: f64) {
    const BATCH: usize = 64;
    let table = &*ENCODING;
    let mut steps = [0; BATCH];
    let mut fractions = [0.0; BATCH];
    let mut lines = [[0.0; 2]; BATCH];
    for values in values.chunks_mut(BATCH) {
        for ((value, step), fraction) in values.iter_mut().zip(&mut steps).zip(&mut fractions) {
            *value = if *value > 0.0 { *value } else { 0.0 };
            let position = (if *value < 1.0 { *value } else { 1.0 }).sqrt() * ENCODING_STEPS as f64;
            *step = u32::nearest(position.floor());
            *fraction = position - position.floor();
        }
        for (line, &step) in lines.iter_mut().zip(&steps[..values.len()]) {
            *line = table[(step as usize).min(ENCODING_STEPS)];
        }
        for ((value, [first, rise]), fraction) in values.iter_mut().zip(&lines).zip(&fractions) {
            let curved = first + rise * fraction;
            *value = white * select_unpredictable(*value <= 0.003_130_8, 12.92 * *value, curved);
        }
    }
}

/// Table of the 8-bit sRGB level for each step of linear light, from 0 to [`LIGHT_STEPS`].
static LEVELS: LazyLock<[u8; LIGHT_STEPS + 1]> = LazyLock::new(|| {
    let mut lights: Vec<f64> =
        Vec::from_iter((0..=LIGHT_STEPS).map(|step| step as f64 / LIGHT_STEPS as f64));
    encode(&mut lights, 255.0);
    std::array::from_fn(|step| u8::nearest(lights[step]))
});
/// Number of steps of linear light from black to white in [`LEVELS`], the table that converts it to
/// 8-bit sRGB. Near black, where sRGB is steepest, one step is two fifths of an 8-bit value. The
/// number is all ones in binary, so it also serves as a bit mask.
const LIGHT_STEPS: usize = (1 << 13) - 1;

/// Converts three planes of L, a and b to 8-bit sRGB, to within one level, and calls `take` with
/// each pixel's index and colour. The planes are in fixed point: a value times `unit` is in Lab
/// units.
#[inline(always)]
pub(crate) fn each_srgb_of_lab(
    planes: [&[i16]; 3],
    unit: f32,
    mut take: impl FnMut(usize, [u8; 3]),
) {
    const BATCH: usize = 256;
    let levels = &*LEVELS;
    let mut steps = [[0u32; BATCH]; 3];
    let uncurve =
        |f: f32| select_unpredictable(f > KNEE, f * f * f, 3.0 * KNEE * KNEE * (f - 4.0 / 29.0));
    for first in (0..planes[0].len()).step_by(BATCH) {
        let count = BATCH.min(planes[0].len() - first);
        let [l, a, b] = planes.map(|plane| &plane[first..][..count]);
        for index in 0..count {
            let f = f32::from(l[index]) * (unit / 116.0) + 16.0 / 116.0;
            let x = uncurve(f + f32::from(a[index]) * (unit / 500.0));
            let y = uncurve(f);
            let z = uncurve(f - f32::from(b[index]) * (unit / 200.0));
            for (steps, [of_x, of_z]) in steps.iter_mut().zip(TO_RGB) {
                let light = y + of_x as f32 * (x - y) + of_z as f32 * (z - y);
                let light = if light > 0.0 { light } else { 0.0 };
                let light = if light < 1.0 { light } else { 1.0 };
                steps[index] = low_bits(light * LIGHT_STEPS as f32);
            }
        }
        for index in 0..count {
            let level = |band: usize| levels[steps[band][index] as usize & LIGHT_STEPS];
            take(first + index, [level(0), level(1), level(2)]);
        }
    }
}

/// Rounds a value from 0 to 2²² and returns it in the low 22 bits of the result. The higher bits
/// are not zero. Unlike a cast, this vectorises.
#[inline(always)]
pub(crate) fn low_bits(value: f32) -> u32 {
    (value + (3 << 22) as f32).to_bits()
}

/// How exactly the cube roots in a conversion to Lab or Luv are computed. Each variant's value is
/// its number of iterations of Halley's method.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Precision {
    /// Cube roots take one iteration of Halley's method, which gives colours to within 0.02 ΔE.
    Rough = 1,
    /// Cube roots take two iterations of Halley's method, which reach the precision of `f32`.
    Full = 2,
}

/// Returns the cube root of a positive `t`, by Halley's method from an estimate made of its bits.
#[inline(always)]
fn cube_root(t: f32, precision: Precision) -> f32 {
    let mut root = f32::from_bits(t.to_bits() / 3 + CUBE_ROOT_BIAS);
    for _ in 0..precision as usize {
        let cube = root * root * root;
        root *= (cube + 2.0 * t) / (2.0 * cube + t);
    }
    root
}

/// Returns the CIE lightness function f(t) of a relative X, Y or Z: a cube root, which becomes a
/// line near 0.
#[inline(always)]
fn curve(t: f32, precision: Precision) -> f32 {
    // Near 0 the steps would meet subnormal numbers, which are a hundred times slower. The limit
    // is not the knee's, or the compiler would see that it changes no result, and drop it.
    const LEAST: f32 = 1e-3;
    let root = cube_root(if t > LEAST { t } else { LEAST }, precision);
    if t > KNEE * KNEE * KNEE {
        root
    } else {
        t * (1.0 / (3.0 * KNEE * KNEE)) + 4.0 / 29.0
    }
}

/// Inverts the CIE lightness function, [`curve`]: returns the X, Y or Z, relative to white, for
/// which that function gives `f`.
#[inline(always)]
fn uncurve(f: f64) -> f64 {
    let knee = f64::from(KNEE);
    if f > knee {
        f * f * f
    } else {
        3.0 * knee * knee * (f - 4.0 / 29.0)
    }
}

/// Returns the CIE lightness L*, from 0 to 100, of a relative luminance.
#[inline(always)]
fn lightness(light: f32, precision: Precision) -> f32 {
    116.0 * curve(light, precision) - 16.0
}

/// Converts linear RGB to X, Y and Z, each relative to white.
#[inline(always)]
fn xyz([r, g, b]: [f32; 3]) -> [f32; 3] {
    let mix = |[red, blue]: [f32; 2]| g + red * (r - g) + blue * (b - g);
    [mix(TO_XYZ[0]), mix(TO_XYZ[1]), mix(TO_XYZ[2])]
}

/// Converts linear RGB to CIELAB.
#[inline(always)]
fn lab(light: [f32; 3], precision: Precision) -> [f32; 3] {
    let [x, y, z] = xyz(light);
    let [x, y, z] = [
        curve(x, precision),
        curve(y, precision),
        curve(z, precision),
    ];
    [116.0 * y - 16.0, 500.0 * (x - y), 200.0 * (y - z)]
}

/// Converts linear RGB to CIELUV.
#[inline(always)]
fn luv(light: [f32; 3], precision: Precision) -> [f32; 3] {
    let [x, y, z] = xyz(light);
    let excess = WHITE_X * (x - y) + 3.0 * WHITE_Z * (z - y);
    let scale = 13.0 * lightness(y, precision) / (WHITE_SUM * (WHITE_SUM * y + excess).max(1e-12));
    [
        lightness(y, precision),
        scale * 4.0 * WHITE_X * (WHITE_SUM * (x - y) - excess),
        scale * -9.0 * excess,
    ]
}

impl Space {
    /// Converts an sRGB colour with components from 0 to 1 to CIELAB.
    pub(crate) fn lab_of_srgb(color: [f64; 3]) -> [f64; 3] {
        let light = color.map(|value| linear((value * 65535.0 + 0.5) as u16));
        lab(light, Precision::Full).map(f64::from)
    }

    /// Converts CIELAB under the D50 white, which Photoshop and ICC profiles use, to sRGB from 0 to
    /// 1.
    #[cfg(feature = "io")]
    pub(crate) fn srgb_of_d50_lab(color: [f64; 3]) -> [f64; 3] {
        // The weights of `TO_RGB`, combined with the Bradford adaptation from D50 to D65.
        const FROM_D50: [[f64; 2]; 3] =
            [[3.02173, -0.40486], [-0.94375, 0.02761], [0.06937, 1.15962]];
        let [x, y, z] = xyz_of_lab(color);
        let mut rgb = FROM_D50.map(|[of_x, of_z]| y + of_x * (x - y) + of_z * (z - y));
        encode(&mut rgb, 1.0);
        rgb
    }

    /// Converts planes of linear RGB in place to this space, which must be `Lab` or `Luv`. If
    /// `channels` is 1, only the first plane is converted, to lightness.
    #[inline(always)]
    pub(super) fn planes_of_light(
        self,
        mut planes: [&mut [f32]; 3],
        channels: usize,
        precision: Precision,
    ) {
        // With a constant number of iterations, the compiler can vectorise the loops.
        match precision {
            Precision::Rough => self.convert_light(&mut planes, channels, Precision::Rough),
            Precision::Full => self.convert_light(&mut planes, channels, Precision::Full),
        }
    }

    /// Converts planes of linear RGB in place to this space, Lab or Luv, or only the first plane to
    /// lightness if `channels` is 1. [`Self::planes_of_light`] inlines it once for each
    /// `precision`.
    #[inline(always)]
    fn convert_light(self, planes: &mut [&mut [f32]; 3], channels: usize, precision: Precision) {
        let [a, b, c] = planes;
        let len = a.len().min(b.len()).min(c.len());
        match (channels, self) {
            (1, _) => {
                for grey in a.iter_mut() {
                    *grey = lightness(*grey, precision);
                }
            }
            (_, Self::Luv) => {
                for at in 0..len {
                    [a[at], b[at], c[at]] = luv([a[at], b[at], c[at]], precision);
                }
            }
            _ => {
                for at in 0..len {
                    [a[at], b[at], c[at]] = lab([a[at], b[at], c[at]], precision);
                }
            }
        }
    }

    /// Converts colours in this space, which must be `Lab` or `Luv`, in place to sRGB from 0 to
    /// `white`. `planes` holds three planes one after another, or one of lightness if `channels` is
    /// 1.
    #[inline(always)]
    pub(crate) fn planes_to_srgb(self, planes: &mut [f64], channels: usize, white: f64) {
        match (channels, self) {
            (1, _) => {
                for value in planes.iter_mut() {
                    *value = uncurve((*value + 16.0) / 116.0);
                }
            }
            (_, Self::Luv) => planes_to_light(planes, xyz_of_luv),
            _ => planes_to_light(planes, xyz_of_lab),
        }
        encode(planes, white);
    }
}

/// Converts three consecutive planes in place to linear RGB, given the function from their colour
/// space to relative XYZ.
#[inline(always)]
fn planes_to_light(planes: &mut [f64], to_xyz: impl Fn([f64; 3]) -> [f64; 3]) {
    let (red, rest) = planes.split_at_mut(planes.len() / 3);
    let (green, blue) = rest.split_at_mut(red.len());
    for ((r, g), b) in red.iter_mut().zip(green).zip(blue) {
        let [x, y, z] = to_xyz([*r, *g, *b]);
        let mix = |[of_x, of_z]: [f64; 2]| y + of_x * (x - y) + of_z * (z - y);
        *r = mix(TO_RGB[0]);
        *g = mix(TO_RGB[1]);
        *b = mix(TO_RGB[2]);
    }
}

/// Converts CIELAB to X, Y and Z, each relative to white.
#[inline(always)]
fn xyz_of_lab([l, a, b]: [f64; 3]) -> [f64; 3] {
    let f = (l + 16.0) / 116.0;
    [uncurve(f + a / 500.0), uncurve(f), uncurve(f - b / 200.0)]
}

/// Converts CIELUV to X, Y and Z, each relative to white.
#[inline(always)]
fn xyz_of_luv([l, first, second]: [f64; 3]) -> [f64; 3] {
    let y = uncurve((l + 16.0) / 116.0);
    if (first == 0.0 && second == 0.0) || l <= 0.0 {
        return [y; 3];
    }
    let u = first / (13.0 * l) + f64::from(4.0 * WHITE_X / WHITE_SUM);
    let v = (second / (13.0 * l) + f64::from(9.0 / WHITE_SUM)).max(1e-3);
    let part = y / (4.0 * v);
    [
        part * 9.0 * u / f64::from(WHITE_X),
        y,
        part * (12.0 - 3.0 * u - 20.0 * v) / f64::from(WHITE_Z),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn light(rgb: [u8; 3]) -> [f32; 3] {
        rgb.map(|value| LINEAR_8[usize::from(value)])
    }

    #[test]
    fn primaries_have_their_published_values() {
        for (found, expected) in [
            (
                lab(light([255, 0, 0]), Precision::Full),
                [53.24, 80.09, 67.20],
            ),
            (
                lab(light([0, 0, 255]), Precision::Full),
                [32.30, 79.19, -107.86],
            ),
            (
                luv(light([255, 0, 0]), Precision::Full),
                [53.24, 175.01, 37.76],
            ),
            (
                luv(light([0, 255, 0]), Precision::Full),
                [87.73, -83.08, 107.40],
            ),
        ] {
            assert!(
                found
                    .iter()
                    .zip(expected)
                    .all(|(a, b)| (a - b).abs() < 0.02),
                "{found:?}"
            );
        }
    }

    #[test]
    fn rough_lab_is_within_a_fiftieth_of_the_full() {
        for index in (0..1u32 << 24).step_by(997) {
            let [r, g, b, _] = index.to_le_bytes();
            let [rough, full] = [Precision::Rough, Precision::Full]
                .map(|precision| lab(light([r, g, b]), precision));
            assert!(
                rough.iter().zip(full).all(|(a, b)| (a - b).abs() < 0.02),
                "{rough:?} {full:?}"
            );
        }
    }

    #[test]
    fn colours_survive_the_round_trip() {
        for index in (0..1u32 << 24).step_by(997) {
            let [r, g, b, _] = index.to_le_bytes();
            for (space, color) in [
                (Space::Lab, lab(light([r, g, b]), Precision::Full)),
                (Space::Luv, luv(light([r, g, b]), Precision::Full)),
            ] {
                let mut planes = color.map(f64::from);
                space.planes_to_srgb(&mut planes, 3, 255.0);
                let back = planes.map(|value| value.round() as u8);
                assert_eq!(back, [r, g, b]);
            }
        }
    }
}
