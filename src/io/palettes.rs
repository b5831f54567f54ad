//! Reading the user's palette.

use std::path::Path;

use super::errors::{in_file, io_failure};
use super::notes::decode_text;
use super::{Reader, is_image};
use crate::error::{Result, ensure};
use crate::options::Palette;

/// A longer file is no list of colours.
const MOST_BYTES: u64 = 1 << 20;

/// The palette in a picture, or in text of any form that [`Palette`] parses.
///
/// # Errors
///
/// If the file cannot be read, is over a megabyte of text, or has a line that is no colour.
pub fn read_palette(path: impl AsRef<Path>) -> Result<Palette> {
    let path = path.as_ref();
    let palette = if is_image(path) {
        Palette::of_picture(Reader::new().read(path)?.0)
    } else {
        read_text(path).and_then(|text| text.parse())
    };
    let mut palette = palette.map_err(|error| in_file(path, error))?;
    palette.file = Some(path.to_string_lossy().into());
    Ok(palette)
}

/// The file that a typed palette names. `None` if it is a list of colours.
#[doc(hidden)]
pub fn palette_file(typed: &Path) -> Option<&Path> {
    let is_list = |text: &str| {
        let is_hex = |character: char| character.is_ascii_hexdigit() || " ;".contains(character);
        let is_marked = text.contains(['#', ',']) || text.chars().all(is_hex);
        text.contains('\n') || (is_marked && !text.contains(['.', '/']))
    };
    (typed.exists() || !typed.to_str().is_some_and(is_list)).then_some(typed)
}

/// From a file or a list of colours, whichever was typed.
#[doc(hidden)]
pub fn typed_palette(typed: &Path) -> Result<Palette> {
    palette_file(typed).map_or_else(|| typed.to_string_lossy().parse(), read_palette)
}

fn read_text(path: &Path) -> Result<String> {
    let bytes = path.metadata().map_err(io_failure)?.len();
    ensure!(
        bytes <= MOST_BYTES,
        InvalidInput,
        "it is neither a picture nor a list of colours, which has at most {MOST_BYTES} bytes"
    );
    Ok(decode_text(&std::fs::read(path).map_err(io_failure)?))
}
