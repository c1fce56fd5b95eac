//! Keeping keys that were meant for the draft from answering a question.
//!
//! A question may open under the hands of someone who is typing, or is about to. So it takes no key
//! until it could have been read and the typing has paused. For a while after that, a letter that
//! would answer is held for a moment, to see whether it begins a word.

use std::time::{Duration, Instant};

use crate::terminal::Key;

const READING_TIME: Duration = Duration::from_millis(500);
/// Longer than the gaps within a word, for a slow typist too.
const TYPING_PAUSE: Duration = Duration::from_millis(600);
/// For this long, the person may still not have looked up.
const NOTICING_TIME: Duration = Duration::from_secs(2);

/// What a key would do to a dialog.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// It agrees to something at once.
    Shortcut,
    /// The dialog has no use for it, so it is for the draft.
    Text,
    Other,
}

#[derive(Debug, PartialEq)]
pub(super) enum Route {
    Dialog(Vec<Key>),
    Draft(Vec<Key>),
    Nowhere,
}

pub(super) struct Guard {
    /// The person asked for this dialog, as they do for a picker.
    is_expected: bool,
    shown_at: Option<Instant>,
    typing_until: Option<Instant>,
    /// They have moved its cursor or otherwise used it.
    is_noticed: bool,
    held: Option<Held>,
}

struct Held {
    key: Key,
    until: Instant,
}

impl Guard {
    pub(super) fn new(is_expected: bool, has_draft: bool, now: Instant) -> Self {
        let typing_until = has_draft.then(|| now + TYPING_PAUSE);
        Self { is_expected, shown_at: None, typing_until, is_noticed: is_expected, held: None }
    }

    pub(super) fn shown(&mut self, now: Instant) {
        self.shown_at.get_or_insert(now);
    }

    pub(super) fn is_typing(&self, now: Instant) -> bool {
        self.typing_until.is_some_and(|until| now < until)
    }

    pub(super) fn takes_keys(&self, now: Instant) -> bool {
        !self.is_typing(now) && (self.is_expected || self.was_shown_for(READING_TIME, now))
    }

    pub(super) fn route(&mut self, key: Key, role: Role, has_draft: bool, now: Instant) -> Route {
        let held = self.held.take().map(|held| held.key);
        match (key, held) {
            // Neither agrees to anything, and both stop the work with no dialog too.
            (key @ (Key::Esc | Key::Ctrl('c')), _) => Route::Dialog(vec![key]),
            (key @ (Key::Up | Key::Down | Key::PageUp | Key::PageDown), _) => {
                self.typing_until = None;
                self.is_noticed |= self.takes_keys(now);
                Route::Dialog(vec![key])
            }
            (Key::Enter, Some(held)) => Route::Dialog(vec![held, Key::Enter]),
            (key, Some(held)) => self.type_in_draft(vec![held, key], now),
            // The draft is kept, unsent, until the dialog is settled.
            (Key::Enter | Key::BackTab, None) if !self.takes_keys(now) => Route::Nowhere,
            (key, None) if role == Role::Text || !self.takes_keys(now) => self.type_in_draft(vec![key], now),
            (key, None) if role == Role::Shortcut && self.may_begin_word(has_draft, now) => {
                self.held = Some(Held { key, until: now + TYPING_PAUSE });
                Route::Nowhere
            }
            (key, None) => {
                self.is_noticed = true;
                Route::Dialog(vec![key])
            }
        }
    }

    /// The key that was held, once nothing has followed it.
    pub(super) fn release(&mut self, now: Instant) -> Option<Key> {
        self.held.take_if(|held| held.until <= now).map(|held| held.key)
    }

    /// When a key is released, or the dialog starts to take keys.
    pub(super) fn next_change(&self, now: Instant) -> Option<Instant> {
        let read_at = self.shown_at.unwrap_or(now) + READING_TIME;
        let opens_at = self.typing_until.map_or(read_at, |until| until.max(read_at));
        self.held.as_ref().map(|held| held.until).or((!self.takes_keys(now)).then_some(opens_at))
    }

    fn may_begin_word(&self, has_draft: bool, now: Instant) -> bool {
        !self.is_noticed && (has_draft || !self.was_shown_for(NOTICING_TIME, now))
    }

    fn was_shown_for(&self, time: Duration, now: Instant) -> bool {
        self.shown_at.is_some_and(|shown| now >= shown + time)
    }

    fn type_in_draft(&mut self, keys: Vec<Key>, now: Instant) -> Route {
        self.typing_until = Some(now + TYPING_PAUSE);
        self.is_noticed = false;
        Route::Draft(keys)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What reaches the dialog when `text` is typed from `start_ms` after it is shown.
    fn answered(text: &str, start_ms: u64, gap_ms: u64) -> Vec<Key> {
        let mut now = Instant::now();
        let mut guard = Guard::new(false, false, now);
        guard.shown(now);
        now += Duration::from_millis(start_ms);
        let mut reached = Vec::new();
        let mut has_draft = false;
        for letter in text.chars() {
            let key = if letter == '\r' { Key::Enter } else { Key::Char(letter) };
            let role = match letter {
                'y' | 's' | '1' => Role::Shortcut,
                '\r' => Role::Other,
                _ => Role::Text,
            };
            reached.extend(guard.release(now));
            match guard.route(key, role, has_draft, now) {
                Route::Dialog(keys) => reached.extend(keys),
                Route::Draft(_) => has_draft = true,
                Route::Nowhere => {}
            }
            now += Duration::from_millis(gap_ms);
        }
        reached.extend(guard.release(now + NOTICING_TIME));
        reached
    }

    #[test]
    fn words_answer_nothing_whenever_they_start() {
        for text in ["you should", "stop\r", "1st, say yes"] {
            for start_ms in [0, 450, 700, 1_900] {
                for gap_ms in [200, 500] {
                    assert_eq!(answered(text, start_ms, gap_ms), [], "{text} from {start_ms} ms");
                }
            }
        }
    }

    #[test]
    fn a_key_by_itself_answers_once_the_question_could_be_read() {
        assert_eq!(answered("y", 100, 0), []);
        assert_eq!(answered("\r", 100, 0), []);
        assert_eq!(answered("y", 700, 0), [Key::Char('y')]);
        assert_eq!(answered("y\r", 700, 50), [Key::Char('y'), Key::Enter]);
        assert_eq!(answered("\r", 700, 0), [Key::Enter]);
    }
}
