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
                Some(entry) => Some(vec![entry]),
                None if is_gimp => None,
                None => hex_entries(line),
            };
            entries.extend(found.ok_or_else(|| bad_line(number, line, is_gimp))?);
        }
        Self::new(entries)
    }
}

fn bad_line(number: usize, line: &str, is_gimp: bool) -> Error {
    let line: String = line.chars().take(QUOTED).collect();
    let example = if is_gimp { "255 128 0" } else { "#ff8000" };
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
    character.is_whitespace() || [',', ';', ':', '=', '"'].contains(&character)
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

/// Several colours, or one with a name after or before it.
fn hex_entries(line: &str) -> Option<Vec<Entry<'_>>> {
    let words: Vec<&str> = line
        .split(is_separator)
        .filter(|word| !word.is_empty())
        .collect();
    let is_marked = |word: &&str| word.starts_with('#');
    // A name such as "facade" could pass for hex, and has no digit.
    let is_color = |word: &&str| {
        let has_digit = word.contains(|character: char| character.is_ascii_digit());
        hex(word).is_some()
            && (is_marked(word) || (word.len() > 3 && (has_digit || !words.iter().any(is_marked))))
    };
    let count = |test: &dyn Fn(&&str) -> bool| words.iter().filter(|word| test(word)).count();
    // Such as "f00,0f0". Without a letter it is rather a bad triple.
    let is_short_list = line.contains(',')
        && line.contains(char::is_alphabetic)
        && words
            .iter()
            .all(|word| word.len() == 3 && hex(word).is_some());
    if count(&is_color) > 1 || count(&is_marked) > 1 || is_short_list {
        return words.iter().map(|word| Some((hex(word)?, ""))).collect();
    }
    if let Some(last) = words.last().filter(|word| is_marked(word)) {
        let (name, _) = line.rsplit_once(last)?;
        return Some(vec![(hex(last)?, name.trim_matches(is_separator))]);
    }
    let (word, name) = first_word(line);
    // "255 0 300" is a bad triple, and not #255 with a name.
    let is_triple = word.len() <= 3 && name.starts_with(|first: char| first.is_ascii_digit());
    Some(vec![(hex(word).filter(|_| !is_triple)?, name)])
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
