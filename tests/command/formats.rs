use std::path::Path;

use image::{ImageDecoder, Rgba, RgbaImage};
use modeseek::io::Reader;

use crate::common::*;

fn read(path: impl AsRef<Path>) -> modeseek::Raster {
    Reader::new().read(path).unwrap().0
}

#[test]
fn every_kind_of_file_gives_its_samples() {
    let (folder, mut checked) = (Folder::with_data(), 0);
    for name in folder
        .files("data")
        .iter()
        .filter_map(|name| name.strip_suffix(".npy"))
    {
        let run = folder.succeed(&format!("data/{name} --max-steps 0 --smoothed out.npy"));
        let (found, expected) = (
            read(folder.path("out.npy")),
            read(folder.path(format!("data/{name}.npy"))),
        );
        if name.starts_with("lossy") {
            let pairs = found
                .samples::<u8>()
                .unwrap()
                .iter()
                .zip(expected.samples::<u8>().unwrap());
            assert!(
                found.width() == expected.width()
                    && pairs.into_iter().all(|(a, b)| a.abs_diff(*b) < 14),
                "{name}"
            );
        } else {
            assert_eq!(found, expected, "{name}");
        }
        let has_pages = ["frames", "imagej", "ome"]
            .iter()
            .any(|kind| name.starts_with(kind));
        assert_eq!(run.stderr.contains("--page"), has_pages, "{name}");
        checked += 1;
    }
    assert!(checked > 30);
}

#[test]
fn a_file_cut_short_is_an_error() {
    let folder = Folder::with_data();
    folder.succeed("face.png --smoothed data/baseline.jpg");
    for name in folder.files("data").iter().filter(|name| {
        !name.ends_with(".py") && !name.starts_with("frames") && !name.starts_with("overview")
    }) {
        let bytes = folder.read(&format!("data/{name}"));
        let kept = if name.starts_with("adobe") {
            bytes.len() / 2
        } else {
            bytes.len() * 9 / 10
        };
        if !["imagej.tif", "imagej-run.tif", "ome.tif"].contains(&&name[..]) {
            assert!(
                Reader::new().decode(bytes[..kept].to_vec()).is_err(),
                "{name}"
            );
        }
    }
}

#[test]
fn the_extension_and_appended_bytes_do_not_matter() {
    let folder = Folder::with_data();
    folder.write(
        "motion.PNG",
        [
            folder.read("data/lossy-progressive.jpg"),
            b"\0\0\0\x18ftypmp42\xFF\xD8\xFF".repeat(50),
        ]
        .concat(),
    );
    assert_eq!(
        read(folder.path("motion.PNG")),
        read(folder.path("data/lossy-progressive.jpg"))
    );
}

#[test]
fn stray_bytes_in_a_jpeg_header_do_not_matter() {
    let bytes = Folder::with_data().read("data/lossy-progressive.jpg");
    let padded = [&bytes[..20], &[0; 9], &bytes[20..]].concat();
    assert_eq!(
        Reader::new().decode(padded).unwrap(),
        Reader::new().decode(bytes).unwrap()
    );
}

#[test]
fn a_page_can_be_picked() {
    let folder = Folder::with_data();
    for name in ["imagej.tif", "imagej-run.tif", "ome.tif"] {
        assert!(
            !folder
                .succeed(&format!(
                    "data/{name} --page 2 --max-steps 0 --smoothed out.npy"
                ))
                .stderr
                .contains("warning")
        );
        let halved = folder
            .npy::<u16>(&format!("data/{name}.npy"))
            .1
            .iter()
            .map(|value| value / 2)
            .collect();
        assert_eq!(folder.npy::<u16>("out.npy"), (vec![18, 21, 2], halved));
    }
    folder.succeed("data/frames.gif --page 2 --max-steps 0 --smoothed out.npy");
    assert_eq!(
        folder.npy::<u8>("out.npy").1[0],
        255 - folder.npy::<u8>("data/frames.gif.npy").1[0]
    );
    folder.refuse("data/overview.tif --page 2 -o x.tif", 1, "has 1");
}

