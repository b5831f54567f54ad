//! The `.aux.xml` sidecar, in which GDAL and ArcGIS keep what an image's own format cannot hold.
//! GDAL calls it PAM, for persistent auxiliary metadata.

use std::path::Path;

use roxmltree::{Document, Node};

use crate::io::crs::Crs;
use crate::io::no_data::{self, NoData};
use crate::io::notes::named;
use crate::io::registry::Fingerprint;
use crate::io::tiff::escaped;
use crate::raster::{Raster, Transform};

/// The parts of an `.aux.xml` file that modeseek uses.
#[derive(Default)]
pub(super) struct Pam {
    /// The geotransform from pixels to map coordinates, as `[[a, b, c], [d, e, f]]` with
    /// `x = a * column + b * row + c` and `y = d * column + e * row + f`.
    pub transform: Option<[[f64; 3]; 2]>,
    pub system: Option<Crs>,
    pub no_data: NoData,
    pub band_names: Vec<String>,
    /// Descriptions, for warnings, of whatever the `.aux.xml` file holds that cannot be used, such
    /// as "broken XML".
    pub flaws: Vec<&'static str>,
}

impl Pam {
    /// Parses the text of an `.aux.xml` file. What cannot be used is listed in `flaws`.
    pub fn parse(text: &str) -> Self {
        let mut pam = Self::default();
        let Ok(document) = Document::parse(text.trim()) else {
            pam.flaws.push("broken XML");
            return pam;
        };
        let root = document.root_element();
        // ArcGIS has elements of its own.
        if let Some(text) = texts(root, "SRS").chain(texts(root, "WKT")).next() {
            pam.system = Crs::parse(text);
            if pam.system.is_none() {
                pam.flaws.push("a coordinate system in an unknown notation");
            }
        }
        if let Some(text) = texts(root, "GeoTransform").next() {
            pam.transform = transform(text);
            if pam.transform.is_none() {
                pam.flaws.push("a geotransform that is not six numbers");
            }
        } else if named(root, "GCP").chain(named(root, "SourceGCPs")).count() > 0 {
            pam.flaws.push("georeferencing by control points");
        }
        pam.no_data = read_no_data(root);
        for band in named(root, "PAMRasterBand") {
            let number = band.attribute("band").unwrap_or_default().parse::<u16>();
            let description = band
                .children()
                .find(|child| child.has_tag_name("Description"));
            let name = description.and_then(|node| node.text());
            if let (Ok(number @ 1..), Some(name)) = (number.map(usize::from), name) {
                let count = pam.band_names.len().max(number);
                pam.band_names.resize(count, String::new());
                pam.band_names[number - 1] = name.into();
            }
        }
        pam
    }

    /// Returns the checksum by which the `.aux.xml` sidecar at `path` is later recognised as
    /// written by modeseek. It covers the georeferencing and no-data values and not the text, which
    /// GDAL rewrites whenever it adds statistics.
    pub fn fingerprint(&self, path: &Path) -> std::io::Result<Fingerprint> {
        let system = self.system.as_ref().and_then(Crs::wkt);
        let values = (
            self.transform,
            system,
            self.no_data.value,
            &self.no_data.color,
        );
        Fingerprint::new(path, &*serde_json::to_vec(&values)?)
    }
}

/// Whether the `.aux.xml` file at `path`, which holds `text`, has nothing but what GDAL can rebuild
/// from the raster and the georeferencing that modeseek wrote there.
pub(super) fn is_disposable(path: &Path, text: &str) -> bool {
    let Ok(document) = Document::parse(text.trim()) else {
        return false;
    };
    let pam = Pam::parse(text);
    let is_registered = pam
        .fingerprint(path)
        .is_ok_and(|found| found.is_registered());
    let is_ours = is_registered && pam.flaws.is_empty();
    let mut elements = document.descendants().filter(Node::is_element);
    elements.all(|element| match element.tag_name().name() {
        "PAMDataset" | "PAMRasterBand" | "Metadata" => true,
        "SRS" | "GeoTransform" | "NoDataValue" => is_ours,
        _ => element.ancestors().any(is_derived),
    })
}

/// Whether an XML element of an `.aux.xml` file holds only what GIS programs compute or copy from
/// the raster by themselves, such as statistics and histograms.
fn is_derived(element: Node) -> bool {
    const DOMAINS: [&str; 3] = ["IMAGE_STRUCTURE", "COLOR_PROFILE", "DERIVED_SUBDATASETS"];
    const KEY_STARTS: [&str; 5] = [
        "STATISTICS_",
        "EXIF_",
        "GIF_",
        "Software",
        "PyramidResampling",
    ];
    let [domain, key] = ["domain", "key"].map(|name| element.attribute(name).unwrap_or_default());
    element.has_tag_name("Histograms")
        || DOMAINS.contains(&domain)
        || KEY_STARTS.iter().any(|start| key.starts_with(start))
}

/// Returns the text of an `.aux.xml` file with the georeferencing and no-data value of `image`, or
/// `None` if the image has no geotransform.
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

/// Returns the texts, unless blank, of all elements under `root` that have this tag name.
fn texts<'a>(root: Node<'a, 'a>, name: &'static str) -> impl Iterator<Item = &'a str> {
    named(root, name)
        .filter_map(|node| node.text())
        .filter(|text| !text.trim().is_empty())
}

/// Parses GDAL's geotransform, six numbers with commas between them, into a row for x and one for
/// y.
fn transform(text: &str) -> Option<[[f64; 3]; 2]> {
    let number = |word: &str| word.trim().parse().ok();
    let numbers: Vec<f64> = text.split(',').map(number).collect::<Option<_>>()?;
    let is_finite = numbers.iter().all(|number| number.is_finite());
    let [x, a, b, y, c, d] = numbers.try_into().ok()?;
    is_finite.then_some([[a, b, x], [c, d, y]])
}

/// Reads the no-data values from the `root` element of an `.aux.xml` file. If the bands have
/// different ones, they form one no-data colour, which a pixel must match in every band.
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
