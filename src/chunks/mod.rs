//! Processes an image that is larger than memory one chunk at a time, with exactly the result that
//! the whole image would give.
//!
//! 1. If any option is automatic, [`Survey`] each chunk and [`settle`] the options once.
//! 2. [`Chunk::filter`] each chunk, given with the pixels of its [`surroundings`](Chunk::surroundings).
//! 3. For regions, filter with the options from [`Chunk::for_regions`]. Take each chunk's
//!    [`parts`](ChunkModes::parts), [`join`] the seams of all chunks, and look up each chunk's
//!    parts in the table that it gets back.
//! 4. From those labels, each chunk gives its piece of the merge [`tree`], the [`table`] of measurements
//!    or the [`polygons`], and the pieces are put together in one place.
//!
//! With the `serde` feature, every result of a chunk can be sent to another process that runs the
//! same version of this crate.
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
//!     let (chunk_parts, seam) = chunk.filter(Raster::new(samples.len(), 1, 1, samples)?, &options)?.parts()?;
//!     parts.push(chunk_parts);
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

/// Largest number of pixels in a chunked image. Up to it, areas are exact in `f64` and sums of
/// colours fit in 64 bits.
const MAX_WHOLE_PIXELS: u128 = 1 << 47;

/// A rectangle of an image that is processed in pieces. The chunks of one image must form a grid.
#[derive(Debug, Clone)]
pub struct Chunk {
    /// The width and height of the whole image.
    whole: [usize; 2],
    /// The chunk's columns and rows in the whole image.
    area: [Range<usize>; 2],
}

impl Chunk {
    /// Creates the chunk with these `columns` and `rows`, in an image whose width and height are
    /// `whole`.
    ///
    /// # Errors
    ///
    /// If the chunk is empty or extends beyond the image, or if the chunk or the image has too many
    /// pixels.
    pub fn new(whole: [usize; 2], columns: Range<usize>, rows: Range<usize>) -> Result<Self> {
        let [width, height] = whole;
        ensure!(
            !columns.is_empty() && !rows.is_empty() && columns.end <= width && rows.end <= height,
            InvalidInput,
            "a chunk must hold pixels and lie within the image, and columns {columns:?}, rows {rows:?} do not"
        );
        ensure!(
            width as u128 * height as u128 <= MAX_WHOLE_PIXELS
                && columns.len() * rows.len() <= MAX_PIXELS,
            InvalidInput,
            "an image may have {MAX_WHOLE_PIXELS} pixels and a chunk {MAX_PIXELS}; use smaller ones"
        );
        Ok(Self {
            whole,
            area: [columns, rows],
        })
    }

    /// Returns the options to filter with if the chunks' regions are to equal those of
    /// [`segment`](crate::segment) on the whole image. They differ from `options` for a large
    /// photo, whose regions use the [fast](Options::fast) mode by default.
    pub fn for_regions(&self, options: &Options) -> Options {
        options.for_regions()
    }

    /// Returns the columns and rows of all pixels that can affect the chunk's result. A step moves
    /// at most one radius, so they extend `(max_steps + 1) × spatial` pixels beyond the chunk, and
    /// at most 19 radii in the fast mode.
    pub fn surroundings(&self, options: &Options) -> [Range<usize>; 2] {
        self.widened(margin(&options.climbing(self.whole)))
    }

    /// Returns the columns and rows of the chunk and of a border that is wide enough for nearly
    /// every mean shift climb. The full [`surroundings`](Self::surroundings) allow for the worst
    /// case, but [`filter_near`](Self::filter_near) needs only these pixels.
    pub fn near_surroundings(&self, options: &Options) -> [Range<usize>; 2] {
        self.widened(near_margin(&options.climbing(self.whole)))
    }

    /// Returns the columns and rows whose labels [`graph`](Self::graph), [`shapes`](Self::shapes)
    /// and [`tally`](Self::tally) need: the chunk itself and a margin around it.
    pub fn labelled_surroundings(&self) -> [Range<usize>; 2] {
        self.widened(MOST_DEPTH + 1)
    }

    /// Returns the chunk's rectangle relative to the larger area `around`, and the top left corner
    /// of that area in the whole image.
    fn within(&self, around: &[Range<usize>; 2]) -> (Rect, [usize; 2]) {
        let origin = [0, 1].map(|axis| around[axis].start);
        let [columns, rows] = [0, 1]
            .map(|axis| self.area[axis].start - origin[axis]..self.area[axis].end - origin[axis]);
        (Rect { columns, rows }, origin)
    }

