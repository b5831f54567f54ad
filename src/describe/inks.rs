//! A limited palette for many regions: fitted by k-means in Lab, given by the user, or traced.

use std::sync::Arc;

use rayon::prelude::*;

use super::{PaperPage, Regions, Tracing};
use crate::error::{Result, ensure};
use crate::kmeans::{self, Mean, RunningMean, UNSERVED, WeightedPoint, nearest, squared_distance};
use crate::options::Palette;
use crate::raster::{SampleType, Space, median};

/// Factor on Lab's a and b when a palette is fitted, so that a difference in hue or chroma counts
/// more than one in lightness. It was chosen by eye: with 1, faces turn grey and lips brown.
const CHROMA_WEIGHT: f64 = 1.4;
/// Hysteresis of palette colours in a video: a region keeps its colour from the previous frame
/// while that is at most this many times as far from its mean as the nearest palette colour. A
/// larger value flickers less, and follows changes later. Set by hand.
const HOLD: f64 = 1.5;
/// A region of a new video frame may get a palette colour of its own if its distance from the
/// nearest one is more than this many times the median of that distance over all regions. Set by
/// hand.
const OUTLYING: f64 = 4.0;
/// A new colour replaces one in a video's palette only if the squared colour error that it saves is
/// more than this many times the error that losing the old colour adds. Set by hand.
const CLEAR_SAVING: f64 = 2.0;

/// A palette, and the number of each region's colour in it, counted from 1.
#[derive(Clone)]
pub(super) struct Inks {
    entries: Vec<usize>,
    source: PaletteColors,
}

/// The colours of a palette, by where they came from: fitted to the image, given by the user, or
/// found by tracing a drawing.
#[derive(Clone)]
enum PaletteColors {
    /// Palette colours that were fitted to the image, one after another with a value for each band.
    /// The first, number 0, is unused.
    Fitted(Vec<f64>),
    Given(Palette),
    Traced(Arc<Tracing>),
}

impl Inks {
    /// Fits at most `colors` colours to `regions` by k-means, and gives each region the nearest.
    pub fn fitted(regions: &Regions, colors: usize) -> Self {
        let bands = regions.image.bands();
        let weights = weights(regions);
        let means = &regions.means()[bands..];
        let positions = perceived_colors(regions, means);

        let centres = kmeans::fit(&positions, &weights, bands, colors);
        let clusters: Vec<usize> = positions
            .par_chunks_exact(bands)
            .map(|position| nearest(&centres, position))
            .collect();
        Self::of_clusters(regions, &clusters, &weights)
    }

    /// Builds a palette with one colour for each cluster of regions: the weighted mean of their
    /// colours. `clusters` and `weights` hold each region's cluster and weight, from label 1 on.
    pub fn of_clusters(regions: &Regions, clusters: &[usize], weights: &[f64]) -> Self {
        let (bands, colors) = (
            regions.image.bands(),
            clusters.iter().max().map_or(0, |last| last + 1),
        );
        let means = &regions.means()[bands..];
        let entries = number_by_first_use(clusters, colors);

        // The paints are means of the samples themselves, so nothing is converted back from Lab.
        let points = means
            .chunks_exact(bands)
            .zip(weights)
            .map(|(position, &weight)| WeightedPoint { position, weight });
        let table: Vec<RunningMean> =
            kmeans::means(colors + 1, bands, entries.iter().copied().zip(points));
        let used = &table[..bands * (1 + entries.iter().max().unwrap_or(&0))];
        let paints = used
            .iter()
            .map(|mean| mean.get().unwrap_or(f64::NAN))
            .collect();
        Self {
            entries,
            source: PaletteColors::Fitted(paints),
        }
    }

    /// Gives each region the nearest colour of `palette`. `earlier` may hold each region's palette
    /// number in the previous video frame, which it keeps unless another colour is clearly nearer.
    pub fn chosen(regions: &Regions, palette: &Palette, earlier: &[usize]) -> Self {
        let centres: Vec<f64> = palette.colors().iter().copied().flat_map(lab).collect();
        let shown = regions.mean_colors();
        let entry = |(index, color): (usize, [u8; 3])| {
            entry_near(&centres, &lab(color), earlier.get(index))
        };
        Self {
            entries: shown.into_par_iter().enumerate().map(entry).collect(),
            source: PaletteColors::Given(palette.clone()),
        }
    }

