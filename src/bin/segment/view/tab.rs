//! What one of the browser's tabs can ask for. No tab cancels or waits for another's work.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use anyhow::{Result, ensure};
use modeseek::io::Content;
use modeseek::{Column, ErrorKind, Picture, Pipeline, Progress};
use rayon::ThreadPool;
use serde_json::{Map, Value, json};

use super::choices::{Choices, Wanted, as_control, worded};
use super::command::command;
use super::layers::{self, Layer};
use super::open::{Open, Origin};
use super::screen::{Pixel, Window};
use super::session::Session;
use crate::batch::{lock, thread_pool};
use crate::delivery::FurtherColumns;
use crate::request::{Request, check_output};

pub struct Tab {
    pool: ThreadPool,
    open: Mutex<Option<Open>>,
    /// Waiting for a turn happens outside the pool, whose threads would otherwise all wait.
    drawing: Mutex<()>,
    finishing: Mutex<()>,
    measuring: Mutex<()>,
    encoding: Mutex<()>,
    newest_drawing: AtomicU64,
    /// Cancels the matting of a cut-out, which any newer drawing does.
    matting: Mutex<Progress>,
}

/// A tab's question about one picture under some options.
pub struct Asking<'a> {
    pub session: &'a Session,
    pub tab: &'a Tab,
    pub choices: &'a Choices,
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

    pub fn cancel(&self) {
        lock(&self.open).iter_mut().for_each(Open::cancel);
    }

    /// In turn, so that no two requests both do it.
    fn encode(&self, pipeline: &Pipeline) -> modeseek::Result<()> {
        let _turn = lock(&self.encoding);
        self.pool.install(|| pipeline.encode())
    }
}

