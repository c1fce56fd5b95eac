//! The `agent` tool: a second loop with a history of its own, under the same rules, budget and cancel.

use std::sync::{Arc, atomic::Ordering};

use nur_agent::{Agent, Conversation as Context, Ending, Halt, History, Transcript};
use nur_context::{AgentDefinition, Product};
use nur_gate::Caller;
use nur_model::{
    Arguments, Intent, Message, OutputClass, Purpose, Tool, ToolContext, ToolError, ToolOutput, ToolSpec,
    UserKind, async_trait,
};
use nur_protocol::{Event, StopReason};
use nur_session::Subagent;
use nur_state::{
    agent_state::AgentState,
    briefing::{Briefing, deeper_instructions},
};
use nur_toolbox::{Entry, Limits};
use serde_json::{Value, json};

use crate::{assembly, compaction::TranscriptCompactor, meter::Metered, scope::Scope};

const MAX_PER_PROMPT: u32 = 32;
/// Every request carries the descriptions, and some people have dozens with long examples.
const MAX_DESCRIPTIONS_BYTES: usize = 8_000;
const MIN_DESCRIPTION_BYTES: usize = 120;
/// Definitions written for another agent name its models so. No provider knows these ids.
const FOREIGN_MODELS: [&str; 3] = ["haiku", "sonnet", "opus"];

pub(crate) struct AgentTool(Scope);

struct Task<'a> {
    kind: String,
    prompt: &'a str,
}

impl<'a> Task<'a> {
    fn parse(arguments: Arguments<'a>) -> Result<Self, ToolError> {
        let kind = match arguments.optional(&["type", "subagent_type"])?.map(str::trim) {
            None | Some("general-purpose") => "general".into(),
            Some(kind) => kind.to_lowercase(),
        };
        Ok(Self { kind, prompt: arguments.required(&["prompt"])? })
    }
}

impl AgentTool {
    pub(crate) fn entry(scope: &Scope) -> Entry {
        Entry::new("agent", Self(scope.clone()))
    }
}

#[async_trait]
impl Tool for AgentTool {
    fn spec(&self) -> ToolSpec {
        let kinds = kinds(&self.0.settings().subagents());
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
        let Task { kind, prompt } = Task::parse(Arguments(arguments))?;
        Ok(Intent {
            subject: format!("{kind}: {}", prompt.trim()),
            effects: Vec::new(),
            class: OutputClass::Subagent,
            parallel: true,
        })
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let Task { kind, prompt } = Task::parse(Arguments(&arguments))?;
        let all = self.0.settings().subagents();
        let unknown =
            || ToolError::NotFound(format!("No subagent is called `{kind}`. Choose from {}.", kinds(&all)));
        let definition = all.iter().find(|definition| definition.name == kind).ok_or_else(unknown)?;
        let turn = &self.0.turn;
        if turn.subagents_started.fetch_add(1, Ordering::Relaxed) >= MAX_PER_PROMPT {
            return Err(ToolError::Denied(format!(
                "A prompt may start {MAX_PER_PROMPT} subagents at most. Do the rest yourself."
            )));
        }
        let _slot = turn.subagent_slots.acquire().await;
        let unfinished = |why: &str| ToolError::Failed(format!("The subagent did not finish. {why}"));
        let Ending { answer, halt, .. } =
            work(&self.0, definition, prompt, context).await.map_err(|halt| unfinished(&halt.message))?;
        let why = match halt {
            None if answer.is_empty() => {
                return Err(ToolError::Failed("The subagent ended without a report.".into()));
            }
            None => return Ok(ToolOutput::text(answer)),
            Some(halt) if halt.reason == StopReason::MaxTurns => {
                "It ran out of turns; give it a smaller task.".into()
            }
            Some(halt) => halt.message,
        };
        Err(unfinished(&if answer.is_empty() { why } else { format!("{why}\nIt last said:\n{answer}") }))
    }
}

