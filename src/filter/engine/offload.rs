//! Handing one image's blocks to a GPU, and what happens when that fails.

use std::sync::{Arc, OnceLock};

use super::block::PixelXy;
use super::climbs::{ClimbTally, Climbs};
use super::gpu::{self, Gpu};
use crate::error::{Error, ErrorKind, Result};
use crate::filter::device::Adapter;
use crate::options::Device;

/// The GPU to which the filter offers its blocks (squares of the image that are filtered at once),
/// and that GPU's first error. The default has no GPU, and leaves every block to the processor.
#[derive(Default)]
pub(in crate::filter) struct Offload {
    gpu: Option<Arc<Gpu>>,
    /// Whether a fault of the GPU fails the call.
    is_required: bool,
    fault: OnceLock<Error>,
}

impl Offload {
    /// Opens the GPU that `device` asks for. Unless a GPU is required, a failure is only recorded.
    pub fn open(device: Device) -> Result<Self> {
        let is_required = device == Device::Gpu;
        let opened = if device == Device::Cpu {
            Ok(None)
        } else {
            gpu::open(is_required)
        };
        match opened {
            Ok(gpu) => Ok(Self {
                gpu,
                is_required,
                ..Self::default()
            }),
            Err(error) if is_required => Err(error),
            Err(error) => Ok(Self {
                fault: error.into(),
                ..Self::default()
            }),
        }
    }

    #[cfg(all(test, feature = "gpu"))]
    pub fn to(gpu: Arc<Gpu>, is_required: bool) -> Self {
        Self {
            gpu: Some(gpu),
            is_required,
            ..Self::default()
        }
    }

    pub fn adapter(&self) -> Option<&Adapter> {
        self.gpu.as_deref().map(Gpu::adapter)
    }

    /// Returns the most 32-bit values that the packed samples of one block (a square of the image
    /// that is filtered at once) may take on the GPU, or `None` without a GPU.
    pub fn most_values(&self) -> Option<usize> {
        self.gpu.as_deref().map(Gpu::most_values)
    }

    pub fn fault(&self) -> Option<&Error> {
        self.fault.get()
    }

    /// Runs mean shift from each of `pixels` on the GPU, and writes each one's displacement to its
    /// mode to `shifts`. Returns `None` if they are left to the processor.
    pub(super) fn climb(
        &self,
        climbs: Climbs,
        pixels: &[PixelXy],
        shifts: &mut [i16],
    ) -> Result<Option<ClimbTally>> {
        let Some(gpu) = self.gpu.as_ref().filter(|_| self.fault().is_none()) else {
            return Ok(None);
        };
        match gpu.climb(climbs, pixels, shifts) {
            Err(error) if error.kind() == ErrorKind::Device && !self.is_required => {
                self.fault.get_or_init(|| error);
                Ok(None)
            }
            result => result,
        }
    }
}

impl Device {
    /// Returns the adapter that this choice selects, or `None` for the processor. The adapter is
    /// opened now, and stays open for all later calls.
    ///
    /// ```
    /// assert_eq!(modeseek::Device::Cpu.adapter()?, None);
    /// # Ok::<(), modeseek::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// For [`Device::Gpu`], if the crate was built without the feature `gpu`, or no adapter can be
    /// opened.
    pub fn adapter(self) -> Result<Option<Adapter>> {
        Ok(Offload::open(self)?.adapter().cloned())
    }
}
