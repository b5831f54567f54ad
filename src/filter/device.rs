//! What is reported of where the climbs ran.

use crate::error::Error;

/// A GPU, or a driver that stands in for one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Adapter {
    pub(super) name: String,
    pub(super) is_software: bool,
}

impl Adapter {
    /// As its driver gives it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it runs on the processor, and so is slower than [`Device::Cpu`](crate::Device::Cpu).
    pub fn is_software(&self) -> bool {
        self.is_software
    }
}

/// How the blocks of one image were shared between a GPU and the processor.
#[derive(Debug, Clone, Default)]
pub struct DeviceUse {
    pub(super) adapter: Option<Adapter>,
    pub(super) gpu_blocks: usize,
    pub(super) cpu_blocks: usize,
    pub(super) fault: Option<Error>,
}

impl DeviceUse {
    /// The adapter that was opened, if any.
    pub fn adapter(&self) -> Option<&Adapter> {
        self.adapter.as_ref()
    }

    /// The blocks that climbed on the adapter.
    pub fn gpu_blocks(&self) -> usize {
        self.gpu_blocks
    }

    /// The blocks that climbed on the processor. With an adapter, those that it could not take.
    pub fn cpu_blocks(&self) -> usize {
        self.cpu_blocks
    }

    /// Under [`Device::Auto`](crate::Device::Auto), why the processor took over from a GPU.
    pub fn fault(&self) -> Option<&Error> {
        self.fault.as_ref()
    }
}
