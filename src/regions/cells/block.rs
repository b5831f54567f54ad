//! The cells of one rectangle of the image.

use super::Rule;
use super::scan::{ColorSum, Contact, Rim, Scan};
use super::specks::{self, Clump};
use crate::filter::ModeField;
use crate::raster::Rect;
use crate::regions::adjacency::Border;
use crate::regions::forest::renumber;

/// The position of a filtered chunk within the whole image.
#[derive(Debug, Clone)]
pub(crate) struct Place {
    /// Column and row of the first filtered pixel.
    pub origin: [usize; 2],
    /// Width and height of the whole image.
    pub whole: [usize; 2],
}

/// A connected group of pixels in one block (a rectangle of the image that is processed alone).
/// They are certain to end up in one cell, the smallest unit from which regions are merged.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Part {
    /// The row-major index, in the whole image, of the group's first pixel.
    pub first: u64,
    pub area: u32,
    /// The area in pixels that decides whether this group is still a speck (a group small enough to
    /// be absorbed) when the image's blocks are stitched. It leaves out the specks that joined once
    /// the group was no speck itself, since those joins come after all the edges that stitching
    /// decides.
    pub early_area: u32,
}

/// An edge between two adjacent pixels of different groups, across which the groups may yet join.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Edge {
    pub strength: u16,
    /// Twice the index in the whole image of the pixel below or to the right, plus 1 if the two
    /// pixels lie one above the other. It breaks ties between edges with equal colour differences.
    pub position: u64,
    pub parts: [u32; 2],
}

/// The cells (small connected groups of pixels of nearly one colour) in one rectangle of the image,
/// with all that is needed to stitch them to those of the neighbouring rectangles.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct BlockCells {
    pub(super) rule: Rule,
    /// The block's rectangle in the whole image.
    pub(super) area: Rect,
    /// The whole image's width and height.
    pub(super) whole: [usize; 2],
    /// The connected groups of pixels that were formed in this rectangle, some of which stitching
    /// will join. Entry 0 stands for the pixels with no data.
    pub(super) parts: Vec<Part>,
    /// The sum of the pixels' modes in each channel, for one group of pixels after another.
    pub(super) colors: Vec<ColorSum>,
    pub(super) borders: Vec<Border>,
    /// The pixel edges across which a tiny group of pixels may or may not be absorbed, depending on
    /// how far it extends into neighbouring rectangles of the image.
    pub(super) undecided: Vec<Edge>,
    /// The pixels of the rectangle's left column and top row, kept for stitching it to its
    /// neighbours.
    pub(super) starts: [Rim; 2],
    /// The pixels of the rectangle's right column and bottom row, kept for stitching it to its
    /// neighbours.
    pub(super) ends: [Rim; 2],
}

impl BlockCells {
    /// Returns the minimum size of a region, in pixels.
    pub fn min_size(&self) -> u64 {
        self.rule.min_size
    }

    /// Returns whether the regions' borders will be placed again, so that rougher ones will do.
    pub fn is_draft(&self) -> bool {
        self.rule.is_draft
    }

