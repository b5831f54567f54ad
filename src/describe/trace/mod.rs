//! Tracing a flat drawing: a logo, clip art, a scan or a screenshot.
//!
//! A pixel on an edge is a [`mixture`] of the drawing's [`inks`], and its shares say where the edge
//! lies. [`enlarge`] finds smooth shapes on a finer grid that have those shares, and the curves are
//! fitted to them.
//!
//! The inks are the modes of the colours of flat pixels, and one is added where no mixture of those explains a thin
//! stroke. A hairline gets its width from the sum of its shares. A curve may stray further where its border is faint,
//! noisy or not anti-aliased.

mod enlarge;
mod hairline;
mod inks;
mod lighting;
mod mixture;
mod scan;
mod specks;

use image::RgbaImage;

use super::curves::{Curves, Fineness};
use super::inks::{lab, squared_distance};
use super::polygons::grid::Grid as _;
use crate::error::Result;
use crate::options::{Palette, Settings};
use crate::progress::Progress;
use crate::regions::{Labels, RunRows};
use inks::Ink;
use mixture::Mixtures;
use scan::Scan;

/// Up to this many pixels, each is cut into ten by ten. Beyond that, five by five.
const MOST_FINELY_CUT: usize = 1 << 20;
/// A border between inks of this contrast has the stated tolerance. A fainter one may stray further,
/// by the root of the ratio, as that shows less.
const FULL_CONTRAST: f32 = 160.0;
/// The noise, in levels, that doubles the tolerance.
const DOUBLING_NOISE: f32 = 16.0;
/// The tolerance is so many times as wide where no sharp anti-aliasing says where the edges lie.
const ALIASED_TOLERANCE: f64 = 3.5;

/// In ΔE.
const STANDS_OUT: f64 = 35.0;

/// A drawing's shapes, each of one ink.
pub(crate) struct Tracing {
    /// Connected, on the finer grid. 0 is clear.
    pieces: RunRows,
    /// For each piece, 0 included, its ink from 1.
    entry_of_piece: Vec<u32>,
    /// The finer grid's cells along a pixel.
    zoom: usize,
    /// For each entry, 0 included.
    inks: Vec<Ink>,
    pub palette: Palette,
    /// The entry of each pixel. It is 0 only where the pixel is wholly clear.
    pub pixels: Labels,
    /// How many times the stated tolerance this picture calls for.
    doubt: f64,
}

impl Tracing {
    pub fn new(screen: RgbaImage, settings: &Settings, progress: &Progress) -> Result<Self> {
        let scan = Scan::new(screen);
        let found = inks::find(&scan, settings.range_of(0) as f32, settings.colors());
        progress.check()?;
        let mixtures = Mixtures::new(&scan, &found);
        let fine = match scan.pixels.values.len() <= MOST_FINELY_CUT {
            true => enlarge::enlarged::<10>(&mixtures, progress)?,
            false => enlarge::enlarged::<5>(&mixtures, progress)?,
        };
        let wanted = wanted_inks(&found, settings);
        let fine = fine.relabelled(&entries_of(&found, &wanted, &fine));
        let [width, height] = scan.pixels.size();
        let zoom = fine.size()[0] / width;
        let min_size = settings.min_size();
        let mut fine = specks::remove_faint(fine, &wanted, scan.noise, zoom * zoom);
        // A minimum size of 1 keeps even the dots that are smaller than a pixel.
        if min_size > 1 {
            fine = specks::remove_small(fine, &wanted, min_size.saturating_mul(zoom * zoom), None);
        }
        let (pieces, entry_of_piece) = fine.into_pieces(Some(0));

        let entry_at = |pixel: usize| {
            let [x, y] = [pixel % width, pixel / width];
            let entry =
                entry_of_piece[pieces.at(x * zoom + zoom / 2, y * zoom + zoom / 2) as usize];
            match scan.pixels[[x, y]] {
                [.., 0] => 0,
                // The soft edge of a thing on transparency.
                own if entry == 0 => 1 + inks::nearest_opaque(&wanted[1..], own) as u32,
                _ => entry,
            }
        };
        let entries = crate::parallel::tabulate(width * height, entry_at);
        let mut pixels = Labels::from_parts(width, height, wanted.len() - 1, entries);
        // A thin shape that is large enough on the finer grid falls apart at the pixels' centres.
        if min_size > 1 {
            let runs = specks::remove_small(pixels.to_runs(), &wanted, min_size, Some(0));
            pixels = pixels.redrawn(&runs, pixels.count());
        }
        let of_wanted = wanted[1..].iter().map(|ink| (ink.rgb(), ""));
        let aliasing = if scan.is_blurred || mixtures.is_aliased() {
            ALIASED_TOLERANCE
        } else {
            1.0
        };
        Ok(Self {
            pixels,
            palette: (settings.palette().cloned()).map_or_else(|| Palette::new(of_wanted), Ok)?,
            doubt: aliasing * f64::from(1.0 + scan.noise / DOUBLING_NOISE),
            pieces,
            entry_of_piece,
            zoom,
            inks: wanted,
        })
    }

