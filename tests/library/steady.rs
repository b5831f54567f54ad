//! Clips whose results stand still, and regions that keep their tracks.

use std::collections::HashSet;

use image::RgbImage;
use modeseek::{Frame, FrameFilter, FrameMut, Options, Preset, Raster, Series, Space};
use rand::prelude::*;

use crate::common::{assert_well_formed, draw, gauss, photo, seeded};

const WIDTH: usize = 320;
const HEIGHT: usize = 200;

/// A view of the photo from column `left` on, lit by `gain`, with noise and with any green box at that column.
fn shot(
    photo: &RgbImage,
    left: usize,
    gain: f64,
    thing: Option<usize>,
    rng: &mut StdRng,
) -> Raster {
    draw(WIDTH, HEIGHT, |x, y| {
        let is_thing = thing.is_some_and(|at| (at..at + 30).contains(&x) && (20..50).contains(&y));
        let color = if is_thing {
            [20, 200, 40]
        } else {
            photo[((left + x) as u32, y as u32 + 60)].0
        };
        color.map(|level| (gain * f64::from(level) + 2.0 * gauss(rng)).round() as u8)
    })
}

fn picture(series: &mut Series, frame: &Raster) -> Vec<u8> {
    series
        .take(frame)
        .unwrap()
        .picture()
        .unwrap()
        .into_samples()
        .unwrap()
}

/// Of the pixels in the `rows`, where `b` lies `shift` further left and is `gain` times as light.
fn share_that_differs(
    a: &[u8],
    b: &[u8],
    rows: std::ops::Range<usize>,
    shift: usize,
    gain: f64,
) -> f64 {
    let pixels =
        Vec::from_iter(rows.flat_map(|y| (0..WIDTH - shift).map(move |x| 3 * (y * WIDTH + x))));
    let differs = |at: usize| (gain * f64::from(a[at + 3 * shift]) - f64::from(b[at])).abs() > 8.0;
    pixels
        .iter()
        .filter(|&&at| (at..at + 3).any(differs))
        .count() as f64
        / pixels.len() as f64
}

fn looks() -> [Options; 3] {
    [
        Options::new().preset(Preset::Poster),
        Options::new().preset(Preset::Paint),
        Options::new().fast(true).steady(true),
    ]
}

#[test]
fn what_stands_still_does_not_flicker_and_comes_back_once_a_thing_has_passed() {
    let (photo, mut rng) = (photo("coffee").into_rgb8(), seeded(1));
    let things = [None, Some(20), Some(60), Some(100), Some(140), None];
    let frames = things.map(|thing| shot(&photo, 100, 1.0, thing, &mut rng));
    for options in looks() {
        let [steady, lone] = [options.clone(), options.steady(false)].map(|options| {
            let mut series = Series::new(&options);
            frames.each_ref().map(|frame| picture(&mut series, frame))
        });
        assert_eq!(steady[0], lone[0]);
        let flicker =
            |shown: &[Vec<u8>]| share_that_differs(&shown[1], &shown[2], 100..HEIGHT, 0, 1.0);
        assert!(flicker(&steady) < 0.003 && flicker(&steady) < flicker(&lone));
        let ghosts = |shown: &[Vec<u8>]| share_that_differs(&shown[0], &shown[5], 20..50, 0, 1.0);
        assert!(ghosts(&steady) < ghosts(&lone));
        let [red, green] = [0, 1].map(|band| steady[3][3 * (35 * WIDTH + 115) + band]);
        assert!(green > 150 && red < 70, "the thing is {red}, {green}");
    }
}

/// Returns a page with a photo and a row of seven-segment digits on white. The first `sixes` digits
/// are sixes, which lack one short stroke of the eights. The strokes have the grey level `ink`.
fn page(photo: &RgbImage, sixes: usize, ink: f64, noise: f64, rng: &mut StdRng) -> Raster {
    const EIGHT: [&str; 7] = [
        "#####", "#...#", "#...#", "#####", "#...#", "#...#", "#####",
    ];
    draw(160, 120, |x, y| {
        let (digit, column, row) = (x / 16, x % 16 / 2, (y / 2).wrapping_sub(8));
        let is_gap = digit < sixes && column == 4 && (1..3).contains(&row);
        let is_stroke = row < 7 && EIGHT[row].as_bytes().get(column) == Some(&b'#') && !is_gap;
        let color = match y {
            64.. => photo[(x as u32 + 100, y as u32)].0.map(f64::from),
            _ => [if is_stroke { ink } else { 240.0 }; 3],
        };
        color.map(|level| (level + noise * gauss(rng)).round() as u8)
    })
}

