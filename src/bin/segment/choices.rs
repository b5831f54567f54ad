//! What the flags mean together, checked and in the library's terms.

use std::num::NonZero;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use modeseek::{Device, Options, Palette, Preset, Raster, Regions, Search, Superpixels};

use crate::args::Args;
use crate::values::{Auto, Cut, List, Pages, Typed};

/// How far curves stray, in pixels, unless a flag or the preset says.
const CURVE_TOLERANCE: f64 = 1.0;
const MOST_BANDS: usize = 256;

impl Args {
    /// Checks all that needs no picture.
    pub fn options(&self) -> Result<Options> {
        ensure!(
            !self.fast || self.search == Search::Window,
            "--fast needs --search window"
        );
        ensure!(
            self.device != Device::Gpu || self.search == Search::Window,
            "--device gpu needs --search window"
        );
        let named_bands: usize = self.bands.iter().map(|span| span.0.clone().count()).sum();
        ensure!(
            named_bands <= MOST_BANDS,
            "--bands names {named_bands} bands, and {MOST_BANDS} can count"
        );
        ensure!(
            !self.stack || self.pages().is_none(),
            "--stack takes one page of each file; give --page one number"
        );
        let options = self.apply_flags(Options::new())?;
        ensure!(
            self.simplify
                .is_none_or(|pixels| pixels >= 0.0 && pixels.is_finite()),
            "--simplify must be 0 or more pixels"
        );
        ensure!(
            self.white
                .is_none_or(|white| white > 0.0 && white.is_normal()),
            "--white must be positive and finite"
        );
        for Typed { text, value } in &self.merge {
            ensure!(
                (0.0..=1.0).contains(value),
                "--merge must be from 0 to 1, not {text}"
            );
        }
        self.superpixels()?;
        let has_inks = self.palette()?.is_some() || self.colors().is_some();
        ensure!(
            self.sheet.is_none() || has_inks,
            "--sheet needs inks; add --colors, --palette or --preset poster"
        );
        ensure!(
            self.cutout.is_none() || self.keep.len() + self.drop.len() > 0,
            "--cutout needs a point on what it should --keep or --drop, as X,Y"
        );
        ensure!(
            self.cutout.is_some() || self.is_view() || self.keep.len() + self.drop.len() == 0,
            "--keep and --drop need --cutout"
        );
        Ok(options)
    }

    pub fn is_view(&self) -> bool {
        #[cfg(feature = "view")]
        return self.view;
        #[cfg(not(feature = "view"))]
        false
    }

    /// The [`options`](Self::options), with what depends on the picture.
    pub fn options_for(&self, image: &Raster, mut options: Options) -> Result<Options> {
        if let Some(preset) = self.preset {
            let settings = preset.settings(image, &options)?;
            options = self.apply_flags(options.settings(&settings))?;
        }
        if let Some(Auto(None)) = self.spatial {
            options = options.spatial(Options::spatial_for(image.width(), image.height()))?;
        }
        Ok(options)
    }

    /// Leaves alone what no flag gives.
    fn apply_flags(&self, options: Options) -> Result<Options> {
        let mut options = options
            .tolerance(self.tolerance)?
            .search(self.search)
            .device(self.device);
        if let Some(Auto(Some(spatial))) = self.spatial {
            options = options.spatial(spatial)?;
        }
        if let Auto(Some(List(range))) = &self.range {
            options = options.range_per_band(range)?;
        }
        if let Auto(Some(min_size)) = self.min_size {
            options = options.min_size(min_size)?;
        }
        if let Auto(Some(space)) = self.space {
            options = options.space(space);
        }
        if !self.bands.is_empty() {
            options = options.bands(&self.bands())?;
        }
        if let Some(kernel) = self.kernel {
            options = options.kernel(kernel);
        }
        if let Some(steps) = self.max_steps {
            options = options.max_steps(steps);
        }
        // Exact modes give no better superpixels.
        if self.fast || (self.superpixels.is_some() && self.search == Search::Window) {
            options = options.fast(true);
        }
        Ok(options)
    }

