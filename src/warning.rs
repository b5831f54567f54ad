//! Warnings about an input or a result, which do not stop the work.

use std::fmt;

use crate::error::Error;
use crate::raster::Space;
use crate::wording::{self, Terms};

/// A problem with an input or a result that does not stop the work. Its message names options in
/// backticks.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// Every pixel is transparent or has no data, so there are no regions.
    NoData,
    /// The range (the filter's radius in colour) that was given spans all the image's colours in
    /// this colour space, so it is probably in the wrong unit.
    WideRange(Space),
    /// Many pixels hold one value that is far from all others, and is probably an undeclared
    /// no-data value. The string is that value, formatted for the image's sample type.
    UndeclaredFill(String),
    /// An image with three bands may be a photo, but is treated as raw data because its white level
    /// is unknown.
    TakenAsRaw,
    /// The filter ran on the named graphics driver, which only emulates a GPU on the CPU.
    SoftwareAdapter(String),
    /// The GPU failed with this error, and the CPU did the remaining work.
    DeviceFault(Error),
    /// The number of regions differs from the number that was requested.
    Count {
        /// The number of regions that was requested.
        wanted: usize,
        /// The number of regions in the result.
        found: usize,
        /// The reason why the requested number cannot be reached.
        limit: CountLimit,
    },
    /// An option was given that none of the outputs depends on.
    Unused {
        /// The option's name.
        option: &'static str,
        /// Words for the outputs or stages that the option does have an effect on.
        applies_to: &'static str,
    },
    /// A file was read in a way that the user may not expect. The string is the message.
    Reading(String),
    /// An output's file format cannot store part of the result. The string is the message.
    Loss(String),
}

/// The reason why a result does not have the requested number of regions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum CountLimit {
    /// The image has fewer pixels with data than the requested number of regions.
    Pixels,
    /// The over-segmentation that merging starts from has fewer regions than were requested.
    FineRegions,
    /// Merging starts from fewer superpixels than the requested number.
    Superpixels,
    /// The pixels with data form more disconnected pieces than the requested number of regions.
    Pieces,
}

impl Warning {
    /// Returns the message with each option's name rewritten by `terms`, for instance as a
    /// command-line flag.
    pub fn worded(&self, terms: Terms) -> String {
        wording::reword(&self.to_string(), terms)
    }

    /// Returns a warning if the number of regions `found` differs from the number `wanted`.
    /// `finest` is the reason to give if there are too few.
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
        const WIDE: &str = "`range` is wider than all the image's colours; its unit is";
        match self {
            Self::NoData => write!(f, "no pixel has data, so there are no regions"),
            Self::WideRange(Space::Raw) => write!(f, "{WIDE} that of the samples"),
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
                 for a photo set `white` to the value of white, and otherwise set `space=raw`"
            ),
            Self::SoftwareAdapter(name) => write!(
                f,
                "{name} is a software adapter, and slower than `device=cpu`"
            ),
            Self::DeviceFault(fault) => {
                write!(f, "the GPU failed, so the CPU did the rest: {fault}")
            }
            Self::Count {
                wanted,
                found,
                limit,
            } => {
                let (verb, noun) = match limit {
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
                    "{wanted} regions were asked for, and there {verb} {found} {noun}"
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
