//! `nur auth`.

use std::io::{self, BufRead, IsTerminal, Read};

use anyhow::{Result, ensure};
use nur_config::{Config, Secret};
use nur_endpoint::Destination;
use nur_login::{PASTE_HINT, Page, describe_keys, has_sign_in, log_out, sign_in, why_unused};

use crate::output::print;
use crate::{executor::block_on, exit::Misuse, flags::Flags, output::note};

const MAX_KEY_BYTES: u64 = 16 << 10;

#[derive(Debug, clap::Args)]
pub(crate) struct Auth {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Save a key, from a masked prompt or standard input, or sign in to ChatGPT
    Login {
        /// The provider; without one, the endpoint that the settings name
        id: Option<String>,
        /// Get the key by signing in with a browser (OpenRouter)
        #[arg(long)]
        browser: bool,
    },
    /// Say which keys there are, and which one is in use
    Status,
    /// Remove one provider's saved key or sign-in, or all of them
    Logout { id: Option<String> },
}

impl Auth {
    pub(super) fn run(self, flags: &Flags) -> Result<()> {
        match self.action.unwrap_or(Action::Status) {
            Action::Login { id, browser } => {
                let flags = Flags { provider: id.or(flags.provider.clone()), ..flags.clone() };
                login(&flags.workspace()?.config, browser)
            }
            Action::Status => print(&describe_keys(&flags.workspace()?.config)?),
            Action::Logout { id } => {
                let config = flags.workspace()?.config;
                let provider = id.as_deref().or(flags.provider.as_deref());
                print(&block_on(async { Ok(log_out(&config, provider).await?) })?)
            }
        }
    }
}

fn login(config: &Config, with_browser: bool) -> Result<()> {
    let destination = Destination::named_or_default(config)?;
    if with_browser || destination.is_subscription() {
        let title = destination.title();
        ensure!(
            has_sign_in(&destination),
            Misuse(format!("{title} has no sign-in; leave out --browser, and give a key"))
        );
        let outcome = block_on(async { Ok(sign_in(config, &destination, ask_for_callback).await?) })?;
        return print(&outcome.unwrap_or_default());
    }
    let saved = config.key_to_save(&destination.target(), read_key(&destination.title())?);
    config.save_key(&saved).map_err(nur_settings::Error::from)?;
    let title =
        if destination.gateway_variable.is_some() { destination.id().into() } else { destination.title() };
    print(&format!("Saved the key for {title} in {}.", config.auth_path().display()))?;
    if let Some(reason) = why_unused(&saved.secret, &Destination::named_or_default(config)?) {
        note(&format!("warning: {reason}"));
    }
    Ok(())
}

/// With no input to read, only the browser can end the sign-in.
async fn ask_for_callback(Page { url, fault }: Page) -> Option<String> {
    note(
        &fault
            .unwrap_or_else(|| format!("Open this page, if your browser has not:\n\n{url}\n\n{PASTE_HINT}")),
    );
    let (sender, line) = tokio::sync::oneshot::channel();
    // A read of the terminal cannot be cancelled, so it gets a thread that nothing waits for.
    std::thread::spawn(move || {
        sender.send(io::stdin().lines().map_while(Result::ok).find(|line| !line.trim().is_empty()))
    });
    match line.await {
        Ok(Some(line)) => Some(line),
        _ => std::future::pending().await,
    }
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
