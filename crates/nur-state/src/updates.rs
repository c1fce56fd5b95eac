//! Keeping the main agent told of what changes. The system prompt is written once a conversation and
//! all later news is appended, so each request extends the last.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use nur_agent::Halt;
use nur_compaction::Breakdown;
use nur_context::Instruction;
use nur_model::{Message, UserKind};
use nur_protocol::Mode;
use nur_session::Key;
use nur_toolbox::{Listing, mcp::Servers};

use crate::{
    briefing::{Briefing, deeper_instructions},
    conversation::Conversation,
    directories, jobs,
    services::Services,
};

/// A hash of what the model was last told, by its topic.
const TOLD: Key<BTreeMap<String, String>> = Key::new("told");
/// The mode that the model was last told of.
pub const MODE: Key<Mode> = Key::new("mode");
/// The MCP servers that the model has heard of.
const SERVERS: Key<BTreeSet<String>> = Key::new("servers");

const PLANNING: &str = "Plan mode is on. Study the project and change nothing: edits are refused, and commands run with \
    every file read-only. When you know what to do, call submit_plan with `plan`: Markdown that says which files change, \
    how, and how you will check the result. If the user only asked a question, just answer it.";

struct Fact {
    topic: String,
    text: String,
}

impl From<&Instruction> for Fact {
    fn from(instruction: &Instruction) -> Self {
        Self { topic: instruction.source.to_string_lossy().into(), text: instruction.to_string() }
    }
}

fn facts(briefing: &Briefing) -> Vec<Fact> {
    let Briefing { places, instructions, skills, date, .. } = briefing;
    let fact = |topic: &str, text| Fact { topic: topic.into(), text };
    let skills = if skills.is_empty() { "none".into() } else { format!("\n{}", skills.join("\n")) };
    let surroundings = [
        fact("date", format!("The date is now {date}.")),
        fact("cwd", format!("The working directory is now {}.", places.cwd.display())),
        fact("skills", format!("The skills are now: {skills}")),
    ];
    let others = briefing
        .surroundings
        .iter()
        .map(|line| fact(line.split(':').next().unwrap_or_default(), line.clone()));
    instructions.iter().map(Fact::from).chain(surroundings).chain(others).collect()
}

/// Before a prompt. A conversation that has no system prompt yet gets one, with `tools`.
pub fn before_prompt(
    services: &Services,
    conversation: &Conversation,
    tools: impl FnOnce() -> Listing,
) -> Result<(), Halt> {
    let briefing = Briefing::gather(services, &conversation.main);
    let is_new = conversation.journal().setup().is_none();
    if is_new {
        let setup = briefing.setup(tools());
        conversation.journal().set_setup(setup.into()).map_err(Halt::error)?;
        new_servers(&services.mcp, conversation)?;
    }
    let facts = facts(&briefing);
    *conversation.main.instructions.files.lock() = briefing.files;
    tell(conversation, facts, !is_new)
}

/// Before each request: deeper instructions, a change of mode, late servers and the agent's notes.
pub fn before_request(services: &Services, conversation: &Conversation) -> Result<(), Halt> {
    let deeper = deeper_instructions(services, &conversation.main);
    if !deeper.is_empty() {
        tell(conversation, deeper.iter().map(Fact::from).collect(), true)?;
    }
    tell_mode(conversation, services.settings.mode())?;
    // The list of tools is fixed for a conversation, so the model is told of a server that missed it.
    for name in new_servers(&services.mcp, conversation)? {
        conversation.note(format!("The MCP server {name} is now ready. Find its tools with tool_search."));
    }
    jobs::tell_model(services, conversation);
    conversation.store_shell()?;
    directories::store(services, conversation)?;
    conversation.main.take_notes().into_iter().try_for_each(|note| conversation.append(note))
}

/// For a window that instructions have filled: a new system prompt takes the place of the old one and
/// of every update to it, if that is shorter. Deeper instructions come again when reached.
pub fn start_over(services: &Services, conversation: &Conversation, tools: Listing) -> Result<bool, Halt> {
    let briefing = Briefing::gather(services, &conversation.main);
    let setup = briefing.setup(tools);
    let old = conversation.context();
    if Breakdown::of(&setup.system, &setup.tools, &[]).fixed()
        >= Breakdown::of(&old.system, &old.tools, &old.messages).fixed()
    {
        return Ok(false);
    }
    conversation.journal().set_setup(setup.into()).map_err(Halt::error)?;
    conversation.journal().unset(TOLD).map_err(Halt::error)?;
    conversation.journal().unset(MODE).map_err(Halt::error)?;
    let is_update =
        |message: &Message| matches!(message, Message::User(user) if user.kind == UserKind::Instructions);
    conversation.replace_context(old.messages.into_iter().filter(|message| !is_update(message)).collect())?;
    tell(conversation, facts(&briefing), false)?;
    *conversation.main.instructions.files.lock() = briefing.files;
    tell_mode(conversation, services.settings.mode()).map(|()| true)
}

/// The servers with tools that the model has not heard of, which from now on count as heard of.
fn new_servers(servers: &Servers, conversation: &Conversation) -> Result<Vec<String>, Halt> {
    let mut journal = conversation.journal();
    let mut known = journal.get(SERVERS).unwrap_or_default();
    let mut new = servers.with_tools();
    new.retain(|name| known.insert(name.clone()));
    if !new.is_empty() {
        journal.set(SERVERS, &known).map_err(Halt::error)?;
    }
    Ok(new)
}

/// At a conversation's start, only plan mode is worth a word.
fn tell_mode(conversation: &Conversation, mode: Mode) -> Result<(), Halt> {
    let told = conversation.journal().get(MODE);
    let now = || format!("The mode is now {mode}: {}.", mode.summary());
    let news = match told {
        Some(same) if same == mode => return Ok(()),
        _ if mode == Mode::Plan => Some(PLANNING.into()),
        None => None,
        Some(Mode::Plan) => Some(format!("Plan mode is off, so you may change files again. {}", now())),
        Some(_) => Some(now()),
    };
    if let Some(news) = news {
        conversation.append(Message::user(UserKind::Instructions, news))?;
    }
    conversation.journal().set(MODE, &mode).map_err(Halt::error)
}

/// Records `facts` as told, and with `aloud` appends those that are news.
fn tell(conversation: &Conversation, facts: Vec<Fact>, aloud: bool) -> Result<(), Halt> {
    let mut told = conversation.journal().get(TOLD).unwrap_or_default();
    let is_gone =
        |topic: &String, _: &mut String| Path::new(topic).is_absolute() && !Path::new(topic).exists();
    let gone = told
        .extract_if(.., is_gone)
        .map(|(file, _)| format!("{file} is gone, so its instructions no longer apply."));
    let mut news: Vec<_> = gone.collect();
    for Fact { topic, text } in facts {
        let hash = blake3::hash(text.as_bytes()).to_hex()[..16].to_owned();
        if told.insert(topic, hash.clone()) != Some(hash) {
            news.push(text);
        }
    }
    if aloud && !news.is_empty() {
        let text = format!(
            "An update to your instructions. It replaces what came from the same source.\n\n{}",
            news.join("\n\n")
        );
        conversation.append(Message::user(UserKind::Instructions, text))?;
    }
    conversation.journal().set(TOLD, &told).map_err(Halt::error)
}
