use nur_config::{Config, mask_url};
use nur_endpoint::{Destination, default_provider};
use nur_providers::Provider;
use nur_settings::Error;

/// Removes one provider's saved key or all of them, and says what is left.
pub fn forget_keys(config: &Config, provider: Option<&str>) -> Result<String, Error> {
    let told = match provider {
        Some(id) => {
            let name = Provider::find(id).map_or(id.trim(), |row| row.vendor());
            // The default provider's key is saved by address where the user has pointed it elsewhere.
            let address = config.settings.base_url.as_deref().filter(|_| name == default_provider().vendor());
            let mut found = config.forget_key(name)?;
            if let Some(url) = address {
                found |= config.forget_key(&mask_url(url))?;
            }
            if found {
                format!("Removed the key for {id}.")
            } else {
                "No key is saved for that provider; `nur auth status` lists them.".into()
            }
        }
        None if config.forget_all_keys()? => "Removed every saved key.".into(),
        None => "No key is saved.".into(),
    };
    let in_use = Destination::of(config).ok().and_then(|destination| destination.key);
    Ok(match in_use.filter(|key| key.origin.path() != Some(&config.auth_path())) {
        Some(key) => format!("{told} The key from {} is still in use.", key.origin),
        None => told,
    })
}
