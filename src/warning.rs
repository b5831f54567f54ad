//! What is worth telling, though the work goes on.

use std::fmt;

use crate::error::Error;
use crate::raster::Space;
use crate::wording::{self, Terms};

/// A doubt about an input or a result. It prints with options in backticks.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// No pixel has data.
    NoData,
    /// The range that was given reaches across all colours, so it is probably in the wrong unit.
    WideRange(Space),
    /// Many pixels hold this value, far from all others. It is written as the samples' type has it.
    UndeclaredFill(String),
    /// Three bands that may be a photo are taken as raw data.
    TakenAsRaw,
    /// The climbs ran on this driver, which only stands in for a GPU.
    SoftwareAdapter(String),
    /// The GPU failed, and the processor did the rest.
    DeviceFault(Error),
    /// There cannot be as many regions as were asked for, or as few.
    Count {
        /// How many were asked for.
        wanted: usize,
        /// How many there are.
        found: usize,
        /// What stands in the way.
        limit: CountLimit,
    },
    /// An option was given that none of the outputs depends on.
    Unused {
        /// The option's name.
        option: &'static str,
        /// Words for the outputs or stages that the option does have an effect on.
        applies_to: &'static str,
    },
    /// A file was read in a way that its user may not expect.
    Reading(String),
    /// An output's format cannot keep something.
    Loss(String),
}

/// Why there are not as many regions as were asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum CountLimit {
    /// There are fewer pixels with data.
    Pixels,
    /// There are fewer fine regions to merge.
    FineRegions,
    /// There are fewer superpixels to merge.
    Superpixels,
    /// The pixels with data form more separate pieces.
    Pieces,
}

impl Warning {
    /// The message, with options named in the caller's terms.
    pub fn worded(&self, terms: Terms) -> String {
        wording::reword(&self.to_string(), terms)
    }

    /// `None` if as many were found as wanted. Fewer are due to the `finest` regions.
    pub(crate) fn on_count(wanted: usize, found: usize, finest: CountLimit) -> Option<Self> {
        (found != wanted).then_some(Self::Count {
            wanted,
            found,
            limit: if found < wanted {
                finest
            } else {
                CountLimit::Pieces
            },
        })
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const WIDE: &str = "`range` is wider than all the picture's colours; its unit is";
        match self {
            Self::NoData => write!(f, "no pixel has data, so there are no regions"),
            Self::WideRange(Space::Raw) => write!(f, "{WIDE} the samples' own"),
            Self::WideRange(_) => write!(
                f,
                "{WIDE} ΔE, where black to white is 100 and 5 to 8 suits most photos; \
                 `space=raw` takes the samples' own values"
            ),
            Self::UndeclaredFill(fill) => write!(
                f,
                "many pixels hold {fill}, far from all other values; \
                 if it marks missing data, add `nodata={fill}`"
            ),
            Self::TakenAsRaw => write!(
                f,
                "the three bands are taken as raw data, which merges by color and not by objects; \
                 for a photo add `white` with the value of white, and else `space=raw`"
            ),
            Self::SoftwareAdapter(name) => write!(
                f,
                "{name} is a software adapter, and slower than `device=cpu`"
            ),
            Self::DeviceFault(fault) => write!(f, "the processor took over: {fault}"),
            Self::Count {
                wanted,
                found,
                limit,
            } => {
                let (verb, things) = match limit {
                    CountLimit::Pixels => ("are only", "pixels with data"),
                    CountLimit::Superpixels => ("are only", "superpixels"),
                    CountLimit::FineRegions => (
                        "are only",
                        "fine regions; lower `min_size` or `range` for more",
                    ),
                    CountLimit::Pieces => ("are", "separate pieces with data"),
                };
                write!(
                    f,
                    "{wanted} regions were asked for, and there {verb} {found} {things}"
                )
            }
            Self::Unused { option, applies_to } => write!(
                f,
                "`{option}` has no effect on these outputs; it applies to {applies_to}"
            ),
            Self::Reading(text) | Self::Loss(text) => f.write_str(text),
        }
    }
}
