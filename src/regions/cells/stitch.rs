//! Joining the blocks' parts into the graph of the whole image's cells.

use std::collections::HashMap;

use rayon::prelude::*;

use super::block::{BlockCells, Edge, Part};
use super::scan::ColorSum;
use super::{Rule, SAME_BIN, WALL};
use crate::error::{Error, Result, ensure};
use crate::regions::adjacency::Border;
use crate::regions::forest::Forest;
use crate::regions::grow::CellGraph;

/// A whole image's cells: the small connected groups of pixels of nearly one colour from which
/// regions are merged.
pub(crate) struct Cells {
    /// The adjacency graph of the cells (small groups of pixels), numbered in order of first pixel.
    pub graph: CellGraph,
    /// A table for each rectangle of the image, from its own numbers for groups of pixels to their
    /// nodes in `graph`. Node 0 stands for the pixels with no data.
    pub of_parts: Vec<Vec<u32>>,
}

/// Joins the small groups of pixels that were found in separate rectangles into one adjacency graph
/// for the whole image. The `blocks` must tile it in a grid, in any order, and there must be at
/// least one.
pub(crate) fn stitch(mut blocks: Vec<BlockCells>) -> Result<Cells> {
    let rule = blocks[0].rule;
    let mut offsets = Vec::with_capacity(blocks.len());
    let mut parts: Vec<Part> = Vec::new();
    for block in &blocks {
        offsets.push(parts.len() as u32);
        parts.extend(&block.parts);
    }
    ensure!(
        parts.len() <= u32::MAX as usize,
        InvalidInput,
        "there are too many regions for 32-bit labels; raise min_size"
    );

    let (mut edges, mut borders) = across_blocks(&blocks, &offsets)?;
    // This is where a large image's memory peaks, so each list is freed as soon as it has been
    // used.
    for (block, offset) in blocks.iter_mut().zip(&offsets) {
        block.parts = Vec::new();
        for edge in std::mem::take(&mut block.undecided) {
            edges.push(Edge {
                parts: edge.parts.map(|part| part + offset),
                ..edge
            });
        }
    }
    let forest = settle(edges, &parts, &rule);
    let (cell_of_part, first_parts) = number_by_first_pixel(forest, &parts);

    let sums = blocks
        .iter()
        .flat_map(|block| block.colors.chunks_exact(rule.channels));
    let sums: Vec<&[ColorSum]> = sums.collect();
    let (areas, colors) = mean_colors(&parts, &sums, &cell_of_part, &first_parts, &rule);
    drop((parts, sums));

    let mut of_parts = Vec::with_capacity(blocks.len());
    for (block, &offset) in blocks.iter_mut().zip(&offsets) {
        let count = std::mem::take(&mut block.colors).len() / rule.channels;
        of_parts.push(cell_of_part[offset as usize..][..count].to_vec());
    }
    borders.reserve_exact(blocks.iter().map(|block| block.borders.len()).sum());
    for (block, offset) in blocks.into_iter().zip(&offsets) {
        let in_whole = |border: &Border| border.labels().map(|part| part + offset);
        borders.extend(
            block
                .borders
                .iter()
                .map(|border| Border::new(in_whole(border), border.length())),
        );
    }
    let graph = CellGraph::new(areas, colors, borders, &cell_of_part);
    Ok(Cells { graph, of_parts })
}

