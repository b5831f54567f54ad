//! The painted picture as filled shapes, each of one colour and one opacity.

use std::borrow::Cow;

use kurbo::BezPath;
use rustc_hash::FxHashMap;

use super::curves::Curves;
use super::inks::lab;
use super::{Inks, Regions};
use crate::error::Result;
use crate::filter::filter;
use crate::options::{Options, check};
use crate::raster::{Raster, Space};
use crate::regions::Labels;

/// Alpha is segmented with this range, in its 255 levels. A shadow of 5% then stands out.
const RANGE: f64 = 8.0;
/// An area with at least this much alpha counts as opaque.
const NEARLY_OPAQUE: u8 = 250;

/// A paint's number, and its alpha.
type Kind = (u32, u8);

/// All that has one paint and one opacity.
pub(crate) struct Fill {
    /// An ink's entry, or else a region's number.
    pub number: i64,
    pub name: String,
    pub color: [u8; 3],
    pub alpha: u8,
    /// The rings of each connected shape.
    pub shapes: Vec<Vec<BezPath>>,
}

pub(crate) struct Drawing {
    /// From the bottom up.
    pub fills: Vec<Fill>,
    pub has_inks: bool,
    /// Some opaque shapes lie side by side.
    pub has_seams: bool,
    /// Opaque shapes cover the whole picture.
    pub is_covered: bool,
}

impl Regions {
    /// Without curves, its borders are polygons that may stray `simplify` pixels.
    pub(crate) fn drawing(&self, simplify: f64) -> Result<Drawing> {
        check::not_negative("simplify", simplify)?;
        let (curves, kinds) = self.outlines_by_kind(simplify)?;
        let colors = self.paint_colors();
        let mut shapes = vec![Vec::new(); kinds.len() + 1];
        for piece in &curves.pieces[1..] {
            shapes[piece.label as usize].push(piece.rings.clone());
        }
        let mut order =
            Vec::from_iter((1..=kinds.len()).filter(|&label| !shapes[label].is_empty()));
        let mut is_covered = self.labels.validity().is_none() && self.image.alpha.is_none();
        if self.inks.is_some() {
            // Dark outlines belong on top.
            let ground = self.ground_ink();
            let depth = |&label: &usize| {
                let (paint, _) = kinds[label - 1];
                let lightness = lab(colors[paint as usize - 1])[0].max(0.0);
                (
                    paint != ground,
                    std::cmp::Reverse(lightness.to_bits()),
                    kinds[label - 1],
                )
            };
            order.sort_by_key(depth);
            if self.layout.drops_ground {
                order.retain(|label| kinds[label - 1].0 != ground);
                is_covered = false;
            }
        }
        // A shape that lets another show through must not lie over it.
        let mut heights = vec![None; kinds.len() + 1];
        for (height, &label) in order.iter().enumerate() {
            heights[label] = Some(height).filter(|_| kinds[label - 1].1 == u8::MAX);
        }
        let is_opaque =
            |&piece: &u32| heights[curves.pieces[piece as usize].label as usize].is_some();
        let fill = |label: usize| {
            let (paint, alpha) = kinds[label - 1];
            let is_above = |other: u32| heights[other as usize] > heights[label];
            Fill {
                number: self
                    .inks
                    .as_ref()
                    .map_or_else(|| self.labels.number(paint), |_| paint.into()),
                name: self
                    .inks
                    .as_ref()
                    .map_or("", |inks| inks.name(paint as usize))
                    .into(),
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

    /// The entry that most of the picture's frame has. 0 if that is clear.
    fn ground_ink(&self) -> u32 {
        let entries = self.inks.as_ref().map_or(&[][..], Inks::entries);
        let entry_of = [&[0], entries].concat();
        let mut counts = FxHashMap::<usize, usize>::default();
        for label in self.labels.along_edge() {
            *counts.entry(entry_of[label as usize]).or_default() += 1;
        }
        let commonest = counts
            .into_iter()
            .max_by_key(|&(entry, count)| (count, std::cmp::Reverse(entry)));
        commonest.map_or(0, |(entry, _)| entry as u32)
    }

    /// Also gives the kind of each label of theirs, from 1 on.
    fn outlines_by_kind(&self, simplify: f64) -> Result<(Cow<'_, Curves>, Vec<Kind>)> {
        if let Some((tracing, curves)) = self
            .inks
            .as_ref()
            .and_then(Inks::tracing)
            .zip(self.curves())
        {
            return Ok((
                Cow::Borrowed(curves),
                (0..).zip(tracing.alphas()).skip(1).collect(),
            ));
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
        let (labels, kinds) = by_opacity.unwrap_or((paints, opaque));
        let curves = match self.tolerance {
            Some(tolerance) => Curves::new(&labels, tolerance),
            None => Curves::straight(&labels, simplify, finer),
        };
        Ok((Cow::Owned(curves), kinds))
    }

    /// `None` if no pixel is partly transparent. The soft edge of a solid thing is no piece of its
    /// own, and goes to the areas beside it.
    fn cut_by_opacity(&self, paints: &Labels) -> Result<Option<(Labels, Vec<Kind>)>> {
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
        let pixels = paints.as_slice().iter().zip(areas.as_slice()).zip(alpha);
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
        Ok(Some((labels, kinds)))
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
