//! Labels that the caller brings.

use modeseek::{Column, Labels, Polygon, Raster, Regions};
use rand::Rng;

use crate::common::seeded;

fn area(piece: &Polygon) -> f64 {
    let of_ring = |ring: &[[f64; 2]]| -> f64 {
        let edges = ring.windows(2);
        edges.map(|e| e[0][0] * e[1][1] - e[1][0] * e[0][1]).sum()
    };
    let holes: f64 = piece.holes().iter().map(|hole| of_ring(hole)).sum();
    (of_ring(piece.exterior()) + holes) / 2.0
}

#[test]
fn any_labels_get_their_areas_as_measurements_and_polygons() {
    const NUMBERS: [u32; 4] = [0, 3, 900, u32::MAX];
    for seed in 0..40 {
        let mut rng = seeded(seed);
        let given: Vec<u32> = (0..99).map(|_| NUMBERS[rng.random_range(0..4)]).collect();
        let labels = Labels::new(11, 9, given.clone()).unwrap();
        let image = Raster::new(11, 9, 1, [0u8; 99]).unwrap();
        let regions = Regions::new(image, &labels).unwrap();

        let count = |number: &u32| given.iter().filter(|&other| other == number).count() as i64;
        let areas: Vec<i64> = NUMBERS[1..].iter().map(count).collect();
        assert_eq!(regions.stats()[1].1, Column::Integers(areas.clone()));
        assert_eq!(
            regions.stats()[0].1,
            Column::Integers(vec![3, 900, u32::MAX.into()])
        );
        for (index, polygon) in regions.polygons(0.0).unwrap().iter().enumerate() {
            let further: f64 = polygon.further_pieces().iter().map(area).sum();
            assert_eq!(area(polygon) + further, areas[index] as f64);
            assert_eq!(labels.given(index as u32 + 1), Some(NUMBERS[index + 1]));
        }
    }
}

#[test]
fn labels_of_the_wrong_length_are_refused() {
    assert!(Labels::new(2, 2, [1, 1, 1]).is_err());
    assert!(Labels::new(0, 2, []).is_err());
}
