//! Climbs over the thinned samples.
//!
//! As many climbs are under way as a vector has 32-bit lanes. Each scans its own window, their sums
//! are folded together, and all move at once. A lane whose climb has ended takes the next.

use fearless_simd::{dispatch, prelude::*};

use super::{MOST_LANES, Shorts, Squares, add_square, bounded, load_shorts};
use crate::filter::fast::grid::Thinned;
use crate::filter::fast::rule::{FastRule, OUT_OF_REACH, PATCH, RADIUS, STRETCH};
use crate::options::Kernel;
use crate::simd::{Ints, Level};

const MOST_CLIMBS: usize = MOST_LANES / 2;
/// Index of the weight among a window's sums. The sums along x and y follow, and then each
/// channel's.
const WEIGHT: usize = 0;
const SPATIAL: [usize; 2] = [1, 2];
const FIRST_COLOR: usize = 3;

/// One number for each of the mean shift climbs that run side by side in SIMD lanes.
type Lanes = [i32; MOST_CLIMBS];

/// A pixel from which a climb starts.
#[derive(Clone, Copy)]
pub(in crate::filter::fast) struct Starter {
    /// The pixel's index within each channel of the row of colours that is being filtered.
    pub index: u32,
    pub column: u32,
}

/// The samples and the limits with which pixels of one row climb in the fast mode.
#[derive(Clone, Copy)]
pub(in crate::filter::fast) struct SparseClimber<'a> {
    pub rule: &'a FastRule,
    pub samples: &'a Thinned,
    pub level: Level,
    pub max_steps: usize,
    /// The fixed-point colours of the row's pixels at full precision, channel by channel, at their
    /// [`Starter::index`]. Empty if 16 bits are enough to tell the image's colours apart.
    pub unwrapped: &'a [f64],
}

/// The state of the climbs that are in progress, one in each lane.
struct UnderWay {
    /// The column and the row of the cell of the subsampled image that holds each point.
    spans: [Lanes; 2],
    /// Each point's distance along x and along y from the start of its cell of the subsampled
    /// image, in lattice units (fixed point, 64 to the kernel's radius).
    offsets: [Lanes; 2],
    /// Each point's fixed-point colour in each channel, minus the kernel's radius. A sample's
    /// difference from it then has the offset that [`bounded`] needs to clamp it in one
    /// instruction.
    colors: Vec<Lanes>,
    steps: Lanes,
    indices: [usize; MOST_CLIMBS],
}

