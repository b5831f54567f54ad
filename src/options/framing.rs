//! Options that frame a cut-out: trimming it, a margin around it, and a canvas of a fixed size.

use std::fmt;
use std::str::FromStr;

use super::{Options, check};
use crate::error::{Result, ensure};

/// Longest side of a canvas and widest margin, in pixels. It was set by hand, so that a slip of the
/// keyboard does not exhaust the memory.
const MAX_LENGTH: f64 = 20_000.0;

/// How a cut-out is cropped and placed.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Framing {
    pub trims: bool,
    /// Width and height, in pixels, of the picture in whose centre the trimmed cut-out is placed.
    pub canvas: Option<[usize; 2]>,
    pub margin: Option<Margin>,
}

/// The empty space on each side of a trimmed cut-out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Margin {
    Pixels(usize),
    /// A percentage of the canvas's shorter side, or without a canvas of the cut-out's longer side.
    Percent(f64),
}

impl Framing {
    /// Returns whether the cut-out is cropped to what it keeps, which a canvas implies.
    pub fn crops(self) -> bool {
        self.trims || self.canvas.is_some()
    }

    /// Returns the size to which a trimmed cut-out of this `size` is reduced, and the size of the
    /// picture in whose centre it then lies. Each is a width and a height in pixels.
    pub fn layout(self, size: [usize; 2]) -> [[usize; 2]; 2] {
        let Some(canvas) = self.canvas else {
            let margin = self.margin_for(size[0].max(size[1]));
            return [size, size.map(|side| side + 2 * margin)];
        };
        let room = self.room_on(canvas);
        let [across, down] = [0, 1].map(|axis| room[axis] as f64 / size[axis] as f64);
        let scale = across.min(down).min(1.0);
        let reduced = size.map(|side| ((scale * side as f64).round() as usize).max(1));
        [reduced, canvas]
    }

    /// Returns the width and height that the margin leaves free on a canvas.
    fn room_on(self, canvas: [usize; 2]) -> [usize; 2] {
        let margin = self.margin_for(canvas[0].min(canvas[1]));
        canvas.map(|side| side.saturating_sub(2 * margin))
    }

    /// Returns the margin in pixels. `side` is the length that a percentage refers to.
    fn margin_for(self, side: usize) -> usize {
        match self.margin {
            None => 0,
            Some(Margin::Pixels(pixels)) => pixels,
            Some(Margin::Percent(percent)) => (percent / 100.0 * side as f64).round() as usize,
        }
    }

    /// Fails if there is a margin with nothing to go around, or one that fills the canvas.
    pub(super) fn check(self) -> Result<()> {
        ensure!(
            self.margin.is_none() || self.crops(),
            InvalidOption,
            "`margin` needs `trim` or `canvas`"
        );
        ensure!(
            self.canvas
                .is_none_or(|canvas| !self.room_on(canvas).contains(&0)),
            InvalidOption,
            "`margin` leaves no room on the `canvas`; make it less than half the shorter side"
        );
        Ok(())
    }
}

/// Parses a whole number of pixels, such as `40` or `40px`, or a percentage, such as `8%`.
impl FromStr for Margin {
    type Err = ();

    fn from_str(text: &str) -> std::result::Result<Self, ()> {
        let pixels = text.strip_suffix("px").unwrap_or(text);
        match text.strip_suffix('%') {
            Some(percent) => percent.trim().parse().map(Self::Percent).map_err(drop),
            None => pixels.trim().parse().map(Self::Pixels).map_err(drop),
        }
    }
}

impl fmt::Display for Margin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pixels(pixels) => write!(f, "{pixels}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

/// Options that frame the cut-out and its matte.
impl Options {
    /// Sets whether the cut-out is cropped to the bounding box of what it keeps.
    pub fn trim(mut self, trims: bool) -> Self {
        self.output.framing.trims = trims;
        self
    }

    /// [Trims](Self::trim) the cut-out, and centres it on a transparent canvas of this size in
    /// pixels. It is reduced until it fits within the [margin](Self::margin), and never enlarged.
    ///
    /// ```
    /// use modeseek::{Options, Pipeline};
    ///
    /// let options = Options::new().keep(290, 140).canvas(200, 100)?.margin_percent(8.0)?;
    /// let shot = Pipeline::new(image::open("samples/coffee.png")?, &options)?.cutout_picture()?;
    /// assert_eq!((shot.width(), shot.height()), (200, 100));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails unless both sides are from 1 to 20,000.
    pub fn canvas(mut self, width: usize, height: usize) -> Result<Self> {
        for side in [width, height] {
            check::within("canvas", side as f64, 1.0..=MAX_LENGTH)?;
        }
        self.output.framing.canvas = Some([width, height]);
        Ok(self)
    }

    /// Leaves this many pixels empty on each side of the cut-out. It needs [`trim`](Self::trim) or
    /// a [`canvas`](Self::canvas).
    ///
    /// # Errors
    ///
    /// Fails if the value is over 20,000.
    pub fn margin(mut self, pixels: usize) -> Result<Self> {
        check::within("margin", pixels as f64, 0.0..=MAX_LENGTH)?;
        self.output.framing.margin = Some(Margin::Pixels(pixels));
        Ok(self)
    }

    /// Sets the [margin](Self::margin) as a percentage of the canvas's shorter side, or without a
    /// canvas of the trimmed cut-out's longer side.
    ///
    /// # Errors
    ///
    /// Fails unless the value is from 0 to 100.
    pub fn margin_percent(mut self, percent: f64) -> Result<Self> {
        let percent = check::within("margin", percent, 0.0..=100.0)?;
        self.output.framing.margin = Some(Margin::Percent(percent));
        Ok(self)
    }
}
