//! A buffer of samples of any one numeric type.

use std::fmt::Debug;

/// A numeric type that a [`Raster`](super::Raster) can hold: the integers up to 64 bits, `f32` and
/// `f64`.
pub trait Sample: Stored {}

/// The private half of [`Sample`].
pub trait Stored: bytemuck::Pod + PartialOrd + Debug + Send + Sync {
    const TYPE: SampleType;
    fn to_f64(self) -> f64;
    /// The nearest value of this type.
    fn nearest(value: f64) -> Self;
    /// A plain cast, which in a float type keeps NaN and the infinities.
    fn marker(value: f64) -> Self;
    /// A neighbouring value of this type.
    fn nudged(self) -> Self;
    fn wrap(values: Vec<Self>) -> Samples;
    fn unwrap(samples: &Samples) -> Option<&[Self]>;
    fn unwrap_owned(samples: Samples) -> Option<Vec<Self>>;
}

/// Floats near this are 1 apart. Adding it rounds the fraction away, and leaves the whole number in
/// the lowest bits.
const ROUNDING_SHIFT: f64 = (3u64 << 51) as f64;

/// Rounds to the nearest integer, ties to even. Exact below 2⁵¹, and unlike `round` it needs no
/// library call on the oldest x86 processors.
#[inline(always)]
pub(crate) fn round(value: f64) -> f64 {
    if value.abs() < ROUNDING_SHIFT / 3.0 {
        (value + ROUNDING_SHIFT) - ROUNDING_SHIFT
    } else {
        value
    }
}

/// The nearest integer plus a constant, whose low 32 bits are 0. Unlike a cast, that vectorises.
/// Beyond 2⁵¹ it is some other number of the value's own.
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
                fn marker(value: f64) -> Self {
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
            pub fn zeros(sample_type: SampleType, len: usize) -> Self {
                match sample_type { $(SampleType::$variant => Self::$variant(vec![0 as $type; len])),+ }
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
    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The value of white, and of opaque alpha.
    pub(crate) fn white(self) -> f64 {
        if self.is_float() {
            1.0
        } else {
            with_type!(self, T => T::nearest(f64::MAX).to_f64())
        }
    }
}

impl Samples {
    /// Rounds `values` to the given type.
    pub fn from_values(sample_type: SampleType, values: impl Iterator<Item = f64>) -> Self {
        let mut samples = Self::zeros(sample_type, 0);
        each_type!(&mut samples, out => extend_rounded(out, values));
        samples
    }

    pub fn len(&self) -> usize {
        each_type!(self, values => values.len())
    }

    #[inline]
    pub fn get(&self, index: usize) -> f64 {
        each_type!(self, values => values[index].to_f64())
    }

    /// Fills `out` with the samples from `start` on.
    pub fn read(&self, start: usize, out: &mut [f64]) {
        each_type!(self, values => {
            for (out, value) in out.iter_mut().zip(&values[start..]) {
                *out = value.to_f64();
            }
        })
    }
}

fn extend_rounded<T: Stored>(out: &mut Vec<T>, values: impl Iterator<Item = f64>) {
    out.extend(values.map(T::nearest));
}
