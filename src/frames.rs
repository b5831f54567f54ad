//! Filtering one borrowed frame after another.

use crate::error::{Result, ensure};
use crate::filter::{ModeField, with_modes};
use crate::options::auto::Glance;
use crate::options::{Options, Settings};
use crate::raster::{Frame, FrameMut, FrameShape};
use crate::regions;

/// Smooths or labels the frames of a video, from the caller's memory into the caller's memory.
///
/// What the options leave automatic is chosen from the first frame and then kept, so that results
/// do not flicker. It is chosen anew after [`reset`](Self::reset), and for a frame of another shape
/// or contrast, as after a fade from black. With the same settings, the results are those of
/// [`Pipeline::smoothed`](crate::Pipeline::smoothed) and [`Pipeline::fine`](crate::Pipeline::fine).
/// Of the options, only those of the filter and the minimum size count.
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
    settled: Option<(Settings, FrameShape, Glance)>,
}

impl FrameFilter {
    /// The values are chosen at the first frame.
    pub fn new(options: Options) -> Self {
        Self {
            options,
            settled: None,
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
        let frame = frame.into();
        let out = out.into();
        ensure!(
            out.shape == frame.shape,
            InvalidInput,
            "the frame has {} and its output {}; they must match",
            frame.shape,
            out.shape
        );
        self.filter(frame, Settings::clone, |modes| modes.smooth_into(out))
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
        let progress = self.options.means.progress.clone();
        self.filter(frame, Settings::for_regions, |modes| {
            regions::label(modes, labels, &progress)
        })?
    }

    /// The settings in use, once a frame has been seen.
    pub fn settings(&self) -> Option<&Settings> {
        self.settled.as_ref().map(|(settings, ..)| settings)
    }

    /// Lets the next frame choose the automatic settings, as after a cut to another scene.
    pub fn reset(&mut self) {
        self.settled = None;
    }

    fn filter<T>(
        &mut self,
        frame: Frame,
        adapt: fn(&Settings) -> Settings,
        read: impl FnOnce(&ModeField) -> T,
    ) -> Result<T> {
        let shape = frame.shape;
        let colors = self.options.colors_of_frame(frame)?;
        let glance = Glance::new(&colors);
        let kept = self.settled.take();
        let settled = match kept.filter(|(_, own, seen)| *own == shape && glance.is_like(seen)) {
            Some(settled) => settled,
            None => (self.options.settle_colors(&colors)?, shape, glance),
        };
        let (settings, ..) = self.settled.insert(settled);
        with_modes(colors, &adapt(settings), read)
    }
}
