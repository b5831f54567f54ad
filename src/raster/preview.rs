//! Small stand-ins for large inputs: a subsampled image, and several pages joined into one.

use std::num::NonZero;
use std::sync::Arc;

use super::{Metadata, Raster, Samples, Stored, each_type};

impl Raster {
    /// Returns every `step`-th pixel of every `step`-th row, for a quick preview. The result has no
    /// georeferencing and no resolution.
    pub fn thinned(&self, step: NonZero<usize>) -> Self {
        fn thin<T: Copy>(values: &[T], [width, height]: [usize; 2], step: usize) -> Vec<T> {
            let bands = values.len() / (width * height).max(1);
            let rows = values.chunks((width * bands).max(1)).step_by(step);
            let mut thinned =
                Vec::with_capacity(width.div_ceil(step) * height.div_ceil(step) * bands);
            for row in rows {
                for pixels in row.chunks(bands * step) {
                    match pixels[..bands] {
                        [red, green, blue] => thinned.extend([red, green, blue]),
                        _ => thinned.extend_from_slice(&pixels[..bands]),
                    }
                }
            }
            thinned
        }
        let step = step.get();
        let size = [self.width, self.height];
        let thinned = |samples: &Arc<Samples>| match step {
            1 => samples.clone(),
            _ => Arc::new(each_type!(&**samples, values => Stored::wrap(thin(values, size, step)))),
        };
        Self {
            width: self.width.div_ceil(step),
            height: self.height.div_ceil(step),
            samples: thinned(&self.samples),
            alpha: self.alpha.as_ref().map(thinned),
            mask: self.mask().map(|mask| Arc::new(thin(mask, size, step))),
            metadata: Metadata {
                geo: None,
                resolution: None,
                ..self.metadata.clone()
            },
            ..self.clone()
        }
    }

    /// Stacks `pages` vertically into one image, and skips any whose width, bands or sample type
    /// differ from this image's. The result has this image's metadata, and a mask in place of any
    /// alpha.
    pub(crate) fn contact_sheet<'a>(&self, pages: impl Iterator<Item = &'a Self>) -> Self {
        let kind = |page: &Self| (page.width, page.bands, page.sample_type());
        let pages = Vec::from_iter(pages.filter(|page| kind(page) == kind(self)));
        let parts = Vec::from_iter(pages.iter().map(|page| page.samples.bytes()));
        let samples = Samples::concat(self.sample_type(), &parts);
        let valid = |page: &&Self| {
            let valid = page.validity(&page.every_band());
            valid.unwrap_or_else(|| vec![true; page.pixels()])
        };
        Self {
            height: pages.iter().map(|page| page.height).sum(),
            samples: Arc::new(samples),
            alpha: None,
            mask: Some(Arc::new(pages.iter().flat_map(valid).collect())),
            ..self.clone()
        }
    }
}
