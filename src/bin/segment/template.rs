//! Paths that hold `{name}` and `{cut}`.

use std::path::{Path, PathBuf};

use bstr::{ByteSlice, ByteVec};

#[derive(Clone)]
pub struct Template(Vec<u8>);

impl Template {
    pub fn new(path: &Path) -> Self {
        Self(Vec::from_path_lossy(path).into_owned())
    }

    /// Braces in `name` stay as they are.
    pub fn fill(&self, name: &Path, cut: &str) -> PathBuf {
        let parts: Vec<Vec<u8>> = self
            .0
            .split_str("{name}")
            .map(|part| part.replace("{cut}", cut))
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
        let name_start = self.0.find("{name}").unwrap_or(self.0.len());
        let mut fixed = self.0[..name_start].replace("{cut}", cut);
        // Stands in for the name, so that `pop` takes off a file even after a trailing slash.
        fixed.push(b'x');
        let mut path = fixed.into_path_buf_lossy();
        path.pop();
        path
    }
}
