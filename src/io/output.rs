//! An output file, which appears whole or not at all.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use super::errors::{failed, in_file};
use super::format::{Content, Format};
use super::picture::Fit;
use super::{npy, shapes, table, tiff};
use crate::describe::Regions;
use crate::error::{Result, ensure};
use crate::raster::{Raster, SampleType, each_type};

/// A path whose extension names a format that holds the intended content.
///
/// Writing makes missing folders and replaces an existing file, whole or not at all.
#[derive(Debug, Clone)]
pub struct Output {
    path: PathBuf,
    content: Content,
    format: Format,
}

impl Output {
    /// Checks the extension. Nothing is written yet.
    pub fn new(path: impl Into<PathBuf>, content: Content) -> Result<Self> {
        let path = path.into();
        let format = content
            .format_for(&path)
            .map_err(|error| in_file(&path, &error))?;
        Ok(Self {
            path,
            content,
            format,
        })
    }

    /// Where it is written.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the results for `image` would lose in this format, as messages, or an error if they
    /// would mislead. Ask before the work is done.
    pub fn losses(&self, image: &Raster) -> Result<Vec<String>> {
        let unmarked = || {
            image.alpha.is_none()
                && image.mask().is_some_and(|mask| mask.contains(&false))
                && !image.samples_mark_no_data()
        };
        match (self.content, self.format) {
            (Content::Image | Content::Outlines, Format::Npy) if unmarked() => Ok(vec![
                ".npy cannot mark pixels with no data, so they are written as zero; set a no-data value"
                    .into(),
            ]),
            (_, Format::GeoJson) => Ok(Vec::from_iter(shapes::geojson_loss(image))),
            (Content::Image | Content::Outlines, Format::Npy | Format::Tiff)
            | (Content::Labels | Content::Stats | Content::Polygons, _) => Ok(Vec::new()),
            (Content::Outlines, format) => Ok(match Fit::new(format, image) {
                Ok(fit)
                    if image.is_rgb()
                        || image.metadata.white.is_some()
                        || image.sample_type() == SampleType::U8 =>
                {
                    fit.losses
                }
                _ => {
                    vec!["outlines are drawn on a copy stretched to 8-bit RGB; .tif keeps the samples".into()]
                }
            }),
            (Content::Image, format) => {
                Ok(Fit::new(format, image).map_err(|error| in_file(&self.path, &error))?.losses)
            }
        }
    }

    /// Writes a picture.
    pub fn write_image(&self, image: &Raster) -> Result<()> {
        self.write_picture(Content::Image, image)
    }

    /// Writes the input with the borders drawn on it. TIFF and `.npy` keep its samples. Other formats are for
    /// looking at, so there an image that is no photo is stretched to 8-bit RGB.
    pub fn write_outlines(&self, regions: &Regions) -> Result<()> {
        let keeps_samples = matches!(self.format, Format::Tiff | Format::Npy);
        self.write_picture(
            Content::Outlines,
            &if keeps_samples {
                regions.outlines()
            } else {
                regions.for_display()?.outlines()
            },
        )
    }

    fn write_picture(&self, content: Content, image: &Raster) -> Result<()> {
        self.write(content, |out| match self.format {
            Format::Npy => {
                let shape = [
                    image.height(),
                    image.width(),
                    image.bands() + usize::from(image.alpha.is_some()),
                ];
                each_type!(&*image.interleaved(), values => npy::write(out, shape, values))
            }
            Format::Tiff => tiff::write_image(out, image),
            format => Fit::new(format, image)?.write(out, image),
        })
    }

    /// Writes the measurements. JSON also lists each region's neighbours.
    pub fn write_stats(&self, regions: &Regions) -> Result<()> {
        self.write(Content::Stats, |out| {
            if self.format == Format::Csv {
                table::write_csv(out, regions)
            } else {
                table::write_json(out, regions)
            }
        })
    }

    /// Writes the polygons, which may stray `simplify` pixels: by default 1 in SVG, and 0 in GeoJSON.
    pub fn write_polygons(&self, regions: &Regions, simplify: Option<f64>) -> Result<()> {
        self.write(Content::Polygons, |out| match self.format {
            Format::Svg => shapes::write_svg(out, regions, simplify.unwrap_or(1.0)),
            _ => shapes::write_geojson(out, regions, simplify.unwrap_or(0.0)),
        })
    }

    /// Writes the labels: 16-bit in PNG, and otherwise 32-bit.
    pub fn write_labels(&self, regions: &Regions) -> Result<()> {
        let (image, labels) = (regions.image(), regions.labels());
        let (width, height, count) = (labels.width(), labels.height(), labels.count());
        self.write(Content::Labels, |out| match self.format {
            Format::Npy => npy::write(out, [height, width, 1], labels.as_slice()),
            Format::Tiff => tiff::write_labels(out, image, labels),
            format => {
                ensure!(
                    count <= u16::MAX.into(),
                    Io,
                    "{count} labels do not fit a 16-bit PNG; use .npy or .tif"
                );
                let narrow = Raster::new(
                    width,
                    height,
                    1,
                    labels
                        .as_slice()
                        .iter()
                        .map(|&label| label as u16)
                        .collect::<Vec<_>>(),
                )?;
                Fit::new(format, &narrow)?.write(out, &narrow)
            }
        })
    }

    fn write(
        &self,
        content: Content,
        encode: impl FnOnce(&mut BufWriter<AtomicWriteFile>) -> Result<()>,
    ) -> Result<()> {
        let write = || {
            ensure!(
                content == self.content,
                InvalidOption,
                "this output is for {:?}, not {content:?}",
                self.content
            );
            let unwritable =
                |cause: std::io::Error| failed(format_args!("cannot be written: {cause}"));
            std::fs::create_dir_all(self.path.parent().unwrap_or(Path::new("")))
                .map_err(unwritable)?;
            let mut out = BufWriter::with_capacity(
                1 << 16,
                AtomicWriteFile::open(&self.path).map_err(unwritable)?,
            );
            encode(&mut out)?;
            out.flush().map_err(unwritable)?;
            out.into_parts().0.commit().map_err(unwritable)
        };
        write().map_err(|error| in_file(&self.path, &error))
    }
}

/// The bytes of a PNG file, and what the picture lost in it.
pub fn encode_png(image: &Raster) -> Result<(Vec<u8>, Vec<String>)> {
    let (fit, mut bytes) = (Fit::new(Format::Png, image)?, Vec::new());
    fit.write(&mut bytes, image)?;
    Ok((bytes, fit.losses))
}
