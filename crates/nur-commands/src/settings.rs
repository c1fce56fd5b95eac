//! Showing and changing the settings, for `/config` and `/trust` and for the command line alike.

use nur_agent::Halt;
use nur_config::{Config, Origin, Row, inline, mask_url};
use nur_endpoint::{Destination, model_name};
use nur_model::markdown::{block, code, table};
use nur_runtime::Scope;
use nur_settings::consent;
use serde_json::Value;

use crate::arguments::{Error, subcommand};

/// Every setting, with what the catalog supplies for those that are unset.
pub fn effective_settings(config: &Config) -> Vec<Row> {
    let mut rows = config.rows();
    if let Ok(destination) = Destination::of(config).or_else(|_| Destination::named_or_default(config)) {
        for row in rows.iter_mut().filter(|row| row.value.is_null()) {
            row.value = match row.key.as_str() {
                "provider" => destination.id().into(),
                "model" => model_name(config, &destination).into(),
                "base_url" => mask_url(&destination.base_url).into(),
                "api" => destination.wire.as_str().into(),
                _ => Value::Null,
            };
        }
    }
    rows
}

pub fn effective_value(config: &Config, key: &str) -> Result<Value, Halt> {
    let supplied =
        || effective_settings(config).into_iter().find(|row| row.key == key.trim()).map(|row| row.value);
    Ok(Some(config.get(key).map_err(Halt::invalid)?)
        .filter(|value| !value.is_null())
        .or_else(supplied)
        .unwrap_or_default())
}

/// A value as a script wants it: text has no quotes, and what is unset is empty.
pub fn bare(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => inline(other),
    }
}

/// Says so if the value that was just saved for `key` in `file` is not the one in effect.
pub fn outranked(config: &Config, key: &str, file: &std::path::Path) -> Option<String> {
    let origins: Vec<_> =
        config.rows().into_iter().filter(|row| row.key == key).map(|row| row.origin).collect();
    let winner = origins.last().filter(|_| origins.iter().all(|origin| origin.path() != Some(file)))?;
    let in_effect = if *winner == Origin::Default { "the default".into() } else { winner.to_string() };
    Some(format!("`{key}` is saved, but the value in effect is from {in_effect}."))
}

pub(crate) async fn config(scope: &Scope, arguments: &str) -> Result<(), Error> {
    let (action, rest) = subcommand(arguments);
    let (key, value) = rest
        .split_once([' ', '='])
        .map_or((rest, ""), |(key, value)| (key, value.trim_start_matches([' ', '='])));
    match (action.as_str(), key.is_empty(), value.is_empty()) {
        ("" | "show" | "all", true, _) => {
            scope.settings().reload().unwrap_or_else(|halt| scope.hub().warn(halt));
            scope.hub().report(overview(scope, action == "all"));
            return Ok(());
        }
        ("get", false, true) => scope.settings().reload()?,
        ("set", false, false) => scope.settings().save(&[(key, Some(value))])?,
        ("unset", false, true) => scope.settings().save(&[(key, None)])?,
        _ => return Err(Error::Usage),
    }
    let config = &scope.settings().current().config;
    let value = match effective_value(config, key) {
        Err(unknown) if action == "get" => return Err(unknown.into()),
        value => value.unwrap_or_default(),
    };
    scope.hub().report(code(format!("{key} = {}", inline(&value))));
    if let Some(note) = outranked(config, key, config.user_file().path()).filter(|_| action == "set") {
        scope.hub().warn(note);
    }
    Ok(())
}

fn overview(scope: &Scope, all: bool) -> String {
    let is_notable = |row: &Row| {
        all || row.origin != Origin::Default || ["provider", "model", "mode"].contains(&row.key.as_str())
    };
    let cells = |row: Row| {
        let origin =
            row.origin.path().map_or_else(|| row.origin.to_string(), |path| scope.places().abbreviate(path));
        [code(&row.key), code(inline(&row.value)), code(origin)]
    };
    let rows =
        effective_settings(&scope.settings().current().config).into_iter().filter(is_notable).map(cells);
    let hint = if all { "" } else { "\nThe rest are at their defaults; `/config all` lists them.\n" };
    table(["Setting", "Value", "From"], rows) + hint
}

pub(crate) async fn trust(scope: &Scope, arguments: &str) -> Result<(), Error> {
    let settings = scope.settings();
    settings.reload()?;
    let config = &settings.current().config;
    let waiting: Vec<_> =
        config.consents().iter().filter(|it| !it.waiting.is_empty()).map(|it| it.whose).collect();
    match arguments.to_lowercase().as_str() {
        "" if scope.hub().is_watched() && !waiting.is_empty() => {
            for whose in waiting {
                consent::ask(settings, whose).await?;
            }
            let left_out: Vec<_> =
                settings.current().config.consents().into_iter().filter_map(consent::skipped).collect();
            scope.hub().inform(if left_out.is_empty() {
                "This project is trusted.".into()
            } else {
                left_out.join(" ")
            });
        }
        "" | "show" => scope.hub().report(block("", &consent::report(config.consents()))),
        "revoke" => {
            config.revoke_consent(&config.consent).map_err(Halt::error)?;
            settings.change_overrides(|overrides| overrides.trust = false)?;
            scope.hub().inform("This project is no longer trusted.");
        }
        _ => return Err(Error::Usage),
    }
    consent::mark_asked(settings);
    Ok(())
}
