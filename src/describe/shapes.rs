//! Converts the painted image to filled vector shapes, each of one colour and one opacity.

use std::borrow::Cow;
use std::cmp::Reverse;

use kurbo::BezPath;
use rustc_hash::FxHashMap;

use super::curves::{Curves, split};
use super::inks::lab;
use super::{Inks, Regions};
use crate::error::Result;
use crate::filter::filter;
use crate::options::{Options, check};
use crate::raster::{Raster, Space};
use crate::regions::Labels;

/// The default distance, in pixels, by which a border may deviate from the pixel edges. It was set
/// by hand to remove their stair steps. A larger value gives fewer points and coarser shapes.
const DEFAULT_SIMPLIFY: f64 = 1.0;
/// Mean shift range, in 8-bit levels, with which the alpha channel is segmented. It is small enough
/// for a shadow of 5% to stand out. A larger value gives fewer steps of opacity.
const ALPHA_RANGE: f64 = 8.0;
/// Alpha from which an area counts as fully opaque. A smaller value makes more translucent areas
/// opaque. Set by hand.
const NEARLY_OPAQUE: u8 = 250;

/// The number of a palette colour or of a region, and an alpha from 0 to 255. Shapes with the same
/// key are filled alike.
type FillKey = (u32, u8);

/// All the shapes that have one colour and one opacity.
pub(crate) struct Fill {
    /// The number of the palette colour, counted from 1, or the region's number if there is no
    /// palette.
    pub number: i64,
    /// Name of the palette colour, which may be empty.
    pub name: String,
    pub color: [u8; 3],
    pub alpha: u8,
    /// The closed paths of each connected shape, to be filled by the even-odd rule.
    pub shapes: Vec<Vec<BezPath>>,
}

impl Fill {
    /// Returns the closed subpaths of each SVG path that is needed to draw `shapes` in this fill.
    /// That is one path, unless it would be too long for a vector editor.
    pub fn paths(&self, shapes: &[Vec<BezPath>]) -> Vec<Vec<BezPath>> {
        // Opaque parts overlap by a pixel, so that no seam shows between them.
        split::in_parts(shapes.concat(), f64::from(self.alpha == u8::MAX))
    }
}

/// A painted image as vector shapes, ready to be written as SVG.
pub(crate) struct Drawing {
    /// The shapes of each colour and opacity, in drawing order from the bottom up.
    pub fills: Vec<Fill>,
    /// Whether the shapes are grouped by palette colour, and not by region.
    pub has_inks: bool,
    /// Whether opaque shapes abut, so that a renderer may show hairline gaps between them.
    pub has_seams: bool,
    /// Whether opaque shapes cover the whole image.
    pub is_covered: bool,
}

impl Regions {
    /// Converts the regions to vector shapes. Their borders are the fitted curves if there are any,
    /// and otherwise polygons that stray `simplify` pixels at most. By default the polygons of a
    /// trace follow the pixels, and others stray [`DEFAULT_SIMPLIFY`] pixels.
    pub(crate) fn drawing(&self, simplify: Option<f64>) -> Result<Drawing> {
        let is_traced = self.inks.as_ref().and_then(Inks::tracing).is_some();
        let simplify = simplify.unwrap_or(if is_traced { 0.0 } else { DEFAULT_SIMPLIFY });
        check::not_negative("simplify", simplify)?;
        let (curves, keys) = self.outlines_by_key(simplify)?;
        let colors = self.paint_colors();
        let mut shapes = vec![Vec::new(); keys.len() + 1];
        for piece in &curves.pieces[1..] {
            shapes[piece.label as usize].push(piece.rings.clone());
        }
        let mut order = Vec::from_iter((1..=keys.len()).filter(|&label| !shapes[label].is_empty()));
        let mut is_covered = self.labels.validity().is_none() && self.image.alpha.is_none();
        if self.inks.is_some() {
            // The background goes first and the rest from light to dark, so that dark outlines lie
            // on top.
            let background = self.background_entry();
            let depth = |&label: &usize| {
                let key @ (paint, _) = keys[label - 1];
                let lightness = lab(colors[paint as usize - 1])[0].max(0.0);
                (paint != background, Reverse(lightness.to_bits()), key)
            };
            order.sort_by_key(depth);
            if self.layout.drops_ground {
                order.retain(|label| keys[label - 1].0 != background);
                is_covered = false;
            }
        }
        // Only opaque shapes get a height, since nothing may be stacked under a translucent one.
        let mut heights = vec![None; keys.len() + 1];
        for (height, &label) in order.iter().enumerate() {
            heights[label] = Some(height).filter(|_| keys[label - 1].1 == u8::MAX);
        }
        let is_opaque =
            |&piece: &u32| heights[curves.pieces[piece as usize].label as usize].is_some();
        let inks = self.inks.as_ref();
        let fill = |label: usize| {
            let (paint, alpha) = keys[label - 1];
            let is_above = |other: u32| heights[other as usize] > heights[label];
            Fill {
                number: inks.map_or_else(|| self.labels.number(paint), |_| paint.into()),
                name: inks.map_or("", |inks| inks.name(paint as usize)).into(),
                color: colors[paint as usize - 1],
                alpha,
                shapes: match self.layout.is_stacked && alpha == u8::MAX {
                    true => curves.stacked(label as u32, is_above),
                    false => std::mem::take(&mut shapes[label]),
                },
            }
        };
        Ok(Drawing {
            fills: order.into_iter().map(fill).collect(),
            has_inks: self.inks.is_some(),
            has_seams: !self.layout.is_stacked
                && curves.beside.iter().any(|pair| pair.iter().all(is_opaque)),
            is_covered,
        })
    }

