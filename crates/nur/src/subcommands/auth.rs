//! `nur auth`.

use std::io::{self, BufRead, IsTerminal, Read};

use anyhow::{Result, ensure};
use nur_config::{Config, Secret, mask_url};
use nur_endpoint::Destination;
use nur_login::forget_keys;

use crate::output::print;
use crate::{exit::Misuse, flags::Flags, output::note};

const MAX_KEY_BYTES: u64 = 16 << 10;

#[derive(Debug, clap::Args)]
pub(crate) struct Auth {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Save a key, from a masked prompt or standard input
    Login {
        /// The provider; without one, the endpoint that the settings name
        id: Option<String>,
    },
    /// Say which keys there are, and which one is in use
    Status,
    /// Remove one provider's saved key, or all of them
    Logout { id: Option<String> },
}

impl Auth {
    pub(super) fn run(self, flags: &Flags) -> Result<()> {
        match self.action.unwrap_or(Action::Status) {
            Action::Login { id } => {
                login(&Flags { provider: id.or(flags.provider.clone()), ..flags.clone() }.workspace()?.config)
            }
            Action::Status => status(&flags.workspace()?.config),
            Action::Logout { id } => {
                print(&forget_keys(&flags.workspace()?.config, id.as_deref().or(flags.provider.as_deref()))?)
            }
        }
    }
}

fn login(config: &Config) -> Result<()> {
    let destination = Destination::named_or_default(config)?;
    let saved = config.key_to_save(&destination.target(), read_key(&destination.title())?);
    config.save_key(&saved).map_err(nur_settings::Error::from)?;
    print(&format!("Saved the key for {} in {}.", destination.title(), config.auth_path().display()))?;
    if let Some(other) = Destination::named_or_default(config)?.key.filter(|key| key.secret != saved.secret) {
        note(&format!("warning: the key from {} is used in its place while it is there", other.origin));
    }
    Ok(())
}

fn read_key(title: &str) -> Result<Secret> {
    let mut line = String::new();
    if io::stdin().is_terminal() {
        line = rpassword::prompt_password(format!("The API key for {title} (not shown): "))?;
    } else {
        let mut input = io::stdin().lock().take(MAX_KEY_BYTES);
        while line.trim().is_empty() && input.read_line(&mut line)? > 0 {}
        ensure!(
            input.limit() > 0,
            Misuse(format!("that is longer than any key; the limit is {MAX_KEY_BYTES} bytes"))
        );
    }
    let key = Secret::new(&line);
    ensure!(!key.expose().is_empty(), Misuse("no key was given; type one, or pipe one in".into()));
    let is_plain = key.expose().chars().all(|c| c.is_ascii_graphic());
    ensure!(is_plain, Misuse("that is not a key: it holds a space, or a character outside ASCII".into()));
    Ok(key)
}

fn status(config: &Config) -> Result<()> {
    let mut text = match Destination::of(config) {
        Ok(destination) => match &destination.key {
            Some(key) => format!(
                "In use: {} ({}), with the key from {}\n",
                destination.title(),
                destination.id(),
                key.origin
            ),
            None => format!("In use: {} ({}), with no key\n", destination.title(), destination.id()),
        },
        Err(halt) => format!("{halt}\n"),
    };
    let saved = config.saved_keys().map_err(|error| Misuse(error.to_string()))?;
    if saved.is_empty() {
        text += "No key is saved.";
    }
    for key in saved {
        let only = key.base_url.map(|url| mask_url(&url)).filter(|url| *url != key.name);
        text +=
            &format!("Saved: {}{}\n", key.name, only.map(|url| format!(", for {url}")).unwrap_or_default());
    }
    print(&text)
}
