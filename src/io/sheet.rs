//! A paint-by-numbers sheet as SVG.

use svg::node::Node;
use svg::node::element::{Group, Rectangle, Text};

use super::drawing::{SIMPLIFY, curve_data, marked_text, page};
use crate::describe::curves::Curves;
use crate::describe::{Area, DIGIT_SIZE, Regions};
use crate::error::Result;

/// In the picture's longer side.
const LINE_WIDTH: f64 = 1.0 / 1400.0;
const LEGEND_FONT: f64 = 1.0 / 64.0;
/// In font sizes of the legend.
const SWATCH: f64 = 1.6;
const GAP: f64 = 0.6;
/// Light enough for paint to cover.
const PENCIL: &str = "#707070";

/// A paint-by-numbers sheet as the text of an SVG file: blank areas with the numbers of their inks,
/// over a legend. Neighbours of one ink are one area, and so is one too small for its number with
/// the neighbour that it is most like.
///
/// # Errors
///
/// If the regions have neither [colours](Regions::with_colors) nor a
/// [palette](Regions::with_palette).
pub fn encode_sheet(regions: &Regions) -> Result<String> {
    let numbered = regions.numbered()?;
    let width = numbered.labels.width() as f64;
    let height = numbered.labels.height() as f64;
    let side = width.max(height);
    let tolerance = regions.curves().map_or(SIMPLIFY, Curves::tolerance);
    let curves = Curves::new(&numbered.labels, tolerance);
    let lined = |id: &str| {
        Group::new()
            .set("id", id)
            .set("stroke", PENCIL)
            .set("stroke-width", short(LINE_WIDTH * side))
    };

    let mut outlines = lined("areas")
        .set("fill", "none")
        .set("fill-rule", "evenodd")
        .set("stroke-linejoin", "round");
    let mut numbers = Group::new()
        .set("id", "numbers")
        .set("fill", PENCIL)
        .set("text-anchor", "middle");
    for (label, area) in (1..).zip(&numbered.areas) {
        outlines.append(svg::node::element::Path::new().set("d", curve_data(&curves, label)));
        let Area {
            number,
            place,
            font_size,
        } = area;
        numbers.append(text(number.to_string(), *place, *font_size));
    }

    let font = LEGEND_FONT * side;
    let captions: Vec<String> = numbered
        .legend
        .iter()
        .map(|ink| format!("{} {} {}", ink.number, ink.name, ink.hex).replace("  ", " "))
        .collect();
    let longest = captions
        .iter()
        .map(|caption| caption.chars().count())
        .max()
        .unwrap_or(0);
    let entry_width = font * (SWATCH + 2.0 * GAP + DIGIT_SIZE[0] * longest as f64);
    let row_height = font * (SWATCH + GAP);
    let columns = ((width / entry_width) as usize).max(1);
    let mut legend = lined("legend");
    for (index, (ink, caption)) in numbered.legend.iter().zip(captions).enumerate() {
        let left = font * GAP + (index % columns) as f64 * entry_width;
        let top = height + font * GAP + (index / columns) as f64 * row_height;
        let swatch = Rectangle::new()
            .set("x", short(left))
            .set("y", short(top))
            .set("fill", &*ink.hex);
        legend.append(
            swatch
                .set("width", short(font * SWATCH))
                .set("height", short(font * SWATCH)),
        );
        let place = [left + font * (SWATCH + GAP), top + font * SWATCH / 2.0];
        legend.append(text(caption, place, font).set("stroke", "none"));
    }

    let legend_height = font * GAP + numbered.legend.len().div_ceil(columns) as f64 * row_height;
    let paper = Rectangle::new()
        .set("width", "100%")
        .set("height", "100%")
        .set("fill", "white");
    let document = page([
        width.max(entry_width).ceil(),
        (height + legend_height).ceil(),
    ])
    .set("font-family", "Helvetica, Arial, sans-serif")
    .add(paper)
    .add(outlines)
    .add(numbers)
    .add(legend);
    Ok(marked_text(&document))
}

/// `y` is the middle of the digits. Not every viewer can centre them by itself.
fn text(content: String, [x, y]: [f64; 2], font_size: f64) -> Text {
    Text::new(content)
        .set("x", short(x))
        .set("y", short(y + font_size * DIGIT_SIZE[1] / 2.0))
        .set("font-size", short(font_size))
}

fn short(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}
