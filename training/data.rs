//! The photos, their variants, and how people's segments overlap our fine regions.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use image::DynamicImage;
use image::imageops::FilterType;
use modeseek::Options;
use modeseek::training::Graph;
use rayon::prelude::*;

/// The size of each variant of a photo. They span the sizes that a thumbnail can have.
const SCALES: [f32; 6] = [1.0, 0.75, 1.35, 1.0, 0.88, 1.15];

pub struct Picture {
    /// The number of the photo that this is a variant of.
    pub photo: usize,
    pub is_original: bool,
    pub is_grey: bool,
    pub graph: Graph,
    /// For each label, its pixels in each segment of each person, one person after another.
    pub overlaps: Vec<Vec<f32>>,
    /// Where each person's segments lie in those.
    pub people: Vec<std::ops::Range<usize>>,
}

fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).with_context(|| folder.display().to_string())?;
    let mut paths = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

pub fn load(folder: &Path) -> Result<Vec<Picture>> {
    let truths = files(&folder.join("truth"))?;
    let open = |path: &PathBuf| image::open(path).with_context(|| path.display().to_string());
    let variants = |(photo, path): (usize, &PathBuf)| {
        let prefix = format!("{}_", path.file_stem().unwrap_or_default().display());
        let own = truths.iter().filter(|truth| {
            truth
                .file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with(&prefix))
        });
        let (image, truths) = (open(path)?, own.map(open).collect::<Result<Vec<_>>>()?);
        ensure!(
            !truths.is_empty(),
            "{}: there is no truth/{prefix}<n>.png",
            path.display()
        );
        (0..SCALES.len())
            .map(|variant| picture(photo, variant, &image, &truths))
            .collect::<Result<Vec<_>>>()
    };
    Ok(files(&folder.join("images"))?
        .par_iter()
        .enumerate()
        .map(variants)
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect())
}

/// The variants are the photo itself, and mirrored, rescaled or grey copies, some through the fast mode.
fn picture(
    photo: usize,
    variant: usize,
    image: &DynamicImage,
    truths: &[DynamicImage],
) -> Result<Picture> {
    let scale = SCALES[variant];
    let transform = |image: &DynamicImage, filter| {
        let [width, height] =
            [image.width(), image.height()].map(|side| (side as f32 * scale) as u32);
        let image = image.resize_exact(width, height, filter);
        if variant % 2 == 1 {
            image.fliph()
        } else {
            image
        }
    };
    let (image, is_grey) = (
        transform(image, FilterType::CatmullRom),
        variant == 3 && photo.is_multiple_of(2),
    );
    let options = Options::new().fast(variant >= 2);
    let segmentation =
        modeseek::segment(if is_grey { image.grayscale() } else { image }, &options)?;
    let labels = segmentation.labels();
    let (mut overlaps, mut people) = (vec![Vec::new(); labels.count() + 1], Vec::new());
    for truth in truths
        .iter()
        .map(|truth| transform(truth, FilterType::Nearest).into_luma8())
    {
        ensure!(
            truth.len() == labels.as_slice().len(),
            "a truth of photo number {photo} differs from it in size"
        );
        let start = overlaps[0].len();
        let end = start + 1 + usize::from(truth.iter().copied().max().unwrap_or(0));
        overlaps.iter_mut().for_each(|row| row.resize(end, 0.0));
        for (&label, &segment) in labels.as_slice().iter().zip(truth.iter()) {
            overlaps[label as usize][start + usize::from(segment)] += 1.0;
        }
        people.push(start..end);
    }
    Ok(Picture {
        photo,
        is_original: variant == 0,
        is_grey,
        graph: Graph::new(&segmentation),
        overlaps,
        people,
    })
}
