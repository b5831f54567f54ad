//! What all of the browser's tabs share: the pictures, and the options that the command was started with.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use axum::body::Bytes;
use serde_json::{Value, json};

use super::choices::Start;
use super::source::Source;
use super::tab::Tab;
use crate::batch::lock;
use crate::job::Job;
use crate::request::Request;

/// So many tabs keep their results in memory. Any other computes them again when it is used.
const MOST_TABS: usize = 4;
/// The bytes of one dropped file, and of all.
pub const MOST_FILE_BYTES: usize = 250_000_000;
const MOST_DROPPED_BYTES: usize = 1_000_000_000;

pub struct Session {
    pub request: Request,
    pub start: Start,
    sources: Mutex<Vec<Arc<Source>>>,
    /// Each after the number that it gave itself, or `None` once it has left. The last one asked last.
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

    /// The pictures' names, and the controls' first values.
    pub fn describe(&self) -> Value {
        let name = |source: &Arc<Source>| source.job.input.display().to_string();
        json!({
            "names": Vec::from_iter(lock(&self.sources).iter().map(name)),
            "options": self.start.values,
            "marks": self.start.marks,
            "mostFileBytes": MOST_FILE_BYTES,
        })
    }

    pub fn source(&self, picture: usize) -> Result<Arc<Source>> {
        let source = lock(&self.sources).get(picture).cloned();
        source.context("there is no such picture")
    }

    /// Adds a dropped file as the last picture, and gives its number.
    pub fn add(&self, name: &str, bytes: Bytes) -> Result<usize> {
        let mut sources = lock(&self.sources);
        let dropped = sources.iter().flat_map(|own| &own.dropped).chain([&bytes]);
        ensure!(
            dropped.map(Bytes::len).sum::<usize>() <= MOST_DROPPED_BYTES,
            "{name}: the dropped files may have {} MB in all; start the viewer on their folder",
            MOST_DROPPED_BYTES / 1_000_000
        );
        sources.push(Arc::new(Source::dropped(name, bytes)));
        Ok(sources.len() - 1)
    }

    /// A new tab takes over the results of one that has left, which makes a reload quick.
    pub fn tab(&self, number: u32) -> Result<Arc<Tab>> {
        let mut tabs = lock(&self.tabs);
        let place_of = |wanted| tabs.iter().rposition(|(own, _)| *own == wanted);
        let tab = match place_of(Some(number)).or_else(|| place_of(None)) {
            Some(place) => tabs.remove(place).1,
            None => Arc::new(Tab::new(&self.request)?),
        };
        tabs.push((Some(number), tab.clone()));
        if tabs.len() > MOST_TABS {
            tabs.remove(0);
        }
        Ok(tab)
    }

    /// Ends the work of a tab that was closed or reloaded.
    pub fn leave(&self, number: u32) -> Result<()> {
        self.tab(number)?.cancel();
        for (own, _) in lock(&self.tabs).iter_mut() {
            own.take_if(|own| *own == number);
        }
        Ok(())
    }
}
