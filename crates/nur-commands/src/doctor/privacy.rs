//! Takes what is private out of a report that will be pasted in public.

use std::cmp::Reverse;

use nur_config::{Config, Secret};
use nur_endpoint::Destination;
use nur_providers::{Finding, Provider, is_loopback};
use url::Url;

/// A shorter key is a word such as `ollama`.
const MIN_KEY_BYTES: usize = 8;

/// `obtained` are the keys that a command or a sign-in gave.
pub(super) fn redact(config: &Config, obtained: Vec<Secret>, findings: &mut [Finding]) {
    let mut private = directories(config);
    let destination = Destination::of(config).or_else(|_| Destination::named_or_default(config)).ok();
    let key = destination.as_ref().and_then(|destination| Some(destination.key.clone()?.secret));
    let keys = config.secrets().into_iter().chain(key).chain(obtained).map(|key| key.expose().to_owned());
    private.extend(keys.filter(|key| key.len() >= MIN_KEY_BYTES).map(|key| (key, "KEY")));
    private.extend(destination.iter().flat_map(|destination| gateway(&destination.base_url)));
    // A directory goes before the one that holds it.
    private.sort_by_key(|(text, _)| Reverse(text.len()));
    for text in findings.iter_mut().flat_map(|finding| [&mut finding.observed, &mut finding.fix]) {
        for (secret, name) in private.iter().filter(|(secret, _)| secret.len() > 1) {
            *text = text.replace(secret, name);
        }
    }
}

fn directories(config: &Config) -> Vec<(String, &'static str)> {
    let named = [
        (config.env.home(), "~"),
        (Some(config.data_home.as_path()), "NUR_HOME"),
        (Some(config.root.as_deref().unwrap_or(&config.cwd)), "PROJECT"),
    ];
    named.into_iter().filter_map(|(path, name)| Some((path?.display().to_string(), name))).collect()
}

/// The host and path of an address that is not a provider's own, since they name the user's employer.
fn gateway(base_url: &str) -> Vec<(String, &'static str)> {
    let is_public = Provider::at(base_url)
        .is_some_and(|row| row.base_url.trim_end_matches('/') == base_url.trim_end_matches('/'));
    let Some(url) = Url::parse(base_url).ok().filter(|_| !is_public && !is_loopback(base_url)) else {
        return Vec::new();
    };
    let path = url.path().trim_end_matches('/').trim_end_matches("/v1");
    let host = url.host_str().unwrap_or_default();
    vec![
        (format!("{}{path}", &url[url::Position::BeforeHost..url::Position::AfterPort]), "HOST"),
        (host.into(), "HOST"),
    ]
}
