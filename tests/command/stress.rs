//! Damaged files and random command lines. `STRESS_CASES` sets how many.

use rand::prelude::*;

use crate::common::*;

fn cases() -> u64 {
    std::env::var("STRESS_CASES").map_or(400, |cases| cases.parse().unwrap())
}

#[test]
fn a_damaged_file_is_read_or_refused() {
    let (folder, rng) = (Folder::with_data(), &mut StdRng::seed_from_u64(1));
    let names: Vec<_> = folder
        .files("data")
        .into_iter()
        .filter(|name| !name.ends_with(".npy"))
        .collect();
    for case in 0..cases() {
        let name = names.choose(rng).unwrap();
        let mut bytes = folder.read(&format!("data/{name}"));
        for _ in 0..rng.random_range(1..5) {
            // Headers and descriptions lie at the ends.
            let depth = rng.random_range(0..bytes.len().min(500));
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
        .filter(|name| !name.ends_with("py"))
        .collect();
    for _ in 0..cases() / 3 {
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
