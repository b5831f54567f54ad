//! Finishes a partly transparent image: crops it to its content, and composites it over a colour.

use std::sync::Arc;

use super::{Colors, Raster, Rect, Samples, Stored, each_type};
use crate::error::{Result, ensure};
use crate::parallel;

impl Raster {
    /// Returns whether the image looks like a grey or colour photo, and not like measurements.
    pub(crate) fn is_photo(&self) -> bool {
        matches!(self.bands, 1 | 3)
            && Colors::settled(
                self,
                super::Space::Raw,
                self.every_band(),
                self.mask.clone(),
            )
            .is_photo()
    }

    /// Returns the image cropped to the bounding box of the pixels that its mask keeps, with the
    /// georeferencing shifted to match. An image with no mask, or no such pixel, is unchanged.
    pub(crate) fn trimmed(&self) -> Self {
        let kept = self
            .mask()
            .map(|mask| Rect::around(mask, self.width, |&is_kept| is_kept));
        let Some(area) = kept.filter(|area| area.pixels() > 0) else {
            return self.clone();
        };
        let mut trimmed = self.crop(&area);
        let corner = [area.columns.start, area.rows.start].map(|at| at as f64);
        trimmed.metadata.geo = self
            .metadata
            .geo
            .as_ref()
            .map(|geo| Arc::new(geo.cropped(corner)));
        trimmed
    }

    /// Fails unless the image is a grey or colour photo, since only a photo can be composited over
    /// a background colour by [`Self::laid_on`].
    pub(crate) fn check_can_lie_on_color(&self) -> Result<()> {
        ensure!(
            self.is_photo(),
            InvalidOption,
            "`background` needs a grey or colour photo; give `white` if this is one"
        );
        Ok(())
    }

    /// Composites the image over an sRGB `color`, and returns the opaque result. A grey image
    /// becomes RGB unless the colour is grey too.
    pub(crate) fn laid_on(&self, color: [u8; 3]) -> Self {
        let is_grey = color == [color[0]; 3];
        let mut source = self.clone();
        if !is_grey {
            source.convert_to_srgb();
        }
        let bands = if is_grey { self.bands } else { 3 };
        let (white, opaque) = (self.white(), self.sample_type().white());
        let is_inverted = self.metadata.is_inverted;
        let valid = self.validity(&self.every_band());
        let mut samples = Samples::zeros(self.sample_type(), self.pixels() * bands);
        let line = |y: usize| {
            let mut stored_row = vec![0.0; self.width * self.bands];
            let mut alpha = vec![opaque; self.width];
            source.samples.read(y * stored_row.len(), &mut stored_row);
            self.alpha
                .iter()
                .for_each(|all| all.read(y * self.width, &mut alpha));
            let mut laid = Vec::with_capacity(self.width * bands);
            for (x, (pixel, alpha)) in stored_row.chunks_exact(self.bands).zip(alpha).enumerate() {
                let has_data = valid.as_ref().is_none_or(|valid| valid[y * self.width + x]);
                laid.extend((0..bands).map(|band| {
                    let behind = white * f64::from(color[band]) / 255.0;
                    let stored = pixel[band.min(self.bands - 1)];
                    let light = if is_inverted { white - stored } else { stored };
                    if has_data {
                        behind + alpha / opaque * (light - behind)
                    } else {
                        behind
                    }
                }));
            }
            laid
        };
        each_type!(&mut samples, values => parallel::for_chunks(values, self.width * bands, |y, row| {
            row.iter_mut().zip(line(y)).for_each(|(out, value)| *out = Stored::nearest(value));
        }));
        let mut laid = source.with_bands(bands, samples);
        (laid.alpha, laid.mask, laid.nodata) = (None, None, None);
        laid.metadata.is_inverted = false;
        laid
    }
}
