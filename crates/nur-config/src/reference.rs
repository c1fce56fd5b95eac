//! What is generated from the table of keys: the JSON Schema, the reference and the first file.

use std::fmt::Write;

use serde_json::{Map, Value, json};

use crate::{
    Settings, inline,
    schema::{self, Combine, Record, Shape, Trust},
    settings::{self, Key},
    sources::VARIABLES,
};

impl Key {
    fn default_value(&self) -> Value {
        (self.get)(&Settings::default())
    }

    fn whole_schema(&self) -> Value {
        let mut schema = match self.combine {
            Combine::Replace => shape_schema(self.shape),
            Combine::Append => json!({ "type": "array", "items": shape_schema(self.shape) }),
            Combine::ByName => json!({ "type": "object", "additionalProperties": shape_schema(self.shape) }),
        };
        schema["description"] = self.doc.trim().into();
        if !self.default_value().is_null() {
            schema["default"] = self.default_value();
        }
        schema
    }
}

/// A JSON Schema for `config.toml`.
pub fn json_schema() -> Value {
    let properties = |keys: &[Key]| -> Map<_, _> {
        keys.iter()
            .map(|key| (key.path.rsplit('.').next().unwrap_or_default().into(), key.whole_schema()))
            .collect()
    };
    let mut top = properties(Settings::KEYS);
    top.extend(Settings::TABLES.iter().map(|(name, keys)| (name.to_string(), object(properties(keys)))));
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "nur's config.toml",
        "type": "object",
        "properties": top,
        "additionalProperties": false,
    })
}

fn object(properties: Map<String, Value>) -> Value {
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

fn shape_schema(shape: Shape) -> Value {
    match shape {
        Shape::Bool => json!({ "type": "boolean" }),
        Shape::Integer(min, u64::MAX) => json!({ "type": "integer", "minimum": min }),
        Shape::Integer(min, max) => json!({ "type": "integer", "minimum": min, "maximum": max }),
        Shape::Number(min, f64::MAX) => json!({ "type": "number", "minimum": min }),
        Shape::Number(min, max) => json!({ "type": "number", "minimum": min, "maximum": max }),
        Shape::Choice(names) => json!({ "type": "string", "enum": names.concat() }),
        Shape::Switch => json!({ "type": ["boolean", "string"] }),
        Shape::List(element) => json!({ "type": "array", "items": shape_schema(*element) }),
        Shape::Map(element) => json!({ "type": "object", "additionalProperties": shape_schema(*element) }),
        Shape::Table => json!({ "type": "object" }),
        Shape::Record(record) => {
            let spelled =
                record.fields.iter().flat_map(|field| field.spellings().map(move |name| (name, field)));
            let property = |(name, field): (&str, &schema::Field)| {
                let mut schema = shape_schema(field.shape);
                schema["description"] = field.doc.into();
                (name.to_owned(), schema)
            };
            object(spelled.map(property).collect())
        }
        _ => json!({ "type": "string" }),
    }
}

/// Every key, as the tables of a Markdown page.
pub fn markdown_reference() -> String {
    let (records, plain): (Vec<_>, Vec<_>) =
        Settings::KEYS.iter().partition(|key| matches!(key.shape, Shape::Record(_)));
    let mut page = key_table("Top level", plain);
    for (name, keys) in Settings::TABLES {
        page += &key_table(&format!("`[{name}]`"), keys.iter());
    }
    for key in records {
        if let Shape::Record(record) = key.shape {
            page += &record_table(key, record);
        }
    }
    page += "\n## Variables\n\nThe first that is set counts.\n\n| Key | Variables |\n|---|---|\n";
    page.extend(VARIABLES.iter().map(|(key, names)| format!("| `{key}` | `{}` |\n", names.join("`, `"))));
    page
}

fn key_table<'a>(title: &str, keys: impl IntoIterator<Item = &'a Key>) -> String {
    let mut table = format!(
        "\n## {title}\n\n| Key | Value | Default | In a project | Meaning |\n|---|---|---|---|---|\n"
    );
    for key in keys {
        let value = match key.combine {
            Combine::Replace => key.shape.allowed(),
            Combine::Append => format!("a list that adds up across layers, each {}", key.shape.allowed()),
            Combine::ByName => format!("a table that merges by name, each value {}", key.shape.allowed()),
        };
        let default = Some(key.default_value()).filter(|value| !value.is_null());
        let default = default.map_or("unset".into(), |value| format!("`{}`", inline(&value)));
        writeln!(
            table,
            "| `{}` | {value} | {default} | {} | {} |",
            key.path,
            in_a_project(key.trust),
            key.doc.trim()
        )
        .ok();
    }
    table
}

fn record_table(key: &Key, record: &Record) -> String {
    let header = if key.combine == Combine::Append {
        format!("[[{}]]", key.path)
    } else {
        format!("[{}.NAME]", key.path)
    };
    let mut table =
        format!("\n## `{header}`\n\n{} In a project: {}.\n\n", key.doc.trim(), in_a_project(key.trust));
    table += "| Key | Value | Meaning |\n|---|---|---|\n";
    for field in record.fields {
        let names = field.spellings().collect::<Vec<_>>().join("` or `");
        writeln!(table, "| `{names}` | {} | {} |", field.shape.allowed(), field.doc).ok();
    }
    table
}

fn in_a_project(trust: Trust) -> String {
    match trust {
        Trust::Always => "at once".into(),
        Trust::Consent => "with consent".into(),
        Trust::Never => "never".into(),
        Trust::Lower | Trust::Turns | Trust::PromptCost | Trust::Window | Trust::OutputLimit => {
            "lower at once".into()
        }
        Trust::Only(tight) => format!("`{tight}` at once"),
        Trust::Latch => "on at once, never off".into(),
        Trust::Subset => "fewer at once".into(),
        Trust::Mode => "stricter at once, never `yolo`".into(),
    }
}

/// A `config.toml` with the defaults as comments, so that it shadows nothing.
pub(crate) fn template() -> String {
    let mut text = String::from(
        "# nur's settings. The commented lines show the defaults; `nur config show` lists what is in effect.\n",
    );
    for key in settings::keys().filter(|key| key.combine == Combine::Replace) {
        if let Some(default) = Some(key.default_value()).filter(|value| !value.is_null()) {
            writeln!(text, "\n#{}\n# {} = {}", key.doc, key.path, inline(&default)).ok();
        }
    }
    text + "\n"
}
