//! Fill values, hot pixels, and photos whose white is not their type's.

use modeseek::chunks::{Chunk, Survey, settle};
use modeseek::{MergeBy, Options, Raster, Space};
use rand::Rng;

use crate::common::*;

/// Four noisy fields from 0.2 to 0.8, with some samples replaced.
fn fields(mut replace: impl FnMut(usize, usize) -> Option<f32>) -> Raster {
    let rng = &mut seeded(3);
    draw(200, 200, |x, y| {
        let field = 0.2 * (1 + x / 100 + 2 * (y / 100)) as f64 + 0.02 * gauss(rng);
        [replace(x, y).unwrap_or(field as f32)]
    })
}

fn floats(scale: f32) -> Vec<f32> {
    face()
        .as_bytes()
        .iter()
        .map(|&level| f32::from(level) / 255.0 * scale)
        .collect()
}

fn space_of(samples: Vec<f32>) -> Space {
    let image = Raster::new(101, 135, 3, samples).unwrap();
    modeseek::filter(image, &Options::new().max_steps(0))
        .unwrap()
        .settings()
        .space()
}

/// Returns the value that seems to mark missing data in `image`, though nothing declares it.
fn undeclared_fill(image: &Raster) -> Option<f32> {
    let text = Options::new().space(Space::Raw).fill_in(image)?;
    Some(text.parse().unwrap())
}

#[test]
fn auto_withstands_a_fill_value_in_a_tenth_of_the_pixels() {
    let clean = modeseek::filter(fields(|_, _| None), &Options::new()).unwrap();
    assert_eq!(undeclared_fill(&fields(|_, _| None)), None);
    for fill in [-999.0, 65535.0, f32::MIN, -3.0] {
        let result =
            modeseek::segment(fields(|x, _| (x < 20).then_some(fill)), &Options::new()).unwrap();
        let ratio = result.modes().settings().range()[0] / clean.settings().range()[0];
        assert!((0.9..1.1).contains(&ratio), "{ratio} with {fill}");
        assert_eq!(result.labels().count(), 5);
        assert_eq!(undeclared_fill(&result.pipeline().image()), Some(fill));
    }
}

#[test]
fn auto_withstands_hot_pixels_in_a_hundredth() {
    let rng = &mut seeded(4);
    let clean = modeseek::filter(fields(|_, _| None), &Options::new()).unwrap();
    for hottest in [10.0, 65535.0, 1e38] {
        let image = fields(|_, _| {
            rng.random_bool(0.01)
                .then(|| rng.random_range(0.5..1.0) * hottest)
        });
        let result = modeseek::segment(image, &Options::new()).unwrap();
        let ratio = result.modes().settings().range()[0] / clean.settings().range()[0];
        assert!((0.9..1.1).contains(&ratio), "{ratio} with {hottest}");
        assert_eq!(result.labels().count(), 4);
        assert_eq!(undeclared_fill(&result.pipeline().image()), None);
    }
}

#[test]
fn one_wild_pixel_does_not_change_how_the_rest_merges() {
    let grey = face().into_luma8();
    let cut = |corner: f32, min_size: usize| {
        let level = |x: usize, y: usize| f32::from(grey[(x as u32, y as u32)][0]);
        // The corner is the last pixel, and lies in a flat margin so that the filter sees no
        // difference.
        let image = draw(101, 160, |x, y| match (x, y) {
            (100, 159) => [corner],
            _ => [if y < 135 { level(x, y) } else { 90.0 }],
        });
        let result = modeseek::segment(image, &Options::new().min_size(min_size).unwrap()).unwrap();
        let cut = result
            .tree(MergeBy::Color)
            .unwrap()
            .cut_at_strength(0.01)
            .unwrap();
        assert!(10 < cut.count() && cut.count() < result.labels().count());
        cut.as_slice()[..101 * 160 - 1].to_vec()
    };
    for min_size in [1, 20] {
        assert!(
            cut(-3.4e38, min_size) == cut(90.0, min_size),
            "with a minimum size of {min_size}"
        );
    }
}

#[test]
fn a_float_photo_a_little_outside_the_unit_range_is_a_photo() {
    let mut samples = floats(1.0);
    samples[0] = 1.02;
    samples[7] = -0.1;
    assert_eq!(space_of(samples), Space::Lab);
    assert_eq!(space_of(floats(255.0)), Space::Raw);
    assert_eq!(
        space_of(floats(0.2).iter().map(|value| value - 0.1).collect()),
        Space::Raw
    );
}

#[test]
fn a_chunk_of_ringing_does_not_make_a_photo_raw() {
    let options = Options::new();
    let survey = |top: usize, value: f32| {
        let chunk = Chunk::new([20, 40], 0..20, top..top + 20).unwrap();
        Survey::new(&chunk, draw(20, 20, |_, _| [value; 3]), &options).unwrap()
    };
    let space = |other: f32| {
        settle(&[survey(0, -0.01), survey(20, other)], &options)
            .unwrap()
            .space()
    };
    assert_eq!([0.5, 0.01].map(space), [Space::Lab, Space::Raw]);
}

#[test]
fn a_stated_white_makes_any_type_a_photo() {
    let options = Options::new();
    let expected = modeseek::segment(face(), &options).unwrap();
    let wide: Vec<i32> = face()
        .as_bytes()
        .iter()
        .map(|&level| 16 * i32::from(level))
        .collect();
    let images = [
        (Raster::new(101, 135, 3, floats(255.0)), 255.0),
        (Raster::new(101, 135, 3, wide), 4080.0),
    ];
    for (image, white) in images {
        let result =
            modeseek::segment(image.unwrap().with_white(white).unwrap(), &options).unwrap();
        assert_eq!(result.modes().settings(), expected.modes().settings());
        assert_eq!(result.labels(), expected.labels());
        let merges = |result: &modeseek::Segmentation| {
            result.tree(MergeBy::Objects).unwrap().merges().to_vec()
        };
        assert_eq!(merges(&result), merges(&expected));
    }
    for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(Raster::from(face()).with_white(bad).is_err());
    }
}
