//! Damaged files and random command lines. `STRESS_CASES` sets how many.

use rand::prelude::*;

use crate::common::*;

fn cases() -> u64 {
    std::env::var("STRESS_CASES").map_or(900, |cases| cases.parse().unwrap())
}

#[test]
fn a_damaged_file_is_read_or_refused() {
    let (folder, rng) = (Folder::with_data(), &mut StdRng::seed_from_u64(1));
    let names: Vec<_> = folder
        .files("data")
        .into_iter()
        .filter(|name| !name.ends_with("py") && !name.ends_with(".xml"))
        .collect();
    for case in 0..cases() {
        let name = names.choose(rng).unwrap();
        let mut bytes = folder.read(&format!("data/{name}"));
        for _ in 0..rng.random_range(1..5) {
            // Headers and descriptions lie at the ends.
            let reach = if rng.random_bool(0.7) {
                500
            } else {
                usize::MAX
            };
            let depth = rng.random_range(0..bytes.len().min(reach));
            let index = if rng.random_bool(0.7) {
                depth
            } else {
                bytes.len() - 1 - depth
            };
            bytes[index] = *[0, 1, 0xFF, b'9', rng.random()].choose(rng).unwrap();
        }
        folder.write(format!("in/{case}-{name}.png"), bytes);
    }
    let run = folder.run(
        "in -q -s 2 --max-pixels 100000 -o out/{name}.tif --polygons out/{name}.geojson --report -",
    );
    assert_eq!(
        (run.status, json_lines(&run.stdout).len() as u64),
        (1, cases())
    );
    let panics: Vec<_> = run
        .stderr
        .lines()
        .filter(|line| line.contains("could not be processed"))
        .collect();
    assert!(panics.is_empty(), "{panics:#?}");
}

#[test]
fn any_mix_of_options_succeeds_or_says_why_not() {
    let (folder, rng) = (Folder::with_data(), &mut StdRng::seed_from_u64(2));
    let options = [
        "-s 256",
        "-r 1e-300",
        "-m 99999999999",
        "-n 3",
        "--merge-by objects",
        "--colors 1",
        "--simplify 1e9",
        "--space luv",
        "--bands 2,1",
        "--page 2",
        "--nodata -3.4e38",
        "--mask data/bilevel.tif",
        "--kernel gaussian",
        "--fast",
        "--resize 3",
        "--detail auto",
        "--tolerance 0",
        "--stats o/{name}.json",
        "--polygons o/{name}.svg",
        "--labels l/",
        "--outlines o/{name}.gif",
        "--smoothed o/{name}.pnm",
    ];
    let names: Vec<_> = folder
        .files("data")
        .into_iter()
        .filter(|name| !name.ends_with("py") && !name.ends_with(".xml"))
        .collect();
    for _ in 0..cases() / 6 {
        let chosen: Vec<_> = options.choose_multiple(rng, 4).copied().collect();
        let (name, format) = (
            names.choose(rng).unwrap(),
            ["png", "tif", "jpg", "webp", "bmp", "npy"]
                .choose(rng)
                .unwrap(),
        );
        let line = format!("data/{name} -o out.{format} {}", chosen.join(" "));
        let run = folder.run(&line);
        let is_clear =
            run.stderr.contains(&name[..]) && !run.stderr.contains("could not be processed");
        assert!(run.status <= 1 && is_clear, "{line}: {}", run.stderr);
    }
}

#[test]
fn a_damaged_side_file_is_read_or_refused() {
    let folder = Folder::with_data();
    let rng = &mut StdRng::seed_from_u64(3);
    let picture = folder.read("data/map-sidecar.png");
    let pam = folder.text("data/map-sidecar.png.aux.xml");
    let system = &pam[pam.find("PROJCS").unwrap()..pam.find("</SRS>").unwrap()];
    let sound = [
        ("png.aux.xml", &*pam),
        ("prj", system),
        ("pgw", "1\n0\n0\n-1\n5\n5\n"),
    ];
    let count = cases() / 3;
    for case in 0..count {
        folder.write(format!("in/{case}.png"), &picture);
        // The .aux.xml would hide the other two.
        let sides = if rng.random() {
            &sound[..1]
        } else {
            &sound[1..]
        };
        for (extension, text) in sides {
            let mut bytes = text.as_bytes().to_vec();
            for _ in 0..rng.random_range(0..3) {
                *bytes.choose_mut(rng).unwrap() = *b"[](),\"<>e-9 \n\xE9\0".choose(rng).unwrap();
            }
            folder.write(format!("in/{case}.{extension}"), bytes);
        }
    }
    let run = folder.run("in -q -s 1 -o out/{name}.tif --polygons out/{name}.geojson --report -");
    assert_eq!(
        json_lines(&run.stdout).len() as u64,
        count,
        "{}",
        run.stderr
    );
    assert!(
        !run.stderr.contains("could not be processed"),
        "{}",
        run.stderr
    );
}
