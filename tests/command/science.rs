//! What GIS programs and microscopes write besides the pixels.

use image::{ImageBuffer, Luma, Rgb};
use npyz::WriterBuilder;
use serde_json::json;

use crate::common::*;

#[test]
fn a_world_file_and_a_mask_beside_the_image_are_applied() {
    let folder = Folder::new();
    image::GrayImage::new(4, 2)
        .save(folder.path("map.png"))
        .unwrap();
    folder.write("map.pgw", "10\r\n0\r\n0\r\n-10\r\n505\r\n995\r\n");
    let mask = image::GrayImage::from_fn(4, 2, |x, _| Luma([if x < 3 { 255 } else { 0 }]));
    mask.save_with_format(folder.path("map.png.msk"), image::ImageFormat::Png)
        .unwrap();
    folder.succeed("map.png --labels labels.tif");
    folder.succeed("labels.tif --stats out.json");
    let row = &folder.json("out.json")[0];
    assert_eq!(
        json!([row["area"], row["map_centroid_x"], row["map_centroid_y"]]),
        json!([6, 515.0, 990.0])
    );

    folder.write("map.pgw", "10 0 0");
    folder.refuse("map.png -o out.png", 1, "it holds 3 numbers, not six");
}

#[test]
fn the_scale_of_a_band_is_carried_and_its_statistics_are_not() {
    let folder = Folder::with_data();
    folder.succeed("data/sparse.tif -o out.tif --labels labels.tif");
    let holds = |name: &str, text: &str| String::from_utf8_lossy(&folder.read(name)).contains(text);
    assert!(holds("out.tif", r#"role="scale">0.5<"#));
    assert!(!holds("out.tif", "STATISTICS") && !holds("labels.tif", "scale"));
}

#[test]
fn twelve_bit_colour_in_a_sixteen_bit_file_has_its_regions_and_visible_outlines() {
    let folder = Folder::new();
    let dim = ImageBuffer::from_fn(
        60,
        20,
        |x, _| Rgb([[300u16, 500, 1000][x as usize / 20]; 3]),
    );
    dim.save(folder.path("dim.png")).unwrap();
    assert!(
        folder
            .succeed("dim.png --outlines out.png")
            .stderr
            .contains("3 regions")
    );
    let shown = folder.image("out.png").into_rgb8();
    assert_eq!(
        [5, 20, 30, 55].map(|x| shown[(x, 9)].0),
        [[0; 3], [255, 255, 0], [73; 3], [255; 3]]
    );
}

/// Writes three bands of `f32` as a `.npy` file.
fn write_floats(
    folder: &Folder,
    name: &str,
    [width, height]: [u32; 2],
    samples: impl Iterator<Item = f32>,
) {
    let mut bytes = Vec::new();
    let options =
        npyz::WriteOptions::new()
            .default_dtype()
            .shape(&[height.into(), width.into(), 3]);
    let mut writer = options.writer(&mut bytes).begin_nd().unwrap();
    writer.extend(samples).unwrap();
    writer.finish().unwrap();
    folder.write(name, bytes);
}

#[test]
fn floats_up_to_255_get_a_warning_and_are_a_photo_with_white() {
    let folder = Folder::new();
    write_floats(
        &folder,
        "face.npy",
        [101, 75],
        face().into_bytes().into_iter().map(f32::from),
    );
    assert!(
        folder
            .succeed("face.npy --labels l.npy")
            .stderr
            .contains("for a photo set --white")
    );
    assert!(
        !folder
            .succeed("face.npy --space raw --labels l.npy")
            .stderr
            .contains("warning")
    );

    let run = folder.succeed("face.npy --white 255 --merge 0.5 -o floats.bmp");
    assert!(run.stderr.contains("--space lab --white 255") && !run.stderr.contains("raw"));
    folder.succeed("face.png --merge 0.5 -o bytes.bmp");
    assert_eq!(folder.image("floats.bmp"), folder.image("bytes.bmp"));
    folder.refuse(
        "face.npy --white 0 -o out.png",
        2,
        "--white must be positive",
    );
}

#[test]
fn an_undeclared_fill_value_gets_advice_that_works() {
    let folder = Folder::new();
    for (fill, text) in [(-500.0, "-500"), (-1e20, "-1e20")] {
        let sample = |index: usize| {
            if index / 3 % 60 < 6 {
                fill
            } else {
                (5 + index / 5400) as f32
            }
        };
        write_floats(&folder, "fill.npy", [60, 60], (0..60 * 60 * 3).map(sample));
        let run = folder.succeed("fill.npy --space raw --labels l.npy");
        assert!(
            run.stderr.contains(&format!("add --nodata {text}\n"))
                && run.stderr.contains("3 regions")
        );
        let run = folder.succeed(&format!(
            "fill.npy --space raw --labels l.npy --nodata {text}"
        ));
        assert!(
            !run.stderr.contains("warning") && run.stderr.contains("2 regions"),
            "{}",
            run.stderr
        );
    }
}
