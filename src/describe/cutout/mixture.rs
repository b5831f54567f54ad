//! Matting: a pixel near the edge is a mixture of the thing and the ground nearby.
//!
//! The picture is cut into cells. Those well inside and well outside the edge give the two sides'
//! colours, and Fisher's discriminant between those gives the shares in the cells between. That
//! counts only as far as the colours tell the sides apart. Ever larger cells find ever softer edges.

use nalgebra::{Matrix3, Matrix4, Vector3, Vector4};

use super::edge::{extremes, redraw_edge};
use super::{Alpha, KEPT, Screen};
use crate::error::Result;
use crate::progress::Progress;
use crate::raster::{Grid, Rect};

const SMALLEST_CELL: usize = 2;
/// The largest cell is the picture's side over this, but no smaller than that.
const SIDE_PER_CELL: usize = 100;
const LEAST_LARGEST_CELL: usize = 8;
/// How many cells away the sides' colours are looked for.
const REACH: usize = 3;
const TILE_CELLS: usize = 32;
/// A cell is on one side if none of its alpha is further than this from that side's.
const PURITY: u8 = 96;
/// The deviation of the ground and of the thing along the discriminant, as a share of their
/// distance, at which the colours count for nothing. Hair is far more varied than what it lies on.
const MOST_DEVIATIONS: [f32; 2] = [0.25, 0.55];
/// In levels, times the root of a cell's side: how far a colour may drift on its way to the edge.
const DRIFT: f32 = 2.0;
/// The share of that distance that the placed edge must take for it to be sharp, and to be soft.
/// Beside a sharp edge, a colour between the two is a shadow or a pattern, and no mixture.
const SHARP_AND_SOFT: [f32; 2] = [0.75, 0.5];
/// A pixel within so many deviations of a side is wholly of it.
const DEVIATIONS: f32 = 1.6;
/// A mixture strays from the line between the sides by this share of their distance, as light mixes
/// before gamma and JPEG blurs colour.
const STRAY: f32 = 0.06;

#[derive(Clone, Copy, PartialEq)]
enum Cell {
    Ground,
    Thing,
    Edge,
}

/// The sums of the products of red, green, blue and 1.
type Moments = Matrix4<f32>;

/// Over pairs of pixels, the sums of their difference in alpha times that in red, green, blue and
/// alpha. The first three over the last are the change in colour that the placed edge takes.
type Step = Vector4<f32>;

/// About 0, which keeps the sums exact enough.
fn color([red, green, blue, _]: [u8; 4]) -> Vector3<f32> {
    Vector3::from([red, green, blue].map(|level| f32::from(level) - 128.0))
}

/// From 0 at `from` to 1 at `to`.
fn ramp(value: f32, [from, to]: [f32; 2]) -> f32 {
    ((value - from) / (to - from)).clamp(0.0, 1.0)
}

/// The colours between the ground and the thing.
#[derive(Clone)]
struct Line {
    ground: Vector3<f32>,
    to_thing: Vector3<f32>,
    /// Its product with `to_thing` is 1.
    discriminant: Vector3<f32>,
    /// The inverse of the covariance about the line.
    precision: Matrix3<f32>,
    /// The places along it at which a pixel is wholly ground and wholly thing.
    ends: [f32; 2],
    trust: f32,
}

impl Line {
    /// `None` if a side has too few samples, or their colours are too alike.
    fn new(sides: [Moments; 2], step: Step, side: usize) -> Option<Self> {
        let cells = sides[0][(3, 3)].min(sides[1][(3, 3)]) / (side * side) as f32;
        if cells < 1.0 {
            return None;
        }
        let [(ground, of_ground), (thing, of_thing)] = sides.map(|sums| {
            let means = sums / sums[(3, 3)];
            let mean = means.column(3).xyz();
            let noise = Matrix3::identity();
            (
                mean,
                means.fixed_view::<3, 3>(0, 0) - mean * mean.transpose() + noise,
            )
        });
        let to_thing = thing - ground;
        let stray = Matrix3::identity() * (STRAY * STRAY * to_thing.norm_squared());
        let precision = (of_ground + of_thing + stray).try_inverse()?;
        let direction = precision * to_thing;
        let discriminant = direction / direction.dot(&to_thing);
        let [low, high] =
            [of_ground, of_thing].map(|own| discriminant.dot(&(own * discriminant)).sqrt());
        let drift = DRIFT * (side as f32).sqrt() / to_thing.norm();
        let overlap = (low + drift) / MOST_DEVIATIONS[0] + high / MOST_DEVIATIONS[1];
        let softness = ramp(
            discriminant.dot(&step.xyz()) / step.w.max(1.0),
            SHARP_AND_SOFT,
        );
        let trust = ramp(overlap, [1.0, 0.65]) * softness * ramp(cells, [0.0, 3.0]);
        (trust > 0.0).then_some(Self {
            ground,
            to_thing,
            discriminant,
            precision,
            ends: [DEVIATIONS * low, 1.0 - DEVIATIONS * high],
            trust,
        })
    }

