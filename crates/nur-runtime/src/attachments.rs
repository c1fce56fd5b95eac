//! From what the person typed to the message that the model reads.

use std::{path::PathBuf, sync::Arc};

use nur_agent::{Call, Gate as _, Halt};
use nur_model::{Content, ToolOutput, UserKind, UserMessage};
use nur_protocol::Input;
use serde_json::{Value, json};

use crate::{
    gate::{Caller, Gate},
    hooks, mcp,
    session::Session,
};

/// What may follow a mention without being part of it.
pub(crate) const SENTENCE_ENDS: [char; 7] = ['.', ',', ';', ':', '!', '?', ')'];

/// The first piece of the message is always the text as typed, short of any key.
/// Fails if a hook refuses the input.
pub(crate) async fn message(
    session: &Arc<Session>,
    kind: UserKind,
    input: Input,
) -> Result<UserMessage, Halt> {
    let Input { text, images, mut files, attached } = input;
    let said: Vec<_> = [&text]
        .into_iter()
        .chain(&attached)
        .filter(|text| !text.is_empty())
        .map(|text| without_keys(session, text))
        .collect();
    hooks::before_prompt(session, said.join("\n\n")).await?;
    for path in mentions(&text).filter_map(|name| existing(session, name)) {
        if !files.contains(&path) {
            files.push(path);
        }
    }
    let mut content: Vec<_> = said.into_iter().map(Content::text).collect();
    for path in files {
        let tool = if path.is_dir() { "list_dir" } else { "read_file" };
        let output = call_for_user(session, tool, json!({ "path": path.to_string_lossy() })).await;
        content
            .push(Content::text(format!("The user attached {}. What {tool} gave for it:", path.display())));
        content.extend(output.content);
    }
    content.extend(mcp::attach_resources(session, &text).await);
    content.extend(images.into_iter().map(Content::Image));
    Ok(UserMessage { kind, content })
}

/// A key that is pasted or piped in would reach the journal, exports and another provider.
fn without_keys(session: &Session, text: &str) -> String {
    let masked = session.mask_keys(text);
    if masked != text {
        session.warn("Your message held one of your keys, so its value is masked.");
    }
    masked
}

/// Runs a tool because the person said to. It asks nothing, but deny rules and hooks hold.
pub(crate) async fn call_for_user(session: &Arc<Session>, tool: &str, arguments: Value) -> ToolOutput {
    let call = Call { id: format!("user_{:08x}", fastrand::u32(..)), name: tool.into(), arguments };
    Gate::new(session, Caller { by_user: true, ..Caller::main(session) }).run(&call, &session.cancel()).await
}

/// What follows each `@` that starts a word: up to the next space, or between quotes.
pub(crate) fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let starts_word = |&(at, _): &(usize, &str)| {
        text[..at].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(')
    };
    text.match_indices('@').filter(starts_word).filter_map(|(at, _)| match text[at + 1..].strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').map(|(name, _)| name),
        None => text[at + 1..].split(char::is_whitespace).next(),
    })
}

/// The sentence may go on straight after the name.
fn existing(session: &Session, name: &str) -> Option<PathBuf> {
    let names = [name, name.trim_end_matches(SENTENCE_ENDS)];
    names
        .into_iter()
        .filter(|name| !name.is_empty())
        .map(|name| session.resolve(name))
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
