use std::path::Path;

use image::{ImageDecoder, Rgba, RgbaImage};
use modeseek::Raster;
use modeseek::io::Reader;

use crate::common::*;

fn read(path: impl AsRef<Path>) -> Raster {
    Reader::new().read(path).unwrap().0
}

/// In 8-bit levels.
fn largest_difference(one: &Raster, other: &Raster) -> f64 {
    let levels = |image: &Raster| -> Vec<f64> {
        match image.samples::<u16>() {
            Some(deep) => deep.iter().map(|&value| f64::from(value) / 257.0).collect(),
            None => image
                .samples::<u8>()
                .unwrap()
                .iter()
                .map(|&value| value.into())
                .collect(),
        }
    };
    assert_eq!(format!("{one:?}"), format!("{other:?}"));
    let differences = levels(one)
        .into_iter()
        .zip(levels(other))
        .map(|(a, b)| (a - b).abs());
    differences.fold(0.0, f64::max)
}

#[test]
fn every_kind_of_file_gives_its_samples() {
    let (folder, mut checked) = (Folder::with_data(), 0);
    for name in folder
        .files("data")
        .iter()
        .filter_map(|name| name.strip_suffix(".npy"))
    {
        let line = format!("data/{name} --max-steps 0 --smoothed out.npy");
        let has_pages = ["frames", "imagej", "ome"]
            .iter()
            .any(|kind| name.starts_with(kind));
        assert_eq!(
            folder.run(&line).stderr.contains("--page"),
            has_pages,
            "{name}"
        );
        folder.succeed(&format!("{line} --page 1"));
        let (found, expected) = (
            read(folder.path("out.npy")),
            read(folder.path(format!("data/{name}.npy"))),
        );
        if name.starts_with("lossy") {
            assert!(largest_difference(&found, &expected) < 14.0, "{name}");
        } else {
            assert_eq!(found, expected, "{name}");
        }
        checked += 1;
    }
    assert!(checked > 60);
}

#[test]
fn a_file_cut_short_is_an_error() {
    let folder = Folder::with_data();
    folder.succeed("face.png --smoothed data/baseline.jpg");
    // These end in further pages, notes or padding.
    let has_spare_end = [
        "frames", "overview", "imagej", "ome", "adobe", "credits", "turned", "sparse",
    ];
    for name in folder.files("data") {
        if name.ends_with(".py") || name.ends_with(".xml") {
            continue;
        }
        let bytes = folder.read(&format!("data/{name}"));
        let is_spared = has_spare_end.iter().any(|start| name.starts_with(start));
        let tenths: &[usize] = if is_spared { &[] } else { &[1, 5, 9] };
        for kept in tenths
            .iter()
            .map(|tenths| bytes.len() * tenths / 10)
            .chain([30])
        {
            let error = Reader::new().decode(bytes[..kept].to_vec()).err();
            let message = error
                .unwrap_or_else(|| panic!("{name} is read from {kept} bytes"))
                .to_string();
            assert!(!message.contains("unsupported"), "{name}: {message}");
        }
    }
}

#[test]
fn a_header_that_its_file_cannot_fill_is_refused_before_decoding() {
    let mut png = Vec::new();
    let mut writer = png::Encoder::new(&mut png, 15000, 15000)
        .write_header()
        .unwrap();
    writer
        .write_chunk(png::chunk::IDAT, &[120, 1, 0, 0])
        .unwrap();
    drop(writer);
    for bytes in [png, b"P6 15000 15000 255 abc".to_vec()] {
        assert!(
            Reader::new()
                .decode(bytes)
                .unwrap_err()
                .to_string()
                .contains("cut short")
        );
    }
}

#[test]
fn a_sound_file_with_a_feature_that_is_not_read_is_called_unsupported() {
    let folder = Folder::with_data();
    let changed = |name: &str, old: &[u8], new: &[u8]| {
        let mut bytes = folder.read(name);
        let start = bytes
            .windows(old.len())
            .position(|window| window == old)
            .unwrap();
        bytes[start..][..new.len()].copy_from_slice(new);
        bytes
    };
    let compression = b"\x03\x01\x03\0\x01\0\0\0";
    let cases = [
        (
            changed(
                "data/lzma.tif",
                compression,
                &[compression, &b"\x06\0"[..]].concat(),
            ),
            "old-style JPEG",
        ),
        (
            changed("data/lossy-exif2.jpg", b"\xFF\xC0", b"\xFF\xC9"),
            "arithmetic coding",
        ),
        (
            changed("data/bare.j2k", b"\xFF\x51\0\x2F", b"\xFF\x51\0\x2F\x40"),
            "high-throughput",
        ),
        (changed("data/lossy-turned.heic", b"hvc1", b"vvc1"), "vvc1"),
    ];
    for (bytes, feature) in cases {
        let message = Reader::new().decode(bytes).unwrap_err().to_string();
        assert!(
            message.contains(feature) && message.contains("is unsupported"),
            "{message}"
        );
        assert!(!message.contains("damaged"), "{message}");
    }
}

