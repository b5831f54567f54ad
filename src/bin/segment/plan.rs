//! Which files are read and written, checked before any work.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use modeseek::io::{Content, Output, is_tiff};

use crate::args::Args;
use crate::inputs::{self, Input, is_pipe, resolve};
use crate::template::Template;

/// What an output holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Product {
    Painted,
    Smoothed,
    Labels,
    Outlines,
    Stats,
    Polygons,
}

impl Product {
    fn content(self) -> Content {
        match self {
            Self::Painted | Self::Smoothed => Content::Image,
            Self::Outlines => Content::Outlines,
            Self::Labels => Content::Labels,
            Self::Stats => Content::Stats,
            Self::Polygons => Content::Polygons,
        }
    }

    /// The format when only a folder is given.
    fn extension(self, is_tiff: bool) -> &'static str {
        match (self, is_tiff) {
            (Self::Stats, _) => "csv",
            (Self::Polygons, true) => "geojson",
            (Self::Polygons, false) => "svg",
            (_, true) => "tif",
            (_, false) => "png",
        }
    }
}

pub struct Target {
    pub product: Product,
    /// The index of its cut, or 0 if there are none.
    pub cut: usize,
    /// `None` for standard output.
    pub output: Option<Output>,
}

/// One input and its outputs.
pub struct Job {
    pub input: PathBuf,
    pub mask: Option<PathBuf>,
    pub targets: Vec<Target>,
}

impl Target {
    /// `-` for standard output.
    fn path(&self) -> &Path {
        self.output.as_ref().map_or(Path::new("-"), Output::path)
    }
}

impl Job {
    pub fn is_done(&self) -> bool {
        let exists = |target: &Target| target.output.is_some() && target.path().is_file();
        !self.targets.is_empty() && self.targets.iter().all(exists)
    }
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
            !has_cut || product != Product::Smoothed,
            "{shown}: the smoothed picture is the same for every cut; leave out {{cut}}"
        );
        if cuts.is_empty() || product == Product::Smoothed {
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
                path.push(format!(".{}", self.product.extension(is_tiff(&input.path))));
            }
            let output = (path != "-")
                .then(|| Output::new(path, self.product.content()))
                .transpose()?;
            Ok(Target {
                product: self.product,
                cut,
                output,
            })
        };
        self.cuts.iter().enumerate().map(target).collect()
    }
}

/// One request for each output option that was given.
fn requests(args: &Args) -> Result<Vec<Request>> {
    let paths = [
        (Product::Painted, &args.output),
        (Product::Smoothed, &args.smoothed),
        (Product::Labels, &args.labels),
        (Product::Outlines, &args.outlines),
        (Product::Stats, &args.stats),
        (Product::Polygons, &args.polygons),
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

pub fn jobs(args: &Args) -> Result<Vec<Job>> {
    let requests = requests(args)?;
    let mask = args.mask.as_deref().map(Template::new);
    let mut inputs = inputs::find(&args.inputs, &output_folders(&requests));
    ensure!(
        inputs.iter().filter(|input| is_pipe(&input.path)).count() <= 1,
        "standard input can be read only once"
    );

    let mask_of = |input: &Input| mask.as_ref().map(|mask| mask.fill(&input.name, "{cut}"));
    let masks: HashSet<PathBuf> = inputs
        .iter()
        .filter_map(mask_of)
        .map(|mask| resolve(&mask))
        .collect();
    // A mask that lies among the images is not an input.
    inputs.retain(|input| {
        !input.was_found || masks.is_empty() || !masks.contains(&resolve(&input.path))
    });

    let mut jobs = Vec::new();
    for input in inputs {
        let mut targets = Vec::new();
        for request in &requests {
            targets.extend(request.targets(&input)?);
        }
        jobs.push(Job {
            mask: mask_of(&input),
            targets,
            input: input.path,
        });
    }
    check_collisions(&jobs, args.report.as_deref())?;
    Ok(jobs)
}

fn check_collisions(jobs: &[Job], report: Option<&Path>) -> Result<()> {
    let sources = jobs
        .iter()
        .flat_map(|job| std::iter::once(&job.input).chain(&job.mask));
    let read: HashSet<PathBuf> = sources
        .filter(|path| !is_pipe(path))
        .map(|path| resolve(path))
        .collect();
    let mut outputs: Vec<(&Path, &Path)> = Vec::new();
    for job in jobs {
        for target in &job.targets {
            outputs.push((&job.input, target.path()));
        }
    }
    if let Some(report) = report {
        outputs.push((Path::new("the report"), report));
    }

    let mut written = HashMap::new();
    for (source, path) in outputs {
        let resolved = if is_pipe(path) {
            path.to_owned()
        } else {
            resolve(path)
        };
        let shown = path.display();
        ensure!(
            !read.contains(&resolved),
            "{shown} is an input, and is never overwritten; choose another path"
        );
        match written.insert(resolved, source) {
            None => {}
            Some(other) if other == source => {
                bail!("{shown} would be written twice; give each output its own path")
            }
            Some(other) => bail!(
                "{} and {} would both be written to {shown}; put {{name}} in the path, or rename one",
                other.display(),
                source.display()
            ),
        }
    }
    Ok(())
}
