//! The checks, made before any work, that keep a run from destroying a file or failing at its end.
//!
//! Whether an existing file may be replaced is the library's `Guard`, which each output consults
//! again at the moment when it is put in place.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::io::ErrorKind;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use file_id::{FileId, get_file_id};
use modeseek::io::{Guard, sidecars_read, stale_sidecars};
use walkdir::WalkDir;

use crate::inputs::{check_matched, is_pipe, resolve, without_case};
use crate::job::{Delivery, Job, Verdict};
use crate::request::Request;
use crate::template::{PAGE_PLACEHOLDER, with_page};

/// A key that is equal for all paths of one file, including its symbolic and hard links.
#[derive(PartialEq, Eq, Hash)]
enum FileIdentity {
    Existing(FileId),
    Missing(PathBuf),
}

impl FileIdentity {
    fn of(path: &Path) -> Self {
        // The path is resolved first, since `new/../a.png` names `a.png` once the folder is made.
        let path = resolve(path);
        get_file_id(&path).map_or(Self::Missing(path), Self::Existing)
    }
}

/// An output file of the run.
pub struct PlannedFile<'a> {
    /// The input that the file is made from, for messages.
    pub source: &'a Path,
    /// The file's path. If each page gets a file, it holds the [`PAGE_PLACEHOLDER`] where the page
    /// number goes.
    pub path: &'a Path,
    /// Whether the file belongs to the whole batch, as the report and a joint table do.
    pub is_shared: bool,
    pub verdict: Verdict,
}

/// An output that must not or cannot be written, and that stops the run before any work.
pub struct Refusal {
    /// The output's path, as it is [planned](PlannedFile::path).
    pub path: PathBuf,
    pub error: anyhow::Error,
}

/// Checks the planned outputs before any work. It refuses each one that would replace a file that
/// the run reads, has the path of another, would replace a file that is read-only, edited or from
/// another program without `--overwrite`, or lies in a folder that is not writable.
pub fn refusals(jobs: &[Job], request: &Request) -> Vec<Refusal> {
    let read = files_read(jobs, request.report.as_deref());
    let (mut listings, mut taken) = (Listings::default(), TakenPaths::new());
    let mut folders = HashSet::new();
    let mut refusals = Vec::new();
    for file in planned(jobs, request.report.as_deref()) {
        // A pattern that matched nothing fails as an input, and writes nothing. Its outputs would
        // have a `*` in their names, which Windows forbids.
        if !file.is_shared && check_matched(file.source).is_err() {
            continue;
        }
        let paths = match is_pipe(file.path) {
            true => Vec::new(),
            false => listings.files_of(file.path, &request.reading.pages()),
        };
        let mut check = || {
            paths
                .iter()
                .try_for_each(|path| check_not_read(path, &read))?;
            check_distinct(&file, &mut taken)?;
            let guard = request.existing.for_file(file.is_shared);
            let mut written = paths.iter().filter(|_| file.verdict == Verdict::Write);
            written.try_for_each(|path| check_replaceable(path, guard, &mut folders))
        };
        let path = file.path.into();
        refusals.extend(check().err().map(|error| Refusal { path, error }));
    }
    refusals
}

/// Fails if `guard` objects to what is at `path`, or no file can be created there. `folders`
/// collects the folders that were tested already.
fn check_replaceable(path: &Path, guard: Guard, folders: &mut HashSet<PathBuf>) -> Result<()> {
    let resolved = resolve(path);
    // A path such as `new/../a.png` does not exist as it is spelled, though its file may.
    let is_reachable = path.exists() || !resolved.exists();
    if guard.may_write(if is_reachable { path } else { &resolved })? {
        check_writable(&resolved, folders)
            .with_context(|| format!("{}: cannot be written", path.display()))?;
    }
    Ok(())
}

/// Lists every output of the jobs, and the report. A shared table is listed once.
pub fn planned<'a>(jobs: &'a [Job], report: Option<&'a Path>) -> Vec<PlannedFile<'a>> {
    let mut planned = Vec::new();
    for (index, job) in jobs.iter().enumerate() {
        for target in &job.targets {
            let is_shared = target.delivery == Delivery::SharedTable;
            planned.extend((index == 0 || !is_shared).then_some(PlannedFile {
                source: &job.input,
                path: &target.path,
                is_shared,
                verdict: target.verdict,
            }));
        }
    }
    planned.extend(report.map(|path| PlannedFile {
        source: Path::new("the report"),
        path,
        is_shared: true,
        verdict: Verdict::Write,
    }));
    planned
}

