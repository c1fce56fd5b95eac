//! What another product's file implies without saying it.

use std::path::Path;

use serde_json::Value;

use crate::{
    Config, Diagnostic, Origin,
    read::{Entry, Format, Layer, last, typed},
    settings,
};

/// Where Flux-CLI sends requests unless it is told otherwise.
pub(crate) const FLUX_ENDPOINT: &str = "https://openrouter.ai/api/v1";

const GENERAL_LIMIT: &str = "tool_result_max_chars";
const LURUS_LIMITS: [(&str, u64); 5] = [
    ("output_limits.shell", 40_000),
    ("output_limits.web", 40_000),
    ("output_limits.search", 25_000),
    ("output_limits.list", 10_000),
    ("output_limits.other", 8_000),
];

fn entry(path: &str, value: impl Into<Value>, origin: &Origin) -> Entry {
    let key = settings::key(path).expect("only keys of the schema are implied");
    Entry { key, name: String::new(), value: value.into(), origin: origin.clone() }
}

/// Turns a layer's `yolo` into `auto`, and says where it was.
fn demote_yolo(layer: &mut Layer) -> Option<Origin> {
    let entries = layer.entries.iter_mut().filter(|entry| entry.key.path == "mode" && entry.value == "yolo");
    entries.fold(None, |_, entry| {
        entry.value = "auto".into();
        Some(entry.origin.clone())
    })
}

/// A forgotten Flux-CLI file must not turn the sandbox off.
pub(crate) fn hold_back_yolo(config: &mut Config, confirmed: Option<&Path>) {
    let held = |layer: &&mut Layer| layer.format == Format::Flux && layer.origin.path() != confirmed;
    config.unconfirmed_yolo = config.layers.iter_mut().find(held).and_then(demote_yolo);
}

pub(crate) fn demote_project_yolo(layer: &mut Layer) {
    let message = "a project can never select `yolo`; it counts as `auto`";
    let warning = demote_yolo(layer).map(|origin| Diagnostic::new(origin, message));
    layer.warnings.extend(warning);
}

/// Lurus has a limit for each class of output, unless one general limit is set.
pub(crate) fn add_lurus_limits(layers: &mut [Layer], typed: &[Layer]) {
    let unset = |key: &str| last(layers.iter().chain(typed), key).is_none();
    let limits: Vec<_> =
        LURUS_LIMITS.into_iter().filter(|(key, _)| unset(key) && unset(GENERAL_LIMIT)).collect();
    if let Some(layer) = layers.iter_mut().find(|layer| layer.format == Format::LurusSettings) {
        layer.entries.extend(limits.into_iter().map(|(key, limit)| entry(key, limit, &layer.origin)));
    }
}

/// A trusted project's Lurus file implies the same limits. A project's general limit takes the
/// place of implied ones, and before consent only where it is lower.
pub(crate) fn add_project_limits(config: &mut Config, typed: &[Layer]) {
    let trusted =
        config.overrides.trust || (config.consent.covers_settings() && !config.consent.terms.is_empty());
    if trusted {
        add_lurus_limits(&mut config.layers, typed);
    }
    let Some(general) = last(&config.layers, GENERAL_LIMIT).and_then(|(_, entry)| entry.value.as_u64())
    else {
        return;
    };
    for layer in &mut config.layers {
        // An implied entry has the origin of the whole file, where a written one has a line.
        let is_replaced =
            |entry: &Entry| entry.origin == layer.origin && (trusted || entry.value.as_u64() > Some(general));
        layer.entries.retain(|entry| !is_replaced(entry));
    }
}

/// A Flux-CLI file that names a model or a key and no URL means OpenRouter, where nothing else names
/// an endpoint. `BASE_URL` is too common a name to count unless the endpoint is that file's.
pub(crate) fn add_flux_endpoint(config: &mut Config) -> Result<(), Diagnostic> {
    let Config { layers, env, .. } = config;
    let Some(index) = layers.iter().rposition(|layer| {
        layer.format == Format::Flux
            && ["base_url", "api_key", "model"].iter().any(|key| layer.entry(key).is_some())
    }) else {
        return Ok(());
    };
    let has_key = layers[index].entry("api_key").is_some() || env.first(&["API_KEY", "BASE_URL"]).is_some();
    if has_key && last(&*layers, "base_url").or(last(&*layers, "provider")).is_none() {
        let implied = entry("base_url", FLUX_ENDPOINT, &layers[index].origin);
        layers[index].entries.push(implied);
    }
    if last(&*layers, "base_url").is_some_and(|(layer, _)| layer.format == Format::Flux)
        && let Some(url) = env.get("BASE_URL")
    {
        let variable = typed::layer(&[("base_url", url, Origin::Variable("BASE_URL".into()))], &config.cwd)?;
        layers[index].entries.extend(variable.entries);
    }
    Ok(())
}
