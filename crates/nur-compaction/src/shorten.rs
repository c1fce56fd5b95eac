//! Cutting the middle out of long texts.

use std::{borrow::Cow, path::PathBuf, sync::Arc};

use nur_model::{Content, Message, ToolResult, UserMessage};

const GAP: &str = "\n[… truncated to save context …]\n";

/// At most `max` characters, the gap included, so clipping twice changes nothing more.
pub(crate) fn clip(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max || text.chars().nth(max).is_none() {
        return text.into();
    }
    let Some(kept) = max.checked_sub(GAP.chars().count()) else {
        return text.chars().take(max).collect::<String>().into();
    };
    let head: String = text.chars().take(kept - kept / 3).collect();
    let tail = text.char_indices().rev().take(kept / 3).last().map_or("", |(index, _)| &text[index..]);
    [&head, GAP, tail].concat().into()
}

/// As `clip`, to about `max` bytes.
pub(crate) fn clip_bytes(text: &str, max: usize) -> Cow<'_, str> {
    let chars = text.chars().count() as f64 * max as f64 / text.len().max(1) as f64;
    clip(text, chars as usize)
}

/// A tool's result with no images and at most `max` characters. With 0, it stays intact.
pub(crate) fn shorten_result(message: &Arc<Message>, max: usize) -> Arc<Message> {
    let Message::Tool(result) = &**message else { return message.clone() };
    let text = text_without_images(&result.content);
    let short = clip(&text, max);
    if max == 0 || (short == text && result.content.iter().all(|content| content.as_text().is_some())) {
        return message.clone();
    }
    let call_id = result.call_id.clone();
    let content = vec![Content::text(short)];
    Arc::new(Message::Tool(ToolResult { call_id, content, is_error: result.is_error, details: None }))
}

/// A message of the person's that cannot fit, with where the model can read the rest.
pub(crate) fn shorten_request(
    user: &UserMessage,
    max_bytes: usize,
    save: &dyn Fn(&str) -> Option<PathBuf>,
) -> Message {
    let whole = text_without_images(&user.content);
    let mut text = clip_bytes(&whole, max_bytes).into_owned();
    if text != whole {
        text += "\n\n[This message is longer than the context window, so its middle was left out.";
        text += &save(&whole)
            .map_or("]".into(), |path| format!(" Search or page through all of it in {}]", path.display()));
    }
    Message::user(user.kind, text)
}

pub(crate) fn text_without_images(content: &[Content]) -> String {
    content
        .iter()
        .map(|content| content.as_text().unwrap_or("[image left out]"))
        .collect::<Vec<_>>()
        .join("\n")
}
