//! Assembles an image from a HEIF file's items: joins tiles, adds alpha, and applies crops and
//! rotations.

use std::sync::Arc;

use heifer::heifer_isobmff::boxes::Property;
use heifer::heifer_isobmff::{HeifFile, ItemId};

use super::coded::{self, Coding, DecodedItem, Role};
use super::{DEEPEST, properties, refused};
use crate::error::Result;
use crate::io::errors::{damaged, unsupported};
use crate::io::request::ReadRequest;
use crate::parallel;
use crate::raster::{Raster, Rect, Samples};

/// The names by which HEIC and AVIF mark an auxiliary item as alpha.
const ALPHA_TYPES: [&str; 2] = [
    "urn:mpeg:hevc:2015:auxid:1",
    "urn:mpeg:mpegB:cicp:systems:auxiliary:alpha",
];
/// The EXIF orientations for 0 to 3 anticlockwise quarter turns.
const TURNS: [u16; 4] = [1, 8, 3, 6];
/// The EXIF orientation that mirrors an image horizontally.
const SWAP_LEFT_AND_RIGHT: u16 = 2;
/// The EXIF orientation that mirrors an image vertically.
const SWAP_TOP_AND_BOTTOM: u16 = 4;

/// A parsed HEIF file, with the size limits within which its items (the images and tiles in the
/// container) are decoded.
pub(super) struct Items<'a> {
    pub file: &'a HeifFile<'a>,
    pub request: &'a ReadRequest,
}

/// The state that is passed down while decoding a derived HEIF image, such as a grid of tiles, to
/// the images that it is made from.
#[derive(Clone, Copy)]
struct Context {
    role: Role,
    /// The colour matrix, range, primaries and transfer curve inherited from the nearest enclosing
    /// HEIF item that states them, such as a tile's grid.
    coding: Option<Coding>,
    /// Number of derived HEIF items, such as grids, through which this item was reached. It is 0
    /// for a top-level image.
    depth: usize,
    /// Whether the HEIF item being decoded is a tile of a larger image, which HEIF calls a grid.
    is_tile: bool,
}

impl Items<'_> {
    /// Decodes the top-level image `id` of a HEIF file as it is meant to be displayed: with its
    /// alpha, cropped, and upright.
    pub fn picture(&self, id: ItemId) -> Result<DecodedItem> {
        let context = Context {
            role: Role::Color,
            coding: None,
            depth: 0,
            is_tile: false,
        };
        self.shown(id, context)
    }

    /// Decodes the image `id` of a HEIF file, adds its alpha, and applies its crop, rotation and
    /// mirroring.
    fn shown(&self, id: ItemId, context: Context) -> Result<DecodedItem> {
        let mut picture = self.stored(id, context)?;
        if context.role == Role::Color {
            picture.image = self.with_alpha(picture.image, id, context)?;
        }
        for property in properties(self.file, id) {
            picture.image = transformed(picture.image, property)?;
        }
        Ok(picture)
    }

    /// Decodes the image `id` of a HEIF file as it is stored, without its own alpha, crop or
    /// rotation.
    fn stored(&self, id: ItemId, inherited: Context) -> Result<DecodedItem> {
        if inherited.depth >= DEEPEST {
            return Err(damaged("its images are derived from each other in a loop"));
        }
        let context = Context {
            coding: properties(self.file, id)
                .find_map(Coding::of)
                .or(inherited.coding),
            depth: inherited.depth + 1,
            ..inherited
        };
        let kind = self.file.item(id).map_err(refused)?.item_type.0;
        match (&kind, self.file.referenced_items(id, b"dimg")) {
            (b"grid", _) if context.is_tile => Err(unsupported("HEIF with a grid of grids")),
            (b"grid", tiles) => self.grid(id, tiles, context),
            (b"iden", &[source]) if !context.is_tile => self.shown(source, context),
            _ => coded::decode(self.file, id, self.size(id)?, context.coding, context.role),
        }
    }

    /// Returns the width and height that a HEIF file states for its image `id`. Fails if they are
    /// over the caller's limit on pixels.
    fn size(&self, id: ItemId) -> Result<[usize; 2]> {
        let stated = self.file.image_size(id).map_err(refused)?;
        let (width, height) = stated.ok_or_else(|| damaged("an image states no size"))?;
        self.request.admit(width as usize, height as usize, 3)?;
        Ok([width as usize, height as usize])
    }

    /// Decodes the `tiles` of the grid item `id` in parallel, and joins them.
    fn grid(&self, id: ItemId, tiles: &[ItemId], mut context: Context) -> Result<DecodedItem> {
        context.is_tile = true;
        let grid = self.file.grid(id).map_err(refused)?;
        let width = grid.output_width as usize;
        let height = grid.output_height as usize;
        let columns = usize::from(grid.columns);
        let rows = usize::from(grid.rows);
        self.request.admit(width, height, 3)?;
        let uneven = || damaged("its tiles do not fit its grid");
        let tile_size = self.size(*tiles.first().ok_or_else(uneven)?)?;
        let [tile_width, tile_height] = tile_size;
        let needed = [width.div_ceil(tile_width), height.div_ceil(tile_height)];
        if tiles.len() != columns * rows || needed[0] > columns || needed[1] > rows {
            return Err(uneven());
        }

        let decode = |index: usize| {
            let tile = tiles[index / needed[0] * columns + index % needed[0]];
            if self.size(tile)? != tile_size {
                return Err(uneven());
            }
            self.shown(tile, context)
        };
        // Collected first, so that the error is the first in the file's order.
        let decoded = parallel::map(needed[0] * needed[1], &decode);
        let pictures = decoded.into_iter().collect::<Result<Vec<_>>>()?;
        let first = &pictures[0].image;
        let is_like_first = |DecodedItem { image, .. }: &DecodedItem| {
            [image.width(), image.height()] == tile_size
                && image.bands() == first.bands()
                && image.sample_type() == first.sample_type()
                && image.alpha.is_some() == first.alpha.is_some()
        };
        if !pictures.iter().all(is_like_first) {
            return Err(uneven());
        }
        let tiles: Vec<_> = pictures
            .iter()
            .map(|picture| picture.image.interleaved())
            .collect();
        let samples = join_tiles(&tiles, tile_size, [width, height]);
        let mut image =
            Raster::from_samples(width, height, samples.len() / (width * height), samples)?;
        if first.alpha.is_some() {
            image = image.with_last_band_as_alpha()?;
        }
        Ok(DecodedItem {
            image,
            ..pictures[0]
        })
    }

    /// Gives `image`, which was decoded from the HEIF item `id`, its alpha channel, if the file
    /// holds one for it as an auxiliary image.
    fn with_alpha(&self, mut image: Raster, id: ItemId, context: Context) -> Result<Raster> {
        let names_alpha = |property: &Property| match property {
            Property::AuxiliaryType(name) => ALPHA_TYPES.contains(&&**name),
            _ => false,
        };
        let mut helpers = self.file.referencing_items(id, b"auxl").into_iter();
        let Some(alpha_id) = helpers.find(|&other| properties(self.file, other).any(names_alpha))
        else {
            return Ok(image);
        };
        if context.is_tile && self.size(alpha_id)? != self.size(id)? {
            return Err(damaged("a tile and its alpha differ in size"));
        }
        let context = Context {
            role: Role::Alpha,
            coding: None,
            ..context
        };
        let alpha = self.stored(alpha_id, context)?.image;
        if [alpha.width(), alpha.height()] != [image.width(), image.height()] {
            return Err(unsupported(
                "HEIF with alpha of another size than its image",
            ));
        }
        let scale = image.white() / alpha.white();
        image.alpha = Some(Arc::new(alpha.samples.scaled(scale, image.sample_type())));
        let is_premultiplied = !self.file.referenced_items(id, b"prem").is_empty();
        Ok(if is_premultiplied {
            image.unpremultiplied()
        } else {
            image
        })
    }
}

