//! Relaxed borders, the reduced copy of a large photo, and importance in posters and on paper.

use modeseek::{Labels, Options, Pipeline, Preset, Raster};

use crate::common::*;

fn border_length(labels: &Labels) -> u64 {
    labels
        .adjacency()
        .iter()
        .map(|border| border.length())
        .sum()
}

fn poster() -> Options {
    Options::new().preset(Preset::Poster)
}

/// Returns the painted colour of one pixel.
fn color_at(picture: &Raster, x: usize, y: usize) -> [u8; 3] {
    picture.samples::<u8>().unwrap().as_chunks().0[y * picture.width() + x]
}

#[test]
fn relaxing_straightens_the_borders_in_a_noisy_gradient() {
    let rng = &mut seeded(1);
    let sky = draw(240, 200, |_, y| {
        [90.0, 130.0, 170.0].map(|level| (level + 0.3 * y as f64 + 3.0 * gauss(rng)) as u8)
    });
    let options = Options::new().min_size(60).unwrap();
    let [ragged, relaxed] =
        [false, true].map(|relaxes| labels(sky.clone(), &options.clone().relax(relaxes)));
    assert_well_formed(&relaxed, 60);
    // Level bands have one pixel edge of border for each column.
    let over_straight =
        |labels: &Labels| border_length(labels) as f64 / (240 * (labels.count() - 1)) as f64;
    assert!(over_straight(&relaxed) < 1.2, "{}", over_straight(&relaxed));
    assert!(border_length(&relaxed) < border_length(&ragged));
}

#[test]
fn faint_discs_keep_their_number_and_their_area() {
    let rng = &mut seeded(2);
    let is_disc =
        |x: usize, y: usize| (x % 50).abs_diff(25).pow(2) + (y % 50).abs_diff(25).pow(2) <= 49;
    let discs = draw(400, 300, |x, y| {
        [(100.0 + 20.0 * f64::from(is_disc(x, y)) + 4.0 * gauss(rng)) as u8]
    });
    let found = labels(discs, &Options::new().min_size(93).unwrap());
    assert_eq!(found.count(), 1 + 8 * 6);
    let area = found.as_slice().iter().filter(|&&label| label > 1).count() / (8 * 6);
    assert!(area.abs_diff(149) <= 7, "{area}");
}

#[test]
fn faint_spots_survive_the_reduced_copy() {
    let rng = &mut seeded(1);
    let spots = draw(2400, 1800, |x, y| {
        let is_spot = (x % 120).abs_diff(55).pow(2) + (y % 120).abs_diff(60).pow(2) <= 100;
        [120.0, 130.0, 90.0].map(|background: f64| {
            let offset = if is_spot { 28.0 } else { 3.0 * gauss(rng) };
            (background + offset).round() as u8
        })
    });
    let found = labels(spots, &Options::new());
    assert_eq!(found.count(), 1 + 20 * 15);
    let area = found.as_slice().iter().filter(|&&label| label > 1).count() / (20 * 15);
    assert!(area.abs_diff(317) <= 15, "{area}");
}

#[test]
fn a_cable_two_pixels_wide_survives_the_reduced_copy() {
    let is_cable = |x: usize, y: usize| y.wrapping_sub(500 + 3 * x / 10) < 2;
    let photo = draw(4000, 3000, |x, y| match is_cable(x, y) {
        true => [40, 40, 40],
        false => [150, 190, 230].map(|level| level - (y / 100) as u8),
    });
    let painted = Pipeline::new(photo, &Options::new())
        .unwrap()
        .painted()
        .unwrap();
    let mut pixels = painted.samples::<u8>().unwrap().chunks_exact(3).enumerate();
    assert!(
        pixels.all(|(index, color)| (color == [40; 3]) == is_cable(index % 4000, index / 4000))
    );
}

#[test]
fn a_reduced_photo_gives_the_same_regions_in_any_sample_type_and_keeps_its_gaps() {
    let photo = sunset().resize_exact(2403, 1701, image::imageops::Nearest);
    let valid =
        Vec::from_iter((0..2403 * 1701).map(|pixel| (pixel % 2403 + pixel / 2403 * 2) % 1000 > 40));
    let of_type = |photo: image::DynamicImage| {
        labels(
            Raster::from(photo).with_mask(valid.clone()).unwrap(),
            &Options::new(),
        )
    };
    let found = of_type(photo.clone());
    assert_well_formed(
        &found,
        valid.iter().filter(|&&valid| valid).count() / 24_000,
    );
    assert!(
        found
            .as_slice()
            .iter()
            .map(|&label| label != 0)
            .eq(valid.iter().copied())
    );
    assert!(in_pool(3, || of_type(photo.to_rgb16().into())) == found);
}

#[test]
fn a_box_gives_its_area_more_of_the_palette_and_less_error() {
    let photo = photo("astronaut");
    let error_in_face = |options: Options| -> u64 {
        let painted = Pipeline::new(photo.clone(), &options)
            .unwrap()
            .painted()
            .unwrap();
        let [a, b] = [photo.clone(), painted.into_image().unwrap()]
            .map(|image| image.crop_imm(180, 80, 90, 100).into_bytes());
        a.iter()
            .zip(b)
            .map(|(a, b)| u64::from(a.abs_diff(b)).pow(2))
            .sum()
    };
    let boxed = poster().detail_box([180, 80, 270, 180]).unwrap();
    let [even, automatic, named] = [poster().detail(false), poster(), boxed].map(error_in_face);
    assert!(
        4 * automatic < 3 * even && 4 * named < 3 * automatic,
        "{even}, {automatic}, {named}"
    );
}

/// A face on a grey wall, with two dark eyes at (180, 130) and (220, 130) that are 5 pixels wide.
fn face_with_small_eyes() -> Raster {
    draw(400, 300, |x, y| {
        let is_within = |[cx, cy]: [usize; 2], radius: usize| {
            x.abs_diff(cx).pow(2) + y.abs_diff(cy).pow(2) < radius * radius
        };
        match () {
            _ if is_within([180, 130], 3) || is_within([220, 130], 3) => [30u8, 25, 25],
            _ if is_within([200, 150], 50) => [215, 160, 130],
            _ => [120, 130, 145],
        }
    })
}

#[test]
fn eyes_too_small_for_a_brush_are_printed_on_paper() {
    let options = poster().paper("105x148mm".parse().unwrap());
    let [with, without] = [true, false].map(|keeps| {
        Pipeline::new(face_with_small_eyes(), &options.clone().detail(keeps)).unwrap()
    });
    assert_eq!(
        [&with, &without].map(|sheet| sheet.labels().unwrap().count()),
        [4, 2]
    );
    assert_eq!(color_at(&with.painted().unwrap(), 220, 130), [30, 25, 25]);
    #[cfg(feature = "io")]
    {
        let svg = modeseek::io::encode_sheet(&with.regions().unwrap()).unwrap();
        let group = |id: &str| {
            svg.split(&format!("id=\"{id}\""))
                .nth(1)
                .unwrap()
                .split("</g>")
                .next()
                .unwrap()
        };
        assert_eq!(group("printed").matches("fill=\"#1e1919\"").count(), 2);
        assert_eq!(group("numbers").matches("<text").count(), 2);
    }
}
