//! Unmixes each pixel of a drawing into shares of up to three inks.
//!
//! Many mixtures give the same colour: a grey may be an ink, or black and white. So each candidate
//! has a cost in levels: its distance from the pixel's colour, plus penalties for further inks and
//! for inks that do not occur unmixed nearby. The cheapest one wins.

use super::ink::Ink;
use super::scan::{LumaChroma, Pixel, ScannedDrawing};
use crate::raster::{Grid, Rect};

/// Distance in pixels along each axis within which an ink counts as nearby, and so as a likely part
/// of a pixel's mixed colour. A larger value suits wider edges, and takes longer. Tuned on the
/// drawings in `docs/tracing.md`.
const REACH: usize = 2;
/// Penalty, added to the colour error in 8-bit levels, for explaining a pixel with an ink that does
/// not occur nearby. A larger value finds fewer hairlines, and fewer false ones. Tuned on the
/// drawings in `docs/tracing.md`.
const ABSENT_INK_COST: f32 = 9.0;
/// Penalty, added to the colour error in 8-bit levels, for explaining a pixel with an ink that
/// nearby pixels show only as a thin stroke. A larger value favours the inks of flat areas. Tuned
/// on the drawings in `docs/tracing.md`.
const THIN_INK_COST: f32 = 2.0;
/// Penalty for explaining a pixel with an ink, in 8-bit levels of colour error, for each level by
/// which the nearby pixel that shows the ink differs from it. A larger value trusts impure pixels
/// less. Tuned on the drawings in `docs/tracing.md`.
const COST_PER_MISMATCH: f32 = 0.25;
/// Penalty for explaining a pixel with an ink, in 8-bit levels of colour error, for each square
/// pixel beyond the first of the squared distance to a pixel that shows the ink. A larger value
/// favours adjacent inks. Tuned on the drawings in `docs/tracing.md`.
const COST_PER_DISTANCE: f32 = 2.5;
/// Penalty, added to the colour error in 8-bit levels, for explaining a pixel with a second ink. It
/// is multiplied by one plus the noise. A third ink costs twice as much. A larger value leaves more
/// pixels unmixed. Tuned on the drawings in `docs/tracing.md`.
const FURTHER_INK_COST: f32 = 0.5;
/// Reduction of a mixture's colour error, in 8-bit levels, for each 8-bit level of contrast between
/// its two inks. It explains a hairline as a little of a strong ink, and not as more of a paler
/// one. Tuned on the drawings in `docs/tracing.md`.
const REWARD_PER_CONTRAST: f32 = 0.004;
/// Fraction of a pixel that a thin stroke's ink must cover for the pixel to show an outline between
/// two areas. A larger value ignores fainter outlines. Tuned on the drawings in `docs/tracing.md`.
const MIN_STROKE_SHARE: f32 = 0.15;
/// Least fraction that the further of two areas gets of what a thin outline between them leaves of
/// a pixel. With less, it gets none. A larger value gives fewer mixtures of three inks. Tuned on
/// the drawings in `docs/tracing.md`.
const MIN_SIDE_SHARE: f32 = 0.25;
/// Fraction of edge pixels that must be mixed for a drawing to count as anti-aliased. A larger
/// value counts more drawings as aliased. Set by hand.
const MIN_MIXED_SHARE: f32 = 0.08;

/// One to three inks, with shares that add up to 1, that explain a pixel's colour.
#[derive(Clone, Copy)]
pub(super) struct Mixture {
    parts: [(u8, f32); 3],
    count: usize,
    /// Distance in 8-bit levels between the mixed colour and the pixel's colour.
    pub residual: f32,
}

impl Mixture {
    fn new(shares: &[(u8, f32)], residual: f32) -> Self {
        let mut parts = [(0, 0.0); 3];
        parts[..shares.len()].copy_from_slice(shares);
        Self {
            parts,
            count: shares.len(),
            residual,
        }
    }

    /// Returns the index and the share of each ink.
    pub fn shares(&self) -> &[(u8, f32)] {
        &self.parts[..self.count]
    }
}

