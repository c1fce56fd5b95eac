//! Flux-CLI's `config.toml`, which differs from the native one in two tables.

use super::{
    Layer,
    tree::{Members, Node},
    walk::Checked,
};

pub(super) fn config(layer: &mut Layer, members: Members) -> Checked {
    members.into_iter().try_for_each(|(name, node)| top(layer, &name, node))
}

pub(super) fn top(layer: &mut Layer, name: &str, node: Node) -> Checked {
    let keys: &[(&str, &str)] = match (name, node.is_table()) {
        ("model", true) => {
            &[("name", "model"), ("temperature", "temperature"), ("context_window", "context_window")]
        }
        ("approval", true) => &[("policy", "mode")],
        ("approval", false) => return layer.set("mode", name, node),
        _ => return layer.top(name, node),
    };
    for (member, node) in layer.members(name, node)? {
        match keys.iter().find(|(theirs, _)| *theirs == member) {
            Some((_, ours)) => layer.set(ours, &format!("{name}.{member}"), node)?,
            None if layer.is_stray(&member) => top(layer, &member, node)?,
            None => {
                layer.unknown((name, &member, node.line), keys.iter().map(|key| key.0), name == "approval")?
            }
        }
    }
    Ok(())
}
