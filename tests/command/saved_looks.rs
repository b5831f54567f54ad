//! `@FILE`: arguments from a text file.

use crate::common::*;

/// Asserts that two command lines write the same picture.
#[track_caller]
fn assert_same(folder: &Folder, one: &str, other: &str) {
    folder.succeed(&format!("face.png {one} -o one.png"));
    folder.succeed(&format!("face.png {other} -o other.png"));
    assert!(folder.read("one.png") == folder.read("other.png"), "{one}");
}

#[test]
fn a_look_is_read_as_any_editor_saves_it() {
    let folder = Folder::new();
    folder.write("café's inks.txt", "#102030\n#f0e0d0\n");
    let text =
        "# Our shop's look\n\n  -r 9   -m40 # bolder\n--palette\t\"café's inks.txt\" \\\n--curves";
    let dos = text.replace('\n', "\r\n");
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        Vec::from_iter(format!("\u{feff}{dos}").encode_utf16().flat_map(order))
    };
    for bytes in [
        text.into(),
        text.replace('\n', "\r").into(),
        format!("\u{feff}{dos}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        // Windows-1252 has these characters at their Unicode numbers.
        Vec::from_iter(dos.chars().map(|character| character as u8)),
    ] {
        folder.write("look.txt", bytes);
        assert_same(
            &folder,
            "@look.txt",
            "-r 9 -m 40 --palette #102030,#f0e0d0 --curves",
        );
    }
}

#[test]
fn a_colour_is_no_comment_and_quotes_work_as_in_a_shell() {
    let folder = Folder::new();
    folder.write("look.txt", "--palette #000,#fff #add more later");
    assert_same(&folder, "@look.txt", "--palette #000,#fff");
    let mut spellings = vec![
        ("'a b'.png", "a b.png"),
        (r#"'it'"'"'s'#1.png"#, "it's#1.png"),
    ];
    if cfg!(unix) {
        spellings.extend([
            (r"c\ d.png", "c d.png"),
            (r#""\"e\f.png""#, r#""e\f.png"#),
            ("~/g.png", "g.png"),
        ]);
    }
    for (spelling, name) in spellings {
        folder.write("look.txt", format!("-o {spelling}"));
        let run = finish(
            folder
                .command("face.png @look.txt")
                .env("HOME", folder.path("")),
        );
        assert!(folder.path(name).exists(), "{spelling}: {}", run.stderr);
    }
}

#[test]
fn later_flags_replace_earlier_ones_and_their_rivals() {
    let folder = Folder::new();
    folder.write(
        "base.txt",
        "-r 12 --colors 3\n--regions 4,9\n-o unwanted.png",
    );
    folder.write("shop.txt", "@base.txt\n--range=6\n-n 20");
    for (line, same) in [
        ("@shop.txt", "-r 6 --colors 3 -n 20"),
        ("-r 3 --colors 9 @shop.txt", "-r 6 --colors 3 -n 20"),
        ("@shop.txt -r9 --regions 5", "-r 9 --colors 3 -n 5"),
        (
            "@shop.txt --palette #000,#fff --merge 0.3",
            "-r 6 --palette #000,#fff --merge 0.3",
        ),
    ] {
        assert_same(&folder, line, same);
    }
    assert!(!folder.path("unwanted.png").exists());

    folder.write("clicks.txt", "--keep 50,40");
    let summary = folder
        .succeed("face.png @clicks.txt --keep 5,5 --cutout a.png")
        .stderr;
    let summary = unquoted(&summary);
    assert!(summary.contains("--keep 50,40 --keep 5,5"), "{summary}");
}

#[test]
fn an_error_names_the_file_and_the_line() {
    let folder = Folder::new();
    for (mistake, words) in [
        ("--colours 6", "unexpected argument '--colours'"),
        ("-j 0", "invalid value '0'"),
        ("-s 0", "--spatial must be"),
        ("--preset postr", "--preset must be"),
        ("--drop 1", "--drop must be"),
        ("--palette missing.gpl", "--palette: missing.gpl"),
        ("--labels a.xyz", "a.xyz: the extension"),
        ("--margin 5", "--margin needs"),
        ("--colors", "--colors needs a value"),
        ("--palette 'a", "a quote is not closed"),
        ("colors 6", "\"colors\" is neither"),
        ("@look.txt", "look.txt would include itself"),
        ("@other.txt", "other.txt: cannot be read"),
    ] {
        folder.write(
            "look.txt",
            format!("# A look\r\n--drop 7,7\r\n{mistake}\r\n-m 30"),
        );
        let expected = format!("error: look.txt, line 3: {words}");
        folder.refuse("face.png @look.txt --cutout a.png", 2, &expected);
    }
    folder.write("look.txt", "-s 4");
    folder.refuse(
        "face.png @look.txt -s 0 -o a.png",
        2,
        "error: --spatial must be",
    );
    folder.write("picture", folder.read("face.png"));
    folder.refuse(
        "face.png @picture -o a.png",
        2,
        "picture: it is not plain text",
    );
}

#[test]
fn a_path_may_start_with_an_at_sign() {
    let folder = Folder::new();
    folder.write("@2x.png", folder.read("face.png"));
    folder.write("@new/a.png", folder.read("face.png"));
    folder.write("new", "--colors 0");
    folder.succeed("@2x.png @new -o @out/");
    assert_eq!(folder.files("@out"), ["@2x.png", "a.png"]);
}