#[test]
fn tiff_comes_back_as_it_was_read() {
    let folder = Folder::with_data();
    for name in [
        "planar.tif",
        "float.tif",
        "alpha.tif",
        "geo.tif",
        "adobe-rgb.png",
    ] {
        folder.succeed(&format!("data/{name} --max-steps 0 --smoothed a.tif"));
        let [input, output] =
            [format!("data/{name}"), "a.tif".into()].map(|name| read(folder.path(name)));
        let same = |image| modeseek::smooth(image, &modeseek::Options::new().max_steps(0)).unwrap();
        assert!(
            name.starts_with("adobe") || same(&input) == same(&output),
            "{name}"
        );
        assert_eq!(input.to_mask(), output.to_mask());
    }
    folder.succeed("data/geo.tif --labels labels.tif");
    let labels = read(folder.path("labels.tif"));
    assert_eq!(
        labels.samples::<u32>().unwrap()[..21],
        [&[0; 2][..], &[1; 9], &[2; 10]].concat()
    );
    folder.succeed("labels.tif --stats again.json");
    assert_eq!(folder.json("again.json")[0]["map_area"], 16_200.0);
}

#[test]
fn a_colour_profile_is_carried_or_applied() {
    let folder = Folder::with_data();
    let profile = |name: &str| {
        image::ImageReader::open(folder.path(name))
            .unwrap()
            .into_decoder()
            .unwrap()
            .icc_profile()
            .unwrap()
    };
    folder.succeed("data/adobe-rgb.png -o a.tif --smoothed a.jpg --outlines a.webp");
    folder.succeed("a.tif -o a.png --smoothed a.bmp");
    assert!(
        ["a.png", "a.jpg", "a.webp"]
            .iter()
            .all(|name| profile(name).is_some() && profile(name) == profile("data/adobe-rgb.png"))
    );
    // Adobe RGB (60, 160, 60) is greener than sRGB can show.
    let shown = folder.image("a.bmp").into_rgb8()[(0, 0)].0;
    assert!(
        shown[0] == 0 && shown[1].abs_diff(161) <= 1 && shown[2].abs_diff(48) <= 2,
        "{shown:?}"
    );
}

#[test]
fn no_data_is_marked_in_each_format_or_warned_about() {
    let folder = Folder::new();
    image::GrayImage::from_fn(101, 75, |x, _| image::Luma([u8::from(x >= 10)]))
        .save(folder.path("face-mask.png"))
        .unwrap();
    let run = folder.succeed(
        "face.png --mask {name}-mask.png -o a.png --smoothed a.tif --outlines a.ppm --labels a.npy",
    );
    assert_eq!(folder.image("a.png").into_rgba8()[(9, 0)].0, [0; 4]);
    assert_eq!(
        read(folder.path("a.tif")).alpha::<u8>().unwrap()[9..11],
        [0, 255]
    );
    assert_eq!(folder.npy::<u32>("a.npy").1[9..11], [0, 1]);
    assert!(run.stderr.contains("a.ppm: this format cannot mark"));
    RgbaImage::from_pixel(5, 5, Rgba([9, 9, 9, 0]))
        .save(folder.path("clear.png"))
        .unwrap();
    let run = folder
        .succeed("clear.png -o b.png -n 3 --colors 2 --stats b.csv --polygons b.svg --report -");
    assert!(run.stderr.contains("no pixel has data") && json_lines(&run.stdout)[0]["regions"] == 0);
    folder.refuse("face.png --mask clear.png -o c.png", 1, "5×5");
}

#[test]
fn what_cannot_be_read_or_held_is_refused_by_name() {
    let folder = Folder::with_data();
    folder.write("phone.jpg", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic");
    folder.write("bomb.ppm", b"P6 40000 40000 255 ");
    folder.refuse("phone.jpg -o a.png", 1, "HEIC");
    folder.refuse("bomb.ppm -o a.png", 1, "--max-pixels 1600000000");
    folder.refuse(
        "data/planar.tif --max-pixels 400 -o a.tif",
        1,
        "--max-pixels 567",
    );
    folder.refuse("data/planar.tif -o a.png", 1, "use .tif or .npy");
    assert!(
        folder
            .succeed("data/deep.pgm -o a.jpg")
            .stderr
            .contains("8 bits")
    );
    assert!(
        folder
            .succeed("data/infrared.tif -o a.png")
            .stderr
            .contains("first 3 of 4 bands")
    );
}
