//! Vim's keys over an [`Editor`].

mod command;
mod motion;
#[cfg(test)]
mod tests;

use std::ops::Range;

use command::{Action, Command, Operator, ParseError, Target};
use motion::{Find, Motion, Text};

use super::Editor;
use crate::key::Key;

const UNDO_STEPS: usize = 100;
/// The most that one counted put may add.
const LARGEST_PUT: usize = 1 << 20;

#[derive(Default)]
pub struct Vim {
    mode: Mode,
    /// The keys of a command that is not yet whole.
    pending: String,
    register: Register,
    undo: Vec<Snapshot>,
    redo: Vec<Snapshot>,
    last_change: Option<Change>,
    last_find: Option<Find>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    Insert,
    Normal,
    Visual {
        anchor: usize,
        lines: bool,
    },
}

#[derive(Default)]
struct Register {
    text: String,
    lines: bool,
}

#[derive(Default)]
struct Snapshot {
    text: String,
    caret: usize,
}

/// What `.` repeats.
#[derive(Clone)]
struct Change {
    command: Command,
    typed: Vec<Key>,
}

/// What an operator acts on. Whole lines come without their last line break.
struct Span {
    range: Range<usize>,
    lines: bool,
}

impl Vim {
    /// For the footer.
    pub fn mode_name(&self) -> &'static str {
        match self.mode {
            Mode::Insert => "INSERT",
            Mode::Normal => "NORMAL",
            Mode::Visual { .. } => "VISUAL",
        }
    }

    pub fn is_inserting(&self) -> bool {
        self.mode == Mode::Insert
    }

    /// Whether Esc has nothing to leave or cancel.
    pub fn is_at_rest(&self) -> bool {
        self.mode == Mode::Normal && self.pending.is_empty()
    }

    /// For a new draft.
    pub fn restart(&mut self) {
        *self = Self { register: std::mem::take(&mut self.register), ..Self::default() };
    }

    /// Follows a change that was made to the editor in another way.
    pub fn text_replaced(&mut self, editor: &mut Editor) {
        if !self.is_inserting() {
            self.mode = Mode::Normal;
            self.place_caret(editor);
        }
    }

    /// Returns the key if it is to be treated as it is without Vim.
    pub fn key(&mut self, key: Key, editor: &mut Editor) -> Option<Key> {
        let unused = match key {
            Key::Esc => {
                self.escape(editor);
                None
            }
            // Esc and a quick letter arrive as that letter with Alt.
            Key::Alt(letter) => {
                self.key(Key::Esc, editor);
                self.key(Key::Char(letter), editor)
            }
            key if self.is_inserting() => return Some(self.record(key)),
            Key::Char(letter) => self.letter(letter, editor),
            Key::Left | Key::Backspace => self.letter('h', editor),
            Key::Right => self.letter('l', editor),
            Key::Ctrl('r') if !self.redo.is_empty() => {
                travel(&mut self.redo, &mut self.undo, editor);
                self.mode = Mode::Normal;
                None
            }
            key => {
                self.escape(editor);
                Some(key)
            }
        };
        self.place_caret(editor);
        unused
    }

    fn record(&mut self, key: Key) -> Key {
        if self.undo.is_empty() {
            self.undo.push(Snapshot::default());
        }
        if let Some(change) = &mut self.last_change {
            change.typed.push(key.clone());
        }
        key
    }

    fn escape(&mut self, editor: &mut Editor) {
        if self.is_inserting() {
            editor.caret = editor.previous().max(editor.line().start);
            self.undo.pop_if(|snapshot| snapshot.text == editor.text);
        }
        self.mode = Mode::Normal;
        self.pending.clear();
    }

    /// Outside insert mode the caret is on a character, and so never past the end of a line.
    fn place_caret(&self, editor: &mut Editor) {
        let line = editor.line();
        if !self.is_inserting() && editor.caret == line.end {
            editor.caret = editor.previous().max(line.start);
        }
        editor.selection = self.selection(editor).map_or(0..0, |span| span.range);
    }

    fn letter(&mut self, letter: char, editor: &mut Editor) -> Option<Key> {
        if self.is_at_rest() {
            let line = editor.line();
            match letter {
                '/' | '!' | '#' | '@' | '?' if editor.text.is_empty() => {
                    self.mode = Mode::Insert;
                    return Some(Key::Char(letter));
                }
                '/' | '?' => return Some(Key::Ctrl('r')),
                'k' if line.start == 0 => return Some(Key::Up),
                'j' if line.end == editor.text.len() => return Some(Key::Down),
                _ => {}
            }
        }
        self.pending.push(letter);
        match command::parse(&self.pending, self.mode != Mode::Normal) {
            Err(ParseError::Unfinished) => return None,
            Err(ParseError::Unknown) => {}
            Ok(command) => self.run(command, editor),
        }
        self.pending.clear();
        None
    }

    fn run(&mut self, command: Command, editor: &mut Editor) {
        match command.action {
            Action::Undo => {
                for _ in 0..command.count.unwrap_or(1) {
                    travel(&mut self.undo, &mut self.redo, editor);
                }
            }
            Action::Repeat => self.repeat(command.count, editor),
            _ => {
                let before = Snapshot { text: editor.text.clone(), caret: editor.caret };
                self.apply(command, editor);
                if self.is_inserting() || editor.text != before.text {
                    self.undo.drain(..self.undo.len().saturating_sub(UNDO_STEPS));
                    self.undo.push(before);
                    self.redo.clear();
                    self.last_change = Some(Change { command, typed: Vec::new() });
                }
            }
        }
    }

    fn repeat(&mut self, count: Option<usize>, editor: &mut Editor) {
        let Some(mut change) = self.last_change.clone() else { return };
        change.command.count = count.or(change.command.count);
        self.run(change.command, editor);
        if self.is_inserting() {
            for key in &change.typed {
                editor.key(key);
            }
            self.escape(editor);
        }
        self.last_change = Some(change);
    }

    /// `None` if the command has nothing to act on.
    fn apply(&mut self, Command { count, action }: Command, editor: &mut Editor) -> Option<()> {
        let text = Text(&editor.text);
        let line = editor.line();
        let times = count.unwrap_or(1);
        match action {
            Action::Move(motion) => editor.caret = self.follow(motion, count, editor)?,
            Action::Operate(operator, target) => {
                let span = self.span(operator, target, count, editor)?;
                self.operate(operator, &span, editor);
            }
            Action::Insert(motion) => {
                editor.caret =
                    motion.and_then(|to| text.follow(to, editor.caret, None)).unwrap_or(editor.caret);
                self.mode = Mode::Insert;
            }
            Action::OpenLine { above } => {
                let at = if above { line.start } else { line.end };
                editor.splice(at..at, "\n");
                editor.caret -= usize::from(above);
                self.mode = Mode::Insert;
            }
            Action::Replace(letter) => {
                let last = text.follow(Motion::Right, editor.caret, Some(times - 1)).unwrap_or(editor.caret);
                let end = Some(text.next(last)).filter(|_| last < line.end)?;
                editor.splice(editor.caret..end, &letter.to_string().repeat(times));
                editor.caret = editor.previous();
            }
            Action::Join => {
                for _ in 0..(times - 1).max(1) {
                    let end = editor.line().end;
                    let rest = editor.text.get(end + 1..)?.trim_start_matches([' ', '\t']);
                    editor.splice(end..editor.text.len() - rest.len(), " ");
                    editor.caret = end;
                }
            }
            Action::Put { before } => self.put(before, times, editor),
            Action::Visual { lines } => {
                self.mode = match self.mode {
                    Mode::Visual { lines: was, .. } if was == lines => Mode::Normal,
                    Mode::Visual { anchor, .. } => Mode::Visual { anchor, lines },
                    Mode::Insert | Mode::Normal => Mode::Visual { anchor: editor.caret, lines },
                }
            }
            Action::Select(object) => {
                let range = text.object(object, editor.caret).filter(|range| !range.is_empty())?;
                self.mode = Mode::Visual { anchor: range.start, lines: false };
                editor.caret = text.previous(range.end);
            }
            Action::SwapEnds => {
                if let Mode::Visual { anchor, .. } = &mut self.mode {
                    std::mem::swap(anchor, &mut editor.caret);
                }
            }
            Action::Undo | Action::Repeat => {}
        }
        Some(())
    }

    /// The motion, with `;` and `,` made the search that they repeat.
    fn resolve(&self, motion: Motion) -> Motion {
        match (motion, self.last_find) {
            (Motion::FindAgain { reversed }, Some(find)) => {
                Motion::Find(Find { backwards: find.backwards != reversed, ..find })
            }
            _ => motion,
        }
    }

    fn follow(&mut self, motion: Motion, count: Option<usize>, editor: &Editor) -> Option<usize> {
        if let Motion::Find(find) = motion {
            self.last_find = Some(find);
        }
        let text = Text(&editor.text);
        let resolved = self.resolve(motion);
        let found = text.follow(resolved, editor.caret, count)?;
        // A repeated `t` goes on past the character that it stopped at.
        if found == editor.caret && resolved != motion {
            text.follow(resolved, found, Some(2))
        } else {
            Some(found)
        }
    }

    fn selection(&self, editor: &Editor) -> Option<Span> {
        let Mode::Visual { anchor, lines } = self.mode else { return None };
        Some(Span::between(Text(&editor.text), anchor, editor.caret, lines))
    }

    fn span(
        &mut self,
        operator: Operator,
        target: Target,
        count: Option<usize>,
        editor: &Editor,
    ) -> Option<Span> {
        let text = Text(&editor.text);
        let from = editor.caret;
        let more = count.unwrap_or(1) - 1;
        let is_on_word = editor.text[from..].starts_with(|c: char| !c.is_whitespace());
        match target {
            Target::Selection => self.selection(editor),
            Target::Object(object) => Some(Span { range: text.object(object, from)?, lines: false }),
            Target::Lines => Some(Span::between(
                text,
                from,
                text.follow(Motion::Down, from, Some(more)).unwrap_or(from),
                true,
            )),
            // `cw` leaves the space after the word.
            Target::Motion(Motion::NextWord { big }) if operator == Operator::Change && is_on_word => {
                let last = text.previous(text.run(from, big).end);
                let last = text.follow(Motion::WordEnd { big }, last, Some(more)).unwrap_or(last);
                Some(Span::between(text, from, last, false))
            }
            Target::Motion(motion) => {
                let mut to = self.follow(motion, count, editor)?;
                if motion.is_by_lines() || self.resolve(motion).is_inclusive() {
                    return Some(Span::between(text, from, to, motion.is_by_lines()));
                }
                // `dw` on a line's last word leaves the line break.
                if matches!(motion, Motion::NextWord { .. }) {
                    to = to.min(text.line(editor.text[..to].trim_end().len().max(from)).end);
                }
                Some(Span { range: from.min(to)..from.max(to), lines: false })
            }
        }
    }

    fn operate(&mut self, operator: Operator, span: &Span, editor: &mut Editor) {
        let Range { start, end } = span.range;
        let text = editor.text[start..end].to_owned();
        self.mode = if operator == Operator::Change { Mode::Insert } else { Mode::Normal };
        match operator {
            Operator::SwapCase => return editor.splice(start..end, &swap_case(&text)),
            Operator::Yank if span.lines && (start..=end).contains(&editor.caret) => {}
            Operator::Yank => editor.caret = start,
            Operator::Delete if span.lines => {
                let is_last = end == editor.text.len();
                editor.splice(if is_last { start.saturating_sub(1)..end } else { start..end + 1 }, "");
                editor.caret = editor.line().start;
            }
            Operator::Delete | Operator::Change => editor.splice(start..end, ""),
        }
        if span.lines || !text.is_empty() {
            self.register = Register { text, lines: span.lines };
        }
    }

    fn put(&self, before: bool, times: usize, editor: &mut Editor) {
        let Register { text, lines } = &self.register;
        let times = times.min(LARGEST_PUT / (text.len() + 1)).max(1);
        let line = editor.line();
        if !lines {
            let at = if before { editor.caret } else { editor.next().min(line.end) };
            if !text.is_empty() {
                editor.splice(at..at, &text.repeat(times));
                editor.caret = editor.previous();
            }
        } else if before {
            editor.splice(line.start..line.start, &format!("{text}\n").repeat(times));
            editor.caret = line.start;
        } else {
            editor.splice(line.end..line.end, &format!("\n{text}").repeat(times));
            editor.caret = line.end + 1;
        }
    }
}

impl Span {
    /// From one place to another in either order, with both.
    fn between(text: Text, one: usize, other: usize, lines: bool) -> Self {
        let first = one.min(other);
        let last = one.max(other);
        let range = if lines { text.line(first).start..text.line(last).end } else { first..text.next(last) };
        Self { range, lines }
    }
}

/// One step of undo or of redo.
fn travel(from: &mut Vec<Snapshot>, to: &mut Vec<Snapshot>, editor: &mut Editor) {
    if let Some(Snapshot { text, caret }) = from.pop() {
        to.push(Snapshot { text: std::mem::replace(&mut editor.text, text), caret: editor.caret });
        editor.caret = caret;
    }
}

fn swap_case(text: &str) -> String {
    let swapped =
        |c: char| if c.is_lowercase() { c.to_uppercase().to_string() } else { c.to_lowercase().to_string() };
    text.chars().map(swapped).collect()
}
