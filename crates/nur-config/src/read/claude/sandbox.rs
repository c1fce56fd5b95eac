//! The `sandbox` table of Claude Code's settings. Whether there is a sandbox stays nur's own choice.

use nur_document::Node;

use crate::{
    literal,
    read::{
        Layer,
        walk::{Checked, sounds_like_a_restriction},
    },
};

const RESTRICTIONS: [&str; 2] = ["credentials", "strictAllowlist"];

pub(super) fn read(layer: &mut Layer, sandbox: Node) -> Checked {
    let is_set = |node: Option<&Node>| node.is_some_and(|node| !node.is_empty());
    // nur's sandbox has no exceptions to a restriction, so one that relies on them is not taken.
    let excepts_commands = is_set(sandbox.get("excludedCommands"));
    let excepts_paths = is_set(sandbox.get("filesystem").and_then(|table| table.get("allowRead")));
    layer.each_in("sandbox", sandbox, |layer, name, node| {
        let label = format!("sandbox.{name}");
        match name {
            "filesystem" | "network" => {
                return layer.each_in(&label, node, |layer, key, node| {
                    member(layer, &format!("{label}.{key}"), key, node, excepts_paths)
                });
            }
            "allowUnsandboxedCommands" if node.as_bool() == Some(false) => {
                if !excepts_commands {
                    return layer.set("permissions.deny", &label, Node::scalar(node.line, "unsandboxed"));
                }
                layer.ignore_key(&label, &Node::scalar(node.line, true), true);
            }
            _ => layer.ignore_key(&label, &node, RESTRICTIONS.contains(&name)),
        }
        Ok(())
    })
}

fn member(layer: &mut Layer, label: &str, name: &str, node: Node, excepts_paths: bool) -> Checked {
    let host_rule = |host: &str| format!("net:{host}");
    match name {
        "allowedDomains" => layer.set("permissions.allow", label, node.map_texts(&host_rule)),
        "deniedDomains" => layer.set("permissions.deny", label, node.map_texts(&host_rule)),
        "allowWrite" => layer.set("sandbox.writable", label, node.map_texts(&path)),
        "denyWrite" => {
            layer.set("permissions.deny", label, node.map_texts(&|text| format!("write_file:{}", path(text))))
        }
        "denyRead" if !excepts_paths => {
            layer.set("permissions.deny", label, node.map_texts(&|text| format!("read_file:{}", path(text))))
        }
        _ => {
            layer.ignore_key(label, &node, RESTRICTIONS.contains(&name) || sounds_like_a_restriction(name));
            Ok(())
        }
    }
}

/// Here `//path` and `/path` are both absolute.
pub(super) fn path(text: &str) -> String {
    literal(text.strip_prefix('/').filter(|rest| rest.starts_with('/')).unwrap_or(text))
}
