//! A dialog's text field.

use nur_editor::Editor;
use nur_text::{Line, Style};

use super::hint;
use crate::terminal::{Frame, Key};

pub(super) struct Field {
    label: String,
    editor: Editor,
    secret: bool,
}

impl Field {
    pub(super) fn new(label: &str, initial: &str, secret: bool) -> Self {
        Self { label: label.into(), editor: Editor::new(initial), secret }
    }

    /// Returns the text once it is confirmed.
    pub(super) fn key(&mut self, key: &Key) -> Option<String> {
        match key {
            Key::Enter => return Some(self.editor.text().trim().into()),
            Key::Paste(text) => self.editor.insert(text.trim_end_matches('\n')),
            // The width only matters for wrapped rows, which Left and Right reach.
            Key::Up => _ = self.editor.move_rows(-1, usize::MAX),
            Key::Down => _ = self.editor.move_rows(1, usize::MAX),
            key => self.editor.key(key),
        }
        None
    }

    pub(super) fn view(&self, columns: usize, height: usize, keys: &str) -> Frame {
        let mut frame = Frame::default();
        if !self.label.is_empty() {
            frame.push(&Line::new(&self.label, Style::PLAIN).hanging(0), columns);
        }
        let editor = if self.secret { &self.editor.masked() } else { &self.editor };
        frame.append(editor.view(&Line::new("❯ ", Style::ACCENT.bold()), columns, height / 2));
        frame.push(&hint(keys), columns);
        frame
    }
}
