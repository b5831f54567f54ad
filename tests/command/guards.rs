//! Slips that must destroy nothing, and batches that must go on.

use std::io::Write;
use std::process::Stdio;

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
const OUTPUTS: [(&str, &str); 6] = [
    ("-o", "png jpg tif webp bmp gif ppm npy"),
    ("--quality=80 --smoothed", "webp"),
    ("--labels", "png tif npy"),
    ("--stats", "csv json"),
    ("--polygons", "svg pdf geojson json gpkg"),
    ("--sheet", "svg pdf"),
];

fn each_output() -> impl Iterator<Item = (String, String)> {
    OUTPUTS.into_iter().flat_map(|(flag, extensions)| {
        extensions.split(' ').map(move |extension| {
            let name = format!("{}.{extension}", flag.replace(['-', ' ', '='], ""));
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
    let report = ("face.png --report r.jsonl".into(), "r.jsonl".into());
    for (line, name) in each_output().chain([report]) {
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
fn a_table_or_report_with_lines_deleted_or_added_is_kept() {
    let folder = with_originals(&["a.png", "b.png"]);
    for (flag, name) in [("--stats", "all.csv"), ("--report", "r.jsonl")] {
        let line = format!("a.png b.png {flag} {name}");
        folder.succeed(&line);
        let text = folder.text(name);
        let (_, later_lines) = text.split_once('\n').unwrap();
        for edited in [&format!("{text}checked\n"), later_lines] {
            folder.write(name, edited);
            folder.refuse(&line, 2, "--overwrite");
        }
        folder.write(name, text);
        folder.succeed(&line);
    }
    folder.write(
        "all.csv",
        folder
            .text("all.csv")
            .split_inclusive('\n')
            .take(2)
            .collect::<String>(),
    );
    folder.refuse("a.png b.png --stats all.csv", 2, "--overwrite");
}

#[test]
fn a_table_is_known_after_a_move_and_written_without_a_registry() {
    let folder = Folder::new();
    folder.succeed("face.png --stats old/s.csv");
    assert_eq!(folder.files("old"), ["s.csv"]);
    std::fs::rename(folder.path("old"), folder.path("new")).unwrap();
    folder.succeed("face.png --stats new/s.csv");

    let mut command = folder.command("face.png --stats t.csv");
    let no_folder = folder.path("face.png");
    assert_eq!(finish(command.env("XDG_STATE_HOME", no_folder)).status, 0);
    assert_eq!(folder.read("t.csv"), folder.read("new/s.csv"));
}

/// Pipes `frames` images into the command, and saves a file as `name` while they are being read.
fn save_during_run(folder: &Folder, flags: &str, frames: usize, name: &str) -> Option<i32> {
    // The frame is larger than a pipe holds, so writing it ends only after the first checks.
    let frame = [&b"P6 300 300 255\n"[..], &[90; 300 * 300 * 3]].concat();
    let bytes = frame.repeat(frames);
    let (start, end) = bytes.split_at(bytes.len() - 1);
    let mut command = folder.command(&format!("- -q --fast {flags}"));
    let mut child = command
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(start).unwrap();
    folder.write(name, "precious");
    input.write_all(end).unwrap();
    drop(input);
    child.wait().unwrap().code()
}

#[test]
fn a_file_saved_during_a_run_is_not_replaced() {
    for (flags, frames, name) in [
        ("-o a.png", 1, "a.png"),
        ("-o a.png", 1, "a.png.msk"),
        ("--polygons a.gpkg", 1, "a.gpkg"),
        ("--labels a.tif", 2, "a.tif"),
        ("--stats a.csv", 2, "a.csv"),
        ("--labels {page}.npy", 2, "2.npy"),
    ] {
        let folder = Folder::new();
        assert_eq!(save_during_run(&folder, flags, frames, name), Some(1));
        assert_eq!(folder.read(name), b"precious", "{flags}");
    }
    for (flag, is_kept) in [("--skip-existing", true), ("--overwrite", false)] {
        let folder = Folder::new();
        let flags = format!("--stats a.csv {flag}");
        assert_eq!(save_during_run(&folder, &flags, 2, "a.csv"), Some(0));
        assert_eq!(folder.read("a.csv") == b"precious", is_kept);
    }
}

#[test]
fn a_placeholder_that_cannot_be_filled_in_is_refused() {
    let folder = with_originals(&["{old}/a.png", "{b}.png"]);
    folder.refuse("face.png -o {ink}.svg", 2, "{ink} cannot be filled in");
    folder.refuse("face.png -o p{page:03}.png", 2, "{name}, {cut}, {page}");
    folder.refuse("face.png --report {name}.jsonl", 2, "no placeholders");
    folder.refuse("face.png --mask {page}.png -o a.png", 2, "takes {name}");
    folder.succeed("face.png -o {old}/{name}-{2024}.png");
    folder.succeed("{b}.png -o out/{b}.png");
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
    let before = folder.read("a.png");
    folder.succeed("face.png -n 2 -o a.png --overwrite");
    assert!(folder.read("a.png") != before);
    folder.refuse("face.png -o a.png", 2, "read-only");
}

/// The end of an `.aux.xml` file, with what GDAL adds when it computes statistics.
const STATISTICS: &str = r#"<Metadata domain="IMAGE_STRUCTURE"><MDI key="INTERLEAVE">PIXEL</MDI></Metadata>
<PAMRasterBand band="1"><Histograms><HistItem><HistMin>0</HistMin></HistItem></Histograms>
<Metadata><MDI key="STATISTICS_MEAN">7</MDI></Metadata></PAMRasterBand></PAMDataset>"#;

#[test]
fn a_replaced_raster_loses_the_sidecars_that_gdal_can_rebuild() {
    let folder = Folder::new();
    folder.succeed("face.png --labels out/a.tif");
    folder.write("out/a.tif.ovr", folder.read("face.png"));
    folder.write("out/a.tif.aux.xml", format!("<PAMDataset>{STATISTICS}"));
    let line = "face.png --labels out/a.tif --mask out/a.tif.ovr --overwrite";
    folder.refuse(line, 2, "is an input");
    folder.succeed("face.png --labels out/a.tif");
    assert_eq!(folder.files("out"), ["a.tif"]);
}

#[test]
fn any_other_sidecar_is_in_the_way_even_without_its_raster() {
    let in_pam = |text: &str| format!("<PAMDataset>{text}{STATISTICS}");
    let classes = r#"<PAMRasterBand band="1"><CategoryNames><Category>Forest</Category></CategoryNames></PAMRasterBand>"#;
    let note = r#"<Metadata><MDI key="note">mine</MDI></Metadata>"#;
    for (name, text) in [
        ("a.tif.msk", "a mask".into()),
        ("a.tif.aux.xml", "<broken".into()),
        ("a.tif.aux.xml", in_pam(classes)),
        ("a.tif.aux.xml", in_pam("<SRS>EPSG:32633</SRS>")),
        ("a.tif.aux.xml", in_pam(note)),
    ] {
        let folder = Folder::new();
        folder.write(name, text);
        folder.refuse("face.png --labels a.tif", 2, name);
        folder.refuse("face.png --labels a.tif --skip-existing", 2, name);
        folder.succeed("face.png --labels a.tif --overwrite");
        assert_eq!(folder.files(""), ["a.tif", "face.png"]);
    }
}

#[test]
fn our_own_sidecar_is_replaced_until_its_georeferencing_is_edited() {
    let folder = Folder::with_data();
    let line = "data/geo.tif --labels a.png";
    folder.succeed(line);
    let written = folder.text("a.png.aux.xml");
    folder.write(
        "a.png.aux.xml",
        written.replace("</PAMDataset>", STATISTICS),
    );
    folder.succeed(line);
    assert_eq!(folder.text("a.png.aux.xml"), written);
    folder.write(
        "a.png.aux.xml",
        written.replace("<GeoTransform>", "<GeoTransform>1"),
    );
    folder.refuse(line, 2, "a.png.aux.xml");
}

#[test]
fn what_the_flags_and_headers_show_is_refused_before_the_filter() {
    let folder = Folder::with_data();
    folder.refuse("face.png -o face.png/a.png", 2, "cannot be written");
    // Wine calls a name that is too long merely missing, so there the fault shows only on writing.
    if cfg!(unix) {
        let line = format!("face.png -o {}.png", "n".repeat(300));
        folder.refuse(&line, 2, "cannot be written");
    }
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
fn an_input_or_its_sidecar_is_no_output_under_any_name() {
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
        "a sidecar of the input face.png",
    );
    folder.refuse("face.png --report face.png.aux.xml", 2, "a sidecar");
}

#[test]
fn originals_in_an_output_folder_within_the_input_folder_are_safe() {
    let folder = with_originals(&["d/x.png", "d/b/x.png"]);
    folder.refuse("d -o d/b/", 2, "x.png: the file exists");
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
