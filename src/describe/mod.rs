//! Labels to results.

mod outline;
mod paint;

pub use outline::outline;
pub use paint::paint;
pub(crate) use paint::painted;
