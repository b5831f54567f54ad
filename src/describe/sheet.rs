//! A paint-by-numbers sheet: the outlines of the areas, their inks' numbers, and a legend.

use kurbo::{Affine, BezPath, Point, Rect, Shape, Vec2};
use rustc_hash::FxHashSet;

use super::Regions;
pub(crate) use super::paper::DIGIT_SIZE;
use super::paper::{Areas, GAP, LEAST_FONT, Legend, MARGIN, Page, SWATCH, room_for};
use crate::error::Result;
use crate::options::palette::hex;

const MOST_FONT: f64 = 4.5;
/// Without paper, the picture's longer side is within these: as on A4, and as on A1.
const SIDES: [f64; 2] = [277.0, 821.0];
/// In pixels. It hides their steps.
const TOLERANCE: f64 = 1.0;

/// All is in millimetres, from the top left.
pub(crate) struct Sheet {
    pub size: [f64; 2],
    pub outlines: BezPath,
    /// From each area that is too small for its number to that number.
    pub pointers: BezPath,
    pub numbers: Vec<Caption>,
    pub legend: Vec<Swatch>,
}

pub(crate) struct Caption {
    pub text: String,
    /// On the baseline: the middle of a number, or the start of a swatch's caption.
    pub place: Point,
    pub font_size: f64,
}

pub(crate) struct Swatch {
    pub square: Rect,
    pub color: [u8; 3],
    pub caption: Caption,
}

impl Caption {
    /// `place` is at half the height of a digit.
    fn new(text: String, place: Point, font_size: f64) -> Self {
        let place = place + Vec2::new(0.0, font_size * DIGIT_SIZE[1] / 2.0);
        Self {
            text,
            place,
            font_size,
        }
    }
}

impl Regions {
    pub(crate) fn sheet(&self) -> Result<Sheet> {
        let inks = self.needed_inks()?;
        let used = inks.used();
        let areas = Areas::new(&self.labels, inks);
        let number = |entry: &usize| used.partition_point(|other| other <= entry);
        let spots = Vec::from_iter(
            areas
                .spots()
                .into_iter()
                .zip(areas.entries[1..].iter().map(number)),
        );
        let pixels = Vec2::new(self.labels.width() as f64, self.labels.height() as f64);
        let page = self.layout.page.unwrap_or_else(|| {
            let needed = spots
                .iter()
                .map(|(spot, number)| LEAST_FONT * room_for(*number) / spot.radius());
            let [least, most] = SIDES.map(|side| side / pixels.x.max(pixels.y));
            let scale = needed.fold(least, f64::max).min(most);
            let width = (scale * pixels.x).max(SIDES[0] / 2.0) + 2.0 * MARGIN;
            let height = scale * pixels.y + Legend::new(inks, &used, width).height + 2.0 * MARGIN;
            Page {
                size: [width, height],
                scale,
            }
        });
        let corner = Vec2::new((page.size[0] - page.scale * pixels.x) / 2.0, MARGIN);
        let to_page = Affine::scale(page.scale).then_translate(corner);

        let curved = match self.tolerance {
            Some(_) => self.clone(),
            None => self.clone().with_curves(TOLERANCE)?,
        };
        let segments = curved
            .curves()
            .into_iter()
            .flat_map(|curves| curves.arcs.iter().flatten());
        let mut numbers = Numbers::new(to_page.transform_rect_bbox(pixels.to_size().to_rect()));
        let on_page = |(spot, number): &(super::inner::Spot, usize)| {
            let [x, y] = spot.pixel.map(|index| index as f64 + 0.5);
            (
                to_page * Point::new(x, y),
                *number,
                page.scale * spot.radius() / room_for(*number),
            )
        };
        // Rounding must not turn out the very number that set the scale.
        let (fitting, cramped): (Vec<_>, Vec<_>) = spots
            .iter()
            .map(on_page)
            .partition(|&(.., font)| font > 0.999 * LEAST_FONT);
        fitting
            .into_iter()
            .for_each(|(place, number, font)| numbers.put(place, number, font.min(MOST_FONT)));
        cramped
            .into_iter()
            .for_each(|(place, number, _)| numbers.put_beside(place, number));

        let legend = Legend::new(inks, &used, page.size[0]);
        let colors = self.paint_colors();
        let swatch = |(index, &entry): (usize, &usize)| {
            let left = MARGIN + (index % legend.columns) as f64 * legend.column_width;
            let top = MARGIN
                + page.scale * pixels.y
                + 2.0 * GAP
                + (index / legend.columns) as f64 * (SWATCH + GAP);
            let text = format!(
                "{} {} {}",
                index + 1,
                inks.name(entry),
                hex(colors[entry - 1])
            );
            let start = Point::new(left + SWATCH + GAP, top + SWATCH / 2.0);
            Swatch {
                square: Rect::from_origin_size((left, top), (SWATCH, SWATCH)),
                color: colors[entry - 1],
                caption: Caption::new(text.replace("  ", " "), start, legend.font_size),
            }
        };
        Ok(Sheet {
            size: page.size,
            outlines: BezPath::from_path_segments(segments.map(|&segment| to_page * segment)),
            pointers: numbers.pointers,
            numbers: numbers.captions,
            legend: used.iter().enumerate().map(swatch).collect(),
        })
    }
}

