//! Reading an input, its mask and the images to measure, as the flags say.

use std::io::Read;
use std::num::NonZero;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use modeseek::io::{Pages, Reader, apply_mask, count_pages, grid_difference};
use modeseek::{Options, Raster, Space, Warning};

use crate::inputs::{is_pipe, shown};
use crate::job::Job;
use crate::request::{PageChoice, Reading, Request};

/// One picture to work on.
#[derive(Clone)]
pub struct Page {
    /// From 1.
    pub number: usize,
    pub image: Raster,
    /// Each after the name of its columns.
    pub measured: Vec<(String, Raster)>,
}

impl Page {
    /// With at most so many pixels along its longer side.
    pub fn resized(mut self, side: Option<NonZero<usize>>) -> Self {
        let measured = self.measured.iter_mut().map(|(_, image)| image);
        for image in measured.chain([&mut self.image]) {
            *image = side.map_or_else(|| image.clone(), |side| image.resized(side));
        }
        self
    }
}

/// Takes a file, and a warning about it.
pub type Warn<'a> = &'a (dyn Fn(&Path, Warning) + Sync);

/// An open file. Its errors name it.
struct OpenFile<'a> {
    path: &'a Path,
    pages: Pages<'static>,
    /// Its path is only a name.
    is_stream: bool,
    warn: Warn<'a>,
}

/// Bytes that stand in for a file.
pub type Stream = Box<dyn Read>;

impl<'a> OpenFile<'a> {
    fn open(
        path: &'a Path,
        stream: Option<Stream>,
        reader: &Reader,
        warn: Warn<'a>,
    ) -> Result<Self> {
        let stream = stream.or_else(|| is_pipe(path).then(|| Box::new(std::io::stdin()) as Stream));
        Ok(Self {
            path,
            is_stream: stream.is_some(),
            pages: match stream {
                Some(stream) => reader.open_stream(stream).context(shown(path))?,
                None => reader.open(path)?,
            },
            warn,
        })
    }

    fn named<T>(&self, result: modeseek::Result<T>) -> Result<T> {
        match self.is_stream {
            true => result.context(shown(self.path)),
            false => Ok(result?),
        }
    }

    fn read(&mut self, number: usize) -> Result<Raster> {
        let read = self.pages.read(number);
        let (image, warnings) = self.named(read)?;
        for warning in warnings {
            (self.warn)(self.path, warning);
        }
        Ok(image)
    }

    fn has_more(&mut self) -> Result<bool> {
        let has_more = self.pages.has_more();
        self.named(has_more)
    }
}

/// A mask or an image to measure. One with several pages goes page by page, and any other serves
/// every page.
struct Companion<'a> {
    file: OpenFile<'a>,
    first: Raster,
    has_pages: bool,
}

impl<'a> Companion<'a> {
    fn open(path: &'a Path, reader: &Reader, warn: Warn<'a>) -> Result<Self> {
        let mut file = OpenFile::open(path, None, reader, warn)?;
        Ok(Self {
            first: file.read(1)?,
            has_pages: file.has_more()?,
            file,
        })
    }

    fn page(&mut self, number: usize) -> Result<Raster> {
        match self.has_pages && number > 1 {
            true => self.file.read(number),
            false => Ok(self.first.clone()),
        }
    }
}

pub struct Loader<'a> {
    job: &'a Job,
    reading: &'a Reading,
    reader: Reader,
    /// `None` if several files are its bands.
    input: Option<OpenFile<'a>>,
    mask: Option<Companion<'a>>,
    measured: Vec<Companion<'a>>,
    warn: Warn<'a>,
}

