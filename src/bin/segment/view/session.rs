//! What the viewer can ask for.

use std::num::NonZero;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use anyhow::{Context, Result, ensure};
use modeseek::io::Content;
use modeseek::{Column, ErrorKind, Options, Picture, Pipeline, Progress, Raster, Warning};
use rayon::ThreadPool;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::choices::{self, Choices, Start, Wanted, as_control};
use super::screen::{Pixel, Window};
use crate::batch::{lock, thread_pool};
use crate::delivery::FurtherColumns;
use crate::job::Job;
use crate::loading::{Loader, Page};
use crate::request::{Request, check_output};

/// The alpha of what a cut-out drops, which still shows faintly so that it can be clicked.
const DROPPED_ALPHA: u8 = 48;
/// A preview has about this many pixels at most.
const PREVIEW_PIXELS: usize = 400_000;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    Painted,
    /// Painted with the curves drawn, which takes longer.
    Curved,
    Smoothed,
    Outlined,
    Cutout,
    /// The cut-out with its finished edge, which takes longer.
    Matted,
}

impl Layer {
    fn cuts_out(self) -> bool {
        matches!(self, Self::Cutout | Self::Matted)
    }
}

pub struct Session {
    request: Request,
    jobs: Vec<Job>,
    start: Start,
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

/// The picture that is shown, under the options that were drawn last.
#[derive(Clone)]
struct Open {
    picture: usize,
    page: Page,
    /// A command must name the page.
    names_page: bool,
    warnings: Vec<Warning>,
    whole: Pipeline,
    /// Cancels its filter.
    progress: Progress,
    preview: Option<Pipeline>,
}

/// Every how many pixels a preview has. 1 if the picture needs none.
fn preview_step(image: &Raster) -> NonZero<usize> {
    // Many bands take longer.
    let work = image.width() * image.height() * image.bands().div_ceil(4);
    let step = (work as f64 / PREVIEW_PIXELS as f64).sqrt().ceil();
    NonZero::new(step as usize).unwrap_or(NonZero::<usize>::MIN)
}

/// A drawing has no cuts to make quick, so only its cut-out needs the merge tree.
fn needs_tree(whole: &Pipeline, layer: Layer) -> bool {
    layer.cuts_out() || !whole.options().traces()
}

fn is_finished(whole: &Pipeline, layer: Layer) -> bool {
    if needs_tree(whole, layer) {
        whole.has_tree()
    } else {
        whole.has_labels()
    }
}

impl Open {
    /// The whole picture under other options. Its work ends when other modes are drawn.
    fn under(&self, options: Options) -> Result<Pipeline> {
        Ok(self.whole.with(&options.progress(self.progress.clone()))?)
    }

    /// Takes on the options, and cancels the filter unless they need the same modes.
    fn change(&mut self, options: Options) -> Result<()> {
        let mut whole = self.under(options.clone())?;
        if !whole.settings().filters_like(self.whole.settings()) {
            std::mem::take(&mut self.progress).cancel();
            whole = self.under(options)?;
        }
        self.whole = whole;
        Ok(())
    }

    /// The true result if it is there or the picture is small, and else a preview. Also gives every
    /// how many pixels that has.
    fn showable(&mut self, layer: Layer) -> Result<(Pipeline, usize)> {
        let step = preview_step(&self.page.image);
        let has_layer = layer != Layer::Smoothed || self.whole.has_modes();
        let needs_no_regions = layer.cuts_out()
            && (self.whole.settings().model().is_some() || !self.whole.options().has_prompts());
        if (is_finished(&self.whole, layer) && has_layer) || needs_no_regions || step.get() == 1 {
            return Ok((self.whole.clone(), 1));
        }
        let options = self.whole.settings().thinned(step);
        let preview = match &self.preview {
            Some(earlier) => earlier.with(&options)?,
            None => Pipeline::new(self.page.image.thinned(step), &options)?,
        };
        Ok((self.preview.insert(preview).clone(), step.get()))
    }
}

impl Session {
    pub fn new(request: Request, jobs: Vec<Job>) -> Result<Self> {
        Ok(Self {
            start: Start::new(&request.options),
            pool: thread_pool(&request)?,
            request,
            jobs,
            open: Mutex::default(),
            drawing: Mutex::default(),
            finishing: Mutex::default(),
            measuring: Mutex::default(),
            encoding: Mutex::default(),
            newest_drawing: AtomicU64::new(0),
            matting: Mutex::default(),
        })
    }

    /// The pictures' names, and the controls' first values.
    pub fn start(&self) -> Value {
        let names = self.jobs.iter().map(|job| job.input.display().to_string());
        let has_model = self.request.options.given_model().is_some();
        json!({ "names": Vec::from_iter(names), "options": self.start.values, "marks": self.start.marks, "hasModel": has_model })
    }

