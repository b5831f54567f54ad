//! The stages from pixels to fine regions: modes, importance, and the relaxing of borders.

use std::sync::Arc;

use image::DynamicImage;

use super::Pipeline;
use crate::count;
use crate::describe::{Prompter, Regions, Tracing};
use crate::error::Result;
use crate::filter::{Modes, filter_settled};
use crate::importance::{Importance, scaled};
use crate::options::{DetailArea, FineMethod, PaletteChoice, Prompt, Stage};
use crate::raster::{Colors, Raster, SampleType, Space};
use crate::regions::{ImageCells, Labels, Superpixels};
use crate::relax::{Relaxation, ShapeColors, reduced};

#[expect(clippy::missing_errors_doc, reason = "the type's doc says it once")]
impl Pipeline {
    /// Returns the result of mean shift filtering: the mode, or peak of the density, to which each
    /// pixel climbs. The smoothed image shows the colours of these modes.
    pub fn modes(&self) -> Result<Modes> {
        let climb = || filter_settled(&self.input, &self.settings);
        Ok(self.cache.modes.get_or_try(climb)?.under(&self.settings))
    }

    /// Returns the full-size mean shift result from which regions are found and merged. It equals
    /// [`modes`](Self::modes), unless [only the regions](crate::Settings::has_fast_regions) use the
    /// fast, approximate filter while the smoothed image uses the exact one.
    pub fn region_modes(&self) -> Result<Modes> {
        if self.settings.has_fast_regions() == self.settings.is_fast() {
            return self.modes();
        }
        let settings = self.settings.for_regions();
        let climb = || filter_settled(&self.input, &settings);
        Ok(self.cache.fast_modes.get_or_try(climb)?.under(&settings))
    }

    /// Returns the mean shift result that the over-segmentation starts from. For a large photo it
    /// is that of a downscaled copy.
    pub(super) fn working_modes(&self) -> Result<Modes> {
        let settings = self.settings.for_working_image();
        if self.settings.zoom == 1 {
            return Ok(self.region_modes()?.under(&settings));
        }
        let climb = || {
            let image = self.image();
            let copy = reduced(
                &self.settings.colors_of(&image)?,
                self.settings.zoom,
                self.settings.range_of(0),
            );
            filter_settled(&copy, &settings)
        };
        Ok(self.cache.reduced_modes.get_or_try(climb)?.under(&settings))
    }

    /// Returns how much each pixel matters to a viewer, or `None` unless the settings ask to keep
    /// more detail in important parts, such as faces and lettering.
    pub(super) fn importance(&self) -> Result<Option<&Importance>> {
        let Some(areas) = &self.settings.detail else {
            return Ok(None);
        };
        let judge = || {
            let size = [self.input.width(), self.input.height()];
            let encoded = self.encoded_if(self.settings.has_detail_points())?;
            let prompter = encoded.cloned().map(Prompter::new);
            let object = |area: &DetailArea| match area {
                DetailArea::Prompt(click @ Prompt::Click { .. }) => {
                    Some(prompter.as_ref()?.choose(&[*click], size, 0))
                }
                _ => None,
            };
            let objects = Vec::from_iter(areas.iter().filter_map(object));
            let is_in = |area: &DetailArea, pixel: [usize; 2]| match area {
                DetailArea::Prompt(prompt @ Prompt::Box { .. }) => prompt.encloses(pixel, 0),
                DetailArea::Prompt(_) => objects.iter().any(|object| object[pixel] != 0),
                DetailArea::Mask(mask, _) => {
                    let [x, y] = scaled(pixel, size, [mask.width(), mask.height()]);
                    mask.samples.get(y * mask.width() + x) != 0.0
                }
            };
            let is_named = |pixel| areas.iter().any(|area| is_in(area, pixel));
            Importance::new(
                &self.image(),
                &self.settings.bands(),
                (!areas.is_empty()).then_some(&is_named),
                self.earlier_importance(),
            )
        };
        self.cache.carried.importance.get_or_try(judge).map(Some)
    }

