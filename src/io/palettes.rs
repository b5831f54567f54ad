//! Reading the user's palette.

use std::path::Path;

use super::errors::{in_file, io_failure};
use super::notes::decode_text;
use super::{Reader, is_image};
use crate::describe::Palette;
use crate::error::{Result, ensure};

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
    palette.map_err(|error| in_file(path, error))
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
