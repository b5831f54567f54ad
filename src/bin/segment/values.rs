//! The kinds of values that flags take.

use std::str::FromStr;

/// Where the merge tree is cut.
#[derive(Debug, Clone, Copy)]
pub enum Cut {
    Count(usize),
    Strength(f64),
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
