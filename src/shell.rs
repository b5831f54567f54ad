//! Quoting a word of a command that is shown, for the platform's shell.

use std::borrow::Cow;

/// The text as one word: for a POSIX shell, or on Windows for PowerShell.
#[doc(hidden)]
pub fn shell_word(text: &str) -> Cow<'_, str> {
    match cfg!(windows) {
        true => for_windows(text),
        false => for_posix(text),
    }
}

fn is_plain(text: &str, signs: &str) -> bool {
    let is_plain = |own: char| own.is_ascii_alphanumeric() || signs.contains(own);
    !text.is_empty() && text.chars().all(is_plain)
}

fn for_posix(text: &str) -> Cow<'_, str> {
    match is_plain(text, ",.-_") {
        true => text.into(),
        // Only a NUL fails, which no argument can hold.
        false => shlex::try_quote(text).unwrap_or("''".into()),
    }
}

/// Double quotes also serve the Command Prompt, so they are used wherever both take them literally.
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
    let doubled = |own| std::iter::repeat_n(own, 1 + usize::from(SINGLE_QUOTES.contains(&own)));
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
