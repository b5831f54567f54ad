//! A stub for the GPU back end, in builds without the feature `gpu`.

use std::sync::Arc;

use super::block::PixelXy;
use super::climbs::{ClimbTally, Climbs};
use crate::error::{Result, ensure};
use crate::filter::device::Adapter;

/// A GPU, of which no value can exist in this build.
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

    pub fn climb(&self, _: Climbs, _: &[PixelXy], _: &mut [i16]) -> Result<Option<ClimbTally>> {
        match *self {}
    }
}
