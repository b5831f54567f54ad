//! Places on a map, and missing data. The expected values are GDAL's.

use serde_json::{Value, json};

use crate::common::*;

const WORLD: &str = "10\n0\n0\n-10\n500005\n4999995\n";
/// Of 30×20 pixels of 10 m, from the corner 500000, 5000000.
const CENTRE: [f64; 2] = [500_150.0, 4_999_900.0];

/// The centre of an image of one region, and the name of its system in GeoJSON.
fn place(folder: &Folder, name: &str) -> ([f64; 2], String) {
    folder.succeed(&format!(
        "{name} --labels labels.tif --polygons direct.geojson"
    ));
    folder.succeed("labels.tif --stats out.json --polygons out.geojson");
    let shapes = ["direct.geojson", "out.geojson"].map(|name| folder.json(name));
    assert_eq!(shapes[0]["crs"], shapes[1]["crs"], "{name}");
    let row = &folder.json("out.json")[0];
    let centre = ["map_centroid_x", "map_centroid_y"].map(|column| row[column].as_f64().unwrap());
    let system = shapes[0]["crs"]["properties"]["name"]
        .as_str()
        .unwrap_or_default();
    (centre, system.into())
}

fn column(folder: &Folder, line: &str, name: &str) -> Value {
    folder.succeed(&format!("{line} --stats out.json"));
    let rows = folder.json("out.json");
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[name].clone())
        .collect()
}

#[test]
fn each_way_to_state_a_place_gives_the_same_one() {
    let folder = Folder::with_data();
    folder.write("data/map-point.tfw", WORLD);
    for name in [
        "point.tif",
        "negative.tif",
        "sidecar.png",
        "geojp2.jp2",
        "gml.jp2",
    ] {
        let (centre, system) = place(&folder, &format!("data/map-{name}"));
        assert_eq!(centre, CENTRE, "{name}");
        assert!(system.ends_with(":32633"), "{name}: {system}");
    }
    assert_eq!(place(&folder, "data/map-degrees.jp2").0, [17.5, 47.5]);
}

#[test]
fn a_system_with_no_code_is_spelled_out() {
    let folder = Folder::with_data();
    let (_, sinusoidal) = place(&folder, "data/map-sinusoidal.tif");
    assert!(
        sinusoidal.contains("Sinusoidal") && sinusoidal.contains("6371007.181"),
        "{sinusoidal}"
    );
    // The false easting of 2,000 km, in US survey feet.
    let (_, feet) = place(&folder, "data/map-feet.tif");
    assert!(
        feet.contains("0.30480060960") && feet.contains("6561666.66"),
        "{feet}"
    );
}

#[test]
fn a_world_file_places_the_pixels_as_stored_however_it_was_saved() {
    let folder = Folder::with_data();
    let utf16 = [0xFEFF]
        .into_iter()
        .chain(WORLD.encode_utf16())
        .flat_map(u16::to_le_bytes);
    let spellings = [
        format!("{WORLD}\u{1a}").into_bytes(),
        format!("{}\u{1a}", WORLD.trim()).into_bytes(),
        format!("{WORLD}\n30\n20\nmade by a scanner").into_bytes(),
        format!("\u{feff}\n{}", WORLD.replace('\n', ",0 remark\r\n\r\n")).into_bytes(),
        WORLD.replace('\n', " ").into_bytes(),
        utf16.collect(),
    ];
    for text in spellings {
        folder.write("data/map-turned.jgw", text);
        assert_eq!(place(&folder, "data/map-turned.jpg").0, CENTRE);
    }
    folder.write("data/map-turned.prj", "EPSG:32633\n");
    assert!(place(&folder, "data/map-turned.jpg").1.ends_with(":32633"));
}

#[test]
fn an_aux_file_wins_over_the_images_own_tags() {
    let folder = Folder::with_data();
    folder.write(
        "data/map-feet.tif.aux.xml",
        folder.read("data/map-sidecar.png.aux.xml"),
    );
    let (centre, system) = place(&folder, "data/map-feet.tif");
    assert!(centre == CENTRE && system.ends_with(":32633"));

    let gap = "<PAMDataset><PAMRasterBand band='1'><NoDataValue>900</NoDataValue></PAMRasterBand></PAMDataset>";
    folder.write("data/geo.tif.aux.xml", gap);
    assert_eq!(
        column(&folder, "data/geo.tif -r 1", "mean_1"),
        json!([-9999.0, 5.0])
    );
    folder.write("data/geo.tif.aux.xml", &gap[..20]);
    assert!(
        folder
            .succeed("data/geo.tif -o a.tif")
            .stderr
            .contains("broken XML")
    );
}

