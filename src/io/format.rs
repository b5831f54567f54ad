//! Which formats hold which results.

use std::path::Path;

use crate::error::{Error, Result};

/// What an [`Output`](super::Output) holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Content {
    /// Any picture. Of a pipeline, its [main one](crate::Pipeline::picture).
    Image,
    /// The filtered picture.
    Smoothed,
    /// The input with all but the chosen things transparent.
    Cutout,
    /// The input with the borders drawn on it.
    Outlines,
    /// One label per pixel.
    Labels,
    /// One row of measurements per region.
    Stats,
    /// One shape per region.
    Polygons,
    /// A paint-by-numbers sheet.
    Sheet,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Png,
    Jpeg,
    /// PGM for grey and PPM for colour.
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
    Coco,
}

impl Format {
    /// Whether GIS programs take it for a raster, and so heed its side files.
    pub fn is_raster(self) -> bool {
        use Format::*;
        matches!(self, Png | Jpeg | Pnm | Ppm | Pgm | Tiff | WebP | Bmp | Gif)
    }

    pub fn is_pnm(self) -> bool {
        matches!(self, Self::Pnm | Self::Ppm | Self::Pgm)
    }

    /// Whether its encoder leaves a blank mark to be sealed.
    pub fn is_sealed(self) -> bool {
        self.is_raster() || matches!(self, Self::GeoJson | Self::Coco)
    }
}

impl Content {
    /// A picture that was made elsewhere can stand in for any of the pipeline's.
    pub(super) fn as_written(self) -> Self {
        match self {
            Self::Smoothed | Self::Cutout => Self::Image,
            other => other,
        }
    }

    fn formats(self) -> &'static [(&'static str, Format)] {
        use Format::*;
        match self {
            Self::Image | Self::Smoothed | Self::Cutout | Self::Outlines => &[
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
                ("geojson", GeoJson),
                #[cfg(feature = "geopackage")]
                ("gpkg", GeoPackage),
                ("json", Coco),
            ],
            Self::Sheet => &[("svg", Svg), ("pdf", Pdf)],
            Self::Labels => &[("png", Png), ("tif", Tiff), ("tiff", Tiff), ("npy", Npy)],
        }
    }

    pub(super) fn format_for(self, path: &Path) -> Result<Format> {
        let extension = path.extension().unwrap_or_default();
        let formats = self.formats();
        for &(name, format) in formats {
            if extension.eq_ignore_ascii_case(name) {
                return Ok(format);
            }
        }
        let mut names: Vec<_> = formats.iter().map(|(name, _)| format!(".{name}")).collect();
        names.extend((self == Self::Image).then(|| ".svg".into()));
        Err(Error::option(format!(
            "the extension picks the format, and must be one of {}",
            names.join(", ")
        )))
    }
}
