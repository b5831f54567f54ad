//! Paths with the placeholders `{name}`, `{cut}` and `{page}`. They are handled as bytes, so that a
//! path need not be Unicode.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::{ByteSlice, ByteVec};

/// The character that stands for the page number in an output's path once its other placeholders
/// are filled in, since the text `{page}` could be part of an input's name. It is a non-character,
/// which Unicode reserves for internal use. A NUL would cut the path short on Windows.
pub const PAGE_PLACEHOLDER: &str = "\u{fdd0}";

/// A path that may hold the placeholders `{name}` for the input's name, `{cut}` for a value of
/// `--regions` or `--merge`, and `{page}` for the page number.
#[derive(Clone)]
pub struct Template(Vec<u8>);

impl Template {
    pub fn new(path: &Path) -> Self {
        Self(Vec::from_path_lossy(path).into_owned())
    }

    /// Returns the path with `{name}`, `{cut}` and `{page}` replaced by the arguments of those
    /// names. Placeholders within `name` stay as they are.
    pub fn fill(&self, name: &Path, cut: &str, page: &str) -> PathBuf {
        let parts: Vec<Vec<u8>> = self
            .0
            .split_str("{name}")
            .map(|part| part.replace("{cut}", cut).replace("{page}", page))
            .collect();
        parts
            .join(&*Vec::from_path_lossy(name))
            .into_path_buf_lossy()
    }

    /// Whether the path contains this placeholder, braces included.
    pub fn holds(&self, placeholder: &str) -> bool {
        self.0.contains_str(placeholder)
    }

    /// Returns the deepest folder that contains every path that this template can give, whatever
    /// the input's name and the page, with `cut` in place of `{cut}`.
    pub fn folder(&self, cut: &str) -> PathBuf {
        let starts = ["{name}", "{page}"]
            .into_iter()
            .filter_map(|placeholder| self.0.find(placeholder));
        let name_start = starts.min().unwrap_or(self.0.len());
        let mut fixed = self.0[..name_start].replace("{cut}", cut);
        // Stands in for the name, so that `pop` takes off a file even after a trailing slash.
        fixed.push(b'x');
        let mut path = fixed.into_path_buf_lossy();
        path.pop();
        path
    }
}

/// Fails if `path` holds a word in braces, such as `{ink}` or `{page:03}`, that is not one of the
/// `known` placeholders. Braces are taken literally in folders that exist already, and where the
/// path of one of the `inputs` has the same word.
pub fn check_placeholders(path: &Path, known: &[&str], inputs: &[PathBuf]) -> Result<()> {
    let folder = path.ancestors().find(|folder| folder.is_dir());
    let new_part = folder.and_then(|folder| path.strip_prefix(folder).ok());
    let text = new_part.unwrap_or(path).to_string_lossy();
    let in_braces = text
        .split('{')
        .skip(1)
        .filter_map(|rest| rest.split_once('}'));
    for (inside, _) in in_braces {
        let placeholder = format!("{{{inside}}}");
        let word = inside.split(':').next().unwrap_or_default();
        let is_in_input = |input: &PathBuf| input.to_string_lossy().contains(&placeholder);
        ensure!(
            known.contains(&&*placeholder)
                || word.contains(char::is_numeric)
                || inputs.iter().any(is_in_input),
            "{}: {placeholder} cannot be filled in here; this path takes {}",
            path.display(),
            if known.is_empty() {
                "no placeholders".into()
            } else {
                known.join(", ")
            }
        );
    }
    Ok(())
}

/// Returns `path` with the text `page` in place of each character that stands for the page number
/// ([`PAGE_PLACEHOLDER`]).
pub fn with_page(path: &Path, page: &str) -> PathBuf {
    Vec::from_path_lossy(path)
        .replace(PAGE_PLACEHOLDER, page)
        .into_path_buf_lossy()
}
