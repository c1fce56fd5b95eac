//! Jupyter notebooks as cells. An edit splices the JSON of one cell, so the rest keeps its bytes.

mod show;

use std::{ops::Range, path::Path};

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    cells: &'a RawValue,
    #[serde(default)]
    nbformat_minor: u64,
}

#[derive(Deserialize)]
struct Fields<'a> {
    cell_type: String,
    id: Option<String>,
    #[serde(borrow)]
    source: &'a RawValue,
    #[serde(default)]
    outputs: Vec<Value>,
}

pub(crate) struct Cell {
    pub kind: String,
    pub source: String,
    id: Option<String>,
    outputs: Vec<Value>,
    span: Range<usize>,
    source_span: Range<usize>,
}

pub(crate) struct Notebook<'a> {
    json: &'a str,
    pub cells: Vec<Cell>,
    list_span: Range<usize>,
    has_ids: bool,
}

/// A notebook stores text whole, or as a list of lines.
fn joined(text: &Value) -> String {
    match text {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        text => text.as_str().unwrap_or_default().into(),
    }
}

impl<'a> Notebook<'a> {
    /// `None` for another kind of file, or a notebook that is broken. Those are plain text.
    pub(crate) fn parse(path: &Path, bytes: &'a [u8]) -> Option<Self> {
        path.extension().filter(|extension| extension.eq_ignore_ascii_case("ipynb"))?;
        let json = str::from_utf8(bytes).ok()?;
        let span = |part: &RawValue| {
            let start = part.get().as_ptr().addr() - json.as_ptr().addr();
            start..start + part.get().len()
        };
        let outline: Outline<'_> = serde_json::from_str(json.trim_start_matches('\u{feff}')).ok()?;
        let cell = |raw: &RawValue| {
            let Fields { cell_type, id, source, outputs } = serde_json::from_str(raw.get()).ok()?;
            let text = joined(&serde_json::from_str(source.get()).ok()?);
            Some(Cell {
                kind: cell_type,
                source: text,
                id,
                outputs,
                span: span(raw),
                source_span: span(source),
            })
        };
        let cells = serde_json::from_str::<Vec<&RawValue>>(outline.cells.get()).ok()?.into_iter().map(cell);
        let cells = cells.collect::<Option<_>>()?;
        Some(Self { json, cells, list_span: span(outline.cells), has_ids: outline.nbformat_minor >= 5 })
    }

    /// The number of a cell, from 1, by its id or by that number.
    pub(crate) fn number_of(&self, name: &str) -> Option<usize> {
        let by_id = self.cells.iter().position(|cell| cell.id.as_deref() == Some(name));
        // Another agent counts cells that have no id from `cell-0`.
        let by_index = || name.strip_prefix("cell-")?.parse::<usize>().ok();
        by_id
            .or_else(by_index)
            .map(|index| index.saturating_add(1))
            .or(name.parse().ok())
            .filter(|&number| number <= self.cells.len())
    }

    /// `sources` are in the order of their cells' indices.
    pub(crate) fn with_sources(&self, sources: &[(usize, String)]) -> Vec<u8> {
        let mut json = self.json.to_owned();
        for (index, source) in sources.iter().rev() {
            let span = self.cells[*index].source_span.clone();
            json.replace_range(span.clone(), &self.layout(&lines(source), span.start));
        }
        json.into()
    }

    /// Puts a cell in the place of those at `indices`, which may be none.
    pub(crate) fn with_cell(&self, indices: Range<usize>, kind: &str, source: &str) -> Vec<u8> {
        let mut cell = json!({"cell_type": kind, "metadata": {}, "source": lines(source)});
        if kind == "code" {
            cell["execution_count"] = Value::Null;
            cell["outputs"] = json!([]);
        }
        if self.has_ids {
            let hash =
                blake3::Hasher::new().update(self.json.as_bytes()).update(source.as_bytes()).finalize();
            cell["id"] = self.cells[indices.clone()]
                .first()
                .and_then(|old| old.id.as_deref())
                .unwrap_or(&hash.to_hex()[..8])
                .into();
        }
        cell.sort_all_objects();
        let at = self.cells.first().map_or(self.list_span.start, |first| first.span.start);
        self.splice(indices, Some(&self.layout(&cell, at)))
    }

    pub(crate) fn without_cell(&self, index: usize) -> Vec<u8> {
        self.splice(index..index + 1, None)
    }

    fn splice(&self, indices: Range<usize>, cell: Option<&str>) -> Vec<u8> {
        let inside = self.list_span.start + 1..self.list_span.end - 1;
        let start = self.cells.first().map_or(inside.start, |first| first.span.start);
        let end = self.cells.last().map_or(inside.start, |last| last.span.end);
        let mut cells: Vec<_> = self.cells.iter().map(|cell| &self.json[cell.span.clone()]).collect();
        cells.splice(indices, cell);
        let separator = format!(",{}", &self.json[inside.start..start]);
        [&self.json[..start], &cells.join(&separator), &self.json[end..]].concat().into()
    }

    /// JSON in the file's own layout, for a place on the line that holds `offset`.
    fn layout(&self, value: &Value, offset: usize) -> String {
        let indent = |line: &'a str| &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
        let Some(line_start) = self.json[..offset].rfind('\n') else { return value.to_string() };
        let step = indent(self.json.lines().nth(1).unwrap_or_default());
        let ending = if self.json[..line_start].ends_with('\r') { "\r\n" } else { "\n" };
        let pretty = format!("{value:#}");
        let restyle =
            |line: &str| step.repeat((line.len() - line.trim_start().len()) / 2) + line.trim_start();
        let margin = format!("{ending}{}", indent(&self.json[line_start + 1..]));
        pretty.lines().map(restyle).collect::<Vec<_>>().join(&margin)
    }
}

fn lines(source: &str) -> Value {
    source.split_inclusive('\n').collect()
}
