//! Helps small regions that the caller gave to a palette colour of their region.
//!
//! Such regions were never relaxed together with a palette. Among them are those of a pickle that
//! stores no palette, whose colours must come back as they were.

use crate::options::Settings;

/// How far a small region's mean colour is pushed away from its neighbours' before it gets a
/// palette colour, as a fraction of their difference. It makes up for the blur that dilutes a small
/// feature. Chosen by eye, on portraits.
const EMPHASIS: f64 = 0.45;

impl super::Regions {
    /// Returns these regions with more contrast in the small ones: the mean colour of each region
    /// under the minimum size is pushed away from its neighbours', so that it gets another palette
    /// colour than they do. Nothing changes unless `settings` have both a palette and the `detail`
    /// option, which preserves such regions.
    pub(crate) fn emphasised(&self, settings: &Settings) -> Self {
        if !(settings.keeps_detail() && settings.has_palette()) {
            return self.clone();
        }
        let least = settings.min_size();
        let (bands, means, areas) = (self.image.bands(), self.means(), self.labels.areas());
        let mut around = vec![[0.0; 2]; means.len()];
        for border in self.labels.adjacency() {
            let [a, b] = border.labels().map(|label| label as usize);
            for (region, other) in [(a, b), (b, a)]
                .into_iter()
                .filter(|(region, _)| areas[region - 1] < least as f64)
            {
                for (band, [sum, length]) in
                    around[region * bands..][..bands].iter_mut().enumerate()
                {
                    *sum += border.length() as f64 * means[other * bands + band];
                    *length += border.length() as f64;
                }
            }
        }
        let pushed = |(&mean, [sum, length]): (&f64, [f64; 2])| match length > 0.0 {
            true => mean + EMPHASIS * (mean - sum / length),
            false => mean,
        };
        Self {
            means: Vec::from_iter(means.iter().zip(around).map(pushed)).into(),
            spot_area: least as f64,
            ..self.clone()
        }
    }
}
