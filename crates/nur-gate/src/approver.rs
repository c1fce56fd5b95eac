//! From a request to a yes or a no: judging it, asking the person, keeping their answer, and refusing.

use std::{sync::Arc, time::Duration};

use blake3::Hash;
use nur_hub::{Asked, Hub};
use nur_model::{Answer, CancellationToken, Question, ToolError, Widening};
use nur_permissions::{Confinement, Decision, Mode, Policy, Verdict};
use nur_protocol::Denial;

use crate::{
    approvals::{Approvals, Denials},
    fingerprint,
    parking::{Parked, ParkedCall, Parking},
    request::{Caller, PermissionRequest},
    seams::Rules,
};

const NO_DETOUR: &str =
    "Do not reach the same end another way. Go on without it, or tell the user what you need.";
/// A longer subject may take a while to parse, so it is judged off the executor's thread.
const QUICK_SUBJECT_BYTES: usize = 4096;

/// In a mode that is made to be left alone, a question is parked after this long.
const PARK_AFTER: Duration = Duration::from_secs(120);
const WAITING: &str = "Not run: waiting for the user, who is away. The question is kept for them. Go on with what does not \
    depend on it, and do not reach the same end another way. If nothing else is left, finish and say what waits. You \
    will be told their answer.";

/// Decides for one turn. Cheap to clone.
#[derive(Clone)]
pub struct Approver {
    pub rules: Arc<dyn Rules>,
    pub approvals: Arc<Approvals>,
    pub denials: Arc<Denials>,
    pub parking: Arc<Parking>,
    pub hub: Hub,
    /// Dismisses whatever is being asked.
    pub cancel: CancellationToken,
}

impl Approver {
    /// With nothing approved or refused yet.
    pub fn new(rules: impl Rules + 'static, hub: Hub) -> Self {
        Self {
            rules: Arc::new(rules),
            approvals: Arc::default(),
            denials: Arc::default(),
            parking: Arc::default(),
            hub,
            cancel: CancellationToken::new(),
        }
    }

    /// The rules in force and those that the person has granted, in the mode in force.
    pub fn policy(&self) -> Policy {
        let mut policy = Policy::clone(&self.rules.policy()).in_mode(self.rules.mode());
        for rule in self.approvals.granted() {
            policy.add(rule);
        }
        policy
    }

    /// For a connection that a running command opens.
    pub async fn permit_connection(&self, host: &str, port: u16) -> Result<(), ToolError> {
        self.judge_connection(host, port).await?;
        self.approvals.reached.lock().insert(format!("{host}:{port}"));
        Ok(())
    }

    async fn judge_connection(&self, host: &str, port: u16) -> Result<(), ToolError> {
        if self.policy().decide_connection(host, port).decision == Decision::Allow {
            return Ok(());
        }
        let _asking = self.approvals.asking.lock().await;
        let key = (host.to_owned(), port);
        if let Some(answer) = self.approvals.connections.lock().get(&key) {
            return answer.clone();
        }
        let answer = self.prompt_user(&PermissionRequest::for_connection(host, port)).await.map(drop);
        self.approvals.connections.lock().insert(key, answer.clone());
        answer
    }

    pub(crate) async fn ask(&self, question: Question) -> Answer {
        self.cancel.run_until_cancelled(self.hub.ask(question)).await.unwrap_or(Answer::Dismissed)
    }

    /// As [`ask`](Self::ask), unless the person is away.
    pub(crate) async fn ask_or_park(&self, question: Question) -> Asked {
        let patience = self.rules.mode().is_auto().then_some(PARK_AFTER);
        let asked = self.cancel.run_until_cancelled(self.hub.ask_or_park(question, patience)).await;
        asked.unwrap_or(Asked::Answered(Answer::Dismissed))
    }

