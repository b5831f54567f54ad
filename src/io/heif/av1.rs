//! Decodes one AV1 image with rav1d, into the planar form that heifer's colour conversion takes.

use heifer::heifer_hevc_dec::recon::Frame;
use re_rav1d::pixel::YUVRange;
use re_rav1d::{Decoder, Error, Picture, PixelLayout, PlanarImageComponent, Settings};

use crate::error::Result;
use crate::io::errors::damaged;

/// Decodes an AV1 image of at most `most_pixels` pixels. Returns its planes, and the H.273 code
/// points of its primaries and transfer curve.
pub(super) fn decode(bytes: Vec<u8>, most_pixels: usize) -> Result<(Frame, [u8; 2])> {
    if bytes.is_empty() {
        return Err(damaged("an image holds no data"));
    }
    let picture =
        last_picture(bytes, most_pixels).map_err(|_| damaged("its AV1 data is invalid"))?;
    // HEVC's number for the layout, and the pixels across and down that share their chroma.
    let (chroma_format, [across, down]) = match picture.pixel_layout() {
        PixelLayout::I400 => (0, [1, 1]),
        PixelLayout::I420 => (1, [2, 2]),
        PixelLayout::I422 => (2, [2, 1]),
        PixelLayout::I444 => (3, [1, 1]),
    };
    let mut frame = Frame {
        widths: [0; 3],
        heights: [0; 3],
        planes: Default::default(),
        bit_depth: [picture.bit_depth() as u8; 2],
        chroma_format,
        full_range: picture.color_range() == YUVRange::Full,
        matrix_coeffs: picture.matrix_coefficients() as u8,
    };
    // heifer expects a whole number of pixels for each chroma sample, as HEVC has.
    let width = picture.width().next_multiple_of(across);
    let height = picture.height().next_multiple_of(down);
    let planes = if chroma_format == 0 { 1 } else { 3 };
    for index in 0..planes {
        let (size, stored) = if index == 0 {
            ([width, height], [picture.width(), picture.height()])
        } else {
            let size = [width / across, height / down];
            (size, size)
        };
        [frame.widths[index], frame.heights[index]] = size;
        frame.planes[index] = plane(&picture, index.into(), stored, size);
    }
    let code_points = [
        picture.color_primaries() as u8,
        picture.transfer_characteristic() as u8,
    ];
    Ok((frame, code_points))
}

/// Decodes the AV1 image in `bytes`, and refuses one of more than `most_pixels` pixels. If the
/// image has several layers, only the last and best is returned.
fn last_picture(bytes: Vec<u8>, most_pixels: usize) -> std::result::Result<Picture, Error> {
    let mut settings = Settings::new();
    // The caller's pool decides how many cores are used.
    settings.set_n_threads(1);
    settings.set_max_frame_delay(1);
    settings.set_all_layers(false);
    settings.set_frame_size_limit(u32::try_from(most_pixels).unwrap_or(u32::MAX));
    let mut decoder = Decoder::with_settings(&settings)?;
    match decoder.send_data(bytes, None, None, None) {
        Ok(()) | Err(Error::Again) => decoder.get_picture(),
        Err(error) => Err(error),
    }
}

/// Copies one `component` of `picture`, which has the `stored` width and height, into a plane of
/// the given `size` that is padded with zeros.
fn plane(
    picture: &Picture,
    component: PlanarImageComponent,
    stored: [u32; 2],
    size: [u32; 2],
) -> Vec<u16> {
    let [stored_width, stored_height] = stored.map(|len| len as usize);
    let [width, height] = size.map(|len| len as usize);
    let bytes = picture.plane(component);
    let rows = bytes
        .chunks(picture.stride(component) as usize)
        .take(stored_height);
    let mut samples = vec![0; width * height];
    for (out, row) in samples.chunks_exact_mut(width).zip(rows) {
        let out = out[..stored_width].iter_mut();
        if picture.bit_depth() > 8 {
            out.zip(row.as_chunks().0)
                .for_each(|(out, &pair)| *out = u16::from_ne_bytes(pair));
        } else {
            out.zip(row).for_each(|(out, &byte)| *out = byte.into());
        }
    }
    samples
}
