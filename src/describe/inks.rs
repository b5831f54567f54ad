//! A few inks for many regions: fitted by k-means in Lab, chosen from the user's palette, or traced.

use std::sync::Arc;

use rayon::prelude::*;

use super::paper::PaperPage;
use super::{Regions, Tracing};
use crate::error::{Result, ensure};
use crate::kmeans::{self, Mean, Point, RunningMean};
use crate::options::Palette;
use crate::raster::{SampleType, Space, median};

/// The inks are fitted to at most this many regions, picked by weight.
const MOST_FITTED: usize = 8192;
const ROUNDS: usize = 20;
/// A wrong hue shows more than a wrong lightness. With 1, faces turn grey and lips brown.
const CHROMA_WEIGHT: f64 = 1.4;
/// In a clip, a region keeps its ink until that is so many times as far as the nearest.
const HOLD: f64 = 1.5;
/// In a clip, a region is an outlier if it is so many times as far from every ink as the median one.
const OUTLYING: f64 = 4.0;
/// An outlier takes over an ink if that saves so many times the error that it costs.
const CLEAR_SAVING: f64 = 2.0;

/// A point's squared distance from the seeds while there are none: more than any real one.
const UNSERVED: f64 = 1e9;

#[derive(Clone)]
pub(super) struct Inks {
    entries: Vec<usize>,
    source: Source,
}

#[derive(Clone)]
enum Source {
    /// For each entry, 0 included, its mean in each band.
    Fitted(Vec<f64>),
    Given(Palette),
    Traced(Arc<Tracing>),
}

impl Inks {
    pub fn fitted(regions: &Regions, colors: usize) -> Self {
        let bands = regions.image.bands();
        let weights = weights(regions);
        let means = &regions.means()[bands..];
        let positions = perceived_colors(regions, means);

        let centres = fit(&pick(&positions, bands, &weights), colors);
        let clusters: Vec<usize> = positions
            .par_chunks_exact(bands)
            .map(|position| nearest(&centres, position))
            .collect();
        let entries = number_by_first_use(&clusters, colors);

        // The paints are means of the samples themselves, so nothing is converted back from Lab.
        let points = means
            .chunks_exact(bands)
            .zip(weights)
            .map(|(position, weight)| Point { position, weight });
        let table: Vec<RunningMean> =
            kmeans::means(colors + 1, bands, entries.iter().copied().zip(points));
        let used = &table[..bands * (1 + entries.iter().max().unwrap_or(&0))];
        let paints = used
            .iter()
            .map(|mean| mean.get().unwrap_or(f64::NAN))
            .collect();
        Self {
            entries,
            source: Source::Fitted(paints),
        }
    }

    /// `earlier` is as for [`entry_near`].
    pub fn chosen(regions: &Regions, palette: &Palette, earlier: &[usize]) -> Self {
        let centres: Vec<f64> = palette.colors().iter().copied().flat_map(lab).collect();
        let shown = regions.mean_colors();
        let entry = |(index, color): (usize, [u8; 3])| {
            entry_near(&centres, &lab(color), earlier.get(index))
        };
        Self {
            entries: shown.into_par_iter().enumerate().map(entry).collect(),
            source: Source::Given(palette.clone()),
        }
    }

    /// Each region has the ink of its last pixel.
    pub fn traced(regions: &Regions, tracing: Arc<Tracing>) -> Self {
        let mut entries = vec![1; regions.labels.count() + 1];
        for (&label, &entry) in regions
            .labels
            .as_slice()
            .iter()
            .zip(tracing.pixels.as_slice())
        {
            entries[label as usize] = entry.max(1) as usize;
        }
        Self {
            entries: entries.split_off(1),
            source: Source::Traced(tracing),
        }
    }

