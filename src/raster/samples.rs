//! Buffers of samples whose numeric type is known only at run time, and the macros that dispatch on
//! that type.

use std::fmt::Debug;

/// Number of values that are converted or copied at a time, so that they stay in the processor's
/// cache. It was set by hand, and does not affect results.
const CACHED_VALUES: usize = 1024;

/// A numeric type that a [`Raster`](super::Raster) can hold: the integers up to 64 bits, `f32` and
/// `f64`.
pub trait Sample: Stored {}

/// The operations that the crate needs from a sample type. It is not exported, which seals
/// [`Sample`].
pub trait Stored: bytemuck::Pod + PartialOrd + Debug + Send + Sync {
    /// The run-time tag of this type.
    const TYPE: SampleType;
    /// Converts the sample to `f64`, which rounds 64-bit integers to 53 bits.
    fn to_f64(self) -> f64;
    /// Returns the finite value of this type that is nearest to `value`. NaN becomes 0 in an
    /// integer type, and stays NaN in a float type.
    fn nearest(value: f64) -> Self;
    /// Converts `value` to this sample type with Rust's `as` cast, which truncates to an integer
    /// type. Unlike [`Self::nearest`], it keeps infinities in a float type.
    fn cast(value: f64) -> Self;
    /// Returns a value of this type that is adjacent to `self`, without overflowing.
    fn nudged(self) -> Self;
    /// Moves `values` into a buffer that is tagged with their type.
    fn wrap(values: Vec<Self>) -> Samples;
    /// Borrows the values of `samples`, or returns `None` if they are of another type.
    fn unwrap(samples: &Samples) -> Option<&[Self]>;
    /// Takes the values out of `samples`, or returns `None` if they are of another type.
    fn unwrap_owned(samples: Samples) -> Option<Vec<Self>>;
}

/// 1.5 × 2⁵², where consecutive `f64` values are 1 apart. Adding it to a smaller number rounds that
/// to an integer, and leaves the integer in the lowest bits of the sum.
const ROUNDING_SHIFT: f64 = (3u64 << 51) as f64;

/// Rounds to the nearest integer, with ties to even. Values of 2⁵¹ or more are returned unchanged.
/// Unlike `f64::round`, it needs no library call on the oldest x86 processors.
#[inline(always)]
pub(crate) fn round(value: f64) -> f64 {
    if value.abs() < ROUNDING_SHIFT / 3.0 {
        (value + ROUNDING_SHIFT) - ROUNDING_SHIFT
    } else {
        value
    }
}

/// Rounds `value` to the nearest integer, and returns it in the low 32 bits of the result. The
/// higher bits hold a constant offset. Unlike a cast, this vectorises. For values of 2⁵¹ or more
/// the result is deterministic but meaningless.
#[inline(always)]
pub(crate) fn wrapped(value: f64) -> i64 {
    (value + ROUNDING_SHIFT).to_bits() as i64
}

