use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use nur_model::{Details, ToolOutput};

use crate::plural::counted;

/// No model reads more than this of a search, even from a spilled file.
pub(super) const MAX_BYTES: usize = 2 << 20;

/// What a search found, sorted by path. When there is too much the last paths are dropped, so the
/// result does not depend on which thread came first.
#[derive(Default)]
pub(super) struct Hits {
    texts: BTreeMap<PathBuf, String>,
    bytes: usize,
    first_dropped: Option<PathBuf>,
    files: usize,
    lines: usize,
}

impl Hits {
    pub(super) fn add(&mut self, path: &Path, text: String, lines: usize) {
        self.files += 1;
        self.lines += lines;
        if self.first_dropped.as_deref().is_some_and(|dropped| path > dropped) {
            return;
        }
        self.bytes += text.len();
        self.texts.insert(path.into(), text);
        while self.bytes > MAX_BYTES
            && self.texts.len() > 1
            && let Some((path, text)) = self.texts.pop_last()
        {
            self.bytes -= text.len();
            self.first_dropped = Some(path);
        }
    }

    /// `None` if nothing was found.
    pub(super) fn finish(&self) -> Option<ToolOutput> {
        let summary = match (self.files, self.lines) {
            (0, _) => return None,
            (files, 0) => counted(files, "file"),
            (files, lines) => format!("{} in {}", counted(lines, "line"), counted(files, "file")),
        };
        let mut text: String = self.texts.values().map(String::as_str).collect();
        if self.bytes > MAX_BYTES || self.first_dropped.is_some() {
            text += &format!("[Found {summary}, too many to list. Narrow the pattern or the path.]");
        }
        Some(ToolOutput::text(text).with_details(Details::Summary { text: summary }))
    }
}
