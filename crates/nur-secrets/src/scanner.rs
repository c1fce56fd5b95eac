use std::mem;

use crate::{diff::DiffReader, masker::mask_spans, patterns, secrets::Secrets, shown};

/// A longer line is not waited for.
const MAX_LINE_BYTES: usize = 16 << 10;

/// Learns the secrets in output that arrives in pieces, where a line, a key or a diff may be cut in two.
pub struct OutputScanner {
    secrets: Secrets,
    diffs: DiffReader,
    /// The private key that the output is in, if any, from its start.
    key: String,
    /// The line that has not ended yet.
    line: String,
    /// How much of `line` has been returned.
    returned: usize,
}

impl Secrets {
    pub fn scanner(&self) -> OutputScanner {
        let [key, line] = Default::default();
        OutputScanner { secrets: self.clone(), diffs: DiffReader::default(), key, line, returned: 0 }
    }
}

impl OutputScanner {
    /// Returns the text whose secrets are now known or masked. What may be one waits for the end of its line.
    pub fn push(&mut self, chunk: &str) -> String {
        let (ended, rest) = chunk.split_at(chunk.rfind('\n').map_or(0, |at| at + 1));
        self.line.push_str(ended);
        let mut ready = if ended.is_empty() { String::new() } else { self.finish() };
        self.line.push_str(rest);
        if self.line.len() > MAX_LINE_BYTES {
            return ready + &self.finish();
        }
        if !self.diffs.is_open() && self.key.is_empty() {
            let value = shown::assignment(&self.line).map_or("", |line| line.rest);
            let key = self.line.find(patterns::BLOCK).unwrap_or(self.line.len());
            let end = self.returned.max(key.min(self.line.len() - value.len()));
            ready.push_str(&self.line[mem::replace(&mut self.returned, end)..end]);
        }
        ready
    }

    /// Returns what was held back.
    pub fn finish(&mut self) -> String {
        let lines = mem::take(&mut self.line);
        let start = self.key.len() + mem::take(&mut self.returned);
        let text = mem::take(&mut self.key) + &lines;
        let mut variables = self.secrets.learn_output(&text, self.diffs.secrets_in(&lines));
        self.key = patterns::open_private_key(&text).unwrap_or_default().into();
        // Only so many variables are learned, and no later step sees the whole line.
        variables.retain(|value| value.start >= start && !self.secrets.knows(&text[value.clone()]));
        mask_spans(&text, variables, |_| {}).split_off(start)
    }
}