    /// For a question that is not about a call. `None` if it is parked: `on_answer` is then given the
    /// answer when it comes, and returns what to tell the model.
    pub async fn ask_or_defer(
        &self,
        question: Question,
        on_answer: impl FnOnce(Answer) -> String + Send + 'static,
    ) -> Option<Answer> {
        match self.ask_or_park(question).await {
            Asked::Answered(answer) => Some(answer),
            Asked::Parked(pending) => {
                self.parking.add(pending, Parked::Question(Box::new(on_answer)));
                None
            }
        }
    }

    /// What to tell the model of the answers that parked questions have had since the last time.
    pub fn take_news(&self) -> Vec<String> {
        self.take_up_answers();
        self.parking.take_news()
    }

    /// Withdraws the parked questions, for a turn that ends before they are answered.
    pub fn give_up_parked(&self) {
        self.take_up_answers();
        for parked in self.parking.take_open() {
            if let Parked::Call(call) = parked {
                let PermissionRequest { tool, subject, .. } = call.request;
                self.denials.add(Denial {
                    tool,
                    subject,
                    reason: "the work ended before the user answered".into(),
                });
            }
        }
    }

    fn take_up_answers(&self) {
        for (answer, parked) in self.parking.take_answers() {
            tracing::debug!(?answer, "a parked question was answered");
            self.parking.tell(match parked {
                Parked::Question(on_answer) => on_answer(answer),
                Parked::Call(call) => self.take_up_approval(answer, *call),
            });
        }
    }

    fn take_up_approval(&self, answer: Answer, call: ParkedCall) -> String {
        let named = format!("{} {}", call.request.tool, call.request.subject);
        if let Err((reason, advice)) = self.accept(answer, &call.offers, call.widening.as_ref()) {
            return format!(
                "The user has now answered about `{named}`. {}",
                self.refuse(&call.request, reason, &advice)
            );
        }
        self.parking.permit(call);
        format!(
            "The user has now approved `{named}`. It has not run. If it is still needed, make the same call again, with exactly the same arguments."
        )
    }

    async fn fingerprint(&self, request: &PermissionRequest) -> Result<Hash, ToolError> {
        let actions = request.actions.clone();
        let policy = self.rules.policy();
        let taking = tokio::task::spawn_blocking(move || fingerprint::of(&actions, policy.place().home()));
        taking.await.map_err(|error| ToolError::Failed(format!("The call could not be judged: {error}.")))
    }

    pub(crate) fn is_read_only(&self, caller: &Caller) -> bool {
        match caller {
            Caller::Person => false,
            Caller::Subagent { read_only: true, .. } => true,
            Caller::Subagent { .. } | Caller::MainAgent => self.rules.mode() == Mode::Plan,
        }
    }

    /// The verdict, which is to allow or to ask. A denial is recorded, and is the error.
    pub(crate) async fn judge(&self, request: &PermissionRequest) -> Result<Verdict, ToolError> {
        let policy = self.policy_for(request).await;
        let mode = policy.mode;
        let verdict = decide(request, policy).await?;
        tracing::debug!(request.tool, request.subject, %mode, %verdict.decision, verdict.reason, "judged");
        if verdict.decision == Decision::Deny {
            let advice = match request.caller {
                _ if verdict.rule.is_some() || mode != Mode::Plan => NO_DETOUR,
                Caller::Subagent { .. } => "Change nothing. Say in your report what should be done.",
                _ => "Change nothing yet. When the plan is ready, call submit_plan.",
            };
            return Err(self.refuse(request, &verdict.reason, advice));
        }
        if request.caller == Caller::Person {
            return Ok(Verdict { decision: Decision::Allow, unconfined: true, ..verdict });
        }
        Ok(verdict)
    }

