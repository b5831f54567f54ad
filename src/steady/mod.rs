//! Results that stand still where a clip does.
//!
//! A [`Watcher`] finds the camera's shift and what else has changed. Only there is a frame filtered.
//! Its modes are blended into the last frame's, and its [`regions`] mend those of the last frame,
//! whose [`tracks`] they then take over. Where a thing has passed a camera that stands still, the
//! results of an earlier frame, the backdrop, come back in the same way.

mod change;
mod compare;
mod levels;
mod regions;
mod tracks;
mod zone;

pub(crate) use change::{Change, Watcher};
pub(crate) use tracks::Tracks;

use crate::describe::Regions;
use crate::error::Result;
use crate::parallel;
use crate::raster::{Grid, Raster, Rect, Samples, Stored, each_type};
use crate::regions::Labels;
use crate::stage::Stage;
use change::LEAST_REACH;
use regions::Mending;
use zone::{SQUARE, Zone, widened};

/// In squares: a curve is drawn again so far around any pixel that has changed its ink.
const CURVE_REACH: usize = 2;

/// What a frame leaves to the next, as far as it was computed.
#[derive(Clone, Default)]
pub(crate) struct CarriedState {
    pub smoothed: Stage<Raster>,
    pub regions: Stage<(Regions, Tracks)>,
    /// Each region's entry, from label 1 on.
    pub inks: Stage<Vec<usize>>,
    pub drawn: Stage<Drawn>,
}

/// A picture with curves, and what it was drawn from.
pub(crate) struct Drawn {
    pub picture: Raster,
    /// Of each pixel's ink.
    pub entries: Labels,
    /// The inks, if they were fitted.
    pub paints: Vec<f64>,
}

/// What a frame starts from.
pub(crate) struct Past {
    /// `None` for the first frame of a scene.
    pub change: Option<Change>,
    pub carried_state: CarriedState,
    /// The numbers that earlier frames have given out.
    pub tracks: i64,
}

/// Finds a result of one area afresh.
type Find<'a, T> = &'a (dyn Fn(&Rect) -> Result<T> + Sync);

fn in_each_area<T: Send>(zone: &Zone, find: Find<T>) -> Result<Vec<T>> {
    parallel::map(zone.areas.len(), &|index| find(&zone.areas[index]))
        .into_iter()
        .collect()
}

impl Past {
    fn regions(&self) -> Option<(&Change, &Regions, &Tracks)> {
        let (regions, tracks) = self.carried_state.regions.get()?;
        Some((self.change.as_ref()?, regions, tracks))
    }

    /// `None` if there are no old ones.
    pub fn labels(
        &self,
        image: &Raster,
        min_size: usize,
        find: Find<Labels>,
    ) -> Result<Option<Labels>> {
        let Some((change, old, _)) = self.regions() else {
            return Ok(None);
        };
        let mut mending = Mending::new(image, change, old, min_size);
        if let Some((uncovered, backdrop)) = &change.uncovered
            && let Some((backdrop, _)) = backdrop.regions.get()
        {
            for area in &uncovered.areas {
                mending.mend(
                    area,
                    &uncovered.squares,
                    &backdrop.labels().crop(area).pieces(),
                )?;
            }
        }
        for (area, fresh) in change
            .zone
            .areas
            .iter()
            .zip(in_each_area(&change.zone, find)?)
        {
            mending.mend(area, &change.zone.squares, &fresh)?;
        }
        Ok(Some(mending.finish()))
    }

    pub fn tracks(&self, new: &Regions) -> Tracks {
        match self.regions() {
            Some((change, old, tracks)) => tracks.followed(old, new, change),
            None => Tracks::new(new.labels(), self.tracks),
        }
    }

