//! The placeholders in a skill's text that stand for its arguments.

use std::collections::HashSet;

use crate::{Product, front_matter::FrontMatter};

/// Which placeholders a skill has besides `$ARGUMENTS` and `$ARGUMENTS[N]`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Placeholders {
    /// The digit that stands for the first argument, where digits are placeholders.
    first_digit: Option<usize>,
    /// Claude Code's names for the arguments, in order.
    names: Vec<String>,
    /// Whether `NAME=value` among the arguments fills in `$NAME`, as in Codex.
    takes_assignments: bool,
}

pub(super) struct Filled {
    pub(super) text: String,
    /// False if some of what was typed has no place in the text.
    pub(super) has_every_argument: bool,
}

impl Placeholders {
    pub(super) fn of(head: &FrontMatter<'_>, product: Option<Product>) -> Self {
        // Claude Code once counted from `$1` and now counts from `$0`. A text with no `$0` means the former.
        let counts_from_zero = product == Some(Product::Claude) && head.body.contains("$0");
        let names = head.list("arguments").unwrap_or_default();
        Self {
            first_digit: product.map(|_| usize::from(!counts_from_zero)),
            names: names.iter().flat_map(|names| names.split_whitespace()).map(String::from).collect(),
            takes_assignments: product == Some(Product::Codex),
        }
    }

    /// Arguments are put in once, so a `$` in one of them stays as it is.
    pub(super) fn fill(&self, body: &str, arguments: &str) -> Filled {
        let words = words(arguments);
        let mut used = HashSet::new();
        let mut text = String::new();
        let mut rest = body;
        while let Some((before, after)) = rest.split_once('$') {
            text.push_str(before);
            rest = after;
            let Some((placeholder, length)) = self.placeholder(after, &words) else {
                text.push('$');
                continue;
            };
            if before.ends_with('\\') || (self.takes_assignments && text.ends_with('$')) {
                text.pop();
                text.push('$');
                continue;
            }
            rest = &after[length..];
            match placeholder {
                Placeholder::All => {
                    text.push_str(arguments);
                    used.extend(0..words.len());
                }
                Placeholder::Word { index, start } => {
                    text.extend(words.get(index).map(|word| &word[start..]));
                    used.insert(index);
                }
            }
        }
        Filled { text: text + rest, has_every_argument: (0..words.len()).all(|index| used.contains(&index)) }
    }

    /// The placeholder that `text` starts with, and its length.
    fn placeholder(&self, text: &str, words: &[String]) -> Option<(Placeholder, usize)> {
        let word = |index| Placeholder::Word { index, start: 0 };
        if let Some(after) = text.strip_prefix("ARGUMENTS") {
            let digits =
                after.strip_prefix('[').and_then(|rest| rest.split_once(']')).map(|(digits, _)| digits);
            let indexed = digits
                .and_then(|digits| Some((word(digits.parse().ok()?), "ARGUMENTS[]".len() + digits.len())));
            return indexed.or(Some((Placeholder::All, "ARGUMENTS".len())));
        }
        let name = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
        let by_digit = || {
            name.parse::<usize>().ok()?.checked_sub(self.first_digit?).filter(|index| *index < words.len())
        };
        let by_name = || self.names.iter().position(|known| known == name);
        let by_assignment = || {
            let assigns =
                |word: &String| word.split_once('=').is_some_and(|(key, _)| key == name && !key.is_empty());
            let index = words.iter().position(assigns).filter(|_| self.takes_assignments)?;
            Some(Placeholder::Word { index, start: name.len() + 1 })
        };
        Some((by_digit().or_else(by_name).map(word).or_else(by_assignment)?, name.len()))
    }
}

enum Placeholder {
    All,
    /// One argument, from the byte `start` on.
    Word {
        index: usize,
        start: usize,
    },
}

/// Double quotes join words. Single ones do not, since they are usually apostrophes.
fn words(arguments: &str) -> Vec<String> {
    let mut is_quoted = false;
    let splits = |c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    };
    arguments.split(splits).filter(|word| !word.is_empty()).map(|word| word.replace('"', "")).collect()
}
