//! Turns an image and its labels into results: painted images, outlines, palettes, measurements,
//! polygons, curves, printable sheets and cut-outs.
//!
//! Most of them are methods of [`Regions`]. A "paint" is what a pixel is filled with: its palette
//! colour if the regions have a palette, and otherwise the mean of its region. An "entry" is the
//! number of a palette colour, counted from 1.

pub(crate) mod curves;
mod cutout;
mod display;
mod emphasis;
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
pub(crate) use cutout::{Chooser, ClickGraph, Prompter};
pub use inks::StoredPalette;
pub use measure::Column;
pub use polygons::Polygon;
pub(crate) use trace::Tracing;

use crate::error::{Result, ensure};
use crate::lazy::Lazy;
use crate::options::{Palette, check};
use crate::raster::{Raster, Rect};
use crate::regions::Labels;
use curves::Curves;
use inks::Inks;

/// An image together with a segmentation of it, from which painted images, tables and shapes of its
/// regions are made.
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
    /// Mean of each band in each region, label by label and starting with label 0.
    means: Lazy<Vec<f64>>,
    /// Area in pixels below which a region has less weight when a palette is fitted. Such a region
    /// is under the minimum size, and was kept only as an important detail. With 0, no region loses
    /// weight.
    spot_area: f64,
    /// The palette and each region's entry in it, if the colours are limited.
    inks: Option<Inks>,
    /// Distance in pixels that smooth borders may stray, or `None` if the borders follow the
    /// pixels.
    tolerance: Option<f64>,
    curves: Lazy<Curves>,
    /// A finer segmentation that nests within this one, whose simplified borders the polygons
    /// reuse.
    finer: Option<Labels>,
    pub(crate) layout: Layout,
    /// Extra columns that are appended to the table of measurements.
    further_columns: Vec<(String, Column)>,
    /// Indices, from 0, of the bands in use. The first three are displayed as red, green and blue.
    bands: Vec<usize>,
}

/// Options for laying out regions with a palette in an SVG file or on a printed sheet.
#[derive(Clone, Copy, Default)]
#[cfg_attr(not(feature = "io"), expect(dead_code))]
pub(crate) struct Layout {
    /// Whether the SVG's layers, one for each colour, extend under the layers above them, and do
    /// not just lie side by side.
    pub is_stacked: bool,
    /// Whether the SVG leaves out the shapes that have the background's colour.
    pub drops_ground: bool,
    /// The page of the paint-by-numbers sheet that the regions were fitted to, if any.
    pub page: Option<PaperPage>,
}

/// The size of a printed page, and the scale of the image on it.
#[derive(Clone, Copy)]
pub(crate) struct PaperPage {
    /// Width and height in millimetres.
    pub size: [f64; 2],
    /// Millimetres per pixel.
    pub scale: f64,
}

