//! Flat-field correction for a photo or scan of marks on stained or shaded paper.
//!
//! As in Land's retinex, light and stains change gradually, and ink abruptly. So the edges divide
//! the picture into smooth areas, some of which are paper. The paper's colour is interpolated
//! across the rest, and each pixel is divided by it.

use nalgebra::Vector3;

use crate::parallel;
use crate::raster::{Grid, Map, Rect, Surface, filled_gaps};
use crate::regions::Labels;

/// Least number of pixels to which a large scan is reduced for telling paper from marks. A larger
/// value follows sharper shadows, and takes more blurred edges for shadows. Set by hand.
const MIN_CELLS: usize = 1 << 18;
/// Standard deviation, in pixels of the reduced scan, of the blur that keeps noise out of its
/// gradients. Set by hand.
const BLUR: f32 = 1.0;
/// Change of colour per pixel of the reduced scan, as a fraction of that colour, from which a
/// gradient is a mark's edge and not a shadow, if the paper has no grain. A larger value follows
/// sharper shadows, and erases more pale marks. Chosen on drawn pages with shadows, stains and
/// tables.
const EDGE_SLOPE: f32 = 0.02;
/// Growth of the relative gradient that counts as a mark's edge, as a multiple of the paper's
/// grain, which is the lower quartile of those gradients. Chosen on drawn pages with shadows,
/// stains and tables.
const EDGE_SLOPE_PER_GRAIN: f32 = 2.0;
/// Lower quartile of the relative change of colour per pixel, below which a picture has no grain
/// and was drawn by a computer. The JPEG files of `docs/tracing.md` mostly have none, and a clean
/// scan has 0.001.
const MIN_GRAIN: f32 = 1e-4;
/// Factor by which the first round of the robust fit of the light on paper widens its outlier
/// threshold, so that it follows a strong fall of light. A larger value also lets more ink pull on
/// that round. Set by hand.
const LEEWAY: f32 = 10.0;
/// Greatest difference of a pixel from the smooth colour fitted to the paper, as a fraction of that
/// colour, for it to match the paper. A larger value takes more pale ink for paper. Set by hand.
const PAPER_TOLERANCE: f32 = 0.07;
/// Fraction of an area enclosed by lines that must match the paper's colour for the area to be
/// paper. The rest may be stained. Chosen on drawn pages with stains and tables.
const MIN_MATCHING_SHARE: f32 = 0.25;
/// Greatest sum of squared differences from the paper's colour over the lighter pixels, as a
/// fraction of that over the darker ones, for a picture to be marks on paper. Pages give 0.001 or
/// less, and flat areas of colour that pass for shaded paper give 0.015 or more.
const MAX_LIGHTER_SHARE: f32 = 0.01;
/// Level from 0 to 255 that every channel must reach in the best-lit part for the background to
/// count as paper. A larger value leaves more dim or yellowed pages uncorrected. Set by hand.
const MIN_PAPER_LEVEL: f32 = 80.0;
/// Difference in 8-bit levels between dim and bright paper below which nothing is corrected. JPEG's
/// ringing gives up to 7 on the drawings in `docs/tracing.md`.
const MIN_UNEVENNESS: f32 = 8.0;
/// Greatest factor by which a pixel in a shadow on paper is brightened. A larger value also lifts
/// the noise of deeper shadows. Set by hand.
const MAX_GAIN: f32 = 4.0;

type Rgb = Vector3<f32>;

/// Divides out the lighting if `pixels` show marks on paper, and the paper is uneven. It then has
/// the colour of its best-lit part throughout. Returns whether that was so.
pub(super) fn even_out(pixels: &mut Grid<[u8; 4]>) -> bool {
    let cell = (pixels.values.len() / MIN_CELLS).isqrt().max(1);
    let Some((light, bright)) = light_on_paper(&reduced(pixels, cell)) else {
        return false;
    };
    let width = pixels.width;
    parallel::for_chunks(&mut pixels.values, width, |y, row| {
        for (x, pixel) in row.iter_mut().enumerate() {
            let local = light.interpolate([x, y], cell);
            for (level, (lit, bright)) in pixel.iter_mut().zip(local.iter().zip(&bright)) {
                *level = (f32::from(*level) * bright / lit.max(bright / MAX_GAIN) + 0.5) as u8;
            }
        }
    });
    true
}

