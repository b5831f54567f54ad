//! Vectorises a flat drawing: a logo, clip art, a scan or a screenshot.
//!
//! 1. [`scan`] measures noise and blur, and [`lighting`] evens out the light on paper.
//! 2. [`inks`] finds the drawing's flat colours.
//! 3. [`mixture`] explains each anti-aliased pixel as a mixture of up to three inks. The shares say
//!    where the edge lies within the pixel.
//! 4. [`enlarge`] finds smooth shapes that have those shares, on a grid five or ten times as fine
//!    as the pixels. [`hairline`] handles strokes thinner than a pixel.
//! 5. [`specks`] removes the shapes that are too small.
//!
//! Curves are then fitted to the finer grid. They may stray further from a border that is faint,
//! noisy or not anti-aliased.
//!
//! [`pixel_art`] needs none of the first four steps: its colours are the inks, and its pixels the
//! shapes.
//!
//! Throughout, a "level" is one step of an 8-bit channel, a "cell" is a subpixel of the finer grid,
//! and an "entry" is an index into the output palette, in which 0 is transparent.

mod enlarge;
mod hairline;
mod ink;
mod inks;
mod lighting;
mod mixture;
mod pixel_art;
mod scan;
mod specks;

use image::RgbaImage;

use super::curves::{Curves, FitPrecision};
use super::inks::lab;
use crate::error::Result;
use crate::kmeans::squared_distance;
use crate::options::{Palette, Settings};
use crate::progress::Progress;
use crate::raster::Grid;
use crate::regions::{Labels, RunRows};
use ink::Ink;
use mixture::Mixtures;
use scan::ScannedDrawing;

/// Number of pixels in the largest image whose pixels are each divided into 10×10 subpixels for
/// tracing. A larger one gets 5×5. Raising it gives large drawings finer edges, and costs time and
/// memory. Set by hand.
const MAX_PIXELS_AT_FULL_ZOOM: usize = 1 << 20;
/// Contrast in 8-bit levels between two inks from which the curve along their border may stray only
/// by the requested tolerance. A fainter border shows errors less, so its tolerance grows with the
/// square root of this value over its contrast. Tuned on the drawings in `docs/tracing.md`.
const FULL_CONTRAST: f32 = 160.0;
/// Contrast in 8-bit levels below which a fainter border no longer lets its curve stray further. A
/// larger value follows the faintest borders more closely. Set by hand.
const FAINTEST_CONTRAST: f32 = 4.0;
/// Noise in 8-bit levels at which fitted curves may stray twice as far as in a clean drawing. A
/// larger value makes the curves of a noisy drawing follow its noise more closely. Tuned on the
/// drawings in `docs/tracing.md`.
const DOUBLING_NOISE: f32 = 16.0;
/// Factor on the distance that fitted curves may stray, for a drawing that is blurred or not
/// anti-aliased, whose edges are known less precisely. A larger value gives smoother curves with
/// fewer points. Set by hand.
const ALIASED_TOLERANCE: f64 = 3.5;
/// Mean width in pixels of the strokes on paper from which the distance that fitted curves may
/// stray grows with them, up to [`MAX_PAPER_TOLERANCE`]. A scan that resolves the strokes also
/// resolves their ragged edges. Chosen on a blueprint, where it saves a third of the points, and on
/// small print, which it spares.
const FINE_STROKE_WIDTH: f64 = 2.25;
/// Greatest factor on the distance that fitted curves may stray, for wide and sharp strokes on
/// paper. Chosen on a scanned blueprint.
const MAX_PAPER_TOLERANCE: f64 = 2.0;
/// Curve tolerance in pixels below which pixel art keeps its squares. No smooth line passes closer
/// to the corners of a staircase.
const MIN_SMOOTHING_TOLERANCE: f64 = 0.5;

/// Colour difference in ΔE above which an ink is never merged with its background when the palette
/// is reduced. A larger value lets more pale lettering vanish. Set by hand.
const DISTINCT_DELTA_E: f64 = 35.0;

/// The result of tracing a drawing: its palette, and its shapes of one ink each.
pub(crate) struct Tracing {
    /// The connected shapes of one ink each, on a grid of subpixels, numbered from 1. Transparent
    /// subpixels are 0.
    pieces: RunRows,
    /// Index into `inks` of each shape, indexed by the shape's number.
    entry_of_piece: Vec<u32>,
    /// Number of subpixels along one side of a pixel. It is 1 for pixel art.
    zoom: usize,
    /// The trace's colours. The first is transparent, and the palette's follow in order.
    inks: Vec<Ink>,
    /// The visible colours of the trace, with their names. Labels count them from 1, since 0 is
    /// transparent.
    pub palette: Palette,
    /// Number of each pixel's colour in the palette, counted from 1. It is 0 only where the pixel
    /// is fully transparent.
    pub pixels: Labels,
    /// Factor on the requested curve tolerance, which allows for this drawing's noise and aliasing.
    tolerance_factor: f64,
}