    pub(crate) async fn policy_for(&self, request: &PermissionRequest) -> Policy {
        if request.caller == Caller::Person {
            return self.policy().in_mode(Mode::Yolo);
        }
        let mut policy = self.rules.adapt(self.policy(), &request.actions).await;
        // A subagent that only reads is still free to read whatever its parent could.
        if !self.is_read_only(&request.caller) || request.only_reads() {
            return policy;
        }
        if request.goes_to_job {
            policy.confinement = Confinement::Off;
        }
        let planning = policy.clone().in_mode(Mode::Plan);
        // `never` is the stricter for a call that plan mode would let run.
        let keeps_asking = policy.mode == Mode::Never && request.decide(&planning).decision != Decision::Deny;
        if keeps_asking { policy } else { planning }
    }

    /// Judges again, since the rules may have changed, and asks the person if that is still needed.
    pub(crate) async fn approve(&self, request: &PermissionRequest) -> Result<Verdict, ToolError> {
        let _asking = self.approvals.asking.lock().await;
        self.prompt_user(request).await
    }

    async fn prompt_user(&self, request: &PermissionRequest) -> Result<Verdict, ToolError> {
        self.take_up_answers();
        let verdict = self.judge(request).await?;
        let must_ask = request.must_ask.clone().filter(|_| request.caller != Caller::Person);
        let offers = if must_ask.is_some() { Vec::new() } else { verdict.offers.clone() };
        let mut reason = match (must_ask, verdict.decision) {
            (Some(reason), Decision::Ask) => format!("{reason}; {}", verdict.reason),
            (Some(reason), _) => reason,
            (None, Decision::Allow) => return Ok(verdict),
            (None, _) => verdict.reason.clone(),
        };
        if !self.hub.can_ask() {
            let remedy = self.remedy(request, &offers).await;
            return Err(self.refuse(
                request,
                &format!("{reason}, and nobody is there to ask. {remedy}"),
                NO_DETOUR,
            ));
        }
        let fingerprint = self.fingerprint(request).await?;
        match self.parking.take_permit(request) {
            Some(approved) if approved == fingerprint => return Ok(verdict),
            Some(_) => reason = format!("what it would run has changed since you approved it; {reason}"),
            None if self.parking.holds(request, fingerprint) => {
                return Err(ToolError::Waiting(WAITING.into()));
            }
            None => {}
        }
        let widening = self.widening(request, &verdict).await;
        let PermissionRequest { call_id, tool, seeking, subject, diffs, .. } = request.clone();
        let question = Question::Approval {
            call_id,
            tool,
            seeking,
            subject,
            reason,
            diffs,
            rules: offers.clone(),
            widening: widening.clone(),
        };
        let answer = match self.ask_or_park(question).await {
            Asked::Answered(answer) => answer,
            Asked::Parked(pending) => {
                tracing::debug!(request.tool, request.subject, "parked");
                let call = ParkedCall { request: request.clone(), offers, widening, fingerprint };
                self.parking.add(pending, Parked::Call(call.into()));
                return Err(ToolError::Waiting(WAITING.into()));
            }
        };
        tracing::debug!(request.tool, request.subject, ?answer, "the user answered");
        // What had to leave the sandbox for a directory that is now added stays in it.
        let was_unconfined = verdict.unconfined && answer != Answer::Widen;
        self.accept(answer, &offers, widening.as_ref())
            .map_err(|(reason, advice)| self.refuse(request, reason, &advice))?;
        // The answer may have added a rule, and the mode can change while the question is open.
        let now = self.judge(request).await?;
        Ok(Verdict { unconfined: was_unconfined || now.unconfined, ..now })
    }

    /// What to offer beside the rules, if anything would spare the person questions like this one.
    async fn widening(&self, request: &PermissionRequest, verdict: &Verdict) -> Option<Widening> {
        if request.must_ask.is_some() || verdict.rule.is_some() || !self.rules.can_widen() {
            return None;
        }
        let policy = self.policy_for(request).await;
        if let Some(path) = verdict.outside.as_ref().filter(|_| policy.mode != Mode::Never) {
            return policy.place().directory_to_add(path).map(Widening::AddDirectory);
        }
        let would_run = matches!(policy.mode, Mode::Manual | Mode::AutoEdit)
            && !request.diffs.is_empty()
            && request.decide(&policy.in_mode(Mode::AcceptEdits)).decision == Decision::Allow;
        would_run.then_some(Widening::AcceptEdits)
    }