/// Fails if writing `path` would replace or remove one of the files in `read`. Writing a raster
/// also removes the sidecars of its path.
fn check_not_read(path: &Path, read: &HashMap<FileIdentity, String>) -> Result<()> {
    for touched in [path.to_owned()].into_iter().chain(stale_sidecars(path)) {
        if let Some(role) = read.get(&FileIdentity::of(&touched)) {
            bail!(
                "{} is {role}, and is never overwritten; choose another path for the output",
                touched.display()
            );
        }
    }
    Ok(())
}

/// The resolved path and the input of each output so far, keyed by that path in lower case.
type TakenPaths<'a> = HashMap<String, Vec<(PathBuf, &'a Path)>>;

/// Adds the path of `file` to those that are `taken`, and fails if it is there already. Paths that
/// differ only in case count as the same where the file system ignores case.
fn check_distinct<'a>(file: &PlannedFile<'a>, taken: &mut TakenPaths<'a>) -> Result<()> {
    let &PlannedFile { source, path, .. } = file;
    let resolved = if is_pipe(path) {
        path.into()
    } else {
        resolve(path)
    };
    let alike = taken.entry(without_case(&resolved)).or_default();
    let is_same = |(other, _): &&(PathBuf, _)| *other == resolved || ignores_case(&resolved);
    let Some(&(_, other)) = alike.iter().find(is_same) else {
        alike.push((resolved, source));
        return Ok(());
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
    bail!("{other} and {source} would both be written to {shown}; {remedy}")
}

/// Whether the file system that will hold `path` ignores case in names, as those of macOS, Windows
/// and memory cards do. This is tested with a temporary file.
fn ignores_case(path: &Path) -> bool {
    let Some(folder) = path.ancestors().skip(1).find(|folder| folder.exists()) else {
        return false;
    };
    tempfile::NamedTempFile::new_in(folder).is_ok_and(|file| {
        let name = file.path().file_name().unwrap_or_default();
        folder.join(name.to_ascii_uppercase()).exists()
    })
}

/// Fails unless a file can be created at `path`. `known` collects the folders that were tested
/// already, so that each is tested once.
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

/// A cache of the paths under a folder, down to a given depth, so that each folder is listed once.
#[derive(Default)]
struct Listings(HashMap<(PathBuf, usize), BTreeSet<OsString>>);

impl Listings {
    /// Returns the files that writing to `path` could replace. That is `path` itself, unless it
    /// holds a placeholder for the page number ([`PAGE_PLACEHOLDER`]). Then it is the file for the
    /// first of `pages`, and those for the other pages that exist already.
    fn files_of(&mut self, path: &Path, pages: &RangeInclusive<usize>) -> Vec<PathBuf> {
        let mut files = vec![with_page(path, &pages.start().to_string())];
        if files[0] == path {
            return files;
        }
        let pattern = resolve(path);
        let placeholder = |path: &Path| path.as_os_str().as_encoded_bytes().find(PAGE_PLACEHOLDER);
        let mut ancestors = pattern.ancestors().enumerate();
        let fixed = ancestors.find(|(_, folder)| placeholder(folder).is_none());
        let Some(((depth, folder), start)) = fixed.zip(placeholder(&pattern)) else {
            return files;
        };
        let listing = self.0.entry((folder.into(), depth)).or_insert_with(|| {
            let walk = WalkDir::new(folder).follow_links(true).max_depth(depth);
            let entries = walk.into_iter().flatten();
            entries.map(|entry| entry.into_path().into()).collect()
        });
        // A colon sorts right after the digits, so this range holds all names with a digit there.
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

/// Returns each file that the jobs read, sidecars included, with a description of it for messages.
fn files_read(jobs: &[Job], report: Option<&Path>) -> HashMap<FileIdentity, String> {
    let report_name = report.and_then(Path::file_name);
    let mut read = HashMap::new();
    for source in jobs.iter().flat_map(Job::sources) {
        if is_pipe(source) {
            // The shell may have opened a file as standard input.
            let redirected = Path::new("/dev/stdin");
            if redirected.is_file() {
                read.insert(
                    FileIdentity::of(redirected),
                    "an input (standard input)".into(),
                );
            }
            continue;
        }
        read.insert(
            FileIdentity::of(source),
            format!("an input ({})", source.display()),
        );
        for sidecar in sidecars_read(source) {
            // A report under such a name would be read as that sidecar from then on.
            if sidecar.exists() || sidecar.file_name() == report_name {
                let role = || format!("a sidecar of the input {}", source.display());
                read.entry(FileIdentity::of(&sidecar)).or_insert_with(role);
            }
        }
    }
    read
}
