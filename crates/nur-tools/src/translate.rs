//! Calls in the names and shapes of other agents' tools, as calls of the tools that they mean.

use nur_model::{Arguments, ToolError};
use serde_json::{Map, Value, json};

use crate::{
    discovery::{TOOL_CALL, unwrap_tool_call},
    workspace::{PATH, Workspace},
};

const EDITORS: [&str; 4] =
    ["str_replace_editor", "str_replace_based_edit_tool", "text_editor", "file_editor"];
/// Weak models put the arguments inside a copy of the schema's or the call's own shape.
const WRAPPERS: [&str; 4] = ["arguments", "parameters", "properties", "args"];
const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";

impl Workspace {
    /// The name and arguments of the tool that a call means. A name that is not known comes back as
    /// it was. Translate a call before judging it, so that the rules of that tool apply.
    pub fn translate(&self, name: &str, arguments: Value) -> Result<(String, Value), ToolError> {
        let spelled = nur_registry::bare_name(name);
        let is_editor = EDITORS.contains(&spelled);
        let tool = match nur_registry::find_called(name) {
            Some(tool) => tool.name,
            None if is_editor => spelled,
            None => return Ok((spelled.into(), arguments)),
        };
        if tool == TOOL_CALL {
            let (name, arguments) = unwrap_tool_call(&arguments)?;
            return self.translate(&name, arguments);
        }
        let Value::Object(mut fields) = unwrapped(arguments) else {
            return Err(ToolError::Invalid(
                "Invalid arguments: they must be a JSON object. Call the tool again.".into(),
            ));
        };
        let tool = match tool {
            _ if is_editor => self.editor_command(&mut fields)?,
            "bash" if let Some(patch) = self.patch_in_command(&fields)? => {
                return Ok(("apply_patch".into(), patch));
            }
            "job" if let Some(action) = job_action(spelled, &mut fields) => {
                fields.entry("action").or_insert(action.into());
                tool
            }
            "skill" => {
                for (theirs, ours) in [("skill", "name"), ("args", "arguments")] {
                    if let Some(value) = fields.shift_remove(theirs) {
                        fields.insert(ours.into(), value);
                    }
                }
                tool
            }
            // Any further questions stay, and are named as not asked.
            "ask_user" if let Some(Value::Array(mut questions)) = fields.shift_remove("questions") => {
                let first = questions.drain(..questions.len().min(1)).next().unwrap_or_default();
                fields.extend(["question", "options"].map(|name| (name.into(), first[name].clone())));
                fields
                    .extend((!questions.is_empty()).then(|| ("further_questions".into(), questions.into())));
                tool
            }
            _ => tool,
        };
        tracing::debug!(name, tool, "found the tool of a call");
        Ok((tool.into(), fields.into()))
    }

