//! The work on several pages of one input.

use std::num::NonZero;
use std::ops::RangeInclusive;
use std::time::Instant;

use anyhow::{Context, Result};
use modeseek::io::count_pages;
use modeseek::{Options, Regions};

use crate::job::Work;
use crate::loading::{Loader, Page};
use crate::outcome::{Outcome, Stages};

impl Work<'_> {
    /// Each page is read, segmented and written before the next.
    pub fn each_page(&self, pages: RangeInclusive<usize>, options: &Options) -> Result<Outcome> {
        let name = || self.job.input.display().to_string();
        let warn = |path: &_, text| self.warn(path, text);
        let mut loader = Loader::new(self.job, self.args, &warn);
        // The first slices of a stack are often dark or empty, so its middle one is the model.
        let last = count_pages(&self.job.input).map(|count| count.min(*pages.end()));
        let middle = last
            .filter(|last| last > pages.start())
            .map(|last| last.midpoint(*pages.start()));
        let mut settled = None;
        if let Some(middle) = middle {
            let model = loader.load(NonZero::new(middle))?;
            settled = Some(self.settle(&model, options).with_context(name)?);
        }

        let mut total: Option<Outcome> = None;
        let mut since = Instant::now();
        let mut work_on = |page: &Page| -> Result<()> {
            let mut seconds = Stages::default();
            seconds.add("read", since.elapsed().as_secs_f64());
            self.check(&page.image)?;
            let (options, inks) = match &mut settled {
                Some(settled) => settled,
                None => settled.insert(self.settle(page, options)?),
            };
            let outcome = self.finish(page, options, inks.as_ref(), seconds)?;
            match &mut total {
                Some(total) => total.add_page(outcome),
                None => total = Some(outcome),
            }
            since = Instant::now();
            Ok(())
        };
        loader.load_each(pages, |page| {
            work_on(&page).with_context(|| format!("{}: page {}", name(), page.number))
        })?;
        self.finish_stacks()?;
        total.with_context(|| format!("{}: it has no such pages", name()))
    }

    /// The options with nothing left automatic, and regions with the inks if those are to be
    /// fitted.
    fn settle(&self, model: &Page, options: &Options) -> Result<(Options, Option<Regions>)> {
        let options = self.args.options_for(&model.image, options.clone())?;
        let modes = modeseek::filter(&model.image, &options)?;
        let mut inks = None;
        if self.args.colors().is_some() {
            inks = Some(self.args.styled(
                Regions::new(&model.image, &self.fine_regions(&modes)?)?,
                None,
            )?);
        }
        Ok((options.settings(modes.settings()), inks))
    }
}
