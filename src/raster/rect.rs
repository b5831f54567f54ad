//! A rectangle of pixels, and cutting it out of an image.

use std::ops::Range;

/// A rectangle of pixels.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Rect {
    pub columns: Range<usize>,
    pub rows: Range<usize>,
}

impl Rect {
    #[inline]
    pub fn of_pixel([x, y]: [usize; 2]) -> Self {
        Self {
            columns: x..x + 1,
            rows: y..y + 1,
        }
    }

    /// The smallest one with all the pixels that count, in an image of that `width`. It may be empty.
    pub fn around<T>(values: &[T], width: usize, counts: impl Fn(&T) -> bool) -> Self {
        let mut area = Self {
            columns: width..0,
            rows: values.len() / width..0,
        };
        for (y, row) in values.chunks(width).enumerate() {
            if let Some((first, last)) = row
                .iter()
                .position(&counts)
                .zip(row.iter().rposition(&counts))
            {
                area.columns = area.columns.start.min(first)..area.columns.end.max(last + 1);
                area.rows = area.rows.start.min(y)..y + 1;
            }
        }
        area
    }

    /// The column and row of each, row by row.
    #[inline]
    pub fn each_pixel(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        let Self { columns, rows } = self.clone();
        rows.flat_map(move |y| columns.clone().map(move |x| [x, y]))
    }

    pub fn pixels(&self) -> usize {
        self.columns.len() * self.rows.len()
    }

    /// The column and row of the pixel that has this index, row by row, within the rectangle.
    #[inline]
    pub fn pixel(&self, index: usize) -> [usize; 2] {
        let width = self.columns.len();
        [
            self.columns.start + index % width,
            self.rows.start + index / width,
        ]
    }

    /// With `margin` more pixels on every side, as far as an image of that `size` has them.
    pub fn widened(&self, margin: usize, [width, height]: [usize; 2]) -> Self {
        let left = self.columns.start.saturating_sub(margin);
        let right = width.min(self.columns.end + margin);
        let top = self.rows.start.saturating_sub(margin);
        let bottom = height.min(self.rows.end + margin);
        Self {
            columns: left..right,
            rows: top..bottom,
        }
    }

    /// The smallest one that holds both.
    pub fn union(self, other: Self) -> Self {
        let span = |a: Range<usize>, b: Range<usize>| a.start.min(b.start)..a.end.max(b.end);
        Self {
            columns: span(self.columns, other.columns),
            rows: span(self.rows, other.rows),
        }
    }

    /// Cut into squares from its corner, row by row. The last ones may be smaller.
    pub fn squares(&self, side: usize) -> Vec<Self> {
        let mut squares = Vec::new();
        for top in self.rows.clone().step_by(side) {
            for left in self.columns.clone().step_by(side) {
                let columns = left..self.columns.end.min(left + side);
                squares.push(Self {
                    columns,
                    rows: top..self.rows.end.min(top + side),
                });
            }
        }
        squares
    }

    /// The values of its pixels, from those of an image of that `size`.
    pub fn cut<T: Copy>(&self, values: &[T], [width, height]: [usize; 2]) -> Vec<T> {
        let bands = values.len() / (width * height);
        let row_len = self.columns.len() * bands;
        let mut inside = Vec::with_capacity(self.rows.len() * row_len);
        for y in self.rows.clone() {
            let start = (y * width + self.columns.start) * bands;
            inside.extend_from_slice(&values[start..][..row_len]);
        }
        inside
    }

    pub fn moved_by(&self, [x, y]: [usize; 2]) -> Self {
        Self {
            columns: self.columns.start + x..self.columns.end + x,
            rows: self.rows.start + y..self.rows.end + y,
        }
    }
}
