//! A plain two-dimensional array for intermediate results, with interpolation and simple filters.

use std::iter::Sum;
use std::ops::{Index, IndexMut, Mul};

use super::Rect;
use crate::{parallel, simd};

/// A two-dimensional array that is stored row by row and indexed by `[column, row]`. It is never
/// empty.
#[derive(Clone)]
pub(crate) struct Grid<T> {
    pub width: usize,
    pub values: Vec<T>,
}

/// A single channel of floats, such as an image's lightness or its gradient.
pub(crate) type Map = Grid<f32>;

impl<T> Index<[usize; 2]> for Grid<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, [x, y]: [usize; 2]) -> &T {
        &self.values[y * self.width + x]
    }
}

impl<T> IndexMut<[usize; 2]> for Grid<T> {
    #[inline(always)]
    fn index_mut(&mut self, [x, y]: [usize; 2]) -> &mut T {
        &mut self.values[y * self.width + x]
    }
}

/// Returns the two cells to interpolate between at `position` on an axis of `len` cells, each with
/// its weight. Cell `i` has its centre at `i + 0.5`, and the edge cells extend outwards.
#[inline(always)]
fn linear_taps(position: f32, len: usize) -> [(usize, f32); 2] {
    let position = (position - 0.5).clamp(0.0, (len - 1) as f32);
    let first = position as usize;
    let share = position - first as f32;
    [(first, 1.0 - share), ((first + 1).min(len - 1), share)]
}

impl<T> Grid<T> {
    /// Creates a grid from `values` in rows of `width`.
    pub fn new(width: usize, values: Vec<T>) -> Self {
        Self { width, values }
    }

    /// Returns the width and the height.
    #[inline(always)]
    pub fn size(&self) -> [usize; 2] {
        [self.width, self.values.len() / self.width]
    }

    /// Returns the rectangle that covers the whole grid.
    pub fn whole(&self) -> Rect {
        Rect::of_size(self.size())
    }

    /// Returns the values in row `y`.
    #[inline(always)]
    pub fn row(&self, y: usize) -> &[T] {
        &self.values[y * self.width..][..self.width]
    }

    /// Returns a grid of the same size that holds `value([column, row])` in each cell.
    pub fn each<U>(&self, value: impl FnMut([usize; 2]) -> U) -> Grid<U> {
        Grid::new(self.width, self.whole().each_pixel().map(value).collect())
    }

    /// Returns the cells of the grid that are at most `reach` columns and `reach` rows from `cell`,
    /// including `cell` itself.
    pub fn near(
        &self,
        cell: [usize; 2],
        reach: usize,
    ) -> impl Iterator<Item = [usize; 2]> + use<T> {
        Rect::of_pixel(cell)
            .widened(reach, self.size())
            .each_pixel()
    }

    /// Returns whether all cells at most `reach` columns and `reach` rows from `cell` have its value.
    #[inline]
    pub fn is_uniform_near(&self, cell: [usize; 2], reach: usize) -> bool
    where
        T: PartialEq,
    {
        let Rect { columns, mut rows } = Rect::of_pixel(cell).widened(reach, self.size());
        let centre = &self[cell];
        rows.all(|y| {
            self.row(y)[columns.clone()]
                .iter()
                .all(|value| value == centre)
        })
    }

    /// Returns the four values around a position, each with its weight for bilinear interpolation.
    /// Cell centres lie at half-integer positions.
    #[inline(always)]
    pub fn around(&self, [x, y]: [f32; 2]) -> [(&T, f32); 4] {
        let (columns, rows) = (linear_taps(x, self.width), linear_taps(y, self.size()[1]));
        std::array::from_fn(|corner| {
            let ((x, across), (y, down)) = (columns[corner % 2], rows[corner / 2]);
            (&self[[x, y]], across * down)
        })
    }
}

impl<T: Copy + Default + Send + Sync> Grid<T> {
    /// Creates a grid of the given size with `value` in every cell.
    pub fn filled([width, height]: [usize; 2], value: T) -> Self {
        Self::new(width, vec![value; width * height])
    }

    /// Returns a grid with `f` applied to each value.
    #[inline(always)]
    pub fn map<U>(&self, f: impl Fn(T) -> U) -> Grid<U> {
        Grid::new(
            self.width,
            self.values.iter().map(|&value| f(value)).collect(),
        )
    }

    /// Combines two grids of the same size cell by cell.
    #[inline(always)]
    pub fn zip(&self, other: &Self, f: impl Fn(T, T) -> T) -> Self {
        let pairs = self.values.iter().zip(&other.values);
        Self::new(self.width, pairs.map(|(&a, &b)| f(a, b)).collect())
    }

    /// Returns a grid of half the width and height, in which each value is `join` of a 2×2 block.
    /// An odd last column or row is used twice.
    pub fn halved(&self, join: impl Fn([T; 4]) -> T + Sync) -> Self {
        let [width, height] = self.size();
        let mut halved = Self::filled([width.div_ceil(2), height.div_ceil(2)], T::default());
        parallel::for_chunks(&mut halved.values, halved.width, |y, row| {
            let [above, below] = [2 * y, (2 * y + 1).min(height - 1)].map(|y| self.row(y));
            for (x, out) in row.iter_mut().enumerate() {
                let [left, right] = [2 * x, (2 * x + 1).min(width - 1)];
                *out = join([above[left], above[right], below[left], below[right]]);
            }
        });
        halved
    }

