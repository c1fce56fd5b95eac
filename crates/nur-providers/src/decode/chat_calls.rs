//! Gathers the pieces of Chat Completions' calls, whose index and id may each be missing, used
//! twice or changed on the way.

use nur_model::ToolCall;
use serde_json::{Value, json, value::RawValue};

use super::{arguments, text};

#[derive(Default)]
pub(super) struct Calls {
    slots: Vec<Slot>,
    /// The calls from this one on came with the reply's end, or after it.
    first_late: Option<usize>,
}

#[derive(Default)]
struct Slot {
    index: Option<u64>,
    call: ToolCall,
    /// Where each piece of the arguments starts.
    starts: Vec<usize>,
    /// How many pieces came, with arguments or without.
    pieces: usize,
}

struct Piece<'a> {
    index: Option<u64>,
    id: &'a str,
    name: &'a str,
    arguments: String,
}

fn is_json(text: &str) -> bool {
    text.trim_end().ends_with('}') && serde_json::from_str::<&RawValue>(text).is_ok()
}

impl Calls {
    /// Returns how many bytes of arguments it held.
    pub(super) fn add(&mut self, entry: &Value) -> usize {
        let function = entry.get("function").unwrap_or(entry);
        let piece = Piece {
            index: entry["index"].as_u64(),
            id: text(&entry["id"]).trim(),
            name: text(&function["name"]).trim(),
            arguments: arguments(&function["arguments"]),
        };
        let place = self.continued(&piece).unwrap_or_else(|| {
            self.slots.push(Slot { index: piece.index, ..Slot::default() });
            self.slots.len() - 1
        });
        let slot = &mut self.slots[place];
        slot.add(&piece);
        if let Some(extra) = entry.get("extra_content").filter(|extra| !extra.is_null()) {
            slot.call.raw = Some(json!({ "extra_content": extra }));
        }
        piece.arguments.len()
    }

    /// The call that a piece belongs to. Arguments that were joined in error are parted later.
    fn continued(&self, piece: &Piece<'_>) -> Option<usize> {
        let last = |test: &dyn Fn(&Slot) -> bool| self.slots.iter().rposition(test);
        let has_index =
            |slot: &Slot| piece.index.is_none() || slot.index.is_none() || slot.index == piece.index;
        let has_id = |slot: &Slot| !piece.id.is_empty() && slot.call.id == piece.id;
        let may_have_id = |slot: &Slot| piece.id.is_empty() || slot.call.id.is_empty() || has_id(slot);
        let is_renamed = |slot: &Slot| {
            let is_name_in_pieces =
                slot.call.arguments.is_empty() && !slot.call.id.is_empty() && may_have_id(slot);
            !piece.name.is_empty()
                && !slot.call.name.is_empty()
                && slot.call.name != piece.name
                && !is_name_in_pieces
        };
        let exact = last(&|slot| has_index(slot) && has_id(slot))
            .or_else(|| last(&|slot| has_index(slot) && may_have_id(slot)));
        if let Some(place) = exact {
            let slot = &self.slots[place];
            let is_new_id = !piece.id.is_empty() && slot.call.id.is_empty() && is_json(&slot.call.arguments);
            let starts_another =
                is_renamed(slot) || (is_new_id && !piece.name.is_empty() && piece.name != slot.call.name);
            return (!starts_another).then_some(place);
        }
        // The index or the id is new, which starts a call unless the piece cannot be a start.
        let opens = piece.arguments.trim_start().starts_with('{');
        let place = last(&has_id).or_else(|| last(&has_index)).or(self.slots.len().checked_sub(1))?;
        let slot = &self.slots[place];
        let is_ours = has_id(slot) || has_index(slot);
        let goes_on = if piece.name.is_empty() {
            is_ours || (!piece.arguments.is_empty() && !is_json(&slot.call.arguments))
        } else {
            let is_middle = !piece.arguments.is_empty() && !opens && !is_json(&slot.call.arguments);
            let is_first = opens && slot.call.arguments.is_empty() && piece.index.is_some();
            // A server that gives all its calls one index sends each in one piece.
            let is_resent = || slot.pieces > 1 && same_json(&slot.call.arguments, &piece.arguments);
            is_ours && piece.name == slot.call.name && (is_middle || is_first || is_resent())
        };
        goes_on.then_some(place)
    }

    pub(super) fn expect_repeats(&mut self) {
        self.first_late.get_or_insert(self.slots.len());
    }

    pub(super) fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    pub(super) fn are_whole(&self) -> bool {
        !self.is_empty() && self.slots.iter().all(|slot| is_json(&slot.arguments()))
    }

    pub(super) fn take(&mut self, is_cut_off: bool) -> Vec<ToolCall> {
        let mut calls: Vec<ToolCall> = Vec::new();
        for (place, slot) in std::mem::take(&mut self.slots).into_iter().enumerate() {
            let arguments = if is_cut_off { slot.call.arguments.clone() } else { slot.arguments() };
            let is_late = self.first_late.is_some_and(|first| place >= first);
            // A twin would have what its sibling has.
            let may_repeat = |known: &ToolCall| {
                is_late || (slot.call.id.is_empty() && (slot.index.is_none() || !known.id.is_empty()))
            };
            let is_repeated = |known: &ToolCall| {
                may_repeat(known) && known.name == slot.call.name && same_json(&known.arguments, &arguments)
            };
            if !calls.iter().any(is_repeated) {
                calls.push(ToolCall { arguments, ..slot.call });
            }
        }
        calls
    }
}

fn same_json(a: &str, b: &str) -> bool {
    let parse = |text| serde_json::from_str::<Value>(text).ok();
    parse(a).is_some_and(|a| Some(a) == parse(b))
}

impl Slot {
    fn add(&mut self, piece: &Piece<'_>) {
        let call = &mut self.call;
        self.pieces += 1;
        if call.id.is_empty() {
            call.id = piece.id.into();
        }
        if piece.name.starts_with(&call.name) {
            call.name = piece.name.into();
        } else {
            call.name.push_str(piece.name);
        }
        if !piece.arguments.is_empty() {
            self.starts.push(call.arguments.len());
            call.arguments.push_str(&piece.arguments);
        }
    }

    /// The pieces joined, unless they make sense only if some start again from the beginning.
    fn arguments(&self) -> String {
        let joined = &self.call.arguments;
        if is_json(joined) {
            return joined.clone();
        }
        let ends = self.starts.iter().skip(1).copied().chain([joined.len()]);
        let mut folded = String::new();
        for piece in self.starts.iter().zip(ends).map(|(start, end)| &joined[*start..end]) {
            if piece.starts_with(&folded) || folded == "{}" {
                folded.clear();
            }
            folded.push_str(piece);
        }
        if is_json(&folded) { folded } else { joined.clone() }
    }
}
