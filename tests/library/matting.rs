//! Cut-outs of drawn pictures, whose true alpha is known.

use image::RgbaImage;
use modeseek::{ErrorKind, Options, Pipeline, Raster};

use crate::common::{draw, gauss, in_pool, photo, seeded, sunset};

const SIDE: usize = 200;
const PAPER: [f64; 3] = [246.0; 3];
const INK: [f64; 3] = [25.0, 30.0, 70.0];
const RED: [f64; 3] = [190.0, 50.0, 40.0];
const GREEN: [f64; 3] = [30.0, 180.0, 60.0];

/// The coverage of the pixel at a column and a row, from 0 to 1.
type Coverage<'a> = &'a dyn Fn(f64, f64) -> f64;

/// Returns a disc whose edge fades over `softness` pixels.
fn soft_disc([left, top]: [f64; 2], radius: f64, softness: f64) -> impl Fn(f64, f64) -> f64 {
    move |x, y| ((radius - libm::hypot(x - left, y - top)) / softness + 0.5).clamp(0.0, 1.0)
}

fn disc(centre: [f64; 2], radius: f64) -> impl Fn(f64, f64) -> f64 {
    soft_disc(centre, radius, 1.0)
}

fn ring(centre: [f64; 2], inner: f64, outer: f64) -> impl Fn(f64, f64) -> f64 {
    move |x, y| disc(centre, outer)(x, y) - disc(centre, inner)(x, y)
}

fn rectangle([left, top, right, bottom]: [f64; 4]) -> impl Fn(f64, f64) -> f64 {
    move |x, y| f64::from((left..right).contains(&x) && (top..bottom).contains(&y))
}

/// Paints the layers in turn on a background that darkens towards its corners, and adds noise.
fn scene(size: [usize; 2], background: [f64; 3], layers: &[(Coverage, [f64; 3])]) -> Raster {
    let mut rng = seeded(1);
    draw(size[0], size[1], |x, y| {
        let [x, y] = [x as f64, y as f64];
        let [across, down] = [x / size[0] as f64 - 0.5, y / size[1] as f64 - 0.5];
        let mut color =
            background.map(|level| level * (1.0 - 0.1 * (across * across + down * down)));
        for (coverage, paint) in layers {
            let alpha = coverage(x, y);
            color = [0, 1, 2].map(|band| color[band] + alpha * (paint[band] - color[band]));
        }
        color.map(|level| (level + gauss(&mut rng)).round() as u8)
    })
}

fn on_paper(layers: &[(Coverage, [f64; 3])]) -> Raster {
    scene([SIDE; 2], PAPER, layers)
}

fn cut_out(image: &Raster, options: Options) -> RgbaImage {
    let pipeline = Pipeline::new(image.clone(), &options).unwrap();
    let picture = pipeline.cutout_picture().unwrap();
    picture.into_image().unwrap().into_rgba8()
}

/// Checks the sum of the alpha's absolute error over the sum of the true alpha.
#[track_caller]
fn assert_alpha(cutout: &RgbaImage, truth: Coverage, limit: f64) {
    let (mut wrong, mut total) = (0.0, 0.0);
    for (x, y, pixel) in cutout.enumerate_pixels() {
        let alpha = truth(x.into(), y.into());
        wrong += (f64::from(pixel[3]) / 255.0 - alpha).abs();
        total += alpha;
    }
    assert!(wrong < limit * total, "the error is {}", wrong / total);
}

/// Checks that no pixel, weighted by its alpha, is more than `limit` levels from `color`.
#[track_caller]
fn assert_color(cutout: &RgbaImage, color: [f64; 3], limit: f64) {
    for (x, y, pixel) in cutout.enumerate_pixels() {
        let error = |band: usize| (f64::from(pixel[band]) - color[band]).abs();
        let error = error(0).max(error(1)).max(error(2)) * f64::from(pixel[3]) / 255.0;
        assert!(error <= limit, "{pixel:?} at {x},{y}");
    }
}

#[test]
fn shoulders_may_cover_the_frame_and_the_white_of_an_eye_stays() {
    let (shirt, head) = (disc([100.0, 290.0], 150.0), disc([100.0, 90.0], 55.0));
    let eye = disc([85.0, 85.0], 6.0);
    let image = on_paper(&[(&shirt, INK), (&head, [220.0, 170.0, 140.0]), (&eye, PAPER)]);
    let boxed = Options::new().keep_box([0, 20, SIDE, SIDE]).unwrap();
    for options in [Options::new(), boxed] {
        let cutout = cut_out(&image, options);
        assert_alpha(&cutout, &|x, y| shirt(x, y).max(head(x, y)), 0.01);
        assert_eq!(cutout[(85, 85)][3], 255);
    }
}

