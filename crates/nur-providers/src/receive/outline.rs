//! What the log gets of one event. A key that is streamed in pieces would get past the log's masking, so
//! the pieces are left out, and the reply is logged once it is whole.

use serde_json::Value;

/// The fields whose text says what kind of event it is.
const LABELS: [&str; 10] =
    ["call_id", "code", "finish_reason", "id", "message", "model", "name", "status", "stop_reason", "type"];

pub(super) fn outline(data: &str) -> String {
    let Ok(mut event) = serde_json::from_str(data) else { return data.into() };
    shorten(&mut event);
    event.to_string()
}

fn shorten(value: &mut Value) {
    match value {
        Value::String(text) => *text = format!("({} bytes)", text.len()),
        Value::Array(items) => items.iter_mut().for_each(shorten),
        Value::Object(fields) => {
            for (name, field) in fields {
                if !(field.is_string() && LABELS.contains(&name.as_str())) {
                    shorten(field);
                }
            }
        }
        _ => {}
    }
}
