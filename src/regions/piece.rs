//! Linking and absorbing within one rectangle, as far as that is certain without its surroundings.

use super::contact::{Line, NO_CONTACT, Rule};
use super::forest::Forest;
use crate::filter::Modes;
use crate::raster::Rect;
use crate::simd;

/// Where the filtered pixels lie in the whole image. Both are columns, then rows.
pub(crate) struct Place {
    pub origin: [usize; 2],
    pub whole: [usize; 2],
}

/// A set of pixels that is certain to end up in one region.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Part {
    /// The first pixel's index in the whole image.
    pub first: u64,
    /// The size when its fate became uncertain. What it absorbed later cannot change a decision.
    pub size: u64,
}

/// A pixel edge between two parts. Edges are taken in this type's order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Edge {
    pub strength: u16,
    /// Twice the index in the whole image of the pixel below or to the right, plus the axis.
    pub position: u64,
    pub parts: [u32; 2],
}

/// One side of a piece. It is empty where the whole image ends.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Side {
    pub parts: Vec<u32>,
    pub modes: Line,
}

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Piece {
    pub rule: Rule,
    /// In the whole image.
    pub area: Rect,
    pub whole_width: usize,
    /// Part 0 stands for the pixels with no data.
    pub parts: Vec<Part>,
    /// The edges whose outcome depends on other pieces.
    pub undecided: Vec<Edge>,
    /// Left, top, right and bottom.
    pub sides: [Side; 4],
}

/// An edge within the piece, whose position counts the piece's own pixels.
#[derive(Clone, Copy, Default)]
struct InnerEdge {
    position: u32,
    parts: [u32; 2],
}

/// A linked region, or the group that it leads while absorbing.
#[derive(Clone, Copy, Default)]
struct Group {
    size: u32,
    /// It touches another piece, so it may be larger than it looks.
    open: bool,
}

impl Piece {
    /// Writes the part of each pixel of `area` to `labels`.
    pub fn new(modes: &Modes, area: &Rect, place: &Place, labels: &mut [u32]) -> Self {
        let (rule, width, height) = (Rule::new(modes), area.columns.len(), area.rows.len());
        let [left, top] = [place.origin[0] + area.columns.start, place.origin[1] + area.rows.start];
        let in_whole = |pixel: usize| ((top + pixel / width) * place.whole[0] + left + pixel % width) as u64;
        let is_open = [left > 0, top > 0, left + width < place.whole[0], top + height < place.whole[1]];
        let side_pixels = |side: usize| {
            let (first, step, len) = [
                (0, width, height),
                (0, 1, width),
                (width - 1, width, height),
                ((height - 1) * width, 1, width),
            ][side];
            (0..if is_open[side] { len } else { 0 }).map(move |index| first + index * step)
        };

        let strengths = strengths(modes, area, &rule);
        let (mut groups, firsts) = link(&strengths, width, labels, |pixel| {
            modes.colors.is_valid(
                (area.rows.start + pixel / width) * modes.lattice.width + area.columns.start + pixel % width,
            )
        });
        (0..4).flat_map(side_pixels).for_each(|pixel| groups[labels[pixel] as usize].open = true);
        let edges = edges_of_small_regions(&strengths, width, labels, &groups, rule.min_size);
        let (certain, sizes, undecided) = absorb(&edges, groups, rule.min_size);

        let (numbers, count) = certain.into_numbers();
        let mut parts = Vec::with_capacity(count);
        for (region, &number) in numbers.iter().enumerate() {
            if number as usize == parts.len() {
                parts.push(Part { first: in_whole(firsts[region] as usize), size: 0 });
            }
            parts[number as usize].size += u64::from(sizes[region]);
        }
        labels.iter_mut().for_each(|label| *label = numbers[*label as usize]);
        let undecided = undecided.into_iter().map(|edge| Edge {
            strength: strengths[edge.position as usize % 2][edge.position as usize / 2],
            position: 2 * in_whole(edge.position as usize / 2) + u64::from(edge.position % 2),
            parts: edge.parts.map(|region| numbers[region as usize]),
        });
        let sides = std::array::from_fn(|side| {
            let mut line = Line::default();
            match side {
                _ if !is_open[side] => {}
                0 => line = Line::read_column(modes, area.columns.start, &area.rows),
                1 => line.read_row(modes, area.rows.start, &area.columns),
                2 => line = Line::read_column(modes, area.columns.end - 1, &area.rows),
                _ => line.read_row(modes, area.rows.end - 1, &area.columns),
            }
            Side { parts: side_pixels(side).map(|pixel| labels[pixel]).collect(), modes: line }
        });
        let area = Rect { columns: left..left + width, rows: top..top + height };
        Self { rule, area, whole_width: place.whole[0], parts, undecided: undecided.collect(), sides }
    }
}

