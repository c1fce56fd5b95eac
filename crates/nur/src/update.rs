//! `nur update`, and the interactive UI's daily check.

use std::{env, sync::mpsc};

use anyhow::{Context, Result, bail};
use nur_config::Config;
use nur_settings::Workspace;
use nur_update::{Daily, Installer, Outcome, Updater};

use crate::output::print;
use crate::{executor::block_on, exit::Misuse};

/// `cargo xtask dist` builds these in.
const BUILT_IN_URL: Option<&str> = option_env!("NUR_DIST_URL");
const BUILT_IN_KEY: Option<&str> = option_env!("NUR_DIST_KEY");

enum Method {
    Update(Updater),
    /// Updating is someone else's job, and this says whose.
    Advise(String),
}

pub(super) fn run(workspace: &Workspace) -> Result<()> {
    let updater = match plan(&workspace.config)? {
        Method::Update(updater) => updater,
        Method::Advise(advice) => return print(&advice),
    };
    print(&describe(&block_on(async { updater.update().await.context("nur was not updated") })?))
}

/// Starts the day's check on the current executor, if one is due. The receiver gets news of an update.
pub(crate) fn check_daily(workspace: &Workspace) -> mpsc::Receiver<String> {
    let (news, receiver) = mpsc::channel();
    let daily = Daily(workspace.home.path().join("last-update-check"));
    if manifest_url(&workspace.config).is_some()
        && !is_on(&workspace.config, "DISABLE_AUTOUPDATER")
        && daily.is_due()
        && let Ok(Method::Update(updater)) = plan(&workspace.config)
    {
        let home = workspace.home.clone();
        tokio::spawn(async move {
            let outcome = updater.update().await;
            if let Ok(outcome @ Outcome::Updated { .. }) = &outcome {
                let _ = news.send(describe(outcome));
            }
            // Only now, so that a session too short for the download leaves it to the next. Neither
            // failure here is worth interrupting the person for.
            let _ = daily.mark_done();
            let _ =
                home.log(&outcome.map_or_else(|error| format!("update failed: {error}"), |it| describe(&it)));
        });
    }
    receiver
}

fn plan(config: &Config) -> Result<Method> {
    if is_on(config, "DISABLE_UPDATES") {
        bail!(Misuse("updates are disabled, because DISABLE_UPDATES is set".into()));
    }
    let program =
        env::current_exe().and_then(|path| path.canonicalize()).context("nur cannot find itself")?;
    let this = format!("nur {} at {}", env!("CARGO_PKG_VERSION"), program.display());
    Ok(match (Installer::of(&program), manifest_url(config), public_key(config)) {
        (Some(installer), ..) => Method::Advise(format!("{this} {}", installer.advice())),
        (None, Some(manifest_url), Some(public_key)) => {
            Method::Update(Updater { program, manifest_url, public_key })
        }
        (None, None, Some(_)) => Method::Advise(format!(
            "{this} was installed from an archive, and has no update_url. Set one, or install a newer archive."
        )),
        (None, None, None) => Method::Advise(format!(
            "{this} was built from source by Cargo, and has no update_url. To update it, build and install it again."
        )),
        (None, Some(_), None) => bail!(
            "{this} was built from source, so it has no key to verify a signature with; build and install it again"
        ),
    })
}

fn manifest_url(config: &Config) -> Option<String> {
    config.settings.update_url.as_deref().or(BUILT_IN_URL).filter(|url| !url.is_empty()).map(String::from)
}

/// Nothing replaces a key that is built in, and only a debug build without one takes it from a variable.
fn public_key(config: &Config) -> Option<String> {
    BUILT_IN_KEY
        .or(config.env.get("NUR_DEBUG_UPDATE_KEY").filter(|_| cfg!(debug_assertions)))
        .map(String::from)
}

fn is_on(config: &Config, variable: &str) -> bool {
    let is_off = |value: &str| ["0", "false", "no", "off"].iter().any(|off| off.eq_ignore_ascii_case(value));
    config.env.get(variable).is_some_and(|value| !is_off(value))
}

fn describe(outcome: &Outcome) -> String {
    match outcome {
        Outcome::UpToDate(version) => format!("nur {version} is up to date."),
        Outcome::Updated { from, to } => format!("Updated nur from {from} to {to}."),
    }
}
