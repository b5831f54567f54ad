//! Calls the decoder for a file's format, and then applies the steps that all formats share.

use crate::error::Result;
use crate::io::errors::{unreadable, unsupported};
use crate::io::georeferencing::record_map_units;
use crate::io::notes::{Decoded, Notes};
use crate::io::request::ReadRequest;
use crate::io::series::ByteSource;
use crate::io::sniff::{CAMERA_RAW, Kind};
use crate::io::tone_map::to_standard_range;
use crate::io::{codecs, jpeg, no_data, npy, tiff};
use crate::raster::Raster;

/// Decodes the requested page of the file in `source`, whose format is `kind`.
pub(super) fn decode(
    source: &mut dyn ByteSource,
    kind: Kind,
    request: &mut ReadRequest,
) -> Result<Decoded> {
    let rest = |source: &mut dyn ByteSource| source.take_range(0, None).map_err(unreadable);
    match kind {
        Kind::Png => codecs::read_png(source, request),
        Kind::Jpeg => jpeg::read(source, request),
        Kind::WebP => codecs::read_webp(&rest(source)?, request),
        Kind::Gif => codecs::read_gif(source, request),
        Kind::Bmp => codecs::read_bmp(source, request),
        Kind::Pnm => codecs::read_pnm(source, request),
        Kind::Tiff => tiff::TiffPages::open(tiff::TiffInput::Bytes(rest(source)?))?.read(request),
        Kind::Npy => Ok(Notes::default().attach(npy::read(source, request)?)),
        #[cfg(any(feature = "avif", feature = "heic"))]
        Kind::Heif => crate::io::heif::read(&rest(source)?, request),
        #[cfg(not(any(feature = "avif", feature = "heic")))]
        Kind::Heif => Err(unsupported("in this build, HEIC or AVIF")),
        #[cfg(feature = "jpeg2000")]
        Kind::Jpeg2000 => crate::io::jpeg2000::read(rest(source)?, request),
        #[cfg(not(feature = "jpeg2000"))]
        Kind::Jpeg2000 => Err(unsupported("in this build, JPEG 2000")),
        #[cfg(feature = "jpegxl")]
        Kind::JpegXl => crate::io::jpegxl::read(source, request),
        #[cfg(not(feature = "jpegxl"))]
        Kind::JpegXl => Err(unsupported("in this build, JPEG XL")),
        Kind::CameraRaw => Err(unsupported(CAMERA_RAW)),
    }
}

/// Turns a decoder's output into the image that the caller gets: tone-maps HDR, settles the no-data
/// value, and applies the orientation. Also returns all warnings of the `request`.
pub(super) fn finish(decoded: Decoded, mut request: ReadRequest) -> (Raster, Vec<String>) {
    let mut image = to_standard_range(decoded.image);
    record_map_units(&mut image);
    if request.names_band(image.bands() + 1) {
        image = image.with_alpha_as_band();
    }
    image = request.take_no_data().apply(image);
    if let Some(value) = request.options.nodata {
        image.nodata = Some(value);
        // If only some bands were read, the image holds just those that the caller uses.
        let is_picked = image.metadata.band_numbers.is_some();
        let used = if is_picked {
            &[]
        } else {
            &request.options.bands[..]
        };
        if let Some(warning) = no_data::unmatched_value_warning(&image, used) {
            request.warn(warning);
        }
    }
    if image.nodata.is_none()
        && let Some(fill) = no_data::customary_fill(&image)
    {
        request.warn(format!(
            "{} is taken to mark missing data, though the file does not say so; \
             if it is a measurement, pass `nodata=nan`",
            image.shown_sample(fill)
        ));
        image.nodata = Some(fill);
    }
    // Map coordinates refer to the pixels as stored.
    let orientation = decoded.orientation.filter(|_| image.metadata.geo.is_none());
    let image = image.upright(orientation.unwrap_or(1));
    (image, request.warnings)
}
