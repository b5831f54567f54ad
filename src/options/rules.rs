//! Which options go together, and which have no effect on a set of outputs.
//!
//! The command, the viewer and Python all take these rules from here.

use super::settle::ImageFacts;
use super::{Device, Fast, FineMethod, Options, Preset, Settings, Stage};
use crate::error::{Error, Result, ensure};
use crate::warning::Warning;

/// Pairs of options that exclude each other, because they make the same choice. Of two setter calls
/// the later one wins, but a caller who names both at once has made a mistake.
const RIVALS: [[&str; 2]; 4] = [
    ["regions", "merge"],
    ["colors", "palette"],
    ["superpixels", "min_size"],
    ["fast", "exact"],
];

/// Whether an option that has no effect on any requested output gives a warning or an error.
#[derive(Clone, Copy, PartialEq)]
enum IfUnused {
    /// An option that affects no requested output gets a warning. It only tunes a step that does
    /// not run, so the outputs are still what the user wants.
    Warn,
    /// An option that affects no requested output is an error, since it asks for another kind of
    /// result than the outputs would be.
    Refuse,
}

/// The pipeline stages whose options may have no effect on the requested outputs. Each comes with
/// whether that is a warning or an error, and with the words by which the message says what those
/// options apply to.
const SCOPES: [(Stage, IfUnused, &str); 15] = {
    use IfUnused::*;
    use Stage::*;
    const REGIONS: &str = "outputs that show regions";
    [
        (
            Model,
            Refuse,
            "merging by objects with `merge` or `regions`, a `cutout` with `keep`, `drop`, `box` or `drop_box`, and a point for `detail`",
        ),
        (
            Detail,
            Warn,
            "the smoothed picture, and the regions of a photo",
        ),
        (Modes, Warn, "the mean shift filter, which they do not need"),
        (
            Palette,
            Warn,
            "the painted picture, SVG, PDF, sheets and tables",
        ),
        (Fine, Warn, REGIONS),
        (Labels, Warn, REGIONS),
        (Paper, Warn, REGIONS),
        (Tree, Warn, "`merge` and `regions`"),
        (Cutout, Refuse, "`cutout` and `matte`"),
        (
            Simplify,
            Warn,
            "SVG, PDF, GeoJSON, GeoPackage, and `curves` with no value of its own",
        ),
        (Curves, Warn, "the painted picture, SVG, PDF and sheets"),
        (
            PictureOutput,
            Warn,
            "`output` as an image of pixels, such as a PNG",
        ),
        (MatteOutput, Refuse, "`cutout` and `matte`"),
        (VectorOutput, Refuse, "shapes in SVG or PDF"),
        (LossyOutput, Warn, "JPEG and WebP"),
    ]
};

impl Options {
    /// Checks that the options suit each other. This needs no image.
    ///
    /// # Errors
    ///
    /// Fails if an option lacks another one that it needs, or if two options exclude each other.
    pub fn check(&self) -> Result<()> {
        let has_window = self.means.has_window();
        ensure!(
            has_window || self.fast.is_none_or(|fast| fast == Fast::None),
            InvalidOption,
            "`fast` needs `search=window`"
        );
        ensure!(
            has_window || self.means.device != Device::Gpu,
            InvalidOption,
            "`device=gpu` needs `search=window`"
        );
        if let Some(preset) = self.preset_with_own_regions() {
            let for_fewer = match preset {
                Preset::Trace => "`colors` or `min_size`",
                _ => "`min_size`",
            };
            ensure!(
                self.cut.is_none() && self.superpixels.is_none(),
                InvalidOption,
                "`preset={preset}` finds its own shapes, and takes no `regions`, `merge` or \
                 `superpixels`; give {for_fewer} for fewer"
            );
        }
        ensure!(
            self.keeps_detail != Some(true) || self.fine_method() == FineMethod::MeanShift,
            InvalidOption,
            "`detail` does not go with `preset=trace`, `preset=count` or `superpixels`"
        );
        ensure!(
            self.model.is_some() || !self.settle_for_any_photo().has_detail_points(),
            InvalidOption,
            "a point for `detail` needs `model`; add that, or give a box"
        );
        ensure!(
            self.steady != Some(true) || !(self.traces() || self.paper.is_some()),
            InvalidOption,
            "`steady` does not go with `preset=trace` or `paper`"
        );
        let users_of_palette = [
            ("paper", self.paper.is_some()),
            ("stacked", self.output.is_stacked),
            ("drop_ground", self.output.drops_ground),
        ];
        for (name, _) in users_of_palette.iter().filter(|(_, is_set)| *is_set) {
            self.check_has_palette(name)?;
        }
        self.output.framing.check()
    }

