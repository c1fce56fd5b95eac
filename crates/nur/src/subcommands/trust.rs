//! `nur trust`.

use anyhow::Result;
use nur_settings::consent;

use crate::flags::Flags;
use crate::output::print;

#[derive(Debug, clap::Args)]
pub(crate) struct Trust {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Show what the project asks for, and what has changed, without consenting
    Show,
    /// Withdraw consent
    Revoke,
}

impl Trust {
    pub(super) fn run(self, flags: &Flags) -> Result<()> {
        let config = Flags { trust: false, ..flags.clone() }.workspace()?.config;
        let (consent, root) = (&config.consent, config.workspace().display());
        match self.action {
            None if !consent.waiting.is_empty() => {
                config.grant_consent().map_err(nur_settings::Error::from)?;
                let terms = if consent.has_changed() { consent.difference() } else { consent.listing() };
                print(&format!(
                    "{terms}\nTrusted {root} with these, until they change. `nur trust revoke` takes it back."
                ))
            }
            None | Some(Action::Show) => print(&consent::report(consent)),
            Some(Action::Revoke) => {
                config.revoke_consent().map_err(nur_settings::Error::from)?;
                print(&format!("Revoked all consent to {root}."))
            }
        }
    }
}
