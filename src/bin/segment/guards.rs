//! The checks that keep a run from destroying a file. They come before any work.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use bstr::ByteSlice;
use file_id::{FileId, get_file_id};
use modeseek::io::{is_own_output, side_files};

use crate::inputs::{self, is_pipe, resolve};
use crate::jobs::{Delivery, Job};
use crate::plan::Plan;
use crate::report;
use crate::template::{PAGE_MARK, with_page};

/// The same for all names of one file, hard links included.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Existing(FileId),
    Missing(PathBuf),
}

impl Identity {
    fn of(path: &Path) -> Self {
        // First, since `new/../a.png` names `a.png` once the folder is made.
        let path = resolve(path);
        get_file_id(&path).map_or(Self::Missing(path), Self::Existing)
    }
}

/// No output may be a file that is read, or another output.
pub fn check_collisions(jobs: &[Job], report: Option<&Path>) -> Result<()> {
    let mut outputs: Vec<(&Path, &Path)> = Vec::new();
    for job in jobs {
        // A shared table counts once.
        let is_first = std::ptr::eq(job, &jobs[0]);
        let own = job
            .targets
            .iter()
            .filter(|target| is_first || target.delivery != Delivery::SharedTable);
        outputs.extend(own.map(|target| (&*job.input, &*target.path)));
    }
    outputs.extend(report.map(|report| (Path::new("the report"), report)));

    if let [source, ..] = named_like_pages(jobs, jobs.iter().flat_map(Job::sources))[..] {
        bail!(
            "{} is an input, and a page could overwrite it; choose another path",
            source.display()
        );
    }
    let read = files_read(jobs, report);
    let mut written = HashMap::new();
    for (source, path) in outputs {
        let shown = with_page(path, "{page}");
        let shown = shown.display();
        if !is_pipe(path)
            && let Some(role) = read.get(&Identity::of(path))
        {
            bail!("{shown} is {role}, and is never overwritten; choose another path");
        }
        let resolved = if is_pipe(path) {
            path.to_owned()
        } else {
            resolve(path)
        };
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
    if let Some(report) = report {
        ensure!(
            report::may_replace(report),
            "{} is not a report, and --report would replace it; give the report a name of its own",
            report.display()
        );
    }
    Ok(())
}

/// Those of `files` that have the name of a page's output, whatever the page.
fn named_like_pages<'a>(jobs: &[Job], files: impl Iterator<Item = &'a Path>) -> Vec<&'a Path> {
    let bytes = |path: &Path| resolve(path).into_os_string().into_encoded_bytes();
    let targets = jobs.iter().flat_map(|job| &job.targets);
    let of_pages = targets.filter(|target| target.delivery == Delivery::FilePerPage);
    let patterns: Vec<Vec<u8>> = of_pages.map(|target| bytes(&target.path)).collect();
    if patterns.is_empty() {
        return Vec::new();
    }
    let files: BTreeMap<Vec<u8>, &Path> = files.map(|path| (bytes(path), path)).collect();
    let mut found = Vec::new();
    for pattern in patterns {
        let start = &pattern[..pattern.find(PAGE_MARK).unwrap_or(0)];
        // The character after the digits is a colon.
        for (name, &file) in files.range([start, b"1"].concat()..[start, b":"].concat()) {
            let rest = &name[start.len()..];
            let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
            if (1..=digits).any(|len| pattern.replace(PAGE_MARK, &rest[..len]) == *name) {
                found.push(file);
            }
        }
    }
    found
}

/// Each file that the jobs read, and what it is to them.
fn files_read(jobs: &[Job], report: Option<&Path>) -> HashMap<Identity, String> {
    let report_name = report.and_then(Path::file_name);
    let mut read = HashMap::new();
    for source in jobs.iter().flat_map(Job::sources) {
        if is_pipe(source) {
            // The shell may have opened a file as standard input.
            let redirected = Path::new("/dev/stdin");
            if redirected.is_file() {
                read.insert(Identity::of(redirected), "an input (standard input)".into());
            }
            continue;
        }
        read.insert(
            Identity::of(source),
            format!("an input ({})", source.display()),
        );
        for side in side_files(source) {
            // A report under such a name would be read as that side file from then on.
            if side.exists() || side.file_name() == report_name {
                let role = || format!("a side file of the input {}", source.display());
                read.entry(Identity::of(&side)).or_insert_with(role);
            }
        }
    }
    read
}

/// Where outputs lie among their inputs, an earlier run's outputs are not inputs. Another program's
/// picture under such a name is never replaced: it is kept if the run resumes, and else it
/// collides.
pub fn set_aside_earlier_outputs(plan: &mut Plan, resumes: bool) {
    let mut made_from = HashMap::new();
    for (index, job) in plan.jobs.iter().enumerate() {
        let existing = job.targets.iter().filter(|target| target.path.is_file());
        made_from.extend(existing.map(|target| (resolve(&target.path), index)));
    }
    if made_from.is_empty() {
        return;
    }

    let mut kept = HashSet::new();
    for (index, job) in std::mem::take(&mut plan.jobs).into_iter().enumerate() {
        let path = resolve(&job.input);
        let is_an_output = made_from.get(&path).is_some_and(|&other| other != index);
        match is_an_output.then(|| is_own_output(&path)) {
            Some(true) => {}
            Some(origin) if resumes => {
                if !origin {
                    plan.warnings.push(format!(
                        "{}: has the name of an output, so it is neither read nor replaced",
                        job.input.display()
                    ));
                }
                kept.insert(path);
            }
            _ => plan.jobs.push(job),
        }
    }
    for job in plan
        .jobs
        .iter_mut()
        .filter(|job| !kept.is_empty() && !job.is_done())
    {
        job.targets
            .retain(|target| !kept.contains(&resolve(&target.path)));
    }
}

/// An output folder within an input folder is not searched for inputs. Originals in it would be
/// passed over, or replaced.
pub fn check_nested_folder(folder: &Path, plan: &mut Plan) -> Result<()> {
    let targets = plan.jobs.iter().flat_map(|job| &job.targets);
    let mut written: HashSet<PathBuf> = targets.map(|target| resolve(&target.path)).collect();
    let pictures = inputs::find(&[folder.to_owned()], &[]).inputs;
    let paths = pictures.iter().map(|picture| &*picture.path);
    written.extend(named_like_pages(&plan.jobs, paths).into_iter().map(resolve));
    let masks: HashSet<PathBuf> = plan
        .jobs
        .iter()
        .filter_map(Job::mask)
        .map(resolve)
        .collect();
    let mut passed_over = Vec::new();
    for picture in pictures {
        let path = resolve(&picture.path);
        match (is_own_output(&path), written.contains(&path)) {
            (false, true) => bail!(
                "{} would be replaced, and modeseek did not write it; \
                 choose an output folder that holds no originals",
                picture.path.display()
            ),
            (false, false) if !masks.contains(&path) => passed_over.push(picture.path),
            _ => {}
        }
    }
    let mut warn = |pictures: Vec<PathBuf>, fate: &str| {
        if let Some(first) = pictures.first() {
            plan.warnings.push(format!(
                "{}: this output folder lies in an input folder, and {fate}: {} in all, such as {}",
                folder.display(),
                pictures.len(),
                first.display()
            ));
        }
    };
    warn(
        passed_over,
        "pictures in it that modeseek did not write are passed over",
    );
    Ok(())
}
