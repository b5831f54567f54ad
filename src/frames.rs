//! Filtering one borrowed frame after another.

use crate::error::{Result, ensure};
use crate::filter::{ModeField, with_modes};
use crate::options::auto::FrameSummary;
use crate::options::{Options, Settings};
use crate::pipeline::Pipeline;
use crate::raster::{Frame, FrameMut, FrameShape, Raster};
use crate::regions;
use crate::series::Series;

/// Smooths, paints or labels the frames of a video, from the caller's memory into the caller's memory.
///
/// What the options leave automatic is chosen from the first frame and then kept, so that results
/// do not flicker. It is chosen anew after [`reset`](Self::reset), and for a frame of another shape
/// or contrast, as after a fade from black. With the same settings, the results are those of a
/// [`Pipeline`], unless they are [steady](Options::steady).
///
/// Plain smoothing and labelling read the frame where it lies. All else copies it once.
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
    options: Options,
    /// The settings in use, and the frame that they were chosen for.
    settled: Option<(Settings, FrameShape, FrameSummary)>,
    /// For all that needs a pipeline.
    series: Series,
    latest: Option<Pipeline>,
}

impl FrameFilter {
    /// The values are chosen at the first frame.
    pub fn new(options: Options) -> Self {
        Self {
            series: Series::new(&options),
            options,
            settled: None,
            latest: None,
        }
    }

    /// Writes the smoothed frame to `out`. Alpha and pixels with no data are copied.
    ///
    /// # Errors
    ///
    /// If `out` differs from the frame in size, bands or type, or [`filter`](crate::filter()) would
    /// fail. `out` is then left as it was.
    pub fn smooth<'a>(
        &mut self,
        frame: impl Into<Frame<'a>>,
        out: impl Into<FrameMut<'a>>,
    ) -> Result<()> {
        let (frame, out) = (frame.into(), out.into());
        out.check_fits(&frame)?;
        if self.is_plain() {
            return self.filter(frame, Settings::clone, |modes| modes.smooth_into(out));
        }
        out.fill_like(&frame, self.take(frame.clone())?.smoothed()?)
    }

    /// Writes the [painted](Pipeline::painted) frame to `out`.
    ///
    /// # Errors
    ///
    /// As [`smooth`](Self::smooth). With a palette, the frame must be 8-bit colour.
    pub fn paint<'a>(
        &mut self,
        frame: impl Into<Frame<'a>>,
        out: impl Into<FrameMut<'a>>,
    ) -> Result<()> {
        let (frame, out) = (frame.into(), out.into());
        out.check_fits(&frame)?;
        out.fill_like(&frame, self.take(frame.clone())?.painted()?)
    }

    /// The frame's pipeline, for any other result, such as its table or its [tracks](Pipeline::tracks).
    /// The same frame again gives the same one, so it may follow another call.
    ///
    /// # Errors
    ///
    /// As [`Series::take`].
    pub fn take<'a>(&mut self, frame: impl Into<Frame<'a>>) -> Result<&Pipeline> {
        let image = self.options.applied_to(Raster::from(frame.into()));
        let latest = self
            .latest
            .take()
            .filter(|own| own.image().has_bytes_of(&image));
        let pipeline = latest.map_or_else(|| self.series.take(image), Ok)?;
        Ok(self.latest.insert(pipeline))
    }

    /// Writes the region of each pixel to `labels`, row by row and numbered as in
    /// [`Labels`](crate::Labels). Returns the number of regions.
    ///
    /// # Errors
    ///
    /// If there is not one label for each pixel, or [`segment`](crate::segment) would fail.
    pub fn label<'a>(&mut self, frame: impl Into<Frame<'a>>, labels: &mut [u32]) -> Result<usize> {
        let frame = frame.into();
        let pixels = frame.shape.width * frame.shape.height;
        ensure!(
            labels.len() == pixels,
            InvalidInput,
            "the frame has {pixels} pixels, and there is room for {} labels; they must match",
            labels.len()
        );
        if !self.is_plain() {
            let found = self.take(frame)?.labels()?;
            labels.copy_from_slice(found.as_slice());
            return Ok(found.count());
        }
        let progress = self.options.means.progress.clone();
        self.filter(frame, Settings::for_regions, |modes| {
            regions::label(modes, labels, &progress)
        })?
    }

    /// The settings in use, once a frame has been seen.
    pub fn settings(&self) -> Option<&Settings> {
        let own = self.settled.as_ref().map(|(settings, ..)| settings);
        own.or(self.latest.as_ref().map(Pipeline::settings))
    }

    /// Lets the next frame choose the automatic settings, as after a cut to another scene.
    pub fn reset(&mut self) {
        (self.settled, self.latest) = (None, None);
        self.series.reset();
    }

    /// Whether the filter and the regions alone give its results.
    fn is_plain(&self) -> bool {
        let options = &self.options;
        let has_look = options.preset.is_some()
            || options.keeps_detail == Some(true)
            || options.paper.is_some();
        options.is_local() && !options.is_steady() && !has_look
    }

    fn filter<T>(
        &mut self,
        frame: Frame,
        adapt: fn(&Settings) -> Settings,
        read: impl FnOnce(&ModeField) -> T,
    ) -> Result<T> {
        let shape = frame.shape;
        let colors = self.options.colors_of_frame(frame)?;
        let frame_summary = FrameSummary::new(&colors);
        let kept = self.settled.take();
        let settled =
            match kept.filter(|(_, own, seen)| *own == shape && frame_summary.is_like(seen)) {
                Some(settled) => settled,
                None => (self.options.settle_colors(&colors)?, shape, frame_summary),
            };
        let (settings, ..) = self.settled.insert(settled);
        with_modes(colors, &adapt(settings), read)
    }
}
