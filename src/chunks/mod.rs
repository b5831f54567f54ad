//! Images larger than memory, one chunk at a time, with the very result of the whole.
//!
//! 1. If any option is automatic, [`Survey`] each chunk and [`settle`] the options once.
//! 2. [`Chunk::filter`] each chunk, given with the pixels of its [`surroundings`](Chunk::surroundings).
//! 3. For regions, filter with the options [for those](Chunk::for_regions). Take each one's
//!    [`parts`](ChunkModes::parts), [`join`] the seams in one place, and look each chunk's
//!    parts up in its table.
//! 4. From those labels, each chunk gives its piece of the merge [`tree`], the [`table`] of measurements
//!    or the [`polygons`], and the pieces are put together in one place.
//!
//! With the `serde` feature, all that chunks give can be sent to a process of the same version.
//!
//! ```
//! use modeseek::chunks::{Chunk, join};
//! use modeseek::{Options, Raster, Space};
//!
//! let options = Options::new().space(Space::Raw).range(10.0)?.min_size(2)?;
//! let (mut parts, mut seams) = (Vec::new(), Vec::new());
//! for columns in [0..2000, 2000..4000] {
//!     let chunk = Chunk::new([4000, 1], columns, 0..1)?;
//!     let samples: Vec<u8> = chunk.surroundings(&options)[0].clone().map(|x| if x < 3000 { 0 } else { 99 }).collect();
//!     let (own, seam) = chunk.filter(Raster::new(samples.len(), 1, 1, samples)?, &options)?.parts()?;
//!     parts.push(own);
//!     seams.push(seam);
//! }
//! let tables = join(seams)?;
//! assert_eq!([0, 999, 1000].map(|x| tables[1][parts[1][x] as usize]), [1, 1, 2]);
//! # Ok::<(), modeseek::Error>(())
//! ```

mod cuts;
mod measurements;
mod outlines;

use std::ops::Range;

pub use cuts::{Graph, cut, tree};
pub use measurements::{Shapes, Tally, complete, table};
pub use outlines::{Runs, polygons};

use crate::describe::inner::MOST_DEPTH;
use crate::error::{Error, Result, ensure};
use crate::filter::{Modes, filter_area, margin, near_margin};
use crate::options::{ImageFacts, Options, Settings, auto};
use crate::raster::{MAX_PIXELS, Overshoot, Raster, Rect, Space};
use crate::regions::{self, BlockCells, Labels, Place};

/// Areas stay exact in floating point, and the sums of colours within 64 bits.
const MOST_WHOLE_PIXELS: u128 = 1 << 47;

/// A rectangle of a larger image. The chunks of one image must form a grid.
#[derive(Debug, Clone)]
pub struct Chunk {
    whole: [usize; 2],
    area: [Range<usize>; 2],
}

impl Chunk {
    /// `whole` is the width and height of the whole image.
    ///
    /// # Errors
    ///
    /// If the chunk is empty or leaves the image, or either has too many pixels.
    pub fn new(whole: [usize; 2], columns: Range<usize>, rows: Range<usize>) -> Result<Self> {
        let [width, height] = whole;
        ensure!(
            !columns.is_empty() && !rows.is_empty() && columns.end <= width && rows.end <= height,
            InvalidInput,
            "a chunk must hold pixels and lie within the image, and columns {columns:?}, rows {rows:?} do not"
        );
        ensure!(
            width as u128 * height as u128 <= MOST_WHOLE_PIXELS
                && columns.len() * rows.len() <= MAX_PIXELS,
            InvalidInput,
            "an image may have {MOST_WHOLE_PIXELS} pixels and a chunk {MAX_PIXELS}; use smaller ones"
        );
        Ok(Self {
            whole,
            area: [columns, rows],
        })
    }

    /// The options with which the parts are those of [`segment`](crate::segment) on the whole
    /// image. They differ for a large photo, whose regions are [fast](Options::fast) by default.
    pub fn for_regions(&self, options: &Options) -> Options {
        options.for_regions(self.whole)
    }

    /// The columns and rows that can affect the chunk. A step moves at most one radius, so they
    /// reach `(max_steps + 1) × spatial` pixels out, and in the fast mode at most 19 radii.
    pub fn surroundings(&self, options: &Options) -> [Range<usize>; 2] {
        self.widened(margin(&options.climbing(self.whole)))
    }

    /// The part of the [`surroundings`](Self::surroundings) that hardly any climb leaves.
    pub fn near_surroundings(&self, options: &Options) -> [Range<usize>; 2] {
        self.widened(near_margin(&options.climbing(self.whole)))
    }

    /// The columns and rows whose labels it needs for its [`graph`](Self::graph) and its
    /// [`tally`](Self::tally).
    pub fn labelled_surroundings(&self) -> [Range<usize>; 2] {
        self.widened(MOST_DEPTH + 1)
    }

