//! From a verdict to a yes or a no: asking the person, saving their answer, and refusing.

use std::{collections::HashMap, path::Path};

use nur_agent::Call;
use nur_model::{Answer, Effect, FileDiff, Question, ToolError};
use nur_permissions::{Action, Confinement, Decision, Mode, Policy, Verdict};
use nur_protocol::Denial;
use parking_lot::Mutex;

use super::{Caller, rules};
use crate::session::Session;

const NO_DETOUR: &str =
    "Do not reach the same end another way. Go on without it, or tell the user what you need.";

#[derive(Default)]
pub(super) struct Approvals {
    /// Held while a call waits for its answer, which may settle the calls behind it too.
    turn: tokio::sync::Mutex<()>,
    /// What was answered since the last command began. One download opens many connections.
    hosts: Mutex<HashMap<(String, u16), Result<(), String>>>,
}

/// Something that wants to be allowed.
#[derive(Clone)]
pub(super) struct Petition {
    pub caller: Caller,
    pub call_id: String,
    pub tool: String,
    pub subject: String,
    pub actions: Vec<Action>,
    pub diffs: Vec<FileDiff>,
    /// Why a hook wants the person asked, whatever the rules say.
    pub hook_asks: Option<String>,
}

impl Petition {
    pub(super) fn new(caller: &Caller, call: &Call, subject: &str, effects: &[Effect]) -> Self {
        Self {
            caller: caller.clone(),
            call_id: call.id.clone(),
            tool: call.name.clone(),
            subject: subject.into(),
            actions: effects.iter().cloned().map(action).collect(),
            diffs: Vec::new(),
            hook_asks: None,
        }
    }

    pub(super) fn unsandboxed(mut self) -> Self {
        for action in &mut self.actions {
            if let Action::Command { unsandboxed, .. } = action {
                *unsandboxed = true;
            }
        }
        self
    }

    fn command(&self) -> Option<(&str, &Path)> {
        self.actions.iter().find_map(|action| match action {
            Action::Command { command, cwd, .. } => Some((command.as_str(), cwd.as_path())),
            _ => None,
        })
    }

    fn decide(&self, policy: &Policy) -> Verdict {
        policy.decide(nur_permissions::Call {
            tool: &self.tool,
            subject: &self.subject,
            actions: &self.actions,
        })
    }
}

pub(super) fn action(effect: Effect) -> Action {
    match effect {
        Effect::Read(path) => Action::Read(path),
        Effect::Write(path) => Action::Write(path),
        Effect::Command { command, cwd, unsandboxed } => Action::Command { command, cwd, unsandboxed },
        Effect::Fetch { url, private } => Action::Fetch { url, private },
        Effect::External { action, read_only } => Action::External { action, read_only },
    }
}

impl Session {
    /// The verdict, which is to allow or to ask. A denial is recorded, and is the error.
    pub(super) async fn judge(&self, petition: &Petition) -> Result<Verdict, ToolError> {
        let policy = self.policy_for(petition).await?;
        let verdict = petition.decide(&policy);
        match verdict.decision {
            Decision::Deny => {
                let advice =
                    match (verdict.rule.is_none() && policy.mode == Mode::Plan, &petition.caller.parent) {
                        (true, None) => "Change nothing yet. When the plan is ready, call submit_plan.",
                        (true, Some(_)) => "Change nothing. Say in your report what should be done.",
                        (false, _) => NO_DETOUR,
                    };
                Err(self.refuse(petition, &verdict.reason, advice))
            }
            _ if petition.caller.by_user => {
                Ok(Verdict { decision: Decision::Allow, unconfined: true, ..verdict })
            }
            _ => Ok(verdict),
        }
    }

    async fn policy_for(&self, petition: &Petition) -> Result<Policy, ToolError> {
        let (mut policy, read_only) = (self.policy(), petition.caller.is_read_only(self));
        if petition.caller.by_user {
            policy.mode = Mode::Yolo;
            return Ok(policy);
        }
        for port in petition.actions.iter().filter_map(Action::local_port).filter(|port| self.serves(*port)) {
            policy.add_own_server(port);
        }
        if let Some((command, cwd)) = petition.command() {
            policy.confinement = self.confinement(command, read_only).await?;
            // A job keeps the walls that it started with, so what is typed into it has none that count.
            if read_only && petition.tool != "bash" {
                policy.confinement = Confinement::Off;
            }
            if command.contains("commit") {
                let config = self.config();
                let (unsigned, cwd) = (policy.clone(), cwd.to_owned());
                let looking =
                    tokio::task::spawn_blocking(move || rules::with_signed_commits(unsigned, &config, &cwd));
                policy = looking.await.unwrap_or(policy);
            }
        }
        // A subagent that only reads is still free to read whatever its parent could.
        let only_reads = |action: &Action| {
            matches!(
                action,
                Action::Read(_) | Action::Fetch { .. } | Action::External { read_only: true, .. }
            )
        };
        if read_only && !petition.actions.iter().all(only_reads) {
            let planning = policy.clone().in_mode(Mode::Plan);
            if policy.mode != Mode::Never || petition.decide(&planning).decision == Decision::Deny {
                return Ok(planning);
            }
        }
        Ok(policy)
    }

