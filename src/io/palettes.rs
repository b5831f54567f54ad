//! Reading the user's palette from a text file, an image, or the text of an option.

use std::path::Path;

use super::errors::{in_file, io_failure};
use super::notes::decode_text;
use super::read::Reader;
use super::sniff::is_image;
use crate::error::{Result, ensure};
use crate::options::Palette;

/// Size of the largest text file that is parsed as a palette. It leaves a kilobyte for each of the
/// 1024 colours that a palette may have.
const MAX_TEXT_BYTES: u64 = 1 << 20;

/// Reads a palette from a file: either the colours of an image, or text in any form that
/// [`Palette`] can parse.
///
/// # Errors
///
/// If the file cannot be read, is over a megabyte of text, or has a line that is not a colour.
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

/// Returns `typed`, the value of a palette option, if it is the path of a file, and `None` if it is
/// a list of colours such as `#102030,#fff`.
#[doc(hidden)]
pub fn palette_file(typed: &Path) -> Option<&Path> {
    let is_list = |text: &str| {
        let is_hex = |character: char| character.is_ascii_hexdigit() || " ;".contains(character);
        let looks_like_colors = text.contains(['#', ',']) || text.chars().all(is_hex);
        text.contains('\n') || (looks_like_colors && !text.contains(['.', '/']))
    };
    (typed.exists() || !typed.to_str().is_some_and(is_list)).then_some(typed)
}

/// Returns the palette for the value of an option, which is either a file's path or a list of
/// colours.
#[doc(hidden)]
pub fn typed_palette(typed: &Path) -> Result<Palette> {
    palette_file(typed).map_or_else(|| typed.to_string_lossy().parse(), read_palette)
}

/// Reads a palette file as text. Fails if it is too large to be one.
fn read_text(path: &Path) -> Result<String> {
    let bytes = path.metadata().map_err(io_failure)?.len();
    ensure!(
        bytes <= MAX_TEXT_BYTES,
        InvalidInput,
        "it is not an image, and is too large for a list of colours, which has at most {MAX_TEXT_BYTES} bytes"
    );
    Ok(decode_text(&std::fs::read(path).map_err(io_failure)?))
}
