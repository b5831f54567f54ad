//! The prompts and brush strokes that say what a cut-out keeps.

use super::{Options, check};
use crate::error::{Result, ensure};

/// The column and row of a pixel, which may lie outside the image.
pub(crate) type Point = [i64; 2];

/// A click or a box that selects a whole object.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Prompt {
    /// A pixel on an object to keep, or to drop.
    Click { point: Point, keeps: bool },
    /// A box around an object to keep, or to drop. Its `corners` are its top left pixel, and the
    /// pixel just past its bottom right.
    Box { corners: [Point; 2], keeps: bool },
}

/// One instruction that says what a cut-out (a foreground extraction) keeps: a click or a box, a
/// brush stroke, or the `keep_rest` option.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Mark {
    Prompt(Prompt),
    /// The path of a round brush of this `radius` in pixels, which keeps or drops exactly the
    /// pixels under it.
    Stroke {
        radius: f64,
        points: Vec<Point>,
        keeps: bool,
    },
    /// Makes the cut-out keep everything that is neither dropped nor a plain background. Clicks
    /// and boxes that keep an object then only add to that.
    Rest,
}

impl Prompt {
    /// Returns whether this click or box adds its object to the cut-out, and does not remove it.
    pub fn keeps(&self) -> bool {
        let (Self::Click { keeps, .. } | Self::Box { keeps, .. }) = *self;
        keeps
    }

    /// Returns the same click or box as one that keeps its object.
    pub fn keeping(mut self) -> Self {
        let (Self::Click { keeps, .. } | Self::Box { keeps, .. }) = &mut self;
        *keeps = true;
        self
    }

    /// Returns whether this is a box that holds the pixel at this column and row, once it is widened
    /// by `margin` pixels on each side.
    pub fn encloses(&self, pixel: [usize; 2], margin: i64) -> bool {
        let Self::Box {
            corners: [first, end],
            ..
        } = self
        else {
            return false;
        };
        (0..2)
            .all(|axis| (first[axis] - margin..end[axis] + margin).contains(&(pixel[axis] as i64)))
    }

    /// Returns whether this is a box that drops, and the click or box `other` lies inside it.
    pub fn drops_area_of(&self, other: &Self) -> bool {
        let extremes = match *other {
            Self::Click { point, .. } => [point; 2],
            Self::Box {
                corners: [first, end],
                ..
            } => [first, end.map(|index| index - 1)],
        };
        let holds = |point: Point| self.encloses(point.map(|index| index.max(0) as usize), 0);
        !self.keeps() && extremes.into_iter().all(holds)
    }

    /// Rescales the prompt for an image that has only every `step`-th column and row.
    pub fn thin(&mut self, step: usize) {
        let step = step as i64;
        match self {
            Self::Click { point, .. } => *point = point.map(|index| index / step),
            Self::Box {
                corners: [first, end],
                ..
            } => {
                *first = first.map(|index| index / step);
                *end = end.map(|index| (index + step - 1) / step);
            }
        }
    }
}

impl Mark {
    /// Names of the options that add a click, a box or a brush stroke to a cut-out.
    pub const NAMES: [&str; 6] = [
        "keep",
        "drop",
        "box",
        "drop_box",
        "keep_stroke",
        "drop_stroke",
    ];

    /// Builds the click, box or brush stroke that the cut-out option `name`, such as `keep`, stands
    /// for. Returns `None` unless the `numbers` are finite and are the coordinates that this option
    /// takes, which [`shape`](Self::shape) describes.
    pub fn of_numbers(name: &str, numbers: &[f64]) -> Option<Self> {
        let keeps = !name.starts_with("drop");
        let point = |pair: &[f64; 2]| pair.map(|value| (value.floor() as i32).into());
        let mark = match (name, numbers) {
            ("keep" | "drop", &[x, y]) => Self::Prompt(Prompt::Click {
                point: point(&[x, y]),
                keeps,
            }),
            ("box" | "drop_box", &[left, top, right, bottom]) if left < right && top < bottom => {
                let corners = [[left, top], [right.ceil(), bottom.ceil()]];
                Self::Prompt(Prompt::Box {
                    corners: corners.each_ref().map(point),
                    keeps,
                })
            }
            ("keep_stroke" | "drop_stroke", &[radius, ref coordinates @ ..]) if radius > 0.0 => {
                let (coordinates @ [_, ..], []) = coordinates.as_chunks() else {
                    return None;
                };
                Self::Stroke {
                    radius,
                    points: coordinates.iter().map(point).collect(),
                    keeps,
                }
            }
            _ => return None,
        };
        numbers
            .iter()
            .all(|number| number.is_finite())
            .then_some(mark)
    }

