//! Writing regions as the annotations of a COCO data set.

use std::io::Write;

use serde_json::json;

use super::checksum::BLANK_CHECKSUM;
use super::errors::io_failure;
use crate::describe::Regions;
use crate::error::Result;

/// The file has one image and one category.
const ONLY_ID: u32 = 1;

/// Masks are run lengths, since COCO's polygons cannot have holes.
pub(super) fn write(out: impl Write, regions: &Regions, file_name: &str) -> Result<()> {
    let labels = regions.labels();
    let width = labels.width();
    let height = labels.height();
    let (masks, extents) = rayon::join(|| labels.coco_masks(), || regions.extents());
    let annotation =
        |(id, (counts, (area, [left, top, right, bottom]))): (u32, (String, (u64, [u64; 4])))| {
            json!({
                "id": labels.number(id),
                "image_id": ONLY_ID,
                "category_id": ONLY_ID,
                "segmentation": { "size": [height, width], "counts": counts },
                "area": area,
                "bbox": [left, top, right - left + 1, bottom - top + 1],
                "iscrowd": 0,
            })
        };
    let annotations: Vec<_> = (1..)
        .zip(masks.into_iter().zip(extents))
        .map(annotation)
        .collect();
    let mut data_set = json!({
        "info": { "contributor": BLANK_CHECKSUM },
        "licenses": [],
        "images": [{ "id": ONLY_ID, "file_name": file_name, "width": width, "height": height }],
        "categories": [{ "id": ONLY_ID, "name": "region" }],
    });
    data_set["annotations"] = annotations.into();
    serde_json::to_writer(out, &data_set).map_err(io_failure)
}
