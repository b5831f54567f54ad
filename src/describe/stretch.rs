//! Contrast stretching, so that an image that is not a photo can be shown on a screen.

use image::RgbaImage;

use super::Regions;
use super::display::{DisplayLimits, first_three, share};
use crate::error::Result;
use crate::parallel;
use crate::raster::{Raster, SampleType, Samples, Stored, check_shape, each_type};
use crate::regions::Labels;

/// A contrast stretch clips one in this many samples to black, and as many to white, so that a few
/// hot pixels do not darken the rest. A larger value gives less contrast. Set by hand.
const SAMPLES_PER_CLIPPED: usize = 200;
/// Approximate number of pixels from which the percentiles of a contrast stretch are computed. A
/// larger value is more precise and slower. Set by hand.
const PIXELS_SURVEYED: usize = 1 << 18;

impl Raster {
    /// Converts the image to 8-bit sRGB for a screen, transparent where it has no data.
    ///
    /// An image that is not a photo is stretched as in [`Regions::for_display`]. It shows the first
    /// three of `bands`, numbered from 1, or its own first three if `bands` is empty.
    ///
    /// # Errors
    ///
    /// If the image is empty, or lacks one of the bands.
    pub fn for_screen(&self, bands: &[usize]) -> Result<RgbaImage> {
        self.for_screen_as(None, bands)
    }

    /// Converts the image to 8-bit sRGB for a screen, with a contrast stretch unless it is a photo,
    /// as [`for_screen`](Self::for_screen) does. If `input` is given, the stretch takes its black
    /// and white values from that image, so that a result and its input can be compared.
    pub(crate) fn for_screen_as(&self, input: Option<&Self>, bands: &[usize]) -> Result<RgbaImage> {
        let regions = self.strips(bands)?;
        let stretch = match input {
            Some(input) => input.strips(bands)?.stretch(),
            None => regions.stretch(),
        };
        let has_data = |pixel: usize| regions.labels.as_slice()[pixel] != 0;
        let alpha = regions.alpha_levels();
        let alpha = alpha.as_ref().and_then(u8::unwrap);
        let mut shown = regions.stretched(stretch).image;
        shown.convert_to_srgb();

        let mut screen = RgbaImage::new(self.width() as u32, self.height() as u32);
        let scale = 255.0 / shown.white();
        let bands = shown.bands();
        each_type!(&*shown.samples, values => parallel::for_chunks(&mut screen, 4, |pixel, out| {
            let level = |band: usize| u8::nearest(scale * values[pixel * bands + band.min(bands - 1)].to_f64());
            let opacity = alpha.map_or(u8::MAX * u8::from(has_data(pixel)), |alpha| alpha[pixel]);
            out.copy_from_slice(&[level(0), level(1), level(2), opacity]);
        }));
        Ok(screen)
    }

    /// Divides an image that has no segmentation into horizontal strips, and returns them as
    /// regions. Their mean colours then decide whether it is displayed as a photo or with a
    /// contrast stretch. `bands` are the numbers of the bands to display.
    fn strips(&self, bands: &[usize]) -> Result<Regions> {
        const STRIPS: usize = 256;
        check_shape(self.width(), self.height(), self.bands())?;
        let valid = self.validity(&self.every_band());
        let has_data = |pixel: usize| valid.as_ref().is_none_or(|valid| valid[pixel]);
        let strip_len = self.pixels().div_ceil(STRIPS);
        let strip = |pixel: usize| (1 + pixel / strip_len) as u32 * u32::from(has_data(pixel));
        let strips = parallel::tabulate(self.pixels(), strip);
        let labels = Labels::from_parts(self.width(), self.height(), STRIPS, strips);
        let regions = Regions::new(self, &labels)?;
        match bands {
            [] => Ok(regions),
            _ => regions.with_display_bands(bands),
        }
    }
}

impl Regions {
    /// Returns these regions on an image that is fit for viewing. A photo stays as it is. Of any
    /// other image, three bands are stretched to 8-bit RGB, clipping 0.5% of each at either end.
    pub fn for_display(&self) -> Self {
        self.stretched(self.stretch())
    }

    /// Returns the sample values that a contrast stretch maps to black and to white in each band,
    /// or `None` if the image can be displayed as it is.
    fn stretch(&self) -> Option<DisplayLimits> {
        (!self.shows_as_it_is()).then(|| self.sample_limits())
    }

    /// Returns these regions, without their palette, on an 8-bit RGB copy of the image. `stretch`
    /// gives the sample values of each band that become black and white. With `None`, returns the
    /// regions unchanged.
    fn stretched(&self, stretch: Option<DisplayLimits>) -> Self {
        let Some(limits) = stretch else {
            return self.clone();
        };
        let image = &self.image;
        let shown = first_three(&self.bands);
        let level = |index: usize| {
            let band = shown[index % 3];
            let sample = image.samples.get(index / 3 * image.bands() + band);
            255.0 * self.oriented(share(sample, limits[band]))
        };
        let samples = Samples::from_values(SampleType::U8, (0..3 * image.pixels()).map(level));
        Self {
            image: self.srgb_picture(samples),
            means: Default::default(),
            spot_area: 0.0,
            inks: None,
            curves: Default::default(),
            further_columns: Vec::new(),
            bands: vec![0, 1, 2],
            ..self.clone()
        }
    }

    /// Returns the sample values to show as black and as white in each band: the full range for a
    /// photo, and percentiles otherwise.
    pub(super) fn sample_limits(&self) -> DisplayLimits {
        let image = &self.image;
        if self.extreme_means().is_none() {
            return vec![(0.0, image.white()); image.bands()];
        }
        let of_band = |band| each_type!(&*image.samples, values => self.band_limits(values, band));
        parallel::map(image.bands(), &of_band)
    }

    /// Returns the 0.5th and the 99.5th percentile of one band of the interleaved `values`, or its
    /// extremes if those two are equal.
    fn band_limits<T: Stored>(&self, values: &[T], band: usize) -> (f64, f64) {
        let is_measured = self.image.is_measured::<T>();
        let samples = values[band..].iter().step_by(self.image.bands());
        let measured = samples
            .zip(self.labels.as_slice())
            .filter(|&(&sample, &label)| label != 0 && is_measured(sample))
            .map(|(sample, _)| sample.to_f64());

        // An odd step does not keep to the same columns of an image of even width.
        let step = (self.image.pixels() / PIXELS_SURVEYED) | 1;
        let mut surveyed: Vec<f64> = measured.clone().step_by(step).collect();
        surveyed.sort_unstable_by(f64::total_cmp);
        let clipped = surveyed.len() / SAMPLES_PER_CLIPPED;
        match surveyed[clipped..surveyed.len() - clipped] {
            [low, .., high] if low < high => (low, high),
            // Nearly all samples are alike, and the few others are what there is to see.
            _ => measured.fold((f64::MAX, f64::MIN), |(low, high), sample| {
                (low.min(sample), high.max(sample))
            }),
        }
    }
}
