//! Finding a plain ground, such as a product photo has.
//!
//! It is plain if one smooth surface of colour explains most of the frame. From there it spreads
//! through all that is as calm and of the same hue, so soft shadows go with it, and a white thing on
//! white stays as long as it has an edge.

use image::{GrayImage, Luma};
use imageproc::distance_transform::{Norm, distance_transform};
use nalgebra::Vector3;

use super::edge::{MAX_COARSE_PIXELS, halved_screen};
use super::{Alpha, KEPT, Screen, pockets};
use crate::options::Point;
use crate::raster::{Grid, Map, Surface, median};
use crate::regions::{Labels, flood};

/// The ground holds at least this share of the frame. A person's shoulders leave it that.
const FRAME_SHARE: f32 = 0.72;
/// In levels: how far the ground may be from its surface, and a hole through a thing.
const TOLERANCE: f32 = 12.0;
const HOLE_TOLERANCE: f32 = 2.5;
/// So much of a hole is that near.
const LIT_SHARE: f32 = 0.3;
/// A shadow or a light spot multiplies the surface's colour by so much.
const SHADES: std::ops::Range<f32> = 0.4..1.25;
/// The roughness up to which a pixel is calm: so many times the frame's median, within those limits.
const CALM_PER_MEDIAN: f32 = 3.0;
const CALM_LIMITS: [f32; 2] = [0.45, 3.5];
/// The ground passes no gap that is narrower than twice the picture's side over this.
const SIDE_PER_DOOR: usize = 120;
/// The least shares of the picture that a thing and a hole have. Less is dust, or a glint.
const LEAST_THING: f64 = 1e-4;
const LEAST_HOLE: f64 = 3e-4;
/// A smaller pocket is a shadow in a nook.
const LEAST_POCKET: f64 = 2e-3;
/// So much of its outline is an edge. A shadow between several things has less.
const LEAST_WALLED: f32 = 0.7;
/// The channels of a green or blue screen differ by more than this. No thing then has its colour.
const VIVID: f32 = 50.0;

type Color = Vector3<f32>;
type Pixel = [usize; 2];

/// In a picture of up to a megapixel.
pub(super) struct PlainBackground {
    is_thing: Grid<bool>,
    /// Its pixels for each of the whole picture's.
    scale: f32,
}

impl PlainBackground {
    /// `None` unless there are things on a plain or transparent ground.
    pub fn find(screen: &Screen) -> Option<Self> {
        // Roughness tells a shadow from an edge only in a picture of about one size.
        if 4 * screen.values.len() <= MAX_COARSE_PIXELS {
            let doubled = Grid::filled(screen.size().map(|side| 2 * side), ());
            return Self::at_scale(&doubled.each(|[x, y]| screen[[x / 2, y / 2]]), 2.0);
        }
        Self::at_scale(screen, 1.0)
    }

    fn at_scale(screen: &Screen, scale: f32) -> Option<Self> {
        if screen.values.len() > MAX_COARSE_PIXELS {
            return Self::at_scale(&halved_screen(screen), scale / 2.0);
        }
        let is_clear = |pixel| screen[pixel][3] == 0;
        let is_thing = match share_of(&frame(screen), is_clear) >= FRAME_SHARE {
            // Its own alpha has cut it out already.
            true => screen.each(|_| true),
            false => BackgroundSearch::new(screen).things()?,
        };
        Some(Self { is_thing, scale })
    }

    pub fn holds(&self, point: Point) -> bool {
        !self.is_thing[point.map(|at| (at as f32 * self.scale) as usize)]
    }

    /// In the whole picture, which has this size.
    pub fn foreground(&self, size: [usize; 2]) -> Alpha {
        let shares = self.is_thing.map(f32::from);
        shares.enlarged(size, [self.scale; 2], |share| KEPT * u8::from(share > 0.5))
    }
}

fn frame<T>(grid: &Grid<T>) -> Vec<Pixel> {
    let [width, height] = grid.size();
    let ends = (0..width).flat_map(|x| [[x, 0], [x, height - 1]]);
    ends.chain((0..height).flat_map(|y| [[0, y], [width - 1, y]]))
        .collect()
}

fn share_of(pixels: &[Pixel], counts: impl Fn(Pixel) -> bool) -> f32 {
    pixels.iter().filter(|&&pixel| counts(pixel)).count() as f32 / pixels.len() as f32
}

/// The pixels of each connected piece, row by row.
fn pieces(is_set: &Grid<bool>) -> Vec<Vec<Pixel>> {
    let [width, height] = is_set.size();
    let labels = Labels::from_parts(width, height, 1, is_set.map(u32::from).values).pieces();
    let mut pieces = vec![Vec::new(); labels.count()];
    for y in 0..height {
        for (label, run) in labels.runs(y).filter(|(label, _)| *label != 0) {
            pieces[label - 1].extend(run.map(|x| [x, y]));
        }
    }
    pieces
}

