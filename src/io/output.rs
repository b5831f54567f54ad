//! An output file: checks that a format suits a result, calls the encoder, and puts the file in
//! place atomically.

use std::fmt;
use std::io::{Cursor, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::drawing::encode_svg;
use super::errors::{in_file, io_failure};
use super::format::{Content, Format};
use super::guard::Guard;
use super::picture::{Conversion, check_holds};
use super::registry::Fingerprint;
use super::sheet::{encode_sheet, encode_sheet_pdf};
use super::whole_file::{ReadWriteSeek, WholeFile};
use super::{checksum, coco, encoders, npy, pdf, shapes, sidecars, table, tiff};
use crate::describe::Regions;
use crate::error::{Error, Result, ensure};
use crate::raster::{Raster, SampleType, each_type};

/// A file to write one result to. The extension of its path picks the format.
///
/// [`save`](Self::save) takes the result from a pipeline, and [`write_image`](Self::write_image)
/// takes any image. To save regions of your own, use [`Pipeline::of_labels`](crate::Pipeline::of_labels).
///
/// Writing makes missing folders, and replaces an existing file whole or not at all. A symbolic
/// link stays, and its target is written. A GeoPackage keeps its other layers. When a raster is
/// written, the `.ovr`, `.aux.xml` and `.msk` sidecars of its path are removed, and georeferencing
/// that the format cannot hold goes into a new `.aux.xml`. To spare files that were edited or that
/// other programs wrote, ask [`is_own_output`](super::is_own_output) first.
///
/// ```
/// use modeseek::io::{Content, Output};
///
/// let folder = tempfile::tempdir()?;
/// let output = Output::new(folder.path().join("stats.csv"), Content::Stats)?;
/// let image = modeseek::Raster::new(2, 1, 1, [0u8, 255])?;
/// output.save(&modeseek::Pipeline::new(image, &modeseek::Options::new())?)?;
/// assert_eq!(std::fs::read_to_string(output.path())?.lines().count(), 3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Output {
    path: PathBuf,
    pub(super) content: Content,
    pub(super) format: Format,
    /// The file name of the input image, which COCO annotations state as the image that they
    /// describe.
    image_name: String,
    /// Width and height of the input image before it was resized, if it was. COCO annotations are
    /// scaled back to this size.
    original_size: Option<[usize; 2]>,
    /// The quality of JPEG and WebP, from 1 to 100. With `None`, JPEG has its default, and WebP is
    /// lossless.
    pub(super) quality: Option<u8>,
    guard: Guard,
    sink: Sink,
}

/// Where the bytes of an [`Output`] go. Clones share the buffer or the open file.
#[derive(Clone)]
enum Sink {
    /// Each write makes a complete file.
    File,
    /// Each write replaces the bytes in this buffer.
    Memory(Arc<Mutex<Vec<u8>>>),
    /// Each write adds a page to a TIFF file, which is open from its first page on.
    Pages(Arc<Mutex<Option<(WholeFile, tiff::Writer)>>>),
}

impl fmt::Debug for Sink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        std::mem::discriminant(self).fmt(f)
    }
}