    /// These inks, which are those of `model`, for other regions of the same bands.
    pub fn applied_to(&self, regions: &Regions, model: &Regions, earlier: &[usize]) -> Self {
        let paints = match &self.source {
            Source::Given(palette) => return Self::chosen(regions, palette, earlier),
            Source::Traced(tracing) => return Self::chosen(regions, &tracing.palette, earlier),
            Source::Fitted(_) if self.entries.is_empty() => return Self::fitted(regions, 1),
            Source::Fitted(paints) => paints,
        };
        let bands = model.image.bands();
        let centres = perceived_colors(model, &paints[bands..]);
        let positions = perceived_colors(model, &regions.means()[bands..]);
        let entry =
            |(index, position): (usize, &[f64])| entry_near(&centres, position, earlier.get(index));
        Self {
            entries: positions
                .par_chunks_exact(bands)
                .enumerate()
                .map(entry)
                .collect(),
            source: self.source.clone(),
        }
    }

    pub fn light(&mut self, gain: f64) {
        if let Source::Fitted(paints) = &mut self.source {
            paints.iter_mut().for_each(|paint| *paint *= gain);
        }
    }

    /// Gives inks to those of the `regions` that none of these, which are `model`'s, is near, as when a
    /// red car enters a grey street. Once there are `most`, each takes the place of the least missed one.
    pub fn admit(&mut self, regions: &Regions, model: &Regions, most: usize) {
        let Source::Fitted(paints) = &mut self.source else {
            return;
        };
        let bands = model.image.bands();
        let means = &regions.means()[bands..];
        let positions = perceived_colors(model, means);
        let points = positions.chunks_exact(bands).zip(weights(regions));
        let points = Vec::from_iter(points.map(|(position, weight)| Point { position, weight }));
        for _ in 0..most {
            let centres = perceived_colors(model, &paints[bands..]);
            let Some((outlier, place)) = exchange(&points, &centres, most) else {
                return;
            };
            paints.resize(paints.len().max((place + 2) * bands), f64::NAN);
            paints[(place + 1) * bands..][..bands]
                .copy_from_slice(&means[outlier * bands..][..bands]);
        }
    }

    /// For other regions, which have these `entries`. Fitted inks that are left unused go.
    pub fn reassigned(&self, entries: Vec<usize>, bands: usize) -> Self {
        let paints = match &self.source {
            Source::Fitted(paints) => paints,
            Source::Given(palette) => {
                return Self {
                    entries,
                    source: Source::Given(palette.clone()),
                };
            }
            Source::Traced(tracing) => {
                return Self {
                    entries,
                    source: Source::Given(tracing.palette.clone()),
                };
            }
        };
        let renumbered = number_by_first_use(&entries, paints.len() / bands);
        let mut used = vec![f64::NAN; bands * (1 + renumbered.iter().max().unwrap_or(&0))];
        for (old, new) in entries.iter().zip(&renumbered) {
            used[new * bands..][..bands].copy_from_slice(&paints[old * bands..][..bands]);
        }
        Self {
            entries: renumbered,
            source: Source::Fitted(used),
        }
    }

    /// Each region's entry, from label 1 on. Entries count from 1, in the order of the palette or
    /// else of first use.
    pub fn entries(&self) -> &[usize] {
        &self.entries
    }

    /// The entries that some region has, in order.
    pub fn used(&self) -> Vec<usize> {
        let mut used = self.entries.clone();
        used.sort_unstable();
        used.dedup();
        used
    }

    /// For each entry, 0 included, its fitted ink in each band.
    pub fn paints(&self) -> Option<&[f64]> {
        match &self.source {
            Source::Fitted(paints) => Some(paints),
            _ => None,
        }
    }

    /// The inks in sRGB, unless they were fitted to the image's own bands.
    pub fn palette(&self) -> Option<&Palette> {
        match &self.source {
            Source::Fitted(_) => None,
            Source::Given(palette) => Some(palette),
            Source::Traced(tracing) => Some(&tracing.palette),
        }
    }

    pub fn tracing(&self) -> Option<&Tracing> {
        match &self.source {
            Source::Traced(tracing) => Some(tracing),
            _ => None,
        }
    }

    /// The name of an entry, which may be empty.
    pub fn name(&self, entry: usize) -> &str {
        self.palette()
            .map_or("", |palette| &palette.names()[entry - 1])
    }
}

