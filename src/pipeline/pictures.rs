//! The results that are images: the smoothed one, the painted one and the cut-out.

use std::sync::Arc;

use image::RgbaImage;

use super::Pipeline;
use crate::denoise::denoised;
use crate::describe::{Chooser, ClickGraph, Cutout, Prompter};
use crate::error::Result;
use crate::filter::filter_settled;
use crate::options::Picture;
use crate::raster::{Raster, SampleType};

#[expect(clippy::missing_errors_doc, reason = "the type's doc says it once")]
impl Pipeline {
    /// Returns the smoothed image, in which each pixel has the colour of its mean shift mode. If
    /// the [detail](crate::Options::detail) option is on, important parts such as faces are
    /// smoothed less.
    pub fn smoothed(&self) -> Result<Raster> {
        let smooth = || match self.steady_smoothed()? {
            Some(updated) => Ok(updated),
            None => self.smoothed_from_scratch(),
        };
        self.cache.carried.smoothed.get_or_try(smooth).cloned()
    }

    /// Smooths this image without regard to earlier frames.
    pub(super) fn smoothed_from_scratch(&self) -> Result<Raster> {
        let image = self.image();
        let smooth = || match self.denoises_on_pyramid() {
            true => denoised(&image, &self.settings.colors_of(&image)?, &self.settings),
            false => Ok(self.modes()?.smoothed()),
        };
        let (smoothed, importance) = rayon::join(smooth, || self.importance());
        let smoothed = smoothed?;
        let Some(importance) = importance? else {
            return Ok(smoothed);
        };
        let detailed = filter_settled(&self.input, &self.settings.for_detail())?;
        Ok(importance.blended(smoothed, &detailed.field()))
    }

    /// Returns whether the smoothed image comes from the multi-scale denoiser for colour photos,
    /// rather than from the modes of plain mean shift.
    pub(super) fn denoises_on_pyramid(&self) -> bool {
        self.settings.denoises && self.input.is_rgb() && self.settings.input.bands.is_none()
    }

    /// Returns the image with each region in its mean colour, or in its palette colour.
    pub fn painted(&self) -> Result<Raster> {
        match self.steady_painted()? {
            Some(updated) => Ok(updated.clone()),
            None => Ok(self.regions()?.painted()),
        }
    }

    /// Returns the main picture: the [painted](Self::painted) or the [smoothed](Self::smoothed)
    /// one, as [`Options::picture`](crate::Options::picture) or the preset chooses.
    pub fn picture(&self) -> Result<Raster> {
        match self.settings.picture() {
            Picture::Smoothed => self.smoothed(),
            Picture::Painted => self.painted(),
        }
    }

    /// Returns the selector that turns a click or a box into an object's mask. It uses the Segment
    /// Anything model if the options name one, and otherwise the graph of the regions.
    pub(super) fn chooser(&self) -> Result<&Chooser> {
        self.cache.chooser.get_or_try(|| {
            Ok(match self.encoded_if(true)? {
                Some(encoded) => Chooser::Model(Arc::new(Prompter::new(encoded.clone()))),
                None => Chooser::Regions(Arc::new(ClickGraph::new(&self.image(), self.tree()?)?)),
            })
        })
    }

    /// Returns the cut-out that the options' [clicks](crate::Options::keep), boxes and strokes
    /// choose. Without any, it keeps all objects on a plain background, and fails if the image has
    /// no such background.
    pub fn cutout(&self) -> Result<Cutout> {
        let blank = || {
            let valid = self.valid();
            valid.map(|valid| Cutout::blank(self.image(), self.settings.bands(), valid))
        };
        let chooser = self
            .settings
            .has_prompts()
            .then(|| self.chooser())
            .transpose()?;
        let blank = self.cache.blank_cutout.get_or_try(blank)?;
        let cutout = blank.marked(chooser.cloned(), self.settings.marks.clone());
        cutout.check().map(|()| cutout)
    }

    /// Returns the cut-out's alpha for each pixel, row by row, from 0 for dropped to 255 for kept.
    pub fn cutout_alpha(&self) -> Result<&[u8]> {
        let matte = || self.cutout()?.alpha(self.progress());
        Ok(self.cache.cutout_alpha.get_or_try(matte)?)
    }

    /// Returns the cut-out as an image with alpha. It is [trimmed](crate::Options::trim), centred on
    /// a [canvas](crate::Options::canvas), and laid on a [background](crate::Options::background),
    /// if the options say so.
    pub fn cutout_picture(&self) -> Result<Raster> {
        Ok(self.on_background(self.framed_cutout()?))
    }

    /// Returns the alpha of the [cut-out's picture](Self::cutout_picture) as an 8-bit grey image of
    /// the same size, which is white where it is kept. A background colour has no effect on it.
    pub fn matte(&self) -> Result<Raster> {
        Ok(self.framed_cutout()?.alpha_as_grey())
    }

    /// Returns the cut-out with alpha, trimmed and within its margin or on its canvas.
    fn framed_cutout(&self) -> Result<Raster> {
        let picture = self.cutout()?.picture_with(self.cutout_alpha()?);
        let framing = self.settings.output.framing;
        if !framing.crops() {
            return Ok(picture);
        }
        let trimmed = picture.trimmed();
        let [reduced, canvas] = framing.layout([trimmed.width(), trimmed.height()]);
        trimmed.reduced_to(reduced).centred_on(canvas)
    }

    /// Lays `picture` on the settings' background colour, if they have one.
    pub(crate) fn on_background(&self, picture: Raster) -> Raster {
        match self.settings.output.background {
            Some(color) => picture.laid_on(color),
            None => picture,
        }
    }

    /// Returns an image in 8-bit RGBA for display: the smoothed or the painted one that `result`
    /// names, or the input if it is `None`. An image that is not a photo has its contrast
    /// [stretched](Raster::for_screen), and its results get the same stretch.
    pub fn on_screen(&self, result: Option<Picture>) -> Result<&RgbaImage> {
        let cache = &self.cache;
        let input = || self.image().for_screen(&self.settings.bands());
        let smoothed = || self.for_screen(&self.smoothed()?);
        let painted = || self.for_screen(&self.painted()?);
        match result {
            None => cache.input_on_screen.get_or_try(input),
            Some(Picture::Smoothed) => cache.smoothed_on_screen.get_or_try(smoothed),
            Some(Picture::Painted) => cache.painted_on_screen.get_or_try(painted),
        }
    }

    /// Converts a picture that this pipeline gave to 8-bit RGBA. Unless it is in 8-bit grey or RGB
    /// already, it has the input's samples, and gets the input's contrast stretch.
    pub(crate) fn for_screen(&self, result: &Raster) -> Result<RgbaImage> {
        match result.sample_type() == SampleType::U8 && (result.bands() == 1 || result.is_rgb()) {
            true => result.for_screen(&[]),
            false => result.for_screen_as(Some(&self.image()), &self.settings.bands()),
        }
    }
}
