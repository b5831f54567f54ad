//! Writing regions as the annotations of a COCO data set.

use std::io::Write;

use serde_json::json;

use super::checksum::BLANK_CHECKSUM;
use super::errors::io_failure;
use crate::error::Result;
use crate::regions::Labels;

/// The id that a written COCO data set gives to its only image, and to its only category.
const ONLY_ID: u32 = 1;

/// Writes a COCO data set of the one image `file_name`, with an annotation for each region. The
/// masks are run-length encoded, since COCO's polygons cannot have holes.
pub(super) fn write(out: impl Write, labels: &Labels, file_name: &str) -> Result<()> {
    let (width, height) = (labels.width(), labels.height());
    let (masks, extents) = rayon::join(|| labels.coco_masks(), || labels.extents());
    let mut annotations = Vec::new();
    for ((label, counts), (area, [left, top, right, bottom])) in (1..).zip(masks).zip(extents) {
        annotations.push(json!({
            "id": labels.number(label),
            "image_id": ONLY_ID,
            "category_id": ONLY_ID,
            "segmentation": { "size": [height, width], "counts": counts },
            "area": area,
            "bbox": [left, top, right - left + 1, bottom - top + 1],
            "iscrowd": 0,
        }));
    }
    let mut data_set = json!({
        "info": { "contributor": BLANK_CHECKSUM },
        "licenses": [],
        "images": [{ "id": ONLY_ID, "file_name": file_name, "width": width, "height": height }],
        "categories": [{ "id": ONLY_ID, "name": "region" }],
    });
    // `json!` would copy the list.
    data_set["annotations"] = annotations.into();
    serde_json::to_writer(out, &data_set).map_err(io_failure)
}

/// Scales labels to `[width, height]` pixels, by nearest-neighbour sampling.
pub(super) fn scaled(labels: &Labels, [width, height]: [usize; 2]) -> Result<Labels> {
    let nearest = |index: usize, new: usize, old: usize| (2 * index + 1) * old / (2 * new);
    let numbers = labels.numbers();
    let mut scaled = Vec::with_capacity(width * height);
    for y in 0..height {
        let row = &numbers[nearest(y, height, labels.height()) * labels.width()..];
        scaled.extend((0..width).map(|x| row[nearest(x, width, labels.width())]));
    }
    Labels::new(width, height, scaled)
}