    /// Returns the image traced as a drawing: its flat shapes and their colours.
    pub(super) fn tracing(&self) -> Result<&Arc<Tracing>> {
        self.cache.tracing.get_or_try(|| {
            let mut image = self.image();
            // In a drawing, 16 bits of grey are colours, and not measurements to be stretched.
            if (image.bands(), image.sample_type()) == (1, SampleType::U16) {
                image.metadata.white = Some(image.white());
            }
            let screen = image.for_screen(&self.settings.bands())?;
            Tracing::new(screen, &self.settings, self.progress()).map(Arc::new)
        })
    }

    /// Returns the fine regions: the over-segmentation that any cut then merges.
    pub fn fine(&self) -> Result<&Labels> {
        let find = || self.steady_labels(Stage::Fine, Self::fine_from_scratch);
        self.cache.fine.get_or_try(find)
    }

    /// Segments this image without regard to earlier frames.
    fn fine_from_scratch(&self) -> Result<Labels> {
        match self.settings.method {
            FineMethod::Trace => Ok(self.tracing()?.pixels.pieces()),
            FineMethod::Count => count::objects(
                &self.settings.colors_of(&self.image())?,
                self.settings.min_size,
                self.progress(),
            ),
            FineMethod::Superpixels { count, compactness } => Superpixels::new(count)?
                .compactness(compactness)?
                .progress(self.progress().clone())
                .labels(&self.region_modes()?),
            FineMethod::MeanShift if self.settings.relaxes || self.settings.keeps_detail() => {
                self.relaxed()
            }
            FineMethod::MeanShift => self.region_modes()?.labels(),
        }
    }

    /// Returns the mean shift regions after relaxation, which moves their borders to lower the
    /// error in colour plus the length of the borders. If it also fits a poster's palette, that is
    /// cached.
    fn relaxed(&self) -> Result<Labels> {
        let find_cells = || -> Result<_> {
            let modes = self.working_modes()?;
            Ok((ImageCells::new(&modes.field(), self.progress())?, modes))
        };
        let (found, importance) = rayon::join(find_cells, || self.importance());
        let ((cells, modes), importance, image) = (found?, importance?, self.image());
        let colors = match (&self.shared_palette, &self.settings.palette) {
            _ if !self.settings.has_poster_shapes() => ShapeColors::Own,
            (Some(shared), _) => ShapeColors::Shared(shared.paint_colors()),
            (_, PaletteChoice::Fitted(count)) => ShapeColors::Fitted(*count),
            (_, PaletteChoice::Given(palette)) => ShapeColors::Given(palette.colors().to_vec()),
            (_, PaletteChoice::None) => ShapeColors::Own,
        };
        // Raw data is never relaxed, but its small regions are weighed in the colours of a screen.
        let shown: Raster;
        let (working, full) = match self.settings.space {
            Space::Raw => {
                shown = DynamicImage::from(image.for_screen(&self.settings.bands())?).into();
                let colors = Colors::settled(&shown, Space::Lab, vec![0, 1, 2], None);
                (colors.clone(), colors)
            }
            _ => (modes.colors(), self.settings.colors_of(&image)?),
        };
        let relaxation = Relaxation {
            working: &working,
            full: &full,
            colors,
            settings: &self.settings,
            progress: self.progress(),
        };
        // Merging runs mostly on one thread, so the others prepare the tiles meanwhile.
        let (start, tiled) = rayon::join(
            || cells.labels(self.progress()),
            || relaxation.tiled(importance),
        );
        let relaxed = relaxation.run(&tiled, &start?)?;
        if let ShapeColors::Fitted(_) = relaxation.colors {
            let shapes = Regions::new(&image, &relaxed.labels)?;
            self.cache
                .poster_palette
                .get_or(|| shapes.with_clusters(&relaxed.clusters, &relaxed.masses));
        }
        Ok(relaxed.labels)
    }
}
