//! The server's state for one browser tab. No tab cancels or waits for the work of another.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use modeseek::{Pipeline, Progress};
use rayon::ThreadPool;
use serde::Deserialize;

use super::open::Open;
use super::rendering::Rendering;
use crate::batch::{lock, plain_thread_pool};
use crate::request::Request;

/// The message for a request that is dropped. The page has stopped waiting for it by then.
pub const SUPERSEDED: &str = "a newer request took its place";

/// The identity of one state of a page's choices.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub struct Edit {
    /// The random id that the page chose when it was loaded.
    pub tab: u32,
    /// A number that rises with each change of that page's choices.
    #[serde(default)]
    serial: u64,
}

/// The image that a tab has open, its threads, and the locks by which its requests take turns.
///
/// Requests wait for these locks outside the pools, since otherwise all their threads could be waiting.
pub struct Tab {
    /// The threads that compute full-size results.
    pub pool: ThreadPool,
    /// The threads that read, draft and draw, so that the screen responds while `pool` is busy.
    pub screen_pool: ThreadPool,
    pub open: Mutex<Option<Open>>,
    /// The newest edit that was asked about, and the handle of the work that serves it alone: a
    /// model's download, and a cut-out's matting.
    newest: Mutex<(Edit, Progress)>,
    /// The latest finished result, and the edit that it belongs to.
    rendered: Mutex<Option<(Edit, Arc<Rendering>)>>,
    /// The lock that a request holds while it computes a full-size result.
    rendering: Mutex<()>,
    /// The lock that a request holds while it computes a draft.
    pub drafting: Mutex<()>,
    /// The serial number of the latest request for a draft. Older ones that still wait are dropped.
    pub newest_draft: AtomicU64,
    /// The lock that a request holds while it computes the regions' measurements.
    pub measuring: Mutex<()>,
    /// The lock that a request holds while the neural network of `--model` computes the image's
    /// embedding.
    encoding: Mutex<()>,
}

impl Tab {
    pub fn new(request: &Request) -> Result<Self> {
        Ok(Self {
            pool: plain_thread_pool(request)?,
            screen_pool: plain_thread_pool(request)?,
            open: Mutex::default(),
            newest: Mutex::default(),
            rendered: Mutex::default(),
            rendering: Mutex::default(),
            drafting: Mutex::default(),
            newest_draft: AtomicU64::new(0),
            measuring: Mutex::default(),
            encoding: Mutex::default(),
        })
    }

    /// Makes `edit` the newest, cancels the work that served only the one before, and returns the
    /// handle for its own. Fails if a newer edit was asked about already.
    pub fn begin(&self, edit: Edit) -> Result<Progress> {
        let (newest, progress) = &mut *lock(&self.newest);
        ensure!(
            edit.tab != newest.tab || edit.serial >= newest.serial,
            SUPERSEDED
        );
        if std::mem::replace(newest, edit) != edit {
            std::mem::take(progress).cancel();
        }
        Ok(progress.clone())
    }

    /// Returns the fraction of the model's download that has arrived, or 0 if there is none.
    pub fn downloaded(&self) -> f64 {
        lock(&self.newest).1.fraction()
    }

    /// Cancels the work that is under way for this tab.
    pub fn cancel(&self) {
        std::mem::take(&mut lock(&self.newest).1).cancel();
        lock(&self.open).iter_mut().for_each(Open::cancel);
    }

    /// Returns the finished result of `edit`, if it is at hand.
    pub fn rendered(&self, edit: Edit) -> Option<Arc<Rendering>> {
        let (_, rendering) = lock(&self.rendered).clone().filter(|(of, _)| *of == edit)?;
        Some(rendering)
    }

    /// Returns the finished result of `edit`. Once it is this request's turn, `render` computes it,
    /// unless another request has done so or there is a newer edit.
    pub fn render(
        &self,
        edit: Edit,
        render: impl FnOnce(Progress) -> Result<Rendering>,
    ) -> Result<Arc<Rendering>> {
        let _turn = lock(&self.rendering);
        if let Some(rendering) = self.rendered(edit) {
            return Ok(rendering);
        }
        let progress = self.begin(edit)?;
        *lock(&self.rendered) = None;
        let rendering = Arc::new(render(progress)?);
        *lock(&self.rendered) = Some((edit, rendering.clone()));
        Ok(rendering)
    }

    /// Computes the image's embedding with the neural network of `--model`, if there is one. A
    /// second request waits for the first, and finds it done.
    pub fn encode(&self, pipeline: &Pipeline) -> modeseek::Result<()> {
        let _turn = lock(&self.encoding);
        self.pool.install(|| pipeline.encode())
    }
}
