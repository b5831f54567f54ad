//! Hashes of results, which are the same on every platform. One changes only with the method
//! itself.

use modeseek::{Device, Kernel, Labels, MergeBy, Options, Pipeline, Preset, Raster, Space};

use crate::common::*;

/// Returns the 64-bit FNV-1a hash of `bytes`, in hexadecimal.
fn hash(bytes: impl IntoIterator<Item = u8>) -> String {
    let add = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, add);
    format!("{hash:016x}")
}

/// Hashes the samples of an 8-bit image, followed by its alpha if it has any.
fn hash_image(image: &Raster) -> String {
    let samples = image.samples::<u8>().unwrap().iter();
    hash(samples.chain(image.alpha().unwrap_or_default()).copied())
}

fn hash_labels(labels: &Labels) -> String {
    hash(
        labels
            .as_slice()
            .iter()
            .flat_map(|label| label.to_le_bytes()),
    )
}

/// Hashes the `path` elements of an SVG file, and so leaves out its header and its checksum.
#[cfg(feature = "io")]
fn hash_paths(svg: &str) -> String {
    let paths = Vec::from_iter(svg.lines().filter(|line| line.contains("<path")));
    assert!(!paths.is_empty());
    hash(paths.concat().into_bytes())
}

fn smoothed(name: &str, options: Options) -> String {
    let image = modeseek::smooth(photo(name), &options).unwrap();
    if cfg!(feature = "gpu") {
        let on_gpu = modeseek::smooth(photo(name), &options.device(Device::Gpu)).unwrap();
        assert!(on_gpu == image, "{name} differs on the GPU");
    }
    hash_image(&image)
}

fn radius(pixels: f64) -> Options {
    Options::new().spatial(pixels).unwrap()
}

fn raw(spatial: f64) -> Options {
    radius(spatial).space(Space::Raw).range(20.0).unwrap()
}

/// These are also the bytes of release 0.1.0.
#[test]
fn the_flat_kernel_gives_its_pinned_bytes() {
    let hashes = [
        smoothed("astronaut", Options::new()),
        smoothed("coins", Options::new()),
        smoothed("chelsea", radius(5.5).space(Space::Luv)),
        smoothed("coffee", raw(3.0)),
        smoothed("coffee", raw(8.0).max_steps(5)),
        smoothed("chelsea", raw(16.0).tolerance(0.0).unwrap()),
    ];
    assert_eq!(
        hashes,
        [
            "036f26db0143579f",
            "4d8a11e20f6e3f8f",
            "524eee047f11e383",
            "80921f4de78a8dab",
            "c5f5de1db05a45aa",
            "aab849114a714edf"
        ]
    );
}

#[test]
fn the_other_kernels_and_the_fast_mode_give_their_pinned_bytes() {
    let hashes = [
        smoothed("chelsea", Options::new().kernel(Kernel::Epanechnikov)),
        smoothed("chelsea", raw(6.3).kernel(Kernel::Gaussian)),
        smoothed("astronaut", Options::new().fast(true)),
        smoothed("coffee", raw(40.0).fast(true)),
    ];
    assert_eq!(
        hashes,
        [
            "6cca010e4ebffa08",
            "ba2da9fefde798a2",
            "6139e83f8fd3e7c3",
            "4cc3ed1cb6a6a46d"
        ]
    );
}

/// These are also the labels that release 0.3.0 gives by default.
#[test]
fn exact_regions_that_are_not_relaxed_and_their_cuts_give_their_pinned_labels() {
    let result = modeseek::segment(Raster::from(photo("chelsea")), &unrelaxed()).unwrap();
    let cut = |by| result.tree(by).unwrap().cut_at_count(20).unwrap();
    let hashes = [
        result.labels(),
        &cut(MergeBy::Color),
        &cut(MergeBy::Objects),
    ]
    .map(hash_labels);
    assert_eq!(
        hashes,
        ["c038cd8a973f1aeb", "be066227b002b2ad", "0170e03123ad7f93"]
    );
}

