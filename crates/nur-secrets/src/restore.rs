//! Keeps the mask from taking the place of the secret that it stood for.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use crate::masker::{MASK, Masker, label_before, precedes_value};

const MAX_CHECKED_BYTES: u64 = 16 << 20;
/// How to write the mask's own letters in a file, once it has stood for a secret.
const ESCAPED_MASK: &str = concat!("[masked", ":literal]");

/// Whether [`Masker::restore`] could change or refuse this text.
pub fn has_mask(text: &str) -> bool {
    text.contains(MASK) || text.contains(ESCAPED_MASK)
}

/// Text holds a mask that stands for a secret, and the secret cannot be put back there.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{line}` holds {MASK}, which stands for a secret that you cannot see and is not the real text. Edit \
     around it and leave that line as it is, or ask the user to put the value there. If you do mean \
     those very letters, give a file tool {ESCAPED_MASK}, or split them in a command with a pair of quotes"
)]
pub struct WouldLoseSecret {
    /// The start of the line.
    pub line: String,
}

impl WouldLoseSecret {
    fn at(line: &str) -> Self {
        Self { line: line.trim().chars().take(100).collect() }
    }
}

impl Masker {
    /// For a file whose text is about to go from `before` to `after`, which was written by someone
    /// who saw it masked: returns `after` with each secret back in its place.
    ///
    /// A mask is matched by its line, or failing that by the name in front of it. One that matches
    /// nothing is plain text, unless a secret would be gone or [`check`](Self::check) refuses it.
    pub fn restore<'a>(&self, before: &str, after: &'a str) -> Result<Cow<'a, str>, WouldLoseSecret> {
        if !has_mask(after) {
            return Ok(after.into());
        }
        let originals = Originals::of(before, self);
        let only_edits_literals =
            originals.by_line.is_empty() && after.matches(MASK).count() <= before.matches(MASK).count();
        let mut restored = String::with_capacity(after.len());
        let mut unmatched = None;
        for line in after.split_inclusive('\n') {
            if !line.contains(MASK) || only_edits_literals || originals.literal.contains(line.trim()) {
                restored.push_str(line);
            } else if let Some(line) = originals.fill(line) {
                restored.push_str(&line);
            } else {
                self.check(line)?;
                unmatched = unmatched.or(Some(line));
                restored.push_str(line);
            }
        }
        let mut secrets = originals.by_line.values().flatten().flatten();
        match unmatched {
            Some(line) if secrets.any(|secret| !restored.contains(secret)) => Err(WouldLoseSecret::at(line)),
            _ if before.contains(ESCAPED_MASK) => Ok(restored.into()),
            _ => Ok(restored.replace(ESCAPED_MASK, MASK).into()),
        }
    }

    /// For text whose destination is not known, such as a command. Once a secret has been masked, it
    /// refuses a mask that is not a word of a sentence, or follows a name that a secret has followed.
    pub fn check(&self, text: &str) -> Result<(), WouldLoseSecret> {
        let labels = self.labels.lock();
        let copies_one = |line: &&str| {
            line.match_indices(MASK).map(|(at, _)| &line[..at]).any(|start| {
                label_before(start).is_some_and(|label| labels.contains(&label))
                    || (!labels.is_empty() && (precedes_value(start) || !is_sentence(line)))
            })
        };
        let text = nur_output::strip_escapes(text);
        text.lines().find(copies_one).map_or(Ok(()), |line| Err(WouldLoseSecret::at(line)))
    }

    /// As [`check`](Self::check), and refuses any mask in a command that names a file with a secret in it.
    pub fn check_command(&self, command: &str, cwd: &Path) -> Result<(), WouldLoseSecret> {
        let Some(line) = command.lines().find(|line| line.contains(MASK)) else { return Ok(()) };
        self.check(command)?;
        let holds_secret = |path: PathBuf| {
            fs::metadata(&path).is_ok_and(|file| file.is_file() && file.len() <= MAX_CHECKED_BYTES)
                && !self.spans(&String::from_utf8_lossy(&fs::read(path).unwrap_or_default())).is_empty()
        };
        let words: HashSet<_> =
            command.split(|c: char| c.is_whitespace() || "\"'`;&|<>(),=".contains(c)).collect();
        // It may move into a directory that it names.
        let directories: HashSet<_> = words
            .iter()
            .map(|word| cwd.join(word))
            .filter(|path| path.is_dir())
            .chain([cwd.into()])
            .collect();
        let mut files =
            directories.iter().flat_map(|directory| words.iter().map(|word| directory.join(word)));
        if files.any(holds_secret) { Err(WouldLoseSecret::at(line)) } else { Ok(()) }
    }
}

fn is_sentence(line: &str) -> bool {
    const FEWEST_WORDS: usize = 4;
    let is_word = |word: &&str| word.trim_end_matches(['.', ',', ';']).chars().all(char::is_alphabetic);
    // Chinese and Japanese put no spaces between words.
    let ideographs = line.chars().filter(|c| c.is_alphabetic() && *c >= '\u{3040}').count();
    line.split_whitespace().filter(is_word).count().max(ideographs / 2) >= FEWEST_WORDS
}

/// The secrets of a file, by what its reader saw around them.
#[derive(Default)]
struct Originals<'a> {
    /// For each masked line, the secrets of each line that looks like it.
    by_line: HashMap<String, HashSet<Vec<&'a str>>>,
    by_label: HashMap<String, HashSet<&'a str>>,
    /// The lines that really hold the mask.
    literal: HashSet<&'a str>,
}

impl<'a> Originals<'a> {
    fn of(text: &'a str, masker: &Masker) -> Self {
        let mut originals = Self::default();
        // A private key is known only by the line above it, so the text is searched as a whole.
        let mut spans = masker.spans(text).into_iter().peekable();
        let mut end = 0;
        for line in text.split_inclusive('\n') {
            let start = end;
            end += line.len();
            let mut masked = String::new();
            let mut secrets = Vec::new();
            let mut done = 0;
            while let Some(span) = spans.next_if(|span| span.end <= end) {
                let span = span.start.saturating_sub(start)..span.end - start;
                masked.push_str(&line[done..span.start]);
                done = span.end;
                if let Some(label) = label_before(&masked) {
                    originals.by_label.entry(label).or_default().insert(&line[span.clone()]);
                }
                masked.push_str(MASK);
                secrets.push(&line[span]);
            }
            if !secrets.is_empty() {
                originals.by_line.entry((masked + &line[done..]).trim().into()).or_default().insert(secrets);
            } else if line.contains(MASK) {
                originals.literal.insert(line.trim());
            }
        }
        // Such a line may be either, so it must not pass for plain text.
        originals.literal.retain(|line| !originals.by_line.contains_key(*line));
        originals
    }

    /// `None` unless there is exactly one secret for each mask.
    fn fill(&self, line: &str) -> Option<String> {
        let of_line = self.by_line.get(line.trim()).and_then(only);
        let mut filled = String::new();
        let mut done = 0;
        for (index, (at, _)) in line.match_indices(MASK).enumerate() {
            let secret = match of_line {
                Some(secrets) => secrets.get(index)?,
                None => only(self.by_label.get(&label_before(&line[..at])?)?)?,
            };
            filled.extend([&line[done..at], secret]);
            done = at + MASK.len();
        }
        Some(filled + &line[done..])
    }
}

fn only<T>(set: &HashSet<T>) -> Option<&T> {
    set.iter().next().filter(|_| set.len() == 1)
}
