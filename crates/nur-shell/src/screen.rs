//! What a terminal would show of a program's output.

use std::num::NonZeroU16;

use nur_process::{Capture, TerminalSize};
use vt100::capture::{
    BasicFormattedCaptureRange, BasicFormattedCaptureState, RowContents, basic_formatted_to_plain,
};

const MAX_SCROLLED_BYTES: usize = 2 << 20;

pub(crate) struct Screen {
    parser: vt100::Parser<Events>,
    /// The lines that were on the screen when it was last read.
    shown: Vec<String>,
}

struct Events {
    scrolled: Capture,
    wrapping: BasicFormattedCaptureState,
    /// Answers to the program's questions, which some wait for before they draw anything.
    replies: Vec<u8>,
}

impl vt100::Callbacks for Events {
    fn on_scroll(&mut self, row: RowContents<'_>, is_alternate: bool) {
        let mut text = String::new();
        if !is_alternate && row.write_formatted_basic(&mut text, &mut self.wrapping).is_ok() {
            self.scrolled.push(text.as_bytes());
        }
    }

    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        mark: Option<u8>,
        _: Option<u8>,
        numbers: &[&[u16]],
        code: char,
    ) {
        let (row, column) = screen.cursor_position();
        match (mark, numbers, code) {
            (None, [[6]], 'n') => self.replies.extend(format!("\x1b[{};{}R", row + 1, column + 1).bytes()),
            (None, [[5]], 'n') => self.replies.extend(b"\x1b[0n"),
            (None, _, 'c') => self.replies.extend(b"\x1b[?1;2c"),
            _ => {}
        }
    }
}

impl Screen {
    pub(crate) fn new(size: TerminalSize) -> Self {
        let events = Events {
            scrolled: Capture::new(MAX_SCROLLED_BYTES),
            wrapping: Default::default(),
            replies: Vec::new(),
        };
        let length = |count: u16| NonZeroU16::new(count.clamp(2, 1_000)).unwrap_or(NonZeroU16::MIN);
        let parser = vt100::Parser::new_with_callbacks(length(size.rows), length(size.columns), 0, events);
        Self { parser, shown: Vec::new() }
    }

    /// Returns what the terminal answers.
    pub(crate) fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.parser.process(bytes);
        std::mem::take(&mut self.parser.callbacks_mut().replies)
    }

    /// Whether the program seems to wait for a key: it fills the screen, or has not ended its line.
    pub(crate) fn is_prompting(&self) -> bool {
        let screen = self.parser.screen();
        screen.alternate_screen() || screen.hide_cursor() || screen.cursor_position().1 > 0
    }

    pub(crate) fn has_application_cursor(&self) -> bool {
        self.parser.screen().application_cursor()
    }

    /// A full-screen program's whole screen. Otherwise, everything from the first line that has
    /// changed since [`Self::mark_read`].
    pub(crate) fn unread(&self) -> String {
        let screen = self.parser.screen();
        if screen.alternate_screen() {
            let (row, column) = screen.cursor_position();
            let rows: Vec<_> = screen.rows(0, u16::MAX).map(|row| row.trim_end().to_owned()).collect();
            return format!(
                "{}\n[The cursor is at row {}, column {}.]",
                rows.join("\n").trim_end(),
                row + 1,
                column + 1
            );
        }
        let events = self.parser.callbacks();
        let lines = self.lines(events.scrolled.text(), events.wrapping.clone());
        let same = lines.iter().zip(&self.shown).take_while(|(now, then)| now == then).count();
        lines[same..].join("\n")
    }

    pub(crate) fn mark_read(&mut self) {
        if !self.parser.screen().alternate_screen() {
            self.shown = self.lines(String::new(), Default::default());
            let events = self.parser.callbacks_mut();
            events.scrolled = Capture::new(MAX_SCROLLED_BYTES);
            events.wrapping = Default::default();
        }
    }

    /// `scrolled` and the screen below it, with wrapped rows joined.
    fn lines(&self, mut scrolled: String, mut wrapping: BasicFormattedCaptureState) -> Vec<String> {
        // Writing to a string cannot fail.
        let _ = self
            .parser
            .screen()
            .write_contents_formatted_basic(&mut scrolled, BasicFormattedCaptureRange::Full(&mut wrapping));
        let plain: String = basic_formatted_to_plain(&scrolled).collect();
        plain.trim_end().lines().map(|line| line.trim_end().to_owned()).collect()
    }
}
