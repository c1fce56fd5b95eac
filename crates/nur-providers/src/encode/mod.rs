//! From a conversation to the bytes of a request.
//!
//! The history is cut before each reply into rounds. A round is repaired and encoded without
//! looking at later ones, so only the last can change as the conversation grows. The history is
//! the last field of the body, and so each body starts with all but the final brackets of the last.

mod chat;
mod encoder;
mod messages;
mod names;
mod omissions;
mod repair;
mod responses;
mod schema;

use nur_catalog::Wire;
use nur_model::{Request, ToolSpec};
use serde_json::{Map, Value, json};

use self::repair::Round;
pub(crate) use self::{
    encoder::{Body, Encoder},
    names::{fresh_id, portable_name},
};
use crate::dialect::{Dialect, Feature, LIMIT_FIELDS};

const CLOSE: &[u8] = b"]}";

/// What may differ between two requests that carry the same history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Form {
    /// It goes over a WebSocket.
    pub(crate) socket: bool,
    pub(crate) long_cache: bool,
    /// It only keeps the cache warm.
    pub(crate) keep_warm: bool,
}

impl Form {
    fn cache_marker(self) -> Value {
        without_nulls(json!({ "type": "ephemeral", "ttl": self.long_cache.then_some("1h") }))
    }
}

/// The body up to the first entry of the conversation.
fn head(dialect: &Dialect, request: &Request<'_>, form: Form) -> Vec<u8> {
    let system = Some(request.system).filter(|system| !system.trim().is_empty());
    let (mut fields, history_key) = match dialect.wire {
        Wire::Responses => (responses::fields(dialect, system, request.tools, form), "input"),
        Wire::Chat => (chat::fields(dialect, system, request.tools, form), "messages"),
        Wire::Messages => (messages::fields(dialect, system, request.tools, form), "messages"),
    };
    let history = fields[history_key].take();
    let extra = &dialect.options.body;
    if LIMIT_FIELDS.iter().any(|field| extra.contains_key(*field)) && dialect.wire == Wire::Chat {
        fields[dialect.limit_field()] = Value::Null;
    }
    merge(&mut fields, extra);
    if form.keep_warm && dialect.wire != Wire::Responses {
        for field in LIMIT_FIELDS {
            fields[field] = (field == dialect.limit_field()).then_some(1).into();
        }
    }
    let mut fields = without_nulls(fields);
    fields[history_key] = history;
    let mut bytes = fields.to_string().into_bytes();
    bytes.truncate(bytes.len() - CLOSE.len());
    bytes
}

/// A table is merged into a table of the same name, and anything else replaces what is there.
fn merge(fields: &mut Value, extra: &Map<String, Value>) {
    for (name, value) in extra {
        match (&mut fields[name], value) {
            (ours @ Value::Object(_), Value::Object(theirs)) => merge(ours, theirs),
            (ours, _) => *ours = value.clone(),
        }
    }
}

/// The entries of the reply, and of what followed it.
fn entries(dialect: &Dialect, round: &Round<'_>) -> [Vec<Value>; 2] {
    match dialect.wire {
        Wire::Responses => [responses::reply(dialect, round), responses::answers(round)],
        Wire::Chat => [chat::reply(dialect, round).into_iter().collect(), chat::answers(dialect, round)],
        Wire::Messages => [messages::reply(round).into_iter().collect(), messages::answers(round)],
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
fn tool_list(
    dialect: &Dialect,
    tools: &[ToolSpec],
    schema_key: &str,
    wrap: impl Fn(Value) -> Value,
) -> Option<Vec<Value>> {
    let describe = |tool: &ToolSpec| {
        let mut schema = schema::portable(&tool.parameters);
        if !dialect.takes(Feature::RichSchemas) {
            schema = schema::plain(&schema);
        } else if dialect.needs_typed_schemas() {
            schema::add_types(&mut schema);
        }
        wrap(
            json!({ "name": portable_name(&tool.name), "description": tool.description, schema_key: schema }),
        )
    };
    (!tools.is_empty()).then(|| tools.iter().map(describe).collect())
}

fn data_url(image: &nur_model::Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.data)
}