    /// Groups the pixels of `area` into small connected sets of nearly one colour, as far as that
    /// is possible without the rest of the image. Also returns each pixel's group, in run-length
    /// coding. `place` says where `modes` lies in the whole image.
    pub fn new(modes: &ModeField, area: &Rect, place: &Place) -> (Self, PartRuns) {
        let rule = Rule::new(modes, place.whole);
        let in_whole = area.moved_by(place.origin);
        let index_in_whole = |pixel: u32| {
            let [x, y] = in_whole.pixel(pixel as usize);
            (y * place.whole[0] + x) as u64
        };
        let mut scan = Scan::new(modes, area, &rule);
        let [starts, ends] = &mut scan.rims;
        for (axis, span) in [&in_whole.columns, &in_whole.rows].into_iter().enumerate() {
            if span.start == 0 {
                starts[axis] = Rim::default();
            }
            if span.end == place.whole[axis] {
                ends[axis] = Rim::default();
            }
        }

        let (cell_of_piece, count) = std::mem::take(&mut scan.cells).into_numbers();
        let mut of_run = std::mem::take(&mut scan.piece_of_run);
        renumber(&mut of_run, &cell_of_piece);
        let mut cells = vec![Clump::default(); count];
        for (&cell, piece) in cell_of_piece.iter().zip(&scan.pieces) {
            cells[cell as usize].area += piece.area;
        }
        for &run in scan.rims.as_flattened().iter().flat_map(|rim| &rim.parts) {
            cells[of_run[run as usize] as usize].is_open = true;
        }
        for contact in &mut scan.contacts {
            renumber(&mut contact.sides, &of_run);
        }

        let speck_size = rule.speck_size;
        let is_speck = Vec::from_iter(cells.iter().map(|cell| u64::from(cell.area) < speck_size));
        let edges = specks::sorted_edges(&scan.contacts, &is_speck);
        let absorbed = specks::absorb(&edges, cells, speck_size);
        drop(edges);
        let (part_of_cell, count) = absorbed.certain.into_numbers();
        renumber(&mut of_run, &part_of_cell);
        for rim in scan.rims.as_flattened_mut() {
            renumber(&mut rim.parts, &of_run);
        }

        // Piece 0 has no data, and each other part's first piece is of its root cell.
        let mut parts = Vec::with_capacity(count);
        let mut colors = Vec::with_capacity(count * rule.channels);
        parts.push(Part::default());
        colors.resize(rule.channels, ColorSum::default());
        let pieces = scan
            .pieces
            .iter()
            .zip(scan.colors.chunks_exact(rule.channels));
        for ((piece, sums), &cell) in pieces.zip(&cell_of_piece).skip(1) {
            let number = part_of_cell[cell as usize] as usize;
            let Some(part) = parts.get_mut(number) else {
                parts.push(Part {
                    first: index_in_whole(piece.first),
                    area: piece.area,
                    early_area: absorbed.early_areas[cell as usize],
                });
                colors.extend_from_slice(sums);
                continue;
            };
            part.area += piece.area;
            for (sum, other) in colors[number * rule.channels..].iter_mut().zip(sums) {
                sum.offsets += other.offsets_from(sum, piece.area);
            }
        }

        let contacts = absorbed
            .undecided
            .iter()
            .map(|&index| scan.contacts[index as usize]);
        let undecided = contacts.map(|edge| Edge {
            strength: edge.strength,
            position: 2 * index_in_whole(edge.position / 2) + u64::from(edge.position % 2),
            parts: edge.sides.map(|cell| part_of_cell[cell as usize]),
        });
        let [starts, ends] = scan.rims;
        let block = Self {
            rule,
            whole: place.whole,
            parts,
            colors,
            borders: borders_between(&scan.contacts, &part_of_cell, count),
            undecided: undecided.collect(),
            area: in_whole,
            starts,
            ends,
        };
        (block, PartRuns::new(&scan.starts, &of_run))
    }
}

/// A run-length coded map from the pixels of a rectangle to their parts (small connected groups of
/// pixels). Each entry is the index of a run's first pixel, and its part.
pub(crate) struct PartRuns(Vec<[u32; 2]>);

impl PartRuns {
    fn new(starts: &[u32], parts: &[u32]) -> Self {
        let mut changes = vec![[0; 2]; starts.len()];
        let (mut count, mut latest) = (0, u32::MAX);
        for (&start, &part) in starts.iter().zip(parts) {
            changes[count] = [start, part];
            count += usize::from(part != std::mem::replace(&mut latest, part));
        }
        Self(changes[..count].to_vec())
    }

    /// Decodes the runs into `labels`, one for each pixel. `label_of` maps the number of a pixel's
    /// group to its final label.
    pub fn fill(&self, labels: &mut [u32], label_of: impl Fn(u32) -> u32) {
        let (mut from, mut latest) = (0, 0);
        for &[start, part] in &self.0 {
            let label = label_of(part);
            if label != latest {
                labels[from..start as usize].fill(latest);
                (from, latest) = (start as usize, label);
            }
        }
        labels[from..].fill(latest);
    }
}

/// Returns the borders between a rectangle's final groups of pixels, of which there are `parts`.
/// `contacts` lie between the initial groups, and `part_of_cell` maps those to the final ones. A
/// few borders are split over several entries.
#[inline(never)]
fn borders_between(contacts: &[Contact], part_of_cell: &[u32], parts: usize) -> Vec<Border> {
    /// Knuth's multiplicative hash.
    const SCATTER: u32 = 2_654_435_761;
    /// Number of border segments that are filtered at a time, without a branch.
    const BATCH: usize = 256;
    let mut borders: Vec<Border> = Vec::new();
    // The index of the latest border with each hash. Those of a row or two must find room.
    let mut latest = vec![u32::MAX; (8 * parts).next_power_of_two()];
    let mut sifted = [Border::new([0, 0], 0); BATCH];
    for contacts in contacts.chunks(BATCH) {
        let mut count = 0;
        for contact in contacts {
            let [a, b] = contact.sides;
            let [a, b] = [part_of_cell[a as usize], part_of_cell[b as usize]];
            sifted[count] = Border::new([a, b], contact.length.into());
            count += usize::from((a != b) & (a != 0) & (b != 0));
        }
        for new in &sifted[..count] {
            let [a, b] = new.labels();
            let slot = a.wrapping_mul(SCATTER).wrapping_add(b) as usize & (latest.len() - 1);
            match borders.get_mut(latest[slot] as usize) {
                Some(border) if border.labels() == [a, b] => border.lengthen(new),
                _ => {
                    latest[slot] = borders.len() as u32;
                    borders.push(*new);
                }
            }
        }
    }
    borders.shrink_to_fit();
    borders
}
