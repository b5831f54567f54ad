//! Groups the directories of an OME-TIFF file into pages. Its XML description says which directory
//! holds which channel, slice and time point.

use std::collections::{BTreeMap, HashSet};

use roxmltree::{Document, Node};

use super::directory::Directory;
use super::microscopy::OME_STEPS;
use super::page::{PagePlanes, Plane};
use super::tags;
use crate::io::notes::named;
use crate::raster::{Microscopy, Resolution};

/// The position of a plane (a single 2D image) in a microscopy stack: its channel, z slice and time
/// point, each counted from 0.
type Position = [usize; 3];
const AXES: [char; 3] = ['C', 'Z', 'T'];
const CHANNEL: usize = 0;
const TIME: usize = 2;

/// Groups TIFF `directories` into pages, each of which holds all channels of one slice and time
/// point, as an OME-XML `description` says. Returns `None` if it is not valid OME, or locates no
/// image data in this file.
pub(super) fn pages(description: &str, directories: &[Directory]) -> Option<Vec<PagePlanes>> {
    let document = Document::parse(description).ok()?;
    let mut file = OmeFile {
        directories,
        uuid: uuid_of_file(&document),
        next_unlisted: 0,
        // A description that names directories over and over is not believed.
        planes_left: 2 * directories.len(),
    };
    let mut pages = Vec::new();
    for (image, pixels) in named(document.root(), "Pixels").enumerate() {
        pages.extend(file.pages_of(image, pixels)?);
    }
    let other = named(document.root(), "UUID").find(|uuid| uuid.text() != file.uuid);
    let other_file = other.map(|uuid| uuid.attribute("FileName").unwrap_or("another"));
    for page in &mut pages {
        page.other_file = other_file.map(str::to_owned);
    }
    (!pages.is_empty()).then_some(pages)
}

/// Parses an element's `attribute` as an unsigned integer.
fn number(node: Node, attribute: &str) -> Option<usize> {
    node.attribute(attribute)?.trim().parse().ok()
}

/// Returns the UUID by which an OME description refers to the file that contains it.
fn uuid_of_file<'a>(document: &'a Document) -> Option<&'a str> {
    let all: HashSet<&str> = named(document.root(), "UUID")
        .filter_map(|node| node.text())
        .collect();
    match Vec::from_iter(all)[..] {
        [only] => Some(only),
        _ => document.root_element().attribute("UUID"),
    }
}

/// The mapping between the running number of a plane (a single 2D image) in an OME stack and its
/// channel, slice and time point. It follows from the sizes and order of the axes.
struct PlaneOrder {
    /// Numbers of channels, slices and time points.
    sizes: Position,
    /// The axes of the stack (0 for channel, 1 for z slice and 2 for time), from the one that
    /// changes fastest between consecutive planes to the slowest.
    order: Vec<usize>,
}

impl PlaneOrder {
    /// Reads the sizes and order of a stack's axes from OME's `Pixels` element. OME counts each of
    /// the `samples_per_plane`, such as R, G and B, as a channel, whereas here they count as one
    /// channel together.
    fn new(pixels: Node, samples_per_plane: usize) -> Option<Self> {
        let [samples, slices, times] = AXES.map(|axis| number(pixels, &format!("Size{axis}")));
        let sizes = [
            (samples? / samples_per_plane.max(1)).max(1),
            slices?,
            times?,
        ];
        sizes.iter().try_fold(1usize, |all, &size| {
            all.checked_mul(size).filter(|&all| all > 0)
        })?;
        let letters = pixels.attribute("DimensionOrder")?;
        let mut order = vec![0, 1, 2];
        order.sort_by_key(|&axis| letters.find(AXES[axis]));
        Some(Self { sizes, order })
    }

    /// Returns the slice, time point, name and calibration of the plane (single 2D image) with the
    /// running number `index`. Its stack is the OME image with the number `image`, which this
    /// `pixels` element describes.
    fn microscopy(&self, image: usize, pixels: Node, index: usize) -> Microscopy {
        let [_, slice, time] = self.position(index);
        let name = pixels.parent().and_then(|image| image.attribute("Name"));
        let step = |key: &'static str| Some((key, pixels.attribute(key)?.to_owned()));
        Microscopy {
            is_ome: true,
            image,
            name: name.unwrap_or_default().into(),
            position: [slice, time],
            is_time_first: self.order.iter().find(|&&axis| axis != CHANNEL) == Some(&TIME),
            steps: OME_STEPS.into_iter().filter_map(step).collect(),
        }
    }

    /// Returns the number of planes (single 2D images) in the stack: channels × slices × time
    /// points.
    fn len(&self) -> usize {
        self.sizes.iter().product()
    }

    /// Returns the running number of the plane (single 2D image) at this channel, slice and time
    /// point. Each of the three is clamped to the stack's size.
    fn index(&self, position: Position) -> usize {
        let slowest_first = self.order.iter().rev();
        slowest_first.fold(0, |index, &axis| {
            index * self.sizes[axis] + position[axis].min(self.sizes[axis] - 1)
        })
    }

