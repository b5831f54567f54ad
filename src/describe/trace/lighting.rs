//! Flat-field correction for a photo or scan of unevenly lit paper.
//!
//! A robust quadratic fit gives the paper's colour at each pixel, and a coarse map of the residuals
//! refines it. Each pixel is then divided by that colour.

use nalgebra::Vector3;

use crate::parallel;
use crate::raster::{Grid, Map, Surface};

/// Factor by which the first round of the robust fit widens its outlier threshold, so that it
/// follows a strong fall of light. A larger value also lets more ink pull on that round. Set by
/// hand.
const LEEWAY: f32 = 10.0;
/// Level that every channel must reach in the best-lit part for the background to count as paper. A
/// larger value leaves more dim scans uncorrected. Set by hand.
const MIN_PAPER_LEVEL: f32 = 120.0;
/// Difference in levels between dim and bright paper below which nothing is corrected. Set by hand.
const MIN_UNEVENNESS: f32 = 3.0;
/// Greatest relative difference between a pixel of paper and the fitted light. A larger value takes
/// more pale ink for paper. Set by hand.
const PAPER_TOLERANCE: f32 = 0.07;
/// Number of cells along the image's side in the map of residuals. A larger value follows smaller
/// shadows, and may erase pale areas. Set by hand.
const CELLS_PER_SIDE: usize = 24;

fn rgb([red, green, blue, _]: [u8; 4]) -> Vector3<f32> {
    Vector3::from([red, green, blue].map(f32::from))
}

/// Divides out the lighting if most of the `surveyed` pixels are paper and the paper is unevenly
/// lit. Returns whether it changed `pixels`.
pub(super) fn even_out(pixels: &mut Grid<[u8; 4]>, surveyed: &[[usize; 2]]) -> bool {
    let Some(light) = Surface::through(pixels.size(), surveyed, LEEWAY, |pixel| rgb(pixels[pixel]))
    else {
        return false;
    };
    let is_paper = |&pixel: &[usize; 2]| {
        (rgb(pixels[pixel]) - light.at(pixel)).amax() < PAPER_TOLERANCE * light.at(pixel).max()
    };
    let paper = Vec::from_iter(surveyed.iter().copied().filter(is_paper));
    if 2 * paper.len() <= surveyed.len() {
        return false;
    }
    let mut lights = Vec::from_iter(paper.iter().map(|&pixel| light.at(pixel)));
    lights.sort_by(|a, b| a.sum().total_cmp(&b.sum()));
    let [dim, bright] = [1, 19].map(|twentieths| lights[lights.len() * twentieths / 20]);
    if bright.min() < MIN_PAPER_LEVEL || (bright - dim).amax() < MIN_UNEVENNESS {
        return false;
    }

    let cell = pixels.values.len().isqrt().div_ceil(CELLS_PER_SIDE);
    let empty = Map::filled(pixels.size().map(|side| side.div_ceil(cell)), 0.0);
    let (mut excess, mut counts) = (empty.clone(), empty);
    for pixel in paper {
        excess[pixel.map(|at| at / cell)] += rgb(pixels[pixel]).sum() / light.at(pixel).sum() - 1.0;
        counts[pixel.map(|at| at / cell)] += 1.0;
    }
    let excess = excess
        .blur(1.0)
        .zip(&counts.blur(1.0), |sum, count| sum / (count + 1.0));
    let width = pixels.width;
    parallel::for_chunks(&mut pixels.values, width, |y, row| {
        for (x, pixel) in row.iter_mut().enumerate() {
            let local_light = light.at([x, y]) * (1.0 + excess.interpolate([x, y], cell));
            for (level, (lit, bright)) in pixel.iter_mut().zip(local_light.iter().zip(&bright)) {
                *level = (f32::from(*level) * bright / lit.max(bright / 4.0) + 0.5) as u8;
            }
        }
    });
    true
}
