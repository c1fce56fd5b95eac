//! The one gate that every call passes, whoever makes it: the list of allowed tools, rules, the
//! pre-hook, approval, the run, masking, the post-hook, and the limit on the result.

mod approval;
mod ask_user;
mod execution;
mod host;
mod limit;
mod masking;
mod mode;
mod plan;
mod report;
mod rules;

use std::{sync::Arc, time::Instant};

pub(crate) use ask_user::AskUser;
pub(crate) use mode::{mode_command, plan_command};
use nur_agent::Call;
use nur_config::Mode;
use nur_hooks::Trigger;
use nur_model::{
    CancellationToken, Content, Effect, Intent, OutputClass, Tool, ToolError, ToolOutput, async_trait,
};
use nur_permissions::{Decision, tool_aliases, tool_matches};
use nur_protocol::Event;
pub(crate) use plan::SubmitPlan;
pub use report::check_permission;
pub(crate) use report::permissions_command;
pub(crate) use report::unknown_tools;
pub(crate) use rules::policy;
use serde_json::Value;

use self::approval::Petition;
use crate::{hooks, inbox::Inbox, session::Session, subagents::MAIN_ONLY};

/// Who makes a call.
#[derive(Clone)]
pub(crate) struct Caller {
    /// The `agent` call, for a subagent.
    pub parent: Option<String>,
    /// Works as in plan mode.
    pub read_only: bool,
    /// The only tools that it may use, if it is limited.
    pub tools: Option<Vec<String>>,
    /// The person typed the call themselves, so it asks nothing. Deny rules and hooks hold.
    pub by_user: bool,
    pub inbox: Arc<Inbox>,
}

impl Caller {
    pub(crate) fn main(session: &Session) -> Self {
        Self { parent: None, read_only: false, tools: None, by_user: false, inbox: session.inbox.clone() }
    }

    pub(crate) fn may_use(&self, session: &Session, tool: &str) -> bool {
        let admits = |names: &Option<Vec<String>>| {
            names.as_ref().is_none_or(|names| names.iter().any(|name| tool_matches(name, tool)))
        };
        admits(&self.tools)
            && admits(&session.settings().allowed_tools)
            && !(self.parent.is_some() && MAIN_ONLY.contains(&tool))
    }

    fn is_read_only(&self, session: &Session) -> bool {
        !self.by_user && (self.read_only || session.mode() == Mode::Plan)
    }
}

/// The gate's state for a session.
#[derive(Default)]
pub(crate) struct Guard {
    approvals: approval::Approvals,
    modes: parking_lot::Mutex<mode::Modes>,
    rules: parking_lot::Mutex<rules::Rules>,
    secrets: parking_lot::Mutex<masking::Secrets>,
}

pub(crate) struct Gate<'a> {
    session: &'a Arc<Session>,
    caller: Caller,
}

/// A call whose tool has been found, and has accepted its arguments.
struct Prepared {
    tool: Arc<dyn Tool>,
    call: Call,
    intent: Intent,
}

impl Prepared {
    fn describe(&self, event: &mut nur_hooks::Event) {
        event.tool_name = Some(self.call.name.clone());
        event.tool_aliases = tool_aliases(&self.call.name).iter().map(ToString::to_string).collect();
        event.tool_input = Some(self.call.arguments.clone());
    }
}

impl<'a> Gate<'a> {
    pub(crate) fn new(session: &'a Arc<Session>, caller: Caller) -> Self {
        Self { session, caller }
    }

    fn prepare(&self, mut call: Call) -> Result<Prepared, ToolError> {
        if call.name == nur_tools::TOOL_CALL {
            (call.name, call.arguments) = nur_tools::unwrap_tool_call(&call.arguments)?;
        }
        // So that `make > /tmp/log` can be followed by reading `/tmp/log`.
        if matches!(call.name.as_str(), "read_file" | "grep" | "glob" | "list_dir")
            && let Some(path) =
                call.arguments["path"].as_str().and_then(|path| self.session.private_path(path.as_ref()))
        {
            call.arguments["path"] = path.to_string_lossy().into();
        }
        let missing = || {
            ToolError(format!(
                "There is no tool called `{}`. Use a listed one, or find one with tool_search.",
                call.name
            ))
        };
        let tool = self.session.tools.find_for(&self.caller, &call.name).ok_or_else(missing)?;
        Ok(Prepared { intent: tool.intent(&call.arguments)?, tool, call })
    }

