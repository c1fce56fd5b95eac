//! The `nur` program: arguments in, a view over a session, an exit code out.

#![forbid(unsafe_code)]

mod arguments;
mod executor;
mod exit;
mod flags;
mod headless;
mod hosting;
mod output;
mod piped;
mod session;
mod subcommands;
mod update;

use std::process::ExitCode;

use arguments::Arguments;
use clap::CommandFactory;

fn main() -> ExitCode {
    nur_runtime::become_helper_if_asked();
    let Arguments { prompt, print, login, flags, subcommand } = Arguments::from_process();
    let ended = match (subcommand, print) {
        _ if login => session::log_in(&flags),
        (Some(subcommand), _) => subcommand.run(&flags, Arguments::command),
        (None, Some(first)) => session::headless(&flags, &[vec![first], prompt].concat()),
        (None, None) => session::interactive(&flags, &prompt),
    };
    ended.unwrap_or_else(exit::report)
}
