use std::{
    io,
    path::{Path, PathBuf},
};

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::DirEntry;
use nur_model::{
    Arguments, Content, Intent, Names, OutputClass, Tool, ToolContext, ToolError, ToolOutput, ToolSpec,
    async_trait,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{
    FileFilter, IGNORED_HINT, for_each_file,
    hits::{Hits, MAX_BYTES},
    intent_to_read, ripgrep,
};
use crate::{shell::Launch, task::blocking, workspace::Workspace};

const PATTERN: Names = &["pattern", "query", "regex"];
const LINE_BYTES: usize = 400;
const MAX_CONTEXT: usize = 100;

/// The `grep` tool.
pub struct Grep {
    workspace: Workspace,
    installed: Option<Launch>,
}

impl Grep {
    pub fn new(workspace: &Workspace) -> Self {
        Self { workspace: workspace.clone(), installed: None }
    }

    /// Searches with the `rg` that this launch finds on its `PATH`, and not in this process.
    pub fn with_installed_ripgrep(self, launch: Launch) -> Self {
        Self { installed: Some(launch), ..self }
    }
}

#[async_trait]
impl Tool for Grep {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "grep",
            "Search files for a regex (ripgrep), skipping ignored ones. Gives path:line:text.",
            json!({"type": "object", "required": ["pattern"], "properties": {
                "pattern": {"type": "string"},
                "path": {"type": "string"},
                "glob": {"type": "string"},
                "ignore_case": {"type": "boolean"},
                "context": {"type": "integer"},
                "files_only": {"type": "boolean"},
            }}),
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, ToolError> {
        let arguments = Arguments(arguments);
        Ok(intent_to_read(pattern(arguments)?, self.workspace.search_root(arguments)?, OutputClass::Search))
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let search = Search::new(&self.workspace, Arguments(&arguments), context)?;
        if let Some(launch) = &self.installed {
            ripgrep::search(&search, launch).await?;
            return Ok(search.finish());
        }
        blocking(move || search.in_process().map(|()| search.finish())).await
    }
}

fn pattern(arguments: Arguments<'_>) -> Result<&str, ToolError> {
    Some(arguments.text(PATTERN)?)
        .filter(|pattern| !pattern.is_empty())
        .ok_or_else(|| ToolError::missing(PATTERN))
}

/// One call, and what it has found so far.
pub(super) struct Search {
    pub workspace: Workspace,
    pub call: ToolContext,
    pub root: PathBuf,
    /// Valid, and with its flags inline.
    pub regex: String,
    pub context_lines: usize,
    matcher: RegexMatcher,
    filter: Option<FileFilter>,
    files_only: bool,
    /// Why the pattern was taken as plain text.
    not_a_regex: Option<String>,
    hits: Mutex<Hits>,
}

impl Search {
    fn new(workspace: &Workspace, arguments: Arguments<'_>, call: ToolContext) -> Result<Self, ToolError> {
        let root = workspace.search_root(arguments)?;
        let pattern = pattern(arguments)?;
        workspace.is_directory(&root)?;
        let flags = if arguments.flag(&["ignore_case", "case_insensitive", "ignoreCase", "-i"])? {
            "(?i)"
        } else {
            ""
        };
        let compile = |body: &str| {
            let regex = format!("{flags}{body}");
            let matcher = RegexMatcherBuilder::new()
                .multi_line(true)
                .crlf(true)
                .line_terminator(Some(b'\n'))
                .build(&regex);
            matcher.map(|matcher| (regex, matcher))
        };
        let ((regex, matcher), not_a_regex) = match compile(pattern) {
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
                (compile(&regex::escape(pattern)).map_err(unusable)?, Some(why))
            }
        };
        Ok(Self {
            context_lines: arguments.number(&["context", "-C"])?.unwrap_or(0).min(MAX_CONTEXT),
            filter: arguments.optional(&["glob", "include"])?.map(FileFilter::new).transpose()?,
            files_only: arguments.flag(&["files_only"])?
                || arguments.0["output_mode"] == "files_with_matches",
            workspace: workspace.clone(),
            hits: Mutex::default(),
            call,
            root,
            regex,
            matcher,
            not_a_regex,
        })
    }

    fn in_process(&self) -> Result<(), ToolError> {
        for_each_file(&self.root, &self.call.cancel, || {
            let mut searcher = SearcherBuilder::new()
                .binary_detection(BinaryDetection::quit(0))
                .before_context(self.context_lines)
                .after_context(self.context_lines)
                .build();
            let matcher = self.matcher.clone();
            move |entry: &DirEntry| {
                let is_file = entry.depth() == 0 || entry.file_type().is_some_and(|kind| kind.is_file());
                if is_file && self.covers(entry.path()) && !self.call.cancel.is_cancelled() {
                    let mut file = self.file(entry.path());
                    // A file that cannot be read has no matches.
                    let _ = searcher.search_path(&matcher, entry.path(), &mut file);
                    file.finish();
                }
            }
        })
    }

    pub(super) fn covers(&self, path: &Path) -> bool {
        let bases = [self.root.as_path(), &self.workspace.directory, Path::new("")];
        self.filter.as_ref().is_none_or(|filter| filter.accepts(path, &bases))
    }

    pub(super) fn file<'a>(&'a self, path: &'a Path) -> FileHits<'a> {
        FileHits { search: self, path, shown: None, text: String::new(), matches: 0, last_line: 0 }
    }

    fn finish(&self) -> ToolOutput {
        let found = self.hits.lock().finish();
        let mut output = found.unwrap_or_else(|| ToolOutput::text(format!("No matches. {IGNORED_HINT}")));
        let note = |why| format!("[The pattern is an invalid regex ({why}), so it was taken as plain text.]");
        output.content.extend(self.not_a_regex.as_ref().map(note).map(Content::text));
        output
    }
}

