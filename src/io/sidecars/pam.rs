//! The `.aux.xml` file, in which GDAL and ArcGIS keep what an image's own format cannot hold.

use roxmltree::{Document, Node};

use crate::io::crs::Crs;
use crate::io::no_data::{self, NoData};
use crate::io::tiff::escaped;
use crate::raster::{Raster, Transform};

#[derive(Default)]
pub(super) struct Pam {
    /// For x and for y: the factors of column and row, and an offset.
    pub transform: Option<[[f64; 3]; 2]>,
    pub system: Option<Crs>,
    pub no_data: NoData,
    pub band_names: Vec<String>,
    /// What it holds that cannot be used.
    pub flaws: Vec<&'static str>,
}

impl Pam {
    pub fn parse(text: &str) -> Self {
        let mut pam = Self::default();
        let Ok(document) = Document::parse(text.trim()) else {
            pam.flaws.push("there is broken XML");
            return pam;
        };
        let root = document.root_element();
        // ArcGIS has elements of its own.
        if let Some(text) = texts(root, "SRS").chain(texts(root, "WKT")).next() {
            pam.system = Crs::parse(text);
            if pam.system.is_none() {
                pam.flaws
                    .push("there is a coordinate system in an unknown notation");
            }
        }
        if let Some(text) = texts(root, "GeoTransform").next() {
            pam.transform = transform(text);
            if pam.transform.is_none() {
                pam.flaws
                    .push("there is a transform that is not six numbers");
            }
        } else if named(root, "GCP")
            .chain(named(root, "SourceGCPs"))
            .next()
            .is_some()
        {
            pam.flaws.push("the image is placed by control points");
        }
        pam.no_data = read_no_data(root);
        for band in named(root, "PAMRasterBand") {
            let number = band
                .attribute("band")
                .and_then(|number| number.parse::<u16>().ok());
            let description = band
                .children()
                .find(|child| child.has_tag_name("Description"));
            if let Some((number @ 1.., name)) = number
                .map(usize::from)
                .zip(description.and_then(|node| node.text()))
            {
                pam.band_names
                    .resize(pam.band_names.len().max(number), String::new());
                pam.band_names[number - 1] = name.into();
            }
        }
        pam
    }
}

/// The text that states an image's place and no-data value. `None` unless it lies on a grid.
pub(super) fn of_image(image: &Raster) -> Option<String> {
    let geo = image.metadata.geo.as_deref()?;
    let Transform([[a, b, x], [c, d, y]]) = geo.transform()?;
    let mut lines = vec!["<PAMDataset>".to_owned()];
    lines.extend(Crs::of(geo).map(|system| {
        let text = system.wkt().map_or_else(|| system.to_string(), escaped);
        format!("  <SRS>{text}</SRS>")
    }));
    lines.push(format!(
        "  <GeoTransform>{x}, {a}, {b}, {y}, {c}, {d}</GeoTransform>"
    ));
    for band in 1..=image.bands() {
        lines.extend(image.nodata.map(|value| {
            format!(r#"  <PAMRasterBand band="{band}"><NoDataValue>{value}</NoDataValue></PAMRasterBand>"#)
        }));
    }
    Some(lines.join("\n") + "\n</PAMDataset>\n")
}

fn named<'a>(root: Node<'a, 'a>, name: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    root.descendants()
        .filter(move |node| node.has_tag_name(name))
}

fn texts<'a>(root: Node<'a, 'a>, name: &'static str) -> impl Iterator<Item = &'a str> {
    named(root, name)
        .filter_map(|node| node.text())
        .filter(|text| !text.trim().is_empty())
}

fn transform(text: &str) -> Option<[[f64; 3]; 2]> {
    let number = |word: &str| {
        word.trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
    };
    let numbers: Vec<f64> = text.split(',').map(number).collect::<Option<_>>()?;
    let [x, a, b, y, c, d] = numbers.try_into().ok()?;
    Some([[a, b, x], [c, d, y]])
}

fn read_no_data(root: Node) -> NoData {
    let item = named(root, "MDI").find(|item| item.attribute("key") == Some(no_data::COLOR_ITEM));
    let color = item.and_then(|item| no_data::parse_color(item.text()?));
    let of_bands: Vec<f64> = texts(root, "NoDataValue")
        .filter_map(no_data::parse_value)
        .collect();
    let are_alike = of_bands.is_sorted_by(|one, next| one.to_bits() == next.to_bits());
    if are_alike {
        NoData {
            value: of_bands.first().copied(),
            color,
        }
    } else {
        NoData {
            value: None,
            color: color.or(Some(of_bands)),
        }
    }
}
