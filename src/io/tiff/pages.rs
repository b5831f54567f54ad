//! Groups a TIFF file's directories into pages. Overviews and masks are skipped, and planes that
//! OME, ImageJ or tifffile declare as channels form one page.

use serde::Deserialize;

use super::codecs::UNCOMPRESSED;
use super::directory::{Directory, MOST_PAGES};
use super::microscopy::{self, imagej_value};
use super::ome;
use super::page::{PagePlanes, Plane};
use super::tags::{self, photometric};
use crate::raster::Microscopy;

/// The bit of `NewSubfileType` that marks an overview or thumbnail.
const REDUCED: u64 = 1;
/// The bit of `NewSubfileType` that marks a mask.
const MASK: u64 = 4;
/// The value of the obsolete `SubfileType` tag that marks an overview or thumbnail.
const OLD_REDUCED: u64 = 2;
/// Number of the first directory's subdirectories that are searched for raw sensor data. It was set
/// by hand, and bounds the work on a damaged file.
const SUB_DIRECTORIES_SEARCHED: usize = 8;
/// Greatest length at which the last axis of an array that tifffile stored without axis names is
/// taken for its bands. It must also be under half the length of each of the other two. It is a
/// heuristic; a larger value takes more stacks of narrow slices for one image.
const MOST_BANDS_LAST: usize = 32;

/// Returns the bits that mark a TIFF directory as an overview ([`REDUCED`]) or a mask ([`MASK`]).
/// The result is 0 for an ordinary image.
fn subfile_type(directory: &Directory) -> u64 {
    match directory.integer::<u64>(tags::SUBFILE_TYPE) {
        Some(bits) => bits & (REDUCED | MASK),
        None if directory.integer(tags::OLD_SUBFILE_TYPE) == Some(OLD_REDUCED) => REDUCED,
        None => 0,
    }
}

/// Returns whether a file with this `first` directory is a camera's raw file. Most of those are
/// TIFF, with only a preview where the image would be.
pub(super) fn is_camera_raw(first: &Directory) -> bool {
    let is_raw = |directory: &Directory| {
        let meaning = directory.integer(tags::PHOTOMETRIC);
        directory.has(tags::DNG_VERSION)
            || meaning.is_some_and(|code| photometric::SENSOR_DATA.contains(&code))
    };
    let is_raw_at = |&offset| {
        first
            .file
            .directory_at(offset)
            .is_ok_and(|below| is_raw(&below))
    };
    let below = first.integers(tags::SUB_DIRECTORIES);
    is_raw(first) || below.iter().take(SUB_DIRECTORIES_SEARCHED).any(is_raw_at)
}

/// Returns the directory of GDAL's mask of valid pixels for the image in the directory at `index`.
pub(super) fn mask_of(directories: &[Directory], index: usize) -> Option<&Directory> {
    let size = |directory: &Directory| {
        [tags::WIDTH, tags::HEIGHT].map(|code| directory.integer::<u64>(code))
    };
    directories[index + 1..]
        .iter()
        .take_while(|other| subfile_type(other) != 0)
        .find(|other| subfile_type(other) == MASK && size(other) == size(&directories[index]))
}

