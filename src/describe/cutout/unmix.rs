//! Taking the old ground's colour out of the pixels that are partly kept.
//!
//! The two sides' colours nearby are spread across the edge by a pyramid of sums. What their mixture
//! leaves unexplained in a pixel is then shared between them, by least squares.

use super::KEPT;
use crate::parallel;
use crate::raster::{Grid, Raster, Samples, Stored, each_type};

/// The pixels to a side of the pyramid's finest cells.
const CELL: usize = 4;
/// A pixel is of one side if its alpha is no further than this from that side's.
const PURITY: u8 = 4;
/// How much less a pixel counts on each coarser level.
const FADING: f32 = 1.0 / 32.0;

/// For the ground and the thing, the sums of three bands and of 1, with white as 1.
type Sums = [[f32; 4]; 2];

fn add(sums: &mut Sums, other: &Sums, weight: f32) {
    for (sum, other) in sums.as_flattened_mut().iter_mut().zip(other.as_flattened()) {
        *sum += weight * other;
    }
}

/// Changes `samples`, which are those of the grey or RGB `image`.
pub(super) fn take_out_ground(image: &Raster, alpha: &[u8], samples: &mut Samples) {
    let (width, bands, white) = (image.width(), image.bands(), image.white());
    let pyramid = pyramid(image, alpha);
    let unmixed = parallel::map(image.height(), &|y| {
        let row = alpha[y * width..][..width].iter().enumerate();
        let mixed = row.filter(|&(_, &alpha)| alpha != 0 && alpha != KEPT);
        Vec::from_iter(mixed.filter_map(|(x, &alpha)| {
            let share = f32::from(alpha) / f32::from(KEPT);
            let gain = share / (share * share + (1.0 - share) * (1.0 - share));
            let [ground, thing] = sides_at(&pyramid, [x, y])?;
            let first = (y * width + x) * bands;
            let color = [0, 1, 2].map(|band| {
                let own = (image.samples.get(first + band.min(bands - 1)) / white) as f32;
                let rest = own - share * thing[band] - (1.0 - share) * ground[band];
                (thing[band] + gain * rest).clamp(own.min(0.0), own.max(1.0))
            });
            Some((first, color))
        }))
    });
    each_type!(samples, values => for (first, color) in unmixed.into_iter().flatten() {
        for (value, level) in values[first..][..bands].iter_mut().zip(color) {
            *value = Stored::nearest(white * f64::from(level));
        }
    });
}

fn pyramid(image: &Raster, alpha: &[u8]) -> Vec<Grid<Sums>> {
    let (width, bands, scale) = (image.width(), image.bands(), 1.0 / image.white());
    let valid = image.validity(&image.every_band());
    let mut finest = Grid::filled(
        [width, image.height()].map(|len| len.div_ceil(CELL)),
        Sums::default(),
    );
    parallel::for_chunks(&mut finest.values, finest.width, |row, cells| {
        let mut line = vec![0.0; width * bands];
        for y in (CELL * row..image.height()).take(CELL) {
            image.samples.read(y * line.len(), &mut line);
            for (x, (pixel, &alpha)) in line
                .chunks_exact(bands)
                .zip(&alpha[y * width..])
                .enumerate()
            {
                let has_data = valid.as_ref().is_none_or(|valid| valid[y * width + x]);
                if has_data && alpha.min(KEPT - alpha) <= PURITY {
                    let sums = &mut cells[x / CELL][usize::from(alpha > PURITY)];
                    (sums.iter_mut().zip(pixel))
                        .for_each(|(sum, value)| *sum += (scale * value) as f32);
                    sums[3] += 1.0;
                }
            }
        }
    });
    let sum = |four: [Sums; 4]| {
        let mut sums = Sums::default();
        four.iter().for_each(|own| add(&mut sums, own, 1.0));
        sums
    };
    let coarser = |level: &Grid<Sums>| (level.values.len() > 1).then(|| level.halved(sum));
    std::iter::successors(Some(finest), coarser).collect()
}

/// The colours of the ground and the thing near a pixel, unless the picture lacks one.
fn sides_at(pyramid: &[Grid<Sums>], pixel: [usize; 2]) -> Option<[[f32; 3]; 2]> {
    let mut place = pixel.map(|at| (at as f32 + 0.5) / CELL as f32);
    let (mut sums, mut fading) = (Sums::default(), 1.0);
    for level in pyramid {
        for (own, weight) in level.around(place) {
            add(&mut sums, own, fading * weight);
        }
        // Then a coarser level would add little.
        if sums
            .iter()
            .all(|side| side[3] > 4.0 * fading * (CELL * CELL) as f32)
        {
            break;
        }
        place = place.map(|at| at / 2.0);
        fading *= FADING;
    }
    let mean = |side: [f32; 4]| [0, 1, 2].map(|band| side[band] / side[3]);
    sums.iter()
        .all(|side| side[3] > 0.0)
        .then(|| sums.map(mean))
}
