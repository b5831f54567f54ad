//! Making and writing the outputs of one input.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use modeseek::{Cutout, Labels, MergeTree, Raster, Regions};
use rayon::prelude::*;

use crate::args::Args;
use crate::job::Work;
use crate::plan::{Product, Target};
use crate::values::Point;

/// Before any work, unlike the library's own check.
pub fn check_points(args: &Args, image: &Raster) -> Result<()> {
    let width = image.width() as i64;
    let height = image.height() as i64;
    for Point([x, y]) in args.keep.iter().chain(&args.drop) {
        ensure!(
            (0..width).contains(x) && (0..height).contains(y),
            "the point {x},{y} is outside the picture, which is {width}×{height}; points count from 0,0 at the top left"
        );
    }
    Ok(())
}

impl Work<'_> {
    /// Whether a picture has other bands or alpha than the input, so that its losses show only once it
    /// is made.
    fn differs_from_input(&self, target: &Target) -> bool {
        target.product == Product::Cutout
            || (target.product == Product::Painted && self.args.palette.is_some())
    }

    /// Warns of what each output's format cannot keep. Fails if one cannot hold the image at all.
    pub fn warn_of_losses(&self, image: &Raster) -> Result<()> {
        let mut alike = self
            .job
            .targets
            .iter()
            .filter(|target| !self.differs_from_input(target));
        alike.try_for_each(|target| self.warn_of_losses_in(target, image))
    }

    fn warn_of_losses_in(&self, target: &Target, image: &Raster) -> Result<()> {
        if let Some(output) = target.output()? {
            for loss in output.losses(image)? {
                self.warn_of_loss(output.path(), loss);
            }
        }
        Ok(())
    }

    pub fn write_cutout(&self, target: &Target, image: &Raster, tree: &MergeTree) -> Result<()> {
        let mut cutout = Cutout::new(image, tree)?;
        for &Point([x, y]) in &self.args.keep {
            cutout.keep(x as usize, y as usize)?;
        }
        for &Point([x, y]) in &self.args.drop {
            cutout.drop(x as usize, y as usize)?;
        }
        self.write_image(target, &cutout.picture())
    }

    pub fn write_regions(
        &self,
        targets: &[&Target],
        image: &Raster,
        labels: &Labels,
    ) -> Result<()> {
        if targets.is_empty() {
            return Ok(());
        }
        let mut regions = self.args.styled(Regions::new(image, labels)?)?;
        let is_drawn = |target: &&Target| {
            let is_svg = target
                .path
                .extension()
                .is_some_and(|own| own.eq_ignore_ascii_case("svg"));
            target.product == Product::Painted || is_svg
        };
        if let Some(tolerance) = self
            .args
            .curves(image)
            .filter(|_| targets.iter().any(is_drawn))
        {
            regions = regions.with_curves(tolerance)?;
        }
        let write = |target: &&Target| match (target.product, target.output()?) {
            (Product::Labels, Some(output)) => Ok(output.write_labels(&regions)?),
            (Product::Stats, Some(output)) => Ok(output.write_stats(&regions)?),
            (Product::Sheet, Some(output)) => Ok(output.write_sheet(&regions)?),
            (Product::Polygons, Some(output)) => {
                let output = output.of_image(self.job.input.to_string_lossy());
                Ok(output.write_polygons(&regions, self.args.simplify)?)
            }
            (Product::Outlines, Some(output)) => Ok(output.write_outlines(&regions)?),
            (Product::Outlines, None) => {
                self.write_image(target, &regions.for_display().outlines())
            }
            _ => self.write_image(target, &regions.painted()),
        };
        // Collected first, so that one failure does not decide by chance which other outputs are
        // written.
        let results: Vec<Result<()>> = targets.par_iter().map(write).collect();
        results.into_iter().collect()
    }

    pub fn write_image(&self, target: &Target, image: &Raster) -> Result<()> {
        if self.differs_from_input(target) {
            self.warn_of_losses_in(target, image)?;
        }
        if let Some(output) = target.output()? {
            return Ok(output.write_image(image)?);
        }
        let (bytes, losses) = modeseek::io::encode_png(image).context("standard output")?;
        for loss in losses {
            self.warn_of_loss(Path::new("standard output"), loss);
        }
        let mut out = std::io::stdout();
        out.write_all(&bytes)
            .and_then(|()| out.flush())
            .context("standard output")
    }
}
