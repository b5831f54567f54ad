//! An open device: its buffers, its compiled shaders, and its faults as errors.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};

use wgpu::BufferUsages as Usage;

use super::shader::ShaderKey;
use crate::error::{Error, ErrorKind, Result};
use crate::filter::device::Adapter;

/// Largest number of blocks (squares of the image that are filtered at once) on the GPU at a time:
/// one uploading, two being filtered and one downloading. More only take memory.
const MOST_IN_FLIGHT: usize = 4;

/// An open GPU, with its queue and its cache of compiled shaders.
pub(in crate::filter) struct Gpu {
    adapter: Adapter,
    device: wgpu::Device,
    queue: wgpu::Queue,
    limits: wgpu::Limits,
    pipelines: Mutex<HashMap<ShaderKey, Pipelines>>,
    in_flight: Mutex<usize>,
    has_room: Condvar,
    /// Description of the device's first fault. The device is not used after that.
    fault: Arc<OnceLock<String>>,
}

/// The compiled entry points of one shader.
#[derive(Clone)]
pub(super) struct Pipelines {
    pub plan: wgpu::ComputePipeline,
    pub advance: wgpu::ComputePipeline,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns a device error that says `what` went wrong, and how to do without a GPU.
pub(super) fn failure(what: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Device,
        format_args!("{what}; `device=cpu` needs no GPU"),
    )
}

pub(super) fn describe(adapter: &wgpu::Adapter) -> Adapter {
    let info = adapter.get_info();
    Adapter {
        name: info.name,
        is_software: info.device_type == wgpu::DeviceType::Cpu,
    }
}

/// Describes `error` in words that complete a sentence about "the GPU".
fn explain(error: &wgpu::Error) -> String {
    match error {
        wgpu::Error::OutOfMemory { .. } => {
            "is out of memory, so close other programs that use it".into()
        }
        _ => format!("failed ({error})"),
    }
}

impl Gpu {
    pub(super) fn new(adapter: &wgpu::Adapter, limits: wgpu::Limits) -> Result<Self> {
        let described = describe(adapter);
        let descriptor = wgpu::DeviceDescriptor {
            required_limits: limits.clone(),
            ..Default::default()
        };
        let (device, queue) =
            pollster::block_on(adapter.request_device(&descriptor)).map_err(|error| {
                failure(format_args!(
                    "{} cannot be opened ({error})",
                    described.name()
                ))
            })?;
        let fault = Arc::new(OnceLock::new());
        let on_loss = Arc::clone(&fault);
        device.set_device_lost_callback(move |reason, _| {
            _ = on_loss.set(format!("was lost ({reason:?})"))
        });
        let on_error = Arc::clone(&fault);
        device.on_uncaptured_error(Arc::new(move |error| _ = on_error.set(explain(&error))));
        Ok(Self {
            adapter: described,
            device,
            queue,
            limits,
            pipelines: Mutex::default(),
            in_flight: Mutex::default(),
            has_room: Condvar::new(),
            fault,
        })
    }

    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    pub(super) fn limits(&self) -> &wgpu::Limits {
        &self.limits
    }

    pub(super) fn has_failed(&self) -> bool {
        self.fault.get().is_some()
    }

    /// Returns the most 32-bit values that the packed samples of one block (a square of the image
    /// that is filtered at once) may take on this GPU, padding included.
    pub fn most_values(&self) -> usize {
        (self.largest_buffer() / size_of::<i32>() as u64).min(i32::MAX as u64) as usize
    }

    /// Returns the size in bytes of the largest storage buffer that a shader can bind.
    pub(super) fn largest_buffer(&self) -> u64 {
        self.limits
            .max_buffer_size
            .min(self.limits.max_storage_buffer_binding_size)
    }

