//! Edits of a notebook's cells. Errors are for the model.

use super::edit_request::{CellEdit, CellMode, Replacement};
use crate::{
    edit::{self, Hunk},
    notebook::Notebook,
};

pub(super) struct Edited {
    pub content: Vec<u8>,
    /// Such as `at line 3`.
    pub place: String,
}

fn number_of(notebook: &Notebook<'_>, name: &str) -> Result<usize, String> {
    notebook
        .number_of(name)
        .ok_or_else(|| format!("there is no cell {name}. It has {}, counted from 1.", notebook.cells.len()))
}

/// `None` if no cell has the text, which may then be meant for the JSON around the cells.
pub(super) fn replace(notebook: &Notebook<'_>, edit: &Replacement) -> Result<Option<Edited>, String> {
    let only = edit.cell.as_deref().map(|name| number_of(notebook, name)).transpose()?;
    let cells =
        notebook.cells.iter().enumerate().filter(|(index, _)| only.is_none_or(|number| number == index + 1));
    let mut found: Vec<_> = cells
        .filter_map(|(index, cell)| {
            Some((index, edit::replace(cell.source.as_bytes(), &edit.old, &edit.new, true).ok()?))
        })
        .collect();
    if found.iter().any(|(_, replaced)| !replaced.loose) {
        found.retain(|(_, replaced)| !replaced.loose);
    }
    let numbers = found.iter().map(|(index, _)| (index + 1).to_string()).collect::<Vec<_>>().join(", ");
    match found.iter().map(|(_, replaced)| replaced.count).sum() {
        0 if only.is_some() => Err("old_string was not found in that cell. Read the notebook again.".into()),
        0 => Ok(None),
        count @ 2.. if !edit.all => Err(format!(
            "old_string matches {count} places (in cell {numbers}). Add lines around it, give `cell`, or set replace_all."
        )),
        _ => {
            let sources: Vec<_> = found
                .iter()
                .map(|(index, replaced)| (*index, String::from_utf8_lossy(&replaced.content).into()))
                .collect();
            Ok(Some(Edited { content: notebook.with_sources(&sources), place: format!("in cell {numbers}") }))
        }
    }
}

pub(super) fn edit_cell(notebook: &Notebook<'_>, edit: &CellEdit) -> Result<Edited, String> {
    let number = number_of(notebook, edit.cell.as_deref().unwrap_or("0"))?;
    if edit.mode == CellMode::InsertAfter {
        let content =
            notebook.with_cell(number..number, edit.kind.as_deref().unwrap_or("code"), &edit.source);
        return Ok(Edited { content, place: format!("by adding cell {}", number + 1) });
    }
    let index = number.checked_sub(1).ok_or("`cell` must be the number of a cell, counted from 1.")?;
    let (content, verb) = match edit.kind.as_deref().filter(|kind| *kind != notebook.cells[index].kind) {
        _ if edit.mode == CellMode::Delete => (notebook.without_cell(index), "by deleting"),
        Some(kind) => (notebook.with_cell(index..number, kind, &edit.source), "in"),
        None => (notebook.with_sources(&[(index, edit.source.clone())]), "in"),
    };
    Ok(Edited { content, place: format!("{verb} cell {number}") })
}

/// Applies each hunk to the one cell that it fits. `None` if one fits none.
pub(super) fn apply_hunks(notebook: &Notebook<'_>, hunks: &[Hunk]) -> Result<Option<Vec<u8>>, String> {
    let mut sources: Vec<_> = notebook.cells.iter().map(|cell| cell.source.clone()).collect();
    for (number, hunk) in (1..).zip(hunks.chunks(1)) {
        let apply = |(index, source): (usize, &String)| {
            Some((index, edit::apply_hunks(source.as_bytes(), hunk).ok()?))
        };
        match &sources.iter().enumerate().filter_map(apply).collect::<Vec<_>>()[..] {
            [] => return Ok(None),
            [(index, edited)] => sources[*index] = String::from_utf8_lossy(edited).into(),
            _ => {
                return Err(format!(
                    "hunk {number} fits more than one cell. Add context lines from the cell."
                ));
            }
        }
    }
    let changed =
        sources.into_iter().enumerate().filter(|(index, source)| *source != notebook.cells[*index].source);
    Ok(Some(notebook.with_sources(&changed.collect::<Vec<_>>())))
}