    /// Renumbers the `labels` of the chunk's
    /// [`labelled_surroundings`](Self::labelled_surroundings), given row by row, so that they have
    /// no gaps.
    fn labelled(&self, labels: Vec<u32>) -> Result<Labelled> {
        let around = self.labelled_surroundings();
        let labels = Labels::new(around[0].len(), around[1].len(), labels)?;
        let (inside, origin) = self.within(&around);
        let numbers = (0..=labels.count() as u32).map(|label| labels.given(label).unwrap_or(0));
        Ok(Labelled {
            numbers: numbers.collect(),
            labels,
            inside,
            origin,
        })
    }

    /// Returns the chunk's columns and rows with `margin` more pixels on each side, clipped to the
    /// image.
    fn widened(&self, margin: usize) -> [Range<usize>; 2] {
        [0, 1].map(|axis| {
            let range = &self.area[axis];
            let start = range.start.saturating_sub(margin);
            let end = range.end.saturating_add(margin).min(self.whole[axis]);
            start..end
        })
    }

    /// Runs the mean shift filter on the chunk's own pixels. `image` holds the pixels of its
    /// [`surroundings`](Self::surroundings), and the `options` must set the space and the range.
    ///
    /// # Errors
    ///
    /// If the space or the range is automatic, `image` is not the size of the surroundings, or
    /// [`filter`](crate::filter()) would fail on it.
    pub fn filter(&self, image: impl Into<Raster>, options: &Options) -> Result<ChunkModes> {
        self.filter_within(image.into(), self.surroundings(options), options)
    }

    /// Runs the mean shift filter on the chunk's own pixels, where `image` holds only its
    /// [`near_surroundings`](Self::near_surroundings). Returns `None` if a climb needed pixels
    /// beyond those; call [`filter`](Self::filter) then.
    ///
    /// # Errors
    ///
    /// If the space or the range is automatic, `image` is not the size of the near surroundings, or
    /// [`filter`](crate::filter()) would fail on it.
    pub fn filter_near(
        &self,
        image: impl Into<Raster>,
        options: &Options,
    ) -> Result<Option<ChunkModes>> {
        let near = self.near_surroundings(options);
        let is_all = near == self.surroundings(options);
        let result = self.filter_within(image.into(), near, options)?;
        Ok((is_all || !result.modes.was_cramped).then_some(result))
    }

    /// Runs the mean shift filter on the chunk's own pixels, where `image` holds the columns and
    /// rows `around`.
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
        let (inside, origin) = self.within(&around);
        let modes = filter_area(
            image,
            (&inside, origin),
            options.climbing(self.whole),
            options,
        )?;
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

/// The labels in and around one chunk, renumbered from 1 without gaps.
struct Labelled {
    labels: Labels,
    /// The label in the whole image of each local label, including 0.
    numbers: Vec<u32>,
    /// The chunk's own rectangle within `labels`.
    inside: Rect,
    /// The column and row in the whole image at which `labels` begins.
    origin: [usize; 2],
}

/// The result of the mean shift filter on one chunk: the mode that each of its pixels reached.
#[derive(Debug, Clone)]
pub struct ChunkModes {
    modes: Modes,
    place: Place,
    has_min_size: bool,
}

impl ChunkModes {
    /// Returns the smoothed image of the chunk, without its surroundings.
    pub fn smoothed(&self) -> Raster {
        self.modes.smoothed()
    }

