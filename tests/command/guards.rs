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

/// Every flag that writes a file, with each of its formats.
const OUTPUTS: [(&str, &str); 5] = [
    ("-o", "png jpg tif webp bmp gif ppm npy"),
    ("--labels", "png tif npy"),
    ("--stats", "csv json"),
    ("--polygons", "svg geojson json gpkg"),
    ("--sheet", "svg pdf"),
];

fn each_output() -> impl Iterator<Item = (String, String)> {
    OUTPUTS.into_iter().flat_map(|(flag, extensions)| {
        extensions.split(' ').map(move |extension| {
            let name = format!("{}.{extension}", flag.trim_matches('-'));
            (format!("face.png -n 5 --colors 3 {flag} {name}"), name)
        })
    })
}

#[test]
fn our_own_outputs_are_replaced_and_no_other_file() {
    let folder = Folder::new();
    for (line, name) in each_output() {
        folder.write(&name, "precious");
        folder.refuse(&line, 2, "--overwrite");
        assert_eq!(folder.read(&name), b"precious");
        folder.succeed(&format!("{line} --overwrite"));
        let first = folder.read(&name);
        folder.succeed(&line);
        assert_eq!(folder.read(&name), first, "{name}");
    }
}

#[test]
fn an_output_that_was_retouched_is_no_longer_ours() {
    let folder = Folder::new();
    let has_checksum = |name: &str| !name.starts_with("stats") && !name.ends_with("npy");
    for (line, name) in each_output().filter(|(_, name)| has_checksum(name)) {
        folder.succeed(&line);
        let mut bytes = folder.read(&name);
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        folder.write(&name, bytes);
        if !name.ends_with("gpkg") {
            folder.refuse(&line, 2, "--overwrite");
        }
    }
}

#[test]
fn a_glob_after_an_output_flag_loses_no_file() {
    let folder = with_originals(&["a.png", "b.png", "c.png"]);
    folder.write("a.csv", "label,area\n1,2\n");
    folder.refuse("-o a.png b.png", 2, "--overwrite");
    folder.refuse("--stack --labels a.png b.png c.png", 2, "--overwrite");
    folder.refuse("face.png --stats a.csv", 2, "--overwrite");
    folder.refuse("a.png b.png -o ./ --overwrite", 2, "is an input");
    folder.write("page-2.png", "precious");
    folder.refuse("data/frames.png -o page-{page}.png", 2, "--overwrite");
    let line = "page-2.png --page 2 -o page-{page}.png --overwrite";
    folder.refuse(line, 2, "is an input");
}

#[test]
fn a_read_only_output_needs_the_flag() {
    let folder = Folder::new();
    folder.succeed("face.png -o a.png");
    let mut permissions = folder.path("a.png").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(folder.path("a.png"), permissions).unwrap();
    folder.refuse("face.png -o a.png", 2, "read-only");
    folder.succeed("face.png -o a.png --overwrite");
}

#[test]
fn a_replaced_raster_loses_its_stale_side_files() {
    let folder = Folder::new();
    folder.succeed("face.png --labels out/a.tif");
    for side in ["ovr", "aux.xml", "msk"] {
        folder.write(format!("out/a.tif.{side}"), folder.read("face.png"));
    }
    let line = "face.png --labels out/a.tif --mask out/a.tif.msk --overwrite";
    folder.refuse(line, 2, "is an input");
    folder.succeed("face.png --labels out/a.tif");
    assert_eq!(folder.files("out"), ["a.tif"]);
}

#[test]
fn what_the_flags_and_headers_show_is_refused_before_the_filter() {
    let folder = Folder::with_data();
    folder.refuse("face.png -o face.png/a.png", 2, "cannot be written");
    folder.refuse(
        &format!("face.png -o {}.png", "n".repeat(300)),
        2,
        "cannot be written",
    );
    image::GrayImage::new(300, 300)
        .save(folder.path("big.png"))
        .unwrap();
    // The smoothed picture is written as soon as the filter has run.
    for (line, words) in [
        ("big.png --superpixels 70000 --labels l.png", "16-bit"),
        ("face.png --keep 500,5 --cutout c.png", "outside"),
        (
            "data/geo.tif --nodata -9999 --keep 0,0 --cutout c.tif",
            "no data",
        ),
        ("data/planar.tif --keep 1,1 --cutout c.png", "c.png"),
    ] {
        folder.refuse(&format!("{line} --smoothed s.tif"), 1, words);
    }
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
            "--overwrite",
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
    folder.refuse("d -o d/b/", 2, "x.png exists");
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
    folder.write("store/old.png", "");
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