#[test]
fn relaxed_regions_and_denoising_give_their_pinned_bytes() {
    let hashes = [
        hash_labels(&labels(photo("chelsea"), &Options::new())),
        hash_labels(&labels(photo("coins"), &preset(Preset::Poster))),
        hash_labels(&labels(
            sunset().crop_imm(1000, 900, 2100, 1930),
            &Options::new(),
        )),
        smoothed("noisy", preset(Preset::Denoise)),
    ];
    assert_eq!(
        hashes,
        [
            "641aec29f05b7dd9",
            "eec1c9814c349b8d",
            "071cb0825f81cc68",
            "20b8bba6cc045a43"
        ]
    );
}

/// Returns a pipeline that filters in the exact mode, and does not relax.
fn exact(image: impl Into<Raster>, options: Options) -> Pipeline {
    Pipeline::new(image, &options.fast(false).relax(false)).unwrap()
}

fn painted(image: impl Into<Raster>, options: Options) -> String {
    hash_image(&exact(image, options).painted().unwrap())
}

fn preset(preset: Preset) -> Options {
    Options::new().preset(preset)
}

fn poster_on_paper() -> Pipeline {
    Pipeline::new(face(), &preset(Preset::Poster).paper("a5".parse().unwrap())).unwrap()
}

/// A part of the logo, which is anti-aliased and has flat colours.
fn drawing() -> image::DynamicImage {
    photo("logo").crop_imm(90, 60, 160, 120)
}

/// A soft-edged red ring on a transparent background, crossed by a thin dark line.
fn ring_on_transparency() -> Raster {
    let ring = draw(64, 48, |x, y| {
        let [right, down] = [x as f64 - 31.3, y as f64 - 23.6];
        let depth = 6.0 - ((right * right + down * down).sqrt() - 14.0).abs();
        let line = (0.7 - (down - 0.3 * right).abs()).max(0.0);
        let red = 220.0 - 200.0 * line;
        [red as u8, 20, 20, (255.0 * depth.clamp(0.0, 1.0)) as u8]
    });
    ring.with_last_band_as_alpha().unwrap()
}

/// A noisy scan of dark bars, on paper that gets darker towards the right.
fn unevenly_lit_scan() -> Raster {
    draw(120, 90, |x, y| {
        let is_ink = (20..100).contains(&x) && (x + 2 * y) % 45 < 7;
        let noise = (x * x * 7 + y * y * 13 + x * y * 5) % 23 / 5;
        [(if is_ink { 40 } else { 235 - x / 3 } + noise) as u8; 3]
    })
}

#[test]
fn palettes_give_their_pinned_bytes() {
    let given = "#221a14, #c0603a, #e8c8a8, #fff".parse().unwrap();
    let coins = photo("coins").crop_imm(0, 0, 120, 90);
    let hashes = [
        painted(face(), Options::new().colors(6).unwrap()),
        painted(coins, Options::new().colors(3).unwrap()),
        painted(face(), Options::new().palette(given)),
    ];
    assert_eq!(
        hashes,
        ["249495a9944a04d2", "d87dba7e0260d39c", "c1239162c7013c22"]
    );
}

#[test]
fn curves_and_paper_give_their_pinned_bytes() {
    let on_paper = poster_on_paper();
    let hashes = [
        painted(face(), Options::new().curves(true)),
        painted(face(), preset(Preset::Poster).detail(false)),
        hash_image(&on_paper.painted().unwrap()),
        hash_labels(on_paper.labels().unwrap()),
    ];
    assert_eq!(
        hashes,
        [
            "1fd8f5b8ad2b2c3f",
            "f30e6a992d6aeb31",
            "a6db230905d4efb3",
            "e1edb8737f0974d0"
        ]
    );
}

