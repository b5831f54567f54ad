//! A label image, with its runs and its connected components.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::run_rows::RunRows;
use crate::error::{Result, ensure};
use crate::parallel;
use crate::raster::{Raster, Rect, check_shape};

/// A label image: the number of the region that each pixel belongs to.
///
/// Labels run from 1 to [`count`](Self::count) in order of first pixel, row by row, and each is one
/// 4-connected region. 0 means no data, or the background of [counted](crate::Preset::Count)
/// objects. Only labels made with [`new`](Self::new) may come in another order, or in several
/// pieces. Clones share their pixels.
#[derive(Clone)]
pub struct Labels {
    width: usize,
    height: usize,
    count: usize,
    storage: Arc<Storage>,
    /// Whether a label may cover several connected pieces.
    may_be_disconnected: bool,
    /// The caller's original number for each label from 1 on, or `None` if they equal the labels.
    given: Option<Arc<[i64]>>,
}

/// The pixels of a label image, in one or both of two forms.
struct Storage {
    /// The labels in run-length coding, if they were made that way. A photo's take a fiftieth of
    /// the memory then, and painting or tracing them never needs the other form.
    runs: Option<RunRows>,
    /// The label of each pixel, row by row. It is decoded from `runs` when it is first needed.
    pixels: OnceLock<Vec<u32>>,
}

impl Labels {
    /// Creates a label image from the caller's labels, row by row, with 0 for no data.
    ///
    /// If their numbers have gaps, they are renumbered from 1 in the same order. Tables, shapes and
    /// files still show the original numbers, and [`given`](Self::given) returns them.
    ///
    /// ```
    /// use modeseek::{Column, Labels, Raster, Regions};
    ///
    /// let labels = Labels::new(4, 1, [70, 5, 0, 70])?;
    /// assert_eq!(labels.as_slice(), [2, 1, 0, 2]);
    /// assert_eq!(labels.given(2), Some(70));
    ///
    /// let regions = Regions::new(Raster::new(4, 1, 1, [9u8; 4])?, &labels)?;
    /// assert_eq!(regions.stats()[0], ("label".to_owned(), Column::Integers(vec![5, 70])));
    /// assert_eq!(regions.polygons(0.0)?[1].further_pieces().len(), 1);
    /// # Ok::<(), modeseek::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there are no pixels, or 2³¹ or more, or if there is not exactly one label for each.
    pub fn new(width: usize, height: usize, labels: impl Into<Vec<u32>>) -> Result<Self> {
        let mut labels = labels.into();
        check_shape(width, height, 1)?;
        ensure!(
            labels.len() == width * height,
            InvalidInput,
            "{width}×{height} pixels need {} labels, not {}",
            width * height,
            labels.len()
        );
        let mut given: Vec<u32> = runs(&labels).map(|(label, _)| label as u32).collect();
        given.retain(|&label| label != 0);
        given.par_sort_unstable();
        given.dedup();
        let has_gaps = given
            .last()
            .is_some_and(|&last| last as usize > given.len());
        if has_gaps {
            labels.par_chunk_by_mut(|a, b| a == b).for_each(|run| {
                run.fill(given.partition_point(|&number| number <= run[0]) as u32);
            });
        }
        let labels = Self::from_parts(width, height, given.len(), labels);
        Ok(Self {
            may_be_disconnected: labels.pieces().count > labels.count,
            given: has_gaps.then(|| given.into_iter().map(i64::from).collect()),
            ..labels
        })
    }

    /// Wraps `labels`, which run from 0 to `count`, without checking them. Each label is taken to
    /// be connected unless [`scattered`](Self::scattered) is called.
    pub(crate) fn from_parts(width: usize, height: usize, count: usize, labels: Vec<u32>) -> Self {
        let storage = Storage {
            runs: None,
            pixels: labels.into(),
        };
        Self::of_storage([width, height], count, storage)
    }

    /// Wraps labels in run-length coding, which run from 0 to `count`, without checking them. Each
    /// label is taken to be connected unless [`scattered`](Self::scattered) is called.
    pub(crate) fn from_runs(runs: RunRows, count: usize) -> Self {
        let size = runs.size();
        let storage = Storage {
            runs: Some(runs),
            pixels: OnceLock::new(),
        };
        Self::of_storage(size, count, storage)
    }

    fn of_storage([width, height]: [usize; 2], count: usize, storage: Storage) -> Self {
        Self {
            width,
            height,
            count,
            storage: Arc::new(storage),
            may_be_disconnected: false,
            given: None,
        }
    }

    /// Returns the labels in run-length coding, if they are stored that way.
    pub(crate) fn stored_runs(&self) -> Option<&RunRows> {
        self.storage.runs.as_ref()
    }

