//! World files, such as `.tfw`: six lines that hold the geotransform of an image.

/// Parses a world file into the rows `[a, b, x]` and `[d, e, y]` of an affine map from pixel
/// corners to map coordinates. An error says what is wrong, and on which line.
///
/// A comment may follow each number, and lines after the sixth number are ignored.
pub(super) fn parse(text: &str) -> Result<[[f64; 3]; 2], String> {
    let text = text.replace("\r\n", "\n").replace('−', "-");
    let lines = (1..).zip(text.split(['\r', '\n']).map(str::trim));
    let mut lines = Vec::from_iter(lines.filter(|(_, line)| !line.is_empty()).take(6));
    // Some programs write all six numbers on one line.
    if let [(number, only)] = lines[..] {
        lines = Vec::from_iter(only.split_whitespace().map(|word| (number, word)));
    }
    let has_decimal_commas = lines.iter().any(|(_, line)| {
        let word = line.split_whitespace().next().unwrap_or_default();
        word.contains(',') && !may_have_thousands_comma(word)
    });
    let parse_line = |(number, line): &(usize, &str)| {
        parse_number(line, has_decimal_commas).ok_or_else(|| {
            format!("line {number}, {line:?}, is not one number with no thousands separators")
        })
    };
    let numbers: Vec<f64> = lines.iter().map(parse_line).collect::<Result<_, _>>()?;
    let [a, d, b, e, x, y] = numbers[..] else {
        return Err(format!("it holds {} numbers, not six", numbers.len()));
    };
    if !(a * e - b * d).is_normal() {
        return Err("its first four numbers give pixels no area".into());
    }
    // The file gives the centre of the first pixel.
    Ok([[a, b, x - (a + b) / 2.0], [d, e, y - (d + e) / 2.0]])
}

/// Parses the number at the start of a line. Returns `None` if there is none, or if it could be
/// read in two ways, as `500 005` can, and `500,005` unless the file `has_decimal_commas`.
fn parse_number(line: &str, has_decimal_commas: bool) -> Option<f64> {
    let (word, comment) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let continues = comment.trim_start().starts_with(char::is_numeric);
    let is_ambiguous = continues || (may_have_thousands_comma(word) && !has_decimal_commas);
    let number: f64 = word.replace(',', ".").parse().ok()?;
    (number.is_finite() && !is_ambiguous).then_some(number)
}

/// Whether the first comma in a number stands where a thousands separator would, as in `500,005`.
fn may_have_thousands_comma(word: &str) -> bool {
    let mut groups = word.trim_start_matches(['-', '+']).split([',', '.']);
    let (first, second) = (groups.next().unwrap_or_default(), groups.next());
    let is_grouped = first.len() <= 3 && second.is_some_and(|group| group.len() == 3);
    word.contains(',') && is_grouped && !first.starts_with('0')
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_number_with_two_readings_is_refused_with_its_line() {
        for x in ["500 005", "500\u{a0}005", "500,005", "500,005.0", "500'005"] {
            let error = parse(&format!("10\r\n0\r\n\r\n0\r\n-10\r\n{x}\r\n4100005")).unwrap_err();
            assert!(error.starts_with("line 6, "), "{error}");
        }
        assert!(parse("10 0 0 -10 500 005 4100005").is_err());
    }

    #[test]
    fn a_comma_is_decimal_where_another_line_shows_it() {
        let rows = parse("0,5\n0\n0\n-0,5\n17,250\n47,750").unwrap();
        assert_eq!(rows, [[0.5, 0.0, 17.0], [0.0, -0.5, 48.0]]);
    }
}
