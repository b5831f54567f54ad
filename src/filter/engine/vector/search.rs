//! The first half of a step: each point's totals, by the code that suits the block and the
//! processor.

use fearless_simd::{Simd, dispatch};

use super::groups::{GROUP, Sorter};
use super::points::TileTable;
use super::shell::{Group, Shell};
use super::totals::Totals;
use super::variant::{AnyPaired, AnySingle, Paired, Variant};
use super::window::ScanWindow;
use crate::filter::engine::climbs::Climbs;
use crate::filter::engine::planes::Packing;
use crate::simd::Level;

/// Smallest side of the kernel's window, in pixels, for which nearby points are grouped to share
/// one scan of the samples. In a narrower one, single points are faster, as timed on photos.
const LEAST_SIDE_FOR_GROUPS: usize = 40;
/// Smallest number of unfinished climbs in a tile of 64 × 64 pixels for which nearby points are
/// grouped to share one scan of the samples. Fewer lie too far apart for groups to pay. Set by
/// hand.
const LEAST_POINTS_FOR_GROUPS: usize = 256;

/// A function that fills its second table with the sums of weights and of weighted differences for
/// each point in the first, which it may reorder.
pub(super) type TotalsFn<'a> = Box<dyn FnMut(&mut TileTable, &mut TileTable) + 'a>;

/// Returns the fastest function that sums the samples in each point's kernel window, among those
/// compiled for the SIMD `level`, this layout of samples and this kernel.
pub(super) fn search<'a>(level: Level, climbs: Climbs<'a>, window: &'a ScanWindow) -> TotalsFn<'a> {
    // Each variant takes seconds to compile for each level, so the levels of old or rare processors
    // have fewer.
    match level {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Avx512(simd) => specialised(simd, climbs, window),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Avx2(simd) => specialised(simd, climbs, window),
        #[cfg(target_arch = "aarch64")]
        Level::Neon(simd) => specialised(simd, climbs, window),
        _ => dispatch!(level, simd => general(simd, climbs, window)),
    }
}

/// Returns a function that sums the samples in each point's kernel window. It is compiled for the
/// number of 32-bit values that a sample takes, if that is a common one.
#[allow(dead_code, reason = "other processors have the general code alone")]
fn specialised<'a, S: Simd>(simd: S, climbs: Climbs<'a>, window: &'a ScanWindow) -> TotalsFn<'a> {
    let shape = climbs.block.samples().shape();
    let is_flat = climbs.spec.weights().is_none();
    let has_groups = is_flat && window.side() >= LEAST_SIDE_FOR_GROUPS;
    let search = match (shape.layout, shape.planes()) {
        (Packing::Paired, 1) if has_groups => by_groups::<S, 1>,
        (Packing::Paired, 2) if has_groups => by_groups::<S, 2>,
        (Packing::Paired, 3) if has_groups => by_groups::<S, 3>,
        (Packing::Paired, 4) if has_groups => by_groups::<S, 4>,
        (Packing::Paired, 1) if is_flat => by_points::<S, Paired<1>, true>,
        (Packing::Paired, 3) if is_flat => by_points::<S, Paired<3>, true>,
        (Packing::Paired, 4) if is_flat => by_points::<S, Paired<4>, true>,
        (Packing::Paired, 5) if is_flat => by_points::<S, Paired<5>, true>,
        (Packing::Paired, 6) if is_flat => by_points::<S, Paired<6>, true>,
        (Packing::Paired, 7) if is_flat => by_points::<S, Paired<7>, true>,
        (Packing::Paired, 1) if !is_flat => by_points::<S, Paired<1>, false>,
        (Packing::Paired, 2) if !is_flat => by_points::<S, Paired<2>, false>,
        (Packing::Paired, 3) if !is_flat => by_points::<S, Paired<3>, false>,
        _ => general,
    };
    search(simd, climbs, window)
}

/// Returns a function that sums the samples in each point's kernel window, for any number of
/// channels. Only two or three under the flat kernel, as in a photo, have specialised code.
fn general<'a, S: Simd>(simd: S, climbs: Climbs<'a>, window: &'a ScanWindow) -> TotalsFn<'a> {
    let shape = climbs.block.samples().shape();
    let is_flat = climbs.spec.weights().is_none();
    let search = match (shape.layout, shape.planes()) {
        (Packing::Paired, 2) if is_flat => by_points::<S, Paired<2>, true>,
        (Packing::Paired, _) if is_flat => by_points::<S, AnyPaired, true>,
        (Packing::Single, _) if is_flat => by_points::<S, AnySingle, true>,
        (Packing::Paired, _) => by_points::<S, AnyPaired, false>,
        (Packing::Single, _) => by_points::<S, AnySingle, false>,
    };
    search(simd, climbs, window)
}

/// Returns a function that computes the sums of weights and of weighted differences by scanning
/// each point's kernel window separately.
fn by_points<'a, S: Simd, V: Variant, const IS_FLAT: bool>(
    simd: S,
    climbs: Climbs<'a>,
    window: &'a ScanWindow,
) -> TotalsFn<'a> {
    let totals = Totals::<S, V, IS_FLAT>::new(simd, climbs, window);
    let mut room = totals.room();
    Box::new(move |points, out| totals.add_up(points, 0..points.len(), out, &mut room))
}

/// Returns a function that computes the sums of weights and of weighted differences with one shared
/// scan for each group of nearby points. It is for the flat kernel only.
fn by_groups<'a, S: Simd, const PLANES: usize>(
    simd: S,
    climbs: Climbs<'a>,
    window: &'a ScanWindow,
) -> TotalsFn<'a> {
    let totals = Totals::<S, Paired<PLANES>, true>::new(simd, climbs, window);
    let mut room = totals.room();
    let mut sorter = Sorter::new();
    let mut shell = Shell::default();
    Box::new(move |points, out| {
        if points.len() < LEAST_POINTS_FOR_GROUPS {
            return totals.add_up(points, 0..points.len(), out, &mut room);
        }
        simd.vectorize(
            #[inline(always)]
            || {
                sorter.sort(simd, points);
                for first in (0..points.len()).step_by(GROUP) {
                    let members = first..points.len().min(first + GROUP);
                    match Group::<S, PLANES>::around(simd, climbs, points, members.clone()) {
                        Some(group) => group.add_up(points, members, out, &mut shell),
                        None => totals.add_up(points, members, out, &mut room),
                    }
                }
            },
        );
    })
}
