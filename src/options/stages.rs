//! The stages of a pipeline as a graph: which settings each one reads, and which earlier stages.
//!
//! This graph decides in what order the stages run, which cached results survive a change of
//! options, which options a summary prints, and which options have no effect on a set of outputs.

use std::collections::BTreeSet;

use super::{FineMethod, MergeBy, Picture, Settings};

/// One step of the pipeline from an input image to its outputs. The steps form a dependency graph,
/// and each is declared after those whose results it reads.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The input image, with its value of white and the choice of bands to use.
    Input,
    /// The embedding of the image that the neural network's encoder computes.
    Model,
    /// The importance of each pixel, which says where the image is smoothed less and keeps smaller
    /// regions.
    Detail,
    /// The mean shift modes, one for each pixel, that the smoothed image is made from.
    Modes,
    /// The smoothed image, in which each pixel has the colour of its mean shift mode.
    Smoothed,
    /// The mean shift modes that the regions are made from. For a photo they are approximated
    /// from a coarse grid of pixels, and so may differ from the smoothed image's.
    RegionModes,
    /// The mean shift modes of the reduced copy on which the regions of a large photo are found.
    ReducedModes,
    /// The choice of a palette: none, a number of colours to fit, or given colours.
    Palette,
    /// The over-segmentation into fine regions, by mean shift, as superpixels, by tracing or by
    /// counting objects.
    Fine,
    /// The region hierarchy: the order in which the regions of the over-segmentation merge.
    Tree,
    /// The means by which a cut-out turns a click or a box into an object: the neural network, or
    /// else the region hierarchy.
    Selector,
    /// The alpha matte that separates the chosen objects from the background.
    Cutout,
    /// The label image of the regions, after any merging to the requested number or border
    /// strength.
    Labels,
    /// The regions with their palette colours.
    Colored,
    /// The coloured regions of a paint-by-numbers sheet, joined until each has room for a brush on
    /// the chosen paper.
    Paper,
    /// The choice of how far simplified polygons may stray from the regions' true borders.
    Simplify,
    /// The smooth curves that are fitted to the borders.
    Curves,
    /// An output of the main picture, which is either the regions filled with flat colours or the
    /// smoothed image.
    PictureOutput,
    /// An output of the smoothed image.
    SmoothedOutput,
    /// An output of the cut-out's alpha, after any trimming and placing on a canvas.
    MatteOutput,
    /// An output of the cut-out, which is the chosen objects without their background.
    CutoutOutput,
    /// An output that shows the regions without their colours, such as labels or outlines.
    LabelOutput,
    /// An output with measurements of each region.
    TableOutput,
    /// An output of the regions' shapes as SVG or PDF.
    VectorOutput,
    /// An output in a format with lossy compression: JPEG or WebP.
    LossyOutput,
}

/// The options of the mean shift filter.
const FILTER_OPTIONS: [&str; 10] = [
    "space",
    "spatial",
    "range",
    "kernel",
    "tolerance",
    "max_steps",
    "fast",
    "exact",
    "search",
    "device",
];

impl Stage {
    /// Returns the earlier stages whose results this stage takes under `settings`.
    fn inputs(self, settings: &Settings) -> Vec<Self> {
        use Stage::*;
        let only_if = |condition: bool, stage| Vec::from_iter(condition.then_some(stage));
        let has_model = settings.model.is_some();
        match self {
            Input | Simplify | LossyOutput => vec![],
            Model | Modes | RegionModes | ReducedModes | Palette => vec![Input],
            Detail => [vec![Input], only_if(settings.has_detail_points(), Model)].concat(),
            Smoothed => vec![Modes, Detail],
            Fine => match settings.method {
                FineMethod::MeanShift => {
                    let modes = if settings.zoom > 1 {
                        ReducedModes
                    } else {
                        RegionModes
                    };
                    [
                        vec![modes, Detail],
                        only_if(settings.has_poster_shapes(), Palette),
                    ]
                    .concat()
                }
                FineMethod::Superpixels { .. } => vec![RegionModes],
                FineMethod::Trace => vec![Palette],
                FineMethod::Count => vec![Input],
            },
            Tree => {
                let asks_model = has_model && settings.merge_by == MergeBy::Objects;
                [vec![Fine, RegionModes], only_if(asks_model, Model)].concat()
            }
            Selector if has_model => vec![Model],
            Selector => vec![Tree],
            Cutout => [vec![Input], only_if(settings.has_prompts(), Selector)].concat(),
            Labels => [vec![Fine], only_if(settings.cut.is_some(), Tree)].concat(),
            Colored => vec![Labels, Palette],
            Paper => [vec![Colored], only_if(settings.paper.is_some(), Detail)].concat(),
            Curves => {
                let follows_simplify = settings
                    .curves
                    .is_some_and(|px| settings.simplify() == Some(px));
                [vec![Paper], only_if(follows_simplify, Simplify)].concat()
            }
            PictureOutput if settings.picture() == Picture::Painted => vec![Curves],
            PictureOutput | SmoothedOutput => vec![Smoothed],
            MatteOutput => vec![Cutout],
            CutoutOutput => vec![MatteOutput],
            LabelOutput if settings.paper.is_none() => vec![Labels],
            LabelOutput | TableOutput => vec![Paper],
            VectorOutput => vec![Curves, Simplify],
        }
    }

