//! How much each part of a picture matters to a viewer.
//!
//! Importance is 1 in the background. It rises on the [`saliency`] subject, on skin and fur, on
//! small marks such as lettering, and most of all in the areas that the user names. It weights the
//! error in colour wherever a picture is simplified. All of it is judged on a thumbnail.

mod cues;
mod saliency;

use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;

use crate::error::Result;
use crate::filter::ModeField;
use crate::parallel;
use crate::raster::{Colors, Map, Raster, Rect, Space, Stored, blend, each_type};
use crate::regions::{Labels, RunRows};

/// The longer side, in pixels, of the thumbnail on which importance is judged. Lettering as small
/// as a hundredth of that side is found.
const THUMBNAIL_SIDE: NonZero<usize> = NonZero::new(800).unwrap();
/// Largest side, in pixels, of the copy on which saliency and skin are detected. The thumbnail is
/// halved until it fits.
const COARSE_SIDE: usize = 256;

// The gains below were fitted on the faces of `docs/quality.md`. Larger ones give faces less error,
// and posters more shapes.

/// Importance that is added to a pixel of the salient subject. A background pixel has importance 1.
const SALIENCY_GAIN: f32 = 2.0;
/// Importance that is added to a pixel of skin or fur. A background pixel has importance 1.
const SKIN_GAIN: f32 = 7.0;
/// Further importance that is added to a pixel of skin or fur if it belongs to the salient subject.
/// A background pixel has importance 1.
const SALIENT_SKIN_GAIN: f32 = 12.0;
/// Importance that is added to a pixel in an area that the user marks as important, in place of
/// what saliency and skin would add. A background pixel has importance 1.
const NAMED_GAIN: f32 = 26.0;
/// The fraction by which the importance from saliency, skin or a user's marking rises on a small,
/// contrasting feature, such as an eye.
const FEATURE_BONUS: f32 = 0.7;
/// Importance that is added to a small, contrasting feature on an untextured surround, such as
/// lettering, anywhere in the picture. A background pixel has importance 1.
const MARK_GAIN: f32 = 7.0;

/// Ratio of the picture's side (the square root of its area) to the sigma of the Gaussian blur that
/// softens the edge of an area that the user marks as important. Chosen by eye.
const SIDE_PER_NAMED_BLUR: f32 = 150.0;
/// Ratio of the picture's side (the square root of its area) to the sigma of the Gaussian blur that
/// smooths the saliency map. Chosen by eye.
const SIDE_PER_SALIENCY_BLUR: f32 = 100.0;
/// Ratio of the picture's side (the square root of its area) to the sigma of the wide Gaussian blur
/// that spreads saliency from a body to its face. Chosen by eye.
const SIDE_PER_BODY_BLUR: f32 = 30.0;
/// Rate of the moving average that steadies the importance of saliency and skin in a video: the
/// weight of the newest frame. A larger value follows a moving subject sooner, and flickers more.
/// Set by hand.
const CHANGE_PER_FRAME: f32 = 0.2;
/// The importances between which the output fades from the fully smoothed image to a less smoothed
/// one that keeps detail. A background pixel has importance 1, and saliency alone reaches 3. Chosen by
/// eye.
const BLEND_SPAN: [f32; 2] = [3.0, 14.0];
/// Side, in pixels, of the squares in which the less smoothed image is either computed or left out.
/// Smaller squares leave out more, and have more overhead. Set by hand.
const BLEND_TILE: usize = 32;

/// How much each pixel of an image matters to a viewer, as a weight on its error in colour. It is 1
/// in the background, and higher on the subject, faces and lettering. Clones share their data.
#[derive(Clone)]
pub(crate) struct Importance {
    /// The importance of each pixel of a thumbnail of the image.
    map: Arc<Map>,
    /// The importance that saliency and skin add, at a coarser resolution than the thumbnail's. It
    /// is kept so that the next frame of a video can be averaged with it.
    subject: Arc<Map>,
    /// The factors that convert the image's x and y coordinates to those of the thumbnail in `map`.
    scale: [f32; 2],
    /// The column and row of this image's top left pixel within the image whose importance was
    /// computed. It is zero unless this is a crop.
    origin: [usize; 2],
}

