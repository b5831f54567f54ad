//! Parsing a palette from text: a list of hex codes, a GIMP palette, CSV, or one colour per line.
//!
//! A line that could be read in two ways is refused, and never guessed at.

use std::str::FromStr;

use super::Palette;
use crate::error::{Error, Result};

/// The starts of the header lines of a GIMP palette.
const GIMP_FIELDS: [&str; 3] = ["Name:", "Columns:", "Channels:"];
/// Number of characters of a bad line that an error message quotes.
const MAX_QUOTED_CHARS: usize = 60;

/// An sRGB colour and its name, which may be empty.
type NamedColor<'a> = ([u8; 3], &'a str);

impl FromStr for Palette {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // Byte order marks and zero-width spaces come along when text is pasted or joined.
        let text = text
            .replace(['\u{feff}', '\u{200b}'], "")
            .replace("\r\n", "\n");
        let lines = text
            .split(['\n', '\r'])
            .map(|line| line.trim_matches(|c: char| c.is_whitespace() || c.is_control()));
        let mut lines = (1..)
            .zip(lines)
            // A spreadsheet saves an empty row as its separators alone.
            .filter(|(_, line)| !line.chars().all(is_separator))
            .peekable();
        let is_gimp = lines
            .next_if(|(_, line)| line.eq_ignore_ascii_case("GIMP Palette"))
            .is_some();
        let has_alpha = is_gimp && text.contains("Channels: RGBA");

        let mut lines = lines
            .filter(|(_, line)| !is_comment(line, is_gimp))
            .peekable();
        let header = lines.peek().and_then(|(_, line)| CsvHeader::parse(line));
        let mut entries = Vec::new();
        for (number, line) in lines.skip(header.is_some().into()) {
            let found = match levels(line, has_alpha) {
                _ if header == Some(CsvHeader::NameThenLevels) => name_then_levels(line),
                // Outside GIMP's format, four numbers may be a row number and a colour.
                Some(entry) if is_gimp || !is_number(first_word(entry.1).0) => Some(vec![entry]),
                None if !is_gimp => hex_entries(line),
                _ => None,
            };
            entries.extend(found.ok_or_else(|| bad_line(number, line, is_gimp))?);
        }
        Self::new(entries)
    }
}

/// What the header row of a palette in CSV says about the rows below it.
#[derive(Clone, Copy, PartialEq)]
enum CsvHeader {
    /// Each row ends in red, green and blue, and what comes before them is the name.
    NameThenLevels,
    /// The header changes nothing: each row can be parsed like a line of a palette file with no
    /// header.
    Plain,
}

impl CsvHeader {
    /// Parses the header row of a palette in CSV. Returns `None` unless the line names columns of
    /// RGB or hex colours. Skipping any other header, such as `B,G,R` or `H,S,L`, would give wrong
    /// colours.
    fn parse(line: &str) -> Option<Self> {
        let line = line.to_lowercase();
        let words = words(&line);
        let is_rgb = |words: &[&str]| matches!(words, ["r", "g", "b"] | ["red", "green", "blue"]);
        let is_name_or_color = |word: &&str| matches!(*word, "name" | "color" | "colour");
        let is_header = words.windows(3).any(is_rgb)
            || words.iter().any(|word| matches!(*word, "hex" | "rgb"))
            || words.iter().all(is_name_or_color);
        if !is_header || line.contains(char::is_numeric) || hex_entries(&line).is_some() {
            return None;
        }
        let ends_in_rgb = words.len() > 3 && is_rgb(&words[words.len() - 3..]);
        Some(if ends_in_rgb {
            Self::NameThenLevels
        } else {
            Self::Plain
        })
    }
}

/// Parses a line that ends in three numbers from 0 to 255, with the colour's name before them.
fn name_then_levels(line: &str) -> Option<Vec<NamedColor<'_>>> {
    let mut name = line.trim_matches(is_separator);
    let mut color = [0; 3];
    for level in color.iter_mut().rev() {
        let (rest, word) = name.rsplit_once(is_separator).unwrap_or(("", name));
        *level = word.parse().ok()?;
        name = rest.trim_end_matches(is_separator);
    }
    Some(vec![(color, name)])
}

/// Returns the error for a line that is not a colour. `number` counts lines from 1.
fn bad_line(number: usize, line: &str, is_gimp: bool) -> Error {
    let line: String = line.chars().take(MAX_QUOTED_CHARS).collect();
    let example = match is_gimp {
        true => "255 128 0",
        false => "#ff8000 or 255 128 0, with any name after it",
    };
    Error::option(format!(
        "line {number} of the palette, {line:?}, is not a colour such as {example}"
    ))
}

/// Whether a line is a comment, or part of the header of a GIMP palette.
fn is_comment(line: &str, is_gimp: bool) -> bool {
    if is_gimp {
        return line.starts_with('#') || GIMP_FIELDS.iter().any(|field| line.starts_with(field));
    }
    // "# ff0000" could be either, and so is named as a bad line.
    let is_prose = |rest: &str| {
        let (word, _) = first_word(rest);
        !rest.starts_with(|first: char| !first.is_whitespace())
            && (word.len() != 6 || hex(word).is_none())
    };
    line.starts_with(';') || line.starts_with("//") || line.strip_prefix('#').is_some_and(is_prose)
}