impl Regions {
    /// Pairs an image with labels. The image need not be the one that was segmented, but must have
    /// its size.
    ///
    /// # Errors
    ///
    /// If the image and the labels differ in size.
    pub fn new(image: impl Into<Raster>, labels: &Labels) -> Result<Self> {
        let image = image.into();
        labels.check_fits(&image)?;
        Ok(Self {
            bands: image.every_band(),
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

    /// Fits a palette of at most `colors` colours, from 1 to 1024, and paints each region with the
    /// nearest. Small, distinct objects such as lips keep their colour. The labels do not change.
    ///
    /// # Errors
    ///
    /// If `colors` is out of that range.
    pub fn with_colors(self, colors: usize) -> Result<Self> {
        let inks = Inks::fitted(&self, check::colors(colors)?);
        Ok(self.with_inks(Some(inks)))
    }

    /// Paints the regions from a palette with one colour for each cluster of regions: the weighted
    /// mean of their colours. `clusters` and `weights` hold each region's cluster and weight, from
    /// label 1 on.
    pub(crate) fn with_clusters(self, clusters: &[usize], weights: &[f64]) -> Self {
        let inks = Inks::of_clusters(&self, clusters, weights);
        self.with_inks(Some(inks))
    }

    /// Replaces the palette and each region's colour in it, and drops the cached border curves,
    /// which depend on them.
    fn with_inks(self, inks: Option<Inks>) -> Self {
        let curves = Default::default();
        Self {
            inks,
            curves,
            ..self
        }
    }

    /// Takes over the palette of `other`, and each region's colour in it. `other` must have the
    /// same labels.
    pub(crate) fn inked_as(self, other: Self) -> Self {
        self.with_inks(other.inks)
    }

    /// Takes the palette from a traced drawing, whose shapes then also give the curves.
    pub(crate) fn with_tracing(self, tracing: Arc<Tracing>) -> Self {
        let inks = Inks::traced(&self, tracing);
        self.with_inks(Some(inks))
    }

    /// Paints each region with the nearest colour of the palette that the regions `model` have,
    /// such as those of an earlier video frame. If they have none, these get none either.
    ///
    /// `earlier` may hold each region's palette number in the previous frame, or 0. A region keeps
    /// that colour unless another is clearly nearer. Fails if the two images differ in bands or
    /// sample type.
    pub(crate) fn with_held_inks_of(self, model: &Self, earlier: &[usize]) -> Result<Self> {
        let kind = |image: &Raster| (image.bands(), image.sample_type());
        ensure!(
            model.inks.is_none() || kind(&self.image) == kind(&model.image),
            InvalidInput,
            "a palette fitted to {:?} cannot be used for {:?}; the bands and the sample type must match",
            model.image,
            self.image
        );
        let inks = model
            .inks
            .as_ref()
            .map(|inks| inks.applied_to(&self, model, earlier));
        Ok(self.with_inks(inks))
    }

    /// Paints each region with the colour of `palette` that is nearest to its displayed mean
    /// colour. The painted image is then 8-bit sRGB, whatever the input is. The labels do not
    /// change.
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

    /// Paints each region with the nearest colour of `palette`. `earlier` may hold each region's
    /// palette number in the previous video frame, or 0. To avoid flicker, a region keeps that
    /// colour unless another is clearly nearer.
    pub(crate) fn with_held_palette(self, palette: &Palette, earlier: &[usize]) -> Self {
        let inks = Inks::chosen(&self, palette, earlier);
        self.with_inks(Some(inks))
    }

    /// Returns each region's palette entry, starting with label 1. The slice is empty if there is
    /// no palette.
    pub(crate) fn ink_entries(&self) -> &[usize] {
        self.inks.as_ref().map_or(&[], Inks::entries)
    }

    /// Multiplies the colours of a palette that was fitted to the image by `gain`, to follow a fade
    /// in a video. A palette that the user gave stays as it is.
    pub(crate) fn light_inks(&mut self, gain: f64) {
        self.inks.iter_mut().for_each(|inks| inks.light(gain));
    }

    /// Adds colours to a palette that was fitted to the image, so that it also covers new objects
    /// in `other`, the regions of a later video frame. Once it has `most` colours, new ones replace
    /// old ones. `masses` are the weights of `other` if the palette is a poster's.
    pub(crate) fn admit_to_inks(&mut self, other: &Self, masses: Option<Vec<f64>>, most: usize) {
        if let Some(mut inks) = self.inks.take() {
            inks.admit(other, masses, self, most);
            self.inks = Some(inks);
        }
    }

    /// Returns the colours of a palette that was fitted to the image, one after another with a
    /// value for each band, from number 1 on. The slice is empty if there is no palette, or it was
    /// not fitted.
    pub(crate) fn fitted_paints(&self) -> &[f64] {
        let paints = self.inks.as_ref().and_then(Inks::paints);
        paints.map_or(&[], |paints| &paints[self.image.bands()..])
    }

    /// Makes the borders smooth: anti-aliased in the [painted](Self::painted) image, and Béziers in
    /// SVG.
    ///
    /// They stray about `simplify` pixels at most, and 1 is just enough to hide the pixels'
    /// staircase. Corners stay sharp, straight edges stay straight, and neighbours still fit
    /// exactly.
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

    /// Displays the first three of `bands`, numbered from 1, as red, green and blue in
    /// [`for_display`](Self::for_display) and [`display_colors`](Self::display_colors). An ordinary
    /// photo keeps its colours.
    ///
    /// # Errors
    ///
    /// If `bands` is empty, or names a band that the image lacks.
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
            bands: indices,
            ..self
        })
    }

    /// Returns the image that the regions are measured in.
    pub fn image(&self) -> &Raster {
        &self.image
    }

    /// Returns the label of each pixel.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// Crops to `area`, but keeps the means and the palette of the whole image, so that the crop is
    /// painted in the same colours.
    pub(crate) fn cropped(&self, area: &Rect) -> Self {
        self.means();
        Self {
            image: self.image.crop(area),
            labels: self.labels.crop(area).scattered(),
            curves: Default::default(),
            ..self.clone()
        }
    }

    /// Returns the mean of each band in each region, label by label and starting with label 0.
    pub(crate) fn means(&self) -> &[f64] {
        self.means
            .get_or(|| paint::means(&self.image, &self.labels))
    }

    /// Returns a label image of what each pixel is painted with: its palette entry if there is a
    /// palette, and otherwise its region.
    pub(crate) fn paint_labels(&self) -> Labels {
        let Some(inks) = &self.inks else {
            return self.labels.clone();
        };
        let table = Vec::from_iter([0].iter().chain(inks.entries()).map(|&entry| entry as u32));
        let fitted = || self.paints().len() / self.image.bands() - 1;
        let count = inks
            .palette()
            .map_or_else(fitted, |palette| palette.colors().len());
        self.labels.relabelled(&table, count).scattered()
    }

    /// Returns the colours that regions are filled with, one after another with a value for each
    /// band, from the unused number 0 on. They are the palette's if one was fitted to the image,
    /// and otherwise the regions' means, even if there is a given or traced palette.
    fn paints(&self) -> &[f64] {
        let fitted = self.inks.as_ref().and_then(Inks::paints);
        fitted.unwrap_or_else(|| self.means())
    }

    /// Returns the smooth borders, fitted on first use, or `None` if none were asked for.
    /// Neighbouring regions of one palette colour form one shape.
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