/// The lines found in one file.
pub(super) struct FileHits<'a> {
    search: &'a Search,
    path: &'a Path,
    shown: Option<String>,
    text: String,
    matches: usize,
    last_line: u64,
}

impl FileHits<'_> {
    /// Returns whether more lines are wanted.
    pub(super) fn push(&mut self, number: u64, line: &[u8], is_match: bool) -> bool {
        let Search { workspace, context_lines, files_only, .. } = self.search;
        let shown = self.shown.get_or_insert_with(|| workspace.show(self.path));
        self.matches += usize::from(is_match);
        if *files_only {
            self.text = format!("{shown}\n");
            return self.matches == 0;
        }
        if self.text.len() <= MAX_BYTES {
            let gap = if *context_lines > 0 && self.last_line > 0 && number > self.last_line + 1 {
                "--\n"
            } else {
                ""
            };
            let mark = if is_match { ':' } else { '-' };
            self.text +=
                &format!("{gap}{shown}{mark}{number}{mark}{}\n", excerpt(line, &self.search.matcher));
            self.last_line = number;
        }
        true
    }

    /// A file that the call named itself has been cleared already.
    pub(super) fn finish(self) {
        let Search { root, call, hits, files_only, .. } = self.search;
        if self.matches > 0 && (self.path == root || call.host.may_search(self.path)) {
            hits.lock().add(self.path, self.text, if *files_only { 0 } else { self.matches });
        }
    }
}

/// A long line is cut to the part around its first match.
fn excerpt(line: &[u8], matcher: &RegexMatcher) -> String {
    use grep_matcher::Matcher;

    let line = String::from_utf8_lossy(line);
    let line = line.trim_end_matches(['\r', '\n']);
    if line.len() <= LINE_BYTES {
        return line.into();
    }
    let found = matcher.find(line.as_bytes()).ok().flatten().map_or(0, |found| found.start());
    let start = line.floor_char_boundary(found.saturating_sub(LINE_BYTES / 4));
    let end = line.floor_char_boundary(start + LINE_BYTES);
    let dots = |cut: bool| if cut { "…" } else { "" };
    format!("{}{}{}", dots(start > 0), &line[start..end], dots(end < line.len()))
}

impl Sink for FileHits<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        Ok(self.push(line.line_number().unwrap_or(0), line.bytes(), true))
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        Ok(self.push(line.line_number().unwrap_or(0), line.bytes(), false))
    }
}