/// Whether a character separates the fields of a line.
fn is_separator(character: char) -> bool {
    character.is_whitespace() || [',', ';', ':', '"'].contains(&character)
}

/// Whether a word is a whole number from 0 to 255.
fn is_number(word: &str) -> bool {
    word.parse::<u8>().is_ok()
}

/// Splits a line at its separators.
fn words(line: &str) -> Vec<&str> {
    Vec::from_iter(line.split(is_separator).filter(|word| !word.is_empty()))
}

/// Splits text into its first word and the rest, without the separators around them.
fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_matches(is_separator);
    let (word, rest) = text.split_once(is_separator).unwrap_or((text, ""));
    (word, rest.trim_start_matches(is_separator))
}

/// Parses a line of red, green and blue from 0 to 255, followed by a name. If the palette
/// `has_alpha`, a fourth number is skipped.
fn levels(line: &str, has_alpha: bool) -> Option<NamedColor<'_>> {
    let mut color = [0; 3];
    let mut rest = line;
    for level in &mut color {
        let word;
        (word, rest) = first_word(rest);
        *level = word.parse().ok().filter(|_| word.len() <= 3)?;
    }
    let name = if has_alpha { first_word(rest).1 } else { rest };
    // GIMP's word for no name.
    Some((color, if name == "Untitled" { "" } else { name }))
}

/// Parses a line of hex codes: a list of colours, `name #hex`, or `hex name`. In the last form a
/// code of three digits needs its `#`, since "255 0 300" is a faulty triple and not a named colour.
fn hex_entries(line: &str) -> Option<Vec<NamedColor<'_>>> {
    let words = words(line);
    if !words.is_empty() && is_list(line, &words) {
        return words.iter().map(|word| Some((hex(word)?, ""))).collect();
    }
    let (first, name) = first_word(line);
    if let Some(last) = words.last().filter(|word| word.starts_with('#')) {
        let name = line.rsplit_once(last)?.0.trim_end_matches(['=', ' ']);
        return Some(vec![(hex(last)?, name.trim_matches(is_separator))]);
    }
    let is_clear = first.len() > 3 || name.is_empty();
    let name = name.strip_prefix("= ").unwrap_or(name);
    Some(vec![(hex(first).filter(|_| is_clear)?, name)])
}

/// Whether all `words` of a line are meant as colours. Beside a code with `#`, a word that happens
/// to be hex, such as "facade" or "310", is taken as that colour's name.
fn is_list(line: &str, words: &[&str]) -> bool {
    let hashes = words.iter().filter(|word| word.starts_with('#')).count();
    let is_color = |word: &&str| match word.len() {
        _ if word.starts_with('#') => true,
        3 if hashes == 0 => line.contains(',') && line.contains(char::is_alphabetic),
        3 => line.contains(',') && word.contains(char::is_alphabetic),
        _ => hashes == 0 || word.contains(|character: char| character.is_ascii_digit()),
    };
    hashes > 1
        || words
            .iter()
            .all(|word| hex(word).is_some() && is_color(word))
}

/// Parses a hex code of 3 or 6 digits, or of 8 with an opaque alpha. It may start with `#` or `0x`.
fn hex(word: &str) -> Option<[u8; 3]> {
    let after_hash = word.strip_prefix('#');
    let digits = after_hash.or(word.strip_prefix("0x")).unwrap_or(word);
    let digit = |character: char| character.to_digit(16).map(|value| value as u8);
    let digits: Vec<u8> = digits.chars().map(digit).collect::<Option<_>>()?;
    let pairs = |digits: &[u8]| [0, 2, 4].map(|at| 16 * digits[at] + digits[at + 1]);
    match digits[..] {
        [red, green, blue] => Some([red, green, blue].map(|digit| 17 * digit)),
        [_, _, _, _, _, _] => Some(pairs(&digits)),
        // Opaque alpha comes last in CSS, and first in Paint.NET's palettes, which have no `#`.
        [_, _, _, _, _, _, 15, 15] if after_hash.is_some() => Some(pairs(&digits)),
        [15, 15, _, _, _, _, _, _] if after_hash.is_none() => Some(pairs(&digits[2..])),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::Palette;

    #[test]
    fn a_spreadsheet_may_have_a_header_and_empty_rows() {
        let expected = Palette::new([([20, 24, 43], "Night"), ([244, 239, 230], "Old paper")]);
        for text in [
            "R,G,B,Name\n20,24,43,Night\n,,,\n244,239,230,Old paper\n",
            "\"Name\";\"Red\";\"Green\";\"Blue\"\nNight;20;24;43\n;;;\n\"Old paper\";244;239;230",
            "name,hex\nNight,#14182b\nOld paper,#f4efe6",
        ] {
            assert_eq!(text.parse(), expected, "{text}");
        }
    }

    #[test]
    fn a_header_of_other_columns_is_refused() {
        for text in ["B,G,R\n43,24,20", "H,S,L,Name\n230,37,12,Night"] {
            let error = text.parse::<Palette>().unwrap_err().to_string();
            assert!(error.starts_with("line 1 "), "{error}");
        }
    }
}
