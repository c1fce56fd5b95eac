//! The `agent` tool: a second loop with a history of its own, under the same gate, budget and cancel.

use std::sync::{Arc, Weak};

use nur_agent::{Agent, Conversation, Halt, History, Transcript};
use nur_context::{AgentDefinition, InstructionFiles, find_agents};
use nur_model::{
    Intent, Message, OutputClass, Purpose, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, UserKind,
    async_trait, parse_arguments,
};
use nur_protocol::{Event, StopReason};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::{
    briefing::{Briefing, deeper_instructions},
    commands::{misuse, subcommand},
    compaction::SubagentCompaction,
    gate::{Caller, Gate},
    hooks::StopHooks,
    inbox::Inbox,
    session::{Session, upgrade},
    view::{code, table},
};

const MAX_AT_ONCE: usize = 8;
const MAX_PER_PROMPT: u32 = 32;
/// Definitions written for another agent name its models so. No provider knows these ids.
const FOREIGN_MODELS: [&str; 3] = ["haiku", "sonnet", "opus"];
/// These belong to the conversation with the person. Without `agent`, the tree is one level deep.
pub(crate) const MAIN_ONLY: [&str; 4] = ["agent", "ask_user", "submit_plan", "todo_write"];

pub(crate) struct AgentTool {
    session: Weak<Session>,
    places: Semaphore,
}

#[derive(Deserialize)]
struct Arguments {
    prompt: String,
    #[serde(rename = "type", alias = "subagent_type")]
    kind: Option<String>,
}

impl Arguments {
    fn kind(&self) -> String {
        match self.kind.as_deref().unwrap_or_default().trim() {
            "" | "general-purpose" => "general".into(),
            kind => kind.to_lowercase(),
        }
    }
}

impl AgentTool {
    pub(crate) fn new(session: Weak<Session>) -> Self {
        Self { session, places: Semaphore::new(MAX_AT_ONCE) }
    }
}

#[async_trait]
impl Tool for AgentTool {
    fn spec(&self) -> ToolSpec {
        let kinds = self.session.upgrade().map(|session| kinds(&definitions(&session))).unwrap_or_default();
        let description = "Give a self-contained task to a subagent, which sees only the prompt and returns a report. \
             Use it for wide searches and independent work. Calls sent together run in parallel.";
        let properties =
            json!({"prompt": {"type": "string"}, "type": {"type": "string", "description": kinds}});
        ToolSpec::new(
            "agent",
            description,
            json!({"type": "object", "properties": properties, "required": ["prompt"]}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let arguments: Arguments = parse_arguments(arguments)?;
        let subject = format!("{}: {}", arguments.kind(), arguments.prompt.trim());
        Ok(Intent { subject, effects: Vec::new(), class: OutputClass::Subagent, parallel: true })
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let (session, arguments) = (upgrade(&self.session)?, parse_arguments::<Arguments>(&arguments)?);
        let (all, kind) = (definitions(&session), arguments.kind());
        let unknown = || ToolError(format!("No subagent is called `{kind}`. Choose from {}.", kinds(&all)));
        let definition = all.iter().find(|definition| definition.name == kind).ok_or_else(unknown)?;
        let started = {
            let mut work = session.work.lock();
            work.subagents += 1;
            work.subagents
        };
        if started > MAX_PER_PROMPT {
            return Err(ToolError(format!(
                "A prompt may start {MAX_PER_PROMPT} subagents at most. Do the rest yourself."
            )));
        }
        let _place = self.places.acquire().await;
        let mut report = String::new();
        let call_id = context.call_id.clone();
        let ended = work(&session, definition, arguments.prompt, context, &mut report).await;
        session.tools.release(Some(call_id));
        match ended {
            Ok(()) if report.is_empty() => Err(ToolError("The subagent ended without a report.".into())),
            Ok(()) => Ok(ToolOutput::text(report)),
            Err(halt) if report.is_empty() => Err(ToolError(format!("The subagent did not finish. {halt}"))),
            Err(halt) => {
                Err(ToolError(format!("The subagent did not finish. {halt}\nIt last said:\n{report}")))
            }
        }
    }
}

async fn work(
    session: &Arc<Session>,
    definition: &AgentDefinition,
    task: String,
    context: ToolContext,
    report: &mut String,
) -> Result<(), Halt> {
    let aliases = &session.settings().model_aliases;
    let is_meant = |name: &&str| !FOREIGN_MODELS.contains(name) || aliases.contains_key(*name);
    let model = session.model_named(definition.model.as_deref().filter(is_meant)).await?;
    let caller = Caller {
        parent: Some(context.call_id),
        read_only: definition.read_only,
        tools: definition.tools.clone(),
        by_user: false,
        inbox: Arc::default(),
    };
    let briefing = Briefing::gather(session);
    let (tools, unlisted) = session.tools.listing(session, &caller);
    let system = format!("{}\n\n{}", briefing.system_prompt(session, &unlisted), definition.prompt);
    let history = SubagentHistory {
        session,
        transcript: Transcript::new(&system, tools),
        inbox: caller.inbox.clone(),
        files: Mutex::new(briefing.files),
    };
    history.append(Message::user(UserKind::Prompt, task).into())?;
    let mut agent = Agent {
        model: &model,
        history: &history,
        compactor: &SubagentCompaction::new(&model, &history.transcript),
        gate: &Gate::new(session, caller),
        emit: &|event| match event {
            Event::Retry { reason, .. } => context.host.progress(&format!("{reason}; retrying\n")),
            Event::Notice { .. } => session.emit(event),
            _ => {}
        },
        purpose: Purpose::Subagent,
        cancel: context.cancel,
        turns_left: session.settings().max_turns,
    };
    let mut stop_hooks = StopHooks::default();
    loop {
        let ending = agent.run().await;
        *report = ending.answer;
        if let Some(halt) = ending.halt {
            let is_out_of_turns = halt.reason == StopReason::MaxTurns;
            return Err(if is_out_of_turns {
                Halt::error("It ran out of turns; give it a smaller task.")
            } else {
                halt
            });
        }
        match stop_hooks.complaint(session, report, Some(&definition.name)).await {
            Some(complaint) => history.append(Message::user(UserKind::Note, complaint).into())?,
            None => return Ok(()),
        }
    }
}

struct SubagentHistory<'a> {
    session: &'a Session,
    transcript: Transcript,
    inbox: Arc<Inbox>,
    files: Mutex<InstructionFiles>,
}

#[async_trait]
impl History for SubagentHistory<'_> {
    fn conversation(&self) -> Conversation {
        self.transcript.conversation()
    }

