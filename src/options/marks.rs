//! What a user marks on a picture, to say what a cut-out keeps.

use super::{Options, check};
use crate::error::{Result, ensure};

/// A column and a row. It may lie outside the picture.
pub(crate) type Point = [i64; 2];

/// A mark that means a whole thing.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Prompt {
    Click {
        point: Point,
        keeps: bool,
    },
    /// Its first pixel, and the one past its last.
    Box([Point; 2]),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Mark {
    Prompt(Prompt),
    /// Of a round brush, which means just the pixels under it.
    Stroke {
        radius: f64,
        points: Vec<Point>,
        keeps: bool,
    },
    /// Keeps all that no prompt drops, so that those which keep only add to it.
    Rest,
}

impl Prompt {
    pub fn keeps(&self) -> bool {
        !matches!(self, Self::Click { keeps: false, .. })
    }

    /// The same on a picture that has every `step`-th pixel.
    pub fn thin(&mut self, step: usize) {
        let step = step as i64;
        match self {
            Self::Click { point, .. } => *point = point.map(|index| index / step),
            Self::Box([first, end]) => {
                *first = first.map(|index| index / step);
                *end = end.map(|index| (index + step - 1) / step);
            }
        }
    }
}

impl Mark {
    /// The names of the options that add one.
    pub const NAMES: [&str; 5] = ["keep", "drop", "box", "keep_stroke", "drop_stroke"];

    /// `None` unless the numbers are as [`shape`](Self::shape) says.
    pub fn of_numbers(name: &str, numbers: &[f64]) -> Option<Self> {
        let keeps = name.starts_with("keep");
        let point = |place: &[f64; 2]| place.map(|value| (value.floor() as i32).into());
        let mark = match (name, numbers) {
            ("keep" | "drop", &[x, y]) => Self::Prompt(Prompt::Click {
                point: point(&[x, y]),
                keeps,
            }),
            ("box", &[left, top, right, bottom]) if left < right && top < bottom => {
                let corners = [[left, top], [right.ceil(), bottom.ceil()]];
                Self::Prompt(Prompt::Box(corners.each_ref().map(point)))
            }
            ("keep_stroke" | "drop_stroke", &[radius, ref places @ ..]) if radius > 0.0 => {
                let (places @ [_, ..], []) = places.as_chunks() else {
                    return None;
                };
                Self::Stroke {
                    radius,
                    points: places.iter().map(point).collect(),
                    keeps,
                }
            }
            _ => return None,
        };
        numbers.iter().all(|own| own.is_finite()).then_some(mark)
    }

    /// What the numbers of the option with this name mean.
    pub fn shape(name: &str) -> &'static str {
        match name {
            "keep" | "drop" => "a column and a row in pixels, such as 120,45",
            "box" => {
                "its left, top, right and bottom edge in pixels, with the lesser first, such as 20,10,220,160"
            }
            _ => {
                "a brush's radius and then each column and row that it passes, such as 8,120,45,130,60"
            }
        }
    }

    /// Its option's name and text.
    pub fn named(&self) -> (&'static str, String) {
        let text = |points: &[Point]| {
            Vec::from_iter(points.as_flattened().iter().map(i64::to_string)).join(",")
        };
        match self {
            Self::Prompt(Prompt::Click { point, keeps }) => {
                (if *keeps { "keep" } else { "drop" }, text(&[*point]))
            }
            Self::Prompt(Prompt::Box(corners)) => ("box", text(corners)),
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

    /// The same on a picture that has every `step`-th pixel.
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

    /// That it suits a picture of this size, in which only the `valid` pixels have data.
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
            Self::Prompt(Prompt::Box([first, end])) => {
                ensure!(
                    (0..2).all(|axis| first[axis] < size[axis] as i64 && end[axis] > 0),
                    InvalidOption,
                    "the `box` {} is outside the picture, which is {width}×{height}",
                    self.named().1
                );
            }
            Self::Stroke { .. } | Self::Rest => {}
        }
        Ok(())
    }
}

/// The cut-out. Its marks count in the order in which they are added. With none, it keeps all the
/// things on a plain ground.
impl Options {
    /// Adds a pixel on a thing that the cut-out keeps.
    pub fn keep(self, x: usize, y: usize) -> Self {
        self.click([x, y], true)
    }

    /// Adds a pixel on a thing that the cut-out drops. With none to keep, all else is kept.
    pub fn drop(self, x: usize, y: usize) -> Self {
        self.click([x, y], false)
    }

    fn click(mut self, point: [usize; 2], keeps: bool) -> Self {
        let point = point.map(|index| index as i64);
        self.marks
            .push(Mark::Prompt(Prompt::Click { point, keeps }));
        self
    }

    /// Adds a box around a thing that the cut-out keeps: its left, top, right and bottom edge. The
    /// option's name is `box`.
    ///
    /// # Errors
    ///
    /// If it is empty.
    pub fn keep_box(self, edges: [usize; 4]) -> Result<Self> {
        self.set("box", &edges.map(|edge| edge.to_string()).join(","))
    }

    /// Keeps the pixels under a round brush that passes through these columns and rows.
    ///
    /// # Errors
    ///
    /// If there are none, or the radius is not positive.
    pub fn keep_stroke(self, radius: f64, points: &[[usize; 2]]) -> Result<Self> {
        self.stroke("keep_stroke", radius, points)
    }

    /// Drops the pixels under such a brush.
    ///
    /// # Errors
    ///
    /// As [`keep_stroke`](Self::keep_stroke).
    pub fn drop_stroke(self, radius: f64, points: &[[usize; 2]]) -> Result<Self> {
        self.stroke("drop_stroke", radius, points)
    }

    fn stroke(self, name: &str, radius: f64, points: &[[usize; 2]]) -> Result<Self> {
        let places = String::from_iter(points.iter().map(|[x, y]| format!(",{x},{y}")));
        self.set(name, &format!("{radius}{places}"))
    }

    /// Starts from all that is not dropped and is no plain ground, so that a click or a box that keeps adds
    /// to that.
    pub fn keep_rest(mut self, keeps: bool) -> Self {
        self.marks.retain(|mark| *mark != Mark::Rest);
        self.marks.splice(..0, keeps.then_some(Mark::Rest));
        self
    }

    /// Crops the cut-out to what it keeps.
    pub fn trim(mut self, trims: bool) -> Self {
        self.trims = trims;
        self
    }

    /// Lays the cut-out, and a painted or smoothed picture that is saved, on this sRGB colour.
    pub fn background(mut self, color: [u8; 3]) -> Self {
        self.background = Some(color);
        self
    }

    /// Whether the option of this name adds a mark.
    #[doc(hidden)]
    pub fn is_mark(name: &str) -> bool {
        Mark::NAMES.contains(&name)
    }

    /// Whether there is a click or a box.
    #[doc(hidden)]
    pub fn has_prompts(&self) -> bool {
        self.marks.iter().any(|mark| mark.prompt().is_some())
    }
}
