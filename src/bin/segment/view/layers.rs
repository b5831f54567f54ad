//! The results that the viewer shows, as the screen's pixels and as the facts beside them.

use anyhow::Result;
use modeseek::{ErrorKind, Picture, Pipeline, SampleType};
use serde_json::{Value, json};

use super::choices::{Layer, worded};
use super::open::Open;
use super::screen::{Pixel, Window};

/// The opacity, out of 255, with which the viewer shows the pixels that a cut-out removes. They
/// stay faintly visible, so that they can be clicked.
const DROPPED_ALPHA: u8 = 96;

/// Renders one view of the result, `layer`, as the screen's RGBA pixels for the part of the image
/// that `window` shows. `whole` is the full-size pipeline. The result comes from `shown`, which may
/// be a preview on every `step`-th pixel of every `step`-th row.
pub fn drawn(
    whole: &Pipeline,
    shown: &Pipeline,
    step: usize,
    layer: Layer,
    window: Window,
) -> Result<Vec<Pixel>> {
    let image = shown.image();
    let size = [image.width(), image.height()];
    let thinned = window.thinned(step);
    let input = || anyhow::Ok(window.of_picture(whole.on_screen(None)?));
    let faded = |kept: &(dyn Fn(usize) -> u8 + Sync)| {
        let mut screen = input()?;
        for (pixel, index) in screen.iter_mut().zip(thinned.each_centre(size)) {
            let share = u16::from(kept(index).max(DROPPED_ALPHA));
            pixel[3] = (u16::from(pixel[3]) * share / 255) as u8;
        }
        anyhow::Ok(screen)
    };
    Ok(match layer {
        // Painting only the screen's pixels is quicker. Deeper samples need the input's stretch.
        Layer::Painted if image.sample_type() == SampleType::U8 => {
            let paints = [vec![[0; 3]], shown.inked()?.display_colors()].concat();
            let labels = shown.labels()?.as_slice();
            let (pixels, _) = shown.on_screen(None)?.as_chunks::<4>();
            thinned.sample(size, |index| {
                let [red, green, blue] = paints[labels[index] as usize];
                [
                    red,
                    green,
                    blue,
                    pixels[index][3] * u8::from(labels[index] != 0),
                ]
            })
        }
        Layer::Painted | Layer::Curved => {
            thinned.of_picture(shown.on_screen(Some(Picture::Painted))?)
        }
        Layer::Smoothed => thinned.of_picture(shown.on_screen(Some(Picture::Smoothed))?),
        Layer::Outlined => {
            let mut screen = input()?;
            thinned.outline(&mut screen, shown.labels()?);
            screen
        }
        Layer::Cutout | Layer::Matted => match shown.cutout() {
            // Nothing has been clicked yet, and there is no plain background.
            Err(error) if error.kind() == ErrorKind::InvalidInput => input()?,
            Ok(_) if layer == Layer::Matted => {
                let alpha = shown.cutout_alpha()?;
                faded(&|index| alpha[index])?
            }
            cutout => {
                let mask = cutout?.mask();
                faded(&|index| u8::MAX * u8::from(mask[index]))?
            }
        },
    })
}

/// Returns, as JSON, what the viewer shows beside the image: the settings in use, the counts of
/// regions, and warnings.
pub fn facts(open: &Open, layer: Layer, is_preview: bool) -> Result<Value> {
    let whole = &open.whole;
    let settings = whole.settings();
    let has_curves = settings.curves().is_some();
    let mut warnings = open.loaded.warnings.clone();
    let mut chosen = Value::Null;
    // A preview's numbers are not those of the true result, and a cut-out may need no regions.
    if !is_preview && (!layer.cuts_out() || whole.has_tree()) {
        chosen = json!(settings);
        chosen["fast"] = settings.has_fast_regions().into();
        chosen["curves"] = has_curves.into();
        chosen["regions"] = whole.labels()?.count().into();
        chosen["fine"] = whole.fine()?.count().into();
        warnings.extend(whole.warnings());
    }
    let mut named = whole.options().named().into_iter();
    Ok(json!({
        "isPreview": is_preview,
        "chosen": chosen,
        "hasCurves": has_curves,
        "background": named.find_map(|(name, text)| (name == "background").then_some(text)),
        "warnings": worded(warnings),
    }))
}