    /// The alpha of each entry, 0 included.
    #[cfg(feature = "io")]
    pub fn alphas(&self) -> impl Iterator<Item = u8> {
        self.inks.iter().map(|ink| ink.rgba[3])
    }

    /// Their labels are the entries. They stray about `tolerance` pixels at most.
    pub(super) fn curves(&self, tolerance: f64) -> Curves {
        let slack = |[a, b]: [u32; 2]| {
            let contrast = self.inks[a as usize].distance(&self.inks[b as usize]);
            self.doubt * f64::from(FULL_CONTRAST / contrast.clamp(4.0, FULL_CONTRAST)).sqrt()
        };
        let fineness = Fineness::zoomed(self.zoom, tolerance);
        Curves::fitted(&self.pieces, &self.entry_of_piece, fineness, &slack)
    }
}

/// The inks to paint with, after a clear one. They only stand in for those that were `found`, so the
/// borders are the drawing's own whatever is asked for.
fn wanted_inks(found: &[Ink], settings: &Settings) -> Vec<Ink> {
    let own = Vec::from_iter(found.iter().filter(|ink| !ink.is_clear()).cloned());
    let opaque = |&[red, green, blue]: &[u8; 3]| Ink::new([red, green, blue, u8::MAX]);
    let wanted = match (settings.palette(), settings.colors()) {
        (Some(palette), _) => palette.colors().iter().map(opaque).collect(),
        _ if own.is_empty() => vec![opaque(&[0; 3])],
        (_, count) => inks::most_telling(own, count.unwrap_or(usize::MAX)),
    };
    [vec![Ink::new([0; 4])], wanted].concat()
}

/// For each of the `found` inks in the grid, the index of the nearest `wanted` one. But what stands out
/// from its ground does not get the ink of that, so no lettering vanishes.
fn entries_of(found: &[Ink], wanted: &[Ink], grid: &RunRows) -> Vec<u32> {
    let mut borders = vec![vec![0u64; found.len()]; found.len()];
    grid.each_contact(|[a, b], length| {
        borders[a as usize][b as usize] += u64::from(length);
        borders[b as usize][a as usize] += u64::from(length);
    });
    let unlike = |a: &Ink, b: &Ink| {
        squared_distance(&lab(a.rgb()), &lab(b.rgb())) + f64::from(a.rgba[3].abs_diff(b.rgba[3]))
    };
    let (mut entries, mut shunned) = (vec![0; found.len()], vec![0; found.len()]);
    for (index, ink) in found.iter().enumerate().filter(|(_, ink)| !ink.is_clear()) {
        // The commoner inks come first.
        let ground = (0..index)
            .filter(|&other| borders[index][other] > 0)
            .max_by_key(|&other| borders[index][other]);
        shunned[index] = match ground {
            Some(other) if unlike(ink, &found[other]) > STANDS_OUT.powi(2) => entries[other],
            Some(other) => shunned[other],
            None => 0,
        };
        let cost = |&entry: &u32| {
            let unlike = unlike(ink, &wanted[entry as usize]);
            (unlike > 0.0 && entry == shunned[index], unlike.to_bits())
        };
        entries[index] = (1..wanted.len() as u32).min_by_key(cost).unwrap_or(0);
    }
    entries
}
