//! Any bytes, as an image or as a side file, must be read or refused. What is read must be
//! written and read again.

#![no_main]

use modeseek::io::{Content, Output, Reader};
use modeseek::{Options, Regions};

const MOST_PIXELS: u64 = 10_000;
const PLAIN_IMAGE: &[u8] = b"P5 1 1 255 x";
const PLAIN_WORLD: &[u8] = b"1 0 0 -1 0 0";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = std::env::temp_dir().join(format!("modeseek-fuzz-{}", std::process::id()));
    let reader = Reader::new().max_pixels(MOST_PIXELS);
    // No image starts with one of these.
    let side_file = match bytes.first() {
        Some(b'<') => Some("a.pgm.aux.xml"),
        Some(b'0'..=b'9') => Some("a.wld"),
        Some(b' ') => Some("a.prj"),
        _ => None,
    };
    let read = match side_file {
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

    let result = modeseek::segment(&image, &Options::new().max_steps(0)).unwrap();
    let regions = Regions::new(&image, result.labels()).unwrap();
    let output = |name: &str, content| Output::new(folder.join(name), content).unwrap();
    output("out.geojson", Content::Polygons)
        .write_polygons(&regions, None)
        .unwrap();
    for name in ["out.tif", "out.png"] {
        let output = output(name, Content::Outlines);
        if output.write_outlines(&regions).is_ok() {
            Reader::new().read(output.path()).unwrap();
        }
    }
});
