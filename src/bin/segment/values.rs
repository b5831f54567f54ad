//! The kinds of values that flags take.

use std::num::NonZero;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// Where the merge tree is cut.
#[derive(Debug, Clone, Copy)]
pub enum Cut {
    Count(usize),
    Strength(f64),
}

impl Cut {
    /// Orders cuts of one kind from coarse to fine.
    pub fn fineness(self) -> f64 {
        match self {
            Self::Count(count) => count as f64,
            Self::Strength(strength) => -strength,
        }
    }
}

/// A value, and how it was typed.
#[derive(Debug, Clone)]
pub struct Typed<T> {
    pub text: String,
    pub value: T,
}

impl<T: Copy> Typed<T> {
    pub fn map<U>(&self, convert: impl FnOnce(T) -> U) -> Typed<U> {
        Typed {
            text: self.text.clone(),
            value: convert(self.value),
        }
    }
}

impl<T: FromStr> FromStr for Typed<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        Ok(Self {
            text: text.trim().to_owned(),
            value: text.trim().parse()?,
        })
    }
}

/// A value, or `auto`.
#[derive(Debug, Clone)]
pub struct Auto<T>(pub Option<T>);

impl<T: FromStr> FromStr for Auto<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        if text == "auto" {
            return Ok(Self(None));
        }
        Ok(Self(Some(text.parse()?)))
    }
}

/// Values with commas between them.
#[derive(Debug, Clone)]
pub struct List<T>(pub Vec<T>);

impl<T: FromStr> FromStr for List<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        text.split(',')
            .map(|value| value.trim().parse())
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// A pixel's column and row. They may be negative, for a better error than the parser's.
#[derive(Debug, Clone, Copy)]
pub struct Point(pub [i64; 2]);

impl FromStr for Point {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let coordinates = text
            .parse()
            .map_or(Vec::new(), |List::<f64>(values)| values);
        match coordinates[..] {
            [x, y] if x.is_finite() && y.is_finite() => {
                Ok(Self([x, y].map(|value| value.floor() as i64)))
            }
            _ => Err("give a column and a row in pixels, such as 120,45"),
        }
    }
}

/// A number from 1, or those from one to another, as in `3-7`.
#[derive(Debug, Clone)]
pub struct Span(pub RangeInclusive<usize>);

impl FromStr for Span {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (first, last) = text.split_once(['-', '–']).unwrap_or((text, text));
        match [first, last].map(|number| number.trim().parse::<u32>()) {
            [Ok(first @ 1..), Ok(last)] if first <= last => {
                Ok(Self(first as usize..=last as usize))
            }
            _ => Err("give a number that counts from 1, or a rising range such as 1-3"),
        }
    }
}

#[derive(Debug, Clone)]
pub enum Pages {
    One(NonZero<usize>),
    /// Up to `usize::MAX` for all there are.
    Several(RangeInclusive<usize>),
}

impl FromStr for Pages {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "all" {
            return Ok(Self::Several(1..=usize::MAX));
        }
        let several = |_| text.parse().map(|Span(range)| Self::Several(range));
        text.parse().map(Self::One).or_else(several)
    }
}
