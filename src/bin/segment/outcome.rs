//! What became of an input, and its summary line.

use std::fmt;
use std::time::Instant;

use modeseek::{DeviceUse, MergeBy, Preset, Settings};

use crate::args::Args;

/// What became of an input that succeeded.
pub struct Outcome {
    pub size: [usize; 2],
    /// How far curves may stray, if there are any.
    pub curves: Option<f64>,
    pub settings: Settings,
    /// The counts below are sums over these.
    pub pages: usize,
    pub steps: u64,
    pub device_use: DeviceUse,
    /// `None` when no output needed regions.
    pub fine_regions: Option<usize>,
    /// Each cut as typed, and its number of regions.
    pub cuts: Vec<(String, usize)>,
    pub merge_by: Option<MergeBy>,
    pub seconds: Stages,
}

/// The seconds spent in each stage.
#[derive(Default)]
pub struct Stages(pub Vec<(&'static str, f64)>);

impl Stages {
    pub fn time<T>(&mut self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        let seconds = start.elapsed().as_secs_f64();
        self.add(stage, seconds);
        result
    }

    pub fn add(&mut self, stage: &'static str, seconds: f64) {
        match self.0.iter_mut().find(|(name, _)| *name == stage) {
            Some((_, total)) => *total += seconds,
            None => self.0.push((stage, seconds)),
        }
    }
}

/// The shortest text that reads back as the same number.
fn number(value: f64) -> String {
    if (1e-6..1e9).contains(&value) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

impl Outcome {
    pub fn add_page(&mut self, page: Self) {
        self.pages += page.pages;
        self.steps += page.steps;
        self.fine_regions = self
            .fine_regions
            .zip(page.fine_regions)
            .map(|(all, own)| all + own);
        for ((_, all), (_, own)) in self.cuts.iter_mut().zip(page.cuts) {
            *all += own;
        }
        for (stage, seconds) in page.seconds.0 {
            self.seconds.add(stage, seconds);
        }
    }

    pub fn summary(&self, args: &Args) -> String {
        let mut text = String::new();
        self.write_summary(args, &mut text).ok();
        text
    }

    /// The flags for what was chosen, which give the same bytes.
    fn chosen_flags(&self, args: &Args) -> Vec<String> {
        let settings = &self.settings;
        let range: Vec<_> = settings.range().iter().copied().map(number).collect();
        let mut flags = vec![format!("--space {}", settings.space())];
        flags.extend(args.white.map(|white| format!("--white {}", number(white))));
        flags.push(format!("-s {} -r {}", settings.spatial(), range.join(",")));
        flags.push(match args.superpixels {
            Some(count) => format!("--superpixels {count}"),
            None => format!("-m {}", settings.min_size()),
        });
        if args.preset.is_none() {
            return flags;
        }
        flags.extend(settings.is_fast().then(|| "--fast".into()));
        if args.preset == Some(Preset::Denoise) {
            flags.push(format!("--kernel {}", settings.kernel()));
            flags.push(format!("--max-steps {}", settings.max_steps()));
        }
        flags.extend(args.colors().map(|colors| format!("--colors {colors}")));
        flags.extend(
            self.curves
                .map(|pixels| format!("--curves --simplify {pixels}")),
        );
        flags
    }

    fn write_summary(&self, args: &Args, f: &mut impl fmt::Write) -> fmt::Result {
        let counts: Vec<_> = self
            .cuts
            .iter()
            .map(|(_, count)| count.to_string())
            .collect();
        if args.pages().is_some() {
            write!(
                f,
                "{} page{}, ",
                self.pages,
                if self.pages == 1 { "" } else { "s" }
            )?;
        }
        match self.fine_regions {
            None => write!(f, "smoothed")?,
            Some(fine) if !counts.is_empty() => {
                write!(f, "{fine} fine regions merged to {}", counts.join(", "))?
            }
            Some(1) => write!(f, "1 region")?,
            Some(count) => write!(f, "{count} regions")?,
        }
        write!(f, " ({})", self.chosen_flags(args).join(" "))?;
        let total: f64 = self.seconds.0.iter().map(|(_, seconds)| seconds).sum();
        write!(f, " in {total:.2} s")?;
        if let Some(adapter) = self.device_use.adapter() {
            write!(f, " on {}", adapter.name())?;
            let on_cpu = self.device_use.cpu_blocks();
            if on_cpu > 0 {
                let all = on_cpu + self.device_use.gpu_blocks();
                write!(f, ", with {on_cpu} of {all} blocks on the processor")?;
            }
        }
        Ok(())
    }
}
