//! A palette of colours that the user chose.

mod parse;

use crate::error::{Result, ensure};

/// Largest number of colours in a palette.
pub(crate) const MOST_COLORS: usize = 1024;

/// An ordered list of sRGB colours, each with a name that may be empty.
///
/// It can be parsed from a list such as `#102030,#fff`, from a GIMP palette, or from text or CSV
/// with one colour per line. Such a line holds a hex code or three numbers from 0 to 255, and
/// optionally a name. CSV may start with a header such as `R,G,B,Name`.
///
/// ```
/// let palette: modeseek::Palette = "#FF0000 red\r\n\r\n00f".parse()?;
/// assert_eq!(palette.colors(), [[255, 0, 0], [0, 0, 255]]);
/// assert_eq!(palette.names(), ["red", ""]);
/// # Ok::<(), modeseek::Error>(())
/// ```
#[derive(Debug, Clone, Eq)]
pub struct Palette {
    colors: Vec<[u8; 3]>,
    names: Vec<String>,
    /// The path of the file that the palette was read from, if any. It does not count for equality.
    pub(crate) file: Option<String>,
}

impl PartialEq for Palette {
    fn eq(&self, other: &Self) -> bool {
        (&self.colors, &self.names) == (&other.colors, &other.names)
    }
}

/// Formats a colour as `#rrggbb`.
pub(crate) fn hex([red, green, blue]: [u8; 3]) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// Whether a character must be kept out of the text that files hold: a control character, or one of
/// the two non-characters that XML forbids even when they are escaped.
pub(crate) fn is_not_text(character: char) -> bool {
    character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}')
}

impl Palette {
    /// Creates a palette from pairs of an sRGB colour and its name. Characters that XML cannot
    /// hold, such as control characters, are replaced in the names by spaces.
    ///
    /// # Errors
    ///
    /// If there are no colours, or more than 1024.
    pub fn new(entries: impl IntoIterator<Item = ([u8; 3], impl AsRef<str>)>) -> Result<Self> {
        let entries = entries.into_iter();
        let entries = entries.map(|(color, name)| (color, name.as_ref().replace(is_not_text, " ")));
        let (colors, names): (Vec<_>, Vec<_>) = entries.unzip();
        ensure!(
            (1..=MOST_COLORS).contains(&colors.len()),
            InvalidOption,
            "a palette must have 1 to {MOST_COLORS} colours, not {}",
            colors.len()
        );
        Ok(Self {
            colors,
            names,
            file: None,
        })
    }

    /// Returns the colours as 8-bit sRGB, in the palette's order.
    pub fn colors(&self) -> &[[u8; 3]] {
        &self.colors
    }

    /// Returns the name of each colour, in the palette's order. A colour with no name has an empty
    /// one.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Returns the value of `--palette` that gives this palette: its file's path, or else a list of
    /// hex codes.
    pub(super) fn as_option(&self) -> String {
        let list = || Vec::from_iter(self.colors.iter().copied().map(hex)).join(",");
        self.file.clone().unwrap_or_else(list)
    }
}