    /// Describes the numbers that the option `name` takes, for use in an error message.
    pub fn shape(name: &str) -> &'static str {
        match name {
            "keep" | "drop" => "a column and a row in pixels, such as 120,45",
            "box" | "drop_box" => {
                "its left, top, right and bottom edge in pixels, with the lesser first, such as 20,10,220,160"
            }
            _ => {
                "a brush's radius and then each column and row that it passes, such as 8,120,45,130,60"
            }
        }
    }

    /// Returns the name and the value of the option that gives this prompt or stroke.
    pub fn named(&self) -> (&'static str, String) {
        let text = |points: &[Point]| {
            Vec::from_iter(points.as_flattened().iter().map(i64::to_string)).join(",")
        };
        match self {
            Self::Prompt(Prompt::Click { point, keeps }) => {
                (if *keeps { "keep" } else { "drop" }, text(&[*point]))
            }
            Self::Prompt(Prompt::Box { corners, keeps }) => {
                (if *keeps { "box" } else { "drop_box" }, text(corners))
            }
            Self::Stroke {
                radius,
                points,
                keeps,
            } => {
                let name = if *keeps { "keep_stroke" } else { "drop_stroke" };
                (name, format!("{radius},{}", text(points)))
            }
            Self::Rest => ("keep_rest", "true".into()),
        }
    }

    pub fn prompt(&self) -> Option<Prompt> {
        match self {
            Self::Prompt(prompt) => Some(*prompt),
            Self::Stroke { .. } | Self::Rest => None,
        }
    }

    /// Rescales the prompt or stroke for an image that has only every `step`-th column and row.
    pub fn thin(&mut self, step: usize) {
        match self {
            Self::Prompt(prompt) => prompt.thin(step),
            Self::Stroke { radius, points, .. } => {
                *radius /= step as f64;
                points
                    .as_flattened_mut()
                    .iter_mut()
                    .for_each(|index| *index /= step as i64);
            }
            Self::Rest => {}
        }
    }

    /// Fails if a click or a box lies outside an image of this `size`, or if a click on an object
    /// to keep lies on a pixel with no data. `valid` flags the pixels that have data.
    pub fn check(&self, size: [usize; 2], valid: Option<&[bool]>) -> Result<()> {
        let [width, height] = size;
        match *self {
            Self::Prompt(Prompt::Click { point, keeps }) => {
                let [x, y] = check::pixel(point, size)?;
                ensure!(
                    !keeps || valid.is_none_or(|valid| valid[y * width + x]),
                    InvalidOption,
                    "the point {x},{y} to `keep` is on a pixel with no data"
                );
            }
            Self::Prompt(Prompt::Box {
                corners: [first, end],
                ..
            }) => {
                let (name, text) = self.named();
                ensure!(
                    (0..2).all(|axis| first[axis] < size[axis] as i64 && end[axis] > 0),
                    InvalidOption,
                    "the `{name}` {text} is outside the image, which is {width}×{height}"
                );
            }
            Self::Stroke { .. } | Self::Rest => {}
        }
        Ok(())
    }
}

/// Options of the cut-out. Prompts and strokes count in the order in which they are added. With
/// none, the cut-out keeps all objects on a plain background.
impl Options {
    /// Adds a click at this column and row, on an object that the cut-out keeps.
    pub fn keep(self, x: usize, y: usize) -> Self {
        self.click([x, y], true)
    }

    /// Adds a click at this column and row, on an object that the cut-out drops. If no click or box
    /// keeps anything, everything else is kept.
    pub fn drop(self, x: usize, y: usize) -> Self {
        self.click([x, y], false)
    }

    fn click(mut self, point: [usize; 2], keeps: bool) -> Self {
        let point = point.map(|index| index as i64);
        self.marks
            .push(Mark::Prompt(Prompt::Click { point, keeps }));
        self
    }

    /// Adds a box around an object that the cut-out keeps. `edges` are its left, top, right and
    /// bottom in pixels. The option's name is `box`.
    ///
    /// # Errors
    ///
    /// If the box is empty.
    pub fn keep_box(self, edges: [usize; 4]) -> Result<Self> {
        self.set("box", &edges.map(|edge| edge.to_string()).join(","))
    }

    /// Adds a box around an object that the cut-out drops. `edges` are its left, top, right and
    /// bottom in pixels. If no click or box keeps anything, everything else is kept.
    ///
    /// # Errors
    ///
    /// If the box is empty.
    pub fn drop_box(self, edges: [usize; 4]) -> Result<Self> {
        self.set("drop_box", &edges.map(|edge| edge.to_string()).join(","))
    }

    /// Makes the cut-out keep the pixels under a round brush of this `radius` in pixels, moved
    /// through `points`, each a column and a row.
    ///
    /// # Errors
    ///
    /// If there are no points, or the radius is not positive.
    pub fn keep_stroke(self, radius: f64, points: &[[usize; 2]]) -> Result<Self> {
        self.stroke("keep_stroke", radius, points)
    }

    /// Makes the cut-out drop the pixels under a round brush of this `radius` in pixels, moved
    /// through `points`, each a column and a row.
    ///
    /// # Errors
    ///
    /// If there are no points, or the radius is not positive.
    pub fn drop_stroke(self, radius: f64, points: &[[usize; 2]]) -> Result<Self> {
        self.stroke("drop_stroke", radius, points)
    }

    fn stroke(self, name: &str, radius: f64, points: &[[usize; 2]]) -> Result<Self> {
        let coordinates = String::from_iter(points.iter().map(|[x, y]| format!(",{x},{y}")));
        self.set(name, &format!("{radius}{coordinates}"))
    }

    /// Makes the cut-out keep everything that is neither dropped nor a plain background. Clicks and
    /// boxes that keep then add to that.
    pub fn keep_rest(mut self, keeps: bool) -> Self {
        self.marks.retain(|mark| *mark != Mark::Rest);
        self.marks.splice(..0, keeps.then_some(Mark::Rest));
        self
    }

    /// Composites the cut-out over this sRGB colour, and likewise any painted or smoothed image
    /// that is saved.
    pub fn background(mut self, color: [u8; 3]) -> Self {
        self.output.background = Some(color);
        self
    }

    /// Returns whether the option `name` adds a prompt or a stroke to the cut-out.
    #[doc(hidden)]
    pub fn is_mark(name: &str) -> bool {
        Mark::NAMES.contains(&name)
    }
}