    /// Does `work` once the GPU has room for another block (a square of the image that is filtered
    /// at once), and turns what the device reports meanwhile into an error. The work must not use
    /// rayon, whose other tasks may be waiting here.
    pub(super) fn in_turn<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let is_full = |count: &mut usize| *count >= MOST_IN_FLIGHT;
        *self
            .has_room
            .wait_while(lock(&self.in_flight), is_full)
            .unwrap_or_else(PoisonError::into_inner) += 1;
        // wgpu panics on some faults of a driver, and the other threads must not wait for ever.
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        *lock(&self.in_flight) -= 1;
        self.has_room.notify_one();
        if result.is_err() {
            _ = self.fault.set("was lost".into());
        }
        self.check()?;
        result.unwrap_or_else(|_| Err(self.failure("was lost")))
    }

    /// Fails if the device has had a fault. Work that went on after one would make wgpu panic.
    fn check(&self) -> Result<()> {
        self.fault
            .get()
            .map_or(Ok(()), |fault| Err(self.failure(fault)))
    }

    fn failure(&self, what: impl std::fmt::Display) -> Error {
        failure(format_args!("the GPU {} {what}", self.adapter.name()))
    }

    /// Returns the shader for `kind`, which is compiled on first use.
    pub(super) fn pipelines(&self, kind: ShaderKey) -> Pipelines {
        let compile = || {
            let source = wgpu::ShaderSource::Wgsl(kind.source().into());
            let module = self
                .device
                .create_shader_module(wgpu::ShaderModuleDescriptor {
                    label: None,
                    source,
                });
            let pipeline = |entry_point: &str| {
                self.device
                    .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                        label: None,
                        layout: None,
                        module: &module,
                        entry_point: Some(entry_point),
                        compilation_options: Default::default(),
                        cache: None,
                    })
            };
            Pipelines {
                plan: pipeline("plan"),
                advance: pipeline("advance"),
            }
        };
        lock(&self.pipelines)
            .entry(kind)
            .or_insert_with(compile)
            .clone()
    }

    /// Creates a buffer of `len` 32-bit words that starts with `contents`, and is 0 after that.
    pub(super) fn buffer(&self, len: usize, usage: Usage, contents: &[i32]) -> wgpu::Buffer {
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: (len * size_of::<i32>()) as u64,
            usage: usage | Usage::COPY_DST,
            mapped_at_creation: false,
        });
        self.queue
            .write_buffer(&buffer, 0, bytemuck::cast_slice(contents));
        buffer
    }

    /// Creates a bind group from `buffers`, each of which comes with its binding number in the
    /// shader.
    pub(super) fn bind(
        &self,
        pipeline: &wgpu::ComputePipeline,
        buffers: &[(u32, &wgpu::Buffer)],
    ) -> wgpu::BindGroup {
        let entries = buffers
            .iter()
            .map(|&(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            });
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries.collect::<Vec<_>>(),
        })
    }

    pub(super) fn encoder(&self) -> wgpu::CommandEncoder {
        self.device
            .create_command_encoder(&wgpu::CommandEncoderDescriptor::default())
    }

    /// Runs the `encoder`'s commands, and then lets `read` see the first `bytes` of `source`.
    pub(super) fn submit_and_read<T>(
        &self,
        mut encoder: wgpu::CommandEncoder,
        source: &wgpu::Buffer,
        bytes: u64,
        read: impl FnOnce(&[i32]) -> T,
    ) -> Result<T> {
        let copy = self.buffer(bytes as usize / size_of::<i32>(), Usage::MAP_READ, &[]);
        encoder.copy_buffer_to_buffer(source, 0, &copy, 0, bytes);
        let (sender, mapped) = mpsc::channel();
        let on_mapped = move |result| _ = sender.send(result);
        encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., on_mapped);
        let commands = encoder.finish();
        self.check()?;
        let waited = self.device.poll(wgpu::PollType::Wait {
            submission_index: self.queue.submit([commands]),
            timeout: None,
        });
        self.check()?;
        // Another thread's poll may be the one that calls back.
        let is_mapped = waited.is_ok() && matches!(mapped.recv(), Ok(Ok(())));
        match is_mapped.then(|| copy.get_mapped_range(..)) {
            Some(Ok(view)) => Ok(read(bytemuck::cast_slice(&view))),
            _ => Err(self.failure("gave no result")),
        }
    }
}

#[cfg(test)]
impl Gpu {
    pub fn lose(&self) {
        self.device.destroy();
        _ = self.device.poll(wgpu::PollType::wait_indefinitely());
    }

    /// Reports a lack of memory as wgpu would, since a test cannot bring one about.
    pub fn run_out_of_memory(&self) {
        let source = Box::new(std::fmt::Error);
        _ = self
            .fault
            .set(explain(&wgpu::Error::OutOfMemory { source }));
    }
}
