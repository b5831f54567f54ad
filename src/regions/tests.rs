use rand::prelude::*;

use super::Labels;
use crate::filter::filter;
use crate::options::Options;
use crate::raster::{Raster, Rect};

#[test]
fn blocks_of_any_height_give_the_regions_of_the_whole() {
    let rng = &mut StdRng::seed_from_u64(2);
    for case in 0..150 {
        let width = rng.random_range(1..40);
        let height = rng.random_range(1..50);
        let levels = rng.random_range(2..30);
        // Sums of colours this large are not exact in floating point.
        let offset = [0.0, 3e13][case / 2 % 2];
        let samples: Vec<f64> = (0..width * height)
            .map(|_| offset + f64::from(rng.random_range(0..levels) * 5))
            .collect();
        let image = Raster::new(width, height, 1, samples)
            .unwrap()
            .with_nodata([offset, 1.0][case % 2]);
        let options = Options::new().spatial(2.0).unwrap().range(12.0).unwrap();
        let modes = filter(image, &options.min_size(rng.random_range(1..80)).unwrap()).unwrap();
        let from_blocks = |rows: usize| {
            let field = modes.field();
            let mut labels = vec![0; field.size()[0] * height];
            let cells = super::ImageCells::by_strips(&field, rows, modes.progress()).unwrap();
            let count = cells.label(&mut labels, modes.progress());
            (count.unwrap(), labels)
        };
        let whole = from_blocks(height);
        for rows in [1, 3, 8] {
            assert!(from_blocks(rows) == whole, "case {case}, {rows} rows");
        }
    }
}

#[test]
fn labels_stored_as_runs_behave_like_labels_stored_as_pixels() {
    let rng = &mut StdRng::seed_from_u64(3);
    for _ in 0..100 {
        let [width, height] = [0; 2].map(|_| rng.random_range(1..12));
        let values = Vec::from_iter((0..width * height).map(|_| rng.random_range(0..4)));
        let pixels = Labels::from_parts(width, height, 3, values.clone());
        let runs = Labels::from_runs(pixels.to_runs(), 3);
        let area = Rect {
            columns: rng.random_range(0..width)..width,
            rows: 0..rng.random_range(1..=height),
        };
        assert_eq!(
            runs.crop(&area).as_slice(),
            area.cut(&values, [width, height])
        );
        assert_eq!(runs.adjacency(), pixels.adjacency());
        assert_eq!(runs.areas(), pixels.areas());
        assert_eq!(runs.validity(), pixels.validity());
        let [of_runs, of_pixels] =
            [&runs, &pixels].map(|labels| labels.relabelled(&[0, 2, 1, 2], 2));
        assert!(of_runs == of_pixels && of_runs.as_slice() == of_pixels.as_slice());
        assert_eq!(runs.into_vec(), values);
    }
}