/// Returns the red, green and blue of `pixels`, averaged in squares of `side` pixels and blurred.
fn reduced(pixels: &Grid<[u8; 4]>, side: usize) -> [Map; 3] {
    let [columns, rows] = pixels.size().map(|len| len.div_ceil(side));
    let mean = |cell: usize| {
        let [x, y] = [cell % columns * side, cell / columns * side];
        let square = Rect {
            columns: x..x + side,
            rows: y..y + side,
        };
        let (mut sums, square) = ([0; 3], square.widened(0, pixels.size()));
        for pixel in square.each_pixel() {
            for (sum, level) in sums.iter_mut().zip(pixels[pixel]) {
                *sum += u32::from(level);
            }
        }
        sums.map(|sum| sum as f32 / square.pixels() as f32)
    };
    let means = Grid::new(columns, parallel::tabulate(columns * rows, mean));
    [0, 1, 2].map(|channel| means.map(|color| color[channel]).blur(BLUR))
}

/// Returns the paper's colour at each pixel of the red, green and blue `channels`, and in its
/// best-lit part. Returns `None` unless they show marks on uneven paper.
fn light_on_paper(channels: &[Map; 3]) -> Option<(Grid<Rgb>, Rgb)> {
    let colors = channels[0].each(|cell| Rgb::from_fn(|channel, _| channels[channel][cell]));
    let steepness = channels.each_ref().map(Map::steepness);
    let slopes = colors.each(|cell| {
        let squares: f32 = steepness.iter().map(|channel| channel[cell]).sum();
        (squares / (colors[cell].norm_squared() + 1.0)).sqrt()
    });
    let is_paper = paper(&colors, &slopes)?;
    let light = filled_gaps(&colors, &is_paper);

    let (mut lights, mut lighter, mut darker) = (Vec::new(), 0.0, 0.0);
    for cell in colors.whole().each_pixel() {
        lights.extend(is_paper[cell].then_some(light[cell]));
        let excess = (colors[cell] - light[cell]).mean();
        lighter += excess.max(0.0).powi(2);
        darker += excess.min(0.0).powi(2);
    }
    let [dim, bright] = [1, 95].map(|percent| {
        let rank = lights.len() * percent / 100;
        *(lights.select_nth_unstable_by(rank, |a, b| a.sum().total_cmp(&b.sum()))).1
    });
    let has_marks = lighter < MAX_LIGHTER_SHARE * darker;
    (has_marks && bright.min() >= MIN_PAPER_LEVEL && (bright - dim).amax() >= MIN_UNEVENNESS)
        .then_some((light, bright))
}

/// Returns whether each pixel is bare paper, or `None` if most pixels away from edges are not.
/// `slopes` has the relative change of the `colors` per pixel.
///
/// The largest smooth area is paper. So are those that lines enclose, if they match a quadratic fit
/// of the light and the picture has grain. Without grain they are the fills of a drawing.
fn paper(colors: &Grid<Rgb>, slopes: &Map) -> Option<Grid<bool>> {
    let [width, height] = colors.size();
    let mut sorted = slopes.values.clone();
    let grain = *sorted
        .select_nth_unstable_by(width * height / 4, f32::total_cmp)
        .1;
    let is_smooth =
        slopes.map(|slope| u32::from(slope < EDGE_SLOPE + EDGE_SLOPE_PER_GRAIN * grain));
    let areas = Labels::from_parts(width, height, 1, is_smooth.values).pieces();
    let area_of = Grid::new(width, areas.as_slice().to_vec());
    let smooth = Vec::from_iter(
        colors
            .whole()
            .each_pixel()
            .filter(|&cell| area_of[cell] != 0),
    );

    let fit = Surface::through(colors.size(), &smooth, LEEWAY, |cell| colors[cell])?;
    let mut sizes = vec![0; areas.count() + 1];
    let mut matching = sizes.clone();
    for &cell in &smooth {
        let (area, light) = (area_of[cell] as usize, fit.at(cell));
        sizes[area] += 1;
        matching[area] +=
            usize::from((colors[cell] - light).amax() < PAPER_TOLERANCE * light.max());
    }
    let largest = (0..sizes.len()).max_by_key(|&area| sizes[area])?;
    let is_paper = area_of.map(|area| {
        let area = area as usize;
        area == largest
            || (grain >= MIN_GRAIN
                && matching[area] as f32 > MIN_MATCHING_SHARE * sizes[area] as f32)
    });
    let count = smooth.iter().filter(|&&cell| is_paper[cell]).count();
    (2 * count > smooth.len()).then_some(is_paper)
}
