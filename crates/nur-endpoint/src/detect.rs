//! Which provider the user means, when the settings name none.

use nur_config::Config;
use nur_providers::{PROVIDERS, Provider, Quirk};

use crate::{error::Error, key_source::chatgpt_account};

/// Many people set this only to download models.
const NO_SIGN: [&str; 1] = ["HF_TOKEN"];
/// These are often set for another agent.
const WEAK_SIGNS: [&str; 3] =
    ["ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_FOUNDRY_API_KEY"];

/// What speaks for a provider, the strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    Saved,
    Key,
    SharedKey,
    Address,
}

/// The provider that a key or an address belongs to when nothing else is said.
pub fn default_provider() -> &'static Provider {
    &PROVIDERS[0]
}

/// The catalog's ids with the default service once, then the user's own.
pub fn provider_ids(config: &Config) -> Vec<&str> {
    let own = config.settings.providers.keys().map(String::as_str).filter(|id| Provider::find(id).is_none());
    PROVIDERS.iter().map(|row| row.id).filter(|id| *id != default_provider().vendor()).chain(own).collect()
}

/// The providers that have the strongest sign that any has, each service once.
pub(crate) fn likeliest(config: &Config) -> Result<Vec<&str>, Error> {
    let saved = config.saved_keys()?;
    let is_saved = |id| saved.iter().any(|key| key.name == vendor(id));
    let signs: Vec<_> = (provider_ids(config).into_iter())
        .filter_map(|id| Some((if is_saved(id) { Sign::Saved } else { sign(config, id)? }, id)))
        .collect();
    let strongest = signs.iter().map(|(sign, _)| *sign).min();
    let mut ids: Vec<_> =
        signs.into_iter().filter(|(sign, _)| Some(*sign) == strongest).map(|(_, id)| id).collect();
    ids.dedup_by_key(|id| vendor(id));
    Ok(ids)
}

fn vendor(id: &str) -> &str {
    Provider::find(id).map_or(id, |row| row.vendor())
}

fn sign(config: &Config, id: &str) -> Option<Sign> {
    let row = Provider::find(id).unwrap_or(Provider::CUSTOM);
    if row.has(Quirk::Subscription) {
        return chatgpt_account(config, |_| {}).is_signed_in().then_some(Sign::Saved);
    }
    let has_own_key = config.settings.providers.get(id).is_some_and(|table| {
        let in_variable = table.api_key_env.as_ref().is_some_and(|name| config.env.get(name).is_some());
        in_variable || table.api_key.is_some() || table.api_key_command.is_some()
    });
    match config.env.first(row.key_variables) {
        _ if has_own_key => Some(Sign::Key),
        Some((name, _)) if NO_SIGN.contains(&name) => None,
        Some((name, _)) if WEAK_SIGNS.contains(&name) => Some(Sign::SharedKey),
        Some(_) => Some(Sign::Key),
        None => row.address(|name| config.env.get(name))?.variable.map(|_| Sign::Address),
    }
}

pub(crate) fn unknown_provider(config: &Config, id: &str) -> Error {
    let ids = provider_ids(config);
    let near = ids
        .iter()
        .filter(|known| strsim::damerau_levenshtein(known, id) <= 2)
        .min_by_key(|known| strsim::damerau_levenshtein(known, id));
    let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_else(|| ".".into());
    let is_main = config.settings.provider.as_deref() == Some(id);
    let origin = if is_main { format!("{}: ", config.origin("provider")) } else { String::new() };
    Error::UnknownProvider(format!(
        "{origin}`provider` names `{id}`, which has no `base_url`{hint} The known ones are {}.",
        ids.join(", ")
    ))
}
