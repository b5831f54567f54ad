//! Palettes as people write them.

use std::str::FromStr;

use super::Palette;
use crate::error::{Error, Result};

/// How the lines of a GIMP palette's header start.
const GIMP_FIELDS: [&str; 3] = ["Name:", "Columns:", "Channels:"];
/// An error quotes this many characters of a line.
const QUOTED: usize = 60;

type Entry<'a> = ([u8; 3], &'a str);

impl FromStr for Palette {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // Marks that come along when text is pasted or files are joined.
        let text = text
            .replace(['\u{feff}', '\u{200b}'], "")
            .replace("\r\n", "\n");
        let lines = text
            .split(['\n', '\r'])
            .map(|line| line.trim_matches(|c: char| c.is_whitespace() || c.is_control()));
        let mut lines = (1..)
            .zip(lines)
            .filter(|(_, line)| !line.is_empty())
            .peekable();
        let is_gimp = lines
            .next_if(|(_, line)| line.eq_ignore_ascii_case("GIMP Palette"))
            .is_some();
        let has_alpha = is_gimp && text.contains("Channels: RGBA");

        let mut entries = Vec::new();
        for (number, line) in lines.filter(|(_, line)| !is_remark(line, is_gimp)) {
            let found = match levels(line, has_alpha) {
                // Elsewhere a fourth number may as well be the first that counts the lines.
                Some(entry) if is_gimp || !is_number(first_word(entry.1).0) => Some(vec![entry]),
                None if !is_gimp => hex_entries(line),
                _ => None,
            };
            entries.extend(found.ok_or_else(|| bad_line(number, line, is_gimp))?);
        }
        Self::new(entries)
    }
}

fn bad_line(number: usize, line: &str, is_gimp: bool) -> Error {
    let line: String = line.chars().take(QUOTED).collect();
    let example = match is_gimp {
        true => "255 128 0",
        false => "#ff8000 or 255 128 0, with any name after it",
    };
    Error::option(format!(
        "line {number} of the palette, {line:?}, is not a colour such as {example}"
    ))
}

fn is_remark(line: &str, is_gimp: bool) -> bool {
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

fn is_separator(character: char) -> bool {
    character.is_whitespace() || [',', ';', ':', '"'].contains(&character)
}

fn is_number(word: &str) -> bool {
    word.parse::<u8>().is_ok()
}

/// A word, and what follows it.
fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_matches(is_separator);
    let (word, rest) = text.split_once(is_separator).unwrap_or((text, ""));
    (word, rest.trim_start_matches(is_separator))
}

/// Three numbers from 0 to 255, and a name.
fn levels(line: &str, has_alpha: bool) -> Option<Entry<'_>> {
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

/// A line in hex is a list of colours, `name #hex`, or `hex name`. In the last, three digits need
/// their mark, since "255 0 300" is a bad triple.
fn hex_entries(line: &str) -> Option<Vec<Entry<'_>>> {
    let words = Vec::from_iter(line.split(is_separator).filter(|word| !word.is_empty()));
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

/// Beside a marked colour, a word such as "facade" or "310" is its name.
fn is_list(line: &str, words: &[&str]) -> bool {
    let marks = words.iter().filter(|word| word.starts_with('#')).count();
    let is_color = |word: &&str| match word.len() {
        _ if word.starts_with('#') => true,
        3 if marks == 0 => line.contains(',') && line.contains(char::is_alphabetic),
        3 => line.contains(',') && word.contains(char::is_alphabetic),
        _ => marks == 0 || word.contains(|own: char| own.is_ascii_digit()),
    };
    marks > 1
        || words
            .iter()
            .all(|word| hex(word).is_some() && is_color(word))
}

fn hex(word: &str) -> Option<[u8; 3]> {
    let marked = word.strip_prefix('#');
    let digits = marked.or(word.strip_prefix("0x")).unwrap_or(word);
    let digit = |character: char| character.to_digit(16).map(|value| value as u8);
    let digits: Vec<u8> = digits.chars().map(digit).collect::<Option<_>>()?;
    let pairs = |digits: &[u8]| [0, 2, 4].map(|at| 16 * digits[at] + digits[at + 1]);
    match digits[..] {
        [red, green, blue] => Some([red, green, blue].map(|digit| 17 * digit)),
        [_, _, _, _, _, _] => Some(pairs(&digits)),
        // Opaque alpha comes last in CSS, and first in Paint.NET's palettes, which have no mark.
        [_, _, _, _, _, _, 15, 15] if marked.is_some() => Some(pairs(&digits)),
        [15, 15, _, _, _, _, _, _] if marked.is_none() => Some(pairs(&digits[2..])),
        _ => None,
    }
}
