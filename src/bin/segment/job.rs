//! The files to read and write for one input. A job is serialisable, so that it can be sent to a
//! worker process.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use modeseek::io::{Content, Output, count_pages};
use serde::{Deserialize, Serialize};

use crate::template::with_page;

/// How the results of an input's pages are spread over files.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Delivery {
    /// The results of all the input's pages go into one file, such as a multi-page TIFF or a table.
    File,
    /// One file for each page. The target's path holds a placeholder for the page number.
    FilePerPage,
    /// The result of each page is written to standard output.
    Pipe,
    /// One table for the rows of all inputs.
    SharedTable,
}

/// One output of a job: what it holds, and where it goes.
#[derive(Serialize, Deserialize)]
pub struct Target {
    pub delivery: Delivery,
    pub content: Content,
    /// Index of the value of `--regions` or `--merge` whose segmentation this output holds, or 0 if
    /// neither flag was given.
    pub cut: usize,
    /// The output's path, or `-` for standard output.
    #[serde(with = "any_path")]
    pub path: PathBuf,
}

/// One input and its outputs.
#[derive(Default, Serialize, Deserialize)]
pub struct Job {
    /// The job's index among all jobs of the run.
    pub number: usize,
    #[serde(with = "any_path")]
    pub input: PathBuf,
    /// The files that `--stack` adds to `input` as further bands.
    pub further_bands: Vec<OsString>,
    pub mask: Option<OsString>,
    /// The further images that `--measure` takes statistics of in each region, each as the prefix
    /// of its column names and its path.
    pub measured: Vec<(String, OsString)>,
    /// The files that options were read from, such as a palette. No output may replace them.
    pub option_files: Vec<OsString>,
    /// Whether the input is one of several, or was found in a folder.
    pub is_of_batch: bool,
    pub targets: Vec<Target>,
}

/// Serialises a path as an `OsString`, since serde refuses a `PathBuf` that is not Unicode.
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

    /// Returns every file that the job reads, apart from sidecars.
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

    /// Whether all of the job's output files exist already, for each of `pages`. That is never so
    /// if it adds rows to a table for all inputs, which is written anew on each run.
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
    /// Returns the path of the file that receives this page, counted from 1.
    pub fn path_for(&self, page: usize) -> PathBuf {
        with_page(&self.path, &page.to_string())
    }

    /// Whether this output can take the results of several pages: it is a file for each page,
    /// standard output, a table or a TIFF file.
    pub fn holds_pages(&self) -> bool {
        self.delivery != Delivery::File || self.content == Content::Stats || self.as_stack().is_ok()
    }

    /// Returns a writer that adds each result to this output's file as a further page. Fails unless
    /// its format is TIFF.
    pub fn as_stack(&self) -> modeseek::Result<Output> {
        Output::new(&self.path, self.content)?.in_pages()
    }
}

/// Whether this kind of output depends on how far the regions are merged, so that each value of
/// `--regions` or `--merge` needs an output of its own.
pub fn is_of_cut(content: Content) -> bool {
    !matches!(
        content,
        Content::Smoothed | Content::Cutout | Content::Matte
    )
}

/// Whether `path` is an ordinary file that is not empty.
pub fn holds_data(path: &Path) -> bool {
    (path.metadata()).is_ok_and(|found| found.is_file() && found.len() > 0)
}
