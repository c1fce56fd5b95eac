//! Settings as people read them, each with its origin and none with a key in it.

use std::{collections::HashSet, fmt};

use serde_json::Value;

use crate::{
    Config, Origin,
    mask::{inline, masked},
    origin::printable,
    read::{Entry, typed::Address},
    schema::Combine,
    settings::{self, Key},
};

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
        rows.flatten().collect()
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
        match key.combine {
            Combine::Replace => rows.next().map_or_else(|| (key.get)(&self.settings), |row| row.value),
            Combine::Append => rows.map(|row| row.value).collect(),
            Combine::ByName => {
                rows.map(|row| (row.key[key.path.len() + 1..].to_owned(), row.value)).collect()
            }
        }
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.rows().iter().map(Row::assignment)).finish()
    }
}