impl SparseClimber<'_> {
    /// Lets the pixels `starts` of the image's row `y` climb, and returns their total number of
    /// steps. `colors` holds one plane for each channel, in which their colours are replaced by
    /// their modes. Unless `positions` is empty, it gets each mode's column and row.
    pub fn climb(
        self,
        y: usize,
        starts: &[Starter],
        colors: &mut [i16],
        positions: &mut [[f32; 2]],
    ) -> u64 {
        let channels = self.samples.planes - 1;
        let row = (y, starts, colors, positions);
        // A constant count keeps a photo's differences in registers.
        match (channels, self.rule.kernel, !self.unwrapped.is_empty()) {
            _ if starts.is_empty() => 0,
            (3, Kernel::Flat, false) => {
                dispatch!(self.level, simd => self.run(simd, (3, Kernel::Flat, false), row))
            }
            shape => dispatch!(self.level, simd => self.run(simd, shape, row)),
        }
    }

    /// Runs fast mean shift from the pixels `starts` of row `y`, replaces their `colors` by their
    /// modes, and returns the total number of steps. It is the body of [`climb`](Self::climb) for
    /// one SIMD instruction set.
    #[inline(always)]
    fn run<S: Simd>(
        self,
        simd: S,
        (channels, kernel, can_wrap): (usize, Kernel, bool),
        (y, starts, colors, positions): (usize, &[Starter], &mut [i16], &mut [[f32; 2]]),
    ) -> u64 {
        let (lanes, stride) = (Ints::<S>::LEN, colors.len() / channels);
        let window = SampleWindow::new(simd, self.samples, self.rule);
        let (row, depth) = self.samples.spacing.locate(1, y);
        let depth = self.rule.offset(depth);
        let mut points = UnderWay {
            spans: Default::default(),
            offsets: Default::default(),
            colors: vec![Lanes::default(); channels],
            steps: Lanes::default(),
            indices: Default::default(),
        };
        let mut sums = vec![Shorts::<S>::splat(simd, 0); (FIRST_COLOR + channels) * lanes];
        let mut unwrapped = vec![0.0; usize::from(can_wrap) * channels * lanes];
        let mut starts = starts.iter();
        let (mut going, mut steps) = (0u64, 0);
        loop {
            for (lane, start) in each_bit(!going & ((1 << lanes) - 1)).zip(starts.by_ref()) {
                let (span, phase) = self.samples.spacing.locate(0, start.column as usize);
                let index = start.index as usize;
                [points.spans[0][lane], points.spans[1][lane]] = [span as i32, row as i32];
                [points.offsets[0][lane], points.offsets[1][lane]] =
                    [self.rule.offset(phase), depth];
                for channel in 0..channels {
                    points.colors[channel][lane] =
                        i32::from(colors[channel * stride + index]) - i32::from(RADIUS);
                    if can_wrap {
                        unwrapped[lane * channels + channel] =
                            self.unwrapped[channel * self.unwrapped.len() / channels + index];
                    }
                }
                (points.steps[lane], points.indices[lane]) = (0, index);
                going |= 1 << lane;
            }
            if going == 0 {
                return steps;
            }
            for lane in each_bit(going) {
                let start = can_wrap.then(|| &unwrapped[lane * channels..][..channels]);
                for patch in 0..window.patches {
                    window.scan(
                        patch,
                        (&points, lane, start),
                        (channels, kernel),
                        &mut sums[lane..],
                    );
                }
            }
            steps += u64::from(going.count_ones());
            let ended = going & !self.step(simd, &mut points, &sums, channels);
            going &= !ended;
            for lane in each_bit(ended) {
                let index = points.indices[lane];
                for channel in 0..channels {
                    colors[channel * stride + index] =
                        (points.colors[channel][lane] + i32::from(RADIUS)) as i16;
                }
                if let Some(position) = positions.get_mut(index) {
                    *position = self.position(&points, lane);
                }
            }
        }
    }

    /// Moves the point in every SIMD lane by one lengthened mean shift step, from the `sums` over
    /// its window. Returns a bit for each that goes on climbing. Idle lanes move too, and nothing
    /// reads them.
    #[inline(always)]
    fn step<S: Simd>(
        self,
        simd: S,
        points: &mut UnderWay,
        sums: &[Shorts<S>],
        channels: usize,
    ) -> u64 {
        let lanes = Ints::<S>::LEN;
        // Where there is no weight, the other sums are 0 too.
        let weight = fold::<S>(&sums[WEIGHT * lanes..]).max(1);
        let factor = S::f32s::splat(simd, STRETCH) / weight.to_float::<S::f32s>();
        let mut length = Ints::<S>::splat(simd, 0);
        for axis in 0..2 {
            let units = stretched::<S>(&sums[SPATIAL[axis] * lanes..], factor);
            length += units * units;
            let offset = load(simd, &points.offsets[axis]) + units;
            // Adding a half keeps an exact quotient from being rounded to just below itself.
            let quotient = (offset.to_float::<S::f32s>() + 0.5) * (1.0 / self.rule.pitch as f32);
            let spans: Ints<S> = quotient.floor().to_int();
            store::<S>(offset - spans * self.rule.pitch, &mut points.offsets[axis]);
            store::<S>(
                load(simd, &points.spans[axis]) + spans,
                &mut points.spans[axis],
            );
        }
        for channel in 0..channels {
            let units = stretched::<S>(&sums[(FIRST_COLOR + channel) * lanes..], factor);
            length += units * units;
            store::<S>(
                load(simd, &points.colors[channel]) + units,
                &mut points.colors[channel],
            );
        }
        let steps = load(simd, &points.steps) + 1;
        store::<S>(steps, &mut points.steps);
        (length.simd_ge(self.rule.least_step) & steps.simd_lt(self.max_steps as i32)).to_bitmask()
    }

    /// Returns the column and row in the image of the point in `lane`.
    fn position(self, points: &UnderWay, lane: usize) -> [f32; 2] {
        let spacing = &self.samples.spacing;
        [0, 1].map(|axis| {
            let share = f64::from(points.offsets[axis][lane]) / f64::from(self.rule.pitch);
            let start = spacing.start(axis, points.spans[axis][lane] as usize);
            (start as f64 + share * spacing.step as f64) as f32
        })
    }
}

/// The square of subsampled pixels that a fast mean shift step scans around a point, in patches of
/// 8 × 8. Each SIMD vector holds a whole number of a patch's rows.
struct SampleWindow<'a, S: Simd> {
    simd: S,
    samples: &'a Thinned,
    patches: usize,
    /// Number of the window's columns, and of its rows, that lie before the cell of the subsampled
    /// image that holds the point.
    before: usize,
    /// Distance to each lane's sample from the start of the grid cell that holds the point, in
    /// lattice units (fixed point, 64 to the kernel's radius), for each half of the window.
    /// `across` is along x, and `down` is along y for each vector of an 8 × 8 patch.
    across: [Shorts<S>; 2],
    down: [[Shorts<S>; PATCH]; 2],
}

impl<'a, S: Simd> SampleWindow<'a, S> {
    const ROWS: usize = Shorts::<S>::LEN / PATCH;
    const VECTORS: usize = PATCH / Self::ROWS;