/// Projects `color` on the segment from `a` to `b`, and returns its position there, from 0 at `a`
/// to 1 at `b`.
fn share_along(color: LumaChroma, [a, b]: [LumaChroma; 2]) -> f32 {
    ((color - a).dot(&(b - a)) / (b - a).norm_squared().max(1e-3)).clamp(0.0, 1.0)
}

/// Returns the distance in 8-bit levels from `color` to the nearest mixture of `a` and `b`.
pub(super) fn distance_to_segment(color: LumaChroma, [a, b]: [LumaChroma; 2]) -> f32 {
    (color - a - (b - a) * share_along(color, [a, b])).norm()
}

/// The index of an ink, and the penalty for explaining a pixel with it, which is added to the
/// colour error in 8-bit levels.
type InkCandidate = (u8, f32);

/// The ink nearest to one pixel's colour, as a candidate for the mixtures around that pixel.
#[derive(Clone, Copy)]
struct InkEvidence {
    candidate: InkCandidate,
    /// Whether the pixel lies in an area of one colour.
    is_flat: bool,
}

fn squared_distance(a: Pixel, b: Pixel) -> f32 {
    (a[0].abs_diff(b[0]).pow(2) + a[1].abs_diff(b[1]).pow(2)) as f32
}

/// Combines `value` with the value that `list` has for `ink`, using `join`. Adds the pair if the
/// ink is not listed yet.
fn accumulate(list: &mut Vec<(u8, f32)>, (ink, value): (u8, f32), join: impl Fn(f32, f32) -> f32) {
    match list.iter_mut().find(|(other, _)| *other == ink) {
        Some((_, old)) => *old = join(*old, value),
        None => list.push((ink, value)),
    }
}

/// Fills `nearby` with each ink that `evidence` shows within [`REACH`] of `pixel`, and the least
/// penalty for explaining the pixel with it.
fn list_candidates(evidence: &Grid<InkEvidence>, pixel: Pixel, nearby: &mut Vec<InkCandidate>) {
    let near = Rect::of_pixel(pixel).widened(REACH, evidence.size());
    nearby.clear();
    // Neighbours mostly show the same ink, so the one last met is held outside the list.
    let mut latest = (
        evidence[[near.columns.start, near.rows.start]].candidate.0,
        ABSENT_INK_COST,
    );
    for y in near.rows {
        for (x, other) in near
            .columns
            .clone()
            .zip(&evidence.row(y)[near.columns.clone()])
        {
            let (ink, cost) = other.candidate;
            if ink != latest.0 {
                accumulate(nearby, latest, f32::min);
                latest = (ink, ABSENT_INK_COST);
            }
            let beyond_first =
                (x.abs_diff(pixel[0]).pow(2) + y.abs_diff(pixel[1]).pow(2)).saturating_sub(1);
            let cost = cost + COST_PER_DISTANCE * f32::from(beyond_first as u8);
            latest.1 = if cost < latest.1 { cost } else { latest.1 };
        }
    }
    accumulate(nearby, latest, f32::min);
}

/// Explains each pixel of a drawing, on demand, as a mixture of up to three of the given inks.
pub(super) struct Mixtures<'a> {
    pub scan: &'a ScannedDrawing,
    inks: &'a [Ink],
}

impl<'a> Mixtures<'a> {
    pub fn new(scan: &'a ScannedDrawing, inks: &'a [Ink]) -> Self {
        Self { scan, inks }
    }

    fn ink(&self, index: u8) -> LumaChroma {
        self.inks[usize::from(index)].color
    }

    /// Returns the index of the ink nearest to `color`, and its distance in 8-bit levels.
    fn nearest(&self, color: LumaChroma) -> (u8, f32) {
        let squares = (0..)
            .zip(self.inks)
            .map(|(index, ink)| (index, (ink.color - color).norm_squared()));
        let (index, square) = squares
            .min_by_key(|(_, square)| square.to_bits())
            .unwrap_or_default();
        (index, square.sqrt())
    }

