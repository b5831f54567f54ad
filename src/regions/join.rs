//! Settling, in one graph, all that touches the edge of a piece.

use std::collections::HashMap;

use rayon::prelude::*;

use super::contact::NO_CONTACT;
use super::forest::Forest;
use super::piece::{Edge, Piece};
use crate::error::{Result, ensure};

/// Takes pieces that tile an image in a grid. Returns for each the final label of each of its parts,
/// and the number of regions.
pub(crate) fn join(pieces: &[Piece]) -> Result<(Vec<Vec<u32>>, usize)> {
    let total: usize = pieces.iter().map(|piece| piece.parts.len()).sum();
    ensure!(
        total <= u32::MAX as usize,
        InvalidInput,
        "there are too many regions for 32-bit labels; raise min_size"
    );
    let offsets: Vec<u32> = pieces
        .iter()
        .scan(0, |next, piece| Some(std::mem::replace(next, *next + piece.parts.len() as u32)))
        .collect();
    let mut edges = seams(pieces, &offsets)?;
    for (piece, offset) in pieces.iter().zip(&offsets) {
        edges.extend(
            piece.undecided.iter().map(|edge| Edge { parts: edge.parts.map(|part| part + offset), ..*edge }),
        );
    }
    edges.par_sort_unstable_by_key(|edge| u64::from(edge.strength) << 48 | edge.position);

    let parts = || pieces.iter().flat_map(|piece| &piece.parts);
    let min_size = pieces.first().map_or(0, |piece| piece.rule.min_size);
    let (mut forest, mut sizes): (_, Vec<u64>) =
        (Forest::new(total), parts().map(|part| part.size).collect());
    for edge in edges {
        let [a, b] = edge.parts.map(|part| forest.root(part) as usize);
        if a != b && (edge.strength == 0 || sizes[a].min(sizes[b]) < min_size) {
            sizes[forest.join(a as u32, b as u32) as usize] = sizes[a] + sizes[b];
        }
    }

    let (numbers, count) = forest.into_numbers();
    let mut firsts = vec![u64::MAX; count];
    for (part, &number) in parts().zip(&numbers) {
        firsts[number as usize] = firsts[number as usize].min(part.first);
    }
    offsets.iter().for_each(|&no_data| firsts[numbers[no_data as usize] as usize] = u64::MAX);
    let mut order: Vec<u32> =
        (0..count as u32).filter(|&number| firsts[number as usize] != u64::MAX).collect();
    order.par_sort_by_key(|&number| firsts[number as usize]);
    let mut labels = vec![0; count];
    order.iter().zip(1..).for_each(|(&number, label)| labels[number as usize] = label);
    let table = |(piece, &offset): (&Piece, &u32)| {
        numbers[offset as usize..][..piece.parts.len()]
            .iter()
            .map(|&number| labels[number as usize])
            .collect()
    };
    Ok((pieces.iter().zip(&offsets).map(table).collect(), order.len()))
}

/// The edges from each piece to the ones on its right and below it.
fn seams(pieces: &[Piece], offsets: &[u32]) -> Result<Vec<Edge>> {
    let corner = |piece: &Piece| [piece.area.columns.start, piece.area.rows.start];
    let by_corner: HashMap<_, _> =
        pieces.iter().enumerate().map(|(index, piece)| (corner(piece), index)).collect();
    let mut edges = Vec::new();
    for (piece, offset) in pieces.iter().zip(offsets) {
        for axis in (0..2).filter(|axis| !piece.sides[axis + 2].parts.is_empty()) {
            let (near, mut start) = (&piece.sides[axis + 2], corner(piece));
            start[axis] = [piece.area.columns.end, piece.area.rows.end][axis];
            let fits = |other: &Piece| {
                let far = &other.sides[axis];
                other.rule == piece.rule
                    && far.parts.len() == near.parts.len()
                    && far.modes.planes.len() == near.modes.planes.len()
            };
            let other = by_corner.get(&start).copied().filter(|&other| fits(&pieces[other]));
            ensure!(other.is_some(), InvalidInput, "the chunks must form a grid and share their options");
            let other = other.unwrap_or_default();
            let (far, mut strengths) = (&pieces[other].sides[axis], vec![0; near.parts.len()]);
            piece.rule.strengths(&near.modes, &far.modes, 0, axis, &mut strengths);
            let (first, step) = (start[1] * piece.whole_width + start[0], [piece.whole_width, 1][axis]);
            for (index, &strength) in
                strengths.iter().enumerate().filter(|(_, strength)| **strength != NO_CONTACT)
            {
                let parts = [near.parts[index] + offset, far.parts[index] + offsets[other]];
                if edges.last().is_none_or(|last: &Edge| last.parts != parts || last.strength > strength) {
                    edges.push(Edge {
                        strength,
                        position: (2 * (first + index * step) + axis) as u64,
                        parts,
                    });
                }
            }
        }
    }
    Ok(edges)
}
