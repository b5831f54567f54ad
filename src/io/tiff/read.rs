//! Opens a TIFF file, and reads a page with its metadata.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::blocks::{self, Extents};
use super::directory::{Directory, TiffFile, TiffInput};
use super::layout::StorageLayout;
use super::page::{PagePlanes, Plane};
use super::{colors, exif, gdal, microscopy, pages, tags};
use crate::error::{Result, ensure};
use crate::io::errors::unsupported;
use crate::io::notes::{Decoded, Notes};
use crate::io::request::ReadRequest;
use crate::io::sniff::CAMERA_RAW;
use crate::raster::{Raster, Samples};

/// An open TIFF file, with its directories grouped into pages.
pub(in crate::io) struct TiffPages {
    directories: Vec<Directory>,
    is_whole: bool,
    pages: Vec<PagePlanes>,
    /// The description in the first directory, which is where ImageJ and OME describe a stack.
    description: String,
    /// The descriptive metadata of the first directory, which later pages inherit.
    notes: Notes,
}

impl TiffPages {
    /// Parses a file's directories, and groups them into pages. No samples are read yet.
    pub fn open(source: TiffInput) -> Result<Self> {
        let (directories, is_whole) = TiffFile::open(source)?.directories()?;
        let first = &directories[0];
        if pages::is_camera_raw(first) {
            return Err(unsupported(CAMERA_RAW));
        }
        let description = first.text(tags::DESCRIPTION).unwrap_or_default();
        Ok(Self {
            pages: pages::pages(&directories, &description),
            notes: exif::notes(first),
            description,
            directories,
            is_whole,
        })
    }

    /// Returns the number of pages.
    pub fn count(&self) -> usize {
        self.pages.len()
    }

    /// Returns whether the chain of directories ends properly, as opposed to being cut short.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// Returns the offset just past all the data that the directories refer to, or `None` if the
    /// file is cut short.
    pub fn end(&self) -> Option<u64> {
        self.is_whole.then(|| end_of(&self.directories))
    }

    /// Decodes the page that `request` asks for.
    pub fn read(&self, request: &mut ReadRequest) -> Result<Decoded> {
        let page = &self.pages[request.pick_page(self.count())?];
        if let Some(other) = &page.other_file {
            ensure!(
                request.options.takes_parts,
                InvalidInput,
                "it is one file of an OME set that continues in {other}; give all the files or their folder, \
                 with `stack` if each is a channel"
            );
        }
        let mut image = read_page(&self.directories, page, request)?;
        match microscopy::calibrated(&image, &self.description) {
            Some(calibrated) => image = calibrated,
            None => request
                .warn("its ImageJ calibration is not a polynomial, so the stored values are used"),
        }
        if !self.is_whole {
            request.warn(
                "the file is cut short, so any later pages or masks are missing; copy it again",
            );
        }
        Ok(self.notes_of(page).attach(image))
    }

    /// Returns the descriptive metadata of `page`. What its own directory lacks comes from the
    /// first one, except for the orientation.
    fn notes_of(&self, page: &PagePlanes) -> Notes {
        let index = page.planes[0].directory;
        if index == 0 && page.resolution.is_none() {
            return self.notes.clone();
        }
        let directory = &self.directories[index];
        let mut notes = exif::notes(directory);
        if !directory.has(tags::DESCRIPTION) {
            notes.resolution = self.notes.resolution.clone().or(notes.resolution);
        }
        notes.resolution = page.resolution.clone().or(notes.resolution);
        notes.or(Notes {
            orientation: None,
            ..self.notes.clone()
        })
    }
}

/// Returns the file offset just past all TIFF `directories`, their tags' values, their tiles or
/// strips, and their EXIF and GPS subdirectories.
fn end_of(directories: &[Directory]) -> u64 {
    let end_with_blocks =
        |directory: &Directory| directory.end().max(Extents::new(directory).end());
    let end_with_subdirectories = |directory: &Directory| {
        let pointers = [tags::EXIF_DIRECTORY, tags::GPS_DIRECTORY];
        let offsets = pointers
            .into_iter()
            .filter_map(|code| directory.integer(code));
        let below = offsets.filter_map(|offset| directory.file.directory_at(offset).ok());
        below.fold(end_with_blocks(directory), |end, below| {
            end.max(below.end())
        })
    };
    directories
        .iter()
        .map(end_with_subdirectories)
        .max()
        .unwrap_or(0)
}

/// Returns the length in bytes of the TIFF file at the start of `stream`. It reads in doubling
/// steps, and so may consume up to twice that.
pub(in crate::io) fn length(mut stream: impl Read) -> Option<u64> {
    /// Number of bytes that must be read beyond the apparent end of a TIFF file in a stream before
    /// that end is trusted. Otherwise a last directory with no pointer to a next one could not be
    /// told from one whose pointer has not been read yet.
    const POINTER_BYTES: u64 = 8;
    let mut start = Vec::new();
    let mut wanted = 1 << 10;
    loop {
        let more = wanted - start.len() as u64;
        stream.by_ref().take(more).read_to_end(&mut start).ok()?;
        if (start.len() as u64) < wanted {
            return TiffPages::open(TiffInput::Bytes(start)).ok()?.end();
        }
        let directories = TiffFile::open(TiffInput::Bytes(start.clone()))
            .ok()?
            .directories();
        if let Ok((directories, true)) = directories
            && let end = end_of(&directories)
            && end.saturating_add(POINTER_BYTES) <= wanted
        {
            return Some(end);
        }
        wanted *= 2;
    }
}

