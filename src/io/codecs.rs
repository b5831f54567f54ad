//! Reads PNG, WebP, GIF, BMP and PNM through the image crate, and adds the metadata and checks that
//! it leaves out.

use std::io::{BufRead, Cursor, Seek, SeekFrom};
use std::sync::Arc;

use image::codecs::bmp::BmpDecoder;
use image::codecs::pnm::{PnmDecoder, PnmSubtype};
use image::codecs::{gif::GifDecoder, png::PngDecoder, webp::WebPDecoder};
use image::{AnimationDecoder, DynamicImage, Frames, ImageDecoder, ImageResult, Limits, RgbaImage};

use super::errors::{cut_short, io_failure, refused, unsupported};
use super::notes::{Decoded, Notes};
use super::png_chunks::Chunks;
use super::request::ReadRequest;
use super::sniff::Kind;
use super::{profiles, tiff};
use crate::error::Result;
use crate::raster::{Raster, Resolution, Samples};

/// Checks the image's size against the request's limits, and returns its ICC profile if it has one.
fn admit(decoder: &mut impl ImageDecoder, request: &ReadRequest) -> Result<Option<Vec<u8>>> {
    let (width, height) = decoder.dimensions();
    let bands = decoder.color_type().channel_count();
    request.admit(width as usize, height as usize, bands.into())?;
    // The crate's own limit of 512 MiB would refuse a 200-megapixel photo.
    decoder.set_limits(Limits::no_limits()).map_err(refused)?;
    Ok(decoder.icc_profile().ok().flatten())
}

/// Returns the length of `source` in bytes, and rewinds it to the start.
fn length(source: &mut impl Seek) -> Result<u64> {
    let length = source.seek(SeekFrom::End(0)).map_err(io_failure)?;
    source.rewind().map_err(io_failure)?;
    Ok(length)
}

/// Fails if a file of `length` bytes is too short to hold the pixels that its header claims, so
/// that no memory is allocated for them.
fn check_length(decoder: &impl ImageDecoder, least_bits_per_pixel: u64, length: u64) -> Result<()> {
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) * least_bits_per_pixel / 8 > length {
        return Err(cut_short());
    }
    Ok(())
}

/// Decodes the first frame of a GIF file.
pub(super) fn read_gif(source: impl BufRead + Seek, request: &mut ReadRequest) -> Result<Decoded> {
    let mut decoder = GifDecoder::new(source).map_err(refused)?;
    let profile = admit(&mut decoder, request)?;
    let notes = embedded_notes(&mut decoder);
    let image = first_frame(decoder.into_frames(), request)?;
    Ok(notes.attach(image.with_profile(profile)))
}

/// Decodes a WebP image, or the first frame of a WebP animation.
pub(super) fn read_webp(bytes: &[u8], request: &mut ReadRequest) -> Result<Decoded> {
    let mut decoder = WebPDecoder::new(Cursor::new(bytes)).map_err(refused)?;
    let profile = admit(&mut decoder, request)?;
    let notes = embedded_notes(&mut decoder);
    let image = if decoder.has_animation() {
        first_frame(decoder.into_frames(), request)?
    } else {
        still(decoder, 1, request)?
    };
    Ok(notes.attach(image.with_profile(profile)))
}

/// Returns the metadata in a file's EXIF and XMP. EXIF wins where both state something.
pub(super) fn embedded_notes(decoder: &mut impl ImageDecoder) -> Notes {
    let exif = decoder.exif_metadata().ok().flatten().unwrap_or_default();
    let xmp = decoder.xmp_metadata().ok().flatten().unwrap_or_default();
    tiff::exif_notes(&exif).or(Notes::of_xmp(&xmp))
}

/// Decodes a PNG image, or the first frame of an animated one. Its colour chunks become an ICC
/// profile.
pub(super) fn read_png(
    mut source: impl BufRead + Seek,
    request: &mut ReadRequest,
) -> Result<Decoded> {
    const APPLE_CHUNK: &[u8] = b"CgBI";
    if source.fill_buf().map_err(io_failure)?.get(12..16) == Some(APPLE_CHUNK) {
        return Err(unsupported("Apple's CgBI variant of PNG"));
    }
    let chunks = Chunks::read(&mut source);
    let length = length(&mut source)?;
    let mut decoder = PngDecoder::new(source).map_err(refused)?;
    let mut profile = admit(&mut decoder, request)?;
    if !chunks.can_hold_pixels(length) {
        return Err(cut_short());
    }
    if let Some(code_points) = chunks.code_points {
        profile = profiles::chosen(profile, code_points);
    } else if profile.is_none() && !chunks.is_srgb {
        let gamma = decoder.gamma_value().ok().flatten();
        profile = match decoder.color_type().has_color() {
            true => profiles::of_primaries(chunks.chromaticities, gamma),
            false => gamma.and_then(profiles::of_grey),
        };
    }
    let mut image = still(decoder, chunks.frames.max(1), request)?;
    if !chunks.palette.is_empty()
        && let Some(index) = request.take_no_data().value
        && let Some(color) = chunks.palette.get(index as usize).filter(|_| index >= 0.0)
    {
        image = image.without_color(&color.map(f64::from));
    }
    if chunks.is_narrow_range {
        // The no-data value refers to the samples as stored.
        image = to_full_range(request.take_no_data().apply(image).with_nodata_as_mask());
    }
    Ok(chunks.notes.attach(image.with_profile(profile)))
}

/// Stretches samples in the narrow range of video to the whole range of their type. Alpha always
/// uses the whole range, and stays as it is.
fn to_full_range(image: Raster) -> Raster {
    let sample_type = image.sample_type();
    let (black, span) = profiles::narrow_range(8 * sample_type.size());
    let stretched = |index| (image.samples.get(index) - black) * sample_type.white() / span;
    let values = (0..image.samples.len()).map(stretched);
    image.with_bands(image.bands(), Samples::from_values(sample_type, values))
}

