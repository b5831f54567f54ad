//! Alpha matting with a local linear colour model.
//!
//! The image is divided into square cells. Cells well inside and well outside the mask give the
//! mean and covariance of the foreground and background nearby. In the cells between, a pixel's
//! position along Fisher's linear discriminant is its alpha. That estimate is blended in only as
//! far as the colours separate the two sides. Passes with ever larger cells find ever softer edges.

use nalgebra::{Matrix3, Matrix4, Vector3, Vector4};

use super::edge::{extremes, redraw_edge};
use super::{Alpha, KEPT, Screen};
use crate::error::Result;
use crate::progress::Progress;
use crate::raster::{Grid, Rect};
use crate::regions::flood;

/// Side in pixels of the square cells in which the first matting pass fits its local colour models.
/// Each further pass doubles it.
const SMALLEST_CELL: usize = 2;
/// The image's side divided by the side of the largest square cells in which colour models are
/// fitted for matting. A smaller value mattes wider blurs. Set by hand.
const SIDE_PER_CELL: usize = 100;
/// Least side in pixels of the square cells of the last matting pass, which applies in a small
/// image. A larger value mattes wider blurs there. Set by hand.
const MIN_LARGEST_CELL: usize = 8;
/// Distance from an edge, in the square cells of one matting pass, within which foreground and
/// background colours are sampled. A larger value gives more samples, which are less local. Set by
/// hand.
const REACH: usize = 3;
/// Side of the tiles that are matted in parallel, counted in the square cells that each have a
/// colour model. Larger tiles repeat less work in their margins. Set by hand.
const TILE_CELLS: usize = 32;
/// Greatest distance of any pixel's alpha from 0 or from 255 for the square of pixels around it to
/// count as a sample of the background or foreground. A larger value takes samples from less pure
/// cells. Set by hand.
const PURITY: u8 = 96;
/// Standard deviation of the background's colours along Fisher's discriminant, as a fraction of its
/// distance from the foreground, at which an edge is left unmatted. A larger value mattes against
/// busier backgrounds, with more errors. Set by hand.
const MAX_BACKGROUND_DEVIATION: f32 = 0.25;
/// Standard deviation of the foreground's colours along Fisher's discriminant, as a fraction of its
/// distance from the background, at which an edge is left unmatted. It is generous, because hair
/// varies far more than what lies behind it. Set by hand.
const MAX_FOREGROUND_DEVIATION: f32 = 0.55;
/// Expected change of the background's colour between its samples and the edge, in 8-bit levels per
/// square root of the side in pixels of the squares that are sampled. A larger value trusts low
/// contrast less. Set by hand.
const DRIFT: f32 = 2.0;
/// Fractions of the contrast between foreground and background that occur within two pixels across
/// the mask's edge: first where that edge counts as sharp, then where it counts as soft. Only soft
/// edges are matted: beside a sharp one, an in-between colour is a shadow or a pattern. Set by
/// hand.
const SOFTNESS_RAMP: [f32; 2] = [0.75, 0.5];
/// Number of standard deviations from the mean colour of the foreground or the background, within
/// which a pixel is wholly opaque or wholly transparent. A larger value gives a cleaner and harder
/// edge. Set by hand.
const PURE_DEVIATIONS: f32 = 1.6;
/// Expected distance of a mixed colour from the line between the mean colours of foreground and
/// background, as a fraction of that line's length. Mixtures stray because light mixes before gamma
/// and JPEG blurs chroma. Set by hand.
const STRAY: f32 = 0.06;
/// Overlaps between the colours of foreground and background at which an alpha from colour gets no
/// weight, and full weight. The overlap adds up, for both, their standard deviation divided by the
/// greatest that is allowed. Set by hand.
const OVERLAP_RAMP: [f32; 2] = [1.0, 0.65];
/// Numbers of sampled squares of foreground or of background, whichever is scarcer, at which an
/// alpha from colour gets no weight, and full weight. Set by hand.
const SAMPLE_RAMP: [f32; 2] = [0.0, 3.0];
/// Mahalanobis distances of a pixel from the line between the foreground's and the background's
/// colour, at which its alpha from colour gets no weight, and full weight. Set by hand.
const OUTLIER_RAMP: [f32; 2] = [5.0, 2.5];
/// Alpha above which a pixel hides the background, so that matting goes no further into the object.
/// Set by hand.
const OPAQUE: u8 = 230;
/// Width in pixels of an opaque strand, such as a hair, behind which matting still goes on into the
/// object. Set by hand.
const MAX_STRAND: usize = 2;

/// The class of a square of pixels in the trimap: wholly on one side of the mask's edge, or on the
/// edge.
#[derive(Clone, Copy, PartialEq)]
enum TrimapCell {
    Background,
    Foreground,
    Edge,
}

/// Sums over pixels of the outer product of (red, green, blue, 1) with itself, which give their
/// count, mean and covariance.
type ColorMoments = Matrix4<f32>;

/// Sums over pairs of nearby pixels of their difference in alpha times their differences in red,
/// green, blue and alpha. Dividing the first three by the last gives the colour change across the
/// edge, as a regression slope.
type EdgeStep = Vector4<f32>;