/// Returns the `Software` tag of the TIFF file at `path`.
pub(in crate::io) fn software(path: &Path) -> Option<String> {
    let file = TiffFile::open(TiffInput::Path(path)).ok()?;
    file.first().ok()?.text(tags::SOFTWARE)
}

/// Decodes one `page` of a TIFF file into an image, with its mask, georeferencing and band names.
/// Channels that are stored as separate 2D planes become its bands.
fn read_page(
    directories: &[Directory],
    page: &PagePlanes,
    request: &mut ReadRequest,
) -> Result<Raster> {
    let index = page.planes[0].directory;
    let directory = &directories[index];

    let mut image = match page.planes[..] {
        _ if page.has_rows_as_planes => read_planes_as_rows(directories, &page.planes, request)?,
        [plane] => read_single_plane(directory, plane, page.microscopy.is_some(), request)?,
        _ => read_planes_as_bands(directories, &page.planes, request)?,
    };
    if let Some(mask) = pages::mask_of(directories, index) {
        let layout = StorageLayout::new(mask, 1, request)?;
        image = image.with_mask(blocks::read(mask, &layout, 0, None)?.to_mask())?;
    }
    let geo = gdal::read_geo(directory).or_else(|| gdal::read_geo(&directories[0]));
    image.metadata.geo = geo.map(Arc::new);
    image = image.with_measured_alpha_as_band();
    if image.metadata.band_numbers.is_none() {
        image.metadata.band_items = gdal::read_band_items(directory, image.bands());
    }
    image.name_bands(&gdal::read_band_names(directory));
    if page.planes.len() > 1 || image.bands() == 1 {
        image.name_bands(&page.channel_names);
    }
    image.metadata.microscopy = page.microscopy.clone().map(Arc::new);
    if page.lacks_channels && page.other_file.is_none() {
        request.warn("some of the page's channels are not in this file, so they are left out");
    }
    Ok(image)
}

/// Decodes a TIFF page that is stored as a single 2D image, and interprets its colours, alpha and
/// no-data values as its tags say.
fn read_single_plane(
    directory: &Directory,
    plane: Plane,
    is_microscopy: bool,
    request: &mut ReadRequest,
) -> Result<Raster> {
    let layout = StorageLayout::new(directory, 1, request)?;
    let no_data = request.take_no_data().or(gdal::read_no_data(directory));
    let mut stored = blocks::read(directory, &layout, plane.after, no_data.value)?;
    stored.nodata = no_data.value;
    if layout.picked.is_some() {
        return Ok(stored);
    }
    let image = colors::interpret(stored, directory, &layout, is_microscopy, request)?;
    Ok(no_data.mask_color(image))
}

/// Decodes `planes` as the bands of one image. Any palette is ignored, since on a channel it only
/// sets the display colour.
fn read_planes_as_bands(
    directories: &[Directory],
    planes: &[Plane],
    request: &ReadRequest,
) -> Result<Raster> {
    let picked = request.picked_bands(planes.len())?;
    let of_picked = |picked: &[usize]| picked.iter().map(|&index| planes[index]).collect();
    let planes: Vec<Plane> = picked.as_deref().map_or_else(|| planes.to_vec(), of_picked);
    let planes = read_planes(directories, &planes, planes.len(), request)?;
    let first = &planes[0];
    let views = planes
        .iter()
        .flat_map(|plane| plane.samples.bands(plane.bands()));
    let samples = Samples::interleave(&Vec::from_iter(views));
    let mut image = first.with_bands(first.bands() * planes.len(), samples);
    image.metadata.not_rgb = true;
    Ok(image.picked_from_file(picked.as_deref().filter(|_| first.bands() == 1)))
}

/// Decodes an image of which each row is stored as a 2D plane of its own, as tifffile stores an
/// array of rows × columns × bands. Each plane has a row for each pixel, and a column for each
/// band.
fn read_planes_as_rows(
    directories: &[Directory],
    planes: &[Plane],
    request: &ReadRequest,
) -> Result<Raster> {
    let first = StorageLayout::new(&directories[planes[0].directory], 1, request)?;
    let (width, bands) = (first.height, first.width);
    request.admit(width, planes.len(), bands)?;
    let rows = read_planes(directories, planes, 1, request)?;
    let parts = Vec::from_iter(rows.iter().map(|row| row.samples.bytes()));
    let samples = Samples::concat(rows[0].sample_type(), &parts);
    Raster::from_samples(width, rows.len(), bands, samples)
}

/// Decodes the stored samples of `planes` (single 2D images of a TIFF file), which must all have
/// one size and type. For the check against the size limits, each one's number of bands is
/// multiplied by `times`, the number of planes that will be joined as channels.
fn read_planes(
    directories: &[Directory],
    planes: &[Plane],
    times: usize,
    request: &ReadRequest,
) -> Result<Vec<Raster>> {
    let read = |plane: &Plane| {
        let directory = &directories[plane.directory];
        let layout = StorageLayout::new(directory, times, request)?;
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
    Ok(planes)
}