#[test]
fn detail_gives_its_pinned_bytes() {
    let options = preset(Preset::Poster).min_size(200).unwrap().detail(true);
    let boxed = options.clone().detail_box([10, 0, 90, 70]).unwrap();
    let hashes = [
        hash_labels(exact(face(), options.clone()).labels().unwrap()),
        painted(face(), options),
        painted(face(), boxed),
        hash_image(&exact(face(), preset(Preset::Paint)).smoothed().unwrap()),
    ];
    assert_eq!(
        hashes,
        [
            "b809cabd9d48967e",
            "2c5e1c201e41cef3",
            "46ead636f7333359",
            "8f49ebddbf6f53f3"
        ]
    );
}

#[test]
fn traces_give_their_pinned_bytes() {
    let trace = |image: Raster, options| Pipeline::new(image, &options).unwrap();
    let hashes = [
        trace(drawing().into(), preset(Preset::Trace)),
        trace(drawing().into(), preset(Preset::Trace).colors(2).unwrap()),
        trace(ring_on_transparency(), preset(Preset::Trace)),
        trace(unevenly_lit_scan(), preset(Preset::Trace)),
    ]
    .map(|traced| {
        let painted = hash_image(&traced.painted().unwrap());
        [painted, hash_labels(traced.labels().unwrap())]
    });
    assert_eq!(
        hashes,
        [
            ["d3ee00b086766d54", "e88d0e74bff913dd"],
            ["5abdbe7cf26a6ab3", "84ae6b5f51b7d526"],
            ["d3d10ba6593124b7", "3dfd1bac3253def3"],
            ["c1bab99d4603112d", "c0f1259e286e3fa5"]
        ]
    );
}

#[cfg(feature = "io")]
#[test]
fn svg_paths_have_their_pinned_bytes() {
    use modeseek::io::{encode_sheet, encode_svg};

    let svg = |pipeline: Pipeline| encode_svg(&pipeline.regions().unwrap(), None).unwrap();
    let trace = |image: Raster| Pipeline::new(image, &preset(Preset::Trace)).unwrap();
    let hashes = [
        svg(exact(face(), Options::new())),
        svg(exact(face(), preset(Preset::Poster))),
        svg(exact(face(), preset(Preset::Poster).stacked(true))),
        svg(trace(drawing().into())),
        svg(trace(ring_on_transparency())),
        encode_sheet(&poster_on_paper().regions().unwrap()).unwrap(),
    ]
    .map(|svg| hash_paths(&svg));
    assert_eq!(
        hashes,
        [
            "c9db619c3cfdacfe",
            "74e13bd49d2c962b",
            "108d5ee17d569837",
            "08cf5342725634ad",
            "0338b7c51ed7ebcf",
            "ca7a38bc4b102c64"
        ]
    );
}

#[test]
fn mattes_give_their_pinned_bytes() {
    // A blurred disc with a hole, on a background that gets lighter towards the bottom.
    let product = draw(120, 100, |x, y| {
        let [right, down] = [x as f64 - 58.4, y as f64 - 47.7];
        let radius = (right * right + down * down).sqrt();
        let alpha = ((34.0 - radius) / 3.0).min(radius - 11.0).clamp(0.0, 1.0);
        let background = 225.0 + y as f64 / 10.0;
        [30.0, 90.0, 160.0].map(|level| (background + alpha * (level - background)) as u8)
    });
    let clicked = Options::new().keep(50, 40).drop(5, 130);
    let brushed = clicked.clone().drop_stroke(3.0, &[[20, 20], [70, 50]]);
    let hashes = [
        exact(face(), clicked),
        exact(face(), brushed.unwrap()),
        exact(face(), Options::new().keep_box([10, 0, 95, 85]).unwrap()),
        exact(product, Options::new()),
    ]
    .map(|pipeline| hash_image(&pipeline.cutout_picture().unwrap()));
    assert_eq!(
        hashes,
        [
            "6509b6269915ff23",
            "373099ed305cbd1e",
            "c0cf1f8abc0cdecf",
            "602334010b32762a"
        ]
    );
}
