//! The one reader of a call's arguments.

use serde_json::Value;

use crate::{error::ToolError, message::Content, tool::ToolOutput};

/// A parameter's name, then the names that models trained on other agents give it.
pub type Names = &'static [&'static str];

/// Arguments that only tell the person why a call is made.
const REMARKS: Names = &["description", "explanation", "justification", "instruction", "reason"];

/// A call's arguments, read as leniently as their meaning allows.
#[derive(Clone, Copy, Debug)]
pub struct Arguments<'a>(pub &'a Value);

impl<'a> Arguments<'a> {
    pub fn get(self, names: Names) -> Option<&'a Value> {
        names.iter().find_map(|name| self.0.get(name).filter(|value| !value.is_null()))
    }

    /// Text that may be empty, such as a file's content.
    pub fn text(self, names: Names) -> Result<&'a str, ToolError> {
        self.get(names)
            .ok_or_else(|| ToolError::missing(names))?
            .as_str()
            .ok_or_else(|| ToolError::wrong(names, "a string"))
    }

    /// Blank text counts as none.
    pub fn optional(self, names: Names) -> Result<Option<&'a str>, ToolError> {
        self.filled(names)
            .map(|value| value.as_str().ok_or_else(|| ToolError::wrong(names, "a string")))
            .transpose()
    }

    pub fn required(self, names: Names) -> Result<&'a str, ToolError> {
        self.optional(names)?.ok_or_else(|| ToolError::missing(names))
    }

    pub fn number(self, names: Names) -> Result<Option<usize>, ToolError> {
        let read = |value: &Value| {
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
            number.filter(|number| *number >= 0.0).map(|number| number as usize)
        };
        self.filled(names)
            .map(|value| read(value).ok_or_else(|| ToolError::wrong(names, "a number, 0 or more")))
            .transpose()
    }

    /// Models that must fill in every parameter send 0 for those that they do not want.
    pub fn positive(self, names: Names) -> Result<Option<usize>, ToolError> {
        Ok(self.number(names)?.filter(|&number| number > 0))
    }

    pub fn flag(self, names: Names) -> Result<bool, ToolError> {
        let Some(value) = self.filled(names) else { return Ok(false) };
        match value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase()).as_str() {
            "true" | "yes" | "1" => Ok(true),
            "false" | "no" | "0" => Ok(false),
            _ => Err(ToolError::wrong(names, "true or false")),
        }
    }

    /// An object or array, which some models send as a string of JSON.
    pub fn structure(self, names: Names) -> Result<Option<Value>, ToolError> {
        let read = |value: &Value| match value {
            Value::String(text) => {
                serde_json::from_str(text).map_err(|_| ToolError::wrong(names, "valid JSON"))
            }
            value => Ok(value.clone()),
        };
        self.filled(names).map(read).transpose()
    }

    /// Adds a note to a result if the call had arguments that are not among `known`.
    pub fn note_unknown(self, known: &[&[&str]], mut output: ToolOutput) -> ToolOutput {
        if let Some(unknown) = self.unknown(known) {
            output.content.push(Content::text(format!("[{unknown}, which had no effect.]")));
        }
        output
    }

    /// For a call that would lose data if an argument such as `dry_run` were passed over.
    pub fn refuse_unknown(self, known: &[Names]) -> Result<(), ToolError> {
        match self.unknown(known) {
            Some(unknown) => {
                Err(ToolError::Invalid(format!("{unknown}, so nothing was done. Call it without.")))
            }
            None => Ok(()),
        }
    }

    /// An argument that is null, false or empty asks for nothing.
    fn unknown(self, known: &[&[&str]]) -> Option<String> {
        let is_known =
            |name: &str| REMARKS.contains(&name) || known.iter().any(|names| names.contains(&name));
        let is_unset = |value: &Value| value.is_null() || *value == false || *value == "";
        let given = self.0.as_object()?.iter().filter(|(name, value)| !is_known(name) && !is_unset(value));
        let names: Vec<_> = given.map(|(name, _)| format!("`{name}`")).collect();
        (!names.is_empty()).then(|| format!("This tool has no argument {}", names.join(" or ")))
    }

    fn filled(self, names: Names) -> Option<&'a Value> {
        self.get(names).filter(|value| value.as_str().is_none_or(|text| !text.trim().is_empty()))
    }
}
