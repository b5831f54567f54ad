//! Running a set of climbs on the device, from their upload to their download.
//!
//! The climbs wait in a queue. Each dispatch moves a slice of it one step, and adds the points that
//! go on to its end, so finished climbs cost nothing. The host reads only the queue's length
//! between submissions.

use wgpu::BufferUsages as Usage;

use super::device::{Gpu, Pipelines};
use super::shader::{ShaderKey, window_side};
use crate::error::Result;
use crate::filter::engine::block::PixelXy;
use crate::filter::engine::climbs::{ClimbTally, Climbs, shift_between};

/// Largest number of 32-bit sample values that one compute dispatch may load. Integrated graphics
/// take about a twentieth of a second for this.
const LOADS_PER_DISPATCH: u64 = 1 << 29;
/// Number of dispatches that are submitted together. A submission then stays well under the two
/// seconds after which a desktop resets the device.
const DISPATCHES_PER_SUBMISSION: usize = 12;
/// Number of 32-bit words before the ring buffer in the shader's queue of unfinished climbs: its
/// head, its count and its tail.
const QUEUE_HEADER: usize = 3;
const WORD: u64 = size_of::<u32>() as u64;

/// A set of climbs that fits the device's buffers, with all that is needed to run them.
pub(super) struct Dispatch<'a> {
    pub gpu: &'a Gpu,
    pub climbs: Climbs<'a>,
    pub kind: ShaderKey,
    pub pipelines: &'a Pipelines,
    /// The GPU buffer with the packed pixels of the rectangle that is being filtered.
    pub samples: &'a wgpu::Buffer,
    pub pixels: &'a [PixelXy],
}

/// Returns the bytes that each pixel's mean shift climb takes in the largest GPU buffer, for points
/// of `axes` coordinates.
pub(super) fn bytes_per_climb(axes: usize) -> u64 {
    // The ring has under four places for each climb, and a header.
    WORD * (axes as u64 + 1).max(4 + QUEUE_HEADER as u64)
}

impl Dispatch<'_> {
    /// Runs mean shift on the GPU until every pixel's climb has ended, and writes each one's
    /// displacement to its mode to `shifts`.
    pub fn run(&self, shifts: &mut [i16]) -> Result<ClimbTally> {
        let gpu = self.gpu;
        let len = self.pixels.len();
        let axes = self.climbs.block.axes().count();
        let mut starts = vec![0; axes * len];
        for (axis, starts) in starts.chunks_exact_mut(len).enumerate() {
            self.climbs.block.starts(self.pixels, axis, starts);
        }
        let points = gpu.buffer((axes + 1) * len, Usage::STORAGE | Usage::COPY_SRC, &starts);
        let header: [i32; QUEUE_HEADER] = [0, 0, len as i32];
        let queue = gpu.buffer(
            QUEUE_HEADER + self.ring_len(),
            Usage::STORAGE | Usage::COPY_SRC,
            &header,
        );
        self.drain(&queue, &points)?;

        let read = |points: &[i32]| {
            let (ends, steps) = points.split_at(axes * len);
            for (axis, (starts, ends)) in starts
                .chunks_exact(len)
                .zip(ends.chunks_exact(len))
                .enumerate()
            {
                for ((shift, &start), &end) in shifts.chunks_exact_mut(axes).zip(starts).zip(ends) {
                    shift[axis] = shift_between(start, end);
                }
            }
            ClimbTally {
                steps: steps.iter().map(|&steps| u64::from(steps as u32)).sum(),
                strays: (0..len).filter(|&climb| steps[climb] == 0).collect(),
            }
        };
        gpu.submit_and_read(gpu.encoder(), &points, points.size(), read)
    }

    /// Returns the number of entries in the ring buffer that queues unfinished climbs on the GPU. A
    /// dispatch appends climbs while it reads others, so there is room for each twice.
    fn ring_len(&self) -> usize {
        (2 * self.pixels.len()).next_power_of_two()
    }

    /// Dispatches mean shift steps on `points` until the GPU's `queue` of unfinished climbs is
    /// empty.
    fn drain(&self, queue: &wgpu::Buffer, points: &wgpu::Buffer) -> Result<()> {
        let gpu = self.gpu;
        let Pipelines { plan, advance } = self.pipelines;
        let parameters = self.parameters();
        let parameters = gpu.buffer(parameters.len(), Usage::UNIFORM, &parameters);
        let workgroups = gpu.buffer(3, Usage::STORAGE | Usage::INDIRECT, &[]);
        let of_plan = gpu.bind(plan, &[(0, &parameters), (1, queue), (4, &workgroups)]);
        let of_advance = gpu.bind(
            advance,
            &[(0, &parameters), (1, queue), (2, self.samples), (3, points)],
        );

        let mut waiting = self.pixels.len();
        while waiting > 0 {
            self.climbs.progress.check()?;
            let mut encoder = gpu.encoder();
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
            for _ in 0..DISPATCHES_PER_SUBMISSION {
                pass.set_pipeline(plan);
                pass.set_bind_group(0, &of_plan, &[]);
                pass.dispatch_workgroups(1, 1, 1);
                pass.set_pipeline(advance);
                pass.set_bind_group(0, &of_advance, &[]);
                pass.dispatch_workgroups_indirect(&workgroups, 0);
            }
            drop(pass);
            let length =
                |header: &[i32]| header[2].wrapping_sub(header[0]).wrapping_sub(header[1]) as usize;
            let left = gpu.submit_and_read(encoder, queue, QUEUE_HEADER as u64 * WORD, length)?;
            self.climbs.progress.advance(waiting.saturating_sub(left));
            waiting = left;
        }
        Ok(())
    }

    /// Returns the largest number of points that one compute dispatch may move by a mean shift
    /// step.
    fn slice(&self) -> u32 {
        let planes = self.climbs.block.samples().shape().planes() as u64;
        let loads_per_point = u64::from(window_side(self.climbs)).pow(2) * planes;
        let most_workgroups = u64::from(self.gpu.limits().max_compute_workgroups_per_dimension);
        (LOADS_PER_DISPATCH / loads_per_point)
            .clamp(1, most_workgroups * u64::from(self.kind.teams())) as u32
    }

    /// Returns the contents of the shader's uniform buffer, its struct `Parameters`, as 32-bit
    /// words.
    fn parameters(&self) -> Vec<i32> {
        let Climbs { block, spec, .. } = self.climbs;
        let shape = block.samples().shape();
        let covered = block.covered();
        let max_steps = i32::try_from(spec.max_steps()).unwrap_or(i32::MAX);
        let mut words = vec![
            self.pixels.len() as i32,
            self.slice() as i32,
            self.ring_len() as i32 - 1,
            max_steps,
        ];
        words.extend(shape.size.map(|count| count as i32));
        words.extend(covered.iter().map(|positions| positions.start()));
        words.extend(covered.iter().map(|positions| positions.end()));
        words.extend([
            shape.pitch,
            shape.plane_stride() as i32,
            shape.row_stride() as i32,
        ]);
        words.extend([spec.limit(), spec.reach(), spec.least_step()]);
        words.extend(spec.weights().map_or([0; 8], |weights| {
            let [first, second, third, fourth, fifth] = weights.coefficients;
            let [gain, dropped_bits] = [weights.gain, weights.dropped_bits].map(|bits| bits as i32);
            [
                weights.middle,
                gain,
                dropped_bits,
                first,
                second,
                third,
                fourth,
                fifth,
            ]
        }));
        words
    }
}