macro_rules! sample_types {
    ($($variant:ident $type:ident $family:ident),+) => {
        /// The type of a [`Raster`](super::Raster)'s samples.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum SampleType { $(#[doc = concat!("`", stringify!($type), "`")] $variant),+ }

        /// A vector of samples of one of the supported types.
        #[derive(Debug, Clone, PartialEq)]
        pub enum Samples { $($variant(Vec<$type>)),+ }

        $(
            impl Sample for $type {}

            impl Stored for $type {
                const TYPE: SampleType = SampleType::$variant;
                #[inline]
                fn to_f64(self) -> f64 {
                    self as f64
                }
                fn cast(value: f64) -> Self {
                    value as $type
                }
                sample_types!(@$family $type);
                fn wrap(values: Vec<Self>) -> Samples {
                    Samples::$variant(values)
                }
                fn unwrap(samples: &Samples) -> Option<&[Self]> {
                    if let Samples::$variant(values) = samples { Some(values) } else { None }
                }
                fn unwrap_owned(samples: Samples) -> Option<Vec<Self>> {
                    if let Samples::$variant(values) = samples { Some(values) } else { None }
                }
            }
        )+

        impl Samples {
            /// Creates `len` samples of the given type, all zero.
            pub fn zeros(sample_type: SampleType, len: usize) -> Self {
                match sample_type { $(SampleType::$variant => Self::$variant(crate::memory::zeros(len))),+ }
            }

            pub fn sample_type(&self) -> SampleType {
                match self { $(Self::$variant(_) => SampleType::$variant),+ }
            }
        }
    };
    (@integer $type:ident) => {
        #[inline]
        fn nearest(value: f64) -> Self {
            if size_of::<$type>() > 4 {
                return round(value) as $type;
            }
            // The same as that cast, in a form that vectorises.
            let value = if value.is_nan() { 0.0 } else { value };
            let value = if value > $type::MIN as f64 { value } else { $type::MIN as f64 };
            let value = if value < $type::MAX as f64 { value } else { $type::MAX as f64 };
            (value + ROUNDING_SHIFT).to_bits() as $type
        }
        fn nudged(self) -> Self {
            self.checked_add(1).unwrap_or($type::MAX - 1)
        }
    };
    (@float $type:ident) => {
        #[inline]
        fn nearest(value: f64) -> Self {
            (value as $type).clamp($type::MIN, $type::MAX)
        }
        fn nudged(self) -> Self {
            if self > 0.0 { self.next_down() } else { self.next_up() }
        }
    };
}

sample_types!(
    U8 u8 integer, U16 u16 integer, U32 u32 integer, U64 u64 integer, I8 i8 integer, I16 i16 integer,
    I32 i32 integer, I64 i64 integer, F32 f32 float, F64 f64 float
);

/// Evaluates `$body` with `$values` bound to the vector inside `$samples`, whatever its type.
macro_rules! each_type {
    ($samples:expr, $values:ident => $body:expr) => {
        $crate::raster::each_type!(@ $samples, $values, $body, U8 U16 U32 U64 I8 I16 I32 I64 F32 F64)
    };
    (@ $samples:expr, $values:ident, $body:expr, $($variant:ident)+) => {
        match $samples { $($crate::raster::Samples::$variant($values) => $body),+ }
    };
}
pub(crate) use each_type;

/// Evaluates `$body` with `$alias` standing for the type that `$sample_type` names.
macro_rules! with_type {
    ($sample_type:expr, $alias:ident => $body:expr) => {
        $crate::raster::with_type!(
            @ $sample_type, $alias, $body,
            U8 u8 U16 u16 U32 u32 U64 u64 I8 i8 I16 i16 I32 i32 I64 i64 F32 f32 F64 f64
        )
    };
    (@ $sample_type:expr, $alias:ident, $body:expr, $($variant:ident $type:ident)+) => {
        match $sample_type { $($crate::raster::SampleType::$variant => { type $alias = $type; $body }),+ }
    };
}
pub(crate) use with_type;

impl SampleType {
    /// Returns the number of bytes in one sample.
    pub(crate) fn size(self) -> usize {
        with_type!(self, T => size_of::<T>())
    }

    /// Returns whether this is `f32` or `f64`.
    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Returns the value of white and of opaque alpha: the largest value of an integer type, and 1
    /// for floats.
    pub(crate) fn white(self) -> f64 {
        if self.is_float() {
            1.0
        } else {
            with_type!(self, T => T::nearest(f64::MAX).to_f64())
        }
    }
}

/// One band of an image whose samples are interleaved.
#[derive(Clone, Copy)]
pub(crate) struct BandView<'a> {
    samples: &'a Samples,
    /// Position of this band within a pixel, from 0.
    index: usize,
    /// Number of samples in each pixel.
    bands: usize,
}

impl Samples {
    /// Rounds `values` to the given type, and clamps them to its range.
    pub fn from_values(sample_type: SampleType, mut values: impl Iterator<Item = f64>) -> Self {
        let mut samples = Self::zeros(sample_type, 0);
        let len = values.size_hint().0;
        each_type!(&mut samples, out => out.reserve(len));
        // The values pass through a buffer, so that the caller's iterator is compiled once and not
        // for each of the ten sample types.
        let mut batch = Vec::with_capacity(CACHED_VALUES);
        loop {
            batch.clear();
            batch.extend(values.by_ref().take(CACHED_VALUES));
            if batch.is_empty() {
                return samples;
            }
            samples.push_rounded(&batch);
        }
    }