/// Returns the red, green and blue of a pixel, less 128. Centring them keeps sums of squares
/// precise in `f32`.
fn color([red, green, blue, _]: [u8; 4]) -> Vector3<f32> {
    Vector3::from([red, green, blue].map(|level| f32::from(level) - 128.0))
}

/// Maps `value` linearly to 0 at `from` and 1 at `to`, and clamps it to that range.
fn ramp(value: f32, [from, to]: [f32; 2]) -> f32 {
    ((value - from) / (to - from)).clamp(0.0, 1.0)
}

/// The local matting model: the line in RGB from the background's mean colour to the foreground's.
#[derive(Clone)]
struct ColorLine {
    background: Vector3<f32>,
    to_foreground: Vector3<f32>,
    /// Fisher's linear discriminant between the colours of foreground and background, scaled so
    /// that its dot product with `to_foreground` is 1.
    discriminant: Vector3<f32>,
    /// Inverse of the covariance of colours about the line from the background's colour to the
    /// foreground's.
    precision: Matrix3<f32>,
    /// Positions at which alpha is 0 and at which it is 1, on a scale from the background's mean
    /// colour at 0 to the foreground's at 1.
    ends: [f32; 2],
    /// Weight of the alpha that this colour model gives, against the alpha so far, from 0 to 1.
    confidence: f32,
}

impl ColorLine {
    /// Fits the model to the moments of the background and the foreground, in this order, sampled
    /// in squares of `side` pixels. Returns `None` if either has too few samples, their colours
    /// overlap, or `step` shows a sharp edge.
    fn new(sides: [ColorMoments; 2], step: EdgeStep, side: usize) -> Option<Self> {
        let cells = sides[0][(3, 3)].min(sides[1][(3, 3)]) / (side * side) as f32;
        if cells < 1.0 {
            return None;
        }
        let [(background, of_background), (foreground, of_foreground)] = sides.map(|sums| {
            let means = sums / sums[(3, 3)];
            let mean = means.column(3).xyz();
            let covariance = means.fixed_view::<3, 3>(0, 0) - mean * mean.transpose();
            // One level of noise keeps the covariance of a flat colour invertible.
            (mean, covariance + Matrix3::identity())
        });
        let to_foreground = foreground - background;
        let stray = Matrix3::identity() * (STRAY * STRAY * to_foreground.norm_squared());
        let precision = (of_background + of_foreground + stray).try_inverse()?;
        let direction = precision * to_foreground;
        let discriminant = direction / direction.dot(&to_foreground);
        let [low, high] = [of_background, of_foreground]
            .map(|covariance| discriminant.dot(&(covariance * discriminant)).sqrt());
        let drift = DRIFT * (side as f32).sqrt() / to_foreground.norm();
        let overlap = (low + drift) / MAX_BACKGROUND_DEVIATION + high / MAX_FOREGROUND_DEVIATION;
        let sharpness = discriminant.dot(&step.xyz()) / step.w.max(1.0);
        let softness = ramp(sharpness, SOFTNESS_RAMP);
        let confidence = ramp(overlap, OVERLAP_RAMP) * softness * ramp(cells, SAMPLE_RAMP);
        (confidence > 0.0).then_some(Self {
            background,
            to_foreground,
            discriminant,
            precision,
            ends: [PURE_DEVIATIONS * low, 1.0 - PURE_DEVIATIONS * high],
            confidence,
        })
    }

    /// Returns the alpha that this model gives to `color`, and the confidence in it, both from 0 to
    /// 1.
    fn share(&self, color: Vector3<f32>) -> [f32; 2] {
        let offset = color - self.background;
        let along = self.discriminant.dot(&offset);
        // A colour far from the line is not a mixture of the two sides.
        let aside = offset - self.to_foreground * along;
        let mahalanobis = aside.dot(&(self.precision * aside)).sqrt();
        [
            ramp(along, self.ends),
            self.confidence * ramp(mahalanobis, OUTLIER_RAMP),
        ]
    }
}

/// Refines `alpha` along the soft parts of its edge, from the colours of `screen`. Fails only if
/// `progress` is cancelled.
pub(super) fn matte(screen: &Screen, alpha: &mut Alpha, progress: &Progress) -> Result<()> {
    let largest = (screen.values.len().isqrt() / SIDE_PER_CELL).max(MIN_LARGEST_CELL);
    let placed = alpha.clone();
    for side in (SMALLEST_CELL.ilog2()..=largest.ilog2()).map(|power| 1 << power) {
        let draw = |alpha: &Alpha, tile: &Rect| in_tile(screen, [&placed, alpha], tile, side);
        redraw_edge(alpha, [TILE_CELLS * side, 2 * side], progress, &draw)?;
    }
    restore_interior(&placed, alpha);
    Ok(())
}

