//! Steady mode: results that stay the same wherever a clip does not change.
//!
//! Each frame goes through these steps:
//!
//! 1. [`levels`] converts it to floats in *units*. One unit is about the least colour difference
//!    between two regions.
//! 2. [`motion`] estimates how the camera moved and how the light changed.
//! 3. [`compare`] finds the *squares* of 8×8 pixels that still differ by more than noise.
//! 4. [`change`] widens them to a [`zone`]. It also finds where an object has uncovered the
//!    *backdrop*, an earlier frame of a still camera, whose results can be used again.
//! 5. [`past`] computes fresh results in the zone alone, and merges them into the previous frame's.
//!    It blends images, and leaves labels to [`regions`].
//! 6. [`tracks`] gives each region the number that it had in the previous frame.

mod change;
mod compare;
mod levels;
mod motion;
mod past;
mod regions;
mod state;
mod tracks;
mod zone;

pub(crate) use change::Watcher;
pub(crate) use past::Past;
pub(crate) use state::{CarriedState, Drawn};