    /// Checks that the regions will have a palette, which the option or output `name` needs.
    ///
    /// # Errors
    ///
    /// Fails if each region keeps its own colour.
    #[doc(hidden)]
    pub fn check_has_palette(&self, name: &str) -> Result<()> {
        ensure!(
            self.settle_for_any_photo().has_palette(),
            InvalidOption,
            "`{name}` needs a limited palette; add `colors`, `palette`, `preset=poster` or `preset=trace`"
        );
        Ok(())
    }

    /// Checks the names of options that were given all at once, as flags or keywords are.
    ///
    /// # Errors
    ///
    /// Fails if two of them make the same choice, or if one only refines an option that is missing.
    #[doc(hidden)]
    pub fn check_names(names: &[&str]) -> Result<()> {
        for [one, other] in RIVALS {
            ensure!(
                !(names.contains(&one) && names.contains(&other)),
                InvalidOption,
                "give `{one}` or `{other}`, not both"
            );
        }
        ensure!(
            !names.contains(&"compactness") || names.contains(&"superpixels"),
            InvalidOption,
            "`compactness` needs `superpixels`"
        );
        Ok(())
    }

    /// Returns whether the options with these two names make the same choice.
    #[doc(hidden)]
    pub fn are_rivals(one: &str, other: &str) -> bool {
        RIVALS.contains(&[one, other]) || RIVALS.contains(&[other, one])
    }

    /// Returns the names of the options that are set, but have no effect on any of the pipeline
    /// stages `results`, which stand for the requested outputs.
    #[doc(hidden)]
    pub fn unused(&self, results: &[Stage]) -> Vec<&'static str> {
        let read = self.settle_for_any_photo().option_names_for(results);
        let mut names = Vec::from_iter(self.named().into_iter().map(|(name, _)| name));
        names.sort_unstable();
        names.dedup();
        names.retain(|name| !read.contains(name) && !self.steers_a_default(name, results));
        names
    }

    /// Returns a warning for each option that is set, but has no effect on any of the pipeline
    /// stages `results`, which stand for the requested outputs.
    ///
    /// # Errors
    ///
    /// Fails if such an option asks for another kind of result, as a click does without a cut-out.
    #[doc(hidden)]
    pub fn check_used(&self, results: &[Stage]) -> Result<Vec<Warning>> {
        let mut warnings = Vec::new();
        for option in self.unused(results) {
            let scope = SCOPES
                .iter()
                .find(|(stage, ..)| stage.option_names().contains(&option));
            let &(_, if_unused, applies_to) = scope.expect("only the input has no scope");
            let warning = Warning::Unused { option, applies_to };
            if if_unused == IfUnused::Refuse {
                return Err(Error::option(warning));
            }
            warnings.push(warning);
        }
        Ok(warnings)
    }

    /// Returns whether the option `name` affects the pipeline stages `results` indirectly, by
    /// changing the default of another option. For example, setting `min_size` turns off `detail`,
    /// which the paint preset otherwise turns on.
    fn steers_a_default(&self, name: &str, results: &[Stage]) -> bool {
        // Text cannot restore a palette or a mask from a file. Both sides then lack it alike.
        let set = |options: Self, (name, text): (&str, String)| {
            options.clone().set(name, &text).unwrap_or(options)
        };
        let settle_without = |left_out: &str| {
            let others = self
                .named()
                .into_iter()
                .filter(|(name, _)| *name != left_out);
            others.fold(Self::new(), set).settle_for_any_photo()
        };
        let (with, without) = (settle_without(""), settle_without(name));
        !results
            .iter()
            .all(|&stage| with.agrees_with(&without, stage))
    }

    /// Returns the settings that these options would give on a typical photo, for checks that run
    /// before any image is read. Which pipeline stages run, and which options they read, is the
    /// same for every image.
    pub(crate) fn settle_for_any_photo(&self) -> Settings {
        self.fill_in_defaults(&ImageFacts::TYPICAL_PHOTO, vec![1.0])
    }
}
