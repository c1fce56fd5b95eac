//! Signing in with a browser, which may be on another machine.

use nur_agent::Halt;
use nur_config::{Config, Secret};
use nur_credentials::{SignIn, SignedIn, sign_in_to_openrouter};
use nur_endpoint::{Destination, chatgpt_account};
use nur_oauth::open_browser;
use nur_providers::Quirk;

/// What to tell a person who has been sent to a page.
pub const PASTE_HINT: &str =
    "A browser on another machine ends at a page that does not load: paste that page's address here.";

/// Where the person has been sent.
pub struct Page {
    pub url: String,
    /// What was wrong with the address that they last pasted.
    pub fault: Option<String>,
}

/// Whether a provider has a sign-in.
pub fn has_sign_in(destination: &Destination) -> bool {
    destination.is_subscription() || destination.row.has(Quirk::Router)
}

/// Runs the provider's sign-in, saves what comes of it, and returns a line that says so.
///
/// `ask` shows the page, and returns what the person pastes.
/// It is dropped when the browser comes back, and gives `None` to give up.
pub async fn sign_in<Pasted: Future<Output = Option<String>>>(
    config: &Config,
    destination: &Destination,
    ask: impl Fn(Page) -> Pasted,
) -> Result<Option<String>, Halt> {
    let name = destination.row.name;
    let failed =
        |error: nur_credentials::Error| Halt::error(format!("Could not sign in to {name}: {error}."));
    let started = if destination.is_subscription() {
        chatgpt_account(config, |_| {}).sign_in().await
    } else {
        sign_in_to_openrouter(destination.sign_in_url()).await
    };
    let sign_in: SignIn = started.map_err(failed)?;
    open_browser(config.env.get("BROWSER"), sign_in.url());
    let pasted = async {
        let mut fault = None;
        loop {
            match sign_in.pasted(&ask(Page { url: sign_in.url().into(), fault }).await?) {
                Err(error @ nur_credentials::Error::WrongCallback(_)) => fault = Some(error.to_string()),
                outcome => return Some(outcome),
            }
        }
    };
    let callback = tokio::select! {
        callback = sign_in.browser() => Some(callback),
        callback = pasted => callback,
    };
    let Some(callback) = callback.transpose().map_err(failed)? else { return Ok(None) };
    Ok(Some(match sign_in.finish(&callback).await.map_err(failed)? {
        SignedIn::Account { email } => {
            let account = email.map(|email| format!(" as {email}")).unwrap_or_default();
            format!("Signed in to {name}{account}. Requests count against your plan.")
        }
        SignedIn::Key(key) => {
            let saved = config.key_to_save(&destination.target(), Secret::new(&key));
            config.save_key(&saved).map_err(nur_settings::Error::from)?;
            format!("Signed in to {name}, and saved its key in {}.", config.auth_path().display())
        }
    }))
}
