//! Reading the pages of an input, together with its mask and the images to measure.

use std::io::Read;
use std::num::NonZero;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use modeseek::io::{Output, Pages, Reader, apply_mask, count_pages, grid_difference};
use modeseek::{Options, Raster, Space, Warning};

use crate::inputs::{check_matched, is_pipe, is_stream, shown};
use crate::job::Job;
use crate::request::{PageChoice, Reading, Request};

/// One page of an input, masked and resized as the flags say.
#[derive(Clone)]
pub struct Page {
    /// The page number, counted from 1.
    pub number: usize,
    pub image: Raster,
    /// The further images that `--measure` takes statistics of in each region, each with the prefix
    /// of its column names.
    pub measured: Vec<(String, Raster)>,
    /// Width and height of the page before it was resized.
    original_size: [usize; 2],
}

impl Page {
    /// Shrinks the page's images so that their longer side has at most `side` pixels. With `None`
    /// they stay as they are.
    pub fn resized(mut self, side: Option<NonZero<usize>>) -> Self {
        let measured = self.measured.iter_mut().map(|(_, image)| image);
        for image in measured.chain([&mut self.image]) {
            *image = side.map_or_else(|| image.clone(), |side| image.resized(side));
        }
        self
    }

    /// Tells `output` the size that the page had before `--resize`, so that COCO annotations are
    /// scaled back to fit the input file.
    pub fn at_original_size(&self, output: Output) -> Output {
        match self.original_size {
            size if size == [self.image.width(), self.image.height()] => output,
            [width, height] => output.resized_from(width, height),
        }
    }
}

/// A callback that receives the path of a file and a warning about that file.
pub type Warn<'a> = &'a (dyn Fn(&Path, Warning) + Sync);

/// An image file or stream that is open for reading, and that is named in its errors and warnings.
struct OpenFile<'a> {
    path: &'a Path,
    pages: Pages<'static>,
    /// Whether the bytes come from a stream, so that `path` serves only as a name in messages.
    is_stream: bool,
    warn: Warn<'a>,
}

/// A source of bytes that is read in place of a file.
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

    /// Puts the input's name in front of the error in `result`, if the input is a stream. Errors
    /// about files already hold their path.
    fn named<T>(&self, result: modeseek::Result<T>) -> Result<T> {
        match self.is_stream {
            true => result.context(shown(self.path)),
            false => Ok(result?),
        }
    }

    /// Reads the page with this `number`, counted from 1, and passes on its warnings.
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

/// An image file that is read along with the input: its mask, or an image that `--measure` takes
/// statistics of. If it has several pages, each goes with the same page of the input. Otherwise its
/// one page serves all.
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

    /// Returns the image that goes with the input's page of this `number`.
    fn page(&mut self, number: usize) -> Result<Raster> {
        match self.has_pages && number > 1 {
            true => self.file.read(number),
            false => Ok(self.first.clone()),
        }
    }
}

/// Returns the reader for the input of `job`, and the one for its mask and the images to measure.
fn readers(job: &Job, request: &Request) -> [Reader; 2] {
    let reading = &request.reading;
    let plain = (reading.max_pixels.into_iter()).fold(Reader::new(), Reader::max_pixels);
    let reader = plain.clone().bands(&request.options.band_numbers());
    let mut reader = reading.nodata.into_iter().fold(reader, Reader::nodata);
    if job.is_of_batch {
        reader = reader.taking_parts();
    }
    [reader, plain]
}

/// Fails if the headers of the images that `job` reads show that it would fail. It decodes no
/// pixel, and leaves streams unread.
pub fn check_headers(job: &Job, request: &Request) -> Result<()> {
    check_matched(&job.input)?;
    let [reader, plain] = readers(job, request);
    if !is_stream(&job.input) {
        let mut pages = reader.open(&job.input)?;
        match request.reading.page {
            Some(_) => pages.expect(&request.reading.pages())?,
            None => job.check_holds_pages(pages.count())?,
        }
        pages.check_header()?;
    }
    for path in job.images().skip(1).filter(|path| !is_stream(path)) {
        (plain.open(path).and_then(Pages::check_header)).with_context(|| shown(&job.input))?;
    }
    Ok(())
}

