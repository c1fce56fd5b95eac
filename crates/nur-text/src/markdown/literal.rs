//! Keeping the `*`, `_`, `~` and `\` of paths, globs and code from being read as markup.
//!
//! Markdown would draw `__init__.py` as a bold `init`, and `src/*.rs and lib/*.rs` in italics with
//! no stars. Such marks are swapped for noncharacters while a line is parsed, and then swapped back.

const MARKS: [char; 4] = ['*', '_', '~', '\\'];
const PLACEHOLDERS: [char; 4] = ['\u{fdd0}', '\u{fdd1}', '\u{fdd2}', '\u{fdd3}'];
/// How far a word is followed, in bytes, which keeps the work on a line linear.
const LONGEST_WORD: usize = 200;

/// Some of one mark in a row, with the rest of the line on either side.
struct Run<'a> {
    mark: char,
    length: usize,
    before: &'a str,
    after: &'a str,
}

pub(super) fn protect(source: &str) -> String {
    let mut out = String::with_capacity(source.len());
    let mut open = OpenEmphasis::default();
    let mut at = 0;
    while let Some((offset, mark)) = source[at..].char_indices().find(|(_, c)| MARKS.contains(c)) {
        let start = at + offset;
        let after = source[start..].trim_start_matches(mark);
        let length = source.len() - after.len() - start;
        let run = Run { mark, length, before: &source[..start], after };
        let is_markup = match mark {
            '~' => length > 1,
            '\\' => !run.is_path_separator(),
            _ => run.stands_alone() || run.before.ends_with('\\') || open.takes(&run),
        };
        out.push_str(&source[at..start]);
        let written = if is_markup { mark } else { swap(mark, MARKS, PLACEHOLDERS) };
        out.extend(std::iter::repeat_n(written, length));
        at = start + length;
    }
    out + &source[at..]
}

pub(super) fn restore(text: &str) -> String {
    text.chars().map(|c| swap(c, PLACEHOLDERS, MARKS)).collect()
}

fn swap(c: char, from: [char; 4], to: [char; 4]) -> char {
    from.iter().position(|&other| other == c).map_or(c, |index| to[index])
}

/// The marks that have opened emphasis and not yet closed it: 1 for italics, 2 for bold, 3 for both.
#[derive(Default)]
struct OpenEmphasis {
    stars: usize,
    underscores: usize,
}

impl OpenEmphasis {
    /// Whether the run opens or closes emphasis.
    fn takes(&mut self, run: &Run) -> bool {
        let open = if run.mark == '*' { &mut self.stars } else { &mut self.underscores };
        if *open & run.length == run.length && run.may_close() {
            *open &= !run.length;
        } else if run.length <= 3 && run.may_open() {
            *open |= run.length;
        } else {
            return false;
        }
        true
    }
}

impl Run<'_> {
    /// As a bullet or a rule does.
    fn stands_alone(&self) -> bool {
        !self.before.ends_with(is_visible) && !self.after.starts_with(is_visible)
    }

    fn may_open(&self) -> bool {
        let is_inside_word = |c: char| c.is_ascii_alphanumeric() || "/.`)]=".contains(c);
        if self.before.ends_with(is_inside_word) || !self.after.starts_with(is_visible) {
            return false;
        }
        let word = self.word_after();
        match (self.mark, self.length) {
            ('*', 1) => {
                word.trim_start_matches(['`', '[', '(', '"', '“', '\'']).starts_with(char::is_alphanumeric)
            }
            ('*', _) => {
                let is_glob = word.starts_with('/') && (word.contains("/*") || word.contains("*."));
                !is_glob && !word.starts_with([',', ')', ';'])
            }
            (_, 1) => true,
            _ => {
                let name = word.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(word.len());
                !word[..name].contains("__")
            }
        }
    }

    fn may_close(&self) -> bool {
        let name_goes_on = self.after.starts_with('/')
            || self.after.trim_start_matches('.').starts_with(|c: char| c.is_ascii_alphanumeric());
        let is_in_path = self.length == 1 || self.before.ends_with('/');
        let is_wildcard = self.length == 1 && self.before.ends_with(['(', '/']);
        self.before.ends_with(is_visible) && !is_wildcard && !(name_goes_on && is_in_path)
    }

    /// Whether backslashes belong to a Windows path or a pattern, and escape no markup.
    fn is_path_separator(&self) -> bool {
        let near =
            &self.before[self.before.ceil_char_boundary(self.before.len().saturating_sub(LONGEST_WORD))..];
        let word = near.rsplit([' ', '|']).next().unwrap_or_default();
        let starts_share =
            word.is_empty() && self.length == 2 && self.after.starts_with(char::is_alphanumeric);
        let is_on_drive = word.contains(":\\") || word.starts_with("\\\\");
        let precedes_dot = self.after.starts_with('.') && !word.ends_with(|c: char| c.is_ascii_digit());
        (starts_share || is_on_drive || precedes_dot) && !self.after.starts_with('|')
    }

    fn word_after(&self) -> &str {
        let near = &self.after[..self.after.floor_char_boundary(LONGEST_WORD)];
        near.split(char::is_whitespace).next().unwrap_or_default()
    }
}

fn is_visible(c: char) -> bool {
    !c.is_whitespace()
}
