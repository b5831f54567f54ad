//! The output formats, and which of them can hold each kind of result.

use std::path::Path;

use crate::error::{Error, Result};

/// The kind of result that an [`Output`](super::Output) holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Content {
    /// Any image. When saved from a pipeline, this is its [main picture](crate::Pipeline::picture).
    Image,
    /// The image after the mean shift filter.
    Smoothed,
    /// The input, with everything but the chosen objects made transparent.
    Cutout,
    /// The input, with the borders of the regions drawn on it.
    Outlines,
    /// One label per pixel.
    Labels,
    /// One row of measurements per region.
    Stats,
    /// One shape per region.
    Polygons,
    /// A paint-by-numbers sheet.
    Sheet,
    /// The cut-out's alpha, as a grey image.
    Matte,
}

/// A file format that can be written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Png,
    Jpeg,
    /// Netpbm: PGM for a grey image, and PPM for a colour one.
    Pnm,
    Ppm,
    Pgm,
    Tiff,
    WebP,
    Bmp,
    Gif,
    Npy,
    Csv,
    Json,
    Svg,
    Pdf,
    GeoJson,
    #[cfg_attr(not(feature = "geopackage"), expect(dead_code))]
    GeoPackage,
    /// The JSON annotations of a COCO data set.
    Coco,
}

impl Format {
    /// Whether GIS programs open the format as a raster, and therefore read sidecars with it.
    pub fn is_raster(self) -> bool {
        use Format::*;
        matches!(self, Png | Jpeg | Pnm | Ppm | Pgm | Tiff | WebP | Bmp | Gif)
    }

    /// Whether the format holds a picture as vector shapes.
    pub fn is_vector(self) -> bool {
        matches!(self, Self::Svg | Self::Pdf)
    }

    /// Whether the format belongs to the Netpbm family.
    pub fn is_pnm(self) -> bool {
        matches!(self, Self::Pnm | Self::Ppm | Self::Pgm)
    }

    /// Whether this format's encoder writes a placeholder for the file's checksum, which the caller
    /// must fill in once the file is complete. The encoders of SVG, PDF and GeoPackage fill in
    /// theirs themselves.
    pub fn needs_sealing(self) -> bool {
        self.is_raster() || matches!(self, Self::GeoJson | Self::Coco)
    }

    /// Whether a file of this format has no room for a checksum of itself. The checksum, by which
    /// an unedited output is recognised later, is then recorded in the user's state folder.
    pub fn needs_registering(self) -> bool {
        matches!(self, Self::Npy | Self::Csv | Self::Json)
    }
}

impl Content {
    /// Returns the kind of content that this one is written as: `Image` for a smoothed image, a
    /// cut-out or a matte, and otherwise the content itself.
    pub(super) fn as_written(self) -> Self {
        match self {
            Self::Smoothed | Self::Cutout | Self::Matte => Self::Image,
            other => other,
        }
    }

    /// Returns each extension that this content can be written under, with its format.
    fn formats(self) -> &'static [(&'static str, Format)] {
        use Format::*;
        match self {
            Self::Image | Self::Smoothed | Self::Cutout | Self::Matte | Self::Outlines => &[
                ("png", Png),
                ("jpg", Jpeg),
                ("jpeg", Jpeg),
                ("tif", Tiff),
                ("tiff", Tiff),
                ("webp", WebP),
                ("bmp", Bmp),
                ("gif", Gif),
                ("ppm", Ppm),
                ("pgm", Pgm),
                ("pnm", Pnm),
                ("npy", Npy),
            ],
            Self::Stats => &[("csv", Csv), ("json", Json)],
            Self::Polygons => &[
                ("svg", Svg),
                ("pdf", Pdf),
                ("geojson", GeoJson),
                #[cfg(feature = "geopackage")]
                ("gpkg", GeoPackage),
                ("json", Coco),
            ],
            Self::Sheet => &[("svg", Svg), ("pdf", Pdf)],
            Self::Labels => &[("png", Png), ("tif", Tiff), ("tiff", Tiff), ("npy", Npy)],
        }
    }

    /// Returns the format that the extension of `path` names for this content, or an error that
    /// lists the valid extensions.
    pub(super) fn format_for(self, path: &Path) -> Result<Format> {
        let extension = path.extension().unwrap_or_default();
        let formats = self.formats();
        for &(name, format) in formats {
            if extension.eq_ignore_ascii_case(name) {
                return Ok(format);
            }
        }
        let mut names: Vec<_> = formats.iter().map(|(name, _)| format!(".{name}")).collect();
        names.extend((self == Self::Image).then(|| ".svg, .pdf".into()));
        Err(Error::option(format!(
            "the extension picks the format, and must be one of {}",
            names.join(", ")
        )))
    }
}