    /// Returns the channel, slice and time point of the plane with this number.
    fn position(&self, mut index: usize) -> Position {
        let mut position = [0; 3];
        for &axis in &self.order {
            position[axis] = index % self.sizes[axis];
            index /= self.sizes[axis];
        }
        position
    }
}

/// A run of planes (single 2D images) of an OME stack that are stored in consecutive TIFF
/// directories. It has `count` planes, and starts at the channel, slice and time point `first`, in
/// the directory with the index `directory`.
struct PlaneSpan {
    directory: usize,
    first: Position,
    count: usize,
}

/// The state of matching an OME description's images to a file's directories.
struct OmeFile<'a> {
    directories: &'a [Directory],
    uuid: Option<&'a str>,
    /// Index of the TIFF directory at which the next OME image is taken to start, if its
    /// description has no `TiffData` element to say so.
    next_unlisted: usize,
    /// How many more planes (single 2D images) the OME description may name before it is rejected
    /// as damaged. It starts at twice the number of the file's directories.
    planes_left: usize,
}

impl OmeFile<'_> {
    /// Returns where the planes (single 2D images) of OME's `Pixels` element lie in this file, as
    /// runs of consecutive TIFF directories. Planes in other files are left out.
    fn runs(&self, pixels: Node) -> Vec<PlaneSpan> {
        let is_here = |data: &Node| named(*data, "UUID").all(|uuid| uuid.text() == self.uuid);
        let run = |data: Node| {
            let directory = number(data, "IFD");
            let unstated = if directory.is_some() { 1 } else { usize::MAX };
            PlaneSpan {
                directory: directory.unwrap_or(0),
                first: AXES.map(|axis| number(data, &format!("First{axis}")).unwrap_or(0)),
                count: number(data, "PlaneCount").unwrap_or(unstated),
            }
        };
        if named(pixels, "TiffData").next().is_some() {
            return named(pixels, "TiffData").filter(is_here).map(run).collect();
        }
        vec![PlaneSpan {
            directory: self.next_unlisted,
            first: [0; 3],
            count: usize::MAX,
        }]
    }

    /// Returns the pages of the OME image that has the number `image` and this `pixels` element:
    /// one for each slice and time point. Returns `None` if the element is invalid.
    fn pages_of(&mut self, image: usize, pixels: Node) -> Option<Vec<PagePlanes>> {
        let runs = self.runs(pixels);
        let Some(first) = runs
            .first()
            .and_then(|run| self.directories.get(run.directory))
        else {
            return Some(Vec::new());
        };
        let stack = PlaneOrder::new(pixels, first.integer(tags::SAMPLES_PER_PIXEL).unwrap_or(1))?;
        // Maps the plane number of a page's first channel to the directory of each of its channels.
        let mut pages: BTreeMap<usize, BTreeMap<usize, usize>> = BTreeMap::new();
        for run in runs {
            let indices = (stack.index(run.first)..stack.len()).take(run.count);
            for (index, directory) in indices.zip(run.directory..self.directories.len()) {
                self.planes_left = self.planes_left.checked_sub(1)?;
                self.next_unlisted = directory + 1;
                let [channel, slice, time] = stack.position(index);
                let page = pages.entry(stack.index([0, slice, time])).or_default();
                page.insert(channel, directory);
            }
        }
        let names: Vec<&str> = named(pixels, "Channel")
            .map(|node| node.attribute("Name").unwrap_or_default())
            .collect();
        let name = |channel: &usize| names.get(*channel).copied().unwrap_or_default().to_owned();
        let page = |(index, channels): (usize, BTreeMap<usize, usize>)| PagePlanes {
            channel_names: channels.keys().map(name).collect(),
            microscopy: Some(stack.microscopy(image, pixels, index)),
            lacks_channels: channels.len() < stack.sizes[CHANNEL],
            planes: channels
                .into_values()
                .map(|directory| Plane {
                    directory,
                    after: 0,
                })
                .collect(),
            resolution: resolution(pixels),
            ..PagePlanes::default()
        };
        Some(pages.into_iter().map(page).collect())
    }
}

/// Reads the resolution from the physical pixel size in a `Pixels` element, whose default unit is
/// µm.
fn resolution(pixels: Node) -> Option<Resolution> {
    let size = |attribute| pixels.attribute(attribute)?.trim().parse::<f64>().ok();
    let across = size("PhysicalSizeX")?;
    let unit = |attribute| pixels.attribute(attribute).unwrap_or("µm");
    let unit_across = unit("PhysicalSizeXUnit");
    let (down, unit_down) = match size("PhysicalSizeY") {
        Some(down) => (down, unit("PhysicalSizeYUnit")),
        None => (across, unit_across),
    };
    Resolution::of_axes([across.recip(), down.recip()], [unit_across, unit_down])
}
