//! From the forms in which files store samples to the form of a [`Raster`].

use std::sync::Arc;

use super::{Marker, Raster, SampleType, Samples, Stored, each_type};

impl Samples {
    /// Each sample times `scale`, rounded to a type.
    pub fn scaled(&self, scale: f64, sample_type: SampleType) -> Self {
        Self::from_values(
            sample_type,
            (0..self.len()).map(|index| self.get(index) * scale),
        )
    }
}

impl Raster {
    /// Says that the unsigned samples, alpha included, have only this many bits. They keep their
    /// values. Grey of more than 8 bits is a measurement, which has no white.
    pub(crate) fn with_depth(self, bits: usize) -> Self {
        let is_picture = bits < 8 || self.is_rgb();
        let mut image = self.with_full_scale(((1u64 << bits) - 1) as f64);
        image.metadata.full_scale.take_if(|_| !is_picture);
        image
    }

    /// Says which stored value is white, and opaque. Alpha is scaled to fill its type.
    pub(crate) fn with_full_scale(mut self, value: f64) -> Self {
        let sample_type = self.sample_type();
        let scale = sample_type.white() / value;
        if scale != 1.0 {
            self.metadata.full_scale = Some(value);
            self.alpha = self
                .alpha
                .map(|alpha| Arc::new(alpha.scaled(scale, sample_type)));
        }
        self
    }

    /// Undoes the multiplication of the samples by alpha.
    pub(crate) fn unpremultiplied(self) -> Self {
        let Some(alpha) = &self.alpha else {
            return self;
        };
        let sample_type = self.sample_type();
        let opaque = sample_type.white();
        let straight = |index: usize| match alpha.get(index / self.bands) {
            0.0 => 0.0,
            alpha => self.samples.get(index) * opaque / alpha,
        };
        let values = (0..self.samples.len()).map(straight);
        self.with_bands(self.bands, Samples::from_values(sample_type, values))
    }

    /// Makes alpha, if any, the last band.
    pub(crate) fn with_alpha_as_band(self) -> Self {
        Self {
            bands: self.bands + usize::from(self.alpha.is_some()),
            samples: self.interleaved(),
            alpha: None,
            ..self
        }
    }

    /// Makes alpha the last band if it looks measured. GDAL marks the fourth of four 8-bit bands as
    /// alpha, also when it is near infrared.
    pub(crate) fn with_measured_alpha_as_band(self) -> Self {
        match self.alpha_looks_measured(self.metadata.geo.is_some()) {
            true => self.with_alpha_as_band(),
            false => self,
        }
    }

    /// Whether alpha varies, and is nowhere half opaque or, if it `is_doubtful` anyway, much in between and rough.
    #[doc(hidden)]
    pub fn alpha_looks_measured(&self, is_doubtful: bool) -> bool {
        let Some(alpha) = &self.alpha else {
            return false;
        };
        let opaque = self.sample_type().white();
        let opacities = || (0..alpha.len()).map(|pixel| alpha.get(pixel) / opaque);
        let partial = || opacities().filter(|&opacity| opacity > 0.0 && opacity < 1.0);
        // A ramp or a feathered edge bends by its rounding alone, which is under a level of 255.
        let is_rough = || {
            let bend =
                |at: usize| (alpha.get(at - 1) - 2.0 * alpha.get(at) + alpha.get(at + 1)).abs();
            let is_partial = |at: usize| alpha.get(at) > 0.0 && alpha.get(at) < opaque;
            let inner = || {
                (0..alpha.len()).filter(|&at| {
                    (1..self.width - 1).contains(&(at % self.width))
                        && (at - 1..=at + 1).all(is_partial)
                })
            };
            inner().map(bend).sum::<f64>() >= inner().count() as f64 * opaque / 255.0
        };
        let looks_measured = opacities().all(|opacity| opacity < 0.5)
            || (is_doubtful && partial().count() > alpha.len() / 4 && is_rough());
        let varies = |first| partial().any(|opacity| opacity != first);
        looks_measured && partial().next().is_some_and(varies)
    }

    /// Says that its bands are those with these indices in the file.
    pub(crate) fn picked_from_file(mut self, picked: Option<&[usize]>) -> Self {
        if let Some(picked) = picked {
            self.metadata.band_numbers = Some(picked.iter().map(|index| index + 1).collect());
            self.metadata.not_rgb = true;
        }
        self
    }

    /// Takes its bands' names from those of all the file's bands, unless those are all empty.
    pub(crate) fn name_bands(&mut self, names: &[String]) {
        if names.iter().any(|name| !name.is_empty()) {
            let name = |band: usize| {
                names
                    .get(self.band_number(band) - 1)
                    .cloned()
                    .unwrap_or_default()
            };
            self.metadata.band_names = (0..self.bands).map(name).collect();
        }
    }

    /// Masks the pixels that hold the no-data value, so that the samples can be converted.
    pub(crate) fn with_nodata_as_mask(mut self) -> Self {
        match self.nodata.take() {
            Some(nodata) => {
                let values = vec![nodata; self.bands];
                self.without_color(&values)
            }
            None => self,
        }
    }

    /// Masks the pixels whose bands hold these values, one for each.
    pub(crate) fn without_color(mut self, color: &[f64]) -> Self {
        fn differing<T: Stored>(values: &[T], color: &[f64]) -> Option<Vec<bool>> {
            let markers: Option<Vec<_>> = color
                .iter()
                .map(|&value| Marker::<T>::new(Some(value)))
                .collect();
            let markers = markers?;
            let differs = |pixel: &[T]| {
                markers
                    .iter()
                    .zip(pixel)
                    .any(|(marker, &sample)| !marker.matches(sample))
            };
            Some(values.chunks_exact(color.len()).map(differs).collect())
        }
        if color.len() != self.bands {
            return self;
        }
        let valid = each_type!(&*self.samples, values => differing(values, color));
        if let Some(valid) = valid.filter(|valid| valid.contains(&false)) {
            self.narrow_mask(valid);
        }
        self
    }
}