#[test]
fn the_links_of_a_chain_are_open_and_so_is_a_ring_inside_it() {
    let link = |index: i32| {
        let (sin, cos) = libm::sincos(f64::from(index) * std::f64::consts::TAU / 48.0);
        ring([100.0 + 70.0 * cos, 100.0 + 70.0 * sin], 3.5, 5.5)
    };
    let (links, inner) = (
        Vec::from_iter((0..48).map(link)),
        ring([100.0; 2], 12.0, 17.0),
    );
    let metal = |x, y| {
        links
            .iter()
            .map(|link| link(x, y))
            .fold(inner(x, y), f64::max)
    };
    let cutout = cut_out(&on_paper(&[(&metal, [150.0; 3])]), Options::new());
    assert_alpha(&cutout, &metal, 0.08);
}

#[test]
fn a_thin_stroke_keeps_its_alpha_and_the_colour_of_its_pen() {
    let stroke = ring([100.0; 2], 60.0, 62.0);
    let cutout = cut_out(&on_paper(&[(&stroke, INK)]), Options::new());
    assert_alpha(&cutout, &stroke, 0.05);
    assert_color(&cutout, INK, 12.0);
}

#[test]
fn hair_on_a_green_screen_is_matted_and_loses_the_green() {
    let head = soft_disc([100.0; 2], 50.0, 6.0);
    let strand = rectangle([99.0, 30.0, 101.0, 100.0]);
    let hair = |x, y| head(x, y).max(0.5 * strand(x, y));
    let cutout = cut_out(&scene([SIDE; 2], GREEN, &[(&hair, RED)]), Options::new());
    assert_alpha(&cutout, &hair, 0.01);
    assert_color(&cutout, RED, 16.0);
    assert!(cutout[(100, 35)][3].abs_diff(128) < 20);
}

#[test]
fn a_shadow_goes_and_a_pale_object_and_a_printed_label_stay() {
    let shadow =
        |x: f64, y: f64| 0.2 * libm::exp(-((x - 60.0).powi(2) + (y - 80.0).powi(2)) / 1200.0);
    let (ball, pale) = (disc([55.0, 55.0], 30.0), disc([150.0, 55.0], 30.0));
    let carton = rectangle([50.0, 120.0, 150.0, 185.0]);
    let label = rectangle([60.0, 130.0, 140.0, 175.0]);
    let print = rectangle([70.0, 150.0, 130.0, 154.0]);
    let image = on_paper(&[
        (&shadow, [0.0; 3]),
        (&ball, RED),
        (&pale, [228.0; 3]),
        (&carton, INK),
        (&label, [244.0; 3]),
        (&print, INK),
    ]);
    let objects = |x, y| ball(x, y) + pale(x, y) + carton(x, y);
    assert_alpha(&cut_out(&image, Options::new()), &objects, 0.02);
}

#[test]
fn a_white_mug_keeps_its_handle_and_loses_the_hole_in_it() {
    let (body, handle) = (
        rectangle([30.0, 40.0, 110.0, 160.0]),
        ring([125.0, 100.0], 25.0, 45.0),
    );
    let mug = |x, y| body(x, y).max(handle(x, y));
    assert_alpha(
        &cut_out(&on_paper(&[(&mug, [255.0; 3])]), Options::new()),
        &mug,
        0.03,
    );
}

#[test]
fn links_that_lie_in_shadow_are_open() {
    let shadow = |_, y: f64| 0.15 * libm::exp(-(y - 100.0).powi(2) / 1500.0);
    let link = |index: i32| ring([50.0 + 10.0 * f64::from(index), 100.0], 4.0, 6.0);
    let chain = |x, y| (0..11).map(|index| link(index)(x, y)).fold(0.0, f64::max);
    let fading = |x: f64, y| shadow(x, y) * libm::exp(-(x - 100.0).powi(2) / 3000.0);
    let cutout = cut_out(
        &on_paper(&[(&fading, [0.0; 3]), (&chain, RED)]),
        Options::new(),
    );
    assert_alpha(&cutout, &chain, 0.08);
}

#[test]
fn a_small_bead_in_a_large_picture_stays_with_any_number_of_threads() {
    let (bead, pendant) = (disc([200.0, 700.0], 4.0), disc([700.0, 400.0], 150.0));
    let image = scene([1200, 900], PAPER, &[(&bead, INK), (&pendant, RED)]);
    let [one, three] = [1, 3].map(|threads| in_pool(threads, || cut_out(&image, Options::new())));
    assert!(one == three);
    assert_alpha(&one, &|x, y| bead(x, y) + pendant(x, y), 0.002);
    assert_eq!(one[(200, 700)][3], 255);
}

#[test]
fn a_click_drops_one_product_and_a_box_keeps_what_is_in_it() {
    let (ball, stripe) = (
        disc([55.0, 60.0], 35.0),
        rectangle([35.0, 50.0, 75.0, 70.0]),
    );
    let hoop = ring([140.0, 130.0], 25.0, 40.0);
    let image = on_paper(&[(&ball, RED), (&stripe, GREEN), (&hoop, INK)]);
    let boxed = || Options::new().keep_box([95, 85, 190, 180]).unwrap();
    assert_alpha(&cut_out(&image, Options::new().drop(55, 60)), &hoop, 0.01);
    assert_alpha(&cut_out(&image, boxed()), &hoop, 0.01);
    let both = |x, y| ball(x, y) + hoop(x, y);
    assert_alpha(&cut_out(&image, Options::new().drop(3, 3)), &both, 0.01);
    let added = cut_out(&image, boxed().keep(55, 35));
    assert_eq!(
        [(55, 35), (140, 97), (140, 130)].map(|at| added[at][3]),
        [255, 255, 0]
    );
}

