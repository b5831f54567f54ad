//! The answers to what a browser tab can ask: what to offer, pixels to show, measurements, and files
//! to save.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use anyhow::{Result, bail, ensure};
use modeseek::io::Content;
use modeseek::{Column, Options, Preset, Stage};
use serde_json::{Map, Value, json};

use super::choices::{Choices, Goal};
use super::command::{Inputs, LOOK_FILE, look, not_a_flag};
use super::controls::as_control;
use super::formats::{Format, View};
use super::open::{Open, Origin};
use super::rendering::{Rendering, Shown, draft};
use super::screen::{Pixel, Window};
use super::session::Session;
use super::source::Source;
use super::tab::{Edit, SUPERSEDED, Tab};
use crate::batch::lock;
use crate::delivery::FurtherColumns;
use crate::events::describe_in;

/// One request of a tab, about the image and the output that the user has chosen.
pub struct Query<'a> {
    pub session: &'a Session,
    pub tab: &'a Tab,
    pub edit: Edit,
    pub choices: &'a Choices,
}

impl Query<'_> {
    fn source(&self) -> Result<Arc<Source>> {
        self.session.source(self.choices.picture)
    }

    /// Runs a short `task` on the chosen image, which is read first unless the tab has it open.
    fn on_picture<T>(&self, task: impl FnOnce(&mut Open) -> Result<T>) -> Result<T> {
        let Session { request, start, .. } = self.session;
        let source = self.source()?;
        let mut slot = lock(&self.tab.open);
        let origin = Origin {
            picture: self.choices.picture,
            version: source.version(),
            resize: self.choices.resize()?,
        };
        if let Some(open) = slot.as_mut().filter(|open| open.origin == origin) {
            return task(open);
        }
        self.tab.begin(self.edit)?;
        slot.take().iter_mut().for_each(Open::cancel);
        let read = || Open::new(origin, source.load(request)?, &start.for_input()?);
        task(slot.insert(self.tab.screen_pool.install(read)?))
    }

    /// Returns the chosen image, with the results that were computed for it so far.
    fn open(&self) -> Result<Open> {
        self.on_picture(|open| Ok(open.clone()))
    }

    /// Returns the format that the user picked. If none was, it is SVG for a trace, TIFF for an image
    /// that would lose something in PNG, and otherwise the view's first.
    fn format(&self) -> Result<Format> {
        let look = (self.choices.options.get("preset")).and_then(|name| name.parse().ok());
        let mut formats = self.choices.view.formats();
        formats.iter_mut().for_each(|format| format.look = look);
        let is_picked = |format: &&Format| Some(format.id()) == self.choices.format;
        if let Some(&picked) = formats.iter().find(is_picked) {
            return Ok(picked);
        }
        let extension = match self.on_picture(|open| Ok(open.fits_png))? {
            _ if look == Some(Preset::Trace) && self.choices.view == View::Picture => "svg",
            false => "tif",
            true => "png",
        };
        Ok(*(formats.iter().find(|format| format.extension == extension)).unwrap_or(&formats[0]))
    }

    /// Returns the options among `choices` that count for an output in `format`. With `has_prompts`,
    /// a cut-out is taken to have a click or a box.
    fn options_of(&self, choices: &Choices, format: Format, has_prompts: bool) -> Result<Options> {
        let goal = Goal {
            stages: &format.output("")?.stages(),
            has_prompts: has_prompts && choices.view.cuts_out(),
        };
        let options = self.session.start.options(choices, goal)?;
        options.check()?;
        if format.content == Content::Sheet {
            options.check_has_palette("sheet")?;
        }
        Ok(options)
    }

    /// Returns the options of the pipeline that is shown and saved. A cut-out has those that find its
    /// objects even before the first click, so that the model is ready for that.
    fn options(&self, format: Format) -> Result<Options> {
        self.options_of(self.choices, format, true)
    }

    /// Returns the options that count for any output, whichever is on show.
    fn all_options(&self) -> Result<Options> {
        use Stage::*;
        let goal = Goal {
            stages: &[
                PictureOutput,
                SmoothedOutput,
                CutoutOutput,
                VectorOutput,
                LossyOutput,
            ],
            has_prompts: true,
        };
        self.session.start.options(self.choices, goal)
    }

    /// Returns the image's width and height, after any resizing.
    pub fn size(&self) -> Result<[usize; 2]> {
        let image = self.open()?.whole.image();
        Ok([image.width(), image.height()])
    }

    /// Returns whether the pixel at this column and row has data, so that a click on it can keep an
    /// object.
    pub fn has_data(&self, [x, y]: [usize; 2]) -> Result<bool> {
        let options = self.session.start.for_input()?.keep(x, y);
        Ok(self.open()?.whole.with(&options).is_ok())
    }

    /// Returns, as JSON, all that follows from the choices without computing a result: the controls
    /// and formats to offer, and the commands.
    pub fn plan(&self) -> Result<Value> {
        self.tab.begin(self.edit)?;
        let (view, format) = (self.choices.view, self.format()?);
        let offered = |stages| {
            let has_prompts = view.cuts_out();
            self.session.start.offered(
                self.choices,
                Goal {
                    stages,
                    has_prompts,
                },
            )
        };
        let stages = format.output("")?.stages();
        let controls = offered(&stages);
        let commands = self.commands();
        Ok(json!({
            "controls": controls,
            "shownControls": if view == View::Choose { offered(&[Stage::Cutout]) } else { controls.clone() },
            "formats": Vec::from_iter(view.formats().iter().map(|format| [format.id(), format.label()])),
            "format": format.id(),
            "needsModel": self.options(format).is_ok_and(|options| options.given_model().is_some()),
            "commands": commands.as_ref().ok(),
            "refusal": commands.as_ref().err().map(|error| describe_in(error, as_control)),
        }))
    }

    /// Returns three command lines as JSON: one that writes the same bytes as [`save`](Self::save),
    /// one that starts the viewer with these choices, and for a batch one that writes all its images.
    pub fn commands(&self) -> Result<Value> {
        let (request, format) = (&self.session.request, self.format()?);
        let (source, open) = (self.source()?, self.open()?);
        let options = self.options_of(self.choices, format, self.choices.has_prompts())?;
        let inputs = Inputs::of_image(request, &source.job, &open);
        let of_batch = || {
            let look = self.options_of(&self.choices.for_any_image(), format, false)?;
            Inputs::of_batch(request, &open)
                .command(&look, &[format.flag().into(), format.batch_path().into()])
        };
        Ok(json!({
            "image": inputs.command(&options, &[format.flag().into(), format.path().into()])?,
            "view": inputs.command(&self.all_options().unwrap_or(options), &["--view".into()])?,
            "batch": source.job.is_of_batch.then(of_batch).and_then(Result::ok),
        }))
    }

    /// Loads the model, if one counts, and first downloads it if need be. A newer edit cancels that.
    pub fn load_model(&self) -> Result<()> {
        if let Some(model) = self.options(self.format()?)?.given_model() {
            model.load_with(&self.tab.begin(self.edit)?)?;
        }
        Ok(())
    }

    /// Switches the tab's full-size pipeline to the chosen options, unless there is a newer edit.
    fn switch<T>(&self, format: Format, then: impl FnOnce(&mut Open) -> Result<T>) -> Result<T> {
        let options = self.options(format)?;
        self.on_picture(|open| {
            self.tab.begin(self.edit)?;
            open.change(options, &format.output("")?.stages())?;
            then(open)
        })
    }

    /// Returns the screen's pixels for the part of the input that `window` shows.
    pub fn draw_input(&self, window: Window) -> Result<Vec<Pixel>> {
        window.check()?;
        let whole = self.open()?.whole;
        (self.tab.screen_pool).install(|| Ok(window.of_picture(whole.on_screen(None)?)))
    }

    /// Returns the screen's pixels for a draft of the result, or `None` if the result itself is about
    /// as quick.
    pub fn draft(&self, window: Window) -> Result<Option<Vec<Pixel>>> {
        window.check()?;
        let (tab, view, format) = (self.tab, self.choices.view, self.format()?);
        let ticket = tab.newest_draft.fetch_add(1, SeqCst) + 1;
        let Some((pipeline, step)) = self.switch(format, Open::for_draft)? else {
            return Ok(None);
        };
        let _turn = lock(&tab.drafting);
        ensure!(ticket == tab.newest_draft.load(SeqCst), SUPERSEDED);
        if pipeline.settings().model().is_some() {
            tab.encode(&pipeline)?;
        }
        (tab.screen_pool).install(|| draft(&pipeline, step, view, format, window))
    }

    /// Returns the full-size result, and computes it unless it is at hand.
    pub fn render(&self) -> Result<Arc<Rendering>> {
        if let Some(rendering) = self.tab.rendered(self.edit) {
            return Ok(rendering);
        }
        let format = self.format()?;
        let open = self.switch(format, |open| Ok(open.clone()))?;
        self.tab.render(self.edit, |progress| {
            self.tab.encode(&open.whole)?;
            self.tab.pool.install(|| {
                open.compute_slow_stages()?;
                let pipeline = open.whole.clone().with_progress(progress);
                Rendering::new(pipeline, self.choices.view, format, &open.loaded.warnings)
            })
        })
    }

    /// Returns the screen's pixels for the part of the full-size result that `window` shows.
    pub fn draw(&self, window: Window) -> Result<Vec<Pixel>> {
        window.check()?;
        match &self.render()?.shown {
            Shown::Pixels(picture) => {
                Ok(self.tab.screen_pool.install(|| window.of_picture(picture)))
            }
            Shown::Svg(_) => bail!("the browser draws an SVG itself"),
        }
    }

    /// Returns, as a JSON object, the measurements of the region that holds the pixel at this
    /// column and row. It is null where there is no region.
    pub fn measure(&self, [x, y]: [usize; 2]) -> Result<Value> {
        let whole = &self.render()?.pipeline;
        let _turn = lock(&self.tab.measuring);
        let columns = self.tab.pool.install(|| whole.stats())?;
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
        Ok(Map::from_iter(columns.iter().map(cell)).into())
    }

    /// Returns the name and the text of an argument file with the options that count. Clicks, boxes
    /// and strokes belong to one image, and are left out.
    pub fn save_look(&self) -> Result<(String, Vec<u8>)> {
        let format = self.format()?;
        let options = self.options_of(&self.choices.for_any_image(), format, false)?;
        Ok((
            LOOK_FILE.into(),
            look(&self.open()?, &options, format).into(),
        ))
    }

    /// Returns the name and the bytes of the result's file. Once any model is loaded, no other
    /// request can cancel this.
    pub fn save(&self) -> Result<(String, Vec<u8>)> {
        self.load_model()?;
        let (format, open) = (self.format()?, self.open()?);
        let (input, page) = (&self.source()?.job.input, &open.loaded.page);
        let output = format.output(input.file_stem().unwrap_or_default())?;
        let output = page.at_original_size(output.of_image(not_a_flag(input).to_string_lossy()));
        let pipeline = open.whole.with(&self.options(format)?)?;
        let columns = FurtherColumns {
            page,
            has_pages: false,
            parents: None,
            finest: None,
        };
        self.tab.pool.install(|| {
            output.check(&pipeline)?;
            output.save_with(&pipeline, |regions| columns.add_to(regions))?;
            Ok((output.path().display().to_string(), output.finish()?))
        })
    }
}
