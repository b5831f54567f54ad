use std::ops::Range;

use modeseek::chunks::{Chunk, Survey, join, settle};
use modeseek::{Options, Raster, Space};
use rand::Rng;

use crate::common::*;

fn crop(image: &Raster, [columns, rows]: &[Range<usize>; 2]) -> Raster {
    let pixel = |x: usize, y: usize| ((rows.start + y) * image.width() + columns.start + x) * 3;
    draw(columns.len(), rows.len(), |x, y| -> [u8; 3] {
        image.samples().unwrap()[pixel(x, y)..][..3]
            .try_into()
            .unwrap()
    })
    .with_nodata(0.0)
}

#[test]
fn any_chunks_give_the_result_of_the_whole() {
    let (rng, face) = (&mut seeded(13), face().to_rgb8());
    let image = draw(101, 135, |x, y| {
        if (x / 7 + y / 5) % 11 == 0 {
            [0; 3]
        } else {
            face[(x as u32, y as u32)].0
        }
    })
    .with_nodata(0.0);
    for case in 0..12 {
        let options = Options::new()
            .space(Space::Lab)
            .range(7.0)
            .unwrap()
            .spatial([3.0, 6.5, 13.0][case % 3])
            .unwrap();
        let options = options
            .min_size(rng.random_range(1..300))
            .unwrap()
            .max_steps(rng.random_range(1..8))
            .relax(false)
            .fast(case % 2 == 1);
        let whole = modeseek::segment(&image, &options).unwrap();
        let [wide, tall] = [0; 2].map(|_| rng.random_range(9..60));
        let areas: Vec<_> = (0..101)
            .step_by(wide)
            .flat_map(|x| {
                (0..135)
                    .step_by(tall)
                    .map(move |y| [x..101.min(x + wide), y..135.min(y + tall)])
            })
            .collect();
        let (smoothed, mut parts, mut seams) = (whole.modes().smoothed(), Vec::new(), Vec::new());
        for area in &areas {
            let chunk = Chunk::new([101, 135], area[0].clone(), area[1].clone()).unwrap();
            let modes = chunk
                .filter(crop(&image, &chunk.surroundings(&options)), &options)
                .unwrap();
            assert_eq!(
                modes.smoothed().samples::<u8>(),
                crop(&smoothed, area).samples::<u8>(),
                "case {case}"
            );
            let (own, seam) = modes.parts().unwrap();
            parts.push(own);
            seams.push(seam);
        }
        assert!(
            join(seams[1..].to_vec()).is_err() && join(seams[..seams.len() - 1].to_vec()).is_err()
        );
        for (([columns, rows], parts), table) in
            areas.into_iter().zip(parts).zip(join(seams).unwrap())
        {
            let expected =
                rows.flat_map(|y| &whole.labels().as_slice()[y * 101..][columns.clone()]);
            assert!(
                parts.iter().map(|&part| &table[part as usize]).eq(expected),
                "case {case}"
            );
        }
    }
}

#[test]
fn one_chunk_outside_the_unit_range_makes_the_whole_raw() {
    let survey = |top: usize, value: f32| {
        Survey::new(
            &Chunk::new([200, 400], 0..200, top..top + 200).unwrap(),
            draw(200, 200, |_, _| [value; 3]),
            &Options::new(),
        )
        .unwrap()
    };
    let settings = settle(&[survey(0, 0.5), survey(200, 100.5)], &Options::new()).unwrap();
    assert_eq!(
        (settings.space(), settings.range(), settings.min_size()),
        (Space::Raw, &[17.0; 3][..], 20)
    );
}

#[test]
fn no_chunks_give_no_polygons() {
    assert_eq!(modeseek::chunks::polygons(Vec::new(), 0.0).unwrap(), []);
}
