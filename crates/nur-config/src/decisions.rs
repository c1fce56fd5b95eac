//! Saving the user's answers about consent, and holding scripts to them.

use std::path::Path;

use crate::{
    Config, Consent, Error, Hook, Term, Whose,
    trust::{Owner, Request},
};

impl Config {
    /// Consents to the terms as they were loaded, not as the files may be by now.
    pub fn grant_consent(&self, consent: &Consent) -> Result<(), Error> {
        self.replace_terms(consent, |_| true, &consent.terms)
    }

    /// Withdraws all of one consent. Saved approvals stay.
    pub fn revoke_consent(&self, consent: &Consent) -> Result<(), Error> {
        self.replace_terms(consent, |_| true, &[])?;
        // A project's consent goes in every directory of it, not only those that were read.
        let is_kept = |term: &Term| consent.whose == Whose::User || term.owner != Owner::Project;
        self.update_project_state(|state| state.consented.retain(is_kept))
    }

    /// Remembers that the user refused what waits, so that only a change asks again.
    pub fn decline_consent(&self, consent: &Consent) -> Result<(), Error> {
        let digests = consent.waiting.iter().map(|term| term.digest.clone());
        match consent.whose {
            Whose::User => self.update_user_state(|state| state.declined.extend(digests)),
            Whose::Project => self.update_project_state(|state| state.declined = digests.collect()),
        }
    }

    /// Trusts the project's agent in `file` as it stands, or stops doing so. `false` if there is none.
    pub fn set_agent_trusted(&self, file: &Path, trusted: bool) -> Result<bool, Error> {
        let is_it = |term: &Term| term.agent && self.workspace().join(&term.file) == file;
        let terms = &self.consent.terms;
        self.replace_terms(&self.consent, is_it, if trusted { terms } else { &[] })?;
        Ok(terms.iter().any(is_it))
    }

    /// Of the saved terms of `consent`, replaces those that `chosen` picks with the same part of `terms`.
    pub(crate) fn replace_terms(
        &self,
        consent: &Consent,
        chosen: impl Fn(&Term) -> bool,
        terms: &[Term],
    ) -> Result<(), Error> {
        let replace = |saved: &mut Vec<Term>, everywhere: bool| {
            saved.retain(|term| !(consent.answers_for(term) && chosen(term)));
            let is_new = |term: &&Term| chosen(term) && (term.owner == Owner::User) == everywhere;
            saved.extend(terms.iter().filter(is_new).cloned());
        };
        if consent.whose == Whose::User {
            self.update_user_state(|state| {
                replace(&mut state.consented, true);
                state.declined.clear();
            })?;
        }
        self.update_project_state(|state| {
            replace(&mut state.consented, false);
            if consent.whose == Whose::Project {
                state.declined.clear();
            }
        })
    }

    /// Whether the scripts that a hook runs are still those that were consented to. The agent can
    /// edit them in the middle of a prompt, and they run unconfined.
    pub fn hook_is_unchanged(&self, hook: &Hook) -> bool {
        let position = self.settings.hooks.iter().position(|other| other == hook);
        let mut hooks = self.requests().filter(|request| request.entry.key.path == "hooks");
        position.and_then(|position| hooks.nth(position)).is_some_and(|request| self.is_unchanged(request))
    }

    /// The same, for an MCP server.
    pub fn server_is_unchanged(&self, name: &str) -> bool {
        let is_it =
            |request: &Request<'_>| request.entry.key.path == "mcp_servers" && request.entry.name == name;
        self.requests().filter(is_it).last().is_some_and(|request| self.is_unchanged(request))
    }

    fn requests(&self) -> impl Iterator<Item = Request<'_>> {
        self.layers.iter().flat_map(|layer| layer.entries.iter().map(move |entry| Request { layer, entry }))
    }

    fn is_unchanged(&self, request: Request<'_>) -> bool {
        let consent = if request.layer.origin.in_project() { &self.consent } else { &self.own_consent };
        let is_known = |term: &Term| consent.terms.iter().any(|known| known.digest == term.digest);
        self.overrides.trust
            || !request.layer.needs_consent()
            || request.terms(&self.trust_places()).iter().all(is_known)
    }
}