    fn rewrite(&self, prepared: &Prepared, arguments: Value) -> Result<Prepared, ToolError> {
        self.prepare(Call { arguments, ..prepared.call.clone() })
    }

    fn petition(&self, prepared: &Prepared) -> Petition {
        Petition::new(&self.caller, &prepared.call, &prepared.intent.subject, &prepared.intent.effects)
    }

    async fn pass(
        &self,
        mut prepared: Prepared,
        cancel: &CancellationToken,
    ) -> Result<ToolOutput, ToolError> {
        let session = self.session;
        let mut petition = self.petition(&prepared);
        if !self.caller.by_user && !self.caller.may_use(session, &prepared.call.name) {
            let reason = format!("`{}` is not among the allowed tools", prepared.call.name);
            return Err(session.refuse(&petition, &reason, "Use one that is listed."));
        }
        let mut verdict = session.judge(&petition).await?;

        let hook = hooks::fire(session, Trigger::PreToolUse, |event| prepared.describe(event)).await;
        hook.context.into_iter().for_each(|context| self.caller.inbox.note(context));
        if let Some(objection) = hook.objection {
            return Err(session.refuse(
                &petition,
                &format!("blocked by {objection}"),
                "Do not work around it.",
            ));
        }
        if let Some(arguments) = hook.input {
            prepared = self.rewrite(&prepared, arguments)?;
            petition = self.petition(&prepared);
            verdict = session.judge(&petition).await?;
        }
        if verdict.decision == Decision::Ask || hook.ask.is_some() {
            petition.hook_asks = hook.ask;
            petition.diffs = self.preview(&prepared).await?;
            verdict = session.approve(&petition).await?;
        }

        Ok(self.carry_out(&prepared, &verdict, cancel).await)
    }

    /// An edit that would fail is not worth a question, but its error may quote the file.
    async fn preview(&self, prepared: &Prepared) -> Result<Vec<nur_model::FileDiff>, ToolError> {
        if !self.session.attended {
            return Ok(Vec::new());
        }
        let is_open = |effect: &Effect| match effect {
            Effect::Read(path) | Effect::Write(path) => self.session.reads_unasked(path),
            _ => true,
        };
        match prepared.tool.preview(&prepared.call.arguments).await {
            Err(_) if !prepared.intent.effects.iter().all(is_open) => Ok(Vec::new()),
            preview => preview,
        }
    }
}

#[async_trait]
impl nur_agent::Gate for Gate<'_> {
    fn is_parallel(&self, call: &Call) -> bool {
        let only_reads = |Prepared { call, intent, .. }: &Prepared| {
            let mut words = intent.subject.split(|c: char| !c.is_alphanumeric());
            // The next command starts where this one ends.
            call.name == "bash"
                && !words.any(|word| matches!(word, "cd" | "pushd" | "popd"))
                && !self.session.shared_policy().decide_command(&intent.subject).may_write
        };
        self.prepare(call.clone()).is_ok_and(|prepared| prepared.intent.parallel || only_reads(&prepared))
    }

    async fn run(&self, call: &Call, cancel: &CancellationToken) -> ToolOutput {
        let (session, started) = (self.session, Instant::now());
        session.wait_for_server_of(call, cancel).await;
        let prepared = self.prepare(call.clone());
        let (tool, subject, class) = match &prepared {
            Ok(Prepared { call, intent, .. }) => (call.name.clone(), intent.subject.clone(), intent.class),
            Err(_) => (call.name.clone(), String::new(), OutputClass::Other),
        };
        let parent = self.caller.parent.clone();
        session.emit(Event::ToolStarted { call_id: call.id.clone(), tool, subject, class, parent });
        let output = async { self.pass(prepared?, cancel).await }.await.unwrap_or_else(ToolOutput::from);
        let output = limit::apply(session, &self.caller, class, output);
        session.emit(Event::ToolEnded {
            call_id: call.id.clone(),
            text: Content::join_text(&output.content),
            is_error: output.is_error,
            details: output.details.clone(),
            duration_ms: started.elapsed().as_millis() as u64,
        });
        output
    }
}
