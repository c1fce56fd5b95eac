//! Rewrites a JSON Schema into the subset that every vendor accepts.
//!
//! The result may allow more than the original did, never less. The tool checks its own arguments.

use serde_json::{Map, Value, json};

type Object = Map<String, Value>;

/// References can multiply a small schema without end, so only this many are followed.
const MAX_REFERENCES: usize = 256;
const MAX_DEPTH: usize = 32;
const DROPPED: [&str; 7] = ["$schema", "$id", "$comment", "$ref", "$defs", "definitions", "discriminator"];

pub(super) fn portable(schema: &Value) -> Value {
    let mut root = Rewriter { root: schema, open: vec!["#"], followed: 0 }.schema(schema, 0);
    flatten(&mut root);
    for key in ["not", "enum", "if", "then", "else"] {
        root.shift_remove(key);
    }
    root.insert("type".into(), "object".into());
    root.entry("properties").or_insert_with(|| json!({}));
    root.into()
}

struct Rewriter<'a> {
    root: &'a Value,
    /// The references being followed. One that is met again allows anything.
    open: Vec<&'a str>,
    followed: usize,
}

impl<'a> Rewriter<'a> {
    fn schema(&mut self, schema: &'a Value, depth: usize) -> Object {
        let Some(fields) = schema.as_object().filter(|_| depth <= MAX_DEPTH) else { return Object::new() };
        let mut out = schema["$ref"].as_str().map(|target| self.follow(target, depth)).unwrap_or_default();
        for (key, value) in fields.iter().filter(|(key, _)| !DROPPED.contains(&key.as_str())) {
            let mut inner = |schema| Value::from(self.schema(schema, depth + 1));
            let (key, value) = match (key.as_str(), value) {
                ("properties" | "patternProperties", Value::Object(named)) => {
                    (key.as_str(), named.iter().map(|(name, schema)| (name.clone(), inner(schema))).collect())
                }
                ("items" | "prefixItems", Value::Array(tuple)) => {
                    ("items", json!({ "anyOf": tuple.iter().map(inner).collect::<Value>() }))
                }
                ("anyOf" | "oneOf", Value::Array(choices)) => ("anyOf", choices.iter().map(inner).collect()),
                ("allOf", Value::Array(parts)) => ("allOf", parts.iter().map(inner).collect()),
                ("items" | "additionalProperties" | "propertyNames" | "not", Value::Object(_)) => {
                    (key.as_str(), inner(value))
                }
                _ => (key.as_str(), value.clone()),
            };
            out.insert(key.into(), value);
        }
        simplify_type(&mut out);
        out
    }

    fn follow(&mut self, target: &'a str, depth: usize) -> Object {
        let found = target.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let Some(found) = found.filter(|_| !self.open.contains(&target) && self.followed < MAX_REFERENCES)
        else {
            return Object::new();
        };
        self.followed += 1;
        self.open.push(target);
        let inlined = self.schema(found, depth + 1);
        self.open.pop();
        inlined
    }
}

/// Leaves one `type`, never beside `anyOf`, and gives every array its `items`.
fn simplify_type(schema: &mut Object) {
    if let Some(Value::Array(types)) = schema.get("type") {
        match types.iter().filter(|kind| *kind != "null").cloned().collect::<Vec<_>>().as_slice() {
            [only] => schema.insert("type".into(), only.clone()),
            _ => schema.shift_remove("type"),
        };
    }
    if schema.get("type").is_some_and(|kind| kind == "array") {
        schema.entry("items").or_insert_with(|| json!({}));
    }
    if schema.contains_key("anyOf")
        && let Some(kind) = schema.shift_remove("type")
    {
        for choice in schema["anyOf"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            choice.entry("type").or_insert_with(|| kind.clone());
        }
    }
}

/// Folds the branches of `allOf` and `anyOf` into one object with all their properties.
fn flatten(schema: &mut Object) {
    for key in ["allOf", "anyOf"] {
        let Some(Value::Array(branches)) = schema.shift_remove(key) else { continue };
        let mut demands = Vec::new();
        for branch in branches {
            let Value::Object(mut branch) = branch else { continue };
            flatten(&mut branch);
            demands.push(required(&branch));
            if let Some(Value::Object(properties)) = branch.shift_remove("properties") {
                add_properties(schema, properties);
            }
        }
        let mut names = required(schema);
        for name in demands.iter().flatten() {
            if !names.contains(name) && (key == "allOf" || demands.iter().all(|demand| demand.contains(name)))
            {
                names.push(name.clone());
            }
        }
        if !names.is_empty() {
            schema.insert("required".into(), names.into());
        }
    }
}

fn required(schema: &Object) -> Vec<Value> {
    schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default()
}

/// A property that two branches describe differently may be either.
fn add_properties(schema: &mut Object, properties: Object) {
    let Value::Object(known) = schema.entry("properties").or_insert_with(|| json!({})) else { return };
    for (name, new) in properties {
        let old = known.entry(name).or_insert_with(|| new.clone());
        if *old != new {
            match old.get_mut("anyOf").and_then(Value::as_array_mut) {
                Some(choices) => choices.push(new),
                None => *old = json!({ "anyOf": [old.take(), new] }),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schemas_become_portable() {
        let text = json!({ "type": "string" });
        let object = |properties: Value| json!({ "type": "object", "properties": properties });
        for (given, expected) in [
            (json!(true), object(json!({}))),
            (object(json!({ "$ref": text, "type": text })), object(json!({ "$ref": text, "type": text }))),
            (
                json!({ "$schema": "x", "properties": { "a": { "$ref": "#/$defs/A" } }, "$defs": { "A": text } }),
                object(json!({ "a": text })),
            ),
            (object(json!({ "next": { "$ref": "#" } })), object(json!({ "next": {} }))),
            (
                object(json!({ "a": { "type": ["array", "null"] }, "b": { "items": [text] } })),
                object(
                    json!({ "a": { "type": "array", "items": {} }, "b": { "items": { "anyOf": [text] } } }),
                ),
            ),
            (
                json!({ "oneOf": [
                    { "properties": { "kind": { "const": 1 }, "a": text }, "required": ["kind", "a"] },
                    { "properties": { "kind": { "const": 2 }, "b": text }, "required": ["kind", "b"] },
                ] }),
                json!({
                    "type": "object", "required": ["kind"],
                    "properties": { "kind": { "anyOf": [{ "const": 1 }, { "const": 2 }] }, "a": text, "b": text },
                }),
            ),
        ] {
            assert_eq!(portable(&given), expected, "{given}");
        }
    }

    #[test]
    fn references_that_double_at_each_level_stay_small() {
        let level = |n: usize| {
            let next = json!({ "$ref": format!("#/$defs/{}", n + 1) });
            (n.to_string(), json!({ "properties": { "a": next, "b": next } }))
        };
        let schema = json!({ "$ref": "#/$defs/0", "$defs": (0..60).map(level).collect::<Value>() });
        assert!(portable(&schema).to_string().len() < 20_000);
    }
}
