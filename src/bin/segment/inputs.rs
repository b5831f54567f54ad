//! Finding the input files.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

pub struct Input {
    pub path: PathBuf,
    /// What `{name}` stands for.
    pub name: PathBuf,
    /// It was found in a folder, and not named on the command line.
    pub was_found: bool,
}

pub fn is_pipe(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// One spelling for each file, whether it exists yet or not.
pub fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    path.canonicalize()
        .unwrap_or_else(|_| match (path.parent().map(resolve), path.file_name()) {
            (Some(parent), Some(name)) => parent.join(name),
            (Some(parent), None) => parent.parent().unwrap_or(&parent).to_owned(),
            (None, _) => path,
        })
}

/// The files named, and the images in the folders named, less hidden ones and those under `skipped`.
pub fn find(arguments: &[PathBuf], skipped: &[PathBuf]) -> Vec<Input> {
    let mut inputs = Vec::new();
    for argument in arguments {
        if is_pipe(argument) || !argument.is_dir() {
            let name = if is_pipe(argument) {
                "stdin".as_ref()
            } else {
                argument.file_stem().unwrap_or_default()
            };
            inputs.push(Input {
                path: argument.clone(),
                name: name.into(),
                was_found: false,
            });
            continue;
        }
        let walk = WalkDir::new(argument)
            .min_depth(1)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter();
        let is_hidden = |path: &Path| {
            path.file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        for entry in walk.filter_entry(|entry| {
            !(is_hidden(entry.path())
                || entry.file_type().is_dir() && skipped.contains(&resolve(entry.path())))
        }) {
            // What cannot be entered or followed stays on the list, to fail by name.
            let path = match &entry {
                Ok(entry) => Some(entry.path())
                    .filter(|path| entry.file_type().is_file() && modeseek::io::is_image(path)),
                Err(error) if error.loop_ancestor().is_some() => None,
                Err(error) => error.path().filter(|path| {
                    !is_hidden(path) && (path.is_dir() || modeseek::io::is_image(path))
                }),
            };
            inputs.extend(path.map(|path| {
                let name = path
                    .strip_prefix(argument)
                    .unwrap_or(path)
                    .with_extension("");
                Input {
                    path: path.to_owned(),
                    name,
                    was_found: true,
                }
            }));
        }
    }
    inputs
}
