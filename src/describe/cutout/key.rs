//! Mattes the objects on a plain background.
//!
//! Each pixel on an object's edge is a mixture `α · foreground + (1 − α) · background`. The edge
//! reaches as far inwards as the colour keeps moving away from the background's, and the rest of
//! the object is solid. The foreground is the colour nearby that is furthest from the background,
//! so a pen's stroke or a hair needs no solid interior.
//!
//! The constants were chosen on the pictures of `benches/backgrounds.py`.

use std::borrow::Cow;

use super::background::{Background, Color, Pixel, color, frame, pixels_where, share};
use super::edge::{MAX_COARSE_PIXELS, halved_screen, redraw_edge};
use super::{Alpha, KEPT, Screen, silhouette};
use crate::progress::Progress;
use crate::raster::{Grid, Rect};
use crate::regions::flood;

/// Distance within which a wholly opaque pixel lends its colour to a hair, in pixels of the image
/// as reduced to a megapixel. A soft edge is matted to half this width.
const REACH: usize = 32;
/// Fraction of the steepest change of colour across an object's edge, below which the edge has
/// ended and the object is opaque. A larger value mattes less of a blurred edge, and less of an
/// object's own shading.
const PLATEAU: f32 = 0.45;
/// Standard deviation of the blur that tells opaque areas from thin strokes, in pixels of the image
/// as reduced to a megapixel. A larger value lets wider strokes be translucent.
const THICKNESS: f32 = 3.0;
/// Least fraction of a pixel's surroundings that must be opaque for the pixel to be so. A larger
/// value mattes deeper into hair, and into an object's own texture.
const MIN_SOLID_SHARE: f32 = 0.4;
/// Least cosine of the angle between two colours, as seen from the background's, for the nearer to
/// be a mixture of the background and the further.
const MIN_COSINE: f32 = 0.98;
/// Fraction of a green or blue screen's chroma above which a pixel is mixed with it. Chroma of
/// another hue counts against that, so yellow is not taken for green.
const MIN_TINT: f32 = 0.2;
/// Least colour distance of an object from the background, as a multiple of the noise, for the
/// colours on its edge to give their alpha. A fainter outline is smoothed instead.
const MIN_CONTRAST: f32 = 5.0;
/// Standard deviation of the blur that smooths a faint outline, in pixels of the image as reduced
/// to a megapixel. A larger value rounds its corners more.
const SMOOTHING: f32 = 2.0;

/// Returns the matte of all objects on a plain or transparent background. Returns `None` if there
/// is no such background, or nothing on it.
pub(super) fn matte(screen: &Screen) -> Option<Alpha> {
    if share(&frame(screen), |at| screen[at][3] == 0) > 0.5 {
        return Some(screen.map(|pixel| KEPT * u8::from(pixel[3] > 0)));
    }
    let (mut reduced, mut step) = (Cow::Borrowed(screen), 1);
    while reduced.values.len() > MAX_COARSE_PIXELS {
        (reduced, step) = (Cow::Owned(halved_screen(&reduced)), 2 * step);
    }
    let model = Background::fit(&reduced)?;
    let is_object = Some(silhouette::objects(&model)).filter(|mask| mask.values.contains(&true))?;
    let (behind, reach) = (model.colors(&is_object), REACH * step);
    let level = |share| KEPT * u8::from(share > 0.5);
    let mut alpha = is_object.enlarged(screen.size(), [1.0 / step as f32; 2], level);
    let draw = |mask: &Alpha, tile: &Rect| {
        let area = tile.widened(reach, screen.size());
        let [left, top] = [area.columns.start, area.rows.start];
        let mask = Grid::new(area.columns.len(), area.cut(&mask.values, mask.size()));
        let shown = |[x, y]: Pixel| color(screen[[left + x, top + y]]);
        let behind = |[x, y]: Pixel| behind[[(left + x) / step, (top + y) / step]];
        let alpha = matted(&mask, shown, behind, &model, step);
        Vec::from_iter(tile.each_pixel().map(|[x, y]| alpha[[x - left, y - top]]))
    };
    redraw_edge(&mut alpha, [8 * reach, reach], &Progress::new(), &draw).ok()?;
    Some(alpha)
}