impl Tracing {
    /// Traces the 8-bit sRGB image `screen`, with the range, palette and minimum size of
    /// `settings`. Fails only if `progress` is cancelled.
    pub fn new(screen: RgbaImage, settings: &Settings, progress: &Progress) -> Result<Self> {
        let [width, height] = [screen.width(), screen.height()].map(|len| len as usize);
        let cleared = |&pixel: &[u8; 4]| if pixel[3] == 0 { [0; 4] } else { pixel };
        let colors = Grid::new(width, screen.as_chunks().0.iter().map(cleared).collect());
        drop(screen);
        let (colors, wanted, mut fine, tolerance_factor) =
            match pixel_art::inks_and_squares(&colors) {
                Some((found, squares)) => {
                    let (wanted, squares) = in_wanted_inks(&found, squares, settings);
                    (colors, wanted, squares, 1.0)
                }
                None => {
                    let scan = ScannedDrawing::new(colors);
                    let (wanted, fine, tolerance_factor) =
                        smooth_shapes(&scan, settings, progress)?;
                    (scan.pixels, wanted, fine, tolerance_factor)
                }
            };
        let zoom = fine.size()[0] / width;
        let min_size = settings.min_size();
        // A minimum size of 1 keeps even the dots that are smaller than a pixel.
        if min_size > 1 {
            fine = specks::remove_small(fine, &wanted, min_size.saturating_mul(zoom * zoom), None);
        }
        let (pieces, entry_of_piece) = fine.into_pieces(Some(0));

        let entry_at = |pixel: usize| {
            let [x, y] = [pixel % width, pixel / width];
            let entry =
                entry_of_piece[pieces.at(x * zoom + zoom / 2, y * zoom + zoom / 2) as usize];
            match colors[[x, y]] {
                [.., 0] => 0,
                // The partly transparent edge of a shape must still get an ink.
                rgba if entry == 0 => 1 + ink::nearest_opaque(&wanted[1..], rgba) as u32,
                _ => entry,
            }
        };
        let entries = crate::parallel::tabulate(width * height, entry_at);
        let mut pixels = Labels::from_parts(width, height, wanted.len() - 1, entries);
        // A thin shape that is large enough on the finer grid falls apart at the pixels' centres.
        if min_size > 1 {
            let runs = specks::remove_small(pixels.to_runs(), &wanted, min_size, Some(0));
            pixels = Labels::from_runs(runs, pixels.count());
        }
        let of_wanted = wanted[1..].iter().map(|ink| (ink.rgb(), ""));
        Ok(Self {
            pixels: pixels.scattered(),
            palette: (settings.palette().cloned()).map_or_else(|| Palette::new(of_wanted), Ok)?,
            tolerance_factor,
            pieces,
            entry_of_piece,
            zoom,
            inks: wanted,
        })
    }

    /// Returns 0 for the transparent background, and then the alpha of each colour of the palette.
    #[cfg(feature = "io")]
    pub fn alphas(&self) -> impl Iterator<Item = u8> {
        self.inks.iter().map(|ink| ink.rgba[3])
    }

    /// Returns whether the drawing is pixel art, whose shapes are exactly its
    /// [`pixels`](Self::pixels).
    pub(super) fn is_pixel_art(&self) -> bool {
        self.zoom == 1
    }

    /// Fits curves to the shapes, labelled with their palette entries. Sharp borders of high
    /// contrast stray about `tolerance` pixels at most.
    pub(super) fn curves(&self, tolerance: f64) -> Curves {
        if self.is_pixel_art() {
            return match tolerance < MIN_SMOOTHING_TOLERANCE {
                true => Curves::straight(&self.pixels, 0.0, None),
                false => Curves::new(&self.pixels, tolerance),
            };
        }
        let slack = |[a, b]: [u32; 2]| {
            let contrast = self.inks[a as usize].distance(&self.inks[b as usize]);
            self.tolerance_factor
                * f64::from(FULL_CONTRAST / contrast.clamp(FAINTEST_CONTRAST, FULL_CONTRAST)).sqrt()
        };
        let precision = FitPrecision::zoomed(self.zoom, tolerance);
        Curves::fitted(&self.pieces, &self.entry_of_piece, precision, &slack)
    }
}

