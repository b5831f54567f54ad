//! What a photo carries into the pictures that are made from it.

use image::ImageDecoder;
use image::metadata::Orientation;

use crate::common::*;

const CREDITS: [&str; 5] = [
    "Kamera AG",
    "Modell 3",
    "The artist",
    "CC0 1.0",
    "2024:05:06 07:08:09",
];

fn png_density(folder: &Folder, name: &str) -> [u32; 2] {
    let reader = png::Decoder::new(std::io::Cursor::new(folder.read(name)))
        .read_info()
        .unwrap();
    let density = reader.info().pixel_dims.unwrap();
    assert_eq!(density.unit, png::Unit::Meter);
    [density.xppu, density.yppu]
}

#[test]
fn credits_and_resolution_reach_each_format_and_the_position_does_not() {
    let folder = Folder::with_data();
    for source in ["jpg", "png", "webp", "heic"] {
        assert!(
            folder
                .text(&format!("data/credits.{source}"))
                .contains("secret-datum")
        );
        for format in ["jpg", "png", "webp", "tif"] {
            let name = format!("out.{format}");
            folder.succeed(&format!("data/credits.{source} -o {name}"));
            folder.succeed(&format!("{name} --outlines again.png"));
            for text in [folder.text(&name), folder.text("again.png")] {
                assert!(
                    CREDITS.iter().all(|credit| text.contains(credit)),
                    "{source} to {format}"
                );
                assert!(!text.contains("secret-datum") && !text.contains("serial-12345"));
            }
            // It was turned once, and not again.
            assert_eq!(
                folder.image("again.png").width(),
                18,
                "{source} to {format}"
            );
            if source != "heic" {
                // 150 and 300 dots per inch, which the turn has swapped.
                assert_eq!(
                    png_density(&folder, "again.png"),
                    [5906, 11811],
                    "{source} to {format}"
                );
            }
        }
    }
    let reader = image::ImageReader::open(folder.path("out.jpg")).unwrap();
    assert_eq!(
        reader.into_decoder().unwrap().orientation().unwrap(),
        Orientation::NoTransforms
    );
}

#[test]
fn a_microscopes_pixel_size_reaches_pictures_and_labels() {
    let folder = Folder::with_data();
    folder.succeed("data/microns.tif -o out.tif --labels labels.tif");
    for name in ["out.tif", "labels.tif"] {
        assert!(folder.text(name).contains("unit=um"));
        folder.succeed(&format!("{name} --outlines shown.png"));
        assert_eq!(png_density(&folder, "shown.png"), [4_000_000; 2]);
    }
}

#[test]
fn a_nominal_resolution_measures_nothing_and_survives_resizing() {
    use image::codecs::jpeg::{JpegEncoder, PixelDensity, PixelDensityUnit};
    let folder = Folder::new();
    let photo = face().crop_imm(0, 0, 100, 74);
    // 144 dpi is a real size, although halving the image makes it 72.
    for (dots, unit, is_nominal, resized_per_metre) in [
        (72, PixelDensityUnit::Inches, true, 2835),
        (96, PixelDensityUnit::Inches, true, 3780),
        (28, PixelDensityUnit::Centimeters, true, 2800),
        (144, PixelDensityUnit::Inches, false, 2835),
    ] {
        let mut bytes = Vec::new();
        let mut encoder = JpegEncoder::new(&mut bytes);
        let density = (dots, dots);
        encoder.set_pixel_density(PixelDensity { density, unit });
        encoder.encode_image(&photo.to_rgb8()).unwrap();
        folder.write("photo.jpg", bytes);
        folder.succeed("photo.jpg --resize 50 -o small.png --stats s.csv");
        assert_eq!(png_density(&folder, "small.png"), [resized_per_metre; 2]);
        assert_eq!(folder.text("s.csv").contains("physical_area"), !is_nominal);
    }
}
