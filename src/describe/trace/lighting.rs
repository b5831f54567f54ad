//! Dividing out the uneven light on a sheet of paper.

use nalgebra::Vector3;

use super::scan::Pixel;
use crate::parallel;
use crate::raster::{Grid, Map, Surface};

/// The first fit takes in a fall of light that is so many times a surface's usual spread.
const LEEWAY: f32 = 10.0;
/// In levels: paper is this light where it is best lit, and even light varies less than that.
const PAPER_LEVEL: f32 = 120.0;
const EVEN: f32 = 3.0;
/// A pixel of paper differs from the fitted light by this share of it at most.
const PAPER_TOLERANCE: f32 = 0.07;
/// What the fit leaves is smoothed over cells, of which a side has so many.
const CELLS: usize = 24;

fn rgb([red, green, blue, _]: [u8; 4]) -> Vector3<f32> {
    Vector3::from([red, green, blue].map(f32::from))
}

/// Says whether it did so: whether most of the `surveyed` pixels are paper, and unevenly lit.
pub(super) fn even_out(pixels: &mut Grid<[u8; 4]>, surveyed: &[Pixel]) -> bool {
    let Some(light) = Surface::through(pixels.size(), surveyed, LEEWAY, |pixel| rgb(pixels[pixel]))
    else {
        return false;
    };
    let is_paper = |&pixel: &Pixel| {
        (rgb(pixels[pixel]) - light.at(pixel)).amax() < PAPER_TOLERANCE * light.at(pixel).max()
    };
    let paper = Vec::from_iter(surveyed.iter().copied().filter(is_paper));
    if 2 * paper.len() <= surveyed.len() {
        return false;
    }
    let mut lights = Vec::from_iter(paper.iter().map(|&pixel| light.at(pixel)));
    lights.sort_by(|a, b| a.sum().total_cmp(&b.sum()));
    let [dim, bright] = [1, 19].map(|twentieths| lights[lights.len() * twentieths / 20]);
    if bright.min() < PAPER_LEVEL || (bright - dim).amax() < EVEN {
        return false;
    }

    let cell = pixels.values.len().isqrt().div_ceil(CELLS);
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
            let cells = excess.around([x, y].map(|at| (at as f32 + 0.5) / cell as f32));
            let own = light.at([x, y])
                * (1.0 + cells.iter().map(|&(own, weight)| own * weight).sum::<f32>());
            for (level, (own, bright)) in pixel.iter_mut().zip(own.iter().zip(&bright)) {
                *level = (f32::from(*level) * bright / own.max(bright / 4.0) + 0.5) as u8;
            }
        }
    });
    true
}