async fn work(
    scope: &Scope,
    definition: &AgentDefinition,
    task: &str,
    context: ToolContext,
) -> Result<Ending, Halt> {
    let Scope { services, conversation, .. } = scope;
    let resolved = services.settings.current();
    let provider = definition.provider.as_deref();
    let is_claude_codes = definition.product == Some(Product::Claude) && provider.is_none();
    let is_foreign = |name| is_claude_codes || FOREIGN_MODELS.contains(&name);
    let is_meant = |name: &_| !is_foreign(*name) || resolved.settings().model_aliases.contains_key(*name);
    let model = Metered::new(scope, provider, definition.model.as_deref().filter(is_meant))?;
    let subagent = Subagent { call_id: context.call_id.clone(), kind: definition.name.clone() };
    let caller = Caller::Subagent { parent: context.call_id, read_only: definition.read_only };
    let state = AgentState::new(
        services,
        conversation.id(),
        &conversation.main.places.cwd,
        caller,
        Limits::of(definition),
    );

    let tools = Arc::new(assembly::toolbox(scope, &state, AgentTool::entry(scope)));
    let briefing = Briefing::gather(services, &state);
    let setup = briefing.setup(tools.listing(model.chosen.name()));
    *state.instructions.files.lock() = briefing.files;
    let transcript =
        Transcript::new(&format!("{}\n\n{}", setup.system, definition.prompt), setup.tools.to_vec());
    let history = SubagentHistory { scope, state: &state, transcript, subagent };
    history.append(Message::user(UserKind::Prompt, task).into())?;

    let hooks = scope.hooks_of(&state);
    hooks.subagent_start(&definition.name).await;
    let stop_hooks = assembly::stop_hooks(scope, hooks, Some(definition.name.clone()));
    let mut agent = Agent {
        model: &model,
        history: &history,
        compactor: &TranscriptCompactor::new(&model, &history.transcript, &state.kit),
        gate: &assembly::gate(scope, &state, tools),
        emit: &|event| match event {
            Event::Retry { reason, .. } => context.host.progress(&format!("{reason}; retrying\n")),
            Event::Notice { .. } => services.hub.emit(event),
            _ => {}
        },
        purpose: Purpose::Subagent,
        cancel: context.cancel,
        turns_left: services.settings.turn_limit().min(definition.max_turns.unwrap_or(u32::MAX)),
    };
    Ok(agent.run_until_accepted(&mut [Box::new(stop_hooks)]).await)
}

struct SubagentHistory<'a> {
    scope: &'a Scope,
    state: &'a AgentState,
    transcript: Transcript,
    subagent: Subagent,
}

#[async_trait]
impl History for SubagentHistory<'_> {
    fn conversation(&self) -> Context {
        self.transcript.conversation()
    }

    fn append(&self, message: Arc<Message>) -> Result<(), Halt> {
        let message = self.scope.conversation.masked(message);
        self.scope
            .conversation
            .journal()
            .append_for(self.subagent.clone(), message.clone())
            .map_err(Halt::error)?;
        self.transcript.append(message)
    }

    async fn admit_waiting(&self) -> Result<bool, Halt> {
        let deeper = deeper_instructions(&self.scope.services, self.state);
        let deeper =
            deeper.iter().map(|instruction| Message::user(UserKind::Instructions, instruction.to_string()));
        deeper.chain(self.state.take_notes()).try_for_each(|message| self.append(message.into()))?;
        Ok(false)
    }
}

fn kinds(definitions: &[AgentDefinition]) -> String {
    let room = (MAX_DESCRIPTIONS_BYTES / definitions.len().max(1)).max(MIN_DESCRIPTION_BYTES);
    let describe = |AgentDefinition { name, description, .. }: &AgentDefinition| {
        format!("{name} ({})", &description[..description.floor_char_boundary(room)])
    };
    definitions.iter().map(describe).collect::<Vec<_>>().join(", ")
}
