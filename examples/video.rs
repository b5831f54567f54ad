//! Smooths raw RGB frames from standard input to standard output, with no copy in between:
//!
//! ```sh
//! ffmpeg -i in.mp4 -f rawvideo -pix_fmt rgb24 -s 1920x1080 - \
//!     | cargo run --release --example video -- 1920 1080 \
//!     | ffmpeg -f rawvideo -pix_fmt rgb24 -s 1920x1080 -i - out.mp4
//! ```
//!
//! That line is the bare minimum. The recipe in `docs/video.md` also keeps timing, sound and colours.

use std::error::Error;
use std::io::{BufRead, Read, Write};
use std::time::Instant;

use modeseek::{Frame, FrameFilter, FrameMut, Options};

const BANDS: usize = 3;

fn main() -> Result<(), Box<dyn Error>> {
    let numbers = std::env::args().skip(1).map(|word| word.parse());
    let [width, height] = numbers.collect::<Result<Vec<usize>, _>>()?[..] else {
        return Err("give the width and the height of the frames".into());
    };
    let mut filter = FrameFilter::new(Options::new().fast(true));
    let mut input = vec![0u8; width * height * BANDS];
    let mut output = input.clone();
    let mut source = std::io::stdin().lock();
    let mut frames = 0;
    let start = Instant::now();
    while !source.fill_buf()?.is_empty() {
        source.read_exact(&mut input)?;
        let frame = Frame::new(width, height, BANDS, &input)?;
        filter.smooth(frame, FrameMut::new(width, height, BANDS, &mut output)?)?;
        std::io::stdout().write_all(&output)?;
        frames += 1;
    }
    let rate = f64::from(frames) / start.elapsed().as_secs_f64();
    eprintln!("{frames} frames, {rate:.1} a second");
    Ok(())
}
