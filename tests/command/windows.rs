//! What only Windows has: its paths, hidden files, and files that another program holds open.

use std::fs::File;
use std::os::windows::fs::OpenOptionsExt;

use crate::common::*;

#[test]
fn paths_may_have_backslashes_a_drive_and_any_case() {
    let folder = Folder::new();
    folder.write("in/deep/A.PNG", folder.read("face.png"));
    folder.write("look.txt", r"--stats tables\{name}.csv");
    folder.succeed(r".\in\ @look.txt -o out\");
    assert_eq!(folder.files("out/deep"), ["A.png"]);
    assert_eq!(folder.files("tables/deep"), ["A.csv"]);

    let mut command = folder.command(r"-o matched\");
    let run = finish(command.arg(folder.path(r"in\*\*.png")));
    assert_eq!(folder.files("matched"), ["A.png"], "{}", run.stderr);
    folder.refuse("face.png -o FACE.PNG --overwrite", 2, "is an input");
}

#[test]
fn a_path_may_be_longer_than_260_characters() {
    let folder = Folder::new();
    let deep = format!("{0}/{0}/{0}", "n".repeat(100));
    for _ in 0..2 {
        folder.succeed(&format!("face.png -o {deep}/ --stats {deep}/"));
        assert_eq!(folder.files(&deep), ["face.csv", "face.png"]);
    }
}

#[test]
fn a_file_that_is_marked_as_hidden_is_passed_over() {
    const FILE_ATTRIBUTE_HIDDEN: u32 = 2;
    let folder = Folder::new();
    folder.write("in/a.png", folder.read("face.png"));
    let mut hidden = File::options();
    hidden.write(true).create_new(true);
    hidden.attributes(FILE_ATTRIBUTE_HIDDEN);
    hidden.open(folder.path("in/cover.jpg")).unwrap();
    folder.succeed("in -o out/");
    folder.succeed("in/* -o out/");
    assert_eq!(folder.files("out"), ["a.png"]);
}

#[test]
fn a_table_that_a_spreadsheet_holds_open_is_named_and_kept() {
    const FILE_SHARE_READ: u32 = 1;
    let folder = Folder::new();
    folder.succeed("face.png --stats a.csv");
    let before = folder.read("a.csv");
    let mut options = File::options();
    options.read(true).write(true).share_mode(FILE_SHARE_READ);
    let _held = options.open(folder.path("a.csv")).unwrap();
    folder.refuse("face.png -n 2 --stats a.csv", 1, "close it there");
    assert_eq!(folder.read("a.csv"), before);
}
