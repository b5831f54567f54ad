//! Clusters the galaxy velocities: `cargo run --example cluster_points`.

use modeseek::shift::profile::Gaussian;
use modeseek::shift::{Bandwidth, MeanShift, Points};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let velocities: Vec<f64> = include_str!("../samples/galaxies.txt")
        .lines()
        .map(str::parse)
        .collect::<Result<_, _>>()?;
    let method = MeanShift::new()
        .profile(Gaussian)
        .bandwidth(Bandwidth::uniform(1000.0)?)
        .accelerated(true);
    for mode in method.fit(&Points::new(1, velocities)?)?.modes() {
        println!(
            "{:2} galaxies around {:5.0} km/s",
            mode.support(),
            mode.position()[0]
        );
    }
    Ok(())
}
