//! One thing that the person sent, from `Started` to `Done`.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use nur_agent::{Ending, Halt};
use nur_model::Content;
use nur_protocol::{Event, Input, Outcome, StopReason, Typed};
use nur_state::{announce, directories};

use crate::{
    attachments, lifecycle, prompt,
    scope::{Command, Next, Scope},
};

pub(crate) struct Submission {
    pub input: Input,
    pub kind: Kind,
}

pub(crate) enum Kind {
    Prompt,
    Command {
        command: &'static Command,
        arguments: String,
    },
    /// The name of a skill or of an MCP server's prompt, or a slip.
    Named {
        name: String,
        arguments: String,
    },
}

/// What a piece of work leaves for the session.
pub(crate) struct Finished {
    /// Its conversation may be a new one.
    pub scope: Scope,
    pub exits: bool,
    pub detaches: bool,
    /// How a prompt ended, for the `Notification` hook.
    pub news: Option<String>,
}

impl From<Scope> for Finished {
    fn from(scope: Scope) -> Self {
        Self { scope, exits: false, detaches: false, news: None }
    }
}

impl Submission {
    pub(crate) fn read(scope: &Scope, input: Input) -> Self {
        let (name, arguments) = match Typed::read(&input.text) {
            Typed::Prompt => return Self { input, kind: Kind::Prompt },
            Typed::Command { name, arguments } => (name.to_lowercase(), arguments.into()),
            Typed::Shell(command) => ("!".into(), command.into()),
            Typed::Note(note) => ("#".into(), note.into()),
        };
        let kind = match scope.command(&name) {
            Some(command) => Kind::Command { command, arguments },
            None => Kind::Named { name, arguments },
        };
        Self { input, kind }
    }

    pub(crate) async fn carry_out(self, scope: Scope) -> Finished {
        scope.hub().emit(Event::Started);
        let mut finished = Finished::from(scope);
        let ended = AssertUnwindSafe(self.run(&mut finished)).catch_unwind().await;
        let ending = ended.unwrap_or_else(|_| Err(internal_error()));
        let outcome = conclude(
            &finished.scope,
            ending.unwrap_or_else(|halt| Ending { halt: Some(halt), ..Ending::default() }),
        )
        .await;
        finished.scope.hub().emit(Event::Done(outcome));
        finished
    }

    /// A command stops wherever it is when interrupted. A prompt winds down by itself.
    async fn run(self, finished: &mut Finished) -> Result<Ending, Halt> {
        let scope = &finished.scope.clone();
        attachments::echo(&scope.services, &self.input);
        let next = match self.kind {
            Kind::Prompt => Next::Prompt(self.input),
            Kind::Command { command, arguments } => {
                scope.turn.interruptible((command.run)(scope, &arguments)).await??
            }
            Kind::Named { name, arguments } => {
                Next::Prompt(scope.turn.interruptible(expand(scope, &name, &arguments, self.input)).await??)
            }
        };
        match next {
            Next::Nothing => {}
            Next::Answer(answer) => return Ok(Ending { answer, ..Ending::default() }),
            Next::Prompt(input) => {
                let ended = prompt::run(scope, input).await;
                finished.news = match ended.as_ref().map_or_else(Some, |ending| ending.halt.as_ref()) {
                    None => Some("nur has finished".into()),
                    Some(halt) if halt.reason == StopReason::Interrupted => None,
                    Some(halt) => Some(format!("nur has stopped: {halt}")),
                };
                return ended;
            }
            Next::Detach => finished.detaches = true,
            Next::Switch { journal, notice } => {
                finished.scope = lifecycle::switch(scope, *journal).await;
                if let Some(notice) = notice {
                    scope.hub().inform(notice);
                }
            }
            Next::Exit => finished.exits = true,
        }
        Ok(Ending::default())
    }
}

pub(crate) fn internal_error() -> Halt {
    Halt::error("nur hit an internal error. The session is intact, so you can go on.")
}

/// Saves what a submission did, and sums it up.
async fn conclude(scope: &Scope, Ending { answer, structured, halt }: Ending) -> Outcome {
    let Scope { services, conversation, turn, .. } = scope;
    let changed_files = services.undo.finish_prompt(turn.cancel.is_cancelled()).await;
    let saved = directories::store(services, conversation)
        .and_then(|()| conversation.journal().save().map_err(Halt::error));
    let halt = halt.or(saved.err());
    if let Some(halt) = halt.as_ref().filter(|halt| halt.reason == StopReason::Error) {
        scope.hooks().on_error(&halt.message).await;
    }
    announce::status(services, conversation);
    let spend = *turn.spend.lock();
    let is_at_limit = halt.as_ref().is_some_and(|halt| halt.reason.is_limit());
    let mut outcome = Outcome {
        todos: if is_at_limit { conversation.todos() } else { Vec::new() },
        session_id: conversation.id().into(),
        result: answer,
        structured_output: structured,
        stop_reason: halt.as_ref().map_or(StopReason::Done, |halt| halt.reason),
        error: halt.map(|halt| halt.message),
        usage: spend.usage,
        cost_usd: spend.cost_usd(),
        changed_files,
        denied: turn.denials.take(),
        ..Outcome::default()
    };
    let total = conversation.journal().spend();
    services.verification.conclude(&mut outcome, &conversation.approvals, total).await;
    let saved = services.verification.save(&mut conversation.journal(), Some(&outcome));
    saved.unwrap_or_else(|halt| services.hub.warn(halt));
    outcome
}

/// The prompt that `/name arguments` stands for.
async fn expand(scope: &Scope, name: &str, arguments: &str, mut input: Input) -> Result<Input, Halt> {
    if let Some(skill) = scope.skills().get(name).filter(|skill| !skill.hidden) {
        input.attached.insert(0, skill.instructions(arguments));
        return Ok(input);
    }
    let servers = &scope.services.mcp;
    servers.prepare(scope.conversation.id()).await?;
    let Some(expanded) = servers.expand_prompt(name, arguments).await else {
        return Err(unknown(scope, name));
    };
    for content in expanded? {
        match content {
            Content::Text { text } => input.attached.push(text),
            Content::Image(image) => input.images.push(image),
        }
    }
    Ok(input)
}

fn unknown(scope: &Scope, name: &str) -> Halt {
    let known = scope.completions();
    let nearest =
        known.iter().map(|command| (strsim::damerau_levenshtein(name, &command.name), &command.name)).min();
    Halt::invalid(match nearest {
        Some((..=2, nearest)) => format!("There is no /{name}. Did you mean /{nearest}?"),
        _ => format!("There is no /{name}. /help lists the commands."),
    })
}
