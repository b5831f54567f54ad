//! Mean shift on weighted points in any dimension, after Fashing and Tomasi, "Mean Shift Is a Bound
//! Optimization" (IEEE TPAMI 27(3), 2005).
//!
//! [`MeanShift`] clusters points. [`Density`] exposes the parts of the method: the density, its
//! derivatives, the step, the bound that the step maximises, and the climb.
//!
//! The names follow the paper. Let `r` be the squared distance, in bandwidths, from a point `x` to a
//! *sample* of weight `w`. The *profile* `k(r)` weights the samples, and a *step* moves `x` to their
//! weighted mean. The *shadow* `h(r)` is the integral of `k` from `r` on, and the *density* is
//! `q(x) = Σ h(r) w`. A *climb* repeats the step until it stops, usually at a *mode* of the density.
//!
//! ```
//! use modeseek::shift::{Bandwidth, MeanShift, Points};
//!
//! let points = Points::new(2, [0.0, 0.0, 0.2, 0.1, 0.1, 0.2, 5.0, 5.0, 5.2, 5.2])?;
//! let clusters = MeanShift::new().bandwidth(Bandwidth::uniform(1.0)?).fit(&points)?;
//!
//! assert_eq!(clusters.labels(), [0, 0, 0, 1, 1]);
//! assert!((clusters.modes()[1].position()[0] - 5.1).abs() < 1e-9);
//! # Ok::<(), modeseek::Error>(())
//! ```
//!
//! # What follows from the bound
//!
//! - **Profiles.** Flat, piecewise constant, Epanechnikov, biweight, Gaussian and truncated Gaussian, or your own
//!   through the [`Profile`](profile::Profile) trait. The bandwidth is the radius, or σ for the Gaussian.
//! - **Other norms.** The proof needs only a convex shadow. With [`Bandwidth::covariance`] the distance is
//!   Mahalanobis's. With [`Norm::L1`] the step is the weighted median.
//! - **Blurring.** The bound also holds when the samples move too (Corollary 1). [`MeanShift::blur`] stops once the
//!   clusters have collapsed, before they drift together.
//! - **Endings.** A climb can stop at a saddle or a minimum, and [`End::ending`] reports that. Clustering
//!   moves off such a point and climbs on.
//! - **A faster climb.** The bound says how much a plain step gains at least. [`MeanShift::accelerated`] tries Newton's
//!   step on the density's logarithm, with its length capped, and keeps it only if it gains as much. That takes a third
//!   to a ninth of the passes of a plain Gaussian climb.
//!
//! A k-d tree pays when a query leaves out most points, and [`Lookup::Auto`] decides that by trial.
//! `cargo bench --bench points` measures it, and the faster climb.

mod bandwidth;
mod batch;
mod bound;
mod cells;
mod climb;
mod clusters;
mod density;
mod index;
mod mean_shift;
mod nearest;
mod points;
pub mod profile;
mod seeds;
mod stationary;
mod sums;

pub use bandwidth::Bandwidth;
pub use bound::Bound;
pub use climb::{Climb, End};
pub use clusters::{Clusters, Mode};
pub use density::Density;
pub(crate) use index::Index;
pub use index::Lookup;
pub use mean_shift::MeanShift;
pub use points::Points;
pub use stationary::Ending;
pub use sums::Norm;