/// Returns the candidate joins and the borders between groups of pixels, along the seams where two
/// of the rectangles `blocks` meet. `offsets` holds the number in the whole image of each
/// rectangle's first group.
fn across_blocks(blocks: &[BlockCells], offsets: &[u32]) -> Result<(Vec<Edge>, Vec<Border>)> {
    let not_a_grid = || Error::input("the chunks must form a whole grid and share their options");
    let corner = |block: &BlockCells| [block.area.columns.start, block.area.rows.start];
    let by_corner: HashMap<[usize; 2], usize> = blocks.iter().map(corner).zip(0..).collect();
    let BlockCells { rule, whole, .. } = &blocks[0];
    let pixels: usize = blocks.iter().map(|block| block.area.pixels()).sum();
    let all_agree = blocks
        .iter()
        .all(|block| block.rule == *rule && block.whole == *whole);
    if !all_agree || pixels != whole[0] * whole[1] || !by_corner.contains_key(&[0, 0]) {
        return Err(not_a_grid());
    }

    let mut edges: Vec<Edge> = Vec::new();
    let mut borders = Vec::new();
    for (block, offset) in blocks.iter().zip(offsets) {
        for (axis, near) in block
            .ends
            .iter()
            .enumerate()
            .filter(|(_, rim)| !rim.parts.is_empty())
        {
            let mut next_corner = corner(block);
            next_corner[axis] = [block.area.columns.end, block.area.rows.end][axis];
            let &next = by_corner.get(&next_corner).ok_or_else(not_a_grid)?;
            let far = &blocks[next].starts[axis];
            if far.parts.len() != near.parts.len() {
                return Err(not_a_grid());
            }
            let mut strengths = vec![WALL; near.parts.len()];
            near.modes.strengths(&far.modes, 0, rule, &mut strengths);

            let first_pixel = next_corner[1] * whole[0] + next_corner[0];
            let stride = [whole[0], 1][axis];
            let pair = |index: usize| [near.parts[index], far.parts[index]];
            let indices: Vec<usize> = (0..strengths.len())
                .filter(|&at| !pair(at).contains(&0))
                .collect();
            for stretch in indices.chunk_by(|&a, &b| pair(a) == pair(b)) {
                let [ours, theirs] = pair(stretch[0]);
                let parts = [ours + offset, theirs + offsets[next]];
                borders.push(Border::new(parts, stretch.len() as u64));
                // Of the edges between two parts, only the first of the weakest can be taken.
                let weakest = stretch.iter().map(|&index| (strengths[index], index)).min();
                if let Some((strength, index)) = weakest.filter(|&(strength, _)| strength != WALL) {
                    let position = (2 * (first_pixel + index * stride) + axis) as u64;
                    edges.push(Edge {
                        strength,
                        position,
                        parts,
                    });
                }
            }
        }
    }
    Ok((edges, borders))
}

/// Joins the groups of pixels `parts` across the `edges` that no rectangle of the image could
/// decide alone, from the least colour difference up. Two groups join if the edge lies within one
/// colour bin, or if either is small enough to be absorbed.
fn settle(mut edges: Vec<Edge>, parts: &[Part], rule: &Rule) -> Forest {
    edges.par_sort_unstable_by_key(|edge| (edge.strength, edge.position));
    let speck_size = rule.speck_size;
    let mut forest = Forest::new(parts.len());
    let mut areas: Vec<u64> = parts.iter().map(|part| part.early_area.into()).collect();
    for edge in edges {
        let [a, b] = forest.roots(edge.parts);
        let [area_a, area_b] = [a, b].map(|root| areas[root as usize]);
        if a != b && (edge.strength == SAME_BIN || area_a.min(area_b) < speck_size) {
            areas[forest.join(a, b) as usize] = area_a + area_b;
        }
    }
    forest
}

/// Numbers the sets in `forest` from 1, in order of first pixel. Its members are the groups of
/// pixels in `parts`. Returns the number of each member's set, and the first member of each set.
fn number_by_first_pixel(mut forest: Forest, parts: &[Part]) -> (Vec<u32>, Vec<u32>) {
    let mut order: Vec<u32> = (0..parts.len() as u32)
        .filter(|&part| parts[part as usize].area > 0)
        .collect();
    order.par_sort_by_key(|&part| parts[part as usize].first);
    let mut numbers = vec![0; parts.len()];
    let mut first_parts = Vec::new();
    for part in order {
        let root = forest.root(part) as usize;
        if numbers[root] == 0 {
            first_parts.push(part);
            numbers[root] = first_parts.len() as u32;
        }
        numbers[part as usize] = numbers[root];
    }
    (numbers, first_parts)
}

/// Returns the area in pixels of each cell (a union of the groups of pixels in `parts`), and its
/// mean colour in multiples of the filter's range.
fn mean_colors(
    parts: &[Part],
    sums: &[&[ColorSum]],
    cell_of_part: &[u32],
    first_parts: &[u32],
    rule: &Rule,
) -> (Vec<f64>, Vec<f64>) {
    let channels = rule.channels;
    let sums_of_first_part = |cell: usize| sums[first_parts[cell - 1] as usize];
    let mut areas = vec![0.0; first_parts.len() + 1];
    let mut offsets = vec![0i64; areas.len() * channels];
    for ((part, part_sums), &cell) in parts
        .iter()
        .zip(sums)
        .zip(cell_of_part)
        .filter(|(_, cell)| **cell != 0)
    {
        let cell = cell as usize;
        areas[cell] += f64::from(part.area);
        for (channel, (sum, first)) in part_sums.iter().zip(sums_of_first_part(cell)).enumerate() {
            offsets[cell * channels + channel] += sum.offsets_from(first, part.area);
        }
    }
    let mut colors = vec![0.0; offsets.len()];
    for (cell, area) in areas.iter().enumerate().skip(1) {
        for (channel, first) in sums_of_first_part(cell).iter().enumerate() {
            let slot = cell * channels + channel;
            colors[slot] = (first.first + offsets[slot] as f64 / area) / rule.range;
        }
    }
    (areas, colors)
}
