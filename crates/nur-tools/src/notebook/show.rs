use nur_output::{Source, clean, cut};
use serde_json::Value;

use super::{Notebook, joined};

const OUTPUT_CHARS: usize = 1_500;

impl Notebook<'_> {
    pub(crate) const HELP: &'static str = "[Edits match the text of cells. Or give edit_file `cell` (its number), \
        `new_string`, `edit_mode` (replace, insert after it, or delete) and `cell_type`.]";

    /// Each cell's source, and the start and end of its outputs.
    pub(crate) fn show(&self) -> String {
        let mut text = String::new();
        for (number, cell) in (1..).zip(&self.cells) {
            text += &format!("[Cell {number}: {}]\n{}\n", cell.kind, cell.source);
            let outputs: Vec<_> =
                cell.outputs.iter().map(|output| describe(output).trim_end().to_owned()).collect();
            if !outputs.is_empty() {
                let outputs = cut(
                    &clean(&outputs.join("\n")),
                    Source::Command,
                    OUTPUT_CHARS,
                    "The rest is in the file's JSON.",
                );
                text += &format!("[Output of cell {number}]\n{outputs}\n");
            }
        }
        text
    }
}

fn describe(output: &Value) -> String {
    if let Some(name) = output["ename"].as_str() {
        let frames: Vec<_> =
            output["traceback"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        return format!("{name}: {}\n{}", joined(&output["evalue"]), frames.join("\n"));
    }
    let kinds = output["data"].as_object().into_iter().flat_map(|data| data.keys());
    let others: String =
        kinds.filter(|kind| *kind != "text/plain").map(|kind| format!("[{kind}] ")).collect();
    others + &joined(&output["text"]) + &joined(&output["data"]["text/plain"])
}
