//! Traces the polygons of a chunked image from its run-length encoded labels.

use super::Chunk;
use crate::describe::Polygon;
use crate::describe::polygons::of_connected;
use crate::error::{Result, ensure};
use crate::options::check;
use crate::regions::RunRows;

/// One chunk's labels, run-length encoded, so that their size grows only with the length of the
/// borders. [`Chunk::runs`] creates them, and [`polygons`] combines those of all chunks.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Runs {
    /// The width and height of the whole image.
    whole: [usize; 2],
    /// The chunk's first column and row.
    corner: [usize; 2],
    /// The runs of equal labels in each row. A run is stored as its exclusive end column in the
    /// whole image, and its label.
    rows: Vec<Vec<[u32; 2]>>,
}

impl Chunk {
    /// Run-length encodes the `labels` of the chunk's own pixels, given row by row.
    ///
    /// # Errors
    ///
    /// If there is not one label for each pixel, or a side of the whole image has 2³¹ pixels or
    /// more.
    pub fn runs(&self, labels: &[u32]) -> Result<Runs> {
        let [columns, rows] = &self.area;
        ensure!(
            labels.len() == columns.len() * rows.len(),
            InvalidInput,
            "the chunk needs one label for each pixel"
        );
        ensure!(
            self.whole.iter().all(|&side| side < i32::MAX as usize),
            InvalidInput,
            "polygons need an image of under 2³¹ pixels a side"
        );
        let of_row = |row: &[u32]| {
            let run = |end: &mut usize, run: &[u32]| {
                *end += run.len();
                Some([*end as u32, run[0]])
            };
            row.chunk_by(|a, b| a == b)
                .scan(columns.start, run)
                .collect()
        };
        Ok(Runs {
            whole: self.whole,
            corner: [columns.start, rows.start],
            rows: labels.chunks_exact(columns.len()).map(of_row).collect(),
        })
    }
}

/// Returns the polygon of each region, as [`Regions::polygons`](crate::Regions::polygons) does,
/// from the runs of all chunks. `simplify` is the tolerance in pixels.
///
/// # Errors
///
/// If `simplify` is negative or not finite, a chunk is missing or comes twice, or the labels do not
/// run from 1 with each one connected.
pub fn polygons(mut of_chunks: Vec<Runs>, simplify: f64) -> Result<Vec<Polygon>> {
    const NO_GRID: &str = "the chunks must cover every pixel of the image exactly once";
    const NO_REGIONS: &str = "the labels must run from 1 without gaps, and each must be connected";
    check::not_negative("simplify", simplify)?;
    of_chunks.sort_by_key(|runs| runs.corner);
    let whole = of_chunks.first().map_or([0; 2], |runs| runs.whole);
    let width_of = |row: &[[u32; 2]]| row.last().map_or(0, |[end, _]| *end as usize);
    let mut rows: Vec<Vec<[u32; 2]>> = vec![Vec::new(); whole[1]];
    for runs in of_chunks {
        let [left, top] = runs.corner;
        ensure!(runs.whole == whole, InvalidInput, "{NO_GRID}");
        for (row, further) in rows[top..].iter_mut().zip(runs.rows) {
            ensure!(width_of(row) == left, InvalidInput, "{NO_GRID}");
            row.extend(further);
        }
    }
    ensure!(
        rows.iter().all(|row| width_of(row) == whole[0]),
        InvalidInput,
        "{NO_GRID}"
    );

    let labels = rows.iter().flatten().map(|[_, label]| *label as usize);
    let count = labels.clone().max().unwrap_or(0);
    ensure!(count <= labels.count(), InvalidInput, "{NO_REGIONS}");
    let polygons = of_connected(&RunRows(rows), count, simplify);
    ensure!(
        polygons.iter().all(Polygon::is_one_piece),
        InvalidInput,
        "{NO_REGIONS}"
    );
    Ok(polygons)
}
