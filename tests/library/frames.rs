//! Borrowed frames, mode positions, and progress for each call.

use image::{DynamicImage, RgbImage, RgbaImage};
use modeseek::{
    ErrorKind, Frame, FrameFilter, FrameMut, Options, Pipeline, Progress, Raster, Space,
};

use crate::common::{draw, face, photo};

fn ways() -> [Options; 4] {
    [
        Options::new(),
        Options::new().fast(true),
        Options::new().space(Space::Raw).fast(true),
        Options::new().range(0.5).unwrap().space(Space::Luv),
    ]
}

#[test]
fn frames_give_the_bytes_of_the_short_calls() {
    let first = face().to_rgb8();
    let second = photo("astronaut").crop_imm(180, 110, 101, 135).to_rgb8();
    for options in ways() {
        let mut filter = FrameFilter::new(options.clone());
        let mut smoothed = RgbImage::new(101, 135);
        let mut labels = vec![0; 101 * 135];
        let mut settled = options;
        for frame in [&first, &second] {
            let expected = modeseek::segment(DynamicImage::from(frame.clone()), &settled).unwrap();
            settled = settled.settings(expected.pipeline().settings());
            filter.smooth(frame, &mut smoothed).unwrap();
            let count = filter.label(frame, &mut labels).unwrap();

            let samples = expected
                .pipeline()
                .smoothed()
                .unwrap()
                .into_samples::<u8>()
                .unwrap();
            assert_eq!(smoothed.as_raw(), &samples);
            assert_eq!(labels, expected.labels().as_slice());
            assert_eq!(count, expected.labels().count());
            assert_eq!(filter.settings(), Some(expected.pipeline().settings()));
        }
    }
}

#[test]
fn a_black_first_frame_sets_no_values() {
    let mut filter = FrameFilter::new(Options::new());
    let mut labels = vec![0; 101 * 135];
    filter.label(&RgbImage::new(101, 135), &mut labels).unwrap();
    filter.label(&face().to_rgb8(), &mut labels).unwrap();
    let expected = Options::new().settle(&face().into()).unwrap();
    assert_eq!(filter.settings(), Some(&expected));
}

#[test]
fn what_lies_between_rows_is_neither_read_nor_written() {
    const STRIDE: usize = 101 * 3 + 7;
    let padded = |samples: &[u8], padding: u8| -> Vec<u8> {
        let rows = samples.chunks(101 * 3);
        rows.flat_map(|row| [row, &[padding; 7]].concat()).collect()
    };
    let input = padded(face().as_bytes(), 255);
    let mut output = vec![77; input.len()];
    let frame = Frame::with_stride(101, 135, 3, STRIDE, &input).unwrap();
    let out = FrameMut::with_stride(101, 135, 3, STRIDE, &mut output).unwrap();
    FrameFilter::new(Options::new()).smooth(frame, out).unwrap();

    let expected = modeseek::smooth(face(), &Options::new()).unwrap();
    assert_eq!(output, padded(expected.samples().unwrap(), 77));
}

#[test]
fn clear_pixels_have_no_data_and_alpha_is_copied() {
    let mut frame = face().to_rgba8();
    for (x, y, pixel) in frame.enumerate_pixels_mut() {
        pixel[3] = (x + y).saturating_sub(40) as u8;
    }
    let mut filter = FrameFilter::new(Options::new());
    let mut smoothed = RgbaImage::new(101, 135);
    filter.smooth(&frame, &mut smoothed).unwrap();

    let expected = modeseek::smooth(DynamicImage::from(frame.clone()), &Options::new()).unwrap();
    let expected = expected.into_image().unwrap().to_rgba8();
    for ((own, input), expected) in smoothed.pixels().zip(frame.pixels()).zip(expected.pixels()) {
        assert_eq!(own, if input[3] == 0 { input } else { expected });
    }
}

#[test]
fn buffers_that_do_not_fit_are_refused() {
    assert!(Frame::with_stride(4, 2, 1, 3, &[0u8; 8]).is_err());
    assert!(Frame::with_stride(4, 2, 1, 5, &[0u8; 8]).is_err());
    assert!(Frame::with_stride(4, 3, 1, usize::MAX, &[0u8; 8]).is_err());
    let mut filter = FrameFilter::new(Options::new());
    let frame = RgbImage::new(4, 2);
    assert!(filter.smooth(&frame, &mut RgbImage::new(2, 4)).is_err());
    assert!(filter.label(&frame, &mut [0; 7]).is_err());
    assert!(filter.label(&RgbImage::new(0, 0), &mut []).is_err());
}

#[cfg(feature = "ndarray")]
#[test]
fn a_window_of_an_array_is_a_frame() {
    use ndarray::{Array3, s};

    let array = Array3::from_shape_vec((135, 101, 3), face().into_bytes()).unwrap();
    let mut smoothed = Array3::<u8>::zeros((60, 50, 3));
    let frame = Frame::try_from(array.slice(s![10..70, 20..70, ..])).unwrap();
    let out = FrameMut::try_from(smoothed.view_mut()).unwrap();
    FrameFilter::new(Options::new()).smooth(frame, out).unwrap();

    let expected = modeseek::smooth(face().crop_imm(20, 10, 50, 60), &Options::new()).unwrap();
    assert_eq!(smoothed.as_slice(), expected.samples());
    assert!(Frame::try_from(array.slice(s![.., ..;2, ..])).is_err());
}

#[test]
fn the_modes_of_a_small_disc_lie_at_its_centre() {
    let is_inside = |x: usize, y: usize| x.abs_diff(30).pow(2) + y.abs_diff(21).pow(2) <= 25;
    let disc = draw(64, 48, |x, y| [if is_inside(x, y) { 200u8 } else { 20 }]);
    for fast in [false, true] {
        let options = Options::new().spatial(12.0).unwrap().fast(fast);
        let plain = modeseek::filter(&disc, &options).unwrap();
        let modes = modeseek::filter(&disc, &options.keep_positions(true)).unwrap();
        assert_eq!(plain.positions(), None);
        assert_eq!(plain.smoothed(), modes.smoothed());
        for (pixel, [x, y]) in modes.positions().unwrap().into_iter().enumerate() {
            let is_far = (x - 30.0).hypot(y - 21.0) > 1.0;
            // In the fast mode, the followers of a leader that stood still stay where they are.
            let may_stay = fast && [x, y] == [pixel % 64, pixel / 64].map(|index| index as f32);
            assert!(!is_inside(pixel % 64, pixel / 64) || !is_far || may_stay);
        }
    }
}

#[test]
fn a_later_call_heeds_its_own_progress() {
    let of_filter = Progress::new();
    let options = Options::new().progress(of_filter.clone());
    let pipeline = Pipeline::new(Raster::from(face()), &options).unwrap();
    pipeline.region_modes().unwrap();
    of_filter.cancel();
    let fresh = pipeline.clone().with_progress(Progress::new());
    assert!(fresh.fine().is_ok());
    assert_eq!(pipeline.tree().unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(fresh.tree().is_ok());
}

#[cfg(feature = "io")]
#[test]
fn an_error_keeps_its_cause() {
    use std::error::Error;

    let error = modeseek::io::Reader::new().read("missing.png").unwrap_err();
    let cause = error.source().unwrap().downcast_ref::<std::io::Error>();
    assert_eq!(cause.unwrap().kind(), std::io::ErrorKind::NotFound);
}
