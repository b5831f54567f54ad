//! Computes a frame's results by updating those of the previous frame where the image has changed.

use super::change::{Change, MIN_REACH};
use super::regions::LabelUpdate;
use super::state::CarriedState;
use super::tracks::Tracks;
use super::zone::{SQUARE, Zone, dilated};
use crate::describe::Regions;
use crate::error::Result;
use crate::parallel;
use crate::raster::{Grid, Raster, Rect, Samples, Stored, each_type};
use crate::regions::Labels;

/// Distance, in squares of 8×8 pixels, within which curved borders are redrawn around a pixel whose
/// palette entry has changed since the previous frame. A larger value lets more curves move. Two
/// squares is the width over which [`Zone::blend`] fades fresh results out.
const CURVE_REACH: usize = 2;

/// Everything that a frame inherits from the earlier frames of its clip.
pub(crate) struct Past {
    /// How the frame differs from the previous one, or `None` if it is the first of a scene.
    pub change: Option<Change>,
    /// The previous frame's results.
    pub carried_state: CarriedState,
    /// Number of track numbers that earlier frames have used up. A track number identifies one
    /// region across frames.
    pub tracks: i64,
}

/// A function that computes a fresh result for one rectangle of the frame.
type ComputeArea<'a, T> = &'a (dyn Fn(&Rect) -> Result<T> + Sync);

/// Calls `compute` in parallel on each of the rectangles that `zone` lists for computing again, and
/// returns the results in order.
fn in_each_area<T: Send>(zone: &Zone, compute: ComputeArea<T>) -> Result<Vec<T>> {
    parallel::map(zone.areas.len(), &|index| compute(&zone.areas[index]))
        .into_iter()
        .collect()
}

impl Past {
    /// Returns how this frame differs from the previous one, with that frame's regions and their
    /// track numbers. Returns `None` if the scene is new or those regions were never computed.
    fn regions(&self) -> Option<(&Change, &Regions, &Tracks)> {
        let (regions, tracks) = self.carried_state.regions.get()?;
        Some((self.change.as_ref()?, regions, tracks))
    }

    /// Returns whether fresh results are computed in more than one rectangle of the frame.
    pub fn has_several_areas(&self) -> bool {
        (self.change.as_ref()).is_some_and(|change| change.zone.areas.len() > 1)
    }

    /// Returns the labels of `image`: the previous frame's, updated with what `segment` finds in the
    /// areas that changed. Returns `None` if there are no previous labels to update.
    pub fn labels(
        &self,
        image: &Raster,
        min_size: usize,
        segment: ComputeArea<Labels>,
    ) -> Result<Option<Labels>> {
        let Some((change, old, _)) = self.regions() else {
            return Ok(None);
        };
        let mut update = LabelUpdate::new(image, change, old, min_size);
        if let Some((uncovered, backdrop)) = &change.uncovered
            && let Some((backdrop, _)) = backdrop.regions.get()
        {
            for area in &uncovered.areas {
                let restored = backdrop.labels().crop(area).pieces();
                update.merge(area, &uncovered.squares, &restored)?;
            }
        }
        let zone = &change.zone;
        for (area, fresh) in zone.areas.iter().zip(in_each_area(zone, segment)?) {
            update.merge(area, &zone.squares, &fresh)?;
        }
        Ok(Some(update.finish()))
    }

    /// Returns a track number for each of this frame's `regions`. Within a scene, a region that
    /// matches one of the previous frame keeps its number, and the others get new ones.
    pub fn tracks(&self, regions: &Regions) -> Tracks {
        match self.regions() {
            Some((change, old, tracks)) => {
                tracks.continued(old, regions, (change.shift, change.gain), &change.scale)
            }
            None => Tracks::new(regions.labels(), self.tracks),
        }
    }

