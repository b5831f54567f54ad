use modeseek::{Labels, MergeBy, Options, Raster};

use crate::common::*;

const RULES: [MergeBy; 2] = [MergeBy::Color, MergeBy::Objects];

fn nests(fine: &Labels, coarse: &Labels) -> bool {
    let mut parents = std::collections::HashMap::new();
    fine.as_slice()
        .iter()
        .zip(coarse.as_slice())
        .all(|(fine, coarse)| *parents.entry(fine).or_insert(coarse) == coarse)
}

#[test]
fn cuts_have_exact_counts_and_nest() {
    // The second has more fine regions than the model takes on.
    for options in [
        Options::new(),
        Options::new().min_size(1).unwrap().range(2.0).unwrap(),
    ] {
        let result = modeseek::segment(face(), &options).unwrap();
        for tree in RULES.map(|by| result.tree(by).unwrap()) {
            let mut finer = result.labels().clone();
            for count in [finer.count(), finer.count() - 1, 30, 7, 2, 1] {
                let cut = tree.cut_at_count(count).unwrap();
                assert_eq!(cut.count(), count);
                assert_well_formed(&cut, 1);
                assert!(nests(&finer, &cut));
                finer = cut;
            }
            assert!(
                tree.merges()
                    .is_sorted_by(|a, b| a.strength() <= b.strength())
            );
            assert_eq!(&tree.cut_at_strength(0.0).unwrap(), result.labels());
            assert_eq!(&tree.cut_at_count(usize::MAX).unwrap(), result.labels());
            assert_eq!(tree.cut_at_strength(1.0).unwrap().count(), 1);
            assert!(tree.cut_at_count(0).is_err() && tree.cut_at_strength(f64::NAN).is_err());
        }
    }
}

#[test]
fn color_strength_is_the_share_of_variance_lost() {
    let image = draw(3, 1, |x, _| [[0.0f32, 10.0, 40.0][x]]);
    let tree = modeseek::segment(image, &Options::new().range(1.0).unwrap())
        .unwrap()
        .tree(MergeBy::Color)
        .unwrap();
    let merges: Vec<_> = tree
        .merges()
        .iter()
        .map(|merge| (merge.labels(), (merge.strength() * 1e4).round()))
        .collect();
    // Joining 0 and 10 loses 50 of the 866.7 in all.
    assert_eq!(merges, [([1, 2], 577.0), ([1, 3], 1e4)]);
}

#[test]
fn pieces_that_a_mask_separates_never_join() {
    let mask: Vec<bool> = (0..101 * 135)
        .map(|pixel| pixel % 101 != 50 && pixel / 101 != 60)
        .collect();
    let result = modeseek::segment(
        Raster::from(face()).with_mask(mask).unwrap(),
        &Options::new(),
    )
    .unwrap();
    for by in RULES {
        let cut = result.tree(by).unwrap().cut_at_count(1).unwrap();
        assert_eq!(cut.count(), 4);
        assert_well_formed(&cut, 1);
    }
}

#[test]
fn isolated_pieces_leave_the_merges_of_the_rest() {
    let is_valid =
        |x: usize, y: usize| y > 40 || (x.is_multiple_of(2) && y.is_multiple_of(2) && y < 40);
    let mask: Vec<bool> = (0..101 * 135)
        .map(|pixel| is_valid(pixel % 101, pixel / 101))
        .collect();
    let result = modeseek::segment(
        Raster::from(face()).with_mask(mask).unwrap(),
        &Options::new(),
    )
    .unwrap();
    for by in RULES {
        let cut = result.tree(by).unwrap().cut_at_count(51 * 20 + 3).unwrap();
        assert_eq!(cut.count(), 51 * 20 + 3);
        assert_well_formed(&cut, 1);
    }
}

#[test]
fn a_constant_or_empty_image_has_no_merges() {
    let constant = draw(9, 9, |_, _| [5u8; 3]);
    for (image, count) in [(constant.clone(), 1), (constant.with_nodata(5.0), 0)] {
        for by in RULES {
            assert_eq!(
                modeseek::segment(&image, &Options::new())
                    .unwrap()
                    .tree(by)
                    .unwrap()
                    .cut_at_count(5)
                    .unwrap()
                    .count(),
                count
            );
        }
    }
}

#[test]
fn five_shapes_on_a_ground_are_recovered() {
    let shape = |x: usize, y: usize| {
        let in_disc = |cx: usize, cy: usize, radius: usize| {
            x.abs_diff(cx).pow(2) + y.abs_diff(cy).pow(2) < radius * radius
        };
        let inside = [
            in_disc(40, 40, 25),
            (90..150).contains(&x) && (20..50).contains(&y),
            x.abs_diff(60) + y.abs_diff(115) < 28,
            in_disc(130, 110, 12),
            x > 165 && x < 190 && y > 60 && y < 140,
        ];
        inside
            .iter()
            .position(|&inside| inside)
            .map_or(0, |index| index + 1)
    };
    let (colors, rng) = (
        [
            [200, 200, 190],
            [200, 40, 40],
            [40, 150, 60],
            [50, 60, 190],
            [30, 30, 30],
            [230, 190, 40],
        ],
        &mut seeded(12),
    );
    for (noise, options) in [
        (0.0, Options::new()),
        (3.0, Options::new().range(1.5).unwrap()),
    ] {
        let image = draw(200, 160, |x, y| {
            colors[shape(x, y)].map(|value| (f64::from(value) + noise * gauss(rng)) as u8)
        });
        let result = modeseek::segment(image, &options).unwrap();
        assert!(noise == 0.0 || result.labels().count() > 50);
        for by in RULES {
            let cut = result.tree(by).unwrap().cut_at_count(6).unwrap();
            let pairs: std::collections::HashSet<_> = cut
                .as_slice()
                .iter()
                .enumerate()
                .map(|(i, label)| (label, shape(i % 200, i / 200)))
                .collect();
            assert_eq!(
                (cut.count(), pairs.len()),
                (6, 6),
                "{by} with noise {noise}"
            );
        }
    }
}

#[test]
fn the_model_keeps_the_promises() {
    let merges = |image: Raster| {
        modeseek::segment(image, &unrelaxed())
            .unwrap()
            .tree(MergeBy::Objects)
            .unwrap()
            .merges()
            .to_vec()
    };
    let grey = face().grayscale().into_luma8();
    let expected = in_pool(1, || {
        merges(draw(101, 135, |x, y| grey.get_pixel(x as u32, y as u32).0))
    });
    let framed = draw(120, 140, |x, y| {
        grey.get_pixel_checked((x as u32).wrapping_sub(9), y as u32)
            .map_or([1; 3], |grey| [u16::from(grey[0]) * 257; 3])
    });
    assert_eq!(in_pool(3, || merges(framed.with_nodata(1.0))), expected);
}

#[test]
fn one_region_may_touch_all_the_others() {
    let dots = draw(401, 401, |x, y| {
        [if x % 2 == 1 && y % 2 == 1 {
            100 + (x * y % 101) as u8
        } else {
            0
        }]
    });
    let result = modeseek::segment(
        dots,
        &Options::new()
            .min_size(1)
            .unwrap()
            .range(2.0)
            .unwrap()
            .max_steps(0),
    )
    .unwrap();
    for by in RULES {
        assert_eq!(result.tree(by).unwrap().merges().len(), 40_000);
    }
}