    /// The thing's share in a colour, and how far that can be trusted.
    fn share(&self, color: Vector3<f32>) -> [f32; 2] {
        let offset = color - self.ground;
        let along = self.discriminant.dot(&offset);
        // A third colour is no mixture.
        let aside = offset - self.to_thing * along;
        let strangeness = aside.dot(&(self.precision * aside)).sqrt();
        [
            ramp(along, self.ends),
            self.trust * ramp(strangeness, [5.0, 2.5]),
        ]
    }
}

pub(super) fn matte(screen: &Screen, alpha: &mut Alpha, progress: &Progress) -> Result<()> {
    let largest = (screen.values.len().isqrt() / SIDE_PER_CELL).max(LEAST_LARGEST_CELL);
    let placed = alpha.clone();
    for side in (SMALLEST_CELL.ilog2()..=largest.ilog2()).map(|power| 1 << power) {
        let draw = |alpha: &Alpha, tile: &Rect| in_tile(screen, [&placed, alpha], tile, side);
        redraw_edge(alpha, [TILE_CELLS * side, 2 * side], progress, &draw)?;
    }
    Ok(())
}

/// `placed` is the alpha before any matting.
fn in_tile(screen: &Screen, [placed, alpha]: [&Alpha; 2], tile: &Rect, side: usize) -> Vec<u8> {
    let area = tile.widened((REACH + 3) * side, screen.size());
    let squares = Grid::new(area.columns.len().div_ceil(side), area.squares(side));
    let lines = lines(screen, [placed, alpha], &squares, side);
    let origin = [area.columns.start, area.rows.start];
    let matted = |pixel: [usize; 2]| {
        let place = [0, 1].map(|axis| ((pixel[axis] - origin[axis]) as f32 + 0.5) / side as f32);
        let old = f32::from(alpha[pixel]);
        let mut new = old;
        for (line, weight) in lines.around(place) {
            if let Some(line) = line {
                let [share, trust] = line.share(color(screen[pixel]));
                new += weight * trust * (f32::from(KEPT) * share - old);
            }
        }
        (new + 0.5) as u8
    };
    tile.each_pixel().map(matted).collect()
}

/// For each of the cells on and beside the edge.
fn lines(
    screen: &Screen,
    [placed, alpha]: [&Alpha; 2],
    squares: &Grid<Rect>,
    side: usize,
) -> Grid<Option<Line>> {
    let cells = squares.each(|cell| match extremes(alpha, &squares[cell]) {
        [_, ..=PURITY] => Cell::Ground,
        [least, _] if least >= KEPT - PURITY => Cell::Thing,
        _ => Cell::Edge,
    });
    let is_in_band = cells.each(|cell| {
        let is_alike = |other| cells[other] == cells[cell];
        cells[cell] == Cell::Edge || !cells.near(cell, 1).all(is_alike)
    });
    // The smallest cells only smooth the pixels' steps, which a sharp edge needs too.
    let has_step = |cell| side > SMALLEST_CELL && is_in_band[cell];
    let steps = squares.each(|cell| match has_step(cell) {
        true => step_in(screen, placed, &squares[cell]),
        false => Step::zeros(),
    });
    let mut moments = squares.each(|_| None);
    squares.each(|cell| {
        if !is_in_band[cell] {
            return None;
        }
        let mut sides = [Moments::zeros(); 2];
        for sure in cells.near(cell, REACH).filter(|&other| !is_in_band[other]) {
            let own = moments[sure].get_or_insert_with(|| moments_of(screen, &squares[sure]));
            sides[usize::from(cells[sure] == Cell::Thing)] += *own;
        }
        let step = cells.near(cell, 2).map(|other| steps[other]).sum();
        Line::new(sides, step, side)
    })
}

/// Of the pixels that have data.
fn moments_of(screen: &Screen, square: &Rect) -> Moments {
    let mut sums = [[0.0; 4]; 4];
    for y in square.rows.clone() {
        for &pixel in screen.row(y)[square.columns.clone()]
            .iter()
            .filter(|own| own[3] > 0)
        {
            let terms: [f32; 4] = color(pixel).push(1.0).into();
            for (sums, factor) in sums.iter_mut().zip(terms) {
                *sums = std::array::from_fn(|at| sums[at] + factor * terms[at]);
            }
        }
    }
    sums.into()
}

fn step_in(screen: &Screen, alpha: &Alpha, square: &Rect) -> Step {
    let mut step = Step::zeros();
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
