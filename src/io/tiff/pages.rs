//! Which of a file's directories are pages, and which are channels of one page.

use tiff_reader::{Ifd, TiffFile};

use super::tags::{number, text};

const SUBFILE_TYPE: u16 = 254;
const OLD_SUBFILE_TYPE: u16 = 255;
const DESCRIPTION: u16 = 270;
const DNG_VERSION: u16 = 50706;
/// The bits of the subfile type.
const REDUCED: u64 = 1;
const MASK: u64 = 4;
/// The value of the old subfile type that means a reduced image.
const OLD_REDUCED: u64 = 2;
const UNCOMPRESSED: u16 = 1;
const MIN_IS_BLACK: u16 = 1;
const RGB: u16 = 2;
/// How many directories below the first are searched for a sensor's data.
const SUB_DIRECTORIES_SEARCHED: usize = 8;
/// The photometric interpretations of a sensor's own data.
const SENSOR_DATA: [u16; 2] = [32803, 34892];

/// Long recordings have tens of thousands of pages.
pub(super) const MOST_PAGES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(super) struct Plane<'a> {
    pub ifd: &'a Ifd,
    /// How many planes after the directory's own this one is stored.
    pub after: usize,
}

fn subfile_type(ifd: &Ifd) -> u64 {
    match number(ifd, SUBFILE_TYPE) {
        Some(bits) => bits & (REDUCED | MASK),
        None if number(ifd, OLD_SUBFILE_TYPE) == Some(OLD_REDUCED) => REDUCED,
        None => 0,
    }
}

/// Most RAW files are TIFF, with a preview where the picture would be.
pub(super) fn is_camera_raw(file: &TiffFile) -> bool {
    let is_raw = |ifd: &Ifd| {
        ifd.tag(DNG_VERSION).is_some()
            || ifd
                .photometric_interpretation()
                .is_some_and(|code| SENSOR_DATA.contains(&code))
    };
    let is_raw_at = |&offset| {
        file.read_ifd_at_offset(offset)
            .is_ok_and(|ifd| is_raw(&ifd))
    };
    let Some(first) = file.ifds().first() else {
        return false;
    };
    let below = first.sub_ifd_offsets().unwrap_or_default();
    is_raw(first) || below.iter().take(SUB_DIRECTORIES_SEARCHED).any(is_raw_at)
}

/// GDAL's mask of valid pixels for the first page.
pub(super) fn mask_of<'a>(file: &'a TiffFile, page: &Ifd) -> Option<&'a Ifd> {
    let fits = |ifd: &&Ifd| {
        subfile_type(ifd) == MASK && (ifd.width(), ifd.height()) == (page.width(), page.height())
    };
    file.ifds()
        .iter()
        .skip(page.index? + 1)
        .take_while(|ifd| subfile_type(ifd) != 0)
        .find(fits)
}

/// The planes of each page, one per channel.
pub(super) fn pages(file: &TiffFile) -> Vec<Vec<Plane<'_>>> {
    let planes = planes(file);
    // Planes that the description does not account for, as in a set of several files, are plain
    // pages.
    let stacks = declared_stacks(&planes).unwrap_or_else(|| vec![Stack::plain(planes.len())]);
    let mut pages = Vec::new();
    let mut rest = &planes[..];
    for stack in stacks {
        let own = rest.split_off(..stack.planes).unwrap_or_default();
        for first in (0..stack.planes).filter(|&plane| stack.channel_of(plane) == 0) {
            let channels = own[first..].iter().step_by(stack.stride);
            pages.push(channels.take(stack.channels).copied().collect());
        }
    }
    pages
}

/// Every plane that is neither an overview nor a mask, in the order of the file.
fn planes(file: &TiffFile) -> Vec<Plane<'_>> {
    let mut ifds: Vec<&Ifd> = file
        .ifds()
        .iter()
        .filter(|ifd| subfile_type(ifd) == 0)
        .collect();
    if ifds.is_empty() {
        ifds.extend(file.ifds().first());
    }
    match ifds[..] {
        [ifd] => (0..planes_in_one_run(ifd).unwrap_or(1))
            .map(|after| Plane { ifd, after })
            .collect(),
        _ => ifds
            .into_iter()
            .map(|ifd| Plane { ifd, after: 0 })
            .collect(),
    }
}

/// The stacks that ImageJ's or OME's description declares, if they hold exactly these planes.
fn declared_stacks(planes: &[Plane]) -> Option<Vec<Stack>> {
    let first = planes.first()?.ifd;
    let description = text(first, DESCRIPTION)?;
    let stacks = imagej(description, planes.len())
        .or_else(|| ome(description, first.samples_per_pixel().into()))?;
    let mut total = 0usize;
    for stack in &stacks {
        total = total.checked_add(stack.planes)?;
    }
    (total == planes.len()).then_some(stacks)
}

/// Planes among which the channel changes every `stride`.
struct Stack {
    planes: usize,
    channels: usize,
    stride: usize,
}

impl Stack {
    /// Each plane is a page.
    fn plain(planes: usize) -> Self {
        Self {
            planes,
            channels: 1,
            stride: 1,
        }
    }

    fn channel_of(&self, plane: usize) -> usize {
        plane / self.stride % self.channels
    }
}

fn positive(text: &str) -> Option<usize> {
    text.trim().parse().ok().filter(|&value| value > 0)
}

fn imagej_count(description: &str, key: &str) -> Option<usize> {
    description
        .strip_prefix("ImageJ=")?
        .lines()
        .find_map(|line| positive(line.strip_prefix(key)?))
}

/// ImageJ writes a stack of over 4 GB with one directory, and all its planes one after another.
fn planes_in_one_run(ifd: &Ifd) -> Option<usize> {
    let is_plain = ifd.compression() == UNCOMPRESSED
        && matches!(ifd.photometric_interpretation(), Some(MIN_IS_BLACK | RGB));
    imagej_count(text(ifd, DESCRIPTION)?, "images=")
        .filter(|&planes| is_plain && planes <= MOST_PAGES)
}

fn imagej(description: &str, planes: usize) -> Option<Vec<Stack>> {
    let channels = imagej_count(description, "channels=")?;
    planes.is_multiple_of(channels).then(|| {
        vec![Stack {
            planes,
            channels,
            stride: 1,
        }]
    })
}

fn ome(description: &str, samples_per_plane: usize) -> Option<Vec<Stack>> {
    let document = roxmltree::Document::parse(description).ok()?;
    let stack = |pixels: roxmltree::Node| {
        let mut stack = Stack::plain(1);
        // The order starts with X and Y, which lie within a plane.
        for axis in pixels.attribute("DimensionOrder")?.chars().skip(2) {
            let mut len = positive(pixels.attribute(&*format!("Size{axis}"))?)?;
            if axis == 'C' {
                len = (len / samples_per_plane.max(1)).max(1);
                stack.channels = len;
                stack.stride = stack.planes;
            }
            stack.planes = stack.planes.checked_mul(len)?;
        }
        Some(stack)
    };
    document
        .descendants()
        .filter(|node| node.tag_name().name() == "Pixels")
        .map(stack)
        .collect()
}
