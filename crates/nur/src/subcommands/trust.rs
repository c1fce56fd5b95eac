//! `nur trust`.

use anyhow::Result;
use nur_config::Whose;
use nur_settings::{Error, consent};

use crate::flags::Flags;
use crate::output::print;

#[derive(Debug, clap::Args)]
pub(crate) struct Trust {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only your own files of Claude Code and Codex
    #[arg(long, global = true, conflicts_with = "project")]
    own: bool,
    /// Only this project's files
    #[arg(long, global = true)]
    project: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Show what is asked for, and what has changed, without consenting
    Show,
    /// Withdraw consent to the project, or with --own, to your own files
    Revoke,
}

impl Trust {
    pub(super) fn run(self, flags: &Flags) -> Result<()> {
        let config = Flags { trust: false, ..flags.clone() }.workspace()?.config;
        let mut consents = config.consents().to_vec();
        consents.retain(|consent| if consent.whose == Whose::User { !self.project } else { !self.own });
        let naming = |whose| match whose {
            Whose::User => ("your own files".into(), "nur trust revoke --own"),
            Whose::Project => (config.workspace().display().to_string(), "nur trust revoke"),
        };
        match self.action {
            None if consents.iter().any(|consent| !consent.waiting.is_empty()) => {
                for consent in consents.into_iter().filter(|consent| !consent.waiting.is_empty()) {
                    config.grant_consent(consent).map_err(Error::from)?;
                    let terms = if consent.has_changed() { consent.difference() } else { consent.listing() };
                    let (name, undo) = naming(consent.whose);
                    print(&format!(
                        "{terms}\nTrusted {name} with these, until they change. `{undo}` takes it back."
                    ))?;
                }
                Ok(())
            }
            None | Some(Action::Show) => print(&consent::report(consents)),
            Some(Action::Revoke) => {
                let consent = if self.own { &config.own_consent } else { &config.consent };
                config.revoke_consent(consent).map_err(Error::from)?;
                print(&format!("Revoked all consent to {}.", naming(consent.whose).0))
            }
        }
    }
}
