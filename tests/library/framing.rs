//! A cut-out within a margin and on a canvas, and its matte.

use modeseek::{Options, Pipeline, Raster};

use crate::common::*;

const RED: [u8; 3] = [200, 30, 30];

/// A pipeline on a red rectangle of 60×30 pixels that lies off the centre of a transparent image.
fn framed(flags: &str) -> modeseek::Result<Pipeline> {
    let pixel = |x, y| match (10..70).contains(&x) && (50..80).contains(&y) {
        true => [RED[0], RED[1], RED[2], 255],
        false => [0, 255, 0, 0],
    };
    let mut options = Options::new().keep_stroke(200.0, &[[50, 50]])?;
    for (name, text) in flags.split(' ').filter_map(|flag| flag.split_once('=')) {
        options = options.set(name, text)?;
    }
    Pipeline::new(draw(120, 90, pixel).with_last_band_as_alpha()?, &options)
}

#[test]
fn the_object_is_centred_within_its_margin_and_only_ever_reduced() {
    for (flags, [width, height], [left, top, right, bottom]) in [
        ("trim=true", [60, 30], [0, 0, 60, 30]),
        ("trim=true margin=5", [70, 40], [5, 5, 65, 35]),
        ("trim=true margin=10%", [72, 42], [6, 6, 66, 36]),
        ("canvas=200x100", [200, 100], [70, 35, 130, 65]),
        ("canvas=50x50 margin=10%", [50, 50], [5, 15, 45, 35]),
        ("canvas=100×20 margin=25%", [100, 20], [40, 5, 60, 15]),
        ("canvas=1,1", [1, 1], [0, 0, 1, 1]),
    ] {
        let is_inside = |x, y| (left..right).contains(&x) && (top..bottom).contains(&y);
        let alpha = draw(width, height, |x, y| [255 * u8::from(is_inside(x, y))]);
        let pipeline = framed(flags).unwrap();
        assert_eq!(pipeline.matte().unwrap(), alpha, "{flags}");
        assert_eq!(
            pipeline.cutout_picture().unwrap().alpha::<u8>(),
            alpha.samples()
        );

        let on_white = framed(&format!("{flags} background=white")).unwrap();
        let expected = draw(
            width,
            height,
            |x, y| if is_inside(x, y) { RED } else { [255; 3] },
        );
        assert_eq!(on_white.cutout_picture().unwrap(), expected, "{flags}");
        assert_eq!(on_white.matte().unwrap(), alpha);
    }
}

#[test]
fn a_reduced_photo_of_floats_has_no_nan_and_an_8_bit_matte() {
    let image = Raster::from(image::DynamicImage::from(face().into_rgb32f()));
    let options = Options::new().keep_stroke(40.0, &[[50, 60]]).unwrap();
    let pipeline = Pipeline::new(image, &options.canvas(40, 30).unwrap()).unwrap();
    let picture = pipeline.cutout_picture().unwrap();
    assert!(
        picture
            .samples::<f32>()
            .unwrap()
            .iter()
            .all(|value| value.is_finite())
    );
    let matte = pipeline.matte().unwrap().into_samples::<u8>().unwrap();
    assert_eq!([matte[0], matte[15 * 40 + 20]], [0, 255]);
}

#[test]
fn a_frame_that_cannot_be_made_is_refused() {
    for (flags, words) in [
        ("margin=5", "`trim` or `canvas`"),
        ("canvas=100x40 margin=20", "no room"),
        ("canvas=100", "a width and a height"),
        ("canvas=0x5", "from 1 to"),
        ("trim=true margin=0.08", "a percentage"),
        ("trim=true margin=nan%", "from 0 to 100"),
    ] {
        let message = framed(flags).map(drop).unwrap_err().to_string();
        assert!(message.contains(words), "{flags}: {message}");
    }
}
