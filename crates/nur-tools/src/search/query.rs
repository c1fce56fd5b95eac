//! The arguments of a `grep` call.

use std::path::Path;

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use ignore::types::{Types, TypesBuilder};
use nur_model::{Arguments, Names, ToolError};
use serde_json::Value;

use super::filter::FileFilter;
use crate::workspace::PATH;

const PATTERN: Names = &["pattern", "query", "regex"];
const GLOB: Names = &["glob", "include", "include_pattern", "file_pattern"];
const EXCLUDE: Names = &["exclude", "exclude_pattern"];
const TYPE: Names = &["type", "file_type"];
const IGNORE_CASE: Names = &["ignore_case", "case_insensitive", "ignoreCase", "-i"];
const CASE_SENSITIVE: Names = &["case_sensitive", "caseSensitive"];
const LITERAL: Names = &["literal", "fixed_strings", "-F"];
const WORD: Names = &["word", "-w"];
const MULTILINE: Names = &["multiline", "-U"];
const CONTEXT: Names = &["context", "-C", "context_lines"];
const BEFORE: Names = &["-B", "before", "before_context"];
const AFTER: Names = &["-A", "after", "after_context"];
const FILES_ONLY: Names = &["files_only", "-l"];
const MODE: Names = &["output_mode"];
const LIMIT: Names = &["head_limit", "limit", "max_results"];
const SKIP: Names = &["offset"];
/// These ask for what always happens.
const REDUNDANT: Names = &["-n", "line_numbers", "recursive"];
pub(super) const KNOWN: &[Names] = &[
    PATH,
    PATTERN,
    GLOB,
    EXCLUDE,
    TYPE,
    IGNORE_CASE,
    CASE_SENSITIVE,
    LITERAL,
    WORD,
    MULTILINE,
    CONTEXT,
    BEFORE,
    AFTER,
    FILES_ONLY,
    MODE,
    LIMIT,
    SKIP,
    REDUNDANT,
];
const MAX_CONTEXT: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Lines,
    Files,
    Counts,
}

pub(super) struct Query {
    /// Valid, and with its flags inline.
    pub regex: String,
    pub matcher: RegexMatcher,
    /// Why the pattern was taken as plain text.
    pub not_a_regex: Option<String>,
    pub is_multiline: bool,
    pub lines_before: usize,
    pub lines_after: usize,
    pub mode: Mode,
    /// How many matches, or files, to pass over and then to show.
    pub skip: usize,
    pub limit: Option<usize>,
    /// One of these must match, if there are any.
    included: Vec<FileFilter>,
    excluded: Vec<FileFilter>,
    types: Types,
}

pub(super) fn pattern(arguments: Arguments<'_>) -> Result<&str, ToolError> {
    Some(arguments.text(PATTERN)?)
        .filter(|pattern| !pattern.is_empty())
        .ok_or_else(|| ToolError::missing(PATTERN))
}

impl Query {
    pub(super) fn parse(arguments: Arguments<'_>) -> Result<Self, ToolError> {
        let pattern = pattern(arguments)?;
        let is_multiline = arguments.flag(MULTILINE)?;
        let is_word = arguments.flag(WORD)?;
        let ignores_case = arguments.flag(IGNORE_CASE)?
            || (arguments.get(CASE_SENSITIVE).is_some() && !arguments.flag(CASE_SENSITIVE)?);
        let compile = |body: &str| {
            let flags = [(ignores_case, "(?i)"), (is_multiline, "(?s)")]
                .map(|(is_set, flag)| if is_set { flag } else { "" })
                .concat();
            let regex = if is_word { format!(r"{flags}\b(?:{body})\b") } else { format!("{flags}{body}") };
            let terminator = (!is_multiline).then_some(b'\n');
            let matcher = RegexMatcherBuilder::new()
                .multi_line(true)
                .crlf(true)
                .line_terminator(terminator)
                .build(&regex);
            matcher.map(|matcher| (regex, matcher))
        };
        let escaped = regex::escape(pattern);
        let ((regex, matcher), not_a_regex) =
            match compile(if arguments.flag(LITERAL)? { &escaped } else { pattern }) {
                Ok(compiled) => (compiled, None),
                Err(error) => {
                    let why = error
                        .to_string()
                        .lines()
                        .last()
                        .unwrap_or_default()
                        .trim_start_matches("error: ")
                        .to_owned();
                    let unusable = |_| {
                        ToolError::Invalid(format!(
                            "The pattern cannot be used: {why}. Search for one short line."
                        ))
                    };
                    (compile(&escaped).map_err(unusable)?, Some(why))
                }
            };
        let context = arguments.number(CONTEXT)?.unwrap_or(0);
        let mode = match arguments.optional(MODE)? {
            _ if arguments.flag(FILES_ONLY)? => Mode::Files,
            None | Some("content") => Mode::Lines,
            Some("files_with_matches" | "files") => Mode::Files,
            Some("count") => Mode::Counts,
            Some(_) => return Err(ToolError::wrong(MODE, "content, files_with_matches or count")),
        };
        Ok(Self {
            regex,
            matcher,
            not_a_regex,
            is_multiline,
            lines_before: arguments.positive(BEFORE)?.unwrap_or(context).min(MAX_CONTEXT),
            lines_after: arguments.positive(AFTER)?.unwrap_or(context).min(MAX_CONTEXT),
            mode,
            skip: arguments.number(SKIP)?.unwrap_or(0),
            limit: arguments.positive(LIMIT)?,
            included: filters(arguments, GLOB)?,
            excluded: filters(arguments, EXCLUDE)?.into_iter().map(FileFilter::negated).collect(),
            types: arguments.optional(TYPE)?.map_or(Ok(Types::empty()), types)?,
        })
    }

    pub(super) fn covers(&self, path: &Path, bases: &[&Path]) -> bool {
        (self.included.is_empty() || self.included.iter().any(|filter| filter.accepts(path, bases)))
            && self.excluded.iter().all(|filter| filter.accepts(path, bases))
            && !self.types.matched(path, false).is_ignore()
    }
}

/// One glob, or a list of them.
fn filters(arguments: Arguments<'_>, names: Names) -> Result<Vec<FileFilter>, ToolError> {
    match arguments.get(names) {
        Some(Value::Array(globs)) => globs.iter().filter_map(Value::as_str).map(FileFilter::new).collect(),
        _ => arguments.optional(names)?.into_iter().flat_map(listed_globs).map(FileFilter::new).collect(),
    }
}

/// Parted by commas, other than those in braces or brackets.
fn listed_globs(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let is_separator = move |c| {
        depth = (depth + usize::from("{[".contains(c))).saturating_sub(usize::from("}]".contains(c)));
        c == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).filter(|glob| !glob.is_empty())
}

/// One of ripgrep's types, or else an extension.
fn types(name: &str) -> Result<Types, ToolError> {
    let name = match name.trim().trim_start_matches(['*', '.']).to_lowercase().as_str() {
        "javascript" => "js".into(),
        "c++" => "cpp".into(),
        other => other.to_owned(),
    };
    let mut builder = TypesBuilder::new();
    builder
        .add_defaults()
        .add(&name, &format!("*.{name}"))
        .and_then(|()| builder.select(&name).build())
        .map_err(|_| ToolError::wrong(TYPE, "a language or an extension, such as rust or py"))
}
