//! The GPU back end, on wgpu. `climb.wgsl` is the reference's climb, in the same integers.
//!
//! Each thread of the pool prepares a block, hands it to the device and waits. So one block's
//! transfers and climbs overlap the work on the others.
//!
//! A block of up to 1,024 pixels a side is uploaded once, and its modes are downloaded once.

mod adapters;
mod device;
mod dispatch;
mod shader;

pub(super) use adapters::open;
#[cfg(test)]
pub(in crate::filter) use adapters::open_with_limits;
pub(super) use device::Gpu;

use super::block::PixelXy;
use super::climbs::{ClimbTally, Climbs};
use crate::error::Result;
use dispatch::Dispatch;
use shader::ShaderKey;

/// Largest size of a dispatch's buffer, in bytes, so that indices into it fit in 32 bits.
const MOST_BUFFER_BYTES: u64 = 1 << 31;

impl Gpu {
    /// Runs mean shift from each of `pixels` on the GPU, and writes each one's displacement to its
    /// mode to `shifts`. Returns `None` if the samples exceed the device's limits.
    pub(super) fn climb(
        &self,
        climbs: Climbs,
        pixels: &[PixelXy],
        shifts: &mut [i16],
    ) -> Result<Option<ClimbTally>> {
        let values = climbs.block.samples().values();
        let Some(kind) =
            ShaderKey::of(climbs, self.limits()).filter(|_| values.len() <= self.most_values())
        else {
            return Ok(None);
        };
        let axes = climbs.block.axes().count();
        let most_climbs = (self.largest_buffer().min(MOST_BUFFER_BYTES)
            / dispatch::bytes_per_climb(axes)) as usize;
        self.in_turn(|| {
            let pipelines = self.pipelines(kind);
            let samples = self.buffer(values.len(), wgpu::BufferUsages::STORAGE, values);
            let mut tally = ClimbTally::default();
            for (part, (pixels, shifts)) in pixels
                .chunks(most_climbs)
                .zip(shifts.chunks_mut(most_climbs * axes))
                .enumerate()
            {
                let dispatch = Dispatch {
                    gpu: self,
                    climbs,
                    kind,
                    pipelines: &pipelines,
                    samples: &samples,
                    pixels,
                };
                let of_part = dispatch.run(shifts)?;
                tally.steps += of_part.steps;
                tally.strays.extend(
                    of_part
                        .strays
                        .iter()
                        .map(|stray| part * most_climbs + stray),
                );
            }
            Ok(Some(tally))
        })
    }
}
