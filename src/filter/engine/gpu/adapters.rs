//! Finding the best adapter, and opening it once for the whole process.

use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use wgpu::DeviceType;

use super::device::{Gpu, describe, failure, lock};
use crate::error::Result;

/// Returns the adapter that is likely to be fastest. wgpu's environment variables `WGPU_BACKEND`
/// and `WGPU_ADAPTER_NAME` narrow the choice.
fn best() -> Option<&'static wgpu::Adapter> {
    static BEST: LazyLock<Option<wgpu::Adapter>> = LazyLock::new(|| {
        let backends = wgpu::Backends::from_env().unwrap_or(wgpu::Backends::PRIMARY);
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends,
            flags: wgpu::InstanceFlags::empty().with_env(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let adapters = pollster::block_on(instance.enumerate_adapters(backends));
        let wanted = std::env::var("WGPU_ADAPTER_NAME")
            .unwrap_or_default()
            .to_lowercase();
        let is_fit = |adapter: &wgpu::Adapter| {
            let needed =
                wgpu::DownlevelFlags::COMPUTE_SHADERS | wgpu::DownlevelFlags::INDIRECT_EXECUTION;
            adapter.get_downlevel_capabilities().flags.contains(needed)
                && adapter.get_info().name.to_lowercase().contains(&wanted)
        };
        let rank = |adapter: &wgpu::Adapter| match adapter.get_info().device_type {
            DeviceType::DiscreteGpu => 0,
            DeviceType::IntegratedGpu => 1,
            DeviceType::VirtualGpu | DeviceType::Other => 2,
            DeviceType::Cpu => 3,
        };
        adapters.into_iter().filter(is_fit).min_by_key(rank)
    });
    BEST.as_ref()
}

/// Returns the device of the best adapter. It stays open between calls, and is opened again if it
/// has failed. Unless a GPU is `required`, a software adapter or none at all gives `None`.
pub(in crate::filter) fn open(required: bool) -> Result<Option<Arc<Gpu>>> {
    static OPENED: Mutex<Option<Arc<Gpu>>> = Mutex::new(None);
    static OWNER: OnceLock<u32> = OnceLock::new();
    let is_inherited = *OWNER.get_or_init(std::process::id) != std::process::id();
    let Some(adapter) = best().filter(|adapter| required || !describe(adapter).is_software())
    else {
        let missing =
            "no GPU was found, so install its Vulkan driver (Metal and Direct3D 12 need none)";
        return if required {
            Err(failure(missing))
        } else {
            Ok(None)
        };
    };
    if is_inherited {
        return Err(failure(
            "a GPU's driver does not survive a fork, so start workers with spawn",
        ));
    }
    let mut opened = lock(&OPENED);
    if opened.as_ref().is_none_or(|gpu| gpu.has_failed()) {
        *opened = Some(Arc::new(Gpu::new(adapter, adapter.limits())?));
    }
    Ok(opened.clone())
}

/// Opens a separate device, with the adapter's limits as changed by `lower`.
#[cfg(test)]
pub(in crate::filter) fn open_with_limits(lower: impl FnOnce(&mut wgpu::Limits)) -> Arc<Gpu> {
    let adapter = best().expect("the tests need an adapter, such as Mesa's software one");
    let mut limits = adapter.limits();
    lower(&mut limits);
    Arc::new(Gpu::new(adapter, limits).unwrap())
}
