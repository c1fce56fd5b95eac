//! Lines for standard output and standard error. What they hold never commands the terminal.

use std::io::{self, Write};

use nur_protocol::printable;

/// A line or more on standard output. Unlike `println!`, it does not panic on a closed pipe.
pub(crate) fn print(text: &str) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", printable(text.trim_end_matches('\n')))?)
}

/// A line on standard error. Nothing depends on its being read, so a failure is ignored.
pub(crate) fn note(text: &str) {
    if !text.is_empty() {
        let _ = io::stderr().write_all(format!("{}\n", printable(text)).as_bytes());
    }
}
