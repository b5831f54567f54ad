//! `--update`, `--dry-run`, and what `--skip-existing` says of other looks.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use rand::prelude::*;

use crate::common::*;

/// A folder whose `in` holds this many different photos, `0.png` and so on.
fn photos(count: u32) -> Folder {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("in")).unwrap();
    for index in 0..count {
        let photo = face().crop_imm(index, 0, 70, 70);
        photo.save(folder.path(format!("in/{index}.png"))).unwrap();
    }
    folder
}

/// Returns the files that a dry run of `line` would write, and then runs it.
#[track_caller]
fn update(folder: &Folder, line: &str) -> Vec<String> {
    let listed = folder.succeed(&format!("{line} --update --dry-run")).stdout;
    let listed = String::from_utf8(listed).unwrap();
    folder.succeed(&format!("{line} --update"));
    let written = listed
        .lines()
        .filter_map(|line| line.strip_prefix("write   "));
    written.map(|path| path.replace('\\', "/")).collect()
}

#[test]
fn only_what_is_missing_or_has_another_input_is_remade() {
    let folder = photos(3);
    let line = "in -o out/ --stats out/{name}.csv";
    folder.succeed(line);
    let run = folder.succeed(&format!("{line} --update"));
    assert!(run.stderr.contains("0.png: skipped\n"));
    assert!(run.stderr.ends_with("0 done, 3 skipped, 0 failed\n"));

    let changed = |name: &str| folder.path(name).metadata().unwrap().modified().unwrap();
    let before = changed("out/0.png");
    std::fs::remove_file(folder.path("out/0.csv")).unwrap();
    folder.write("in/1.png", folder.read("face.png"));
    folder.write("in/2.png", folder.read("in/2.png"));
    folder.write("in/3.png", folder.read("face.png"));
    let remade = [
        "out/0.csv",
        "out/1.png",
        "out/1.csv",
        "out/3.png",
        "out/3.csv",
    ];
    assert_eq!(update(&folder, line), remade);
    assert!(
        folder.read("out/1.png") == folder.read("out/3.png") && folder.path("out/0.csv").exists()
    );
    assert_eq!(changed("out/0.png"), before);
    assert!(update(&folder, line).is_empty());
}

#[test]
fn the_sidecars_of_the_input_and_of_the_output_count() {
    let (folder, line) = (Folder::new(), "face.png -o a.png");
    folder.succeed(line);
    // The picture has the same bytes wherever it lies on the map.
    for east in [500, 600, 500] {
        folder.write("face.pgw", format!("1\n0\n0\n-1\n{east}\n0\n"));
        assert_eq!(update(&folder, line), ["a.png"]);
    }
    assert!(update(&folder, line).is_empty());
    std::fs::remove_file(folder.path("a.png.aux.xml")).unwrap();
    assert_eq!(update(&folder, line), ["a.png"]);

    let edited = folder.text("a.png.aux.xml").replace("499", "7");
    folder.write("a.png.aux.xml", &edited);
    assert!(
        folder
            .succeed("face.png -o a.png --update")
            .stderr
            .contains("is kept")
    );
    assert_eq!(folder.text("a.png.aux.xml"), edited);
}

#[test]
fn an_option_remakes_the_outputs_that_it_has_an_effect_on() {
    let folder = Folder::new();
    let all = ["a.jpg", "b.png", "c.npy"];
    let check = |flags: &str, expected: &[&str]| {
        let line = format!("face.png -o a.jpg --smoothed b.png --labels c.npy {flags}");
        assert_eq!(update(&folder, &line), expected, "{flags}");
    };
    check("-r 9", &all);
    check("--range 9.0 -j 1 --device auto", &[]);
    check("-r 9 --quality 50", &["a.jpg"]);
    check("-r 9 --quality 50 -n 5", &["a.jpg", "c.npy"]);
    check("-r 9 --quality 50 -n 6", &["a.jpg", "c.npy"]);
    check("--resize 60", &all);
    for colors in ["#000\n#fff", "#000\n#f00"] {
        folder.write("inks.txt", colors);
        check("--resize 60 --palette inks.txt", &["a.jpg"]);
    }
    for edge in [10, 20] {
        let mask = image::GrayImage::from_fn(101, 75, |x, _| [u8::from(x > edge)].into());
        mask.save(folder.path("mask.png")).unwrap();
        check("--mask mask.png", &all);
    }
    check("--mask mask.png", &[]);
}

#[test]
fn each_page_and_each_cut_is_checked() {
    let folder = Folder::with_data();
    let line = "data/frames.gif -n 1,2 -o {cut}-{page}.png --stats {cut}.csv";
    assert_eq!(update(&folder, line).len(), 4);
    assert!(update(&folder, line).is_empty());
    let second = folder.read("1-2.png");
    std::fs::remove_file(folder.path("1-2.png")).unwrap();
    assert_eq!(update(&folder, line), ["1-{page}.png"]);
    assert!(folder.read("1-2.png") == second);
}

#[test]
fn an_edited_output_is_kept_and_named() {
    let folder = photos(2);
    folder.succeed("in -o out/");
    let edited = [folder.read("out/0.png"), b"retouched".into()].concat();
    folder.write("out/0.png", &edited);
    for (flags, counts) in [
        ("", "1 done, 1 skipped"),
        ("--overwrite", "0 done, 2 skipped"),
    ] {
        let shown = folder
            .succeed(&format!("in -o out/ -n 3 --update {flags}"))
            .stderr;
        assert!(
            shown.contains("0.png: it is read-only, edited") && shown.contains(counts),
            "{shown}"
        );
        assert!(folder.read("out/0.png") == edited);
    }
}

