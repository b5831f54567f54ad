//! The climbs of one tile, from their pixels to their shifts.

use fearless_simd::dispatch;

use super::links::{LOST, Links};
use super::moves::{ENDED, Moves, STRAYED};
use super::points::{CLIMB, FIRST_SLOT, TileTable, X};
use super::search::{TotalsFn, search};
use super::trails::Trails;
use super::window::ScanWindow;
use crate::error::Result;
use crate::filter::engine::axes::Axes;
use crate::filter::engine::block::PixelXy;
use crate::filter::engine::climbs::{ClimbTally, Climbs, shift_between};
use crate::simd::Level;

/// Smallest limit on mean shift steps for which the paths of climbs are recorded, so that a climb
/// which lands on another's path can stop early. With a lower limit, too many climbs join a path
/// that is longer than they may go, and have to start again. Set by hand.
const LEAST_STEPS_FOR_TRAILS: usize = 20;
/// Largest number of channels for which the paths of climbs are recorded, so that a climb which
/// lands on another's path can stop early. With more, climbs hardly ever meet.
const MOST_CHANNELS_FOR_TRAILS: usize = 9;
/// Smallest side of the kernel's window, in pixels, for which the paths of climbs are recorded, so
/// that a climb which lands on another's path can stop early. In a narrower one, a step costs less
/// than looking for a path.
const LEAST_SIDE_FOR_TRAILS: usize = 10;

/// The state of the mean shift climbs in one tile, the 64 × 64 pixels that a thread filters
/// together. Its buffers are reused from one tile to the next.
pub(super) struct Tile<'a> {
    climbs: Climbs<'a>,
    level: Level,
    search: TotalsFn<'a>,
    /// Index of the column in a table of points that holds each axis: x, y, then the colour
    /// channels.
    fields: Vec<usize>,
    /// The coordinates at which the climbs started, axis by axis.
    starts: Vec<i32>,
    /// The points that take the next mean shift step. `totals` holds the sums over their kernel
    /// windows.
    active: TileTable,
    totals: TileTable,
    /// The points where climbs stopped, and the steps that each took to get there.
    stopped: TileTable,
    steps: Vec<usize>,
    trails: Option<Trails>,
    links: Links,
}

impl<'a> Tile<'a> {
    pub fn new(climbs: Climbs<'a>, level: Level, window: &'a ScanWindow) -> Self {
        let shape = climbs.block.samples().shape();
        let field_count = FIRST_SLOT + shape.planes() * shape.layout.slots_per_plane();
        let mut fields = vec![0; climbs.block.axes().count()];
        fields[Axes::X] = X;
        fields[Axes::Y] = field_count - 1;
        for channel in 0..shape.channels {
            fields[Axes::color(channel)] = FIRST_SLOT + channel;
        }
        let has_trails = climbs.spec.max_steps() >= LEAST_STEPS_FOR_TRAILS
            && shape.channels <= MOST_CHANNELS_FOR_TRAILS
            && window.side() >= LEAST_SIDE_FOR_TRAILS;
        Self {
            climbs,
            level,
            search: search(level, climbs, window),
            fields,
            starts: Vec::new(),
            active: TileTable::new(field_count),
            totals: TileTable::new(field_count),
            stopped: TileTable::new(field_count + 1),
            steps: Vec::new(),
            trails: has_trails.then(|| Trails::new(field_count)),
            links: Links::default(),
        }
    }

    /// Runs mean shift from each of `pixels`, and writes each one's displacement to its mode to
    /// `shifts`. There may be at most 64 × 64 of them.
    pub fn climb(&mut self, pixels: &[PixelXy], shifts: &mut [i16]) -> Result<ClimbTally> {
        self.start(pixels);
        for steps in 1.. {
            self.climbs.progress.check()?;
            self.step(steps);
            if self.active.len() == 0 {
                break;
            }
        }
        let (mut tally, lost) = self.finish(shifts);
        if !lost.is_empty() {
            self.climb_alone(&lost, pixels, shifts, &mut tally)?;
        }
        tally.strays.sort_unstable();
        Ok(tally)
    }

