//! What is to be read and written for one input. It can pass from one process to another.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use modeseek::io::Content;
use serde::{Deserialize, Serialize};

/// What an output holds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Product {
    Painted,
    Smoothed,
    Labels,
    Outlines,
    Stats,
    Polygons,
    Sheet,
    Cutout,
}

impl Product {
    /// Whether there is one for each cut.
    pub fn is_of_regions(self) -> bool {
        !matches!(self, Self::Smoothed | Self::Cutout)
    }

    pub fn content(self) -> Content {
        match self {
            Self::Painted | Self::Smoothed | Self::Cutout => Content::Image,
            Self::Sheet => Content::Sheet,
            Self::Outlines => Content::Outlines,
            Self::Labels => Content::Labels,
            Self::Stats => Content::Stats,
            Self::Polygons => Content::Polygons,
        }
    }

    /// The format when only a folder is given. The input may be in a format for measurements.
    pub fn extension(self, is_measured: bool) -> &'static str {
        match (self, is_measured) {
            (Self::Stats, _) => "csv",
            (Self::Polygons, true) => "geojson",
            (Self::Polygons, false) | (Self::Sheet, _) => "svg",
            (_, true) => "tif",
            (_, false) => "png",
        }
    }
}

/// How an output is delivered.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Delivery {
    File,
    /// A file for each page, whose path holds the page's mark.
    FilePerPage,
    Pipe,
    /// All pages in one TIFF file.
    Stack,
    /// All pages' rows in one table.
    Table,
    /// All inputs' rows in one table.
    SharedTable,
}

#[derive(Serialize, Deserialize)]
pub struct Target {
    pub delivery: Delivery,
    pub product: Product,
    /// The index of its cut, or 0 if there are none.
    pub cut: usize,
    /// `-` for standard output.
    #[serde(with = "any_path")]
    pub path: PathBuf,
}

/// One input and its outputs.
#[derive(Serialize, Deserialize)]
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
    pub palette: Option<OsString>,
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
            .chain(&self.palette)
            .chain(measured);
        std::iter::once(&*self.input).chain(others.map(Path::new))
    }

    pub fn is_done(&self) -> bool {
        !self.targets.is_empty() && self.targets.iter().all(Target::is_done)
    }
}

impl Target {
    /// A table of a whole batch is written anew, and so needs the rows of every input.
    pub fn is_done(&self) -> bool {
        !matches!(self.delivery, Delivery::Pipe | Delivery::SharedTable) && self.path.is_file()
    }
}
