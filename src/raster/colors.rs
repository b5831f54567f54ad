//! An image as the method sees it: the bands that count, in one colour space, and the valid pixels.

use std::sync::Arc;

use super::color::{self, LINEAR, LINEAR_8};
use super::{Overshoot, Raster, Rect, SampleType, Samples, Space, Stored, check_shape, each_type};
use crate::error::{Result, ensure};

#[derive(Debug, Clone)]
pub(crate) struct Colors {
    pub raster: Raster,
    pub space: Space,
    /// The bands that count, from 0.
    pub bands: Vec<usize>,
    /// `None` when every pixel has data.
    pub valid: Option<Arc<Vec<bool>>>,
}

impl Colors {
    pub fn new(raster: Raster, space: Option<Space>, chosen: Option<&[usize]>) -> Result<Self> {
        check_shape(raster.width, raster.height, raster.bands)?;
        let bands = chosen.map_or_else(|| (0..raster.bands).collect(), <[usize]>::to_vec);
        if let Some(last) = bands.iter().max() {
            let count = raster.bands;
            ensure!(
                *last < count,
                InvalidOption,
                "bands names band {}, and the image has {count}",
                last + 1
            );
        }
        let valid = raster.validity(&bands).map(Arc::new);
        let mut colors = Self {
            raster,
            space: Space::Raw,
            bands,
            valid,
        };
        let has_white = colors.raster.metadata.white.is_some();
        colors.space = match space {
            Some(Space::Raw) => Space::Raw,
            Some(space) => {
                ensure!(
                    colors.could_be_srgb(),
                    InvalidOption,
                    "space {space} needs 1 or 3 bands of unsigned 8-bit or 16-bit samples, or of floats \
                     from 0 to 1; give the value of white, choose bands, or use space raw"
                );
                space
            }
            None if (chosen.is_none() || has_white) && colors.is_photo() => Space::Lab,
            None => Space::Raw,
        };
        Ok(colors)
    }

    /// Whether the bands are a photo's without being told so.
    pub fn is_photo(&self) -> bool {
        if self.raster.metadata.white.is_some() {
            return self.could_be_srgb();
        }
        let is_colour = self.raster.is_rgb() && matches!(self.channels(), 1 | 3);
        match self.raster.sample_type() {
            SampleType::U8 => is_colour || self.raster.bands == 1,
            SampleType::U16 => is_colour,
            sample_type => sample_type.is_float() && is_colour && self.overshoot().is_slight(),
        }
    }

    fn could_be_srgb(&self) -> bool {
        let sample_type = self.raster.sample_type();
        let has_white = self.raster.metadata.white.is_some()
            || matches!(sample_type, SampleType::U8 | SampleType::U16);
        matches!(self.channels(), 1 | 3)
            && (has_white || sample_type.is_float() && self.overshoot().is_near())
    }

    pub fn overshoot(&self) -> Overshoot {
        Overshoot::of_image(
            &self.raster,
            &self.bands,
            self.valid.as_ref().map(|valid| valid.as_slice()),
        )
    }

    /// The number of coordinates in a colour. Grey has lightness alone.
    pub fn channels(&self) -> usize {
        self.bands.len()
    }

    #[inline]
    pub fn is_valid(&self, pixel: usize) -> bool {
        self.valid.as_ref().is_none_or(|valid| valid[pixel])
    }

    pub fn valid_count(&self) -> usize {
        self.valid.as_ref().map_or(self.raster.pixels(), |valid| {
            valid.iter().filter(|&&valid| valid).count()
        })
    }

    /// Whether any two pixels with data differ in a band that counts.
    pub fn has_several_colors(&self) -> bool {
        let raster = &self.raster;
        let color = |pixel: usize| {
            self.bands
                .iter()
                .map(move |band| raster.samples.get(pixel * raster.bands + band))
        };
        let mut valid = (0..raster.pixels()).filter(|&pixel| self.is_valid(pixel));
        valid
            .next()
            .is_some_and(|first| valid.any(|pixel| color(pixel).ne(color(first))))
    }

    pub fn crop(self, area: &Rect) -> Self {
        if area.pixels() == self.raster.pixels() {
            return self;
        }
        let size = [self.raster.width, self.raster.height];
        let valid = self.valid.map(|valid| Arc::new(area.cut(&valid, size)));
        Self {
            raster: self.raster.crop(area),
            valid,
            ..self
        }
    }

    /// Reads consecutive pixels from `first` on into `out`: all of one channel, then all of the
    /// next. What it gives for a pixel with no data means nothing.
    #[inline(always)]
    pub fn read(&self, first: usize, out: &mut [f64]) {
        let len = out.len() / self.channels();
        let stride = self.raster.bands;
        for (plane, band) in out.chunks_exact_mut(len).zip(&self.bands) {
            let start = first * stride + band;
            match (self.space, &*self.raster.samples) {
                (Space::Raw, samples) => {
                    each_type!(samples, all => gather(&all[start..], stride, plane, Stored::to_f64))
                }
                (_, Samples::U8(all)) if self.raster.white() == f64::from(u8::MAX) => {
                    let table = &*LINEAR_8;
                    gather(&all[start..], stride, plane, |value| {
                        table[usize::from(value)].into()
                    });
                }
                (_, samples) => {
                    let table = &*LINEAR;
                    let scale = f64::from(u16::MAX) / self.raster.white();
                    let light =
                        |value: f64| f64::from(table[usize::from(u16::nearest(value * scale))]);
                    each_type!(samples, all => gather(&all[start..], stride, plane, |value| light(value.to_f64())));
                }
            }
        }
        match (self.space, self.channels()) {
            (Space::Raw, _) => {}
            (_, 1) => {
                for value in out {
                    *value = color::lightness(*value as f32).into();
                }
            }
            (Space::Luv, _) => convert(out, color::luv),
            (Space::Lab, _) => convert(out, color::lab),
        }
    }
}

/// Fills `out` with every `stride`th value, converted.
#[inline(always)]
fn gather<T: Copy>(values: &[T], stride: usize, out: &mut [f64], convert: impl Fn(T) -> f64) {
    // Constant strides let the loop vectorise.
    match stride {
        1 => gather_every(values, 1, out, convert),
        3 => gather_every(values, 3, out, convert),
        4 => gather_every(values, 4, out, convert),
        _ => gather_every(values, stride, out, convert),
    }
}

#[inline(always)]
fn gather_every<T: Copy>(values: &[T], stride: usize, out: &mut [f64], convert: impl Fn(T) -> f64) {
    // The last value may be the image's last, with no whole pixel after it.
    let Some((last, out)) = out.split_last_mut() else {
        return;
    };
    *last = convert(values[out.len() * stride]);
    for (out, pixel) in out.iter_mut().zip(values.chunks_exact(stride)) {
        *out = convert(pixel[0]);
    }
}

/// Converts three planes of linear light, in place.
#[inline(always)]
fn convert(planes: &mut [f64], from_light: impl Fn([f32; 3]) -> [f32; 3]) {
    let (red, rest) = planes.split_at_mut(planes.len() / 3);
    let (green, blue) = rest.split_at_mut(red.len());
    for ((r, g), b) in red.iter_mut().zip(green).zip(blue) {
        let [first, second, third] = from_light([*r as f32, *g as f32, *b as f32]);
        *r = first.into();
        *g = second.into();
        *b = third.into();
    }
}
