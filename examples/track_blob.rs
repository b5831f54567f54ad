//! Follows a bright blob through frames: `cargo run --example track_blob`.
//!
//! The samples are the pixel positions, and their weights are the frame's brightness.

use modeseek::shift::{Bandwidth, MeanShift, Points};

const SIDE: usize = 80;

fn main() -> modeseek::Result<()> {
    let positions: Vec<f64> = (0..SIDE * SIDE)
        .flat_map(|pixel| [(pixel % SIDE) as f64, (pixel / SIDE) as f64])
        .collect();
    let (pixels, method) = (
        Points::new(2, positions)?,
        MeanShift::new().bandwidth(Bandwidth::uniform(10.0)?),
    );
    let mut tracked = vec![60.0, 40.0];
    for frame in 0..12 {
        let (sin, cos) = (f64::from(frame) * 0.3).sin_cos();
        let (x, y) = (40.0 + 22.0 * cos, 40.0 + 22.0 * sin);
        let brightness: Vec<f64> = pixels
            .iter()
            .map(|p| 0.02 + (-(p[0] - x).hypot(p[1] - y).powi(2) / 18.0).exp())
            .collect();
        let density = method.density(&pixels.clone().with_weights(brightness)?)?;
        tracked = density.climb(&tracked)?.finish().position().to_vec();
        println!(
            "frame {frame:2}: blob at ({x:4.1}, {y:4.1}), tracked at ({:4.1}, {:4.1})",
            tracked[0], tracked[1]
        );
    }
    Ok(())
}
