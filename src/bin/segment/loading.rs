//! Reading an input, its mask and the images to measure, as the options say.

use std::collections::HashMap;
use std::io::Read;
use std::num::NonZero;
use std::ops::{ControlFlow, RangeInclusive};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use modeseek::Raster;
use modeseek::io::{Reader, apply_mask, count_pages, grid_difference};

use crate::args::Args;
use crate::inputs::is_pipe;
use crate::jobs::Job;

/// How the library's messages name a setting, and the flag for it.
const FLAGS: [(&str, &str); 4] = [
    ("`bands`", "--bands"),
    ("`max_pixels`", "--max-pixels"),
    ("`nodata`", "--nodata"),
    ("`page`", "--page"),
];

/// One picture to work on.
pub struct Page {
    /// From 1.
    pub number: usize,
    pub image: Raster,
    /// Each after the name of its columns.
    pub measured: Vec<(String, Raster)>,
}

/// Takes a file, and a warning about it.
type Warn<'a> = &'a (dyn Fn(&Path, String) + Sync);

pub struct Loader<'a> {
    job: &'a Job,
    args: &'a Args,
    warn: Warn<'a>,
    /// The masks and images to measure that serve every page.
    kept: HashMap<&'a Path, Raster>,
}

impl<'a> Loader<'a> {
    pub fn new(job: &'a Job, args: &'a Args, warn: Warn<'a>) -> Self {
        Self {
            job,
            args,
            warn,
            kept: HashMap::new(),
        }
    }

    fn plain_reader(&self) -> Reader {
        Reader::new().max_pixels(self.args.max_pixels)
    }

    fn reader(&self) -> Reader {
        let reader = self.plain_reader().bands(&self.args.bands());
        match self.args.nodata {
            Some(nodata) => reader.nodata(nodata),
            None => reader,
        }
    }

    /// Without a `page` the first is read, with a warning if there are more.
    pub fn load(&mut self, page: Option<NonZero<usize>>) -> Result<Page> {
        let reader = page.into_iter().fold(self.reader(), Reader::page);
        let input = &*self.job.input;
        let image = if self.job.further_bands.is_empty() {
            self.read(input, &reader)?
        } else {
            let paths: Vec<&Path> = [input]
                .into_iter()
                .chain(self.job.further_bands.iter().map(Path::new))
                .collect();
            let (image, warnings) = reader
                .read_stack(&paths)
                .map_err(|error| anyhow!(with_flags(&error.to_string())))?;
            self.pass_on(input, warnings);
            image
        };
        self.completed(image, page.map_or(1, usize::from))
    }

    /// Calls `visit` with one page after another, until it fails.
    pub fn load_each(
        &mut self,
        pages: RangeInclusive<usize>,
        mut visit: impl FnMut(Page) -> Result<()>,
    ) -> Result<()> {
        let input = &*self.job.input;
        let reader = self.reader();
        let mut outcome = Ok(());
        let take = |number, image, warnings| {
            self.pass_on(input, warnings);
            outcome = self.completed(image, number).and_then(&mut visit);
            if outcome.is_ok() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let read = if is_pipe(input) {
            reader.decode_pages(std::io::stdin(), pages, take)
        } else {
            reader.read_pages(input, pages, take)
        };
        outcome.and(read.map_err(|error| named(input, &error)))
    }

    fn completed(&mut self, mut image: Raster, number: usize) -> Result<Page> {
        let job = self.job;
        let name = job.input.display();
        if let Some(white) = self.args.white {
            image = image.with_white(white)?;
        }
        if let Some(path) = job.mask() {
            let page = self.args.pages().map(|_| number);
            let mask = self
                .companion(path, page)
                .with_context(|| format!("{name}: its mask"))?;
            let warnings;
            (image, warnings) = apply_mask(image, &mask)
                .with_context(|| format!("{name} with the mask {}", path.display()))?;
            self.pass_on(&job.input, warnings);
        }
        let mut measured = Vec::new();
        for (prefix, path) in &job.measured {
            let path = Path::new(path);
            let other = self
                .companion(path, Some(number))
                .with_context(|| format!("{name}: --measure"))?;
            if let Some(difference) = grid_difference(&image, &other) {
                bail!(
                    "{name} and {} cannot be measured together: {difference}; warp the second to the grid of the first",
                    path.display()
                );
            }
            measured.push((prefix.clone(), other));
        }
        Ok(Page {
            number,
            image,
            measured,
        })
    }

    /// A stack gives its `page`, and any other image serves every page.
    fn companion(&mut self, path: &'a Path, page: Option<usize>) -> Result<Raster> {
        if let Some(kept) = self.kept.get(path) {
            return Ok(kept.clone());
        }
        if let Some(page) = page
            .and_then(NonZero::new)
            .filter(|_| count_pages(path) > Some(1))
        {
            return self.read(path, &self.plain_reader().page(page));
        }
        let image = self.read(path, &self.plain_reader())?;
        self.kept.insert(path, image.clone());
        Ok(image)
    }

    fn read(&self, path: &Path, reader: &Reader) -> Result<Raster> {
        let result = if is_pipe(path) {
            let mut bytes = Vec::new();
            std::io::stdin()
                .read_to_end(&mut bytes)
                .context("standard input")?;
            reader.decode(bytes)
        } else {
            reader.read(path)
        };
        let (image, warnings) = result.map_err(|error| named(path, &error))?;
        self.pass_on(path, warnings);
        Ok(image)
    }

    fn pass_on(&self, path: &Path, warnings: Vec<String>) {
        for warning in warnings {
            (self.warn)(path, with_flags(&warning));
        }
    }
}

/// The file's name stays as it is, whatever it holds.
fn named(path: &Path, error: &modeseek::Error) -> anyhow::Error {
    let name = if is_pipe(path) {
        "standard input".into()
    } else {
        path.to_string_lossy()
    };
    let message = error.to_string();
    let cause = message
        .strip_prefix(&format!("{name}: "))
        .unwrap_or(&message);
    anyhow!("{name}: {}", with_flags(cause))
}

fn with_flags(message: &str) -> String {
    FLAGS
        .iter()
        .fold(message.to_owned(), |text, (setting, flag)| {
            text.replace(setting, flag)
        })
}
