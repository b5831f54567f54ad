//! What each output was made from, by which a later run can tell whether it is up to date.
//!
//! A recipe is kept in the library's registry, under the checksum of the output, and not in the
//! file. So an output has the same bytes however it was made, and an edited one has no recipe. A
//! lost recipe only means that its output is made again.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

use modeseek::Stage;
use modeseek::io::{Content, Fingerprint, sidecar_fingerprint, sidecars_read};

use crate::inputs::{is_stream, resolve};
use crate::job::{Job, Target};
use crate::request::{Request, is_cut};

/// Size of the largest input that is known by its bytes. A larger one, of which a run may read only
/// one page, is known by its size and the time of its last change. It was set by hand, above the
/// size of a photo.
const MAX_HASHED_BYTES: u64 = 100_000_000;

/// All that decides the bytes of an output.
#[derive(Clone, Copy)]
pub struct Recipe {
    /// The hash of the options and the version that [`Looks::of`] gives.
    pub look: u64,
    /// The hash of the input that [`hash_sources`] gives.
    pub sources: u64,
    /// The number of the input's pages that were segmented.
    pub pages: usize,
}

impl Recipe {
    /// Records that this recipe gave the file that is now at `path`, and its sidecar.
    pub fn record(self, path: &Path) -> io::Result<()> {
        let note = (self.look, self.sources, self.pages, hash_sidecar(path));
        fingerprint(path)?.add_note(&serde_json::to_string(&note)?)
    }

    /// Returns each recipe that is known to give the file that is now at `path`, and its sidecar.
    pub fn recorded_for(path: &Path) -> Vec<Self> {
        let notes = fingerprint(path).map(|file| file.notes());
        let sidecar = hash_sidecar(path);
        let parse = |note: &String| {
            let (look, sources, pages, recorded): (_, _, _, u32) =
                serde_json::from_str(note).ok()?;
            (recorded == sidecar).then_some(Self {
                look,
                sources,
                pages,
            })
        };
        notes.iter().flatten().filter_map(parse).collect()
    }
}

/// Returns a hash of the georeferencing that lies beside the output at `path`, as it does for a PNG.
fn hash_sidecar(path: &Path) -> u32 {
    hash(
        sidecar_fingerprint(path)
            .ok()
            .map(|found| found.to_string()),
    ) as u32
}

/// Returns the name, length and checksum of the ordinary file at `path`.
fn fingerprint(path: &Path) -> io::Result<Fingerprint> {
    let path = resolve(path);
    match path.is_file() {
        true => Fingerprint::new(&path, File::open(&path)?),
        false => Err(io::ErrorKind::NotFound.into()),
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Returns a hash of one file that is read, or `None` if it is a stream or cannot be read.
fn hash_file(path: &Path) -> Option<u64> {
    let metadata = path.metadata().ok().filter(|_| !is_stream(path))?;
    Some(match metadata.len() {
        ..=MAX_HASHED_BYTES => hash(fingerprint(path).ok()?.to_string()),
        length => hash((path.file_name(), length, metadata.modified().ok()?)),
    })
}

/// Returns a hash of the images that `job` reads, with their sidecars. It decodes nothing. Returns
/// `None` if the job reads a stream, or a file that cannot be read.
pub fn hash_sources(job: &Job) -> Option<u64> {
    let mut files = Vec::new();
    for image in job.images() {
        files.push(hash_file(image)?);
        files.extend(
            sidecars_read(image)
                .iter()
                .filter_map(|sidecar| hash_file(sidecar)),
        );
    }
    let prefixes = Vec::from_iter(job.measured.iter().map(|(prefix, _)| prefix));
    let is_repeatable = !job.sources().any(is_stream);
    is_repeatable.then(|| hash((files, job.mask.is_some(), prefixes)))
}

/// The source of each output's *look*: a hash of the program's version and of the flags that have
/// an effect on that output.
pub struct Looks<'a> {
    request: &'a Request,
    /// The hash of the library's options, for each list of stages that an output needs.
    of_stages: BTreeMap<Vec<Stage>, u64>,
}

impl<'a> Looks<'a> {
    pub fn new(request: &'a Request) -> Self {
        Self {
            request,
            of_stages: BTreeMap::new(),
        }
    }

    /// Returns the look of `target`, an output of `input`.
    pub fn of(&mut self, target: &Target, input: &Path) -> u64 {
        let (request, reading) = (self.request, &self.request.reading);
        let options = self.of_stages.entry(target.stages());
        let options = options.or_insert_with_key(|stages| hash_options(request, stages));
        let is_coco = target.content == Content::Polygons
            && (target.path.extension()).is_some_and(|name| name.eq_ignore_ascii_case("json"));
        hash((
            env!("CARGO_PKG_VERSION"),
            (options, target.content, target.cut),
            (reading.pages(), reading.asks_for_several(), reading.resize),
            reading.nodata.map(f64::to_bits),
            // COCO annotations state the input's path.
            is_coco.then_some(input),
        ))
    }
}

/// Returns a hash of the library's options that have an effect on these `stages`. A palette or a
/// mask from a file counts by its bytes.
fn hash_options(request: &Request, stages: &[Stage]) -> u64 {
    let unused = request.options.unused(stages);
    let mut options = request.options.named();
    options.retain(|(name, _)| !unused.contains(name) && *name != "device");
    let value = |(name, text): &(&str, String)| {
        let mut files = request.option_files.iter();
        match files.find(|path| path.to_string_lossy() == *text) {
            Some(path) => hash((name, hash_file(path))),
            // A table names each region's parent, and polygons nest, so each cut depends on all.
            None if is_cut(name) => hash(request.cuts()),
            None => hash((name, text)),
        }
    };
    hash(Vec::from_iter(options.iter().map(value)))
}
