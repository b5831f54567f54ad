//! Converts the forms in which files store samples, such as packed depths, premultiplied alpha and
//! a transparent colour, to the form of a [`Raster`].

use std::sync::Arc;

use super::{NoDataValue, Raster, SampleType, Samples, Stored, each_type};

/// An alpha band that never reaches this opacity, on a scale from 0 to 1, is taken for a
/// mislabelled band of data such as near infrared, since a real image has something solid in it. It
/// is a heuristic; a larger value turns more alpha bands into data.
const MEASURED_OPACITY: f64 = 0.5;
/// An alpha band that may be mislabelled, as in a georeferenced file, can be taken for data such as
/// near infrared if it is partly transparent in more than one of this many pixels. It is a
/// heuristic; a larger value turns more alpha bands into data.
const PIXELS_PER_PARTIAL: usize = 4;

impl Samples {
    /// Returns each sample times `scale`, rounded to `sample_type`.
    pub fn scaled(&self, scale: f64, sample_type: SampleType) -> Self {
        Self::from_values(
            sample_type,
            (0..self.len()).map(|index| self.get(index) * scale),
        )
    }

    /// Reads `u16` samples as the bits of half-precision floats, and returns them as `f32`.
    pub(crate) fn widen_half_floats(&self) -> Self {
        let bits = u16::unwrap(self).unwrap_or_default();
        let widen = |&bits: &u16| half::f16::from_bits(bits).to_f32();
        Self::F32(bits.iter().map(widen).collect())
    }
}

impl Raster {
    /// Records that the unsigned samples and alpha use only `bits` bits of their type. The samples
    /// keep their values, and alpha is stretched to fill the type.
    ///
    /// The largest such value becomes white, except in an image of 8 bits or more that is not RGB:
    /// that is a measurement, which has no white.
    pub(crate) fn with_depth(mut self, bits: usize) -> Self {
        let has_white = bits < 8 || self.is_rgb();
        let largest = ((1u64 << bits) - 1) as f64;
        let sample_type = self.sample_type();
        let scale = sample_type.white() / largest;
        if scale != 1.0 {
            self.metadata.full_scale = has_white.then_some(largest);
            let stretched = |alpha: Arc<Samples>| Arc::new(alpha.scaled(scale, sample_type));
            self.alpha = self.alpha.map(stretched);
        }
        self
    }

    /// Divides the samples by alpha, for a file that stores them multiplied by it.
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

    /// Turns alpha, if there is any, into an ordinary last band.
    pub(crate) fn with_alpha_as_band(self) -> Self {
        Self {
            bands: self.bands + usize::from(self.alpha.is_some()),
            samples: self.interleaved(),
            alpha: None,
            ..self
        }
    }

    /// Turns alpha into an ordinary last band if it looks like a measurement. GDAL labels the
    /// fourth of four 8-bit bands as alpha even when it is near infrared.
    pub(crate) fn with_measured_alpha_as_band(self) -> Self {
        match self.alpha_looks_measured(self.metadata.geo.is_some()) {
            true => self.with_alpha_as_band(),
            false => self,
        }
    }

    /// Returns whether the alpha band looks like a measurement, such as near infrared, and not like
    /// transparency.
    ///
    /// It must take several partial values, and stay below half opacity everywhere. If the label
    /// `is_doubtful`, as in a georeferenced file, it is also enough that much of it is partial and
    /// noisy.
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
        let looks_measured = opacities().all(|opacity| opacity < MEASURED_OPACITY)
            || (is_doubtful && partial().count() > alpha.len() / PIXELS_PER_PARTIAL && is_rough());
        let varies = |first| partial().any(|opacity| opacity != first);
        looks_measured && partial().next().is_some_and(varies)
    }

    /// Records that the image holds only the file's bands with the `picked` indices. `None` means
    /// that it holds them all.
    pub(crate) fn picked_from_file(mut self, picked: Option<&[usize]>) -> Self {
        if let Some(picked) = picked {
            self.metadata.band_numbers = Some(picked.iter().map(|index| index + 1).collect());
            self.metadata.not_rgb = true;
        }
        self
    }

    /// Names the image's bands, given the `names` of all bands in its file. Does nothing if all
    /// those are empty.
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

    /// Masks the pixels that hold the no-data value in every band, and forgets that value. Call it
    /// before converting the samples, after which the value would no longer match.
    pub(crate) fn with_nodata_as_mask(mut self) -> Self {
        match self.nodata.take() {
            Some(nodata) => {
                let values = vec![nodata; self.bands];
                self.without_color(&values)
            }
            None => self,
        }
    }

    /// Masks the pixels whose bands equal `color`. Does nothing unless `color` has one value for
    /// each band.
    pub(crate) fn without_color(mut self, color: &[f64]) -> Self {
        fn differing<T: Stored>(values: &[T], color: &[f64]) -> Option<Vec<bool>> {
            let markers: Option<Vec<_>> = color
                .iter()
                .map(|&value| NoDataValue::<T>::new(Some(value)))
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
