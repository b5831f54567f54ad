//! What the page can ask for.

use std::ffi::OsString;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use modeseek::io::Output;
use modeseek::{Column, ErrorKind, Progress};
use rayon::ThreadPool;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::line::{self, Choices, Launch, Wanted};
use super::screen::{Pixel, Window};
use super::stage::{Latest, Look, Picture, Stage};
use crate::args::Args;
use crate::batch::lock;
use crate::events::Event;
use crate::job::Work;
use crate::outcome::Stages;
use crate::plan::Plan;
use crate::writing::{check_points, with_clicks};

/// The alpha of what a cut-out drops, which still shows faintly so that it can be clicked.
const DROPPED_ALPHA: u8 = 48;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    Painted,
    /// Painted with the curves drawn, which takes longer.
    Curved,
    Smoothed,
    Outlined,
    Cutout,
}

pub struct Session {
    pub launch: Launch,
    pub pool: ThreadPool,
    picture: Latest<Picture>,
    preview: Latest<Stage>,
    result: Latest<Stage>,
    /// The key of the true result that is being made, and its handle.
    running: Mutex<Option<(String, Progress)>>,
    /// Held while a picture is read, a result is drawn and a true result is made, each by one
    /// request.
    turns: [Mutex<()>; 3],
    newest_drawing: AtomicU64,
}

/// Runs `task` as the command would for these arguments, and also returns its warnings.
fn with_work<T>(args: &Args, task: impl FnOnce(Work) -> Result<T>) -> Result<(T, Vec<String>)> {
    let plan = Plan::new(args)?;
    let job = plan.jobs.first().context("there is no input")?;
    let warnings = Mutex::new(Vec::new());
    let listener = |event| {
        if let Event::Warning(warning) = event {
            lock(&warnings).push(warning.text);
        }
    };
    let value = task(Work::new(job, 0, args, &listener)?)?;
    Ok((value, std::mem::take(&mut lock(&warnings))))
}

impl Session {
    pub fn new(launch: Launch, pool: ThreadPool) -> Self {
        Self {
            launch,
            pool,
            picture: Latest::default(),
            preview: Latest::default(),
            result: Latest::default(),
            running: Mutex::default(),
            turns: Default::default(),
            newest_drawing: AtomicU64::new(0),
        }
    }

    /// Waiting for a turn happens outside the pool, whose threads would otherwise all wait.
    fn picture(&self, number: usize) -> Result<Arc<Picture>> {
        let [reading, ..] = &self.turns;
        let _turn = lock(reading);
        self.picture.get_or_make(&number.to_string(), || {
            let args = self.launch.to_show(&Choices {
                picture: number,
                flags: Default::default(),
            })?;
            self.pool.install(|| {
                let (page, warnings) = with_work(&args, |work| work.read(&mut Stages::default()))?;
                let shown = page.image.for_screen(&args.bands())?;
                Ok(Picture {
                    page,
                    shown,
                    warnings,
                })
            })
        })
    }

    pub fn open(&self, number: usize) -> Result<Value> {
        let picture = self.picture(number)?;
        Ok(json!({ "size": [picture.shown.width(), picture.shown.height()] }))
    }

    pub fn draw_input(&self, number: usize, window: Window) -> Result<Vec<Pixel>> {
        window.check()?;
        let picture = self.picture(number)?;
        Ok(self.pool.install(|| window.of_picture(&picture.shown)))
    }

    /// Stops the making of any other true result, and returns the handle for this one.
    fn cancel_all_but(&self, key: &str) -> Progress {
        let mut running = lock(&self.running);
        if let Some((_, other)) = running.take_if(|(own, _)| own != key) {
            other.cancel();
        }
        running
            .get_or_insert_with(|| (key.into(), Progress::new()))
            .1
            .clone()
    }

    fn stage(
        &self,
        kept: &Latest<Stage>,
        choices: &Choices,
        picture: &Picture,
        step: usize,
        progress: Progress,
    ) -> Result<Arc<Stage>> {
        kept.get_or_make(&choices.filter_key(), || {
            let args = self.launch.to_show(choices)?;
            let make = || with_work(&args, |work| Stage::new(&work, picture, step, progress));
            let (mut stage, warnings) = self.pool.install(make)?;
            stage.warnings.extend(warnings);
            Ok(stage)
        })
    }

