//! From what the person typed to the message that the model reads.

use std::path::PathBuf;

use nur_agent::{Call, Halt};
use nur_context::Places;
use nur_gate::masking::Mask;
use nur_model::{Content, UserKind, UserMessage};
use nur_protocol::{Event, Input};
use nur_state::services::Services;
use serde_json::json;

use crate::{main_agent::call_for_person, scope::Scope};

/// What may follow a mention without being part of it.
const SENTENCE_ENDS: [char; 7] = ['.', ',', ';', ':', '!', '?', ')'];

/// Shows that something which the person typed has been taken up, and keeps it for the editor's history.
pub(crate) fn echo(services: &Services, input: &Input) {
    services.host_files.remember_prompt(&services.settings.current().masker().mask(&input.text));
    services.hub.emit(Event::User { text: input.text.clone() });
}

/// The first piece of the message is always the text as typed, short of any key.
/// Fails if a hook refuses the input.
pub(crate) async fn message(scope: &Scope, kind: UserKind, input: Input) -> Result<UserMessage, Halt> {
    let Input { text, images, mut files, attached } = input;
    let mut said: Vec<_> =
        [text.clone()].into_iter().chain(attached).filter(|text| !text.is_empty()).collect();
    // Masked already here, so that no hook is given the key, and the person hears of it.
    if said.mask(&scope.settings().current().key_masker()) {
        scope.hub().warn("Your message held one of your keys, so its value is masked.");
    }
    let request = said.join("\n\n");
    scope.hooks().before_prompt(&request).await?;
    *scope.turn.request.lock() = request;

    for path in mentions(&text).filter_map(|name| existing(scope.places(), name)) {
        if !files.contains(&path) {
            files.push(path);
        }
    }
    let mut content: Vec<_> = said.into_iter().map(Content::text).collect();
    for path in files {
        let tool = if path.is_dir() { "list_dir" } else { "read_file" };
        let call = Call::made_by("user", tool, json!({ "path": path.to_string_lossy() }));
        content.extend(attach(scope, &path.to_string_lossy(), &call).await);
    }
    let mut resources: Vec<_> = mentions(&text).map(|name| name.trim_end_matches(SENTENCE_ENDS)).collect();
    resources.dedup();
    for mention in resources {
        if let Ok(Some((uri, call))) =
            scope.turn.interruptible(scope.services.mcp.resource_call(mention)).await
        {
            content.extend(attach(scope, uri, &call).await);
        }
    }
    content.extend(images.into_iter().map(Content::Image));
    Ok(UserMessage { kind, content })
}

/// An attachment is read through the gate, so deny rules and limits hold.
async fn attach(scope: &Scope, name: &str, call: &Call) -> Vec<Content> {
    let heading = Content::text(format!("The user attached {name}. What {} gave for it:", call.name));
    [vec![heading], call_for_person(scope, call).await.content].concat()
}

/// What follows each `@` that starts a word: up to the next space, or between quotes.
fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let starts_word = |&(at, _): &(usize, &str)| {
        text[..at].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(')
    };
    text.match_indices('@').filter(starts_word).filter_map(|(at, _)| match text[at + 1..].strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').map(|(name, _)| name),
        None => text[at + 1..].split(char::is_whitespace).next(),
    })
}

/// The sentence may go on straight after the name.
fn existing(places: &Places, name: &str) -> Option<PathBuf> {
    let names = [name, name.trim_end_matches(SENTENCE_ENDS)];
    names
        .into_iter()
        .filter(|name| !name.is_empty())
        .map(|name| places.resolve(name))
        .find(|path| path.exists())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mention_starts_a_word() {
        let found: Vec<_> = super::mentions("@a.rs, me@example.com (@src/b) and\n@\"my notes.md\"").collect();
        assert_eq!(found, ["a.rs,", "src/b)", "my notes.md"]);
    }
}
