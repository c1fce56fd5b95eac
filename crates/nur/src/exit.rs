//! Exit codes, and how an error is told.

use std::{io, process::ExitCode};

use nur_agent::Halt;
use nur_protocol::StopReason;

use crate::output::note;

pub(crate) const QUOTE_IT: &str =
    "If you meant that as a prompt, put it in quotes, as in: nur \"stop the server from crashing\"";

/// A mistake in the command line or the settings, as opposed to a failure.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Misuse(pub String);

pub(crate) fn number(reason: StopReason) -> u8 {
    match reason {
        StopReason::Done => 0,
        StopReason::Error => 1,
        StopReason::Invalid | StopReason::Blocked => 2,
        StopReason::MaxTurns | StopReason::Budget | StopReason::Repetition | StopReason::ContextFull => 3,
        StopReason::ChecksFailed => 4,
        StopReason::NeedsYou => 5,
        StopReason::Interrupted => 130,
    }
}

pub(crate) fn code(reason: StopReason) -> ExitCode {
    number(reason).into()
}

pub(crate) fn report(error: anyhow::Error) -> ExitCode {
    // Whoever was reading has all that they wanted.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    note(&format!("error: {error:#}"));
    if error.is::<Misuse>() || error.is::<nur_endpoint::Error>() {
        return code(StopReason::Invalid);
    }
    let halt =
        error.downcast::<Halt>().or_else(|other| other.downcast::<nur_settings::Error>().map(Halt::from));
    code(halt.map_or(StopReason::Error, |halt| halt.reason))
}
