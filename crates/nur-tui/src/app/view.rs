//! The live area: what is under way, then a dialog or the editor, then the footer.

use std::time::Instant;

use nur_protocol::Typed;
use nur_text::{Line, Style, width};

use super::{App, Hint, Overlay};
use crate::{footer, terminal::Frame};

const POPUP_ROWS: usize = 8;

/// Each key with what it does.
const KEYS: [[&str; 2]; 14] = [
    ["/", "commands"],
    ["@", "files"],
    ["!", "shell command"],
    ["#", "note to remember"],
    ["ctrl+j", "new line"],
    ["shift+tab", "change mode"],
    ["tab", "queue for later"],
    ["esc esc", "rewind"],
    ["ctrl+r", "search history"],
    ["ctrl+o", "transcript"],
    ["ctrl+g", "open $EDITOR"],
    ["ctrl+v", "paste image"],
    ["esc", "interrupt"],
    ["ctrl+d", "quit"],
];
const KEY_WIDTH: usize = 29;

impl App {
    /// The alternate screen, while something is on it.
    pub(crate) fn page(&mut self) -> Option<Frame> {
        let mut frame = match self.overlay.as_mut()? {
            Overlay::Pager(pager) => pager.view(self.conversation.scrollback.transcript(), self.size),
            Overlay::Review(review) => review.view(self.size),
        };
        if self.dialog.is_some() && frame.caret.is_none() {
            frame.fill(self.size.rows - 1);
            let line = Line::new(" A question is waiting. q goes back to it. ", Style::YELLOW.reversed());
            frame.push(&line.clipped(), self.size.columns);
        }
        Some(frame)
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
        match &self.dialog {
            _ if self.overlay.is_some() => None,
            Some(dialog) => dialog.next_change(),
            None => self.conversation.animation_step().map(|step| Instant::now() + step),
        }
    }

    fn dialog_view(&mut self, height: usize) -> Frame {
        let mut draft = Frame::default();
        if !self.composer.draft().is_empty() {
            draft.gap();
            draft.append(self.composer.view(Style::DIM, "", self.size.columns, 2));
            draft.caret =
                draft.caret.filter(|_| self.dialog.as_ref().is_some_and(|dialog| dialog.is_behind_typing()));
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
        frame.push(&self.rule(), columns);
        let popup = self.composer.popup(columns, POPUP_ROWS.min(height / 3));
        if popup.rows.is_empty() {
            frame.extend(&self.footer(), columns);
        }
        frame.append(popup);
        frame
    }

    /// The line under the editor. It says what Tab would do, and names Vim's mode.
    fn rule(&self) -> Line {
        let tab = if self.composer.is_on_paste() {
            Some("tab opens the paste")
        } else {
            let has_draft = !self.composer.draft().is_empty();
            (has_draft && self.conversation.is_busy())
                .then_some("enter steers · tab queues for after the turn")
        };
        let labels = self.composer.vim_mode().into_iter().chain(tab);
        let text: String = labels.map(|label| format!("── {label} ")).collect();
        let rest = "─".repeat(self.size.columns.saturating_sub(width(&text)));
        Line::new(&(text + &rest), Style::DIM).clipped()
    }

    fn footer(&self) -> Vec<Line> {
        let hint = |text| vec![Line::new(text, Style::YELLOW).hanging(2)];
        match (self.hint, self.composer.draft()) {
            (Some(Hint::Quit), _) => hint("  Press ctrl+c again to quit"),
            (Some(Hint::Rewind), _) => hint("  Press esc again to rewind"),
            (Some(Hint::NoImage), _) => hint(NO_IMAGE),
            (_, "?") => self.key_table(),
            (_, draft) if matches!(Typed::read(draft), Typed::Shell(_)) => hint("  Runs as a shell command"),
            (_, draft) if matches!(Typed::read(draft), Typed::Note(_)) => hint("  Saves a note to memory"),
            _ => match &self.status {
                Some(status) => footer::lines(status, self.outlives_terminal(), self.size.columns),
                None => vec![Line::default()],
            },
        }
    }

    fn key_table(&self) -> Vec<Line> {
        let row = |keys: &[[&str; 2]]| {
            let cells = keys.iter().enumerate().fold(Line::default(), |line, (index, [key, action])| {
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