    /// Returns the evidence of `pixel`, given the [nearest](Self::nearest) ink to its colour.
    fn evidence_at(&self, pixel: Pixel, (ink, distance): (u8, f32)) -> InkEvidence {
        let is_flat = self.scan.is_flat(pixel);
        let cost = match is_flat {
            true => COST_PER_MISMATCH * distance.min(self.scan.color_tolerance()),
            false => THIN_INK_COST + COST_PER_MISMATCH * (distance + self.scan.betweenness(pixel)),
        };
        InkEvidence {
            candidate: (ink, cost),
            is_flat,
        }
    }

    /// Returns the inks, with their shares, that best explain the colour of each pixel of `area`.
    pub fn within(&self, area: &Rect) -> Grid<Mixture> {
        let around = area.widened(REACH, self.scan.pixels.size());
        // Most pixels have the colour of the one before, and so the same nearest ink.
        let mut latest = None;
        let evidence = around.each_pixel().map(|pixel| {
            let rgba = self.scan.pixels[pixel];
            latest.take_if(|(other, _)| *other != rgba);
            let find = || (rgba, self.nearest(self.scan.color(pixel)));
            self.evidence_at(pixel, latest.get_or_insert_with(find).1)
        });
        let evidence = Grid::new(around.columns.len(), evidence.collect());
        let inset = |[x, y]: Pixel| [x - around.columns.start, y - around.rows.start];
        let mut nearby = Vec::new();
        let inks = evidence.each(|pixel| evidence[pixel].candidate.0);
        let alone = |pixel: Pixel| {
            // Most of a drawing lies inside flat areas, where there is only one candidate.
            if evidence[inset(pixel)].is_flat && inks.is_uniform_near(inset(pixel), REACH) {
                let ink = inks[inset(pixel)];
                return Mixture::new(
                    &[(ink, 1.0)],
                    (self.ink(ink) - self.scan.color(pixel)).norm(),
                );
            }
            list_candidates(&evidence, inset(pixel), &mut nearby);
            self.best(pixel, evidence[inset(pixel)].is_flat, &mut nearby)
        };
        let alone = Grid::new(area.columns.len(), area.each_pixel().map(alone).collect());
        alone.each(|local| {
            if let Some(bridge) = bridge(&alone, local, self.inks) {
                return bridge;
            }
            let pixel = [area.columns.start + local[0], area.rows.start + local[1]];
            let beside = alone.near(local, 1).map(|other| &alone[other]);
            let is_flat = evidence[inset(pixel)].is_flat;
            let outline =
                (!is_flat).then(|| self.on_outline(pixel, (&evidence, inset(pixel)), beside));
            outline
                .flatten()
                .filter(|outline| {
                    outline.residual < alone[local].residual + self.scan.color_tolerance()
                })
                .unwrap_or(alone[local])
        })
    }