#[test]
fn files_that_follow_one_another_are_pages() {
    let folder = Folder::new();
    face().fliph().save(folder.path("other.png")).unwrap();
    for format in ["png", "jpg", "ppm", "bmp", "webp", "tif", "npy"] {
        folder.succeed(&format!(
            "face.png other.png --max-steps 0 --smoothed frames/{{name}}.{format}"
        ));
        let frames = ["face", "other"].map(|name| folder.read(&format!("frames/{name}.{format}")));
        let [first, second] = frames
            .clone()
            .map(|frame| Reader::new().decode(frame).unwrap());
        let (image, warnings) = Reader::new().decode(frames.concat()).unwrap();
        assert!(
            image == first.0 && first.1.is_empty() && warnings.len() == 1,
            "{format}"
        );
        let page = |number: usize| {
            Reader::new()
                .page(number.try_into().unwrap())
                .decode(frames.concat())
        };
        assert_eq!(page(2).unwrap(), second, "{format}");
        assert!(
            page(3).unwrap_err().to_string().contains("has 2"),
            "{format}"
        );
    }
    folder.write("video", folder.read("face.png").repeat(3));
    let video = std::fs::File::open(folder.path("video")).unwrap();
    let run = finish(folder.command("- -o out.png").stdin(video));
    assert!(run.stderr.contains("standard input: it has several frames"));
}

#[test]
fn a_picture_that_a_phone_appends_to_its_photo_is_no_page() {
    let folder = Folder::with_data();
    let photo = [
        folder.read("data/credits.jpg"),
        folder.read("data/lossy-progressive.jpg"),
    ];
    assert_eq!(Reader::new().decode(photo.concat()).unwrap().1, [""; 0]);
}

