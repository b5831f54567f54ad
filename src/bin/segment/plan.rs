//! Which files are read and written, checked before any work.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use modeseek::io::{Content, Output, count_pages, is_jpeg2000, is_own_output, is_tiff};

use crate::guards;
use crate::inputs::{self, Input, is_pipe, resolve, without_case};
use crate::job::{Delivery, Job, Target, is_of_cut};
use crate::request::{PageChoice, Request};
use crate::template::{PAGE_MARK, Template};

pub struct Plan {
    pub jobs: Vec<Job>,
    /// About files that are passed over.
    pub remarks: Vec<String>,
}

/// Where one output flag sends its results.
struct Destination {
    content: Content,
    template: Template,
    is_folder: bool,
    /// Each as it was typed, or one that is empty.
    cuts: Vec<String>,
}

/// The format when only a folder is given.
fn usual_extension(content: Content, input: &Path) -> &'static str {
    let is_measured = is_tiff(input) || is_jpeg2000(input);
    match (content, is_measured) {
        (Content::Stats, _) => "csv",
        (Content::Polygons, true) => "geojson",
        (Content::Polygons, false) | (Content::Sheet, _) => "svg",
        (_, true) => "tif",
        (_, false) => "png",
    }
}

impl Destination {
    fn new(content: Content, path: &Path, request: &Request) -> Result<Self> {
        let mut cuts = Vec::from_iter(request.cuts().iter().map(|(_, text)| text.to_string()));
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
            !has_cut || is_of_cut(content),
            "{shown}: this picture is the same for every cut; leave out {{cut}}"
        );
        if cuts.is_empty() || !is_of_cut(content) {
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
            use Content::*;
            let is_picture = matches!(content, Image | Smoothed | Cutout | Outlines);
            ensure!(
                is_picture,
                "only pictures and the report can go to standard output; give a path"
            );
        } else if !is_folder {
            Output::new(path, content)?;
        }
        Ok(Self {
            content,
            template,
            is_folder,
            cuts,
        })
    }

    /// It may hold the page's mark.
    fn path(&self, input: &Path, name: &Path, cut: &str, request: &Request) -> PathBuf {
        let reading = &request.reading;
        let page = match reading.page {
            Some(PageChoice::One(page)) => &page.to_string(),
            _ => PAGE_MARK,
        };
        let mut path = self.template.fill(name, cut, page).into_os_string();
        if self.is_folder {
            let extension = usual_extension(self.content, input);
            let holds_pages = self.template.holds("{page}") || matches!(extension, "tif" | "csv");
            let is_stack = || reading.page.is_none() && count_pages(input) > Some(1);
            if !holds_pages && (reading.asks_for_several() || is_stack()) {
                path.push(format!("-{PAGE_MARK}"));
            }
            path.push(format!(".{extension}"));
        }
        path.into()
    }

    fn target(&self, path: PathBuf, cut: usize, is_batch: bool) -> Target {
        let delivery = if is_pipe(&path) {
            Delivery::Pipe
        } else if Template::new(&path).holds(PAGE_MARK) {
            Delivery::FilePerPage
        } else if self.content == Content::Stats && is_batch && !self.template.holds("{name}") {
            Delivery::SharedTable
        } else {
            Delivery::File
        };
        Target {
            delivery,
            content: self.content,
            cut,
            path,
        }
    }
}

struct Planner<'a> {
    request: &'a Request,
    destinations: Vec<Destination>,
    remarks: Vec<String>,
}

impl Plan {
    pub fn new(request: &Request) -> Result<Self> {
        let destination =
            |(content, path): &(_, PathBuf)| Destination::new(*content, path, request);
        let destinations = request.outputs.iter().map(destination);
        let mut planner = Planner {
            request,
            destinations: destinations.collect::<Result<_>>()?,
            remarks: Vec::new(),
        };
        let found = inputs::find(&request.inputs, &planner.output_folders());
        let companions = planner.companions(&found.inputs);
        let mut inputs = found.inputs;
        // A mask, a palette or an image to measure that lies among the images is not an input.
        let is_companion =
            |path: &Path| !companions.is_empty() && companions.contains(&resolve(path));
        inputs.retain(|input| !(input.was_found && is_companion(&input.path)));
        planner.pass_over_outputs(&mut inputs);

        let jobs = planner.jobs(inputs)?;
        guards::check(&jobs, request)?;
        for folder in &found.nested_folders {
            let mut pictures = inputs::find(std::slice::from_ref(folder), &[]).inputs;
            pictures.retain(|own| !is_own_output(&own.path) && !is_companion(&own.path));
            planner.remark(
                "warning: passed over in an output folder, though not written by modeseek",
                &pictures,
            );
        }
        Ok(Self {
            jobs,
            remarks: planner.remarks,
        })
    }
}