    /// Makes the true result of what was drawn last. Drawing something else cancels it, which is no
    /// error.
    pub fn finish(&self, choices: &Choices) -> Result<()> {
        let [.., finishing] = &self.turns;
        let _turn = lock(finishing);
        let running = lock(&self.running).clone();
        let Some((_, progress)) = running.filter(|(key, _)| *key == choices.filter_key()) else {
            return Ok(());
        };
        let picture = self.picture(choices.picture)?;
        let is_cancelled = |error: &anyhow::Error| {
            error.downcast_ref().map(modeseek::Error::kind) == Some(ErrorKind::Cancelled)
        };
        match self.stage(&self.result, choices, &picture, 1, progress) {
            Err(error) if !is_cancelled(&error) => Err(error),
            _ => Ok(()),
        }
    }

    fn look(&self, stage: &Stage, choices: &Choices, args: &Args) -> Result<Arc<Look>> {
        stage.look.get_or_make(&choices.look_key(), || {
            let (look, warnings) = with_work(args, |work| stage.look(&work))?;
            Ok(Look { warnings, ..look })
        })
    }

    /// The true result if it is there or the picture is small, and else a preview. Also gives facts
    /// about it.
    pub fn draw(
        &self,
        choices: &Choices,
        layer: Layer,
        window: Window,
    ) -> Result<(Value, Vec<Pixel>)> {
        window.check()?;
        let args = self.launch.to_show(choices)?;
        let ticket = self.newest_drawing.fetch_add(1, SeqCst) + 1;
        let key = choices.filter_key();
        let progress = self.cancel_all_but(&key);
        let picture = self.picture(choices.picture)?;
        check_points(&args, &picture.page.image)?;
        let [_, drawing, _] = &self.turns;
        let _turn = lock(drawing);
        ensure!(
            ticket == self.newest_drawing.load(SeqCst),
            "a newer request took its place"
        );

        let stage = match (self.result.get(&key), picture.preview_step()) {
            (Some(stage), _) => stage,
            (None, 1) => self.stage(&self.result, choices, &picture, 1, progress)?,
            (None, step) => self.stage(&self.preview, choices, &picture, step, progress)?,
        };
        self.pool.install(|| {
            let look = self.look(&stage, choices, &args)?;
            let pixels = drawn(&picture, &stage, &look, &args, layer, window)?;
            Ok((facts(&picture, &stage, &look, &args), pixels))
        })
    }

    /// The measurements of the region at a pixel. Null if there is none, or only a preview.
    pub fn measure(&self, choices: &Choices, [x, y]: [usize; 2]) -> Result<Value> {
        let Some(stage) = self.result.get(&choices.filter_key()) else {
            return Ok(Value::Null);
        };
        let Some(look) = stage.look.get(&choices.look_key()) else {
            return Ok(Value::Null);
        };
        let labels = look.regions.labels();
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
        let columns = look
            .stats
            .get_or_init(|| self.pool.install(|| look.regions.stats()));
        Ok(Map::from_iter(columns.iter().map(cell)).into())
    }

    fn line_to_save(&self, choices: &Choices, wanted: &Wanted) -> Result<Vec<OsString>> {
        let mut line = self.launch.to_save(choices, wanted)?;
        let args = line::parse(&line)?;
        // Naming the minimum size that it has anyway makes `-o` the painted picture again.
        if let Some(preset) = args
            .preset
            .filter(|_| wanted.flag == "output" && args.output_is_smoothed())
        {
            let image = &self.picture(choices.picture)?.page.image;
            let options = args.options()?;
            let min_size = self
                .pool
                .install(|| preset.settings(image, &options))?
                .min_size();
            line.extend(["--min-size".into(), min_size.to_string().into()]);
        }
        Ok(line)
    }

    pub fn command(&self, choices: &Choices, wanted: &Wanted) -> Result<String> {
        line::quoted(&self.line_to_save(choices, wanted)?)
    }

