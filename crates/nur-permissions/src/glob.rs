//! The patterns of rules, where `*` is any sequence, `\*` is a star, and all else is itself.
//! Commands are full of `?`, `[` and `{`, which a file glob would read as syntax.

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Glob {
    /// The literal runs between stars. Never empty.
    pieces: Vec<String>,
}

impl Glob {
    pub(crate) fn new(pattern: &str) -> Self {
        let mut pieces: Vec<String> = Vec::new();
        for piece in pattern.split('*') {
            match pieces.last_mut().filter(|last| last.ends_with('\\')) {
                Some(last) => {
                    last.pop();
                    last.push('*');
                    last.push_str(piece);
                }
                None => pieces.push(piece.into()),
            }
        }
        Self { pieces }
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        let Some(mut rest) = text.strip_prefix(self.head()) else { return false };
        let Some((last, middle)) = self.pieces[1..].split_last() else { return rest.is_empty() };
        for piece in middle {
            let Some((_, after)) = rest.split_once(piece.as_str()) else { return false };
            rest = after;
        }
        rest.ends_with(last.as_str())
    }

    /// As [`Self::matches`], but `make *` also matches `make` with no arguments.
    pub(crate) fn matches_words(&self, text: &str) -> bool {
        self.matches(text) || self.matches(&format!("{text} "))
    }

    /// Whether some text that starts with `start` would match.
    pub(crate) fn could_follow(&self, start: &str) -> bool {
        self.head().starts_with(start) || (!self.is_literal() && start.starts_with(self.head()))
    }

    /// What comes before the first star.
    pub(crate) fn head(&self) -> &str {
        &self.pieces[0]
    }

    pub(crate) fn is_literal(&self) -> bool {
        self.pieces.len() == 1
    }

    pub(crate) fn without_stars(&self) -> String {
        self.pieces.concat()
    }
}

/// A pattern that matches `text` alone.
pub(crate) fn escape(text: &str) -> String {
    text.replace('*', r"\*")
}

#[cfg(test)]
mod tests {
    use super::Glob;

    #[test]
    fn a_star_is_any_sequence_and_nothing_else_is_special() {
        for (pattern, text, expected) in [
            ("a*", "a", true),
            ("a*c", "a/b c", true),
            ("a*a", "a", false),
            ("*b*b", "abab", true),
            ("a?", "ab", false),
            (r"a\*", "a*", true),
            (r"a\*", "ab", false),
            ("é*ü", "éaü", true),
        ] {
            assert_eq!(Glob::new(pattern).matches(text), expected, "{pattern} on {text}");
        }
    }
}
