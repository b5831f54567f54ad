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
    folder.refuse("face.png -n 3 --merge 0.5 -o x.png", 2, "not both");
    folder.refuse("face.png --merge 1.5 -o x.png", 2, "from 0 to 1");
}

#[test]
fn coco_masks_fit_the_named_file_after_a_resize() {
    let folder = Folder::new();
    let halves = image::GrayImage::from_fn(120, 80, |x, _| [if x < 40 { 0 } else { 255 }].into());
    halves.save(folder.path("halves.png")).unwrap();
    folder.succeed("halves.png --resize 30 --polygons small.json");
    folder.succeed("halves.png --polygons whole.json");
    let coco = folder.json("small.json");
    assert_eq!(coco["images"][0]["width"], 120);
    assert_eq!(coco["annotations"][1]["bbox"], json!([40, 0, 80, 80]));
    assert_eq!(coco, folder.json("whole.json"));
}

#[test]
fn a_nominal_resolution_gives_an_svg_no_size_on_paper() {
    use image::codecs::jpeg::{JpegEncoder, PixelDensity};
    let folder = Folder::new();
    for (dpi, width) in [(72, r#"width="101""#), (254, r#"width="10.1mm""#)] {
        let mut bytes = Vec::new();
        let mut encoder = JpegEncoder::new(&mut bytes);
        encoder.set_pixel_density(PixelDensity::dpi(dpi));
        encoder.encode_image(&face().to_rgb8()).unwrap();
        folder.write("a.jpg", bytes);
        folder.succeed("a.jpg --colors 3 -o a.svg");
        assert!(folder.text("a.svg").contains(width), "{dpi}");
    }
}

#[test]
fn any_name_of_a_color_gives_well_formed_svg() {
    let folder = Folder::new();
    folder.write(
        "odd.txt",
        "#000000 <a&b>\u{ffff}\u{1}'c\"d\n#ffffff white\n",
    );
    folder.succeed("face.png --palette odd.txt -o p.svg --sheet s.svg");
    for name in ["p.svg", "s.svg"] {
        let text = folder.text(name);
        let document = roxmltree::Document::parse(&text).unwrap();
        let mut texts = document.descendants().flat_map(|node| {
            let attributes = node.attributes().map(|attribute| attribute.value());
            attributes.chain(node.text())
        });
        assert!(texts.any(|text| text.contains("<a&b> ") && text.contains("'c\"d")));
    }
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
