//! The live area: what is under way, then a dialog or the editor, then the footer.

use std::time::Instant;

use nur_protocol::Typed;

use super::{App, Hint};
use crate::{
    conversation::SPINNER_STEP,
    footer,
    terminal::Frame,
    text::{Line, Style},
};

const POPUP_ROWS: usize = 8;

const KEYS: [(&str, &str); 12] = [
    ("/", "commands"),
    ("@", "files"),
    ("!", "shell command"),
    ("#", "note to remember"),
    ("ctrl+j", "new line"),
    ("shift+tab", "change mode"),
    ("ctrl+r", "search history"),
    ("ctrl+o", "transcript"),
    ("ctrl+g", "open $EDITOR"),
    ("ctrl+v", "paste image"),
    ("esc", "interrupt"),
    ("ctrl+d", "quit"),
];
const KEY_WIDTH: usize = 29;

impl App {
    /// The pager's screen, while it is open.
    pub(crate) fn page(&mut self) -> Option<Frame> {
        Some(self.pager.as_mut()?.view(self.conversation.scrollback.transcript(), self.size))
    }

    /// The lines that are finished since the last call, and the live area below them.
    pub(crate) fn view(&mut self) -> (Vec<Line>, Frame) {
        let height = self.size.rows - 1;
        let controls =
            if self.dialog.is_some() { self.dialog_view(height) } else { self.composer_view(height) };
        let finished = self.conversation.scrollback.take_ready();
        let rows = self.conversation.live(height.saturating_sub(controls.rows.len()), self.dialog.is_some());
        let mut frame = Frame { rows, caret: None };
        frame.append(controls);
        frame.limit(height);
        (finished, frame)
    }

    /// When the view will next change by itself.
    pub(crate) fn next_change(&self) -> Option<Instant> {
        match self.dialog {
            Some(_) => self.typing_until.filter(|_| self.is_typing()),
            None => {
                (self.conversation.is_busy() && self.pager.is_none()).then(|| Instant::now() + SPINNER_STEP)
            }
        }
    }

    fn dialog_view(&mut self, height: usize) -> Frame {
        let mut draft = Frame::default();
        if !self.composer.draft().is_empty() {
            draft.gap();
            draft.append(self.composer.view(Style::DIM, "", self.size.columns, 2));
            draft.caret = draft.caret.filter(|_| self.is_typing());
        }
        let room = height.saturating_sub(draft.rows.len() + 1);
        let dialog = self.dialog.as_mut().map(|dialog| dialog.view(room, &mut self.conversation));
        let mut frame = dialog.unwrap_or_default();
        frame.append(draft);
        frame
    }

    fn composer_view(&self, height: usize) -> Frame {
        let columns = self.size.columns;
        let placeholder =
            if self.conversation.is_busy() { "Type to steer" } else { "Ask anything, or ? for keys" };
        let mut frame = self.composer.view(footer::mode_style(self.mode()), placeholder, columns, height / 2);
        frame.push(&Line::new(&"─".repeat(columns), Style::DIM), columns);
        let popup = self.composer.popup(columns, POPUP_ROWS.min(height / 3));
        if popup.rows.is_empty() {
            self.footer().iter().for_each(|line| frame.push(line, columns));
        }
        frame.append(popup);
        frame
    }

    fn footer(&self) -> Vec<Line> {
        let hint = |text| vec![Line::new(text, Style::YELLOW).hanging(2)];
        match (self.hint, self.composer.draft()) {
            (Some(Hint::Quit), _) => hint("  Press ctrl+c again to quit"),
            (Some(Hint::NoImage), _) => hint(NO_IMAGE),
            (_, "?") => self.key_table(),
            (_, draft) if matches!(Typed::read(draft), Typed::Shell(_)) => hint("  Runs as a shell command"),
            (_, draft) if matches!(Typed::read(draft), Typed::Note(_)) => hint("  Saves a note to memory"),
            _ => match &self.status {
                Some(status) => footer::lines(status, self.size.columns),
                None => vec![Line::default()],
            },
        }
    }

    fn key_table(&self) -> Vec<Line> {
        let row = |keys: &[(&str, &str)]| {
            let cells = keys.iter().enumerate().fold(Line::default(), |line, (index, (key, action))| {
                line.padded(index * KEY_WIDTH)
                    .with(&format!("  {key:<10}"), Style::ACCENT)
                    .with(action, Style::DIM)
            });
            cells.clipped()
        };
        KEYS.chunks((self.size.columns / KEY_WIDTH).clamp(1, 4)).map(row).collect()
    }
}

const NO_IMAGE: &str = if cfg!(target_os = "macos") {
    "  No image on the clipboard"
} else {
    "  No image on the clipboard (this needs wl-paste or xclip)"
};