/// The numbers so far.
struct Numbers {
    picture: Rect,
    captions: Vec<Caption>,
    pointers: BezPath,
    /// The square millimetres that they touch.
    taken: FxHashSet<[i32; 2]>,
}

fn bounds(centre: Point, number: usize, font_size: f64) -> Rect {
    let width = DIGIT_SIZE[0] * f64::from(number.ilog10() + 1);
    Rect::from_center_size(centre, (font_size * width, font_size * DIGIT_SIZE[1]))
}

fn squares(bounds: Rect) -> impl Iterator<Item = [i32; 2]> {
    (bounds.y0 as i32..=bounds.y1 as i32)
        .flat_map(move |y| (bounds.x0 as i32..=bounds.x1 as i32).map(move |x| [x, y]))
}

impl Numbers {
    fn new(picture: Rect) -> Self {
        Self {
            picture,
            captions: Vec::new(),
            pointers: BezPath::new(),
            taken: FxHashSet::default(),
        }
    }

    fn put(&mut self, centre: Point, number: usize, font_size: f64) {
        self.taken
            .extend(squares(bounds(centre, number, font_size)));
        self.captions
            .push(Caption::new(number.to_string(), centre, font_size));
    }

    /// At the nearest place that is free, with a line to `spot`.
    fn put_beside(&mut self, spot: Point, number: usize) {
        const WAYS: [(f64, f64); 8] = [
            (1.0, 0.0),
            (-1.0, 0.0),
            (0.0, -1.0),
            (0.0, 1.0),
            (0.7, -0.7),
            (-0.7, 0.7),
            (0.7, 0.7),
            (-0.7, -0.7),
        ];
        const DISTANCES: [f64; 5] = [1.5, 3.0, 4.5, 6.5, 9.0];
        let radius = LEAST_FONT * room_for(number);
        let room = self.picture.inflate(MARGIN / 2.0, GAP);
        let place =
            |(length, way): (f64, Vec2)| bounds(spot + way * (length + radius), number, LEAST_FONT);
        let is_free = |&own: &(f64, Vec2)| {
            room.contains_rect(place(own))
                && !squares(place(own)).any(|square| self.taken.contains(&square))
        };
        let mut tries = DISTANCES
            .into_iter()
            .flat_map(|length| WAYS.map(|way| (length, way.into())));
        let (length, way) = tries
            .find(is_free)
            .unwrap_or((DISTANCES[0], WAYS[0].into()));
        self.pointers
            .extend(kurbo::Line::new(spot, spot + way * length).path_elements(0.0));
        self.put(place((length, way)).center(), number, LEAST_FONT);
    }
}