/// Decodes a BMP file, with its resolution.
pub(super) fn read_bmp(
    mut source: impl BufRead + Seek,
    request: &mut ReadRequest,
) -> Result<Decoded> {
    /// Size of the smallest Windows header of a BMP file. OS/2's is shorter, and states no
    /// compression or resolution.
    const WINDOWS_HEADER_BYTES: u32 = 40;
    /// The codes of BMP's two run-length compressions, the only ones that take less than a bit per
    /// pixel.
    const RUN_LENGTHS: [u32; 2] = [1, 2];

    let length = length(&mut source)?;
    let head = source.fill_buf().map_err(io_failure)?;
    let field = |offset: usize| Some(u32::from_le_bytes(*head.get(offset..)?.first_chunk()?));
    let field = |offset| field(offset).filter(|_| field(14) >= Some(WINDOWS_HEADER_BYTES));
    let is_compressed = field(30).is_some_and(|method| RUN_LENGTHS.contains(&method));
    let per_metre = field(38).zip(field(42));
    let notes = Notes {
        resolution: per_metre.and_then(|counts| Resolution::of_metre(counts.into())),
        ..Notes::default()
    };

    let mut decoder = BmpDecoder::new(source).map_err(refused)?;
    let profile = admit(&mut decoder, request)?;
    check_length(&decoder, u64::from(!is_compressed), length)?;
    Ok(notes.attach(still(decoder, 1, request)?.with_profile(profile)))
}

/// Decodes a PBM, PGM, PPM or PAM file. The samples keep their stored values, whatever its stated
/// maximum.
pub(super) fn read_pnm(
    mut source: impl BufRead + Seek,
    request: &mut ReadRequest,
) -> Result<Decoded> {
    let length = length(&mut source)?;
    let mut decoder = PnmDecoder::new(source).map_err(refused)?;
    admit(&mut decoder, request)?;
    let is_bitmap = matches!(decoder.subtype(), PnmSubtype::Bitmap(_));
    let least_bits = if is_bitmap {
        1
    } else {
        8 * decoder.color_type().channel_count()
    };
    check_length(&decoder, least_bits.into(), length)?;
    let maximum = f64::from(decoder.header().maximal_sample());
    let mut image = still(decoder, 1, request)?;

    // The decoder stretches the samples to fill their type, which can be undone exactly.
    let sample_type = image.sample_type();
    if !is_bitmap && maximum < sample_type.white() {
        let scale = maximum / sample_type.white();
        image.samples = Arc::new(image.samples.scaled(scale, sample_type));
        image.metadata.full_scale = Some(maximum);
    }
    Ok(Notes::default().attach(image))
}

/// Decodes a single image, and records in `request` that its file holds this many `pages` (frames).
/// Fails if the requested page is not among them.
fn still(decoder: impl ImageDecoder, pages: usize, request: &mut ReadRequest) -> Result<Raster> {
    request.pick_page(pages)?;
    Ok(DynamicImage::from_decoder(decoder).map_err(refused)?.into())
}

/// Decodes the first frame of an animation, and tells the request whether more follow.
fn first_frame(mut frames: Frames, request: &mut ReadRequest) -> Result<Raster> {
    let first = frames.next().ok_or_else(cut_short)?.map_err(refused)?;
    // Only decoding a second frame shows whether there is one.
    let second = frames.next().transpose().map_err(refused)?;
    request.pick_page(1 + usize::from(second.is_some()))?;
    Ok(raster_of_frame(first.into_buffer()))
}

/// Converts an animation's frame, which is always RGBA, and drops its alpha if every pixel is
/// opaque.
fn raster_of_frame(pixels: RgbaImage) -> Raster {
    let is_opaque = pixels.pixels().all(|pixel| pixel[3] == u8::MAX);
    let mut image = Raster::from(DynamicImage::from(pixels));
    image.alpha.take_if(|_| is_opaque);
    image
}

/// An iterator that decodes the frames of an animation in order.
pub(super) type Animation = Box<dyn Iterator<Item = Result<Raster>>>;

/// Returns whether this format's frames are drawn over one another, and so must be decoded in
/// order.
pub(super) fn can_animate(kind: Kind) -> bool {
    matches!(kind, Kind::Gif | Kind::WebP | Kind::Png)
}

/// Returns a decoder for the frames after the first, given the `bytes` of a whole GIF, WebP or PNG
/// file.
pub(super) fn later_frames(bytes: Vec<u8>, kind: Kind) -> Result<Animation> {
    fn unlimited<D: ImageDecoder>(decoder: ImageResult<D>) -> Result<D> {
        let mut decoder = decoder.map_err(refused)?;
        decoder.set_limits(Limits::no_limits()).map_err(refused)?;
        Ok(decoder)
    }
    let is_narrow_range =
        kind == Kind::Png && Chunks::before_pixels(&mut Cursor::new(&bytes)).is_narrow_range;
    let source = Cursor::new(bytes);
    let frames = match kind {
        Kind::Gif => unlimited(GifDecoder::new(source))?.into_frames(),
        Kind::WebP => unlimited(WebPDecoder::new(source))?.into_frames(),
        _ => unlimited(PngDecoder::new(source))?
            .apng()
            .map_err(refused)?
            .into_frames(),
    };
    Ok(Box::new(frames.skip(1).map(move |frame| {
        let image = raster_of_frame(frame.map_err(refused)?.into_buffer());
        Ok(if is_narrow_range {
            to_full_range(image)
        } else {
            image
        })
    })))
}
