//! Showing and changing settings and keys, for `/config` and for the command line alike.

use std::sync::Arc;

use nur_agent::Halt;
use nur_config::{Config, Error, Origin, Row, inline, mask_url};
use nur_providers::{PROVIDERS, Provider};
use serde_json::Value;

use crate::{
    Destination,
    commands::{invalid, misuse, subcommand},
    endpoint::model_name,
    session::Session,
    view::{code, table},
};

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
    Ok(Some(config.get(key).map_err(invalid)?)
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

/// Removes one provider's saved key or all of them, and says what is left.
pub fn forget_keys(config: &Config, provider: Option<&str>) -> Result<String, Halt> {
    let told = match provider {
        Some(id) => {
            let name = Provider::find(id).map_or(id.trim(), |row| row.vendor());
            // The default provider's key is saved by address where the user has pointed it elsewhere.
            let address = config.settings.base_url.as_deref().filter(|_| name == PROVIDERS[0].vendor());
            let mut found = config.forget_key(name).map_err(halt)?;
            if let Some(url) = address {
                found |= config.forget_key(&mask_url(url)).map_err(halt)?;
            }
            if found {
                format!("Removed the key for {id}.")
            } else {
                "No key is saved for that provider; `nur auth status` lists them.".into()
            }
        }
        None if config.forget_all_keys().map_err(halt)? => "Removed every saved key.".into(),
        None => "No key is saved.".into(),
    };
    let in_use = Destination::of(config).ok().and_then(|destination| destination.key);
    Ok(match in_use.filter(|key| key.origin.path() != Some(&config.auth_path())) {
        Some(key) => format!("{told} The key from {} is still in use.", key.origin),
        None => told,
    })
}

/// A mistake is the user's to fix; a failed save is the system's.
pub fn halt(error: Error) -> Halt {
    match error {
        Error::Invalid(mistake) => invalid(mistake),
        failure => Halt::error(failure),
    }
}

pub(crate) async fn command(session: &Arc<Session>, arguments: &str) -> Result<(), Halt> {
    let (action, rest) = subcommand(arguments);
    let (key, value) = rest
        .split_once([' ', '='])
        .map_or((rest, ""), |(key, value)| (key, value.trim_start_matches([' ', '='])));
    match (action.as_str(), key.is_empty(), value.is_empty()) {
        ("" | "show" | "all", true, _) => {
            session.refresh_settings().unwrap_or_else(|halt| session.warn(halt));
            session.report(overview(session, action == "all"));
            return Ok(());
        }
        ("get", false, true) => session.refresh_settings()?,
        ("set", false, false) => session.save_settings(&[(key, Some(value))])?,
        ("unset", false, true) => session.save_settings(&[(key, None)])?,
        _ => return Err(misuse("config")),
    }
    let config = session.config();
    session.report(code(format!("{key} = {}", inline(&effective_value(&config, key).unwrap_or_default()))));
    match action.as_str() {
        "get" => effective_value(&config, key).map(drop)?,
        "set" => {
            outranked(&config, key, config.user_file().path()).into_iter().for_each(|note| session.warn(note))
        }
        _ => {}
    }
    Ok(())
}

fn overview(session: &Session, all: bool) -> String {
    let is_notable = |row: &Row| {
        all || row.origin != Origin::Default || ["provider", "model", "mode"].contains(&row.key.as_str())
    };
    let cells = |row: Row| {
        let origin =
            row.origin.path().map_or_else(|| row.origin.to_string(), |path| session.abbreviate(path));
        [code(&row.key), code(inline(&row.value)), code(origin)]
    };
    let rows = effective_settings(&session.config()).into_iter().filter(is_notable).map(cells);
    let hint = if all { "" } else { "\nThe rest are at their defaults; `/config all` lists them.\n" };
    table(["Setting", "Value", "From"], rows) + hint
}
