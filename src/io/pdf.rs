//! Writing a PDF file of one page, for paint-by-numbers sheets and for the painted shapes.

use std::collections::BTreeSet;
use std::io::Write;

use flate2::{Compression, write::ZlibEncoder};
use kurbo::PathEl;
use pdf_writer::types::LineJoinStyle;
use pdf_writer::writers::{ExtGraphicsState, Resources};
use pdf_writer::{Content, Filter, Name, Pdf, Rect, Ref, TextStr};

use super::checksum::{BLANK_CHECKSUM, sealed};
use super::drawing::millimetres;
use super::errors::io_failure;
use crate::describe::Regions;
use crate::describe::shapes::Fill;
use crate::error::Result;

/// Number of points, PDF's unit of length, in a millimetre.
pub(super) const POINTS_PER_MM: f32 = 72.0 / 25.4;
/// Number of points in a pixel of no stated size. It is that of SVG, which has 96 pixels an inch.
const POINTS_PER_PIXEL: f32 = 72.0 / 96.0;
/// Longest side of a page, in points, that PDF readers must be able to show.
const MAX_PAGE_SIDE: f32 = 14_400.0;

/// Returns the painted regions as the bytes of a PDF file, with the shapes that
/// [`encode_svg`](super::encode_svg) gives. The page has the size of the picture.
pub(super) fn encode_shapes(regions: &Regions, simplify: Option<f64>) -> Result<Vec<u8>> {
    let drawing = regions.drawing(simplify)?;
    let pixels = [regions.image().width(), regions.image().height()].map(|side| side as f32);
    let points = match millimetres(regions) {
        Some(size) => size.map(|side| POINTS_PER_MM * side as f32),
        None => pixels.map(|side| POINTS_PER_PIXEL * side),
    };
    let reduction = (points[0].max(points[1]) / MAX_PAGE_SIDE).max(1.0);
    let [width, height] = points.map(|side| side / reduction);
    let mut page = Content::new();
    page.transform([
        width / pixels[0],
        0.0,
        0.0,
        -height / pixels[1],
        0.0,
        height,
    ]);

    // Where two anti-aliased edges meet, the paper shows through. A hairline beneath them fills that
    // seam, but would widen an outer edge, so shapes that have one lie on a copy instead.
    page.set_line_width(0.0)
        .set_line_join(LineJoinStyle::RoundJoin);
    let has_seam = |fill: &&Fill| drawing.has_seams && fill.alpha == u8::MAX;
    for fill in drawing.fills.iter().filter(has_seam) {
        let [red, green, blue] = fractions(fill.color);
        match drawing.is_covered {
            true => draw(page.set_stroke_rgb(red, green, blue), fill, Content::stroke),
            false => draw(
                set_fill(&mut page, fill.color),
                fill,
                Content::fill_even_odd,
            ),
        }
    }
    let mut translucent = BTreeSet::new();
    for fill in &drawing.fills {
        page.save_state();
        if fill.alpha < u8::MAX {
            translucent.insert(fill.alpha);
            page.set_parameters(Name(fill.alpha.to_string().as_bytes()));
        }
        draw(
            set_fill(&mut page, fill.color),
            fill,
            Content::fill_even_odd,
        );
        page.restore_state();
    }
    document([width, height], page, |resources| {
        let mut states = resources.ext_g_states();
        for alpha in translucent {
            let state = states.insert(Name(alpha.to_string().as_bytes()));
            let mut state = state.start::<ExtGraphicsState>();
            state.non_stroking_alpha(f32::from(alpha) / 255.0);
        }
    })
}

/// Adds each shape of `fill` to a page as one path, and calls `paint` to stroke or fill it.
fn draw(page: &mut Content, fill: &Fill, paint: fn(&mut Content) -> &mut Content) {
    for rings in &fill.shapes {
        paint(add_path(page, rings.iter().flatten()));
    }
}

/// Returns the bytes of a PDF file whose one page has this width and height in points.
/// `add_resources` declares the fonts and opacities that `page` refers to by name.
pub(super) fn document(
    [width, height]: [f32; 2],
    page: Content,
    add_resources: impl FnOnce(&mut Resources),
) -> Result<Vec<u8>> {
    let mut packed = ZlibEncoder::new(Vec::new(), Compression::default());
    packed.write_all(&page.finish()).map_err(io_failure)?;

    let [info, catalog, tree, leaf, stream] = [1, 2, 3, 4, 5].map(Ref::new);
    let mut pdf = Pdf::new();
    // The checksum is looked for near the ends of a file, so it comes first.
    pdf.document_info(info).producer(TextStr(BLANK_CHECKSUM));
    pdf.catalog(catalog).pages(tree);
    pdf.pages(tree).kids([leaf]).count(1);
    let paper = Rect::new(0.0, 0.0, width, height);
    add_resources(
        &mut pdf
            .page(leaf)
            .parent(tree)
            .media_box(paper)
            .contents(stream)
            .resources(),
    );
    pdf.stream(stream, &packed.finish().map_err(io_failure)?)
        .filter(Filter::FlateDecode);
    Ok(sealed(pdf.finish()))
}

/// Rounds a length to hundredths, to keep the file short.
pub(super) fn rounded(length: f64) -> f32 {
    (100.0 * length).round() as f32 / 100.0
}

/// Converts an 8-bit colour to PDF's scale, from 0 to 1.
fn fractions(color: [u8; 3]) -> [f32; 3] {
    color.map(|level| f32::from(level) / 255.0)
}

/// Sets the colour with which a page fills the shapes that follow.
pub(super) fn set_fill(page: &mut Content, color: [u8; 3]) -> &mut Content {
    let [red, green, blue] = fractions(color);
    page.set_fill_rgb(red, green, blue)
}

/// Adds a path of lines and cubic curves to a page, for the caller to stroke or fill.
pub(super) fn add_path(page: &mut Content, path: impl IntoIterator<Item = PathEl>) -> &mut Content {
    for element in path {
        let end = element.end_point().unwrap_or_default();
        let [x, y] = [end.x, end.y].map(rounded);
        match element {
            PathEl::MoveTo(_) => page.move_to(x, y),
            PathEl::CurveTo(a, b, _) => {
                page.cubic_to(rounded(a.x), rounded(a.y), rounded(b.x), rounded(b.y), x, y)
            }
            PathEl::ClosePath => page.close_path(),
            _ => page.line_to(x, y),
        };
    }
    page
}
