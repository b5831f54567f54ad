//! The training photos, their variants, and how the ground truth's segments overlap the fine
//! regions.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use image::DynamicImage;
use image::imageops::FilterType;
use modeseek::training::{Answers, MASKS, TrainingGraph};
use modeseek::{Model, Options};
use rayon::prelude::*;

/// Scale factor of each variant of a photo. They span the sizes that a thumbnail can have.
const SCALES: [f32; 6] = [1.0, 0.75, 1.35, 1.0, 0.88, 1.15];

/// One variant of a training photo, with its regions and its ground truth.
pub struct Picture {
    /// The number of the photo that this is a variant of.
    pub photo: usize,
    pub is_original: bool,
    pub is_grey: bool,
    pub graph: TrainingGraph,
    /// For each label, its pixels in each segment of each person, one person after another.
    pub overlaps: Vec<Vec<f32>>,
    /// The range of each person's segments within a row of `overlaps`.
    pub people: Vec<Range<usize>>,
}

/// A SAM model to run on each photo, and perhaps a folder that caches its masks.
pub struct Oracle {
    pub model: Model,
    pub folder: Option<PathBuf>,
}

impl Oracle {
    fn answers(&self, photo: &Path, image: &DynamicImage) -> Result<Answers> {
        let name = photo.with_extension("answers");
        let path = self
            .folder
            .as_ref()
            .zip(name.file_name())
            .map(|(folder, name)| folder.join(name));
        if let Some(bytes) = path.as_ref().and_then(|path| std::fs::read(path).ok()) {
            let (scores, chances) = bytes.split_at(size_of::<[[f32; MASKS]; 2]>());
            let score = |nth: usize| f32::from_ne_bytes(scores.as_chunks().0[nth]);
            let [trusts, stabilities] =
                [0, MASKS].map(|first| std::array::from_fn(|nth| score(first + nth)));
            let chances = chances.as_chunks().0.to_vec();
            return Ok(Answers {
                chances,
                trusts,
                stabilities,
            });
        }
        let answers = Answers::of(&modeseek::segment(image, &Options::new())?, &self.model)?;
        if let Some(path) = path {
            let scores = [answers.trusts, answers.stabilities].concat();
            let bytes = [
                bytemuck::cast_slice(&scores),
                answers.chances.as_flattened(),
            ]
            .concat();
            std::fs::write(&path, bytes).with_context(|| path.display().to_string())?;
        }
        Ok(answers)
    }
}

fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).with_context(|| folder.display().to_string())?;
    let mut paths = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn open(path: &Path) -> Result<DynamicImage> {
    image::open(path).with_context(|| path.display().to_string())
}

/// Loads every variant of every photo in `folder`.
pub fn load(folder: &Path, oracle: Option<&Oracle>) -> Result<Vec<Picture>> {
    let truth_paths = files(&folder.join("truth"))?;
    let photos = files(&folder.join("images"))?
        .par_iter()
        .enumerate()
        .map(|(photo, path)| variants(photo, path, &truth_paths, oracle))
        .collect::<Result<Vec<_>>>()?;
    Ok(photos.into_iter().flatten().collect())
}

fn variants(
    photo: usize,
    path: &Path,
    truth_paths: &[PathBuf],
    oracle: Option<&Oracle>,
) -> Result<Vec<Picture>> {
    let image = open(path)?;
    let prefix = format!("{}_", path.file_stem().unwrap_or_default().display());
    let mut truths = Vec::new();
    for truth in truth_paths {
        let name = truth.file_name().unwrap_or_default();
        if name.to_string_lossy().starts_with(&prefix) {
            truths.push(open(truth)?);
        }
    }
    ensure!(
        !truths.is_empty(),
        "{}: there is no truth/{prefix}<n>.png",
        path.display()
    );
    // SAM takes seconds for each photo, so all variants share its masks.
    let answers = oracle.map(|sam| sam.answers(path, &image)).transpose()?;
    (0..SCALES.len())
        .map(|variant| picture(photo, variant, (&image, answers.as_ref()), &truths))
        .collect()
}

/// Segments one `variant` of a photo. The variants are the photo itself, and mirrored, rescaled or
/// grey copies, some through the fast mode.
fn picture(
    photo: usize,
    variant: usize,
    (image, answers): (&DynamicImage, Option<&Answers>),
    truths: &[DynamicImage],
) -> Result<Picture> {
    let scale = SCALES[variant];
    let is_mirrored = variant % 2 == 1;
    let mirrored = answers.filter(|_| is_mirrored).map(Answers::mirrored);
    let transform = |image: &DynamicImage, filter| {
        let [width, height] =
            [image.width(), image.height()].map(|side| (side as f32 * scale) as u32);
        let image = image.resize_exact(width, height, filter);
        if is_mirrored { image.fliph() } else { image }
    };
    let image = transform(image, FilterType::CatmullRom);
    let is_grey = variant == 3 && photo.is_multiple_of(2);
    let image = if is_grey { image.grayscale() } else { image };
    let options = Options::new().fast(variant >= 2);
    let segmentation = modeseek::segment(image, &options)?;
    let labels = segmentation.labels();
    let mut overlaps = vec![Vec::new(); labels.count() + 1];
    let mut people = Vec::new();
    for truth in truths {
        let truth = transform(truth, FilterType::Nearest).into_luma8();
        ensure!(
            truth.len() == labels.as_slice().len(),
            "a truth of photo number {photo} differs from it in size"
        );
        let start = overlaps[0].len();
        let end = start + 1 + usize::from(truth.iter().copied().max().unwrap_or(0));
        for row in &mut overlaps {
            row.resize(end, 0.0);
        }
        for (&label, &segment) in labels.as_slice().iter().zip(truth.iter()) {
            overlaps[label as usize][start + usize::from(segment)] += 1.0;
        }
        people.push(start..end);
    }
    Ok(Picture {
        photo,
        is_original: variant == 0,
        is_grey,
        graph: TrainingGraph::new(&segmentation, mirrored.as_ref().or(answers)),
        overlaps,
        people,
    })
}
