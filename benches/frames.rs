//! Measures the fast mode's frames per second at 1080p: `cargo bench --bench frames`.
//!
//! It uses a sample photo, unless the paths of other photos follow `--`.

use std::time::{Duration, Instant};

use image::RgbImage;
use image::imageops::FilterType;
use modeseek::{FrameFilter, Options, Space};

const WIDTH: u32 = 1920;
const HEIGHT: u32 = 1080;
/// Number of times that each task is timed. It is odd, so that the median is one of the times.
const ROUNDS: usize = 21;

/// Returns each task's calls per second, from its median time. The tasks run in turn, so that other
/// load on the machine slows all of them alike.
fn rates<const N: usize>(mut tasks: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut times = [[Duration::ZERO; ROUNDS]; N];
    for round in 0..ROUNDS {
        for (task, times) in tasks.iter_mut().zip(&mut times) {
            let start = Instant::now();
            task();
            times[round] = start.elapsed();
        }
    }
    times.map(|mut times| {
        times
            .select_nth_unstable(ROUNDS / 2)
            .1
            .as_secs_f64()
            .recip()
    })
}

fn main() {
    let mut paths: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with("--"))
        .collect();
    if paths.is_empty() {
        paths.push(concat!(env!("CARGO_MANIFEST_DIR"), "/samples/sunset.jpg").into());
    }
    println!("| photo | `FrameFilter::smooth` | in `raw` | `FrameFilter::label` | `smooth` |");
    println!("| --- | --- | --- | --- | --- |");
    for path in paths {
        let photo = image::open(&path)
            .unwrap()
            .resize_to_fill(WIDTH, HEIGHT, FilterType::Triangle);
        let frame = photo.to_rgb8();
        let options = Options::new().fast(true);
        let smoother = |options: Options| {
            let mut filter = FrameFilter::new(options);
            let mut out = RgbImage::new(WIDTH, HEIGHT);
            let frame = &frame;
            move || filter.smooth(frame, &mut out).unwrap()
        };
        let mut labeller = FrameFilter::new(options.clone());
        let mut labels = vec![0; frame.pixels().len()];
        // The same frame twice in a row would be labelled only once.
        let clip = [frame.clone(), photo.fliph().to_rgb8()];
        let mut clip = clip.iter().cycle();
        let rates = rates([
            &mut smoother(options.clone()),
            &mut smoother(options.clone().space(Space::Raw)),
            &mut || _ = labeller.label(clip.next().unwrap(), &mut labels).unwrap(),
            &mut || _ = modeseek::smooth(&photo, &options).unwrap(),
        ]);
        let name = std::path::Path::new(&path)
            .file_stem()
            .unwrap_or_default()
            .display();
        println!(
            "| {name} | {} |",
            rates.map(|rate| format!("{rate:.1}")).join(" | ")
        );
    }
}
