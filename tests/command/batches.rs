use crate::common::*;

fn photos() -> Folder {
    let folder = Folder::new();
    for name in [
        "in/a b.png",
        "in/deep/日本 {cut}.v2.png",
        "in/no-extension",
        "in/.hidden.png",
    ] {
        folder.write(name, folder.read("face.png"));
    }
    folder.write("in/notes.txt", "BMW photos, P1 to P9");
    folder
}

#[test]
fn a_folder_is_mirrored_and_its_outputs_are_passed_over() {
    let folder = photos();
    for _ in 0..2 {
        assert!(
            folder
                .succeed("in -o in/out/")
                .stderr
                .ends_with("3 done, 0 skipped, 0 failed\n")
        );
        assert_eq!(
            folder.files("in/out"),
            ["a b.png", "deep", "no-extension.png"]
        );
        assert_eq!(folder.files("in/out/deep"), ["日本 {cut}.v2.png"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_need_not_be_unicode() {
    use std::os::unix::ffi::OsStrExt;
    let (folder, name) = (Folder::new(), |bytes| std::ffi::OsStr::from_bytes(bytes));
    folder.write(name(b"in/caf\xE9.png"), folder.read("face.png"));
    assert_eq!(
        json_lines(&folder.succeed("in -o out/ --report -").stdout).len(),
        1
    );
    assert!(folder.path(name(b"out/caf\xE9.png")).is_file());
}

#[test]
fn a_bad_file_is_named_and_the_rest_go_on() {
    let folder = photos();
    folder.write("in/empty.jpg", "");
    let run = folder.run("in -q -o out/ --report report.jsonl");
    assert!(
        run.status == 1
            && run.stderr.contains("empty.jpg")
            && run.stderr.contains("3 done, 0 skipped, 1 failed: in")
    );
    let lines = json_lines(&folder.read("report.jsonl"));
    assert_eq!(
        (
            lines.len(),
            lines
                .iter()
                .filter(|line| line["error"].is_string())
                .count()
        ),
        (4, 1)
    );
}

#[test]
fn the_report_has_each_inputs_outputs_and_warnings() {
    let folder = photos();
    let run = folder.succeed("in -o out/{name}.gif --stats out/ -r 500 --report -");
    // The console shows a loss that all files share only once.
    assert_eq!(run.stderr.matches("GIF holds").count(), 1);
    let lines = json_lines(&run.stdout);
    assert_eq!(lines.len(), 3);
    for line in lines {
        assert_eq!(line["version"], env!("CARGO_PKG_VERSION"));
        let outputs = line["outputs"].as_array().unwrap();
        let paths = Vec::from_iter(outputs.iter().map(|file| file["path"].as_str().unwrap()));
        assert!(paths.len() == 2 && paths[1].ends_with(".csv"));
        for (file, path) in outputs.iter().zip(&paths) {
            assert_eq!(file["bytes"], folder.read(path).len());
        }
        let warning = |index: usize| line["warnings"][index].as_str().unwrap();
        assert!(warning(0).starts_with(&format!("{}: GIF holds", paths[0])));
        assert!(warning(1).starts_with("--range is wider"));
    }
}

#[test]
fn skip_existing_finishes_a_job() {
    let folder = photos();
    folder.write("out/a b.png", "kept");
    assert!(
        folder
            .succeed("in -o out/ --skip-existing")
            .stderr
            .contains("2 done, 1 skipped")
    );
    assert_eq!(folder.read("out/a b.png"), b"kept");
    assert!(
        folder
            .succeed("in --report - --skip-existing")
            .stderr
            .contains("3 done")
    );
}

#[test]
fn clashing_paths_are_refused_before_any_work() {
    let folder = photos();
    folder.refuse("in -o one.png", 2, "{name}");
    folder.refuse("in -o in/", 2, "is an input");
    folder.refuse("face.png -o new/../face.png", 2, "is an input");
    folder.refuse("face.png -o x.png --smoothed ./x.png", 2, "twice");
    folder.refuse("face.png -o - --report -", 2, "both");
    folder.refuse("face.png -n 2,3 -o x.png", 2, "{cut}");
    folder.write("other/a b.png", "");
    folder.refuse("in other -o out/", 2, "the folder that holds both");
}

#[test]
fn inputs_that_differ_only_in_their_extension_keep_it() {
    let folder = Folder::new();
    for name in ["in/a.jpg", "in/a.heic", "in/b.jpg"] {
        folder.write(name, folder.read("face.png"));
    }
    folder.succeed("in -o out/");
    assert_eq!(folder.files("out"), ["a.heic.png", "a.jpg.png", "b.png"]);
}

#[test]
fn a_resumed_report_keeps_the_lines_of_what_was_done() {
    let folder = photos();
    folder.write("in/late.png", "damaged");
    let line = "in -o out/ --report report.jsonl --skip-existing";
    folder.run(line);
    let before = json_lines(&folder.read("report.jsonl"));
    folder.write("in/late.png", folder.read("face.png"));
    assert!(folder.succeed(line).stderr.contains("1 done, 3 skipped"));
    let after = json_lines(&folder.read("report.jsonl"));
    let done = before.iter().filter(|line| line["error"].is_null());
    assert!(done.eq(&after[..3]) && after.len() == 4 && after[3]["regions"].is_u64());
}

#[cfg(unix)]
#[test]
fn a_name_reaches_the_terminal_without_its_escape_codes() {
    let folder = Folder::new();
    folder.write("in/a\x1b[2J\u{202e}.png", folder.read("face.png"));
    folder.write("in/b\x1b[2J.png", "damaged");
    for line in ["in -o out/", "in -o one.png", "face.png -o a.png --\x1b[2J"] {
        let shown = folder.run(line).stderr;
        assert!(!shown.contains(['\x1b', '\u{202e}']) && !shown.is_empty());
    }
}

#[test]
fn pipes_carry_an_image_in_and_out() {
    let folder = Folder::new();
    folder.succeed("face.png -o file.png");
    let run = finish(
        folder
            .command("- -o -")
            .stdin(std::fs::File::open(folder.path("face.png")).unwrap()),
    );
    assert!(run.stdout == folder.read("file.png"));
}

#[test]
fn a_pattern_that_the_shell_left_is_expanded() {
    let folder = Folder::new();
    for name in [
        "[1]/a.png",
        "[1]/b.png",
        "[1]/.c.png",
        "[1]/d.tif",
        "1/e.png",
    ] {
        folder.write(name, folder.read("face.png"));
    }
    folder.succeed("[1]/*.png -o out/");
    assert_eq!(folder.files("out"), ["a.png", "b.png"]);
    folder.refuse("*.heic -o out/", 1, "*.heic: no file matches");
    let run = folder.run("*.png a/*.heic b/*.heic -o more/");
    assert!(run.stderr.contains("1 done, 0 skipped, 2 failed"));
}

#[test]
fn names_that_differ_only_in_case_never_share_an_output() {
    let folder = Folder::new();
    for name in ["in/É.tif", "in/é.png", "one/A.png", "two/a.png"] {
        folder.write(name, folder.read("face.png"));
    }
    folder.succeed("in -o out/{name}.png");
    assert_eq!(folder.files("out"), ["É.tif.png", "é.png.png"]);
    if folder.path("FACE.PNG").exists() {
        folder.refuse("one two -o both/", 2, "would both be written");
    } else {
        folder.succeed("one two -o both/");
        assert_eq!(folder.files("both"), ["A.png", "a.png"]);
    }
}
