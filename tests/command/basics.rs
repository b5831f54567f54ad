use image::{GrayImage, Luma};

use crate::common::*;

#[test]
fn one_run_writes_every_output() {
    let folder = Folder::new();
    let run = folder.succeed(
        "face.png -o new/p.png --smoothed s.ppm --labels l.png --outlines o.JPG --report -",
    );
    let expected = modeseek::segment(face(), &modeseek::Options::new()).unwrap();
    assert_eq!(
        folder.image("new/p.png"),
        expected.painted().into_image().unwrap()
    );
    assert_eq!(
        folder.image("s.ppm"),
        expected
            .pipeline()
            .smoothed()
            .unwrap()
            .into_image()
            .unwrap()
    );
    let labels = folder.image("l.png").into_luma16();
    assert!(
        labels.iter().map(|&label| u32::from(label)).eq(expected
            .labels()
            .as_slice()
            .iter()
            .copied())
    );
    assert_eq!(folder.image("o.JPG").width(), 101);
    assert_eq!(
        json_lines(&run.stdout)[0]["regions"],
        expected.labels().count()
    );
    assert!(
        run.stderr
            .starts_with(&format!("face.png: {} regions", expected.labels().count()))
    );
}

#[test]
fn printed_settings_and_every_vector_level_give_the_same_bytes() {
    let folder = Folder::new();
    for space in ["auto", "raw"] {
        let summary = folder
            .succeed(&format!(
                "face.png -o a.png --smoothed a.npy --space {space}"
            ))
            .stderr;
        let settings = unquoted(summary.split(['(', ')']).nth(1).unwrap());
        for level in ["avx512", "avx2", "sse4", "sse2", "neon", "scalar"] {
            let mut command = folder.command(&format!(
                "face.png -q -j 3 -o b.png --smoothed b.npy {settings}"
            ));
            assert_eq!(finish(command.env("MODESEEK_SIMD", level)).stderr, "");
            assert!(
                folder.read("a.png") == folder.read("b.png")
                    && folder.read("a.npy") == folder.read("b.npy")
            );
        }
    }
}

#[test]
fn labels_past_16_bits_fit_npy_and_not_png() {
    let folder = Folder::new();
    GrayImage::from_fn(257, 257, |x, y| Luma([(x + y) as u8 % 2 * 255]))
        .save(folder.path("board.png"))
        .unwrap();
    folder.refuse("board.png -m 1 -r 8 --labels l.png", 1, ".npy");
    folder.succeed("board.png -m 1 -r 8 --labels l.npy");
    assert_eq!(
        folder.npy::<u32>("l.npy"),
        (vec![257, 257], (1..=66_049).collect())
    );
}

#[test]
fn mistakes_are_named_and_leave_no_file() {
    let folder = Folder::new();
    folder.write("text.png", "not a picture");
    for radius in ["0", "-2", "nan"] {
        folder.refuse(
            &format!("face.png -o out.png -s {radius}"),
            2,
            "spatial must be",
        );
        folder.refuse(
            &format!("face.png -o out.png -r {radius}"),
            2,
            "range must be",
        );
    }
    folder.refuse("face.png", 2, "-o out.png");
    folder.refuse("face.png -o out.xyz", 2, "out.xyz");
    folder.refuse("face.png -o out.png --labels l.jpg", 2, ".npy");
    folder.refuse("face.png -o ./face.png", 2, "is an input");
    folder.refuse("missing.png -o out.png", 1, "missing.png");
    folder.refuse("text.png -o out.png", 1, "text.png");
}

#[test]
fn a_range_in_the_wrong_unit_gets_a_warning() {
    let folder = Folder::new();
    assert!(
        folder
            .succeed("face.png -o out.png -r 500")
            .stderr
            .contains("ΔE")
    );
    assert!(
        !folder
            .succeed("face.png -o out.png -r 30")
            .stderr
            .contains("warning")
    );
}

#[test]
fn completions_and_the_manual_name_the_options() {
    for line in ["--completions bash", "--completions zsh", "--man"] {
        assert!(
            String::from_utf8(Folder::new().succeed(line).stdout)
                .unwrap()
                .contains("polygons"),
            "{line}"
        );
    }
}

#[test]
fn the_short_help_fits_one_screen_and_its_examples_work() {
    let folder = Folder::new();
    let [short, long] =
        ["-h", "--help"].map(|flag| String::from_utf8(folder.succeed(flag).stdout).unwrap());
    assert!(short.starts_with("Examples:") && long.starts_with("Examples:"));
    assert!(short.lines().count() < 24 && short.lines().all(|line| line.len() <= 80));
    assert_eq!(folder.run("").stdout, short.as_bytes());
    for flag in short
        .split([' ', '\n'])
        .filter(|word| word.starts_with("--"))
    {
        assert!(long.contains(flag), "{flag}");
    }

    let photo = face().resize_exact(400, 200, image::imageops::FilterType::Nearest);
    photo.save(folder.path("photo.jpg")).unwrap();
    folder.write("photos/a.jpg", folder.read("photo.jpg"));
    let examples = short
        .lines()
        .filter_map(|line| line.strip_prefix("  segment "));
    for example in examples.filter(|line| !line.contains("--view")) {
        folder.succeed(example.split("  ").next().unwrap());
    }
    assert_eq!(folder.files("painted"), ["a.png"]);
}
