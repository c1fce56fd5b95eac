use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// Counts from 1.
    pub line: usize,
    pub message: String,
}

impl SyntaxError {
    pub(crate) const MAX_PER_FILE: usize = 100;

    pub(crate) fn new(line: usize, message: impl fmt::Display) -> Self {
        const MAX_CHARS: usize = 160;
        let message =
            message.to_string().lines().next().unwrap_or_default().chars().take(MAX_CHARS).collect();
        Self { line: line.max(1), message }
    }

    pub(crate) fn at_byte(text: &str, offset: usize, message: impl fmt::Display) -> Self {
        let before = &text.as_bytes()[..offset.min(text.trim_end().len())];
        Self::new(memchr::memchr_iter(b'\n', before).count() + 1, message)
    }
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for SyntaxError {}
