//! What nur adds to a command's output.

use std::{os::unix::process::ExitStatusExt, process::ExitStatus};

use nur_model::Details;

pub(crate) fn describe(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => Details::exit_note(code),
        None => format!("killed by signal {}", status.signal().unwrap_or_default()),
    }
}

/// Adds a line of nur's own below a command's output.
pub(crate) fn add_note(text: &mut String, note: &str) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    *text += &format!("[{note}]");
}

/// The start of a command, to name it by.
pub(crate) fn abbreviate(command: &str) -> String {
    const MAX_CHARS: usize = 80;
    let start: String = command.trim().chars().take_while(|&c| c != '\n').take(MAX_CHARS).collect();
    if start.len() < command.trim().len() { start + "…" } else { start }
}
