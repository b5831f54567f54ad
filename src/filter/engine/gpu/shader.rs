//! The shader for one kind of block, from the template `climb.wgsl`.

use std::fmt::Write;

use crate::filter::engine::axes::Axes;
use crate::filter::engine::climbs::Climbs;
use crate::filter::engine::planes::{PADDING, Packing};

/// Number of invocations in a workgroup. Every adapter allows this many, and it fills two warps or
/// one wave.
const WORKGROUP: u32 = 64;
/// Least number of samples in a row of the kernel's window that each member of a team takes. A team
/// is the shader invocations that share one point's window. A wide window gets a larger team, so
/// that a short dispatch still fills the device, and no invocation's loop is long. Set by hand: a
/// larger value gives smaller teams.
const COLUMNS_PER_MEMBER: u32 = 8;
/// Largest number of channels that the shader handles. With more, a point no longer fits in
/// registers.
const MOST_CHANNELS: usize = 32;

/// The constants that a shader is compiled for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ShaderKey {
    channels: usize,
    planes: usize,
    is_paired: bool,
    is_flat: bool,
    /// Number of shader invocations that work together to sum one point's kernel window.
    team: u32,
}

impl ShaderKey {
    /// Returns the shader variant that suits the samples and the kernel of `climbs`, or `None` if
    /// none can run them within the GPU's `limits`.
    pub fn of(climbs: Climbs, limits: &wgpu::Limits) -> Option<Self> {
        let shape = climbs.block.samples().shape();
        let team = (window_side(climbs) / COLUMNS_PER_MEMBER).clamp(1, WORKGROUP);
        let kind = Self {
            channels: shape.channels,
            planes: shape.planes(),
            is_paired: shape.layout == Packing::Paired,
            is_flat: climbs.spec.weights().is_none(),
            team: 1 << team.ilog2(),
        };
        let shared_bytes = kind.teams() as usize * kind.totals() * size_of::<i32>();
        let fits = shared_bytes <= limits.max_compute_workgroup_storage_size as usize;
        (fits && shape.channels <= MOST_CHANNELS).then_some(kind)
    }

    /// Returns the number of points that one workgroup moves. Each has its own team of shader
    /// invocations.
    pub fn teams(self) -> u32 {
        WORKGROUP / self.team
    }

    /// Returns the number of sums for each point: one for each axis, and the weight.
    fn totals(self) -> usize {
        Axes::new(self.channels).count() + 1
    }

    /// Returns the WGSL source, with the template's constants filled in and its loops unrolled.
    pub fn source(self) -> String {
        let Self {
            channels,
            planes,
            is_paired,
            is_flat,
            team,
        } = self;
        let mut source = format!(
            "const CHANNELS = {channels}u;\nconst PLANES = {planes}u;\nconst IS_PAIRED = {is_paired};\n\
             const IS_FLAT = {is_flat};\nconst TEAM = {team}u;\nconst WORKGROUP = {WORKGROUP}u;\n\
             const PADDING = {PADDING};\n"
        );
        let repeats = [
            ("$channel", channels),
            ("$plane", planes),
            ("$axis", Axes::new(channels).count()),
            ("$total", self.totals()),
        ];
        for line in include_str!("climb.wgsl").lines() {
            let (name, count) = repeats
                .into_iter()
                .find(|(name, _)| line.contains(name))
                .unwrap_or(("$", 1));
            for index in 0..count {
                _ = writeln!(source, "{}", line.replace(name, &format!("{index}u")));
            }
        }
        source
    }
}

/// Returns the number of samples along a side of the square around the kernel's ball.
pub(super) fn window_side(climbs: Climbs) -> u32 {
    (2 * climbs.spec.reach() / climbs.block.samples().shape().pitch + 1) as u32
}

#[cfg(test)]
mod tests {
    use naga::back::{hlsl, msl, spv};
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    use super::ShaderKey;

    #[test]
    fn the_shader_translates_for_direct3d_metal_and_vulkan() {
        for (channels, is_paired, team) in [(1, true, 1), (3, true, 4), (32, false, 64)] {
            let source = ShaderKey {
                channels,
                planes: (channels + 1).div_ceil(1 + usize::from(is_paired)),
                is_paired,
                is_flat: team == 4,
                team,
            }
            .source();
            let module = naga::front::wgsl::parse_str(&source).unwrap();
            let mut validator = Validator::new(ValidationFlags::all(), Capabilities::empty());
            let info = validator.validate(&module).unwrap();

            let mut direct3d = String::new();
            let written =
                hlsl::Writer::new(&mut direct3d, &Default::default(), &Default::default())
                    .write(&module, &info, None);
            assert!(written.unwrap().entry_point_names.iter().all(Result::is_ok));
            let (_, metal) =
                msl::write_string(&module, &info, &Default::default(), &Default::default())
                    .unwrap();
            assert!(metal.entry_point_names.iter().all(Result::is_ok));
            let vulkan = spv::write_vec(&module, &info, &Default::default(), None).unwrap();
            assert_eq!(vulkan[0], 0x0723_0203, "SPIR-V's magic number");
        }
    }
}
