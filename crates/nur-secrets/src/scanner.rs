use std::mem;

use crate::{
    patterns,
    secrets::Secrets,
    shown::{self, DIFF},
};

/// A longer line is not waited for.
const MAX_LINE_BYTES: usize = 16 << 10;

/// Learns the secrets in output that arrives in pieces, where a line, a key or a diff may be cut in two.
pub struct OutputScanner {
    secrets: Secrets,
    /// The header of the secret file's diff that the output is in, if any.
    diff: String,
    /// The private key that the output is in, if any, from its start.
    key: String,
    /// The line that has not ended yet.
    line: String,
    /// How much of `line` has been returned.
    returned: usize,
}

impl Secrets {
    pub fn scanner(&self) -> OutputScanner {
        let [diff, key, line] = Default::default();
        OutputScanner { secrets: self.clone(), diff, key, line, returned: 0 }
    }
}

impl OutputScanner {
    /// Returns the text whose secrets are now known. What may be a secret waits for the end of its line.
    pub fn push(&mut self, chunk: &str) -> String {
        let (ended, rest) = chunk.split_at(chunk.rfind('\n').map_or(0, |at| at + 1));
        self.line.push_str(ended);
        let mut ready = if ended.is_empty() { String::new() } else { self.finish() };
        self.line.push_str(rest);
        if self.line.len() > MAX_LINE_BYTES {
            return ready + &self.finish();
        }
        if self.diff.is_empty() && self.key.is_empty() {
            let value = shown::after_secret_name(&self.line).unwrap_or_default();
            let end = self.returned.max(self.line.len() - value.len());
            ready.push_str(&self.line[mem::replace(&mut self.returned, end)..end]);
        }
        ready
    }

    /// Returns what was held back.
    pub fn finish(&mut self) -> String {
        let text = [mem::take(&mut self.diff), mem::take(&mut self.key), mem::take(&mut self.line)];
        let start = text[0].len() + text[1].len() + mem::take(&mut self.returned);
        let mut text = text.concat();
        self.secrets.add_output(&text);
        let last_diff = text.rfind(DIFF).map(|at| &text[at..]).filter(|diff| !diff.contains("\n\n"));
        if let Some(header) = last_diff.and_then(|diff| diff.lines().next())
            && shown::source_of_diff(header).is_some()
        {
            self.diff = format!("{header}\n@@\n");
        }
        self.key = patterns::open_private_key(&text).unwrap_or_default().into();
        text.split_off(start)
    }
}
