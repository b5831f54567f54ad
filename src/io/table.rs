//! Writing measurements as CSV and JSON.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::{Serialize, Serializer, ser::SerializeMap};

use super::errors::io_failure;
use crate::describe::measure::is_column_name;
use crate::describe::{Column, Regions};
use crate::error::Result;

/// One region's value in one column. A float that is not finite is written as missing.
struct Cell<'a> {
    column: &'a Column,
    index: usize,
}

impl Serialize for Cell<'_> {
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

#[derive(Clone, Serialize)]
struct Neighbor {
    label: i64,
    length: u64,
}

/// One region's measurements, as a map.
pub(super) struct Row<'a> {
    columns: &'a [(String, Column)],
    index: usize,
    neighbors: Option<&'a [Neighbor]>,
}

impl<'a> Row<'a> {
    /// Without the region's neighbours.
    pub fn new(columns: &'a [(String, Column)], index: usize) -> Self {
        Self {
            columns,
            index,
            neighbors: None,
        }
    }
}

impl Serialize for Row<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(None)?;
        let index = self.index;
        for (name, column) in self.columns {
            map.serialize_entry(name, &Cell { column, index })?;
        }
        if let Some(neighbors) = self.neighbors {
            map.serialize_entry("neighbors", neighbors)?;
        }
        map.end()
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum CsvCell<'a> {
    Number(Cell<'a>),
    Text(Cow<'a, str>),
}

/// With an apostrophe before what a spreadsheet would run as a formula.
fn as_text(text: &str) -> Cow<'_, str> {
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        return format!("'{text}").into();
    }
    text.into()
}

/// Whether a file that starts with these bytes is a table as we write it. A spreadsheet that saves
/// one ends its lines otherwise, and a script that adds a column gives it another name.
pub(super) fn is_own_header(head: &[u8]) -> bool {
    if head == b"[]" || head.starts_with(br#"[{"label":1,"area":"#) {
        return true;
    }
    let first_line = head.split(|&byte| byte == b'\n').next();
    head.starts_with(b"label,area,centroid_x,centroid_y,min_x,min_y,max_x,max_y,perimeter,")
        && first_line.is_some_and(|line| !line.ends_with(b"\r"))
        && csv::Reader::from_reader(head)
            .headers()
            .is_ok_and(|names| names.iter().all(is_column_name))
}

pub(super) fn write_csv(out: impl Write, regions: &Regions) -> Result<()> {
    let columns = regions.stats();
    let mut writer = csv::Writer::from_writer(out);
    let names = columns.iter().map(|(name, _)| as_text(name).into_owned());
    writer.write_record(names).map_err(io_failure)?;
    for index in 0..regions.labels().count() {
        let cells = columns.iter().map(|(_, column)| match column {
            Column::Text(values) => CsvCell::Text(as_text(&values[index])),
            _ => CsvCell::Number(Cell { column, index }),
        });
        writer
            .serialize(Vec::from_iter(cells))
            .map_err(io_failure)?;
    }
    writer.flush().map_err(io_failure)
}

pub(super) fn write_json(out: impl Write, regions: &Regions) -> Result<()> {
    let (columns, borders) = rayon::join(|| regions.stats(), || regions.labels().adjacency());
    let mut neighbors = vec![Vec::new(); regions.labels().count()];
    for border in borders {
        let [a, b] = border.labels();
        let length = border.length();
        for (own, other) in [(a, b), (b, a)] {
            let label = regions.labels().number(other);
            neighbors[own as usize - 1].push(Neighbor { label, length });
        }
    }
    let rows = neighbors.iter().enumerate().map(|(index, own)| Row {
        columns: &columns,
        index,
        neighbors: Some(own),
    });
    serde_json::Serializer::new(out)
        .collect_seq(rows)
        .map_err(io_failure)
}

/// With every column that any part has, in the order met.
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
        let own = reader.headers()?;
        let place = |name: &String| own.iter().position(|own| own == name);
        let places: Vec<Option<usize>> = names.iter().map(place).collect();
        for record in reader.byte_records() {
            let record = record?;
            writer.write_record(
                places
                    .iter()
                    .map(|place| place.map_or(&[][..], |place| &record[place])),
            )?;
        }
    }
    writer.flush()
}

/// Each part is a list.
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
