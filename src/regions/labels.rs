//! One label per pixel.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use crate::error::{Result, ensure};
use crate::raster::Raster;

/// A region number for each pixel.
///
/// Labels run from 1 to [`count`](Self::count) in order of first pixel, row by row, and each is one
/// 4-connected region. 0 means no data. Clones share their pixels.
#[derive(Clone, PartialEq, Eq)]
pub struct Labels {
    width: usize,
    height: usize,
    count: usize,
    labels: Arc<Vec<u32>>,
}

impl Labels {
    pub(crate) fn from_parts(width: usize, height: usize, count: usize, labels: Vec<u32>) -> Self {
        Self {
            width,
            height,
            count,
            labels: Arc::new(labels),
        }
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The number of regions.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The labels, row by row.
    pub fn as_slice(&self) -> &[u32] {
        &self.labels
    }

    pub(crate) fn row(&self, y: usize) -> &[u32] {
        &self.labels[y * self.width..][..self.width]
    }

    /// The stretches of one label in row `y`, those with no data included.
    #[inline]
    pub(crate) fn runs(&self, y: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
        runs(self.row(y))
    }

    /// Which pixels have data, or `None` if all do.
    pub(crate) fn validity(&self) -> Option<Arc<Vec<bool>>> {
        let has_gaps = self
            .labels
            .par_chunks(1 << 16)
            .any(|labels| labels.contains(&0));
        has_gaps.then(|| Arc::new(self.labels.par_iter().map(|&label| label != 0).collect()))
    }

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

/// The stretches of one label in a row.
#[inline]
pub(super) fn runs(row: &[u32]) -> impl Iterator<Item = (usize, Range<usize>)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let label = *row.get(start)?;
        let len = row[start..]
            .iter()
            .take_while(|&&other| other == label)
            .count();
        let run = start..start + len;
        start = run.end;
        Some((label as usize, run))
    })
}

impl fmt::Debug for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Labels({}×{}, {} regions)",
            self.width, self.height, self.count
        )
    }
}
