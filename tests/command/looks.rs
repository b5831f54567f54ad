//! Presets, palettes and cut-outs.

use crate::common::*;

#[test]
fn the_flags_that_a_preset_prints_give_its_bytes() {
    let folder = Folder::new();
    for preset in ["paint", "poster", "denoise"] {
        let summary = folder
            .succeed(&format!("face.png --preset {preset} -o a.png"))
            .stderr;
        assert!(!summary.contains("warning"), "{summary}");
        let flags = unquoted(summary.split(['(', ')']).nth(1).unwrap());
        folder.succeed(&format!("face.png {flags} -o b.png"));
        assert_eq!(folder.image("a.png"), folder.image("b.png"), "{summary}");
    }
    let summary = folder
        .succeed("face.png --preset poster -s 5 --colors 3 -o a.png")
        .stderr;
    assert!(
        summary.contains("-s 5 ") && summary.contains("--colors 3 "),
        "{summary}"
    );
}

#[test]
fn an_output_does_not_depend_on_the_others() {
    let folder = Folder::new();
    for preset in ["paint", "poster", "denoise"] {
        folder.succeed(&format!("face.png --preset {preset} -o a.png"));
        let others = "--smoothed s.png --labels l.png --cutout c.png --keep 5,5";
        folder.succeed(&format!("face.png --preset {preset} -o b.png {others}"));
        assert_eq!(folder.read("a.png"), folder.read("b.png"));
    }
}

#[test]
fn all_that_a_preset_turns_on_can_be_turned_off() {
    let folder = Folder::new();
    let plain = "face.png -s 5 -r 6 -m 9";
    folder.succeed(&format!("{plain} --exact -o a.png"));
    for undone in ["poster --exact --no-curves --colors all", "paint --exact"] {
        folder.succeed(&format!("{plain} --preset {undone} -o b.png"));
        assert_eq!(folder.read("a.png"), folder.read("b.png"));
    }
}

#[test]
fn an_automatic_radius_follows_the_picture() {
    let folder = Folder::new();
    image::GrayImage::new(1280, 320)
        .save(folder.path("wide.png"))
        .unwrap();
    for (name, radius) in [("wide.png", "-s 10 "), ("face.png", "-s 8 ")] {
        assert!(
            folder
                .succeed(&format!("{name} -s auto -o a.png"))
                .stderr
                .contains(radius)
        );
    }
}

#[test]
fn a_palette_is_read_however_it_was_saved() {
    let folder = Folder::new();
    folder.succeed("face.png --palette #102030,#E0B090,#fff -o expected.png");
    let utf16 = "\u{feff}#102030\r\n#e0b090\r\n#ffffff".encode_utf16();
    let swatches = [0x10, 0x20, 0x30, 0xe0, 0xb0, 0x90, 255, 255, 255];
    image::RgbImage::from_raw(3, 1, swatches.into())
        .unwrap()
        .save(folder.path("inks.png"))
        .unwrap();
    let files: [Vec<u8>; 8] = [
        "102030\rE0B090\r\rFFF\r".into(),
        "\u{feff}# my inks\n\n #102030 night\n\"#e0b090\",skin\nfacade: #ffffff\n".into(),
        "GIMP Palette\r\nName: x\r\n#\r\n 16  32  48\tUntitled\r\n224 176 144 a b\r\n255 255 255"
            .into(),
        "; paint.net\nFF102030\nFFE0B090\nFFFFFFFF\n".into(),
        "16,32,48\n224;176;144\n255 255 255 white\n".into(),
        b"#102030 cr\xe8me\n#e0b090\n#ffffffff facade".into(),
        utf16.flat_map(u16::to_le_bytes).collect(),
        folder.read("inks.png"),
    ];
    for bytes in files {
        folder.write("inks", &bytes);
        folder.succeed("face.png --palette inks -o out.png");
        assert_eq!(
            folder.image("out.png"),
            folder.image("expected.png"),
            "{bytes:?}"
        );
    }
}

#[test]
fn what_cannot_work_is_refused_by_name() {
    let folder = Folder::new();
    for bad in [
        "#12345",
        "255 0 300",
        "1 255 0 0",
        "255 128 300",
        "red",
        "#102030, #12",
        "# 102030",
        "#10203080",
    ] {
        folder.write("inks.txt", format!("#000\n\n{bad}\n"));
        folder.refuse(
            "face.png --palette inks.txt -o out.png",
            2,
            "inks.txt: line 3",
        );
    }
    folder.refuse(
        "face.png --palette missing.gpl -o out.png",
        2,
        "missing.gpl",
    );
    folder.write("inks.png", folder.read("face.png"));
    folder.refuse(
        "face.png --palette inks.png -o inks.png",
        2,
        "never overwritten",
    );
    folder.refuse("face.png --sheet out.svg", 2, "--colors");
    folder.refuse("face.png --cutout out.png", 1, "--keep");
    folder.refuse("face.png --cutout out.png --box 9,9,5,20", 2, "left, top");
    folder.refuse(
        "face.png --cutout out.png --drop-box 200,0,300,9",
        1,
        "--drop-box 200,0,300,9 is outside",
    );
    folder.refuse("face.png --drop-box 0,0,9,9 -o out.png", 2, "--cutout");
    folder.refuse("face.png --no-browser -o out.png", 2, "--no-browser");
    folder.refuse("face.png --model sam -o out.png", 2, "--merge");
    folder.refuse("face.png --cutout out.png --keep 5", 2, "120,45");
    folder.refuse(
        "face.png --cutout out.png --keep 5,75 -o a.png",
        1,
        "101×75",
    );
    folder.refuse("face.png --cutout out.png --drop -1,5", 1, "101×75");
}
