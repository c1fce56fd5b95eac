//! `/diff`: changed files and their diffs on the alternate screen, with keys that revert.
//!
//! Only the file under the cursor is compared and coloured, so the number of files costs little.

mod pane;
#[cfg(test)]
mod tests;
mod view;

use std::path::{Path, PathBuf};

use nur_editor::Editor;
use nur_protocol::{ChangedFile, FileKind, Op, Review, ReviewAction};
use nur_text::{Line, Style};
use pane::Pane;

use crate::{diff::Diff, directories::Directories, highlighting::Highlighting, menu::Menu, terminal::Key};

pub(crate) struct ReviewScreen {
    id: String,
    title: String,
    files: Vec<File>,
    filter: Editor,
    is_filtering: bool,
    /// The positions in `files` that pass the filter.
    listed: Vec<usize>,
    menu: Menu,
    /// Of the file under the cursor. It is made when first needed.
    pane: Option<Pane>,
    /// What the session has yet to answer.
    pending: Option<ReviewAction>,
    /// The file of each revert that can be redone, oldest first.
    reverted: Vec<PathBuf>,
    /// Takes the place of the keys until the next one.
    message: Option<Line>,
    directories: Directories,
    highlighting: Highlighting,
}

struct File {
    change: ChangedFile,
    name: String,
    is_folded: bool,
    /// Nothing is left of its changes. It stays in the list, for a redo.
    is_reverted: bool,
}

/// What came of a key.
#[derive(Debug, PartialEq)]
pub(crate) enum Step {
    Stay,
    Send(Op),
    Close,
}

impl ReviewScreen {
    pub(crate) fn new(review: Review, directories: Directories, highlighting: Highlighting) -> Self {
        let file = |change: ChangedFile| File {
            name: directories.show(&change.diff.path),
            is_folded: matches!(change.kind, FileKind::Lock | FileKind::Generated),
            is_reverted: false,
            change,
        };
        let mut files: Vec<_> = review.files.into_iter().map(file).collect();
        files.sort_by_key(|file| file.is_folded);
        Self {
            id: review.id,
            title: review.title,
            listed: (0..files.len()).collect(),
            files,
            filter: Editor::default(),
            is_filtering: false,
            menu: Menu::TOP,
            pane: None,
            pending: None,
            reverted: Vec::new(),
            message: None,
            directories,
            highlighting,
        }
    }

    pub(crate) fn key(&mut self, key: &Key) -> Step {
        self.message = None;
        if self.is_filtering {
            self.filter_key(key);
            return Step::Stay;
        }
        match key {
            Key::Esc if !self.filter.text().is_empty() => self.filter_key(key),
            Key::Esc | Key::Char('q') | Key::Ctrl('c') => return Step::Close,
            Key::Up | Key::Down | Key::Ctrl('p' | 'n') => self.move_cursor(key),
            Key::Home | Key::Char('g') => self.go_to(0),
            Key::End | Key::Char('G') => self.go_to(self.listed.len().saturating_sub(1)),
            Key::Right | Key::Tab | Key::Char('n') => self.next_hunk(),
            Key::Left | Key::BackTab | Key::Char('p') => self.previous_hunk(),
            Key::Char('j') => self.pane().scroll_down(1),
            Key::Char('k') => self.pane().scroll_up(1),
            Key::PageDown | Key::Char(' ') | Key::Ctrl('f' | 'd') => self.pane().scroll_down(usize::MAX),
            Key::PageUp | Key::Char('b') | Key::Ctrl('b' | 'u') => self.pane().scroll_up(usize::MAX),
            Key::Enter => self.toggle_fold(),
            Key::Char('/') => self.is_filtering = true,
            Key::Char('r' | 'R' | 'u') if self.pending.is_some() => {}
            Key::Char('r') => return self.revert_hunk().unwrap_or(Step::Stay),
            Key::Char('R') => return self.revert_file().unwrap_or(Step::Stay),
            Key::Char('u') => return self.redo(),
            _ => {}
        }
        Step::Stay
    }