    #[inline(always)]
    fn new(simd: S, samples: &'a Thinned, rule: &FastRule) -> Self {
        let before = rule.window / 2 - 1;
        // A clamped distance is still out of reach, and its square fits 16 bits.
        let units = |index: usize| {
            ((index as i16 - before as i16) * rule.pitch as i16).clamp(-RADIUS, 2 * RADIUS)
        };
        let mut across = [Shorts::<S>::splat(simd, 0); 2];
        let mut down = [[across[0]; PATCH]; 2];
        for half in 0..rule.window / PATCH {
            let first = half * PATCH;
            across[half] = Shorts::<S>::from_fn(simd, |lane| units(first + lane % PATCH));
            for (vector, down) in down[half].iter_mut().enumerate().take(Self::VECTORS) {
                let first = first + vector * Self::ROWS;
                *down = Shorts::<S>::from_fn(simd, |lane| units(first + lane / PATCH));
            }
        }
        Self {
            simd,
            samples,
            patches: (rule.window / PATCH).pow(2),
            before,
            across,
            down,
        }
    }

    /// Adds the weights and weighted differences of one `patch`, an 8 × 8 part of the window, to
    /// the partial `sums` of the point in `lane`. Its vectors lie as far apart in `sums` as there
    /// are lanes. Patch 0 overwrites them.
    #[inline(always)]
    fn scan(
        &self,
        patch: usize,
        (points, lane, unwrapped_start): (&UnderWay, usize, Option<&[f64]>),
        (channels, kernel): (usize, Kernel),
        sums: &mut [Shorts<S>],
    ) {
        let simd = self.simd;
        let columns = self.samples.columns();
        let row_len = (1 + channels) * columns;
        let halves = [patch % 2, patch / 2 % 2];
        let first =
            |axis: usize| points.spans[axis][lane] as usize - self.before + halves[axis] * PATCH;
        let values = &self.samples.values[first(1) * row_len + first(0)..];
        let values = &values[..PATCH * row_len - columns + PATCH];
        macro_rules! take {
            ($axis:expr, $total:expr) => {{
                let sum = &mut sums[$axis * Ints::<S>::LEN];
                *sum = if patch == 0 { $total } else { *sum + $total };
            }};
        }
        macro_rules! rows_of {
            ($plane:expr, $vector:expr) => {
                // SAFETY: the plane is at most `channels` and the rows are under `PATCH`, so each
                // ends within `values`.
                unsafe {
                    load_rows(
                        simd,
                        values,
                        $vector * Self::ROWS * row_len + $plane * columns,
                        row_len,
                    )
                }
            };
        }
        let wrap_penalties =
            unwrapped_start.map(|color| self.samples.wrap_penalties([first(0), first(1)], color));
        let zero = Shorts::<S>::splat(simd, 0);
        let dx = self.across[halves[0]] - points.offsets[0][lane] as i16;
        let mut weights = [zero; PATCH];
        let (mut weight, mut along_y) = (zero, zero);
        for (vector, weights) in weights[..Self::VECTORS].iter_mut().enumerate() {
            let dy = self.down[halves[1]][vector] - points.offsets[1][lane] as i16;
            let mut penalty = rows_of!(0, vector);
            if let Some(wrap_penalties) = &wrap_penalties {
                penalty |= load_shorts(simd, wrap_penalties, vector * Shorts::<S>::LEN);
            }
            let mut distance: Squares<S> = (penalty + dx * dx + dy * dy).bitcast();
            for channel in 0..channels {
                let raised = rows_of!(1 + channel, vector) - points.colors[channel][lane] as i16;
                distance = add_square::<S>(distance, bounded::<S>(raised), channels);
            }
            *weights = weights_at::<S>(distance, kernel);
            weight += weighted::<S>(Shorts::<S>::splat(simd, 1), *weights, kernel);
            along_y += weighted::<S>(dy, *weights, kernel);
        }
        let mut totals = [zero; 3];
        for channel in 0..channels {
            let mut total = zero;
            for (vector, &weights) in weights[..Self::VECTORS].iter().enumerate() {
                let raised = rows_of!(1 + channel, vector) - points.colors[channel][lane] as i16;
                total += weighted::<S>(bounded::<S>(raised), weights, kernel);
            }
            // A store in between would make the compiler load the samples again.
            match totals.get_mut(channel) {
                Some(held) => *held = total,
                None => take!(FIRST_COLOR + channel, total),
            }
        }
        for (channel, total) in totals.into_iter().enumerate().take(channels) {
            take!(FIRST_COLOR + channel, total);
        }
        take!(WEIGHT, weight);
        take!(SPATIAL[0], weight * dx);
        take!(SPATIAL[1], along_y);
    }
}

