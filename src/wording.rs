//! How a message names an option, so that each front end can put that in its own terms.

/// How a front end names an option, given the option's name and any value that is suggested for it.
/// The command says `--min-size 20`, and Python `min_size=20`.
pub type Terms = fn(name: &str, value: Option<&str>) -> String;

/// A message names an option in backticks, as `min_size` or `min_size=20`.
fn as_mention(text: &str) -> Option<(&str, Option<&str>)> {
    let (name, value) = text
        .split_once('=')
        .map_or((text, None), |(name, value)| (name, Some(value)));
    let is_of_name = |byte: u8| byte.is_ascii_lowercase() || byte == b'_';
    (!name.is_empty() && name.bytes().all(is_of_name)).then_some((name, value))
}

pub(crate) fn first_option(message: &str) -> Option<&str> {
    let mut quoted = message.split('`').skip(1).step_by(2);
    quoted.find_map(|text| Some(as_mention(text)?.0))
}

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
