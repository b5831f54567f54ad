//! Labels to results.

pub(crate) mod curves;
mod cutout;
mod detail;
mod display;
mod inks;
pub(crate) mod inner;
pub(crate) mod measure;
mod outline;
mod paint;
mod paper;
pub(crate) mod polygons;
#[cfg(feature = "io")]
pub(crate) mod shapes;
#[cfg(feature = "io")]
pub(crate) mod sheet;
mod stretch;
mod swatches;
mod trace;

use std::fmt;
use std::sync::Arc;

pub use cutout::Cutout;
pub(crate) use cutout::{Chooser, Graph, Prompter};
pub(crate) use detail::Details;
pub use measure::Column;
pub use polygons::Polygon;
pub(crate) use trace::Tracing;

use crate::error::{Result, ensure};
use crate::options::{Palette, check};
use crate::raster::{Raster, Rect};
use crate::regions::Labels;
use crate::stage::Stage;
use curves::Curves;
use inks::Inks;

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
    means: Stage<Vec<f64>>,
    /// A smaller region is a spot of detail, and has little say in the inks.
    spot_area: f64,
    inks: Option<Inks>,
    /// How many pixels the curves may stray, if there are any.
    tolerance: Option<f64>,
    curves: Stage<Curves>,
    /// Labels that these join, whose simplified borders they take.
    finer: Option<Labels>,
    pub(crate) layout: Layout,
    /// Further columns of the table, which come last.
    further_columns: Vec<(String, Column)>,
    /// The bands that show as red, green and blue, from 0.
    shown_bands: [usize; 3],
}

