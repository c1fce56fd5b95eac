//! The `nur` program: arguments in, a view over a session, an exit code out.

mod arguments;
mod exit;
mod headless;
mod piped;
mod session;
mod subcommands;

use std::process::ExitCode;

use arguments::Arguments;

fn main() -> ExitCode {
    nur_runtime::become_helper_if_asked();
    let Arguments { prompt, print, flags, subcommand } = Arguments::from_process();
    let ended = match (subcommand, print) {
        (Some(subcommand), _) => subcommand.run(&flags),
        (None, Some(first)) => session::headless(&flags, &[vec![first], prompt].concat()),
        (None, None) => session::interactive(&flags, &prompt),
    };
    ended.unwrap_or_else(|error| exit::report(&error))
}

/// Runs `future` on the program's one thread, and does not wait for background work that outlives it.
fn block_on<T>(future: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = executor.block_on(future);
    executor.shutdown_background();
    result
}
