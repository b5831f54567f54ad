//! A paint-by-numbers sheet as SVG or PDF.

use std::io::Write;

use flate2::{Compression, write::ZlibEncoder};
use kurbo::{BezPath, PathEl};
use pdf_writer::types::LineJoinStyle;
use pdf_writer::{Content, Filter, Name, Pdf, Ref, Str, TextStr};
use svg::Document;
use svg::node::element::{Group, Path, Rectangle, Text};

use super::checksum::{BLANK_CHECKSUM, sealed};
use super::drawing::{in_millimetres, marked_text, path_data, short};
use super::errors::io_failure;
use crate::describe::Regions;
use crate::describe::sheet::{Caption, Swatch};
use crate::error::Result;
use crate::options::palette::hex;

/// In millimetres.
const LINE_WIDTH: f64 = 0.2;
const POINTER_WIDTH: f64 = 0.1;
/// A grey that paint covers.
const PENCIL: u8 = 0x70;

/// A paint-by-numbers sheet as the text of an SVG file: blank areas with the numbers of their inks,
/// over a legend. Neighbours of one ink are one area.
///
/// It has the size of the [paper](crate::Options::paper). Without any it is as large as its smallest
/// number needs, up to A1, and past that a number stands beside its area.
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
            .set("x", short(caption.place.x))
            .set("y", short(caption.place.y))
            .set("font-size", short(caption.font_size))
    };
    let with_swatch = |legend: Group,
                       Swatch {
                           square,
                           color,
                           caption,
                       }: &Swatch| {
        let square = Rectangle::new()
            .set("x", short(square.x0))
            .set("y", short(square.y0))
            .set("width", short(square.width()))
            .set("height", short(square.height()));
        let square = square
            .set("fill", hex(*color))
            .set("stroke", &*pencil)
            .set("stroke-width", LINE_WIDTH);
        legend.add(square).add(text(caption))
    };
    let numbers = Group::new()
        .set("id", "numbers")
        .set("fill", &*pencil)
        .set("text-anchor", "middle");
    let [width, height] = sheet.size.map(short);
    let document = in_millimetres(Document::new(), sheet.size)
        .set("viewBox", (0, 0, width, height))
        .set("font-family", "Helvetica, Arial, sans-serif")
        .add(
            Rectangle::new()
                .set("width", "100%")
                .set("height", "100%")
                .set("fill", "white"),
        )
        .add(lines("areas", &sheet.outlines, LINE_WIDTH))
        .add(lines("pointers", &sheet.pointers, POINTER_WIDTH))
        .add(sheet.numbers.iter().map(text).fold(numbers, Group::add))
        .add(
            sheet
                .legend
                .iter()
                .fold(Group::new().set("id", "legend"), with_swatch),
        );
    Ok(marked_text(&document))
}

/// In the letters of the font that every reader of PDF has. `None` if it lacks one.
pub(super) fn in_standard_font(text: &str) -> Option<Vec<u8>> {
    let (bytes, _, lacks_one) = encoding_rs::WINDOWS_1252.encode(text);
    (!lacks_one).then(|| bytes.into())
}

/// The same [sheet](encode_sheet) as the bytes of a PDF file. The legend leaves out any word that is
/// not in Western European letters.
///
/// # Errors
///
/// As [`encode_sheet`].
pub fn encode_sheet_pdf(regions: &Regions) -> Result<Vec<u8>> {
    const POINTS_PER_MM: f32 = 72.0 / 25.4;
    /// Of each of Helvetica's digits, in font sizes.
    const DIGIT_WIDTH: f64 = 0.556;
    const FONT: Name = Name(b"F");
    let sheet = regions.sheet()?;
    let [width, height] = sheet.size.map(|side| POINTS_PER_MM * side as f32);
    let mut page = Content::new();
    page.transform([POINTS_PER_MM, 0.0, 0.0, -POINTS_PER_MM, 0.0, height]);
    let pencil = f32::from(PENCIL) / 255.0;
    page.set_stroke_gray(pencil)
        .set_fill_gray(pencil)
        .set_line_join(LineJoinStyle::RoundJoin);
    stroke(&mut page, &sheet.pointers, POINTER_WIDTH);
    stroke(&mut page, &sheet.outlines, LINE_WIDTH);
    let write = |page: &mut Content,
                 Caption {
                     text,
                     place,
                     font_size,
                 }: &Caption,
                 to_left: f64| {
        let words = Vec::from_iter(text.split(' ').filter_map(in_standard_font));
        page.begin_text().set_font(FONT, rounded(*font_size));
        page.set_text_matrix([
            1.0,
            0.0,
            0.0,
            -1.0,
            rounded(place.x - to_left),
            rounded(place.y),
        ]);
        page.show(Str(&words.join(&b' '))).end_text();
    };
    for number in &sheet.numbers {
        write(
            &mut page,
            number,
            number.font_size * DIGIT_WIDTH * number.text.len() as f64 / 2.0,
        );
    }
    for Swatch {
        square,
        color,
        caption,
    } in &sheet.legend
    {
        let [red, green, blue] = color.map(|level| f32::from(level) / 255.0);
        let [x, y, side] = [square.x0, square.y0, square.width()].map(rounded);
        page.set_fill_rgb(red, green, blue)
            .rect(x, y, side, side)
            .fill_nonzero_and_stroke();
        write(page.set_fill_gray(0.0), caption, 0.0);
    }
    let mut packed = ZlibEncoder::new(Vec::new(), Compression::default());
    packed.write_all(&page.finish()).map_err(io_failure)?;

    let [info, catalog, tree, leaf, font, stream] = [1, 2, 3, 4, 5, 6].map(Ref::new);
    let mut pdf = Pdf::new();
    // The mark must lie near the start.
    pdf.document_info(info).producer(TextStr(BLANK_CHECKSUM));
    pdf.catalog(catalog).pages(tree);
    pdf.pages(tree).kids([leaf]).count(1);
    let paper = pdf_writer::Rect::new(0.0, 0.0, width, height);
    pdf.page(leaf)
        .parent(tree)
        .media_box(paper)
        .contents(stream)
        .resources()
        .fonts()
        .pair(FONT, font);
    pdf.type1_font(font)
        .base_font(Name(b"Helvetica"))
        .encoding_predefined(Name(b"WinAnsiEncoding"));
    pdf.stream(stream, &packed.finish().map_err(io_failure)?)
        .filter(Filter::FlateDecode);
    Ok(sealed(pdf.finish()))
}

fn rounded(millimetres: f64) -> f32 {
    (100.0 * millimetres).round() as f32 / 100.0
}

fn stroke(page: &mut Content, path: &BezPath, width: f64) {
    page.set_line_width(width as f32);
    for element in path.iter() {
        let end = element.end_point().unwrap_or_default();
        let [x, y] = [end.x, end.y].map(rounded);
        match element {
            PathEl::MoveTo(_) => page.move_to(x, y),
            PathEl::CurveTo(a, b, _) => {
                page.cubic_to(rounded(a.x), rounded(a.y), rounded(b.x), rounded(b.y), x, y)
            }
            _ => page.line_to(x, y),
        };
    }
    if !path.is_empty() {
        page.stroke();
    }
}
