//! MCP servers in JSON, as `.mcp.json`, Claude Code and Lurus write them.

use nur_document::{Data, Node};

use super::{Layer, walk::Checked};
use crate::schema::Shape;

/// A member at the top of `.mcp.json`. Many files leave out the `mcpServers` around their servers.
pub(super) fn file(layer: &mut Layer, name: &str, node: Node) -> Checked {
    match name {
        "$schema" => Ok(()),
        "mcpServers" | "servers" | "mcp_servers" => layer.each_in(name, node, server),
        _ if ["command", "url", "type"].iter().any(|field| node.get(field).is_some()) => {
            server(layer, name, node)
        }
        _ if node.is_table() => {
            Err(layer.problem(node.line, format!("unknown key `{name}`; servers go under `mcpServers`")))
        }
        _ => layer.unknown(("", name, node.line), ["mcpServers"], false),
    }
}

pub(super) fn server(layer: &mut Layer, name: &str, node: Node) -> Checked {
    // JSON has no comments, so people write them as members.
    if name.starts_with(['_', '/', '$']) && !node.is_table() {
        return Ok(());
    }
    let line = node.line;
    let mut fields = Vec::new();
    for (field, node) in layer.members(&format!("the server `{name}`"), node)? {
        match (field.as_str(), &node.data) {
            ("disabled", _) => {
                let is_enabled = layer.check(Shape::Bool, &field, node)? == false;
                fields.push(("enabled".into(), Node::scalar(line, is_enabled)));
            }
            ("serverUrl" | "httpUrl", _) => fields.push(("url".into(), node)),
            ("environment", _) => fields.push(("env".into(), node)),
            ("command", Data::List(words)) if !words.is_empty() => {
                fields.push((field, words[0].clone()));
                fields.push(("args".into(), Node { line, data: Data::List(words[1..].to_vec()) }));
            }
            ("headersHelper", _) => {
                layer.warn(
                    node.line,
                    format!("the server `{name}` is not sent the headers of `headersHelper`"),
                );
            }
            _ => fields.push((field, node)),
        }
    }
    layer.set("mcp_servers", "mcpServers", Node::table(line, vec![(name.into(), Node::table(line, fields))]))
}