    /// Unmixes a pixel on a thin outline between two areas, where colour alone cannot give the
    /// three shares, as with a black line between grey and white. The areas then split what the
    /// line leaves by their nearness.
    ///
    /// `local` is the pixel's position in `evidence`, and `beside` holds the mixtures around it.
    /// Returns `None` if they show no such outline.
    fn on_outline<'m>(
        &self,
        pixel: Pixel,
        (evidence, local): (&Grid<InkEvidence>, Pixel),
        beside: impl Iterator<Item = &'m Mixture>,
    ) -> Option<Mixture> {
        let mut areas = Vec::new();
        for other in evidence.near(local, REACH) {
            if evidence[other].is_flat {
                let (ink, _) = evidence[other].candidate;
                let nearness = squared_distance(local, other).powi(2).recip();
                accumulate(&mut areas, (ink, nearness), |a, b| a + b);
            }
        }
        areas.sort_by(|a, b| b.1.total_cmp(&a.1));
        let &[(a, of_a), (b, of_b), ..] = &areas[..] else {
            return None;
        };
        let strokes = beside
            .flat_map(Mixture::shares)
            .filter(|(ink, _)| areas.iter().all(|(area, _)| area != ink));
        let &(stroke, _) = strokes
            .filter(|(_, share)| *share > MIN_STROKE_SHARE)
            .max_by_key(|(_, share)| share.to_bits())?;
        let to_b = Some(of_b / (of_a + of_b))
            .filter(|&share| share > MIN_SIDE_SHARE)
            .unwrap_or(0.0);
        let color = self.scan.color(pixel);
        let ends = [self.ink(a).lerp(&self.ink(b), to_b), self.ink(stroke)];
        let share = share_along(color, ends);
        let shares = [
            (a, (1.0 - share) * (1.0 - to_b)),
            (stroke, share),
            (b, (1.0 - share) * to_b),
        ];
        let is_ambiguous = !is_proper_triangle([a, b, stroke].map(|ink| self.ink(ink)));
        let shares = &shares[..2 + usize::from(to_b > 0.0)];
        is_ambiguous.then(|| Mixture::new(shares, distance_to_segment(color, ends)))
    }

    /// Returns the mixture of a single pixel, without regard to its neighbours' mixtures.
    pub fn at(&self, pixel: Pixel) -> Mixture {
        self.within(&Rect::of_pixel(pixel)).values[0]
    }

    /// Returns whether the drawing's edges have hardly any mixed pixels.
    pub fn is_aliased(&self) -> bool {
        let mixed = self.scan.survey(&|pixel| {
            let is_mixed =
                || self.nearest(self.scan.color(pixel)).1 > 2.0 * self.scan.color_tolerance();
            (self.scan.sharpness(pixel) > 0.0).then(is_mixed)
        });
        (mixed.iter().filter(|&&is_mixed| is_mixed).count() as f32)
            < MIN_MIXED_SHARE * mixed.len() as f32
    }

    /// Returns the mixture of inks with the least colour error plus penalties for `pixel`. It has
    /// at most one ink which is not among the candidates `nearby`. Overwrites that list.
    fn best(&self, pixel: Pixel, is_flat: bool, nearby: &mut Vec<InkCandidate>) -> Mixture {
        /// Number of the likeliest nearby inks that are tried in a pixel's mixture. It bounds the
        /// work. Set by hand.
        const MAX_NEARBY: usize = 4;
        /// An upper bound on the distance between two inks, in 8-bit levels.
        const MAX_CONTRAST: f32 = 400.0;
        let color = self.scan.color(pixel);
        nearby.sort_by(|a, b| a.1.total_cmp(&b.1));
        nearby.truncate(MAX_NEARBY);
        let mut best = (f32::MAX, Mixture::new(&[], 0.0));
        let consider = |best: &mut (f32, Mixture), cost: f32, shares: &[(u8, f32)]| {
            let mut mixed = LumaChroma::zeros();
            for &(ink, share) in shares {
                mixed += self.ink(ink) * share;
            }
            let residual = (mixed - color).norm();
            if cost + residual < best.0 {
                *best = (cost + residual, Mixture::new(shares, residual));
            }
        };
        // Within an area there is no hairline, only a gradient from one band to the next.
        let count = nearby.len();
        for ink in 0..if is_flat { 0 } else { self.inks.len() as u8 } {
            if nearby[..count].iter().all(|&(other, _)| other != ink) {
                nearby.push((ink, ABSENT_INK_COST));
            }
        }
        // The candidates are in order of their penalties, so each loop ends once those alone lose.
        let further = FURTHER_INK_COST * (1.0 + self.scan.noise);
        for (first, &(a, of_a)) in nearby[..count].iter().enumerate() {
            consider(&mut best, of_a, &[(a, 1.0)]);
            for (second, &(b, of_b)) in nearby.iter().enumerate().skip(first + 1) {
                if of_a + of_b + further - REWARD_PER_CONTRAST * MAX_CONTRAST >= best.0 {
                    break;
                }
                let ends = [self.ink(a), self.ink(b)];
                let cost = of_a + of_b + further - REWARD_PER_CONTRAST * (ends[1] - ends[0]).norm();
                let share = share_along(color, ends);
                consider(&mut best, cost, &[(a, 1.0 - share), (b, share)]);
                for &(c, of_c) in nearby[second + 1..].iter().filter(|_| second < count) {
                    let cost = cost + of_c + 2.0 * further;
                    if cost >= best.0 {
                        break;
                    }
                    let corners = [ends[0], ends[1], self.ink(c)];
                    if let Some([to_b, to_c]) = barycentric_weights(color, corners) {
                        let shares = [(a, 1.0 - to_b - to_c), (b, to_b), (c, to_c)];
                        consider(&mut best, cost, &shares);
                    }
                }
            }
        }
        best.1
    }
}

