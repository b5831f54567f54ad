//! What stands for the GPU back end in a build without it.

use std::sync::Arc;

use super::block::Pixel;
use super::climbs::{Climbs, Tally};
use crate::error::{Result, ensure};
use crate::filter::device::Adapter;

/// There is never one.
pub(super) enum Gpu {}

pub(super) fn open(required: bool) -> Result<Option<Arc<Gpu>>> {
    ensure!(
        !required,
        Device,
        "this build has no GPU back end; install it again with the cargo feature gpu, or use `device=cpu`"
    );
    Ok(None)
}

impl Gpu {
    pub fn adapter(&self) -> &Adapter {
        match *self {}
    }

    pub fn most_values(&self) -> usize {
        match *self {}
    }

    pub fn climb(&self, _: Climbs, _: &[Pixel], _: &mut [i16]) -> Result<Option<Tally>> {
        match *self {}
    }
}
