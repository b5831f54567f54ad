//! Paths that hold `{name}`, `{cut}` and `{page}`.

use std::path::{Path, PathBuf};

use bstr::{ByteSlice, ByteVec};

/// Stands for the page in a path that is filled but for that. Unicode reserves it for such inner uses.
/// A NUL would cut the path short on Windows.
pub const PAGE_MARK: &str = "\u{fdd0}";

#[derive(Clone)]
pub struct Template(Vec<u8>);

impl Template {
    pub fn new(path: &Path) -> Self {
        Self(Vec::from_path_lossy(path).into_owned())
    }

    /// Braces in `name` stay as they are.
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

    pub fn holds(&self, placeholder: &str) -> bool {
        self.0.contains_str(placeholder)
    }

    /// The deepest folder that all its paths lie under.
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

/// Fills in each [`PAGE_MARK`].
pub fn with_page(path: &Path, page: &str) -> PathBuf {
    Vec::from_path_lossy(path)
        .replace(PAGE_MARK, page)
        .into_path_buf_lossy()
}
