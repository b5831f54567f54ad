//! Cutting regions where their opacity changes, for formats that give a shape only one.

use rustc_hash::FxHashMap;

use super::Regions;
use crate::error::Result;
use crate::filter::filter;
use crate::options::Options;
use crate::raster::{Raster, Space};
use crate::regions::Labels;

/// Alpha is segmented with this range, in its 255 levels. A shadow of 5% then stands out.
const RANGE: f64 = 8.0;
/// An area with at least this much alpha counts as opaque.
const NEARLY_OPAQUE: u8 = 250;

pub(crate) struct Pieces {
    pub labels: Labels,
    /// For each piece from label 1 on, its region and its alpha.
    pub kinds: Vec<(u32, u8)>,
}

impl Regions {
    /// `None` if no pixel is partly transparent. The soft edge of a solid thing is no piece of its
    /// own, and goes to the areas beside it.
    pub(crate) fn pieces_by_opacity(&self) -> Result<Option<Pieces>> {
        let Some(samples) = self.alpha_levels() else {
            return Ok(None);
        };
        let width = self.labels.width();
        let height = self.labels.height();
        let picture = Raster::unchecked(width, height, 1, samples);
        let alpha = picture.samples::<u8>().unwrap_or_default();
        if alpha.iter().all(|level| matches!(*level, 0 | u8::MAX)) {
            return Ok(None);
        }
        let options = Options::new().space(Space::Raw).range(RANGE)?.fast(true);
        let areas = filter(&picture, &options)?.labels()?;
        let of_area = medians(alpha, &areas);

        let mut kinds = Vec::new();
        let mut numbers = FxHashMap::default();
        let pixels = self
            .labels
            .as_slice()
            .iter()
            .zip(areas.as_slice())
            .zip(alpha);
        let piece = |((&region, &area), &own): ((&u32, &u32), &u8)| {
            let level = match own.max(of_area[area as usize]) {
                NEARLY_OPAQUE.. => u8::MAX,
                _ => of_area[area as usize],
            };
            if region == 0 || level == 0 {
                return 0;
            }
            *numbers.entry((region, level)).or_insert_with(|| {
                kinds.push((region, level));
                kinds.len() as u32
            })
        };
        let labels = Labels::new(width, height, Vec::from_iter(pixels.map(piece)))?;
        Ok(Some(Pieces { labels, kinds }))
    }
}

/// For each label, 0 included.
fn medians(levels: &[u8], labels: &Labels) -> Vec<u8> {
    let mut histograms = vec![[0u32; 256]; labels.count() + 1];
    for (&level, &label) in levels.iter().zip(labels.as_slice()) {
        histograms[label as usize][usize::from(level)] += 1;
    }
    let median = |histogram: &[u32; 256]| {
        let mut left = histogram.iter().sum::<u32>().div_ceil(2);
        let passes_half = |&level: &u8| {
            left = left.saturating_sub(histogram[usize::from(level)]);
            left == 0
        };
        (0..=u8::MAX).find(passes_half).unwrap_or(0)
    };
    histograms.iter().map(median).collect()
}
