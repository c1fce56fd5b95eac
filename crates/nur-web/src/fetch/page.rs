//! What was downloaded, as the model sees it: a part at a time.

use base64::{Engine, engine::general_purpose::STANDARD};
use nur_model::{Content, Image, ToolError, ToolOutput};

use super::download::Download;
use crate::{Result, html, one_line};

/// Kept free in each part for the line that says how to go on.
const FOOTER_CHARS: usize = 120;
const MIN_PART_CHARS: usize = 200;
const MAX_URL_CHARS: usize = 500;

pub(super) struct Page {
    heading: String,
    content: Content,
    failed: bool,
}

impl Page {
    pub(super) async fn new(Download { url, status, body }: Download) -> Result<Self> {
        let mut heading = format!("URL: {}", one_line(url.as_str(), MAX_URL_CHARS));
        if !status.is_success() {
            heading += &format!("\nStatus: {status}");
        }
        if let Some(why) = &body.cut {
            heading += &format!("\n[Only the start was read, because {why}.]");
        }
        let unreadable =
            |what: String| ToolError::Failed(format!("{heading}\n{what}. To use it, download it with bash."));
        let content = match Image::media_type_of(&body.bytes) {
            Some(_) if body.cut.is_some() => return Err(unreadable("The image is not whole".into())),
            Some(media_type) => {
                Content::Image(Image { media_type: media_type.into(), data: STANDARD.encode(&body.bytes) })
            }
            None => {
                let binary = || format!("It is binary ({}, {} bytes)", body.media_type(), body.bytes.len());
                let mut text = body.text().ok_or_else(|| unreadable(binary()))?;
                if body.is_html() {
                    match html::to_markdown(text.clone(), url).await {
                        Some(markdown) => text = markdown,
                        None => {
                            heading +=
                                "\n[This is its HTML: it is nested too deeply, or took too long to convert.]"
                        }
                    }
                }
                Content::Text { text }
            }
        };
        Ok(Self { heading, content, failed: !status.is_success() })
    }

    /// The part that starts `offset` characters in, and whether another follows it.
    pub(super) fn part(&self, offset: usize, max_chars: Option<usize>) -> Result<(ToolOutput, bool)> {
        let output = |content| ToolOutput { content, is_error: self.failed, details: None };
        let Some(text) = self.content.as_text() else {
            return Ok((output(vec![Content::text(&self.heading), self.content.clone()]), false));
        };
        let total = text.chars().count();
        let rest = match text.char_indices().nth(offset) {
            Some((start, _)) => &text[start..],
            None if offset == 0 => "[It has no text. If scripts draw it, use the browser tool.]",
            None => {
                return Err(ToolError::Failed(format!(
                    "The page has only {total} characters. Use a smaller offset."
                )));
            }
        };
        let room = max_chars.unwrap_or(usize::MAX).saturating_sub(self.heading.len() + FOOTER_CHARS);
        let part = whole_lines(rest, room.max(MIN_PART_CHARS));
        let mut shown = format!("{}\n\n{part}", self.heading);
        let has_more = part.len() < rest.len();
        if has_more {
            let end = offset + part.chars().count();
            shown += &format!(
                "\n[Characters {offset} to {end} of {total}. For more, call again with offset={end}.]"
            );
        }
        Ok((output(vec![Content::text(shown)]), has_more))
    }
}

/// At most `limit` characters, ending with a line unless that would waste half of them.
fn whole_lines(text: &str, limit: usize) -> &str {
    let Some((end, _)) = text.char_indices().nth(limit) else { return text };
    &text[..text[..end].rfind('\n').filter(|at| *at > end / 2).map_or(end, |at| at + 1)]
}
