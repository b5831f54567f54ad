//! Converts frames of any sample type to floats on one scale, so that they can be compared.

use crate::parallel;
use crate::raster::{Colors, Grid, Space, Stored, with_type};

/// Scale on which the frames of a video are compared: black to white is this many units along each
/// band of a photo. A larger value makes smaller differences count as changes. It was set by hand,
/// so that a unit is about 21 grey levels of 255.
pub(super) const UNITS_PER_WHITE: f64 = 12.0;
/// The value given to a pixel with no data when frames are compared. It is far from every colour,
/// so a pixel that gains or loses its data counts as changed.
const NO_DATA: f32 = -1e3;

/// The conversion from samples to the units in which frames are compared. One unit is about the
/// least colour difference between two regions: a fixed fraction of white in a photo, and the
/// filter's range in raw data.
#[derive(Debug, Clone)]
pub(super) struct UnitScale {
    /// The offset and factor that convert samples for comparison, for each band that the filter
    /// uses.
    channels: Vec<BandScale>,
    /// Whether the samples are a photo's colours rather than raw measurements.
    pub is_photo: bool,
}

/// The conversion of one band's samples to the units in which frames are compared: `(sample −
/// origin) × units_per_sample`.
#[derive(Debug, Clone, Copy)]
struct BandScale {
    band: usize,
    origin: f64,
    units_per_sample: f64,
}

impl UnitScale {
    /// Chooses from a scene's first frame how its samples are scaled for comparing frames.
    /// `range_of` returns the filter's range (its radius in colour) for a channel, and is used for
    /// raw data only.
    pub fn new(colors: &Colors, range_of: impl Fn(usize) -> f64) -> Self {
        let is_photo = colors.space != Space::Raw;
        let width = colors.width();
        let first = (0..width * colors.height()).find(|&pixel| colors.is_valid(pixel));
        // Measurements may lie so far from 0 that 32-bit floats could not tell them apart.
        let first_sample =
            |band| first.map(|at| colors.frame.sample([at % width, at / width], band));
        let of_band = |(channel, &band): (usize, &usize)| {
            let (origin, units_per_sample) = match is_photo {
                true => (0.0, UNITS_PER_WHITE / colors.white),
                false => (first_sample(band).unwrap_or(0.0), range_of(channel).recip()),
            };
            BandScale {
                band,
                origin,
                units_per_sample,
            }
        };
        Self {
            channels: colors.bands.iter().enumerate().map(of_band).collect(),
            is_photo,
        }
    }

    /// Returns whether the image's `band` is one of those that are filtered and compared.
    pub fn has_band(&self, band: usize) -> bool {
        self.channels.iter().any(|scale| scale.band == band)
    }

    /// Returns the Euclidean distance between two colours, scaled so that 1 is about the least
    /// difference between two regions. Each colour has one sample for every band of the image.
    pub fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let along = |scale: &BandScale| (a[scale.band] - b[scale.band]) * scale.units_per_sample;
        let squares = self.channels.iter().map(|scale| along(scale).powi(2));
        squares.sum::<f64>().sqrt()
    }
}

/// A frame as floats for comparison with other frames, scaled so that 1 is about the least colour
/// difference between two regions.
#[derive(Clone)]
pub(super) struct Levels {
    /// The scaled samples, interleaved by row: each row of the image takes one grid row for each
    /// channel.
    pub rows: Grid<f32>,
    /// Number of bands that are compared.
    pub channels: usize,
}

impl Levels {
    /// Converts a frame's samples to floats by `scale`, for comparison with other frames. The
    /// result is stored in `buffer`, whose old contents do not matter.
    pub fn read(colors: &Colors, scale: &UnitScale, mut buffer: Vec<f32>) -> Self {
        #[inline(always)]
        fn convert<T: Stored>(samples: &[T], stride: usize, scale: BandScale, out: &mut [f32]) {
            for (out, pixel) in out.iter_mut().zip(samples.chunks_exact(stride)) {
                let sample = pixel[scale.band].to_f64();
                *out = ((sample - scale.origin) * scale.units_per_sample) as f32;
            }
        }
        let (width, channels) = (colors.width(), colors.channels());
        let stride = colors.frame.shape.channels;
        buffer.resize(width * colors.height() * channels, 0.0);
        parallel::for_chunks(&mut buffer, width, |index, row| {
            let (y, band) = (index / channels, scale.channels[index % channels]);
            with_type!(colors.sample_type(), T => convert(colors.frame.row::<T>(y), stride, band, row));
            if let Some(valid) = &colors.valid {
                let pixels = row.iter_mut().zip(&valid[y * width..]);
                for (level, _) in pixels.filter(|(_, is_valid)| !**is_valid) {
                    *level = NO_DATA;
                }
            }
        });
        Self {
            rows: Grid::new(width, buffer),
            channels,
        }
    }

    /// Returns the frame's width and height in pixels.
    pub fn size(&self) -> [usize; 2] {
        [self.rows.width, self.rows.size()[1] / self.channels]
    }

    /// Returns the scaled samples of one `channel` in row `y` of the frame.
    pub fn row(&self, y: usize, channel: usize) -> &[f32] {
        self.rows.row(y * self.channels + channel)
    }
}
