//! The window search. All explicit vector code is here, written once for every width.
//!
//! A window is scanned in strips one or two vectors wide, each clipped to the disc. Within a strip a lane
//! keeps its column, so the column's share of the distance is paid once per strip.

mod group;
mod packed;
mod pairs;
mod strips;
mod wide;

use fearless_simd::dispatch;

use super::climb::Climbs;
use super::lattice::Layout;
use super::weights::Weights;
use crate::error::Result;
use crate::simd::Level;
use packed::Packed;
use wide::Wide;

pub(super) fn climb(level: Level, weights: &Weights, climbs: Climbs) -> Result<u64> {
    let (lattice, own_width) = (climbs.samples, climbs.pixels.width);
    macro_rules! run {
        ($search:ident::<$n:literal> { $($field:tt)+ }) => {
            dispatch!(level, simd => climbs.run(simd, $search::<_, $n> { simd, lattice, own_width, $($field)+ }))
        };
    }
    match (&lattice.layout, &climbs.pixels.layout) {
        (Layout::Packed { planes, .. }, Layout::Packed { planes: own, .. }) => match planes.count {
            1 => run!(Packed::<1> {
                planes,
                own,
                scratch: Default::default()
            }),
            2 => run!(Packed::<2> {
                planes,
                own,
                scratch: Default::default()
            }),
            3 => run!(Packed::<3> {
                planes,
                own,
                scratch: Default::default()
            }),
            _ => run!(Packed::<4> {
                planes,
                own,
                scratch: Default::default()
            }),
        },
        (Layout::Wide(planes), Layout::Wide(own)) => match planes.count {
            1 => run!(Wide::<1> {
                planes,
                own,
                weights,
                spill: Vec::new()
            }),
            3 => run!(Wide::<3> {
                planes,
                own,
                weights,
                spill: Vec::new()
            }),
            _ => run!(Wide::<0> {
                planes,
                own,
                weights,
                spill: Vec::new()
            }),
        },
        _ => unreachable!("a coarse lattice has the layout of the one it was taken from"),
    }
}
