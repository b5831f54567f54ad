//! What became of an input, and its summary line.

use std::time::Instant;

use modeseek::{DeviceUse, Modes, Pipeline, Settings};

use crate::flags::as_flag;
use crate::request::Request;

/// What became of an input that succeeded.
pub struct Outcome {
    /// These three are of the first page.
    pub size: [usize; 2],
    pub settings: Settings,
    pub device_use: DeviceUse,
    /// With several pages, how often their values were chosen.
    pub choices: Option<usize>,
    /// The counts below are sums over these.
    pub pages: usize,
    pub steps: u64,
    /// `None` when no output needed regions.
    pub fine_regions: Option<usize>,
    /// The number of regions at each cut.
    pub cuts: Vec<usize>,
    pub was_filtered: bool,
    pub was_merged: bool,
    pub seconds: Seconds,
}

/// The seconds spent in each stage.
#[derive(Default)]
pub struct Seconds(pub Vec<(&'static str, f64)>);

impl Seconds {
    pub fn time<T>(&mut self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        let seconds = start.elapsed().as_secs_f64();
        self.add(stage, seconds);
        result
    }

    fn add(&mut self, stage: &'static str, seconds: f64) {
        match self.0.iter_mut().find(|(name, _)| *name == stage) {
            Some((_, total)) => *total += seconds,
            None => self.0.push((stage, seconds)),
        }
    }
}

impl Outcome {
    /// Of one page, with its modes if it was filtered.
    pub fn new(pipeline: &Pipeline, modes: Option<Modes>) -> Self {
        let image = pipeline.image();
        Self {
            size: [image.width(), image.height()],
            settings: pipeline.settings().clone(),
            device_use: modes
                .as_ref()
                .map(Modes::device_use)
                .cloned()
                .unwrap_or_default(),
            choices: None,
            pages: 1,
            steps: modes.as_ref().map_or(0, Modes::steps),
            was_filtered: modes.is_some(),
            fine_regions: None,
            cuts: Vec::new(),
            was_merged: false,
            seconds: Seconds::default(),
        }
    }

    /// This page's, added to that of the `earlier` ones.
    pub fn after(self, earlier: Option<Self>) -> Self {
        let Some(mut all) = earlier else {
            return self;
        };
        all.pages += self.pages;
        all.steps += self.steps;
        all.fine_regions = (all.fine_regions.zip(self.fine_regions)).map(|(all, own)| all + own);
        for (all, own) in all.cuts.iter_mut().zip(self.cuts) {
            *all += own;
        }
        for (stage, seconds) in self.seconds.0 {
            all.seconds.add(stage, seconds);
        }
        all
    }

    pub fn of_series(self, choices: usize) -> Self {
        Self {
            choices: Some(choices),
            ..self
        }
    }

    /// The flags for what was chosen, which give the same bytes.
    fn chosen(&self, request: &Request) -> String {
        if let Some(choices @ 2..) = self.choices {
            return format!("values chosen {choices} times, as the picture changed");
        }
        let further_cuts = request.cuts().into_iter().skip(1);
        let flags = further_cuts.map(|(name, text)| as_flag(name, Some(text)));
        let resize = request
            .reading
            .resize
            .map(|side| as_flag("resize", Some(&side.to_string())));
        flags
            .chain(resize)
            .fold(self.settings.to_string(), |all, flag| all + " " + &flag)
    }

    pub fn summary(&self, request: &Request) -> String {
        let counted = |count: usize, thing: &str| match count {
            1 => format!("1 {thing}"),
            _ => format!("{count} {thing}s"),
        };
        let pages = self.choices.map(|_| counted(self.pages, "page") + ", ");
        let cuts = Vec::from_iter(self.cuts.iter().map(usize::to_string)).join(", ");
        let result = match self.fine_regions {
            None if self.was_filtered => "smoothed".into(),
            None => "cut out".into(),
            Some(count) if cuts.is_empty() => counted(count, "region"),
            Some(count) => format!("{} merged to {cuts}", counted(count, "fine region")),
        };
        let total: f64 = self.seconds.0.iter().map(|(_, seconds)| seconds).sum();
        let (pages, chosen) = (pages.unwrap_or_default(), self.chosen(request));
        format!(
            "{pages}{result} ({chosen}) in {total:.2} s{}",
            self.device()
        )
    }

    /// Empty without a GPU.
    fn device(&self) -> String {
        let on_cpu = self.device_use.cpu_blocks();
        let all = on_cpu + self.device_use.gpu_blocks();
        match self.device_use.adapter().map(|adapter| adapter.name()) {
            None => String::new(),
            Some(name) if on_cpu == 0 => format!(" on {name}"),
            Some(name) => format!(" on {name}, with {on_cpu} of {all} blocks on the processor"),
        }
    }
}