    fn append(&self, message: Arc<Message>) -> Result<(), Halt> {
        self.transcript.append(message)
    }

    async fn admit_waiting(&self) -> Result<bool, Halt> {
        let deeper = deeper_instructions(self.session, &self.inbox, &mut self.files.lock());
        let deeper =
            deeper.iter().map(|instruction| Message::user(UserKind::Instructions, instruction.to_string()));
        deeper.chain(self.inbox.take_notes()).try_for_each(|message| self.append(message.into()))?;
        Ok(false)
    }
}

fn definitions(session: &Session) -> Vec<AgentDefinition> {
    let (definitions, skipped) = find_agents(&session.places, |file| session.trusts_agent(file));
    skipped.iter().for_each(|skipped| session.warn_once(skipped));
    definitions
}

fn kinds(definitions: &[AgentDefinition]) -> String {
    definitions
        .iter()
        .map(|agent| format!("{} ({})", agent.name, agent.description))
        .collect::<Vec<_>>()
        .join(", ")
}

pub(crate) async fn command(session: &Arc<Session>, arguments: &str) -> Result<(), Halt> {
    match subcommand(arguments) {
        (word, "") if word.is_empty() || word == "list" => {}
        (word, name) if word == "trust" || word == "untrust" => {
            session.set_agent_trust(name, word == "trust")?
        }
        _ => return Err(misuse("agents")),
    }
    let (trusted, (all, _)) = (definitions(session), find_agents(&session.places, |_| true));
    let waiting = all.iter().filter(|agent| !trusted.contains(agent)).map(|agent| (agent, "not trusted"));
    let rows = trusted.iter().map(|agent| (agent, "ready")).chain(waiting).map(|(agent, state)| {
        let source = agent.file.as_ref().map_or("bundled".into(), |file| code(session.abbreviate(file)));
        [code(&agent.name), state.into(), agent.description.clone(), source]
    });
    session.report(table(["Subagent", "State", "For", "From"], rows));
    Ok(())
}