impl Importance {
    /// Computes how much each pixel of `image` matters to a viewer, as it looks with `bands`
    /// displayed. `is_named` tells whether the user marked the pixel at a column and row as
    /// important, if the user marked any. In a video, `earlier` is the result for the frame before.
    pub fn new(
        image: &Raster,
        bands: &[usize],
        is_named: Option<&dyn Fn([usize; 2]) -> bool>,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let lab = thumbnail(image, bands)?;
        let size = lab[0].size();
        let (mut subject, (features, calm)) = rayon::join(
            || subject(&lab),
            || rayon::join(|| cues::features(&lab), || cues::calm(&lab)),
        );
        if let Some(earlier) = earlier.filter(|earlier| earlier.subject.size() == subject.size()) {
            subject = earlier
                .subject
                .zip(&subject, |old, new| old + CHANGE_PER_FRAME * (new - old));
        }

        let image_size = [image.width(), image.height()];
        let named = is_named.map_or_else(
            || Map::filled(size, 0.0),
            |is_named| {
                let named = lab[0].each(|cell| f32::from(is_named(scaled(cell, size, image_size))));
                named.blur(side_of(&named) / SIDE_PER_NAMED_BLUR)
            },
        );
        let [columns, rows] = [0, 1].map(|axis| {
            let to_coarse = subject.size()[axis] as f32 / size[axis] as f32;
            Vec::from_iter((0..size[axis]).map(|cell| (cell as f32 + 0.5) * to_coarse))
        });
        let of_subject = (subject.at_crossings(&columns, &rows))
            .zip(&named, |subject, named| subject.max(NAMED_GAIN * named))
            .zip(&features, |gain, feature| {
                gain * (1.0 + FEATURE_BONUS * feature)
            });
        let of_marks = features.zip(&calm, |feature, calm| MARK_GAIN * feature * calm);
        let map = of_subject.zip(&of_marks, |subject, mark| 1.0 + subject.max(mark));
        Ok(Self {
            map: Arc::new(map),
            subject: Arc::new(subject),
            scale: [0, 1].map(|axis| size[axis] as f32 / image_size[axis] as f32),
            origin: [0, 0],
        })
    }

    /// Returns the importance for the crop `area` of the image.
    pub fn cropped(&self, area: &Rect) -> Self {
        Self {
            origin: [
                self.origin[0] + area.columns.start,
                self.origin[1] + area.rows.start,
            ],
            ..self.clone()
        }
    }

    /// Returns the position along one `axis` of the thumbnail at which the centre of `pixel` lies,
    /// in a copy of the image that is reduced by `zoom`.
    #[inline(always)]
    fn position(&self, axis: usize, pixel: usize, zoom: usize) -> f32 {
        ((pixel as f32 + 0.5) * zoom as f32 + self.origin[axis] as f32) * self.scale[axis]
    }

    /// Returns the importance at each crossing of these `columns` and `rows`, in a copy of the image
    /// that is reduced by `zoom`.
    pub fn on_grid(&self, columns: &[usize], rows: &[usize], zoom: usize) -> Map {
        let positions = |axis: usize, pixels: &[usize]| {
            Vec::from_iter(pixels.iter().map(|&pixel| self.position(axis, pixel, zoom)))
        };
        self.map
            .at_crossings(&positions(0, columns), &positions(1, rows))
    }

    /// Returns the total importance of the pixels of each of `count` labels, after an entry for label
    /// 0. With no `importance`, that is their area.
    pub fn totals(importance: Option<&Self>, labels: &RunRows, count: usize) -> Vec<f64> {
        let mut totals = vec![0.0; count + 1];
        for y in 0..labels.size()[1] {
            // Importance changes slowly, so a run counts with the value at its middle.
            for (label, run) in labels.row(y) {
                let weight = importance.map_or(1.0, |importance| {
                    let x = importance.position(0, run.start.midpoint(run.end), 1);
                    importance.map.at([x, importance.position(1, y, 1)])
                });
                totals[label as usize] += run.len() as f64 * f64::from(weight);
            }
        }
        totals
    }

    /// Returns the total importance of each region's pixels, from label 1 on.
    pub fn of_regions(&self, labels: &Labels) -> Vec<f64> {
        Self::totals(Some(self), &labels.to_runs(), labels.count()).split_off(1)
    }

    /// Returns `coarse` where the importance is low, and fades into the smoothed image of `detailed`
    /// as it rises. The two must have one size and sample type. That image is computed only where
    /// it shows.
    pub fn blended(&self, mut coarse: Raster, detailed: &ModeField) -> Raster {
        let (width, bands) = (coarse.width(), coarse.bands());
        each_type!(Arc::make_mut(&mut coarse.samples), values => {
            parallel::for_chunks(values, BLEND_TILE * width * bands, |index, strip| {
                let top = index * BLEND_TILE;
                let rows = top..top + strip.len() / (width * bands);
                let (shares, spans) = self.shares_of_detail(width, rows.clone());
                for columns in spans {
                    let area = Rect { columns, rows: rows.clone() };
                    blend_area(strip, detailed, &area, &shares);
                }
            });
        });
        coarse
    }