    fn start(&mut self, pixels: &[PixelXy]) {
        self.active.set_len(pixels.len());
        self.stopped.set_len(0);
        self.steps.clear();
        self.links.clear();
        if let Some(trails) = &mut self.trails {
            trails.clear();
        }
        for (climb, number) in self.active.fields_mut()[CLIMB][..pixels.len()]
            .iter_mut()
            .enumerate()
        {
            *number = climb as i32;
        }
        self.starts.resize(pixels.len() * self.fields.len(), 0);
        for (axis, starts) in self.starts.chunks_exact_mut(pixels.len()).enumerate() {
            self.climbs.block.starts(pixels, axis, starts);
            self.active.fields_mut()[self.fields[axis]][..pixels.len()].copy_from_slice(starts);
        }
    }

    /// Moves every active point once. `steps` is the number of this step, from 1.
    fn step(&mut self, steps: usize) {
        if let Some(trails) = self
            .trails
            .as_mut()
            .filter(|trails| !trails.has_room_for(self.active.len()))
        {
            self.links.add(&self.stopped, &self.steps, trails);
            trails.clear();
        }
        (self.search)(&mut self.active, &mut self.totals);
        let mut moves = Moves {
            climbs: self.climbs,
            points: &mut self.active,
            totals: &self.totals,
            stopped: &mut self.stopped,
            trails: self.trails.as_mut(),
            steps,
        };
        dispatch!(self.level, simd => moves.run(simd));
        self.steps.resize(self.stopped.len(), steps);
    }

    /// Writes each pixel's displacement to its mode to `shifts`. Returns the steps and the strays,
    /// and the indices of the climbs that must be repeated: those that joined another's path
    /// through a hash collision, or joined one that is longer than the limit on steps allows.
    fn finish(&mut self, shifts: &mut [i16]) -> (ClimbTally, Vec<usize>) {
        let links = match &self.trails {
            Some(trails) => {
                self.links.add(&self.stopped, &self.steps, trails);
                self.links.resolve(&self.stopped)
            }
            None => self.links.without_trails(self.stopped.len()),
        };
        let stopped = self.stopped.fields();
        let climbs = &stopped[CLIMB];
        let axes = self.fields.len();
        for (axis, starts) in self.starts.chunks_exact(links.len()).enumerate() {
            let ends = &stopped[self.fields[axis]];
            for (&climb, link) in climbs.iter().zip(links) {
                shifts[climb as usize * axes + axis] =
                    shift_between(starts[climb as usize], ends[link.leader as usize]);
            }
        }

        let reasons = &stopped[stopped.len() - 1];
        let max_steps = self.climbs.spec.max_steps();
        let mut tally = ClimbTally::default();
        let mut lost = Vec::new();
        for (&climb, link) in climbs.iter().zip(links) {
            let steps = self.steps[link.leader as usize] + link.lag as usize;
            match reasons[link.leader as usize] {
                ENDED if link.lag < LOST && steps <= max_steps => tally.steps += steps as u64,
                STRAYED if link.lag < LOST && steps < max_steps => {
                    tally.strays.push(climb as usize)
                }
                _ => lost.push(climb as usize),
            }
        }
        (tally, lost)
    }

    /// Repeats mean shift for the `pixels` at the indices `lost`, without the shortcut of joining
    /// other climbs' paths. Writes their displacements to `shifts`, and adds their steps to
    /// `tally`.
    fn climb_alone(
        &mut self,
        lost: &[usize],
        pixels: &[PixelXy],
        shifts: &mut [i16],
        tally: &mut ClimbTally,
    ) -> Result<()> {
        let axes = self.fields.len();
        let pixels: Vec<PixelXy> = lost.iter().map(|&climb| pixels[climb]).collect();
        let mut their_shifts = vec![0; lost.len() * axes];
        let trails = self.trails.take();
        let theirs = self.climb(&pixels, &mut their_shifts);
        self.trails = trails;
        let theirs = theirs?;
        for (&climb, shift) in lost.iter().zip(their_shifts.chunks_exact(axes)) {
            shifts[climb * axes..][..axes].copy_from_slice(shift);
        }
        tally.steps += theirs.steps;
        tally
            .strays
            .extend(theirs.strays.iter().map(|&stray| lost[stray]));
        Ok(())
    }
}
