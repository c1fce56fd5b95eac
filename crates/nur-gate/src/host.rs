//! What one running call can ask of the gate.

use std::{path::Path, sync::Arc, time::Duration};

use nur_model::{Answer, Effect, Host, Question, ToolError, async_trait};
use nur_permissions::{Action, Decision, Policy, Rule, Verdict};
use parking_lot::Mutex;
use url::{Origin, Url};

use crate::{
    approver::Approver,
    request::{PermissionRequest, action},
    secrets::CallOutput,
};

pub(crate) struct CallHost {
    approver: Approver,
    request: PermissionRequest,
    policy: Arc<Policy>,
    output: Arc<CallOutput>,
    approved: Mutex<Vec<Site>>,
    waited_before: Duration,
}

/// A site that the person was asked about. Their yes covers the rest of a call's requests to it,
/// such as a redirect or a page's images.
#[derive(PartialEq)]
struct Site {
    origin: Origin,
    /// The rule that had them asked.
    rule: Option<Rule>,
}

impl Site {
    fn of(request: &PermissionRequest, verdict: &Verdict) -> Option<Self> {
        let url = request.actions.iter().find_map(|action| match action {
            Action::Fetch { url, .. } if verdict.decision == Decision::Ask => Url::parse(url).ok(),
            _ => None,
        });
        Some(Self { origin: url?.origin(), rule: verdict.rule.clone() })
    }
}

impl CallHost {
    pub(crate) fn new(
        approver: &Approver,
        request: PermissionRequest,
        verdict: &Verdict,
        output: Arc<CallOutput>,
    ) -> Self {
        Self {
            approver: approver.clone(),
            policy: approver.rules.policy(),
            output,
            approved: Mutex::new(Vec::from_iter(Site::of(&request, verdict))),
            waited_before: approver.hub.time_waited(),
            request,
        }
    }
}

#[async_trait]
impl Host for CallHost {
    fn may_search(&self, path: &Path) -> bool {
        self.policy.may_search(path)
    }

    async fn permit(&self, effect: Effect) -> Result<(), ToolError> {
        let subject = match &effect {
            Effect::Read(path) | Effect::Write(path) => path.display().to_string(),
            Effect::Command(command) => command.line.clone(),
            Effect::Fetch { url: text, .. } | Effect::External { action: text, .. } => text.clone(),
        };
        let action = action(effect);
        if self.request.actions.contains(&action) {
            return Ok(());
        }
        let request = PermissionRequest { subject, actions: vec![action], ..self.request.clone() };
        let verdict = self.approver.judge(&request).await?;
        let site = Site::of(&request, &verdict);
        let is_approved = site.as_ref().is_some_and(|site| self.approved.lock().contains(site));
        if verdict.decision == Decision::Ask && !is_approved {
            self.approver.approve(&request).await?;
            self.approved.lock().extend(site);
        }
        Ok(())
    }

    fn progress(&self, text: &str) {
        self.output.push(text);
    }

    fn time_waited(&self) -> Duration {
        self.approver.hub.time_waited().saturating_sub(self.waited_before)
    }

    async fn ask(&self, question: Question) -> Answer {
        self.approver.ask(question).await
    }

    async fn ask_or_park(&self, question: Question) -> Option<Answer> {
        let asked = question.clone();
        let tell = move |answer| match asked.answer_text(&answer) {
            Some(text) => format!("The user has now answered \"{}\": {text}", asked.headline()),
            None => format!("The user closed \"{}\" without an answer.", asked.headline()),
        };
        self.approver.ask_or_defer(question, tell).await
    }
}
