//! The count preset, on drawn pictures whose objects are known.

use modeseek::{Labels, Options, Pipeline, Preset, Raster, Series, Stage};

use crate::common::*;

const SIDE: usize = 200;

/// A disc's column, row and radius, in pixels.
type Disc = [f64; 3];

fn counting() -> Options {
    Options::new().preset(Preset::Count)
}

fn count(image: impl Into<Raster>) -> Labels {
    let pipeline = Pipeline::new(image, &counting()).unwrap();
    pipeline.labels().unwrap().clone()
}

/// Returns `per_side`² discs of one `radius`, evenly spread.
fn lattice(per_side: usize, radius: f64) -> Vec<Disc> {
    let at = |index: usize| (index as f64 + 0.5) * SIDE as f64 / per_side as f64;
    let disc = |index: usize| [at(index % per_side), at(index / per_side), radius];
    (0..per_side * per_side).map(disc).collect()
}

/// Returns how much of a pixel the `discs` cover, from 0 to 1.
fn cover(discs: &[Disc], x: usize, y: usize) -> f64 {
    let depth = |[column, row, radius]: &Disc| radius - (x as f64 - column).hypot(y as f64 - row);
    (discs.iter().map(depth).fold(f64::MIN, f64::max) + 0.5).clamp(0.0, 1.0)
}

/// Light that falls from 1 to about a tenth in the far corners.
fn vignette(x: usize, y: usize) -> f64 {
    (-(x as f64 - 130.0).hypot(y as f64 - 100.0).powi(2) / 12_000.0).exp()
}

/// Draws floats with normal `noise` of this standard deviation.
fn noisy(noise: f64, seed: u64, value: impl Fn(usize, usize) -> f64) -> Raster {
    let mut rng = seeded(seed);
    draw(SIDE, SIDE, |x, y| [value(x, y) + noise * gauss(&mut rng)])
}

/// Checks that each disc is one object of about its area, and that there is no other.
#[track_caller]
fn assert_finds(labels: &Labels, discs: &[Disc]) {
    assert_well_formed(labels, 1);
    assert_eq!(labels.count(), discs.len());
    for &[x, y, radius] in discs {
        let label = labels.as_slice()[y as usize * SIDE + x as usize];
        let area = labels.as_slice().iter().filter(|&&other| other == label);
        let found = (area.count() as f64 / std::f64::consts::PI).sqrt();
        assert!(
            (found - radius).abs() < 1.0 + 0.01 * radius,
            "{found} for {radius}"
        );
    }
}

#[test]
fn bright_and_dark_objects_are_found_in_uneven_light() {
    let discs = lattice(4, 11.0);
    let bright = |x, y| 150.0 * vignette(x, y) + 60.0 * cover(&discs, x, y);
    assert_finds(&count(noisy(3.0, 0, bright)), &discs);
    let dark = |x, y| (70.0 + 150.0 * vignette(x, y)) * (1.0 - 0.6 * cover(&discs, x, y));
    assert_finds(&count(noisy(3.0, 0, dark)), &discs);
}

#[test]
fn objects_may_have_any_size_and_cover_most_of_the_picture() {
    for discs in [lattice(9, 3.0), lattice(5, 18.0), lattice(1, 85.0)] {
        for contrast in [-80.0, 80.0] {
            let image = noisy(3.0, 1, |x, y| contrast * cover(&discs, x, y));
            assert_finds(&count(image), &discs);
        }
    }
}

#[test]
fn the_unit_of_the_samples_does_not_matter() {
    let discs = lattice(3, 14.0);
    let at = |x, y| cover(&discs, x, y);
    let images = [
        draw(SIDE, SIDE, |x, y| [u8::from(at(x, y) > 0.5)]),
        draw(SIDE, SIDE, |x, y| [(60_000.0 + 40.0 * at(x, y)) as u16]),
        draw(SIDE, SIDE, |x, y| [(1e-12 * at(x, y)) as f32]),
        draw(SIDE, SIDE, |x, y| [at(x, y) - 1e12]),
    ];
    for image in images {
        assert_finds(&count(image), &discs);
    }
}

#[test]
fn an_object_needs_contrast_in_only_one_band() {
    let discs = lattice(2, 20.0);
    let colors = [[120, 230, 230], [230, 120, 230], [230, 230, 120], [90; 3]];
    let image = draw(SIDE, SIDE, |x, y| match cover(&discs, x, y) > 0.5 {
        true => colors[y / 100 * 2 + x / 100],
        false => [230u8; 3],
    });
    assert_finds(&count(image), &discs);
}

#[test]
fn faint_objects_are_found_in_noise_and_beside_bright_ones() {
    let discs = lattice(4, 12.0);
    let faint = noisy(10.0, 2, |x, y| 20.0 * cover(&discs, x, y));
    assert_eq!(count(faint).count(), 16);
    let unequal = |x, y| cover(&discs, x, y) * if x < 100 { 40.0 } else { 120.0 };
    assert_finds(&count(noisy(2.0, 2, unequal)), &discs);
}

#[test]
fn an_empty_field_has_no_objects() {
    for seed in 0..4 {
        let hot_pixels = |x, y| 4000.0 * f64::from(x % 37 == 5 && y % 41 == 7);
        let mut rng = seeded(seed);
        let fields = [
            noisy(5.0, seed, hot_pixels),
            noisy(seed as f64, seed, |x, y| (200.0 * vignette(x, y)).round()),
            draw(SIDE, SIDE, |_, _| [(2.0 * gauss(&mut rng) - 1.0) as u8]),
            draw(40, 30, |_, _| [gauss(&mut rng)]),
            draw(1 + seed as usize, 3, |_, _| [7u8]),
        ];
        assert_eq!(fields.map(|field| count(field).count()), [0; 5]);
    }
}

