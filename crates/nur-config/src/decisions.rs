//! Saving the user's answers about consent.

use std::path::Path;

use crate::{Config, Consent, Error, Term, read::Entry, trust::setting_terms};

impl Config {
    /// Consents to the terms as they were loaded, not as the files may be by now.
    pub fn grant_consent(&self) -> Result<(), Error> {
        self.grant(|_| true)
    }

    /// Consents to the terms that `chosen` picks, in place of earlier ones of that kind.
    pub(crate) fn grant(&self, chosen: impl Fn(&Term) -> bool) -> Result<(), Error> {
        let Consent { terms, scopes, .. } = &self.consent;
        self.update_project_state(|state| {
            state.consented.retain(|term| !(scopes.contains(&term.scope) && chosen(term)));
            state.consented.extend(terms.iter().filter(|term| chosen(term)).cloned());
            state.declined.clear();
        })
    }

    /// Remembers that the user refused what waits, so that only a change asks again.
    pub fn decline_consent(&self) -> Result<(), Error> {
        let digests = self.consent.waiting.iter().map(|term| term.digest.clone());
        self.update_project_state(|state| state.declined = digests.collect())
    }

    /// Withdraws all consent to this project. Saved approvals stay.
    pub fn revoke_consent(&self) -> Result<(), Error> {
        self.update_project_state(|state| {
            state.consented.clear();
            state.declined.clear();
        })
    }

    /// Trusts the project's `agents/NAME.md` as it stands, or stops doing so. `false` if there is none.
    pub fn set_agent_trusted(&self, name: &str, trusted: bool) -> Result<bool, Error> {
        let named =
            |term: &Term| term.agent && Path::new(&term.file).file_stem().is_some_and(|stem| stem == name);
        if trusted {
            self.grant(named)?;
        } else {
            self.update_project_state(|state| state.consented.retain(|term| !named(term)))?;
        }
        Ok(self.consent.terms.iter().any(named))
    }

    /// Whether the scripts that the project's hooks and servers run are still those that were
    /// consented to. The agent can edit them in the middle of a prompt, and they run unconfined.
    pub fn scripts_unchanged(&self) -> bool {
        let runs =
            |entry: &&Entry| entry.origin.in_project() && matches!(entry.key.path, "hooks" | "mcp_servers");
        let entries: Vec<_> = (self.layers.iter())
            .flat_map(|layer| layer.entries.iter().filter(runs).map(|entry| (entry, layer.base.as_path())))
            .collect();
        let known = |term: &Term| self.consent.terms.iter().any(|known| known.digest == term.digest);
        self.overrides.trust || setting_terms(self.workspace(), &entries).iter().all(known)
    }
}