    /// Returns a provisional label, called a part, for each of the chunk's pixels, row by row. Also
    /// returns the [`Seams`] with which [`join`] maps parts to the labels of the whole image.
    ///
    /// # Errors
    ///
    /// If the options with which the chunk was filtered did not set the minimum size.
    pub fn parts(&self) -> Result<(Vec<u32>, Seams)> {
        ensure!(
            self.has_min_size,
            InvalidOption,
            "chunks must share one `min_size`; set it, or settle the options"
        );
        let modes = self.modes.field();
        let area = Rect::of_size(modes.size());
        let mut parts = vec![0; area.pixels()];
        let (block, runs) = BlockCells::new(&modes, &area, &self.place);
        runs.fill(&mut parts, |part| part);
        Ok((parts, Seams(block)))
    }
}

/// The data that [`join`] needs from one chunk to form regions across chunks: its connected pieces
/// of similar colour, and their contacts along its edges. Its size grows with the chunk's perimeter
/// and the number of those pieces. In a huge image, the pieces are no smaller than the minimum
/// size.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Seams(BlockCells);

/// Forms the regions of the whole image from the `seams` of all chunks, given in any order, which
/// describe each chunk's pieces of similar colour and their contacts. Returns a lookup table for
/// each chunk, in that order, from its [provisional labels](ChunkModes::parts) to the final ones.
///
/// # Errors
///
/// If a chunk is missing or comes twice, or the chunks differ in their options.
pub fn join(seams: impl IntoIterator<Item = Seams>) -> Result<Vec<Vec<u32>>> {
    let blocks: Vec<BlockCells> = seams.into_iter().map(|seams| seams.0).collect();
    Ok(regions::label_parts(blocks, &crate::Progress::new())?.of_parts)
}

/// Statistics of one chunk's pixels, from which [`settle`] chooses the automatic options for the
/// whole image.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Survey {
    /// The width and height of the whole image.
    whole: [usize; 2],
    /// The chunk's colour statistics, in the colour space that its sample type and the options
    /// suggest.
    as_chosen: auto::ColorSurvey,
    /// A second set of colour statistics, taken without conversion to Lab, for RGB floats that may
    /// or may not be a photo, and how far those lie outside 0 to 1. Only all chunks together can
    /// tell which set applies.
    as_raw: Option<(auto::ColorSurvey, Overshoot)>,
}

impl Survey {
    /// Surveys one `chunk`, whose own pixels `image` holds.
    ///
    /// # Errors
    ///
    /// If the options' space or bands do not fit the image.
    pub fn new(chunk: &Chunk, image: impl Into<Raster>, options: &Options) -> Result<Self> {
        let image = options.applied_to(image.into());
        let colors = options.colors_of(&image)?;
        let whole @ [width, height] = chunk.whole;
        let share = (image.pixels() as f64 / (width * height) as f64).min(1.0);
        let survey = |space: Space| auto::ColorSurvey::new(&colors.clone().taken_as(space), share);
        let is_space_open = options.wanted_space().is_none()
            && options.bands.is_none()
            && image.metadata.white.is_none();
        if is_space_open && image.is_rgb() && image.sample_type().is_float() {
            return Ok(Self {
                whole,
                as_chosen: survey(Space::Lab),
                as_raw: Some((survey(Space::Raw), colors.overshoot())),
            });
        }
        Ok(Self {
            whole,
            as_chosen: survey(colors.space),
            as_raw: None,
        })
    }
}

/// Chooses the automatic settings for the whole image from `surveys`, the colour statistics of all
/// its chunks. The colour space and the minimum region size equal those that the whole image would
/// get in memory, and an automatic range (the kernel's radius in colour) is close to that image's.
///
/// # Errors
///
/// If there are no surveys, or they do not come from the same image and options.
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

/// Returns the lower and upper limit of ordinary samples in each filtered band, for
/// [`Chunk::graph`]. The limits keep outliers, such as an undeclared no-data value, from dominating
/// the merging.
///
/// # Errors
///
/// If there are no surveys, or they do not come from the same image and options.
pub fn limits(surveys: &[Survey], options: &Options) -> Result<Vec<[f64; 2]>> {
    let settings = settle(surveys, options)?;
    Ok(of_whole(surveys)?.tame_limits(|channel| settings.range_of(channel)))
}

/// Combines the `surveys` of all chunks into one, after deciding whether RGB floats are a photo.
fn of_whole(surveys: &[Survey]) -> Result<auto::ColorSurvey> {
    let mut overshoot = Overshoot::default();
    for survey in surveys {
        if let Some((_, part)) = survey.as_raw {
            overshoot = overshoot.and(part);
        }
    }
    let is_photo = overshoot.is_slight();
    let mut parts = surveys.iter().map(|survey| match &survey.as_raw {
        Some((as_raw, _)) if !is_photo => as_raw,
        _ => &survey.as_chosen,
    });
    let whole = parts
        .next()
        .and_then(|first| parts.try_fold(first.clone(), auto::ColorSurvey::and));
    whole.ok_or_else(|| {
        Error::input(
            "there must be at least one survey, and all must come from the same image and options",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The near surroundings are 4 radii wide in this test, and climbs in the wedge run twice as
    /// far.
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
