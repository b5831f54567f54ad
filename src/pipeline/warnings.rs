//! The warnings that a pipeline's finished stages give rise to.

use super::Pipeline;
use crate::filter::Modes;
use crate::options::{Cut, Device};
use crate::warning::{CountLimit, Warning};

impl Pipeline {
    /// Returns the warnings about the stages that have been computed so far.
    pub fn warnings(&self) -> Vec<Warning> {
        let modes = self.computed_modes();
        if modes.is_some_and(|modes| modes.valid_pixels() == 0) {
            return vec![Warning::NoData];
        }
        let of_filter = modes
            .into_iter()
            .flat_map(|modes| self.filter_warnings(modes));
        // The count of regions drifts in a steady series, and is promised only for a first frame.
        let of_counts = self
            .count_warnings()
            .into_iter()
            .filter(|_| !self.is_updated());
        of_filter.chain(of_counts).flatten().collect()
    }

    /// Returns the warnings about the filter's input, its range and its device.
    fn filter_warnings(&self, modes: &Modes) -> [Option<Warning>; 6] {
        let is_too_wide = self.options.range.is_some() && modes.range_covers_all_colors();
        let fill = self.settings.options().fill_in(&self.input);
        let device_use = modes.device_use();
        let software = device_use.adapter().filter(|adapter| adapter.is_software());
        let exact_modes = self
            .cache
            .modes
            .get()
            .filter(|modes| !modes.settings().is_fast());
        let is_gpu_idle = self.settings.device() == Device::Gpu
            && modes.settings().is_fast()
            && exact_modes.is_none();
        [
            is_gpu_idle.then_some(Warning::Unused {
                option: "device",
                applies_to: "the exact filter, which `exact` chooses",
            }),
            is_too_wide.then_some(Warning::WideRange(self.settings.space())),
            fill.map(Warning::UndeclaredFill),
            self.options.doubt_space(&self.input, &self.settings),
            software.map(|adapter| Warning::SoftwareAdapter(adapter.name().into())),
            device_use.fault().cloned().map(Warning::DeviceFault),
        ]
    }

    /// Returns one warning if the number of superpixels differs from the requested one, and another
    /// if the number of merged regions does.
    fn count_warnings(&self) -> [Option<Warning>; 2] {
        let superpixels = self.settings.superpixels().map(|(count, _)| count);
        let of_fine = superpixels.zip(self.cache.fine.get());
        let of_cut = match (self.settings.cut, self.cache.plain.get()) {
            (Some(Cut::Count(wanted)), Some(cut)) => Some((wanted, cut.labels())),
            _ => None,
        };
        let finest = superpixels.map_or(CountLimit::FineRegions, |_| CountLimit::Superpixels);
        [(of_fine, CountLimit::Pixels), (of_cut, finest)].map(|(found, limit)| {
            found.and_then(|(wanted, labels)| Warning::on_count(wanted, labels.count(), limit))
        })
    }
}
