//! An option has its effect or gets a message, and the summary prints only what counted.

use crate::common::*;

#[test]
fn an_option_that_no_output_reads_is_named_and_left_out_of_the_summary() {
    for (flag, rest) in [
        ("--quality", "50 -o a.png"),
        ("--background", "white -o a.svg"),
        ("--kernel", "gaussian --preset trace -o a.svg"),
        ("--spatial", "5 --preset trace -o a.svg"),
        ("--measure", "face.png -o a.png"),
        ("--colors", "4 --labels a.npy"),
        ("--merge-by", "color -o a.png"),
    ] {
        let run = Folder::new().succeed(&format!("face.png {flag} {rest}"));
        let (warning, summary) = run.stderr.split_once('\n').unwrap();
        assert!(
            warning.starts_with(&format!("warning: {flag} has no effect")),
            "{warning}"
        );
        assert!(!summary.contains(flag), "{summary}");
    }
}

#[test]
fn an_option_that_any_output_reads_gets_no_warning() {
    for flags in [
        "--quality 50 -o a.png --outlines a.jpg",
        "--quality 50 -o a.webp",
        "--keep 50,40 --canvas 9x9 --margin 1 --matte a.png",
        "--background white -o a.png",
        "--measure face.png --stats a.csv",
        "--merge-by color --regions 5 -o a.png",
    ] {
        let run = Folder::new().succeed(&format!("face.png {flags}"));
        assert!(!run.stderr.contains("warning"), "{flags}: {}", run.stderr);
    }
}

#[test]
fn an_option_that_asks_for_another_kind_of_result_is_refused() {
    let folder = Folder::new();
    folder.refuse("face.png --keep 5,5 -o a.png", 2, "--cutout");
    folder.refuse("face.png --canvas 9x9 -o a.png", 2, "--cutout");
    folder.refuse("face.png --colors 3 --stacked -o a.png", 2, "SVG");
    folder.refuse("face.png --model sam2 -o a.png", 2, "--regions");
}
