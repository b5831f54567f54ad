//! Each pixel as a mixture of up to three inks.
//!
//! Many mixtures give one colour: a grey may be an ink, or black and white. So those are preferred
//! that have few inks, and whose inks lie unmixed nearby.

use super::inks::Ink;
use super::scan::{Color, Pixel, Scan};
use crate::raster::{Grid, Rect};

/// An ink is nearby within so many pixels.
const REACH: usize = 2;
/// These prices are in levels by which a mixture misses its pixel. The first is that of an ink that
/// is not nearby, and the second that of an ink which only a thin stroke shows there.
const ABSENT: f32 = 9.0;
const THIN: f32 = 2.0;
/// For each level by which the pixel that shows an ink differs from it.
const PER_DOUBT: f32 = 0.25;
/// For each square pixel of distance from that one, beyond the first.
const PER_DISTANCE: f32 = 2.5;
/// For each further ink, and that again for each level of noise.
const FURTHER: f32 = 0.5;
/// The reward for each level between two inks. A hairline then keeps its ink, and takes no paler one.
const PER_CONTRAST: f32 = 0.004;
/// A pixel with this share of a stroke's ink shows that stroke, and a lesser side of it counts as none.
const SURE_STROKE: f32 = 0.15;
const LEAST_SIDE: f32 = 0.25;
/// Of the edges of an anti-aliased picture, more than this share is mixed.
const LEAST_MIXED: f32 = 0.08;

#[derive(Clone, Copy)]
pub(super) struct Mixture {
    parts: [(u8, f32); 3],
    count: usize,
    /// Its distance from the pixel's colour.
    pub miss: f32,
}

impl Mixture {
    fn new(shares: &[(u8, f32)], miss: f32) -> Self {
        let mut parts = [(0, 0.0); 3];
        parts[..shares.len()].copy_from_slice(shares);
        Self {
            parts,
            count: shares.len(),
            miss,
        }
    }

    /// Each ink's index and its share.
    pub fn shares(&self) -> &[(u8, f32)] {
        &self.parts[..self.count]
    }
}

/// The share of the second end in the colour between the two that is nearest to `color`.
fn share_along(color: Color, [a, b]: [Color; 2]) -> f32 {
    ((color - a).dot(&(b - a)) / (b - a).norm_squared().max(1e-3)).clamp(0.0, 1.0)
}

pub(super) fn distance_to_segment(color: Color, [a, b]: [Color; 2]) -> f32 {
    (color - a - (b - a) * share_along(color, [a, b])).norm()
}

/// An ink, and what it costs to use it.
type Offer = (u8, f32);

/// What a pixel says of the ink that it is nearest to.
#[derive(Clone, Copy)]
struct Witness {
    offer: Offer,
    is_flat: bool,
}

fn squared_distance(a: Pixel, b: Pixel) -> f32 {
    (a[0].abs_diff(b[0]).pow(2) + a[1].abs_diff(b[1]).pow(2)) as f32
}

/// Joins `value` to that of `ink` in the list, or else adds it.
fn note(list: &mut Vec<(u8, f32)>, (ink, value): (u8, f32), join: impl Fn(f32, f32) -> f32) {
    match list.iter_mut().find(|(other, _)| *other == ink) {
        Some((_, old)) => *old = join(*old, value),
        None => list.push((ink, value)),
    }
}

pub(super) struct Mixtures<'a> {
    pub scan: &'a Scan,
    inks: &'a [Ink],
}

impl<'a> Mixtures<'a> {
    pub fn new(scan: &'a Scan, inks: &'a [Ink]) -> Self {
        Self { scan, inks }
    }

    fn ink(&self, index: u8) -> Color {
        self.inks[usize::from(index)].color
    }

    fn nearest(&self, color: Color) -> (u8, f32) {
        let squares = (0..)
            .zip(self.inks)
            .map(|(index, ink)| (index, (ink.color - color).norm_squared()));
        let (index, square) = squares
            .min_by_key(|(_, square)| square.to_bits())
            .unwrap_or_default();
        (index, square.sqrt())
    }

    fn witness(&self, pixel: Pixel) -> Witness {
        let (ink, distance) = self.nearest(self.scan.color(pixel));
        let is_flat = self.scan.is_flat(pixel);
        let price = match is_flat {
            true => PER_DOUBT * distance.min(self.scan.likeness()),
            false => THIN + PER_DOUBT * (distance + self.scan.betweenness(pixel)),
        };
        Witness {
            offer: (ink, price),
            is_flat,
        }
    }

