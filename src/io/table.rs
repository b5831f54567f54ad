//! Writing measurements as CSV and JSON.

use std::io::Write;

use serde::{Serialize, Serializer, ser::SerializeMap};

use super::errors::failed;
use crate::describe::{Column, Regions};
use crate::error::Result;

struct Cell<'a>(&'a Column, usize);

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        match self.0 {
            Column::Integers(values) => values[self.1].serialize(out),
            Column::Floats(values) => Some(values[self.1])
                .filter(|value| value.is_finite())
                .serialize(out),
            Column::Text(values) => values[self.1].serialize(out),
        }
    }
}

#[derive(Clone, Serialize)]
pub(super) struct Neighbor {
    label: u32,
    length: u64,
}

/// One region's measurements, as a map.
pub(super) struct Row<'a> {
    pub columns: &'a [(String, Column)],
    pub index: usize,
    pub neighbors: Option<&'a [Neighbor]>,
}

impl Serialize for Row<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(None)?;
        self.columns
            .iter()
            .try_for_each(|(name, column)| map.serialize_entry(name, &Cell(column, self.index)))?;
        self.neighbors
            .iter()
            .try_for_each(|neighbors| map.serialize_entry("neighbors", neighbors))?;
        map.end()
    }
}

pub(super) fn write_csv(out: impl Write, regions: &Regions) -> Result<()> {
    let (columns, mut writer) = (regions.stats(), csv::Writer::from_writer(out));
    writer
        .write_record(columns.iter().map(|column| &column.0))
        .map_err(failed)?;
    for index in 0..regions.labels().count() {
        writer
            .serialize(
                columns
                    .iter()
                    .map(|column| Cell(&column.1, index))
                    .collect::<Vec<_>>(),
            )
            .map_err(failed)?;
    }
    writer.flush().map_err(failed)
}

pub(super) fn write_json(out: impl Write, regions: &Regions) -> Result<()> {
    let (columns, borders) = rayon::join(|| regions.stats(), || regions.labels().adjacency());
    let mut neighbors = vec![Vec::new(); regions.labels().count()];
    for border in borders {
        let ([a, b], length) = (border.labels(), border.length());
        neighbors[a as usize - 1].push(Neighbor { label: b, length });
        neighbors[b as usize - 1].push(Neighbor { label: a, length });
    }
    let rows = neighbors.iter().enumerate().map(|(index, own)| Row {
        columns: &columns,
        index,
        neighbors: Some(own),
    });
    serde_json::Serializer::new(out)
        .collect_seq(rows)
        .map_err(failed)
}
