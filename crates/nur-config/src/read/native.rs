//! `config.toml`, `permissions.toml` and `hooks.toml`.

use nur_document::{Members, Node};

use super::{Layer, walk::Checked};
use crate::{Hook, Permissions};

pub(super) fn permissions(layer: &mut Layer, name: &str, node: Node) -> Checked {
    match name {
        "permissions" => layer.top(name, node),
        _ => layer.table("permissions", Permissions::KEYS, vec![(name.into(), node)]),
    }
}

pub(super) fn hooks(layer: &mut Layer, members: Members) -> Checked {
    let mut timeout_ms = 5000.0.into();
    for (name, node) in members {
        let line = node.line;
        match name.as_str() {
            "timeout_ms" => {
                let shape = Hook::SHAPE.child(&name).expect("a hook has a time-out");
                timeout_ms = layer.check(shape, &name, node)?;
            }
            "pre_tool" | "post_tool" if node.as_str().is_some_and(|command| command.trim().is_empty()) => {}
            "pre_tool" | "post_tool" => {
                let hook =
                    vec![("event".into(), Node::scalar(line, name.as_str())), ("command".into(), node)];
                layer.set("hooks", &name, Node::table(line, hook))?;
            }
            "hooks" => layer.top(&name, node)?,
            _ => layer.unknown(("", &name, line), ["pre_tool", "post_tool", "timeout_ms", "hooks"], true)?,
        }
    }
    for hook in layer.entries.iter_mut().filter_map(|entry| entry.value.as_object_mut()) {
        if !hook.contains_key("timeout_sec") {
            hook.entry("timeout_ms").or_insert(timeout_ms.clone());
        }
    }
    Ok(())
}