/// Makes opaque again each pixel that was so in `placed`, unless it is joined to the outline by
/// pixels that `alpha` lets the background through. A glint in an eye may have the background's
/// colour, but is not a gap.
fn restore_interior(placed: &Alpha, alpha: &mut Alpha) {
    let mut restored = placed.zip(alpha, |old, new| if old == KEPT { KEPT } else { new });
    let mut is_interior = placed.map(|alpha| alpha == KEPT);
    let outline = (placed.whole().each_pixel()).filter(|&pixel| (1..KEPT).contains(&placed[pixel]));
    let neighbours = |pixel| placed.near(pixel, 1);
    flood(
        outline.map(|pixel| (pixel, 0)),
        neighbours,
        |pixel, crossed| {
            std::mem::take(&mut is_interior[pixel]).then(|| restored[pixel] = alpha[pixel])?;
            let crossed = if alpha[pixel] > OPAQUE {
                crossed + 1
            } else {
                0
            };
            (crossed <= MAX_STRAND).then_some(crossed)
        },
    );
    *alpha = restored;
}

/// Returns the new alpha of `tile`, row by row, after one matting pass, which fits a colour model
/// to each square of `side` pixels. `alpha` is the matte so far, and `placed` is the matte before
/// the first pass.
fn in_tile(screen: &Screen, [placed, alpha]: [&Alpha; 2], tile: &Rect, side: usize) -> Vec<u8> {
    let area = tile.widened((REACH + 3) * side, screen.size());
    let squares = Grid::new(area.columns.len().div_ceil(side), area.squares(side));
    let lines = lines(screen, [placed, alpha], &squares, side);
    let origin = [area.columns.start, area.rows.start];
    let matted = |pixel: [usize; 2]| {
        let position = [0, 1].map(|axis| ((pixel[axis] - origin[axis]) as f32 + 0.5) / side as f32);
        let old = f32::from(alpha[pixel]);
        let mut new = old;
        for (line, weight) in lines.around(position) {
            if let Some(line) = line {
                let [share, confidence] = line.share(color(screen[pixel]));
                new += weight * confidence * (f32::from(KEPT) * share - old);
            }
        }
        (new + 0.5) as u8
    };
    tile.each_pixel().map(matted).collect()
}

/// Fits a line from the background's colour to the foreground's, for each of the `squares` that
/// lies on or beside the edge of `alpha`. `placed` is the matte before any matting, and `side` the
/// squares' side in pixels.
fn lines(
    screen: &Screen,
    [placed, alpha]: [&Alpha; 2],
    squares: &Grid<Rect>,
    side: usize,
) -> Grid<Option<ColorLine>> {
    let cells = squares.each(|cell| match extremes(alpha, &squares[cell]) {
        [_, ..=PURITY] => TrimapCell::Background,
        [least, _] if least >= KEPT - PURITY => TrimapCell::Foreground,
        _ => TrimapCell::Edge,
    });
    let is_in_band = cells.each(|cell| {
        let is_alike = |other| cells[other] == cells[cell];
        cells[cell] == TrimapCell::Edge || !cells.near(cell, 1).all(is_alike)
    });
    // The smallest cells only anti-alias the edge, which a sharp edge needs too.
    let has_step = |cell| side > SMALLEST_CELL && is_in_band[cell];
    let steps = squares.each(|cell| match has_step(cell) {
        true => step_in(screen, placed, &squares[cell]),
        false => EdgeStep::zeros(),
    });
    let mut moments = squares.each(|_| None);
    squares.each(|cell| {
        if !is_in_band[cell] {
            return None;
        }
        let mut sides = [ColorMoments::zeros(); 2];
        for sure in cells.near(cell, REACH).filter(|&other| !is_in_band[other]) {
            let sums = moments[sure].get_or_insert_with(|| moments_of(screen, &squares[sure]));
            sides[usize::from(cells[sure] == TrimapCell::Foreground)] += *sums;
        }
        let step = cells.near(cell, 2).map(|other| steps[other]).sum();
        ColorLine::new(sides, step, side)
    })
}

/// Sums the colour moments of the pixels of `square` that are not fully transparent.
fn moments_of(screen: &Screen, square: &Rect) -> ColorMoments {
    let mut sums = [[0.0; 4]; 4];
    for y in square.rows.clone() {
        let row = &screen.row(y)[square.columns.clone()];
        for &pixel in row.iter().filter(|pixel| pixel[3] > 0) {
            let terms: [f32; 4] = color(pixel).push(1.0).into();
            for (sums, factor) in sums.iter_mut().zip(terms) {
                *sums = std::array::from_fn(|at| sums[at] + factor * terms[at]);
            }
        }
    }
    sums.into()
}

/// Sums the colour change across the edge of `alpha` within `square`, over pairs of pixels that are
/// two apart.
fn step_in(screen: &Screen, alpha: &Alpha, square: &Rect) -> EdgeStep {
    let mut step = EdgeStep::zeros();
    for [x, y] in square.each_pixel() {
        for other in [[x.saturating_sub(2), y], [x, y.saturating_sub(2)]] {
            if alpha[other] != alpha[[x, y]] {
                let change = (f32::from(alpha[[x, y]]) - f32::from(alpha[other])) / f32::from(KEPT);
                step += change * (color(screen[[x, y]]) - color(screen[other])).push(change);
            }
        }
    }
    step
}
