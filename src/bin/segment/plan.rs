//! Turning a request into jobs: finding the inputs, and working out the path of every output. The
//! plan is checked before any work starts.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use modeseek::io::{Content, Output, count_pages, is_jpeg2000, is_own_output, is_tiff};

use crate::guards::{Refusal, refusals};
use crate::inputs::{self, Input, is_pipe, resolve, without_case};
use crate::job::{Delivery, Job, Target, Verdict, is_of_cut};
use crate::request::{PageChoice, Request};
use crate::resume;
use crate::template::{PAGE_PLACEHOLDER, Template, check_placeholders};

/// The jobs of a run, one for each input.
pub struct Plan {
    pub jobs: Vec<Job>,
    /// Messages about files that were found, and are not taken as inputs.
    pub notes: Vec<String>,
    /// The outputs that must not or cannot be written. With any, no job may run.
    pub refusals: Vec<Refusal>,
}

/// The path or folder that was given to one output flag, such as `--labels`, from which each
/// input's output path is made.
struct Destination {
    content: Content,
    /// The output's path, with placeholders such as `{name}` not yet filled in. If only a folder
    /// was given, it is that folder joined with `{name}` or `{name}-{cut}`, and lacks the
    /// extension.
    template: Template,
    is_folder: bool,
    /// The values of `--regions` or `--merge` as they were typed, each of which gets an output of
    /// its own. It is one empty string if there are none, or the output does not depend on them.
    cuts: Vec<String>,
}

/// Returns the extension of an output for which only a folder was given. TIFF and JPEG 2000 inputs
/// get formats that keep their samples and georeferencing.
fn default_extension(content: Content, input: &Path) -> &'static str {
    let holds_measurements = is_tiff(input) || is_jpeg2000(input);
    match (content, holds_measurements) {
        (Content::Stats, _) => "csv",
        (Content::Polygons, true) => "geojson",
        (Content::Polygons, false) | (Content::Sheet, _) => "svg",
        (_, true) => "tif",
        (_, false) => "png",
    }
}

impl Destination {
    /// Creates the destination for the `path` that was given to the flag for this kind of output.
    /// Fails if its extension or its placeholders, such as `{cut}`, do not suit the output.
    fn new(content: Content, path: &Path, request: &Request) -> Result<Self> {
        let mut cuts = Vec::from_iter(request.cuts().iter().map(|(_, text)| text.to_string()));
        let ends_in_slash = path
            .as_os_str()
            .as_encoded_bytes()
            .last()
            .is_some_and(|&last| std::path::is_separator(last.into()));
        let is_folder = !is_pipe(path) && (ends_in_slash || path.is_dir());
        check_placeholders(path, &["{name}", "{cut}", "{page}"], &request.inputs)?;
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
            let is_picture = matches!(content, Image | Smoothed | Cutout | Matte | Outlines);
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

    /// Returns the output's path for one input, with `name` in place of `{name}`, and `cut`, a
    /// value of `--regions` or `--merge`, in place of `{cut}`. If each page gets a file, the path
    /// holds the [`PAGE_PLACEHOLDER`] where the page number goes.
    fn path(&self, input: &Path, name: &Path, cut: &str, request: &Request) -> PathBuf {
        let reading = &request.reading;
        let page = match reading.page {
            Some(PageChoice::One(page)) => &page.to_string(),
            _ => PAGE_PLACEHOLDER,
        };
        let mut path = self.template.fill(name, cut, page).into_os_string();
        if self.is_folder {
            let extension = default_extension(self.content, input);
            let holds_pages = self.template.holds("{page}") || matches!(extension, "tif" | "csv");
            let is_stack = || reading.page.is_none() && count_pages(input) > Some(1);
            if !holds_pages && (reading.asks_for_several() || is_stack()) {
                path.push(format!("-{PAGE_PLACEHOLDER}"));
            }
            path.push(format!(".{extension}"));
        }
        path.into()
    }

    /// Describes the output at `path` for the value of `--regions` or `--merge` at index `cut`. It
    /// chooses whether that is one file, a file for each page, a table for all inputs, or standard
    /// output.
    fn target(&self, path: PathBuf, cut: usize, is_batch: bool) -> Target {
        let delivery = if is_pipe(&path) {
            Delivery::Pipe
        } else if Template::new(&path).holds(PAGE_PLACEHOLDER) {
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
            look: 0,
            verdict: Verdict::Write,
        }
    }
}

/// The state that is needed while a [`Plan`] is being made.
struct Planner<'a> {
    request: &'a Request,
    destinations: Vec<Destination>,
    notes: Vec<String>,
}