#[test]
fn a_digit_is_never_taken_from_an_earlier_page() {
    let (photo, mut rng) = (photo("coffee").into_rgb8(), seeded(8));
    for options in looks() {
        for (ink, noise) in [(0.0, 0.0), (0.0, 3.0), (150.0, 0.0), (150.0, 3.0)] {
            let mut series = Series::new(&options.clone().min_size(4).unwrap());
            // The stroke goes, comes back from the backdrop, and then goes from every digit.
            for sixes in [0, 1, 0, 2, 10, 1] {
                let shown = picture(&mut series, &page(&photo, sixes, ink, noise, &mut rng));
                let is_six = |digit: &usize| {
                    f64::from(shown[3 * (19 * 160 + 16 * digit + 9)]) > (ink + 240.0) / 2.0
                };
                let found = Vec::from_iter((0..10).filter(is_six));
                assert_eq!(
                    found,
                    Vec::from_iter(0..sixes),
                    "{ink}, {noise}: {options:?}"
                );
            }
        }
    }
}

#[test]
fn a_dot_or_a_thin_line_appears_and_vanishes_in_a_texture() {
    let mut rng = seeded(9);
    let options = Options::new().space(Space::Raw).range(8.0).unwrap();
    // Each case has the width and height of the mark, its contrast, and the noise.
    for (size, contrast, noise) in [
        ([1, 1], 20.0, 0.0),
        ([1, 1], 50.0, 1.0),
        ([1, 40], 20.0, 1.0),
        ([40, 1], 20.0, 1.0),
        ([3, 3], 16.0, 1.0),
    ] {
        // The mark lies beside strong stripes, and beside a pixel with no data.
        let mut frame = |contrast: f64| {
            draw(96, 96, |x, y| {
                let is_mark = (35..35 + size[0]).contains(&x) && (35..35 + size[1]).contains(&y);
                let stripe = if x % 8 == 0 { 200.0 } else { 100.0 };
                let level = stripe + f64::from(is_mark) * contrast + noise * gauss(&mut rng);
                [if [x, y] == [33, 33] {
                    f32::NAN
                } else {
                    level as f32
                }]
            })
        };
        let mut series = Series::new(&options.clone().steady(true));
        for contrast in [0.0, contrast, 0.0, -contrast] {
            let pipeline = series.take(frame(contrast)).unwrap();
            let shown = pipeline.smoothed().unwrap().samples::<f32>().unwrap()[35 * 96 + 35];
            let error = f64::from(shown) - (100.0 + contrast);
            assert!(error.abs() < 4.0, "{size:?} by {contrast}: {shown}");
        }
    }
}

#[test]
fn regions_move_with_the_camera_and_fade_with_the_light() {
    let (photo, mut rng) = (photo("coffee").into_rgb8(), seeded(2));
    let frames = [(100, 1.0), (105, 1.0), (105, 0.95)]
        .map(|(left, gain)| shot(&photo, left, gain, None, &mut rng));
    let mut series = Series::new(&Options::new().preset(Preset::Poster));
    let [first, moved, faded] = frames.each_ref().map(|frame| picture(&mut series, frame));
    assert!(share_that_differs(&first, &moved, 0..HEIGHT, 5, 1.0) < 0.03);
    assert!(share_that_differs(&moved, &faded, 0..HEIGHT, 0, 0.95) < 0.01);
}

#[test]
fn a_new_thing_gets_an_ink_within_the_number_asked_for() {
    let (photo, mut rng) = (photo("coffee").into_rgb8(), seeded(7));
    let mut series = Series::new(&Options::new().colors(10).unwrap().steady(true));
    let [before, after, later] = [None, Some(100), Some(104)]
        .map(|thing| picture(&mut series, &shot(&photo, 100, 1.0, thing, &mut rng)));
    assert!(after[3 * (35 * WIDTH + 115) + 1].abs_diff(200) < 5);
    let inks = |picture: &[u8]| HashSet::<Vec<u8>>::from_iter(picture.chunks(3).map(Vec::from));
    assert_eq!(inks(&after).len(), 10);
    assert_eq!(inks(&before).intersection(&inks(&after)).count(), 9);
    assert_eq!(inks(&after), inks(&later));
}

