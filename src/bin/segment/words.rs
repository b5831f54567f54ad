//! Splitting a line of an argument file into words as a shell does, and quoting a word for one.

use anyhow::{Context, Result, bail};

/// Whether a backslash can escape a character. On Windows it only separates folders.
const HAS_ESCAPES: bool = cfg!(not(windows));

/// The part of a line that has not been split into words yet.
pub struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    pub fn of(line: &'a str) -> Self {
        Self(line)
    }

    /// Takes the next word off the line, without its quotes, or returns `None` at the line's end. A
    /// `#` starts a comment, unless the word `is_value` of a flag and begins like a colour.
    pub fn take(&mut self, is_value: bool) -> Result<Option<String>> {
        let rest = self.0.trim();
        let is_comment = rest.strip_prefix('#').is_some_and(|after| {
            !(is_value && after.starts_with(|first: char| first.is_ascii_hexdigit()))
        });
        // A pasted command may have a backslash at the end of each line.
        if is_comment || matches!(rest, "" | "\\") {
            return Ok(None);
        }
        let (mut word, rest) = match rest.strip_prefix("~/") {
            Some(below) => {
                let home = std::env::home_dir().context("there is no home folder for ~")?;
                (format!("{}/", home.display()), below)
            }
            None => (String::new(), rest),
        };
        let (mut characters, mut quote) = (rest.chars(), None);
        while let Some(character) = characters.next() {
            let is_escaped = |next: char| match quote {
                None => !next.is_alphanumeric(),
                Some(quote) => quote == '"' && "\"\\$`".contains(next),
            };
            match character {
                '\\' if HAS_ESCAPES && characters.as_str().starts_with(is_escaped) => {
                    word.extend(characters.next());
                }
                _ if quote == Some(character) => quote = None,
                '"' | '\'' if quote.is_none() => quote = Some(character),
                _ if quote.is_none() && character.is_whitespace() => break,
                _ => word.push(character),
            }
        }
        self.0 = characters.as_str();
        match quote {
            Some(quote) => bail!("a quote is not closed; add the second {quote}"),
            None => Ok(Some(word)),
        }
    }
}

/// Returns `text` as one word of an argument file, which means the same on every platform.
#[cfg(feature = "view")]
pub fn quoted(text: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || ",.-_%/".contains(character);
    match !text.is_empty() && text.chars().all(is_plain) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r#"'"'"'"#)),
    }
}