    pub fn superpixels(&self) -> modeseek::Result<Option<Superpixels>> {
        let of_count =
            |count: NonZero<usize>| Superpixels::new(count.get())?.compactness(self.compactness());
        self.superpixels.map(of_count).transpose()
    }

    /// Empty if all count.
    pub fn bands(&self) -> Vec<usize> {
        self.bands.iter().flat_map(|span| span.0.clone()).collect()
    }

    /// `None` unless several were asked for.
    pub fn pages(&self) -> Option<RangeInclusive<usize>> {
        match &self.page {
            Some(Pages::Several(range)) => Some(range.clone()),
            _ => None,
        }
    }

    /// `None` unless just one was asked for.
    pub fn one_page(&self) -> Option<NonZero<usize>> {
        match self.page {
            Some(Pages::One(page)) => Some(page),
            _ => None,
        }
    }

    pub fn compactness(&self) -> f64 {
        self.compactness.unwrap_or(1.0)
    }

    pub fn cuts(&self) -> Vec<Typed<Cut>> {
        let counts = self
            .regions
            .iter()
            .map(|count| count.map(|value| Cut::Count(value.get())));
        let strengths = self
            .merge
            .iter()
            .map(|strength| strength.map(Cut::Strength));
        counts.chain(strengths).collect()
    }

    /// Whether `-o` gets the smoothed picture: if that is the preset's, and no flag speaks of
    /// regions.
    pub fn output_is_smoothed(&self) -> bool {
        let shapes_regions =
            self.min_size.0.is_some() || self.superpixels.is_some() || !self.cuts().is_empty();
        let paints_regions = self.colors.is_some() || self.palette.is_some() || self.curves;
        let is_smooth = matches!(self.preset, Some(Preset::Paint | Preset::Denoise));
        is_smooth && self.smoothed.is_none() && !shapes_regions && !paints_regions
    }

    /// The number of inks to fit.
    pub fn colors(&self) -> Option<usize> {
        let of_preset = self
            .preset
            .filter(|_| self.palette.is_none())
            .and_then(Preset::colors);
        self.colors.map(usize::from).or(of_preset)
    }

    /// How far curves may stray, if there are to be any.
    pub fn curves(&self, image: &Raster) -> Option<f64> {
        let of_preset = self.preset.and_then(|preset| preset.curves(image));
        let usual = of_preset.or(self.curves.then_some(CURVE_TOLERANCE))?;
        Some(self.simplify.unwrap_or(usual))
    }

    /// `None` for a list of colours.
    pub fn palette_file(&self) -> Option<&Path> {
        let is_list = |text: &str| {
            let is_hex = |character: char| character.is_ascii_hexdigit();
            !text.contains(['.', '/']) && (text.contains(['#', ',']) || text.chars().all(is_hex))
        };
        self.palette
            .as_deref()
            .filter(|path| path.exists() || !path.to_str().is_some_and(is_list))
    }

    /// A file is read only once.
    pub fn palette(&self) -> Result<Option<&Palette>> {
        let Some(given) = &self.palette else {
            return Ok(None);
        };
        let load = || match self.palette_file() {
            Some(path) => modeseek::io::read_palette(path),
            None => given.to_string_lossy().parse(),
        };
        let loaded = self.loaded_palette.get_or_init(load).as_ref();
        let palette = loaded.map_err(|error| anyhow!("--palette: {error}"))?;
        Ok(Some(palette))
    }

    /// Gives `regions` the bands to show and the inks, which are those of `model` if there is one.
    pub fn styled(&self, mut regions: Regions, model: Option<&Regions>) -> Result<Regions> {
        if !self.bands.is_empty() {
            regions = regions.with_display_bands(&self.bands())?;
        }
        if let Some(model) = model {
            return Ok(regions.with_inks_of(model)?);
        }
        if let Some(colors) = self.colors() {
            regions = regions.with_colors(colors)?;
        }
        if let Some(palette) = self.palette()? {
            regions = regions.with_palette(palette);
        }
        Ok(regions)
    }
}