/// Keeps a diagonal line without anti-aliasing connected. If the given pixel and three others form
/// a 2×2 chequerboard of unmixed inks, and it has the commoner ink, returns a mixture that gives
/// the rarer ink a share of it.
fn bridge(mixtures: &Grid<Mixture>, [x, y]: Pixel, inks: &[Ink]) -> Option<Mixture> {
    /// Fraction of a pixel beside a diagonal line that the line's ink gets, to keep the line
    /// connected. A larger value draws such lines thicker. Set by hand.
    const SHARE: f32 = 0.3;
    /// Contrast in 8-bit levels that two inks in a 2×2 chequerboard need to count as a diagonal
    /// line and its background, because the bands of a gradient also meet at corners. Set by hand.
    const MIN_CONTRAST: f32 = 80.0;
    let [width, height] = mixtures.size();
    let unmixed =
        |[x, y]: Pixel| match (x < width && y < height).then(|| mixtures[[x, y]].shares())? {
            &[(ink, _)] => Some(ink),
            _ => None,
        };
    let area = unmixed([x, y])?;
    let at_corner = |[right, down]: [isize; 2]| {
        let [column, row] = [x.wrapping_add_signed(right), y.wrapping_add_signed(down)];
        let line = unmixed([column, y]).filter(|&ink| ink > area)?;
        (unmixed([x, row])? == line && unmixed([column, row])? == area).then_some(line)
    };
    let line = [[1, 1], [-1, 1], [1, -1], [-1, -1]]
        .into_iter()
        .find_map(at_corner)?;
    let contrast = inks[usize::from(area)].distance(&inks[usize::from(line)]);
    (contrast > MIN_CONTRAST).then(|| Mixture::new(&[(area, 1.0 - SHARE), (line, SHARE)], 0.0))
}

/// Returns whether three colours are far enough from collinear for a mixture of them to be
/// unambiguous.
fn is_proper_triangle([a, b, c]: [LumaChroma; 3]) -> bool {
    /// Least ratio of height to longest side for the triangle of three inks' colours. A larger
    /// value allows fewer mixtures of three inks. Set by hand.
    const MIN_HEIGHT: f32 = 0.04;
    let [u, v] = [b - a, c - a];
    let longest = u
        .norm_squared()
        .max(v.norm_squared())
        .max((c - b).norm_squared());
    u.norm_squared() * v.norm_squared() - u.dot(&v).powi(2) > (MIN_HEIGHT * longest).powi(2)
}

/// Returns the barycentric weights of `b` and `c` for the projection of `color` on the triangle, or
/// `None` if it falls outside or the triangle is nearly degenerate.
fn barycentric_weights(color: LumaChroma, [a, b, c]: [LumaChroma; 3]) -> Option<[f32; 2]> {
    let [u, v, offset] = [b - a, c - a, color - a];
    let [uu, uv, vv] = [u.dot(&u), u.dot(&v), v.dot(&v)];
    let determinant = uu * vv - uv * uv;
    let to_b = (vv * offset.dot(&u) - uv * offset.dot(&v)) / determinant;
    let to_c = (uu * offset.dot(&v) - uv * offset.dot(&u)) / determinant;
    let holds = to_b > 0.0 && to_c > 0.0 && to_b + to_c < 1.0;
    (holds && is_proper_triangle([a, b, c])).then_some([to_b, to_c])
}
