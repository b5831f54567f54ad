//! The words by which the command line, the report and Python name a choice.

/// Implements `Display` and `FromStr` for an enum of plain choices.
macro_rules! names {
    ($type:ident, $option:literal, $($variant:ident => $name:literal),+) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self { $(Self::$variant => $name),+ })
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::error::Error;

            fn from_str(name: &str) -> $crate::error::Result<Self> {
                match name {
                    $($name => Ok(Self::$variant),)+
                    _ => Err($crate::error::Error::option(format!(
                        "`{}` must be one of {}, not {name:?}", $option, [$($name),+].join(", ")
                    ))),
                }
            }
        }
    };
}
pub(crate) use names;
