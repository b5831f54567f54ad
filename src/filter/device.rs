//! The report of which device, GPU or processor, ran the filter.

use crate::error::Error;

/// A GPU, or a software driver that emulates one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Adapter {
    pub(super) name: String,
    pub(super) is_software: bool,
}

impl Adapter {
    /// Returns the adapter's name, as its driver reports it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns whether the adapter is emulated on the processor, and so is slower than
    /// [`Device::Cpu`](crate::Device::Cpu).
    pub fn is_software(&self) -> bool {
        self.is_software
    }
}

/// A report of how the filtering of one image was shared between a GPU and the processor, counted
/// in blocks (squares of the image that are filtered at once).
#[derive(Debug, Clone, Default)]
pub struct DeviceUse {
    pub(super) adapter: Option<Adapter>,
    pub(super) gpu_blocks: usize,
    pub(super) cpu_blocks: usize,
    pub(super) fault: Option<Error>,
}

impl DeviceUse {
    /// Returns the GPU (or software driver) that was opened for the filter, if any.
    pub fn adapter(&self) -> Option<&Adapter> {
        self.adapter.as_ref()
    }

    /// Returns the number of blocks (squares of the image that are filtered at once) that were
    /// filtered on the GPU.
    pub fn gpu_blocks(&self) -> usize {
        self.gpu_blocks
    }

    /// Returns the number of blocks (squares of the image that are filtered at once) that were
    /// filtered on the processor. If a GPU was opened, these are the blocks that it could not take.
    pub fn cpu_blocks(&self) -> usize {
        self.cpu_blocks
    }

    /// Returns the error that made the processor take over from a GPU, which can happen under
    /// [`Device::Auto`](crate::Device::Auto).
    pub fn fault(&self) -> Option<&Error> {
        self.fault.as_ref()
    }
}
