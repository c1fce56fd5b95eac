//! How an event is put to a hook, in the terms of the product that it was written for.

use serde_json::{Map, Value, json};

use crate::{Event, FileUse, Trigger};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Contract {
    #[default]
    Nur,
    Claude,
    /// As Claude Code's, but that every change to a file is a patch.
    Codex,
}

/// nur's names for arguments, and Claude Code's.
const ARGUMENTS: [(&str, &str); 5] = [
    ("timeout_ms", "timeout"),
    ("background", "run_in_background"),
    ("unsandboxed", "dangerouslyDisableSandbox"),
    ("ignore_case", "-i"),
    ("type", "subagent_type"),
];
const FILE_TOOLS: [&str; 3] = ["read_file", "write_file", "edit_file"];

/// An event as one run of a hook is told of it.
pub(crate) struct Message {
    /// What a matcher may match. With none, every matcher does.
    pub(crate) names: Vec<String>,
    pub(crate) json: Value,
}

impl Contract {
    /// Claude Code's tools change one file at a time, so a patch is a message for each of its files.
    pub(crate) fn messages(self, event: &Event) -> Vec<Message> {
        let mut json = serde_json::to_value(event).unwrap_or_default();
        let mut names = Vec::from_iter(event.kind.clone());
        if let Some(kind) = &event.kind {
            json[event.trigger.kind_field()] = kind.as_str().into();
        }
        if event.trigger == Trigger::PostToolUseFailure {
            json["error"] = event.tool_response.as_deref().into();
        }
        if self == Self::Nur {
            names.extend(event.tool_name.iter().chain(&event.tool_aliases).cloned());
            if let Some(file) = lone_file(event).filter(|_| json["tool_input"].is_object()) {
                json["tool_input"]["file_path"] = json!(file.path.to_string_lossy());
            }
            return vec![Message { names, json }];
        }
        json["permission_mode"] = permission_mode(&event.mode).into();
        if let Some(answer) = &event.response {
            json["last_assistant_message"] = answer.as_str().into();
        }
        let Some(tool) = event.tool_name.as_deref().filter(|_| event.tool_input.is_some()) else {
            names.extend((event.kind.as_deref() == Some("general")).then(|| "general-purpose".into()));
            return vec![Message { names, json }];
        };
        let message = |ToolUse { names, input }| {
            let mut json = json.clone();
            json["tool_name"] = names[0].as_str().into();
            if let Some(result) = &event.tool_response {
                json["tool_response"] = response(result, &input);
            }
            json["tool_input"] = input;
            Message { names, json }
        };
        self.calls(tool, event).into_iter().map(message).collect()
    }

    fn calls(self, tool: &str, event: &Event) -> Vec<ToolUse> {
        let mut input = Map::new();
        let arguments = event.tool_input.iter().filter_map(Value::as_object).flatten();
        let is_nurs_own = !tool.starts_with("mcp__");
        for (name, value) in arguments {
            let renamed = ARGUMENTS.iter().find(|(ours, _)| is_nurs_own && ours == name);
            input.insert(renamed.map_or(name.as_str(), |(_, theirs)| theirs).into(), value.clone());
        }
        if let Some(command) = &event.command {
            input.insert("command".into(), command.as_str().into());
            return vec![ToolUse::of("bash", input.into())];
        }
        if let Some(file) = lone_file(event) {
            input.shift_remove("path");
            input.insert("file_path".into(), json!(file.path.to_string_lossy()));
            // The tools take other spellings of their arguments, which a guard would not look at.
            let texts: &[_] = match tool {
                "write_file" => &[("content", &file.added)],
                "edit_file" => &[("old_string", &file.removed), ("new_string", &file.added)],
                _ => &[],
            };
            for (name, text) in texts {
                input.entry(*name).or_insert_with(|| text.as_str().into());
            }
        }
        match tool {
            "apply_patch" | "edit_file" | "write_file" if self == Self::Codex => vec![as_patch(event, input)],
            "apply_patch" if !event.files.is_empty() => event.files.iter().map(as_edit).collect(),
            // Reading from a job runs no command, so a guard on `Bash` would have none to look at.
            "job" => {
                vec![ToolUse { names: vec!["TaskOutput".into(), "BashOutput".into()], input: input.into() }]
            }
            _ => vec![ToolUse::of(tool, input.into())],
        }
    }