    /// Returns the number, counted from 1, of the commonest palette colour along the image's
    /// border, or 0 if pixels with no data are commonest there.
    fn background_entry(&self) -> u32 {
        let entries = self.inks.as_ref().map_or(&[][..], Inks::entries);
        let entry_of = [&[0], entries].concat();
        let mut counts = FxHashMap::<usize, usize>::default();
        for label in self.labels.along_edge() {
            *counts.entry(entry_of[label as usize]).or_default() += 1;
        }
        let commonest = counts
            .into_iter()
            .max_by_key(|&(entry, count)| (count, Reverse(entry)));
        commonest.map_or(0, |(entry, _)| entry as u32)
    }

    /// Returns outlines in which each label has one colour and one opacity, and the colour's number
    /// and the alpha of each of those labels, starting with label 1.
    fn outlines_by_key(&self, simplify: f64) -> Result<(Cow<'_, Curves>, Vec<FillKey>)> {
        let tracing = self.inks.as_ref().and_then(Inks::tracing);
        if let Some(tracing) = tracing {
            let keys = (0..).zip(tracing.alphas()).skip(1).collect();
            if let Some(curves) = self.curves() {
                return Ok((Cow::Borrowed(curves), keys));
            } else if tracing.is_pixel_art() {
                let polygons = Curves::straight(&tracing.pixels, simplify, None);
                return Ok((Cow::Owned(polygons), keys));
            }
        }
        let paints = self.paint_labels();
        let opaque = Vec::from_iter((1..=paints.count() as u32).map(|paint| (paint, u8::MAX)));
        let by_opacity = self.cut_by_opacity(&paints)?;
        if by_opacity.is_none()
            && let Some(curves) = self.curves()
        {
            return Ok((Cow::Borrowed(curves), opaque));
        }
        let finer = self.finer.as_ref().filter(|_| by_opacity.is_none());
        let (labels, keys) = by_opacity.unwrap_or((paints, opaque));
        let curves = match self.tolerance {
            Some(tolerance) => Curves::new(&labels, tolerance),
            None => Curves::straight(&labels, simplify, finer),
        };
        Ok((Cow::Owned(curves), keys))
    }

    /// Divides `paints`, which number each pixel's colour, further where the image's alpha changes.
    /// Returns the new labels with the colour's number and the alpha of each, or `None` if no pixel
    /// is partly transparent.
    ///
    /// The anti-aliased edge of an opaque object does not become a shape, but joins the areas
    /// beside it.
    fn cut_by_opacity(&self, paints: &Labels) -> Result<Option<(Labels, Vec<FillKey>)>> {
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
        let options = Options::new()
            .space(Space::Raw)
            .range(ALPHA_RANGE)?
            .fast(true);
        let areas = filter(&picture, &options)?.labels()?;
        let of_area = medians(alpha, &areas);

        let mut keys = Vec::new();
        let mut numbers = FxHashMap::default();
        let pixels = paints.as_slice().iter().zip(areas.as_slice()).zip(alpha);
        let piece = |((&region, &area), &opacity): ((&u32, &u32), &u8)| {
            let level = match opacity.max(of_area[area as usize]) {
                NEARLY_OPAQUE.. => u8::MAX,
                _ => of_area[area as usize],
            };
            if region == 0 || level == 0 {
                return 0;
            }
            *numbers.entry((region, level)).or_insert_with(|| {
                keys.push((region, level));
                keys.len() as u32
            })
        };
        let labels = Labels::new(width, height, Vec::from_iter(pixels.map(piece)))?;
        Ok(Some((labels, keys)))
    }
}

/// Returns the median of `levels` in each region, indexed by label.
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
