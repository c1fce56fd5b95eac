use super::listed;
use crate::word::Word;

/// Arguments sorted the way `getopt` would.
#[derive(Default)]
pub(super) struct Arguments<'a> {
    /// Each short flag on its own, and each long one without its `=value`.
    flags: Vec<(String, Option<Word>)>,
    pub(super) operands: Vec<&'a Word>,
    /// A word that is known only at run time may add flags.
    pub(super) may_hide_flags: bool,
}

impl<'a> Arguments<'a> {
    /// `valued` lists the flags that take a value.
    pub(super) fn parse(words: &'a [Word], valued: &str) -> Self {
        let mut parsed = Self::default();
        let mut rest = words;
        loop {
            let (tail, has_ended) = parsed.take_flags(rest, valued);
            match tail.split_first() {
                Some((operand, tail)) if !has_ended => {
                    parsed.may_hide_flags |= operand.is_wild();
                    parsed.operands.push(operand);
                    rest = tail;
                }
                _ => {
                    parsed.operands.extend(tail);
                    return parsed;
                }
            }
        }
    }

    /// The flags before the first operand, and the words from there on.
    pub(super) fn leading(words: &'a [Word], valued: &str) -> (Self, &'a [Word]) {
        let mut parsed = Self::default();
        let (rest, _) = parsed.take_flags(words, valued);
        (parsed, rest)
    }

    /// Returns the words after the flags, and whether `--` ended them.
    fn take_flags(&mut self, words: &'a [Word], valued: &str) -> (&'a [Word], bool) {
        let mut words = words.iter();
        while let Some(word) =
            words.as_slice().first().filter(|word| word.text.starts_with('-') && word.text != "-")
        {
            words.next();
            self.may_hide_flags |= word.is_wild();
            if word.text == "--" {
                return (words.as_slice(), true);
            } else if word.text.starts_with("--") {
                self.flags.push(match word.text.split_once('=') {
                    Some((name, value)) => (name.into(), Some(word.with_text(value))),
                    None => (
                        word.text.clone(),
                        listed(valued, &word.text).then(|| words.next().cloned()).flatten(),
                    ),
                });
            } else {
                self.take_bundle(word, valued, &mut words);
            }
            self.may_hide_flags |=
                self.flags.last().is_some_and(|(_, value)| value.as_ref().is_some_and(|word| word.splits));
        }
        (words.as_slice(), false)
    }

    fn take_bundle(&mut self, word: &Word, valued: &str, words: &mut std::slice::Iter<'a, Word>) {
        for (at, letter) in word.text.char_indices().skip(1) {
            let flag = format!("-{letter}");
            if listed(valued, &flag) {
                let attached = &word.text[at + letter.len_utf8()..];
                let value =
                    if attached.is_empty() { words.next().cloned() } else { Some(word.with_text(attached)) };
                return self.flags.push((flag, value));
            }
            self.flags.push((flag, None));
        }
    }

    /// The first flag that is in the table, or is short for a long one there.
    pub(super) fn find(&self, table: &str) -> Option<&str> {
        self.flags.iter().map(|(flag, _)| flag.as_str()).find(|flag| stands_for(flag, table))
    }

    pub(super) fn has(&self, table: &str) -> bool {
        self.find(table).is_some()
    }

    /// Whether one of these flags is there, or could be at run time.
    pub(super) fn may_have(&self, table: &str) -> bool {
        !table.is_empty() && (self.may_hide_flags || self.has(table))
    }

    pub(super) fn has_only(&self, table: &str) -> bool {
        !self.may_hide_flags && self.flags.iter().all(|(flag, _)| listed(table, flag))
    }

    pub(super) fn values<'s>(&'s self, table: &'s str) -> impl Iterator<Item = &'s Word> {
        self.flags.iter().filter(|(flag, _)| stands_for(flag, table)).filter_map(|(_, value)| value.as_ref())
    }

    pub(super) fn operands_from(&self, first: usize) -> impl Iterator<Item = &'a Word> {
        self.operands.iter().copied().skip(first)
    }

    pub(super) fn operand(&self, index: usize) -> &str {
        self.operands.get(index).map_or("", |word| &word.text)
    }
}

fn stands_for(flag: &str, table: &str) -> bool {
    table
        .split_ascii_whitespace()
        .any(|entry| entry == flag || (flag.starts_with("--") && entry.starts_with(flag)))
}
