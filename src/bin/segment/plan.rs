//! Which files are read and written, checked before any work.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use modeseek::io::{Content, Output};

use crate::args::Args;

/// What an output holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Product {
    Painted,
    Smoothed,
    Labels,
    Outlines,
}

pub struct Target {
    pub product: Product,
    pub output: Output,
}

/// One input and its outputs.
pub struct Job {
    pub input: PathBuf,
    pub targets: Vec<Target>,
}

pub fn job(args: &Args) -> Result<Job> {
    let mut targets = Vec::new();
    for (product, content, path) in [
        (Product::Painted, Content::Image, &args.output),
        (Product::Smoothed, Content::Image, &args.smoothed),
        (Product::Labels, Content::Labels, &args.labels),
        (Product::Outlines, Content::Image, &args.outlines),
    ] {
        if let Some(path) = path {
            targets.push(Target { product, output: Output::new(path, content)? });
        }
    }
    let resolve = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut taken = vec![resolve(&args.input)];
    for path in targets.iter().map(|target| target.output.path()).chain(args.report.as_deref()) {
        ensure!(
            !taken.contains(&resolve(path)),
            "{} would overwrite the input or another output; choose another path",
            path.display()
        );
        taken.push(resolve(path));
    }
    Ok(Job { input: args.input.clone(), targets })
}
