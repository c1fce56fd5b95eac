use std::{fmt, str::FromStr};

use crate::hosts::{HOST_GROUPS, group_names};

/// A rule as it is written, `tool` or `tool:glob`, without what it decides.
///
/// Parsing also takes the spellings of other agents: `Tool(glob)`, `Bash(words:*)` and
/// `WebFetch(domain:host)`. It is always displayed in the first form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleText {
    pub tool: String,
    pub pattern: Option<String>,
}

/// Why some text is not a rule. It is worded to follow a verb, as in "cannot use {error}".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RuleError {
    #[error("`{text}`, which names no tool; for a command, write `bash:{text}`")]
    NoTool { text: String },
    #[error("`{text}`, whose bracket is not closed")]
    OpenBracket { text: String },
    #[error("`{text}`, whose pattern is empty; for the whole tool, write `{tool}`")]
    EmptyPattern { text: String, tool: String },
    #[error("`{text}`, which names no group of hosts; use one of {}", group_names())]
    UnknownGroup { text: String },
}

impl FromStr for RuleText {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        // A rule that was copied from a web page must still match.
        let text = text.replace('\u{a0}', " ");
        let text = text.trim();
        let (tool, rest) = text.split_at(text.find([':', '(']).unwrap_or(text.len()));
        let tool = tool.trim_end();
        if tool.is_empty() || !tool.chars().all(|c| c.is_alphanumeric() || "_-.*".contains(c)) {
            return Err(RuleError::NoTool { text: text.into() });
        }
        if rest.is_empty() {
            return Ok(Self { tool: tool.into(), pattern: None });
        }
        let (tool, pattern) = match rest.strip_prefix('(').map(|inside| inside.strip_suffix(')')) {
            Some(Some(inside)) => from_brackets(tool, inside),
            Some(None) => return Err(RuleError::OpenBracket { text: text.into() }),
            None => (tool, rest[1..].to_owned()),
        };
        if let Some(name) = pattern.trim().strip_prefix('@').filter(|_| tool.eq_ignore_ascii_case("net"))
            && !HOST_GROUPS.iter().any(|group| group.is_named(name))
        {
            return Err(RuleError::UnknownGroup { text: text.into() });
        }
        match pattern.trim() {
            "" => Err(RuleError::EmptyPattern { text: text.into(), tool: tool.into() }),
            pattern => Ok(Self { tool: tool.into(), pattern: Some(pattern.into()) }),
        }
    }
}

/// The tool and the pattern that `tool(inside)` stands for.
fn from_brackets<'a>(tool: &'a str, inside: &str) -> (&'a str, String) {
    match (inside.strip_prefix("domain:"), inside.strip_suffix(":*")) {
        (Some(host), _) if tool.eq_ignore_ascii_case("WebFetch") => ("net", host.into()),
        (_, Some(words)) if tool.eq_ignore_ascii_case("Bash") => (tool, format!("{words} *")),
        _ => (tool, inside.into()),
    }
}

impl fmt::Display for RuleText {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.pattern {
            Some(pattern) => write!(formatter, "{}:{pattern}", self.tool),
            None => formatter.write_str(&self.tool),
        }
    }
}
