use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::DirEntry;
use nur_model::{
    Arguments, Content, Intent, OutputClass, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait,
};
use nur_shell::Launch;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{
    IGNORED_HINT, intent_to_read,
    matches::{Line, Matches},
    query::{self, KNOWN, Mode, Query},
    ripgrep,
};
use crate::{
    task::blocking,
    workspace::{PATH, Workspace},
};

const LINE_BYTES: usize = 400;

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

    async fn search(&self, arguments: Arguments<'_>, call: ToolContext) -> Result<ToolOutput, ToolError> {
        let root = self.workspace.search_root(arguments)?;
        self.workspace.is_directory(&root)?;
        let search = Search {
            workspace: self.workspace.clone(),
            call,
            root,
            query: Query::parse(arguments)?,
            found: Mutex::default(),
        };
        let Some(launch) = &self.installed else {
            return blocking(move || search.in_process().map(|()| search.finish())).await;
        };
        let search = Arc::new(search);
        let walker = search.clone();
        ripgrep::search(&search, &blocking(move || walker.files()).await?, launch).await?;
        Ok(search.finish())
    }
}

#[async_trait]
impl Tool for Grep {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "grep",
            "Search files for a regex (ripgrep), skipping ignored ones.",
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
        Ok(intent_to_read(
            query::pattern(arguments)?,
            self.workspace.search_root(arguments)?,
            OutputClass::Search,
        ))
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let arguments = Arguments(&arguments);
        let result =
            self.search(arguments, context).await.map(|output| arguments.note_unknown(KNOWN, output));
        self.workspace.say_where(arguments.optional(PATH)?.unwrap_or("."), result)
    }
}

/// One call, and what it has found so far.
pub(super) struct Search {
    pub workspace: Workspace,
    pub call: ToolContext,
    pub query: Query,
    root: PathBuf,
    found: Mutex<Matches>,
}

impl Search {
    fn covers(&self, entry: &DirEntry) -> bool {
        let is_file = entry.depth() == 0 || entry.file_type().is_some_and(|kind| kind.is_file());
        is_file && self.query.covers(entry.path(), &[&self.root, self.workspace.directory(), Path::new("")])
    }

    fn files(&self) -> Result<Vec<PathBuf>, ToolError> {
        let files = Mutex::new(Vec::new());
        let visit =
            |entry: &DirEntry| files.lock().extend(self.covers(entry).then(|| entry.path().to_owned()));
        self.workspace.for_each_file(&self.root, &self.call.cancel, || visit)?;
        Ok(files.into_inner())
    }

    fn in_process(&self) -> Result<(), ToolError> {
        self.workspace.for_each_file(&self.root, &self.call.cancel, || {
            let mut searcher = SearcherBuilder::new()
                .binary_detection(BinaryDetection::quit(0))
                .multi_line(self.query.is_multiline)
                .before_context(self.query.lines_before)
                .after_context(self.query.lines_after)
                .build();
            let matcher = self.query.matcher.clone();
            move |entry: &DirEntry| {
                if self.covers(entry) && !self.call.cancel.is_cancelled() {
                    let mut file = self.file(entry.path());
                    // A file that cannot be read has no matches.
                    let _ = searcher.search_path(&matcher, entry.path(), &mut file);
                    file.finish();
                }
            }
        })
    }

    pub(super) fn file<'a>(&'a self, path: &'a Path) -> FileHits<'a> {
        FileHits { search: self, path, lines: Vec::new(), bytes: 0, count: 0 }
    }

    fn finish(&self) -> ToolOutput {
        let found = self.found.lock().render(&self.query, |path| self.workspace.show(path));
        let mut output = found.unwrap_or_else(|| ToolOutput::text(format!("No matches. {IGNORED_HINT}")));
        let note = |why| format!("[The pattern is an invalid regex ({why}), so it was taken as plain text.]");
        output.content.extend(self.query.not_a_regex.as_ref().map(note).map(Content::text));
        output
    }
}

/// The lines found in one file.
pub(super) struct FileHits<'a> {
    search: &'a Search,
    path: &'a Path,
    lines: Vec<Line>,
    bytes: usize,
    count: usize,
}

impl FileHits<'_> {
    /// A match may be several lines. Returns whether more are wanted.
    pub(super) fn push(&mut self, first_number: u64, lines: &[u8], is_match: bool) -> bool {
        let query = &self.search.query;
        for (number, line) in (first_number..).zip(lines.split_inclusive(|&byte| byte == b'\n')) {
            self.count += usize::from(is_match);
            if query.mode == Mode::Lines && self.bytes <= Matches::MAX_BYTES {
                let line = Line { number, is_match, text: excerpt(line, &query.matcher) };
                self.bytes += line.size();
                self.lines.push(line);
            }
        }
        query.mode != Mode::Files || self.count == 0
    }

    /// A file that the call named itself has been cleared already.
    pub(super) fn finish(self) {
        let Search { root, call, found, .. } = self.search;
        if self.count > 0 && (self.path == root || call.host.may_search(self.path)) {
            found.lock().add(self.path, self.lines, self.count);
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
    let start = crate::cut::word_start(line.as_bytes(), start).unwrap_or(start);
    let end = crate::cut::word_end(line.as_bytes(), end).unwrap_or(end);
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
