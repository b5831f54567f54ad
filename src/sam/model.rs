//! The choice of a neural network, and the process-wide cache of its loaded weights.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use image::RgbaImage;

use super::Encoded;
use super::network::Network;
use crate::error::Result;
use crate::progress::Progress;

/// A neural network that recognises whole objects, for [`Options::model`](crate::Options::model).
///
/// Its weights are loaded when they are first needed, and stay in memory until another model is
/// loaded.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Model {
    /// SAM 2.1 tiny. Its 156 MB are downloaded once from the Hugging Face hub, into the hub's usual
    /// cache.
    Sam,
    /// Any SAM 2 as transformers saves it: a folder with `config.json` and `model.safetensors`.
    Folder(PathBuf),
}

impl Model {
    /// Returns the folder with the model's files, and first downloads any that are missing.
    /// `shows_bar` draws the download's progress, if standard error is a terminal.
    ///
    /// # Errors
    ///
    /// Fails if the download does, or if the build lacks the feature `sam-download`.
    pub fn fetch(&self, shows_bar: bool) -> Result<PathBuf> {
        self.fetch_with(shows_bar, &Progress::new())
    }

    /// Returns the folder with the model's files, and first downloads any that are missing.
    /// Cancelling `progress` ends the download.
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
    /// Fails if the weights cannot be fetched, are damaged, or do not belong to a SAM 2.
    pub fn load(&self) -> Result<()> {
        self.load_with(&Progress::new())
    }

    /// Fetches, checks and loads the weights now. `progress` follows any download, and can cancel it.
    ///
    /// # Errors
    ///
    /// Fails where [`load`](Self::load) does, and if it is cancelled.
    pub fn load_with(&self, progress: &Progress) -> Result<()> {
        self.network(progress).map(drop)
    }

    /// Returns the network, and loads it unless it is the one in memory. Loading holds a lock that
    /// other tasks in rayon's pool may need, so it must not wait for that pool.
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

    /// Runs the network's image encoder on `picture`, after which prompts are quick to answer.
    pub(crate) fn encode(&self, picture: &RgbaImage, progress: &Progress) -> Result<Encoded> {
        self.network(progress)?.encode(picture, progress)
    }
}

/// Reads the value of `--model`: the word `sam`, or else a folder's path.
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