/// The open files of one job, from which its pages are loaded.
pub struct Loader<'a> {
    job: &'a Job,
    reading: &'a Reading,
    reader: Reader,
    /// The input, or `None` if `--stack` takes its bands from several files.
    input: Option<OpenFile<'a>>,
    mask: Option<Companion<'a>>,
    measured: Vec<Companion<'a>>,
    warn: Warn<'a>,
}

impl<'a> Loader<'a> {
    /// Opens the files of `job`. If a `stream` is given, the input is read from it and not from the
    /// job's path.
    pub fn open(
        job: &'a Job,
        stream: Option<Stream>,
        request: &'a Request,
        warn: Warn<'a>,
    ) -> Result<Self> {
        if stream.is_none() {
            check_matched(&job.input)?;
        }
        let reading = &request.reading;
        let [reader, plain] = readers(job, request);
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
        loader.measured.iter().for_each(warn_of_fill_value);
        Ok(loader)
    }

    /// Returns the number of the input's pages, if they can be read in any order, as in a TIFF
    /// file, and so can those of its mask and its `--measure` images. Returns `None` otherwise.
    pub fn count(&self) -> Option<usize> {
        let mut companions = self.mask.iter().chain(&self.measured);
        let can_seek = companions
            .all(|companion| !companion.has_pages || companion.file.pages.count().is_some());
        self.input.as_ref()?.pages.count().filter(|_| can_seek)
    }

    /// Fails before any work if it is known already that the input, its mask or an image of
    /// `--measure` lacks one of the pages that `--page` asks for.
    pub fn expect_pages(&mut self) -> Result<()> {
        let mut pages = self.reading.pages();
        if let Some(input) = &mut self.input {
            let expected = input.pages.expect(&pages);
            input.named(expected)?;
            let count = input.pages.count().unwrap_or(*pages.start());
            pages = *pages.start()..=count.min(*pages.end());
        }
        for companion in self.mask.iter_mut().chain(&mut self.measured) {
            if companion.has_pages {
                (companion.file.pages.expect(&pages)).with_context(|| shown(&self.job.input))?;
            }
        }
        Ok(())
    }

    /// Whether a page follows the one that was loaded last.
    pub fn has_more(&mut self) -> Result<bool> {
        self.input.as_mut().map_or(Ok(false), OpenFile::has_more)
    }

    /// Fails if the input's mask or an image of `--measure` has several pages. Call it for an input
    /// of one page, where it would be unclear which of them to use.
    pub fn check_single(&self) -> Result<()> {
        let mut companions = self.mask.iter().chain(&self.measured);
        if let Some(companion) = companions.find(|companion| companion.has_pages) {
            bail!(
                "{} has one page, and {} has several; add --page 1 to take its first",
                shown(&self.job.input),
                shown(companion.file.path)
            );
        }
        Ok(())
    }

    /// Reads the page with this `number`, counted from 1, applies the mask, and resizes it.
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
        for ((prefix, _), companion) in job.measured.iter().zip(&mut self.measured) {
            let other = companion.page(number)?;
            if let Some(difference) = grid_difference(&image, &other) {
                bail!(
                    "{name} and {} cannot be measured together: {difference}; warp the second to the grid of the first",
                    shown(companion.file.path)
                );
            }
            measured.push((prefix.clone(), other));
        }
        let page = Page {
            number,
            original_size: [image.width(), image.height()],
            image,
            measured,
        };
        Ok(page.resized(self.reading.resize))
    }

    /// Reads the files of `--stack` as the bands of one image.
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

    /// Reports warnings as being about the job's input.
    fn pass_on(&self, warnings: Vec<String>) {
        for text in warnings {
            (self.warn)(&self.job.input, Warning::Reading(text));
        }
    }
}

/// Warns if an image of `--measure` seems to mark missing data with a value that it does not
/// declare, such as -9999. `--nodata` applies only to the input, so the advice is to declare it in
/// the file.
fn warn_of_fill_value(measured: &Companion) {
    if let Some(fill) = Options::new().space(Space::Raw).fill_in(&measured.first) {
        let text = format!(
            "many pixels hold {fill}, far from all other values, and are measured; \
             if it marks missing data, declare that in the file, as gdal_edit -a_nodata {fill} does"
        );
        (measured.file.warn)(measured.file.path, Warning::Reading(text));
    }
}
