//! Finding the input files among the arguments, patterns and folders, and comparing paths.

use std::io::BufRead;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use modeseek::io::follow_links;
use walkdir::{DirEntry, WalkDir};

/// One input file, or `-` for standard input.
pub struct Input {
    pub path: PathBuf,
    /// The file's path under the folder that was given, or its file name if it was named directly.
    pub relative: PathBuf,
    /// Whether the file was found in a folder, and not named on the command line.
    pub was_found: bool,
}

impl Input {
    /// Returns the input's path below the folder that was given, without its extension. That is
    /// what `{name}` stands for in an output's path, unless another input has the same stem.
    pub fn stem(&self) -> PathBuf {
        self.relative.with_extension("")
    }
}

/// Returns the name of an input for messages: its path, or "standard input".
pub fn shown(path: &Path) -> String {
    match is_pipe(path) {
        true => "standard input".into(),
        false => path.display().to_string(),
    }
}

/// Whether `path` is a pipe or a file descriptor. Such an input can be read only once, and not by
/// another process, where `/dev/stdin` means something else.
pub fn is_stream(path: &Path) -> bool {
    let is_special = path.metadata().is_ok_and(|found| !found.is_file());
    let descriptors = ["/dev/stdin", "/dev/fd", "/proc"];
    is_pipe(path) || is_special || descriptors.iter().any(|start| path.starts_with(start))
}

/// Whether `path` is `-`, which stands for standard input or output.
pub fn is_pipe(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether an input is PNM. A file is judged by its extension, and standard input by its first
/// byte, which is left unread.
pub fn is_pnm(path: &Path) -> bool {
    if is_pipe(path) {
        return std::io::stdin()
            .lock()
            .fill_buf()
            .is_ok_and(|start| start.starts_with(b"P"));
    }
    let extension = path.extension().unwrap_or_default();
    ["ppm", "pgm", "pnm"]
        .iter()
        .any(|name| extension.eq_ignore_ascii_case(name))
}

/// Returns the absolute path of a file, with `..` and symbolic links resolved. Unlike
/// `canonicalize`, this also works for a file that does not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    if let Ok(existing) = path.canonicalize() {
        return existing;
    }
    // A link may lead to a file that does not exist yet.
    let Ok(path) = follow_links(&path) else {
        return path;
    };
    let Some(parent) = path.parent().map(resolve) else {
        return path;
    };
    match path.file_name() {
        Some(name) => parent.join(name),
        // The path ends in `..`.
        None => parent.parent().unwrap_or(&parent).to_owned(),
    }
}

/// The result of searching for inputs.
#[derive(Default)]
pub struct FoundInputs {
    pub inputs: Vec<Input>,
    /// The output folders that lie inside an input folder, and were therefore not searched for
    /// inputs.
    pub nested_folders: Vec<PathBuf>,
}

/// Returns the files that `arguments` name, and the images in the folders that they name, in
/// natural order: B2 before B10. Hidden files are left out, and so are the `skipped` folders, whose
/// paths must be [resolved](resolve).
pub fn find(arguments: &[PathBuf], skipped: &[PathBuf]) -> FoundInputs {
    let mut found = FoundInputs::default();
    for argument in arguments.iter().flat_map(|argument| expanded(argument)) {
        if is_pipe(&argument) || !argument.is_dir() {
            found.inputs.push(named(&argument));
        } else {
            search(&argument, skipped, &mut found);
        }
    }
    found
}

/// Whether `path` has a `*` or a `?`, and so may stand for several files.
pub fn is_pattern(path: &Path) -> bool {
    path.to_str().is_some_and(|text| text.contains(['*', '?']))
}

/// Fails if the input at `path` is a pattern that matched no file, and so was left as it was typed.
pub fn check_matched(path: &Path) -> Result<()> {
    let is_matched = !is_pattern(path) || path.exists();
    ensure!(is_matched, "{}: no file matches this pattern", shown(path));
    Ok(())
}

/// Returns the paths that a pattern with `*` or `?` matches, or else the argument itself. The
/// shells of Windows leave this to the program.
fn expanded(argument: &Path) -> Vec<PathBuf> {
    let pattern = argument.to_str().filter(|_| is_pattern(argument));
    let options = glob::MatchOptions {
        case_sensitive: !cfg!(windows),
        ..Default::default()
    };
    let pattern = pattern.filter(|_| !argument.exists());
    // Brackets are part of many names.
    let paths = pattern.and_then(|text| glob::glob_with(&text.replace('[', "[[]"), options).ok());
    let paths = paths.into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(paths.filter(|path| !is_hidden(path)));
    alphanumeric_sort::sort_path_slice(&mut paths);
    match paths.is_empty() {
        true => vec![argument.into()],
        false => paths,
    }
}

/// Returns a key that is equal for paths that differ only in case, which many file systems ignore.
pub fn without_case(path: &Path) -> String {
    path.to_string_lossy().to_lowercase()
}

/// Returns the input for a file that was named on the command line.
fn named(path: &Path) -> Input {
    let name = if is_pipe(path) {
        "stdin".as_ref()
    } else {
        path.file_name().unwrap_or_default()
    };
    Input {
        path: path.to_owned(),
        relative: name.into(),
        was_found: false,
    }
}

/// Adds the images under `folder` to `found`, without entering hidden or `skipped` folders.
fn search(folder: &Path, skipped: &[PathBuf], found: &mut FoundInputs) {
    let FoundInputs {
        inputs,
        nested_folders,
    } = found;
    let mut is_skipped = |entry: &DirEntry| {
        let is_output = entry.file_type().is_dir() && skipped.contains(&resolve(entry.path()));
        if is_output {
            nested_folders.push(entry.path().to_owned());
        }
        is_output
    };
    let walk = WalkDir::new(folder)
        .min_depth(1)
        .follow_links(true)
        .sort_by(|a, b| alphanumeric_sort::compare_os_str(a.file_name(), b.file_name()))
        .into_iter();
    for entry in walk.filter_entry(|entry| !is_hidden(entry.path()) && !is_skipped(entry)) {
        if let Some(path) = input_path(&entry) {
            let relative = path.strip_prefix(folder).unwrap_or(path);
            inputs.push(Input {
                path: path.to_owned(),
                relative: relative.into(),
                was_found: true,
            });
        }
    }
}

/// Returns the path of an entry that was found in an input folder, if it is an image file. An image
/// or folder that cannot be accessed is returned too, so that it is later reported as failed.
fn input_path(entry: &walkdir::Result<DirEntry>) -> Option<&Path> {
    match entry {
        Ok(entry) => {
            let is_image = entry.file_type().is_file() && modeseek::io::is_image(entry.path());
            is_image.then_some(entry.path())
        }
        Err(error) if error.loop_ancestor().is_some() => None,
        // What cannot be entered or followed stays on the list, to fail by name.
        Err(error) => {
            let path = error.path()?;
            let is_wanted = !is_hidden(path) && (path.is_dir() || modeseek::io::is_image(path));
            is_wanted.then_some(path)
        }
    }
}

/// Whether the name of a file or folder starts with a dot, or Windows marks it as hidden, as it
/// does a drive's recycle bin.
fn is_hidden(path: &Path) -> bool {
    #[cfg(windows)]
    if let Ok(metadata) = path.symlink_metadata() {
        const FILE_ATTRIBUTE_HIDDEN: u32 = 2;
        if std::os::windows::fs::MetadataExt::file_attributes(&metadata) & FILE_ATTRIBUTE_HIDDEN
            != 0
        {
            return true;
        }
    }
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