/// The palette of some regions and each region's entry in it, as plain values that can be stored.
#[doc(hidden)]
#[derive(Debug, Clone)]
pub struct StoredPalette {
    /// The palette entry of each region, from label 1 on. Entries count from 1.
    pub entries: Vec<usize>,
    /// The colours, if they were given in sRGB.
    pub given: Option<Palette>,
    /// The colours, if they were fitted to the image: one value per band for each entry.
    pub fitted: Vec<f64>,
    /// The page's width and height and the side of a pixel, all in millimetres, if the regions were
    /// fitted to paper.
    pub page: Option<[f64; 3]>,
}

impl Regions {
    /// Returns the palette and each region's entry in it. Returns `None` if there is no palette, or
    /// if it belongs to traced shapes, which are finer than the regions and cannot be stored.
    #[doc(hidden)]
    pub fn stored_palette(&self) -> Option<StoredPalette> {
        let inks = self.inks.as_ref().filter(|inks| inks.tracing().is_none())?;
        let page = self.layout.page;
        Some(StoredPalette {
            entries: inks.entries.clone(),
            given: inks.palette().cloned(),
            fitted: self.fitted_paints().to_vec(),
            page: page.map(|PaperPage { size, scale }| [size[0], size[1], scale]),
        })
    }

    /// Paints the regions with a palette from [`stored_palette`](Self::stored_palette), without
    /// fitting or choosing any colour again.
    ///
    /// # Errors
    ///
    /// If a region has no entry, or an entry has no colour.
    #[doc(hidden)]
    pub fn with_stored_palette(mut self, stored: StoredPalette) -> Result<Self> {
        let (entries, bands) = (stored.entries, self.image.bands());
        let (count, source) = match stored.given {
            Some(palette) => (palette.colors().len(), Source::Given(palette)),
            None => (
                stored.fitted.len() / bands,
                Source::Fitted([vec![f64::NAN; bands], stored.fitted].concat()),
            ),
        };
        ensure!(
            entries.len() == self.labels.count()
                && entries.iter().all(|entry| (1..=count).contains(entry)),
            InvalidInput,
            "the stored palette does not belong to these regions"
        );
        self.layout.page = stored.page.map(|[width, height, scale]| PaperPage {
            size: [width, height],
            scale,
        });
        Ok(self.with_inks(Some(Inks { entries, source })))
    }
}

pub(super) fn lab(color: [u8; 3]) -> [f64; 3] {
    Space::lab_of_srgb(color.map(|level| f64::from(level) / 255.0))
}

/// By its area, a sky would take inks for shades that nobody tells apart. By the root of it, a small
/// thing of its own colour gets one first.
fn weights(regions: &Regions) -> Vec<f64> {
    let weight = |area: f64| area.sqrt() * (area / regions.spot_area).min(1.0);
    regions.labels.areas().into_iter().map(weight).collect()
}

/// The worst served outlier, and the place among at most `most` centres that it should take, if any.
fn exchange(points: &[Point<f64>], centres: &[f64], most: usize) -> Option<(usize, usize)> {
    let axes = points.first()?.position.len();
    let count = centres.len() / axes;
    // The error that each place's loss would add, and each point's squared distance from its centre.
    let mut losses = vec![0.0; most.min(count + 1)];
    let mut distances = Vec::new();
    for point in points {
        let (mut place, mut least, mut next) = (0, UNSERVED, UNSERVED);
        for (own, centre) in centres.chunks_exact(axes).enumerate() {
            let distance = squared_distance(centre, point.position);
            next = next.min(distance.max(least));
            if distance < least {
                (place, least) = (own, distance);
            }
        }
        losses[place] += point.weight * (next - least);
        distances.push(least);
    }
    let usual = f64::from(median(distances.iter().map(|&own| own as f32)));
    let error = |index: usize| points[index].weight * distances[index];
    let outlier = (0..points.len())
        .filter(|&index| distances[index] > OUTLYING * OUTLYING * usual)
        .max_by(|&a, &b| error(a).total_cmp(&error(b)))?;
    let saving_of = |(point, least): (&Point<f64>, &f64)| {
        point.weight * (least - squared_distance(point.position, points[outlier].position)).max(0.0)
    };
    let saving: f64 = points.iter().zip(&distances).map(saving_of).sum();
    let place = (0..losses.len()).max_by(|&a, &b| losses[b].total_cmp(&losses[a]))?;
    (saving > CLEAR_SAVING * losses[place]).then_some((outlier, place))
}

