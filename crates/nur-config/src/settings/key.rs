//! The keys of the settings, and the macro that declares them.

use serde_json::Value;

use super::Settings;
use crate::schema::{Combine, Item, Shape, Trust};

/// One setting. For a list that adds up or a table that merges by name, `shape` is one element's.
pub(crate) struct Key {
    /// Dotted, as in `sandbox.network`.
    pub(crate) path: &'static str,
    pub(crate) doc: &'static str,
    pub(crate) shape: Shape,
    pub(crate) combine: Combine,
    pub(crate) trust: Trust,
    pub(crate) get: fn(&Settings) -> Value,
    pub(crate) put: fn(&mut Settings, Item<'_>) -> serde_json::Result<()>,
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

pub(crate) fn keys() -> impl Iterator<Item = &'static Key> {
    Settings::KEYS.iter().chain(Settings::TABLES.iter().flat_map(|(_, keys)| *keys))
}

pub(crate) fn key(path: &str) -> Option<&'static Key> {
    keys().find(|key| key.path == path)
}

/// The keys of a table such as `sandbox`.
pub(crate) fn table_keys(name: &str) -> Option<&'static [Key]> {
    Settings::TABLES.iter().find(|(table, _)| *table == name).map(|(_, keys)| *keys)
}

/// Every name that is valid at the top of a native file.
pub(crate) fn top_level() -> impl Iterator<Item = &'static str> {
    Settings::KEYS.iter().map(|key| key.path).chain(Settings::TABLES.iter().map(|(name, _)| *name))
}

/// Declares a struct of settings together with its keys. No part of a row is optional, so a setting
/// that does not say what a project may do with it does not compile.
macro_rules! table {
    ($(#[$meta:meta])* $name:ident in $table:ident { $($rows:tt)* }) => {
        table!(@build [.$table] concat!(stringify!($table), "."), $(#[$meta])* $name { $($rows)* } {});
    };
    ($(#[$meta:meta])* $name:ident { $($rows:tt)* } tables { $($table:ident: $type:ident,)* }) => {
        table!(@build [] "", $(#[$meta])* $name { $($rows)* } { $($table: $type,)* });

        impl $name {
            pub(crate) const TABLES: &[(&str, &[$crate::settings::Key])] = &[$((stringify!($table), $type::KEYS)),*];
        }
    };
    (@build $within:tt $prefix:expr, $(#[$meta:meta])* $name:ident {
        $($(#[doc = $doc:literal])+ $field:ident: $type:ty = $default:expr, $shape:expr, $merge:ident, $trust:expr;)*
    } { $($table:ident: $table_type:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $($(#[doc = $doc])+ pub $field: $type,)*
            $(pub $table: $table_type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* $($table: $table_type::default(),)* }
            }
        }

        impl $name {
            pub(crate) const KEYS: &[$crate::settings::Key] = &[$($crate::settings::Key {
                path: concat!($prefix, stringify!($field)),
                doc: concat!($($doc),+),
                shape: $shape,
                combine: <$merge as $crate::schema::Merge<$type>>::COMBINE,
                trust: $trust,
                get: |all| <$merge as $crate::schema::Merge<$type>>::get(&table!(@slot all $within $field)),
                put: |all, item| {
                    <$merge as $crate::schema::Merge<$type>>::put(&mut table!(@slot all $within $field), item)
                },
            }),*];
        }
    };
    (@slot $all:ident [$(.$table:ident)?] $field:ident) => { $all $(.$table)? .$field };
}
pub(crate) use table;
