//! The preset for denoising, on noise of a known strength.

use modeseek::{Options, Preset, Raster};

use crate::common::*;

/// Returns by how many decibels denoising brings a photo closer to the truth, if its noise in each
/// band is the mean of white noise over squares of this `side`.
fn gain(side: usize) -> f64 {
    let truth = photo("astronaut").crop_imm(130, 30, 200, 200).into_bytes();
    let rng = &mut seeded(1);
    let white = Vec::from_iter((0..3 * 210 * 210).map(|_| gauss(rng)));
    let noisy = draw(200, 200, |x, y| {
        [0, 1, 2].map(|band| {
            let square = (0..side * side)
                .map(|at| white[3 * (210 * (y + at / side) + x + at % side) + band]);
            let noise = 8.0 * square.sum::<f64>() / side as f64;
            (f64::from(truth[3 * (200 * y + x) + band]) + noise).round() as u8
        })
    });
    let error = |image: &Raster| -> f64 {
        let pairs = image.samples::<u8>().unwrap().iter().zip(&truth);
        pairs.map(|(&a, &b)| f64::from(a.abs_diff(b)).powi(2)).sum()
    };
    let denoised =
        modeseek::smooth(noisy.clone(), &Options::new().preset(Preset::Denoise)).unwrap();
    10.0 * (error(&noisy) / error(&denoised)).log10()
}

#[test]
fn white_noise_and_blotchy_noise_are_both_reduced() {
    let gains = [1, 3].map(gain);
    assert!(gains[0] > 4.5 && gains[1] > 2.5, "{gains:?}");
}

#[test]
fn pixels_with_no_data_affect_no_other_pixel() {
    let denoised = |hidden: u8| {
        let rng = &mut seeded(2);
        let is_hidden = |x: usize, y: usize| (x + 2 * y) % 23 < 5;
        let image = draw(61, 47, |x, y| {
            let noisy = [0; 3].map(|_| (100.0 + 6.0 * gauss(rng)) as u8);
            if is_hidden(x, y) { [hidden; 3] } else { noisy }
        });
        let valid = Vec::from_iter((0..61 * 47).map(|pixel| !is_hidden(pixel % 61, pixel / 61)));
        modeseek::smooth(
            image.with_mask(valid).unwrap(),
            &Options::new().preset(Preset::Denoise),
        )
        .unwrap()
    };
    assert!(denoised(0) == denoised(110));
}
