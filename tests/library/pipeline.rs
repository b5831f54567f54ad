//! Options, presets and the pipeline that runs the stages.

use modeseek::{CountLimit, Options, Palette, Pipeline, Preset, Raster, Regions, Series, Warning};
use rand::prelude::*;

use crate::common::*;

fn pipeline(options: &Options) -> Pipeline {
    Pipeline::new(face(), options).unwrap()
}

fn distinct_colors(picture: &Raster) -> usize {
    let pixels = picture.samples::<u8>().unwrap().chunks(3);
    std::collections::HashSet::<_>::from_iter(pixels).len()
}

#[test]
fn a_poster_is_its_stages_called_by_hand() {
    let photo = Raster::from(face());
    let settings = Options::new()
        .preset(Preset::Poster)
        .settle(&photo)
        .unwrap();
    let modes = modeseek::filter(&photo, &Options::new().settings(&settings)).unwrap();
    let regions = Regions::new(&photo, &modes.labels().unwrap()).unwrap();
    let by_hand = regions.with_colors(24).unwrap().with_curves(1.0).unwrap();

    let options = Options::new()
        .preset(Preset::Poster)
        .detail(false)
        .relax(false);
    assert_eq!(pipeline(&options).picture().unwrap(), by_hand.painted());
    // Curves blend the inks along the borders.
    assert!(distinct_colors(&by_hand.painted()) > 24);
    let flat = pipeline(&options.curves(false)).picture().unwrap();
    assert_eq!(distinct_colors(&flat), 24);
}

#[test]
fn a_preset_fills_only_the_gaps_whenever_it_is_set() {
    let given = Options::new().spatial(3.0).unwrap().fast(false);
    let paint = pipeline(&given.preset(Preset::Paint));
    let settings = paint.settings();
    assert_eq!((settings.spatial(), settings.is_fast()), (3.0, false));
    assert_eq!(paint.picture().unwrap(), paint.smoothed().unwrap());
    assert_eq!(pipeline(settings.options()).settings(), settings);
}

#[test]
fn a_click_outside_the_image_is_refused_at_once() {
    assert!(Pipeline::new(face(), &Options::new().keep(100, 0)).is_ok());
    assert!(Pipeline::new(face(), &Options::new().keep(101, 0)).is_err());
}

#[test]
fn opposing_clicks_in_one_region_share_it_by_distance() {
    let mut rng = seeded(1);
    let mut place = || [0; 2].map(|_| rng.random_range(0..60usize));
    let clicks = std::collections::BTreeMap::from_iter((0..200).map(|nth| (place(), nth % 2 == 0)));
    let add = |options: Options, (&[x, y], &keeps): (&[usize; 2], &bool)| match keeps {
        true => options.keep(x, y),
        false => options.drop(x, y),
    };
    let flat = Pipeline::new(
        draw(60, 60, |_, _| [9u8]),
        &clicks.iter().fold(Options::new(), add),
    );
    for (pixel, is_kept) in flat
        .unwrap()
        .cutout()
        .unwrap()
        .mask()
        .into_iter()
        .enumerate()
    {
        let distance =
            |[x, y]: [usize; 2]| x.abs_diff(pixel % 60).pow(2) + y.abs_diff(pixel / 60).pow(2);
        let nearest = |kind: bool| {
            let of_kind = clicks.iter().filter(|(_, keeps)| **keeps == kind);
            of_kind.map(|(&place, _)| distance(place)).min()
        };
        assert!(nearest(is_kept) <= nearest(!is_kept));
    }
}

#[test]
fn a_warning_carries_its_facts_and_takes_the_callers_terms() {
    let many = pipeline(&Options::new().regions(9999).unwrap());
    let found = many.labels().unwrap().count();
    let limit = CountLimit::FineRegions;
    assert_eq!(
        many.warnings(),
        [Warning::Count {
            wanted: 9999,
            found,
            limit
        }]
    );
    let worded = many.warnings()[0].worded(|name, _| format!("<{name}>"));
    assert!(worded.ends_with("lower <min_size> or <range> for more"));
}

fn faded(share: f64) -> Raster {
    let photo = face().into_rgb8();
    draw(101, 135, |x, y| {
        photo[(x as u32, y as u32)]
            .0
            .map(|level| (share * f64::from(level)) as u8)
    })
}

