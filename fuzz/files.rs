//! Fuzzes the readers. Any bytes, taken as an image or as a sidecar, must be either read or refused
//! with an error. An image that is read must also survive being written and read again.

#![no_main]

use modeseek::io::{Content, Output, Reader};
use modeseek::{Options, Pipeline};

/// Size limit for the reader, which keeps each run short.
const MOST_PIXELS: u64 = 10_000;
/// A valid image of one pixel, beside which a fuzzed sidecar is put.
const PLAIN_IMAGE: &[u8] = b"P5 1 1 255 x";
/// A valid world file, without which a fuzzed `.prj` would not be read.
const PLAIN_WORLD: &[u8] = b"1 0 0 -1 0 0";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = std::env::temp_dir().join(format!("modeseek-fuzz-{}", std::process::id()));
    let reader = Reader::new().max_pixels(MOST_PIXELS);
    // No image format starts with one of these bytes, so they select a kind of sidecar.
    let sidecar = match bytes.first() {
        Some(b'<') => Some("a.pgm.aux.xml"),
        Some(b'0'..=b'9') => Some("a.wld"),
        Some(b' ') => Some("a.prj"),
        _ => None,
    };
    let read = match sidecar {
        None => reader.decode(bytes.to_vec()),
        Some(name) => {
            std::fs::remove_dir_all(&folder).ok();
            std::fs::create_dir_all(&folder).unwrap();
            for (name, bytes) in [
                ("a.pgm", PLAIN_IMAGE),
                ("a.wld", PLAIN_WORLD),
                (name, bytes),
            ] {
                std::fs::write(folder.join(name), bytes).unwrap();
            }
            reader.read(folder.join("a.pgm"))
        }
    };
    let Ok((image, _warnings)) = read else {
        return;
    };

    let pipeline = Pipeline::new(image, &Options::new().max_steps(0)).unwrap();
    let output = |name: &str, content| Output::new(folder.join(name), content).unwrap();
    output("out.geojson", Content::Polygons)
        .save(&pipeline)
        .unwrap();
    for name in ["out.tif", "out.png"] {
        let output = output(name, Content::Outlines);
        if output.save(&pipeline).is_ok() {
            Reader::new().read(output.path()).unwrap();
        }
    }
});
