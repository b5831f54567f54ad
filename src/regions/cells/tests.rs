use rand::prelude::*;

use super::line::Line;
use super::*;
use crate::filter::filter;
use crate::options::Options;
use crate::raster::{Raster, Rect};

fn mode_at(modes: &ModeField, pixel: usize) -> Line {
    let [x, y] = [pixel % modes.size()[0], pixel / modes.size()[0]];
    let mut line = Line::new(1, modes.channels());
    line.read(&mut modes.rows(x..x + 1), y);
    line
}

/// Takes every pixel edge of the whole image in order, and relabels by brute force.
fn naive_cells(modes: &ModeField) -> Vec<u32> {
    let width = modes.size()[0];
    let pixels = width * modes.size()[1];
    let rule = Rule::new(modes, [width, modes.size()[1]]);
    let line = |pixel: usize| mode_at(modes, pixel);
    let mut edges = Vec::new();
    for pixel in 0..pixels {
        for (axis, back, exists) in [(0, 1, pixel % width > 0), (1, width, pixel >= width)] {
            let mut strength = [WALL];
            if exists {
                line(pixel - back).strengths(&line(pixel), 0, &rule, &mut strength);
            }
            edges.extend((strength[0] != WALL).then(|| (strength[0], pixel, axis, pixel - back)));
        }
    }
    edges.sort();
    let mut sets: Vec<usize> = (0..pixels).collect();
    for (strength, a, _, b) in edges {
        let lower = sets[a].min(sets[b]);
        let higher = sets[a].max(sets[b]);
        let is_speck =
            |set| (sets.iter().filter(|&&other| other == set).count() as u64) < rule.speck_size;
        if strength == SAME_BIN || is_speck(lower) || is_speck(higher) {
            sets.iter_mut()
                .filter(|set| **set == higher)
                .for_each(|set| *set = lower);
        }
    }
    let firsts: Vec<usize> = (0..pixels)
        .filter(|&pixel| sets[pixel] == pixel && modes.colors().is_valid(pixel))
        .collect();
    sets.iter()
        .map(|set| {
            firsts
                .binary_search(set)
                .map_or(0, |index| index as u32 + 1)
        })
        .collect()
}

/// Returns the cell of each pixel, and the cells, from a grid of blocks of this width and height.
fn from_blocks(modes: &ModeField, size: [usize; 2]) -> (Vec<u32>, stitch::Cells) {
    let whole = modes.size();
    let mut blocks = Vec::new();
    let mut labelled = Vec::new();
    for x in (0..whole[0]).step_by(size[0]) {
        for y in (0..whole[1]).step_by(size[1]) {
            let area = Rect {
                columns: x..whole[0].min(x + size[0]),
                rows: y..whole[1].min(y + size[1]),
            };
            let mut parts = vec![0; area.pixels()];
            let origin = [0, 0];
            let (block, runs) = BlockCells::new(modes, &area, &Place { origin, whole });
            runs.fill(&mut parts, |part| part);
            blocks.push(block);
            labelled.push((area, parts));
        }
    }
    let cells = stitch(blocks.clone()).unwrap();
    let mut labels = vec![0; whole[0] * whole[1]];
    for ((area, parts), table) in labelled.iter().zip(&cells.of_parts) {
        for (index, &part) in parts.iter().enumerate() {
            let [x, y] = area.pixel(index);
            labels[y * whole[0] + x] = table[part as usize];
        }
    }
    (labels, cells)
}

#[test]
fn blocks_of_any_size_give_the_cells_of_a_naive_version() {
    let rng = &mut StdRng::seed_from_u64(2);
    for case in 0..150 {
        let width = rng.random_range(1..30);
        let height = rng.random_range(1..40);
        let levels = rng.random_range(2..60);
        let samples: Vec<u16> = (0..width * height)
            .map(|_| rng.random_range(0..levels) * 5)
            .collect();
        let image = Raster::new(width, height, 1, samples)
            .unwrap()
            .with_nodata([0.0, 1.0][case % 2]);
        let options = Options::new()
            .spatial([5.0, 2.0, 2.0][case % 3])
            .unwrap()
            .range(12.0)
            .unwrap();
        let modes = filter(
            image,
            &options
                .fast(case % 3 == 0)
                .min_size(rng.random_range(1..40usize).pow(2))
                .unwrap(),
        )
        .unwrap();
        let modes = modes.field();
        let expected = naive_cells(&modes);
        let borders =
            crate::Labels::from_parts(width, height, width * height, expected.clone()).adjacency();
        let colors =
            Vec::from_iter((0..width * height).map(|at| mode_at(&modes, at).channel(0)[0]));

        for size in [[100, 1], [1, 3], [7, 8], [100, 100]] {
            let (labels, cells) = from_blocks(&modes, size);
            assert_eq!(labels, expected, "case {case}, blocks of {size:?}");
            assert_eq!(cells.graph.borders(), borders);
            for cell in 1..cells.graph.len() as u32 {
                let pixels = labels
                    .iter()
                    .zip(&colors)
                    .filter(|(label, _)| **label == cell);
                let area = pixels.clone().count() as f64;
                let mean =
                    pixels.map(|(_, color)| color).sum::<f64>() / area / modes.units_per_range();
                assert_eq!(cells.graph.area(cell), area);
                assert!((cells.graph.color(cell)[0] - mean).abs() < 1e-9);
            }
        }
    }
}
