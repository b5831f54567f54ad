//! The command and the library give the same bytes. The Python tests run the same option sets.

use modeseek::io::{Content, Output};
use modeseek::{Options, Pipeline};
use serde_json::{Map, Value};

use crate::common::*;

const OUTPUTS: [(&str, &str, Content); 6] = [
    ("-o", "picture.png", Content::Image),
    ("--smoothed", "smoothed.npy", Content::Smoothed),
    ("--labels", "labels.npy", Content::Labels),
    ("--stats", "stats.json", Content::Stats),
    ("--polygons", "shapes.svg", Content::Polygons),
    ("--cutout", "cutout.png", Content::Cutout),
];

fn text(value: &Value) -> String {
    value.to_string().replace(['"', '[', ']'], "")
}

#[test]
fn each_option_set_gives_the_same_bytes_as_flags_as_options_and_as_printed_settings() {
    let sets: Vec<Map<String, Value>> =
        serde_json::from_str(include_str!("../option_sets.json")).unwrap();
    let folder = Folder::new();
    let outputs = OUTPUTS
        .map(|(flag, name, _)| format!("{flag} {name}"))
        .join(" ");
    for set in sets {
        let mut options = Options::new().keep(50, 40);
        let mut flags = String::from("--keep 50,40");
        for (name, value) in &set {
            options = options.set(name, &text(value)).unwrap();
            flags += &format!(" --{}", name.replace('_', "-"));
            if !value.is_boolean() {
                flags += &format!(" {}", text(value));
            }
        }
        let pipeline = Pipeline::new(face(), &options).unwrap();
        let printed = unquoted(&pipeline.settings().to_string());
        for flags in [flags, printed] {
            folder.succeed(&format!("face.png {flags} {outputs}"));
            for (_, name, content) in OUTPUTS {
                let output = Output::new(name, content).unwrap().in_memory();
                output.save(&pipeline).unwrap();
                assert!(
                    output.finish().unwrap() == folder.read(name),
                    "{name}: {flags}"
                );
            }
        }
    }
}
