//! Handing one image's blocks to a GPU, and what happens when that fails.

use std::sync::{Arc, OnceLock};

use super::block::Pixel;
use super::climbs::{Climbs, Tally};
use super::gpu::{self, Gpu};
use crate::error::{Error, ErrorKind, Result};
use crate::filter::device::Adapter;
use crate::options::Device;

/// By default there is no GPU, and every block is left to the processor.
#[derive(Default)]
pub(in crate::filter) struct Offload {
    gpu: Option<Arc<Gpu>>,
    /// Whether a fault of the GPU fails the call.
    is_required: bool,
    fault: OnceLock<Error>,
}

impl Offload {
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

    /// The most values in a block that the GPU can take.
    pub fn most_values(&self) -> Option<usize> {
        self.gpu.as_deref().map(Gpu::most_values)
    }

    pub fn fault(&self) -> Option<&Error> {
        self.fault.get()
    }

    /// `None` if these climbs are left to the processor.
    pub(super) fn climb(
        &self,
        climbs: Climbs,
        pixels: &[Pixel],
        shifts: &mut [i16],
    ) -> Result<Option<Tally>> {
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
    /// The adapter that this choice comes to. It is opened now, and stays open for all later calls.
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