    /// Returns the number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Returns the number of rows.
    pub fn height(&self) -> usize {
        self.height
    }

    /// Returns the number of regions, which is also the highest label.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Returns the label of each pixel, row by row.
    #[inline]
    pub fn as_slice(&self) -> &[u32] {
        // Decoding uses one thread. If it waited for others, it could be handed a task that needs
        // these very pixels, and would then wait for itself.
        let decode = || self.decoded(&self.whole());
        self.storage.pixels.get_or_init(decode)
    }

    /// Converts into the label of each pixel, row by row. This copies them only if a clone still
    /// shares them.
    pub fn into_vec(mut self) -> Vec<u32> {
        self.as_slice();
        let unshared = Arc::get_mut(&mut self.storage).and_then(|storage| storage.pixels.take());
        unshared.unwrap_or_else(|| self.as_slice().to_vec())
    }

    /// Returns the number that `label` had when it was passed to [`new`](Self::new), or `label`
    /// itself if it was not renumbered. Returns `None` if no region has this label.
    pub fn given(&self, label: u32) -> Option<u32> {
        let exists = (1..=self.count).contains(&(label as usize));
        exists.then(|| self.number(label).try_into().ok())?
    }

    /// Sets the number that tables and shapes show for each label from 1 on. Unlike those passed to
    /// [`new`](Self::new), they may be zero or negative. A list of the wrong length resets them.
    #[doc(hidden)]
    pub fn with_numbers(self, numbers: &[i64]) -> Self {
        Self {
            given: (numbers.len() == self.count).then(|| numbers.into()),
            ..self
        }
    }

    /// Returns the number that outputs show for `label`, which must exist or be 0.
    pub(crate) fn number(&self, label: u32) -> i64 {
        match (&self.given, label) {
            (Some(given), 1..) => given[label as usize - 1],
            _ => label.into(),
        }
    }

