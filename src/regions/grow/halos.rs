//! Dissolving the rings that a soft edge leaves around its object.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Grouping;
use super::graph::{CellGraph, Neighbours};
use crate::kmeans::squared_distance;
use crate::regions::forest::Forest;

/// Thickness in pixels under which a region may be dissolved as a ring, the band of in-between
/// colour along a blurred edge. It covers a blur of up to 2.5 pixels, and more costs a photo
/// detail.
const THICKEST_RING: f64 = 4.0;
/// Further limit on the thickness of a ring (a band of in-between colour along a blurred edge) that
/// is dissolved, in pixels for each pixel by which the minimum region size exceeds 1. A small
/// minimum size asks for detail, so at a size of 1 no ring is dissolved. Set by hand.
const THICKNESS_PER_SIZE: f64 = 0.25;
/// Threshold that tells a ring (a band of in-between colour along a blurred edge) from a thin line.
/// The unit vectors from a region's colour to its neighbours' colours are averaged along its
/// border, and for a ring the mean must be shorter than this. A ring's vectors nearly cancel: the
/// length is about 0.2 at a radius of 8, and 1 for a line.
const LONGEST_PULL: f64 = 0.45;
/// Thickness from which on a group of touching rings (thin regions of in-between colour) is kept as
/// the bands of a steep gradient, in multiples of the limit for one ring. Set by hand: a larger
/// value dissolves wider gradients.
const MOST_RINGS_IN_A_HALO: f64 = 4.0;

/// Removes the thin regions of in-between colour that blurred edges leave. Each of their cells (the
/// small groups of pixels that regions are made of) goes to an adjacent region of similar colour.
pub(super) fn dissolve(
    grouping: Grouping,
    cells: &CellGraph,
    neighbours: &Neighbours,
    min_size: u64,
) -> Grouping {
    let thickest = THICKEST_RING.min(THICKNESS_PER_SIZE * (min_size - 1) as f64);
    let mut is_ring = find_rings(&grouping.regions, thickest);
    spare_gradients(
        &grouping.regions,
        &mut is_ring,
        MOST_RINGS_IN_A_HALO * thickest,
    );
    if !is_ring.contains(&true) {
        return grouping;
    }
    grouping.with_cells_moved(cells, &flood(&grouping, cells, neighbours, &is_ring))
}

/// Returns whether a strip of this area and perimeter is thinner than `limit` pixels.
fn is_thinner(area: f64, perimeter: f64, limit: f64) -> bool {
    2.0 * area < limit * perimeter
}

/// Returns whether each region is a ring: thinner than `thickest` pixels, and between its
/// neighbours in colour.
fn find_rings(regions: &CellGraph, thickest: f64) -> Vec<bool> {
    let channels = regions.channels();
    let mut perimeters = vec![0.0; regions.len()];
    let mut pulls = vec![0.0; regions.len() * channels];
    for border in regions.borders() {
        let [a, b] = border.labels();
        let length = border.length() as f64;
        perimeters[a as usize] += length;
        perimeters[b as usize] += length;
        let distance = squared_distance(regions.color(a), regions.color(b)).sqrt();
        if distance == 0.0 {
            continue;
        }
        for (channel, (of_a, of_b)) in regions.color(a).iter().zip(regions.color(b)).enumerate() {
            let pull = (of_b - of_a) / distance * length;
            pulls[a as usize * channels + channel] += pull;
            pulls[b as usize * channels + channel] -= pull;
        }
    }
    let is_ring = |((pull, &perimeter), region): ((&[f64], &f64), u32)| {
        let pull = pull.iter().map(|pull| pull * pull).sum::<f64>().sqrt();
        is_thinner(regions.area(region), perimeter, thickest) && pull < LONGEST_PULL * perimeter
    };
    pulls
        .chunks_exact(channels)
        .zip(&perimeters)
        .zip(0..)
        .map(is_ring)
        .collect()
}

/// Clears `is_ring` for each group of touching rings (thin regions of in-between colour) that is
/// together at least `thickest` pixels thick. Such a group is a gradient, not a blurred edge.
fn spare_gradients(regions: &CellGraph, is_ring: &mut [bool], thickest: f64) {
    let mut halos = Forest::new(regions.len());
    for [a, b] in regions.borders().iter().map(|border| border.labels()) {
        if is_ring[a as usize] && is_ring[b as usize] {
            halos.join(a, b);
        }
    }
    let (halo_of_region, count) = halos.into_numbers();
    let mut areas = vec![0.0; count];
    for (&halo, region) in halo_of_region.iter().zip(0..) {
        areas[halo as usize] += regions.area(region);
    }
    let mut perimeters = vec![0.0; count];
    for border in regions.borders() {
        let [a, b] = border
            .labels()
            .map(|label| halo_of_region[label as usize] as usize);
        if a != b {
            perimeters[a] += border.length() as f64;
            perimeters[b] += border.length() as f64;
        }
    }
    for (is_ring, &halo) in is_ring.iter_mut().zip(&halo_of_region) {
        *is_ring &= is_thinner(areas[halo as usize], perimeters[halo as usize], thickest);
    }
}

/// Grows the other regions into those that `is_ring` marks for removal, one cell (a small group of
/// pixels) at a time, the closest colour first. Returns each cell's new region.
fn flood(
    grouping: &Grouping,
    cells: &CellGraph,
    neighbours: &Neighbours,
    is_ring: &[bool],
) -> Vec<u32> {
    let mut region_of_cell = grouping.region_of_cell.clone();
    let offer = |region: u32, cell: u32| {
        let distance = squared_distance(grouping.regions.color(region), cells.color(cell));
        Reverse((distance.to_bits(), cell, region))
    };
    let mut offers = BinaryHeap::new();
    for cell in
        (0..cells.len() as u32).filter(|&cell| is_ring[region_of_cell[cell as usize] as usize])
    {
        let beside = neighbours
            .of(cell)
            .iter()
            .map(|other| region_of_cell[other.label as usize]);
        let others = beside.filter(|&region| !is_ring[region as usize]);
        offers.extend(others.map(|region| offer(region, cell)).max());
    }
    while let Some(Reverse((_, cell, region))) = offers.pop() {
        if !is_ring[region_of_cell[cell as usize] as usize] {
            continue;
        }
        region_of_cell[cell as usize] = region;
        for other in neighbours.of(cell) {
            if is_ring[region_of_cell[other.label as usize] as usize] {
                offers.push(offer(region, other.label));
            }
        }
    }
    region_of_cell
}