    /// Where the chunk lies within a larger area, and where that lies in the whole.
    fn within(&self, around: &[Range<usize>; 2]) -> (Rect, [usize; 2]) {
        let origin = [0, 1].map(|axis| around[axis].start);
        let [columns, rows] = [0, 1]
            .map(|axis| self.area[axis].start - origin[axis]..self.area[axis].end - origin[axis]);
        (Rect { columns, rows }, origin)
    }

    /// From the labels of its [`labelled_surroundings`](Self::labelled_surroundings).
    fn labelled(&self, labels: Vec<u32>) -> Result<Labelled> {
        let around = self.labelled_surroundings();
        let labels = Labels::new(around[0].len(), around[1].len(), labels)?;
        let (own, origin) = self.within(&around);
        let numbers = (0..=labels.count() as u32).map(|label| labels.given(label).unwrap_or(0));
        Ok(Labelled {
            numbers: numbers.collect(),
            labels,
            own,
            origin,
        })
    }

    fn widened(&self, margin: usize) -> [Range<usize>; 2] {
        [0, 1].map(|axis| {
            let own = &self.area[axis];
            let start = own.start.saturating_sub(margin);
            let end = own.end.saturating_add(margin).min(self.whole[axis]);
            start..end
        })
    }

    /// Lets the chunk's own pixels climb. `image` holds its [`surroundings`](Self::surroundings),
    /// and the options must set the space and the range.
    ///
    /// # Errors
    ///
    /// If the space or the range is automatic, `image` is not the size of the surroundings, or
    /// [`filter`](crate::filter()) would fail on it.
    pub fn filter(&self, image: impl Into<Raster>, options: &Options) -> Result<ChunkModes> {
        self.filter_within(image.into(), self.surroundings(options), options)
    }

    /// The same from its [`near_surroundings`](Self::near_surroundings). `None` if those did not
    /// suffice.
    ///
    /// # Errors
    ///
    /// As [`filter`](Self::filter).
    pub fn filter_near(
        &self,
        image: impl Into<Raster>,
        options: &Options,
    ) -> Result<Option<ChunkModes>> {
        let near = self.near_surroundings(options);
        let is_all = near == self.surroundings(options);
        let result = self.filter_within(image.into(), near, options)?;
        Ok((is_all || !result.modes.was_cramped()).then_some(result))
    }

    fn filter_within(
        &self,
        image: Raster,
        around: [Range<usize>; 2],
        options: &Options,
    ) -> Result<ChunkModes> {
        ensure!(
            options.space.is_some() && options.range.is_some(),
            InvalidOption,
            "chunks must share one `space` and `range`; set them, or settle the options"
        );
        let width = around[0].len();
        let height = around[1].len();
        ensure!(
            (image.width(), image.height()) == (width, height),
            InvalidInput,
            "the chunk's surroundings are {width}×{height} pixels, not {image:?}"
        );
        let (own, origin) = self.within(&around);
        let modes = filter_area(image, (&own, origin), options.climbing(self.whole), options)?;
        let place = Place {
            origin: [0, 1].map(|axis| self.area[axis].start),
            whole: self.whole,
        };
        Ok(ChunkModes {
            modes,
            place,
            has_min_size: options.min_size.is_some(),
        })
    }
}

/// The labels in and around one chunk, numbered from 1 without gaps.
struct Labelled {
    labels: Labels,
    /// For each, 0 included, its label in the whole image.
    numbers: Vec<u32>,
    /// Where the chunk lies in them, and where they lie in the whole.
    own: Rect,
    origin: [usize; 2],
}

/// The modes of one chunk.
#[derive(Debug, Clone)]
pub struct ChunkModes {
    modes: Modes,
    place: Place,
    has_min_size: bool,
}

impl ChunkModes {
    /// The smoothed chunk, without its surroundings.
    pub fn smoothed(&self) -> Raster {
        self.modes.smoothed()
    }

    /// A number for each of the chunk's pixels, row by row, and what [`join`] needs to turn those
    /// numbers into labels. The options must have set the minimum size.
    ///
    /// # Errors
    ///
    /// If the minimum size was automatic.
    pub fn parts(&self) -> Result<(Vec<u32>, Seams)> {
        ensure!(
            self.has_min_size,
            InvalidOption,
            "chunks must share one `min_size`; set it, or settle the options"
        );
        let modes = self.modes.field();
        let [width, height] = modes.size();
        let area = Rect {
            columns: 0..width,
            rows: 0..height,
        };
        let mut parts = vec![0; area.pixels()];
        let (block, runs) = BlockCells::new(&modes, &area, &self.place);
        runs.fill(&mut parts, |part| part);
        Ok((parts, Seams(block)))
    }
}

/// What a chunk could not settle alone. It grows with the chunk's border and its cells. In a huge
/// image, those are no smaller than the minimum size.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Seams(BlockCells);

