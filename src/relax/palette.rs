//! The palette of a poster, as centres in the energy's own units of colour.

use crate::error::Result;
use crate::importance::Importance;
use crate::kmeans::{self, WeightedPoint};
use crate::raster::{Colors, Raster, Space};
use crate::regions::{RunRows, WeightedRegions};

/// Colour distance, in multiples of the filter's range, beyond which a region keeps its own colour
/// instead of taking the nearest from the palette that a series shares. Set by hand; with a larger
/// value, a new object takes longer to get a colour.
const OUTLIER_DISTANCE: f64 = 4.0;
/// Exponent that turns a region's importance-weighted area into its weight in k-means, when the
/// palette is first fitted. At 1, a sky takes shades that nobody tells apart. Lower values raise
/// the error on faces. Chosen on portraits.
const MASS_EXPONENT: f64 = 0.8;
/// Number of colours from which importance counts in full when a palette is first fitted. A smaller
/// palette takes a root of it, or a face would get half of six colours, and a dress the sea's.
/// Chosen by eye, on portraits.
const COLORS_FOR_FULL_IMPORTANCE: f64 = 16.0;

/// Which colours the regions may take while their borders are smoothed.
pub(crate) enum ShapeColors {
    /// Each region has its own mean colour.
    Own,
    /// The regions take their colours from a palette of at most this many, fitted to the image.
    Fitted(usize),
    /// The regions take their colours from this sRGB palette, which the caller gave.
    Given(Vec<[u8; 3]>),
    /// These sRGB colours were fitted to other images of a series. A region that is far from all of
    /// them keeps its own, so that the series can give a new object a colour.
    Shared(Vec<[u8; 3]>),
}

/// The colours of a palette, in multiples of the filter's range (its radius in colour).
pub(super) struct Centres {
    /// The palette's colours, in multiples of the filter's range. It is empty if there is no
    /// palette.
    colors: Vec<[f64; 3]>,
    /// Whether the palette is fitted to this image, and so is updated as the regions change.
    is_fitted: bool,
}

impl Centres {
    /// Fits the palette to `regions`, or converts a given one to `space` and multiplies it by `scales`.
    pub fn new(
        choice: &ShapeColors,
        regions: &WeightedRegions,
        space: Space,
        scales: [f32; 3],
    ) -> Result<Self> {
        let means = &regions.colors[1..];
        let colors = match choice {
            ShapeColors::Own => Vec::new(),
            ShapeColors::Fitted(count) => {
                let areas = Importance::totals(None, &regions.labels, regions.count());
                let emphasis = (*count as f64 / COLORS_FOR_FULL_IMPORTANCE).min(1.0);
                let weight = |(mass, area): (&f64, f64)| {
                    let importance = mass / area.max(1.0);
                    libm::pow(area * libm::pow(importance, emphasis), MASS_EXPONENT)
                };
                let weights = Vec::from_iter(regions.masses.iter().zip(areas).skip(1).map(weight));
                kmeans::fit(means.as_flattened(), &weights, 3, *count)
                    .as_chunks()
                    .0
                    .to_vec()
            }
            ShapeColors::Given(srgb) | ShapeColors::Shared(srgb) => converted(srgb, space, scales)?,
        };
        let mut centres = Self {
            colors,
            is_fitted: matches!(choice, ShapeColors::Fitted(_)),
        };
        for mean in means
            .iter()
            .filter(|_| matches!(choice, ShapeColors::Shared(_)))
        {
            let is_near = |centre: &[f64; 3]| {
                kmeans::squared_distance(mean, centre) <= OUTLIER_DISTANCE * OUTLIER_DISTANCE
            };
            if !centres.colors.iter().any(is_near) {
                centres.colors.push(*mean);
            }
        }
        Ok(centres)
    }

    /// Returns the index of the nearest palette colour to each region's mean, from label 1 on. The
    /// list is empty if there is no palette.
    pub fn clusters(&self, regions: &WeightedRegions) -> Vec<usize> {
        let means = regions.colors[1..]
            .iter()
            .filter(|_| !self.colors.is_empty());
        means
            .map(|mean| kmeans::nearest(self.colors.as_flattened(), mean))
            .collect()
    }

    /// Returns the colour of each label, 0 included: its nearest palette colour, or without a
    /// palette its mean. A fitted palette first takes one k-means step towards the regions.
    pub fn colors_for(&mut self, regions: &WeightedRegions) -> Vec<[f64; 3]> {
        let clusters = self.clusters(regions);
        if self.is_fitted {
            let means = regions.colors.iter().zip(&regions.masses).skip(1);
            let points =
                Vec::from_iter(means.map(|(position, &weight)| WeightedPoint { position, weight }));
            kmeans::refine::<_, kmeans::RunningMean>(
                self.colors.as_flattened_mut(),
                &points,
                1,
                |_| clusters.clone(),
            );
        }
        let mut colors = regions.colors.clone();
        for (color, cluster) in colors[1..].iter_mut().zip(clusters) {
            *color = self.colors[cluster];
        }
        colors
    }

    /// Returns the connected shapes of one colour in `labels`, which holds the labels of `regions`,
    /// and the colour of each shape, 0 included. Without a palette, the shapes are the regions' pieces.
    pub fn shapes(&self, labels: &RunRows, regions: &WeightedRegions) -> (RunRows, Vec<[f64; 3]>) {
        let (paints, colors) = match self.colors.is_empty() {
            true => (
                Vec::from_iter(1..=regions.count() as u32),
                &regions.colors[1..],
            ),
            false => (
                Vec::from_iter(
                    self.clusters(regions)
                        .iter()
                        .map(|&cluster| cluster as u32 + 1),
                ),
                &self.colors[..],
            ),
        };
        let (shapes, paints) = labels
            .relabelled(&[&[0], &paints[..]].concat())
            .into_pieces(Some(0));
        let color = |&paint: &u32| {
            paint
                .checked_sub(1)
                .map_or([0.0; 3], |index| colors[index as usize])
        };
        (shapes, paints.iter().map(color).collect())
    }
}

/// Converts sRGB colours to `space`, and multiplies each channel by its scale.
fn converted(srgb: &[[u8; 3]], space: Space, scales: [f32; 3]) -> Result<Vec<[f64; 3]>> {
    let swatches = Raster::new(srgb.len(), 1, 3, srgb.as_flattened())?;
    let colors = Colors::new(&swatches, Some(space), None)?;
    let convert = |index: usize| {
        let mut color = [0.0; 3];
        colors.read(index, 0, &mut color);
        [0, 1, 2].map(|channel| color[channel] * f64::from(scales[channel]))
    };
    Ok((0..srgb.len()).map(convert).collect())
}