/// Groups `directories` into pages, following the first directory's `description` if that is OME's,
/// tifffile's or ImageJ's. Otherwise each image is a page.
pub(super) fn pages(directories: &[Directory], description: &str) -> Vec<PagePlanes> {
    if let Some(pages) = ome::pages(description, directories) {
        return pages;
    }
    let planes = planes(directories, description);
    if let Some(pages) = of_array(description, &directories[0], &planes) {
        return pages;
    }
    let count = |key| {
        imagej_value(description, key)?
            .parse()
            .ok()
            .filter(|&count| count > 0)
    };
    let channels = count("channels").unwrap_or(1);
    let declared = count("images").unwrap_or(planes.len()).min(planes.len());
    let page = |planes: &[Plane], channels: usize| PagePlanes {
        planes: planes.to_vec(),
        lacks_channels: planes.len() < channels,
        ..PagePlanes::default()
    };
    let (stack, others) = planes.split_at(declared);
    let microscopy = microscopy::of_imagej(description);
    // Where it names no times, ImageJ takes all planes for slices.
    let slices = match count("frames") {
        Some(2..) => count("slices").unwrap_or(1),
        _ => usize::MAX,
    };
    // The labels of a single channel name its slices.
    let labels = microscopy::imagej_labels(&directories[0]);
    let channel_names = labels
        .get(..channels)
        .filter(|_| channels > 1)
        .unwrap_or_default();
    let of_stack = stack
        .chunks(channels)
        .enumerate()
        .map(|(index, planes)| PagePlanes {
            channel_names: channel_names.to_vec(),
            microscopy: microscopy.clone().map(|first| Microscopy {
                position: [index % slices, index / slices],
                ..first
            }),
            ..page(planes, channels)
        });
    of_stack
        .chain(others.chunks(1).map(|planes| page(planes, 1)))
        .collect()
}

/// Lists the location of every 2D image in a TIFF file that is neither an overview nor a mask, in
/// file order.
fn planes(directories: &[Directory], description: &str) -> Vec<Plane> {
    let is_full = |&index: &usize| subfile_type(&directories[index]) == 0;
    let mut indices: Vec<usize> = (0..directories.len()).filter(is_full).collect();
    if indices.is_empty() {
        indices.push(0);
    }
    if let [directory] = indices[..]
        && let Some(count) = planes_in_one_run(&directories[directory], description)
    {
        return (0..count).map(|after| Plane { directory, after }).collect();
    }
    indices
        .into_iter()
        .map(|directory| Plane {
            directory,
            after: 0,
        })
        .collect()
}

/// The JSON description in which Python's tifffile records the shape of the array that it stored.
#[derive(Deserialize)]
struct TifffileShape {
    shape: Vec<usize>,
    axes: Option<String>,
}

/// Groups the stored 2D `planes` into images, if the `description` that Python's tifffile wrote
/// shows that they are the channels or the rows of images. Returns `None` otherwise. tifffile makes
/// planes of an array's last two axes, even where those are columns and bands.
fn of_array(description: &str, first: &Directory, planes: &[Plane]) -> Option<Vec<PagePlanes>> {
    let TifffileShape { shape, axes } = serde_json::from_str(description).ok()?;
    let [outer @ .., planes_each, height, width] = &shape[..] else {
        return None;
    };
    let count = outer
        .iter()
        .try_fold(*planes_each, |all, &len| all.checked_mul(len));
    let size = [tags::WIDTH, tags::HEIGHT].map(|code| first.integer(code));
    let is_plain = first.integer(tags::SAMPLES_PER_PIXEL).unwrap_or(1) == 1;
    if count != Some(planes.len()) || size != [Some(*width), Some(*height)] || !is_plain {
        return None;
    }
    let has_rows_as_planes = match axes.as_deref() {
        Some(axes) if axes.ends_with("CYX") => false,
        Some(axes) if axes.ends_with("YXC") || axes.ends_with("YXS") => true,
        None if *width <= MOST_BANDS_LAST && 2 * width < *planes_each.min(height) => true,
        _ => return None,
    };
    let page = |planes: &[Plane]| PagePlanes {
        planes: planes.to_vec(),
        has_rows_as_planes,
        ..PagePlanes::default()
    };
    Some(planes.chunks(*planes_each).map(page).collect())
}

/// Returns the number of planes that are stored one after another behind a single `directory`,
/// which is how ImageJ writes a stack of over 4 GB.
fn planes_in_one_run(directory: &Directory, description: &str) -> Option<usize> {
    let is_plain = directory.integer(tags::COMPRESSION).unwrap_or(UNCOMPRESSED) == UNCOMPRESSED;
    let count = imagej_value(description, "images")?.parse().ok()?;
    (is_plain && (1..=MOST_PAGES).contains(&count)).then_some(count)
}
