//! Makes each call of a reply appear once, however a gateway repeated or padded it.

use std::collections::HashSet;

use nur_model::{Part, Reply, Stop, ToolCall};
use serde_json::{Deserializer, Value};

use crate::encode::fresh_id;

/// A call, with its arguments if they are JSON.
struct Parsed {
    call: ToolCall,
    value: Option<Value>,
}

impl Parsed {
    fn is_blank(&self) -> bool {
        self.call.arguments.trim().is_empty() || self.value.as_ref().is_some_and(is_padding)
    }

    /// Whether it says nothing that the other does not.
    fn adds_nothing_to(&self, other: &Self) -> bool {
        let is_same = self.value.is_some() && self.value == other.value;
        let is_start = other.call.arguments.trim().starts_with(self.call.arguments.trim());
        (self.call.name.is_empty() || self.call.name == other.call.name)
            && (self.is_blank() || is_same || is_start)
    }
}

pub(crate) fn drop_repeats(reply: &mut Reply) {
    let mut calls: Vec<Parsed> = Vec::new();
    // `None` keeps the place of the next of `calls`.
    let mut parts = Vec::new();
    let mut extras = Vec::new();
    for part in std::mem::take(&mut reply.parts) {
        let Part::ToolCall(call) = part else {
            parts.push(Some(part));
            continue;
        };
        let parsed = split(call, &mut extras);
        let is_namesake = |known: &&mut Parsed| !parsed.call.id.is_empty() && known.call.id == parsed.call.id;
        let is_repeat = |known: &&mut Parsed| parsed.adds_nothing_to(known) || known.adds_nothing_to(&parsed);
        match calls.iter_mut().filter(is_namesake).find(is_repeat) {
            Some(known) if parsed.adds_nothing_to(known) => {}
            Some(known) => *known = parsed,
            None => {
                calls.push(parsed);
                parts.push(None);
            }
        }
    }
    for extra in extras {
        if !calls.iter().any(|known| extra.adds_nothing_to(known)) {
            calls.push(extra);
            parts.push(None);
        }
    }
    let mut calls = calls.into_iter().map(|parsed| Part::ToolCall(parsed.call));
    reply.parts = parts.into_iter().filter_map(|part| part.or_else(|| calls.next())).collect();
    reply
        .parts
        .retain(|part| !matches!(part, Part::ToolCall(call) if call.name.is_empty() && is_empty(call)));
}

fn is_empty(call: &ToolCall) -> bool {
    matches!(call.arguments.trim(), "" | "{}")
}

fn is_padding(value: &Value) -> bool {
    value.is_null() || *value == "" || value.as_object().is_some_and(|fields| fields.is_empty())
}

/// The call with the first object in its arguments. Any further objects go to `extras`.
fn split(mut call: ToolCall, extras: &mut Vec<Parsed>) -> Parsed {
    let text = std::mem::take(&mut call.arguments);
    let mut stream = Deserializer::from_str(&text).into_iter::<Value>();
    let mut objects = Vec::new();
    let mut start = 0;
    while let Some(Ok(value)) = stream.next() {
        let source = text[start..stream.byte_offset()].trim();
        start = stream.byte_offset();
        // Some gateways encode the arguments twice.
        let inner =
            value.as_str().and_then(|inner| Some((inner.to_owned(), serde_json::from_str(inner).ok()?)));
        let (source, value) = inner.unwrap_or((source.into(), value));
        if !is_padding(&value) {
            objects.push((source, value));
        }
    }
    let rest = text[start..].trim();
    let is_clean = objects.iter().all(|(_, value)| value.is_object())
        && (rest.is_empty() || objects.iter().any(|(source, _)| source.starts_with(rest)));
    if !is_clean || text.trim().is_empty() {
        return Parsed { call: ToolCall { arguments: text, ..call }, value: None };
    }
    let mut objects = objects.into_iter();
    let (arguments, value) = objects.next().unwrap_or(("{}".into(), Value::Null));
    extras.extend(objects.map(|(arguments, value)| Parsed {
        call: ToolCall { name: call.name.clone(), arguments, ..ToolCall::default() },
        value: Some(value),
    }));
    Parsed { call: ToolCall { arguments, ..call }, value: Some(value) }
}

/// Gives every call an id of its own, and makes sure that one which was cut off looks it.
pub(crate) fn fill_gaps(reply: &mut Reply) {
    let cut_off = (reply.stop != Stop::Complete).then(|| reply.parts.len().saturating_sub(1));
    let mut ids = HashSet::new();
    for (index, part) in reply.parts.iter_mut().enumerate() {
        let Part::ToolCall(call) = part else { continue };
        if call.id.is_empty() || !ids.insert(call.id.clone()) {
            call.id = fresh_id();
        }
        if call.arguments.trim().is_empty() {
            call.arguments = if cut_off == Some(index) { "{" } else { "{}" }.into();
        }
    }
}