    /// Returns the palette entry that each of `regions` had in the previous frame, starting with
    /// label 1. A region that a passing object has uncovered gets the entry it had before it was
    /// hidden. The entry is 0 for a region that had none.
    pub fn inks(&self, regions: &Regions, tracks: &Tracks) -> Vec<usize> {
        let entry = |state: &CarriedState, label: usize| {
            state.inks.get()?.get(label.checked_sub(1)?).copied()
        };
        let previous_entry = |&source: &usize| entry(&self.carried_state, source).unwrap_or(0);
        let mut entries = Vec::from_iter(tracks.sources.iter().map(previous_entry));
        if let Some(change) = &self.change
            && let Some((uncovered, backdrop)) = &change.uncovered
            && let Some((old, old_tracks)) = backdrop.regions.get()
        {
            for area in &uncovered.areas {
                let pairs = old_tracks.same_regions(old.labels(), tracks, regions.labels(), area);
                for [old_label, label] in pairs {
                    entries[label] = entry(backdrop, old_label).unwrap_or(entries[label]);
                }
            }
        }
        entries.split_off(1)
    }

    /// Returns the samples of the smoothed `image`: the previous frame's, blended with what `smooth`
    /// gives in the areas that changed. Returns `None` if there are no previous samples to reuse.
    pub fn smoothed(&self, image: &Raster, smooth: ComputeArea<Raster>) -> Result<Option<Samples>> {
        let known = self.change.as_ref().zip(self.carried_state.smoothed.get());
        // Modes do not scale with the light, so none can be reused during a fade.
        let Some((change, old)) = known.filter(|(change, _)| change.gain == 1.0) else {
            return Ok(None);
        };
        let mut samples = change.moved_samples(old);
        if let Some((uncovered, backdrop)) = &change.uncovered
            && let Some(backdrop) = backdrop.smoothed.get()
        {
            // The backdrop must reach under the rim of the changed zone. If both faded out along
            // one line, the previous frame would show through there.
            let rim =
                dilated(&uncovered.squares, MIN_REACH).zip(&change.zone.squares, |a, b| a & b);
            let restored = Zone {
                squares: uncovered.squares.zip(&rim, |a, b| a | b),
                areas: uncovered.areas.clone(),
            };
            let crops = in_each_area(&restored, &|area| Ok(backdrop.crop(area)))?;
            restored.blend(&mut samples, image.width(), &crops);
        }
        let fresh = in_each_area(&change.zone, smooth)?;
        change.zone.blend(&mut samples, image.width(), &fresh);
        // Bands such as alpha are neither filtered nor compared, so the old ones may be stale.
        for band in (0..image.bands()).filter(|&band| !change.scale.has_band(band)) {
            each_type!(&mut samples, values => copy_band(values, image, band));
        }
        Ok(Some(samples))
    }

    /// Returns the samples of the painted image with curved borders. `entries` holds each pixel's
    /// palette entry, and `paints` the palette's fitted colours.
    ///
    /// `draw` is called only around pixels whose entry has changed, so all other borders keep their
    /// curves. Returns `None` if the previous frame was not drawn, or was drawn in other colours.
    pub fn drawn(
        &self,
        entries: &Labels,
        paints: &[f64],
        draw: ComputeArea<Raster>,
    ) -> Result<Option<Samples>> {
        let known = self.change.as_ref().zip(self.carried_state.drawn.get());
        let Some((change, old)) = known.filter(|(_, old)| old.paints == paints) else {
            return Ok(None);
        };
        let size = [entries.width(), entries.height()];
        let old_entries = change.moved(old.entries.as_slice(), size);
        let mut differs = Grid::filled(size.map(|len| len.div_ceil(SQUARE)), false);
        let rows = old_entries.chunks_exact(size[0]).enumerate();
        for (y, old_row) in rows.filter(|&(y, old_row)| old_row != entries.row(y)) {
            let squares = old_row.chunks(SQUARE).zip(entries.row(y).chunks(SQUARE));
            for (column, (old, new)) in squares.enumerate() {
                differs[[column, y / SQUARE]] |= old != new;
            }
        }
        let zone = Zone::new(dilated(&differs, CURVE_REACH), size);
        let mut samples = change.moved_samples(&old.picture);
        zone.blend(&mut samples, size[0], &in_each_area(&zone, draw)?);
        Ok(Some(samples))
    }
}

/// Copies one band of `image` into `values`, which are interleaved samples of the same shape.
fn copy_band<T: Stored>(values: &mut [T], image: &Raster, band: usize) {
    let pairs = values
        .iter_mut()
        .zip(T::unwrap(&image.samples).unwrap_or_default());
    for (value, source) in pairs.skip(band).step_by(image.bands()) {
        *value = *source;
    }
}