/// From the seams of all chunks, in any order: for each, the label of each of its parts.
///
/// # Errors
///
/// If a chunk is missing or comes twice, or the chunks differ in their options.
pub fn join(seams: impl IntoIterator<Item = Seams>) -> Result<Vec<Vec<u32>>> {
    let blocks: Vec<BlockCells> = seams.into_iter().map(|seams| seams.0).collect();
    Ok(regions::label_parts(blocks, &crate::Progress::new())?.of_parts)
}

/// What one chunk says about the automatic options.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Survey {
    /// The width and height of the whole image.
    whole: [usize; 2],
    as_chosen: auto::Survey,
    /// Only the whole tells whether floats are a photo. So floats that may be are surveyed as one,
    /// and here as raw data too, with how far they lie outside 0 to 1.
    doubt: Option<(auto::Survey, Overshoot)>,
}

impl Survey {
    /// `image` holds the chunk's own pixels.
    ///
    /// # Errors
    ///
    /// If the options' space or bands do not fit the image.
    pub fn new(chunk: &Chunk, image: impl Into<Raster>, options: &Options) -> Result<Self> {
        let image = options.applied_to(image.into());
        let colors = options.colors_of(&image)?;
        let whole @ [width, height] = chunk.whole;
        let share = (image.pixels() as f64 / (width * height) as f64).min(1.0);
        let survey = |space: Space| auto::Survey::new(&colors.clone().taken_as(space), share);
        let is_unsaid = options.wanted_space().is_none()
            && options.bands.is_none()
            && image.metadata.white.is_none();
        if is_unsaid && image.is_rgb() && image.sample_type().is_float() {
            return Ok(Self {
                whole,
                as_chosen: survey(Space::Lab),
                doubt: Some((survey(Space::Raw), colors.overshoot())),
            });
        }
        Ok(Self {
            whole,
            as_chosen: survey(colors.space),
            doubt: None,
        })
    }
}

/// The settings for the whole image, from the surveys of all its chunks. The space and the minimum
/// size are those of the whole in memory, and an automatic range is close to it.
///
/// # Errors
///
/// If there are no surveys, or they are not of the same image and options.
pub fn settle(surveys: &[Survey], options: &Options) -> Result<Settings> {
    let whole = of_whole(surveys)?;
    let facts = ImageFacts {
        size: surveys[0].whole,
        space: whole.space,
        channels: whole.channels(),
        valid_pixels: whole.valid_pixels,
    };
    options.settle_facts(&facts, || whole)
}

/// For each band that counts, the limits beyond which a sample is too far out to count in a
/// [`graph`](Chunk::graph), as an undeclared fill value is.
///
/// # Errors
///
/// As [`settle`].
pub fn limits(surveys: &[Survey], options: &Options) -> Result<Vec<[f64; 2]>> {
    let settings = settle(surveys, options)?;
    Ok(of_whole(surveys)?.tame_limits(|channel| settings.range_of(channel)))
}

fn of_whole(surveys: &[Survey]) -> Result<auto::Survey> {
    let mut overshoot = Overshoot::default();
    for survey in surveys {
        if let Some((_, own)) = survey.doubt {
            overshoot = overshoot.and(own);
        }
    }
    let is_photo = overshoot.is_slight();
    let mut parts = surveys.iter().map(|survey| match &survey.doubt {
        Some((as_raw, _)) if !is_photo => as_raw,
        _ => &survey.as_chosen,
    });
    let whole = parts
        .next()
        .and_then(|first| parts.try_fold(first.clone(), auto::Survey::and));
    whole.ok_or_else(|| {
        Error::input("the surveys must be one or more, of the same image and options")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Here the near surroundings are 4 radii wide. In a wedge, climbs run twice as far.
    #[test]
    fn the_near_surroundings_give_the_exact_result_or_none() {
        let wedge = |columns: &Range<usize>| {
            let row = |y: usize| {
                columns.clone().map(move |x| {
                    if x / 8 + 1 > y {
                        100 + (x / 40) as u16
                    } else {
                        0
                    }
                })
            };
            Raster::new(columns.len(), 16, 1, Vec::from_iter((0..16).flat_map(row))).unwrap()
        };
        let mut options = Options::new()
            .space(Space::Raw)
            .range(30.0)
            .unwrap()
            .tolerance(0.0)
            .unwrap();
        options.means.first_margin = 1.0;
        let mut outcomes = Vec::new();
        for left in (0..300).step_by(10) {
            let chunk = Chunk::new([300, 16], left..left + 10, 0..16).unwrap();
            let exact = chunk
                .filter(wedge(&chunk.surroundings(&options)[0]), &options)
                .unwrap();
            let near = chunk
                .filter_near(wedge(&chunk.near_surroundings(&options)[0]), &options)
                .unwrap();
            outcomes.push(near.is_some());
            assert!(near.is_none_or(|near| near.smoothed() == exact.smoothed()));
        }
        assert!(outcomes.contains(&true) && outcomes.contains(&false));
    }
}
