use std::fmt;

use nur_rule::{PathGlob, RuleError, RuleText};

use crate::{
    Access, Decision,
    glob::{self, Glob},
};

/// `tool` or `tool:glob`, with what it decides and where it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    decision: Decision,
    text: RuleText,
    source: String,
    pub(crate) path_glob: Option<PathGlob>,
}

impl Rule {
    /// `source` is shown to people, and is usually the path of a file.
    pub fn parse(decision: Decision, text: &str, source: &str) -> Result<Self, RuleError> {
        Ok(Self { decision, text: text.parse()?, source: source.into(), path_glob: None })
    }

    /// Gives a rule on paths the meaning that it has in Claude Code. It covers what `glob` matches,
    /// binds file tools and the paths that a command line names, and hides nothing from programs.
    pub fn with_path_glob(self, glob: Option<PathGlob>) -> Self {
        Self { path_glob: glob, ..self }
    }

    /// A rule for one command line, character for character.
    pub fn exact_command(decision: Decision, command: &str, source: &str) -> Self {
        Self::command(decision, glob::escape(command.trim()), source)
    }

    /// A rule for every command that starts with these words.
    pub fn command_prefix(decision: Decision, words: &str, source: &str) -> Self {
        Self::command(decision, format!("{} *", words.trim()), source)
    }

    fn command(decision: Decision, pattern: String, source: &str) -> Self {
        Self {
            decision,
            text: RuleText { tool: "bash".into(), pattern: Some(pattern) },
            source: source.into(),
            path_glob: None,
        }
    }

    pub fn decision(&self) -> Decision {
        self.decision
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub(crate) fn pattern(&self) -> Option<&str> {
        self.text.pattern.as_deref()
    }

    pub(crate) fn is_for(&self, tool: &str) -> bool {
        tool_matches(&self.text.tool, tool)
    }

    /// Whether the rule spells out `tool`, which a wildcard does not.
    pub(crate) fn is_named(&self, tool: &str) -> bool {
        canonical(&self.text.tool) == tool
    }

    /// The access that a rule on a file tool governs, for every tool.
    pub(crate) fn access(&self) -> Option<Access> {
        match canonical(&self.text.tool).as_str() {
            "read_file" => Some(Access::Read),
            "write_file" | "edit_file" => Some(Access::Write),
            _ => None,
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(formatter)
    }
}

/// Whether `name`, as a person wrote it in a rule or a list of tools, means `tool`. It may be an
/// alias such as `shell` or `Edit`, a glob, or `mcp__SERVER` for all of a server's tools.
pub fn tool_matches(name: &str, tool: &str) -> bool {
    let name = canonical(name);
    let tool = canonical(tool);
    let is_its_server = name.starts_with(nur_registry::MCP_PREFIX)
        && tool.strip_prefix(&name).is_some_and(|rest| rest.starts_with("__"));
    is_its_server || Glob::new(&name).matches(&tool)
}

fn canonical(name: &str) -> String {
    nur_registry::find(name).map_or_else(|| name.trim().to_ascii_lowercase(), |tool| tool.rule_name().into())
}
