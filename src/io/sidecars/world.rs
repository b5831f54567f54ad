//! World files: six numbers that place an image on a map.

/// For x and for y: the factors of column and row, and the place of the first pixel's corner.
pub(super) fn parse(text: &str) -> Option<[[f64; 3]; 2]> {
    // A line may go on with a remark, and further lines may follow the sixth.
    let first_words = text
        .split(['\r', '\n'])
        .filter_map(|line| line.split_whitespace().next());
    let [a, d, b, e, x, y] =
        six_numbers(first_words).or_else(|| six_numbers(text.split_whitespace()))?;
    // The file places the first pixel's centre.
    let rows = [[a, b, x - (a + b) / 2.0], [d, e, y - (d + e) / 2.0]];
    (a * e - b * d).is_normal().then_some(rows)
}

fn six_numbers<'a>(words: impl Iterator<Item = &'a str>) -> Option<[f64; 6]> {
    let number = |word: &str| word.replace(',', ".").replace('−', "-").parse::<f64>().ok();
    let numbers = words
        .take(6)
        .map_while(number)
        .filter(|number| number.is_finite());
    Vec::from_iter(numbers).try_into().ok()
}
