//! Which weights to use, and loading them once.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use image::RgbaImage;

use super::Encoded;
use super::network::Network;
use crate::error::Result;
use crate::progress::Progress;

/// A neural network that knows whole things, for [`Options::model`](crate::Options::model).
///
/// Its weights are loaded when they are first needed, and stay until another model's are.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Model {
    /// SAM 2.1 tiny. Its 156 MB come once from the Hugging Face hub, into the hub's usual cache.
    Sam,
    /// Any SAM 2 as transformers saves it: a folder with `config.json` and `model.safetensors`.
    Folder(PathBuf),
}

impl Model {
    /// The folder with its files, which are downloaded unless they are there. `shows_bar` draws the
    /// download's progress, if standard error is a terminal.
    ///
    /// # Errors
    ///
    /// If the download fails, or the build lacks the feature `sam-download`.
    pub fn fetch(&self, shows_bar: bool) -> Result<PathBuf> {
        self.fetch_with(shows_bar, &Progress::new())
    }

    /// Does what [`fetch`](Self::fetch) does, until `progress` is cancelled.
    #[cfg_attr(not(feature = "sam-download"), expect(unused_variables))]
    pub(super) fn fetch_with(&self, shows_bar: bool, progress: &Progress) -> Result<PathBuf> {
        match self {
            Self::Folder(folder) => Ok(folder.clone()),
            #[cfg(feature = "sam-download")]
            Self::Sam => super::hub::Hub::from_environment()?.fetch(shows_bar, progress),
            #[cfg(not(feature = "sam-download"))]
            Self::Sam => Err(crate::Error::option(
                "`model=sam` needs a build with the Cargo feature \"sam-download\"",
            )),
        }
    }

    /// Fetches, checks and loads the weights now, so that a fault shows before any work.
    ///
    /// # Errors
    ///
    /// If they cannot be fetched, are damaged, or are not those of a SAM 2.
    pub fn load(&self) -> Result<()> {
        self.load_with(&Progress::new())
    }

    /// Does what [`load`](Self::load) does, until `progress` is cancelled.
    pub(crate) fn load_with(&self, progress: &Progress) -> Result<()> {
        self.network(progress).map(drop)
    }

    /// Nothing in here may wait in rayon's pool, whose other tasks may need the lock.
    fn network(&self, progress: &Progress) -> Result<Arc<Network>> {
        static LOADED: Mutex<Option<(Model, Arc<Network>)>> = Mutex::new(None);
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        loaded.take_if(|(model, _)| model != self);
        let (_, network) = match &mut *loaded {
            Some(found) => found,
            empty => empty.insert((self.clone(), Arc::new(Network::load(self, progress)?))),
        };
        Ok(network.clone())
    }

    pub(crate) fn encode(&self, picture: &RgbaImage, progress: &Progress) -> Result<Encoded> {
        self.network(progress)?.encode(picture, progress)
    }
}

/// `sam`, or else a folder's path.
impl From<PathBuf> for Model {
    fn from(typed: PathBuf) -> Self {
        match typed.as_os_str() == "sam" {
            true => Self::Sam,
            false => Self::Folder(typed),
        }
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sam => f.write_str("sam"),
            Self::Folder(folder) if folder.as_os_str() == "sam" => f.write_str("./sam"),
            Self::Folder(folder) => folder.display().fmt(f),
        }
    }
}
