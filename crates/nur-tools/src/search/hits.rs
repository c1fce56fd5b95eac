use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use nur_model::{Details, ToolOutput};

use crate::plural::counted;

/// No model reads more of a list than this, even from a spilled file.
const MAX_ENTRIES: usize = 30_000;

/// A list of files, sorted by path. When there are too many the last are dropped, so the result does
/// not depend on which thread came first.
#[derive(Default)]
pub(super) struct Hits {
    lines: BTreeMap<PathBuf, String>,
    count: usize,
}

impl Hits {
    pub(super) fn add(&mut self, path: &Path, line: String) {
        self.count += 1;
        self.lines.insert(path.into(), line);
        if self.lines.len() > MAX_ENTRIES {
            self.lines.pop_last();
        }
    }

    /// `None` if nothing was found.
    pub(super) fn finish(&self) -> Option<ToolOutput> {
        self.lines.first_key_value()?;
        let summary = counted(self.count, "file");
        let mut text: String = self.lines.values().map(String::as_str).collect();
        if self.count > MAX_ENTRIES {
            text += &format!("[Found {summary}, too many to list. Narrow the pattern or the path.]");
        }
        Some(ToolOutput::text(text).with_details(Details::Summary { text: summary }))
    }
}
