use nur_agent::Halt;
use nur_config::{Config, mask_url};
use nur_credentials::SignedOut;
use nur_endpoint::{Destination, chatgpt_account, default_provider};
use nur_providers::{Provider, Quirk};
use nur_settings::Error;

/// Removes what is saved for one provider or for all, and says what is left.
pub async fn log_out(config: &Config, provider: Option<&str>) -> Result<String, Halt> {
    if provider.and_then(Provider::find).is_some_and(|row| row.has(Quirk::Subscription)) {
        return Ok(sign_out(config).await?.unwrap_or("You are not signed in to ChatGPT.").into());
    }
    let told = forget_keys(config, provider)?;
    let signed_out = if provider.is_none() { sign_out(config).await? } else { None };
    Ok(signed_out.map(|line| format!("{line} ")).unwrap_or_default() + &told)
}

async fn sign_out(config: &Config) -> Result<Option<&'static str>, Halt> {
    Ok(match chatgpt_account(config, |_| {}).sign_out().await.map_err(Halt::error)? {
        SignedOut::WasNotSignedIn => None,
        SignedOut::Revoked => Some("Signed out of ChatGPT."),
        SignedOut::Locally => Some(
            "Signed out of ChatGPT on this machine. OpenAI did not confirm it, so disconnect nur in ChatGPT's settings too.",
        ),
    })
}

fn forget_keys(config: &Config, provider: Option<&str>) -> Result<String, Error> {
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