    /// Those of the pixels of `area`.
    pub fn within(&self, area: &Rect) -> Grid<Mixture> {
        let around = area.widened(REACH, self.scan.pixels.size());
        let witnesses = Grid::new(
            around.columns.len(),
            around
                .each_pixel()
                .map(|pixel| self.witness(pixel))
                .collect(),
        );
        let inset = |[x, y]: Pixel| [x - around.columns.start, y - around.rows.start];
        let mut nearby = Vec::new();
        let alone = |pixel: Pixel| {
            nearby.clear();
            for other in witnesses.near(inset(pixel), REACH) {
                let (ink, price) = witnesses[other].offer;
                let price =
                    price + PER_DISTANCE * (squared_distance(inset(pixel), other) - 1.0).max(0.0);
                note(&mut nearby, (ink, price.min(ABSENT)), f32::min);
            }
            self.best(pixel, witnesses[inset(pixel)].is_flat, &mut nearby)
        };
        let alone = Grid::new(area.columns.len(), area.each_pixel().map(alone).collect());
        alone.each(|own| {
            if let Some(bridge) = bridge(&alone, own, self.inks) {
                return bridge;
            }
            let pixel = [area.columns.start + own[0], area.rows.start + own[1]];
            let beside = alone.near(own, 1).map(|other| &alone[other]);
            let is_flat = witnesses[inset(pixel)].is_flat;
            let outline =
                (!is_flat).then(|| self.on_outline(pixel, (&witnesses, inset(pixel)), beside));
            outline
                .flatten()
                .filter(|outline| outline.miss < alone[own].miss + self.scan.likeness())
                .unwrap_or(alone[own])
        })
    }

    /// A pixel on a hairline between two areas, if those `beside` it show one. With black between grey
    /// and white its colour cannot tell all three shares, so the nearer area has more of the rest.
    fn on_outline<'m>(
        &self,
        pixel: Pixel,
        (witnesses, own): (&Grid<Witness>, Pixel),
        beside: impl Iterator<Item = &'m Mixture>,
    ) -> Option<Mixture> {
        let mut areas = Vec::new();
        for other in witnesses
            .near(own, REACH)
            .filter(|&other| witnesses[other].is_flat)
        {
            note(
                &mut areas,
                (
                    witnesses[other].offer.0,
                    squared_distance(own, other).powi(-2),
                ),
                |a, b| a + b,
            );
        }
        areas.sort_by(|a, b| b.1.total_cmp(&a.1));
        let &[(a, of_a), (b, of_b), ..] = &areas[..] else {
            return None;
        };
        let strokes = beside
            .flat_map(Mixture::shares)
            .filter(|(ink, _)| areas.iter().all(|(area, _)| area != ink));
        let &(stroke, _) = strokes
            .filter(|(_, share)| *share > SURE_STROKE)
            .max_by_key(|(_, share)| share.to_bits())?;
        let to_b = Some(of_b / (of_a + of_b))
            .filter(|&own| own > LEAST_SIDE)
            .unwrap_or(0.0);
        let (color, ends) = (
            self.scan.color(pixel),
            [self.ink(a).lerp(&self.ink(b), to_b), self.ink(stroke)],
        );
        let share = share_along(color, ends);
        let shares = [
            (a, (1.0 - share) * (1.0 - to_b)),
            (stroke, share),
            (b, (1.0 - share) * to_b),
        ];
        let is_ambiguous = !has_opening([a, b, stroke].map(|ink| self.ink(ink)));
        is_ambiguous.then(|| {
            Mixture::new(
                &shares[..2 + usize::from(to_b > 0.0)],
                distance_to_segment(color, ends),
            )
        })
    }

    pub fn of_lone(&self, pixel: Pixel) -> Mixture {
        self.within(&Rect::of_pixel(pixel)).values[0]
    }

    /// Whether its edges have hardly any mixed pixels.
    pub fn is_aliased(&self) -> bool {
        let on_edges = self
            .scan
            .surveyed()
            .filter(|&pixel| self.scan.sharpness(pixel) > 0.0);
        let is_mixed = |pixel| self.nearest(self.scan.color(pixel)).1 > 2.0 * self.scan.likeness();
        let mixed = Vec::from_iter(on_edges.map(is_mixed));
        (mixed.iter().filter(|&&own| own).count() as f32) < LEAST_MIXED * mixed.len() as f32
    }

    /// All of its inks but one are `nearby`.
    fn best(&self, pixel: Pixel, is_flat: bool, nearby: &mut Vec<Offer>) -> Mixture {
        /// The surest few are enough, and bound the work.
        const MOST_NEARBY: usize = 4;
        let color = self.scan.color(pixel);
        nearby.sort_by(|a, b| a.1.total_cmp(&b.1));
        nearby.truncate(MOST_NEARBY);
        let mut best = (f32::MAX, Mixture::new(&[], 0.0));
        let mut consider = |price: f32, shares: &[(u8, f32)]| {
            let mixed: Color = shares
                .iter()
                .map(|&(ink, share)| self.ink(ink) * share)
                .sum();
            let miss = (mixed - color).norm();
            if price + miss < best.0 {
                best = (price + miss, Mixture::new(shares, miss));
            }
        };
        let is_absent = |ink: &u8| nearby.iter().all(|(other, _)| other != ink);
        // Within an area there is no hairline, only a gradient from one band to the next.
        let count = if is_flat { 0 } else { self.inks.len() as u8 };
        let absent = (0..count).filter(is_absent).map(|ink| (ink, ABSENT));
        let further = FURTHER * (1.0 + self.scan.noise);
        for (first, &(a, of_a)) in nearby.iter().enumerate() {
            consider(of_a, &[(a, 1.0)]);
            let others = nearby[first + 1..].iter().copied().chain(absent.clone());
            for (second, (b, of_b)) in (first + 1..).zip(others) {
                let ends = [self.ink(a), self.ink(b)];
                let price = of_a + of_b + further - PER_CONTRAST * (ends[1] - ends[0]).norm();
                let share = share_along(color, ends);
                consider(price, &[(a, 1.0 - share), (b, share)]);
                let Some(rest) = nearby.get(second + 1..) else {
                    continue;
                };
                for (c, of_c) in rest.iter().copied().chain(absent.clone()) {
                    if let Some([to_b, to_c]) =
                        shares_within(color, [ends[0], ends[1], self.ink(c)])
                    {
                        consider(
                            price + of_c + 2.0 * further,
                            &[(a, 1.0 - to_b - to_c), (b, to_b), (c, to_c)],
                        );
                    }
                }
            }
        }
        best.1
    }
}

