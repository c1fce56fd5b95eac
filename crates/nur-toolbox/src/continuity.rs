//! What an agent's shell must not lose to a resume or a compaction.

use std::{collections::HashMap, path::Path, sync::Arc};

use nur_model::{Message, UserKind};
use nur_process::EnvironmentFilter;
use nur_settings::Resolved;
use nur_shell::SavedShell;
use serde::{Deserialize, Serialize};

use crate::kit::Kit;

const MAX_SAVED_RESULTS: usize = 10;
const CALL_CHARS: usize = 100;
/// Beside the usual patterns for keys, tokens and secrets.
const SECRET_NAMES: [&str; 3] = ["*PASSW*", "*_PASS", "*CREDENTIAL*"];

/// A shell as a journal holds it.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredShell {
    shell: SavedShell,
    /// The names of the variables and functions that were too secret to store.
    left_out: Vec<String>,
}

impl Kit {
    pub fn store_shell(&self, settings: &Resolved) -> StoredShell {
        let mut shell = self.shell.save();
        if shell.variables.is_empty() && shell.functions.is_empty() {
            return StoredShell { shell, left_out: Vec::new() };
        }
        let mut patterns = settings.environment_filter().exclude_patterns;
        patterns.extend(SECRET_NAMES.map(String::from));
        let filter = EnvironmentFilter { exclude_patterns: patterns, ..EnvironmentFilter::default() };
        let (_, secret) = filter.apply(shell.variables.keys().map(|name| (name.into(), "".into())));
        let masker = settings.masker();
        let holds_secret = |text: &str| masker.mask(text) != text;
        let is_secret = |name: &String, value: &mut Option<String>| {
            value.as_ref().is_some_and(|value| secret.get(name).is_some() || holds_secret(value))
        };
        let mut left_out: Vec<_> = shell.variables.extract_if(.., is_secret).map(|(name, _)| name).collect();
        left_out.extend(shell.functions.extract_if(.., |_, text| holds_secret(text)).map(|(name, _)| name));
        StoredShell { shell, left_out }
    }

    /// Returns a note for the model, if anything is missing.
    pub fn restore_shell(&self, stored: StoredShell) -> Option<String> {
        self.shell.restore(stored.shell);
        let note = || {
            format!(
                "In your shell, {} was not saved, since it may be secret. Set it again if you need it.",
                stored.left_out.join(", ")
            )
        };
        (!stored.left_out.is_empty()).then(note)
    }

    /// Restates the shell's directory and jobs, and the files in `saved` that `messages` named.
    pub fn recap(&self, messages: &[Arc<Message>], saved: &Path) -> Option<Message> {
        let mut lines = self.shell.recap();
        let results = saved_results(messages, &format!("{}/", saved.display()));
        if !results.is_empty() {
            lines.push("These results are saved whole:".into());
            lines.extend_from_slice(&results[results.len().saturating_sub(MAX_SAVED_RESULTS)..]);
        }
        (!lines.is_empty()).then(|| Message::user(UserKind::Note, lines.join("\n")))
    }
}

/// A line for each, oldest first. They are read from the messages, since those outlast a resume.
fn saved_results(messages: &[Arc<Message>], directory: &str) -> Vec<String> {
    let mut calls = HashMap::new();
    let mut lines = Vec::new();
    for message in messages {
        match &**message {
            Message::Assistant(reply) => calls.extend(reply.calls().map(|call| (&call.id, call))),
            Message::Tool(result) => {
                let text = message.text();
                let name = text.split_once(directory).and_then(|(_, rest)| rest.split_whitespace().next());
                if let (Some(name), Some(call)) = (name, calls.get(&result.call_id)) {
                    let arguments: String = call.arguments.chars().take(CALL_CHARS).collect();
                    lines.push(format!("{directory}{name} ({} {})", call.name, arguments.replace('\n', " ")));
                }
            }
            // An earlier recap.
            Message::User(user) if user.kind == UserKind::Note => {
                lines.extend(
                    message.text().lines().filter(|line| line.starts_with(directory)).map(String::from),
                );
            }
            Message::User(_) => {}
        }
    }
    let mut seen = std::collections::HashSet::new();
    lines.retain(|line| seen.insert(line.clone()));
    lines
}
