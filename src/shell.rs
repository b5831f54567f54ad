//! Quotes arguments for the platform's shell, for commands that are shown to the user.

use std::borrow::Cow;

/// Returns `text` quoted so that a shell reads it as one literal argument. The shell is PowerShell
/// on Windows, and a POSIX shell elsewhere.
#[doc(hidden)]
pub fn shell_word(text: &str) -> Cow<'_, str> {
    match cfg!(windows) {
        true => for_windows(text),
        false => for_posix(text),
    }
}

/// Returns whether `text` needs no quotes, because it is not empty and has only ASCII letters,
/// digits and characters from `signs`.
fn is_plain(text: &str, signs: &str) -> bool {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || signs.contains(character);
    !text.is_empty() && text.chars().all(is_plain)
}

/// Quotes `text` as one argument for a POSIX shell.
fn for_posix(text: &str) -> Cow<'_, str> {
    match is_plain(text, ",.-_") {
        true => text.into(),
        // Only a NUL fails, which no argument can hold.
        false => shlex::try_quote(text).unwrap_or("''".into()),
    }
}

/// Quotes `text` as one argument for PowerShell. It prefers double quotes, which the Command Prompt
/// also understands, unless either shell would expand something inside them.
fn for_windows(text: &str) -> Cow<'_, str> {
    // PowerShell takes the typographic quotes for plain ones.
    const EXPANDED: [char; 8] = ['$', '`', '%', '!', '"', '“', '”', '„'];
    const SINGLE_QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];
    if is_plain(text, r".-_/\:") {
        return text.into();
    }
    if !text.contains(EXPANDED) && !text.ends_with('\\') {
        return format!("\"{text}\"").into();
    }
    let doubled = |character| {
        std::iter::repeat_n(
            character,
            1 + usize::from(SINGLE_QUOTES.contains(&character)),
        )
    };
    format!("'{}'", String::from_iter(text.chars().flat_map(doubled))).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_stays_one_literal_word_in_each_shell() {
        for (text, windows) in [
            (r"C:\photos\a-1.jpg", r"C:\photos\a-1.jpg"),
            ("50,40", r#""50,40""#),
            ("it's {name} & co.png", r#""it's {name} & co.png""#),
            ("Ann’s $HOME's.png", "'Ann’’s $HOME''s.png'"),
            ("", r#""""#),
        ] {
            assert_eq!(for_windows(text), windows);
            assert_eq!(shlex::split(&for_posix(text)).unwrap(), [text]);
        }
    }
}
