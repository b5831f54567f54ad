use serde_json::json;

use crate::common::*;

#[test]
fn each_cut_gets_every_output() {
    let folder = Folder::new();
    let run = folder.succeed("face.png -n 04,12,9999 --colors 3 -o {cut}/p.png --labels {cut}/l.npy --stats {cut}/s.csv --polygons {cut}/p.svg");
    assert!(run.stderr.contains("9999 regions were asked for"));
    for (cut, count) in [("04", 4), ("12", 12)] {
        assert_eq!(
            folder
                .npy::<u32>(&format!("{cut}/l.npy"))
                .1
                .into_iter()
                .max(),
            Some(count as u32)
        );
        let [table, svg] = ["s.csv", "p.svg"]
            .map(|name| String::from_utf8(folder.read(&format!("{cut}/{name}"))).unwrap());
        assert!(
            table.starts_with("label,area,centroid_x,")
                && table
                    .lines()
                    .next()
                    .unwrap()
                    .contains("max_3,color,palette,")
        );
        assert_eq!(table.lines().count(), count + 1);
        assert_eq!(svg.matches("id=\"ink").count(), 3);
    }
    folder.refuse(
        "face.png -n 3 --merge 0.5 -o x.png",
        2,
        "cannot be used with",
    );
    folder.refuse("face.png --merge 1.5 -o x.png", 2, "from 0 to 1");
}

#[test]
fn the_model_gives_the_same_tree_at_every_vector_level() {
    let folder = Folder::new();
    let cuts = |level: &str| {
        finish(
            folder
                .command("face.png --merge 0.3 -o -")
                .env("MODESEEK_SIMD", level),
        )
        .stdout
    };
    assert!(
        ["avx2", "sse2", "scalar"]
            .iter()
            .all(|level| cuts(level) == cuts("") && !cuts("").is_empty())
    );
}

#[test]
fn a_georeferenced_scene_is_measured_and_traced_on_the_map() {
    let folder = Folder::with_data();
    folder.succeed("data/geo.tif --stats s.json --polygons p.geojson");
    let (row, shapes) = (&folder.json("s.json")[0], folder.json("p.geojson"));
    assert_eq!(
        [&row["area"], &row["map_centroid_x"], &row["map_centroid_y"]],
        [&json!(162), &json!(500_065.0), &json!(3_999_910.0)]
    );
    assert_eq!(row["neighbors"], json!([{ "label": 2, "length": 18 }]));
    assert_eq!(
        shapes["crs"]["properties"]["name"],
        "urn:ogc:def:crs:EPSG::32633"
    );
    let ring = json!([[
        [500_020.0, 4e6],
        [500_020.0, 3_999_820.0],
        [500_110.0, 3_999_820.0],
        [500_110.0, 4e6],
        [500_020.0, 4e6]
    ]]);
    assert_eq!(
        shapes["features"][0]["geometry"],
        json!({ "type": "Polygon", "coordinates": ring })
    );
}