impl Plan {
    /// Finds the inputs and plans their outputs. Fails if an output's path does not suit the
    /// inputs or the flags.
    pub fn new(request: &Request) -> Result<Self> {
        for path in request.reading.mask.iter().chain(&request.reading.measure) {
            if !path.exists() {
                check_placeholders(path, &["{name}"], &request.inputs)?;
            }
        }
        if let Some(path) = &request.report {
            check_placeholders(path, &[], &request.inputs)?;
        }
        let destination =
            |(content, path): &(_, PathBuf)| Destination::new(*content, path, request);
        let destinations = request.outputs.iter().map(destination);
        let mut planner = Planner {
            request,
            destinations: destinations.collect::<Result<_>>()?,
            notes: Vec::new(),
        };
        let found = inputs::find(&request.inputs, &planner.output_folders());
        let companions = planner.companions(&found.inputs);
        let mut inputs = found.inputs;
        // A mask, a palette or an image to measure that lies among the images is not an input.
        let is_companion =
            |path: &Path| !companions.is_empty() && companions.contains(&resolve(path));
        inputs.retain(|input| !(input.was_found && is_companion(&input.path)));
        planner.pass_over_outputs(&mut inputs);

        let mut jobs = planner.jobs(inputs)?;
        resume::judge(&mut jobs, request)?;
        let mut targets = jobs.iter().take(1).flat_map(|job| &job.targets);
        if let Some(table) = targets.find(|target| target.delivery == Delivery::SharedTable)
            && request.updates
        {
            planner.notes.push(format!(
                "warning: {} needs the rows of all inputs, so --update segments them all; put {{name}} in its path to spare that",
                table.path.display()
            ));
        }
        for folder in &found.nested_folders {
            let mut images = inputs::find(std::slice::from_ref(folder), &[]).inputs;
            images.retain(|image| !is_own_output(&image.path) && !is_companion(&image.path));
            planner.note(
                "warning: passed over in an output folder, though not written by modeseek",
                &images,
            );
        }
        Ok(Self {
            refusals: refusals(&jobs, request),
            jobs,
            notes: planner.notes,
        })
    }
}

impl Planner<'_> {
    /// Adds a message for the user about files that are not taken as inputs: `text`, the path of
    /// the first of `images`, and how many more there are. It adds none if `images` is empty.
    fn note(&mut self, text: &str, images: &[Input]) {
        let note = match images {
            [] => return,
            [only] => format!("{text}: {}", only.path.display()),
            [first, others @ ..] => {
                format!("{text}: {} and {} more", first.path.display(), others.len())
            }
        };
        self.notes.push(note);
    }

    /// Returns the folders that are written to, which the search for inputs skips.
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

    /// Returns the resolved paths of the files that are read along with these inputs: masks, images
    /// of `--measure`, and files that options name, such as a palette.
    fn companions(&self, inputs: &[Input]) -> HashSet<PathBuf> {
        let reading = &self.request.reading;
        let templates = reading.mask.iter().chain(&reading.measure);
        let of_inputs =
            templates.flat_map(|path| inputs.iter().map(|input| companion(path, input)));
        let all = of_inputs.chain(self.request.option_files.clone());
        all.map(|path| resolve(&path)).collect()
    }

    /// Returns the outputs of one input: one for each output flag and each value of `--regions` or
    /// `--merge`. `name` is what `{name}` stands for in their paths.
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

    /// Removes the outputs of earlier runs from `inputs`, if they were found in a folder that also
    /// holds original images, or another input would write them again. With `--update` or
    /// `--skip-existing`, any other file that has the path of an output is removed from `inputs` too.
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
                .map(|target| target.path_for(1))
                .filter(|path| path.is_file());
            let others = existing.map(|path| resolve(&path));
            made_by_others.extend(others.filter(|path| *path != resolve(&input.path)));
        }
        let has_names = (self.destinations.iter()).any(|output| output.template.holds("{name}"));
        let are_outputs = Vec::from_iter(inputs.iter().map(|input| is_own_output(&input.path)));
        let originals = inputs
            .iter()
            .zip(&are_outputs)
            .filter(|(_, is_output)| !**is_output);
        let with_originals: HashSet<PathBuf> = originals
            .filter_map(|(input, _)| Some(input.path.parent()?.into()))
            .collect();

        let [mut outputs, mut kept] = [Vec::new(), Vec::new()];
        for (input, is_output) in std::mem::take(inputs).into_iter().zip(are_outputs) {
            let is_remade = (input.was_found || has_names)
                && !made_by_others.is_empty()
                && made_by_others.contains(&resolve(&input.path));
            let folder = input.path.parent().filter(|_| input.was_found);
            let lies_among = folder.is_some_and(|folder| with_originals.contains(folder));
            match is_output {
                true if is_remade || lies_among => outputs.push(input),
                false if is_remade && self.request.existing.skip => kept.push(input),
                _ => inputs.push(input),
            }
        }
        self.note("passed over as earlier output", &outputs);
        self.note(
            "warning: neither read nor replaced, having the name of an output",
            &kept,
        );
    }

    /// Makes a job of each input, or with `--stack` one job of them all.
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
            !reading.stack && (inputs.len() > 1 || inputs.iter().any(|input| input.was_found));

        let option_files = Vec::from_iter(self.request.option_files.iter().map(OsString::from));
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
                option_files: option_files.clone(),
                is_of_batch: is_batch,
                targets,
            });
        }
        Ok(jobs)
    }
}

/// Returns the path of one input's `--mask` or `--measure` image, by putting the input's name in
/// place of `{name}` in `template`.
fn companion(template: &Path, input: &Input) -> PathBuf {
    Template::new(template).fill(&input.stem(), "{cut}", "{page}")
}

/// Returns, for each input, the text that replaces `{name}` in its outputs' paths: its relative
/// path without the extension. Inputs that differ only in their extension keep it, so that their
/// outputs do not collide.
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

/// Returns the prefix of the table columns that hold the statistics of a `--measure` image at
/// `path`. It is the file's stem without `{name}`, or else its folder's name, and so is the same
/// for all inputs.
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
