//! What a server returns, as content for a model.

use base64::{Engine, engine::general_purpose::STANDARD};
use nur_model::{Content, Image, ToolOutput};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents, Tool};
use serde_json::Value;

use crate::output_schema;

pub(crate) fn of_result(tool: &Tool, result: CallToolResult) -> ToolOutput {
    let mismatch = output_schema::mismatch(tool, &result);
    let mut content: Vec<_> = result.content.into_iter().map(of_block).collect();
    // Servers are told to repeat a structured result as text, and it need not be paid for twice.
    let is_said = |value: &Value| {
        let mut texts = content.iter().filter_map(Content::as_text);
        let sole = value.as_object().filter(|fields| fields.len() == 1).and_then(|one| one.values().next());
        texts.any(|text| {
            sole.is_some_and(|sole| sole == text) || text.parse::<Value>().is_ok_and(|said| said == *value)
        })
    };
    if let Some(structured) = result.structured_content.filter(|value| !is_said(value)) {
        content.push(Content::text(structured.to_string()));
    }
    if content.is_empty() {
        content.push(Content::text("The tool returned nothing."));
    }
    content.extend(mismatch.map(Content::text));
    ToolOutput { content, is_error: result.is_error == Some(true), details: None }
}

pub(crate) fn of_block(block: ContentBlock) -> Content {
    match block {
        ContentBlock::Text(block) => Content::text(block.text),
        ContentBlock::Image(image) => of_binary(&image.data, &image.mime_type),
        ContentBlock::Audio(audio) => left_out(&audio.mime_type),
        ContentBlock::Resource(embedded) => of_resource(embedded.resource),
        ContentBlock::ResourceLink(link) => {
            let crate::Resource { uri, summary, .. } = link.into();
            Content::text(format!("[Resource {uri}: {summary}]"))
        }
        _ => left_out("unknown"),
    }
}

pub(crate) fn of_resource(contents: ResourceContents) -> Content {
    match contents {
        ResourceContents::TextResourceContents { text, .. } => Content::text(text),
        ResourceContents::BlobResourceContents { blob, mime_type, .. } => {
            of_binary(&blob, mime_type.as_deref().unwrap_or("unknown"))
        }
        _ => left_out("unknown"),
    }
}

/// An image that a provider refuses would spoil every later request, so the label is not trusted.
fn of_binary(base64: &str, label: &str) -> Content {
    let Ok(bytes) = STANDARD.decode(base64.split_whitespace().collect::<String>()) else {
        return left_out(label);
    };
    match Image::media_type_of(&bytes) {
        Some(media_type) => {
            Content::Image(Image { media_type: media_type.into(), data: STANDARD.encode(bytes) })
        }
        None if label.starts_with("text/") => Content::text(String::from_utf8_lossy(&bytes)),
        None => left_out(label),
    }
}

fn left_out(label: &str) -> Content {
    Content::text(format!("[Data of type {label}, which cannot be shown.]"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_result_becomes_what_a_model_can_take() {
        let text = |text: &str| json!({"type": "text", "text": text});
        let image = |data: &str| json!({"type": "image", "mimeType": "image/png", "data": data});
        for (content, structured, expected) in [
            (json!([]), Value::Null, "The tool returned nothing."),
            (json!([]), json!({"n": 1}), r#"{"n":1}"#),
            (json!([text("{ \"n\": 1 }")]), json!({"n": 1}), "{ \"n\": 1 }"),
            (json!([text("hi")]), json!({"content": "hi"}), "hi"),
            (json!([text("One row.")]), json!({"n": 1}), "One row.\n{\"n\":1}"),
            (json!([image("bm90IGEgcG5n")]), Value::Null, "[Data of type image/png, which cannot be shown.]"),
            (json!([image("!")]), Value::Null, "[Data of type image/png, which cannot be shown.]"),
        ] {
            let mut result: CallToolResult = serde_json::from_value(json!({ "content": content })).unwrap();
            result.structured_content = Some(structured).filter(|value| !value.is_null());
            let tool = Tool::new("t", "", serde_json::Map::new());
            assert_eq!(Content::join_text(&of_result(&tool, result).content), expected);
        }
    }
}
