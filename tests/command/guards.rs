//! Slips that must destroy nothing, and batches that must go on.

use crate::common::*;

/// With a picture from another program at each of these paths.
fn with_originals(names: &[&str]) -> Folder {
    let folder = Folder::with_data();
    for name in names {
        folder.write(name, folder.read("data/turned-xmp.png"));
    }
    folder
}

#[test]
fn a_report_replaces_only_a_report_or_an_empty_file() {
    let folder = with_originals(&["a.png"]);
    folder.write("other.json", r#"{"input": "a setting of another program"}"#);
    for name in ["a.png", "other.json"] {
        let before = folder.read(name);
        folder.refuse(
            &format!("-o out/ --report {name} face.png"),
            2,
            "is not a report",
        );
        assert_eq!(folder.read(name), before);
    }
    folder.write("report", "");
    folder.run("missing.png --report report");
    for _ in 0..2 {
        folder.succeed("face.png --report report");
        assert_eq!(json_lines(&folder.read("report")).len(), 1);
    }
}

#[test]
fn an_input_or_its_side_file_is_no_output_under_any_name() {
    let folder = with_originals(&["face.png.msk", "mask.png"]);
    folder.write("face.pgw", "1 0 0 -1 0 0");
    for (original, link) in [
        ("face.png", "a.png"),
        ("face.png.msk", "b.png"),
        ("mask.png", "c.png"),
    ] {
        std::fs::hard_link(folder.path(original), folder.path(link)).unwrap();
        for option in ["-o", "--report"] {
            folder.refuse(
                &format!("face.png --mask mask.png {option} {link}"),
                2,
                "never overwritten",
            );
        }
    }
    folder.refuse(
        "face.png --report face.pgw",
        2,
        "a side file of the input face.png",
    );
    folder.refuse("face.png --report face.png.aux.xml", 2, "a side file");
}

#[test]
fn originals_in_an_output_folder_within_the_input_folder_are_safe() {
    let folder = with_originals(&["d/x.png", "d/b/x.png"]);
    folder.refuse("d -o d/b/", 2, "x.png would be replaced");
    assert_eq!(folder.read("d/b/x.png"), folder.read("d/x.png"));

    std::fs::rename(folder.path("d/b/x.png"), folder.path("d/b/y.png")).unwrap();
    assert!(folder.succeed("d -o d/b/").stderr.contains("passed over"));
    std::fs::remove_file(folder.path("d/b/y.png")).unwrap();
    assert!(!folder.succeed("d -o d/b/").stderr.contains("warning"));
}

#[test]
fn outputs_beside_their_inputs_are_no_inputs() {
    for format in ["png", "bmp"] {
        let folder = with_originals(&["d/a.png"]);
        let line = format!("d -o d/{{name}}-seg.{format} --skip-existing");
        folder.succeed(&line);
        folder.write("d/b.png", folder.read("d/a.png"));
        assert!(
            folder
                .succeed(&line)
                .stderr
                .ends_with("1 done, 1 skipped, 0 failed\n")
        );
        assert_eq!(folder.files("d").len(), 4);
    }
}

#[test]
fn an_original_with_the_name_of_an_output_is_kept() {
    let folder = with_originals(&["d/a.png", "d/a-seg.png"]);
    folder.refuse("d -o d/{name}-seg.png", 2, "is an input");
    let run = folder.succeed("d -o d/{name}-seg.png --stats d/{name}.csv --skip-existing");
    assert!(run.stderr.contains("neither read nor replaced"));
    assert_eq!(folder.files("d"), ["a-seg.png", "a.csv", "a.png"]);
    assert_eq!(folder.read("d/a-seg.png"), folder.read("d/a.png"));
}

#[test]
fn the_number_of_threads_has_a_limit() {
    let folder = Folder::new();
    folder.refuse("face.png -o a.png -j 2000", 2, "1..=1024");
    folder.succeed("face.png -o a.png -j 1024");
}

#[cfg(unix)]
#[test]
fn the_longest_name_can_be_written_twice() {
    let folder = Folder::new();
    let name = format!("{}.png", "n".repeat(251));
    for _ in 0..2 {
        folder.succeed(&format!("face.png -o out/{name}"));
        assert_eq!(folder.files("out"), [&*name]);
    }
}

#[cfg(unix)]
#[test]
fn a_symbolic_link_stays_and_its_target_is_written() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    folder.write("store/old.png", "old");
    std::fs::set_permissions(
        folder.path("store/old.png"),
        PermissionsExt::from_mode(0o640),
    )
    .unwrap();
    for name in ["old.png", "new.png"] {
        symlink(format!("store/{name}"), folder.path(name)).unwrap();
        folder.refuse(
            &format!("face.png -o {name} --smoothed store/{name}"),
            2,
            "twice",
        );
        folder.succeed(&format!("face.png -o {name}"));
        assert!(folder.path(name).is_symlink());
        assert_eq!(folder.image(&format!("store/{name}")).width(), 101);
    }
    let mode = folder
        .path("old.png")
        .metadata()
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o640);
}

#[cfg(target_os = "linux")]
#[test]
fn a_picture_too_large_for_the_memory_is_named_and_the_rest_go_on() {
    let folder = with_originals(&["in/a.png", "in/z.png"]);
    // A BMP of run lengths may stop at once, so 62 bytes hold 15000×15000 pixels.
    let header = [
        62u32,
        0,
        58,
        40,
        15000,
        15000,
        0x0008_0001,
        1,
        4,
        0,
        0,
        1,
        0,
        0,
        0x0100_0000,
    ];
    folder.write(
        "in/huge.bmp",
        [b"BM".to_vec(), header.map(u32::to_le_bytes).concat()].concat(),
    );
    let mut limited = std::process::Command::new("sh");
    limited.current_dir(folder.path(""));
    limited.args([
        "-c",
        r#"ulimit -v 600000 && exec "$0" in -j 2 -o out/ --report -"#,
    ]);
    let run = finish(limited.arg(env!("CARGO_BIN_EXE_segment")));
    assert!(
        run.stderr.contains("huge.bmp: there is not enough memory"),
        "{}",
        run.stderr
    );
    assert_eq!((run.status, json_lines(&run.stdout).len()), (1, 3));
    assert_eq!(folder.files("out"), ["a.png", "z.png"]);
}