#[test]
fn samples_keep_their_stored_units_and_show_as_they_did() {
    let folder = Folder::with_data();
    let shown = |name: &str| {
        folder.succeed(&format!("data/{name} --max-steps 0 --smoothed copy.tif"));
        folder.succeed("copy.tif --max-steps 0 --smoothed shown.png");
        folder.image("shown.png").into_luma16()[(0, 0)].0[0]
    };
    // The first pixel is half of the full scale, rounded down.
    assert_eq!(shown("nibbles.tif"), 7 * 17 * 257);
    assert_eq!(shown("white-deep.tif"), 65535 - 32767);
    folder.succeed("data/twelve.pgm --max-steps 0 --smoothed copy.pgm");
    assert_eq!(
        read(folder.path("copy.pgm")).samples::<u16>().unwrap()[0],
        2047
    );
    assert!(String::from_utf8_lossy(&folder.read("copy.pgm")[..40]).contains("4095"));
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
    assert!(
        run.stderr
            .contains("a.ppm: transparent pixels are laid on white")
    );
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
    folder.write("camera.jpg", b"\0\0\0\x18ftypcrx \0\0\0\0crx isom");
    folder.write("bomb.ppm", b"P6 40000 40000 255 ");
    folder.refuse("camera.jpg -o a.png", 1, "camera RAW is unsupported");
    for name in [
        "lossy-grid.avif",
        "lossy-turned.heic",
        "alpha.jp2",
        "alpha.jxl",
    ] {
        folder.refuse(
            &format!("data/{name} --max-pixels 300 -o a.png"),
            1,
            "over the limit",
        );
    }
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

/// Encodes one row of 16-bit RGB greys as a PNG, with an ICC profile and a `cICP` chunk if given.
fn grey_row_png(greys: &[u16], profile: Option<Vec<u8>>, code_points: Option<[u8; 4]>) -> Vec<u8> {
    let mut info = png::Info::with_size(greys.len() as u32, 1);
    (info.color_type, info.bit_depth) = (png::ColorType::Rgb, png::BitDepth::Sixteen);
    info.icc_profile = profile.map(Into::into);
    let mut bytes = Vec::new();
    let encoder = png::Encoder::with_info(&mut bytes, info).unwrap();
    let mut writer = encoder.write_header().unwrap();
    if let Some(code_points) = code_points {
        writer.write_chunk(png::chunk::cICP, &code_points).unwrap();
    }
    let pixels = greys.iter().flat_map(|grey| grey.to_be_bytes().repeat(3));
    writer.write_image_data(&Vec::from_iter(pixels)).unwrap();
    drop(writer);
    bytes
}

/// Decodes a 16-bit RGB file, and returns the high byte of each sample.
fn rgb_levels(bytes: Vec<u8>) -> Vec<u16> {
    let (image, _) = Reader::new().decode(bytes).unwrap();
    let level = |&value: &u16| value >> 8;
    image.samples().unwrap().iter().map(level).collect()
}

#[test]
fn an_hdr_profile_with_no_colorants_is_tone_mapped() {
    // Greys of 0, 26, 100, 203 and 1,000 nits, by the formula of SMPTE ST 2084.
    let signals = [0.0, 26.0, 100.0, 203.0, 1000.0].map(|nits: f64| {
        let light = (nits / 1e4).powf(0.159_301_757_812_5);
        let ratio = (0.835_937_5 + 18.851_562_5 * light) / (1.0 + 18.6875 * light);
        (ratio.powf(78.843_75) * 65535.0).round() as u16
    });
    let expected = [0, 100, 186, 232, 252].map(|grey| [grey; 3]).concat();
    // BT.2020, Display P3, and unspecified.
    for primaries in [9, 12, 2] {
        let mut profile = vec![0; 128];
        profile[..4].copy_from_slice(&156u32.to_be_bytes());
        profile[8..24].copy_from_slice(b"\x04\x40\0\0mntrRGB XYZ ");
        profile[36..40].copy_from_slice(b"acsp");
        // A table of one tag, which has 12 bytes at offset 144.
        profile.extend(b"\0\0\0\x01cicp\0\0\0\x90\0\0\0\x0Ccicp\0\0\0\0");
        profile.extend([primaries, 16, 0, 1]);
        let png = grey_row_png(&signals, Some(profile), None);
        let found = rgb_levels(png);
        let is_close = found
            .iter()
            .zip(&expected)
            .all(|(a, b)| a.abs_diff(*b) <= 1);
        assert!(is_close, "{primaries}: {found:?}");
    }
}

#[test]
fn a_narrow_range_png_is_stretched_to_the_full_range() {
    let greys = [4, 16, 89, 235, 250].map(|level| level * 256);
    let read = |is_full| rgb_levels(grey_row_png(&greys, None, Some([1, 13, 0, is_full])));
    assert_eq!(read(0), [0, 0, 85, 255, 255].map(|grey| [grey; 3]).concat());
    assert_eq!(
        read(1),
        [4, 16, 89, 235, 250].map(|grey| [grey; 3]).concat()
    );
}

#[test]
fn every_frame_of_a_narrow_range_animation_is_stretched() {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, 2, 1);
    encoder.set_animated(2, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    writer
        .write_chunk(png::chunk::cICP, &[1, 13, 0, 0])
        .unwrap();
    writer.write_image_data(&[16, 235]).unwrap();
    writer.write_image_data(&[235, 89]).unwrap();
    drop(writer);
    let mut pages = Reader::new().open_stream(&bytes[..]).unwrap();
    assert_eq!(pages.read(1).unwrap().0.samples::<u8>().unwrap(), [0, 255]);
    let second = pages.read(2).unwrap().0;
    assert_eq!(second.samples::<u8>().unwrap(), [255, 255, 255, 85, 85, 85]);
}

#[test]
fn npy_headers_are_read_in_each_spelling_and_order() {
    let read = |version: u8, header: &str, data: &[u8], bands: &[usize]| {
        let len = (header.len() as u32).to_le_bytes();
        let len = &len[..if version == 1 { 2 } else { 4 }];
        let bytes = [
            b"\x93NUMPY",
            &[version, 0][..],
            len,
            header.as_bytes(),
            data,
        ]
        .concat();
        Reader::new().bands(bands).decode(bytes).map(|read| read.0)
    };
    let header = r#"{"shape":(2,2),"fortran_order":True,"descr":">u2"}"#;
    let image = read(2, header, &[0, 1, 0, 2, 0, 3, 1, 0], &[]).unwrap();
    assert_eq!(image.samples::<u16>().unwrap(), [1, 3, 2, 256]);

    let header = "{'descr': '<f2', 'fortran_order': False, 'shape': (1, 2), }\n";
    let image = read(1, header, &[0, 0x3C, 0, 0xC0], &[]).unwrap();
    assert_eq!(image.samples::<f32>().unwrap(), [1.0, -2.0]);

    // Each value is its own position in the file.
    let data = Vec::from_iter((0..600u16).flat_map(u16::to_le_bytes));
    for (order, expected) in [("False", [1, 299, 301, 599]), ("True", [2, 598, 3, 599])] {
        let header = format!("{{'descr': '<u2', 'fortran_order': {order}, 'shape': (2, 1, 300)}}");
        let image = read(1, &header, &data, &[2, 300]).unwrap();
        assert_eq!(image.samples::<u16>().unwrap(), expected);
    }

    let header = "{'descr': [('x', '<u2')], 'fortran_order': False, 'shape': (1, 1)}";
    let message = read(1, header, &[0, 0], &[]).unwrap_err().to_string();
    assert!(
        message.contains("save it as integers or floats"),
        "{message}"
    );
}