#[test]
fn objects_that_touch_are_split_and_rings_are_whole() {
    let mut touching = lattice(6, 17.0);
    touching.retain(|[x, y, _]| x.min(*y) > 30.0 && x.max(*y) < 170.0);
    let image = noisy(3.0, 3, |x, y| 90.0 * cover(&touching, x, y));
    assert_finds(&count(image), &touching);

    let (outer, inner) = (lattice(3, 22.0), lattice(3, 16.0));
    let rings = |x, y| 90.0 * (cover(&outer, x, y) - cover(&inner, x, y));
    assert_finds(&count(noisy(3.0, 3, rings)), &outer);
}

#[test]
fn the_rim_of_a_dish_does_not_swallow_what_is_in_it() {
    let (outer, inner) = (lattice(1, 95.0), lattice(1, 90.0));
    let colony = [[120.0, 100.0, 6.0]];
    let dish = |x, y| 90.0 * (cover(&outer, x, y) - cover(&inner, x, y) + cover(&colony, x, y));
    let labels = count(noisy(2.0, 4, dish));
    let row = &labels.as_slice()[100 * SIDE..];
    assert!(row[60] == 0 && row[120] != 0);
}

#[test]
fn the_sample_has_24_coins_at_any_thread_count() {
    let coins = in_pool(1, || count(photo("coins")));
    assert_eq!(coins.count(), 24);
    assert!(coins == in_pool(3, || count(photo("coins"))));
}

#[test]
fn the_minimum_size_and_the_bands_choose_the_objects() {
    let discs = [[50.0, 50.0, 20.0], [150.0, 50.0, 8.0], [90.0, 150.0, 14.0]];
    let image = draw(SIDE, SIDE, |x, y| {
        [&discs[..2], &discs[2..]].map(|discs| (900.0 * cover(discs, x, y)) as u16)
    });
    let found = |options: Options| labels(image.clone(), &options);
    assert_finds(&found(counting()), &discs);
    assert_finds(&found(counting().bands(&[2]).unwrap()), &discs[2..]);
    let large = found(counting().min_size(300).unwrap());
    assert_finds(&large, &[discs[0], discs[2]]);
}

#[test]
fn options_that_counting_does_not_read_get_a_message() {
    assert!(counting().regions(3).unwrap().check().is_err());
    let options = counting().range(5.0).unwrap().min_size(9).unwrap();
    assert_eq!(options.unused(&[Stage::TableOutput]), ["range"]);
}

#[test]
fn outlines_show_the_background_but_not_pixels_without_data() {
    let discs = [[120.0, 100.0, 30.0]];
    let image = draw(SIDE, SIDE, |x, y| match x {
        ..40 => [f32::NAN; 3],
        _ => [0.25 + 0.5 * cover(&discs, x, y) as f32; 3],
    });
    let pipeline = Pipeline::new(image, &counting()).unwrap();
    assert_finds(pipeline.labels().unwrap(), &discs);
    let outlines = pipeline.regions().unwrap().outlines();
    let (pixels, _) = outlines.samples::<f32>().unwrap().as_chunks::<3>();
    let row = &pixels[100 * SIDE..][..SIDE];
    assert!(row[39][0].is_nan());
    assert_eq!([row[40], row[120]], [[0.25; 3], [0.75; 3]]);
    let yellow = row.iter().filter(|&&pixel| pixel == [1.0, 1.0, 0.0]);
    assert_eq!(yellow.count(), 2);
}

#[test]
fn steady_objects_keep_their_tracks_and_are_measured_anew() {
    let mut series = Series::new(&counting().steady(true));
    for step in 0..6 {
        let shift = 8.0 * f64::from(step);
        let discs = [[50.0, 80.0 + shift, 12.0], [140.0, 100.0, 12.0]];
        let frame = noisy(2.0, step as u64, |x, y| 90.0 * cover(&discs, x, y));
        let pipeline = series.take(frame.clone()).unwrap();
        let (labels, tracks) = (pipeline.labels().unwrap(), pipeline.tracks().unwrap());
        assert!(*labels == count(frame));
        let label = |[x, y, _]: Disc| labels.as_slice()[y as usize * SIDE + x as usize];
        let track = |disc| tracks.unwrap()[label(disc) as usize - 1];
        assert_eq!(discs.map(track), [1, 2]);
    }
}

#[test]
fn objects_that_enclose_a_gap_are_counted_apart() {
    let triangle = vec![[80.0, 60.0, 14.0], [107.0, 60.0, 14.0], [93.5, 83.5, 14.0]];
    let at = |index: usize| 50.0 + 28.0 * index as f64;
    let block = Vec::from_iter((0..16).map(|index| [at(index % 4), at(index / 4), 14.0]));
    for discs in [triangle, block] {
        let image = noisy(3.0, 4, |x, y| 150.0 * cover(&discs, x, y));
        assert_eq!(count(image).count(), discs.len());
    }
}

#[test]
fn an_empty_field_has_no_objects_as_a_jpeg() {
    for noise in [1.0, 2.0, 4.0] {
        let mut rng = seeded(5);
        let level = |_, _| image::Luma([(200.0 + noise * gauss(&mut rng)).round() as u8]);
        let field = image::GrayImage::from_fn(300, 300, level);
        let mut file = std::io::Cursor::new(Vec::new());
        field.write_to(&mut file, image::ImageFormat::Jpeg).unwrap();
        let field = image::load_from_memory(file.get_ref()).unwrap();
        assert_eq!(count(field).count(), 0, "noise of {noise}");
    }
}
