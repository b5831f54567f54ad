use image::DynamicImage;
use modeseek::{ErrorKind, Options, Raster, Search, Space};
use rand::Rng;

use crate::common::*;

#[test]
fn threads_and_search_change_no_byte() {
    let run = |threads, search| {
        let result = in_pool(threads, || {
            modeseek::segment(face(), &Options::new().search(search))
        })
        .unwrap();
        (
            result.labels().clone(),
            result.modes().smoothed(),
            result.painted(),
        )
    };
    let expected = run(1, Search::Window);
    assert_eq!(run(5, Search::Window), expected);
    assert_eq!(run(2, Search::KdTree), expected);
}

#[test]
fn labels_are_ordered_connected_and_large_enough() {
    let rng = &mut seeded(6);
    for (min_size, holes) in [(1, 0.0), (30, 0.0), (30, 0.4), (100_000, 0.1)] {
        let mask: Vec<bool> = (0..101 * 135).map(|_| !rng.random_bool(holes)).collect();
        let image = Raster::from(face()).with_mask(&mask[..]).unwrap();
        let labels = labels(image, &Options::new().min_size(min_size).unwrap());
        assert_well_formed(&labels, min_size);
        assert!(
            labels
                .as_slice()
                .iter()
                .zip(mask)
                .all(|(&label, valid)| (label != 0) == valid)
        );
    }
}

#[test]
fn a_border_with_no_data_affects_nothing() {
    let (face, rng) = (face().to_rgb8(), &mut seeded(7));
    let expected = modeseek::segment(DynamicImage::from(face.clone()), &unrelaxed()).unwrap();
    let inner = |x: usize, y: usize| {
        face.get_pixel_checked((x as u32).wrapping_sub(13), (y as u32).wrapping_sub(7))
            .map(|pixel| pixel.0)
    };
    let with_alpha = draw(130, 150, |x, y| {
        inner(x, y).map_or([rng.random(), 9, 200, 0], |[r, g, b]| {
            [r, g, b, 1 + x as u8]
        })
    });
    let with_nan = draw(130, 150, |x, y| {
        inner(x, y).map_or([7.0, f32::NAN, 0.0], |rgb| {
            rgb.map(|v| f32::from(v) / 255.0)
        })
    });
    let with_value = draw(130, 150, |x, y| {
        inner(x, y).map_or([5u16; 3], |rgb| rgb.map(|v| u16::from(v) * 257))
    });
    let images = [
        with_alpha.with_last_band_as_alpha().unwrap(),
        with_nan,
        with_value.with_nodata(5.0),
    ];
    let results = images.map(|image| modeseek::segment(image, &unrelaxed()).unwrap());
    for result in &results {
        assert_eq!(result.modes().settings(), expected.modes().settings());
        assert!(
            result
                .labels()
                .as_slice()
                .iter()
                .filter(|&&label| label != 0)
                .eq(expected.labels().as_slice())
        );
    }
    let painted = results[0].painted();
    assert_eq!(painted.samples::<u8>().unwrap()[..3], [0; 3]);
    assert_eq!(painted.alpha::<u8>(), results[0].regions().image().alpha());
    assert!(
        results[1].modes().smoothed().samples::<f32>().unwrap()[..3]
            .iter()
            .all(|value| value.is_nan())
    );
    assert_eq!(results[2].painted().samples::<u16>().unwrap()[..3], [5; 3]);
}

#[test]
fn no_valid_result_is_the_no_data_value() {
    let image = draw(10, 10, |x, y| [if (x + y) % 2 == 0 { -1i16 } else { 1 }]).with_nodata(0.0);
    let result = modeseek::segment(image, &Options::new().range(50.0).unwrap()).unwrap();
    for image in [result.painted(), result.modes().smoothed()] {
        assert!(
            image
                .samples::<i16>()
                .unwrap()
                .iter()
                .all(|value| value.abs() == 1)
        );
    }
}

#[test]
fn grey_and_depth_do_not_change_the_labels() {
    for space in [Space::Lab, Space::Luv] {
        let (options, grey) = (Options::new().space(space), face().grayscale());
        let expected = labels(&grey, &options);
        for same in [
            DynamicImage::from(grey.to_rgb8()),
            grey.to_luma16().into(),
            grey.to_rgb16().into(),
        ] {
            assert_eq!(labels(same, &options), expected);
        }
        assert_eq!(
            labels(DynamicImage::from(face().to_rgb16()), &options),
            labels(face(), &options)
        );
    }
}

#[test]
fn a_pixel_that_does_not_move_comes_back_exactly() {
    let rng = &mut seeded(8);
    let images = [
        face().into(),
        draw(9, 7, |_, _| [rng.random::<f32>(); 3]),
        draw(9, 7, |_, _| [rng.random::<u64>()]),
    ];
    for image in images {
        assert_eq!(
            modeseek::smooth(&image, &Options::new().max_steps(0)).unwrap(),
            image
        );
    }
    let flat = draw(20, 20, |x, _| {
        if x < 9 {
            [0.123_456_7f64, 0.9, 0.3]
        } else {
            [0.8, 0.1, 0.777]
        }
    });
    let result = modeseek::segment(&flat, &Options::new()).unwrap();
    assert_eq!(
        (result.modes().smoothed(), result.painted()),
        (flat.clone(), flat)
    );
}

#[test]
fn bad_arguments_are_errors() {
    for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_eq!(
            Options::new().spatial(bad).unwrap_err().kind(),
            ErrorKind::InvalidOption
        );
        assert_eq!(
            Options::new().range(bad).unwrap_err().kind(),
            ErrorKind::InvalidOption
        );
    }
    assert!(Raster::new(2, 2, 1, [0u8; 3]).is_err());
    assert!(Raster::new(1, 1, 257, [0u8; 257]).is_err());
    assert!(Raster::new(usize::MAX, 2, 1, [0u8; 2]).is_err());
    assert!(modeseek::segment(DynamicImage::new_rgba8(0, 4), &Options::new()).is_err());
    let two_bands = draw(3, 3, |_, _| [1u8, 2]);
    for options in [
        Options::new().space(Space::Lab),
        Options::new().bands(&[3]).unwrap(),
        Options::new().range_per_band(&[1.0; 3]).unwrap(),
    ] {
        assert_eq!(
            modeseek::smooth(&two_bands, &options).unwrap_err().kind(),
            ErrorKind::InvalidOption
        );
    }
    assert!(modeseek::Regions::new(&two_bands, &labels(face(), &Options::new())).is_err());
}

#[test]
fn what_the_pixels_with_no_data_hold_affects_no_relaxed_region_and_no_poster() {
    let face = face().to_rgb8();
    let with_gaps = |hidden: [u8; 3]| {
        let pixel = |x: usize, y: usize| match (x + 2 * y) % 60 < 9 {
            true => [hidden[0], hidden[1], hidden[2], 0],
            false => image::Pixel::to_rgba(&face[(x as u32, y as u32)]).0,
        };
        draw(101, 135, pixel).with_last_band_as_alpha().unwrap()
    };
    for options in [
        Options::new(),
        Options::new().preset(modeseek::Preset::Poster),
    ] {
        let [dark, red] = [[0; 3], [255, 0, 0]].map(|hidden| labels(with_gaps(hidden), &options));
        assert_eq!(dark, red);
    }
}
