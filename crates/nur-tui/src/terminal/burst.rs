//! Telling a paste from typing, where the terminal does not mark it.
//!
//! An Enter that arrives on the heels of other keys is held until the input goes quiet. If text
//! followed it, the whole burst was a paste. No other key ever waits.

use std::time::Duration;

use tokio::time::Instant;

use super::Key;

/// Longer than the gaps within a paste, and shorter than those between a typist's keys.
const QUIET: Duration = Duration::from_millis(25);

#[derive(Default)]
pub(super) struct Burst {
    held: Vec<Key>,
    last_input: Option<Instant>,
}

impl Burst {
    /// Takes the keys of one read, and returns those that need not wait.
    pub(super) fn feed(&mut self, keys: Vec<Key>, now: Instant) -> Vec<Key> {
        let hurried = self.last_input.replace(now).is_some_and(|last| now - last < QUIET) || keys.len() > 1;
        if self.held.is_empty() && !(hurried && keys.contains(&Key::Enter)) {
            return keys;
        }
        self.held.extend(keys);
        Vec::new()
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.last_input.filter(|_| !self.held.is_empty()).map(|last| last + QUIET)
    }

    pub(super) fn release(&mut self) -> Vec<Key> {
        let keys = std::mem::take(&mut self.held);
        if !keys.iter().skip_while(|key| **key != Key::Enter).any(|key| matches!(key, Key::Char(_))) {
            return keys;
        }
        let mut text = String::new();
        for key in keys {
            match key {
                Key::Char(c) => text.push(c),
                Key::Enter | Key::Newline => text.push('\n'),
                Key::Tab => text.push('\t'),
                Key::Paste(pasted) => text.push_str(&pasted),
                _ => {}
            }
        }
        vec![Key::Paste(text)]
    }
}

#[cfg(test)]
mod tests {
    use super::{super::keys::Decoder, Key::*, *};

    #[test]
    fn only_an_enter_with_text_behind_it_is_a_paste() {
        let table: [(&[&str], u64, Vec<Key>); 5] = [
            (&["a\rb\r"], 0, vec![Paste("a\nb\n".into())]),
            (&["a\r", "\tb"], 5, vec![Paste("a\n\tb".into())]),
            (&["a", "\r", "b"], 1, vec![Char('a'), Paste("\nb".into())]),
            (&["a\r"], 0, vec![Char('a'), Enter]),
            (&["a", "\r", "b"], 80, vec![Char('a'), Enter, Char('b')]),
        ];
        for (reads, gap_ms, expected) in table {
            let mut burst = Burst::default();
            let mut now = Instant::now();
            let mut keys = Vec::new();
            for read in reads {
                now += Duration::from_millis(gap_ms);
                keys.extend(burst.feed(Decoder::default().feed(read.as_bytes()), now));
            }
            keys.extend(burst.release());
            assert_eq!(keys, expected);
        }
    }
}