    /// Returns the number that outputs show for each pixel, row by row.
    #[cfg(feature = "io")]
    pub(crate) fn numbers(&self) -> std::borrow::Cow<'_, [u32]> {
        let number = |&label: &u32| self.number(label) as u32;
        match self.given {
            Some(_) => Vec::from_par_iter(self.as_slice().par_iter().map(number)).into(),
            None => self.as_slice().into(),
        }
    }

    /// Replaces each label by `table[label]`, of which the highest is `count`. If that joins
    /// regions that do not touch, call [`scattered`](Self::scattered) on the result.
    pub(crate) fn relabelled(&self, table: &[u32], count: usize) -> Self {
        if self.given.is_none() && (0..).zip(table).all(|(label, &entry)| entry == label) {
            return Self {
                count,
                ..self.clone()
            };
        }
        let relabelled = match self.stored_runs() {
            Some(runs) => Self::from_runs(runs.relabelled(table), count),
            None => {
                let labels = self
                    .as_slice()
                    .par_iter()
                    .map(|&label| table[label as usize]);
                Self::from_parts(self.width, self.height, count, labels.collect())
            }
        };
        Self {
            may_be_disconnected: self.may_be_disconnected,
            ..relabelled
        }
    }

    /// Records that a label may cover several connected pieces.
    pub(crate) fn scattered(self) -> Self {
        Self {
            may_be_disconnected: true,
            ..self
        }
    }

    /// Labels the 4-connected components: each piece of one label gets a new label, in order of
    /// first pixel. Pixels with no data stay 0.
    pub(crate) fn pieces(&self) -> Self {
        self.pieces_of_runs().0
    }

    /// Returns labels that are each connected, and a table from those to the present labels, with 0
    /// first. Labels that are known to be connected are returned as they are.
    pub(crate) fn pieces_with_labels(&self) -> (Self, Vec<u32>) {
        match self.may_be_disconnected {
            true => self.pieces_of_runs(),
            false => (self.clone(), (0..=self.count as u32).collect()),
        }
    }

    /// Labels the 4-connected components, and returns them with the present label of each.
    fn pieces_of_runs(&self) -> (Self, Vec<u32>) {
        let (pieces, label_of_piece) = self.to_runs().into_pieces(Some(0));
        let count = label_of_piece.len() - 1;
        (Self::from_runs(pieces, count), label_of_piece)
    }

    /// Returns the labels in run-length coding.
    pub(crate) fn to_runs(&self) -> RunRows {
        let coded = |(label, run): (usize, Range<usize>)| [run.end as u32, label as u32];
        let of_row = |y| self.runs(y).map(coded).collect();
        RunRows(parallel::map(self.height, &of_row))
    }

    /// Returns the labels of the first and last column and of the first and last row. Each corner
    /// pixel comes twice.
    pub(crate) fn along_edge(&self) -> impl Iterator<Item = u32> {
        let sides = (0..self.height).flat_map(|y| [self.row(y)[0], self.row(y)[self.width - 1]]);
        sides.chain([self.row(0), self.row(self.height - 1)].concat())
    }

    pub(crate) fn row(&self, y: usize) -> &[u32] {
        &self.as_slice()[y * self.width..][..self.width]
    }

    /// Returns the label and the columns of each run of equal labels in row `y`, runs of 0
    /// included.
    #[inline]
    pub(crate) fn runs(&self, y: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.runs_in(y, &(0..self.width))
    }

    /// Returns the label and the columns of each run of equal labels within `columns` of row `y`.
    #[inline]
    pub(crate) fn runs_in(
        &self,
        y: usize,
        columns: &Range<usize>,
    ) -> impl Iterator<Item = (usize, Range<usize>)> + use<'_> {
        let first = columns.start;
        let mut stored = self.stored_runs().map(|runs| runs.row_in(y, columns));
        let mut scanned = match stored {
            Some(_) => runs(&[]),
            None => runs(&self.row(y)[columns.clone()]),
        };
        std::iter::from_fn(move || match &mut stored {
            Some(stored) => stored.next().map(|(label, run)| (label as usize, run)),
            None => {
                (scanned.next()).map(|(label, run)| (label, first + run.start..first + run.end))
            }
        })
    }

    /// Returns the rectangle of all pixels.
    pub(crate) fn whole(&self) -> Rect {
        Rect::of_size([self.width, self.height])
    }

    /// Returns the labels within `area`, without renumbering them.
    pub(crate) fn crop(&self, area: &Rect) -> Self {
        Self::from_parts(
            area.columns.len(),
            area.rows.len(),
            self.count,
            self.decoded(area),
        )
    }

    /// Returns the label of each pixel of `area`, row by row, from the runs.
    fn decoded(&self, area: &Rect) -> Vec<u32> {
        let mut labels = Vec::with_capacity(area.pixels());
        for (label, run) in area
            .rows
            .clone()
            .flat_map(|y| self.runs_in(y, &area.columns))
        {
            labels.resize(labels.len() + run.len(), label as u32);
        }
        labels
    }

    /// Returns the number of pixels in each region, starting with label 1.
    pub(crate) fn areas(&self) -> Vec<f64> {
        let mut areas = vec![0.0; self.count + 1];
        for (label, run) in (0..self.height).flat_map(|y| self.runs(y)) {
            areas[label] += run.len() as f64;
        }
        areas.split_off(1)
    }

    /// Returns whether each pixel has data, or `None` if all do.
    pub(crate) fn validity(&self) -> Option<Arc<Vec<bool>>> {
        let has_gap = |y: usize| self.runs(y).any(|(label, _)| label == 0);
        let has_gaps = parallel::map(self.height, &has_gap).contains(&true);
        has_gaps.then(|| {
            Arc::new(
                self.as_slice()
                    .par_iter()
                    .map(|&label| label != 0)
                    .collect(),
            )
        })
    }

    /// Fails unless `image` has the width and height of the labels.
    pub(crate) fn check_fits(&self, image: &Raster) -> Result<()> {
        let (width, height) = (image.width(), image.height());
        ensure!(
            (self.width, self.height) == (width, height),
            InvalidInput,
            "the labels are {}×{} and the image {width}×{height}; they must be the same size",
            self.width,
            self.height
        );
        Ok(())
    }
}

/// Returns the label and the index range of each run of equal labels in `row`.
#[inline]
pub(super) fn runs(row: &[u32]) -> impl Iterator<Item = (usize, Range<usize>)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let label = *row.get(start)?;
        let differs =
            |chunk: &[u32; 8]| chunk.iter().fold(0, |bits, other| bits | (other ^ label)) != 0;
        // Whole chunks are compared at once, to pass quickly over the inside of a region.
        let (chunks, _) = row[start..].as_chunks();
        let passed = 8 * chunks.iter().position(differs).unwrap_or(chunks.len());
        let rest = row[start + passed..].iter();
        let len = passed + rest.take_while(|&&other| other == label).count();
        let run = start..start + len;
        start = run.end;
        Some((label as usize, run))
    })
}

impl PartialEq for Labels {
    fn eq(&self, other: &Self) -> bool {
        (self.width, self.height, self.count) == (other.width, other.height, other.count)
            && (self.may_be_disconnected, &self.given) == (other.may_be_disconnected, &other.given)
            && (0..self.height).all(|y| self.runs(y).eq(other.runs(y)))
    }
}

impl Eq for Labels {}

impl fmt::Debug for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Labels({}×{}, {} regions)",
            self.width, self.height, self.count
        )
    }
}