/// How regions with inks are laid out in SVG and on a sheet.
#[derive(Clone, Copy, Default)]
#[cfg_attr(not(feature = "io"), expect(dead_code))]
pub(crate) struct Layout {
    pub is_stacked: bool,
    pub drops_ground: bool,
    pub page: Option<paper::Page>,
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
            spot_area: 0.0,
            inks: None,
            tolerance: None,
            curves: Default::default(),
            finer: None,
            layout: Layout::default(),
            further_columns: Vec::new(),
        })
    }

    /// Paints with at most `colors` colours, from 1 to 1024. Small, distinct things such as lips
    /// keep theirs. The labels stay as they are.
    ///
    /// # Errors
    ///
    /// If `colors` is out of that range.
    pub fn with_colors(self, colors: usize) -> Result<Self> {
        let inks = Inks::fitted(&self, check::colors(colors)?);
        Ok(self.with_inks(Some(inks)))
    }

    fn with_inks(self, inks: Option<Inks>) -> Self {
        let curves = Default::default();
        Self {
            inks,
            curves,
            ..self
        }
    }

    /// With the inks of the same regions under other means.
    pub(crate) fn inked_as(self, other: Self) -> Self {
        self.with_inks(other.inks)
    }

    /// With its inks, and its shapes for the curves.
    pub(crate) fn with_tracing(self, tracing: Arc<Tracing>) -> Self {
        let inks = Inks::traced(&self, tracing);
        self.with_inks(Some(inks))
    }

    /// The same, where a region keeps its `earlier` entry unless another is clearly nearer.
    pub(crate) fn with_held_inks_of(self, model: &Self, earlier: &[usize]) -> Result<Self> {
        let kind = |image: &Raster| (image.bands(), image.sample_type());
        ensure!(
            model.inks.is_none() || kind(&self.image) == kind(&model.image),
            InvalidInput,
            "the inks are those of {:?}, and do not suit {:?}",
            model.image,
            self.image
        );
        let inks = model
            .inks
            .as_ref()
            .map(|inks| inks.applied_to(&self, model, earlier));
        Ok(self.with_inks(inks))
    }

    /// Paints each region with the colour of `palette` that is nearest to how it shows. The painted
    /// picture is then in 8-bit sRGB, whatever the image is. The labels stay as they are.
    ///
    /// ```
    /// let image = modeseek::Raster::new(2, 1, 1, [30u8, 220])?;
    /// let regions = modeseek::segment(image, &modeseek::Options::new())?.regions().clone();
    /// let painted = regions.with_palette(&"#fe9, #003".parse()?).painted();
    /// assert_eq!(painted.samples::<u8>().unwrap(), [0, 0, 0x33, 0xff, 0xee, 0x99]);
    /// # Ok::<(), modeseek::Error>(())
    /// ```
    pub fn with_palette(self, palette: &Palette) -> Self {
        self.with_held_palette(palette, &[])
    }

    /// The same, where a region keeps its `earlier` entry unless another is clearly nearer.
    pub(crate) fn with_held_palette(self, palette: &Palette, earlier: &[usize]) -> Self {
        let inks = Inks::chosen(&self, palette, earlier);
        self.with_inks(Some(inks))
    }

    /// Each region's, from label 1 on. Empty without inks.
    pub(crate) fn ink_entries(&self) -> &[usize] {
        self.inks.as_ref().map_or(&[], Inks::entries)
    }

    /// Multiplies any fitted inks, as in a fade.
    pub(crate) fn light_inks(&mut self, gain: f64) {
        self.inks.iter_mut().for_each(|inks| inks.light(gain));
    }

    /// Changes fitted inks, of which there may be `most`, so that they also serve new things in `other`.
    pub(crate) fn admit_to_inks(&mut self, other: &Self, most: usize) {
        if let Some(mut inks) = self.inks.take() {
            inks.admit(other, self, most);
            self.inks = Some(inks);
        }
    }

    /// The samples of all fitted inks, from entry 1 on.
    pub(crate) fn fitted_paints(&self) -> &[f64] {
        let paints = self.inks.as_ref().and_then(Inks::paints);
        paints.map_or(&[], |paints| &paints[self.image.bands()..])
    }

    /// Makes the borders smooth: anti-aliased in the [painted](Self::painted) picture, and Béziers
    /// in SVG. They stray about `simplify` pixels at most, and 1 is just enough to hide the pixels'
    /// steps. Corners stay sharp, straight edges stay straight, and neighbours still fit exactly.
    ///
    /// # Errors
    ///
    /// If `simplify` is negative or not finite.
    pub fn with_curves(self, simplify: f64) -> Result<Self> {
        Ok(Self {
            tolerance: Some(check::not_negative("simplify", simplify)?),
            curves: Default::default(),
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
        let indices: Vec<usize> = bands
            .iter()
            .map_while(|&band| self.image.band_index(band))
            .collect();
        ensure!(
            !bands.is_empty() && indices.len() == bands.len(),
            InvalidOption,
            "the `bands` to show must be from 1 to {count}, not {bands:?}"
        );
        Ok(Self {
            shown_bands: display::first_three(&indices),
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

    /// An area of them, to be painted as the whole would be.
    pub(crate) fn cropped(&self, area: &Rect) -> Self {
        self.means();
        Self {
            image: self.image.crop(area),
            labels: self.labels.crop(area).scattered(),
            curves: Default::default(),
            ..self.clone()
        }
    }

    pub(crate) fn means(&self) -> &[f64] {
        self.means
            .get_or(|| paint::means(&self.image, &self.labels))
    }

    /// What each pixel is painted with: its ink's entry if there are inks, and else its region.
    pub(crate) fn paint_labels(&self) -> Labels {
        let Some(inks) = &self.inks else {
            return self.labels.clone();
        };
        let table = Vec::from_iter([0].iter().chain(inks.entries()).map(|&entry| entry as u32));
        let fitted = || self.paints().len() / self.image.bands() - 1;
        let count = inks.palette().map_or_else(fitted, |own| own.colors().len());
        self.labels.relabelled(&table, count).scattered()
    }

    /// For each of those paints, 0 included, its value in each band, unless it is a palette's colour.
    fn paints(&self) -> &[f64] {
        let fitted = self.inks.as_ref().and_then(Inks::paints);
        fitted.unwrap_or_else(|| self.means())
    }

    /// Around each [paint](Self::paint_labels), so that neighbours of one ink are one shape.
    pub(crate) fn curves(&self) -> Option<&Curves> {
        let tolerance = self.tolerance?;
        Some(
            self.curves
                .get_or(|| match self.inks.as_ref().and_then(Inks::tracing) {
                    Some(tracing) => tracing.curves(tolerance),
                    None => Curves::new(&self.paint_labels(), tolerance),
                }),
        )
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