/// Finds the inks of `scan` and their smooth shapes. Returns the output palette, each subpixel's
/// index into it, and a factor on the distance that fitted curves may stray.
fn smooth_shapes(
    scan: &ScannedDrawing,
    settings: &Settings,
    progress: &Progress,
) -> Result<(Vec<Ink>, RunRows, f64)> {
    let found = inks::find(scan, settings.range_of(0) as f32, settings.colors());
    progress.check()?;
    let mixtures = Mixtures::new(scan, &found);
    let fine = match scan.pixels.values.len() <= MAX_PIXELS_AT_FULL_ZOOM {
        true => enlarge::enlarged::<10, 16>(&mixtures, progress)?,
        false => enlarge::enlarged::<5, 8>(&mixtures, progress)?,
    };
    let zoom = fine.size()[0] / scan.pixels.width;
    let roughness = if scan.is_blurred || mixtures.is_aliased() {
        ALIASED_TOLERANCE
    } else if scan.is_on_paper {
        (mean_stroke_width(&fine) / zoom as f64 / FINE_STROKE_WIDTH).clamp(1.0, MAX_PAPER_TOLERANCE)
    } else {
        1.0
    };
    let (wanted, fine) = in_wanted_inks(&found, fine, settings);
    let fine = specks::remove_faint(fine, &wanted, scan.noise, zoom * zoom);
    Ok((
        wanted,
        fine,
        roughness * f64::from(1.0 + scan.noise / DOUBLING_NOISE),
    ))
}

/// Returns the mean width in subpixels of the marks in `grid`, as twice their area over the length
/// of their borders. The paper is ink 0, the commonest.
fn mean_stroke_width(grid: &RunRows) -> f64 {
    let runs = (0..grid.0.len()).flat_map(|y| grid.row(y));
    let area: usize = runs
        .filter(|(ink, _)| *ink != 0)
        .map(|(_, run)| run.len())
        .sum();
    let mut border = 1.0;
    grid.each_contact(0..grid.0.len(), |_, length| border += f64::from(length));
    2.0 * area as f64 / border
}

/// Returns the output palette, and `grid` with indices into that palette in place of indices into
/// `found`. The palette starts with a transparent ink, and then the user's colours or the most
/// important of the `found` inks.
///
/// Output inks only replace found ones, so the borders are the drawing's whatever is asked for.
fn in_wanted_inks(found: &[Ink], grid: RunRows, settings: &Settings) -> (Vec<Ink>, RunRows) {
    let visible = Vec::from_iter(found.iter().filter(|ink| !ink.is_clear()).cloned());
    let opaque = |&[red, green, blue]: &[u8; 3]| Ink::new([red, green, blue, u8::MAX]);
    let wanted = match (settings.palette(), settings.colors()) {
        (Some(palette), _) => palette.colors().iter().map(opaque).collect(),
        _ if visible.is_empty() => vec![opaque(&[0; 3])],
        (_, count) => inks::most_important(visible, count.unwrap_or(usize::MAX)),
    };
    let wanted = [vec![Ink::new([0; 4])], wanted].concat();
    let entries = entries_of(found, &wanted, &grid);
    (wanted, grid.relabelled(&entries))
}

/// Maps each of the `found` inks, which label `grid`, to the index of the nearest `wanted` ink.
///
/// An ink that stands out from its background is not mapped to the same ink as that background, so
/// that lettering does not vanish. Its background is the commoner ink with which it shares the
/// longest border.
fn entries_of(found: &[Ink], wanted: &[Ink], grid: &RunRows) -> Vec<u32> {
    let mut borders = vec![vec![0u64; found.len()]; found.len()];
    grid.each_contact(0..grid.0.len(), |[a, b], length| {
        borders[a as usize][b as usize] += u64::from(length);
        borders[b as usize][a as usize] += u64::from(length);
    });
    let difference = |a: &Ink, b: &Ink| {
        squared_distance(&lab(a.rgb()), &lab(b.rgb())) + f64::from(a.rgba[3].abs_diff(b.rgba[3]))
    };
    let (mut entries, mut avoided) = (vec![0; found.len()], vec![0; found.len()]);
    for (index, ink) in found.iter().enumerate().filter(|(_, ink)| !ink.is_clear()) {
        // The commoner inks come first.
        let background = (0..index)
            .filter(|&other| borders[index][other] > 0)
            .max_by_key(|&other| borders[index][other]);
        avoided[index] = match background {
            Some(other) if difference(ink, &found[other]) > DISTINCT_DELTA_E.powi(2) => {
                entries[other]
            }
            Some(other) => avoided[other],
            None => 0,
        };
        let cost = |&entry: &u32| {
            let difference = difference(ink, &wanted[entry as usize]);
            (
                difference > 0.0 && entry == avoided[index],
                difference.to_bits(),
            )
        };
        entries[index] = (1..wanted.len() as u32).min_by_key(cost).unwrap_or(0);
    }
    entries
}
