//! The strength of the edge between two neighbouring pixels: 0 if they link.

use std::ops::Range;

use crate::filter::Modes;

/// Modes link within this many ranges of colour, over the square root of the minimum size. So the
/// steepest slope that stays one region is the same for a picture at any resolution.
const LINK_SLOPE: f64 = 1.0;
/// The bounds of that distance, in ranges. The first is the lattice's own rounding.
const LINK_COLOR: (f64, f64) = (0.006, 0.5);
/// Under noise, modes also link when they are within this share of their pixels' difference, up to
/// this many ranges. A soft edge does not qualify: there, modes differ as much as their pixels do.
const LINK_NOISE: (f64, f64) = (0.15, 0.05);
/// Modes link within this many spatial radii.
const LINK_SPACE: f64 = 1.0;

/// When pixels link and regions are absorbed, in lattice units.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Rule {
    pub min_size: u64,
    pub pitch: f64,
    /// Squared distances.
    pub color: f64,
    pub noise: f64,
    pub space: f64,
}

/// The modes along a row or a column, one plane after another: the shifts in x and y, then for each
/// channel the pixel's own colour and its mode's. A pixel with no data has NaN for its shift in x.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Line {
    pub len: usize,
    pub planes: Vec<f64>,
}

/// The strength beside a pixel with no data.
pub(super) const NO_CONTACT: u16 = u16::MAX;

impl Line {
    #[inline(always)]
    pub(super) fn read_row(&mut self, modes: &Modes, y: usize, columns: &Range<usize>) {
        let (lattice, len) = (&modes.lattice, columns.len());
        let (axes, first) = (2 + lattice.channels, y * lattice.width + columns.start);
        self.len = len;
        self.planes.resize(len * (2 + 2 * lattice.channels), 0.0);
        let shifts = &modes.shifts[first * axes..][..len * axes];
        let (position, colors) = self.planes.split_at_mut(2 * len);
        let (across, down) = position.split_at_mut(len);
        for ((across, down), shift) in across.iter_mut().zip(down).zip(shifts.chunks_exact(axes)) {
            (*across, *down) = (shift[0].into(), shift[1].into());
        }
        if let Some(valid) = &modes.colors.valid {
            across
                .iter_mut()
                .zip(&valid[first..])
                .for_each(|(x, &valid)| *x = if valid { *x } else { f64::NAN });
        }
        for (channel, planes) in colors.chunks_exact_mut(2 * len).enumerate() {
            let (own, mode) = planes.split_at_mut(len);
            lattice.read(columns.start, y, channel, own);
            for ((mode, own), shift) in mode.iter_mut().zip(own).zip(shifts.chunks_exact(axes)) {
                *mode = *own + f64::from(shift[2 + channel]);
            }
        }
    }

    pub(super) fn read_column(modes: &Modes, x: usize, rows: &Range<usize>) -> Self {
        let (mut pixel, len) = (Self::default(), rows.len());
        let mut planes = vec![0.0; len * (2 + 2 * modes.lattice.channels)];
        for (index, y) in rows.clone().enumerate() {
            pixel.read_row(modes, y, &(x..x + 1));
            pixel.planes.iter().enumerate().for_each(|(plane, &value)| planes[plane * len + index] = value);
        }
        Self { len, planes }
    }
}

impl Rule {
    pub fn new(modes: &Modes) -> Self {
        let (ball, min_size) = (&modes.lattice.ball, modes.settings.min_size());
        let color = (LINK_SLOPE / (min_size as f64).sqrt()).clamp(LINK_COLOR.0, LINK_COLOR.1) * ball.radius;
        let space = (LINK_SPACE * ball.radius).max(2.0 * f64::from(ball.pitch));
        Self {
            min_size: min_size as u64,
            pitch: ball.pitch.into(),
            color: color * color,
            noise: (LINK_NOISE.1 * ball.radius).powi(2),
            space: space * space,
        }
    }

    /// Fills `out` with the strengths between `a[i]` and `b[i + skip]`, which lies one pixel further
    /// along `axis`. A strength is the squared colour distance of the modes, to 7 significant bits.
    #[inline(always)]
    pub(super) fn strengths(&self, a: &Line, b: &Line, skip: usize, axis: usize, out: &mut [u16]) {
        const BATCH: usize = 128;
        let mut step = [0.0; 2];
        step[axis] = self.pitch;
        for (batch, out) in out.chunks_mut(BATCH).enumerate() {
            let (start, len) = (batch * BATCH, out.len());
            let [mut space, mut own, mut color] = [[0.0; BATCH]; 3];
            for plane in 0..a.planes.len() / a.len {
                let (sums, step) = match plane {
                    0 | 1 => (&mut space, step[plane]),
                    _ => (if plane % 2 == 0 { &mut own } else { &mut color }, 0.0),
                };
                let (a, b) = (
                    &a.planes[plane * a.len + start..][..len],
                    &b.planes[plane * b.len + start + skip..][..len],
                );
                for ((sum, a), b) in sums.iter_mut().zip(a).zip(b) {
                    *sum += (b - a + step) * (b - a + step);
                }
            }
            for (((out, space), own), color) in out.iter_mut().zip(&space).zip(&own).zip(&color) {
                let is_noise = (*color <= self.noise) & (*color <= *own * (LINK_NOISE.0 * LINK_NOISE.0));
                // Equal pixels always link, so an area of one flat colour is never split.
                let linked = (*own == 0.0) | (((*color <= self.color) | is_noise) & (*space <= self.space));
                let strength =
                    if linked { 0 } else { (((*color as f32 + 1.0).to_bits() >> 17) - (126 << 6)) as u16 };
                *out = if space.is_nan() { NO_CONTACT } else { strength };
            }
        }
    }
}