    /// Appends `values`, each rounded to the nearest value of the sample type.
    fn push_rounded(&mut self, values: &[f64]) {
        fn push<T: Stored>(out: &mut Vec<T>, values: &[f64]) {
            out.extend(values.iter().map(|&value| T::nearest(value)));
        }
        each_type!(self, out => push(out, values));
    }

    /// Joins `parts` end to end. Each holds the bytes of samples of `sample_type`, in the machine's
    /// byte order.
    pub(crate) fn concat(sample_type: SampleType, parts: &[&[u8]]) -> Self {
        let len: usize = parts.iter().map(|part| part.len()).sum();
        let mut samples = Self::zeros(sample_type, len / sample_type.size());
        let mut start = 0;
        for part in parts {
            samples.bytes_mut()[start..][..part.len()].copy_from_slice(part);
            start += part.len();
        }
        samples
    }

    /// Returns a view of each band, given that a pixel has `bands` samples.
    pub(crate) fn bands(&self, bands: usize) -> Vec<BandView<'_>> {
        let view = |index| BandView {
            samples: self,
            index,
            bands,
        };
        (0..bands).map(view).collect()
    }

    /// Builds the samples of an image from its `bands`. There must be at least one band, and all
    /// must have the same sample type and number of pixels.
    pub(crate) fn interleave(bands: &[BandView]) -> Self {
        let sample_type = bands[0].samples.sample_type();
        let size = sample_type.size();
        let pixels = bands[0].samples.len() / bands[0].bands;
        let mut all = Self::zeros(sample_type, pixels * bands.len());
        let blocks = all
            .bytes_mut()
            .chunks_mut(CACHED_VALUES * bands.len() * size);
        for (block, out) in blocks.enumerate() {
            for (index, band) in bands.iter().enumerate() {
                let first = block * CACHED_VALUES * band.bands + band.index;
                let source = &band.samples.bytes()[first * size..];
                let target = &mut out[index * size..];
                copy_strided(size, source, band.bands, target, bands.len());
            }
        }
        all
    }

    /// Returns the samples as they lie in memory. Code that only moves samples works on these
    /// bytes, and so is compiled once for all sample types.
    pub(crate) fn bytes(&self) -> &[u8] {
        each_type!(self, values => bytemuck::cast_slice(values))
    }

    /// Returns the samples as they lie in memory, for writing.
    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        each_type!(self, values => bytemuck::cast_slice_mut(values))
    }

    /// Returns the number of samples.
    pub fn len(&self) -> usize {
        each_type!(self, values => values.len())
    }

    /// Returns the sample at `index` as `f64`.
    #[inline]
    pub fn get(&self, index: usize) -> f64 {
        each_type!(self, values => values[index].to_f64())
    }

    /// Fills `out` with consecutive samples as `f64`, beginning at index `start`.
    pub fn read(&self, start: usize, out: &mut [f64]) {
        each_type!(self, values => {
            for (out, value) in out.iter_mut().zip(&values[start..]) {
                *out = value.to_f64();
            }
        })
    }
}

/// Copies every `source_step`-th sample of `source` to every `target_step`-th sample of `target`,
/// until either runs out. A sample takes `size` bytes: 1, 2, 4 or 8.
pub(crate) fn copy_strided(
    size: usize,
    source: &[u8],
    source_step: usize,
    target: &mut [u8],
    target_step: usize,
) {
    fn copy<const SIZE: usize>(source: &[u8], target: &mut [u8], steps: [usize; 2]) {
        let source = source.as_chunks::<SIZE>().0.iter().step_by(steps[0]);
        let target = target.as_chunks_mut().0.iter_mut().step_by(steps[1]);
        target.zip(source).for_each(|(out, sample)| *out = *sample);
    }
    let copy = match size {
        1 => copy::<1>,
        2 => copy::<2>,
        4 => copy::<4>,
        _ => copy::<8>,
    };
    copy(source, target, [source_step, target_step]);
}