    fn read(&self, picture: usize) -> Result<Open> {
        let job = self.jobs.get(picture).context("there is no such picture")?;
        let warnings = Mutex::new(Vec::new());
        let warn = |_: &Path, warning| lock(&warnings).push(warning);
        let mut loader = Loader::open(job, &self.request, &warn)?;
        let page = loader.load(*self.request.reading.pages().start())?;
        let has_more = self.request.reading.page.is_none() && loader.has_more()?;
        if has_more {
            let text =
                "it has several pages, and the first is shown; start with `page` for another";
            warn(&job.input, Warning::Reading(text.into()));
        }
        let options = self.start.options(&Choices::default(), None)?;
        Ok(Open {
            picture,
            names_page: has_more || self.request.reading.page.is_some(),
            warnings: lock(&warnings).clone(),
            whole: Pipeline::new(&page.image, &options)?,
            page,
            progress: Progress::new(),
            preview: None,
        })
    }

    /// Runs a short `task` on a picture, which is read unless it is the open one. The task stays out
    /// of the pool, which may be full of the very filter that it is to cancel.
    fn on_picture<T>(
        &self,
        picture: usize,
        task: impl FnOnce(&mut Open) -> Result<T>,
    ) -> Result<T> {
        let mut slot = lock(&self.open);
        if let Some(other) = slot.take_if(|open| open.picture != picture) {
            other.progress.cancel();
        }
        match &mut *slot {
            Some(open) => task(open),
            empty => task(empty.insert(self.pool.install(|| self.read(picture))?)),
        }
    }

    fn pipeline(&self, choices: &Choices) -> Result<Pipeline> {
        let options = self.start.options(choices, None)?;
        self.on_picture(choices.picture, |open| open.under(options))
    }

    pub fn open(&self, picture: usize) -> Result<Value> {
        let image = self.on_picture(picture, |open| Ok(open.page.image.clone()))?;
        Ok(json!({ "size": [image.width(), image.height()] }))
    }

    pub fn draw_input(&self, picture: usize, window: Window) -> Result<Vec<Pixel>> {
        window.check()?;
        let whole = self.on_picture(picture, |open| Ok(open.whole.clone()))?;
        (self.pool).install(|| Ok(window.of_picture(whole.on_screen(None)?)))
    }

    /// Draws the true result or a preview, and gives facts about it.
    pub fn draw(
        &self,
        choices: &Choices,
        layer: Layer,
        window: Window,
    ) -> Result<(Value, Vec<Pixel>)> {
        window.check()?;
        let options = self.start.options(choices, None)?;
        let ticket = self.newest_drawing.fetch_add(1, SeqCst) + 1;
        let ((shown, step), open) = self.on_picture(choices.picture, |open| {
            open.change(options)?;
            Ok((open.showable(layer)?, open.clone()))
        })?;
        let matting = Progress::new();
        std::mem::replace(&mut *lock(&self.matting), matting.clone()).cancel();
        let _turn = lock(&self.drawing);
        ensure!(
            ticket == self.newest_drawing.load(SeqCst),
            "a newer request took its place"
        );
        if layer.cuts_out() {
            self.encode(&shown)?;
        }
        let shown = if layer == Layer::Matted {
            shown.heeding(matting)
        } else {
            shown
        };
        self.pool.install(|| {
            let pixels = drawn(&open.whole, &shown, step, layer, window)?;
            Ok((facts(&open, layer, step > 1)?, pixels))
        })
    }

    /// In turn, so that no two requests both do it.
    fn encode(&self, pipeline: &Pipeline) -> modeseek::Result<()> {
        let _turn = lock(&self.encoding);
        self.pool.install(|| pipeline.encode())
    }

