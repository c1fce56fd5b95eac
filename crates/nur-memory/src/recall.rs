//! Telling the model, before a prompt, which notes bear on it.

use std::{collections::HashSet, sync::Arc};

use nur_hub::Hub;
use nur_model::{Content, Message, UserKind};
use nur_process::Supervisor;
use nur_settings::LiveSettings;

use crate::{notes, plur};

const RECALLED: &str = "Notes from memory that may bear on the next request. They may be out of date.";
const MAX_RECALLED: usize = 5;
const MAX_RECALLED_CHARS: usize = 2_000;

pub struct Recall<'a> {
    pub settings: &'a LiveSettings,
    pub hub: &'a Hub,
    pub children: &'a Supervisor,
    pub session_id: &'a str,
}

impl Recall<'_> {
    /// A note for the model of what bears on `prompt`, less what `earlier` messages have told it.
    pub async fn note(&self, prompt: &str, earlier: &[Arc<Message>]) -> Option<String> {
        let resolved = self.settings.current();
        if resolved.settings().poor_mode {
            return None;
        }
        let (own, shared) = tokio::join!(self.own_notes(prompt), self.shared_notes(prompt));
        // Masked as the journal holds them, so that they can be compared with what it has.
        let mut items: Vec<_> =
            own.iter().chain(&shared).map(|item| format!("\n{}\n", resolved.masker().mask(item))).collect();
        for message in earlier {
            if let Message::User(user) = &**message
                && user.kind == UserKind::Note
                && !items.is_empty()
            {
                let told = Content::join_text(&user.content);
                items.retain(|item| !told.contains(item));
            }
        }
        (!items.is_empty()).then(|| format!("{RECALLED}\n{}", items.concat()))
    }

    async fn own_notes(&self, prompt: &str) -> Vec<String> {
        let resolved = self.settings.current();
        if !notes::file(&resolved).exists() {
            return Vec::new();
        }
        let found = notes::search(&resolved, prompt, MAX_RECALLED).await;
        let found = found.map_err(|halt| self.hub.warn_once(format!("No notes were recalled: {halt}")));
        found.unwrap_or_default().iter().map(|note| excerpt(notes::item(note), prompt)).collect()
    }

    async fn shared_notes(&self, prompt: &str) -> Option<String> {
        let program = plur::find(&self.settings.current().config)?;
        let environment = self.settings.child_environment(self.session_id);
        let command = nur_process::Command::new(program, &self.settings.places().cwd, &environment);
        let injected = plur::inject(self.children, command, prompt).await;
        injected
            .map_err(|failure| self.hub.warn_once(format!("Going on without `plur inject`: {failure}")))
            .ok()?
    }
}

/// A long note is shown from the line that has the most of the prompt's words.
fn excerpt(item: String, prompt: &str) -> String {
    if item.chars().count() <= MAX_RECALLED_CHARS {
        return item;
    }
    let words = |text: &str| -> HashSet<String> {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|word| word.len() > 2)
            .map(str::to_lowercase)
            .collect()
    };
    let wanted = words(prompt);
    let lines: Vec<_> = item.lines().collect();
    let best = (0..lines.len()).rev().max_by_key(|&at| words(lines[at]).intersection(&wanted).count());
    let shown: String =
        lines[best.unwrap_or_default()..].join("\n").chars().take(MAX_RECALLED_CHARS).collect();
    format!("- {}… (the memory tool has the rest)", shown.trim_start_matches(['-', ' ']))
}
