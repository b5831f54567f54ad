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
        let fixed = &self.0[..self.0.find("{name}").unwrap_or(self.0.len())];
        let mut path = [&fixed.replace("{cut}", cut)[..], b"x"]
            .concat()
            .into_path_buf_lossy();
        path.pop();
        path
    }
}
