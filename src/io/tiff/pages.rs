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
    number(ifd, SUBFILE_TYPE).unwrap_or(u64::from(number(ifd, OLD_SUBFILE_TYPE) == Some(2)))
        & (REDUCED | MASK)
}

/// Most RAW files are TIFF, with a preview where the picture would be.
pub(super) fn is_camera_raw(file: &TiffFile) -> bool {
    let is_raw = |ifd: &Ifd| {
        ifd.tag(DNG_VERSION).is_some()
            || ifd
                .photometric_interpretation()
                .is_some_and(|code| SENSOR_DATA.contains(&code))
    };
    file.ifds().first().is_some_and(|first| {
        let below = first.sub_ifd_offsets().unwrap_or_default();
        is_raw(first)
            || below.iter().take(8).any(|&offset| {
                file.read_ifd_at_offset(offset)
                    .is_ok_and(|ifd| is_raw(&ifd))
            })
    })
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
    let mut ifds: Vec<&Ifd> = file
        .ifds()
        .iter()
        .filter(|ifd| subfile_type(ifd) == 0)
        .collect();
    if ifds.is_empty() {
        ifds.extend(file.ifds().first());
    }
    let planes: Vec<Plane> = match ifds[..] {
        [ifd] => (0..planes_in_one_run(ifd).unwrap_or(1))
            .map(|after| Plane { ifd, after })
            .collect(),
        _ => ifds
            .into_iter()
            .map(|ifd| Plane { ifd, after: 0 })
            .collect(),
    };
    let declared = planes.first().and_then(|Plane { ifd: first, .. }| {
        let description = text(first, DESCRIPTION)?;
        imagej(description, planes.len())
            .or_else(|| ome(description, first.samples_per_pixel().into()))
    });
    // Planes that the description does not account for, as in a set of several files, are plain pages.
    let total = |stacks: &Vec<Stack>| {
        stacks
            .iter()
            .try_fold(0usize, |total, stack| total.checked_add(stack.planes))
    };
    let stacks = declared.filter(|stacks| total(stacks) == Some(planes.len()));
    let (mut pages, mut rest) = (Vec::new(), &planes[..]);
    for Stack {
        planes: count,
        channels,
        stride,
    } in stacks.unwrap_or(vec![Stack {
        planes: planes.len(),
        channels: 1,
        stride: 1,
    }]) {
        let own = rest.split_off(..count).unwrap_or_default();
        let firsts = (0..count).filter(|plane| plane / stride % channels == 0);
        pages.extend(firsts.map(|first| {
            own[first..]
                .iter()
                .step_by(stride)
                .take(channels)
                .copied()
                .collect()
        }));
    }
    pages
}

/// Planes among which the channel changes every `stride`.
struct Stack {
    planes: usize,
    channels: usize,
    stride: usize,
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
    let is_plain =
        ifd.compression() == 1 && matches!(ifd.photometric_interpretation(), Some(1 | 2));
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
        let mut stack = Stack {
            planes: 1,
            channels: 1,
            stride: 1,
        };
        for axis in pixels.attribute("DimensionOrder")?.chars().skip(2) {
            let mut len = positive(pixels.attribute(&*format!("Size{axis}"))?)?;
            if axis == 'C' {
                len = (len / samples_per_plane.max(1)).max(1);
                (stack.channels, stack.stride) = (len, stack.planes);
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
