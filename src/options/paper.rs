//! Paper sizes, and how they are written as text.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};

/// The named paper sizes, with their width and height in millimetres when upright.
const NAMED: [(&str, [f64; 2]); 8] = [
    ("a5", [148.0, 210.0]),
    ("a4", [210.0, 297.0]),
    ("a3", [297.0, 420.0]),
    ("a2", [420.0, 594.0]),
    ("a1", [594.0, 841.0]),
    ("letter", [215.9, 279.4]),
    ("legal", [215.9, 355.6]),
    ("tabloid", [279.4, 431.8]),
];
/// Lengths in millimetres that a side of a custom size may have. PDF allows no page much larger.
const SIDES: std::ops::RangeInclusive<f64> = 50.0..=5000.0;

/// A paper size: `a5` to `a1`, `letter`, `legal`, `tabloid`, or a width and a height such as
/// `300x400mm`. A named size is turned to portrait or landscape to suit the image.
///
/// ```
/// let options = modeseek::Options::new().colors(12)?.paper("A4".parse()?);
/// assert_eq!(options.to_string(), "--colors 12 --paper a4");
/// # Ok::<(), modeseek::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Paper {
    name: Option<&'static str>,
    size: [f64; 2],
}

impl Paper {
    /// Returns the width and height in millimetres, in portrait and in landscape. A custom size is
    /// never turned, so it comes twice.
    pub(crate) fn sizes(self) -> [[f64; 2]; 2] {
        let [width, height] = self.size;
        [self.size, self.name.map_or(self.size, |_| [height, width])]
    }
}

impl FromStr for Paper {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let plain = text.to_lowercase().replace(' ', "");
        if let Some(&(name, size)) = NAMED.iter().find(|(name, _)| *name == plain) {
            return Ok(Self {
                name: Some(name),
                size,
            });
        }
        let side = |side: &str| side.parse().ok().filter(|length| SIDES.contains(length));
        let sides = plain
            .strip_suffix("mm")
            .and_then(|sides| sides.split_once(['x', '×']));
        let size = sides.and_then(|(width, height)| Some([side(width)?, side(height)?]));
        size.map(|size| Self { name: None, size }).ok_or_else(|| {
            Error::option(format!(
                "`paper` must be a5 to a1, letter, legal, tabloid, or sides of 50 to 5000 mm \
                 such as 300x400mm, not {text:?}"
            ))
        })
    }
}

impl fmt::Display for Paper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            Some(name) => f.write_str(name),
            None => write!(f, "{}x{}mm", self.size[0], self.size[1]),
        }
    }
}