    /// For each of the `regions` from label 1 on, the entry of the ink that it had, or 0.
    pub fn inks(&self, regions: &Regions, tracks: &Tracks) -> Vec<usize> {
        let entry = |carried_state: &CarriedState, label: usize| {
            carried_state
                .inks
                .get()?
                .get(label.checked_sub(1)?)
                .copied()
        };
        let mut entries = Vec::from_iter(
            tracks
                .sources
                .iter()
                .map(|&source| entry(&self.carried_state, source).unwrap_or(0)),
        );
        if let Some((uncovered, backdrop)) =
            self.change.as_ref().and_then(|own| own.uncovered.as_ref())
            && let Some((old, old_tracks)) = backdrop.regions.get()
        {
            for area in &uncovered.areas {
                for [before, label] in
                    old_tracks.same_regions(old.labels(), tracks, regions.labels(), area)
                {
                    entries[label] = entry(backdrop, before).unwrap_or(entries[label]);
                }
            }
        }
        entries.split_off(1)
    }

    /// The samples of the smoothed picture. `None` if there are no old ones.
    pub fn smoothed(&self, image: &Raster, smooth: Find<Raster>) -> Result<Option<Samples>> {
        let known = self.change.as_ref().zip(self.carried_state.smoothed.get());
        // In other light the modes are others.
        let Some((change, old)) = known.filter(|(change, _)| change.gain == 1.0) else {
            return Ok(None);
        };
        let mut samples = change.moved_samples(old);
        if let Some((uncovered, backdrop)) = &change.uncovered
            && let Some(backdrop) = backdrop.smoothed.get()
        {
            // It reaches under the edge of what has changed. If both faded out there, the last frame would show.
            let edge =
                widened(&uncovered.squares, LEAST_REACH).zip(&change.zone.squares, |a, b| a & b);
            let uncovered = &Zone {
                squares: uncovered.squares.zip(&edge, |a, b| a | b),
                areas: uncovered.areas.clone(),
            };
            uncovered.blend(
                &mut samples,
                image.width(),
                &in_each_area(uncovered, &|area| Ok(backdrop.crop(area)))?,
            );
        }
        change.zone.blend(
            &mut samples,
            image.width(),
            &in_each_area(&change.zone, smooth)?,
        );
        for band in
            (0..image.bands()).filter(|band| change.scale.bands.iter().all(|own| own.0 != *band))
        {
            each_type!(&mut samples, values => copy_band(values, image, band));
        }
        Ok(Some(samples))
    }

    /// The samples of the picture with curves, whose pixels have these `entries`. A border whose pixels
    /// are the same keeps its curve. `None` if there are no old ones in these `paints`.
    pub fn drawn(
        &self,
        entries: &Labels,
        paints: &[f64],
        draw: Find<Raster>,
    ) -> Result<Option<Samples>> {
        let known = self.change.as_ref().zip(self.carried_state.drawn.get());
        let Some((change, old)) = known.filter(|(_, old)| old.paints == paints) else {
            return Ok(None);
        };
        let size = [entries.width(), entries.height()];
        let before = change.moved(old.entries.as_slice(), size);
        let mut differs = Grid::filled(size.map(|len| len.div_ceil(SQUARE)), false);
        for (y, row) in before
            .chunks_exact(size[0])
            .enumerate()
            .filter(|&(y, row)| row != entries.row(y))
        {
            for (x, (old, new)) in row
                .chunks(SQUARE)
                .zip(entries.row(y).chunks(SQUARE))
                .enumerate()
            {
                differs[[x, y / SQUARE]] |= old != new;
            }
        }
        let (zone, mut samples) = (
            Zone::new(widened(&differs, CURVE_REACH), size),
            change.moved_samples(&old.picture),
        );
        zone.blend(&mut samples, size[0], &in_each_area(&zone, draw)?);
        Ok(Some(samples))
    }
}

fn copy_band<T: Stored>(values: &mut [T], image: &Raster, band: usize) {
    let own = T::unwrap(&image.samples).unwrap_or_default();
    for (value, own) in values.iter_mut().zip(own).skip(band).step_by(image.bands()) {
        *value = *own;
    }
}
