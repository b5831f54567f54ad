//! What the command is asked to do, once its flags are checked.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::num::NonZero;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::Result;
use modeseek::io::{Content, Guard};
use modeseek::{Options, Stage, Warning};

use crate::job::{Job, Target};

/// Everything that the command line asks for.
pub struct Request {
    /// The arguments that the request was parsed from, with those of each `@FILE` in its place.
    pub words: Vec<OsString>,
    pub inputs: Vec<PathBuf>,
    pub reading: Reading,
    /// The library's options. If `--regions` or `--merge` has several values, they hold only the
    /// first.
    pub options: Options,
    /// The name of each option that was given, with its value as it was typed.
    pub typed: Vec<(&'static str, String)>,
    /// The files that options name: a palette, and the masks of `--detail`.
    pub option_files: Vec<PathBuf>,
    pub outputs: Vec<(Content, PathBuf)>,
    pub report: Option<PathBuf>,
    /// What to do about a file that is in the way. `--update` keeps it, as `--skip-existing` does.
    pub existing: Guard,
    /// Whether only the outputs that are missing or out of date are made.
    pub updates: bool,
    /// Whether the outputs are only listed.
    pub is_dry_run: bool,
    /// The number of threads, or 0 for one on each core.
    pub threads: usize,
    pub quiet: bool,
    pub view: bool,
    /// Whether the viewer opens its page in the default browser.
    #[cfg(feature = "view")]
    pub opens_browser: bool,
}

/// How the inputs are read.
pub struct Reading {
    pub page: Option<PageChoice>,
    /// The length in pixels to which `--resize` shrinks the longer side of each image, or `None` to
    /// keep its size.
    pub resize: Option<NonZero<usize>>,
    /// Whether the inputs are the bands of one image.
    pub stack: bool,
    pub measure: Vec<PathBuf>,
    pub mask: Option<PathBuf>,
    pub nodata: Option<f64>,
    pub max_pixels: Option<u64>,
}

/// The value of `--page`. Pages count from 1.
#[derive(Debug, Clone)]
pub enum PageChoice {
    One(NonZero<usize>),
    /// A range of pages. One that ends at `usize::MAX` runs to the last page.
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
    /// Returns the numbers of the pages that may be read.
    pub fn pages(&self) -> RangeInclusive<usize> {
        match &self.page {
            None => 1..=usize::MAX,
            Some(PageChoice::One(page)) => page.get()..=page.get(),
            Some(PageChoice::Several(range)) => range.clone(),
        }
    }

    /// Returns whether `--page` names a range of pages, or all of them.
    pub fn asks_for_several(&self) -> bool {
        matches!(self.page, Some(PageChoice::Several(_)))
    }
}

/// One value of `--regions` or `--merge`: the option's name, and the value as it was typed.
#[derive(Clone, Copy)]
pub struct TypedCut<'a>(&'static str, &'a str);

impl TypedCut<'_> {
    /// Returns a copy of `options` that merges the regions as far as this value of `--regions` or
    /// `--merge` says.
    pub fn applied_to(self, options: &Options) -> modeseek::Result<Options> {
        options.clone().set(self.0, self.1)
    }

    /// Returns a key that sorts values of one flag from the fewest regions to the most: the count
    /// itself for `--regions`, and the negated strength for `--merge`.
    fn fineness(self) -> f64 {
        let value: f64 = self.1.parse().unwrap_or_default();
        if self.0 == "merge" { -value } else { value }
    }
}

impl Request {
    /// Returns the option's name and the typed text of each value of `--regions` or `--merge`.
    pub fn cuts(&self) -> Vec<(&'static str, &str)> {
        let typed = self.typed.iter().map(|(name, text)| (*name, &**text));
        typed.filter(|(name, _)| is_cut(name)).collect()
    }

    /// Returns each value of `--regions` or `--merge`, sorted from the fewest regions to the most.
    /// Each comes with its index in the typed order, which is that of [`cuts`](Self::cuts).
    pub fn cuts_from_coarse_to_fine(&self) -> Vec<(usize, TypedCut<'_>)> {
        let cuts = self
            .cuts()
            .into_iter()
            .map(|(name, text)| TypedCut(name, text));
        let mut cuts = Vec::from_iter(cuts.enumerate());
        cuts.sort_by(|(_, a), (_, b)| a.fineness().total_cmp(&b.fineness()));
        cuts
    }

    /// Returns whether the option of this name is on the command line.
    pub fn has_typed(&self, name: &str) -> bool {
        self.typed.iter().any(|(typed, _)| *typed == name)
    }

    /// Returns a warning for each flag that has no effect on any output of `jobs`.
    ///
    /// Fails if such a flag asks for another kind of result, as `--keep` does without `--cutout`.
    pub fn check_used(&self, jobs: &[Job]) -> Result<Vec<Warning>> {
        // The viewer can save any output.
        if self.view || jobs.is_empty() {
            return Ok(Vec::new());
        }
        let results = Vec::from_iter(jobs.iter().flat_map(results_of).collect::<BTreeSet<_>>());
        let mut warnings = self.options.check_used(&results)?;
        if !self.reading.measure.is_empty() && !results.contains(&Stage::TableOutput) {
            warnings.push(Warning::Unused {
                option: "measure",
                applies_to: "`stats`, and `polygons` as GeoJSON or GeoPackage",
            });
        }
        Ok(warnings)
    }
}

/// Returns whether `name` is `regions` or `merge`, the two options that pick a level in the
/// hierarchy of merged regions.
pub fn is_cut(name: &str) -> bool {
    matches!(name, "regions" | "merge")
}

/// Returns the last steps of the pipeline that the outputs of `job` need, such as the painted
/// picture or the table. A job that only adds to the report needs the labels, to count the regions.
pub fn results_of(job: &Job) -> Vec<Stage> {
    if job.targets.is_empty() {
        return vec![Stage::LabelOutput];
    }
    job.targets.iter().flat_map(Target::stages).collect()
}
