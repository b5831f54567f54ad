//! What is to be read and written for one input. It can pass from one process to another.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use modeseek::io::{Content, Output, count_pages};
use serde::{Deserialize, Serialize};

use crate::template::with_page;

/// How an output is delivered.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Delivery {
    /// One file for all pages.
    File,
    /// A file for each page, whose path holds the page's mark.
    FilePerPage,
    Pipe,
    /// All inputs' rows in one table.
    SharedTable,
}

#[derive(Serialize, Deserialize)]
pub struct Target {
    pub delivery: Delivery,
    pub content: Content,
    /// The index of its cut, or 0 if there are none.
    pub cut: usize,
    /// `-` for standard output.
    #[serde(with = "any_path")]
    pub path: PathBuf,
}

/// One input and its outputs.
#[derive(Default, Serialize, Deserialize)]
pub struct Job {
    /// Its place among all jobs.
    pub number: usize,
    #[serde(with = "any_path")]
    pub input: PathBuf,
    /// With `--stack`, the files of the further bands.
    pub further_bands: Vec<OsString>,
    pub mask: Option<OsString>,
    /// The images to measure, each after the name of its columns.
    pub measured: Vec<(String, OsString)>,
    pub option_files: Vec<OsString>,
    /// There may be other inputs.
    pub is_of_batch: bool,
    pub targets: Vec<Target>,
}

/// serde refuses a path that is not Unicode, and takes any `OsString`.
mod any_path {
    use super::*;

    pub fn serialize<S: serde::Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(out)
    }

    pub fn deserialize<'a, D: serde::Deserializer<'a>>(source: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(source).map(PathBuf::from)
    }
}

impl Job {
    pub fn mask(&self) -> Option<&Path> {
        self.mask.as_deref().map(Path::new)
    }

    /// Every file that it reads.
    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        let measured = self.measured.iter().map(|(_, path)| path);
        let others = self
            .further_bands
            .iter()
            .chain(&self.mask)
            .chain(&self.option_files)
            .chain(measured);
        std::iter::once(&*self.input).chain(others.map(Path::new))
    }

    /// Whether every output is there, for each of these pages. A table of a whole batch is written
    /// anew, and so needs the rows of every input.
    pub fn is_done(&self, pages: &RangeInclusive<usize>) -> bool {
        let last_page = || match *pages.end() {
            usize::MAX => count_pages(&self.input),
            last => Some(last),
        };
        let is_there = |target: &Target| match target.delivery {
            Delivery::File => holds_data(&target.path),
            Delivery::FilePerPage => last_page().is_some_and(|last| {
                let mut paths = (*pages.start()..=last).map(|page| target.path_for(page));
                *pages.start() <= last && paths.all(|path| holds_data(&path))
            }),
            Delivery::Pipe | Delivery::SharedTable => false,
        };
        !self.targets.is_empty() && self.targets.iter().all(is_there)
    }
}

impl Target {
    pub fn path_for(&self, page: usize) -> PathBuf {
        with_page(&self.path, &page.to_string())
    }

    /// Whether it has room for several pages.
    pub fn holds_pages(&self) -> bool {
        self.delivery != Delivery::File || self.content == Content::Stats || self.as_stack().is_ok()
    }

    pub fn as_stack(&self) -> modeseek::Result<Output> {
        Output::new(&self.path, self.content)?.in_pages()
    }
}

/// Whether there is one such output for each cut.
pub fn is_of_cut(content: Content) -> bool {
    !matches!(content, Content::Smoothed | Content::Cutout)
}

/// Whether it is an ordinary file, and not empty.
pub fn holds_data(path: &Path) -> bool {
    (path.metadata()).is_ok_and(|found| found.is_file() && found.len() > 0)
}
