//! What all of the browser's tabs share: the images, and the options that the viewer was started with.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use axum::body::Bytes;
use modeseek::Options;
use serde_json::{Map, Value, json};

use super::choices::Start;
use super::controls::CONTROLS;
use super::source::Source;
use super::tab::Tab;
use crate::batch::lock;
use crate::job::Job;
use crate::request::Request;

/// The number of tabs whose results stay in memory, apart from those that a request is working for.
/// Any other tab computes them again when it is used.
const MAX_TABS: usize = 4;
/// The size limit, in bytes, for one file that is dragged and dropped onto the viewer's web page.
pub const MAX_FILE_BYTES: usize = 250_000_000;
/// The size limit, in bytes, for all files together that are dragged and dropped onto the viewer,
/// since they stay in memory.
const MAX_DROPPED_BYTES: usize = 1_000_000_000;

/// The state of a running viewer that all browser tabs share.
pub struct Session {
    pub request: Request,
    pub start: Start,
    sources: Mutex<Vec<Arc<Source>>>,
    /// The state of each browser tab, from the least to the most recently used. Each has the id
    /// that its web page chose, or `None` once that page has been closed.
    tabs: Mutex<Vec<(Option<u32>, Arc<Tab>)>>,
}

impl Session {
    pub fn new(mut request: Request, jobs: Vec<Job>) -> Self {
        let sources = jobs.into_iter().map(|job| Source { job, dropped: None });
        Self {
            start: Start::new(&request.options, request.reading.resize.take()),
            request,
            sources: Mutex::new(sources.map(Arc::new).collect()),
            tabs: Mutex::default(),
        }
    }

    /// Returns the JSON that the viewer's web page starts from: the images' names, the first values
    /// of its controls, any clicks and strokes from the command line, the controls that replace
    /// each other's values, and the size limit for a dropped file.
    pub fn describe(&self) -> Value {
        let name = |source: &Arc<Source>| source.job.input.display().to_string();
        let controls = CONTROLS.map(|(name, ..)| name);
        let rivals = controls.map(|name| {
            let rivals = controls
                .into_iter()
                .filter(|other| Options::are_rivals(name, other));
            (name.to_owned(), Value::from_iter(rivals))
        });
        json!({
            "rivals": Map::from_iter(rivals),
            "names": Vec::from_iter(lock(&self.sources).iter().map(name)),
            "options": self.start.values,
            "marks": self.start.marks,
            "mostFileBytes": MAX_FILE_BYTES,
        })
    }

    pub fn source(&self, picture: usize) -> Result<Arc<Source>> {
        let source = lock(&self.sources).get(picture).cloned();
        source.context("there is no such picture")
    }

    /// Adds a file that was dragged and dropped onto the viewer to the end of its list of images,
    /// and returns its index there.
    pub fn add(&self, name: &str, bytes: Bytes) -> Result<usize> {
        let mut sources = lock(&self.sources);
        let dropped = sources
            .iter()
            .flat_map(|source| &source.dropped)
            .chain([&bytes]);
        ensure!(
            dropped.map(Bytes::len).sum::<usize>() <= MAX_DROPPED_BYTES,
            "{name}: the dropped files may have {} MB in all; start the viewer on their folder",
            MAX_DROPPED_BYTES / 1_000_000
        );
        sources.push(Arc::new(Source::dropped(name, bytes)));
        Ok(sources.len() - 1)
    }

    /// Returns the state of the tab with this number. A new tab takes over the results of one that
    /// was closed, which makes a reload quick.
    pub fn tab(&self, number: u32) -> Result<Arc<Tab>> {
        let mut tabs = lock(&self.tabs);
        let index_of = |wanted| tabs.iter().rposition(|(id, _)| *id == wanted);
        let tab = match index_of(Some(number)).or_else(|| index_of(None)) {
            Some(index) => tabs.remove(index).1,
            None => Arc::new(Tab::new(&self.request)?),
        };
        tabs.push((Some(number), tab.clone()));
        let mut excess = tabs.len().saturating_sub(MAX_TABS);
        tabs.retain(|(_, tab)| {
            let is_dropped = excess > 0 && Arc::strong_count(tab) == 1;
            excess -= usize::from(is_dropped);
            !is_dropped
        });
        Ok(tab)
    }

    /// Returns the JSON that a tab polls for: a version that changes whenever the files of its image
    /// change on disk, and the progress of its filter and of a model's download, from 0 to 1. It
    /// waits for no work, and does not count as a use of the tab.
    pub fn pulse(&self, number: u32, picture: usize) -> Value {
        let version = self.source(picture).ok().map(|source| source.version());
        let tabs = lock(&self.tabs);
        let tab = tabs
            .iter()
            .find(|(id, _)| *id == Some(number))
            .map(|(_, tab)| tab);
        let open = tab.and_then(|tab| tab.open.try_lock().ok());
        json!({
            "version": format!("{version:?}"),
            "filtered": open.and_then(|open| Some(open.as_ref()?.progress.fraction())),
            "downloaded": tab.map(|tab| tab.downloaded()),
        })
    }

    /// Ends the work of a tab that was closed or reloaded.
    pub fn leave(&self, number: u32) {
        let mut tabs = lock(&self.tabs);
        let left = tabs
            .iter_mut()
            .find_map(|(id, tab)| id.take_if(|id| *id == number).map(|_| tab.clone()));
        drop(tabs);
        left.inspect(|tab| tab.cancel());
    }
}
