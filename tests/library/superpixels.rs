//! Exactly so many connected regions of like size.

use modeseek::{Labels, Options, Raster, Superpixels};
use rand::Rng;

use crate::common::{assert_well_formed, draw, face, in_pool, photo, seeded};

fn superpixels(image: impl Into<Raster>, method: &Superpixels) -> Labels {
    let modes = modeseek::filter(image, &Options::new().fast(true)).unwrap();
    method.labels(&modes).unwrap()
}

fn of_count(count: usize) -> Superpixels {
    Superpixels::new(count).unwrap()
}

fn largest_over_mean(labels: &Labels) -> f64 {
    let mut areas = vec![0; labels.count() + 1];
    for &label in labels.as_slice() {
        areas[label as usize] += 1;
    }
    (areas.iter().max().unwrap() * labels.count()) as f64 / labels.as_slice().len() as f64
}

#[test]
fn the_count_is_exact_on_any_picture() {
    let mut rng = seeded(1);
    let ring =
        |x: usize, y: usize| (30..70).contains(&(x.abs_diff(14).pow(2) + y.abs_diff(14).pow(2)));
    let pictures = [
        draw(28, 28, |_, _| [9u8]),
        draw(28, 28, |x, y| [255 * u8::from(ring(x, y))]),
        draw(28, 28, |_, _| [rng.random::<f32>(); 5]),
        draw(784, 1, |x, _| [x as u16]),
    ];
    for picture in pictures {
        for count in [1, 2, 7, 75, 200, 500, 783, 784, 5000] {
            let labels = superpixels(&picture, &of_count(count));
            assert_eq!(labels.count(), count.min(784));
            assert_well_formed(&labels, 1);
        }
    }
}

#[test]
fn no_superpixel_is_five_times_the_mean() {
    for picture in [photo("astronaut").into(), draw(300, 200, |_, _| [9u8])] {
        let labels = superpixels(picture, &of_count(200));
        assert!(largest_over_mean(&labels) <= 5.0);
        assert_well_formed(&labels, 1);
    }
}

#[test]
fn a_larger_compactness_shortens_the_borders() {
    let [loose, compact] = [0.3, 10.0].map(|compactness| -> u64 {
        let labels = superpixels(face(), &of_count(60).compactness(compactness).unwrap());
        labels
            .adjacency()
            .iter()
            .map(|border| border.length())
            .sum()
    });
    assert!(compact < loose, "{compact} {loose}");
}

#[test]
fn pixels_with_no_data_get_none_and_threads_change_nothing() {
    let valid: Vec<bool> = (0..512 * 512).map(|pixel| pixel % 512 / 9 != 20).collect();
    let picture = Raster::from(photo("astronaut"))
        .with_mask(valid.clone())
        .unwrap();
    let [one, three] =
        [1, 3].map(|threads| in_pool(threads, || superpixels(&picture, &of_count(90))));
    assert_eq!(one, three);
    assert_eq!(one.count(), 90);
    assert!(one.as_slice().iter().map(|&label| label != 0).eq(valid));
    assert_eq!(superpixels(&picture, &of_count(1)).count(), 2);
}
