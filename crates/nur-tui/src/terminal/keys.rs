//! Bytes from the terminal to keys.

use nur_editor::Key;

const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

fn paste(text: &[u8]) -> Key {
    Key::Paste(String::from_utf8_lossy(text).replace("\r\n", "\n").replace('\r', "\n"))
}

#[derive(Default)]
pub(super) struct Decoder {
    /// The start of a character, a sequence or a paste.
    unfinished: Vec<u8>,
}

impl Decoder {
    pub(super) fn feed(&mut self, bytes: &[u8]) -> Vec<Key> {
        let unsearched = self.unfinished.len().saturating_sub(PASTE_END.len());
        self.unfinished.extend_from_slice(bytes);
        if self.unfinished.starts_with(PASTE_START) && paste_end(&self.unfinished[unsearched..]).is_none() {
            return Vec::new();
        }
        let mut keys = Vec::new();
        let mut at = 0;
        while let Some((key, length)) = decode(&self.unfinished[at..]) {
            keys.extend(key);
            at += length;
        }
        self.unfinished.drain(..at);
        keys
    }

    pub(super) fn is_waiting(&self) -> bool {
        !self.unfinished.is_empty()
    }

    /// Stops waiting for the rest. The text of a paste that never ended is kept.
    pub(super) fn give_up(&mut self) -> Option<Key> {
        let bytes = std::mem::take(&mut self.unfinished);
        bytes.strip_prefix(PASTE_START).map(paste)
    }
}

fn paste_end(bytes: &[u8]) -> Option<usize> {
    bytes.windows(PASTE_END.len()).position(|window| window == PASTE_END)
}

/// The first key, if it means anything, and its length. `None` asks for more bytes.
fn decode(bytes: &[u8]) -> Option<(Option<Key>, usize)> {
    if let Some(text) = bytes.strip_prefix(PASTE_START) {
        let end = paste_end(text)?;
        let key = paste(&text[..end]);
        return Some((Some(key), PASTE_START.len() + end + PASTE_END.len()));
    }
    let (key, length) = match bytes {
        [] => return None,
        [0x1b] | [0x1b, 0x1b, ..] => (Key::Esc, 1),
        [0x1b, b'[' | b'O', rest @ ..] => {
            let end = rest.iter().position(|byte| !(0x20..0x40).contains(byte))?;
            return Some((sequence(&String::from_utf8_lossy(&rest[..end]), rest[end]), end + 3));
        }
        [0x1b, b'\r', ..] => (Key::Newline, 2),
        [0x1b, 0x7f | 0x08, ..] => (Key::Ctrl('w'), 2),
        [0x1b, letter @ b' '..=b'~', ..] => (Key::Alt(char::from(*letter)), 2),
        [0x1b, ..] => (Key::Esc, 1),
        [b'\r', b'\n', ..] => (Key::Enter, 2),
        [b'\r', ..] => (Key::Enter, 1),
        [b'\n', ..] => (Key::Newline, 1),
        [b'\t', ..] => (Key::Tab, 1),
        [0x7f | 0x08, ..] => (Key::Backspace, 1),
        [control @ 0..0x20, ..] => (Key::Ctrl(char::from(control + 0x40).to_ascii_lowercase()), 1),
        _ => return character(bytes),
    };
    Some((Some(key), length))
}

fn character(bytes: &[u8]) -> Option<(Option<Key>, usize)> {
    let length = (bytes[0].leading_ones() as usize).clamp(1, 4).min(bytes.len());
    match str::from_utf8(&bytes[..length]) {
        Ok(text) => Some((text.chars().next().map(Key::Char), length)),
        Err(error) => error.error_len().map(|skipped| (None, skipped)),
    }
}

fn sequence(parameters: &str, last: u8) -> Option<Key> {
    let numbers: Vec<u32> = parameters.split(';').filter_map(|number| number.parse().ok()).collect();
    Some(match (last, numbers.as_slice()) {
        (b'A', _) => Key::Up,
        (b'B', _) => Key::Down,
        (b'C', [_, 3..=16]) => Key::Alt('f'),
        (b'D', [_, 3..=16]) => Key::Alt('b'),
        (b'C', _) => Key::Right,
        (b'D', _) => Key::Left,
        (b'H', _) | (b'~', [1 | 7, ..]) => Key::Home,
        (b'F', _) | (b'~', [4 | 8, ..]) => Key::End,
        (b'Z', _) | (b'u', [9, 2]) | (b'~', [27, 2, 9]) => Key::BackTab,
        (b'u', [13, 2..=16]) | (b'~', [27, 2..=16, 13]) => Key::Newline,
        (b'I', []) => Key::Focus(true),
        (b'O', []) => Key::Focus(false),
        (b'M', []) => Key::Enter,
        (b'~', [3, 3..=16]) => Key::Alt('d'),
        (b'~', [3, ..]) => Key::Delete,
        (b'~', [5, ..]) => Key::PageUp,
        (b'~', [6, ..]) => Key::PageDown,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::{Key::*, *};

    #[test]
    fn reads_become_keys() {
        let table: [(&[&[u8]], Vec<Key>); 7] = [
            (&[b"a\x03\x1b"], vec![Char('a'), Ctrl('c'), Esc]),
            (&[b"\x1b[A\x1bOB\x1b[1;5D\x1b[Z"], vec![Up, Down, Alt('b'), BackTab]),
            (&[b"\x1b\r\x1b[13;2u\n\r"], vec![Newline, Newline, Newline, Enter]),
            (&[b"\xed\x95", b"\x9c\xffx"], vec![Char('한'), Char('x')]),
            (&[b"\x1b[", b"3~"], vec![Delete]),
            (&[b"\x1b[?1;2cx"], vec![Char('x')]),
            (&[b"\x1b[200~a\r", b"\nb\x1b", b"[201~\r"], vec![Paste("a\nb".into()), Enter]),
        ];
        for (reads, expected) in table {
            let mut decoder = Decoder::default();
            assert_eq!(reads.iter().flat_map(|read| decoder.feed(read)).collect::<Vec<_>>(), expected);
        }
    }
}
