//! Reading one page of a TIFF file.

use std::sync::Arc;

use super::blocks::{self, Extents};
use super::codecs::DEFLATE;
use super::directory::{Directory, File, Source};
use super::layout::Layout;
use super::pages::{self, Page, Plane};
use super::{colors, exif, gdal, tags};
use crate::error::{Result, ensure};
use crate::io::errors::unsupported;
use crate::io::notes::{Decoded, Notes};
use crate::io::request::Request;
use crate::io::sniff::CAMERA_RAW;
use crate::io::stack::interleave;
use crate::raster::{Raster, with_type};

pub(in crate::io) fn read(source: Source, request: &mut Request) -> Result<Decoded> {
    with_pages(source, |pages| pages.read(request))
}

/// An open file.
pub(in crate::io) struct Pages<'a> {
    directories: Vec<Directory<'a>>,
    is_whole: bool,
    pages: Vec<Page>,
}

pub(in crate::io) fn with_pages<T>(
    source: Source,
    work: impl FnOnce(&Pages) -> Result<T>,
) -> Result<T> {
    let file = File::open(source)?;
    let (directories, is_whole) = file.directories()?;
    if pages::is_camera_raw(&directories[0]) {
        return Err(unsupported(CAMERA_RAW));
    }
    let pages = pages::pages(&directories);
    work(&Pages {
        directories,
        is_whole,
        pages,
    })
}

impl Pages<'_> {
    pub fn count(&self) -> usize {
        self.pages.len()
    }

    pub fn read(&self, request: &mut Request) -> Result<Decoded> {
        let page = &self.pages[request.pick_page(self.count())?];
        let decoded = read_page(&self.directories, page, request)?;
        if !self.is_whole {
            request.warn("the file breaks off, and any later pages or masks are missing");
        }
        Ok(decoded)
    }
}

fn read_page(directories: &[Directory], page: &Page, request: &mut Request) -> Result<Decoded> {
    let index = page.planes[0].directory;
    let own = &directories[index];

    let mut image = match page.planes[..] {
        [plane] => picture(own, plane, request)?,
        _ => channels(directories, &page.planes, request)?,
    };
    if let Some(mask) = pages::mask_of(directories, index) {
        let layout = Layout::new(mask, 1, request)?;
        image = image.with_mask(blocks::read(mask, &layout, 0, None)?.to_mask())?;
    }
    let geo = gdal::read_geo(own).or_else(|| gdal::read_geo(&directories[0]));
    image.metadata.geo = geo.map(Arc::new);
    if image.metadata.band_numbers.is_none() {
        image.metadata.band_items = gdal::read_band_items(own, image.bands());
    }
    image.name_bands(&gdal::read_band_names(own));
    if page.planes.len() > 1 || image.bands() == 1 {
        image.name_bands(&page.channel_names);
    }
    image.metadata.microscopy = page.microscopy.clone();
    if page.lacks_channels {
        request.warn("the page has further channels that are not in this file, and are left out");
    }
    if has_doubtful_alpha(&image) {
        request.warn(format!(
            "band {} is marked as alpha, and does not look like it; \
             if it is a measured band, name it in `bands`",
            image.bands() + 1
        ));
    }
    let mut notes = exif::notes(own);
    // Stacks describe themselves in their first directory.
    let of_first = exif::notes(&directories[0]);
    if own.text(tags::DESCRIPTION).is_none() {
        notes.resolution = of_first.resolution.clone().or(notes.resolution);
    }
    notes.resolution = page.resolution.clone().or(notes.resolution);
    let notes = notes.or(Notes {
        orientation: None,
        ..of_first
    });
    Ok(notes.attach(image))
}

/// The first directory's notes, and whether its samples are compressed as ours are.
pub(in crate::io) fn notes_of_file(source: Source) -> Result<(Notes, bool)> {
    let file = File::open(source)?;
    let first = file.first()?;
    let is_like_ours = first.integer(tags::COMPRESSION) == Some(DEFLATE)
        && first.has(tags::STRIP_OFFSETS)
        && !first.has(tags::X_RESOLUTION);
    Ok((exif::notes(&first), is_like_ours))
}

/// The length of the first TIFF file among these bytes.
pub(in crate::io) fn end_of_first(bytes: Vec<u8>) -> Option<u64> {
    let file = File::open(Source::Bytes(bytes)).ok()?;
    let (directories, _) = file.directories().ok()?;
    // A file of several pages is no frame of a video.
    let [only] = &directories[..] else {
        return None;
    };
    Some(only.end().max(Extents::new(only).end()))
}

/// Alpha that is nowhere opaque, or that of a map which is mostly in between. GDAL marks the fourth
/// of four 8-bit bands as alpha, also when it is near infrared.
fn has_doubtful_alpha(image: &Raster) -> bool {
    let Some(alpha) = &image.alpha else {
        return false;
    };
    let opaque = image.sample_type().white();
    let opacities = || (0..alpha.len()).map(|pixel| alpha.get(pixel) / opaque);
    let partial = || {
        opacities()
            .filter(|&opacity| opacity > 0.0 && opacity < 1.0)
            .count()
    };
    opacities().all(|opacity| opacity < 0.5)
        || (image.metadata.geo.is_some() && partial() > alpha.len() / 4)
}

/// A page of one plane, with the colours and the alpha that its tags describe.
fn picture(directory: &Directory, plane: Plane, request: &mut Request) -> Result<Raster> {
    let layout = Layout::new(directory, 1, request)?;
    let no_data = request.take_no_data().or(gdal::read_no_data(directory));
    let mut stored = blocks::read(directory, &layout, plane.after, no_data.value)?;
    stored.nodata = no_data.value;
    if layout.picked.is_some() {
        return Ok(stored);
    }
    let image = colors::interpret(stored, directory, &layout, request)?;
    Ok(no_data.mask_color(image))
}

/// Planes as the bands of one image. A palette on a channel is only how it is displayed.
fn channels(directories: &[Directory], planes: &[Plane], request: &Request) -> Result<Raster> {
    let picked = request.picked_bands(planes.len())?;
    let of_picked = |picked: &[usize]| picked.iter().map(|&index| planes[index]).collect();
    let planes: Vec<Plane> = picked.as_deref().map_or_else(|| planes.to_vec(), of_picked);
    let read = |plane: &Plane| {
        let directory = &directories[plane.directory];
        let layout = Layout::new(directory, planes.len(), request)?;
        blocks::read(directory, &layout, plane.after, None)
    };
    let planes = planes.iter().map(read).collect::<Result<Vec<_>>>()?;
    let first = &planes[0];
    let is_like_first = |plane: &Raster| {
        plane.width() == first.width()
            && plane.height() == first.height()
            && plane.bands() == first.bands()
            && plane.sample_type() == first.sample_type()
    };
    ensure!(
        planes.iter().all(is_like_first),
        InvalidInput,
        "the channels differ in size or type; export them one by one"
    );
    let samples = with_type!(first.sample_type(), T => interleave::<T>(&planes));
    let mut image = first.with_bands(first.bands() * planes.len(), samples);
    image.metadata.not_rgb = true;
    Ok(image.picked_from_file(picked.as_deref().filter(|_| first.bands() == 1)))
}
