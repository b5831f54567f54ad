//! What the command is asked to do, once its flags are checked.

use std::num::NonZero;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, ensure};
use modeseek::io::Content;
use modeseek::{Options, Terms};

pub struct Request {
    pub inputs: Vec<PathBuf>,
    pub reading: Reading,
    /// With the first of the cuts.
    pub options: Options,
    /// Each option as it was typed, after its name.
    pub typed: Vec<(&'static str, String)>,
    /// A palette, and the masks of `--detail`.
    pub option_files: Vec<PathBuf>,
    pub outputs: Vec<(Content, PathBuf)>,
    pub report: Option<PathBuf>,
    pub existing: Existing,
    /// 0 for all cores.
    pub threads: usize,
    pub quiet: bool,
    pub view: bool,
}

/// How the inputs are read.
pub struct Reading {
    pub page: Option<PageChoice>,
    /// The most pixels along the longer side.
    pub resize: Option<NonZero<usize>>,
    /// The inputs are the bands of one image.
    pub stack: bool,
    pub measure: Vec<PathBuf>,
    pub mask: Option<PathBuf>,
    pub nodata: Option<f64>,
    pub max_pixels: Option<u64>,
}

/// What becomes of files that are in the way.
#[derive(Clone, Copy)]
pub struct Existing {
    pub overwrite: bool,
    pub skip: bool,
}

#[derive(Debug, Clone)]
pub enum PageChoice {
    One(NonZero<usize>),
    /// Up to `usize::MAX` for all there are.
    Several(RangeInclusive<usize>),
}

impl FromStr for PageChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse::<NonZero<usize>>().ok();
        let choice = match text.split_once(['-', '–']) {
            _ if text == "all" => Some(Self::Several(1..=usize::MAX)),
            None => number(text).map(Self::One),
            Some((first, last)) => (number(first).zip(number(last)))
                .filter(|(first, last)| first <= last)
                .map(|(first, last)| Self::Several(first.get()..=last.get())),
        };
        choice.ok_or("give a number that counts from 1, a rising range such as 1-3, or all")
    }
}

impl Reading {
    /// The pages that may be read.
    pub fn pages(&self) -> RangeInclusive<usize> {
        match &self.page {
            None => 1..=usize::MAX,
            Some(PageChoice::One(page)) => page.get()..=page.get(),
            Some(PageChoice::Several(range)) => range.clone(),
        }
    }

    pub fn asks_for_several(&self) -> bool {
        matches!(self.page, Some(PageChoice::Several(_)))
    }
}

impl Request {
    /// Each value of `--regions` or `--merge` as it was typed, after that option's name.
    pub fn cuts(&self) -> Vec<(&'static str, &str)> {
        let typed = self.typed.iter().map(|(name, text)| (*name, &**text));
        typed.filter(|(name, _)| is_cut(name)).collect()
    }

    pub fn has_typed(&self, name: &str) -> bool {
        self.typed.iter().any(|(own, _)| *own == name)
    }
}

pub fn is_cut(name: &str) -> bool {
    matches!(name, "regions" | "merge")
}

/// Whether only a cut-out heeds the option of this name.
pub fn is_of_cutout(name: &str) -> bool {
    Options::is_mark(name) || matches!(name, "keep_rest" | "trim")
}

/// That the options give all that such an output needs.
pub fn check_output(content: Content, options: &Options, terms: Terms) -> Result<()> {
    ensure!(
        content != Content::Sheet || options.has_inks(),
        "{} needs inks; add {}, {}, or {} or trace",
        terms("sheet", None),
        terms("colors", None),
        terms("palette", None),
        terms("preset", Some("poster"))
    );
    Ok(())
}