/// `means` in Lab if the image is a photo, and else as brightness on a screen.
fn perceived_colors(regions: &Regions, means: &[f64]) -> Vec<f64> {
    let image = &regions.image;
    let mut colors = regions.brightness(means);
    if image.is_rgb() {
        for color in colors.as_chunks_mut::<3>().0 {
            let [lightness, a, b] = Space::lab_of_srgb(*color);
            *color = [lightness, CHROMA_WEIGHT * a, CHROMA_WEIGHT * b];
        }
    } else if image.bands() == 1
        && (image.sample_type() == SampleType::U8 || image.metadata.white.is_some())
    {
        for grey in &mut colors {
            *grey = Space::lab_of_srgb([*grey; 3])[0];
        }
    }
    colors
}

/// Renumbers `clusters`, which are all under `limit`, from 1.
fn number_by_first_use(clusters: &[usize], limit: usize) -> Vec<usize> {
    let mut numbers = vec![0; limit];
    let mut used = 0;
    for &cluster in clusters {
        if numbers[cluster] == 0 {
            used += 1;
            numbers[cluster] = used;
        }
    }
    clusters.iter().map(|&cluster| numbers[cluster]).collect()
}

/// The points to fit: all of them, or those met at even steps through the total weight.
fn pick<'a>(positions: &'a [f64], axes: usize, weights: &[f64]) -> Vec<Point<'a, f64>> {
    let step = weights.iter().sum::<f64>() / MOST_FITTED as f64;
    let mut passed = 0.0;
    let mut points = Vec::new();
    for (position, &own) in positions.chunks_exact(axes).zip(weights) {
        passed += own;
        let steps = (passed / step).floor() - ((passed - own) / step).floor();
        let weight = if weights.len() > MOST_FITTED {
            steps
        } else {
            own
        };
        if weight > 0.0 {
            points.push(Point { position, weight });
        }
    }
    points
}

/// At most `colors` centres, one after another.
fn fit(points: &[Point<f64>], colors: usize) -> Vec<f64> {
    let mut centres = seeds(points, colors);
    kmeans::refine::<_, RunningMean>(&mut centres, points, ROUNDS, |centres| {
        points
            .par_iter()
            .map(|point| nearest(centres, point.position))
            .collect()
    });
    centres
}

/// Starts each new centre at the point that is worst served, weight counted, so nothing is random.
fn seeds(points: &[Point<f64>], colors: usize) -> Vec<f64> {
    let mut centres = Vec::new();
    let mut distances = vec![UNSERVED; points.len()];
    for _ in 0..colors {
        let worst = points
            .iter()
            .zip(&distances)
            .map(|(point, distance)| (point.position, point.weight * distance))
            .filter(|&(_, error)| error > 0.0)
            .max_by(|(_, a), (_, b)| a.total_cmp(b));
        let Some((seed, _)) = worst else {
            break;
        };
        centres.extend_from_slice(seed);
        for (least, point) in distances.iter_mut().zip(points) {
            *least = squared_distance(point.position, seed).min(*least);
        }
    }
    centres
}

pub(super) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// The entry of the nearest centre. But an `earlier` one, unless it is 0, stays while it is not much further.
fn entry_near(centres: &[f64], position: &[f64], earlier: Option<&usize>) -> usize {
    let distance =
        |entry: usize| squared_distance(&centres[(entry - 1) * position.len()..], position);
    let best = nearest(centres, position) + 1;
    let holds = |&entry: &usize| entry != 0 && distance(entry) <= HOLD * HOLD * distance(best);
    earlier.copied().filter(holds).unwrap_or(best)
}

fn nearest(centres: &[f64], position: &[f64]) -> usize {
    // The bits of floats that are not negative order like the floats.
    centres
        .chunks_exact(position.len())
        .map(|centre| squared_distance(centre, position).to_bits())
        .enumerate()
        .min_by_key(|&(_, distance)| distance)
        .map_or(0, |(number, _)| number)
}
