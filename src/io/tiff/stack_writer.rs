//! Writes the description by which ImageJ or OME knows which plane of a TIFF file is which channel,
//! slice and time point.

use tiff_reader::{Tag, TagValue};

use super::microscopy::{IMAGEJ_MAGIC, LABELS};
use super::{escaped, tags};
use crate::io::resolution::significant;
use crate::raster::{Microscopy, Raster, Resolution, SampleType};

/// The record of the pages that were written so far for one microscopy stack, such as the slices
/// and time points at one position of the stage.
pub(super) struct OutputStack {
    /// The microscopy metadata of the input page that started this stack, such as the stack's name
    /// and the spacing of its slices and time points.
    source: Microscopy,
    layout: PageFormat,
    resolution: Option<Resolution>,
    /// The z slice and time point of each page.
    positions: Vec<[usize; 2]>,
}

/// The size, sample type and channels of a TIFF page that is being written. All pages of one
/// microscopy stack must agree in them.
#[derive(PartialEq)]
pub(super) struct PageFormat {
    pub size: [usize; 2],
    pub sample_type: SampleType,
    /// The name of each channel, which is written as a 2D plane of its own. A page that is written
    /// as one plane has one empty name.
    pub names: Vec<String>,
    pub samples_per_plane: usize,
}

/// The stacks in the file that is being written. It becomes `None` once a page is added that
/// neither ImageJ nor OME can describe.
pub(super) struct Stacks(Option<Vec<OutputStack>>);

impl Default for Stacks {
    fn default() -> Self {
        Self(Some(Vec::new()))
    }
}

impl Stacks {
    /// Records the slice and time point of the next page of the TIFF file, which was made from
    /// `image`, for the file's ImageJ or OME description. The page continues the last stack or
    /// starts a new one.
    pub fn add_page(&mut self, image: &Raster, layout: PageFormat) {
        let Some((stacks, page)) = self.0.as_mut().zip(image.metadata.microscopy.as_deref()) else {
            self.0 = None;
            return;
        };
        let is_first = stacks.is_empty();
        match stacks.last_mut() {
            Some(last) if last.is_continued_by(page, &layout) => last.positions.push(page.position),
            _ if is_first || page.is_ome => stacks.push(OutputStack {
                source: page.clone(),
                layout,
                resolution: image.metadata.resolution.clone(),
                positions: vec![page.position],
            }),
            _ => self.0 = None,
        }
    }

    /// Returns the tags for the first TIFF directory that tell ImageJ or OME which page is which
    /// slice and time point. Returns `None` if the pages are not a microscopy stack.
    pub fn tags(&self) -> Option<Vec<Tag>> {
        let stacks = self.0.as_deref()?;
        let description = |text| Tag::new(tags::DESCRIPTION, TagValue::Ascii(text));
        match stacks {
            [] => None,
            [only] if !only.source.is_ome => {
                let mut all = vec![description(only.imagej())];
                all.extend(only.imagej_label_tags().into_iter().flatten());
                Some(all)
            }
            _ => Some(vec![description(ome(stacks))]),
        }
    }
}

impl OutputStack {
    /// Returns whether a `page` with this `layout` belongs to this stack, and comes after its last
    /// page.
    fn is_continued_by(&self, page: &Microscopy, layout: &PageFormat) -> bool {
        let in_order = |[slice, time]: [usize; 2]| match page.is_time_first {
            true => [slice, time],
            false => [time, slice],
        };
        let last = self.positions[self.positions.len() - 1];
        self.source.image == page.image
            && self.layout == *layout
            && in_order(last) < in_order(page.position)
    }

    /// Returns the slices and time points that the stack's pages span, as
    /// `[[first slice, first time point], [number of slices, number of time points]]`.
    fn extent(&self) -> [[usize; 2]; 2] {
        let along = |axis: usize| self.positions.iter().map(move |position| position[axis]);
        let first = [0, 1].map(|axis| along(axis).min().unwrap_or(0));
        let counts = [0, 1].map(|axis| along(axis).max().unwrap_or(0) + 1 - first[axis]);
        [first, counts]
    }

    /// Returns whether every time point has every slice. That may not hold if only a range of pages
    /// was processed.
    fn is_full(&self) -> bool {
        let [_, [slices, times]] = self.extent();
        slices * times == self.positions.len()
    }

    /// Returns the number of planes (single 2D images) in the stack: its pages times the planes of
    /// each, which are usually its channels.
    fn planes(&self) -> usize {
        self.positions.len() * self.layout.names.len()
    }

    /// Returns the text of the `ImageDescription` tag by which ImageJ opens the file as a stack.
    /// ImageJ's stacks cannot have gaps, so one that lacks some slice at some time point declares
    /// no slices or frames, and its planes' labels say which is which.
    fn imagej(&self) -> String {
        let is_full = self.is_full();
        let [slices, times] = if is_full { self.extent()[1] } else { [1, 1] };
        let channels = self.layout.names.len();
        let counts = [
            ("images", self.planes()),
            ("channels", channels),
            ("slices", slices),
            ("frames", times),
        ];
        let mut lines = vec!["ImageJ=1.11a".to_owned()];
        for (key, count) in counts.into_iter().filter(|&(_, count)| count > 1) {
            lines.push(format!("{key}={count}"));
        }
        if is_full && (channels > 1 || (slices > 1 && times > 1)) {
            lines.push("hyperstack=true".into());
        }
        if is_full && channels > 1 {
            lines.push("mode=composite".into());
        }
        if let Some(resolution) = self
            .resolution
            .as_ref()
            .filter(|size| !size.unit.is_empty())
        {
            lines.push(format!("unit={}", resolution.unit));
        }
        for (key, value) in self.source.steps.iter().filter(|_| is_full) {
            let value = value.replace('µ', "\\u00B5");
            let in_ascii = value.replace(|character: char| !character.is_ascii(), "?");
            lines.push(format!("{key}={in_ascii}"));
        }
        lines.join("\n") + "\n"
    }