    /// Keeps the rules that a yes brings. A no is the error: its reason, and advice for the model.
    fn accept(
        &self,
        answer: Answer,
        offers: &[String],
        widening: Option<&Widening>,
    ) -> Result<(), (&'static str, String)> {
        match answer {
            Answer::Once => {}
            Answer::Widen if let Some(widening) = widening => {
                self.rules
                    .widen(widening)
                    .map_err(|error| ("the session could not be changed", error.to_string()))?;
            }
            Answer::Session => {
                for rule in offers {
                    self.approvals.grant(rule).unwrap_or_else(|error| self.hub.warn(error));
                }
            }
            Answer::Always(edited) => {
                for rule in edited.iter().map(|rule| rule.trim()).filter(|rule| !rule.is_empty()) {
                    self.allow_always(rule);
                }
            }
            Answer::No(message) if !message.trim().is_empty() => {
                return Err(("the user said no", format!("They added: {}", message.trim())));
            }
            _ => return Err(("the user did not approve it", NO_DETOUR.into())),
        }
        Ok(())
    }

    fn allow_always(&self, rule: &str) {
        if let Err(error) = self.approvals.grant(rule) {
            return self.hub.warn(format!("Allowed once, and not saved: cannot use {error}."));
        }
        match self.rules.save(rule) {
            Ok(()) => {
                self.hub.inform(format!("Saved the rule {rule}. /permissions lists and forgets rules."))
            }
            Err(error) => self.hub.warn(format!("The rule {rule} holds for this session only: {error}")),
        }
    }

    /// The flag or the rules under which a headless run would allow the call.
    async fn remedy(&self, request: &PermissionRequest, offers: &[String]) -> String {
        let policy = self.policy_for(request).await;
        let allows = |mode| {
            request.must_ask.is_none()
                && request.decide(&policy.clone().in_mode(mode)).decision == Decision::Allow
        };
        let by_rule = format!("add allow = {} to {}", serde_json::json!(offers), self.rules.file());
        match (policy.mode != Mode::Plan && allows(Mode::Auto), offers.is_empty()) {
            (true, true) => "To allow it, pass -y (--mode auto)".into(),
            (true, false) => format!("To allow it, pass -y (--mode auto) or {by_rule}"),
            (false, false) => format!("To allow it, {by_rule}"),
            (false, true) if allows(Mode::Yolo) => "Short of --mode yolo, only a person can allow it".into(),
            (false, true) => "Only a person can allow it".into(),
        }
    }

    /// Records a refusal, and words it for the model.
    pub(crate) fn refuse(&self, request: &PermissionRequest, reason: &str, advice: &str) -> ToolError {
        let PermissionRequest { tool, subject, .. } = request;
        let reason = reason.trim_end_matches('.');
        tracing::debug!(tool, subject, reason, "refused");
        if !self.hub.can_ask() {
            self.hub.warn(format!("{tool} was denied: {reason}."));
        }
        self.denials.add(Denial { tool: tool.clone(), subject: subject.clone(), reason: reason.into() });
        ToolError::Denied(format!("Permission denied: {reason}. {advice}"))
    }
}

async fn decide(request: &PermissionRequest, policy: Policy) -> Result<Verdict, ToolError> {
    if request.subject.len() <= QUICK_SUBJECT_BYTES {
        return Ok(request.decide(&policy));
    }
    let request = request.clone();
    let judging = tokio::task::spawn_blocking(move || request.decide(&policy));
    judging.await.map_err(|error| ToolError::Failed(format!("The call could not be judged: {error}.")))
}