/// Joins equally sized `tiles`, which are listed row by row, into the samples of one image. The
/// parts of tiles beyond the image's width and height are dropped.
fn join_tiles(
    tiles: &[Arc<Samples>],
    [tile_width, tile_height]: [usize; 2],
    [width, height]: [usize; 2],
) -> Samples {
    let sample_type = tiles[0].sample_type();
    let channels = tiles[0].len() / (tile_width * tile_height);
    let pixel_bytes = channels * sample_type.size();
    let tile_row_bytes = tile_width * pixel_bytes;
    let columns = width.div_ceil(tile_width);
    let mut all = Samples::zeros(sample_type, width * height * channels);
    parallel::for_chunks(all.bytes_mut(), width * pixel_bytes, |y, row| {
        let row_of_tiles = &tiles[y / tile_height * columns..];
        for (out, tile) in row.chunks_mut(tile_row_bytes).zip(row_of_tiles) {
            out.copy_from_slice(&tile.bytes()[y % tile_height * tile_row_bytes..][..out.len()]);
        }
    });
    all
}

/// Applies `property` to the image if it is a rotation, a mirroring or a crop.
fn transformed(image: Raster, property: &Property) -> Result<Raster> {
    Ok(match *property {
        Property::Rotation(quarters) => image.upright(TURNS[usize::from(quarters % 4)]),
        Property::Mirror(true) => image.upright(SWAP_TOP_AND_BOTTOM),
        Property::Mirror(false) => image.upright(SWAP_LEFT_AND_RIGHT),
        Property::CleanAperture {
            width,
            height,
            horiz_offset,
            vert_offset,
        } => {
            let columns = aperture(image.width(), width, horiz_offset);
            let rows = aperture(image.height(), height, vert_offset);
            if columns.is_empty() || rows.is_empty() {
                return Err(damaged("its crop lies outside the image"));
            }
            image.crop(&Rect { columns, rows })
        }
        _ => image,
    })
}

/// Returns the columns or rows that HEIF's crop (its "clean aperture") keeps on an axis of `pixels`
/// pixels. The crop's `length`, and the `offset` of its centre from the image's, are fractions in
/// pixels, each given as a numerator and a denominator.
fn aperture(pixels: usize, length: (u32, u32), offset: (i32, u32)) -> std::ops::Range<usize> {
    let length = f64::from(length.0) / f64::from(length.1);
    let offset = f64::from(offset.0) / f64::from(offset.1);
    let start = ((pixels as f64 - length) / 2.0 + offset) as usize;
    start..start.saturating_add(length.round() as usize).min(pixels)
}
