//! Flux-CLI's `config.toml`, which differs from the native one in two tables.

use nur_document::Node;

use super::{Layer, walk::Checked};
use crate::settings::ENDPOINT_KEYS;

pub(super) fn top(layer: &mut Layer, name: &str, node: Node) -> Checked {
    let keys: &[(&str, &str)] = match (name, node.is_table()) {
        ("model", true) => {
            &[("name", "model"), ("temperature", "temperature"), ("context_window", "context_window")]
        }
        ("approval", true) => &[("policy", "mode")],
        ("approval", false) => return layer.set("mode", name, node),
        _ => return layer.top(name, node),
    };
    let members = layer.members(name, node)?;
    layer.each(members, |layer, member, node| match keys.iter().find(|(theirs, _)| *theirs == member) {
        Some((_, ours)) => layer.set(ours, &format!("{name}.{member}"), node),
        None if layer.is_stray(member) => top(layer, member, node),
        None => layer.unknown((name, member, node.line), keys.iter().map(|key| key.0), name == "approval"),
    })
}

/// Without the address that the file meant, its key would go to another host.
pub(super) fn finish(layer: &mut Layer) {
    if layer.rejected_keys.contains(&"base_url") {
        layer.entries.retain(|entry| !ENDPOINT_KEYS.contains(&entry.key.path));
    }
}