    /// Judges again, since the rules may have changed, and asks the person if that is still needed.
    pub(super) async fn approve(&self, petition: &Petition) -> Result<Verdict, ToolError> {
        let _turn = self.guard.approvals.turn.lock().await;
        self.put_to_person(petition).await
    }

    async fn put_to_person(&self, petition: &Petition) -> Result<Verdict, ToolError> {
        let verdict = self.judge(petition).await?;
        let (reason, rules) = match petition.hook_asks.clone().filter(|_| !petition.caller.by_user) {
            Some(reason) if verdict.decision == Decision::Ask => {
                (format!("{reason}; {}", verdict.reason), Vec::new())
            }
            Some(reason) => (reason, Vec::new()),
            None if verdict.decision == Decision::Allow => return Ok(verdict),
            None => (verdict.reason.clone(), verdict.offers.clone()),
        };
        if !self.attended {
            let reason =
                format!("{reason}, and nobody is there to ask. {}", self.remedy(petition, &rules).await?);
            return Err(self.refuse(petition, &reason, NO_DETOUR));
        }
        let Petition { call_id, tool, subject, diffs, .. } = petition.clone();
        match self
            .ask(Question::Approval { call_id, tool, subject, reason, diffs, rules: rules.clone() })
            .await
        {
            Answer::Once => {}
            Answer::Session => self.allow_for_session(&rules),
            Answer::Always(edited) => self.allow_always(&edited),
            Answer::No(message) if !message.trim().is_empty() => {
                return Err(self.refuse(
                    petition,
                    "the user said no",
                    &format!("They added: {}", message.trim()),
                ));
            }
            _ => return Err(self.refuse(petition, "the user did not approve it", NO_DETOUR)),
        }
        // The answer may have added a rule, and the mode can change while the question is open.
        let now = self.judge(petition).await?;
        Ok(Verdict { unconfined: verdict.unconfined || now.unconfined, ..now })
    }

    /// The flag or the rules under which a headless run would allow the call.
    async fn remedy(&self, petition: &Petition, rules: &[String]) -> Result<String, ToolError> {
        let policy = self.policy_for(petition).await?;
        let allows = |mode| {
            petition.hook_asks.is_none()
                && petition.decide(&policy.clone().in_mode(mode)).decision == Decision::Allow
        };
        let file = self.abbreviate(&self.home.path().join("permissions.toml"));
        let by_rule = format!("add allow = {} to {file}", serde_json::json!(rules));
        Ok(match (policy.mode != Mode::Plan && allows(Mode::Auto), rules.is_empty()) {
            (true, true) => "To allow it, pass -y (--mode auto)".into(),
            (true, false) => format!("To allow it, pass -y (--mode auto) or {by_rule}"),
            (false, false) => format!("To allow it, {by_rule}"),
            (false, true) if allows(Mode::Yolo) => "Short of --mode yolo, only a person can allow it".into(),
            (false, true) => "Only a person can allow it".into(),
        })
    }

    /// Records a refusal, and words it for the model.
    pub(super) fn refuse(&self, petition: &Petition, reason: &str, advice: &str) -> ToolError {
        let (tool, subject) = (petition.tool.clone(), self.mask(&petition.subject));
        let reason = self.mask(reason.trim_end_matches('.'));
        if !self.attended {
            self.warn(format!("{tool} was denied: {reason}."));
        }
        let error = ToolError(format!("Permission denied: {reason}. {advice}"));
        self.work.lock().outcome.denied.push(Denial { tool, subject, reason });
        error
    }

    /// For a connection that a sandboxed command opens. The error says why not.
    pub(crate) async fn permit_host(&self, host: &str, port: u16) -> Result<(), String> {
        if self.policy().decide_connection(host, port).decision == Decision::Allow {
            return Ok(());
        }
        let approvals = &self.guard.approvals;
        let (_turn, key) = (approvals.turn.lock().await, (host.to_owned(), port));
        if let Some(answer) = approvals.hosts.lock().get(&key) {
            return answer.clone();
        }
        let call = Call { id: String::new(), name: "net".into(), arguments: serde_json::Value::Null };
        let petition = Petition {
            actions: vec![Action::Connect { host: host.into(), port }],
            ..Petition::new(&Caller::main(self), &call, &format!("{host}:{port}"), &[])
        };
        let answer = self.put_to_person(&petition).await.map(drop).map_err(|error| error.0);
        approvals.hosts.lock().insert(key, answer.clone());
        answer
    }

    pub(super) fn forget_hosts(&self) {
        self.guard.approvals.hosts.lock().clear();
    }
}
