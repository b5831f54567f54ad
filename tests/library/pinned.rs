//! Hashes of results, which are the same on every platform. One changes only with the method
//! itself.

use modeseek::{Device, Kernel, MergeBy, Options, Raster, Space};

use crate::common::*;

/// FNV-1a.
fn hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    let add = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, add)
}

fn smoothed(name: &str, options: Options) -> String {
    let image = modeseek::smooth(photo(name), &options).unwrap();
    if cfg!(feature = "gpu") {
        let on_gpu = modeseek::smooth(photo(name), &options.device(Device::Gpu)).unwrap();
        assert!(on_gpu == image, "{name} differs on the GPU");
    }
    format!(
        "{:016x}",
        hash(image.samples::<u8>().unwrap().iter().copied())
    )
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
            "1179f28121e2fa0f",
            "4cc3ed1cb6a6a46d"
        ]
    );
}

#[test]
fn regions_and_their_cuts_give_their_pinned_labels() {
    let result = modeseek::segment(Raster::from(photo("chelsea")), &Options::new()).unwrap();
    let cut = |by| result.tree(by).unwrap().cut_at_count(20).unwrap();
    let hashes = [
        result.labels(),
        &cut(MergeBy::Color),
        &cut(MergeBy::Objects),
    ]
    .map(|labels| {
        let bytes = labels
            .as_slice()
            .iter()
            .flat_map(|label| label.to_le_bytes());
        format!("{:016x}", hash(bytes))
    });
    assert_eq!(
        hashes,
        ["c038cd8a973f1aeb", "be066227b002b2ad", "0170e03123ad7f93"]
    );
}