#[test]
fn a_blank_or_odd_page_sets_no_values() {
    let options = Options::new().colors(8).unwrap();
    let usual = options.settle(&faded(1.0)).unwrap();
    let pages = [0.0, 1.0, 0.0, 0.0, 0.1, 1.0, 1.0].map(faded);
    let read = |index: usize| modeseek::Result::Ok(pages[index].clone());
    let mut stack = Series::sampled(&options, pages.len(), read).unwrap();
    let mut stream = Series::new(&options);
    for (index, page) in pages.iter().enumerate() {
        let [of_stack, of_stream] =
            [&mut stack, &mut stream].map(|series| series.take(page).unwrap());
        assert_eq!(of_stack.settings(), &usual);
        if index >= 5 {
            assert_eq!(of_stream.settings(), &usual);
            assert!(distinct_colors(&of_stack.painted().unwrap()) >= 6);
            assert_eq!(distinct_colors(&of_stream.painted().unwrap()), 8);
        }
    }
    assert_eq!([stack.choices(), stream.choices()], [1, 5]);
}

#[test]
fn dim_things_beside_bright_ones_are_found() {
    let mut rng = seeded(3);
    let mut field = |[bright, dim]: [f64; 2]| {
        let image = draw(200, 200, |x, y| {
            let is_disc = (x % 50).abs_diff(25).pow(2) + (y % 50).abs_diff(25).pow(2) < 144;
            let level = f64::from(is_disc) * if x < 100 { bright } else { dim };
            [(7000.0 + level + 12.0 * gauss(&mut rng)) as u16]
        });
        labels(image, &Options::new()).count()
    };
    let contrasts = [
        [6000.0, 150.0],
        [-6000.0, -150.0],
        [20_000.0, 900.0],
        [0.0, 0.0],
    ];
    assert_eq!(contrasts.map(&mut field), [17, 17, 17, 1]);
}

#[test]
fn a_sheet_of_many_swatches_is_no_photo_and_a_grey_photo_no_sheet() {
    let swatch = |index: usize| [index % 20 * 12, index / 20 * 12, 77].map(|level| level as u8);
    for side in [1, 3, 25] {
        let sheet = draw(20 * side, 20 * side, |x, y| {
            swatch(y / side * 20 + x / side)
        });
        let colors = Vec::from_iter((0..400).map(swatch));
        assert_eq!(Palette::of_picture(sheet).unwrap().colors(), colors);
    }
    assert!(
        Palette::of_picture(face().grayscale())
            .unwrap()
            .colors()
            .len()
            <= 16
    );
}

#[test]
fn only_the_regions_of_a_photo_are_fast_by_default() {
    let photo = Raster::from(face());
    let is_fast = |image: &Raster, options: Options| {
        let settings = options.settle(image).unwrap();
        assert!(!settings.is_fast());
        settings.has_fast_regions()
    };
    assert!(is_fast(&photo, Options::new()));
    for exact in [
        Options::new().fast(false),
        Options::new().space(modeseek::Space::Raw),
        Options::new().kernel(modeseek::Kernel::Flat),
        Options::new().search(modeseek::Search::Window),
    ] {
        assert!(!is_fast(&photo, exact));
    }
    let fast = labels(&photo, &Options::new().fast(true));
    assert_eq!(labels(&photo, &Options::new()), fast);
    let result = Pipeline::new(&photo, &Options::new()).unwrap();
    assert_eq!(result.labels().unwrap(), &fast);
    assert!(!result.has_modes());
}

#[test]
fn a_page_of_noise_sets_the_values_before_a_blank_one() {
    let noise = draw(40, 40, |x, y| {
        [(100 + (x * x * 31 + y * y * 17 + x * y * 7) % 23) as u16]
    });
    let pages = [draw(40, 40, |_, _| [0u16]), noise];
    let read = |index: usize| Ok::<_, modeseek::Error>(pages[index].clone());
    let mut series = Series::sampled(&Options::new(), 2, read).unwrap();
    let alone = Options::new().settle(&pages[1]).unwrap();
    assert_eq!(
        series.take(&pages[0]).unwrap().settings().range(),
        alone.range()
    );
}
