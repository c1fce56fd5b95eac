use std::{borrow::Cow, sync::Arc};

const MASK: &str = "[masked]";
/// A shorter value would turn up in ordinary output by chance.
const MIN_SECRET_BYTES: usize = 6;

/// Replaces known secrets in text. Cheap to clone.
#[derive(Clone, Default)]
pub struct Masker {
    secrets: Arc<[String]>,
}

impl Masker {
    /// A secret of several lines is masked line by line, so that a part of it is hidden too.
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        let lines = secrets.into_iter().flat_map(str::lines).map(str::trim);
        let mut secrets: Vec<String> =
            lines.filter(|line| line.len() >= MIN_SECRET_BYTES).map(Into::into).collect();
        secrets.sort_unstable();
        secrets.dedup();
        Self { secrets: secrets.into() }
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let spans = self.spans(text);
        if spans.is_empty() {
            return text.into();
        }
        let mut masked = String::new();
        let mut done = 0;
        for (start, end) in spans {
            masked.extend([&text[done..start], MASK]);
            done = end;
        }
        (masked + &text[done..]).into()
    }

    pub fn stream(&self) -> MaskedStream {
        MaskedStream { masker: self.clone(), held: String::new() }
    }

    /// Where the secrets are, in order, with those that overlap joined.
    fn spans(&self, text: &str) -> Vec<(usize, usize)> {
        let found = self.secrets.iter().flat_map(|secret| text.match_indices(secret.as_str()));
        let mut spans: Vec<_> = found.map(|(start, secret)| (start, start + secret.len())).collect();
        spans.sort_unstable();
        spans.dedup_by(|next, last| {
            let overlaps = next.0 < last.1;
            if overlaps {
                last.1 = last.1.max(next.1);
            }
            overlaps
        });
        spans
    }

    /// Where the end of `text` starts to look like the beginning of a secret.
    fn undecided_from(&self, text: &str) -> usize {
        let longest = self.secrets.iter().map(String::len).max().unwrap_or(0);
        let begins_one = |tail: &str| {
            self.secrets.iter().any(|secret| secret.len() > tail.len() && secret.starts_with(tail))
        };
        let from = (text.len().saturating_sub(longest)..text.len())
            .find(|&at| text.get(at..).is_some_and(begins_one))
            .unwrap_or(text.len());
        let straddling = self.spans(text).into_iter().find(|&(start, end)| start < from && from < end);
        straddling.map_or(from, |(start, _)| start)
    }
}

/// Masks text that arrives in pieces, where a secret may be cut in two.
pub struct MaskedStream {
    masker: Masker,
    held: String,
}

impl MaskedStream {
    /// Returns what is now safe to show, and holds back an end that may be the start of a secret.
    pub fn push(&mut self, chunk: &str) -> String {
        self.held.push_str(chunk);
        let undecided = self.held.split_off(self.masker.undecided_from(&self.held));
        let ready = std::mem::replace(&mut self.held, undecided);
        self.masker.mask(&ready).into_owned()
    }

    /// Returns what was held back.
    pub fn finish(&mut self) -> String {
        self.masker.mask(&std::mem::take(&mut self.held)).into_owned()
    }
}
