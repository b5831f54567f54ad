//! Lays out a paint-by-numbers sheet: the outlines of the areas, their inks' numbers, and a legend.

use kurbo::{Affine, BezPath, Point, Rect, Shape, Vec2};
use rustc_hash::FxHashSet;

pub(crate) use super::paper::DIGIT_SIZE;
use super::paper::{GAP, InkAreas, Legend, MARGIN, MIN_FONT, SWATCH, least_radius, room_for};
use super::{PaperPage, Regions};
use crate::error::Result;
use crate::options::palette::hex;

/// Largest font size of the numbers on a paint-by-numbers sheet, in millimetres. Set by hand.
const MAX_FONT: f64 = 4.5;
/// Least and greatest length in millimetres of the image's longer side on a paint-by-numbers sheet,
/// when no paper is given. They are the long sides of A4 and of A1, less the margins.
const IMAGE_SIDES: [f64; 2] = [277.0, 821.0];
/// Distance, in pixels, that the smooth outlines on a paint-by-numbers sheet may stray from the
/// borders, unless the regions already have curves. It is just enough to hide the pixels'
/// staircase.
const TOLERANCE: f64 = 1.0;

/// The contents of a paint-by-numbers sheet, in millimetres from the page's top left corner.
pub(crate) struct Sheet {
    pub size: [f64; 2],
    pub outlines: BezPath,
    /// The outline and sRGB colour of each feature that is too small to paint, and so is printed in
    /// colour. The paths are filled by the even-odd rule.
    pub printed: Vec<(BezPath, [u8; 3])>,
    /// Leader lines from the areas that are too small for their numbers to those numbers.
    pub pointers: BezPath,
    pub numbers: Vec<Caption>,
    pub legend: Vec<Swatch>,
}

/// A line of text on a sheet.
pub(crate) struct Caption {
    pub text: String,
    /// The point on the text's baseline at which it is anchored on the page, in millimetres: the
    /// middle of an area's number, or the start of a caption in the legend.
    pub place: Point,
    pub font_size: f64,
}

/// One item in the legend of a paint-by-numbers sheet: a square of a palette colour, and its
/// caption.
pub(crate) struct Swatch {
    pub square: Rect,
    pub color: [u8; 3],
    pub caption: Caption,
}

