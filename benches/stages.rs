//! Times each stage of the pipeline on one photo: `cargo bench --bench stages`.

#![allow(missing_docs, reason = "criterion's macros define public items")]

use criterion::{Criterion, criterion_group, criterion_main};
use modeseek::{Kernel, MergeBy, MergeTree, Options, Raster, Regions, Search, Space};

/// Runs one benchmark for each stage, and for the main variants of the filter.
fn stages(c: &mut Criterion) {
    let photo = image::open(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/samples/astronaut.png"
    ))
    .unwrap();
    let (image, corner) = (
        Raster::from(&photo),
        Raster::from(photo.crop_imm(200, 80, 64, 64)),
    );
    let options = Options::new();
    for kernel in [Kernel::Flat, Kernel::Epanechnikov, Kernel::Gaussian] {
        let options = options.clone().kernel(kernel);
        c.bench_function(&format!("filter/{kernel}"), |b| {
            b.iter(|| modeseek::filter(&image, &options))
        });
    }
    for search in [Search::Window, Search::KdTree] {
        let options = options.clone().search(search);
        c.bench_function(&format!("search 64x64/{search}"), |b| {
            b.iter(|| modeseek::filter(&corner, &options))
        });
    }
    let fast = options.clone().fast(true);
    c.bench_function("filter/fast", |b| {
        b.iter(|| modeseek::filter(&image, &fast))
    });
    // Repeating the bands and scaling the range to match leaves every mean shift step as it was, so
    // the two times differ only by the cost of more bands.
    for copies in [1, 2] {
        let samples: Vec<u8> = photo
            .as_bytes()
            .chunks(3)
            .flat_map(|pixel| pixel.repeat(copies))
            .collect();
        let bands = Raster::new(image.width(), image.height(), 3 * copies, samples).unwrap();
        let options = Options::new()
            .space(Space::Raw)
            .range(20.0 * (copies as f64).sqrt())
            .unwrap();
        c.bench_function(&format!("bands/{}", 3 * copies), |b| {
            b.iter(|| modeseek::filter(&bands, &options))
        });
    }
    let still = options.clone().max_steps(0);
    c.bench_function("colours and auto", |b| {
        b.iter(|| modeseek::filter(&image, &still))
    });
    let modes = modeseek::filter(&image, &options).unwrap();
    let labels = modes.labels().unwrap();
    c.bench_function("smoothed", |b| b.iter(|| modes.smoothed()));
    c.bench_function("regions", |b| b.iter(|| modes.labels()));
    for by in [MergeBy::Color, MergeBy::Objects] {
        c.bench_function(&format!("merge/{by}"), |b| {
            b.iter(|| MergeTree::new(&modes, &labels, by))
        });
    }
    let regions = || Regions::new(&image, &labels).unwrap();
    c.bench_function("paint", |b| b.iter(|| regions().painted()));
    c.bench_function("outline", |b| b.iter(|| regions().outlines()));
    c.bench_function("stats", |b| b.iter(|| regions().stats()));
    c.bench_function("polygons", |b| b.iter(|| regions().polygons(1.0)));
    c.bench_function("palette", |b| b.iter(|| regions().with_colors(16)));
}

criterion_group!(name = benches; config = Criterion::default().sample_size(10); targets = stages);
criterion_main!(benches);
