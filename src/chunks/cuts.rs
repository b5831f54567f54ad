//! Builds the merge tree by colour from each chunk's part of the region adjacency graph, and cuts
//! it.

use super::Chunk;
use crate::error::{Error, Result, ensure};
use crate::options::{Cut, Options};
use crate::progress::Progress;
use crate::raster::Raster;
use crate::regions::{Border, Labels, MergeTree, Variance};
use crate::warning::{CountLimit, Warning};

/// One chunk's part of the region adjacency graph: the colour statistics of its regions, and the
/// borders between them. [`Chunk::graph`] creates it, and [`tree`] combines those of all chunks.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Graph {
    /// The label in the whole image of each of the chunk's local labels, including 0.
    numbers: Vec<u32>,
    colors: Variance,
    borders: Vec<Border>,
}

impl Chunk {
    /// Returns this chunk's part of the region adjacency graph.
    ///
    /// `image` holds the chunk's own pixels, and `labels` the labels of its
    /// [`labelled_surroundings`](Self::labelled_surroundings). `limits` comes from
    /// [`limits`](super::limits), and the `options` must be settled.
    ///
    /// # Errors
    ///
    /// If the image, the labels or the limits have the wrong size, or the options do not suit the
    /// image.
    pub fn graph(
        &self,
        image: &Raster,
        labels: Vec<u32>,
        limits: &[[f64; 2]],
        options: &Options,
    ) -> Result<Graph> {
        let around = self.labelled(labels)?;
        let inside = around.labels.crop(&around.inside);
        inside.check_fits(image)?;
        let image = options.applied_to(image.clone());
        let colors = options.colors_of(&image)?;
        ensure!(
            limits.len() == colors.channels(),
            InvalidInput,
            "there must be one pair of limits for each band that is filtered"
        );

        // A pixel edge belongs to the chunk that has the pixel below it or to its right.
        let mut lengths: Vec<u64> = Vec::new();
        let count_inside = |border: usize, [x, y]: [usize; 2], _| {
            lengths.resize(lengths.len().max(border + 1), 0);
            lengths[border] +=
                u64::from(around.inside.columns.contains(&x) && around.inside.rows.contains(&y));
        };
        let met = around.labels.scan_borders(count_inside);
        let in_whole = |(border, length): (Border, u64)| {
            Border::new(
                border.labels().map(|label| around.numbers[label as usize]),
                length,
            )
        };
        Ok(Graph {
            colors: Variance::of_part(&colors, &options.settle_colors(&colors)?, limits, &inside),
            borders: met
                .into_iter()
                .zip(lengths)
                .filter(|&(_, length)| length > 0)
                .map(in_whole)
                .collect(),
            numbers: around.numbers,
        })
    }
}

/// Builds the hierarchy of region merges [by colour](crate::MergeBy::Color) for the whole image,
/// from the region adjacency `graphs` of all its chunks.
///
/// The tree's label image is a single row, with one pixel for each fine label from 0 on. So each
/// cut of the tree is a lookup table from fine labels to merged ones.
///
/// # Errors
///
/// If there are no graphs, or they differ in their bands.
pub fn tree(graphs: &[Graph]) -> Result<MergeTree> {
    let count = graphs
        .iter()
        .flat_map(|graph| graph.numbers.last())
        .copied()
        .max()
        .unwrap_or(0);
    let parts = graphs
        .iter()
        .map(|graph| (&graph.colors, &graph.numbers[..]));
    let colors = Variance::of_parts(count as usize, parts).ok_or_else(|| {
        Error::input(
            "there must be at least one graph, and all must come from the same image and options",
        )
    })?;

    let mut pieces: Vec<&Border> = graphs.iter().flat_map(|graph| &graph.borders).collect();
    pieces.sort_unstable_by_key(|piece| piece.labels());
    let whole = |pieces: &[&Border]| {
        Border::new(
            pieces[0].labels(),
            pieces.iter().map(|piece| piece.length()).sum(),
        )
    };
    let borders: Vec<Border> = pieces
        .chunk_by(|a, b| a.labels() == b.labels())
        .map(whole)
        .collect();

    let table = Labels::from_parts(count as usize + 1, 1, count as usize, (0..=count).collect());
    MergeTree::by_color(table, &borders, colors, &Progress::new())
}

/// Builds the hierarchy of region merges, the [`tree`], from the adjacency `graphs` of all chunks,
/// and cuts it at the level that the `options` ask for. Returns a lookup table from each label of
/// the over-segmentation, including 0, to its merged label, and a warning if the requested number
/// of regions could not be reached.
///
/// # Errors
///
/// If there are no graphs, or they differ in their bands.
pub fn cut(graphs: &[Graph], options: &Options) -> Result<(Vec<u32>, Option<Warning>)> {
    let table = tree(graphs)?.cut(options.cut.unwrap_or(Cut::Strength(0.0)))?;
    let warning = match options.cut {
        Some(Cut::Count(wanted)) => {
            Warning::on_count(wanted, table.count(), CountLimit::FineRegions)
        }
        _ => None,
    };
    Ok((table.into_vec(), warning))
}
