//! Converts option values to and from the names that the command line, the report and Python use.

/// Implements `Display` and `FromStr` for an enum without fields. The arguments are the enum, the
/// name of its option for error messages, and a `Variant => "name"` pair for each variant.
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
