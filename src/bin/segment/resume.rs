//! Deciding, before any work, which outputs `--update` and `--skip-existing` leave as they are.

use std::cell::LazyCell;
use std::path::Path;

use anyhow::Result;
use modeseek::io::Guard;
use rayon::prelude::*;

use crate::batch::plain_thread_pool;
use crate::job::{Delivery, Job, Target, Verdict};
use crate::recipe::{Looks, Recipe, hash_sources};
use crate::request::Request;

/// Gives each output of `jobs` its look and its verdict. No image is decoded.
pub fn judge(jobs: &mut [Job], request: &Request) -> Result<()> {
    let mut looks = Looks::new(request);
    for Job { input, targets, .. } in jobs.iter_mut() {
        for target in targets {
            target.look = looks.of(target, input);
        }
    }
    if request.existing.skip {
        let judge_all = || jobs.par_iter_mut().for_each(|job| judge_job(job, request));
        plain_thread_pool(request)?.install(judge_all);
    }
    Ok(())
}

/// Gives each output of one job its verdict.
fn judge_job(job: &mut Job, request: &Request) {
    let pages = request.reading.pages();
    let is_skipped = !request.updates && job.is_done(&pages);
    // The input is read only if an output has the right look.
    let sources = LazyCell::new(|| hash_sources(job));
    let verdict = |target: &Target| {
        let current_recipe = |path: &Path| {
            let is_current =
                |recipe: &Recipe| recipe.look == target.look && Some(recipe.sources) == *sources;
            (request.updates).then(|| Recipe::recorded_for(path).into_iter().find(is_current))?
        };
        let first = target.path_for(*pages.start());
        match target.delivery {
            Delivery::Pipe | Delivery::SharedTable => Verdict::Write,
            _ if is_skipped => of_existing(&first, target.look),
            delivery => match current_recipe(&first) {
                Some(recipe) => {
                    let others = target.files(*pages.start(), recipe.pages).skip(1);
                    let verdicts = others.map(|path| match current_recipe(&path) {
                        Some(_) => Verdict::UpToDate,
                        None => of_outdated(&path, request),
                    });
                    verdicts.max().unwrap_or(Verdict::UpToDate)
                }
                None if delivery == Delivery::File => of_outdated(&first, request),
                None => Verdict::Write,
            },
        }
    };
    let verdicts = Vec::from_iter(job.targets.iter().map(verdict));
    for (target, verdict) in job.targets.iter_mut().zip(verdicts) {
        target.verdict = verdict;
    }
}

/// Returns the verdict on a file that `--skip-existing` passes over, in a run that would give it
/// this `look`.
fn of_existing(path: &Path, look: u64) -> Verdict {
    let recipes = Recipe::recorded_for(path);
    match !recipes.is_empty() && recipes.iter().all(|recipe| recipe.look != look) {
        true => Verdict::OtherLook,
        false => Verdict::Exists,
    }
}

/// Returns the verdict on a file that is missing, or is to be replaced if it may be.
fn of_outdated(path: &Path, request: &Request) -> Verdict {
    let careful = Guard {
        overwrite: false,
        skip: true,
    };
    match careful.may_write(path) {
        Ok(false) => Verdict::Protected,
        // The file has a sidecar that was edited.
        Err(_) if request.updates && path.exists() => Verdict::Protected,
        _ => Verdict::Write,
    }
}
