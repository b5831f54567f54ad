//! Rectangles of pixels, and cropping to them.

use std::ops::Range;

/// An axis-aligned rectangle of pixels, as half-open ranges of columns and rows.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Rect {
    pub columns: Range<usize>,
    pub rows: Range<usize>,
}

impl Rect {
    /// Returns the rectangle that holds only the pixel at this column and row.
    #[inline]
    pub fn of_pixel([x, y]: [usize; 2]) -> Self {
        Self {
            columns: x..x + 1,
            rows: y..y + 1,
        }
    }

    /// Returns the rectangle that covers a whole image of this width and height.
    pub fn of_size(size: [usize; 2]) -> Self {
        let [columns, rows] = size.map(|len| 0..len);
        Self { columns, rows }
    }

    /// Returns the bounding box of the pixels for which `counts` is true. `values` has one value
    /// for each pixel of an image of that `width`. The box is empty if there is no such pixel.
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

    /// Returns the column and row of each pixel in the rectangle, row by row.
    #[inline]
    pub fn each_pixel(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        let Self { columns, rows } = self.clone();
        // Two counters make a much tighter loop than nested iterators, and the length is known.
        let mut next = [columns.start, rows.start];
        (0..columns.len() * rows.len()).map(move |_| {
            let pixel @ [x, y] = next;
            next = if x + 1 < columns.end {
                [x + 1, y]
            } else {
                [columns.start, y + 1]
            };
            pixel
        })
    }

    /// Returns the number of pixels in the rectangle.
    pub fn pixels(&self) -> usize {
        self.columns.len() * self.rows.len()
    }

    /// Returns the column and row, in the image, of the rectangle's `index`-th pixel, counting row
    /// by row.
    #[inline]
    pub fn pixel(&self, index: usize) -> [usize; 2] {
        let width = self.columns.len();
        [
            self.columns.start + index % width,
            self.rows.start + index / width,
        ]
    }

    /// Returns the rectangle grown by `margin` pixels on every side, and clipped to an image of the
    /// given size.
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

    /// Returns the smallest rectangle that contains both rectangles.
    pub fn union(self, other: Self) -> Self {
        let span = |a: Range<usize>, b: Range<usize>| a.start.min(b.start)..a.end.max(b.end);
        Self {
            columns: span(self.columns, other.columns),
            rows: span(self.rows, other.rows),
        }
    }

    /// Splits the rectangle into squares of `side` pixels, row by row from its top left corner. The
    /// squares at the right and bottom edges may be cut short.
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

    /// Copies the values within the rectangle out of `values`, which covers an image of the given
    /// size with any number of values for each pixel.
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

    /// Returns the rectangle moved right by `x` and down by `y` pixels.
    pub fn moved_by(&self, [x, y]: [usize; 2]) -> Self {
        Self {
            columns: self.columns.start + x..self.columns.end + x,
            rows: self.rows.start + y..self.rows.end + y,
        }
    }
}