impl Asking<'_> {
    /// Runs a short `task` on the picture, which is read unless it is the open one. The task stays out
    /// of the pool, which may be full of the very filter that it is to cancel.
    fn on_picture<T>(&self, task: impl FnOnce(&mut Open) -> Result<T>) -> Result<T> {
        let Session { request, start, .. } = self.session;
        let source = self.session.source(self.choices.picture)?;
        let mut slot = lock(&self.tab.open);
        let origin = Origin {
            picture: self.choices.picture,
            version: source.version(),
            resize: self.choices.resize()?,
        };
        if let Some(mut other) = slot.take_if(|open| open.origin != origin) {
            other.cancel();
        }
        let read = || {
            Open::new(
                origin,
                source.load(request)?,
                &start.options(&Choices::default(), None)?,
            )
        };
        match &mut *slot {
            Some(open) => task(open),
            empty => task(empty.insert(self.tab.pool.install(read)?)),
        }
    }

    /// What changes with no question: the files, and how far the filter is. It never waits.
    pub fn pulse(&self) -> Value {
        let source = self.session.source(self.choices.picture).ok();
        let open = self.tab.open.try_lock().ok();
        json!({
            "version": format!("{:?}", source.map(|own| own.version())),
            "progress": open.and_then(|open| Some(open.as_ref()?.progress.fraction())),
        })
    }

    pub fn size(&self) -> Result<[usize; 2]> {
        let image = self.on_picture(|open| Ok(open.whole.image()))?;
        Ok([image.width(), image.height()])
    }

    /// Whether a click on this pixel can mean anything.
    pub fn has_data(&self, [x, y]: [usize; 2]) -> Result<bool> {
        let options = self.session.start.options(&Choices::default(), None)?;
        self.on_picture(|open| Ok(open.whole.with(&options.keep(x, y)).is_ok()))
    }

    pub fn draw_input(&self, window: Window) -> Result<Vec<Pixel>> {
        window.check()?;
        let whole = self.on_picture(|open| Ok(open.whole.clone()))?;
        (self.tab.pool).install(|| Ok(window.of_picture(whole.on_screen(None)?)))
    }

    /// Draws the true result or a preview, and gives facts about it.
    pub fn draw(&self, layer: Layer, window: Window) -> Result<(Value, Vec<Pixel>)> {
        window.check()?;
        let tab = self.tab;
        let options = self.session.start.options(self.choices, None)?;
        let ticket = tab.newest_drawing.fetch_add(1, SeqCst) + 1;
        let ((shown, step), open) = self.on_picture(|open| {
            open.change(options)?;
            Ok((open.showable(layer)?, open.clone()))
        })?;
        let matting = Progress::new();
        std::mem::replace(&mut *lock(&tab.matting), matting.clone()).cancel();
        let _turn = lock(&tab.drawing);
        ensure!(
            ticket == tab.newest_drawing.load(SeqCst),
            "a newer request took its place"
        );
        if layer.cuts_out() {
            tab.encode(&shown)?;
        }
        let shown = match layer {
            Layer::Matted => shown.with_progress(matting),
            _ => shown,
        };
        tab.pool.install(|| {
            let pixels = layers::drawn(&open.whole, &shown, step, layer, window)?;
            Ok((layers::facts(&open, layer, step > 1)?, pixels))
        })
    }

    /// Makes the true result of what was drawn last. Drawing other modes cancels it, which is no
    /// error.
    pub fn finish(&self, layer: Layer) -> Result<()> {
        let tab = self.tab;
        let _turn = lock(&tab.finishing);
        let options = self.session.start.options(self.choices, None)?;
        let is_drawn = |open: &Open| {
            open.origin.picture == self.choices.picture && *open.whole.options() == options
        };
        let Some(open) = lock(&tab.open).clone().filter(is_drawn) else {
            return Ok(());
        };
        let encoded = tab.encode(&open.whole);
        match encoded.and_then(|()| tab.pool.install(|| open.finish(layer))) {
            Err(error) if error.kind() != ErrorKind::Cancelled => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// The table's row for the region at a pixel. Null if there is none, or only a preview.
    pub fn measure(&self, [x, y]: [usize; 2]) -> Result<Value> {
        let options = self.session.start.options(self.choices, None)?;
        let whole = self.on_picture(|open| open.under(options))?;
        if !whole.has_labels() {
            return Ok(Value::Null);
        }
        let labels = whole.labels()?;
        let is_inside = x < labels.width() && y < labels.height();
        let label = is_inside.then(|| labels.as_slice()[y * labels.width() + x] as usize);
        let Some(row) = label.and_then(|label| label.checked_sub(1)) else {
            return Ok(Value::Null);
        };
        let cell = |(name, column): &(String, Column)| {
            let value = match column {
                Column::Integers(values) => json!(values[row]),
                Column::Floats(values) => json!(values[row]),
                Column::Text(values) => json!(values[row]),
                _ => Value::Null,
            };
            (name.clone(), value)
        };
        let _turn = lock(&self.tab.measuring);
        let columns = self.tab.pool.install(|| whole.stats())?;
        Ok(Map::from_iter(columns.iter().map(cell)).into())
    }

    /// The open picture, and its pipeline for that output, which nothing cancels.
    fn to_save(&self, wanted: &Wanted) -> Result<(Open, Pipeline)> {
        let content = wanted.content()?;
        let options = self.session.start.options(self.choices, Some(content))?;
        check_output(content, &options, as_control)?;
        self.on_picture(|open| {
            let mut pipeline = open.whole.with(&options)?;
            if content == Content::Image && pipeline.settings().picture() != Picture::Painted {
                pipeline = pipeline.with(&options.picture(Picture::Painted))?;
            }
            Ok((open.clone(), pipeline))
        })
    }

    pub fn command(&self, wanted: &Wanted) -> Result<String> {
        let (open, pipeline) = self.to_save(wanted)?;
        let source = self.session.source(self.choices.picture)?;
        let reading = &self.session.request.reading;
        command(reading, &source.job, &open, pipeline.options(), wanted)
    }

    /// The file that the command writes: its name and warnings, and its bytes.
    pub fn save(&self, wanted: &Wanted) -> Result<(Value, Vec<u8>)> {
        let (open, pipeline) = self.to_save(wanted)?;
        let output = wanted.output(&self.session.source(self.choices.picture)?.job)?;
        let columns = FurtherColumns {
            page: &open.loaded.page,
            has_pages: false,
            parents: None,
            finest: None,
        };
        self.tab.pool.install(|| {
            let losses = output.check(&pipeline)?;
            output.save_with(&pipeline, |regions| columns.add_to(regions))?;
            let name = output.path().display().to_string();
            let warnings = worded([losses, pipeline.warnings()].concat());
            Ok((
                json!({ "name": name, "warnings": warnings }),
                output.finish()?,
            ))
        })
    }
}
