//! How many lines a prompt added and removed.

use std::{
    cell::OnceCell,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffOp};

use crate::{
    entry::{Entry, MAX_TEXT_BYTES, Version, count_lines},
    lineage::Lineage,
    log::Log,
    steps::{Library, Source, Step},
};

/// For all of a prompt's files together. Past it, the counts are of a longer diff than the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// Its counts are of lines added, and of lines removed. It reads the log only if it has to.
pub(crate) struct LineCounter<'a> {
    log: Option<&'a Path>,
    library: OnceCell<Library>,
    edits: OnceCell<FxHashMap<PathBuf, Vec<[Entry; 2]>>>,
    lineage: OnceCell<Lineage>,
    deadline: Instant,
}

impl<'a> LineCounter<'a> {
    pub(crate) fn new(log: Option<&'a Path>) -> Self {
        Self {
            log,
            library: OnceCell::new(),
            edits: OnceCell::new(),
            lineage: OnceCell::new(),
            deadline: Instant::now() + DIFF_TIMEOUT,
        }
    }

    /// `lines` are those of each entry that is text.
    pub(crate) fn between(&self, path: &Path, entries: [Entry; 2], lines: [Option<u64>; 2]) -> (u64, u64) {
        match (lines, entries.map(Entry::digest)) {
            ([Some(_), Some(_)], _) => self.compare(path, entries).unwrap_or_default(),
            ([None, Some(lines)], [None, _]) => (lines, 0),
            ([Some(lines), None], [_, None]) => (0, lines),
            _ => (0, 0),
        }
    }

    /// Leaves out what others changed between the prompt's edits. `None` if the log lacks a version.
    pub(crate) fn edit_by_edit(&self, path: &Path) -> Option<(u64, u64)> {
        let edits = self.edits.get_or_init(|| {
            let mut edits = FxHashMap::<_, Vec<_>>::default();
            for edit in self.library().steps().iter().filter_map(Step::edit) {
                edits.entry(edit.path.clone()).or_default().push([edit.before, edit.after]);
            }
            edits
        });
        edits.get(path)?.iter().try_fold((0, 0), |(added, removed), entries| {
            self.compare(path, *entries).map(|more| (added + more.0, removed + more.1))
        })
    }

    /// For a path that a rename left or reached. `None` if there is no text to compare.
    pub(crate) fn through_renames(&self, path: &Path) -> Option<(u64, u64)> {
        let lineage = self.lineage.get_or_init(|| Lineage::of(&self.library().steps()));
        let versions = [lineage.earlier(self.library(), path)?, Version::at(path).ok()?];
        let is_text = |version: &Version| {
            version.extent.len <= MAX_TEXT_BYTES
                && version.bytes().is_ok_and(|bytes| count_lines(&bytes).is_some())
        };
        versions.iter().all(is_text).then(|| self.count(versions))?
    }

    fn library(&self) -> &Library {
        self.library.get_or_init(|| {
            let log = self.log.and_then(|path| Log::read(path).ok());
            let sources = log.map(|log| Source { log, reverted: Default::default() }).into_iter().collect();
            Library { sources, ..Library::default() }
        })
    }

    fn compare(&self, path: &Path, entries: [Entry; 2]) -> Option<(u64, u64)> {
        self.count(entries.map(|entry| self.library().version(path, entry)))
    }

    fn count(&self, [before, after]: [Version; 2]) -> Option<(u64, u64)> {
        let texts = [before.bytes().ok()?, after.bytes().ok()?];
        let [before, after] =
            texts.each_ref().map(|text| text.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
        let operations =
            similar::capture_diff_slices_deadline(Algorithm::Myers, &before, &after, Some(self.deadline));
        let same: usize =
            operations.iter().map(|step| if let DiffOp::Equal { len, .. } = step { *len } else { 0 }).sum();
        Some(((after.len() - same) as u64, (before.len() - same) as u64))
    }
}
