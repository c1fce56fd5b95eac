//! What one submission works in, and the seam at which slash commands plug in.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use nur_agent::Halt;
use nur_confine::SessionRules;
use nur_context::{Places, Skills};
use nur_gate::Approver;
use nur_hook_runner::HookRunner;
use nur_hub::Hub;
use nur_login::Login;
use nur_protocol::{CommandInfo, Event, Input};
use nur_session::Journal;
use nur_settings::LiveSettings;
use nur_state::{agent_state::AgentState, conversation::Conversation, services::Services, turn::Turn};

/// One of each lifetime. Only what needs all three takes this; the rest takes the part that it uses.
#[derive(Clone)]
pub struct Scope {
    pub services: Arc<Services>,
    pub conversation: Arc<Conversation>,
    pub turn: Arc<Turn>,
    pub commands: &'static [Command],
}

/// A slash command. The names `!` and `#` stand for a line that starts with that sign.
pub struct Command {
    pub name: &'static str,
    pub usage: &'static str,
    pub summary: &'static str,
    pub timing: Timing,
    /// Is given the trimmed arguments. It is dropped where it stands when the person interrupts.
    pub run: for<'a> fn(&'a Scope, &'a str) -> BoxFuture<'a, Result<Next, Halt>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// Runs at once, even beside a prompt, so it must leave the conversation alone.
    Anytime,
    /// Waits for the work in hand.
    Idle,
}

/// What a command leaves for the session to do.
pub enum Next {
    Nothing,
    /// Gives this as the submission's result.
    Answer(String),
    Prompt(Input),
    /// Ends this conversation, begins that of `journal`, and then shows `notice`.
    Switch {
        journal: Box<Journal>,
        notice: Option<String>,
    },
    /// Lets the work go on without the views that are there.
    Detach,
    Exit,
}

impl From<()> for Next {
    fn from((): ()) -> Self {
        Self::Nothing
    }
}

impl Scope {
    pub fn hub(&self) -> &Hub {
        &self.services.hub
    }

    pub fn settings(&self) -> &LiveSettings {
        &self.services.settings
    }

    pub fn places(&self) -> &Places {
        self.services.settings.places()
    }

    pub fn login(&self) -> Login<'_> {
        Login { settings: self.settings(), hub: self.hub(), session_id: self.conversation.id() }
    }

    pub fn approver(&self) -> Approver {
        Approver {
            rules: Arc::new(SessionRules(self.services.sandboxes.clone())),
            approvals: self.conversation.approvals.clone(),
            denials: self.turn.denials.clone(),
            parking: self.turn.parking.clone(),
            hub: self.hub().clone(),
            cancel: self.turn.cancel.clone(),
        }
    }

    /// The main agent's.
    pub(crate) fn hooks(&self) -> HookRunner {
        self.hooks_of(&self.conversation.main)
    }

    pub(crate) fn hooks_of(&self, agent: &AgentState) -> HookRunner {
        HookRunner {
            settings: self.settings().clone(),
            hub: self.hub().clone(),
            children: self.services.children.clone(),
            status: self.services.host_files.board.clone(),
            session_id: self.conversation.id().into(),
            transcript: self.services.store.path_of(self.conversation.id()),
            cwd: agent.places.cwd.clone(),
            inbox: agent.inbox.clone(),
            turn: self.turn.hooks.clone(),
            cancel: self.turn.cancel.clone(),
        }
    }

    pub(crate) fn skills(&self) -> Skills {
        nur_toolbox::skills::active(self.settings())
    }

    pub(crate) fn command(&self, name: &str) -> Option<&'static Command> {
        let name = if name == "quit" { "exit" } else { name };
        self.commands.iter().find(|command| command.name == name)
    }

    /// Everything that can follow a slash: commands, skills and the prompts of MCP servers.
    pub fn completions(&self) -> Vec<CommandInfo> {
        let info = |name: &str, usage: &str, summary: &str| CommandInfo {
            name: name.into(),
            usage: usage.into(),
            summary: summary.into(),
        };
        let slashed = self.commands.iter().filter(|command| command.name.starts_with(char::is_alphabetic));
        let mut all: Vec<_> =
            slashed.map(|command| info(command.name, command.usage, command.summary)).collect();
        for skill in self.skills().iter().filter(|skill| !skill.hidden) {
            let prefix = if self.command(&skill.name).is_some() { "skill:" } else { "" };
            all.push(info(&format!("{prefix}{}", skill.name), &skill.argument_hint, &skill.description));
        }
        all.extend(self.services.mcp.commands());
        all.sort_by(|one, other| one.name.cmp(&other.name));
        all
    }

    /// A script has no use for them, and finding skills takes a walk of the disk.
    pub fn announce_completions(&self) {
        if self.hub().is_watched() {
            self.hub().emit(Event::Completions {
                commands: self.completions(),
                mentions: self.services.mcp.mentions(),
            });
        }
    }
}
