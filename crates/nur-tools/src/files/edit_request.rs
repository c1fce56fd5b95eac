//! The arguments of an `edit_file` call, in each shape that models send.

use nur_model::{Arguments, Names, ToolError};
use serde_json::Value;

use crate::{
    encoding::{Codec, ENCODING},
    workspace::PATH,
};

const OLD: Names = &["old_string", "oldString", "old_str", "old_text", "oldText", "old", "search", "find"];
const NEW: Names = &[
    "new_string",
    "newString",
    "new_str",
    "new_text",
    "newText",
    "new",
    "replace",
    "replacement",
    "insert_text",
    "new_source",
];
const ALL: Names = &["replace_all", "replaceAll", "allow_multiple"];
const EXPECTED: Names = &["expected_replacements"];
const EDITS: Names = &["edits", "replacements", "changes"];
const AFTER_LINE: Names = &["insert_line"];
const CELL: Names = &["cell", "cell_id"];
const CELL_MODE: Names = &["edit_mode"];
const CELL_TYPE: Names = &["cell_type"];

pub(super) struct Request {
    pub path: String,
    pub encoding: Option<Codec>,
    /// Each applies to the result of the one before.
    pub edits: Vec<Edit>,
}

pub(super) enum Edit {
    Replace(Replacement),
    Insert { after_line: usize, text: String },
    Cell(CellEdit),
}

pub(super) struct Replacement {
    pub old: String,
    pub new: String,
    pub all: bool,
    pub expected_count: Option<usize>,
    /// The only cell of a notebook to look in.
    pub cell: Option<String>,
}

pub(super) struct CellEdit {
    pub cell: Option<String>,
    pub mode: CellMode,
    pub kind: Option<String>,
    pub source: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CellMode {
    Replace,
    InsertAfter,
    Delete,
}

impl Request {
    pub(super) fn parse(arguments: Arguments<'_>) -> Result<Self, ToolError> {
        let path = arguments.required(PATH)?;
        let edits = match arguments.structure(EDITS)? {
            Some(Value::Array(items)) if !items.is_empty() => {
                arguments.refuse_unknown(&[PATH, ENCODING, EDITS])?;
                let parse = |item| {
                    if Arguments(item).optional(PATH)?.is_some_and(|other| other != path) {
                        return Err(ToolError::wrong(EDITS, "for one file; make a call for each"));
                    }
                    Edit::parse(Arguments(item))
                };
                items.iter().map(parse).collect::<Result<_, _>>()?
            }
            None | Some(Value::Array(_)) => vec![Edit::parse(arguments)?],
            Some(_) => return Err(ToolError::wrong(EDITS, "an array of {old_string, new_string}")),
        };
        Ok(Self { path: path.into(), encoding: Codec::named(arguments)?, edits })
    }
}

impl Edit {
    fn parse(arguments: Arguments<'_>) -> Result<Self, ToolError> {
        let cell =
            arguments.get(CELL).map(|cell| cell.as_str().map_or_else(|| cell.to_string(), String::from));
        let cell = cell.filter(|cell| !cell.is_empty());
        let mode = arguments.optional(CELL_MODE)?;
        let has_old = arguments.get(OLD).is_some_and(|old| old != "");
        let (edit, own): (_, &[Names]) = if !has_old && (cell.is_some() || mode.is_some()) {
            let mode = match mode.unwrap_or("replace") {
                "replace" => CellMode::Replace,
                "insert" => CellMode::InsertAfter,
                "delete" => CellMode::Delete,
                _ => return Err(ToolError::wrong(CELL_MODE, "replace, insert or delete")),
            };
            let kind = arguments.optional(CELL_TYPE)?.map(String::from);
            if !matches!(kind.as_deref(), None | Some("code" | "markdown" | "raw")) {
                return Err(ToolError::wrong(CELL_TYPE, "code, markdown or raw"));
            }
            let source = if mode == CellMode::Delete { "" } else { arguments.text(NEW)? }.into();
            (Self::Cell(CellEdit { cell, mode, kind, source }), &[CELL, CELL_MODE, CELL_TYPE])
        } else if !has_old && let Some(after_line) = arguments.number(AFTER_LINE)? {
            (Self::Insert { after_line, text: arguments.text(NEW)?.into() }, &[AFTER_LINE])
        } else {
            let expected_count = arguments.positive(EXPECTED)?;
            let all = arguments.flag(ALL)? || expected_count > Some(1);
            let replacement = Replacement {
                old: text(arguments, OLD)?,
                new: text(arguments, NEW)?,
                all,
                expected_count,
                cell,
            };
            (Self::Replace(replacement), &[ALL, EXPECTED, CELL])
        };
        arguments.refuse_unknown(&[own, &[PATH, ENCODING, EDITS, OLD, NEW]].concat())?;
        Ok(edit)
    }

    pub(super) fn addition(&self) -> &str {
        match self {
            Self::Replace(Replacement { new: text, .. })
            | Self::Insert { text, .. }
            | Self::Cell(CellEdit { source: text, .. }) => text,
        }
    }
}

/// A number that is to be replaced often arrives as a number.
fn text(arguments: Arguments<'_>, names: Names) -> Result<String, ToolError> {
    match arguments.get(names) {
        Some(value @ (Value::Number(_) | Value::Bool(_))) => Ok(value.to_string()),
        _ => arguments.text(names).map(String::from),
    }
}