/// For each pixel, the strength of the edge on its left, and of the one above it.
fn strengths(modes: &Modes, area: &Rect, rule: &Rule) -> [Vec<u16>; 2] {
    let width = area.columns.len();
    let [mut left, mut above] = [0, 1].map(|_| vec![NO_CONTACT; width * area.rows.len()]);
    let (mut line, mut previous) = (Line::default(), Line::default());
    simd::widened(
        simd::level(),
        #[inline(always)]
        || {
            for ((y, left), above) in
                area.rows.clone().zip(left.chunks_exact_mut(width)).zip(above.chunks_exact_mut(width))
            {
                line.read_row(modes, y, &area.columns);
                rule.strengths(&line, &line, 1, 0, &mut left[1..]);
                if y > area.rows.start {
                    rule.strengths(&previous, &line, 0, 1, above);
                }
                std::mem::swap(&mut line, &mut previous);
            }
        },
    );
    [left, above]
}

/// Labels the linked regions in order of first pixel. Returns them, and their first pixels.
fn link(
    [left, above]: &[Vec<u16>; 2],
    width: usize,
    labels: &mut [u32],
    is_valid: impl Fn(usize) -> bool,
) -> (Vec<Group>, Vec<u32>) {
    let (mut forest, mut starts, mut label) = (Forest::new(1), vec![0], 0);
    for pixel in 0..labels.len() {
        let up = if above[pixel] == 0 { labels[pixel - width] } else { 0 };
        if left[pixel] == 0 {
            if up != 0 && up != label {
                forest.join(up, label);
                label = up;
            }
        } else if up != 0 || (left[pixel] == NO_CONTACT && !is_valid(pixel)) {
            label = up;
        } else {
            label = forest.push();
            starts.push(pixel as u32);
        }
        labels[pixel] = label;
    }
    let (numbers, count) = forest.into_numbers();
    let (mut groups, mut firsts) = (vec![Group::default(); count], vec![0; count]);
    numbers.iter().zip(starts).rev().for_each(|(&number, start)| firsts[number as usize] = start);
    for label in labels {
        *label = numbers[*label as usize];
        groups[*label as usize].size += 1;
    }
    (groups, firsts)
}

/// The edges that absorbing may take, by strength and then by position.
fn edges_of_small_regions(
    strengths: &[Vec<u16>; 2],
    width: usize,
    labels: &[u32],
    groups: &[Group],
    min_size: u64,
) -> Vec<InnerEdge> {
    let small: Vec<bool> = groups.iter().map(|group| u64::from(group.size) < min_size).collect();
    let mut found: Vec<(u16, InnerEdge)> = Vec::new();
    // The latest edge along each axis. A stronger one between the same regions is never taken.
    let mut latest = [(0, [0, 0]); 2];
    for (pixel, &label) in labels.iter().enumerate() {
        for (axis, back) in [1, width].into_iter().enumerate() {
            let strength = strengths[axis][pixel];
            if strength != 0 && strength != NO_CONTACT {
                let parts = [labels[pixel - back], label];
                let repeats = latest[axis].1 == parts && latest[axis].0 <= strength;
                if (parts[0] != label) & (small[parts[0] as usize] | small[label as usize]) & !repeats {
                    found.push((strength, InnerEdge { position: (2 * pixel + axis) as u32, parts }));
                    latest[axis] = (strength, parts);
                }
            }
        }
    }
    let mut starts = vec![0; found.iter().map(|edge| usize::from(edge.0) + 2).max().unwrap_or(0)];
    found.iter().for_each(|edge| starts[usize::from(edge.0) + 1] += 1);
    (1..starts.len()).for_each(|strength| starts[strength] += starts[strength - 1]);
    let mut sorted = vec![InnerEdge::default(); found.len()];
    for (strength, edge) in found {
        sorted[starts[usize::from(strength)]] = edge;
        starts[usize::from(strength)] += 1;
    }
    sorted
}

/// Absorbs as if the piece were the whole image. Returns the joins that hold in any surroundings, the
/// size that each region brings to its part, and the edges that were taken only for now.
///
/// After an edge is taken for now, its two sides are in truth either joined or both large enough. So a
/// group that looks large is large, and an edge passed over here is passed over in the whole image.
fn absorb(edges: &[InnerEdge], mut groups: Vec<Group>, min_size: u64) -> (Forest, Vec<u32>, Vec<InnerEdge>) {
    let (mut assumed, mut certain) = (Forest::new(groups.len()), Forest::new(groups.len()));
    let (mut sizes, mut undecided): (Vec<u32>, _) =
        (groups.iter().map(|group| group.size).collect(), Vec::new());
    let is_small = |group: &Group| u64::from(group.size) < min_size;
    for edge in edges {
        let roots = edge.parts.map(|region| assumed.root(region));
        let [a, b] = roots.map(|root| groups[root as usize]);
        if roots[0] == roots[1] || !(is_small(&a) || is_small(&b)) {
            continue;
        }
        if (a.open && is_small(&a)) || (b.open && is_small(&b)) {
            undecided.push(*edge);
        } else {
            let sets = edge.parts.map(|region| certain.root(region) as usize);
            let size = match (is_small(&a), is_small(&b)) {
                (true, true) => a.size + b.size,
                (true, false) => sizes[sets[1]],
                _ => sizes[sets[0]],
            };
            sets.iter().for_each(|&set| sizes[set] = 0);
            sizes[certain.join(sets[0] as u32, sets[1] as u32) as usize] = size;
        }
        groups[assumed.join(roots[0], roots[1]) as usize] =
            Group { size: a.size + b.size, open: a.open || b.open };
    }
    (certain, sizes, undecided)
}