impl Planner<'_> {
    fn remark(&mut self, text: &str, pictures: &[Input]) {
        let remark = match pictures {
            [] => return,
            [only] => format!("{text}: {}", only.path.display()),
            [first, others @ ..] => {
                format!("{text}: {} and {} more", first.path.display(), others.len())
            }
        };
        self.remarks.push(remark);
    }

    /// The folders that are written to, which the search for inputs passes over.
    fn output_folders(&self) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for Destination { template, cuts, .. } in &self.destinations {
            // The dot makes an empty path the current folder.
            folders.extend(
                cuts.iter()
                    .map(|cut| resolve(&template.folder(cut).join("."))),
            );
        }
        folders
    }

    fn companions(&self, inputs: &[Input]) -> HashSet<PathBuf> {
        let reading = &self.request.reading;
        let templates = reading.mask.iter().chain(&reading.measure);
        let of_inputs = templates.flat_map(|path| inputs.iter().map(|own| companion(path, own)));
        let all = of_inputs.chain(self.request.option_files.clone());
        all.map(|path| resolve(&path)).collect()
    }

    fn targets(&self, input: &Input, name: &Path, is_batch: bool) -> Vec<Target> {
        let mut targets = Vec::new();
        for destination in &self.destinations {
            for (cut, text) in destination.cuts.iter().enumerate() {
                let path = destination.path(&input.path, name, text, self.request);
                targets.push(destination.target(path, cut, is_batch));
            }
        }
        targets
    }

    /// Our own outputs are no inputs where they lie among originals, or where another input would
    /// write them again. If the run resumes, neither is any other file of an output's name.
    fn pass_over_outputs(&mut self, inputs: &mut Vec<Input>) {
        if inputs.len() < 2 {
            return;
        }
        let mut made_by_others = HashSet::new();
        for input in inputs.iter() {
            let names = [input.stem(), input.relative.clone()];
            let targets = names
                .iter()
                .flat_map(|name| self.targets(input, name, true));
            let existing = targets
                .map(|own| own.path_for(1))
                .filter(|own| own.is_file());
            let others = existing.map(|path| resolve(&path));
            made_by_others.extend(others.filter(|path| *path != resolve(&input.path)));
        }
        let has_names = (self.destinations.iter()).any(|own| own.template.holds("{name}"));
        let are_own = Vec::from_iter(inputs.iter().map(|input| is_own_output(&input.path)));
        let originals = inputs.iter().zip(&are_own).filter(|(_, is_own)| !**is_own);
        let with_originals: HashSet<PathBuf> = originals
            .filter_map(|(input, _)| Some(input.path.parent()?.into()))
            .collect();

        let [mut outputs, mut kept] = [Vec::new(), Vec::new()];
        for (input, is_own) in std::mem::take(inputs).into_iter().zip(are_own) {
            let is_remade = (input.was_found || has_names)
                && !made_by_others.is_empty()
                && made_by_others.contains(&resolve(&input.path));
            let folder = input.path.parent().filter(|_| input.was_found);
            let lies_among = folder.is_some_and(|folder| with_originals.contains(folder));
            match is_own {
                true if is_remade || lies_among => outputs.push(input),
                false if is_remade && self.request.existing.skip => kept.push(input),
                _ => inputs.push(input),
            }
        }
        self.remark("passed over as earlier output", &outputs);
        self.remark(
            "warning: neither read nor replaced, having the name of an output",
            &kept,
        );
    }

    fn jobs(&self, mut inputs: Vec<Input>) -> Result<Vec<Job>> {
        let reading = &self.request.reading;
        let pipes = inputs.iter().filter(|input| is_pipe(&input.path)).count();
        ensure!(pipes <= 1, "standard input can be read only once");
        let mut further_bands = Vec::new();
        if reading.stack && inputs.len() > 1 {
            ensure!(pipes == 0, "--stack takes files, and not standard input");
            further_bands.extend(inputs.drain(1..).map(|input| input.path.into_os_string()));
        }
        let is_batch =
            !reading.stack && (inputs.len() > 1 || inputs.iter().any(|own| own.was_found));

        let mut jobs = Vec::new();
        for (input, name) in inputs.iter().zip(names(&inputs)) {
            let targets = self.targets(input, &name, is_batch);
            for target in targets.iter().filter(|_| reading.asks_for_several()) {
                ensure!(
                    target.holds_pages(),
                    "{}: there are several pages, so put {{page}} in the path, or write a picture as .tif",
                    target.path.display()
                );
            }
            let measured = |path: &PathBuf| (column_prefix(path), companion(path, input).into());
            jobs.push(Job {
                number: jobs.len(),
                input: input.path.clone(),
                further_bands: further_bands.clone(),
                mask: (reading.mask.as_ref()).map(|path| companion(path, input).into()),
                measured: reading.measure.iter().map(measured).collect(),
                option_files: self
                    .request
                    .option_files
                    .iter()
                    .map(OsString::from)
                    .collect(),
                is_of_batch: is_batch,
                targets,
            });
        }
        Ok(jobs)
    }
}

/// An input's own mask, or image to measure.
fn companion(template: &Path, input: &Input) -> PathBuf {
    Template::new(template).fill(&input.stem(), "{cut}", "{page}")
}

/// What `{name}` stands for. Inputs that differ only in their extension keep that.
fn names(inputs: &[Input]) -> Vec<PathBuf> {
    let key = |input: &Input| without_case(&input.stem());
    let mut uses: HashMap<String, HashSet<Option<&OsStr>>> = HashMap::new();
    for input in inputs {
        let extension = input.relative.extension();
        uses.entry(key(input)).or_default().insert(extension);
    }
    let name = |input: &Input| match uses[&key(input)].len() {
        1 => input.stem(),
        _ => input.relative.clone(),
    };
    inputs.iter().map(name).collect()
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