    /// Returns the two TIFF tags that give each plane of the stack a label in ImageJ: its channel's
    /// name, and in a stack with gaps also its slice and time point. Returns `None` if all labels
    /// would be empty.
    fn imagej_label_tags(&self) -> Option<[Tag; 2]> {
        let is_full = self.is_full();
        if is_full && self.layout.names.iter().all(String::is_empty) {
            return None;
        }
        let header = [IMAGEJ_MAGIC, LABELS, self.planes() as u32];
        let mut blocks = vec![header.map(u32::to_ne_bytes).concat()];
        for [slice, time] in &self.positions {
            for name in &self.layout.names {
                let placed = format!("{name} z:{} t:{}", slice + 1, time + 1);
                let label = if is_full { name } else { placed.trim() };
                blocks.push(label.encode_utf16().flat_map(u16::to_ne_bytes).collect());
            }
        }
        let lengths = blocks.iter().map(|block| block.len() as u32).collect();
        Some([
            Tag::new(tags::IMAGEJ_LENGTHS, TagValue::Long(lengths)),
            Tag::new(tags::IMAGEJ_METADATA, TagValue::Byte(blocks.concat())),
        ])
    }

    /// Returns OME's `Image` element for this stack, which has this `index` in the file and starts
    /// at the given `directory`.
    fn ome_image(&self, index: usize, directory: usize) -> String {
        let layout = &self.layout;
        let [width, height] = layout.size;
        let [_, [slices, times]] = self.extent();
        let kind = match layout.sample_type {
            SampleType::F32 => "float".into(),
            SampleType::F64 => "double".into(),
            integer => format!("{integer:?}")
                .replace('I', "int")
                .replace('U', "uint"),
        };
        let order = match self.source.is_time_first {
            true => "XYCTZ",
            false => "XYCZT",
        };
        let samples = layout.samples_per_plane;
        let channels = layout.names.len() * samples;
        let channel = |(number, name): (usize, &String)| {
            let name = attribute("Name", name);
            format!(r#"<Channel ID="Channel:{index}:{number}" SamplesPerPixel="{samples}"{name}/>"#)
        };
        [
            format!(r#"<Image ID="Image:{index}"{}>"#, attribute("Name", &self.source.name)),
            format!(r#"<Pixels ID="Pixels:{index}" DimensionOrder="{order}" Type="{kind}" SizeX="{width}" SizeY="{height}""#),
            format!(r#" SizeC="{channels}" SizeZ="{slices}" SizeT="{times}"{}>"#, self.ome_calibration()),
            layout.names.iter().enumerate().map(channel).collect(),
            self.ome_planes(directory),
            "</Pixels></Image>".into(),
        ]
        .concat()
    }

    /// Returns the `TiffData` elements that locate the stack's planes, the first of which is in the
    /// given `directory`.
    fn ome_planes(&self, directory: usize) -> String {
        if self.is_full() {
            let planes = self.planes();
            return format!(r#"<TiffData IFD="{directory}" PlaneCount="{planes}"/>"#);
        }
        let [[first_slice, first_time], _] = self.extent();
        let planes = self.layout.names.len();
        let of_page = |(page, [slice, time]): (usize, &[usize; 2])| {
            format!(
                r#"<TiffData IFD="{}" FirstZ="{}" FirstT="{}" PlaneCount="{planes}"/>"#,
                directory + page * planes,
                slice - first_slice,
                time - first_time
            )
        };
        self.positions.iter().enumerate().map(of_page).collect()
    }

    /// Returns the attributes of OME's `Pixels` element for the pixel size and the spacing of
    /// slices and time points.
    fn ome_calibration(&self) -> String {
        let steps = self.source.steps.iter();
        let mut all: String = steps.map(|(key, value)| attribute(key, value)).collect();
        let Some(resolution) = &self.resolution else {
            return all;
        };
        let unit = match &*resolution.unit {
            "micron" => "µm",
            "inch" => "in",
            "\\u00C5" => "Å",
            "" => "pixel",
            other => other,
        };
        for (axis, count) in ["X", "Y"].into_iter().zip(resolution.pixels_per_unit) {
            let size = significant(count.recip()).to_string();
            all += &attribute(&format!("PhysicalSize{axis}"), &size);
            all += &attribute(&format!("PhysicalSize{axis}Unit"), unit);
        }
        all
    }
}

/// Formats an XML attribute with a leading space, or returns an empty string if `value` is empty.
fn attribute(key: &str, value: &str) -> String {
    match value {
        "" => String::new(),
        _ => format!(r#" {key}="{}""#, escaped(value)),
    }
}

/// Returns the OME-XML description of a file that holds these `stacks` in order.
fn ome(stacks: &[OutputStack]) -> String {
    let mut text = r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned();
    text += r#"<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">"#;
    let mut directory = 0;
    for (index, stack) in stacks.iter().enumerate() {
        text += &stack.ome_image(index, directory);
        directory += stack.planes();
    }
    text + "</OME>"
}
