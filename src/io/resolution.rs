//! Converts between the units in which file formats state a resolution, and recognises the nominal
//! values that say nothing about an image's size.

use std::ops::Range;

use crate::raster::Resolution;

const METRES_PER_INCH: f64 = 0.0254;
/// The range of resolutions, in pixels per unit of length, that are accepted from a file: those
/// that TIFF's fractions of 32-bit integers can hold.
const PLAUSIBLE: Range<f64> = 1e-9..4e9;
/// The most characters that are kept of the name of a resolution's unit, such as `micron`. It was
/// set by hand, well above the length of any real unit's name.
const LONGEST_UNIT: usize = 32;
/// Resolutions, in dots per inch, that programs write when an image has no real size: 1 as a
/// placeholder, and the traditional screen resolutions of macOS and Windows.
const NOMINAL_DPI: [f64; 3] = [1.0, 72.0, 96.0];
/// Relative error within which a resolution is recognised as a default such as 72 dpi, which says
/// nothing about an image's real size. It covers a trip through PNG's whole pixels per metre, which
/// turns 72 dpi into 72.009 or 71.98.
const NOMINAL_TOLERANCE: f64 = 1e-3;

impl Resolution {
    /// Creates a resolution from a file's horizontal and vertical pixels per `unit`, and marks it
    /// as nominal if it is only a default such as 72 dpi. Returns `None` if the numbers are
    /// implausible, or have no unit and say only that pixels are square.
    pub(super) fn new(pixels_per_unit: [f64; 2], unit: &str) -> Option<Self> {
        let [across, down] = pixels_per_unit;
        let unit = match unit.trim() {
            // ImageJ escapes what is not ASCII.
            "µm" | "μm" | "\\u00B5m" => "micron".to_owned(),
            "Å" => "\\u00C5".to_owned(),
            unit => unit
                .chars()
                .filter(char::is_ascii_graphic)
                .take(LONGEST_UNIT)
                .collect(),
        };
        let is_size = PLAUSIBLE.contains(&across) && PLAUSIBLE.contains(&down);
        (is_size && (across != down || !unit.is_empty())).then_some(Self {
            pixels_per_unit,
            is_nominal: across == down && is_nominal(across, &unit),
            unit,
        })
    }

    /// Creates a resolution whose two axes may have different `units`, and expresses it in the
    /// horizontal one. Returns `None` if the units differ and one is not a known length.
    pub(super) fn of_axes([across, down]: [f64; 2], units: [&str; 2]) -> Option<Self> {
        if units[0] == units[1] {
            return Self::new([across, down], units[0]);
        }
        let [unit_across, unit_down] = units.map(metres_in);
        let down = significant(down * unit_across? / unit_down?);
        Self::new([across, down], units[0])
    }

    /// Creates a resolution from whole pixels per metre, as PNG and BMP store it. If those are a
    /// rounded whole number of dots per inch, that number is recovered.
    pub(super) fn of_metre(pixels: [u32; 2]) -> Option<Self> {
        let per_metre = pixels.map(f64::from);
        let per_inch = per_metre.map(|count| (count * METRES_PER_INCH).round());
        let is_whole =
            |axis: usize| (per_inch[axis] / METRES_PER_INCH - per_metre[axis]).abs() < 1.0;
        if is_whole(0) && is_whole(1) {
            return Self::new(per_inch, "inch");
        }
        Self::new(per_metre.map(|count| count / 100.0), "cm")
    }

    /// Returns the horizontal and vertical pixels per metre, or `None` if the unit is not a known
    /// length.
    pub(super) fn per_metre(&self) -> Option<[f64; 2]> {
        let metres = metres_in(&self.unit)?;
        Some(self.pixels_per_unit.map(|count| count / metres))
    }

    /// Returns the resolution per inch or per centimetre, the only units that EXIF and JFIF have.
    /// If it cannot be converted, the unit is dropped and the aspect ratio remains.
    pub(super) fn in_common_unit(&self) -> Self {
        if matches!(&*self.unit, "inch" | "cm") {
            return self.clone();
        }
        let per_cm = self
            .per_metre()
            .map(|counts| counts.map(|count| count / 100.0));
        per_cm
            .and_then(|counts| Self::new(counts, "cm"))
            .unwrap_or(Self {
                unit: String::new(),
                ..self.clone()
            })
    }
}

/// Returns whether `pixels` per `unit` is 1, 72 or 96 dpi ([`NOMINAL_DPI`]), which programs write
/// by default when an image has no real size.
fn is_nominal(pixels: f64, unit: &str) -> bool {
    let is_close = |nominal: f64| (pixels / nominal - 1.0).abs() < NOMINAL_TOLERANCE;
    // JFIF holds whole numbers only, so there 72 dpi becomes 28 dots per centimetre.
    let is_rounded = |nominal: f64| [nominal.floor(), nominal.round()].contains(&pixels);
    let per_cm = NOMINAL_DPI.map(|dpi| dpi / (100.0 * METRES_PER_INCH));
    match unit {
        "inch" => NOMINAL_DPI.into_iter().any(is_close),
        "cm" => per_cm
            .into_iter()
            .any(|nominal| is_close(nominal) || is_rounded(nominal)),
        _ => false,
    }
}

/// Returns the length of `unit` in metres, or `None` if it is not a known length.
fn metres_in(unit: &str) -> Option<f64> {
    Some(match unit.trim() {
        "inch" | "inches" | "in" => METRES_PER_INCH,
        "m" | "meter" => 1.0,
        "cm" => 1e-2,
        "mm" => 1e-3,
        "micron" | "microns" | "um" | "µm" | "μm" | "\\u00B5m" => 1e-6,
        "nm" => 1e-9,
        "Å" | "\\u00C5" => 1e-10,
        "pm" => 1e-12,
        _ => return None,
    })
}

/// Rounds to twelve significant digits, which removes the rounding error of a reciprocal or a
/// change of unit.
pub(super) fn significant(value: f64) -> f64 {
    format!("{value:.11e}").parse().unwrap_or(value)
}

/// Rounds a horizontal and a vertical pixel density to integers. Returns `None` if either is below
/// 1 or too large for `T`.
pub(super) fn whole_counts<T: TryFrom<u64>>(counts: [f64; 2]) -> Option<(T, T)> {
    let [across, down] = counts.map(|count| {
        T::try_from(count.round() as u64)
            .ok()
            .filter(|_| count >= 1.0)
    });
    across.zip(down)
}