    /// nur's arguments for those that a hook gave back, or `None` if they cannot be put in nur's terms.
    pub(crate) fn arguments(self, event: &Event, mut updated: Value) -> Option<Value> {
        let tool = event.tool_name.as_deref().unwrap_or_default();
        let Some(fields) = updated.as_object_mut().filter(|_| !tool.starts_with("mcp__")) else {
            return Some(updated);
        };
        if let Some(file) = lone_file(event)
            && let Some(path) = fields.shift_remove("file_path")
            && (path != *file.path.to_string_lossy() || !fields.contains_key("path"))
        {
            fields.insert("path".into(), path);
        }
        if self == Self::Nur {
            return Some(updated);
        }
        for (ours, theirs) in ARGUMENTS {
            if let Some(value) = fields.shift_remove(theirs) {
                fields.insert(ours.into(), value);
            }
        }
        let was_recast =
            matches!(tool, "apply_patch" | "job") || (self == Self::Codex && FILE_TOOLS[1..].contains(&tool));
        (!was_recast).then_some(updated)
    }
}

struct ToolUse {
    /// Never empty. The first is the tool's name.
    names: Vec<String>,
    input: Value,
}

impl ToolUse {
    fn of(tool: &str, mut input: Value) -> Self {
        let is_notebook = input["file_path"].as_str().is_some_and(|path| path.ends_with(".ipynb"));
        if is_notebook {
            input["notebook_path"] = input["file_path"].clone();
            if let Some(source) = input.get("new_string").filter(|_| input.get("new_source").is_none()) {
                input["new_source"] = source.clone();
            }
        }
        let theirs = nur_rule::claude_names(tool).filter(|name| is_notebook || !name.starts_with("Notebook"));
        let mut names: Vec<String> = theirs.map(String::from).collect();
        if names.is_empty() {
            names.push(tool.into());
        }
        Self { names, input }
    }
}

fn lone_file(event: &Event) -> Option<&FileUse> {
    event.files.first().filter(|_| event.tool_name.as_deref().is_some_and(|tool| FILE_TOOLS.contains(&tool)))
}

fn as_edit(file: &FileUse) -> ToolUse {
    let path = file.path.to_string_lossy();
    if file.is_new {
        ToolUse::of("write_file", json!({"file_path": path, "content": file.added}))
    } else {
        ToolUse::of(
            "edit_file",
            json!({"file_path": path, "old_string": file.removed, "new_string": file.added}),
        )
    }
}

/// Codex gives a hook the text of the patch as `command`.
fn as_patch(event: &Event, mut input: Map<String, Value>) -> ToolUse {
    let text = |name: &str| input.get(name).and_then(Value::as_str);
    let marked =
        |mark: char, name| text(name).unwrap_or_default().lines().map(move |line| format!("{mark}{line}\n"));
    let patch = text("patch").map_or_else(
        || {
            let path = text("file_path").unwrap_or_default();
            let is_whole = event.tool_name.as_deref() == Some("write_file");
            let head =
                if is_whole { format!("Add File: {path}") } else { format!("Update File: {path}\n@@") };
            let lines: String = marked('-', "old_string")
                .chain(marked('+', "new_string"))
                .chain(marked('+', "content"))
                .collect();
            format!("*** Begin Patch\n*** {head}\n{lines}*** End Patch")
        },
        String::from,
    );
    input.insert("command".into(), patch.into());
    ToolUse { names: ["apply_patch", "Edit", "Write"].map(String::from).into(), input: input.into() }
}

fn response(result: &str, input: &Value) -> Value {
    match input.get("file_path") {
        Some(path) => json!({"filePath": path, "success": true, "content": result}),
        None if input.get("command").is_some() => {
            json!({"stdout": result, "stderr": "", "interrupted": false})
        }
        None => json!({ "content": result }),
    }
}

fn permission_mode(mode: &str) -> &'static str {
    match mode {
        "plan" => "plan",
        "accept-edits" => "acceptEdits",
        "auto" | "on-failure" => "auto",
        "yolo" => "bypassPermissions",
        _ => "default",
    }
}
