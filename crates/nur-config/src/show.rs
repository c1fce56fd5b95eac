//! Settings as people read them, each with its origin and none with a key in it.

use std::{collections::HashSet, fmt};

use serde_json::Value;

use crate::{
    Config, Origin, Secret,
    mask::{inline, masked},
    origin::printable,
    read::{Entry, typed::Address},
    redact::MASK,
    schema::Combine,
    settings::{self, Key},
};

/// A shorter key is a stand-in, such as `none` or `ollama`, and would mask ordinary words.
const MIN_KEY_BYTES: usize = 10;

/// One value in effect. A list that adds up has a row for each element.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub key: String,
    /// With `${VAR}` as it was written. `Null` where nothing is set.
    pub value: Value,
    pub origin: Origin,
}

impl Row {
    /// `key = value`, in TOML's notation.
    pub fn assignment(&self) -> String {
        printable(&format!("{} = {}", self.key, inline(&self.value)))
    }
}

impl Config {
    pub(crate) fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.layers.iter().flat_map(|layer| &layer.entries)
    }

    /// Where the value of a key such as `sandbox.network` came from.
    pub fn origin(&self, key: &str) -> &Origin {
        self.entries().rfind(|entry| entry.key.path == key).map_or(&Origin::Default, |entry| &entry.origin)
    }

    /// Every setting in effect.
    pub fn rows(&self) -> Vec<Row> {
        let row = |key: &Key| Row {
            key: key.path.into(),
            value: (key.get)(&self.settings),
            origin: Origin::Default,
        };
        let rows = settings::keys().map(|key| {
            Some(self.rows_of(key)).filter(|rows| !rows.is_empty()).unwrap_or_else(|| vec![row(key)])
        });
        let keys = self.known_keys();
        rows.flatten().map(|row| Row { value: without(&keys, row.value), ..row }).collect()
    }

    fn rows_of(&self, key: &Key) -> Vec<Row> {
        let mut names = HashSet::new();
        let mut rows: Vec<_> = (self.entries().rev())
            .filter(|entry| {
                entry.key.path == key.path && (key.combine == Combine::Append || names.insert(&entry.name))
            })
            .map(|entry| Row { key: entry.label(), value: masked(entry), origin: entry.origin.clone() })
            .collect();
        rows.reverse();
        let saved = self.saved_approvals.iter().filter(|_| key.path == "permissions.allow");
        rows.extend(saved.map(|rule| Row {
            key: key.path.into(),
            value: rule.text.as_str().into(),
            origin: rule.origin.clone(),
        }));
        rows
    }

    /// nur's own keys, which may have been pasted into any setting in a form that gives no hint of them.
    fn known_keys(&self) -> Vec<Secret> {
        let variables = self.key_variables();
        let in_variables = variables.iter().filter_map(|name| self.env.get(name)).map(Secret::new);
        self.secrets()
            .into_iter()
            .chain(in_variables)
            .filter(|key| key.expose().len() >= MIN_KEY_BYTES)
            .collect()
    }

    /// The value of a dotted key, or of a whole table. The error names the nearest key.
    pub fn get(&self, dotted: &str) -> Result<Value, String> {
        if let Some(keys) = settings::table_keys(dotted.trim()) {
            let short = |key: &Key| key.path.rsplit('.').next().unwrap_or_default().to_owned();
            return Ok(keys.iter().map(|key| (short(key), self.value_of(key))).collect());
        }
        let address = Address::parse(dotted)?;
        Ok(address.rest.iter().fold(&self.value_of(address.key), |value, name| &value[name]).clone())
    }

    fn value_of(&self, key: &Key) -> Value {
        let mut rows = self.rows_of(key).into_iter();
        let value = match key.combine {
            Combine::Replace => rows.next().map_or_else(|| (key.get)(&self.settings), |row| row.value),
            Combine::Append => rows.map(|row| row.value).collect(),
            Combine::ByName => {
                rows.map(|row| (row.key[key.path.len() + 1..].to_owned(), row.value)).collect()
            }
        };
        without(&self.known_keys(), value)
    }
}

fn without(keys: &[Secret], value: Value) -> Value {
    match value {
        Value::String(text) => keys.iter().fold(text, |text, key| text.replace(key.expose(), MASK)).into(),
        Value::Array(elements) => elements.into_iter().map(|element| without(keys, element)).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(name, value)| (name, without(keys, value))).collect()
        }
        other => other,
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.rows().iter().map(Row::assignment)).finish()
    }
}