    /// Returns how much of the detailed image shows in each pixel of some `rows` of an image of this
    /// `width`, from 0 to 1, and ranges of columns outside which none of it does.
    fn shares_of_detail(&self, width: usize, rows: Range<usize>) -> (Map, Vec<Range<usize>>) {
        let mut shares = self.on_grid(&Vec::from_iter(0..width), &Vec::from_iter(rows), 1);
        let mut is_shown = vec![false; width];
        for row in shares.values.chunks_exact_mut(width) {
            for (share, is_shown) in row.iter_mut().zip(&mut is_shown) {
                *share = cues::ramp(*share, BLEND_SPAN);
                *is_shown |= *share > 0.0;
            }
        }
        let mut spans: Vec<Range<usize>> = Vec::new();
        for (tile, start) in is_shown.chunks(BLEND_TILE).zip((0..).step_by(BLEND_TILE)) {
            match spans.last_mut() {
                _ if !tile.contains(&true) => {}
                Some(span) if span.end == start => span.end += tile.len(),
                _ => spans.push(start..start + tile.len()),
            }
        }
        (shares, spans)
    }
}

/// Blends one `area` of the smoothed image of `detailed` into `strip`, which holds the area's rows
/// at full width. `shares` has the weight of the detailed image in each pixel of the strip.
fn blend_area<T: Stored>(strip: &mut [T], detailed: &ModeField, area: &Rect, shares: &Map) {
    let bands = strip.len() / shares.values.len();
    let row_len = area.columns.len() * bands;
    let mut targets = vec![T::zeroed(); area.rows.len() * row_len];
    let rows = targets.chunks_mut(row_len).map(bytemuck::cast_slice_mut);
    detailed.smooth_area(area, &mut Vec::from_iter(rows));
    for (y, targets) in targets.chunks(row_len).enumerate() {
        let first = y * shares.width + area.columns.start;
        let samples = &mut strip[first * bands..][..row_len];
        blend(samples, targets, &shares.values[first..], bands);
    }
}

/// Returns the importance that saliency and skin colour add to each pixel of a Lab image, once that
/// has been halved until it fits [`COARSE_SIDE`].
fn subject(lab: &[Map; 3]) -> Map {
    if lab[0].size().iter().any(|&len| len > COARSE_SIDE) {
        return subject(&lab.each_ref().map(Map::halved_by_mean));
    }
    let (salient, side) = (saliency::saliency(lab), side_of(&lab[0]));
    let near = salient.blur(side / SIDE_PER_SALIENCY_BLUR);
    let wide = salient.blur(side / SIDE_PER_BODY_BLUR);
    let skin = cues::skin(lab);
    near.each(|cell| {
        SALIENCY_GAIN * near[cell] + skin[cell] * (SKIN_GAIN + SALIENT_SKIN_GAIN * wide[cell])
    })
}

/// Returns the Lab planes of a small copy of `image`, as it shows on a screen. Pixels with no data
/// are black.
fn thumbnail(image: &Raster, bands: &[usize]) -> Result<[Map; 3]> {
    // Averaging every pixel would take longer than all the rest.
    let step = image.width().max(image.height()) / (3 * THUMBNAIL_SIDE.get() / 2);
    let thinned = image.thinned(NonZero::new(step).unwrap_or(NonZero::<usize>::MIN));
    let screen = thinned.resized(THUMBNAIL_SIDE).for_screen(bands)?;
    let [width, height] = [screen.width() as usize, screen.height() as usize];
    let opaque = |&[red, green, blue, alpha]: &[u8; 4]| {
        if alpha > 0 {
            [red, green, blue]
        } else {
            [0; 3]
        }
    };
    let photo = Raster::new(
        width,
        height,
        3,
        Vec::from_iter(screen.as_chunks().0.iter().flat_map(opaque)),
    )?;
    let colors = Colors::new(&photo, Some(Space::Lab), None)?;
    let (mut planes, mut row) = (
        [0; 3].map(|_| Map::new(width, Vec::new())),
        vec![0.0; 3 * width],
    );
    for y in 0..height {
        colors.read(0, y, &mut row);
        for (plane, values) in planes.iter_mut().zip(row.chunks_exact(width)) {
            plane
                .values
                .extend(values.iter().map(|&value| value as f32));
        }
    }
    Ok(planes)
}

/// Returns the square root of the area of `map`: the geometric mean of its width and height.
fn side_of(map: &Map) -> f32 {
    (map.values.len() as f32).sqrt()
}

/// Returns the cell of a grid of size `to` that lies where `cell` does in a grid of size `from`.
pub(crate) fn scaled(cell: [usize; 2], from: [usize; 2], to: [usize; 2]) -> [usize; 2] {
    [0, 1].map(|axis| (2 * cell[axis] + 1) * to[axis] / (2 * from[axis]))
}