/// Locks a mutex, even if a thread panicked while holding it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Output {
    /// Creates an output for `content` at `path`. It only checks the extension, and writes nothing
    /// yet.
    ///
    /// # Errors
    ///
    /// If the extension names no format that holds this content.
    pub fn new(path: impl Into<PathBuf>, content: Content) -> Result<Self> {
        let path = path.into();
        // The painted picture as SVG or PDF is its shapes.
        let is_vector = (Content::Polygons.format_for(&path)).is_ok_and(Format::is_vector);
        let content = if content == Content::Image && is_vector {
            Content::Polygons
        } else {
            content
        };
        let format = content
            .format_for(&path)
            .map_err(|error| in_file(&path, error))?;
        Ok(Self {
            path,
            content,
            format,
            image_name: String::new(),
            original_size: None,
            quality: None,
            guard: Guard {
                overwrite: true,
                skip: false,
            },
            sink: Sink::File,
        })
    }

    /// Sets the file name of the input image, which COCO annotations state.
    pub fn of_image(mut self, name: impl Into<String>) -> Self {
        self.image_name = name.into();
        self
    }

    /// Sets the size of the input image before it was resized. COCO annotations are scaled back to
    /// that size, so that their masks fit the file named by [`of_image`](Self::of_image).
    pub fn resized_from(mut self, width: usize, height: usize) -> Self {
        self.original_size = Some([width, height]);
        self
    }

    /// Sets whether to overwrite, skip or fail if the output's path holds a file that is read-only,
    /// was edited, or was written by another program. That is checked at the moment when the
    /// finished output is moved to its path.
    #[doc(hidden)]
    pub fn guarded(self, guard: Guard) -> Self {
        Self { guard, ..self }
    }

    /// Makes the output keep its bytes for [`finish`](Self::finish), instead of writing a file.
    /// Errors then name no path.
    pub fn in_memory(self) -> Self {
        let sink = Sink::Memory(Arc::default());
        Self { sink, ..self }
    }

    /// Makes each write a further page of one TIFF file, which appears at [`finish`](Self::finish).
    /// A stack from ImageJ or OME keeps its calibration and its channels' names.
    ///
    /// # Errors
    ///
    /// If the format is not TIFF.
    pub fn in_pages(self) -> Result<Self> {
        ensure!(
            self.format == Format::Tiff,
            InvalidOption,
            "{}: only TIFF holds several pages",
            self.path.display()
        );
        let sink = Sink::Pages(Arc::default());
        Ok(Self { sink, ..self })
    }

    /// Completes a [multi-page TIFF](Self::in_pages) and moves it to its path, or returns the
    /// encoded bytes of an output that is [kept in memory](Self::in_memory). The bytes are empty
    /// for any other output.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn finish(&self) -> Result<Vec<u8>> {
        if let Sink::Pages(open) = &self.sink
            && let Some((mut file, writer)) = lock(open).take()
        {
            let finished = writer.finish(&mut file);
            (finished.and_then(|()| self.commit(file, None))).map_err(|error| self.named(error))?;
        }
        match &self.sink {
            Sink::Memory(bytes) => Ok(std::mem::take(&mut lock(bytes))),
            _ => Ok(Vec::new()),
        }
    }

    /// Puts the output's path in front of an error, unless no file is written.
    fn named(&self, error: Error) -> Error {
        match self.sink {
            Sink::Memory(_) => error,
            _ => in_file(&self.path, error),
        }
    }

    /// Returns the path that the output is written to.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns a warning for each property of `image` that its results would lose in this format.
    /// Fails if the format cannot hold the image at all, or the file would mislead.
    pub(super) fn losses(&self, image: &Raster) -> Result<Vec<String>> {
        let mut losses = match (self.content.as_written(), self.format) {
            (Content::Image | Content::Outlines, Format::Npy) => npy_losses(image),
            (Content::Image | Content::Outlines, Format::Tiff) => tiff::losses(image),
            (_, Format::GeoJson | Format::GeoPackage) => {
                Vec::from_iter(shapes::georeferencing_loss(image))
            }
            (Content::Labels | Content::Stats | Content::Polygons | Content::Sheet, _) => {
                Vec::new()
            }
            (Content::Outlines, format) => {
                outline_losses(format, image).map_err(|error| self.named(error))?
            }
            (_, format) => Conversion::new(format, image)
                .map_err(|error| self.named(error))?
                .losses(image),
        };
        if self.drops_georeferencing(image) {
            losses.push("the georeferencing is dropped; .tif keeps it".into());
        }
        Ok(losses)
    }

    /// Whether `image` has georeferencing that neither this format nor a sidecar can hold.
    fn drops_georeferencing(&self, image: &Raster) -> bool {
        let Some(geo) = &image.metadata.geo else {
            return false;
        };
        match self.format {
            Format::Tiff => false,
            Format::Npy => true,
            format => format.is_raster() && (self.is_in_memory() || geo.transform().is_none()),
        }
    }

    fn is_in_memory(&self) -> bool {
        matches!(self.sink, Sink::Memory(_))
    }

    /// Fails if this output is a 16-bit PNG of labels, and `count` is too large for it.
    pub(super) fn check_label_count(&self, count: usize) -> Result<()> {
        let is_narrow = (self.content, self.format) == (Content::Labels, Format::Png);
        ensure!(
            !is_narrow || count <= u16::MAX.into(),
            Io,
            "{}: {count} labels do not fit a 16-bit PNG; use .npy or .tif",
            self.path.display()
        );
        Ok(())
    }

    /// Writes an image, converted to what the format can hold.
    ///
    /// # Errors
    ///
    /// If this output is not for [`Content::Image`], its format cannot hold the image, or the file
    /// cannot be written.
    pub fn write_image(&self, image: &Raster) -> Result<()> {
        self.check_is_for(Content::Image)?;
        self.write_picture(image)
    }

    /// Returns the input with the borders of the regions drawn on it. TIFF and `.npy` keep the
    /// input's samples. Other formats are for viewing, so in those an image that is not a photo is
    /// stretched to 8-bit RGB, and the borders are those of polygons if `simplify` is over 0.
    pub(super) fn outlines(&self, regions: &Regions, simplify: f64) -> Raster {
        let keeps_samples = matches!(self.format, Format::Tiff | Format::Npy);
        let mut outlines = if keeps_samples {
            regions.outlines()
        } else {
            // The background joins first, so that the contrast stretch takes it in.
            regions
                .with_background_as_region()
                .for_display()
                .borders_drawn(simplify)
        };
        outlines.metadata.geo = regions.image().metadata.geo.clone();
        outlines
    }

    /// Writes `image` in this output's raster or array format.
    pub(super) fn write_picture(&self, image: &Raster) -> Result<()> {
        match self.format {
            Format::Tiff => self.write_tiff(|tiff, out| tiff.add_image(out, image)),
            Format::Npy => self.write(None, |out| {
                let channels = image.bands() + usize::from(image.alpha.is_some());
                let shape = [image.height(), image.width(), channels];
                each_type!(&*image.interleaved(), values => npy::write(out, shape, values))
            }),
            format => {
                let conversion =
                    Conversion::new(format, image).map_err(|error| self.named(error))?;
                let converted = conversion.apply(image);
                self.write(Some(&converted), |out| match format.is_pnm() {
                    true => encoders::encode_pnm(out, &converted, !self.is_bare_frame()),
                    false => encoders::encode(out, format, self.quality, &converted),
                })
            }
        }
    }

    /// Whether this is a PNM frame for a pipe. It gets no checksum, since simple readers expect a
    /// header of exactly three lines.
    fn is_bare_frame(&self) -> bool {
        self.format.is_pnm() && self.is_in_memory()
    }

    /// Calls `add` to encode one TIFF page. The page is the next of a multi-page file if the output
    /// was set up for that with `in_pages`, and otherwise a complete file.
    fn write_tiff(
        &self,
        add: impl FnOnce(&mut tiff::Writer, &mut dyn ReadWriteSeek) -> Result<()>,
    ) -> Result<()> {
        if let Sink::Pages(open) = &self.sink {
            let add_page = || {
                // The file is taken out, so that a page that fails discards it.
                let (mut file, mut writer) = match lock(open).take() {
                    Some(started) => started,
                    None => (WholeFile::open(&self.path)?, tiff::Writer::default()),
                };
                add(&mut writer, &mut file)?;
                *lock(open) = Some((file, writer));
                Ok(())
            };
            return add_page().map_err(|error| self.named(error));
        }
        self.write(None, |out| {
            let mut writer = tiff::Writer::default();
            add(&mut writer, out)?;
            writer.finish(out)
        })
    }

    /// Writes a table with one row of measurements per region. JSON also lists each region's
    /// neighbours.
    pub(super) fn write_stats(&self, regions: &Regions) -> Result<()> {
        self.write(None, |out| match self.format {
            Format::Csv => table::write_csv(out, regions),
            _ => table::write_json(out, regions),
        })
    }

    /// Joins several tables of measurements into one, and writes it. Each of `parts` holds the
    /// bytes that an output of the same format wrote [in memory](Self::in_memory). In CSV, a column
    /// that a part lacks is empty in that part's rows.
    ///
    /// # Errors
    ///
    /// If this output is not for [`Content::Stats`], a part cannot be read, or the file cannot be
    /// written.
    pub fn write_joined_stats(
        &self,
        parts: impl Iterator<Item = std::io::Result<Vec<u8>>> + Clone,
    ) -> Result<()> {
        self.check_is_for(Content::Stats)?;
        self.write(None, |out| {
            let joined = match self.format {
                Format::Csv => table::join_csv(out, parts),
                _ => table::join_json(out, parts),
            };
            joined.map_err(io_failure)
        })
    }

    /// Writes one shape per region. Its border may deviate from the pixel edges by `simplify`
    /// pixels: by default 1 in SVG and PDF, and 0 in GeoJSON and GeoPackage. A `.json` file gets COCO
    /// annotations, whose masks are always exact.
    pub(super) fn write_polygons(&self, regions: &Regions, simplify: Option<f64>) -> Result<()> {
        #[cfg(feature = "geopackage")]
        if self.format == Format::GeoPackage
            && !self.is_in_memory()
            && super::geopackage::has_other_layers(&self.path)
        {
            let may_replace = || self.guard.decide(&self.path);
            let simplify = simplify.unwrap_or(0.0);
            let updated = super::geopackage::update(&self.path, regions, simplify, may_replace);
            return updated.map_err(|error| self.named(error));
        }
        self.write(None, |out| match self.format {
            Format::Svg => write_bytes(out, encode_svg(regions, simplify)?),
            Format::Pdf => write_bytes(out, pdf::encode_shapes(regions, simplify)?),
            #[cfg(feature = "geopackage")]
            Format::GeoPackage => super::geopackage::write(out, regions, simplify.unwrap_or(0.0)),
            Format::Coco => match self.original_size {
                Some(size) => coco::write(
                    out,
                    &coco::scaled(regions.labels(), size)?,
                    &self.image_name,
                ),
                None => coco::write(out, regions.labels(), &self.image_name),
            },
            _ => shapes::write_geojson(out, regions, simplify.unwrap_or(0.0)),
        })
    }

    /// Writes the [paint-by-numbers sheet](encode_sheet).
    pub(super) fn write_sheet(&self, regions: &Regions) -> Result<()> {
        self.write(None, |out| match self.format {
            Format::Pdf => write_bytes(out, encode_sheet_pdf(regions)?),
            _ => write_bytes(out, encode_sheet(regions)?),
        })
    }

    /// Writes the label of each pixel, with 16 bits in PNG and 32 bits in other formats.
    pub(super) fn write_labels(&self, regions: &Regions) -> Result<()> {
        let labels = regions.labels();
        let (width, height) = (labels.width(), labels.height());
        self.check_label_count(labels.number(labels.count() as u32) as usize)?;
        let numbers = labels.numbers();
        match self.format {
            Format::Tiff => {
                self.write_tiff(|tiff, out| tiff.add_labels(out, regions.image(), &numbers))
            }
            Format::Npy => self.write(None, |out| npy::write(out, [height, width, 1], &numbers)),
            _ => {
                let values = numbers.iter().map(|&label| label as u16);
                let mut narrow = Raster::new(width, height, 1, Vec::from_iter(values))?;
                narrow.metadata.geo = regions.image().metadata.geo.clone();
                self.write_picture(&narrow.with_nodata(0.0))
            }
        }
    }

    /// Calls `encode` to write the output's bytes to its file or its buffer in memory, and then
    /// completes the file. `georeferenced` is the image being written, if the format needs a
    /// sidecar for its georeferencing.
    fn write(
        &self,
        georeferenced: Option<&Raster>,
        encode: impl FnOnce(&mut dyn ReadWriteSeek) -> Result<()>,
    ) -> Result<()> {
        let write = || {
            let Sink::Memory(bytes) = &self.sink else {
                let mut file = WholeFile::open(&self.path)?;
                encode(&mut file)?;
                return self.commit(file, georeferenced);
            };
            let mut out = Cursor::new(Vec::new());
            encode(&mut out)?;
            if self.format.needs_sealing() && !self.is_bare_frame() {
                checksum::seal(&mut out).map_err(io_failure)?;
            }
            *lock(bytes) = out.into_inner();
            Ok(())
        };
        write().map_err(|error| self.named(error))
    }

    /// Stores the checksum of an encoded file, and moves the file to its path, with a sidecar for
    /// the georeferencing of `georeferenced`. If a file that must not be replaced is there, the
    /// output is dropped or this fails, as the overwrite policy says.
    fn commit(&self, mut file: WholeFile, georeferenced: Option<&Raster>) -> Result<()> {
        if self.format.needs_sealing() {
            checksum::seal(&mut file).map_err(io_failure)?;
        } else if self.format.needs_registering() {
            file.rewind().map_err(io_failure)?;
            let fingerprint = Fingerprint::new(&self.path, &mut file).map_err(io_failure)?;
            fingerprint.register();
        }
        file.commit_if(|| {
            let may_replace = self.guard.decide(&self.path)?;
            if may_replace && self.format.is_raster() {
                sidecars::replace(&self.path, georeferenced)?;
            }
            Ok(may_replace)
        })
    }

    /// Fails unless this output was made for `content`.
    fn check_is_for(&self, content: Content) -> Result<()> {
        if content == self.content.as_written() {
            return Ok(());
        }
        let text = format!("this output is for {:?}, not {content:?}", self.content);
        Err(self.named(Error::option(text)))
    }
}

