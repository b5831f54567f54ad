//! What became of an input that succeeded: its line on the console, and its line in the report.

use std::path::Path;
use std::time::Instant;

use modeseek::{Adapter, DeviceUse, Modes, Pipeline, Settings, Stage};
use serde_json::{Value, json};

use crate::flags::as_flag;
use crate::request::Request;

/// The facts about one finished input. Counts are sums over its pages, and the other fields
/// describe its first page.
pub struct Outcome {
    /// Width and height, in pixels.
    size: [usize; 2],
    pub settings: Settings,
    /// The last steps of the pipeline that the outputs needed, such as the painted picture or the
    /// table. They determine which settings are reported as having had an effect.
    results: Vec<Stage>,
    device_use: DeviceUse,
    /// How many times the automatic settings, such as the colour radius, were chosen over the
    /// input's pages or frames. They are chosen again when the picture changes. It is `None` for a
    /// single image.
    choices: Option<usize>,
    pub pages: usize,
    /// The number of mean shift steps that all pixels took together.
    steps: u64,
    /// The number of regions before any merging by `--regions` or `--merge`, or `None` if no output
    /// needed regions.
    pub fine_regions: Option<usize>,
    /// The number of regions that each value of `--regions` or `--merge` gave, in the order in
    /// which the values were typed.
    pub cuts: Vec<usize>,
    pub seconds: Seconds,
}

