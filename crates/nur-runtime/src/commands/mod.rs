//! The slash commands. This one table gives `/help`, completion and the generated reference.

mod basic;
mod context;
mod model;
mod sessions;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use nur_agent::Halt;
use nur_protocol::{CommandInfo, StopReason};

use crate::session::Session;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Timing {
    /// Runs at once, even beside a prompt, so it must leave the conversation alone.
    Anytime,
    /// Waits for the work in hand.
    Idle,
}

pub(crate) struct Command {
    name: &'static str,
    usage: &'static str,
    summary: &'static str,
    pub timing: Timing,
    pub run: Handler,
}

/// Is given the trimmed arguments. It is dropped where it stands when the person interrupts.
type Handler = for<'a> fn(&'a Arc<Session>, &'a str) -> BoxFuture<'a, Result<(), Halt>>;

macro_rules! commands {
    ($($name:literal $usage:literal $summary:literal $timing:ident $run:path;)*) => {
        &[$(Command {
            name: $name,
            usage: $usage,
            summary: $summary,
            timing: Timing::$timing,
            run: |session, arguments| Box::pin($run(session, arguments)),
        }),*]
    };
}

/// In order of name.
static COMMANDS: &[Command] = commands! {
    "!" "COMMAND" "Run a command yourself; the model sees its output" Idle basic::shell;
    "#" "NOTE" "Save a note to memory" Anytime crate::memory::commands::note;
    "agents" "[trust|untrust]" "List the subagents, or approve the project's own" Anytime crate::subagents::command;
    "btw" "QUESTION" "Ask a side question that stays out of the history" Anytime basic::aside;
    "budget" "[cost USD|tokens N|clear|save]" "Show or set the ceilings on spend" Anytime crate::budget::command;
    "clear" "" "Start afresh, as /new does" Idle sessions::new;
    "compact" "[FOCUS|undo]" "Summarise the conversation to make room, or take that back" Idle context::compact;
    "config" "[all|get KEY|set KEY VALUE|unset KEY]" "Show the settings and where each came from, or change one" Idle crate::configure::command;
    "context" "" "Draw what fills the context window" Anytime context::draw;
    "copy" "" "Copy the last answer" Anytime basic::copy;
    "cost" "" "Show the tokens and cost of this session" Anytime crate::budget::cost_command;
    "diff" "[last]" "Show what this conversation, or its last prompt, changed" Anytime crate::undo::commands::diff;
    "doctor" "[endpoint]" "Check the set-up, and name each fix" Anytime crate::doctor::command;
    "effort" "[LEVEL|save]" "Choose how deeply the model reasons" Idle model::effort;
    "exit" "" "Save and leave" Anytime basic::exit;
    "export" "[FILE|markdown|html]" "Write the session to a file" Anytime sessions::export;
    "fork" "" "Go on in a copy of this session" Idle sessions::fork;
    "help" "" "List the commands" Anytime basic::help;
    "hooks" "" "List the hooks" Anytime crate::hooks::list;
    "indexing" "[on|off|clear|delete]" "Show the code index, turn it on or off, or delete it" Anytime crate::search::command::run;
    "jobs" "[stop ID]" "List the background commands, or stop one" Anytime crate::toolbox::commands::jobs;
    "login" "[PROVIDER|URL]" "Pick a provider, a key and a model" Idle crate::login::command;
    "logout" "[PROVIDER]" "Remove one saved key, or all of them" Idle crate::login::logout;
    "mcp" "[restart|login|logout NAME]" "Show each MCP server's state and last error" Anytime crate::mcp::command::run;
    "memory" "[search WORDS|add NOTE|global N|global NOTE|forget N]" "List the notes, find or add one, share it with every project, or delete it" Anytime crate::memory::commands::memory;
    "mode" "[NAME]" "List the modes, or choose one" Anytime crate::gate::mode_command;
    "model" "[NAME|save]" "Choose among the server's models" Idle model::model;
    "new" "" "Start a new session" Idle sessions::new;
    "permissions" "[reload|check TOOL SUBJECT|forget RULE]" "List the rules, read them again, try one, or take back an approval" Anytime crate::gate::permissions_command;
    "plan" "[on|off|TASK]" "Turn plan mode on or off, or plan a task" Idle crate::gate::plan_command;
    "redo" "" "Bring back what the last undo replaced" Idle crate::undo::commands::redo;
    "resume" "[ID]" "Take up an earlier session" Idle sessions::resume;
    "rewind" "[N [files|conversation|both]]" "Go back to before an earlier prompt" Idle crate::undo::commands::rewind;
    "skills" "[activate|deactivate NAME]" "List the skills, or turn one on or off" Anytime crate::skills::command;
    "todos" "" "Show the task list" Anytime crate::toolbox::commands::todos;
    "trust" "[show|revoke]" "Consent to this project's settings" Idle crate::consent::command;
    "undo" "" "Take back the file changes of the last prompt" Idle crate::undo::commands::undo;
};

pub(crate) fn find(name: &str) -> Option<&'static Command> {
    let name = if name == "quit" { "exit" } else { name };
    COMMANDS.iter().find(|command| command.name == name)
}

/// The name and arguments of a command. A prompt that starts with a path or a heading is none.
pub(crate) fn split(text: &str) -> Option<(&str, &str)> {
    let text = text.trim();
    if let Some(command) = text.strip_prefix('!').filter(|command| !command.starts_with('[')) {
        return Some(("!", command.trim()));
    }
    if let Some(note) = crate::memory::commands::note_in(text) {
        return Some(("#", note));
    }
    let rest = text.strip_prefix('/')?;
    let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let is_name =
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | ':'));
    is_name.then(|| (name, arguments.trim()))
}

/// The built-in slash commands.
pub(crate) fn slash_commands() -> Vec<CommandInfo> {
    let info = |command: &Command| CommandInfo {
        name: command.name.into(),
        usage: command.usage.into(),
        summary: command.summary.into(),
    };
    COMMANDS.iter().filter(|command| command.name.starts_with(char::is_alphabetic)).map(info).collect()
}

/// The error for a command that was given the wrong arguments.
pub(crate) fn misuse(name: &str) -> Halt {
    let slash = if name.starts_with(char::is_alphabetic) { "/" } else { "" };
    invalid(format!("Usage: {slash}{name} {}", find(name).map_or("", |command| command.usage)))
}

pub(crate) fn invalid(message: impl ToString) -> Halt {
    Halt::new(StopReason::Invalid, message)
}

/// The first word in lower case, and the rest.
pub(crate) fn subcommand(arguments: &str) -> (String, &str) {
    let (word, rest) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
    (word.to_lowercase(), rest.trim())
}
