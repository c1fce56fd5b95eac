//! Which key may go to which endpoint.

mod store;

pub use self::store::SavedKey;
use crate::{
    Config, Diagnostic, Origin, Provider, Secret,
    imports::FLUX_ENDPOINT,
    read::{Format, Layer, last},
};

/// The id of the default provider's service, and its variables.
const DEFAULT_VENDOR: &str = "meta";
const DEFAULT_VARIABLES: &[&str] = &["META_API_KEY", "MODEL_API_KEY", "MUSE_API_KEY"];

/// Where requests would go, and what the caller's catalog knows of it.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    /// `None` for an address that belongs to no provider.
    pub provider: Option<&'a str>,
    pub base_url: &'a str,
    /// The catalog's variables for the provider's key.
    pub key_variables: &'a [&'a str],
    pub in_catalog: bool,
    /// Whether `base_url` is the catalog's own address for the provider.
    pub at_catalog_address: bool,
}

impl Target<'_> {
    fn vendor(&self) -> Option<&str> {
        self.provider.map(vendor)
    }

    fn is_at(&self, url: &str) -> bool {
        self.base_url.trim_end_matches('/').eq_ignore_ascii_case(url.trim_end_matches('/'))
    }
}

/// `nur` and `meta` are one service.
fn vendor(id: &str) -> &str {
    if id == "nur" { DEFAULT_VENDOR } else { id }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ApiKey {
    pub secret: Secret,
    pub origin: Origin,
}

impl Config {
    /// The best key that may go to `target`: `NUR_API_KEY`, then one from the provider's variables,
    /// then one from a settings file, then a saved one.
    pub fn key_for(&self, target: &Target<'_>) -> Result<Option<ApiKey>, Diagnostic> {
        let own = self.is_own_address(target);
        let from_flux = last(&self.layers, "base_url").is_some_and(|(layer, _)| layer.format == Format::Flux);
        let configured = (self.variable(&["NUR_API_KEY"]))
            .or_else(|| self.providers_key(target, own))
            .or_else(|| self.variable(target.key_variables).filter(|_| own))
            .or_else(|| self.variable(&["API_KEY"]).filter(|_| from_flux))
            .or_else(|| self.key_files.iter().rev().find_map(|layer| self.file_key(layer, target, own)));
        if configured.is_some() {
            return Ok(configured);
        }
        if let Some(key) = self.saved_key_for(target, own)? {
            return Ok(Some(key));
        }
        if !self.overrides_default_address(target) {
            return Ok(None);
        }
        let default = Target { provider: Some(DEFAULT_VENDOR), ..*target };
        self.variable(DEFAULT_VARIABLES)
            .map_or_else(|| self.saved_key_for(&default, true), |key| Ok(Some(key)))
    }

    /// The key of a provider that is used beside the main one. It gets none that names no provider,
    /// since such a key is the main one's.
    pub fn own_key_for(&self, target: &Target<'_>) -> Result<Option<ApiKey>, Diagnostic> {
        let own = self.is_own_address(target);
        let names_endpoint =
            |layer: &&Layer| layer.text("provider").is_some() || layer.entry("base_url").is_some();
        let configured = (self.providers_key(target, own))
            .or_else(|| self.variable(target.key_variables).filter(|_| own))
            .or_else(|| {
                self.key_files
                    .iter()
                    .rev()
                    .filter(names_endpoint)
                    .find_map(|layer| self.file_key(layer, target, own))
            });
        configured.map_or_else(|| self.saved_key_for(target, own), |key| Ok(Some(key)))
    }

    fn saved_key_for(&self, target: &Target<'_>, own: bool) -> Result<Option<ApiKey>, Diagnostic> {
        let saved = self.saved_keys()?;
        let for_address = saved.iter().find(|key| key.base_url.as_ref().is_some_and(|url| target.is_at(url)));
        let of_vendor = || {
            saved
                .iter()
                .find(|key| own && key.base_url.is_none() && Some(key.name.as_str()) == target.vendor())
        };
        let origin = Origin::file(&self.auth_path(), false);
        Ok(for_address.or_else(of_vendor).map(|key| ApiKey { secret: key.secret.clone(), origin }))
    }

    /// The `api_key_command` whose key may go to `target`, and where it was set.
    pub fn key_command_for(&self, target: &Target<'_>) -> Option<(&str, &Origin)> {
        let command = self.provider_at(target, self.is_own_address(target))?.api_key_command.as_deref()?;
        Some((command, self.providers_origin(target.provider?)?))
    }

    /// How a key for `target` is saved: for its provider, or else for its address alone.
    pub fn key_to_save(&self, target: &Target<'_>, secret: Secret) -> SavedKey {
        let provider = target.vendor().filter(|_| self.is_own_address(target));
        let base_url = (provider.is_none() || !target.in_catalog).then(|| target.base_url.to_owned());
        SavedKey {
            name: provider.map_or_else(|| crate::mask_url(target.base_url), String::from),
            base_url,
            secret,
        }
    }

    /// Every key that settings and `auth.json` hold, so that output can be kept free of them.
    pub fn secrets(&self) -> Vec<Secret> {
        let settings = &self.settings;
        let in_files = self.key_files.iter().filter_map(|layer| self.expanded(layer, "api_key"));
        let of_providers = settings.providers.values().flat_map(|provider| {
            let variable = provider.api_key_env.as_ref().and_then(|name| self.env.get(name));
            [provider.api_key.clone(), variable.map(Secret::new)]
        });
        let in_bodies =
            settings.providers.values().flat_map(|provider| crate::mask::secrets_in(&provider.body));
        let others = [settings.web_search.api_key.clone(), settings.embeddings.api_key.clone()];
        let saved = self.saved_keys().unwrap_or_default().into_iter().map(|key| key.secret);
        in_files
            .map(|key| Secret::new(&key))
            .chain(of_providers.chain(others).flatten())
            .chain(in_bodies.map(Secret::new))
            .chain(saved)
            .chain(self.refresh_token())
            .collect()
    }

    /// nur's own variables for keys, and those that the settings name. No child may inherit them.
    pub fn key_variables(&self) -> Vec<String> {
        let mut names = ["NUR_API_KEY", crate::environment::ANTHROPIC_HEADERS]
            .iter()
            .chain(DEFAULT_VARIABLES)
            .map(|name| name.to_string())
            .collect::<Vec<_>>();
        let entries = self.entries().chain(self.key_files.iter().flat_map(|layer| &layer.entries));
        let keys = entries.filter_map(|entry| match entry.key.path {
            "providers" => entry.value["api_key"].as_str(),
            path => entry.value.as_str().filter(|_| path.ends_with("api_key")),
        });
        let placeholders = keys.flat_map(|key| key.split("${").skip(1));
        names.extend(placeholders.filter_map(|rest| Some(rest.split_once(['}', ':'])?.0.into())));
        names.extend(self.settings.providers.values().filter_map(|provider| provider.api_key_env.clone()));
        names
    }

    /// The key in the first of these variables that is set.
    pub fn variable(&self, names: &[&str]) -> Option<ApiKey> {
        let (name, value) = self.env.first(names)?;
        Some(ApiKey { secret: Secret::new(value), origin: Origin::Variable(name.into()) })
    }

    fn expanded(&self, layer: &Layer, key: &str) -> Option<String> {
        Some(self.env.expand(layer.text(key)?, &mut Vec::new())).filter(|text| !text.trim().is_empty())
    }

    fn providers_origin(&self, id: &str) -> Option<&Origin> {
        self.entries()
            .rfind(|entry| entry.key.path == "providers" && entry.name == id)
            .map(|entry| &entry.origin)
    }

    /// Whether the address is the provider's: the catalog's, or one that the user wrote beside its name.
    fn is_own_address(&self, target: &Target<'_>) -> bool {
        let Some(id) = target.provider else { return false };
        let in_table = self.settings.providers.get(id).and_then(|provider| provider.base_url.as_ref());
        let by_table = in_table.is_some_and(|url| target.is_at(url))
            && (!target.in_catalog || !self.providers_origin(id).is_some_and(Origin::in_project));
        let together = match (last(&self.layers, "provider"), last(&self.layers, "base_url")) {
            (Some((a, _)), Some((b, _))) if a.format == Format::Typed => b.format == Format::Typed,
            (Some((a, _)), Some((b, _))) => a.origin == b.origin && !a.origin.in_project(),
            _ => false,
        };
        target.at_catalog_address || by_table || together
    }

    /// Whether the user has pointed the default provider elsewhere, such as at a gateway. An address
    /// from a project, or one that was meant for another product, does not count.
    fn overrides_default_address(&self, target: &Target<'_>) -> bool {
        let by_user = last(&self.layers, "base_url").is_some_and(|(layer, entry)| {
            let lurus = entry.origin == Origin::Variable("LURUS_API_URL".into());
            layer.format != Format::Flux && !layer.origin.in_project() && !lurus
        });
        by_user && target.vendor().is_none_or(|vendor| vendor == DEFAULT_VENDOR)
    }

    /// The target's table in `[providers]`, if its keys are meant for this address.
    fn provider_at(&self, target: &Target<'_>, own: bool) -> Option<&Provider> {
        let provider = self.settings.providers.get(target.provider?)?;
        provider.base_url.as_ref().map_or(own, |url| target.is_at(url)).then_some(provider)
    }

    fn providers_key(&self, target: &Target<'_>, own: bool) -> Option<ApiKey> {
        let provider = self.provider_at(target, own)?;
        provider.api_key_env.as_ref().and_then(|name| self.variable(&[name])).or_else(|| {
            let secret = Secret::new(provider.api_key.as_ref()?.expose());
            let origin = self.providers_origin(target.provider?)?.clone();
            (!secret.expose().is_empty()).then_some(ApiKey { secret, origin })
        })
    }

    /// A file's key serves the endpoint that the file names. Where it names none, that is the one
    /// that the user's other settings choose, short of a project's or a passing `--provider`.
    fn file_key(&self, layer: &Layer, target: &Target<'_>, own: bool) -> Option<ApiKey> {
        let mut urls = layer.entries.iter().filter(|entry| entry.key.path == "base_url");
        let written = urls.rfind(|entry| matches!(entry.origin, Origin::File { line: 1.., .. }));
        let url = written.or(layer.entry("base_url")).and_then(|entry| entry.value.as_str());
        let serves = match (url, layer.text("provider")) {
            (Some(url), _) => target.is_at(&self.env.expand(url, &mut Vec::new())),
            (None, Some(id)) => own && target.vendor() == Some(vendor(id)),
            (None, None) if layer.format == Format::Flux => target.is_at(FLUX_ENDPOINT),
            (None, None) => {
                let passing = matches!(self.origin("provider"), Origin::Flag(_))
                    && target.vendor() != Some(DEFAULT_VENDOR);
                let table = target.provider.and_then(|id| self.providers_origin(id));
                let projects = ["provider", "base_url"]
                    .map(|key| self.origin(key))
                    .into_iter()
                    .chain(table)
                    .any(Origin::in_project);
                !passing && (layer.origin.in_project() || !projects)
            }
        };
        let origin = layer.entry("api_key").filter(|_| serves)?.origin.clone();
        Some(ApiKey { secret: Secret::new(&self.expanded(layer, "api_key")?), origin })
    }
}
