//! One thing that the person sent, from `Started` to `Done`.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use nur_agent::Halt;
use nur_protocol::{Event, Input, Outcome, StopReason};

use crate::{
    commands::{self, Command},
    hooks, prompt,
    session::Session,
    skills, undo,
};

pub(crate) enum Submission {
    Prompt(Input),
    /// With no `command`, the name may be a skill's or an MCP prompt's.
    Command {
        input: Input,
        name: String,
        arguments: String,
        command: Option<&'static Command>,
    },
}

impl Submission {
    pub(crate) fn read(input: Input) -> Self {
        match commands::split(&input.text) {
            Some((name, arguments)) => {
                let (name, arguments) = (name.to_lowercase(), arguments.to_owned());
                Self::Command { command: commands::find(&name), input, name, arguments }
            }
            None => Self::Prompt(input),
        }
    }

    pub(crate) fn into_text(self) -> String {
        let (Self::Prompt(input) | Self::Command { input, .. }) = self;
        input.text
    }

    /// A command stops wherever it is when interrupted. A prompt winds down by itself.
    async fn run(self, session: &Arc<Session>) -> Result<(), Halt> {
        let input = match self {
            Self::Prompt(input) => Some(input),
            Self::Command { command: None, input, name, arguments } => {
                Some(skills::invoke(session, &name, &arguments, input).await?)
            }
            Self::Command { command: Some(command), arguments, .. } => {
                let cancel = session.cancel();
                cancel
                    .run_until_cancelled((command.run)(session, &arguments))
                    .await
                    .ok_or_else(Halt::interrupted)??;
                session.work.lock().follow_up.take()
            }
        };
        match input {
            Some(input) => prompt::run(session, input).await,
            None => Ok(()),
        }
    }
}

pub(crate) async fn carry_out(session: Arc<Session>, submission: Submission) {
    let (Submission::Prompt(input) | Submission::Command { input, .. }) = &submission;
    session.remember_typed(input);
    session.emit(Event::Started);
    session.emit(Event::User { text: session.mask(&input.text) });
    let crashed = |_| Err(Halt::error("nur hit an internal error. The session is intact, so you can go on."));
    let ended = AssertUnwindSafe(submission.run(&session)).catch_unwind().await.unwrap_or_else(crashed);
    undo::finish_prompt(&session).await;
    let saved = session.journal.lock().save().map_err(Halt::error);
    let halt = ended.and(saved).err();
    if let Some(halt) = halt.as_ref().filter(|halt| halt.reason == StopReason::Error) {
        hooks::on_error(&session, &halt.message).await;
    }
    session.announce_status();
    let outcome = session.work.lock().outcome.clone();
    session.emit(Event::Done(Outcome {
        session_id: session.id(),
        stop_reason: halt.as_ref().map_or(StopReason::Done, |halt| halt.reason),
        error: halt.map(|halt| halt.message),
        ..outcome
    }));
}
