//! The user's own colours.

mod parse;

use crate::error::{Result, ensure};

pub(crate) const MOST_COLORS: usize = 1024;

/// Colours in sRGB, in order, each with a name that may be empty.
///
/// It is parsed from a list such as `#102030,#fff`, from a GIMP palette, or from text with one
/// colour a line. There a colour is hex or three numbers, and a name may follow it.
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
    /// The path that it was read from.
    pub(crate) file: Option<String>,
}

impl PartialEq for Palette {
    fn eq(&self, other: &Self) -> bool {
        (&self.colors, &self.names) == (&other.colors, &other.names)
    }
}

pub(crate) fn hex([red, green, blue]: [u8; 3]) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

impl Palette {
    /// From each colour and its name.
    ///
    /// # Errors
    ///
    /// Unless there are 1 to 1024.
    pub fn new(entries: impl IntoIterator<Item = ([u8; 3], impl AsRef<str>)>) -> Result<Self> {
        // SVG cannot hold control characters.
        let entry = |(color, name): (_, _)| {
            (
                color,
                AsRef::<str>::as_ref(&name).replace(char::is_control, " "),
            )
        };
        let (colors, names): (Vec<_>, Vec<_>) = entries.into_iter().map(entry).unzip();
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

    /// The colours.
    pub fn colors(&self) -> &[[u8; 3]] {
        &self.colors
    }

    /// Their names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// As the command's flag takes it.
    pub(super) fn as_option(&self) -> String {
        let list = || Vec::from_iter(self.colors.iter().copied().map(hex)).join(",");
        self.file.clone().unwrap_or_else(list)
    }
}
