//! What the editor sends, in the session's terms.

use std::path::PathBuf;

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource, HttpHeader, McpServer};
use nur_model::Image;
use nur_protocol::{Document, Input};
use serde_json::{Map, Value, json};
use url::Url;

/// A mention sits between two pieces of text, so its address is left in the sentence.
pub(crate) fn prompt(blocks: Vec<ContentBlock>) -> Input {
    let mut input = Input::default();
    let add_word = |text: &mut String, word: &str| {
        let touches = |c: char| !c.is_whitespace();
        if text.ends_with(touches) && word.starts_with(touches) {
            text.push(' ');
        }
        text.push_str(word);
    };
    for block in blocks {
        match block {
            ContentBlock::Text(block) => add_word(&mut input.text, &block.text),
            ContentBlock::Image(image) => {
                input.images.push(Image { media_type: image.mime_type, data: image.data })
            }
            ContentBlock::ResourceLink(link) => {
                add_word(&mut input.text, &link.uri);
                input.files.extend(path_of(&link.uri));
            }
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(resource) => {
                    add_word(&mut input.text, &resource.uri);
                    let path = path_of(&resource.uri);
                    input.documents.push(Document { uri: resource.uri, path, text: resource.text });
                }
                EmbeddedResourceResource::BlobResourceContents(resource) => {
                    add_word(&mut input.text, &resource.uri);
                    let media_type = resource.mime_type.filter(|media_type| media_type.starts_with("image/"));
                    input
                        .images
                        .extend(media_type.map(|media_type| Image { media_type, data: resource.blob }));
                }
                _ => {}
            },
            _ => {}
        }
    }
    input
}

fn path_of(uri: &str) -> Option<PathBuf> {
    Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

pub(crate) fn servers(servers: Vec<McpServer>) -> Map<String, Value> {
    let remote = |url: String, headers: Vec<HttpHeader>| {
        let headers = Map::from_iter(headers.into_iter().map(|header| (header.name, header.value.into())));
        json!({"url": url, "headers": headers})
    };
    let entry = |server| match server {
        McpServer::Stdio(server) => {
            let env =
                Map::from_iter(server.env.into_iter().map(|variable| (variable.name, variable.value.into())));
            Some((server.name, json!({"command": server.command, "args": server.args, "env": env})))
        }
        McpServer::Http(server) => Some((server.name, remote(server.url, server.headers))),
        McpServer::Sse(server) => Some((server.name, remote(server.url, server.headers))),
        _ => None,
    };
    servers.into_iter().filter_map(entry).collect()
}