/// The same, also cut apart where they are narrow. A gap in a faint edge is then no way in.
fn rooms(is_set: &Grid<bool>) -> Vec<Vec<Pixel>> {
    let [width, height] = is_set.size();
    let walls = GrayImage::from_fn(width as u32, height as u32, |x, y| {
        Luma([u8::from(!is_set[[x as usize, y as usize]])])
    });
    let clearances = distance_transform(&walls, Norm::LInf).into_raw();
    let door = (is_set.values.len().isqrt() / SIDE_PER_DOOR) as u8;
    let mut rooms = pieces(&Grid::new(width, clearances).map(|own| own > door));
    let mut is_free = is_set.clone();
    let mut seeds = Vec::new();
    for (room, pixels) in rooms.iter().enumerate() {
        pixels.iter().for_each(|&pixel| is_free[pixel] = false);
        seeds.extend(pixels.iter().map(|&pixel| (pixel, room)));
    }
    let neighbours = |pixel| is_set.near(pixel, 1);
    flood(seeds, neighbours, |pixel, room| {
        std::mem::take(&mut is_free[pixel]).then(|| rooms[room].push(pixel))?;
        Some(room)
    });
    rooms.extend(pieces(&is_free));
    rooms
}

/// A pocket belongs to a thing, unless most of it is lit as the ground is.
fn without_pockets(
    mut ground: Vec<Pixel>,
    is_rough: &Grid<bool>,
    is_lit: impl Fn(Pixel) -> bool,
) -> Vec<Pixel> {
    let blocked = pockets::blocked_rays(is_rough);
    let (mut is_deep, mut is_shaded_mouth) = (is_rough.map(|_| false), is_rough.map(|_| false));
    for &pixel in &ground {
        is_deep[pixel] = blocked[pixel] >= pockets::DEPTH;
        is_shaded_mouth[pixel] = blocked[pixel] >= pockets::MOUTH && !is_lit(pixel);
    }
    let least = LEAST_POCKET * blocked.values.len() as f64;
    let is_thing =
        |pocket: &Vec<Pixel>| pocket.len() as f64 >= least && share_of(pocket, &is_lit) < 0.5;
    let seeds = pieces(&is_deep).into_iter().filter(is_thing).flatten();
    let seeds = Vec::from_iter(seeds.map(|pixel| (pixel, ())));
    let mut is_taken = is_rough.map(|_| false);
    seeds.iter().for_each(|&(pixel, ())| is_taken[pixel] = true);
    let neighbours = |pixel| is_rough.near(pixel, 1);
    flood(seeds, neighbours, |pixel, ()| {
        (is_shaded_mouth[pixel] && !is_taken[pixel]).then(|| is_taken[pixel] = true)
    });
    for pocket in pieces(&is_taken) {
        let around = pocket.iter().flat_map(|&pixel| is_rough.near(pixel, 1));
        let outline = Vec::from_iter(around.filter(|&other| !is_taken[other]));
        if share_of(&outline, |pixel| is_rough[pixel]) < LEAST_WALLED {
            pocket.into_iter().for_each(|pixel| is_taken[pixel] = false);
        }
    }
    ground.retain(|&pixel| !is_taken[pixel]);
    ground
}

/// Nothing floats in a hole. One with islands is a label of the ground's colour, with print on it.
fn fill_printed_holes(is_thing: &mut Grid<bool>) {
    let [width, height] = is_thing.size();
    let is_ground = is_thing.map(|own| !own);
    let is_inner = |&[x, y]: &Pixel| x > 0 && y > 0 && x + 1 < width && y + 1 < height;
    // Pixels less links plus squares add up to a piece's Euler number: 1 less its islands.
    let euler = |&[x, y]: &Pixel| {
        let [right, down, across] =
            [[x + 1, y], [x, y + 1], [x + 1, y + 1]].map(|at| i32::from(is_ground[at]));
        1 - right - down + right * down * across
    };
    for hole in pieces(&is_ground) {
        if hole.iter().all(is_inner) && hole.iter().map(euler).sum::<i32>() < 1 {
            hole.into_iter().for_each(|pixel| is_thing[pixel] = true);
        }
    }
}

struct BackgroundSearch {
    colors: Grid<Color>,
    /// How much the colours bend nearby. Edges and texture are rough, and slopes are not.
    roughness: Map,
    frame: Vec<Pixel>,
}

impl BackgroundSearch {
    fn new(screen: &Screen) -> Self {
        let planes = [0, 1, 2].map(|channel| screen.map(|pixel| f32::from(pixel[channel])));
        let bends = planes
            .each_ref()
            .map(|plane| plane.blur(1.0).zip(&plane.blur(2.2), |a, b| (a - b).abs()));
        Self {
            colors: screen.each(|pixel| Color::from_fn(|channel, _| planes[channel][pixel])),
            roughness: bends[0]
                .zip(&bends[1], f32::max)
                .zip(&bends[2], f32::max)
                .blur(1.2),
            frame: frame(screen),
        }
    }