    fn editor_command(&self, fields: &mut Map<String, Value>) -> Result<&'static str, ToolError> {
        let path = PATH.iter().find_map(|name| fields.get(*name)?.as_str()).map(|path| self.resolve(path));
        match fields.shift_remove("command").as_ref().and_then(Value::as_str) {
            Some("view") if path.is_some_and(|path| path.is_dir()) => Ok("list_dir"),
            Some("view") => Ok("read_file"),
            Some("create") => Ok("write_file"),
            Some("insert") => Ok("edit_file"),
            Some("str_replace") => {
                // That tool deletes the text when it is given nothing in its place.
                if !fields.keys().any(|name| name.starts_with("new")) {
                    fields.insert("new_str".into(), "".into());
                }
                Ok("edit_file")
            }
            _ => Err(ToolError::wrong(&["command"], "view, create, str_replace or insert")),
        }
    }

    /// The arguments for `apply_patch`, if a command does nothing but run a program of that name.
    fn patch_in_command(&self, fields: &Map<String, Value>) -> Result<Option<Value>, ToolError> {
        let is_program = |word: &str| matches!(word, "apply_patch" | "applypatch");
        let mut directory = match ["workdir", "cwd"].iter().find_map(|name| fields.get(*name)?.as_str()) {
            Some(given) => self.resolve(given),
            None => self.working_directory.elsewhere().unwrap_or_else(|| self.directory().into()),
        };
        let script = match fields.get("command").or(fields.get("cmd")) {
            Some(Value::String(script)) => script,
            Some(Value::Array(words)) => match &words[..] {
                [Value::String(program), patch] if is_program(program) => {
                    return Ok(Some(json!({"patch": patch, "workdir": directory.to_string_lossy()})));
                }
                [.., Value::String(script)] => script,
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        let (Some(begin), Some(end)) = (script.find(BEGIN), script.rfind(END)) else { return Ok(None) };
        let Some(body) = script.get(begin..end + END.len()) else { return Ok(None) };
        let mut head = script[..begin].trim();
        if let Some((change, rest)) = head.split_once("&&")
            && let Some([cd, to]) = shlex::split(change).as_deref()
            && cd == "cd"
        {
            directory = nur_fs::absolute(to, &directory, self.home.as_deref());
            head = rest.trim();
        }
        let words: Vec<_> = head
            .split(|c: char| c.is_whitespace() || "<-'\"|".contains(c))
            .filter(|word| !word.is_empty())
            .collect();
        let tail = script[end + END.len()..].trim();
        let patch = match words[..] {
            [program, marker] | ["cat", marker, program] if is_program(program) && head.contains("<<") => {
                Some(body.to_owned()).filter(|_| tail == marker || tail.is_empty())
            }
            [program] if is_program(program) => {
                let quoted = &script[script[..begin].rfind(['"', '\'']).unwrap_or(begin)..];
                shlex::split(quoted)
                    .and_then(|words| <[String; 1]>::try_from(words).ok())
                    .map(|[patch]| patch)
            }
            _ => return Ok(None),
        };
        let alone = || {
            ToolError::Invalid(
                "Nothing ran: apply_patch is a tool, not a program. Send the patch in a call of its own."
                    .into(),
            )
        };
        Ok(Some(json!({"patch": patch.ok_or_else(alone)?, "workdir": directory.to_string_lossy()})))
    }
}

fn unwrapped(arguments: Value) -> Value {
    let is_wrapper = arguments.as_object().is_some_and(|fields| {
        fields.keys().all(|name| WRAPPERS.contains(&name.as_str()) || name == "name" || name == "type")
    });
    match Arguments(&arguments).structure(&WRAPPERS) {
        Ok(Some(inner)) if is_wrapper && inner.is_object() => inner,
        _ => arguments,
    }
}

/// Other agents have a tool for each thing that `job` does.
fn job_action(name: &str, fields: &mut Map<String, Value>) -> Option<&'static str> {
    match name.to_lowercase().replace('_', "").as_str() {
        "killshell" | "killbash" | "taskstop" => Some("stop"),
        "taskoutput" if fields.shift_remove("block").is_none_or(|block| block != false) => Some("wait"),
        _ => None,
    }
}

/// The error for a tool that does not exist, with the nearest of the names that do.
pub fn unknown_tool<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> ToolError {
    const MAX_CHARS: usize = 100;
    let name: String = name.chars().take(MAX_CHARS).collect();
    let wanted = name.to_lowercase();
    let likeness = |known: &&str| {
        let spellings = nur_registry::find(known).map_or(&[][..], |tool| tool.also_called).iter().copied();
        // An MCP tool is often called without its server's name.
        let spellings =
            spellings.chain([*known, known.rsplit("__").next().unwrap_or(known)]).map(str::to_lowercase);
        spellings.map(|spelling| (strsim::jaro_winkler(&wanted, &spelling) * 1e6) as u32).max()
    };
    let nearest =
        known.into_iter().max_by_key(likeness).map(|nearest| format!(" The nearest is `{nearest}`."));
    ToolError::NotFound(format!(
        "There is no tool called `{name}`.{} Use a listed one, or find one with tool_search.",
        nearest.unwrap_or_default()
    ))
}