/// Returns the `kernel`'s integer weights, up to 16, at these squared fixed-point distances. For
/// the flat kernel it returns a mask, with all bits set inside the radius.
#[inline(always)]
fn weights_at<S: Simd>(distance: Squares<S>, kernel: Kernel) -> Shorts<S> {
    let simd = distance.token();
    let rest = Squares::<S>::splat(simd, OUT_OF_REACH as u16).saturating_sub(distance);
    let is_inside = distance.simd_lt(OUT_OF_REACH as u16).to_vector();
    match kernel {
        Kernel::Epanechnikov => ((rest + 255) >> 8).bitcast(),
        Kernel::Gaussian => {
            // A parabola through three points of the profile.
            let rest = rest >> 6;
            ((rest * (rest + 5) * 3 + 2600) >> 10).bitcast::<Shorts<S>>() & is_inside
        }
        Kernel::Flat => is_inside,
    }
}

/// Multiplies `values` by the kernel's `weights` from [`weights_at`]. The flat kernel's are a mask,
/// which is applied with a bitwise and.
#[inline(always)]
fn weighted<S: Simd>(values: Shorts<S>, weights: Shorts<S>, kernel: Kernel) -> Shorts<S> {
    match kernel {
        Kernel::Flat => values & weights,
        _ => values * weights,
    }
}

/// Loads as many rows of 8 samples as a SIMD vector holds. They start at `first`, and lie `row_len`
/// values apart.
///
/// # Safety
///
/// All those rows must lie within `values`.
#[inline(always)]
unsafe fn load_rows<S: Simd>(simd: S, values: &[i16], first: usize, row_len: usize) -> Shorts<S> {
    macro_rules! row {
        ($index:literal) => {{
            let start = first + $index * row_len;
            debug_assert!(start + PATCH <= values.len());
            // SAFETY: the caller's promise.
            fearless_simd::i16x8::from_slice(simd, unsafe {
                values.get_unchecked(start..start + PATCH)
            })
        }};
    }
    match Shorts::<S>::LEN / PATCH {
        1 => Shorts::<S>::from_slice(simd, row!(0).as_slice()),
        2 => Shorts::<S>::from_slice(simd, row!(0).combine(row!(1)).as_slice()),
        _ => {
            let halves = [row!(0).combine(row!(1)), row!(2).combine(row!(3))];
            Shorts::<S>::from_slice(simd, halves[0].combine(halves[1]).as_slice())
        }
    }
}

/// Adds up the lanes of each climb's vector, into one lane for each climb.
#[inline(always)]
fn fold<S: Simd>(vectors: &[Shorts<S>]) -> Ints<S> {
    // Pairs of lanes move together, which is cheaper than single ones.
    #[inline(always)]
    fn halve<S: Simd>(first: Shorts<S>, second: Shorts<S>) -> Shorts<S> {
        let (even, odd) = first
            .bitcast::<Ints<S>>()
            .deinterleave(second.bitcast::<Ints<S>>());
        even.bitcast::<Shorts<S>>() + odd.bitcast::<Shorts<S>>()
    }
    #[inline(always)]
    fn quad<S: Simd>(vectors: &[Shorts<S>]) -> Shorts<S> {
        halve::<S>(
            halve::<S>(vectors[0], vectors[1]),
            halve::<S>(vectors[2], vectors[3]),
        )
    }
    let vectors = &vectors[..Ints::<S>::LEN];
    let pairs = match Ints::<S>::LEN {
        4 => quad::<S>(vectors),
        8 => halve::<S>(quad::<S>(vectors), quad::<S>(&vectors[4..])),
        _ => halve::<S>(
            halve::<S>(quad::<S>(vectors), quad::<S>(&vectors[4..])),
            halve::<S>(quad::<S>(&vectors[8..]), quad::<S>(&vectors[12..])),
        ),
    };
    pairs.pairwise_dot_product(Shorts::<S>::splat(pairs.token(), 1))
}

/// Returns each climb's move along one axis: its sum times `factor`, rounded to the nearest unit.
#[inline(always)]
fn stretched<S: Simd>(sums: &[Shorts<S>], factor: S::f32s) -> Ints<S> {
    (fold::<S>(sums).to_float::<S::f32s>() * factor)
        .round_ties_even()
        .to_int()
}

#[inline(always)]
fn load<S: Simd>(simd: S, lanes: &Lanes) -> Ints<S> {
    Ints::<S>::from_slice(simd, &lanes[..Ints::<S>::LEN])
}

#[inline(always)]
fn store<S: Simd>(values: Ints<S>, lanes: &mut Lanes) {
    values.store_slice(&mut lanes[..Ints::<S>::LEN]);
}

/// Returns the indices of the bits that are set, from the lowest up.
#[inline(always)]
pub(super) fn each_bit(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(index)
    })
}