#[test]
fn a_poster_gives_up_the_colour_of_a_wall_for_a_large_thing_and_not_for_a_speck() {
    let frame = |side: usize| {
        draw(WIDTH, HEIGHT, |x, y| match x {
            _ if (40..40 + side).contains(&x) && (90..90 + side).contains(&y) => [120u8, 60, 60],
            ..110 => [20; 3],
            110..215 => [205; 3],
            _ => [235; 3],
        })
    };
    for (side, reds) in [(16, [20, 20, 205, 235]), (60, [20, 120, 205, 205])] {
        let mut series = Series::new(&Options::new().preset(Preset::Poster).colors(3).unwrap());
        picture(&mut series, &frame(0));
        let row = picture(&mut series, &frame(side)).split_off(3 * 95 * WIDTH);
        assert_eq!([5, 45, 160, 300].map(|x| row[3 * x]), reds, "{side}");
    }
}

#[test]
fn a_painted_thing_leaves_no_trace_of_its_edge() {
    let frame = |left: usize| {
        draw(WIDTH, HEIGHT, |x, y| {
            [if (left..left + 40).contains(&x) && (60..140).contains(&y) {
                20u8
            } else {
                200
            }; 3]
        })
    };
    for step in [9, 16, 21] {
        let mut series = Series::new(&Options::new().preset(Preset::Paint).range(8.0).unwrap());
        for left in (0..8).map(|time| time * step) {
            let row = picture(&mut series, &frame(left)).split_off(3 * 100 * WIDTH);
            assert!(
                row[..3 * left].iter().all(|&level| level >= 198),
                "{left} by {step}"
            );
        }
    }
}

#[test]
fn a_fade_from_black_is_as_light_as_its_frames() {
    let mean = |samples: &[u8]| {
        samples.iter().map(|&level| f64::from(level)).sum::<f64>() / samples.len() as f64
    };
    for name in ["coffee", "astronaut", "chelsea"] {
        let (photo, mut rng) = (photo(name).into_rgb8(), seeded(6));
        let mut series = Series::new(&Options::new().preset(Preset::Poster));
        for time in 0..=16 {
            let frame = shot(&photo, 100, f64::from(time) / 16.0, None, &mut rng);
            let error = mean(&picture(&mut series, &frame)) - mean(frame.samples().unwrap());
            assert!(error.abs() < 6.0, "{name} at {time}: {error}");
        }
    }
}

#[test]
fn another_scene_is_settled_anew_and_gets_new_tracks() {
    let mut rng = seeded(3);
    let [first, second] = ["coffee", "astronaut"]
        .map(|name| shot(&photo(name).into_rgb8(), 100, 1.0, None, &mut rng));
    let options = Options::new().preset(Preset::Poster);
    let mut series = Series::new(&options);
    let tracks = [&first, &first].map(|frame| {
        series
            .take(frame)
            .unwrap()
            .tracks()
            .unwrap()
            .unwrap()
            .to_vec()
    });
    assert_eq!(tracks[0], tracks[1]);
    let after_cut = series.take(&second).unwrap();
    assert_eq!(
        after_cut.tracks().unwrap().unwrap()[0],
        tracks[0].len() as i64 + 1
    );
    assert_eq!(
        after_cut.painted().unwrap(),
        Series::new(&options)
            .take(&second)
            .unwrap()
            .painted()
            .unwrap()
    );
}