    /// Takes the palette of a traced drawing. Each region gets the colour of its last pixel.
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
            source: PaletteColors::Traced(tracing),
        }
    }

    /// Gives each of `regions` the nearest colour of this palette, which was made for the regions
    /// `model`. As in [`chosen`](Self::chosen), `earlier` may hold each region's palette number in
    /// the previous video frame, which it keeps unless another colour is clearly nearer.
    pub fn applied_to(&self, regions: &Regions, model: &Regions, earlier: &[usize]) -> Self {
        let paints = match &self.source {
            PaletteColors::Given(palette) => return Self::chosen(regions, palette, earlier),
            PaletteColors::Traced(tracing) => {
                return Self::chosen(regions, &tracing.palette, earlier);
            }
            PaletteColors::Fitted(_) if self.entries.is_empty() => return Self::fitted(regions, 1),
            PaletteColors::Fitted(paints) => paints,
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

    /// Multiplies the palette's colours by `gain`, to follow a fade in a video. Only a palette that
    /// was fitted to the image changes.
    pub fn light(&mut self, gain: f64) {
        if let PaletteColors::Fitted(paints) = &mut self.source {
            paints.iter_mut().for_each(|paint| *paint *= gain);
        }
    }

    /// Adds colours to this fitted palette, made for the regions `model`, for those of `regions`
    /// that are far from all its colours, as when a red car enters a grey street. Once it has
    /// `most` colours, each new one replaces the one whose loss adds the least error. `masses` are
    /// the weights of `regions` if the palette is a poster's, which is fitted by mass.
    pub fn admit(
        &mut self,
        regions: &Regions,
        masses: Option<Vec<f64>>,
        model: &Regions,
        most: usize,
    ) {
        let PaletteColors::Fitted(paints) = &mut self.source else {
            return;
        };
        let bands = model.image.bands();
        let means = &regions.means()[bands..];
        let positions = perceived_colors(model, means);
        let weights = masses.unwrap_or_else(|| weights(regions));
        let points = positions.chunks_exact(bands).zip(weights);
        let points =
            Vec::from_iter(points.map(|(position, weight)| WeightedPoint { position, weight }));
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

    /// Returns this palette for another set of regions, whose palette numbers are `entries`. If the
    /// palette was fitted to the image, its unused colours are dropped and the rest renumbered.
    pub fn reassigned(&self, entries: Vec<usize>, bands: usize) -> Self {
        if let Some(palette) = self.palette() {
            let source = PaletteColors::Given(palette.clone());
            return Self { entries, source };
        }
        let paints = self.paints().unwrap_or_default();
        let renumbered = number_by_first_use(&entries, paints.len() / bands);
        let mut used = vec![f64::NAN; bands * (1 + renumbered.iter().max().unwrap_or(&0))];
        for (old, new) in entries.iter().zip(&renumbered) {
            used[new * bands..][..bands].copy_from_slice(&paints[old * bands..][..bands]);
        }
        Self {
            entries: renumbered,
            source: PaletteColors::Fitted(used),
        }
    }

    /// Returns the number of each region's palette colour, from label 1 on. The numbers count from
    /// 1, in the order of a given palette, or for a fitted one in the order of first use.
    pub fn entries(&self) -> &[usize] {
        &self.entries
    }

    /// Returns the numbers of the palette colours that some region has, in ascending order.
    pub fn used(&self) -> Vec<usize> {
        let mut used = self.entries.clone();
        used.sort_unstable();
        used.dedup();
        used
    }

    /// Returns the palette's colours one after another, with a value for each band, starting with
    /// the unused number 0. Returns `None` unless the palette was fitted to the image.
    pub fn paints(&self) -> Option<&[f64]> {
        match &self.source {
            PaletteColors::Fitted(paints) => Some(paints),
            _ => None,
        }
    }

    /// Returns the palette in sRGB if it was given or traced, and `None` if it was fitted in the
    /// image's own bands.
    pub fn palette(&self) -> Option<&Palette> {
        match &self.source {
            PaletteColors::Fitted(_) => None,
            PaletteColors::Given(palette) => Some(palette),
            PaletteColors::Traced(tracing) => Some(&tracing.palette),
        }
    }

    /// Returns the traced drawing that the palette came from, if any.
    pub fn tracing(&self) -> Option<&Tracing> {
        match &self.source {
            PaletteColors::Traced(tracing) => Some(tracing),
            _ => None,
        }
    }

    /// Returns the name of the palette colour with the number `entry`, counted from 1. It may be
    /// empty.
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
    /// The palette's colours in sRGB, if they were given and not fitted to the image.
    pub given: Option<Palette>,
    /// The palette's colours if they were fitted to the image, one after another with a value for
    /// each band. Otherwise it is empty.
    pub fitted: Vec<f64>,
    /// The page's width and height and the side of a pixel, all in millimetres, if the regions were
    /// fitted to a paint-by-numbers sheet.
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
            Some(palette) => (palette.colors().len(), PaletteColors::Given(palette)),
            None => (
                stored.fitted.len() / bands,
                PaletteColors::Fitted([vec![f64::NAN; bands], stored.fitted].concat()),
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

/// Converts an 8-bit sRGB colour to Lab.
pub(super) fn lab(color: [u8; 3]) -> [f64; 3] {
    Space::lab_of_srgb(color.map(|level| f64::from(level) / 255.0))
}

/// Returns each region's weight in fitting a palette, which is the root of its area. By the area
/// itself, a sky would take shades that nobody tells apart, before a small object got its own
/// colour.
fn weights(regions: &Regions) -> Vec<f64> {
    let weight = |area: f64| area.sqrt() * (area / regions.spot_area).min(1.0);
    regions.labels.areas().into_iter().map(weight).collect()
}

/// Finds a colour to add to a palette. `points` are the regions' colours, and `centres` the
/// palette's. Returns the index of the outlying point with the largest weighted error, and the
/// palette index that it should take: a new one while there are fewer than `most` colours, or else
/// that of the colour whose loss costs least. Returns `None` if the gain is not clearly larger than
/// that cost.
fn exchange(points: &[WeightedPoint<f64>], centres: &[f64], most: usize) -> Option<(usize, usize)> {
    let axes = points.first()?.position.len();
    let count = centres.len() / axes;
    // The error that each place's loss would add, and each point's squared distance from its centre.
    let mut losses = vec![0.0; most.min(count + 1)];
    let mut distances = Vec::new();
    for point in points {
        let (mut place, mut least, mut next) = (0, UNSERVED, UNSERVED);
        for (index, centre) in centres.chunks_exact(axes).enumerate() {
            let distance = squared_distance(centre, point.position);
            next = next.min(distance.max(least));
            if distance < least {
                (place, least) = (index, distance);
            }
        }
        losses[place] += point.weight * (next - least);
        distances.push(least);
    }
    let usual = f64::from(median(distances.iter().map(|&distance| distance as f32)));
    let error = |index: usize| points[index].weight * distances[index];
    let outlier = (0..points.len())
        .filter(|&index| distances[index] > OUTLYING * OUTLYING * usual)
        .max_by(|&a, &b| error(a).total_cmp(&error(b)))?;
    let saving_of = |(point, least): (&WeightedPoint<f64>, &f64)| {
        point.weight * (least - squared_distance(point.position, points[outlier].position)).max(0.0)
    };
    let saving: f64 = points.iter().zip(&distances).map(saving_of).sum();
    let place = (0..losses.len()).max_by(|&a, &b| losses[b].total_cmp(&losses[a]))?;
    (saving > CLEAR_SAVING * losses[place]).then_some((outlier, place))
}

/// Converts colours in the image's bands to the space in which palette colours are compared: Lab
/// with extra weight on chroma for RGB, lightness for a grey photo, and otherwise each band's
/// brightness on a screen, from 0 to 1.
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

/// Renumbers `clusters`, which are all under `limit`, from 1 in the order of their first use.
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

/// Returns the number, from 1, of the palette colour among `centres` that is nearest to the colour
/// `position`. `earlier` is the number in the previous video frame, or 0. To avoid flicker, it is
/// returned instead while its colour is not much further.
fn entry_near(centres: &[f64], position: &[f64], earlier: Option<&usize>) -> usize {
    let distance =
        |entry: usize| squared_distance(&centres[(entry - 1) * position.len()..], position);
    let best = nearest(centres, position) + 1;
    let holds = |&entry: &usize| entry != 0 && distance(entry) <= HOLD * HOLD * distance(best);
    earlier.copied().filter(holds).unwrap_or(best)
}
