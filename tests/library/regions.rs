use modeseek::{Options, Raster};

use crate::common::*;

fn count(image: Raster, options: &Options) -> usize {
    labels(image, options).count()
}

fn square(side: usize) -> Raster {
    draw(20, 20, |x, y| {
        [
            if (7..7 + side).contains(&x) && (7..7 + side).contains(&y) {
                255u8
            } else {
                0
            },
        ]
    })
}

#[test]
fn a_spot_survives_exactly_when_it_reaches_the_minimum_size() {
    let options = Options::new().range(8.0).unwrap();
    assert_eq!(count(square(2), &options.clone().min_size(5).unwrap()), 1);
    assert_eq!(count(square(2), &options.min_size(4).unwrap()), 2);
}

#[test]
fn plain_drawings_need_no_options() {
    let auto = Options::new();
    assert_eq!(count(square(6), &auto), 2);
    assert_eq!(count(draw(40, 40, |x, _| [u16::from(x < 20)]), &auto), 2);
    assert_eq!(count(draw(33, 17, |_, _| [0.25f32; 2]), &auto), 1);
    assert_eq!(
        count(
            draw(40, 40, |x, _| [if x < 20 { 1000u16 } else { 1400 }]),
            &auto
        ),
        2
    );
    assert_eq!(
        count(
            draw(40, 40, |x, _| [if x < 20 { 1e-9f32 } else { 2e-9 }]),
            &auto
        ),
        2
    );
}

#[test]
fn a_constant_image_is_one_region_past_2_to_the_24_pixels() {
    let result = modeseek::segment(draw(4200, 4200, |_, _| [77u8]), &Options::new()).unwrap();
    assert_eq!(result.labels().count(), 1);
    assert!(
        result
            .painted()
            .samples::<u8>()
            .unwrap()
            .iter()
            .all(|&value| value == 77)
    );
}

#[test]
fn noise_on_a_flat_ground_makes_no_regions() {
    let rng = &mut seeded(5);
    for (side, deviation) in [(24, 5.0), (100, 12.0), (300, 3.0), (1200, 8.0)] {
        let mut noisy =
            |x: usize| (if x < side / 2 { 70.0 } else { 180.0 } + deviation * gauss(rng)) as u8;
        assert_eq!(
            count(draw(side, side, |x, _| [noisy(x)]), &Options::new()),
            2,
            "grey {side}"
        );
        assert_eq!(
            count(
                draw(side, side, |x, _| [noisy(x), noisy(x), noisy(x)]),
                &Options::new()
            ),
            2,
            "colour {side}"
        );
        assert_eq!(
            count(draw(side, side, |_, _| [noisy(0) as f32]), &Options::new()),
            1,
            "float {side}"
        );
    }
}

#[test]
fn an_area_of_one_flat_colour_is_one_region_whatever_its_shape() {
    let options = Options::new().min_size(1).unwrap();
    let dumbbell = draw(90, 41, |x, y| {
        let in_disc = |centre: usize| x.abs_diff(centre).pow(2) + y.abs_diff(20).pow(2) < 200;
        [
            if in_disc(18) || in_disc(70) || (y == 20 && (18..70).contains(&x)) {
                255u8
            } else {
                0
            },
        ]
    });
    assert_eq!(count(dumbbell, &options), 2);
    let spiral = draw(121, 121, |x, y| {
        let (x, y) = (x as f64 - 60.0, y as f64 - 60.0);
        let turns = x.hypot(y) / 12.0 - y.atan2(x) / std::f64::consts::TAU;
        [
            if turns.rem_euclid(1.0) < 0.4 && (6.0..55.0).contains(&x.hypot(y)) {
                255u8
            } else {
                0
            },
        ]
    });
    let labels = labels(&spiral, &options);
    let (samples, labels) = (spiral.samples::<u8>().unwrap(), labels.as_slice());
    for pixel in 0..samples.len() {
        assert!(
            neighbours(pixel, 121, 121)
                .all(|other| (samples[other] == samples[pixel]) == (labels[other] == labels[pixel]))
        );
    }
}

#[test]
fn rows_do_not_wrap() {
    let image = draw(32, 32, |x, _| {
        if (4..28).contains(&x) {
            [255u8; 3]
        } else {
            [255, 0, 0]
        }
    });
    assert_eq!(count(image, &Options::new()), 3);
}

#[test]
fn thin_images_and_wide_radii_work() {
    for (width, height, regions) in [(1, 1, 1), (1, 50, 2), (50, 1, 2)] {
        for spatial in [1.0, 8.0, 256.0] {
            let image = draw(width, height, |x, y| {
                [if x + y < 25 { 10u8 } else { 200 }; 3]
            });
            assert_eq!(
                count(image, &Options::new().spatial(spatial).unwrap()),
                regions
            );
        }
    }
}

#[test]
fn photos_of_any_size_get_a_moderate_number_of_regions() {
    let coffee = photo("coffee");
    for (width, expected) in [(32, 10..100), (600, 300..2000), (1800, 300..2000)] {
        let found = count(
            coffee
                .resize(width, width, image::imageops::CatmullRom)
                .into(),
            &Options::new(),
        );
        assert!(
            expected.contains(&found),
            "{found} regions at width {width}"
        );
    }
}

#[test]
fn outlines_mark_the_borders_alone() {
    let image = draw(6, 2, |x, _| [if x < 3 { 10u8 } else { 200 }; 3]);
    let outlined = modeseek::segment(&image, &Options::new())
        .unwrap()
        .regions()
        .outlines();
    assert_eq!(
        outlined,
        draw(6, 2, |x, _| if x == 3 {
            [255, 255, 0]
        } else {
            [if x < 3 { 10u8 } else { 200 }; 3]
        })
    );
}
