use std::collections::VecDeque;

/// The head and tail of a stream, in bounded memory.
#[derive(Clone, Debug)]
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    head_limit: usize,
    tail_limit: usize,
    omitted: u64,
}

impl Capture {
    /// Keeps at most `limit` bytes, half from each end.
    pub fn new(limit: usize) -> Self {
        let head_limit = limit / 2;
        Self {
            head: Vec::new(),
            tail: VecDeque::new(),
            head_limit,
            tail_limit: limit - head_limit,
            omitted: 0,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(self.head_limit - self.head.len()));
        self.head.extend_from_slice(head);
        let excess = (self.tail.len() + rest.len()).saturating_sub(self.tail_limit);
        let from_tail = excess.min(self.tail.len());
        self.tail.drain(..from_tail);
        self.tail.extend(&rest[excess - from_tail..]);
        self.omitted += excess as u64;
    }

    pub fn is_empty(&self) -> bool {
        self.head.is_empty() && self.tail.is_empty() && self.omitted == 0
    }

    /// How many bytes were dropped from the middle.
    pub fn omitted(&self) -> u64 {
        self.omitted
    }

    /// What was kept, with a line that marks the gap if there is one.
    pub fn text(&self) -> String {
        let mut bytes = self.head.clone();
        if self.omitted > 0 {
            bytes.extend(format!("\n[… {} bytes omitted …]\n", self.omitted).as_bytes());
        }
        bytes.extend(&self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_both_ends_however_the_stream_is_cut() {
        for size in 1..=12 {
            let mut capture = Capture::new(6);
            b"abcdefghijkl".chunks(size).for_each(|chunk| capture.push(chunk));
            assert_eq!(capture.text(), "abc\n[… 6 bytes omitted …]\njkl");
        }
    }

    #[test]
    fn a_character_across_the_middle_survives_when_nothing_is_dropped() {
        let mut capture = Capture::new(9);
        capture.push("日本語".as_bytes());
        assert_eq!(capture.text(), "日本語");
    }
}
