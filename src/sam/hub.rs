//! SAM 2.1 tiny's files, from the Hugging Face hub.

use std::path::{Path, PathBuf};

use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClientSync, HFError};
use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256};

use super::network::{CONFIG, WEIGHTS};
use crate::error::{Error, ErrorKind, Result};

const OWNER: &str = "facebook";
const NAME: &str = "sam2.1-hiera-tiny";
/// With a fixed commit, a filled cache needs no network.
const COMMIT: &str = "de431c4043854a71d8101e17995dfe596bf101a5";
/// The SHA-256 of the two files.
const CHECKSUMS: [&str; 2] = [
    "860aff9751b139d83a4ad7df1e5535416fded533e0ead02625edbefcb9953cce",
    "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
];

struct Bar(ProgressBar);

impl ProgressHandler for Bar {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else {
            return;
        };
        match event {
            DownloadEvent::Start { total_bytes, .. } => self.0.set_length(*total_bytes),
            DownloadEvent::Progress { files } if !files.is_empty() => {
                self.0.set_position(files[0].bytes_completed);
            }
            DownloadEvent::AggregateProgress {
                bytes_completed, ..
            } => self.0.set_position(*bytes_completed),
            _ => {}
        }
    }
}

/// The folder in the cache that holds them.
pub(super) fn fetch(shows_bar: bool) -> Result<PathBuf> {
    let template = "downloading SAM 2.1 {wide_bar} {decimal_bytes} of {decimal_total_bytes}";
    let bar = shows_bar.then(ProgressBar::no_length);
    let bar = (bar.unwrap_or_else(ProgressBar::hidden))
        .with_style(ProgressStyle::with_template(template).expect("the template is well formed"));
    let download = || -> std::result::Result<PathBuf, HFError> {
        let repository = HFClientSync::new()?.model(OWNER, NAME);
        let request = |name| repository.download_file().filename(name).revision(COMMIT);
        request(CONFIG).send()?;
        request(WEIGHTS).progress(Bar(bar.clone())).send()
    };
    let weights = download();
    bar.finish_and_clear();
    let mut folder = weights.map_err(|error| {
        let message = format!(
            "{OWNER}/{NAME} could not be downloaded from the Hugging Face hub: {error}; check the \
             network, or give `model` a folder with its {CONFIG} and {WEIGHTS}"
        );
        Error::new(ErrorKind::Io, message).caused_by(error)
    })?;
    folder.pop();
    Ok(folder)
}

/// That the contents of the two files in `folder` are what the hub has.
pub(super) fn check(folder: &Path, contents: [&[u8]; 2]) -> Result<()> {
    for ((name, bytes), checksum) in [CONFIG, WEIGHTS].iter().zip(contents).zip(CHECKSUMS) {
        let digest = Sha256::digest(bytes);
        if String::from_iter(digest.iter().map(|byte| format!("{byte:02x}"))) != checksum {
            // The cache links to its files.
            let link = folder.join(name);
            let path = link.canonicalize().unwrap_or(link);
            let message = "the download is damaged, as its checksum is wrong; \
                           delete this file, and it is downloaded again";
            return Err(Error::new(ErrorKind::Io, message).about(path.display()));
        }
    }
    Ok(())
}