    /// Runs that command, with its output kept in memory. Returns the file's name and warnings, and
    /// its bytes.
    pub fn save(&self, choices: &Choices, wanted: &Wanted) -> Result<(Value, Vec<u8>)> {
        let args = line::parse(&self.line_to_save(choices, wanted)?)?;
        let page = &self.picture(choices.picture)?.page;
        let run = |mut work: Work| {
            let target = work.job.targets.first().context("there is no output")?;
            let output = Output::new(&target.path, target.product.content())?.in_memory();
            work.stacks = vec![Some(output.clone())];
            work.check(&page.image)?;
            work.finish(
                page,
                &args.options_for(&page.image, args.options()?)?,
                None,
                Stages::default(),
            )?;
            Ok((target.path.display().to_string(), output.finish()?))
        };
        let ((name, bytes), warnings) = self.pool.install(|| with_work(&args, run))?;
        Ok((json!({ "name": name, "warnings": warnings }), bytes))
    }
}

fn drawn(
    picture: &Picture,
    stage: &Stage,
    look: &Look,
    args: &Args,
    layer: Layer,
    window: Window,
) -> Result<Vec<Pixel>> {
    let labels = look.regions.labels();
    let size = [labels.width(), labels.height()];
    let of_stage = window.thinned(stage.step);
    let for_screen = |image: modeseek::Raster| Ok(image.for_screen(&args.bands())?);
    Ok(match (layer, args.curves(&stage.image)) {
        (Layer::Smoothed, _) => of_stage.of_picture(
            &*stage
                .smoothed
                .get_or_make("", || for_screen(stage.modes.smoothed()))?,
        ),
        (Layer::Curved, Some(tolerance)) => {
            let painted = || {
                let painted = look.regions.clone().with_curves(tolerance)?.painted();
                // A palette's picture has its own three bands.
                if args.palette.is_some() {
                    Ok(painted.for_screen(&[])?)
                } else {
                    for_screen(painted)
                }
            };
            of_stage.of_picture(&*look.curved.get_or_make("", painted)?)
        }
        (Layer::Painted | Layer::Curved, _) => {
            let opaque = look
                .colors
                .iter()
                .map(|&[red, green, blue]| [red, green, blue, u8::MAX]);
            let paints: Vec<Pixel> = [[0; 4]].into_iter().chain(opaque).collect();
            let labels = labels.as_slice();
            of_stage.sample(size, |index| paints[labels[index] as usize])
        }
        (Layer::Outlined, _) => {
            let mut screen = window.of_picture(&picture.shown);
            of_stage.outline(&mut screen, labels);
            screen
        }
        (Layer::Cutout, _) => {
            let cutout = with_clicks(stage.cutout.clone(), args, stage.step)?;
            let (mut screen, mask) =
                rayon::join(|| window.of_picture(&picture.shown), || cutout.mask());
            for (pixel, index) in screen.iter_mut().zip(of_stage.each_centre(size)) {
                pixel[3] = pixel[3].min(if mask[index] { u8::MAX } else { DROPPED_ALPHA });
            }
            screen
        }
    })
}

fn facts(picture: &Picture, stage: &Stage, look: &Look, args: &Args) -> Value {
    let settings = stage.modes.settings();
    let is_preview = stage.step > 1;
    // A preview's numbers are not those of the true result.
    let chosen = (!is_preview).then(|| {
        json!({
            "space": settings.space().to_string(),
            "spatial": settings.spatial(),
            "range": settings.range(),
            "min-size": settings.min_size(),
            "regions": look.regions.labels().count(),
            "colors": args.colors(),
            "fine": stage.fine.count(),
            "fast": settings.is_fast(),
            "curves": args.curves(&stage.image).is_some(),
        })
    });
    let later = [&stage.warnings, &look.warnings]
        .into_iter()
        .flatten()
        .filter(|_| !is_preview);
    json!({
        "chosen": chosen,
        "hasCurves": args.curves(&stage.image).is_some(),
        "warnings": Vec::from_iter(picture.warnings.iter().chain(later)),
    })
}
