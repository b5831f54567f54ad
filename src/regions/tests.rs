use rand::prelude::*;

use super::contact::{Line, NO_CONTACT, Rule};
use crate::filter::{Modes, Options, filter};
use crate::raster::Raster;

/// Takes every pixel edge of the whole image in order, and relabels by brute force.
fn naive_regions(modes: &Modes) -> Vec<u32> {
    let (width, height, rule) = (modes.lattice.width, modes.lattice.height, Rule::new(modes));
    let line = |pixel: usize| Line::read_column(modes, pixel % width, &(pixel / width..pixel / width + 1));
    let mut edges = Vec::new();
    for pixel in 0..width * height {
        for (axis, back, exists) in [(0, 1, pixel % width > 0), (1, width, pixel >= width)] {
            let mut strength = [NO_CONTACT];
            if exists {
                rule.strengths(&line(pixel - back), &line(pixel), 0, axis, &mut strength);
            }
            edges.extend((strength[0] != NO_CONTACT).then(|| (strength[0], pixel, axis, pixel - back)));
        }
    }
    edges.sort();
    let mut sets: Vec<usize> = (0..width * height).collect();
    for (strength, a, _, b) in edges {
        let (a, b) = (sets[a].min(sets[b]), sets[a].max(sets[b]));
        let is_small = |set| (sets.iter().filter(|&&other| other == set).count() as u64) < rule.min_size;
        if a != b && (strength == 0 || is_small(a) || is_small(b)) {
            sets.iter_mut().filter(|set| **set == b).for_each(|set| *set = a);
        }
    }
    let firsts: Vec<usize> =
        (0..sets.len()).filter(|&pixel| sets[pixel] == pixel && modes.colors.is_valid(pixel)).collect();
    sets.iter().map(|set| firsts.binary_search(set).map_or(0, |index| index as u32 + 1)).collect()
}

#[test]
fn pieces_of_any_height_give_the_regions_of_the_whole() {
    let rng = &mut StdRng::seed_from_u64(2);
    for case in 0..150 {
        let (width, height, levels) =
            (rng.random_range(1..30), rng.random_range(1..40), rng.random_range(2..30));
        let samples: Vec<u16> = (0..width * height).map(|_| rng.random_range(0..levels) * 5).collect();
        let image = Raster::new(width, height, 1, samples).unwrap().with_nodata([0.0, 1.0][case % 2]);
        let options = Options::new().spatial(2.0).unwrap().range(12.0).unwrap();
        let modes = filter(image, &options.min_size(rng.random_range(1..40)).unwrap()).unwrap();
        let expected = naive_regions(&modes);
        for rows in [1, 3, 8, 100] {
            assert_eq!(
                modes.regions_in_pieces(rows).unwrap().as_slice(),
                expected,
                "case {case}, {rows} rows"
            );
        }
    }
}
