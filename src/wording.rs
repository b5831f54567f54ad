//! Rewrites the option names in messages for each front end.
//!
//! The library's messages name an option in backticks, as `min_size` or `min_size=20`. The command
//! turns that into a flag, Python into a keyword, and the viewer into a control's label.

/// A function that spells an option as one front end does, given the option's name and any value
/// that a message suggests for it. The command writes `--min-size 20`, and Python `min_size=20`.
pub type Terms = fn(name: &str, value: Option<&str>) -> String;

/// Parses `text` from between two backticks as an option's name and an optional value, as in
/// `min_size=20`. Returns `None` if it does not have that form.
fn as_mention(text: &str) -> Option<(&str, Option<&str>)> {
    let (name, value) = text
        .split_once('=')
        .map_or((text, None), |(name, value)| (name, Some(value)));
    let is_of_name = |byte: u8| byte.is_ascii_lowercase() || byte == b'_';
    (!name.is_empty() && name.bytes().all(is_of_name)).then_some((name, value))
}

/// Returns `message` with each option in backticks replaced by its spelling in `terms`. Other
/// backticks are kept.
pub(crate) fn reword(message: &str, terms: Terms) -> String {
    let mut worded = String::new();
    let mut rest = message;
    while let Some((before, after)) = rest.split_once('`') {
        worded.push_str(before);
        let quoted = after.split_once('`');
        match quoted.and_then(|(text, next)| Some((as_mention(text)?, next))) {
            Some(((name, value), next)) => {
                worded.push_str(&terms(name, value));
                rest = next;
            }
            None => {
                worded.push('`');
                rest = after;
            }
        }
    }
    worded + rest
}