#[test]
fn blobs_keep_their_tracks_and_their_areas_whether_they_creep_or_jump() {
    let mut rng = seeded(4);
    let mut series = Series::new(&Options::new().range(300.0).unwrap().steady(true));
    let mut seen = HashSet::new();
    for time in 0..8 {
        // Two of them swap their order from the top, and with that their labels.
        let corners = [
            [10 + time, 10],
            [40, 30 + 3 * time],
            [60 + 20 * time, 55 - 3 * time],
            [150, 100],
        ];
        let is_in = |x: usize, y: usize, [left, top]: [usize; 2]| {
            (left..left + 12).contains(&x) && (top..top + 12).contains(&y)
        };
        let level = |x, y| {
            if corners.iter().any(|&corner| is_in(x, y, corner)) {
                3000.0
            } else {
                500.0
            }
        };
        let pipeline = series
            .take(draw(240, 130, |x, y| {
                [(level(x, y) + 30.0 * gauss(&mut rng)) as u16]
            }))
            .unwrap();
        let (labels, tracks) = (
            pipeline.labels().unwrap().as_slice(),
            pipeline.tracks().unwrap().unwrap(),
        );
        let found = corners.map(|[x, y]| labels[y * 240 + x]);
        assert_eq!(
            found.map(|label| labels.iter().filter(|&&other| other == label).count()),
            [144; 4]
        );
        assert_eq!(tracks.len(), 5);
        seen.insert(found.map(|label| tracks[label as usize - 1]));
    }
    assert_eq!(seen.len(), 1, "{seen:?}");
}

#[test]
fn any_clip_gives_well_formed_labels_with_distinct_tracks() {
    let photo = photo("astronaut").into_rgba8();
    for seed in 0..40 {
        let mut rng = seeded(seed);
        let [width, height] = [0; 2].map(|_| [1, 7, 33, 90, 130][rng.random_range(0..5)]);
        let options = match seed % 4 {
            0 => Options::new().preset(Preset::Poster).detail(false),
            1 => Options::new().superpixels(20).unwrap(),
            2 => Options::new().fast(true).regions(9).unwrap(),
            _ => Options::new().fast(true).bands(&[2]).unwrap(),
        };
        let (mut series, mut corner) = (Series::new(&options.steady(true)), [150; 2]);
        for _ in 0..6 {
            corner = corner.map(|at: usize| at + [0, 0, 0, 1, 9][rng.random_range(0..5)]);
            let hole = [width, height].map(|len| rng.random_range(0..len));
            let frame = draw(width, height, |x, y| {
                match x.abs_diff(hole[0]) + y.abs_diff(hole[1]) {
                    0..4 => [0; 4],
                    _ => photo[((corner[0] + x) as u32, (corner[1] + y) as u32)].0,
                }
            });
            let frame = frame.with_last_band_as_alpha().unwrap();
            let pipeline = series.take(&frame).unwrap();
            let labels = pipeline.labels().unwrap();
            assert_well_formed(labels, 1);
            let alpha = frame.alpha::<u8>().unwrap();
            assert!(
                labels
                    .as_slice()
                    .iter()
                    .zip(alpha)
                    .all(|(&label, &alpha)| (label == 0) == (alpha == 0)),
                "{seed}"
            );
            assert_eq!(
                HashSet::<&i64>::from_iter(pipeline.tracks().unwrap().unwrap()).len(),
                labels.count()
            );
            for picture in [pipeline.painted().unwrap(), pipeline.smoothed().unwrap()] {
                assert_eq!(picture.alpha::<u8>().unwrap(), alpha);
            }
        }
    }
}

#[test]
fn a_frame_in_bgr_gives_the_same_in_that_order() {
    let frame = shot(&photo("coffee").into_rgb8(), 100, 1.0, None, &mut seeded(5));
    let flipped = |samples: &[u8]| {
        Vec::from_iter(
            samples
                .chunks(3)
                .flat_map(|pixel| [pixel[2], pixel[1], pixel[0]]),
        )
    };
    let bgr = flipped(frame.samples().unwrap());
    for options in [
        Options::new(),
        Options::new().fast(true),
        Options::new().preset(Preset::Poster),
    ] {
        let (mut filter, expected) = (
            FrameFilter::new(options.clone()),
            Series::new(&options).take(&frame).unwrap(),
        );
        let given = Frame::new(WIDTH, HEIGHT, 3, &bgr)
            .unwrap()
            .with_bgr_order()
            .unwrap();
        let mut out = vec![0u8; bgr.len()];
        filter
            .smooth(
                given.clone(),
                FrameMut::new(WIDTH, HEIGHT, 3, &mut out).unwrap(),
            )
            .unwrap();
        assert!(flipped(&out) == expected.smoothed().unwrap().samples::<u8>().unwrap());
        filter
            .paint(given, FrameMut::new(WIDTH, HEIGHT, 3, &mut out).unwrap())
            .unwrap();
        assert!(flipped(&out) == expected.painted().unwrap().samples::<u8>().unwrap());
    }
}