#[test]
fn without_its_records_an_output_is_remade() {
    let folder = photos(2);
    let run = |state: &str| {
        let mut command = folder.command("in -o out/ --update");
        finish(command.env("XDG_STATE_HOME", folder.path(state))).stderr
    };
    for (state, counts) in [("one", "2 done"), ("one", "0 done"), ("other", "2 done")] {
        assert!(run(state).contains(counts));
    }
    assert_eq!(
        run("face.png")
            .matches("no record of it can be kept")
            .count(),
        1
    );
}

#[test]
fn skip_existing_counts_the_outputs_of_another_look() {
    let folder = photos(3);
    folder.succeed("in -o out/ -n 3");
    folder.succeed("in/0.png -o out/ -n 4");
    let shown = folder.succeed("in -o out/ -n 4 --skip-existing").stderr;
    assert!(shown.contains("0 done, 3 skipped, 0 failed; 2 skipped outputs have another look"));
    assert_eq!(
        update(&folder, "in -o out/ -n 4"),
        ["out/1.png", "out/2.png"]
    );
}

#[test]
fn a_table_for_all_inputs_stays_whole() {
    let folder = photos(2);
    let line = "in -o out/ --stats all.csv";
    folder.succeed(line);
    let table = folder.read("all.csv");
    assert_eq!(update(&folder, line), ["all.csv"]);
    assert!(folder.read("all.csv") == table);
}

#[test]
fn a_change_of_look_that_is_killed_and_resumed_gives_the_bytes_of_an_unbroken_run() {
    const COUNT: u32 = 16;
    let folder = photos(COUNT);
    // Each output folder has records of its own, so that neither run profits from the other.
    let batch = |look: &str, out: &str| {
        let outputs = format!("-o {out}/ --polygons {out}/ --stats {out}/ --report {out}.jsonl");
        let mut command = folder.command(&format!("in {look} -j 2 {outputs}"));
        command.env("XDG_STATE_HOME", folder.path(format!("{out}-state")));
        command
    };
    assert_eq!(finish(&mut batch("--preset poster", "unbroken")).status, 0);
    assert_eq!(finish(&mut batch("-n 4", "resumed")).status, 0);
    let resume = || batch("--preset poster --update", "resumed");
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..6 {
        let mut run = resume()
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(run.stderr.take().unwrap()).lines();
        let finished = lines.filter(|line| line.as_ref().unwrap().contains("regions"));
        finished.take(rng.random_range(0..3)).for_each(drop);
        std::thread::sleep(Duration::from_micros(rng.random_range(0..30_000)));
        run.kill().unwrap();
        // Standard output closes once the worker has ended too.
        run.wait_with_output().unwrap();
    }
    assert_eq!(finish(&mut resume()).status, 0);

    for name in folder.files("unbroken") {
        let [whole, resumed] =
            ["unbroken", "resumed"].map(|out| folder.read(&format!("{out}/{name}")));
        assert!(whole == resumed, "{name}");
    }
    let report = json_lines(&folder.read("resumed.jsonl"));
    assert_eq!(report.len(), COUNT as usize);
    assert!(
        report
            .iter()
            .all(|line| line["settings"]["preset"] == "poster")
    );
    assert!(
        finish(&mut resume())
            .stderr
            .ends_with("0 done, 16 skipped, 0 failed\n")
    );
}

#[test]
fn a_dry_run_lists_every_file_and_writes_none() {
    let folder = photos(3);
    folder.succeed("in/0.png -o out/");
    folder.write("in/text.png", "not a picture");
    face().save(folder.path("in/wide.png")).unwrap();
    let line = "in -o out/ --report new/report.jsonl --max-pixels 5000 --dry-run";
    let listed = |flags: &str, status: i32| {
        let run = folder.run(&format!("{line} {flags}"));
        assert_eq!(run.status, status, "{}", run.stderr);
        assert!(folder.files("out").len() <= 2 && !folder.path("new").exists());
        let text = String::from_utf8(run.stdout).unwrap();
        Vec::from_iter(
            text.replace('\\', "/")
                .lines()
                .map(|line| line.split(':').next().unwrap().to_owned()),
        )
    };
    let mut expected = vec![
        "skip    out/0.png",
        "write   out/1.png",
        "write   out/2.png",
        "write   new/report.jsonl",
        "refuse  in/text.png",
        "refuse  in/wide.png",
    ];
    assert_eq!(listed("--update", 1), expected);
    folder.write("out/2.png", "precious");
    expected[0] = "write   out/0.png";
    expected.remove(2);
    expected.push("refuse  out/2.png");
    assert_eq!(listed("", 2), expected);
}

#[test]
fn a_dry_run_takes_each_format_from_its_header_alone() {
    let folder = Folder::with_data();
    for name in folder
        .files("data")
        .iter()
        .filter(|name| name.ends_with(".npy"))
    {
        std::fs::remove_file(folder.path("data").join(name)).unwrap();
    }
    let line = "data --page 1 -o out/{name}.tif";
    let listed = String::from_utf8(folder.run(&format!("{line} --dry-run")).stdout).unwrap();
    let report = json_lines(&folder.run(&format!("{line} --report -")).stdout);
    let outputs = Vec::from_iter(
        report
            .iter()
            .filter_map(|line| line["outputs"][0]["path"].as_str()),
    );
    assert!(outputs.len() > 50);
    for path in outputs {
        assert!(listed.contains(&format!("write   {path}\n")), "{path}");
    }

    let mut damaged = folder.read("face.png");
    damaged[1000..2000].fill(0);
    folder.write("damaged.png", damaged);
    folder.succeed("damaged.png -o a.png --dry-run");
    folder.refuse("damaged.png -o a.png", 1, "damaged.png");
}
