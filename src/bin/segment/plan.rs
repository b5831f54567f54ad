//! Which files are read and written, checked before any work.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use modeseek::io::{Content, Output, is_jpeg2000, is_tiff};

use crate::args::Args;
use crate::guards;
use crate::inputs::{self, Input, is_pipe, resolve};
use crate::jobs::{Delivery, Job, Product, Target};
use crate::template::{PAGE_MARK, Template};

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

    /// `is_batch` says that there may be other inputs.
    fn targets(&self, input: &Input, args: &Args, is_batch: bool) -> Result<Vec<Target>> {
        let only_page = args.one_page().map_or(1, usize::from).to_string();
        let has_pages = args.pages().is_some();
        let is_table = self.product == Product::Stats;
        let target = |(cut, text): (usize, &String)| {
            let page = if has_pages { PAGE_MARK } else { &only_page };
            let mut path = self.template.fill(&input.name, text, page).into_os_string();
            let mut names_page = has_pages && self.template.holds("{page}");
            if self.is_folder {
                let extension = self
                    .product
                    .extension(is_tiff(&input.path) || is_jpeg2000(&input.path));
                if has_pages && !names_page && !is_table && extension != "tif" {
                    path.push(format!("-{PAGE_MARK}"));
                    names_page = true;
                }
                path.push(format!(".{extension}"));
            }
            let path = PathBuf::from(path);
            let delivery = if is_pipe(&path) {
                Delivery::Pipe
            } else if names_page {
                Delivery::FilePerPage
            } else if is_table && is_batch && !self.template.holds("{name}") {
                Delivery::SharedTable
            } else if !has_pages {
                Delivery::File
            } else if is_table {
                Delivery::Table
            } else {
                Delivery::Stack
            };
            if delivery != Delivery::Pipe {
                let output = Output::new(&path, self.product.content())?;
                ensure!(
                    delivery != Delivery::Stack || output.in_pages().is_ok(),
                    "{}: there are several pages, so put {{page}} in the path, or write a picture as .tif",
                    path.display()
                );
            }
            Ok(Target {
                delivery,
                product: self.product,
                cut,
                path,
            })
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
    ensure!(
        inputs.iter().filter(|input| is_pipe(&input.path)).count() <= 1,
        "standard input can be read only once"
    );
    let for_input =
        |path: &Path, input: &Input| Template::new(path).fill(&input.name, "{cut}", "{page}");
    let mut companions: HashSet<PathBuf> = args.palette_file().map(resolve).into_iter().collect();
    for path in args.mask.iter().chain(&args.measure) {
        companions.extend(inputs.iter().map(|input| resolve(&for_input(path, input))));
    }
    // A mask, a palette or an image to measure that lies among the images is not an input.
    inputs.retain(|input| {
        !input.was_found || companions.is_empty() || !companions.contains(&resolve(&input.path))
    });

    let mut further_bands = Vec::new();
    if args.stack && inputs.len() > 1 {
        ensure!(
            !inputs.iter().any(|input| is_pipe(&input.path)),
            "--stack takes files, and not standard input"
        );
        further_bands.extend(inputs.drain(1..).map(|input| input.path.into_os_string()));
    }
    let is_batch = !args.stack && (inputs.len() > 1 || inputs.iter().any(|input| input.was_found));

    let mut jobs = Vec::new();
    for input in &inputs {
        let mut targets = Vec::new();
        for request in requests {
            targets.extend(request.targets(input, args, is_batch)?);
        }
        let measured = |path: &PathBuf| (column_prefix(path), for_input(path, input).into());
        jobs.push(Job {
            number: jobs.len(),
            input: input.path.clone(),
            further_bands: further_bands.clone(),
            mask: args.mask.as_ref().map(|path| for_input(path, input).into()),
            measured: args.measure.iter().map(measured).collect(),
            palette: args.palette_file().map(OsString::from),
            targets,
        });
    }
    Ok(jobs)
}

/// The same for all inputs: the file's name without `{name}`, or else its folder's.
fn column_prefix(path: &Path) -> String {
    let plain = |name: &OsStr| {
        name.to_string_lossy()
            .replace("{name}", "")
            .trim_matches(['_', '-', '.', ' '])
            .to_owned()
    };
    let names = [path.file_stem(), path.parent().and_then(Path::file_name)];
    let mut names = names.into_iter().flatten().map(plain);
    names
        .find(|name| !name.is_empty())
        .unwrap_or_else(|| "measured".into())
}
