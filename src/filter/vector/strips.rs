//! Covering a window with strips of a fixed width.

use crate::filter::climb::Start;
use crate::filter::lattice::Lattice;

pub(super) struct Strip {
    pub column: usize,
    /// The distance along the row from the point to the first column.
    pub across: i32,
    /// The columns left in the window, which may be more than the strip has lanes.
    pub columns: usize,
    pub rows: (usize, usize),
}

/// The strips that cover all within reach of a box of points.
pub(super) struct Strips<'a> {
    lattice: &'a Lattice,
    lanes: usize,
    y: usize,
    shift_y: i32,
    extent: [i32; 2],
    column: usize,
    end: usize,
    across: i32,
}

impl<'a> Strips<'a> {
    /// For the single point that is `start` moved by `shift[1..]`.
    #[inline(always)]
    pub fn around(lattice: &'a Lattice, lanes: usize, start: &Start, shift: &[i32]) -> Self {
        Self::new(lattice, lanes, start, [shift[1], shift[2]], [0, 0])
    }

    /// For a box of the given `extent`, whose first corner is `start` moved by `shift`.
    #[inline(always)]
    pub fn new(
        lattice: &'a Lattice,
        lanes: usize,
        start: &Start,
        shift: [i32; 2],
        extent: [i32; 2],
    ) -> Self {
        let (ball, [x, y]) = (&lattice.ball, start.sample.map(|index| index as usize));
        let (shift_x, shift_y) = (shift[0] + start.offset[0], shift[1] + start.offset[1]);
        let reach = ball.half_chord.len() as i32 - 1;
        let (column, end) = ball.span(
            x,
            shift_x - reach,
            shift_x + extent[0] + reach,
            lattice.width,
        );
        let across = (column as i32 - x as i32) * ball.pitch - shift_x;
        Self {
            lattice,
            lanes,
            y,
            shift_y,
            extent,
            column,
            end,
            across,
        }
    }
}

impl Iterator for Strips<'_> {
    type Item = Strip;

    #[inline(always)]
    fn next(&mut self) -> Option<Strip> {
        if self.column >= self.end {
            return None;
        }
        let (ball, column, across) = (&self.lattice.ball, self.column, self.across);
        let span = self.lanes as i32 * ball.pitch;
        let nearest = (across - self.extent[0])
            .max(ball.pitch - span - across)
            .max(0);
        let reach = ball.half_chord[nearest as usize];
        let rows = ball.span(
            self.y,
            self.shift_y - reach,
            self.shift_y + self.extent[1] + reach,
            self.lattice.height,
        );
        self.column += self.lanes;
        self.across += span;
        Some(Strip {
            column,
            across,
            columns: self.end - column,
            rows,
        })
    }
}
