//! What another product's file implies without saying it.

use std::path::Path;

use serde_json::Value;

use crate::{
    Config, Diagnostic, Origin, Product, Whose,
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

/// Claude Code can turn off its own servers and those of `.mcp.json`. There, a server that the user
/// added for one project also outranks its namesake in `.mcp.json`.
pub(crate) fn drop_disabled_servers(layers: &mut [Layer]) {
    let disabled: Vec<_> = layers.iter().flat_map(|layer| layer.disabled_servers.clone()).collect();
    let local: Vec<_> = layers.iter().flat_map(|layer| layer.local_servers.clone()).collect();
    for layer in layers {
        let is_shared = layer.format == Format::McpJson;
        if !is_shared && layer.format.product() != Some(Product::Claude) {
            continue;
        }
        let is_off = |entry: &mut Entry| {
            entry.key.path == "mcp_servers"
                && (disabled.contains(&entry.name) || (is_shared && local.contains(&entry.name)))
        };
        for Entry { name, origin, .. } in layer.entries.extract_if(.., is_off) {
            let message = format!("the server `{name}` is turned off or replaced in Claude Code's settings");
            layer.unsupported.push(Diagnostic::new(origin, message));
        }
    }
}

/// Another product's switch for hooks covers that product's alone, so that a forgotten file cannot
/// turn off nur's own guards. This applies the switches in the user's files, or in the project's.
pub(crate) fn drop_disabled_hooks(layers: &mut [Layer], whose: Whose) {
    for product in Product::ALL {
        let is_its = |layer: &&mut Layer| layer.format.product() == Some(*product);
        let is_switch = |entry: &mut Entry| {
            entry.key.path == "hooks_enabled" && entry.origin.in_project() == (whose == Whose::Project)
        };
        let switches =
            layers.iter_mut().filter(is_its).flat_map(|layer| layer.entries.extract_if(.., is_switch));
        let Some(switch) = switches.last().filter(|switch| switch.value == false) else { continue };
        for layer in layers.iter_mut().filter(is_its) {
            for Entry { origin, .. } in layer.entries.extract_if(.., |entry| entry.key.path == "hooks") {
                layer
                    .unsupported
                    .push(Diagnostic::new(origin, format!("this hook is turned off by {}", switch.origin)));
            }
        }
    }
}
