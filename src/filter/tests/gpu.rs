//! These need an adapter. Mesa's software one will do, and without any they fail.

use super::*;
use crate::filter::engine::open_with_limits;
use crate::{Device, ErrorKind, Progress};

fn on_gpu(
    image: &Raster,
    options: &Options,
    offload: Offload,
    block_side: Option<usize>,
) -> Result<Modes> {
    run(
        image,
        options,
        Backend::Vector(simd::level()),
        offload,
        block_side,
    )
}

fn on_cpu(image: &Raster, options: &Options) -> Bits {
    bits(&filter(image, options).unwrap())
}

#[test]
fn the_gpu_finds_the_modes_of_the_reference() {
    let rng = &mut StdRng::seed_from_u64(3);
    for case in 0..72 {
        let (image, options) = random_case(rng, case);
        let found = filter(&image, &options.clone().device(Device::Gpu)).unwrap();
        let is_left_to_processor = found.settings().is_fast();
        assert!(
            is_left_to_processor || found.device_use().cpu_blocks() == 0,
            "case {case}"
        );
        assert!(
            bits(&found) == modes(&image, &options, Backend::Reference, 1024),
            "case {case}"
        );
    }
}

#[test]
fn a_full_window_of_the_widest_radius_adds_up_on_the_gpu() {
    let samples: Vec<u8> = (0..520 * 520)
        .map(|pixel| (pixel % 520 / 30 + pixel * 7 % 5) as u8)
        .collect();
    let image = Raster::new(520, 520, 1, samples).unwrap();
    let centre = Rect {
        columns: 258..263,
        rows: 258..263,
    };
    for kernel in [Kernel::Flat, Kernel::Gaussian] {
        let options = Options::new()
            .spatial(256.0)
            .unwrap()
            .range(9.0)
            .unwrap()
            .kernel(kernel)
            .max_steps(3);
        let reference = Filtering {
            climbing: options.climbing([520, 520]),
            origin: [0, 0],
            backend: Backend::Reference,
            offload: Offload::default(),
            block_side: None,
        };
        let expected = bits(
            &reference
                .filter(image.clone(), &centre, &options.settle(&image).unwrap())
                .unwrap(),
        );
        for device in [Device::Cpu, Device::Gpu] {
            let options = options.clone().device(device);
            let climbing = options.climbing([520, 520]);
            let found = filter_area(image.clone(), (&centre, [0, 0]), climbing, &options);
            assert!(
                bits(&found.unwrap()) == expected,
                "{kernel} on the {device}"
            );
        }
    }
}

#[test]
fn climbs_that_stray_on_the_gpu_end_where_they_should() {
    let options = Options::new()
        .spatial(3.0)
        .unwrap()
        .range(20.0)
        .unwrap()
        .tolerance(0.0)
        .unwrap();
    let found = on_gpu(
        &wedge(),
        &options,
        Offload::open(Device::Gpu).unwrap(),
        Some(20),
    )
    .unwrap();
    assert!(bits(&found) == on_cpu(&wedge(), &options));
}

#[test]
fn work_is_split_to_fit_small_limits_or_else_left_to_the_processor() {
    let gpu = open_with_limits(|limits| {
        limits.max_storage_buffer_binding_size = 100_000;
        limits.max_compute_workgroups_per_dimension = 7;
    });
    let options = Options::new().spatial(3.0).unwrap().range(20.0).unwrap();
    for (side, expected) in [(None, [6, 0]), (Some(120), [1, 1])] {
        let samples: Vec<u8> = (0..150 * 120)
            .map(|pixel| (pixel * pixel % 41) as u8)
            .collect();
        let image = Raster::new(150, 120, 1, samples).unwrap();
        let found = on_gpu(&image, &options, Offload::to(gpu.clone(), true), side).unwrap();
        assert_eq!(
            [
                found.device_use().gpu_blocks(),
                found.device_use().cpu_blocks()
            ],
            expected
        );
        assert!(bits(&found) == on_cpu(&image, &options));
    }

    let many_bands = random_image(&mut StdRng::seed_from_u64(4), [9, 9], 40, 100.0);
    let found = filter(&many_bands, &options.clone().device(Device::Gpu)).unwrap();
    assert_eq!(found.device_use().cpu_blocks(), 1);
    assert!(bits(&found) == on_cpu(&many_bands, &options));
}

#[test]
fn a_fault_of_the_device_is_an_error_unless_the_processor_may_go_on() {
    let options = Options::new();
    for cause in ["was lost", "is out of memory"] {
        let gpu = open_with_limits(|_| {});
        if cause == "was lost" {
            gpu.lose()
        } else {
            gpu.run_out_of_memory()
        }
        let error = on_gpu(&wedge(), &options, Offload::to(gpu.clone(), true), None).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Device);
        assert!(
            error.to_string().contains(cause) && error.to_string().contains("device=cpu"),
            "{error}"
        );

        let found = on_gpu(&wedge(), &options, Offload::to(gpu, false), None).unwrap();
        assert_eq!(found.device_use().fault(), Some(&error));
        assert!(bits(&found) == on_cpu(&wedge(), &options));
    }
}

#[test]
fn progress_is_reported_and_a_call_can_be_cancelled_on_the_gpu() {
    let progress = Progress::new();
    let options = Options::new()
        .device(Device::Gpu)
        .progress(progress.clone());
    filter(wedge(), &options).unwrap();
    assert_eq!(progress.fraction(), 1.0);

    // One block, whose climbs go on long after the first have ended.
    let photo = image::open(concat!(env!("CARGO_MANIFEST_DIR"), "/samples/coffee.png")).unwrap();
    let progress = Progress::new();
    let options = options.tolerance(0.0).unwrap().progress(progress.clone());
    std::thread::scope(|scope| {
        let call = scope.spawn(|| filter(&photo, &options));
        while progress.fraction() == 0.0 && !call.is_finished() {
            std::thread::yield_now();
        }
        progress.cancel();
        assert_eq!(
            call.join().unwrap().unwrap_err().kind(),
            ErrorKind::Cancelled
        );
    });
}
