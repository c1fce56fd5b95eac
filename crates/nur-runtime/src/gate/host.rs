//! What one running call can ask of the session.

use std::{
    path::Path,
    sync::{Arc, Weak},
};

use nur_model::{Answer, Effect, Host, Question, ToolError, async_trait};
use nur_permissions::{Action, Decision, MaskedStream, Masker, Policy, Rule, Verdict};
use nur_protocol::Event;
use parking_lot::Mutex;
use url::{Origin, Url};

use super::approval::{Petition, action};
use crate::session::{Session, upgrade};

pub(super) struct CallHost {
    session: Weak<Session>,
    petition: Petition,
    policy: Arc<Policy>,
    unconfined: bool,
    read_only: bool,
    output: Mutex<MaskedStream>,
    approved: Mutex<Vec<Site>>,
}

/// A site that the person was asked about, and the rule that had them asked. Their yes covers the
/// rest of a call's requests to it, such as a redirect or a page's images.
type Site = (Origin, Option<Rule>);

fn site(petition: &Petition, verdict: &Verdict) -> Option<Site> {
    let url = petition.actions.iter().find_map(|action| match action {
        Action::Fetch { url, .. } if verdict.decision == Decision::Ask => Url::parse(url).ok(),
        _ => None,
    });
    Some((url?.origin(), verdict.rule.clone()))
}

impl CallHost {
    pub(super) fn new(
        session: &Arc<Session>,
        petition: Petition,
        verdict: &Verdict,
        masker: &Masker,
    ) -> Self {
        Self {
            session: Arc::downgrade(session),
            policy: session.shared_policy(),
            unconfined: verdict.unconfined,
            // The mode may have changed, either way, since the verdict.
            read_only: verdict.read_only || petition.caller.is_read_only(session),
            output: Mutex::new(masker.stream()),
            approved: Mutex::new(Vec::from_iter(site(&petition, verdict))),
            petition,
        }
    }

    /// Shows the live output that was held back in case it began a secret.
    pub(super) fn flush(&self) {
        self.show(self.output.lock().finish());
    }

    fn show(&self, text: String) {
        if let Some(session) = self.session.upgrade().filter(|_| !text.is_empty()) {
            session.emit(Event::ToolOutput { call_id: self.petition.call_id.clone(), text });
        }
    }
}

#[async_trait]
impl Host for CallHost {
    fn progress(&self, text: &str) {
        self.show(self.output.lock().push(text));
    }

    fn may_search(&self, path: &Path) -> bool {
        self.policy.may_search(path)
    }

    fn unconfined(&self) -> bool {
        self.unconfined
    }

    fn read_only(&self) -> bool {
        self.read_only
    }

    async fn permit(&self, effect: Effect) -> Result<(), ToolError> {
        let subject = match &effect {
            Effect::Read(path) | Effect::Write(path) => path.display().to_string(),
            Effect::Command { command: text, .. }
            | Effect::Fetch { url: text, .. }
            | Effect::External { action: text, .. } => text.clone(),
        };
        let (session, actions) = (upgrade(&self.session)?, vec![action(effect)]);
        if self.petition.actions.contains(&actions[0]) {
            return Ok(());
        }
        let petition = Petition { subject, actions, ..self.petition.clone() };
        let verdict = session.judge(&petition).await?;
        let site = site(&petition, &verdict);
        let is_approved = site.as_ref().is_some_and(|site| self.approved.lock().contains(site));
        if verdict.decision == Decision::Ask && !is_approved {
            session.approve(&petition).await?;
            self.approved.lock().extend(site);
        }
        Ok(())
    }

    async fn ask(&self, question: Question) -> Answer {
        match self.session.upgrade() {
            Some(session) => session.ask(question).await,
            None => Answer::Dismissed,
        }
    }
}
