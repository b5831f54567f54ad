//! Writing the painted regions as SVG.

use std::collections::HashMap;
use std::fmt::Write;

use kurbo::{BezPath, PathEl, Point};
use svg::Document;
use svg::node::element::{Group, Path, Use};
use svg::node::{Blob, Node};

use super::checksum::{BLANK_CHECKSUM, sealed};
use crate::describe::Regions;
use crate::describe::shapes::{Drawing, Fill};
use crate::error::Result;
use crate::options::palette::hex;

/// Returns the painted regions as the text of an SVG file.
///
/// If the regions have a palette, each of its colours is a layer, and neighbours of one colour are
/// one path. Otherwise each region is a path. A shape is split where its opacity changes, and
/// where one path would have over 30,000 points, which some editors ignore.
///
/// The borders are the regions' [curves](Regions::with_curves), if they have any. Otherwise they
/// are polygons that may deviate from the pixel edges by `simplify` pixels. The default is 1, and 0
/// for a traced drawing.
///
/// # Errors
///
/// If `simplify` is negative or not finite.
pub fn encode_svg(regions: &Regions, simplify: Option<f64>) -> Result<String> {
    let drawing = regions.drawing(simplify)?;
    let [width, height] = [regions.image().width(), regions.image().height()];
    let document = Document::new()
        .set("viewBox", (0, 0, width, height))
        .set("width", width)
        .set("height", height)
        .set("xmlns:xlink", "http://www.w3.org/1999/xlink");
    if !drawing.has_inks {
        return Ok(sealed_text(&with_regions(document, &drawing)));
    }
    let mut document = with_layers(document, &drawing);
    if let Some(size) = millimetres(regions) {
        document = in_millimetres(document, size).set("preserveAspectRatio", "none");
    }
    Ok(sealed_text(&document))
}

/// Returns the printed width and height of the image in millimetres, if a paper size or the image's
/// physical resolution gives them. A nominal 72 or 96 dpi does not.
pub(super) fn millimetres(regions: &Regions) -> Option<[f64; 2]> {
    let image = regions.image();
    let per_pixel = match regions.layout.page {
        Some(page) => [page.scale; 2],
        None => {
            let per_metre = image.metadata.physical_resolution()?.per_metre()?;
            per_metre.map(|count| 1000.0 / count)
        }
    };
    Some([
        per_pixel[0] * image.width() as f64,
        per_pixel[1] * image.height() as f64,
    ])
}

/// Sets the width and height of an SVG document to `size`, in millimetres.
pub(super) fn in_millimetres(document: Document, size: [f64; 2]) -> Document {
    let [width, height] = size.map(|length| format!("{}mm", to_thousandths(length)));
    document.set("width", width).set("height", height)
}

