//! Stretching an image that is no photo, so that a viewer shows it well.

use image::RgbaImage;

use super::Regions;
use super::display::{Limits, share};
use crate::error::Result;
use crate::parallel;
use crate::raster::{Raster, SampleType, Samples, Stored, check_shape, each_type};
use crate::regions::Labels;

/// One in this many samples shows as black, and as many as white. A few hot pixels then do not
/// darken the rest.
const SAMPLES_PER_CLIPPED: usize = 200;
/// The limits are found from about this many pixels.
const PIXELS_SURVEYED: usize = 1 << 18;

impl Raster {
    /// The image as 8-bit sRGB for a screen, clear where it has no data. One that is no photo is
    /// stretched as in [`Regions::for_display`], and shows the first three of `bands`, or of all if
    /// that is empty.
    ///
    /// # Errors
    ///
    /// If it is empty, or lacks one of the bands.
    pub fn for_screen(&self, bands: &[usize]) -> Result<RgbaImage> {
        self.for_screen_as(None, bands)
    }

    /// The same, with the stretch of any `input` of which it is a result.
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

    /// Regions of no meaning, whose means tell whether it is a photo.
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
    /// The same regions on a picture that a viewer shows well: a photo itself, or else three bands
    /// stretched to 8-bit RGB, each between the values that clip 0.5% of it at either end.
    pub fn for_display(&self) -> Self {
        self.stretched(self.stretch())
    }

    /// `None` if the image shows well as it is.
    fn stretch(&self) -> Option<Limits> {
        (!self.shows_as_it_is()).then(|| self.sample_limits())
    }

    fn stretched(&self, stretch: Option<Limits>) -> Self {
        let Some(limits) = stretch else {
            return self.clone();
        };
        let image = &self.image;
        let level = |index: usize| {
            let band = self.shown_bands[index % 3];
            let sample = image.samples.get(index / 3 * image.bands() + band);
            255.0 * self.lit(share(sample, limits[band]))
        };
        let samples = Samples::from_values(SampleType::U8, (0..3 * image.pixels()).map(level));
        Self {
            image: self.srgb_picture(samples),
            labels: self.labels.clone(),
            means: Default::default(),
            spot_area: 0.0,
            inks: None,
            tolerance: self.tolerance,
            curves: Default::default(),
            finer: self.finer.clone(),
            layout: self.layout,
            further_columns: Vec::new(),
            shown_bands: [0, 1, 2],
        }
    }

    /// For each band, the samples that show as black and as white.
    pub(super) fn sample_limits(&self) -> Limits {
        let image = &self.image;
        if self.extreme_means().is_none() {
            return vec![(0.0, image.white()); image.bands()];
        }
        let of_band = |band| each_type!(&*image.samples, values => self.band_limits(values, band));
        parallel::map(image.bands(), &of_band)
    }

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
