//! Which of a file's directories are pages, and which are channels of one page.

use std::sync::Arc;

use super::codecs::UNCOMPRESSED;
use super::directory::{Directory, MOST_PAGES};
use super::tags::{self, photometric};
use super::{microscopy, ome};
use crate::raster::{Microscopy, Resolution};

/// The bits of the subfile type.
const REDUCED: u64 = 1;
const MASK: u64 = 4;
/// The value of the old subfile type that means a reduced image.
const OLD_REDUCED: u64 = 2;
/// How many directories below the first are searched for a sensor's data.
const SUB_DIRECTORIES_SEARCHED: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Plane {
    /// Its directory's place in the file's chain.
    pub directory: usize,
    /// How many planes after the directory's own this one is stored.
    pub after: usize,
}

#[derive(Default)]
pub(super) struct Page {
    /// One for each channel.
    pub planes: Vec<Plane>,
    /// What OME's description says of the pixels' size.
    pub resolution: Option<Resolution>,
    /// The description names further channels, which are in other files or missing.
    pub lacks_channels: bool,
    pub channel_names: Vec<String>,
    pub microscopy: Option<Arc<Microscopy>>,
}

fn subfile_type(directory: &Directory) -> u64 {
    match directory.integer::<u64>(tags::SUBFILE_TYPE) {
        Some(bits) => bits & (REDUCED | MASK),
        None if directory.integer(tags::OLD_SUBFILE_TYPE) == Some(OLD_REDUCED) => REDUCED,
        None => 0,
    }
}

/// Most RAW files are TIFF, with a preview where the picture would be.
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

/// GDAL's mask of valid pixels for the directory at `index`.
pub(super) fn mask_of<'a, 'f>(
    directories: &'a [Directory<'f>],
    index: usize,
) -> Option<&'a Directory<'f>> {
    let size = |directory: &Directory| {
        [tags::WIDTH, tags::HEIGHT].map(|code| directory.integer::<u64>(code))
    };
    directories[index + 1..]
        .iter()
        .take_while(|other| subfile_type(other) != 0)
        .find(|other| subfile_type(other) == MASK && size(other) == size(&directories[index]))
}

pub(super) fn pages(directories: &[Directory]) -> Vec<Page> {
    let description = directories[0].text(tags::DESCRIPTION).unwrap_or_default();
    if let Some(pages) = ome::pages(&description, directories) {
        return pages;
    }
    let planes = planes(directories, &description);
    let count = |key| {
        imagej_value(&description, key)?
            .parse()
            .ok()
            .filter(|&count| count > 0)
    };
    let channels = count("channels").unwrap_or(1);
    let declared = count("images").unwrap_or(planes.len()).min(planes.len());
    let page = |planes: &[Plane], channels: usize| Page {
        planes: planes.to_vec(),
        lacks_channels: planes.len() < channels,
        ..Page::default()
    };
    let (stack, others) = planes.split_at(declared);
    let microscopy = microscopy::of_imagej(&description).map(Arc::new);
    // The labels of a single channel name its slices.
    let labels = microscopy::imagej_labels(&directories[0]);
    let channel_names = labels
        .get(..channels)
        .filter(|_| channels > 1)
        .unwrap_or_default();
    let of_stack = stack.chunks(channels).map(|planes| Page {
        channel_names: channel_names.to_vec(),
        microscopy: microscopy.clone(),
        ..page(planes, channels)
    });
    of_stack
        .chain(others.chunks(1).map(|planes| page(planes, 1)))
        .collect()
}

/// Every plane that is neither an overview nor a mask, in the order of the file.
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

/// ImageJ's description has one line of `key=value` for each fact.
pub(super) fn imagej_value<'a>(description: &'a str, key: &str) -> Option<&'a str> {
    let mut lines = description.strip_prefix("ImageJ=")?.lines();
    lines.find_map(|line| Some(line.strip_prefix(key)?.strip_prefix('=')?.trim()))
}

/// ImageJ writes a stack of over 4 GB with one directory, and all its planes one after another.
fn planes_in_one_run(directory: &Directory, description: &str) -> Option<usize> {
    let is_plain = directory.integer(tags::COMPRESSION).unwrap_or(UNCOMPRESSED) == UNCOMPRESSED;
    let count = imagej_value(description, "images")?.parse().ok()?;
    (is_plain && (1..=MOST_PAGES).contains(&count)).then_some(count)
}
