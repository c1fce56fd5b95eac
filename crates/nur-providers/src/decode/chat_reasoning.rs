//! Reasoning on Chat Completions, which each server puts in a place of its own.

use nur_model::Part;
use serde_json::{Map, Value};

use super::{Progress, append, text};

#[derive(Default)]
pub(super) struct Reasoning {
    text: String,
    /// Where the text came, unless in `reasoning_content`.
    field: Option<&'static str>,
    /// OpenRouter's.
    details: Vec<Value>,
    /// Claude's own blocks, as LiteLLM passes them on.
    blocks: Vec<Value>,
}

impl Reasoning {
    pub(super) fn add_text(&mut self, piece: &str, field: Option<&'static str>, progress: &mut Progress) {
        if !piece.is_empty() {
            self.field = field;
            self.text.push_str(piece);
            progress.reasoning(piece);
        }
    }

    /// Pieces of one text or summary are joined. Encrypted entries stay apart, and in order.
    pub(super) fn add_detail(&mut self, detail: &Value) {
        let key =
            text(&detail["type"]).strip_prefix("reasoning.").filter(|key| ["text", "summary"].contains(key));
        let continued =
            |last: &&mut Value| last["type"] == detail["type"] && last["index"] == detail["index"];
        match (key, self.details.last_mut().filter(continued)) {
            (Some(key), Some(last)) => join(last, detail, key),
            _ => self.details.push(detail.clone()),
        }
    }

    /// A block ends with its signature, which may come with the whole text again.
    pub(super) fn add_block(&mut self, block: &Value) {
        let is_open = |last: &&mut Value| last["type"] == "thinking" && text(&last["signature"]).is_empty();
        match self.blocks.last_mut().filter(is_open).filter(|_| block["type"] == "thinking") {
            Some(last) if last["thinking"] == block["thinking"] && !text(&block["signature"]).is_empty() => {
                last["signature"] = block["signature"].clone();
            }
            Some(last) => join(last, block, "thinking"),
            None => self.blocks.push(block.clone()),
        }
    }

    pub(super) fn into_part(mut self) -> Option<Part> {
        self.blocks.retain(|block| !text(&block["signature"]).is_empty() || !text(&block["data"]).is_empty());
        for block in self.blocks.iter_mut().filter_map(Value::as_object_mut) {
            block.shift_remove("index");
        }
        let mut raw = Map::new();
        raw.extend(
            self.field.filter(|_| self.details.is_empty()).map(|field| ("field".into(), field.into())),
        );
        for (key, entries) in [("reasoning_details", self.details), ("thinking_blocks", self.blocks)] {
            if !entries.is_empty() {
                raw.insert(key.into(), entries.into());
            }
        }
        let raw = (!raw.is_empty()).then(|| raw.into());
        (raw.is_some() || !self.text.is_empty()).then_some(Part::Reasoning { text: self.text, raw })
    }
}

/// Appends the piece's text, and takes the fields that the entry lacks.
fn join(entry: &mut Value, piece: &Value, key: &str) {
    append(entry, key, text(&piece[key]));
    for (name, value) in piece.as_object().into_iter().flatten() {
        if name != key && (entry[name].is_null() || entry[name] == "") {
            entry[name] = value.clone();
        }
    }
}
