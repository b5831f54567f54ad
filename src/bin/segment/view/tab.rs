//! The server's state for one browser tab. No tab cancels or waits for the work of another.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use anyhow::Result;
use modeseek::{Pipeline, Progress};
use rayon::ThreadPool;

use super::open::Open;
use crate::batch::{lock, thread_pool};
use crate::request::Request;

/// The image that a tab has open, its threads, and the locks by which its requests take turns.
///
/// Requests wait for these locks outside the pool, since otherwise all its threads could be waiting.
pub struct Tab {
    pub pool: ThreadPool,
    pub open: Mutex<Option<Open>>,
    /// The lock that a request holds while it renders the screen's pixels, so that a tab renders
    /// one view at a time.
    pub drawing: Mutex<()>,
    /// The lock that a request holds while it computes the full-size result that will replace a
    /// preview.
    pub finishing: Mutex<()>,
    /// The lock that a request holds while it computes the regions' measurements, so that only one
    /// request of a tab does so at a time.
    pub measuring: Mutex<()>,
    /// The lock that a request holds while the neural network of `--model` computes the image's
    /// embedding.
    encoding: Mutex<()>,
    /// The serial number of the latest request to draw. Older ones that still wait are dropped.
    pub newest_drawing: AtomicU64,
    /// The handle by which a newer request to draw cancels the alpha matting that is computing a
    /// cut-out's soft edge.
    pub matting: Mutex<Progress>,
}

impl Tab {
    pub fn new(request: &Request) -> Result<Self> {
        Ok(Self {
            pool: thread_pool(request)?,
            open: Mutex::default(),
            drawing: Mutex::default(),
            finishing: Mutex::default(),
            measuring: Mutex::default(),
            encoding: Mutex::default(),
            newest_drawing: AtomicU64::new(0),
            matting: Mutex::default(),
        })
    }

    /// Cancels the work that is under way for this tab.
    pub fn cancel(&self) {
        lock(&self.open).iter_mut().for_each(Open::cancel);
    }

    /// Computes the image's embedding with the neural network of `--model`, if there is one. A
    /// second request waits for the first, and finds it done.
    pub fn encode(&self, pipeline: &Pipeline) -> modeseek::Result<()> {
        let _turn = lock(&self.encoding);
        self.pool.install(|| pipeline.encode())
    }
}
