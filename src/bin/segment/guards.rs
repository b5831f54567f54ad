//! The checks that keep a run from destroying a file. They come before any work.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::io::ErrorKind;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use file_id::{FileId, get_file_id};
use modeseek::io::{derived_files, is_own_output, side_files};
use walkdir::WalkDir;

use crate::inputs::{is_pipe, resolve, without_case};
use crate::job::{Delivery, Job, holds_data};
use crate::report::is_report;
use crate::request::{Existing, Request};
use crate::template::{PAGE_MARK, with_page};

impl Existing {
    /// The one rule: a file is replaced only if it is empty or ours, and not read-only. `false` if
    /// another file is there and is to be kept, as the run resumes.
    pub fn may_write(self, path: &Path, is_own: fn(&Path) -> bool) -> Result<bool> {
        let Some(found) = path.metadata().ok().filter(|found| found.is_file()) else {
            return Ok(true);
        };
        let is_read_only = found.permissions().readonly();
        if (self.overwrite && !self.skip) || (!is_read_only && (found.len() == 0 || is_own(path))) {
            return Ok(true);
        }
        if self.skip && holds_data(path) {
            return Ok(false);
        }
        ensure!(
            self.overwrite,
            "{} exists, and {}; choose another path, or add --overwrite to replace it",
            path.display(),
            match is_read_only {
                true => "is read-only",
                false => "is not such an output as modeseek wrote it",
            }
        );
        Ok(true)
    }
}

pub fn is_output(path: &Path) -> bool {
    is_own_output(path)
}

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

/// A file that the run is to write.
struct Planned<'a> {
    /// The input that it is made from.
    source: &'a Path,
    /// It may hold the page's mark.
    path: &'a Path,
    /// It is of the whole batch, and so is written even if the run resumes.
    is_shared: bool,
    is_own: fn(&Path) -> bool,
}

/// Refuses a run that would replace a file that it reads, one of its own outputs, or a file that
/// it may not, and one that cannot write where it is to.
pub fn check(jobs: &[Job], request: &Request) -> Result<()> {
    let planned = planned(jobs, request.report.as_deref());
    let read = files_read(jobs, request.report.as_deref());
    let mut listings = Listings::default();
    let mut existing = Vec::new();
    for own in planned.iter().filter(|own| !is_pipe(own.path)) {
        for path in listings.files_of(own.path, &request.reading.pages()) {
            check_not_read(&path, &read)?;
            existing.push((own, path));
        }
    }
    check_distinct(&planned)?;
    let mut folders = HashSet::new();
    for (own, path) in existing {
        let rule = Existing {
            skip: request.existing.skip && !own.is_shared,
            ..request.existing
        };
        let spelling = if path.exists() {
            &path
        } else {
            &resolve(&path)
        };
        if rule.may_write(spelling, own.is_own)? && !(rule.skip && holds_data(spelling)) {
            check_writable(&resolve(&path), &mut folders)
                .with_context(|| format!("{}: cannot be written", path.display()))?;
        }
    }
    Ok(())
}

fn planned<'a>(jobs: &'a [Job], report: Option<&'a Path>) -> Vec<Planned<'a>> {
    let mut planned = Vec::new();
    for (index, job) in jobs.iter().enumerate() {
        for target in &job.targets {
            let is_shared = target.delivery == Delivery::SharedTable;
            planned.extend((index == 0 || !is_shared).then_some(Planned {
                source: &job.input,
                path: &target.path,
                is_shared,
                is_own: is_output,
            }));
        }
    }
    planned.extend(report.map(|path| Planned {
        source: Path::new("the report"),
        path,
        is_shared: true,
        is_own: is_report,
    }));
    planned
}

/// Writing a raster also removes the files that were derived from the one before.
fn check_not_read(path: &Path, read: &HashMap<Identity, String>) -> Result<()> {
    let derived = derived_files(path).into_iter().filter(|own| own.exists());
    for touched in [path.to_owned()].into_iter().chain(derived) {
        if let Some(role) = read.get(&Identity::of(&touched)) {
            bail!(
                "{} is {role}, and is never overwritten; choose another path for the output",
                touched.display()
            );
        }
    }
    Ok(())
}

