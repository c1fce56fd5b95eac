//! Which keys there are, and which one is used.

use nur_agent::Halt;
use nur_config::{Config, Secret, mask_url};
use nur_endpoint::{Destination, chatgpt_account};

/// The key in use, and then each that is saved.
pub fn describe_keys(config: &Config) -> Result<String, Halt> {
    let mut lines = vec![match Destination::of(config) {
        Ok(in_use) => format!("In use: {} ({}), {}", in_use.title(), in_use.id(), in_use.describe_key()),
        Err(error) => error.to_string(),
    }];
    if chatgpt_account(config, |_| {}).is_signed_in() {
        lines.push("Signed in: ChatGPT".into());
    }
    let saved = config.saved_keys().map_err(Halt::invalid)?;
    if saved.is_empty() {
        lines.push("No key is saved.".into());
    }
    for key in saved {
        let only = key.base_url.map(|url| mask_url(&url)).filter(|url| *url != key.name);
        lines.push(format!(
            "Saved: {}{}",
            key.name,
            only.map(|url| format!(", for {url}")).unwrap_or_default()
        ));
    }
    Ok(lines.join("\n"))
}

/// Why a key that has just been saved will not be sent to `in_use`, if it will not.
pub fn why_unused(saved: &Secret, in_use: &Destination) -> Option<String> {
    if let Some(variable) = in_use.gateway_variable {
        return Some(format!("it is not used while {variable} points elsewhere"));
    }
    if in_use.key_source.is_some() {
        return Some("the key from `api_key_command` is used in its place while that is set".into());
    }
    let other = in_use.key.as_ref().filter(|key| key.secret != *saved)?;
    Some(format!("the key from {} is used in its place while it is there", other.origin))
}