impl Caption {
    /// Creates a caption whose digits are centred vertically on `place`.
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
    /// Lays out the paint-by-numbers sheet. If no paper was chosen, the page is made just large
    /// enough for the numbers to fit, between about A4 and A1. Fails if there is no palette.
    pub(crate) fn sheet(&self) -> Result<Sheet> {
        let inks = self.needed_inks()?;
        let used = inks.used();
        let areas = InkAreas::new(&self.labels, inks);
        let number = |entry: &usize| used.partition_point(|other| other <= entry);
        let area_numbers = areas.entries[1..].iter().map(number);
        let inner_points = Vec::from_iter(areas.inner_points().into_iter().zip(area_numbers));
        let pixels = Vec2::new(self.labels.width() as f64, self.labels.height() as f64);
        let page = self.layout.page.unwrap_or_else(|| {
            let needed = inner_points
                .iter()
                .map(|(point, number)| MIN_FONT * room_for(*number) / point.radius());
            let [least, most] = IMAGE_SIDES.map(|side| side / pixels.x.max(pixels.y));
            let scale = needed.fold(least, f64::max).min(most);
            let width = (scale * pixels.x).max(IMAGE_SIDES[0] / 2.0) + 2.0 * MARGIN;
            let height = scale * pixels.y + Legend::new(inks, &used, width).height + 2.0 * MARGIN;
            PaperPage {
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
        let curves = curved.curves().expect("a tolerance was just set");
        let segments = curves.arcs.iter().flatten();
        let colors = self.paint_colors();

        // On paper, the areas that have no room for a brush are those that were kept to be printed.
        let least = self
            .layout
            .page
            .map_or(0.0, |page| least_radius(page, used.len()));
        let is_painted = |(point, _): &&(super::inner::Spot, usize)| point.radius() >= least;
        let pieces = curves.pieces.iter().skip(1).zip(&inner_points);
        let printed = pieces
            .filter(|(_, point)| !is_painted(point))
            .map(|(piece, _)| {
                let path = BezPath::from_iter(piece.rings.iter().flatten());
                (to_page * path, colors[piece.label as usize - 1])
            });
        let mut numbers =
            NumberPlacer::new(to_page.transform_rect_bbox(pixels.to_size().to_rect()));
        let on_page = |(point, number): &(super::inner::Spot, usize)| {
            let [x, y] = point.pixel.map(|index| index as f64 + 0.5);
            (
                to_page * Point::new(x, y),
                *number,
                page.scale * point.radius() / room_for(*number),
            )
        };
        // The slack keeps rounding from rejecting the very number that set the scale.
        let (fitting, cramped): (Vec<_>, Vec<_>) = inner_points
            .iter()
            .filter(is_painted)
            .map(on_page)
            .partition(|&(.., font)| font > 0.999 * MIN_FONT);
        for (place, number, font) in fitting {
            numbers.put(place, number, font.min(MAX_FONT));
        }
        for (place, number, _) in cramped {
            numbers.put_beside(place, number);
        }

        let legend = Legend::new(inks, &used, page.size[0]);
        let swatch = |(index, &entry): (usize, &usize)| {
            let left = MARGIN + (index % legend.columns) as f64 * legend.column_width;
            let top = MARGIN
                + page.scale * pixels.y
                + 2.0 * GAP
                + (index / legend.columns) as f64 * (SWATCH + GAP);
            let color = colors[entry - 1];
            let text = format!("{} {} {}", index + 1, inks.name(entry), hex(color));
            let start = Point::new(left + SWATCH + GAP, top + SWATCH / 2.0);
            Swatch {
                square: Rect::from_origin_size((left, top), (SWATCH, SWATCH)),
                color,
                caption: Caption::new(text.replace("  ", " "), start, legend.font_size),
            }
        };
        Ok(Sheet {
            size: page.size,
            outlines: BezPath::from_path_segments(segments.map(|&segment| to_page * segment)),
            printed: printed.collect(),
            pointers: numbers.pointers,
            numbers: numbers.captions,
            legend: used.iter().enumerate().map(swatch).collect(),
        })
    }
}

/// Places the areas' numbers on a sheet, and remembers which space they take.
struct NumberPlacer {
    /// The rectangle of the image on the page.
    picture: Rect,
    captions: Vec<Caption>,
    pointers: BezPath,
    /// The cells of a 1 mm grid on the page that the numbers placed so far touch, so that later
    /// numbers can avoid them.
    taken: FxHashSet<[i32; 2]>,
}

/// Returns the bounding box of `number` when it is printed around `centre`.
fn bounds(centre: Point, number: usize, font_size: f64) -> Rect {
    let width = DIGIT_SIZE[0] * f64::from(number.ilog10() + 1);
    Rect::from_center_size(centre, (font_size * width, font_size * DIGIT_SIZE[1]))
}

/// Returns the squares of a millimetre grid that `bounds` touches.
fn squares(bounds: Rect) -> impl Iterator<Item = [i32; 2]> {
    (bounds.y0 as i32..=bounds.y1 as i32)
        .flat_map(move |y| (bounds.x0 as i32..=bounds.x1 as i32).map(move |x| [x, y]))
}

impl NumberPlacer {
    fn new(picture: Rect) -> Self {
        Self {
            picture,
            captions: Vec::new(),
            pointers: BezPath::new(),
            taken: FxHashSet::default(),
        }
    }

    /// Prints `number` around `centre`.
    fn put(&mut self, centre: Point, number: usize, font_size: f64) {
        self.taken
            .extend(squares(bounds(centre, number, font_size)));
        self.captions
            .push(Caption::new(number.to_string(), centre, font_size));
    }

    /// Prints `number` at the nearest free position around `point`, with a leader line to it.
    fn put_beside(&mut self, point: Point, number: usize) {
        /// Directions from an area in which a free place is sought for a number that does not fit
        /// inside it, in order of preference.
        const DIRECTIONS: [(f64, f64); 8] = [
            (1.0, 0.0),
            (-1.0, 0.0),
            (0.0, -1.0),
            (0.0, 1.0),
            (0.7, -0.7),
            (-0.7, 0.7),
            (0.7, 0.7),
            (-0.7, -0.7),
        ];
        /// Lengths, in millimetres, that are tried for the leader line from an area to a number
        /// that does not fit inside it. Set by hand.
        const DISTANCES: [f64; 5] = [1.5, 3.0, 4.5, 6.5, 9.0];
        let radius = MIN_FONT * room_for(number);
        let room = self.picture.inflate(MARGIN / 2.0, GAP);
        let place = |(length, direction): (f64, Vec2)| {
            bounds(point + direction * (length + radius), number, MIN_FONT)
        };
        let is_free = |&leader: &(f64, Vec2)| {
            room.contains_rect(place(leader))
                && !squares(place(leader)).any(|square| self.taken.contains(&square))
        };
        let mut tries = DISTANCES
            .into_iter()
            .flat_map(|length| DIRECTIONS.map(|direction| (length, direction.into())));
        let (length, direction) = tries
            .find(is_free)
            .unwrap_or((DISTANCES[0], DIRECTIONS[0].into()));
        self.pointers
            .extend(kurbo::Line::new(point, point + direction * length).path_elements(0.0));
        self.put(place((length, direction)).center(), number, MIN_FONT);
    }
}
