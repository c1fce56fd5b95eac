use nur_model::ToolError;
use serde_json::Value;

/// A parameter's name, then the names that models trained on other agents give it.
pub(crate) type Names = &'static [&'static str];

pub(crate) const PATH: Names = &["path", "file_path", "filePath", "filename", "file", "directory", "dir"];

/// A call's arguments, read as leniently as their meaning allows.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a>(pub &'a Value);

impl<'a> Arguments<'a> {
    pub(crate) fn get(self, names: Names) -> Option<&'a Value> {
        names.iter().find_map(|name| self.0.get(name).filter(|value| !value.is_null()))
    }

    /// Text that may be empty, such as a file's content.
    pub(crate) fn text(self, names: Names) -> Result<&'a str, ToolError> {
        self.get(names).ok_or_else(|| missing(names))?.as_str().ok_or_else(|| wrong(names, "a string"))
    }

    /// Blank text counts as none.
    pub(crate) fn optional(self, names: Names) -> Result<Option<&'a str>, ToolError> {
        self.filled(names).map(|value| value.as_str().ok_or_else(|| wrong(names, "a string"))).transpose()
    }

    pub(crate) fn required(self, names: Names) -> Result<&'a str, ToolError> {
        self.optional(names)?.ok_or_else(|| missing(names))
    }

    pub(crate) fn number(self, names: Names) -> Result<Option<usize>, ToolError> {
        let read = |value: &Value| {
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
            number.filter(|number| *number >= 0.0).map(|number| number as usize)
        };
        self.filled(names)
            .map(|value| read(value).ok_or_else(|| wrong(names, "a number, 0 or more")))
            .transpose()
    }

    /// Models that must fill in every parameter send 0 for those that they do not want.
    pub(crate) fn positive(self, names: Names) -> Result<Option<usize>, ToolError> {
        Ok(self.number(names)?.filter(|&number| number > 0))
    }

    pub(crate) fn flag(self, names: Names) -> Result<bool, ToolError> {
        let Some(value) = self.filled(names) else { return Ok(false) };
        match value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase()).as_str() {
            "true" | "yes" | "1" => Ok(true),
            "false" | "no" | "0" => Ok(false),
            _ => Err(wrong(names, "true or false")),
        }
    }

    /// An object or array, which some models send as a string of JSON.
    pub(crate) fn structure(self, names: Names) -> Result<Option<Value>, ToolError> {
        let read = |value: &Value| match value {
            Value::String(text) => serde_json::from_str(text).map_err(|_| wrong(names, "valid JSON")),
            value => Ok(value.clone()),
        };
        self.filled(names).map(read).transpose()
    }

    fn filled(self, names: Names) -> Option<&'a Value> {
        self.get(names).filter(|value| value.as_str().is_none_or(|text| !text.trim().is_empty()))
    }
}

pub(crate) fn missing(names: Names) -> ToolError {
    ToolError(format!("Invalid arguments: `{}` is missing. Call the tool again with it.", names[0]))
}

pub(crate) fn wrong(names: Names, expected: &str) -> ToolError {
    ToolError(format!("Invalid arguments: `{}` must be {expected}. Correct it and call again.", names[0]))
}