#[test]
fn a_mask_from_another_place_is_refused() {
    let folder = Folder::with_data();
    let line = |mask: &str| format!("data/map-negative.tif --mask data/{mask} -o a.tif");
    folder.refuse(&line("map-sinusoidal.tif"), 1, "georeferenced differently");
    folder.succeed(&line("map-sidecar.png"));
    folder.succeed(&line("microns.tif"));
    folder.write("data/microns.tfw", WORLD.replace("500005", "500015"));
    folder.refuse(&line("microns.tif"), 1, "georeferenced differently");
}

#[test]
fn a_no_data_value_matches_though_it_was_rounded() {
    let folder = Folder::with_data();
    for option in ["", "--nodata=-3.40282e38"] {
        let areas = column(&folder, &format!("data/map-rounded.tif {option}"), "area");
        assert_eq!(areas, json!([120, 144, 120, 144]));
    }
}

#[test]
fn a_no_data_value_that_matches_nothing_gets_a_warning() {
    let folder = Folder::with_data();
    let warnings = |value: &str| {
        folder
            .succeed(&format!("data/geo.tif --nodata {value} -o a.tif"))
            .stderr
    };
    assert!(warnings("-999").contains("--nodata -999 matches no pixel"));
    assert!(!warnings("-9999").contains("warning"));
}

#[test]
fn a_gap_in_one_band_stays_out_of_its_measurements() {
    let folder = Folder::with_data();
    for name in ["mean_4", "min_4"] {
        let values = column(&folder, "data/map-band-gap.tif --bands 1,2,3", name);
        assert_eq!(values[0].as_f64(), Some(1000.0));
    }
    let areas = column(&folder, "data/map-band-gap.tif", "area");
    let areas = areas.as_array().unwrap().iter().filter_map(Value::as_u64);
    assert_eq!(areas.sum::<u64>(), 24 * 24 - 16);
}

#[test]
fn a_no_data_colour_masks_the_pixels_that_match_in_every_band() {
    let areas = column(&Folder::with_data(), "data/map-color-gap.tif", "area");
    assert_eq!(areas, json!([144, 144, 144]));
}

#[test]
fn infrared_that_is_marked_as_alpha_is_a_band() {
    let means = column(&Folder::with_data(), "data/map-infrared.tif", "mean_4");
    assert_eq!(means, json!([0.0, 80.0, 150.0, 220.0]));
}

#[test]
fn outlines_show_the_chosen_bands_stretched_by_their_samples() {
    let folder = Folder::with_data();
    // One region, so its mean alone would give no contrast.
    folder.succeed("data/four-bands.jp2 --bands 4,1,2 -n 1 --outlines out.png");
    let shown = folder.image("out.png").into_rgb8();
    let (_, samples) = folder.npy::<u16>("data/four-bands.jp2.npy");
    for (channel, band) in [3, 0, 1].into_iter().enumerate() {
        let pixels = || samples.chunks(4).zip(shown.pixels());
        let darkest = pixels().min_by_key(|(sample, _)| sample[band]).unwrap();
        let brightest = pixels().max_by_key(|(sample, _)| sample[band]).unwrap();
        assert_eq!([darkest.1[channel], brightest.1[channel]], [0, 255]);
        assert!(shown.pixels().filter(|pixel| pixel[channel] == 0).count() < 20);
    }
}

#[test]
fn a_folder_of_jpeg_2000_gives_geotiff() {
    let folder = Folder::with_data();
    folder.succeed("data/map-gml.jp2 -o out/ --polygons out/");
    assert_eq!(folder.files("out"), ["map-gml.geojson", "map-gml.tif"]);
}

#[test]
fn a_large_tiled_jpeg2000_with_many_quality_layers_is_read() {
    let small = Folder::with_data().read("data/layers.j2k");
    let is_tile_header = |window: &[u8]| window == b"\xFF\x90\0\x0A";
    let last_tile = small.windows(4).rposition(is_tile_header).unwrap();
    // Comments in the last tile's header take the file past the decoder's buffer of 1 MiB.
    let comments = [&b"\xFF\x64\xFF\xFF"[..], &[0; 0xFFFD]].concat().repeat(20);
    let (head, rest) = small.split_at(last_tile + 12);
    let mut large = [head, &comments, rest].concat();
    let length = large[last_tile + 6..].first_chunk_mut().unwrap();
    *length = (u32::from_be_bytes(*length) + comments.len() as u32).to_be_bytes();
    let read = |bytes| modeseek::io::Reader::new().decode(bytes).unwrap();
    assert_eq!(read(large), read(small));
}
