//! Filtering the frames of a video, from the caller's memory into the caller's memory.

use crate::error::{Result, ensure};
use crate::filter::{ModeField, with_modes};
use crate::options::{FineMethod, Options, Preset, Settings};
use crate::pipeline::Pipeline;
use crate::raster::{Frame, FrameMut, Raster};
use crate::regions::ImageCells;
use crate::series::Series;

/// Smooths, paints or labels the frames of a video, from the caller's memory into the caller's
/// memory.
///
/// It is a [`Series`] for borrowed frames. The automatic values are chosen from the first frame and
/// then kept, so that the results do not flicker. They are chosen anew after
/// [`reset`](Self::reset), and for a frame of another size or contrast, as after a fade from black.
/// The first frame's results are those of a lone [`Pipeline`].
///
/// Plain smoothing and labelling read the frame where it lies. Every other call copies it once.
///
/// ```
/// use image::{Luma, GrayImage};
/// use modeseek::{FrameFilter, Options};
///
/// let mut filter = FrameFilter::new(Options::new().fast(true));
/// let mut smoothed = GrayImage::new(40, 30);
/// let mut labels = vec![0; 40 * 30];
/// for edge in 10..13 {
///     let frame = GrayImage::from_fn(40, 30, |x, _| Luma([if x < edge { 50 } else { 200 }]));
///     filter.smooth(&frame, &mut smoothed)?;
///     assert_eq!(smoothed, frame);
///     assert_eq!(filter.label(&frame, &mut labels)?, 2);
/// }
/// # Ok::<(), modeseek::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct FrameFilter {
    series: Series,
    /// The pipeline, with its cached results, of the last frame that was given one. It is reused if
    /// the same frame comes again.
    latest: Option<Pipeline>,
}

impl FrameFilter {
    /// Creates a filter whose automatic values will be chosen from the first frame.
    pub fn new(options: Options) -> Self {
        Self {
            series: Series::new(&options),
            latest: None,
        }
    }

    /// Writes the smoothed frame to `out`. Alpha, and pixels with no data, are copied unchanged.
    ///
    /// # Errors
    ///
    /// Fails if `out` differs from the frame in size, bands or sample type, or where
    /// [`filter`](crate::filter()) does. `out` is then left as it was.
    pub fn smooth<'a>(
        &mut self,
        frame: impl Into<Frame<'a>>,
        out: impl Into<FrameMut<'a>>,
    ) -> Result<()> {
        let (frame, out) = (frame.into(), out.into());
        out.check_fits(&frame)?;
        if self.is_plain() && self.series.options().preset != Some(Preset::Denoise) {
            return self.filter(frame, Settings::clone, |modes| modes.smooth_into(out));
        }
        out.fill_like(&frame, self.take(frame.clone())?.smoothed()?)
    }

    /// Writes the [painted](Pipeline::painted) frame to `out`.
    ///
    /// # Errors
    ///
    /// Fails where [`smooth`](Self::smooth) does, and if a palette is given but the frame is not
    /// 8-bit colour.
    pub fn paint<'a>(
        &mut self,
        frame: impl Into<Frame<'a>>,
        out: impl Into<FrameMut<'a>>,
    ) -> Result<()> {
        let (frame, out) = (frame.into(), out.into());
        out.check_fits(&frame)?;
        out.fill_like(&frame, self.take(frame.clone())?.painted()?)
    }

    /// Returns the frame's pipeline, for any other result, such as its table or its
    /// [tracks](Pipeline::tracks). The same frame twice in a row gives the same pipeline, so this
    /// may follow another call on that frame.
    ///
    /// # Errors
    ///
    /// Fails where [`Series::take`] does.
    pub fn take<'a>(&mut self, frame: impl Into<Frame<'a>>) -> Result<&Pipeline> {
        let image = self.series.options().applied_to(Raster::from(frame.into()));
        let latest = self
            .latest
            .take()
            .filter(|latest| latest.image().has_bytes_of(&image));
        let pipeline = latest.map_or_else(|| self.series.take(image), Ok)?;
        Ok(self.latest.insert(pipeline))
    }

    /// Writes the region of each pixel to `labels`, row by row and numbered as in
    /// [`Labels`](crate::Labels). Returns the number of regions.
    ///
    /// # Errors
    ///
    /// Fails unless `labels` has one element for each pixel, and where [`segment`](crate::segment)
    /// does.
    pub fn label<'a>(&mut self, frame: impl Into<Frame<'a>>, labels: &mut [u32]) -> Result<usize> {
        let frame = frame.into();
        let pixels = frame.shape.width * frame.shape.height;
        ensure!(
            labels.len() == pixels,
            InvalidInput,
            "the frame has {pixels} pixels, and there is room for {} labels; they must match",
            labels.len()
        );
        if !self.is_plain() || self.series.options().relax != Some(false) {
            let found = self.take(frame)?.labels()?;
            for (y, row) in labels.chunks_exact_mut(found.width()).enumerate() {
                found
                    .runs(y)
                    .for_each(|(label, run)| row[run].fill(label as u32));
            }
            return Ok(found.count());
        }
        let progress = self.series.options().means.progress.clone();
        self.filter(frame, Settings::for_regions, |modes| {
            ImageCells::new(modes, &progress)?.label(labels, &progress)
        })?
    }

    /// Returns the settings in use, once a frame has been seen.
    pub fn settings(&self) -> Option<&Settings> {
        self.series.settings()
    }

    /// Makes the next frame choose the automatic values anew, as after a cut to another scene.
    pub fn reset(&mut self) {
        self.latest = None;
        self.series.reset();
    }

    /// Returns whether the filter's modes alone give the smoothed frame and its labels. The frame
    /// then needs no pipeline, and is not copied.
    fn is_plain(&self) -> bool {
        let settings = self.series.options().settle_for_any_photo();
        let changes_regions =
            settings.keeps_detail() || settings.cut.is_some() || settings.paper.is_some();
        settings.method == FineMethod::MeanShift && !changes_regions && !settings.is_steady
    }

    /// Runs mean shift on `frame` without copying it, and returns what `read` makes of the modes.
    /// The settings are those that the frames share, after `adapt` has changed them.
    fn filter<T>(
        &mut self,
        frame: Frame,
        adapt: fn(&Settings) -> Settings,
        read: impl FnOnce(&ModeField) -> T,
    ) -> Result<T> {
        let colors = self.series.options().colors_of_frame(frame)?;
        let settings = self.series.settle(&colors, false)?;
        with_modes(colors, &adapt(&settings), read)
    }
}
