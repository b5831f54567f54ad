//! An output file, which appears whole or not at all.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::errors::{in_file, io_failure};
use super::format::{Content, Format};
use super::picture::{Fit, check_holds};
use super::sink::Sink;
use super::whole_file::ReadWriteSeek;
use super::{
    checksum, coco, encode_sheet, encode_sheet_pdf, encode_svg, encoders, npy, shapes, sidecars,
    table, tiff,
};
use crate::describe::Regions;
use crate::error::{Error, Result, ensure};
use crate::raster::{Raster, SampleType, each_type};

/// A path whose extension names a format that holds the intended content. [`save`](Self::save)
/// takes that content from a pipeline, and the `write_` methods take what was made by hand.
///
/// Writing makes missing folders and replaces an existing file, whole or not at all. A symbolic
/// link stays, and its target is written. A GeoPackage keeps its other layers. A raster's stale
/// `.ovr`, `.aux.xml` and `.msk` are removed, and a place on a map that its format cannot hold goes
/// into a new `.aux.xml`. Ask [`is_own_output`](super::is_own_output) first, to spare other files.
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
    image_name: String,
    pub(super) jpeg_quality: u8,
    sink: Sink,
}

impl Output {
    /// Checks the extension. Nothing is written yet.
    ///
    /// # Errors
    ///
    /// If the extension names no format that holds this content.
    pub fn new(path: impl Into<PathBuf>, content: Content) -> Result<Self> {
        let path = path.into();
        // The painted picture as SVG is its shapes.
        let is_svg = path
            .extension()
            .is_some_and(|own| own.eq_ignore_ascii_case("svg"));
        let content = if content == Content::Image && is_svg {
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
            jpeg_quality: encoders::JPEG_QUALITY,
            sink: Sink::File,
        })
    }

    /// Names the image that the results are of. COCO annotations state that name.
    pub fn of_image(self, name: impl Into<String>) -> Self {
        Self {
            image_name: name.into(),
            ..self
        }
    }

    /// Writes no file, and keeps the bytes for [`finish`](Self::finish). Errors then name no path.
    pub fn in_memory(self) -> Self {
        Self {
            sink: Sink::Memory(Default::default()),
            ..self
        }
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
        Ok(Self {
            sink: Sink::Stack(Default::default()),
            ..self
        })
    }

    /// Ends an output [in pages](Self::in_pages), or returns what was written [in
    /// memory](Self::in_memory).
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn finish(&self) -> Result<Vec<u8>> {
        let finished = self.sink.finish(|out| self.complete(out, None));
        finished.map_err(|error| self.named(error))
    }

    fn named(&self, error: Error) -> Error {
        match self.sink {
            Sink::Memory(_) => error,
            _ => in_file(&self.path, error),
        }
    }

    /// Where it is written.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the results for `image` would lose in this format, as messages. Ask before the work is
    /// done.
    ///
    /// # Errors
    ///
    /// If the format cannot hold the image, or the result would mislead.
    pub fn losses(&self, image: &Raster) -> Result<Vec<String>> {
        let mut losses = match (self.content.as_written(), self.format) {
            (Content::Image | Content::Outlines, Format::Npy) => npy_losses(image),
            (Content::Image | Content::Outlines, Format::Tiff) => tiff::losses(image),
            (_, Format::GeoJson | Format::GeoPackage) => Vec::from_iter(shapes::place_loss(image)),
            (Content::Labels | Content::Stats | Content::Polygons | Content::Sheet, _) => {
                Vec::new()
            }
            (Content::Outlines, format) => {
                outline_losses(format, image).map_err(|error| self.named(error))?
            }
            (_, format) => Fit::new(format, image)
                .map_err(|error| self.named(error))?
                .into_losses(),
        };
        if self.drops_place(image) {
            losses.push("georeferencing is dropped; .tif keeps it".into());
        }
        Ok(losses)
    }

    /// Whether the image has a place on a map that neither the file nor a side file can state.
    fn drops_place(&self, image: &Raster) -> bool {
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

    /// Writes a picture.
    ///
    /// # Errors
    ///
    /// If this output is not for [`Content::Image`], its format cannot hold the image, or the file
    /// cannot be written.
    pub fn write_image(&self, image: &Raster) -> Result<()> {
        self.write_picture(Content::Image, image)
    }

    /// Writes the input with the borders drawn on it. TIFF and `.npy` keep its samples. Other
    /// formats are for looking at, so there an image that is no photo is stretched to 8-bit RGB.
    ///
    /// # Errors
    ///
    /// If this output is not for [`Content::Outlines`], its format cannot hold the image, or the
    /// file cannot be written.
    pub fn write_outlines(&self, regions: &Regions) -> Result<()> {
        let keeps_samples = matches!(self.format, Format::Tiff | Format::Npy);
        let mut outlines = if keeps_samples {
            regions.outlines()
        } else {
            regions.for_display().outlines()
        };
        outlines.metadata.geo = regions.image().metadata.geo.clone();
        self.write_picture(Content::Outlines, &outlines)
    }

    fn write_picture(&self, content: Content, image: &Raster) -> Result<()> {
        match self.format {
            Format::Tiff => self.write_tiff(content, |tiff, out| tiff.add_image(out, image)),
            Format::Npy => self.write(content, |out| {
                let channels = image.bands() + usize::from(image.alpha.is_some());
                let shape = [image.height(), image.width(), channels];
                each_type!(&*image.interleaved(), values => npy::write(out, shape, values))
            }),
            format => self.checked(content, || {
                let fitted = Fit::new(format, image)?.apply(image);
                self.sink.write(&self.path, |out| {
                    // Frames in a pipe keep the three-line header that simple readers expect.
                    if format.is_pnm() && self.is_in_memory() {
                        return encoders::encode_pnm(out, &fitted, false);
                    }
                    encoders::encode(out, format, self.jpeg_quality, &fitted)?;
                    self.complete(out, Some(&fitted))
                })
            }),
        }
    }

    /// A whole file, or in a stack its next page.
    fn write_tiff(
        &self,
        content: Content,
        add: impl FnOnce(&mut tiff::Writer, &mut dyn ReadWriteSeek) -> Result<()>,
    ) -> Result<()> {
        if let Sink::Stack(stack) = &self.sink {
            return self.checked(content, || stack.add_page(&self.path, add));
        }
        self.write(content, |out| {
            let mut writer = tiff::Writer::default();
            add(&mut writer, out)?;
            writer.finish(out)
        })
    }

    /// Writes the measurements. JSON also lists each region's neighbours.
    ///
    /// # Errors
    ///
    /// If this output is not for [`Content::Stats`], or the file cannot be written.
    pub fn write_stats(&self, regions: &Regions) -> Result<()> {
        self.write(Content::Stats, |out| {
            if self.format == Format::Csv {
                table::write_csv(out, regions)
            } else {
                table::write_json(out, regions)
            }
        })
    }

    /// Writes one table of all the rows of `parts`, which are measurements that outputs of the same
    /// format wrote [in memory](Self::in_memory). In CSV, a column that a part lacks is empty
    /// there.
    ///
    /// # Errors
    ///
    /// If this output is not for [`Content::Stats`], a part cannot be read, or the file cannot be
    /// written.
    pub fn write_joined_stats(
        &self,
        parts: impl Iterator<Item = std::io::Result<Vec<u8>>> + Clone,
    ) -> Result<()> {
        self.write(Content::Stats, |out| {
            let joined = match self.format {
                Format::Csv => table::join_csv(out, parts),
                _ => table::join_json(out, parts),
            };
            joined.map_err(io_failure)
        })
    }

    /// Writes the polygons, which may stray `simplify` pixels: by default 1 in SVG, and 0 in
    /// GeoJSON and GeoPackage. In `.json` they are COCO annotations, whose masks are exact.
    ///
    /// # Errors
    ///
    /// If this output is not for [`Content::Polygons`], [`Regions::polygons`] refuses `simplify`,
    /// or the file cannot be written.
    pub fn write_polygons(&self, regions: &Regions, simplify: Option<f64>) -> Result<()> {
        #[cfg(feature = "geopackage")]
        if self.format == Format::GeoPackage
            && !self.is_in_memory()
            && super::geopackage::has_other_layers(&self.path)
        {
            let update = || super::geopackage::update(&self.path, regions, simplify.unwrap_or(0.0));
            return self.checked(Content::Polygons, update);
        }
        self.write(Content::Polygons, |out| match self.format {
            Format::Svg => write_text(out, &encode_svg(regions, simplify)?),
            #[cfg(feature = "geopackage")]
            Format::GeoPackage => super::geopackage::write(out, regions, simplify.unwrap_or(0.0)),
            Format::Coco => coco::write(out, regions, &self.image_name),
            _ => shapes::write_geojson(out, regions, simplify.unwrap_or(0.0)),
        })
    }

    /// Writes the [paint-by-numbers sheet](encode_sheet).
    ///
    /// # Errors
    ///
    /// If this output is not for [`Content::Sheet`], the regions have no inks, or the file cannot
    /// be written.
    pub fn write_sheet(&self, regions: &Regions) -> Result<()> {
        self.write(Content::Sheet, |out| match self.format {
            Format::Pdf => out
                .write_all(&encode_sheet_pdf(regions)?)
                .map_err(io_failure),
            _ => write_text(out, &encode_sheet(regions)?),
        })
    }

    /// Writes the labels: 16-bit in PNG, and otherwise 32-bit.
    ///
    /// # Errors
    ///
    /// If this output is not for [`Content::Labels`], a PNG would need more than 65,535 labels, or
    /// the file cannot be written.
    pub fn write_labels(&self, regions: &Regions) -> Result<()> {
        let labels = regions.labels();
        let width = labels.width();
        let height = labels.height();
        self.check_label_count(labels.number(labels.count() as u32) as usize)?;
        let numbers = labels.numbers();
        match self.format {
            Format::Tiff => self.write_tiff(Content::Labels, |tiff, out| {
                tiff.add_labels(out, regions.image(), &numbers)
            }),
            Format::Npy => self.write(Content::Labels, |out| {
                npy::write(out, [height, width, 1], &numbers)
            }),
            _ => {
                let values = numbers.iter().map(|&label| label as u16);
                let mut narrow = Raster::new(width, height, 1, Vec::from_iter(values))?;
                narrow.metadata.geo = regions.image().metadata.geo.clone();
                self.write_picture(Content::Labels, &narrow.with_nodata(0.0))
            }
        }
    }

    fn write(
        &self,
        content: Content,
        encode: impl FnOnce(&mut dyn ReadWriteSeek) -> Result<()>,
    ) -> Result<()> {
        self.checked(content, || {
            self.sink.write(&self.path, |out| {
                encode(out)?;
                self.complete(out, None)
            })
        })
    }

    /// The last steps before a file appears. `placed` is a picture whose format cannot hold its
    /// place on a map.
    fn complete(&self, out: &mut dyn ReadWriteSeek, placed: Option<&Raster>) -> Result<()> {
        if self.format.is_sealed() {
            checksum::seal(out).map_err(io_failure)?;
        }
        if self.format.is_raster() && !self.is_in_memory() {
            sidecars::replace(&self.path, placed)?;
        }
        Ok(())
    }

    fn checked(&self, content: Content, write: impl FnOnce() -> Result<()>) -> Result<()> {
        let checked = || {
            ensure!(
                content == self.content.as_written(),
                InvalidOption,
                "this output is for {:?}, not {content:?}",
                self.content
            );
            write()
        };
        checked().map_err(|error| self.named(error))
    }
}

fn write_text(mut out: impl Write, text: &str) -> Result<()> {
    out.write_all(text.as_bytes()).map_err(io_failure)
}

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

/// What outlines lose in a format that is for looking at.
fn outline_losses(format: Format, image: &Raster) -> Result<Vec<String>> {
    let is_grey_photo = image.bands() == 1
        && (image.metadata.white.is_some() || image.sample_type() == SampleType::U8);
    let is_viewable = image.is_rgb() || is_grey_photo;
    if is_viewable && let Ok(fit) = Fit::new(format, image) {
        return Ok(fit.into_losses());
    }
    check_holds(format, image, 3)?;
    let loss = "outlines are drawn on a copy stretched to 8-bit RGB; .tif keeps the samples";
    Ok(vec![loss.into()])
}

/// The bytes of a PNG file, and what the picture lost in it.
///
/// # Errors
///
/// If PNG cannot hold the image's samples.
pub fn encode_png(image: &Raster) -> Result<(Vec<u8>, Vec<String>)> {
    let fit = Fit::new(Format::Png, image)?;
    let mut bytes = Vec::new();
    encoders::encode_png(&mut bytes, &fit.apply(image))?;
    Ok((checksum::sealed(bytes), fit.into_losses()))
}
