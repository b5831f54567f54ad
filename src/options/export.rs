//! Settings in the forms that leave the library: as options, as flags, and serialised by name.

use std::fmt;
use std::num::NonZero;

use super::settings::MIN_REDUCED_RADIUS;
use super::settle::DEFAULT_CURVE_TOLERANCE;
use super::{
    CurveChoice, DEFAULT_COMPACTNESS, DetailArea, Fast, FineMethod, Options, PaletteChoice,
    Picture, Preset, Prompt, Settings, Spatial, Stage, named,
};
use crate::raster::Space;

impl Settings {
    /// Returns these settings as options with every automatic value stated, so that they give the
    /// same settings on any image with the same bands.
    pub fn options(&self) -> &Options {
        self.as_options.0.get_or_init(|| Options {
            preset: match self.method {
                FineMethod::Trace => Some(Preset::Trace),
                FineMethod::Count => Some(Preset::Count),
                _ => self.denoises.then_some(Preset::Denoise),
            },
            space: Some(self.space),
            white: self.input.white,
            bands: self.input.bands.clone(),
            spatial: Some(Spatial::Pixels(self.spatial())),
            range: Some(self.range.clone()),
            kernel: Some(self.kernel()),
            tolerance: Some(self.tolerance()),
            max_steps: Some(self.max_steps()),
            fast: Some(self.fast()),
            min_size: Some(self.min_size),
            relax: (!self.relaxes).then_some(false),
            superpixels: self.superpixels().map(|(count, _)| count),
            compactness: self.superpixels().map(|(_, compactness)| compactness),
            merge_by: Some(self.merge_by),
            model: self.model.clone(),
            cut: self.cut,
            palette: Some(self.palette.clone()),
            curves: Some(self.curves.map_or(CurveChoice::Off, CurveChoice::Within)),
            picture: Some(self.picture),
            keeps_detail: self.keeps_detail().then_some(true),
            detailed: self.detail.clone().unwrap_or_default(),
            steady: self.is_steady.then_some(true),
            paper: self.paper,
            marks: self.marks.clone(),
            output: self.output.clone(),
            means: self.climbing.means.clone(),
        })
    }

    fn fast(&self) -> Fast {
        match (self.is_fast(), self.has_fast_regions) {
            (true, _) => Fast::All,
            (false, true) => Fast::Regions,
            (false, false) => Fast::None,
        }
    }

    /// Returns the options for a quick preview on the image [thinned](crate::Raster::thinned) to
    /// every `step`-th pixel. The preview uses the fast mode and no model.
    pub fn thinned(&self, step: NonZero<usize>) -> Options {
        let step = step.get();
        let mut options = self.options().clone().fast(true);
        options.means.search = None;
        let spatial = (self.spatial() / step as f64).max(MIN_REDUCED_RADIUS);
        options.spatial = Some(Spatial::Pixels(spatial));
        options.min_size = Some(self.min_size.div_ceil(step * step));
        options.marks.iter_mut().for_each(|mark| mark.thin(step));
        options.model = None;
        options.detailed.retain_mut(|place| match place {
            DetailArea::Prompt(prompt) => {
                prompt.thin(step);
                matches!(prompt, Prompt::Box { .. })
            }
            DetailArea::Mask(..) => true,
        });
        options
    }

    /// Returns command-line flags for just those settings that affect the pipeline stages
    /// `results`.
    #[doc(hidden)]
    pub fn flags_for(&self, results: &[Stage]) -> String {
        let counted = self.option_names_for(results);
        let mut values = self.without_defaults().named();
        values.retain(|(name, _)| counted.contains(name));
        named::as_flags(values)
    }

    /// Returns the fewest options that still give these settings. The colour space, the spatial and
    /// colour radii and the minimum region size are kept even if they are defaults, since those are
    /// the values that people tune.
    fn without_defaults(&self) -> Options {
        fn omit<T: PartialEq>(value: &mut Option<T>, default: T) {
            value.take_if(|value| *value == default);
        }
        let mut options = self.options().clone();
        options.min_size.take_if(|_| self.superpixels().is_some());
        let only_preset = Options {
            preset: options.preset,
            ..Options::new()
        };
        let usual = only_preset.climbing(self.facts.0.size);
        omit(&mut options.kernel, usual.kernel);
        omit(&mut options.tolerance, usual.tolerance);
        omit(&mut options.max_steps, usual.max_steps);
        omit(&mut options.compactness, DEFAULT_COMPACTNESS);
        omit(
            &mut options.merge_by,
            self.options().default_merge_by(self.space),
        );
        omit(&mut options.palette, PaletteChoice::None);
        omit(&mut options.picture, Picture::Painted);
        options.fast = None;
        let default_fast = options.settled_fast(Some(self.space));
        options.fast = Some(self.fast()).filter(|&fast| fast != default_fast);
        options
            .relax
            .take_if(|_| self.space == Space::Raw || self.method != FineMethod::MeanShift);
        if !options.traces() {
            omit(&mut options.curves, CurveChoice::Off);
            if self.curves == Some(self.simplify().unwrap_or(DEFAULT_CURVE_TOLERANCE)) {
                options.curves = Some(CurveChoice::On);
            }
        }
        options
    }
}

/// Prints the settings as command-line flags, which reproduce the same output byte for byte.
impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.without_defaults().fmt(f)
    }
}

/// Serialises the values that steer the regions and their look, as a map from each option's name to
/// its value. An option that is off or not in use is null.
#[cfg(feature = "io")]
impl serde::Serialize for Settings {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let options = self.options();
        let text = |value: &dyn fmt::Display| value.to_string();
        let fast: serde_json::Value = match self.fast() {
            Fast::Regions => "regions".into(),
            _ => self.is_fast().into(),
        };
        let values = serde_json::json!({
            "space": text(&self.space),
            "spatial": self.spatial(),
            "range": self.range,
            "min_size": self.min_size,
            "kernel": text(&self.kernel()),
            "search": text(&self.search()),
            "tolerance": self.tolerance(),
            "max_steps": self.max_steps(),
            "fast": fast,
            "device": text(&self.device()),
            "bands": options.bands.as_ref().map(|_| self.bands()),
            "white": self.white(),
            "merge_by": text(&self.merge_by),
            "model": self.model().map(|model| text(model)),
            "superpixels": options.superpixels,
            "compactness": options.compactness,
            "preset": options.preset.map(|preset| text(&preset)),
            "colors": self.colors(),
            "curves": self.curves,
            "relax": self.relaxes,
            "detail": self.keeps_detail(),
        });
        values.serialize(serializer)
    }
}

#[cfg(feature = "io")]
impl Settings {
    /// Returns the settings as a JSON object that maps each option's name to its value. The
    /// command's JSON report holds the same object under `settings`.
    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }
}
