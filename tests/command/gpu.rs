//! `--device`, in builds with and without the back end.

use crate::common::*;

#[test]
fn auto_gives_the_same_bytes_and_never_takes_a_software_adapter() {
    let folder = Folder::new();
    folder.succeed("face.png -o cpu.png");
    folder.succeed("face.png -o auto.png --device auto --report report.json");
    assert_eq!(folder.read("auto.png"), folder.read("cpu.png"));
    assert_ne!(folder.json("report.json")["device"]["is_software"], true);
    folder.refuse(
        "face.png -o out.png --device gpu --search kdtree",
        2,
        "needs --search window",
    );
}

#[cfg(not(feature = "gpu"))]
#[test]
fn a_build_without_the_back_end_says_how_to_get_it() {
    Folder::new().refuse("face.png -o out.png --device gpu", 1, "cargo feature gpu");
}

#[cfg(feature = "gpu")]
#[test]
fn the_summary_and_the_report_name_the_adapter() {
    let folder = Folder::new();
    folder.succeed("face.png --exact -o cpu.png");
    let idle = folder.succeed("face.png -o fast.png --device gpu").stderr;
    assert!(idle.contains("--device has no effect"), "{idle}");
    let run = folder.succeed("face.png --exact -o gpu.png --device gpu --report report.json");
    assert_eq!(folder.read("gpu.png"), folder.read("cpu.png"));
    let device = &folder.json("report.json")["device"];
    assert_eq!([&device["gpu_blocks"], &device["cpu_blocks"]], [1, 0]);
    assert!(
        run.stderr
            .contains(&format!(" on {}", device["adapter"].as_str().unwrap()))
    );
    assert_eq!(
        device["is_software"],
        run.stderr.contains("is a software adapter")
    );
}

#[cfg(feature = "gpu")]
#[test]
fn no_adapter_is_an_error_for_gpu_and_none_for_auto() {
    let folder = Folder::new();
    let run = |device: &str| {
        let mut command = folder.command(&format!("face.png -o out.png --device {device}"));
        finish(command.env("WGPU_ADAPTER_NAME", "no such card"))
    };
    let refused = run("gpu");
    assert_eq!(refused.status, 1);
    assert!(
        refused.stderr.contains("no GPU was found"),
        "{}",
        refused.stderr
    );
    assert_eq!(run("auto").status, 0);
}
