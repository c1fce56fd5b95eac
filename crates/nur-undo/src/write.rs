//! Changes that the caller makes through the store, as one step that undo takes back.

use std::{fs, os::unix::ffi::OsStringExt, path::PathBuf};

use crate::{
    entry::Version,
    error::Error,
    history::History,
    log::{Header, Label, Preface},
    plan::{self, Draft},
    report::Report,
};

/// What a path is to become.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wanted {
    Absent,
    File {
        mode: u32,
        bytes: Vec<u8>,
    },
    Link(PathBuf),
    /// What is at another path, which is not read into memory if it is large.
    CopyOf(PathBuf),
}

impl History {
    /// Changes paths, and makes their parents, as a prompt with this label would have. All is saved
    /// and durable before the first is touched, so undo takes it back even if it is cut short. If
    /// anything cannot be saved, nothing changes, and the report has only conflicts.
    pub fn write(
        &self,
        label: Label,
        changes: impl IntoIterator<Item = (PathBuf, Wanted)>,
    ) -> Result<Report, Error> {
        self.store.create()?;
        let _lock = self.store.lock()?;
        let mut draft = Draft::default();
        for (path, wanted) in changes {
            let unsaved = |reason| Error::Unsaved { path: path.clone(), reason };
            let target = match wanted {
                Wanted::Absent => Version::ABSENT,
                Wanted::File { mode, bytes } => Version::file(mode & 0o7777, bytes),
                Wanted::Link(target) => Version::link(target.into_os_string().into_vec()),
                Wanted::CopyOf(source) => {
                    Version::at(&crate::reach::recorded_path(&source)).map_err(unsaved)?
                }
            };
            let slot = draft.slot(&path).map_err(unsaved)?;
            slot.is_pristine = false;
            slot.target = target;
        }
        plan::add_parents(&mut draft);
        let preface =
            Preface { header: Header { labels: vec![label], ..Header::default() }, ..Preface::default() };
        let saved = plan::save(&self.store, &mut draft, &preface, |draft| draft.with_extension("prompt"))?;
        let mut report = Report { conflicts: saved.conflicts, ..Report::default() };
        if report.conflicts.is_empty() {
            self.apply(&saved.path, &mut report)?;
        } else {
            let _ = fs::remove_file(&saved.path);
        }
        Ok(report)
    }
}
