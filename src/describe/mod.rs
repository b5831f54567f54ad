//! Labels to results.

mod display;
mod measure;
mod outline;
mod paint;
mod palette;
mod polygons;
mod stretch;

use std::fmt;

pub use measure::Column;
pub use polygons::Polygon;

use crate::error::{Result, ensure};
use crate::raster::Raster;
use crate::regions::Labels;

/// An image together with labels for it: the source of every picture, table and shape of its
/// regions.
///
/// ```
/// use modeseek::{Column, Options, Raster};
///
/// let image = Raster::new(4, 2, 1, [0u8, 0, 0, 200, 0, 0, 0, 200])?;
/// let result = modeseek::segment(image, &Options::new())?;
///
/// assert_eq!(result.regions().stats()[1], ("area".to_owned(), Column::Integers(vec![6, 2])));
/// assert_eq!(result.regions().polygons(0.0)?[1].exterior(), [[3.0, 0.0], [4.0, 0.0], [4.0, 2.0], [3.0, 2.0], [3.0, 0.0]]);
/// # Ok::<(), modeseek::Error>(())
/// ```
#[derive(Clone)]
pub struct Regions {
    image: Raster,
    labels: Labels,
    /// Each band's mean for each label, 0 included.
    means: std::sync::OnceLock<Vec<f64>>,
    palette: Option<palette::Palette>,
    /// The bands that show as red, green and blue, from 0.
    shown_bands: [usize; 3],
}

impl Regions {
    /// The image need not be the one that was segmented, but must be of its size.
    ///
    /// # Errors
    ///
    /// If the image and the labels differ in size.
    pub fn new(image: impl Into<Raster>, labels: &Labels) -> Result<Self> {
        let image = image.into();
        labels.check_fits(&image)?;
        Ok(Self {
            shown_bands: display::first_three(&image.every_band()),
            image,
            labels: labels.clone(),
            means: Default::default(),
            palette: None,
        })
    }

    /// Paints with at most `colors` colours, from 1 to 1024, chosen by area. The labels stay as
    /// they are.
    ///
    /// # Errors
    ///
    /// If `colors` is out of that range.
    pub fn with_colors(self, colors: usize) -> Result<Self> {
        ensure!(
            (1..=palette::MOST_COLORS).contains(&colors),
            InvalidOption,
            "colors must be from 1 to {}, not {colors}",
            palette::MOST_COLORS
        );
        Ok(Self {
            palette: Some(palette::Palette::new(&self, colors)),
            ..self
        })
    }

    /// Shows the first three of these bands, numbered from 1, as red, green and blue in
    /// [`for_display`](Self::for_display) and [`display_colors`](Self::display_colors). A photo
    /// keeps its own colours.
    ///
    /// # Errors
    ///
    /// If there are none, or the image lacks one.
    pub fn with_display_bands(self, bands: &[usize]) -> Result<Self> {
        let count = self.image.bands();
        ensure!(
            !bands.is_empty() && bands.iter().all(|band| (1..=count).contains(band)),
            InvalidOption,
            "the bands to show must be from 1 to {count}, not {bands:?}"
        );
        Ok(Self {
            shown_bands: display::first_three(bands).map(|band| band - 1),
            ..self
        })
    }

    /// The image.
    pub fn image(&self) -> &Raster {
        &self.image
    }

    /// The region of each pixel.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    fn means(&self) -> &[f64] {
        self.means
            .get_or_init(|| paint::means(&self.image, &self.labels))
    }

    /// What each label is painted with, in each band.
    fn paints(&self) -> &[f64] {
        self.palette
            .as_ref()
            .map_or_else(|| self.means(), palette::Palette::paints)
    }
}

impl fmt::Debug for Regions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Regions")
            .field("image", &self.image)
            .field("labels", &self.labels)
            .finish_non_exhaustive()
    }
}
