//! The files to read and write for one input. A job is serialisable, so that it can be sent to a
//! worker process.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use modeseek::Stage;
use modeseek::io::{Content, Output, count_pages};
use serde::{Deserialize, Serialize};

use crate::inputs::{is_pipe, shown};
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

/// Whether an output is written, or why the file that is there stays. Of the verdicts on the files
/// of an input's pages, the greatest holds for them all.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Verdict {
    /// The file was made from this input, with these options and by this version.
    UpToDate,
    /// `--skip-existing` passes over the file.
    Exists,
    /// `--skip-existing` passes over the file, which was made with other options or by another
    /// version.
    OtherLook,
    /// The file is read-only, was edited, or was written by another program.
    Protected,
    Write,
}

impl Verdict {
    /// Returns the reason for this verdict, as a message gives it after the file's path.
    pub fn reason(self) -> &'static str {
        match self {
            Self::UpToDate => "it is up to date",
            Self::Exists => "it exists",
            Self::OtherLook => "it exists, with another look",
            Self::Protected => "it is read-only, edited or not known as an output of modeseek",
            Self::Write => "it is missing or out of date",
        }
    }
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
    /// A hash of the version and the options that the output is made with.
    pub look: u64,
    pub verdict: Verdict,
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

    /// Returns the input, its further bands, its mask and the images to measure.
    pub fn images(&self) -> impl Iterator<Item = &Path> {
        let measured = self.measured.iter().map(|(_, path)| path);
        let others = self.further_bands.iter().chain(&self.mask).chain(measured);
        std::iter::once(&*self.input).chain(others.map(Path::new))
    }

    /// Returns every file that the job reads, apart from sidecars.
    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        self.images().chain(self.option_files.iter().map(Path::new))
    }

    /// Whether the job has outputs, and none of them is to be written.
    pub fn is_skipped(&self) -> bool {
        let stays = |target: &Target| target.verdict != Verdict::Write;
        !self.targets.is_empty() && self.targets.iter().all(stays)
    }

    /// Returns the first of the job's outputs that can hold only one page.
    pub fn still_target(&self) -> Option<&Target> {
        self.targets.iter().find(|target| match target.delivery {
            // Several pages would pass for one image there, unless they came in as frames.
            Delivery::Pipe => !is_pipe(&self.input),
            _ => !target.holds_pages(),
        })
    }

    /// Fails if the input is known to have a `count` of pages that an output cannot hold.
    pub fn check_holds_pages(&self, count: Option<usize>) -> anyhow::Result<()> {
        if let Some((still, count)) = self.still_target().zip(count) {
            ensure!(
                count == 1,
                "{}: it has {count} pages, and {} holds one; pick one with --page, \
                 or take them all with {{page}} in the path or a .tif",
                shown(&self.input),
                still.path.display()
            );
        }
        Ok(())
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

    /// Returns the paths of the files that receive this number of `pages`, from page `first` on.
    /// Standard output and a table for all inputs are not among them.
    pub fn files(&self, first: usize, pages: usize) -> impl Iterator<Item = PathBuf> {
        let count = match self.delivery {
            Delivery::File => 1,
            Delivery::FilePerPage => pages,
            Delivery::Pipe | Delivery::SharedTable => 0,
        };
        (first..first + count).map(|page| self.path_for(page))
    }

    /// Returns the last steps of the pipeline that this output needs, such as the painted picture.
    pub fn stages(&self) -> Vec<Stage> {
        let output = match self.delivery {
            Delivery::Pipe => Output::new("-.png", self.content),
            _ => Output::new(&self.path, self.content),
        };
        output.map(|output| output.stages()).unwrap_or_default()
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
