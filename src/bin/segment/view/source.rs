//! Where an image of the viewer comes from: files, or bytes that were dropped on it.

use std::io::Cursor;
use std::path::Path;
use std::sync::Mutex;
use std::time::SystemTime;

use anyhow::Result;
use axum::body::Bytes;
use modeseek::Warning;

use crate::batch::lock;
use crate::job::Job;
use crate::loading::{Loader, Page, Stream};
use crate::request::Request;

/// An image that the viewer can open.
pub struct Source {
    pub job: Job,
    /// The bytes of a dropped file. They stay in memory, so that no copy outlives the command.
    pub dropped: Option<Bytes>,
}

/// The length and the modification time of each file that an image of the viewer is read from.
/// Comparing two of these shows whether a file has changed on disk.
pub type Version = Vec<(u64, SystemTime)>;

/// The page of an image file that the viewer has read, with the warnings that reading it gave.
#[derive(Clone)]
pub struct Loaded {
    pub page: Page,
    /// Whether the command line that the viewer shows must include `--page`, because the file has
    /// several pages or a page was chosen.
    pub names_page: bool,
    pub warnings: Vec<Warning>,
}

impl Source {
    /// Creates the source for a file that was dropped on the page. A browser tells its name, but
    /// not its folder.
    pub fn dropped(name: &str, bytes: Bytes) -> Self {
        let job = Job {
            input: Path::new(name).file_name().unwrap_or_default().into(),
            ..Job::default()
        };
        let dropped = Some(bytes);
        Self { job, dropped }
    }

    pub fn version(&self) -> Version {
        let files = self.job.sources().filter(|_| self.dropped.is_none());
        let found = files.filter_map(|path| path.metadata().ok());
        Vec::from_iter(found.filter_map(|file| Some((file.len(), file.modified().ok()?))))
    }

    /// Reads the source's first page, or the one that `--page` names.
    pub fn load(&self, request: &Request) -> Result<Loaded> {
        let warnings = Mutex::new(Vec::new());
        let warn = |_: &Path, warning| lock(&warnings).push(warning);
        let stream = (self.dropped.clone()).map(|bytes| Box::new(Cursor::new(bytes)) as Stream);
        let mut loader = Loader::open(&self.job, stream, request, &warn)?;
        let page = loader.load(*request.reading.pages().start())?;
        let has_more = request.reading.page.is_none() && loader.has_more()?;
        if has_more {
            let text = "it has several pages, and the first is shown; `page` picks another";
            warn(&self.job.input, Warning::Reading(text.into()));
        }
        Ok(Loaded {
            page,
            names_page: has_more || request.reading.page.is_some(),
            warnings: lock(&warnings).clone(),
        })
    }
}