#[test]
fn a_click_or_a_box_on_the_only_object_takes_a_part_of_it() {
    let [body, tag] = [[40.0, 40.0, 120.0, 160.0], [120.0, 80.0, 170.0, 120.0]].map(rectangle);
    let image = on_paper(&[(&body, INK), (&tag, RED)]);
    let cutout = cut_out(&image, Options::new().drop(150, 100));
    assert_alpha(&cutout, &body, 0.02);

    let badge = disc([80.0, 100.0], 20.0);
    let image = on_paper(&[(&body, INK), (&badge, RED)]);
    let boxed = Options::new().keep_box([55, 75, 105, 125]).unwrap();
    assert_alpha(&cut_out(&image, boxed), &badge, 0.1);
}

#[test]
fn a_box_drops_a_product_or_a_part_and_a_later_prompt_brings_it_back() {
    let [body, tag] = [[20.0, 20.0, 100.0, 110.0], [45.0, 50.0, 75.0, 80.0]].map(rectangle);
    let ball = disc([150.0, 150.0], 30.0);
    let image = on_paper(&[(&body, INK), (&tag, GREEN), (&ball, RED)]);
    let (around_ball, around_tag) = ([110, 110, 190, 190], [40, 45, 80, 85]);
    let everything = Options::new().keep_box([5, 5, 195, 195]).unwrap();
    let clicked = Options::new().keep(30, 30).keep(60, 60).keep(150, 150);
    let both = |x, y| body(x, y) + ball(x, y);
    for start in [Options::new(), everything, clicked] {
        let dropped = start.clone().drop_box(around_ball).unwrap();
        let cutout = cut_out(&image, dropped.clone());
        assert_alpha(&cutout, &body, 0.01);
        assert_eq!(cutout[(150, 150)][3], 0);
        let restored = dropped.keep_rest(start == Options::new());
        assert_alpha(
            &cut_out(&image, restored.clone().keep(150, 140)),
            &both,
            0.02,
        );
        assert_alpha(
            &cut_out(&image, restored.keep_box(around_ball).unwrap()),
            &both,
            0.02,
        );

        let cutout = cut_out(&image, start.drop_box(around_tag).unwrap());
        assert_alpha(&cutout, &|x, y| both(x, y) - tag(x, y), 0.02);
    }
}

#[test]
fn a_box_drops_from_a_photo_what_it_would_keep() {
    let (image, cup) = (Raster::from(photo("coffee")), [165, 15, 415, 300]);
    let [kept, dropped] = [Options::keep_box, Options::drop_box].map(|with_box| {
        let pipeline = Pipeline::new(&image, &with_box(Options::new(), cup).unwrap());
        pipeline.unwrap().cutout().unwrap().mask()
    });
    assert!(kept[140 * 600 + 290] && dropped[380 * 600 + 20]);
    let count = |state| {
        kept.iter()
            .zip(&dropped)
            .filter(|&(&a, &b)| [a, b] == [state; 2])
            .count()
    };
    assert_eq!(count(true), 0);
    assert!(count(false) < kept.len() / 100);
}

#[test]
fn a_pale_spot_inside_a_clicked_object_stays_opaque() {
    let (bird, glint) = (soft_disc([100.0; 2], 60.0, 10.0), disc([100.0, 56.0], 2.5));
    let image = on_paper(&[(&bird, INK), (&glint, PAPER)]);
    let cutout = cut_out(&image, Options::new().keep(100, 100));
    assert_eq!(cutout[(100, 56)][3], 255);
    assert_alpha(&cutout, &bird, 0.02);
}

#[test]
fn a_picture_with_no_plain_background_is_refused_however_dark_it_is() {
    let ball = disc([100.0; 2], 40.0);
    let leaves = |x: f64, y: f64| {
        (8.0 * libm::sin(x / 4.0) * libm::sin(y / 5.0 + 1.0) - 4.0).clamp(0.0, 1.0)
    };
    let jungle = scene(
        [SIDE; 2],
        [12.0; 3],
        &[(&leaves, [14.0, 34.0, 20.0]), (&ball, PAPER)],
    );
    let photos = [
        photo("coffee"),
        photo("chelsea"),
        sunset().thumbnail(400, 400),
    ];
    for image in photos
        .map(Raster::from)
        .into_iter()
        .chain([jungle, on_paper(&[])])
    {
        let pipeline = Pipeline::new(image, &Options::new()).unwrap();
        assert_eq!(
            pipeline.cutout().unwrap_err().kind(),
            ErrorKind::InvalidInput
        );
    }
}
