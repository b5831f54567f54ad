use modeseek::{Column, Options, Pipeline, Preset, Raster, Regions};

use crate::common::*;

fn column(regions: &Regions, name: &str) -> Vec<f64> {
    match regions
        .stats()
        .into_iter()
        .find(|column| column.0 == name)
        .unwrap()
        .1
    {
        Column::Integers(values) => values.into_iter().map(|value| value as f64).collect(),
        Column::Floats(values) => values,
        other => panic!("{other:?}"),
    }
}

#[test]
fn an_l_shape_has_the_measurements_worked_out_by_hand() {
    let image = draw(4, 3, |x, y| {
        [if x == 0 || (y == 2 && x == 1) {
            100 + y as i16
        } else {
            -50
        }]
    });
    let result = modeseek::segment(image, &Options::new().range(20.0).unwrap()).unwrap();
    // The pixels are (0, 0), (0, 1), (0, 2) and (1, 2): variances 3/16 and 11/16, covariance 3/16.
    let expected = [
        ("area", 4.0),
        ("centroid_x", 0.25),
        ("centroid_y", 1.25),
        ("min_x", 0.0),
        ("max_x", 1.0),
        ("max_y", 2.0),
        ("perimeter", 10.0),
        ("eccentricity", (5f64 / 6.0).sqrt()),
        ("orientation", 0.75f64.atan() / 2.0),
        ("mean_1", 101.25),
        ("std_1", (11f64 / 16.0).sqrt()),
        ("min_1", 100.0),
        ("max_1", 102.0),
    ];
    for (name, value) in expected {
        assert!(
            (column(result.regions(), name)[0] - value).abs() < 1e-12,
            "{name}"
        );
    }
    let borders = result.labels().adjacency();
    assert_eq!(
        (borders.len(), borders[0].labels(), borders[0].length()),
        (1, [1, 2], 4)
    );
}

#[test]
fn borders_and_perimeters_agree_with_a_plain_count() {
    let result = modeseek::segment(face(), &Options::new()).unwrap();
    let (labels, mut lengths) = (
        result.labels().as_slice(),
        std::collections::BTreeMap::new(),
    );
    let mut perimeters = vec![0.0; result.labels().count()];
    for (pixel, &label) in labels.iter().enumerate() {
        perimeters[label as usize - 1] += 4.0
            - neighbours(pixel, 101, 135)
                .filter(|&other| labels[other] == label)
                .count() as f64;
        for other in neighbours(pixel, 101, 135)
            .map(|other| labels[other])
            .filter(|&other| other > label)
        {
            *lengths.entry([label, other]).or_insert(0) += 1;
        }
    }
    assert!(
        result
            .labels()
            .adjacency()
            .iter()
            .map(|border| (border.labels(), border.length()))
            .eq(lengths)
    );
    assert_eq!(column(result.regions(), "perimeter"), perimeters);
}

#[test]
fn a_trace_has_no_region_under_the_minimum_size() {
    // The pixels of a diagonal line touch only at their corners, so each is a region. The picture is
    // too large to be taken for pixel art.
    let line = draw(300, 300, |x, y| [if x == y && x < 40 { 0u8 } else { 255 }]);
    let on_transparency = draw(40, 40, |x, y| match (x + 2 * y) % 17 {
        0..5 => [0u8; 4],
        5 => [20, 20, 200, 90],
        9 => [20, 20, 200, 255],
        _ => [220, 40, 40, 255],
    });
    let trace = |image: &Raster, min_size| {
        let options = Options::new().preset(Preset::Trace).min_size(min_size);
        Pipeline::new(image, &options.unwrap()).unwrap()
    };
    for image in [
        line.clone(),
        on_transparency.with_last_band_as_alpha().unwrap(),
        photo("logo").crop_imm(90, 60, 160, 120).into(),
        face().crop_imm(20, 10, 48, 48).into(),
    ] {
        for min_size in [2, 10, 150] {
            assert_well_formed(trace(&image, min_size).labels().unwrap(), min_size);
        }
    }
    // As a shape the line has about 40 pixels, so it is still drawn.
    let middle = |min_size| {
        let painted = trace(&line, min_size).painted().unwrap();
        painted.samples::<u8>().unwrap()[3 * (20 * 300 + 20)]
    };
    assert!(middle(10) < 128);
    assert_eq!(middle(150), 255);
}

#[test]
fn a_palette_limits_the_paint_and_keeps_the_regions() {
    let regions = modeseek::segment(face(), &Options::new())
        .unwrap()
        .regions()
        .clone();
    let distinct = |regions: &Regions| {
        regions
            .painted()
            .samples::<u8>()
            .unwrap()
            .chunks(3)
            .collect::<std::collections::HashSet<_>>()
            .len()
    };
    for colors in [1, 2, 9] {
        let limited = regions.clone().with_colors(colors).unwrap();
        assert_eq!(
            (distinct(&limited), limited.labels()),
            (colors, regions.labels())
        );
        assert_eq!(
            column(&limited, "palette").into_iter().fold(0.0, f64::max),
            colors as f64
        );
    }
    assert_eq!(
        regions.clone().with_colors(1024).unwrap().painted(),
        regions.painted()
    );
    assert!(regions.with_colors(0).is_err());
}

#[test]
fn an_ink_weighs_regions_by_the_root_of_their_area() {
    let image = draw(100, 1, |x, _| {
        [if x < 50 {
            0u8
        } else if x < 99 {
            100
        } else {
            200
        }]
    });
    let regions = modeseek::segment(image, &Options::new().min_size(1).unwrap())
        .unwrap()
        .regions()
        .clone();
    // Areas of 49 and 1 count 7 to 1, and 112.5 rounds to even.
    assert_eq!(
        regions.with_colors(2).unwrap().display_colors(),
        [[0; 3], [112; 3], [112; 3]]
    );
}

#[test]
fn small_lips_get_an_ink_before_a_third_shade_of_the_sky() {
    const LIPS: [u8; 3] = [190, 90, 100];
    let image = draw(400, 400, |x, y| {
        if x < 8 && y < 8 {
            LIPS
        } else {
            [100 + (x / 50 * 7) as u8, 150, 220]
        }
    });
    let label = |pixel: usize| {
        if pixel % 400 < 8 && pixel / 400 < 8 {
            1
        } else {
            2 + (pixel % 400 / 50) as u32
        }
    };
    let labels = modeseek::Labels::new(400, 400, Vec::from_iter((0..160_000).map(label))).unwrap();
    let regions = modeseek::Regions::new(image, &labels).unwrap();
    assert_eq!(regions.with_colors(3).unwrap().display_colors()[0], LIPS);
}
