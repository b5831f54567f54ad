//! Results as the screen shows them: the very output that Save writes, or a quick draft of it.

use anyhow::Result;
use image::RgbaImage;
use modeseek::io::Output;
use modeseek::{ErrorKind, Picture, Pipeline, SampleType, Stage, Warning};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::controls::worded;
use super::formats::{Format, View};
use super::screen::{Pixel, Window};

/// The opacity, out of 255, with which the viewer shows the pixels that a cut-out removes. They
/// stay faintly visible, so that they can be clicked.
const DROPPED_ALPHA: u8 = 96;

/// A finished result in the form that is shown.
pub enum Shown {
    Pixels(RgbaImage),
    /// The bytes of an SVG file, which the browser draws itself.
    Svg(Vec<u8>),
}

/// A finished result.
pub struct Rendering {
    pub pipeline: Pipeline,
    pub shown: Shown,
    /// What the page shows beside the result, as JSON: its size, the settings in use, the counts of
    /// regions, and warnings.
    pub facts: Value,
}

impl Rendering {
    /// Computes the result of `pipeline` that is saved in `format`. `warnings` are those from reading
    /// the image.
    pub fn new(
        pipeline: Pipeline,
        view: View,
        format: Format,
        warnings: &[Warning],
    ) -> Result<Self> {
        let (saved, output) = (format.output("")?, format.shown().output("")?);
        let losses = saved.check(&pipeline)?;
        let shown = match (view, format.shown().extension) {
            (View::Choose, _) => {
                Shown::Pixels(faded(&pipeline, || Ok(pipeline.cutout_alpha()?.to_vec()))?)
            }
            (_, "svg") => Shown::Svg(output.save(&pipeline).and_then(|()| output.finish())?),
            _ if format.extension == "geojson" => Shown::Pixels(saved.on_screen(&pipeline)?),
            _ => Shown::Pixels(output.on_screen(&pipeline)?),
        };
        let settings = pipeline.settings();
        let mut used = json!(settings);
        let stages = settings.stages_for(&saved.stages());
        used["fast"] = match stages.contains(&Stage::Modes) {
            true => settings.is_fast().into(),
            false => settings.has_fast_regions().into(),
        };
        used["curves"] = settings.curves().is_some().into();
        if stages.contains(&Stage::Labels) {
            used["regions"] = pipeline.labels()?.count().into();
            used["fine"] = pipeline.fine()?.count().into();
        }
        let size = match &shown {
            Shown::Pixels(pixels) => Some(pixels.dimensions()),
            Shown::Svg(_) => None,
        };
        let warnings = worded(&[warnings, &pipeline.warnings(), &losses].concat());
        let facts = json!({ "size": size, "used": used, "warnings": warnings });
        Ok(Self {
            pipeline,
            shown,
            facts,
        })
    }
}

/// Returns the input, faded where the cut-out drops it. `alpha` computes the cut-out's alpha, row by
/// row.
fn faded(
    pipeline: &Pipeline,
    alpha: impl FnOnce() -> modeseek::Result<Vec<u8>>,
) -> Result<RgbaImage> {
    let mut picture = pipeline.on_screen(None)?.clone();
    let alpha = match alpha() {
        // Nothing has been clicked yet, and there is no plain background.
        Err(error) if error.kind() == ErrorKind::InvalidInput => return Ok(picture),
        alpha => alpha?,
    };
    let pixels = picture.par_chunks_exact_mut(4).zip(alpha);
    pixels.for_each(|(pixel, kept)| {
        pixel[3] = (u16::from(pixel[3]) * u16::from(kept.max(DROPPED_ALPHA)) / 255) as u8;
    });
    Ok(picture)
}

/// Returns the screen's pixels for a draft of `view`, or `None` if no draft would be much quicker
/// than the result. `pipeline` is that of every `step`-th pixel of every `step`-th row.
pub fn draft(
    pipeline: &Pipeline,
    step: usize,
    view: View,
    format: Format,
    window: Window,
) -> Result<Option<Vec<Pixel>>> {
    let (image, window) = (pipeline.image(), window.thinned(step));
    let is_painted = view == View::Picture
        && (pipeline.settings().picture() == Picture::Painted || format.shown().extension == "svg");
    if view == View::Choose {
        let hard_edged =
            |kept: Vec<bool>| Vec::from_iter(kept.into_iter().map(|kept| u8::MAX * u8::from(kept)));
        let picture = faded(pipeline, || Ok(hard_edged(pipeline.cutout()?.mask())))?;
        return Ok(Some(window.of_picture(&picture)));
    }
    // Painting only the screen's pixels is quicker. Deeper samples need the input's stretch.
    if is_painted && image.sample_type() == SampleType::U8 {
        let paints = [vec![[0; 3]], pipeline.inked()?.display_colors()].concat();
        let labels = pipeline.labels()?.as_slice();
        let (pixels, _) = pipeline.on_screen(None)?.as_chunks::<4>();
        return Ok(Some(window.sample(
            [image.width(), image.height()],
            |index| {
                let [red, green, blue] = paints[labels[index] as usize];
                [
                    red,
                    green,
                    blue,
                    pixels[index][3] * u8::from(labels[index] != 0),
                ]
            },
        )));
    }
    if step == 1 {
        return Ok(None);
    }
    let lossless = Output::new("draft.png", format.shown().content)?;
    Ok(Some(window.of_picture(&lossless.on_screen(pipeline)?)))
}
