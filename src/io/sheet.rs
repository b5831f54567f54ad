//! Writing a paint-by-numbers sheet as SVG or PDF. Its layout comes from `describe::sheet`.

use kurbo::BezPath;
use pdf_writer::types::LineJoinStyle;
use pdf_writer::writers::Type1Font;
use pdf_writer::{Content, Name, Str};
use svg::Document;
use svg::node::element::{Group, Path, Rectangle, Text};

use super::drawing::{in_millimetres, path_data, sealed_text, to_thousandths};
use super::pdf::{self, POINTS_PER_MM, add_path, rounded, set_fill};
use crate::describe::Regions;
use crate::describe::sheet::{Caption, Swatch};
use crate::error::Result;
use crate::options::palette::hex;

/// Width, in millimetres, of the lines around the areas and the legend's swatches on a
/// paint-by-numbers sheet. It was set by hand.
const LINE_WIDTH: f64 = 0.2;
/// Width, in millimetres, of the leader line on a paint-by-numbers sheet from an area to a number
/// that does not fit inside it. It was set by hand.
const POINTER_WIDTH: f64 = 0.1;
/// The grey of the lines and numbers on a paint-by-numbers sheet, from 0 for black to 255 for
/// white. It was set by hand, light enough for paint to cover it.
const PENCIL: u8 = 0x70;

/// Returns a paint-by-numbers sheet as the text of an SVG file: blank areas, each with the number
/// of its palette colour, above a legend. Neighbours of one colour form one area. On paper, small
/// features that matter, such as eyes, are printed in their colour.
///
/// The sheet has the size of the [paper](crate::Options::paper). If none was chosen, it is as large
/// as its smallest number needs to be legible, up to A1. Beyond that, a number that does not fit
/// stands beside its area.
///
/// # Errors
///
/// If the regions have neither [colours](Regions::with_colors) nor a
/// [palette](Regions::with_palette).
pub fn encode_sheet(regions: &Regions) -> Result<String> {
    let sheet = regions.sheet()?;
    let pencil = hex([PENCIL; 3]);
    let lines = |id: &str, path: &BezPath, width: f64| {
        Path::new()
            .set("id", id)
            .set("d", path_data(path.iter()))
            .set("fill", "none")
            .set("stroke", &*pencil)
            .set("stroke-width", width)
            .set("stroke-linejoin", "round")
    };
    let text = |caption: &Caption| {
        Text::new(&caption.text)
            .set("x", to_thousandths(caption.place.x))
            .set("y", to_thousandths(caption.place.y))
            .set("font-size", to_thousandths(caption.font_size))
    };
    let with_swatch = |legend: Group, swatch: &Swatch| {
        let square = swatch.square;
        let square = Rectangle::new()
            .set("x", to_thousandths(square.x0))
            .set("y", to_thousandths(square.y0))
            .set("width", to_thousandths(square.width()))
            .set("height", to_thousandths(square.height()))
            .set("fill", hex(swatch.color))
            .set("stroke", &*pencil)
            .set("stroke-width", LINE_WIDTH);
        legend.add(square).add(text(&swatch.caption))
    };
    let numbers = Group::new()
        .set("id", "numbers")
        .set("fill", &*pencil)
        .set("text-anchor", "middle");
    let with_feature = |printed: Group, (path, color): &(BezPath, [u8; 3])| {
        printed.add(
            Path::new()
                .set("d", path_data(path.iter()))
                .set("fill", hex(*color)),
        )
    };
    let printed = Group::new()
        .set("id", "printed")
        .set("fill-rule", "evenodd");
    let legend = Group::new().set("id", "legend");
    let paper = Rectangle::new().set("width", "100%").set("height", "100%");
    let [width, height] = sheet.size.map(to_thousandths);
    let document = in_millimetres(Document::new(), sheet.size)
        .set("viewBox", (0, 0, width, height))
        .set("font-family", "Helvetica, Arial, sans-serif")
        .add(paper.set("fill", "white"))
        .add(lines("areas", &sheet.outlines, LINE_WIDTH))
        .add(sheet.printed.iter().fold(printed, with_feature))
        .add(lines("pointers", &sheet.pointers, POINTER_WIDTH))
        .add(sheet.numbers.iter().map(text).fold(numbers, Group::add))
        .add(sheet.legend.iter().fold(legend, with_swatch));
    Ok(sealed_text(&document))
}

/// Encodes text for Helvetica, which every PDF reader has. Returns `None` if the text has a
/// character outside Windows-1252.
pub(super) fn in_standard_font(text: &str) -> Option<Vec<u8>> {
    let (bytes, _, lacks_one) = encoding_rs::WINDOWS_1252.encode(text);
    (!lacks_one).then(|| bytes.into())
}

/// Returns a [paint-by-numbers sheet](encode_sheet) as the bytes of a PDF file. The legend leaves
/// out any word that is not in Western European letters.
///
/// # Errors
///
/// If the regions have neither [colours](Regions::with_colors) nor a
/// [palette](Regions::with_palette).
pub fn encode_sheet_pdf(regions: &Regions) -> Result<Vec<u8>> {
    /// Width of every digit in Helvetica, as a fraction of the font size.
    const DIGIT_WIDTH: f64 = 0.556;
    const FONT: Name = Name(b"F");
    let sheet = regions.sheet()?;
    let [width, height] = sheet.size.map(|side| POINTS_PER_MM * side as f32);
    let mut page = Content::new();
    page.transform([POINTS_PER_MM, 0.0, 0.0, -POINTS_PER_MM, 0.0, height]);
    let pencil = f32::from(PENCIL) / 255.0;
    page.set_stroke_gray(pencil)
        .set_line_join(LineJoinStyle::RoundJoin);
    for (path, width) in [
        (&sheet.pointers, POINTER_WIDTH),
        (&sheet.outlines, LINE_WIDTH),
    ] {
        if !path.is_empty() {
            add_path(page.set_line_width(width as f32), path).stroke();
        }
    }
    for (path, color) in &sheet.printed {
        add_path(set_fill(&mut page, *color), path).fill_even_odd();
    }
    page.set_fill_gray(pencil);
    let write = |page: &mut Content, caption: &Caption, shift_left: f64| {
        let words = Vec::from_iter(caption.text.split(' ').filter_map(in_standard_font));
        let [x, y] = [caption.place.x - shift_left, caption.place.y].map(rounded);
        page.begin_text().set_font(FONT, rounded(caption.font_size));
        page.set_text_matrix([1.0, 0.0, 0.0, -1.0, x, y]);
        page.show(Str(&words.join(&b' '))).end_text();
    };
    for number in &sheet.numbers {
        let text_width = number.font_size * DIGIT_WIDTH * number.text.len() as f64;
        write(&mut page, number, text_width / 2.0);
    }
    for swatch in &sheet.legend {
        let square = swatch.square;
        let [x, y, side] = [square.x0, square.y0, square.width()].map(rounded);
        set_fill(&mut page, swatch.color)
            .rect(x, y, side, side)
            .fill_nonzero_and_stroke();
        write(page.set_fill_gray(0.0), &swatch.caption, 0.0);
    }
    pdf::document([width, height], page, |resources| {
        (resources.fonts().insert(FONT).start::<Type1Font>())
            .base_font(Name(b"Helvetica"))
            .encoding_predefined(Name(b"WinAnsiEncoding"));
    })
}
