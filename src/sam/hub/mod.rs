//! The files of SAM 2.1 tiny: where the Hugging Face hub has them, and where they are cached.
//!
//! The cache has the layout of the hub's Python client, and the same environment variables steer
//! both. So either program uses what the other has downloaded.

mod download;
#[cfg(test)]
mod tests;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io, thread};

use indicatif::{ProgressBar, ProgressStyle};

use super::{CONFIG, WEIGHTS};
use crate::error::{Error, ErrorKind, Result};
use crate::progress::Progress;
use download::{Client, RemoteFile};

const REPOSITORY: &str = "facebook/sam2.1-hiera-tiny";
/// The commit of the model's repository on the Hugging Face hub that is downloaded. Since it is
/// fixed, a filled cache needs no network.
const COMMIT: &str = "de431c4043854a71d8101e17995dfe596bf101a5";
const FILES: [RemoteFile; 2] = [
    RemoteFile {
        name: CONFIG,
        size: 5_695,
        sha256: "860aff9751b139d83a4ad7df1e5535416fded533e0ead02625edbefcb9953cce",
    },
    RemoteFile {
        name: WEIGHTS,
        size: 155_908_064,
        sha256: "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    },
];

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
/// How many seconds the server may stay silent during a download. It is three times the limit of
/// Hugging Face's Python client.
const DEFAULT_TIMEOUT_SECONDS: u64 = 30;
/// How often a process looks whether another one has finished the same download.
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// The Hugging Face hub, or a mirror of it, and the local cache of the model files that come from
/// it.
pub(super) struct Hub {
    endpoint: String,
    /// The folder for this model's repository within the local Hugging Face cache.
    cache: PathBuf,
    is_offline: bool,
    client: Client,
    files: [RemoteFile<'static>; 2],
}

impl Hub {
    /// Reads the address of the hub, the cache's location and the offline switch from the
    /// environment.
    pub fn from_environment() -> Result<Self> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let folder = |name| variable(name).map(|path| with_home_expanded(&path));
        let user_cache = || folder("XDG_CACHE_HOME").or(Some(env::home_dir()?.join(".cache")));
        let hub_home = || folder("HF_HOME").or_else(|| Some(user_cache()?.join("huggingface")));
        let cache = folder("HF_HUB_CACHE")
            .or_else(|| folder("HUGGINGFACE_HUB_CACHE"))
            .or_else(|| Some(hub_home()?.join("hub")));
        let no_home = "there is no home folder for the model's cache; set HF_HOME to a folder";
        let cache = cache.ok_or_else(|| Error::new(ErrorKind::Io, no_home))?;

        let offline = variable("HF_HUB_OFFLINE").unwrap_or_default();
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse().ok());
        let timeout = Duration::from_secs(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS));
        Ok(Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or(DEFAULT_ENDPOINT.into()),
            cache: cache.join(format!("models--{}", REPOSITORY.replace('/', "--"))),
            is_offline: ["1", "on", "true", "yes"].contains(&&*offline.to_lowercase()),
            client: Client::new(timeout, ureq::Proxy::try_from_env()),
            files: FILES,
        })
    }

    /// Returns the cache's folder with the model's configuration and weights, after downloading
    /// either if it is missing or has the wrong size. `shows_bar` draws a progress bar, if standard
    /// error is a terminal.
    pub fn fetch(&self, shows_bar: bool, progress: &Progress) -> Result<PathBuf> {
        for file in &self.files {
            let has_size = |path: &Path| path.metadata().is_ok_and(|meta| meta.len() == file.size);
            self.download_unless(has_size, file, shows_bar, progress)?;
        }
        Ok(self.snapshot())
    }

    /// Returns the contents of the configuration and of the weights. A file that is missing from
    /// the cache, or has the wrong checksum, is downloaded first.
    pub fn read(&self, progress: &Progress) -> Result<[Vec<u8>; 2]> {
        let read = |file: &RemoteFile| {
            let intact = |path: &Path| fs::read(path).ok().filter(|bytes| file.matches(bytes));
            let path = self.snapshot().join(file.name);
            if let Some(bytes) = intact(&path) {
                return Ok(bytes);
            }
            self.download_unless(|path| intact(path).is_some(), file, true, progress)?;
            fs::read(&path).map_err(|error| cache_error(&path, error))
        };
        Ok([read(&self.files[0])?, read(&self.files[1])?])
    }

    fn snapshot(&self) -> PathBuf {
        self.cache.join("snapshots").join(COMMIT)
    }

    /// Downloads `file` into the cache, unless the copy there `is_usable`.
    fn download_unless(
        &self,
        is_usable: impl Fn(&Path) -> bool,
        file: &RemoteFile,
        shows_bar: bool,
        progress: &Progress,
    ) -> Result<()> {
        let path = self.snapshot().join(file.name);
        if is_usable(&path) {
            return Ok(());
        }
        if self.is_offline {
            let message = "the model's file is missing or damaged, and HF_HUB_OFFLINE forbids a \
                           download; unset that variable, or give `model` a folder with the model";
            return Err(Error::new(ErrorKind::Io, message).about(path.display()));
        }
        let blobs = self.cache.join("blobs");
        for folder in [&blobs, &self.snapshot()] {
            fs::create_dir_all(folder).map_err(|error| cache_error(folder, error))?;
        }
        let _lock = lock(&blobs.join("modeseek.lock"), progress)?;
        // Another process may have fetched it while this one waited for the lock.
        if is_usable(&path) {
            return Ok(());
        }
        let endpoint = self.endpoint.trim_end_matches('/');
        let url = format!("{endpoint}/{REPOSITORY}/resolve/{COMMIT}/{}", file.name);
        let partial = blobs.join(format!("{}.modeseek.incomplete", file.sha256));
        let bar = progress_bar(file.size, shows_bar);
        let downloaded = self.client.download(&url, file, &partial, &bar, progress);
        bar.finish_and_clear();
        downloaded?;
        fs::rename(&partial, &path).map_err(|error| cache_error(&path, error))
    }
}

/// Replaces a leading `~` in `path` by the user's home folder, as Hugging Face's Python client does
/// in its environment variables.
fn with_home_expanded(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// Waits for the exclusive lock on a file, however long its holder takes. Dropping the returned
/// file releases the lock, and so does the end of the process.
fn lock(path: &Path, progress: &Progress) -> Result<File> {
    let file = File::options()
        .create(true)
        .append(true)
        .read(true)
        .open(path);
    let file = file.map_err(|error| cache_error(path, error))?;
    loop {
        progress.check()?;
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => thread::sleep(LOCK_POLL_INTERVAL),
            Err(TryLockError::Error(error)) => return Err(cache_error(path, error)),
        }
    }
}

fn progress_bar(size: u64, is_shown: bool) -> ProgressBar {
    if !is_shown {
        return ProgressBar::hidden();
    }
    let template = "downloading SAM 2.1 {wide_bar} {decimal_bytes} of {decimal_total_bytes}";
    let style = ProgressStyle::with_template(template).expect("the template is well formed");
    ProgressBar::new(size).with_style(style)
}

fn cache_error(path: &Path, error: io::Error) -> Error {
    let message = format!(
        "the model's cache cannot be written: {error}; set HF_HOME to a folder that can be, with \
         160 MB of room"
    );
    let error = Error::new(ErrorKind::Io, message).caused_by(error);
    error.about(path.display())
}
