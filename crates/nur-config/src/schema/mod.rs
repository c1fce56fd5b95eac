//! The vocabulary in which a setting is declared: its shape, how layers combine, and its trust rule.

mod merge;
mod shape;
mod suggest;
mod trust;

pub(crate) use self::{
    merge::{Append, ByName, Combine, FromItem, Item, Merge, Replace},
    shape::{Field, Names, Record, Shape},
    suggest::{choose, did_you_mean, nearest},
    trust::Trust,
};
