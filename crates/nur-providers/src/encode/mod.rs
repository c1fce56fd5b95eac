//! From a conversation to the bytes of a request.
//!
//! The history is cut before each reply into rounds. A round is repaired and encoded without
//! looking at later ones, so only the last can change as the conversation grows. The history is
//! the last field of the body, and so each body starts with all but the final brackets of the last.

mod chat;
mod messages;
mod names;
mod repair;
mod responses;
mod schema;
mod transcript;

pub(crate) use names::{fresh_id, portable_name};
use nur_model::{Request, ToolSpec};
use serde_json::{Value, json};
pub(crate) use transcript::{Body, Transcripts};

use self::repair::Round;
use crate::{Wire, dialect::Dialect};

/// The body up to the first entry of the history, and whether an entry is already in the list.
fn head(dialect: &Dialect, request: &Request<'_>) -> (Vec<u8>, bool) {
    let system = Some(request.system).filter(|system| !system.trim().is_empty());
    let fields = match dialect.options.wire {
        Wire::Responses => responses::fields(dialect, system, request.tools),
        Wire::Chat => chat::fields(dialect, system, request.tools),
        Wire::Messages => messages::fields(dialect, system, request.tools),
    };
    let mut bytes = without_nulls(fields).to_string().into_bytes();
    bytes.truncate(bytes.len() - CLOSE.len());
    let started = !bytes.ends_with(b"[");
    (bytes, started)
}

const CLOSE: &[u8] = b"]}";

fn entries(dialect: &Dialect, round: &Round<'_>) -> Vec<Value> {
    match dialect.options.wire {
        Wire::Responses => responses::entries(round),
        Wire::Chat => chat::entries(dialect, round),
        Wire::Messages => messages::entries(round),
    }
}

/// Servers refuse a null where they would accept no field at all.
fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// Each tool as `wrap` shapes its name, description and schema. No tools give null.
fn tool_list(tools: &[ToolSpec], schema_key: &str, wrap: impl Fn(Value) -> Value) -> Option<Vec<Value>> {
    let describe = |tool: &ToolSpec| {
        let schema = schema::portable(&tool.parameters);
        wrap(
            json!({ "name": portable_name(&tool.name), "description": tool.description, schema_key: schema }),
        )
    };
    (!tools.is_empty()).then(|| tools.iter().map(describe).collect())
}

fn data_url(image: &nur_model::Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.data)
}