    /// Returns whether the settings `a` and `b` agree in the values that this pipeline stage itself
    /// reads. Those of earlier stages are not compared.
    fn has_same_values(self, a: &Settings, b: &Settings) -> bool {
        use Stage::*;
        match self {
            Input => a.input == b.input,
            Model => a.model == b.model,
            Detail => a.detail == b.detail,
            Modes | RegionModes => a.filters_like(b),
            ReducedModes => a.filters_like(b) && a.zoom == b.zoom,
            Smoothed => a.denoises == b.denoises,
            Palette => a.palette == b.palette,
            Fine => {
                (a.method, a.min_size, a.relaxes, &a.range)
                    == (b.method, b.min_size, b.relaxes, &b.range)
            }
            Tree => a.merge_by == b.merge_by,
            Cutout => a.marks == b.marks,
            Labels => a.cut == b.cut,
            Paper => a.paper == b.paper,
            Simplify => a.simplify() == b.simplify(),
            Curves => a.curves == b.curves,
            PictureOutput => a.picture() == b.picture(),
            // These have no values of their own, or only such as apply while a file is written.
            _ => true,
        }
    }

    /// Returns the names of the options that set this stage's values.
    pub(super) fn option_names(self) -> &'static [&'static str] {
        use Stage::*;
        match self {
            Input => &["preset", "white", "bands"],
            Model => &["model"],
            Detail => &["detail"],
            Modes | RegionModes | ReducedModes => &FILTER_OPTIONS,
            Smoothed => &["steady", "no_steady"],
            Palette => &["colors", "palette"],
            Fine => &[
                "range",
                "min_size",
                "superpixels",
                "compactness",
                "no_relax",
            ],
            Tree => &["merge_by"],
            Cutout => &[
                "keep",
                "drop",
                "box",
                "drop_box",
                "keep_stroke",
                "drop_stroke",
                "keep_rest",
            ],
            Labels => &["regions", "merge", "steady", "no_steady"],
            Paper => &["paper"],
            Simplify => &["simplify"],
            Curves => &["curves", "no_curves"],
            PictureOutput => &["picture", "background"],
            SmoothedOutput | CutoutOutput => &["background"],
            MatteOutput => &["trim", "canvas", "margin"],
            VectorOutput => &["stacked", "drop_ground"],
            LossyOutput => &["quality"],
            Selector | Colored | LabelOutput | TableOutput => &[],
        }
    }

    /// Returns whether this pipeline stage may need the output of the mean shift filter. All such
    /// stages come before those that never do.
    pub fn may_need_modes(self) -> bool {
        self <= Self::Selector
    }
}

impl Settings {
    /// Returns every pipeline stage that the stages `results` depend on, themselves included, in
    /// the order in which they run.
    #[doc(hidden)]
    pub fn stages_for(&self, results: &[Stage]) -> Vec<Stage> {
        let mut needed = BTreeSet::new();
        let mut pending = results.to_vec();
        while let Some(stage) = pending.pop() {
            if needed.insert(stage) {
                pending.extend(stage.inputs(self));
            }
        }
        needed.into_iter().collect()
    }

    /// Returns whether `stage` gives one image the same result under these settings and `other`.
    /// That is so if its own values are equal, and the same holds for every stage that it reads.
    pub(crate) fn agrees_with(&self, other: &Self, stage: Stage) -> bool {
        self.stages_for(&[stage]).into_iter().all(|stage| {
            stage.has_same_values(self, other) && stage.inputs(self) == stage.inputs(other)
        })
    }

    /// Returns the names of all the options that affect the pipeline stages `results`. A name may
    /// repeat.
    pub(super) fn option_names_for(&self, results: &[Stage]) -> Vec<&'static str> {
        let stages = self.stages_for(results).into_iter();
        let names = |stage: Stage| match (stage, self.method) {
            (Stage::Fine, FineMethod::Count) => &["min_size", "no_relax"],
            _ => stage.option_names(),
        };
        stages.flat_map(names).copied().collect()
    }
}