fn write_bytes(mut out: impl Write, bytes: impl AsRef<[u8]>) -> Result<()> {
    out.write_all(bytes.as_ref()).map_err(io_failure)
}

/// Returns a warning if `image` has pixels without data, and no value that marks them in an array.
fn npy_losses(image: &Raster) -> Vec<String> {
    let is_unmarked =
        image.needs_alpha_for_no_data() && image.mask().is_some_and(|mask| mask.contains(&false));
    if !is_unmarked {
        return Vec::new();
    }
    let loss =
        ".npy cannot mark pixels with no data, so they are written as zero; set a no-data value";
    vec![loss.into()]
}

/// Returns warnings about what `image`, with region borders drawn on it, loses when it is saved in
/// a format for viewing, such as PNG.
fn outline_losses(format: Format, image: &Raster) -> Result<Vec<String>> {
    let is_grey_photo = image.bands() == 1
        && (image.metadata.white.is_some() || image.sample_type() == SampleType::U8);
    let is_viewable = image.is_rgb() || is_grey_photo;
    if is_viewable && let Ok(conversion) = Conversion::new(format, image) {
        return Ok(conversion.losses(image));
    }
    check_holds(format, image, 3)?;
    let loss = "outlines are drawn on a copy stretched to 8-bit RGB; .tif keeps the samples";
    Ok(vec![loss.into()])
}
