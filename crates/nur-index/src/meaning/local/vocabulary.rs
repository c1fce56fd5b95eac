//! WordPiece, over words alone: a model of English makes more of `parse http header` than of code's
//! punctuation, and more of a chunk fits. For that too, a word counts only the first time.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::words::words;

pub(super) struct Vocabulary {
    ids: FxHashMap<String, usize>,
    start: usize,
    end: usize,
}

impl Vocabulary {
    /// `pieces` has one a line, and the model knows the first `size`.
    pub(super) fn new(pieces: &str, size: usize) -> Result<Self, String> {
        let ids: FxHashMap<_, _> =
            pieces.trim_start_matches('\u{feff}').lines().map(String::from).zip(0..size).collect();
        let id = |piece| ids.get(piece).copied().ok_or_else(|| format!("its vocabulary has no {piece}"));
        Ok(Self { start: id("[CLS]")?, end: id("[SEP]")?, ids })
    }

    pub(super) fn tokens(&self, text: &str, limit: usize) -> Vec<usize> {
        let mut seen = FxHashSet::default();
        let pieces = words(text)
            .filter(|word| seen.insert(word.clone()))
            .filter_map(|word| self.pieces(&word))
            .flatten();
        [self.start].into_iter().chain(pieces).take(limit - 1).chain([self.end]).collect()
    }

    /// The longest known piece, again and again. `None` if the word cannot be spelled.
    fn pieces(&self, word: &str) -> Option<Vec<usize>> {
        let mut pieces = Vec::new();
        let mut rest = word;
        while !rest.is_empty() {
            let mark = if pieces.is_empty() { "" } else { "##" };
            let mut ends = (1..=rest.len().min(40)).rev().filter(|&end| rest.is_char_boundary(end));
            let (id, end) =
                ends.find_map(|end| Some((*self.ids.get(&format!("{mark}{}", &rest[..end]))?, end)))?;
            pieces.push(id);
            rest = &rest[end..];
        }
        Some(pieces)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_word_is_spelled_with_the_longest_pieces() {
        let vocabulary = super::Vocabulary::new("[CLS]\n[SEP]\npar\npars\n##er\nhttp", 6).unwrap();
        assert_eq!(vocabulary.tokens("httpParser(zzz, http);", 9), [0, 5, 3, 4, 1]);
        assert_eq!(vocabulary.tokens("httpParser", 3), [0, 5, 1]);
    }
}