/// Returns the binary `mask` with its edge matted. `shown` gives a pixel's colour, and `behind`
/// that of the background there. The `model` was fitted to an image that is `step` times smaller a
/// side.
fn matted(
    mask: &Alpha,
    shown: impl Fn(Pixel) -> Color,
    behind: impl Fn(Pixel) -> Color,
    model: &Background,
    step: usize,
) -> Alpha {
    let differences = mask.each(|at| shown(at) - behind(at));
    let levels = differences.map(|color| color.norm());
    let levels = levels.blur(0.4 * step as f32);
    // The fraction of a green or blue screen's chroma that a pixel has, if that is much.
    let tint = |at: Pixel| {
        let (chroma, key) = (shown(at).yz(), model.key?);
        let tint = (chroma.dot(&key) - chroma.perp(&key).abs()) / key.norm_squared();
        (tint > MIN_TINT).then_some(tint)
    };
    let near = |at| mask.near(at, 1);
    let smoothing = SMOOTHING * step as f32;
    let coverage = mask.map(|alpha| f32::from(alpha == KEPT)).blur(smoothing);

    // Climb each edge from the background. The mask is only right to within a step.
    let mut is_solid = mask.map(|alpha| alpha == KEPT);
    let seeds = pixels_where(mask, |at| mask[at] == 0 && coverage[at] > 0.0).into_iter();
    let seeds = seeds.map(|at| (at, (levels[at], model.noise, 0)));
    flood(seeds, near, |at, (level, steepest, depth)| {
        let rise: f32 = levels[at] - level;
        let is_mixed = || depth < step || rise > PLATEAU * steepest || tint(at).is_some();
        (is_solid[at] && depth < REACH * step / 2 && is_mixed()).then(|| is_solid[at] = false)?;
        Some((levels[at], rise.max(steepest), depth + 1))
    });
    let thickness = is_solid.map(f32::from).blur(THICKNESS * step as f32);
    let is_solid = |at| is_solid[at] && thickness[at] > MIN_SOLID_SHARE;

    // Spread the colours of the solid pixels outwards, from those that are not deep inside.
    let mut nearest = mask.each(|at| is_solid(at).then(|| shown(at)));
    let seeds = pixels_where(mask, |at| is_solid(at) && thickness[at] < 0.999).into_iter();
    flood(
        seeds.map(|at| (at, (shown(at), 0))),
        near,
        |at, (solid, steps)| {
            let enters = nearest[at].is_none() && coverage[at] > 0.0 && steps < REACH * step;
            enters.then(|| (*nearest[at].insert(solid), steps + 1))
        },
    );

    let further = |a: Color, b: Color| if b.norm() > a.norm() { b } else { a };
    mask.each(|at| {
        let solid = nearest[at].map(|solid| solid - behind(at));
        if solid.is_some_and(|solid| solid.norm().max(levels[at]) < MIN_CONTRAST * model.noise) {
            // The factor makes the blurred edge about a pixel wide again.
            return (f32::from(KEPT) * (0.5 + 2.0 * smoothing * (coverage[at] - 0.5))) as u8;
        }
        if is_solid(at) || coverage[at] == 0.0 || near(at).all(|at| mask[at] == 0) {
            return mask[at];
        }
        let around = mask.near(at, 2 * step).filter(|&other| !is_solid(other));
        let crest = around.fold(Color::zeros(), |a, b| further(a, differences[b]));
        let is_in_line = |solid: &Color| solid.normalize().dot(&crest) > MIN_COSINE * crest.norm();
        let solid = solid.filter(|solid| is_in_line(solid) || tint(at).is_some());
        let foreground = solid.into_iter().fold(crest, further);
        // Within the noise of either colour, a pixel is pure.
        let margin = model.noise / 3.0;
        let along = differences[at].dot(&foreground.normalize()) - margin;
        let span = (foreground.norm() - 2.0 * margin).max(model.noise);
        // No object has the hue of a screen, so as much of it shows through as tints the pixel.
        let alpha = (along / span).min(1.0 - tint(at).unwrap_or(0.0));
        (f32::from(KEPT) * alpha + 0.5) as u8
    })
}
