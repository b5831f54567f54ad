//! Putting a picture together from a HEIF file's items: tiles, alpha, crop and turns.

use std::sync::Arc;

use heifer::heifer_isobmff::boxes::Property;
use heifer::heifer_isobmff::{HeifFile, ItemId};
use rayon::prelude::*;

use super::coded::{self, Coding, DecodedItem, Role};
use super::{DEEPEST, properties, refused};
use crate::error::Result;
use crate::io::errors::{damaged, unsupported};
use crate::io::request::Request;
use crate::parallel;
use crate::raster::{Raster, Rect, Samples};

const ALPHA_TYPES: [&str; 2] = [
    "urn:mpeg:hevc:2015:auxid:1",
    "urn:mpeg:mpegB:cicp:systems:auxiliary:alpha",
];
/// EXIF's orientations for 0 to 3 quarter turns against the clock.
const TURNS: [u16; 4] = [1, 8, 3, 6];
const SWAP_LEFT_AND_RIGHT: u16 = 2;
const SWAP_TOP_AND_BOTTOM: u16 = 4;

pub(super) struct Items<'a> {
    pub file: &'a HeifFile<'a>,
    pub request: &'a Request,
}

/// What an item passes on to those that it is derived from.
#[derive(Clone, Copy)]
struct Context {
    role: Role,
    coding: Option<Coding>,
    depth: usize,
    is_tile: bool,
}

impl Items<'_> {
    pub fn picture(&self, id: ItemId) -> Result<DecodedItem> {
        let context = Context {
            role: Role::Color,
            coding: None,
            depth: 0,
            is_tile: false,
        };
        self.shown(id, context)
    }

    /// With its alpha, cropped and turned.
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

    fn stored(&self, id: ItemId, inherited: Context) -> Result<DecodedItem> {
        if inherited.depth >= DEEPEST {
            return Err(damaged(
                "its pictures are derived from each other in a loop",
            ));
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
            (b"grid", tiles) => self.grid(
                id,
                tiles,
                Context {
                    is_tile: true,
                    ..context
                },
            ),
            (b"iden", &[source]) if !context.is_tile => self.shown(source, context),
            _ => coded::decode(self.file, id, self.size(id)?, context.coding, context.role),
        }
    }

    /// Also checks it against the limits.
    fn size(&self, id: ItemId) -> Result<[usize; 2]> {
        let stated = self.file.image_size(id).map_err(refused)?;
        let (width, height) = stated.ok_or_else(|| damaged("a picture states no size"))?;
        self.request.admit(width as usize, height as usize, 3)?;
        Ok([width as usize, height as usize])
    }

    fn grid(&self, id: ItemId, tiles: &[ItemId], context: Context) -> Result<DecodedItem> {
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
        let decoded: Vec<_> = (0..needed[0] * needed[1])
            .into_par_iter()
            .map(decode)
            .collect();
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

    fn with_alpha(&self, mut image: Raster, id: ItemId, context: Context) -> Result<Raster> {
        let names_alpha = |property: &Property| matches!(property, Property::AuxiliaryType(name) if ALPHA_TYPES.contains(&&**name));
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
                "HEIF with alpha of another size than its picture",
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

/// The samples of a picture, from its tiles row by row. Those of the `first` give their type.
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
                return Err(damaged("its crop lies outside the picture"));
            }
            image.crop(&Rect { columns, rows })
        }
        _ => image,
    })
}

/// The pixels that a crop keeps on one axis. Its length, and its centre's offset from the
/// picture's, are fractions.
fn aperture(pixels: usize, length: (u32, u32), offset: (i32, u32)) -> std::ops::Range<usize> {
    let length = f64::from(length.0) / f64::from(length.1);
    let offset = f64::from(offset.0) / f64::from(offset.1);
    let start = ((pixels as f64 - length) / 2.0 + offset) as usize;
    start..start.saturating_add(length.round() as usize).min(pixels)
}