    /// Takes the session's answer to an action.
    pub(crate) fn reviewed(&mut self, path: &Path, now: Option<ChangedFile>, error: Option<String>) {
        let action = self.pending.take();
        let Some(index) = self.files.iter().position(|file| file.change.diff.path == path) else { return };
        let file = &mut self.files[index];
        file.is_reverted = now.is_none();
        if let Some(now) = now {
            file.change = now;
        }
        let name = file.name.clone();
        if self.current_index() == Some(index) {
            let hunk = self.pane.take().map_or(0, |pane| pane.hunk);
            self.pane().select(hunk);
        }
        let done = match (action, error) {
            (_, Some(error)) => {
                self.message = Some(Line::new(&format!(" {}", error.replace('\n', " ")), Style::RED));
                return;
            }
            (None, None) => return,
            (Some(ReviewAction::Redo { .. }), None) => {
                self.reverted.pop();
                if let Some(row) = self.listed.iter().position(|&listed| listed == index) {
                    self.go_to(row);
                }
                format!(" Brought back the change to {name}.")
            }
            (Some(action), None) => {
                self.reverted.push(path.into());
                let part = if matches!(action, ReviewAction::RevertHunk { .. }) { "a hunk of " } else { "" };
                format!(" Reverted {part}{name}. u brings it back.")
            }
        };
        self.message = Some(Line::new(&done, Style::GREEN));
    }

    pub(crate) fn colour(&mut self, id: u64, lines: &[Line]) {
        if let Some(pane) = &mut self.pane {
            pane.document.colour(id, lines);
        }
    }

    fn current_index(&self) -> Option<usize> {
        self.listed.get(self.menu.cursor?).copied()
    }

    fn current(&self) -> Option<&File> {
        Some(&self.files[self.current_index()?])
    }

    fn pane(&mut self) -> &mut Pane {
        let pane = self.pane.take().or_else(|| {
            let file = self.current().filter(|file| !file.is_folded && !file.is_reverted)?;
            Some(Pane::new(Diff::new(&file.change.diff, &self.directories), &self.highlighting))
        });
        self.pane.insert(pane.unwrap_or_default())
    }

    fn go_to(&mut self, row: usize) {
        if self.menu.cursor.replace(row) != Some(row) {
            self.pane = None;
        }
    }

    fn move_cursor(&mut self, key: &Key) {
        self.menu.key(key, self.listed.len());
        self.pane = None;
    }

    /// Past a file's last hunk comes the next file.
    fn next_hunk(&mut self) {
        let row = self.menu.cursor.unwrap_or(0);
        let pane = self.pane();
        if pane.hunk + 1 < pane.hunks() {
            pane.select(pane.hunk + 1);
        } else if row + 1 < self.listed.len() {
            self.go_to(row + 1);
        }
    }

    fn previous_hunk(&mut self) {
        let row = self.menu.cursor.unwrap_or(0);
        let pane = self.pane();
        if pane.hunk > 0 {
            pane.select(pane.hunk - 1);
        } else if row > 0 {
            self.go_to(row - 1);
            self.pane().select(usize::MAX);
        }
    }

    fn toggle_fold(&mut self) {
        if let Some(index) = self.current_index() {
            self.files[index].is_folded ^= true;
            self.pane = None;
        }
    }

    fn filter_key(&mut self, key: &Key) {
        match key {
            Key::Up | Key::Down => return self.move_cursor(key),
            Key::Enter => {
                self.is_filtering = false;
                return;
            }
            Key::Esc | Key::Ctrl('c') => {
                self.is_filtering = false;
                self.filter.set("");
            }
            key => self.filter.key(key),
        }
        let current = self.current_index();
        let query = self.filter.text().to_lowercase();
        self.listed =
            (0..self.files.len()).filter(|&at| self.files[at].name.to_lowercase().contains(&query)).collect();
        self.menu.cursor = self.listed.iter().position(|&at| Some(at) == current).or(Some(0));
        self.pane = None;
    }

    fn revert_hunk(&mut self) -> Option<Step> {
        let picked = self.pane().hunk;
        let file = self.current().filter(|file| !file.is_reverted)?;
        let diff = &file.change.diff;
        let Some(hunk) = diff.hunks.get(picked).filter(|_| !file.is_folded) else {
            self.message = Some(Line::new(" No hunk is on show. R reverts the whole file.", Style::YELLOW));
            return None;
        };
        Some(self.send(ReviewAction::RevertHunk { path: diff.path.clone(), hunk: hunk.clone() }))
    }

    fn revert_file(&mut self) -> Option<Step> {
        let path = self.current().filter(|file| !file.is_reverted)?.change.diff.path.clone();
        Some(self.send(ReviewAction::RevertFile { path }))
    }

    fn redo(&mut self) -> Step {
        let Some(path) = self.reverted.last().cloned() else {
            self.message = Some(Line::new(" Nothing has been reverted here.", Style::YELLOW));
            return Step::Stay;
        };
        self.send(ReviewAction::Redo { path })
    }

    fn send(&mut self, action: ReviewAction) -> Step {
        self.pending = Some(action.clone());
        Step::Send(Op::Review { id: self.id.clone(), action })
    }
}