/// Rounds a number to three decimals, to keep the file short.
pub(super) fn to_thousandths(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

/// Returns a copy of the group `id`, to be drawn beneath it.
///
/// Where two anti-aliased edges meet, the background shows through as a hairline, which the copy
/// fills. It does so best without anti-aliasing, but would then show stair steps along an outer
/// edge, so that is turned off only if the shapes cover the whole image.
fn underlay(id: &str, drawing: &Drawing) -> Use {
    let copy = Use::new().set("xlink:href", format!("#{id}"));
    match drawing.is_covered {
        true => copy.set("shape-rendering", "crispEdges"),
        false => copy,
    }
}

/// Returns a path element with these closed subpaths, in the colour and opacity of `fill`.
fn filled(fill: &Fill, rings: &[BezPath]) -> Path {
    let path = Path::new()
        .set("d", path_data(rings.iter().flatten()))
        .set("fill", hex(fill.color));
    match fill.alpha {
        u8::MAX => path,
        alpha => path.set("fill-opacity", to_thousandths(f64::from(alpha) / 255.0)),
    }
}

/// Returns an empty group whose paths use the even-odd rule, so that inner rings are holes.
fn group(id: &str) -> Group {
    Group::new().set("id", id).set("fill-rule", "evenodd")
}

/// Returns a function that gives the shapes of one colour a unique SVG id: `prefix` and the number
/// of their region or palette colour, as in `r7`, and then `r7-2` and so on if the number comes
/// again.
fn ids(prefix: &str) -> impl FnMut(&Fill) -> String {
    let mut so_far = HashMap::new();
    move |Fill { number, .. }| {
        let count = so_far.entry(*number).or_insert(0);
        *count += 1;
        match count {
            1 => format!("{prefix}{number}"),
            _ => format!("{prefix}{number}-{count}"),
        }
    }
}

/// Adds one path per region to the document. Translucent ones get a group of their own, since a
/// copy beneath them would show through.
fn with_regions(mut document: Document, drawing: &Drawing) -> Document {
    let (mut opaque, mut translucent) = (group("regions"), None);
    let mut id_of = ids("r");
    for fill in &drawing.fills {
        let group = match fill.alpha {
            u8::MAX => &mut opaque,
            _ => translucent.get_or_insert_with(|| group("translucent")),
        };
        for rings in fill.paths(&fill.shapes) {
            group.append(filled(fill, &rings).set("id", id_of(fill)));
        }
    }
    if drawing.has_seams {
        document.append(underlay("regions", drawing));
    }
    translucent
        .into_iter()
        .fold(document.add(opaque), Document::add)
}

/// Adds one Inkscape layer per palette colour to the document.
fn with_layers(document: Document, drawing: &Drawing) -> Document {
    let layer = |id: &str, label: &str| {
        group(id)
            .set("inkscape:groupmode", "layer")
            .set("inkscape:label", label)
    };
    let mut copies = layer("seams", "Under the seams");
    let mut layers = Vec::new();
    let mut id_of = ids("ink");
    for fill in &drawing.fills {
        let id = id_of(fill);
        let mut label = format!("{} {}", fill.name, hex(fill.color));
        match fill.alpha {
            u8::MAX => copies.append(underlay(&id, drawing)),
            alpha => label += &format!(" {:.0}%", f64::from(alpha) / 2.55),
        }
        let paths = fill.shapes.chunks(1).flat_map(|shape| fill.paths(shape));
        // As text, a small path takes a fraction of the memory of an element.
        let paths = paths.map(|rings| Blob::new(filled(fill, &rings).to_string()));
        layers.push(paths.fold(layer(&id, label.trim()), Group::add));
    }
    let document = document.set(
        "xmlns:inkscape",
        "http://www.inkscape.org/namespaces/inkscape",
    );
    let copies = drawing.has_seams.then_some(copies);
    copies
        .into_iter()
        .chain(layers)
        .fold(document, Document::add)
}

/// Returns the text of an SVG document, with a checksum in a comment at the end, by which a later
/// run knows that it was not edited.
pub(super) fn sealed_text(document: &Document) -> String {
    let text = format!("{document}\n<!-- {BLANK_CHECKSUM} -->\n");
    String::from_utf8_lossy(&sealed(text.into())).into()
}

/// Formats path elements as the `d` attribute of an SVG path. Coordinates are rounded to hundredths
/// and written relative to the previous point, which takes fewer digits.
pub(super) fn path_data(elements: impl Iterator<Item = PathEl>) -> String {
    let (mut text, mut pen, mut last_letter) = (String::new(), [0; 2], 'z');
    for element in elements {
        let (letter, points) = match element {
            PathEl::MoveTo(end) => ('M', &[end][..]),
            PathEl::LineTo(end) => ('l', &[end][..]),
            PathEl::QuadTo(control, end) => ('q', &[control, end][..]),
            PathEl::CurveTo(first, second, end) => ('c', &[first, second, end][..]),
            PathEl::ClosePath => ('z', &[][..]),
        };
        let origin = if letter == 'M' { [0; 2] } else { pen };
        if letter != last_letter || letter == 'M' {
            text.push(letter);
        }
        last_letter = letter;
        for Point { x, y } in points {
            pen = [x, y].map(|value| (100.0 * value).round() as i64);
            (0..2).for_each(|axis| push_hundredths(&mut text, pen[axis] - origin[axis]));
        }
    }
    text
}

/// Appends `value / 100` to path data in as few characters as possible, with a separator only where
/// one is needed.
fn push_hundredths(text: &mut String, value: i64) {
    if value < 0 {
        text.push('-');
    } else if text.ends_with(|last: char| last.is_ascii_digit()) {
        text.push(' ');
    }
    // Writing to a string gives no errors.
    let _ = match (value.abs() / 100, value.abs() % 100) {
        (whole, 0) => write!(text, "{whole}"),
        (0, part) if part % 10 == 0 => write!(text, ".{}", part / 10),
        (0, part) => write!(text, ".{part:02}"),
        (whole, part) if part % 10 == 0 => write!(text, "{whole}.{}", part / 10),
        (whole, part) => write!(text, "{whole}.{part:02}"),
    };
}
