//! How ImageJ and OME describe a stack: its calibration, and its channels' names.

use tiff_reader::{ByteOrder, Tag, TagValue};

use super::directory::Directory;
use super::pages::imagej_value;
use super::tags;
use crate::raster::{Microscopy, Raster, Resolution, SampleType};

pub(super) const OME_STEPS: [&str; 4] = [
    "PhysicalSizeZ",
    "PhysicalSizeZUnit",
    "TimeIncrement",
    "TimeIncrementUnit",
];
const IMAGEJ_STEPS: [&str; 5] = ["spacing", "zunit", "finterval", "tunit", "fps"];
/// How ImageJ's metadata starts, and how it marks the planes' labels. Both are stored as numbers.
const IMAGEJ_MAGIC: u32 = u32::from_be_bytes(*b"IJIJ");
const LABELS: u32 = u32::from_be_bytes(*b"labl");

pub(super) fn of_imagej(description: &str) -> Option<Microscopy> {
    let count = |key| {
        imagej_value(description, key)
            .and_then(|text| text.parse().ok())
            .unwrap_or(1)
    };
    let step = |key: &'static str| Some((key, imagej_value(description, key)?.to_owned()));
    description.starts_with("ImageJ=").then(|| Microscopy {
        is_ome: false,
        slices: count("slices"),
        times: count("frames"),
        is_time_first: false,
        steps: IMAGEJ_STEPS.into_iter().filter_map(step).collect(),
    })
}

