use nur_agent::Halt;
use nur_runtime::{Command, Timing};

use crate::{
    arguments::Error, basic, budget, context, directories, doctor, extensions, help, mcp, memory, mode,
    model, permissions, sessions, settings, task, undo, work,
};

/// A handler takes the scope and the trimmed arguments, and returns `()` or what comes `Next`.
macro_rules! commands {
    ($($name:literal $usage:literal $summary:literal $timing:ident $run:path;)*) => {
        &[$(Command {
            name: $name,
            usage: $usage,
            summary: $summary,
            timing: Timing::$timing,
            run: |scope, arguments| Box::pin(async move {
                $run(scope, arguments).await.map(Into::into).map_err(|error| explain(error, $name, $usage))
            }),
        }),*]
    };
}

/// In order of name.
pub static COMMANDS: &[Command] = commands! {
    "!" "COMMAND" "Run a command yourself; the model sees its output" Idle basic::shell;
    "#" "NOTE" "Save a note to memory" Anytime memory::note;
    "add-dir" "[PATH]" "Work in another directory too, or list them" Anytime directories::add_dir;
    "agents" "[trust|untrust]" "List the subagents, or approve the project's own" Anytime extensions::agents;
    "btw" "QUESTION" "Ask a side question that stays out of the history" Anytime basic::aside;
    "budget" "[cost USD|tokens N|clear|save]" "Show or set the ceilings on spend" Anytime budget::budget;
    "clear" "" "Start afresh, as /new does" Idle sessions::new;
    "compact" "[FOCUS|undo]" "Summarise the conversation to make room, or take that back" Idle context::compact;
    "config" "[all|get KEY|set KEY VALUE|unset KEY]" "Show the settings and where each came from, or change one" Idle settings::config;
    "context" "" "Draw what fills the context window" Anytime context::draw;
    "copy" "" "Copy the last answer" Anytime basic::copy;
    "cost" "" "Show the tokens and cost of this session" Anytime budget::spend;
    "detach" "" "Leave the work running in the background; `nur attach` comes back to it" Anytime basic::detach;
    "diff" "[last|TASK]" "Show what this conversation, its last prompt or a task changed" Anytime undo::diff;
    "doctor" "[endpoint]" "Check the set-up, and name each fix" Anytime doctor::doctor;
    "effort" "[LEVEL|save]" "Choose how deeply the model reasons" Idle model::effort;
    "exit" "" "Save and leave" Anytime basic::exit;
    "export" "[FILE|markdown|html]" "Write the session to a file" Anytime sessions::export;
    "fork" "" "Go on in a copy of this session" Idle sessions::fork;
    "help" "[NAME|all]" "List the commands, or explain one" Anytime help::help;
    "hooks" "" "List the hooks" Anytime extensions::hooks;
    "indexing" "[on|off|clear|delete]" "Show the code index, turn it on or off, or delete it" Anytime memory::indexing;
    "jobs" "[stop ID]" "List the background commands, or stop one" Anytime work::jobs;
    "login" "[PROVIDER|URL]" "Pick a provider, a key and a model" Idle model::login;
    "logout" "[PROVIDER]" "Remove one saved key, or all of them" Idle model::logout;
    "mcp" "[restart|login|logout NAME]" "Show each MCP server's state and last error" Anytime mcp::mcp;
    "memory" "[search WORDS|add NOTE|global N|global NOTE|forget N]" "List the notes, find or add one, share it with every project, or delete it" Anytime memory::memory;
    "mode" "[NAME]" "Choose what runs without asking" Anytime mode::mode;
    "model" "[NAME|save]" "Choose among the server's models" Idle model::model;
    "new" "" "Start a new session" Idle sessions::new;
    "permissions" "[reload|check TOOL SUBJECT|forget RULE]" "List the rules, read them again, try one, or take back an approval" Anytime permissions::permissions;
    "plan" "[on|off|TASK]" "Turn plan mode on or off, or plan a task" Idle mode::plan;
    "redo" "" "Bring back what the last undo replaced" Idle undo::redo;
    "resume" "[ID]" "Take up an earlier session" Idle sessions::resume;
    "rewind" "[N [files|conversation|both]]" "Go back to before an earlier prompt" Idle undo::rewind;
    "skills" "[activate|deactivate NAME]" "List the skills, or turn one on or off" Anytime extensions::skills;
    "task" "[--until COMMAND] [--tries N] PROMPT" "Do a task in the background, in a private copy" Anytime task::task;
    "todos" "" "Show the task list" Anytime work::todos;
    "trust" "[show|revoke]" "Consent to this project's settings" Idle settings::trust;
    "undo" "[PATH…] [--jobs]" "Take back the last prompt's changes, or some of them" Idle undo::undo;
    "until" "[--protect GLOB] [--unprotect GLOB] [COMMAND|off]" "Go on with each prompt until a command passes" Idle task::until;
};

fn explain(error: Error, name: &str, usage: &str) -> Halt {
    let slash = if name.starts_with(char::is_alphabetic) { "/" } else { "" };
    match error {
        Error::Usage => Halt::invalid(format!("Usage: {slash}{name} {usage}")),
        Error::Halt(halt) => halt,
    }
}