    /// Resamples the grid bilinearly to `size` pixels, and converts each value to a byte with
    /// `level`. `scale` is the width and the height of a new pixel, in cells of this grid.
    pub fn enlarged(
        &self,
        size: [usize; 2],
        scale: [f32; 2],
        level: impl Fn(f32) -> u8 + Sync,
    ) -> Grid<u8>
    where
        T: Into<f32>,
    {
        let taps = |axis: usize, at: usize| {
            linear_taps((at as f32 + 0.5) * scale[axis], self.size()[axis])
        };
        let columns = Vec::from_iter((0..size[0]).map(|x| taps(0, x)));
        let mut enlarged = Grid::filled(size, 0);
        parallel::for_chunks(&mut enlarged.values, size[0], |y, row| {
            let [(above, high), (below, low)] = taps(1, y);
            let pairs = self.row(above).iter().zip(self.row(below));
            let line = Vec::from_iter(pairs.map(|(&a, &b)| high * a.into() + low * b.into()));
            for (out, &[(left, a), (right, b)]) in row.iter_mut().zip(&columns) {
                *out = level(a * line[left] + b * line[right]);
            }
        });
        enlarged
    }
}

impl<T: Copy + Mul<f32, Output = T> + Sum> Grid<T> {
    /// Interpolates bilinearly at the centre of `pixel`, in an image of which each cell of this grid
    /// covers `cell_side` by `cell_side` pixels.
    #[inline(always)]
    pub fn interpolate(&self, pixel: [usize; 2], cell_side: usize) -> T {
        self.at(pixel.map(|at| (at as f32 + 0.5) / cell_side as f32))
    }

    /// Interpolates bilinearly at a position. Cell centres lie at half-integer positions.
    #[inline(always)]
    pub fn at(&self, position: [f32; 2]) -> T {
        let cells = self.around(position);
        cells.iter().map(|&(&value, weight)| value * weight).sum()
    }
}

impl Map {
    /// Returns a map of half the width and height, in which each value is the mean of a 2×2 block.
    pub fn halved_by_mean(&self) -> Self {
        self.halved(|block| block.iter().sum::<f32>() / 4.0)
    }

    /// Interpolates bilinearly at each crossing of the positions `columns` and `rows`. Cell centres
    /// lie at half-integer positions.
    pub fn at_crossings(&self, columns: &[f32], rows: &[f32]) -> Self {
        let columns = Vec::from_iter(columns.iter().map(|&x| linear_taps(x, self.width)));
        // The two rows of the map that were last interpolated across, by the parity of their index.
        let mut lines = [0; 2].map(|_| (None, Vec::new()));
        let mut values = Vec::with_capacity(columns.len() * rows.len());
        for &y in rows {
            let [(above, _), (below, low)] = linear_taps(y, self.size()[1]);
            for index in [above, below] {
                if lines[index % 2].0 != Some(index) {
                    let row = self.row(index);
                    let across = |&[(left, _), (right, share)]: &[(usize, f32); 2]| {
                        row[left] + share * (row[right] - row[left])
                    };
                    lines[index % 2] = (Some(index), columns.iter().map(across).collect());
                }
            }
            let pairs = lines[above % 2].1.iter().zip(&lines[below % 2].1);
            values.extend(pairs.map(|(a, b)| a + low * (b - a)));
        }
        Self::new(columns.len(), values)
    }

    /// Correlates the map with `taps` along x (`axis` 0) or y (`axis` 1), repeating the edge
    /// values.
    ///
    /// It scales and adds whole rows, which is many times as fast as imageproc's filters and rounds
    /// the same way at every vector width.
    fn filter(&self, axis: usize, taps: &[f32]) -> Self {
        let width = self.width;
        let height = self.values.len() / width;
        let reach = taps.len() / 2;
        let mut values = vec![0.0; self.values.len()];
        let mut padded = Vec::new();
        let row = |y: usize| &self.values[y * width..][..width];
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                for (y, out) in values.chunks_exact_mut(width).enumerate() {
                    if axis == 0 {
                        padded.clear();
                        padded.resize(reach, row(y)[0]);
                        padded.extend_from_slice(row(y));
                        padded.resize(width + 2 * reach, row(y)[width - 1]);
                    }
                    for (index, tap) in taps.iter().enumerate() {
                        let source = if axis == 0 {
                            &padded[index..]
                        } else {
                            row((y + index).saturating_sub(reach).min(height - 1))
                        };
                        for (out, value) in out.iter_mut().zip(source) {
                            *out += tap * value;
                        }
                    }
                }
            },
        );
        Self { width, values }
    }

    /// Returns the map blurred by a Gaussian whose standard deviation is `sigma` cells.
    pub fn blur(&self, sigma: f32) -> Self {
        /// Distance from its centre, in standard deviations, at which the Gaussian kernel is cut
        /// off. That keeps 99% of its weight.
        const CUTOFF: f32 = 2.5;
        let reach = (CUTOFF * sigma).ceil() as i32;
        let taps: Vec<f32> = (-reach..=reach)
            .map(|offset| libm::expf(-0.5 * (offset as f32 / sigma).powi(2)))
            .collect();
        let total: f32 = taps.iter().sum();
        let taps: Vec<f32> = taps.iter().map(|tap| tap / total).collect();
        self.filter(0, &taps).filter(1, &taps)
    }

    /// Returns the derivatives along x and along y, by central differences.
    pub fn slopes(&self) -> [Self; 2] {
        [0, 1].map(|axis| self.filter(axis, &[-0.5, 0.0, 0.5]))
    }

    /// Returns the squared length of the gradient in each cell.
    pub fn steepness(&self) -> Self {
        let [x, y] = self.slopes();
        x.zip(&y, |x, y| x * x + y * y)
    }
}
