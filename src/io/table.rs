//! Writing the measurements of regions as CSV and JSON, and joining such tables.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::{Serialize, Serializer, ser::SerializeMap};

use super::errors::io_failure;

use crate::describe::{Column, Regions};
use crate::error::Result;

/// One region's value in one column. A float that is not finite is serialised as missing.
struct TableCell<'a> {
    column: &'a Column,
    index: usize,
}

impl Serialize for TableCell<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        match self.column {
            Column::Integers(values) => values[self.index].serialize(out),
            Column::Floats(values) => Some(values[self.index])
                .filter(|value| value.is_finite())
                .serialize(out),
            Column::Text(values) => values[self.index].serialize(out),
        }
    }
}

/// A region that touches another, with the length of their shared border in pixel edges.
#[derive(Clone, Serialize)]
struct Neighbor {
    label: i64,
    length: u64,
}

/// One region's measurements, which are serialised as a map from column names to values.
pub(super) struct TableRow<'a> {
    columns: &'a [(String, Column)],
    index: usize,
    neighbors: Option<&'a [Neighbor]>,
}

impl<'a> TableRow<'a> {
    /// Returns the row at `index`, counted from 0, without a list of neighbours.
    pub fn new(columns: &'a [(String, Column)], index: usize) -> Self {
        Self {
            columns,
            index,
            neighbors: None,
        }
    }
}

impl Serialize for TableRow<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(None)?;
        let index = self.index;
        for (name, column) in self.columns {
            map.serialize_entry(name, &TableCell { column, index })?;
        }
        if let Some(neighbors) = self.neighbors {
            map.serialize_entry("neighbors", neighbors)?;
        }
        map.end()
    }
}

/// A field of a CSV row. Text is a separate case, since it gets a leading apostrophe if a
/// spreadsheet would otherwise run it as a formula.
#[derive(Serialize)]
#[serde(untagged)]
enum CsvCell<'a> {
    Number(TableCell<'a>),
    Text(Cow<'a, str>),
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn defuse_formula(text: &str) -> Cow<'_, str> {
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        return format!("'{text}").into();
    }
    text.into()
}

/// Writes a header, and one row of measurements per region.
pub(super) fn write_csv(out: impl Write, regions: &Regions) -> Result<()> {
    let columns = regions.stats();
    let mut writer = csv::Writer::from_writer(out);
    let names = columns
        .iter()
        .map(|(name, _)| defuse_formula(name).into_owned());
    writer.write_record(names).map_err(io_failure)?;
    for index in 0..regions.labels().count() {
        let cells = columns.iter().map(|(_, column)| match column {
            Column::Text(values) => CsvCell::Text(defuse_formula(&values[index])),
            _ => CsvCell::Number(TableCell { column, index }),
        });
        writer
            .serialize(Vec::from_iter(cells))
            .map_err(io_failure)?;
    }
    writer.flush().map_err(io_failure)
}

/// Writes a list with one object per region, which holds its measurements and its neighbours.
pub(super) fn write_json(out: impl Write, regions: &Regions) -> Result<()> {
    let (columns, borders) = rayon::join(|| regions.stats(), || regions.labels().adjacency());
    let mut neighbors = vec![Vec::new(); regions.labels().count()];
    for border in borders {
        let [a, b] = border.labels();
        let length = border.length();
        for (region, other) in [(a, b), (b, a)] {
            let label = regions.labels().number(other);
            neighbors[region as usize - 1].push(Neighbor { label, length });
        }
    }
    let rows = neighbors
        .iter()
        .enumerate()
        .map(|(index, neighbors)| TableRow {
            columns: &columns,
            index,
            neighbors: Some(neighbors),
        });
    serde_json::Serializer::new(out)
        .collect_seq(rows)
        .map_err(io_failure)
}

/// Concatenates CSV tables. The result has every column of any part, in order of first appearance,
/// and a field is empty where its part lacks the column.
pub(super) fn join_csv(
    out: impl Write,
    parts: impl Iterator<Item = io::Result<Vec<u8>>> + Clone,
) -> io::Result<()> {
    let mut names: Vec<String> = Vec::new();
    for part in parts.clone() {
        for name in csv::Reader::from_reader(&part?[..]).headers()? {
            if !names.iter().any(|known| known == name) {
                names.push(name.into());
            }
        }
    }
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(&names)?;
    for part in parts {
        let mut reader = csv::Reader::from_reader(io::Cursor::new(part?));
        let header = reader.headers()?;
        let position = |name: &String| header.iter().position(|field| field == name);
        let positions: Vec<Option<usize>> = names.iter().map(position).collect();
        for record in reader.byte_records() {
            let record = record?;
            let field = |position: &Option<usize>| position.map_or(&[][..], |at| &record[at]);
            writer.write_record(positions.iter().map(field))?;
        }
    }
    writer.flush()
}

/// Concatenates the JSON lists in `parts`, as [`write_json`] wrote them, into one list.
pub(super) fn join_json(
    mut out: impl Write,
    parts: impl Iterator<Item = io::Result<Vec<u8>>>,
) -> io::Result<()> {
    let mut separator = "";
    out.write_all(b"[")?;
    for part in parts {
        if let [b'[', rows @ .., b']'] = &part?[..]
            && !rows.is_empty()
        {
            out.write_all(std::mem::replace(&mut separator, ",").as_bytes())?;
            out.write_all(rows)?;
        }
    }
    out.write_all(b"]")
}