impl<'a> Loader<'a> {
    /// The input is read from the `stream`, if there is one.
    pub fn open(
        job: &'a Job,
        stream: Option<Stream>,
        request: &'a Request,
        warn: Warn<'a>,
    ) -> Result<Self> {
        let reading = &request.reading;
        let plain = (reading.max_pixels.into_iter()).fold(Reader::new(), Reader::max_pixels);
        let reader = plain.clone().bands(&request.options.band_numbers());
        let mut reader = reading.nodata.into_iter().fold(reader, Reader::nodata);
        if job.is_of_batch {
            reader = reader.taking_parts();
        }
        let is_alone = job.further_bands.is_empty();
        let input = is_alone.then(|| OpenFile::open(&job.input, stream, &reader, warn));
        let input = input.transpose()?;
        let open = |path: &'a Path, role: &str| {
            Companion::open(path, &plain, warn)
                .with_context(|| format!("{}: {role}", shown(&job.input)))
        };
        let measured = job.measured.iter();
        let measured = measured.map(|(_, path)| open(path.as_ref(), "--measure"));
        let loader = Self {
            job,
            reading,
            reader,
            input,
            mask: job.mask().map(|path| open(path, "its mask")).transpose()?,
            measured: measured.collect::<Result<_>>()?,
            warn,
        };
        loader.measured.iter().for_each(doubt_fill);
        Ok(loader)
    }

    /// The number of pages, if they can be read in any order.
    pub fn count(&self) -> Option<usize> {
        let mut companions = self.mask.iter().chain(&self.measured);
        let can_seek = companions.all(|own| !own.has_pages || own.file.pages.count().is_some());
        self.input.as_ref()?.pages.count().filter(|_| can_seek)
    }

    /// Refuses what shows already: that the input or a companion lacks one of the wanted pages.
    pub fn expect_pages(&mut self) -> Result<()> {
        let mut pages = self.reading.pages();
        if let Some(input) = &mut self.input {
            let expected = input.pages.expect(&pages);
            input.named(expected)?;
            let count = input.pages.count().unwrap_or(*pages.start());
            pages = *pages.start()..=count.min(*pages.end());
        }
        for own in self.mask.iter_mut().chain(&mut self.measured) {
            if own.has_pages {
                (own.file.pages.expect(&pages)).with_context(|| shown(&self.job.input))?;
            }
        }
        Ok(())
    }

    /// Whether a page follows the one that was loaded last.
    pub fn has_more(&mut self) -> Result<bool> {
        self.input.as_mut().map_or(Ok(false), OpenFile::has_more)
    }

    /// For an input of one page, which no page of a companion belongs to more than another.
    pub fn check_single(&self) -> Result<()> {
        let mut companions = self.mask.iter().chain(&self.measured);
        if let Some(own) = companions.find(|own| own.has_pages) {
            bail!(
                "{} has one page, and {} has several; add --page 1 to take its first",
                shown(&self.job.input),
                shown(own.file.path)
            );
        }
        Ok(())
    }

    pub fn load(&mut self, number: usize) -> Result<Page> {
        let job = self.job;
        let name = shown(&job.input);
        let mut image = match &mut self.input {
            Some(input) => input.read(number)?,
            None => self.read_bands()?,
        };
        if let Some(mask) = &mut self.mask {
            let context = format!("{name} with the mask {}", shown(mask.file.path));
            let warnings;
            (image, warnings) = apply_mask(image, &mask.page(number)?).context(context)?;
            self.pass_on(warnings);
        }
        let mut measured = Vec::new();
        for ((prefix, _), own) in job.measured.iter().zip(&mut self.measured) {
            let other = own.page(number)?;
            if let Some(difference) = grid_difference(&image, &other) {
                bail!(
                    "{name} and {} cannot be measured together: {difference}; warp the second to the grid of the first",
                    shown(own.file.path)
                );
            }
            measured.push((prefix.clone(), other));
        }
        let page = Page {
            number,
            image,
            measured,
        };
        Ok(page.resized(self.reading.resize))
    }

    fn read_bands(&self) -> Result<Raster> {
        let further = self.job.further_bands.iter().map(Path::new);
        let paths = Vec::from_iter([&*self.job.input].into_iter().chain(further));
        let mut reader = self.reader.clone();
        if let Some(PageChoice::One(page)) = self.reading.page {
            reader = reader.page(page);
        }
        for path in paths.iter().filter(|_| self.reading.page.is_none()) {
            ensure!(
                count_pages(path) <= Some(1),
                "{}: it has several pages, and --stack takes one of each file; pick it with --page",
                path.display()
            );
        }
        let (image, warnings) = reader.read_stack(&paths)?;
        self.pass_on(warnings);
        Ok(image)
    }

    fn pass_on(&self, warnings: Vec<String>) {
        for text in warnings {
            (self.warn)(&self.job.input, Warning::Reading(text));
        }
    }
}

/// `--nodata` is the input's, so the remedy lies in the file.
fn doubt_fill(measured: &Companion) {
    if let Some(fill) = Options::new().space(Space::Raw).fill_in(&measured.first) {
        let text = format!(
            "many pixels hold {fill}, far from all other values, and are measured; \
             if it marks missing data, declare that in the file, as gdal_edit -a_nodata {fill} does"
        );
        (measured.file.warn)(measured.file.path, Warning::Reading(text));
    }
}
