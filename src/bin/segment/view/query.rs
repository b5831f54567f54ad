//! The answers to what a browser tab can ask: pixels to show, measurements, and files to save.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use anyhow::{Result, ensure};
use modeseek::io::{Content, Output};
use modeseek::{Column, ErrorKind, Options, Picture, Pipeline, Progress};
use serde_json::{Map, Value, json};

use super::choices::{Choices, Layer, Wanted, worded};
use super::command::{LOOK_FILE, command, look};
use super::layers;
use super::open::{Open, Origin};
use super::screen::{Pixel, Window};
use super::session::Session;
use super::source::Source;
use super::tab::Tab;
use crate::batch::lock;
use crate::delivery::FurtherColumns;

/// One request of a tab, about the image and the options that its controls have chosen.
pub struct Query<'a> {
    pub session: &'a Session,
    pub tab: &'a Tab,
    pub choices: &'a Choices,
}

impl Query<'_> {
    fn source(&self) -> Result<Arc<Source>> {
        self.session.source(self.choices.picture)
    }

    /// Returns the library's options as the controls in this browser tab set them. Options whose
    /// names are in `left_out` are not set.
    fn options(&self, left_out: &[&str]) -> Result<Options> {
        self.session.start.options(self.choices, left_out)
    }

    /// Runs a short `task` on the chosen image, which is read first unless the browser tab has it
    /// open. The task runs outside the tab's thread pool, which may be busy with the very filter
    /// that the task is to cancel.
    fn on_picture<T>(&self, task: impl FnOnce(&mut Open) -> Result<T>) -> Result<T> {
        let Session { request, start, .. } = self.session;
        let source = self.source()?;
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
                &start.options(&Choices::default(), &[])?,
            )
        };
        match &mut *slot {
            Some(open) => task(open),
            empty => task(empty.insert(self.tab.pool.install(read)?)),
        }
    }

    /// Returns the JSON that the viewer's web page polls for: a version that changes whenever the
    /// image's files change on disk, and the filter's progress from 0 to 1. It never waits for a
    /// lock.
    pub fn pulse(&self) -> Value {
        let source = self.source().ok();
        let open = self.tab.open.try_lock().ok();
        json!({
            "version": format!("{:?}", source.map(|source| source.version())),
            "progress": open.and_then(|open| Some(open.as_ref()?.progress.fraction())),
        })
    }

    /// Returns the image's width and height, after any resizing.
    pub fn size(&self) -> Result<[usize; 2]> {
        let image = self.on_picture(|open| Ok(open.whole.image()))?;
        Ok([image.width(), image.height()])
    }

    /// Returns whether the pixel at this column and row has data, so that a click on it can keep an
    /// object.
    pub fn has_data(&self, [x, y]: [usize; 2]) -> Result<bool> {
        let options = self.session.start.options(&Choices::default(), &[])?;
        self.on_picture(|open| Ok(open.whole.with(&options.keep(x, y)).is_ok()))
    }

    /// Returns the screen's pixels for the part of the input that `window` shows.
    pub fn draw_input(&self, window: Window) -> Result<Vec<Pixel>> {
        window.check()?;
        let whole = self.on_picture(|open| Ok(open.whole.clone()))?;
        (self.tab.pool).install(|| Ok(window.of_picture(whole.on_screen(None)?)))
    }

    /// Renders one view of the result, `layer`, as the screen's pixels for `window`. Also returns,
    /// as JSON, the settings, counts and warnings to show beside it. A subsampled preview is used
    /// while the full-size result is not ready.
    pub fn draw(&self, layer: Layer, window: Window) -> Result<(Value, Vec<Pixel>)> {
        window.check()?;
        let tab = self.tab;
        let options = self.options(&[])?;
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

    /// Computes the full-size result that replaces the preview, for the options of the latest
    /// request to draw. A later request with other filter settings cancels it, which is not an
    /// error.
    pub fn finish(&self, layer: Layer) -> Result<()> {
        let tab = self.tab;
        let _turn = lock(&tab.finishing);
        let options = self.options(&[])?;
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

    /// Returns, as a JSON object, the measurements of the region that holds the pixel at this
    /// column and row. It is null where there is no region, and until the full-size image has been
    /// segmented.
    pub fn measure(&self, [x, y]: [usize; 2]) -> Result<Value> {
        let options = self.options(&[])?;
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

    /// Prepares to save the output that is `wanted`. Returns the open image, the output's writer,
    /// and a pipeline with just the options that affect that output. No other request can cancel
    /// that pipeline.
    fn to_save(&self, wanted: &Wanted) -> Result<(Open, Output, Pipeline)> {
        let content = wanted.content()?;
        let output = wanted.output(&self.source()?.job)?;
        let options = self.options(&[])?;
        if content == Content::Sheet {
            options.check_has_palette("sheet")?;
        }
        self.on_picture(|open| {
            let is_smoothed = open.whole.with(&options)?.settings().picture() != Picture::Painted;
            let painted = |options: Options| match content == Content::Image && is_smoothed {
                true => options.picture(Picture::Painted),
                false => options,
            };
            let unused = painted(options).unused(&output.stages());
            let options = painted(self.options(&unused)?);
            Ok((open.clone(), output, open.whole.with(&options)?))
        })
    }

    /// Returns the `segment` command line that writes the `wanted` output with the same bytes as
    /// the viewer's [`save`](Self::save) gives.
    pub fn command(&self, wanted: &Wanted) -> Result<String> {
        let (open, _, pipeline) = self.to_save(wanted)?;
        let source = self.source()?;
        let reading = &self.session.request.reading;
        command(reading, &source.job, &open, pipeline.options(), wanted)
    }

    /// Returns the options that affect the `wanted` output as an argument file, for the browser to
    /// download like a [saved](Self::save) output. Clicks, boxes and strokes belong to one image,
    /// and are left out.
    pub fn save_look(&self, wanted: &Wanted) -> Result<(Value, Vec<u8>)> {
        let choices = &Choices {
            picture: self.choices.picture,
            options: self.choices.options.clone(),
            marks: Vec::new(),
        };
        let (open, output, pipeline) = Query { choices, ..*self }.to_save(wanted)?;
        let text = look(&open, pipeline.options(), wanted, &output.stages());
        Ok((json!({ "name": LOOK_FILE, "warnings": [] }), text.into()))
    }

    /// Encodes the `wanted` output for the browser to download. Returns its file name and warnings
    /// as JSON, and its bytes.
    pub fn save(&self, wanted: &Wanted) -> Result<(Value, Vec<u8>)> {
        let (open, output, pipeline) = self.to_save(wanted)?;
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