    fn things(&self) -> Option<Grid<bool>> {
        let Self {
            colors,
            roughness,
            frame,
        } = self;
        let surface = Surface::through(colors.size(), frame, 1.0, |pixel| colors[pixel])?;
        let usual = median(frame.iter().map(|&pixel| roughness[pixel]));
        let calm = (CALM_PER_MEDIAN * usual).clamp(CALM_LIMITS[0], CALM_LIMITS[1]);
        // Noise moves single pixels by several times their roughness.
        let noise = 12.0 * usual;
        let fits = |pixel| (colors[pixel] - surface.at(pixel)).norm() < TOLERANCE + noise;
        if share_of(frame, |pixel| fits(pixel) && roughness[pixel] < 2.0 * calm) < FRAME_SHARE {
            return None;
        }

        let is_shade = |pixel| {
            let (own, lit) = (
                colors[pixel].add_scalar(TOLERANCE),
                surface.at(pixel).add_scalar(TOLERANCE),
            );
            let shade = own.dot(&lit) / lit.norm_squared();
            SHADES.contains(&shade) && (own - lit * shade).norm() < TOLERANCE + noise
        };
        let is_rough = roughness.map(|own| own >= calm);
        let mut is_open = colors.each(|_| false);
        frame.iter().for_each(|&pixel| is_open[pixel] = fits(pixel));
        let (outer, enclosed): (Vec<_>, Vec<_>) =
            rooms(&colors.each(|pixel| !is_rough[pixel] && is_shade(pixel)))
                .into_iter()
                .partition(|piece| piece.iter().any(|&pixel| is_open[pixel]));
        let mut ground = without_pockets(outer.concat(), &is_rough, fits);
        let surface = (!ground.is_empty())
            .then(|| Surface::through(colors.size(), &ground, 1.0, |pixel| colors[pixel]))??;
        let color = surface.at(colors.size().map(|side| side / 2));
        let is_vivid = color.max() - color.min() > VIVID;
        let is_hole = |room: &Vec<Pixel>| is_vivid || self.shows_ground(room, &surface, noise);
        ground.extend(enclosed.into_iter().filter(is_hole).flatten());

        let mut is_thing = self.beyond_the_rim(ground, &surface, &is_rough, noise);
        let has_things = self.keep_only_sharp_things(&mut is_thing, &is_rough);
        if !is_vivid {
            fill_printed_holes(&mut is_thing);
        }
        has_things.then_some(is_thing)
    }

    /// Whether the ground shows through there, in part unshaded.
    fn shows_ground(&self, room: &[Pixel], surface: &Surface, noise: f32) -> bool {
        let rest = |pixel| (self.colors[pixel] - surface.at(pixel)).amax();
        room.len() as f64 >= LEAST_HOLE * self.colors.values.len() as f64
            && share_of(room, |pixel| rest(pixel) < HOLE_TOLERANCE + noise / 2.0) > LIT_SHARE
    }

    /// An edge makes a rim of the ground rough too. The ground takes that, as far as it keeps the
    /// colour of the calm pixel that it comes from. Returns what is left.
    fn beyond_the_rim(
        &self,
        ground: Vec<Pixel>,
        surface: &Surface,
        is_rough: &Grid<bool>,
        noise: f32,
    ) -> Grid<bool> {
        /// A shadow goes no further, as somewhere it has the very colour of a pale thing.
        const RIM: usize = 16;
        let mut is_thing = self.colors.each(|_| true);
        ground.iter().for_each(|&pixel| is_thing[pixel] = false);
        let seed = |pixel| (pixel, (self.colors[pixel], 1));
        let neighbours = |pixel| self.colors.near(pixel, 1);
        let enter = |pixel: Pixel, (color, step): (Color, usize)| {
            // Beside a strong edge, JPEG rings.
            let allowed =
                || (1.5 + noise + 4.0 * self.roughness[pixel]).min(2.0 * TOLERANCE + noise);
            let is_alike = || (self.colors[pixel] - color).norm() < allowed();
            (is_thing[pixel] && is_rough[pixel] && is_alike()).then(|| is_thing[pixel] = false)?;
            let is_lit = || (color - surface.at(pixel)).norm() < TOLERANCE + noise;
            (step != RIM || is_lit()).then_some((color, step + 1))
        };
        flood(ground.into_iter().map(seed), neighbours, enter);
        is_thing
    }

    /// Drops dust. Says whether there are things, and whether they have edges, unlike the blurred
    /// patches behind a close-up.
    fn keep_only_sharp_things(&self, is_thing: &mut Grid<bool>, is_rough: &Grid<bool>) -> bool {
        let least = LEAST_THING * is_thing.values.len() as f64;
        let (things, dust): (Vec<_>, Vec<_>) = pieces(is_thing)
            .into_iter()
            .partition(|piece| piece.len() as f64 >= least);
        dust.into_iter()
            .flatten()
            .for_each(|pixel| is_thing[pixel] = false);
        let is_on_outline = |&pixel: &Pixel| is_thing.near(pixel, 1).any(|other| !is_thing[other]);
        let outline = Vec::from_iter(things.into_iter().flatten().filter(is_on_outline));
        share_of(&outline, |pixel| is_rough[pixel]) >= FRAME_SHARE
    }
}
