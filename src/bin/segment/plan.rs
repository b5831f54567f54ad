//! Which files are read and written, checked before any work.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use modeseek::io::{Content, Output, is_jpeg2000, is_tiff};
use serde::{Deserialize, Serialize};

use crate::args::Args;
use crate::guards;
use crate::inputs::{self, Input, is_pipe, resolve};
use crate::template::Template;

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

    fn content(self) -> Content {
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
    fn extension(self, is_measured: bool) -> &'static str {
        match (self, is_measured) {
            (Self::Stats, _) => "csv",
            (Self::Polygons, true) => "geojson",
            (Self::Polygons, false) | (Self::Sheet, _) => "svg",
            (_, true) => "tif",
            (_, false) => "png",
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Target {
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
    #[serde(with = "any_path")]
    pub input: PathBuf,
    mask: Option<OsString>,
    palette: Option<OsString>,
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

impl Target {
    /// `None` for standard output.
    pub fn output(&self) -> Result<Option<Output>> {
        let output =
            (!is_pipe(&self.path)).then(|| Output::new(&self.path, self.product.content()));
        Ok(output.transpose()?)
    }
}

impl Job {
    pub fn mask(&self) -> Option<&Path> {
        self.mask.as_deref().map(Path::new)
    }

    /// Every file that it reads.
    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        let others = self.mask.iter().chain(&self.palette).map(Path::new);
        std::iter::once(&*self.input).chain(others)
    }

    pub fn is_done(&self) -> bool {
        let exists = |target: &Target| !is_pipe(&target.path) && target.path.is_file();
        !self.targets.is_empty() && self.targets.iter().all(exists)
    }
}

pub struct Plan {
    pub jobs: Vec<Job>,
    pub warnings: Vec<String>,
}

/// One output option.
struct Request {
    product: Product,
    template: Template,
    is_folder: bool,
    cuts: Vec<String>,
}

impl Request {
    fn new(product: Product, path: &Path, args: &Args) -> Result<Self> {
        let mut cuts: Vec<String> = args.cuts().into_iter().map(|cut| cut.text).collect();
        let ends_in_slash = path
            .as_os_str()
            .as_encoded_bytes()
            .last()
            .is_some_and(|&last| std::path::is_separator(last.into()));
        let is_folder = !is_pipe(path) && (ends_in_slash || path.is_dir());
        let shown = path.display();
        let has_cut = Template::new(path).holds("{cut}");
        ensure!(
            !has_cut || !cuts.is_empty(),
            "{shown}: {{cut}} needs --regions or --merge"
        );
        ensure!(
            !has_cut || product.is_of_regions(),
            "{shown}: this picture is the same for every cut; leave out {{cut}}"
        );
        if cuts.is_empty() || !product.is_of_regions() {
            cuts = vec![String::new()];
        }
        ensure!(
            cuts.len() == 1 || has_cut || is_folder,
            "{shown}: there are several cuts, so put {{cut}} in the path"
        );
        let file = if cuts.len() > 1 && !has_cut {
            "{name}-{cut}"
        } else {
            "{name}"
        };
        let template = if is_folder {
            Template::new(&path.join(file))
        } else {
            Template::new(path)
        };
        if is_pipe(path) {
            ensure!(
                matches!(product.content(), Content::Image | Content::Outlines),
                "only pictures and the report can go to standard output; give a path"
            );
        } else if !is_folder {
            Output::new(path, product.content())?;
        }
        Ok(Self {
            product,
            template,
            is_folder,
            cuts,
        })
    }

    fn targets(&self, input: &Input) -> Result<Vec<Target>> {
        let target = |(cut, text): (usize, &String)| {
            let mut path = self.template.fill(&input.name, text).into_os_string();
            if self.is_folder {
                let is_measured = is_tiff(&input.path) || is_jpeg2000(&input.path);
                path.push(format!(".{}", self.product.extension(is_measured)));
            }
            let target = Target {
                product: self.product,
                cut,
                path: path.into(),
            };
            target.output()?;
            Ok(target)
        };
        self.cuts.iter().enumerate().map(target).collect()
    }
}

/// One request for each output option that was given.
fn requests(args: &Args) -> Result<Vec<Request>> {
    let main = if args.output_is_smoothed() {
        Product::Smoothed
    } else {
        Product::Painted
    };
    let paths = [
        (main, &args.output),
        (Product::Smoothed, &args.smoothed),
        (Product::Labels, &args.labels),
        (Product::Outlines, &args.outlines),
        (Product::Stats, &args.stats),
        (Product::Polygons, &args.polygons),
        (Product::Sheet, &args.sheet),
        (Product::Cutout, &args.cutout),
    ];
    let mut requests = Vec::new();
    for (product, path) in paths {
        if let Some(path) = path {
            requests.push(Request::new(product, path, args)?);
        }
    }
    Ok(requests)
}

/// The folders that are written to, which the search for inputs passes over.
fn output_folders(requests: &[Request]) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for request in requests {
        for cut in &request.cuts {
            // The dot makes an empty path the current folder.
            folders.push(resolve(&request.template.folder(cut).join(".")));
        }
    }
    folders
}

impl Plan {
    pub fn new(args: &Args) -> Result<Self> {
        let requests = requests(args)?;
        let found = inputs::find(&args.inputs, &output_folders(&requests));
        let mut plan = Self {
            jobs: jobs(found.inputs, &requests, args)?,
            warnings: Vec::new(),
        };
        if requests
            .iter()
            .any(|request| request.template.holds("{name}"))
        {
            guards::set_aside_earlier_outputs(&mut plan, args.skip_existing);
        }
        guards::check_collisions(&plan.jobs, args.report.as_deref())?;
        for folder in &found.nested_folders {
            guards::check_nested_folder(folder, &mut plan)?;
        }
        Ok(plan)
    }
}

fn jobs(mut inputs: Vec<Input>, requests: &[Request], args: &Args) -> Result<Vec<Job>> {
    let mask = args.mask.as_deref().map(Template::new);
    ensure!(
        inputs.iter().filter(|input| is_pipe(&input.path)).count() <= 1,
        "standard input can be read only once"
    );

    let mask_of = |input: &Input| mask.as_ref().map(|mask| mask.fill(&input.name, "{cut}"));
    let masks: HashSet<PathBuf> = inputs
        .iter()
        .filter_map(mask_of)
        .chain(args.palette_file().map(Path::to_owned))
        .map(|mask| resolve(&mask))
        .collect();
    // A mask or a palette that lies among the images is not an input.
    inputs.retain(|input| {
        !input.was_found || masks.is_empty() || !masks.contains(&resolve(&input.path))
    });

    let mut jobs = Vec::new();
    for input in inputs {
        let mut targets = Vec::new();
        for request in requests {
            targets.extend(request.targets(&input)?);
        }
        jobs.push(Job {
            mask: mask_of(&input).map(PathBuf::into_os_string),
            palette: args.palette_file().map(OsString::from),
            targets,
            input: input.path,
        });
    }
    Ok(jobs)
}