/// The label of each plane, or none. The metadata is a list of kinds and their counts, and then one
/// block for each item.
pub(super) fn imagej_labels(directory: &Directory) -> Vec<String> {
    let bytes = directory.bytes(tags::IMAGEJ_METADATA).unwrap_or_default();
    let mut rest = &bytes[..];
    let take = |len: u64| rest.split_off(..len as usize);
    let mut blocks = directory
        .integers(tags::IMAGEJ_LENGTHS)
        .into_iter()
        .map_while(take);
    let is_big_endian = directory.file.byte_order() == ByteOrder::BigEndian;
    let number = |bytes: &[u8]| {
        let append = |number: u32, byte: &u8| number << 8 | u32::from(*byte);
        match is_big_endian {
            true => bytes.iter().fold(0, append),
            false => bytes.iter().rev().fold(0, append),
        }
    };
    let text = |block: &[u8]| {
        let units: Vec<u16> = block
            .as_chunks::<2>()
            .0
            .iter()
            .map(|unit| number(unit) as u16)
            .collect();
        // A label may go on with lines of further facts.
        String::from_utf16_lossy(&units)
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    let header: Vec<u32> = blocks
        .next()
        .unwrap_or_default()
        .chunks(4)
        .map(number)
        .collect();
    let kinds = header.strip_prefix(&[IMAGEJ_MAGIC]).unwrap_or_default();
    for &[kind, count] in kinds.as_chunks().0 {
        let own = blocks.by_ref().take(count as usize);
        if kind == LABELS {
            return own.map(text).collect();
        }
        own.for_each(drop);
    }
    Vec::new()
}

/// Text for XML, in ASCII.
pub(super) fn escaped(text: &str) -> String {
    let escape = |character: char| match character {
        '<' | '>' | '&' | '"' | '\u{80}'.. => format!("&#{};", u32::from(character)),
        _ if character.is_control() => " ".into(),
        _ => character.into(),
    };
    text.chars().map(escape).collect()
}

/// What the first directory says of all pages.
pub(super) struct Description {
    stack: Microscopy,
    size: [usize; 2],
    sample_type: SampleType,
    resolution: Option<Resolution>,
    /// One for each plane of a page.
    names: Vec<String>,
    samples_per_plane: usize,
}

impl Description {
    /// For pages with the size of `image`, and one plane for each of the `names`. `None` unless the
    /// image came from ImageJ or OME.
    pub fn new(
        image: &Raster,
        sample_type: SampleType,
        names: Vec<String>,
        samples_per_plane: usize,
    ) -> Option<Self> {
        Some(Self {
            stack: image.metadata.microscopy.as_deref()?.clone(),
            size: [image.width(), image.height()],
            sample_type,
            resolution: image.metadata.resolution.clone(),
            names,
            samples_per_plane,
        })
    }

    pub fn tags(&self, pages: usize) -> Vec<Tag> {
        let Microscopy { slices, times, .. } = self.stack;
        // Some pages of a stack with both axes can only be listed.
        let counts = if slices.checked_mul(times) == Some(pages) {
            [slices, times]
        } else if slices == 1 && times > 1 {
            [1, pages]
        } else {
            [pages, 1]
        };
        let description = |text| Tag::new(tags::DESCRIPTION, TagValue::Ascii(text));
        if self.stack.is_ome {
            return vec![description(self.ome(counts))];
        }
        let mut all = vec![description(self.imagej(counts))];
        if self.names.iter().any(|name| !name.is_empty()) {
            all.extend(self.imagej_label_tags(pages));
        }
        all
    }

    fn imagej(&self, [slices, times]: [usize; 2]) -> String {
        let channels = self.names.len();
        let counts = [
            ("images", channels * slices * times),
            ("channels", channels),
            ("slices", slices),
            ("frames", times),
        ];
        let mut lines = vec!["ImageJ=1.11a".to_owned()];
        lines.extend(
            counts
                .iter()
                .filter(|(_, count)| *count > 1)
                .map(|(key, count)| format!("{key}={count}")),
        );
        if channels > 1 {
            lines.push("hyperstack=true\nmode=composite".into());
        }
        lines.extend(
            self.resolution
                .iter()
                .filter(|own| !own.unit.is_empty())
                .map(|own| format!("unit={}", own.unit)),
        );
        let in_ascii = |text: &str| {
            text.replace('µ', "\\u00B5")
                .replace(|character: char| !character.is_ascii(), "?")
        };
        lines.extend(
            self.stack
                .steps
                .iter()
                .map(|(key, value)| format!("{key}={}", in_ascii(value))),
        );
        lines.join("\n") + "\n"
    }

    fn imagej_label_tags(&self, pages: usize) -> [Tag; 2] {
        let count = pages * self.names.len();
        let header = [IMAGEJ_MAGIC, LABELS, count as u32]
            .map(u32::to_ne_bytes)
            .concat();
        let label = |name: &String| name.encode_utf16().flat_map(u16::to_ne_bytes).collect();
        let labels = self.names.iter().cycle().take(count).map(label);
        let blocks: Vec<Vec<u8>> = [header].into_iter().chain(labels).collect();
        let lengths = blocks.iter().map(|block| block.len() as u32).collect();
        [
            Tag::new(tags::IMAGEJ_LENGTHS, TagValue::Long(lengths)),
            Tag::new(tags::IMAGEJ_METADATA, TagValue::Byte(blocks.concat())),
        ]
    }

    fn ome(&self, [slices, times]: [usize; 2]) -> String {
        let [width, height] = self.size;
        let kind = match self.sample_type {
            SampleType::F32 => "float".into(),
            SampleType::F64 => "double".into(),
            integer => format!("{integer:?}")
                .replace('I', "int")
                .replace('U', "uint"),
        };
        let order = if self.stack.is_time_first {
            "XYCTZ"
        } else {
            "XYCZT"
        };
        let samples = self.samples_per_plane;
        let channels = self.names.len() * samples;
        let mut calibration = self.stack.steps.clone();
        if let Some(Resolution {
            pixels_per_unit,
            unit,
        }) = &self.resolution
        {
            let unit = match &**unit {
                "micron" => "µm",
                "inch" => "in",
                "\\u00C5" => "Å",
                "" => "pixel",
                other => other,
            };
            // Twelve digits undo the rounding of the reciprocal.
            let [across, down] = pixels_per_unit
                .map(|count| format!("{:.11e}", count.recip()).parse().unwrap_or(1f64));
            calibration.extend([
                ("PhysicalSizeX", across.to_string()),
                ("PhysicalSizeXUnit", unit.into()),
            ]);
            calibration.extend([
                ("PhysicalSizeY", down.to_string()),
                ("PhysicalSizeYUnit", unit.into()),
            ]);
        }
        let attribute = |(key, value): &(&str, String)| format!(r#" {key}="{}""#, escaped(value));
        let calibration: String = calibration.iter().map(attribute).collect();
        let channel = |(index, name): (usize, &String)| {
            let name = if name.is_empty() {
                String::new()
            } else {
                attribute(&("Name", name.clone()))
            };
            format!(r#"<Channel ID="Channel:0:{index}" SamplesPerPixel="{samples}"{name}/>"#)
        };
        let listed: String = self.names.iter().enumerate().map(channel).collect();
        let planes = self.names.len() * slices * times;
        [
            r#"<?xml version="1.0" encoding="UTF-8"?>"#,
            r#"<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"><Image ID="Image:0">"#,
            &format!(r#"<Pixels ID="Pixels:0" DimensionOrder="{order}" Type="{kind}" SizeX="{width}" SizeY="{height}""#),
            &format!(r#" SizeC="{channels}" SizeZ="{slices}" SizeT="{times}"{calibration}>{listed}"#),
            &format!(r#"<TiffData IFD="0" PlaneCount="{planes}"/></Pixels></Image></OME>"#),
        ]
        .concat()
    }
}
