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
    if !schema.contains_key("type")
        && let Some(kind) = type_of_values(schema)
    {
        schema.insert("type".into(), kind.into());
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

/// The one type that all the values of an `enum` or a `const` have.
fn type_of_values(schema: &Object) -> Option<&'static str> {
    let constant = schema.get("const").map(std::slice::from_ref);
    let values = constant.or_else(|| Some(schema.get("enum")?.as_array()?))?;
    let all = |is: fn(&Value) -> bool, kind| values.iter().all(is).then_some(kind);
    (all(Value::is_string, "string").or(all(Value::is_boolean, "boolean")))
        .or(all(Value::is_i64, "integer"))
        .or(all(Value::is_number, "number"))
}

/// The type that a schema has, or else the one that its keywords suggest. This allows less than
/// a schema with no type does, so it is only for the hosts that refuse one.
fn likely_type(schema: &Value) -> Value {
    let has = |keys: &[&str]| keys.iter().any(|key| schema.get(key).is_some());
    match schema.get("type") {
        Some(kind) => kind.clone(),
        None if has(&["properties", "additionalProperties", "patternProperties", "required"]) => {
            "object".into()
        }
        None if has(&["items", "minItems", "maxItems"]) => "array".into(),
        None if has(&["minimum", "maximum", "multipleOf"]) => "number".into(),
        None => "string".into(),
    }
}

/// Gives a type to each part of a portable schema that has none.
pub(super) fn add_types(schema: &mut Value) {
    let kind = likely_type(schema);
    let Some(fields) = schema.as_object_mut() else { return };
    if !fields.contains_key("anyOf") && !fields.contains_key("allOf") {
        fields.insert("type".into(), kind);
    }
    for (key, value) in fields {
        match (key.as_str(), value) {
            ("properties" | "patternProperties", Value::Object(named)) => {
                named.values_mut().for_each(add_types)
            }
            ("anyOf" | "allOf", Value::Array(branches)) => branches.iter_mut().for_each(add_types),
            ("items" | "additionalProperties", inner) => add_types(inner),
            _ => {}
        }
    }
}

/// A portable schema cut down to types, descriptions and lists of strings, for a server that has
/// refused more. Of several choices it keeps the first.
pub(super) fn plain(schema: &Value) -> Value {
    let branches = ["anyOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    let mut out = match branches.into_iter().find(|branch| branch["type"] != "null") {
        Some(branch) => plain(branch),
        None => json!({ "type": likely_type(schema) }),
    };
    if let Some(description) = schema["description"].as_str() {
        out["description"] = description.into();
    }
    if out["type"] == "string"
        && schema["enum"].as_array().is_some_and(|all| all.iter().all(Value::is_string))
    {
        out["enum"] = schema["enum"].clone();
    }
    if out["type"] == "array" && out.get("items").is_none() {
        out["items"] = plain(&schema["items"]);
    }
    if let Some(properties) = schema["properties"].as_object() {
        out["properties"] = properties.iter().map(|(name, inner)| (name.clone(), plain(inner))).collect();
        let names = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        out["required"] = names.filter(|name| properties.contains_key(*name)).collect();
    }
    out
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
        let constant = |number: u8| json!({ "const": number, "type": "integer" });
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
                    "properties": { "kind": { "anyOf": [constant(1), constant(2)] }, "a": text, "b": text },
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