fn check_distinct(planned: &[Planned]) -> Result<()> {
    let mut written: HashMap<String, Vec<(PathBuf, &Path)>> = HashMap::new();
    for &Planned { source, path, .. } in planned {
        let resolved = if is_pipe(path) {
            path.into()
        } else {
            resolve(path)
        };
        let alike = written.entry(without_case(&resolved)).or_default();
        let is_same = |(other, _): &&(PathBuf, _)| *other == resolved || ignores_case(&resolved);
        let Some(&(_, other)) = alike.iter().find(is_same) else {
            alike.push((resolved, source));
            continue;
        };
        let shown = with_page(path, "{page}");
        let shown = shown.display();
        ensure!(
            other != source,
            "{shown} would be written twice; give each output its own path"
        );
        let remedy = match other.file_name() == source.file_name() {
            true => "give the folder that holds both in their place, or rename one",
            false => "give a folder, as in out/, or put {name} in the path",
        };
        let [other, source] = [other, source].map(|path| path.display());
        bail!("{other} and {source} would both be written to {shown}; {remedy}");
    }
    Ok(())
}

/// Whether the file system on which this file will lie does, as those of macOS and Windows and of
/// memory cards do. It is tried on a temporary file.
fn ignores_case(path: &Path) -> bool {
    let Some(folder) = path.ancestors().skip(1).find(|folder| folder.exists()) else {
        return false;
    };
    tempfile::NamedTempFile::new_in(folder).is_ok_and(|file| {
        let name = file.path().file_name().unwrap_or_default();
        folder.join(name.to_ascii_uppercase()).exists()
    })
}

/// `known` are the folders that were found to take files.
fn check_writable(path: &Path, known: &mut HashSet<PathBuf>) -> std::io::Result<()> {
    match path.metadata() {
        Ok(found) if !found.is_file() => return Ok(()),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    match path.ancestors().skip(1).find(|folder| folder.exists()) {
        Some(folder) if known.insert(folder.into()) => tempfile::tempfile_in(folder).map(drop),
        _ => Ok(()),
    }
}

/// The paths at some depth under a folder, each listed once.
#[derive(Default)]
struct Listings(HashMap<(PathBuf, usize), BTreeSet<OsString>>);

impl Listings {
    /// The path itself, or if it holds the page's mark, its first file and all that exist.
    fn files_of(&mut self, path: &Path, pages: &RangeInclusive<usize>) -> Vec<PathBuf> {
        let mut files = vec![with_page(path, &pages.start().to_string())];
        if files[0] == path {
            return files;
        }
        let pattern = resolve(path);
        let mark = |path: &Path| path.as_os_str().as_encoded_bytes().find(PAGE_MARK);
        let mut ancestors = pattern.ancestors().enumerate();
        let fixed = ancestors.find(|(_, folder)| mark(folder).is_none());
        let Some(((depth, folder), start)) = fixed.zip(mark(&pattern)) else {
            return files;
        };
        let listing = self.0.entry((folder.into(), depth)).or_insert_with(|| {
            let walk = WalkDir::new(folder).follow_links(true).max_depth(depth);
            let entries = walk.into_iter().flatten();
            entries.map(|entry| entry.into_path().into()).collect()
        });
        // The character after the digits is a colon.
        let [first, end] = ["0", ":"].map(|page| with_page(&pattern, page).into_os_string());
        for name in listing.range(first..end) {
            let rest = &name.as_encoded_bytes()[start..];
            let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let mut numbers = (1..=digits).filter_map(|len| rest[..len].to_str().ok());
            let is_page = |number: &str| {
                number.parse().is_ok_and(|page| pages.contains(&page))
                    && with_page(&pattern, number) == *name
            };
            files.extend(numbers.any(is_page).then(|| name.into()));
        }
        files
    }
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
