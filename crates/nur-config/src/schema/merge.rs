//! How a later layer's value joins an earlier one's.

use std::collections::BTreeMap;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::Origin;

/// A checked value with its variables filled in, on its way into the settings.
pub(crate) struct Item<'a> {
    /// Its name, in a table that merges by name.
    pub(crate) name: &'a str,
    pub(crate) value: Value,
    pub(crate) origin: &'a Origin,
}

pub(crate) trait FromItem: Sized {
    fn from_item(item: Item<'_>) -> serde_json::Result<Self>;
}

impl<T: DeserializeOwned> FromItem for T {
    fn from_item(item: Item<'_>) -> serde_json::Result<Self> {
        serde_json::from_value(item.value)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Combine {
    Replace,
    Append,
    ByName,
}

pub(crate) trait Merge<T> {
    const COMBINE: Combine;

    /// The value that the next layer would replace, which for a collection is an empty one.
    fn get(slot: &T) -> Value;

    fn put(slot: &mut T, item: Item<'_>) -> serde_json::Result<()>;
}

pub(crate) struct Replace;
pub(crate) struct Append;
pub(crate) struct ByName;

impl<T: FromItem + Serialize> Merge<T> for Replace {
    const COMBINE: Combine = Combine::Replace;

    fn get(slot: &T) -> Value {
        serde_json::to_value(slot).unwrap_or_default()
    }

    fn put(slot: &mut T, item: Item<'_>) -> serde_json::Result<()> {
        T::from_item(item).map(|value| *slot = value)
    }
}

impl<T: FromItem> Merge<Vec<T>> for Append {
    const COMBINE: Combine = Combine::Append;

    fn get(_: &Vec<T>) -> Value {
        json!([])
    }

    fn put(slot: &mut Vec<T>, item: Item<'_>) -> serde_json::Result<()> {
        T::from_item(item).map(|value| slot.push(value))
    }
}

impl<T: FromItem> Merge<BTreeMap<String, T>> for ByName {
    const COMBINE: Combine = Combine::ByName;

    fn get(_: &BTreeMap<String, T>) -> Value {
        json!({})
    }

    fn put(slot: &mut BTreeMap<String, T>, item: Item<'_>) -> serde_json::Result<()> {
        slot.insert(item.name.into(), T::from_item(item)?);
        Ok(())
    }
}