    /// Makes the true result of what was drawn last. Drawing other modes cancels it, which is no
    /// error.
    pub fn finish(&self, choices: &Choices, layer: Layer) -> Result<()> {
        let _turn = lock(&self.finishing);
        let options = self.start.options(choices, None)?;
        let open = lock(&self.open).clone();
        let is_drawn =
            |open: &Open| open.picture == choices.picture && *open.whole.options() == options;
        let Some(open) = open.filter(is_drawn) else {
            return Ok(());
        };
        let compute = || {
            match needs_tree(&open.whole, layer) {
                true => open.whole.tree().map(drop)?,
                false => open.whole.labels().map(drop)?,
            }
            (layer == Layer::Smoothed)
                .then(|| open.whole.modes())
                .transpose()
        };
        match self
            .encode(&open.whole)
            .and_then(|()| self.pool.install(compute))
            .err()
        {
            Some(error) if error.kind() != ErrorKind::Cancelled => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// The measurements of the region at a pixel. Null if there is none, or only a preview.
    pub fn measure(&self, choices: &Choices, [x, y]: [usize; 2]) -> Result<Value> {
        let whole = self.pipeline(choices)?;
        if !whole.has_labels() {
            return Ok(Value::Null);
        }
        let labels = whole.labels()?;
        ensure!(
            x < labels.width() && y < labels.height(),
            "the point is outside the picture"
        );
        let Some(row) = (labels.as_slice()[y * labels.width() + x] as usize).checked_sub(1) else {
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
        let _turn = lock(&self.measuring);
        let columns = self.pool.install(|| whole.stats())?;
        Ok(Map::from_iter(columns.iter().map(cell)).into())
    }

    /// The open picture, and its pipeline for that output, which nothing cancels.
    fn to_save(&self, choices: &Choices, wanted: &Wanted) -> Result<(Open, Pipeline)> {
        let content = wanted.content()?;
        let options = self.start.options(choices, Some(content))?;
        check_output(content, &options)?;
        self.on_picture(choices.picture, |open| {
            let mut pipeline = open.whole.with(&options)?;
            if content == Content::Image && pipeline.settings().picture() != Picture::Painted {
                pipeline = pipeline.with(&options.picture(Picture::Painted))?;
            }
            Ok((open.clone(), pipeline))
        })
    }

    pub fn command(&self, choices: &Choices, wanted: &Wanted) -> Result<String> {
        let (open, pipeline) = self.to_save(choices, wanted)?;
        let page = open.names_page.then_some(open.page.number);
        let files = (&self.request, &self.jobs[choices.picture]);
        choices::command(files, page, pipeline.options(), wanted)
    }

    /// The file that the command writes: its name and warnings, and its bytes.
    pub fn save(&self, choices: &Choices, wanted: &Wanted) -> Result<(Value, Vec<u8>)> {
        let (open, pipeline) = self.to_save(choices, wanted)?;
        let output = wanted.output(&self.jobs[choices.picture])?;
        let columns = FurtherColumns {
            page: &open.page,
            has_pages: false,
            parents: None,
            finest: None,
        };
        self.pool.install(|| {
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

fn worded(warnings: Vec<Warning>) -> Vec<String> {
    warnings.iter().map(|own| own.worded(as_control)).collect()
}

/// The picture of `shown` has every `step`-th pixel of the `whole`.
fn drawn(
    whole: &Pipeline,
    shown: &Pipeline,
    step: usize,
    layer: Layer,
    window: Window,
) -> Result<Vec<Pixel>> {
    let image = shown.image();
    let size = [image.width(), image.height()];
    let thinned = window.thinned(step);
    let input = || anyhow::Ok(window.of_picture(whole.on_screen(None)?));
    let faded = |kept: &(dyn Fn(usize) -> u8 + Sync)| {
        let mut screen = input()?;
        for (pixel, index) in screen.iter_mut().zip(thinned.each_centre(size)) {
            pixel[3] = pixel[3].min(kept(index).max(DROPPED_ALPHA));
        }
        anyhow::Ok(screen)
    };
    Ok(match layer {
        Layer::Smoothed => thinned.of_picture(shown.on_screen(Some(Picture::Smoothed))?),
        Layer::Curved => thinned.of_picture(shown.on_screen(Some(Picture::Painted))?),
        Layer::Painted => {
            let colors = shown.inked()?.display_colors().into_iter();
            let opaque = colors.map(|[red, green, blue]| [red, green, blue, u8::MAX]);
            let paints: Vec<Pixel> = [[0; 4]].into_iter().chain(opaque).collect();
            let labels = shown.labels()?.as_slice();
            thinned.sample(size, |index| paints[labels[index] as usize])
        }
        Layer::Outlined => {
            let mut screen = input()?;
            thinned.outline(&mut screen, shown.labels()?);
            screen
        }
        Layer::Cutout | Layer::Matted => match shown.cutout() {
            // It has no marks yet, and no plain ground.
            Err(error) if error.kind() == ErrorKind::InvalidInput => input()?,
            Ok(_) if layer == Layer::Matted => {
                let alpha = shown.cutout_alpha()?;
                faded(&|index| alpha[index])?
            }
            cutout => {
                let mask = cutout?.mask();
                faded(&|index| u8::MAX * u8::from(mask[index]))?
            }
        },
    })
}

fn facts(open: &Open, layer: Layer, is_preview: bool) -> Result<Value> {
    let whole = &open.whole;
    let settings = whole.settings();
    let has_curves = settings.curves().is_some();
    let mut warnings = open.warnings.clone();
    let mut chosen = Value::Null;
    // A preview's numbers are not those of the true result, and a cut-out may need no regions.
    if !is_preview && (!layer.cuts_out() || whole.has_tree()) {
        chosen = json!({
            "space": settings.space().to_string(),
            "spatial": settings.spatial(),
            "range": settings.range(),
            "min_size": settings.min_size(),
            "regions": whole.labels()?.count(),
            "colors": settings.colors(),
            "fine": whole.fine()?.count(),
            "fast": settings.has_fast_regions(),
            "curves": has_curves,
            "detail": settings.keeps_detail(),
        });
        warnings.extend(whole.warnings());
    }
    Ok(
        json!({ "isPreview": is_preview, "chosen": chosen, "hasCurves": has_curves, "warnings": worded(warnings) }),
    )
}