/// A share for the rarer ink, where two unmixed pixels of that meet only at a corner of this one. A
/// line without anti-aliasing then stays whole.
fn bridge(mixtures: &Grid<Mixture>, [x, y]: Pixel, inks: &[Ink]) -> Option<Mixture> {
    const SHARE: f32 = 0.3;
    /// In levels. The bands of a gradient meet like that too.
    const LEAST_CONTRAST: f32 = 80.0;
    let [width, height] = mixtures.size();
    let unmixed =
        |[x, y]: Pixel| match (x < width && y < height).then(|| mixtures[[x, y]].shares())? {
            &[(ink, _)] => Some(ink),
            _ => None,
        };
    let own = unmixed([x, y])?;
    let at_corner = |[right, down]: [isize; 2]| {
        let [column, row] = [x.wrapping_add_signed(right), y.wrapping_add_signed(down)];
        let line = unmixed([column, y]).filter(|&ink| ink > own)?;
        (unmixed([x, row])? == line && unmixed([column, row])? == own).then_some(line)
    };
    let line = [[1, 1], [-1, 1], [1, -1], [-1, -1]]
        .into_iter()
        .find_map(at_corner)?;
    let contrast = inks[usize::from(own)].distance(&inks[usize::from(line)]);
    (contrast > LEAST_CONTRAST).then(|| Mixture::new(&[(own, 1.0 - SHARE), (line, SHARE)], 0.0))
}

/// Whether a triangle is no sliver.
fn has_opening([a, b, c]: [Color; 3]) -> bool {
    /// Its height over its longest side.
    const LEAST_HEIGHT: f32 = 0.04;
    let [u, v] = [b - a, c - a];
    let longest = u
        .norm_squared()
        .max(v.norm_squared())
        .max((c - b).norm_squared());
    u.norm_squared() * v.norm_squared() - u.dot(&v).powi(2) > (LEAST_HEIGHT * longest).powi(2)
}

/// Those of the last two corners, if the triangle is no sliver and holds the colour.
fn shares_within(color: Color, [a, b, c]: [Color; 3]) -> Option<[f32; 2]> {
    let [u, v, own] = [b - a, c - a, color - a];
    let [uu, uv, vv] = [u.dot(&u), u.dot(&v), v.dot(&v)];
    let determinant = uu * vv - uv * uv;
    let to_b = (vv * own.dot(&u) - uv * own.dot(&v)) / determinant;
    let to_c = (uu * own.dot(&v) - uv * own.dot(&u)) / determinant;
    let holds = to_b > 0.0 && to_c > 0.0 && to_b + to_c < 1.0;
    (holds && has_opening([a, b, c])).then_some([to_b, to_c])
}