/// The seconds spent in each phase of the work, under the names that the report gives them, such as
/// `read`, `filter` and `write`.
#[derive(Default)]
pub struct Seconds(Vec<(&'static str, f64)>);

impl Seconds {
    /// Runs `work`, and adds the seconds that it takes to the total of the phase called `name`,
    /// such as `read`.
    pub fn time<T>(&mut self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.add(name, start.elapsed().as_secs_f64());
        result
    }

    /// Computes these `stages` of a pipeline in their order, and adds the seconds that each takes
    /// to the total of its phase, such as `filter` or `regions`.
    pub fn compute(&mut self, pipeline: &Pipeline, stages: &[Stage]) -> modeseek::Result<()> {
        for &stage in stages {
            let name = match stage {
                Stage::Model => "model",
                Stage::Modes | Stage::RegionModes | Stage::ReducedModes | Stage::Smoothed => {
                    "filter"
                }
                Stage::Fine | Stage::Labels | Stage::Paper | Stage::Curves => "regions",
                Stage::Tree => "merge",
                Stage::Selector | Stage::Cutout => "cutout",
                _ => "write",
            };
            self.time(name, || pipeline.compute(stage))?;
        }
        Ok(())
    }

    fn add(&mut self, name: &'static str, seconds: f64) {
        match self.0.iter_mut().find(|(part, _)| *part == name) {
            Some((_, total)) => *total += seconds,
            None => self.0.push((name, seconds)),
        }
    }
}

impl Outcome {
    /// Collects the size, settings and counts of one page whose mean shift filter has run, for the
    /// summary and the report. `results` lists the last steps of the pipeline that the outputs
    /// need.
    pub fn new(pipeline: &Pipeline, results: Vec<Stage>) -> modeseek::Result<Self> {
        let (image, modes) = (pipeline.image(), pipeline.computed_modes());
        let mut outcome = Self {
            size: [image.width(), image.height()],
            settings: pipeline.settings().clone(),
            results,
            device_use: modes.map(Modes::device_use).cloned().unwrap_or_default(),
            choices: None,
            pages: 1,
            steps: modes.map_or(0, Modes::steps),
            fine_regions: None,
            cuts: Vec::new(),
            seconds: Seconds::default(),
        };
        if outcome.needed(Stage::Fine) {
            outcome.fine_regions = Some(pipeline.fine()?.count());
        }
        Ok(outcome)
    }

    /// Returns whether any output depended on `stage`.
    fn needed(&self, stage: Stage) -> bool {
        self.settings.stages_for(&self.results).contains(&stage)
    }

    /// Adds this page's counts and seconds to the total of the `earlier` pages, if there were any.
    pub fn added_to(self, earlier: Option<Self>) -> Self {
        let Some(mut total) = earlier else {
            return self;
        };
        total.pages += self.pages;
        total.steps += self.steps;
        total.fine_regions =
            (total.fine_regions.zip(self.fine_regions)).map(|(sum, count)| sum + count);
        for (sum, count) in total.cuts.iter_mut().zip(self.cuts) {
            *sum += count;
        }
        for (name, seconds) in self.seconds.0 {
            total.seconds.add(name, seconds);
        }
        total
    }

    /// Marks this as the outcome of an input of several pages or frames, over which the automatic
    /// settings, such as the colour radius, were chosen `choices` times.
    pub fn of_series(self, choices: usize) -> Self {
        Self {
            choices: Some(choices),
            ..self
        }
    }

    /// Returns the line for the console, such as `683 regions (-s 8 -r 7.8 -m 20) in 0.24 s`.
    pub fn summary(&self, request: &Request) -> String {
        let counted = |count: usize, noun: &str| match count {
            1 => format!("1 {noun}"),
            _ => format!("{count} {noun}s"),
        };
        let pages = self.choices.map(|_| counted(self.pages, "page") + ", ");
        let cuts = Vec::from_iter(self.cuts.iter().map(usize::to_string)).join(", ");
        let result = match self.fine_regions {
            None if self.needed(Stage::Smoothed) => "smoothed".into(),
            None => "cut out".into(),
            Some(count) if cuts.is_empty() => counted(count, "region"),
            Some(count) => format!("{} merged to {cuts}", counted(count, "fine region")),
        };
        let flags = match self.flags(request).trim() {
            "" => String::new(),
            flags => format!(" ({flags})"),
        };
        let total: f64 = self.seconds.0.iter().map(|(_, seconds)| seconds).sum();
        let (pages, device) = (pages.unwrap_or_default(), self.device());
        format!("{pages}{result}{flags} in {total:.2} s{device}")
    }

    /// Returns the input's JSON object for the `--report` file, with its size, settings, counts of
    /// regions, device and timings.
    pub fn report_line(&self, input: &Path, request: &Request) -> Value {
        let mut settings = json!(self.settings);
        let preset = request.typed.iter().find(|(name, _)| *name == "preset");
        settings["preset"] = json!(preset.map(|(_, text)| text));
        settings["fast"] = json!(self.settings.is_fast() || self.needed(Stage::RegionModes));
        if !self.needed(Stage::Tree) {
            settings["merge_by"] = Value::Null;
        }
        let cuts = request.cuts().into_iter().zip(&self.cuts);
        let cuts = cuts.map(|((_, cut), count)| json!({ "cut": cut, "regions": count }));
        let adapter = self.device_use.adapter();
        json!({
            "input": input.to_string_lossy(),
            "width": self.size[0],
            "height": self.size[1],
            "settings": settings,
            "regions": self.cuts.first().copied().or(self.fine_regions),
            "fine_regions": self.fine_regions,
            "cuts": Vec::from_iter(cuts),
            "pages": self.pages,
            "choices": self.choices.unwrap_or(1),
            "steps": self.steps,
            "device": {
                "adapter": adapter.map(Adapter::name),
                "is_software": adapter.map(Adapter::is_software),
                "gpu_blocks": self.device_use.gpu_blocks(),
                "cpu_blocks": self.device_use.cpu_blocks(),
            },
            "seconds": Value::from_iter(self.seconds.0.iter().copied()),
        })
    }

    /// Returns the settings that affected the outputs as command-line flags, with automatic values
    /// filled in, so that running with them gives the same bytes. If those values changed between
    /// pages, it returns a note that says so.
    fn flags(&self, request: &Request) -> String {
        if let Some(choices @ 2..) = self.choices {
            return format!("values chosen {choices} times, as the picture changed");
        }
        let further_cuts = request.cuts().into_iter().take(self.cuts.len()).skip(1);
        let further_cuts = further_cuts.map(|(name, text)| as_flag(name, Some(text)));
        let resize = request.reading.resize.map(|side| side.to_string());
        let others = further_cuts.chain(resize.map(|side| as_flag("resize", Some(&side))));
        others.fold(self.settings.flags_for(&self.results), |all, flag| {
            all + " " + &flag
        })
    }

    /// Returns the end of the console's summary line, ` on ` and the name of the GPU that ran the
    /// filter, or an empty string if no GPU did.
    fn device(&self) -> String {
        let on_cpu = self.device_use.cpu_blocks();
        let all = on_cpu + self.device_use.gpu_blocks();
        match self.device_use.adapter().map(Adapter::name) {
            None => String::new(),
            Some(name) if on_cpu == 0 => format!(" on {name}"),
            Some(name) => format!(" on {name}, with {on_cpu} of {all} blocks on the processor"),
        }
    }
}
